"""lme4's summary, and broom.mixed's tables."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.generics.broom import closing_measures, coefficient_frame, glance, tidy
from glmkit.generics.comparison.likelihood import AIC, logLik
from glmkit.generics.summary import summary
from glmkit.generics.wald.covariance import coefficient_matrix
from glmkit.models.grouped.variances import COMPONENTS, criteria_text
from glmkit.models.mixed.model import Mixed
from glmkit.models.mixed.printed import random_lines
from glmkit.models.mixed.reports.small_samples import asks_for_satterthwaite
from glmkit.models.wording import lower_triangle, quartile_lines, with_note_lines
from glmkit.printing.abbreviate import abbreviate
from glmkit.printing.arrays import Matrix
from glmkit.printing.numbers import format_numbers
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.tails import wald_columns

_MOST_CORRELATED = 12
_ROW_LETTERS, _COLUMN_LETTERS = 11, 6


def _notes(model: Mixed) -> list[str]:
    notes = [*model.separation_words(), *model.remarks]
    if model.points > 1 and abs(model.saturated) > 1e-8:
        notes.append(
            "With nAGQ above 1, R leaves the saturated model's log likelihood out, and prints "
            f"logLik {(model.saturated - model.criterion) / 2:.1f} and AIC "
            f"{AIC(model) - model.saturated:.1f}."
        )
    return notes


def _coefficients(model: Mixed, with_tests: bool) -> Matrix:
    parameters = model.parameters
    df = model.satterthwaite.of_each(np.eye(len(parameters))) if with_tests else np.inf
    columns = wald_columns(parameters.estimates, model.standard_errors(), np.inf)
    table = Matrix(columns, list(parameters.names))
    if model.is_linear:
        table = table.iloc[:, :3].rename(columns={"z value": "t value"})
    if with_tests:
        table.insert(2, "df", df)
        table["Pr(>|t|)"] = 2 * special.stdtr(df, -np.abs(table["t value"].to_numpy()))
    return table.iloc[parameters.kept]


class MixedSummary(Report):
    def __init__(self, model: Mixed, correlation: bool | None, with_tests: bool) -> None:
        parameters = model.parameters
        self.coefficients = _coefficients(model, with_tests)
        self.vcov = coefficient_matrix(parameters, model.covariance(), False)
        self.varcor = model.variances(*COMPONENTS, digits=fewer_digits(3))
        self.call = model.call
        self.sigma = model.sigma
        self.ngrps = model.group_counts()
        self.AICtab, self.logLik = model.criteria, logLik(model)
        self.residuals, self._quartiles = model.residuals_with_quartiles()
        self._opening = model.opening_lines(with_tests=with_tests)
        self._closing = model.closing_lines()
        self._notes = _notes(model)
        self._correlation = (
            len(self.vcov) <= _MOST_CORRELATED if correlation is None else correlation
        )

    def to_frame(self) -> pd.DataFrame:
        return self.coefficients.to_frame()

    def _correlation_lines(self) -> list[str]:
        names, covariance = list(self.vcov), self.vcov.to_numpy()
        if len(names) < 2 or not self._correlation:
            return []
        errors = np.sqrt(np.diagonal(covariance))
        correlation = covariance / np.outer(errors, errors)
        cells = format_numbers(correlation.round(3).ravel(), 3, nsmall=3)
        table = lower_triangle(
            abbreviate(names, _ROW_LETTERS), cells, abbreviate(names, _COLUMN_LETTERS)
        )
        return ["\nCorrelation of Fixed Effects:", table]

    def _text(self) -> str:
        digits = fewer_digits(3)
        lines = [*self._opening, "", criteria_text(self.AICtab, 1), "", "Scaled residuals: "]
        lines += [quartile_lines(self._quartiles, digits, zapped=digits + 1), ""]
        lines += random_lines(self.varcor, self.logLik.nobs, self.ngrps)
        if len(self.coefficients):
            columns = {name: values.tolist() for name, values in self.coefficients.items()}
            lines += [
                "\nFixed effects:",
                coefficient_table(list(self.coefficients.index), columns, digits),
            ]
        return with_note_lines([*lines, *self._correlation_lines(), *self._closing], self._notes)


@method_of(summary, Mixed)
def _summary(model: Mixed, correlation: bool | None = None, ddf: str | None = None) -> MixedSummary:
    return MixedSummary(model, correlation, asks_for_satterthwaite(model, ddf))


def _with_t_tests(model: Mixed, fixed: pd.DataFrame, level: float, exp: bool) -> pd.DataFrame:
    estimate, error, df, _, p = _coefficients(model, with_tests=True).to_numpy().T
    fixed.insert(4, "df", df)
    fixed.insert(5, "p.value", p)
    if "conf.low" in fixed:
        for name, area in zip(("conf.low", "conf.high"), checks.tail_areas(level), strict=True):
            ends = estimate + error * special.stdtrit(df, area)
            fixed[name] = np.exp(ends) if exp else ends
    return fixed


@method_of(tidy, Mixed)
def _tidy(
    model: Mixed,
    effects: Any = ("fixed", "ran_pars"),
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    ddf: str | None = None,
) -> pd.DataFrame:
    """The intervals are Wald's, and only the fixed effects are exponentiated."""
    wanted = [
        checks.choice("effects", x, ["fixed", "ran_pars"]) for x in checks.one_or_more(effects)
    ]
    fixed = coefficient_frame(model, conf_int, conf_level, exponentiate, None).iloc[
        model.parameters.kept
    ]
    fixed = fixed.drop(columns=["p.value"] if model.is_linear else []).assign(effect="fixed")
    if asks_for_satterthwaite(model, ddf):
        fixed = _with_t_tests(model, fixed, conf_level, exponentiate)
    tables = [fixed] if "fixed" in wanted else []
    if "ran_pars" in wanted:
        tables.append(model.variances().as_tidy_rows())
    table = pd.concat(tables, ignore_index=True)
    leading = [name for name in ("effect", "group") if name in table]
    return table[[*leading, *table.columns.drop(leading)]]


@method_of(glance, Mixed)
def _glance(model: Mixed) -> pd.DataFrame:
    row = {"nobs": model.nobs, "sigma": model.sigma} | closing_measures(model, None)
    rest = row.pop("df.residual")
    row["REMLcrit" if model.is_restricted else "deviance"] = (
        model.criterion if model.is_linear else model.deviance
    )
    return pd.DataFrame([row | {"df.residual": rest}])
