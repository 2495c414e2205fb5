"""The summary of a linear model, and its tables, which are of sums of squares."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of, shared_method, warn
from glmkit.base.errors import GlmkitError
from glmkit.data.memory import RowsInMemory
from glmkit.generics.broom import closing_measures, glance
from glmkit.generics.comparison.anova import analysis, anova
from glmkit.generics.comparison.car_anova import (
    Anova,
    comparisons,
    f_columns,
    marginal_heading,
    marginal_table,
)
from glmkit.generics.summary import summary
from glmkit.models.irls.deviance_table import (
    chosen_test,
    largest_of,
    nested_fits,
    table_of_models,
    title,
)
from glmkit.models.irls.notes import constant_response
from glmkit.models.irls.summary import Deferred, Summary, summarised
from glmkit.models.lm.model import Lm
from glmkit.models.wording import note_lines, omitted_lines, quartile_lines
from glmkit.printing import grid
from glmkit.printing.arrays import MOST_ENTRIES, Vector
from glmkit.printing.numbers import (
    format_c,
    format_number,
    format_numbers,
    format_p_values,
    signif,
)
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import f_p

_PERFECT_FIT = 1e-30  # a variance this share of the mean square response is rounding error


class LmSummary(Summary):
    def __init__(self, model: Lm, dispersion: float | None, correlation: bool) -> None:
        if dispersion is not None:
            raise GlmkitError("The summary of an lm takes no dispersion. Fit the model with glm().")
        super().__init__(model, None, correlation)
        self.sigma = float(np.sqrt(self.dispersion))
        self.r_squared = self.adj_r_squared = 0.0
        self.fstatistic = None
        tested = model.rank - model.terms.intercept
        if tested:
            explained = max(model.null_deviance - model.deviance, 0)
            self.r_squared = float(np.divide(explained, explained + model.deviance))
            inflation = model.df_null / (model.df_residual or np.nan)
            self.adj_r_squared = 1 - (1 - self.r_squared) * inflation
            f = np.divide(explained / tested, self.dispersion)
            self.fstatistic = Vector([f, tested, model.df_residual], ["value", "numdf", "dendf"])
        if self.dispersion <= _PERFECT_FIT * model.response.size**2:
            constant = constant_response(model)
            cause = f". The response is constant: {constant}" if constant else ""
            warn(f"essentially perfect fit: summary may be unreliable{cause}")
        self._residuals = Deferred(partial(model.per_row, model.row_residuals.pearson, fill=None))
        self._weighted = model.rows.has_unequal_weights()
        _, self._quartiles = model.residuals_with_quartiles()
        self._has_rows = isinstance(model.rows, RowsInMemory)

    @property
    def residuals(self) -> Vector:
        """The residuals times the square roots of their weights."""
        return self._residuals.value

    def _residual_lines(self) -> list[str]:
        if self._weighted is None:
            return ["Residuals:", quartile_lines(None, 0)]
        heading = "Weighted Residuals:" if self._weighted else "Residuals:"
        digits = fewer_digits(3)
        if not self.df_residual:
            return [heading, f"ALL {self.df[0]} residuals are 0: no residual degrees of freedom!"]
        if self._quartiles is not None:
            return [heading, quartile_lines(self._quartiles, digits, zapped=digits + 1)]
        if not self._has_rows:
            return [heading, "(they were not stored with the model)"]
        listed = self.residuals.iloc[:MOST_ENTRIES]
        names = [str(label) for label in listed.index]
        return [heading, grid.named_vector(names, format_numbers(listed, digits))]

    def _fit_lines(self) -> list[str]:
        digits = fewer_digits(3)
        error = format_number(signif(self.sigma, digits), na="NaN")
        lines = [f"\nResidual standard error: {error} on {self.df_residual} degrees of freedom"]
        lines += omitted_lines(self._omitted)
        if self.fstatistic is None:
            return lines
        f, top, bottom = self.fstatistic
        plain = format_c(self.r_squared, digits)
        adjusted = format_c(self.adj_r_squared, digits)
        (p_value,) = format_p_values([float(f_p(f, top, bottom))], digits)
        return [
            *lines,
            f"Multiple R-squared:  {plain},\tAdjusted R-squared:  {adjusted} ",
            f"F-statistic: {format_c(f, digits)} on {top:.0f} and {bottom:.0f} DF,  "
            f"p-value: {p_value}",
        ]

    def _text(self) -> str:
        lines = [
            f"\nCall:\n{self.call}\n",
            *self._residual_lines(),
            "",
            *self._coefficient_lines(),
        ]
        lines += [*self._fit_lines(), *self._correlation_lines(), ""]
        return "\n".join([*lines, *note_lines(self._notes)])


shared_method(summary, Lm, summarised, LmSummary)


@method_of(glance, Lm)
def _glance(model: Lm) -> pd.DataFrame:
    report = LmSummary(model, None, False)
    f, top, bottom = [np.nan] * 3 if report.fstatistic is None else report.fstatistic
    row = {"r.squared": report.r_squared, "adj.r.squared": report.adj_r_squared}
    row |= {"sigma": report.sigma, "statistic": f, "p.value": float(f_p(f, top, bottom)), "df": top}
    return pd.DataFrame([row | closing_measures(model, model.deviance)])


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
