"""emmeans(), emtrends() and joint_tests(): from a model to means over its grid."""

from __future__ import annotations

import itertools
import math
import re
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array
from glmkit.families.links import LINKS
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Call, Name, names_in
from glmkit.formulas.terms import Formula, as_formula
from glmkit.generics.effects.grid import Predictors, averaging, crossed
from glmkit.generics.means.contrasts import contrast
from glmkit.generics.means.contrasts import regrid as on_scale
from glmkit.generics.means.layout import grouped_text, groups_of
from glmkit.generics.means.result import SHOWING, Means, MeansList, Scale
from glmkit.generics.wald.chosen import chosen_covariance
from glmkit.generics.wald.statistic import wald_statistic
from glmkit.model.capabilities import HasFamily, HasMeans, Predicts, PredictsJointly
from glmkit.model.model import Model, refusal, require
from glmkit.printing.reports import Report
from glmkit.rbase.frames import numbered
from glmkit.rbase.tails import f_p

_RELATIVE_STEP = 1e-5  # of a variable's spread, for a derivative
_NEGLIGIBLE = 1e-9
_HEADINGS = {"binomial": "prob", "poisson": "rate"}
# Calls that spell a response out, where others transform it.
_SPELLINGS = (
    *("cbind", "I", "round", "ifelse", "as.numeric", "as.integer"),
    *("factor", "as.factor", "relevel"),
)


def _transformation_title(response: Call) -> str:
    """As emmeans names it: "log10", or "log(mu + 1)" where a constant is added."""
    inner = deparse(response.operands[0])
    shifted = re.fullmatch(r"[\w.]+ \+ ([\d.]+)", inner)
    return f"{response.function}(mu + {shifted[1]})" if shifted else response.function


def _scale_of(model: Predicts) -> Scale | None:
    """The scale of the linear predictor: that of the link, or of a transformed response."""
    link, response = model.predictor.link, model.terms.formula.response
    has_link = link.name != "identity"
    family = model.family.family if isinstance(model, HasFamily) else ""
    heading = _HEADINGS.get(family.removeprefix("quasi"), "response")
    if not isinstance(response, Call) or response.function in _SPELLINGS or heading == "prob":
        return Scale(link, link.name, heading) if has_link else None
    is_plain = len(response.operands) == 1 and isinstance(response.operands[0], Name)
    if response.function in ("log", "sqrt") and is_plain and not has_link:
        return Scale(LINKS[response.function], response.function, "response")
    title = _transformation_title(response)
    refusal = (
        f"Means of {deparse(response)} cannot be back-transformed: only log(y) and sqrt(y) under "
        "the identity link can. Transform the ends of the intervals yourself, or model y itself "
        "with a link."
    )
    return Scale(LINKS["identity"], f"{link.name}[{title}]" if has_link else title, "", refusal)


