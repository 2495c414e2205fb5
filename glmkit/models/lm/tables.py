"""A linear model's tables, which are of sums of squares."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import shared_method, warn
from glmkit.base.errors import GlmkitError
from glmkit.generics.comparison.anova import analysis, anova
from glmkit.generics.comparison.marginal_tests import (
    Anova,
    comparisons,
    f_columns,
    marginal_heading,
    marginal_table,
)
from glmkit.models.irls.deviance_table import (
    chosen_test,
    largest_of,
    nested_fits,
    table_of_models,
    title,
)
from glmkit.models.lm.model import Lm
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import f_p

_PERFECT_FIT = 1e-10  # a residual sum of squares this share of the response's


def _variance_table(model: Lm) -> AnovaTable:
    fits = nested_fits(model, model.refitter())
    df = np.append(np.diff([fit.rank for fit in fits]), model.df_residual)
    squares = np.append(np.maximum(-np.diff([fit.deviance for fit in fits]), 0), model.deviance)
    if model.deviance < _PERFECT_FIT * model.response.size**2 * model.response.totals.weight:
        warn("ANOVA F-tests on an essentially perfect fit are unreliable")
    shown = np.append(df[:-1] > 0, True)
    df, squares = df[shown], squares[shown]
    mean = squares / df
    f = np.append(mean[:-1] / mean[-1], np.nan)
    table = {"Df": df, "Sum Sq": squares, "Mean Sq": mean}
    table |= {"F value": f, "Pr(>F)": f_p(f, df, df[-1])}
    rows = np.array([*model.terms.labels, "Residuals"])[shown].tolist()
    return AnovaTable(f"{title(model)}\n\nResponse: {model.terms.variable_labels[0]}", rows, table)


def _anova(model: Lm, others: Sequence[Lm], test: Any, dispersion: float | None) -> AnovaTable:
    models = [model, *others]
    test = chosen_test(largest_of(models), test, dispersion)
    if not others and dispersion is not None:
        raise GlmkitError("One linear model's F tests estimate the dispersion. Fit it by glm().")
    if not others:
        return _variance_table(model)
    return table_of_models(models, [each.deviance for each in models], test, dispersion)


def _marginal(model: Lm, third: bool, test: str | None) -> AnovaTable:
    checks.choice("test_statistic", test or "F", ["F"])
    pairs = comparisons(model, third, intercept=True)
    columns = f_columns(model, pairs.values(), "F value")
    return AnovaTable(marginal_heading("Anova Table", model, third), [*pairs, "Residuals"], columns)


shared_method(anova, Lm, analysis, _anova)
shared_method(Anova, Lm, marginal_table, _marginal)
