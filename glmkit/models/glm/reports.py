"""The summary and the analysis of deviance of a glm."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from glmkit.base.calls import shared_method
from glmkit.generics.comparison.anova import analysis, anova
from glmkit.generics.summary import summary
from glmkit.models.glm.model import Glm
from glmkit.models.irls.deviance_table import (
    chosen_test,
    largest_of,
    sequential_table,
    table_of_models,
)
from glmkit.models.irls.summary import GlmSummary, summarised
from glmkit.printing.reports import AnovaTable


def _anova(model: Glm, others: Sequence[Glm], test: Any, dispersion: float | None) -> AnovaTable:
    models = [model, *others]
    test = chosen_test(largest_of(models), test, dispersion)
    if not others:
        return sequential_table(model, test, dispersion)
    return table_of_models(models, [each.deviance for each in models], test, dispersion)


shared_method(summary, Glm, summarised, GlmSummary)
shared_method(anova, Glm, analysis, _anova)
