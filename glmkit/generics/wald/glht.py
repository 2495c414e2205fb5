"""multcomp's linear hypotheses, tested as a family (Hothorn, Bretz and Westfall 2008)."""

from __future__ import annotations

import contextlib
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of, public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Covariance
from glmkit.formulas.deparse import deparse
from glmkit.formulas.design import Design
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import Number, Sum
from glmkit.formulas.values import parsed_number
from glmkit.generics.comparison.intervals import confint
from glmkit.generics.extractors import vcov as vcov_of
from glmkit.generics.summary import summary
from glmkit.generics.wald.chosen import chosen_covariance, kept_covariance_notes
from glmkit.generics.wald.delta import combined_covariance, delta_method
from glmkit.generics.wald.hypotheses import equation_of, restrictions_of
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, require
from glmkit.printing import grid
from glmkit.printing.arrays import Matrix, RList, Vector, frame_text
from glmkit.printing.labelled import labels_of
from glmkit.printing.numbers import as_character, format_number, format_numbers
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import AnovaTable, Report
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.multiplicity import METHODS, critical_value, largest_t_area, p_adjust
from glmkit.rbase.tails import quantile, wald_columns


class LevelComparisons(dict[str, str]):
    """The comparisons that `mcp` asks for, by factor."""


@public
def mcp(**named: str) -> LevelComparisons:
    """Ask `glht` to compare a factor's levels.

    Parameters
    ----------
    **named : {"Tukey", "Dunnett"}
        For each factor: all pairs, or each level against the first.

    Examples
    --------
    >>> mcp(tension="Tukey")
    {'tension': 'Tukey'}
    """
    return LevelComparisons(
        {k: checks.choice(k, v, ("Tukey", "Dunnett")) for k, v in named.items()}
    )


@public
def adjusted(type: str = "single-step") -> str:
    """Choose how the summary of a `glht` adjusts its p-values.

    Parameters
    ----------
    type : str
        "single-step", or a method of `p_adjust`.

    Examples
    --------
    >>> adjusted("bonf")
    'bonferroni'
    """
    return checks.choice("type", type, ("single-step", *METHODS))


@public
def univariate_calpha() -> str:
    """Ask for the intervals of a `glht` with no adjustment.

    Examples
    --------
    >>> univariate_calpha()
    'univariate'
    """
    return "univariate"


_MOST_HYPOTHESES = 5000  # whose whole covariance is held


def _refuse_size(count: int) -> None:
    if count > _MOST_HYPOTHESES:
        raise GlmkitError(
            f"That is {count:,} hypotheses, and the most is {_MOST_HYPOTHESES:,}. For every pair "
            "of many levels use pairs(emmeans(...))."
        )


def _main_effects(design: Design) -> dict[str, int]:
    """Each factor that is a term by itself, with that term's number."""
    terms = design.terms
    alone = {term[0]: number for number, term in enumerate(terms.terms, 1) if len(term) == 1}
    return {terms.frame_names[v]: j for v, j in alone.items() if design.variables[v].is_categorical}


def _in_each_equation(model: FromFormula, name: str, kind: str) -> dict[str, Array]:
    factors = [own for design in model.designs for own in _main_effects(design)]
    name = checks.choice("mcp's factor", name, list(dict.fromkeys(factors)))
    starts = np.cumsum([0, *(len(design.names) for design in model.designs)])
    parameters, found = model.parameters, {}
    for number, (heading, _, part, *_) in enumerate(model.equation_labels):
        if name not in _main_effects(model.designs[part]):
            continue
        own = parameters.equations == number
        for label, row in _level_differences(model.designs[part], name, kind).items():
            multipliers = np.zeros(len(parameters))
            multipliers[own] = row[parameters.columns[own] - starts[part]]
            found[f"{heading}: {label}" if heading else label] = multipliers
    return found


