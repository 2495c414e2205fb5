"""Several models side by side, for a paper."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, suggestion
from glmkit.base.types import Covariance
from glmkit.generics.broom import coefficient_frame
from glmkit.generics.comparison.likelihood import AIC
from glmkit.generics.comparison.same_rows import require_same_rows
from glmkit.generics.terms_shown import ShownRow, shown_rows
from glmkit.generics.wald.chosen import covariance_name
from glmkit.model.capabilities import Likelihood, Profiles
from glmkit.model.model import Model, require
from glmkit.printing.export import Line, Sheet
from glmkit.printing.numbers import format_number
from glmkit.printing.reports import Report

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"))
_MOST_DECIMALS = 8


def _number(x: float, digits: int) -> str:
    """With more decimals where `digits` would show a number that is not zero as zero."""
    if not np.isfinite(x):
        return format_number(x)
    needed = -math.floor(math.log10(abs(x))) if 0 < abs(x) < 0.5 * 10.0**-digits else digits
    return f"{x:.{digits}e}" if needed > _MOST_DECIMALS or abs(x) >= 1e9 else f"{x:.{needed}f}"


@dataclass(frozen=True)
class _Style:
    statistic: str
    digits: int
    stars: bool

    def cell(self, row: Mapping[str, Any]) -> str:
        if row["reference"]:
            return "Ref."
        if np.isnan(row["estimate"]):
            return "NA"
        p = row["p.value"]
        mark = next((mark for cut, mark in _STARS if p < cut), "") if self.stars else ""
        if self.statistic == "p.value":
            beside = "NA" if np.isnan(p) else "<0.001" if p < 0.001 else f"{p:.3f}"
        else:
            names = ("conf.low", "conf.high") if self.statistic == "conf.int" else ("std.error",)
            beside = ", ".join(_number(row[name], self.digits) for name in names)
        return f"{_number(row['estimate'], self.digits)}{mark} ({beside})"


@dataclass(frozen=True, repr=False, eq=False)
class RegressionTable(Report):
    """It prints as text, and as HTML in a notebook. `fit` has each model's N and AIC."""

    fit: pd.DataFrame
    _numbers: pd.DataFrame
    _sheet: Sheet

    def to_frame(self) -> pd.DataFrame:
        return self._numbers.copy()

    def to_html(self) -> str:
        return self._sheet.html()

    def to_latex(self) -> str:
        """A tabular for the package booktabs."""
        return self._sheet.latex()

    def to_markdown(self) -> str:
        return self._sheet.markdown()

    _repr_html_ = to_html

    def _text(self) -> str:
        return self._sheet.text()


def _numbers_of(
    model: Model, name: str, rows: list[ShownRow], exponentiate: bool, level: float, vcov: Any
) -> pd.DataFrame:
    def keys(names: Iterable[str]) -> pd.MultiIndex:
        """Two coefficients can have one name, as level 2 of dose and a column dose2 have."""
        terms = pd.Series(list(names), name="term")
        return pd.MultiIndex.from_arrays([terms, terms.groupby(terms).cumcount()])

    table = coefficient_frame(model, True, level, exponentiate, vcov)
    table = table.set_axis(keys(table.pop("term")))
    estimated = table.reindex(keys(row.name for row in rows if not row.is_reference))
    places = [j for j, row in enumerate(rows) if not row.is_reference]
    table = estimated.set_axis(places).reindex(range(len(rows)))
    table.index = pd.Index([row.name for row in rows], name="term")
    table["reference"] = [row.is_reference for row in rows]
    table.loc[table["reference"], "estimate"] = float(exponentiate)
    return table.reset_index().assign(model=name)[["model", "term", *table.columns]]


def _body(
    cells: Mapping[tuple[str, str], Sequence[str]], labels: Mapping[str, str]
) -> Iterator[Line]:
    """A factor's levels go under its name, though a later model brings some of them."""
    for variable in dict.fromkeys(variable for variable, _ in cells):
        own = {level: texts for (name, level), texts in cells.items() if name == variable}
        blank = [""] * len(next(iter(own.values())))
        yield Line([str(labels.get(variable, variable)), *own.pop("", blank)])
        yield from (Line([level, *texts], indented=True) for level, texts in own.items())


def _mixes_criteria(models: Iterable[Model]) -> bool:
    return len({model.likelihood_of for model in models if isinstance(model, Likelihood)}) > 1


