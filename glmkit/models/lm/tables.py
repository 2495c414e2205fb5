"""A linear model's tables, which are of sums of squares."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import warn
from glmkit.generics.comparison.anova import analyse
from glmkit.generics.comparison.marginal_tests import (
    comparisons,
    f_columns,
    marginal_heading,
    marginal_table,
)
from glmkit.generics.effects.prediction import Prediction, as_printed
from glmkit.generics.wald.hypotheses import restriction_columns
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


@analyse.register
def _anova(model: Lm, others: Sequence[Lm], test: Any, dispersion: float | None) -> AnovaTable:
    models = [model, *others]
    test = chosen_test(largest_of(models), test, dispersion)
    if not others:
        return _variance_table(model)
    return table_of_models(models, [each.deviance for each in models], test, dispersion)


@marginal_table.register
def _marginal(model: Lm, third: bool, test: str | None) -> AnovaTable:
    checks.choice("test_statistic", test or "F", ["F"])
    pairs = comparisons(model, third, intercept=True)
    columns = f_columns(model, pairs.values(), "F value")
    return AnovaTable(marginal_heading("Anova Table", model, third), [*pairs, "Residuals"], columns)


@restriction_columns.register
def _restricted(model: Lm, wald: float, q: int) -> dict[str, Any]:
    squares = wald * model.dispersion()
    return {
        "Res.Df": [model.df_residual + q, model.df_residual],
        "RSS": [model.deviance + squares, model.deviance],
        "Df": [np.nan, q],
        "Sum of Sq": [np.nan, squares],
    }


@as_printed.register
def _prediction(model: Lm, prediction: Prediction, own_rows: bool) -> Prediction:
    """R prints the df too, and loses the labels of an unweighted fit's own standard errors."""
    unnamed = (
        own_rows and not model.rows.info.has_weights and isinstance(prediction.se_fit, pd.Series)
    )
    named = prediction._errors_named and not unnamed
    return replace(prediction, df=model.df_residual, _errors_named=named)