class _Grid:
    """Every level of a factor, or of a number with two values. Other numbers are at their mean."""

    def __init__(self, model: Model, at: Any, vcov: Any, purpose: str) -> None:
        self.model = require(model, HasMeans, purpose).typical()
        self.predictors = Predictors(self.model, purpose)
        self.covariance = chosen_covariance(model, vcov)
        self.at = dict(at or {})
        self.predictors.known(self.at, "at")
        self.levels = {name: self._levels_of(name) for name in self.predictors.names}

    def _levels_of(self, name: str) -> pd.Series:
        if name in self.at:
            return self.predictors.chosen(name, self.at[name])
        distinct = self.predictors.distinct(name)
        return (
            self.predictors.mean(name)
            if self.predictors.is_number(name) and len(distinct) > 2
            else distinct
        )

    @property
    def settings(self) -> pd.DataFrame:
        return crossed({name: self.levels[name] for name in self.predictors.names})

    def known(self, given: Any, argument: str) -> list[str]:
        names = checks.one_or_more(given)
        self.predictors.known([name for name in names if name not in self.levels], argument)
        return names

    def at_settings(self, settings: pd.DataFrame, offset: float | None) -> tuple[Array, Array]:
        """The values and their gradients."""
        rows, own_offset = self.predictors.design(settings)
        shift = own_offset if offset is None else offset
        return rows @ self.model.parameters.values + shift, rows

    def naming(self) -> tuple[str, Scale | None]:
        return "emmean", _scale_of(require(self.model, Predicts, "emmeans()"))

    def cells(self, values: Array, gradients: Array) -> Means:
        name, scale = self.naming()
        return Means(
            _model=self.model,
            _labels=crossed(self.levels),
            _values=values,
            _gradients=gradients,
            _covariance=self.covariance,
            _df=self.model.means_df,
            _name=name,
            _scale=scale,
        )

    def _totals(self, names: Sequence[str]) -> Array:
        """For each cell, the prior weight of the rows that share its values of these variables."""
        names = [name for name in names if name in self.predictors.names]
        shape = [len(values) if name in names else 1 for name, values in self.levels.items()]
        places = [
            self.predictors.places(name, values)
            if size > 1
            else np.zeros(self.predictors.rows.count, int)
            for (name, values), size in zip(self.levels.items(), shape, strict=True)
        ]
        totals, inside = np.zeros(shape), np.min(places, axis=0) >= 0
        np.add.at(
            totals, tuple(each[inside] for each in places), self.predictors.rows.block.prior[inside]
        )
        return np.broadcast_to(totals, list(map(len, self.levels.values()))).ravel("F")

    def averaged(self, cells: Means, kept: Sequence[str], weights: str) -> Means:
        names = list(self.levels)
        shape = list(map(len, self.levels.values()))
        others = [name for name in names if name not in kept and len(self.levels[name]) > 1]
        kind = checks.choice("weights", weights, ("equal", "proportional", "cells"))
        counted = others + [
            k
            for k in kept
            if kind == "cells"
            and k in self.predictors.names
            and (self.predictors.places(k, self.levels[k]) >= 0).any()
        ]
        shares = (
            np.ones(math.prod(shape)) if kind == "equal" or not others else self._totals(counted)
        )
        matrix = averaging(shape, [names.index(name) for name in kept], shares)
        labels = (
            crossed({name: self.levels[name] for name in kept})
            if kept
            else pd.DataFrame({"1": ["overall"]})
        )
        notes = (f"Results are averaged over the levels of: {', '.join(others)}",) if others else ()
        if any(set(kept) & term and set(others) & term for term in self.terms):
            print(
                "NOTE: Results may be misleading due to involvement in interactions",
                file=sys.stderr,
            )
        return replace(
            cells,
            _labels=labels,
            _values=matrix @ cells._values,
            _gradients=matrix @ cells._gradients,
            _notes=notes,
        )

    @property
    def terms(self) -> list[set[str]]:
        nodes = (terms.node(j) for terms in self.model.parts for j in range(len(terms.terms)))
        return [set(names_in(node)) & set(self.levels) for node in nodes]


class _OutcomeGrid(_Grid):
    """For a model with several linear predictors. Its outcomes are the levels of a last factor."""

    def __init__(self, model: PredictsJointly, at: Any, vcov: Any, purpose: str, mode: Any) -> None:
        super().__init__(model, at, vcov, purpose)
        self.quantity = model.quantity(checks.choice("mode", mode or model.modes[0], model.modes))
        if self.quantity.levels:
            levels = pd.Categorical(self.quantity.levels, self.quantity.levels)
            self.levels[self.quantity.factor] = pd.Series(levels)

    def at_settings(self, settings: pd.DataFrame, offset: float | None) -> tuple[Array, Array]:
        block = self.predictors.block(settings)
        if offset is not None:
            block = replace(block, offset=np.full(len(block), offset))
        return self.quantity.with_gradients(block)

    def naming(self) -> tuple[str, Scale | None]:
        link = self.quantity.link
        return self.quantity.heading, Scale(link, link.name, "response") if link else None


def _grid_of(model: Model, at: Any, vcov: Any, purpose: str, mode: str | None) -> _Grid:
    if isinstance(model, PredictsJointly):
        return _OutcomeGrid(model, at, vcov, purpose, mode)
    if mode is not None:
        raise refusal(model, PredictsJointly.supplies, "'mode'")
    return _Grid(model, at, vcov, purpose)