def _notes(
    models: Mapping[str, Model],
    covariances: Sequence[Any],
    style: _Style,
    exponentiate: bool,
    level: float,
) -> Iterator[str]:
    interval = f"{format_number(100 * level)}% confidence intervals"
    errors = "standard errors" + " of their logs" * exponentiate
    beside = {"conf.int": interval, "std.error": errors, "p.value": "p-values"}[style.statistic]
    yield f"{'Exponentiated coefficients' if exponentiate else 'Coefficients'}, with {beside}."
    methods: dict[str, list[str]] = {}
    for (name, model), vcov in zip(models.items(), covariances, strict=True):
        is_profiled = isinstance(model, Profiles) and style.statistic == "conf.int"
        own = "profile likelihood" if is_profiled else "model's covariance"
        methods.setdefault(own if vcov is None else covariance_name(vcov), []).append(name)
    for method, names in methods.items():
        yield f"From the {method}" + (f": {', '.join(names)}." if len(methods) > 1 else ".")
    if style.stars:
        yield ", ".join(f"{mark} p < {cut}" for cut, mark in reversed(_STARS)) + "."
    for name, model in models.items():
        yield from (
            (f"{name}: {words}" if len(models) > 1 else words) for words in model.cautions()
        )
    if _mixes_criteria(models.values()):
        yield "AIC is left out, as REML's cannot be compared between different fixed effects."
    try:
        require_same_rows(list(models.values()), "", same_response=False)
    except GlmkitError:
        yield "The models were fitted to different rows, so their AICs cannot be compared."


def _named_models(models: Any) -> dict[str, Model]:
    if not isinstance(models, Mapping):
        several = models if isinstance(models, list | tuple) else [models]
        models = {f"({j})": model for j, model in enumerate(several, 1)}
    if not models:
        raise GlmkitError("regression_table() needs at least one model.")
    return {
        str(name): require(model, Model, "regression_table()") for name, model in models.items()
    }


@public
def regression_table(
    models: Any,
    exponentiate: bool = False,
    statistic: str = "conf.int",
    conf_level: float = 0.95,
    vcov: Covariance | None = None,
    digits: int = 2,
    stars: bool = False,
    labels: Mapping[str, str] | None = None,
) -> RegressionTable:
    """A table of models side by side, with each factor's levels under its name.

    Parameters
    ----------
    models : Model, list or dict
    exponentiate : bool
    statistic : {"conf.int", "std.error", "p.value"}
        What stands in brackets.
    conf_level : float
    vcov : optional
        As in `coeftest`, or a list with one for each model.
    digits : int
    stars : bool
    labels : dict, optional
        Other names for some variables.

    Returns
    -------
    Report
        With `to_html`, `to_latex`, `to_markdown` and `to_frame`.

    Examples
    --------
    >>> m = glm("low ~ smoke", binomial, datasets.load("birthwt"))
    >>> print(regression_table(m, exponentiate=True).to_markdown().splitlines()[3])
    | smoke | 2.02 (1.08, 3.80) |
    """
    named = _named_models(models)
    covariances = vcov if isinstance(vcov, list | tuple) else [vcov] * len(named)
    if len(covariances) != len(named):
        raise GlmkitError(f"'vcov' lists {len(covariances)} covariances for {len(named)} models.")
    statistic = checks.choice("statistic", statistic, ("conf.int", "std.error", "p.value"))
    style = _Style(statistic, checks.whole("digits", digits), stars)
    tables = []
    cells: dict[tuple[str, str], list[str]] = {}
    for j, (name, model) in enumerate(named.items()):
        rows = shown_rows(model)
        tables.append(
            _numbers_of(model, name, rows, bool(exponentiate), conf_level, covariances[j])
        )
        for row, numbers in zip(rows, tables[-1].to_dict("records"), strict=True):
            cells.setdefault((row.variable, row.level), [""] * len(named))[j] = style.cell(numbers)
    for name in set(labels or ()) - {variable for variable, _ in cells}:
        raise GlmkitError(
            f"'labels' has {name!r}, which no model has.{suggestion(name, (v for v, _ in cells))}"
        )
    criteria = [AIC(model) if isinstance(model, Likelihood) else np.nan for model in named.values()]
    if _mixes_criteria(named.values()):
        criteria = [np.nan] * len(named)
    fit = pd.DataFrame(
        {"nobs": [model.nobs for model in named.values()], "AIC": criteria}, list(named)
    )
    totals = [
        Line(["N", *map(str, fit["nobs"])]),
        Line(["AIC", *("" if x != x else f"{x:.1f}" for x in criteria)]),
    ]
    notes = list(_notes(named, covariances, style, bool(exponentiate), conf_level))
    sheet = Sheet(["", *named], [list(_body(cells, labels or {})), totals], notes)
    return RegressionTable(fit, pd.concat(tables, ignore_index=True), sheet)
