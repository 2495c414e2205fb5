"""loglm(), and what the generic functions make of its result."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import method_of, public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Data
from glmkit.formulas.deparse import deparse
from glmkit.formulas.libraries import frozen
from glmkit.formulas.syntax import Node
from glmkit.formulas.terms import Formula, as_formula, updated
from glmkit.generics.checks.residuals import residuals
from glmkit.generics.comparison.anova import anova
from glmkit.generics.comparison.stepwise import step, stepAIC
from glmkit.generics.extractors import coef, deviance, fitted
from glmkit.generics.summary import summary
from glmkit.model.call import ModelCall, spelled
from glmkit.model.updating import update
from glmkit.models.loglinear.fitting import Hierarchy
from glmkit.printing import grid
from glmkit.printing.arrays import RList, frame_text
from glmkit.printing.labelled import LabelledArray
from glmkit.printing.numbers import UNDEFINED, format_numbers
from glmkit.printing.reports import AnovaTable, Report

_ROUNDING = 1e-11  # of a statistic, relative to the number of cases


def _upper_area(statistic: Any, df: Any) -> Array:
    """MASS takes 1 less the lower tail, so that a tiny area is 0."""
    return np.where(np.asarray(df) > 0, 1 - special.chdtr(df, statistic), 1.0)


class Loglm(Report):
    """The result of `loglm`, with the statistics `lrt` and `pearson`, and their `df`."""

    def __init__(self, formula: Formula, data: Any, arguments: Mapping[str, Node]) -> None:
        self.call = ModelCall("loglm", {**arguments, "formula": formula.node})
        self.formula = formula
        self._data, self._hierarchy = data, Hierarchy.of(formula, data)
        self._log_means, self.df = self._hierarchy.fit()
        occurs = ~np.isnan(self._hierarchy.observed.values)
        floor = _ROUNDING * self._hierarchy.observed.values[occurs].sum()
        lrt, pearson = (
            np.sum(self._residuals(kind)[occurs] ** 2) for kind in ("deviance", "pearson")
        )
        self.lrt, self.pearson = (0.0 if x < floor else float(x) for x in (lrt, pearson))

    def _labelled(self, values: Array) -> Any:
        observed = self._hierarchy.observed
        shown = np.where(np.isnan(observed.values), 0, values)
        return LabelledArray(shown, observed.labels, observed.names).handed_over()

    def _residuals(self, kind: str) -> Array:
        y, mu = self._hierarchy.observed.values, np.exp(self._log_means)
        if kind == "deviance":
            return np.sign(y - mu) * np.sqrt(2 * np.maximum(special.kl_div(y, mu), 0))
        return y - mu if kind == "response" else (y - mu) / np.sqrt(mu)

    @property
    def fitted(self) -> Any:
        return self._labelled(np.exp(self._log_means))

    @property
    def param(self) -> RList:
        with np.errstate(all="ignore"):
            return self._hierarchy.parameters(self._log_means)

    @property
    def deviance(self) -> float:
        return self.lrt

    def to_frame(self) -> pd.DataFrame:
        statistics = np.array([self.lrt, self.pearson])
        columns = {"X^2": statistics, "df": self.df, "P(> X^2)": _upper_area(statistics, self.df)}
        return pd.DataFrame(columns, ["Likelihood Ratio", "Pearson"])

    def _text(self) -> str:
        return f"Call:\n{self.call}\n\nStatistics:\n{frame_text(self.to_frame().fillna(UNDEFINED))}"


@public
def loglm(
    formula: Any, data: Data | None = None, fitted: bool | None = None, param: bool | None = None
) -> Loglm:
    """MASS's log-linear model for a table. Every term brings all the terms within it.

    Parameters
    ----------
    formula : str
        ``"~ A*B + C"`` for a table, by its dimensions' names or numbers. For a data frame,
        whose rows are the cells, ``"Freq ~ A*B + C"``.
    data : table or data frame
    fitted, param : bool, optional
        Shown in the call. The fitted values and the parameters are always there.

    Returns
    -------
    Report
        It goes to `fitted`, `residuals`, `coef`, `deviance`, `update` and `anova`.

    Examples
    --------
    >>> round(loglm("Freq ~ Dept * (Gender + Admit)", datasets.load("UCBAdmissions")).lrt, 2)
    21.74
    """
    given = {"formula": formula, "data": data, "fitted": fitted, "param": param}
    arguments = {k: spelled(k, v, Caller()) for k, v in given.items() if v is not None}
    return Loglm(as_formula(formula), frozen(data), arguments)


class LoglmTests(AnovaTable):
    def _body(self) -> str:
        columns = [
            [
                "" if np.isnan(x) else text
                for x, text in zip(values, format_numbers(np.round(values, 5)), strict=True)
            ]
            for values in self._columns.values()
        ]
        return grid.matrix(self._rows, list(self._columns), columns)


@method_of(anova, Loglm)
def _anova(model: Loglm, *others: Loglm, test: str = "Chisq") -> Report:
    checks.choice("test", test, ("Chisq", "chisq", "LR"))
    if not others:
        return model
    if not all(isinstance(other, Loglm) and _same_counts(model, other) for other in others):
        raise GlmkitError("anova() compares results of loglm() that were fitted to one table.")
    models = sorted((model, *others), key=lambda each: -each.df)
    deviances, df = np.array([*((each.lrt, each.df) for each in models), (0, 0)]).T
    falls = -np.diff(deviances, prepend=np.nan)
    df_falls = -np.diff(df, prepend=np.nan)
    areas = np.where(falls < 0, 1, _upper_area(falls, df_falls))
    areas[np.isnan(falls)] = np.nan
    columns = {"Deviance": deviances, "df": df, "Delta(Dev)": falls, "Delta(df)": df_falls}
    rows = [f"Model {j + 1}" for j in range(len(models))]
    listed = "".join(
        f"{row}:\n {deparse(each.formula.node)} \n" for row, each in zip(rows, models, strict=True)
    )
    heading = f"LR tests for hierarchical log-linear models\n\n{listed}"
    return LoglmTests(heading, [*rows, "Saturated"], columns | {"P(> Delta(Dev)": areas})


def _same_counts(a: Loglm, b: Loglm) -> bool:
    """Two formulas may lay out the rows of one data frame differently."""
    first, second = (
        np.sort(x[~np.isnan(x)]) for x in (m._hierarchy.observed.values for m in (a, b))
    )
    return np.array_equal(first, second)


@method_of(update, Loglm)
def _update(model: Loglm, formula: Any = "~ .", data: Any = None) -> Loglm:
    changed = updated(model._hierarchy.formula, as_formula(formula)).simplified()
    if data is None:
        return Loglm(changed, model._data, model.call.arguments)
    return Loglm(
        changed, frozen(data), {**model.call.arguments, "data": spelled("data", data, Caller())}
    )


@method_of(residuals, Loglm)
def _residuals(model: Loglm, type: str = "deviance") -> Any:
    kind = checks.choice("type", type, ("deviance", "pearson", "response"))
    return model._labelled(np.nan_to_num(model._residuals(kind)))


@method_of(fitted, Loglm)
def _fitted(model: Loglm) -> Any:
    return model.fitted


@method_of(coef, Loglm)
def _coef(model: Loglm) -> RList:
    return model.param


@method_of(deviance, Loglm)
def _deviance(model: Loglm) -> float:
    return model.lrt


@method_of(summary, Loglm)
@method_of(step, Loglm)
@method_of(stepAIC, Loglm)
def _refuse(model: Loglm, *given: Any, **arguments: Any) -> NoReturn:
    raise GlmkitError(
        "loglm() has no standard errors and no search. Fit the same model by "
        'glm("Freq ~ ...", family=poisson, data=as_data_frame(table)).'
    )