def _level_differences(design: Design, name: str, kind: str) -> dict[str, Array]:
    """Differences of a factor's main effects, on the columns of a design."""
    terms = design.terms
    variable = design.variables[terms.frame_names.index(name)]
    columns = design.assign == _main_effects(design)[name]
    if sum(terms.frame_names.index(name) in term for term in terms.terms) > 1:
        warn("covariate interactions found -- default contrast might be inappropriate")
    levels = variable.levels
    rows = np.zeros((len(variable.levels), len(columns)))
    is_full = columns.sum() == len(levels) or variable.coding is None
    rows[:, columns] = (
        variable.coding.dense if variable.coding and not is_full else np.eye(len(levels))
    )
    _refuse_size(math.comb(len(levels), 2) if kind == "Tukey" else len(levels) - 1)
    pairs = itertools.combinations(range(len(levels)), 2)
    return {
        f"{levels[j]} - {levels[i]}": rows[j] - rows[i]
        for i, j in pairs
        if kind == "Tukey" or not i
    }


def _left_side(text: str, row: Array, names: Sequence[str]) -> str:
    """As it was written, unless some of the equation had to change sides."""
    left, _, right = text.partition("=")
    with contextlib.suppress(GlmkitError):
        node = parse(left)
        has_constant = any(
            isinstance(x, Number) for x in getattr(node, "operands", ()) if isinstance(node, Sum)
        )
        if not has_constant and not np.isnan(parsed_number(right.lstrip("=") or "0")):
            return deparse(node)
    return equation_of(row, 0, names).removesuffix(" = 0").replace("  +", " +")


@dataclass(frozen=True, repr=False, eq=False)
class Hypotheses(Report):
    """The result of `glht`."""

    coefficients: Vector
    covariance: Matrix
    rhs: Array
    df: float
    _contrasts: str
    _call: object

    @property
    def _labels(self) -> list[str]:
        return [
            f"{k} == {as_character(x)}"
            for k, x in zip(self.coefficients.index, self.rhs, strict=True)
        ]

    @property
    def _errors(self) -> Array:
        return np.sqrt(np.diagonal(self.covariance))

    def _largest_t_area(self) -> Callable[[float], float]:
        known = np.flatnonzero(self._errors > 0)
        correlation = self.covariance.to_numpy() / np.outer(self._errors, self._errors)
        return (
            largest_t_area(correlation[np.ix_(known, known)], self.df)
            if len(known)
            else lambda t: np.nan
        )

    def _heading(self, title: str, with_fit: bool = True) -> str:
        text = f"\n\t {title}\n\n"
        if self._contrasts:
            text += f"Multiple Comparisons of Means: {self._contrasts} Contrasts\n\n\n"
        return f"{text}Fit: {self._call}\n\n" if with_fit and self._call else text

    def to_frame(self) -> pd.DataFrame:
        return self.coefficients.to_frame("Estimate")

    def _text(self) -> str:
        table = frame_text(self.to_frame().set_axis(self._labels), fewer_digits(3))
        return f"{self._heading('General Linear Hypotheses', False)}Linear Hypotheses:\n{table}\n"


class HypothesisTests(AnovaTable):
    method = ""

    @property
    def test(self) -> RList:
        """The columns under multcomp's names."""
        names = ("coefficients", "sigma", "tstat", "pvalues")
        return RList(
            {k: self[column] for k, column in zip(names, self, strict=True)}, type=self.method
        )

    def _body(self) -> str:
        table = coefficient_table(self._rows, self._columns, fewer_digits(3))
        return f"{table}\n(Adjusted p values reported -- {self.method} method)\n"


class HypothesisIntervals(AnovaTable):
    def _body(self) -> str:
        cells = format_numbers(
            np.ravel(list(self._columns.values())), fewer_digits(3), nsmall=fewer_digits(3)
        )
        return (
            grid.matrix(
                self._rows, list(self._columns), np.reshape(cells, (3, -1)).tolist(), right=False
            )
            + "\n"
        )


