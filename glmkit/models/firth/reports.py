"""The summary and the analysis of a Firth fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glmkit.base.calls import shared_method
from glmkit.base.errors import GlmkitError, listing
from glmkit.generics.comparison.anova import analysis, anova
from glmkit.generics.summary import summary
from glmkit.model.capabilities import Likelihood
from glmkit.model.model import refusal
from glmkit.models.firth.model import Firth
from glmkit.models.irls.deviance_table import (
    chosen_test,
    largest_of,
    sequential_table,
    table_of_models,
)
from glmkit.models.irls.summary import GlmSummary, summarised
from glmkit.printing.reports import AnovaTable

_NOTE = (
    "The estimates maximise Firth's penalised likelihood. The tests above are Wald's; "
    "confint() and drop1() give the better, penalised profile intervals and tests."
)


class FirthSummary(GlmSummary):
    def __init__(self, model: Firth, dispersion: float | None, correlation: bool) -> None:
        super().__init__(model, dispersion, correlation)
        self._notes.append(_NOTE)

    def _iteration_lines(self) -> list[str]:
        return [f"\nNumber of iterations: {self.iter}"]


def _penalised_deviances(models: Sequence[Firth]) -> list[float]:
    """Each under the penalty of the largest."""
    largest = largest_of(models)
    names = largest.parameters.names
    for model in models:
        if strays := [name for name in model.parameters.names if name not in names]:
            raise GlmkitError(
                "Firth fits can be compared only when nested, and the largest lacks "
                f"{listing(strays)}."
            )
    sets = [np.flatnonzero(np.isin(names, model.parameters.names)) for model in models]
    return [fit.deviance for fit in largest.refitter().on_columns(sets)]


def _anova(
    model: Firth, others: Sequence[Firth], test: Any, dispersion: float | None
) -> AnovaTable:
    test = chosen_test(model, test, dispersion)
    if test not in (None, "Chisq", "LRT") or dispersion is not None:
        raise refusal(model, Likelihood.supplies, "Any test but the likelihood ratio")
    if not others:
        return sequential_table(model, test, None, refit_null=True)
    models = [model, *others]
    return table_of_models(models, _penalised_deviances(models), test, None)


shared_method(summary, Firth, summarised, FirthSummary)
shared_method(anova, Firth, analysis, _anova)