def _answer(
    grid: _Grid, cells: Means, specs: Any, weights: str, field: str, choices: dict[str, Any]
) -> Any:
    """The means that `specs` asks for, with their contrasts if it has a method on its left."""
    method = None
    by = grid.known(choices.pop("by", None), "by")
    if isinstance(specs, Formula) or (isinstance(specs, str) and "~" in specs):
        first, *rest = as_formula(specs).split()
        method = first.response and deparse(first.response)
        specs = names_in(first.right)
        by = by or grid.known([k for part in rest for k in names_in(part.right)], "specs")
    own = [name for name in grid.known([] if specs == "1" else specs, "specs") if name not in by]
    means = replace(grid.averaged(cells, [*own, *by], weights), _by=tuple(by))
    if method is None:
        return means.showing(**choices)
    for_contrasts = {name: choices.pop(name) for name in ("adjust", "ref") if name in choices}
    parts = {
        field: means.showing(**choices),
        "contrasts": contrast(means, method, **choices, **for_contrasts),
    }
    return MeansList(**parts)


@public
@passes_on((*SHOWING, "ref"))
def emmeans(
    model: Model,
    specs: Any,
    at: Mapping[str, Any] | None = None,
    weights: str = "equal",
    offset: float | None = None,
    regrid: str | None = None,
    vcov: Any = None,
    mode: str | None = None,
    **choices: Any,
) -> Any:
    """Estimated marginal means: predictions over a grid, averaged on the scale of the link.

    Parameters
    ----------
    model : Model
    specs : str or list of str
        ``"~ a * b | c"``, ``"~ 1"`` or names. With a method of `contrast` on the left, as in
        ``"pairwise ~ a"``, the result has `emmeans` and `contrasts`.
    at : dict, optional
        Values for some predictors. A number is otherwise at its mean.
    weights : {"equal", "proportional", "cells"}
    offset : float, optional
        In place of the model's.
    regrid : {"response", "log"}, optional
        Transform before averaging.
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.
    mode : str, optional
        What to average of a `multinom` ("prob", "latent"), a `polr` ("latent", "prob",
        "linear.predictor", "cum.prob", "exc.prob", "mean.class") or a two-part model ("response",
        "count", "zero", "prob0"). The first is the default.
    **choices
        `type`, `infer`, `level`, `adjust`, `null` and `by`, as `summary` of the result takes them.

    Examples
    --------
    >>> emmeans(lm("breaks ~ wool", datasets.load("warpbreaks")), "~ wool")
     wool emmean  SE df lower.CL upper.CL
     A      31.0 2.5 52     26.0     36.1
     B      25.3 2.5 52     20.2     30.3
    <BLANKLINE>
    Confidence level used: 0.95
    """
    grid = _grid_of(model, at, vcov, "emmeans()", mode)
    offset = None if offset is None else checks.number("offset", offset)
    cells = grid.cells(*grid.at_settings(grid.settings, offset))
    return _answer(
        grid,
        cells if regrid is None else on_scale(cells, regrid),
        specs,
        weights,
        "emmeans",
        choices,
    )


@public
@passes_on((*SHOWING, "ref"))
def emtrends(
    model: Model,
    specs: Any,
    var: str,
    at: Mapping[str, Any] | None = None,
    weights: str = "equal",
    vcov: Any = None,
    mode: str | None = None,
    **choices: Any,
) -> Any:
    """Marginal means of the slope in one variable, on the scale of the link.

    Parameters
    ----------
    model, specs, at, weights, vcov, **choices
        As in `emmeans`.
    var : str
        A numeric predictor.

    Examples
    --------
    >>> m = lm("Volume ~ Girth", datasets.load("trees"))
    >>> emtrends(m, "~ 1", var="Girth").to_frame()["Girth.trend"].round(2).tolist()
    [5.07]
    """
    grid = _grid_of(model, at, vcov, "emtrends()", mode)
    if not grid.predictors.is_number(grid.predictors.known(var, "var")[0]):
        raise GlmkitError(f"'var' must be a number, and {var} is a factor. Use emmeans() for it.")
    settings = grid.settings
    step = _RELATIVE_STEP * grid.predictors.seen[var].std()
    offset = 0.0 if isinstance(model, Predicts) else None  # which has no part in a slope
    above, below = (
        grid.at_settings(settings.assign(**{var: settings[var] + h}), offset) for h in (step, -step)
    )
    slopes = ((high - low) / (2 * step) for high, low in zip(above, below, strict=True))
    cells = replace(grid.cells(*slopes), _name=f"{var}.trend", _scale=None)
    return _answer(grid, cells, specs, weights, "emtrends", choices)