@public
def glht(
    model: Model, linfct: Any = None, rhs: Any = None, vcov: Covariance | None = None
) -> Hypotheses:
    """multcomp's general linear hypotheses, for `summary` and `confint` to adjust as one family.

    Parameters
    ----------
    model : Model
    linfct : mcp, matrix or list of str, optional
        Comparisons of levels, a row of multipliers for each hypothesis, or equations. By default,
        that each coefficient is zero.
    rhs : number or list, optional
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.

    Examples
    --------
    >>> m = lm("breaks ~ wool + tension", datasets.load("warpbreaks"))
    >>> round(coef(glht(m, mcp(tension="Dunnett"))), 1)
    M - L H - L
    -10.0 -14.7
    """
    names = require(model, Model, "glht()").parameters.names
    kinds = ""
    if linfct is None:
        linfct = pd.DataFrame(np.eye(len(names)), list(names)).iloc[model.parameters.kept]
    if isinstance(linfct, LevelComparisons):
        fit = require(model, FromFormula, "mcp()")
        rows = dict[str, Array]()
        for name, kind in linfct.items():
            prefix = f"{name}: " if len(linfct) > 1 else ""
            rows |= {prefix + k: v for k, v in _in_each_equation(fit, name, kind).items()}
        labels = list(rows)
        kinds = ", ".join(dict.fromkeys(linfct.values()))
        matrix, values = restrictions_of(model, np.array(list(rows.values())), rhs)
    else:
        matrix, values = restrictions_of(model, linfct, rhs)
        if np.asarray(linfct).dtype.kind == "U":
            pairs = zip(np.atleast_1d(linfct).tolist(), matrix, strict=True)
            labels = [_left_side(text, row, names) for text, row in pairs]
        else:
            own = labels_of(linfct.index) if isinstance(linfct, pd.DataFrame) else None
            labels = list(own or map(str, range(1, len(matrix) + 1)))
    _refuse_size(len(matrix))
    covariance = chosen_covariance(model, vcov)
    estimates, errors = delta_method(
        model, matrix @ model.parameters.values, matrix, None, False, covariance
    )
    joint = combined_covariance(model, matrix, covariance)
    joint[np.isnan(np.outer(errors, errors))] = np.nan
    call = model.call if isinstance(model, FromFormula) else None
    return Hypotheses(
        Vector(estimates, labels),
        Matrix(joint, labels, labels),
        values,
        model.exact_df,
        kinds,
        call,
    ).closing_with(kept_covariance_notes(model, vcov))


@method_of(vcov_of, Hypotheses)
def _covariance(model: Hypotheses) -> Matrix:
    return model.covariance


@method_of(summary, Hypotheses)
def _tests(model: Hypotheses, test: str = "single-step") -> HypothesisTests:
    method, estimates = adjusted(test), model.coefficients.to_numpy()
    columns = wald_columns(estimates - model.rhs, model._errors, model.df) | {
        "Estimate": estimates.tolist()
    }
    *_, statistic, p_value = columns
    if method == "single-step":
        columns[p_value] = list(map(model._largest_t_area(), columns[statistic]))
    else:
        columns[p_value] = p_adjust(columns[p_value], method).tolist()
    heading = (
        model._heading("Simultaneous Tests for General Linear Hypotheses") + "Linear Hypotheses:"
    )
    table = HypothesisTests(heading, model._labels, columns)
    table.method = method
    return table.closing_with(model._closing_notes)


@method_of(confint, Hypotheses)
def _intervals(model: Hypotheses, level: float = 0.95, calpha: Any = None) -> HypothesisIntervals:
    multiple = float(quantile(checks.tail_areas(level)[1], model.df))
    kind = "confidence level"
    if calpha is None:
        kind = "family-wise confidence level"
        if (model._errors > 0).sum() > 1:
            multiple = critical_value(model._largest_t_area(), level, len(model.rhs), model.df)
    elif calpha != univariate_calpha():
        multiple = checks.number("calpha", calpha, 0)
    estimates = model.coefficients.to_numpy()
    margins = multiple * model._errors
    heading = model._heading("Simultaneous Confidence Intervals")
    heading += f"Quantile = {format_number(round(multiple, fewer_digits(3)))}\n"
    heading += f"{format_number(100 * level)}% {kind}\n \n\nLinear Hypotheses:"
    columns = {"Estimate": estimates, "lwr": estimates - margins, "upr": estimates + margins}
    return HypothesisIntervals(heading, model._labels, columns).closing_with(model._closing_notes)
