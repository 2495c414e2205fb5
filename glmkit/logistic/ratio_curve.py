"""The ratio at each value of a variable, against one value of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array, Covariance, Numbers
from glmkit.formulas.frame import gaps_in
from glmkit.formulas.syntax import Call, names_in, walk
from glmkit.formulas.values import Columns, Factor, Value
from glmkit.formulas.variables import Variable
from glmkit.generics.wald.chosen import chosen_covariance, notes_under
from glmkit.generics.wald.delta import delta_method
from glmkit.logistic.ratios import ratio_name, what_is_modelled
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, require
from glmkit.printing.arrays import frame_text
from glmkit.printing.numbers import label_of
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import TableReport, paragraph
from glmkit.rbase.arguments import numeric
from glmkit.rbase.frames import numbered
from glmkit.rbase.tails import quantile

_POINTS = 100


@dataclass(frozen=True, repr=False, eq=False)
class RatioCurve(TableReport):
    """The result of `ratio_curve`, which `plot` draws."""

    _table: pd.DataFrame
    measure: str
    heading: str
    notes: Sequence[str]

    def to_frame(self) -> pd.DataFrame:
        return self._table.copy()

    def _text(self) -> str:
        table = frame_text(self._table, fewer_digits(3))
        return "\n".join([self.heading, table, *map(paragraph, self.notes)])


def _link_of(model: FromFormula) -> str:
    first, *others = model.equation_labels
    if any(label.part == first.part for label in others):
        raise GlmkitError(
            f"ratio_curve() is for one equation, and {model.title} has one for each category. "
            "Use Effect()."
        )
    if first.link not in ("log", "logit"):
        raise GlmkitError(
            f"Differences under the {first.link} link are not log ratios. Use a log or logit link."
        )
    return first.link


def _partners(model: FromFormula, variable: str) -> set[str]:
    """The columns that share a term or a smooth with the variable."""
    terms = [model.terms.node(j) for j in range(len(model.terms.terms))]
    smooths = [
        x for x in walk(model.full_formula.right) if isinstance(x, Call) and x.function == "s"
    ]
    columns = model.rows.info.columns or set(model.rows.info.covariates)
    used = [set(names_in(node)) & set(columns) for node in (*terms, *smooths)]
    if not any(variable in own for own in used):
        known = sorted(set().union(*used))
        raise GlmkitError(
            f"{variable!r} is in no term of the model's mean, or count "
            f"part.{suggestion(str(variable), known)} It has "
            f"{quoted(known, 12)}."
        )
    return {name for own in used if variable in own for name in own} - {variable}


def _any_value(variable: Variable, count: int) -> Value:
    if variable.is_categorical:
        return Factor(np.zeros(count, dtype=int), variable.levels)
    zeros = np.zeros(count)
    return Columns.numbered([zeros] * len(variable.levels)) if variable.kind == "nmatrix" else zeros


def _design_at(model: FromFormula, settings: pd.DataFrame) -> Array:
    """Rows by columns. Other variables cancel from a ratio, and so may be at any value."""
    info = model.rows.info
    columns = info.columns or frozenset(info.covariates)
    nodes = {
        name: node
        for name, node in info.predictors.items()
        if set() < columns.intersection(names_in(node)) <= set(settings)
    }
    found = dict(info.replayed(nodes, settings)[0].values)
    if gaps := gaps_in(found):
        raise GlmkitError(f"{quoted(gaps)} is missing or infinite at some of these values.")
    others = {name: _any_value(info.variables[name], len(settings)) for name in info.predictors}
    return info.predictor_block(others | found, len(settings)).matrix().T


def _span(model: FromFormula, variable: str) -> Array:
    seen = model.in_memory("ratio_curve() without values=").predictor_rows()[variable]
    if seen.dtype.kind not in "iuf":
        raise GlmkitError(
            f"{variable} is no number. For a factor use odds_ratios() or rate_ratios()."
        )
    return np.linspace(seen.min(), seen.max(), _POINTS)


@public
def ratio_curve(
    model: Model,
    variable: str,
    ref: float,
    values: Numbers | None = None,
    at: Mapping[str, Any] | None = None,
    level: float = 0.95,
    vcov: Covariance | None = None,
) -> RatioCurve:
    """The odds or rate ratio at each value of a number, against a reference value.

    Its log is (x - x0)' beta for the two rows of the design, so a spline may be in the variable.
    Any offset is held fixed.

    Parameters
    ----------
    model : Model
        With a log or logit link. Of a two-part model, the count part is used.
    variable : str
    ref : float
    values : list or array, optional
        By default 100, which span the data.
    at : dict, optional
        A value for each variable that interacts with it.
    level : float
        Of the Wald intervals.
    vcov : optional
        As in `coeftest`.

    Examples
    --------
    >>> m = glm("low ~ ns(lwt, 3)", binomial, datasets.load("birthwt"))
    >>> ratio_curve(m, "lwt", ref=120, values=[120])["estimate"].tolist()
    [1.0]
    """
    model = require(model, FromFormula, "ratio_curve()")
    link, partners = _link_of(model), _partners(model, variable)
    at = checks.mapping("at", at, '{"sex": "F"}')
    if lacking := sorted(partners - set(at)):
        raise GlmkitError(f"The ratio depends on {quoted(lacking)}. Give each a value in at=.")
    if idle := sorted(set(at) - partners):
        raise GlmkitError(f"The ratio does not depend on {quoted(idle)}. Leave it out of at=.")
    if several := [name for name, x in at.items() if pd.api.types.is_list_like(x)]:
        raise GlmkitError(f"'at' takes one value of {quoted(several)}. Ask for a curve at each.")
    grid = _span(model, variable) if values is None else numeric(values, "values")
    if not len(grid):
        raise GlmkitError("'values' is empty. Give some, or leave it out.")
    settings = pd.DataFrame({variable: np.append(checks.number("ref", ref), grid), **at})

    reference, *rows = _design_at(model, settings)
    parameters = model.parameters
    own = np.flatnonzero((parameters.equations == 0) & (parameters.columns >= 0))
    contrasts = np.zeros((len(grid), len(parameters)))
    contrasts[:, own] = (rows - reference)[:, parameters.columns[own]]
    logs, errors = delta_method(
        model, contrasts @ parameters.values, contrasts, None, False, chosen_covariance(model, vcov)
    )
    lower, upper = logs + np.outer(quantile(checks.tail_areas(level)), errors)
    ratios = {"estimate": np.exp(logs), "conf.low": np.exp(lower), "conf.high": np.exp(upper)}

    measure = ratio_name(model, link)
    held = "".join(f", at {name} = {label_of(x)}" for name, x in at.items())
    lines = [what_is_modelled(model, link), f"{measure} against {variable} = {label_of(ref)}{held}"]
    if any(label.link for label in model.equation_labels[1:]):
        lines.append("It is for the count part alone, and not for the mean with its zeros.")
    table = pd.DataFrame({variable: grid, **ratios}, numbered(len(grid)))
    return RatioCurve(table, measure, "\n".join(filter(None, lines)), notes_under(model, vcov))
