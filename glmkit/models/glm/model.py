"""A glm, fitted by maximum likelihood."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glmkit.base.calls import shared_method, warn
from glmkit.engine.fit import Fit
from glmkit.engine.response_summary import ResponseSummary
from glmkit.families.family import Family
from glmkit.generics.comparison.anova import analysis, anova
from glmkit.generics.summary import summary
from glmkit.model.capabilities import LogLik, Profiles
from glmkit.model.settings import control_of
from glmkit.model.specification import Specification
from glmkit.model.submodels import Profile
from glmkit.models.irls.deviance_table import (
    chosen_test,
    largest_of,
    sequential_table,
    table_of_models,
)
from glmkit.models.irls.estimation import Setup
from glmkit.models.irls.likelihood import MaximumLikelihood
from glmkit.models.irls.notes import announce
from glmkit.models.irls.printed import glm_text
from glmkit.models.irls.profile import IrlsProfile
from glmkit.models.irls.summary import GlmSummary, summarised
from glmkit.printing.reports import AnovaTable


class Glm(MaximumLikelihood, Profiles):
    """The result of `glm`. It prints as in R, has R's fields, and never changes.

    Examples
    --------
    >>> glm("TD ~ Temp", binomial, datasets.load("challenger")).df_residual
    21
    """

    title = "a glm"

    def __repr__(self) -> str:
        return glm_text(self)

    def dispersion(self) -> float:
        if self.estimated_dispersion is not None and self.nobs < self.rows.count:
            warn("observations with zero weight not used for calculating dispersion")
        return super().dispersion()

    def profile(self) -> Profile:
        return IrlsProfile(self.refitter())


def _log_likelihood(setup: Setup, fit: Fit, response: ResponseSummary) -> LogLik:
    distribution, rows = fit.problem.family.distribution, setup.rows
    if distribution is None:
        return LogLik.of(np.nan, fit.rank + 1, rows.count)
    value = distribution.log_likelihood(fit.deviance, response.totals)
    rounded = getattr(distribution, "rounded_log_likelihood", None)
    if rounded and rows.warnings:  # of fractional counts
        value = rows.total(
            lambda block: rounded(block.y, block.prior, block.trials, fit.mean(block))
        )
    return LogLik.of(value, fit.rank + distribution.parameters, rows.count)


def fit_by_likelihood(spec: Specification, family: Family) -> Glm:
    setup = Setup.of(spec, family, control_of(spec.settings))
    results = setup.maximum_likelihood()
    fit, response = results["optimum"], results["response"]
    dispersion = None if family.fixed_dispersion else setup.pearson_dispersion(fit, response)
    maximum = _log_likelihood(setup, fit, response)
    model = Glm(**results, estimated_dispersion=dispersion, maximum=maximum)
    announce(model, setup.rows.warnings)
    return model


def _anova(model: Glm, others: Sequence[Glm], test: Any, dispersion: float | None) -> AnovaTable:
    models = [model, *others]
    test = chosen_test(largest_of(models), test, dispersion)
    if not others:
        return sequential_table(model, test, dispersion)
    return table_of_models(models, [each.deviance for each in models], test, dispersion)


shared_method(summary, Glm, summarised, GlmSummary)
shared_method(anova, Glm, analysis, _anova)