@dataclass(frozen=True, repr=False, eq=False)
class JointTests(Report):
    _table: pd.DataFrame
    _by: Sequence[str]

    def to_frame(self) -> pd.DataFrame:
        return self._table.copy()

    def _text(self) -> str:
        return grouped_text(self._table, self._by, labels=1 + len(self._by))


def _interaction_test(
    grid: _Grid, rows: Array, names: Sequence[str], term: Sequence[str]
) -> dict[str, float]:
    """Wald's test of the differences along a term's variables, averaged over the others."""
    units = {name: np.eye(len(grid.levels[name])) for name in names}
    parts = (
        np.diff(unit, axis=0) if name in term else unit.mean(axis=0)[None]
        for name, unit in reversed(units.items())
    )
    contrasts = reduce(np.kron, parts) @ rows
    parameters = grid.model.parameters
    contrasts[np.abs(contrasts) < _NEGLIGIBLE * np.abs(rows).max(axis=0)] = 0
    if parameters.aliasing and parameters.aliasing.move(contrasts).any():
        raise GlmkitError(
            f"{':'.join(term)} has no joint test, since some cells are empty. Use Anova()."
        )
    contrasts[:, list(parameters.aliased)] = 0
    sizes = np.where(contrasts.any(axis=0), np.abs(contrasts).max(axis=0), 1)
    _, spread, axes = np.linalg.svd(contrasts / sizes, full_matrices=False)
    basis = axes[spread > _NEGLIGIBLE] * sizes * contrasts.any(axis=0)
    df1, df2 = len(basis), grid.model.means_df
    f = np.divide(wald_statistic(grid.model, basis, 0.0, grid.covariance), df1)
    found = {"df1": df1, "df2": df2, "F.ratio": round(f, 3)}
    return (
        found
        | ({"Chisq": df1 * round(f, 3)} if np.isinf(df2) else {})
        | {"p.value": float(f_p(f, df1, df2))}
    )


@public
def joint_tests(model: Model, by: Any = None, vcov: Any = None) -> JointTests:
    """Wald tests of each term, on equally weighted means. A number is at its mean -1 and +1.

    Parameters
    ----------
    model : Model
    by : str or list of str, optional
        Test within each level of these.
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.

    Examples
    --------
    >>> joint_tests(lm("breaks ~ wool", datasets.load("warpbreaks")))
     model term df1 df2 F.ratio p.value
     wool         1  52   2.668  0.1084
    """
    grid = _Grid(require(model, Predicts, "joint_tests()"), None, vcov, "joint_tests()")
    groups = grid.predictors.known(by, "by")
    tested = [name for name in grid.predictors.covariates if name not in groups]
    for name in tested:
        if grid.predictors.is_number(name) and len(grid.levels[name]) == 1:
            mean = grid.levels[name][0]
            unit = pd.Timedelta(days=1) if isinstance(mean, pd.Timestamp) else 1
            grid.levels[name] = pd.Series([mean - unit, mean + unit])
    settings = crossed(grid.levels)
    names = [name for name in grid.levels if name not in groups]
    rows = grid.predictors.design(settings)[0]
    sizes = range(1, max(map(len, grid.terms), default=0) + 1)
    candidates = (term for size in sizes for term in itertools.combinations(tested, size))
    terms = [term for term in candidates if any(set(term) <= whole for whole in grid.terms)]
    found = [
        {
            "model term": ":".join(term),
            **settings.iloc[chosen[0]][groups],
            **_interaction_test(grid, rows[chosen], names, term),
        }
        for chosen in groups_of(settings, groups)
        for term in terms
    ]
    if not found:
        raise GlmkitError("The model has no term to test.")
    table = pd.DataFrame(found).query("df1 > 0")
    return JointTests(table.set_axis(numbered(len(table))), groups)
