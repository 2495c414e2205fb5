"""A profile of a mixed model's criterion, and where it rises by a cutoff."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.mixed.descent import Iterate, Objective, minimise
from glmkit.engine.mixed.objective import MixedCriterion
from glmkit.models.grouped.effects import RandomTerm
from glmkit.models.grouped.held_spread import HeldSpread
from glmkit.models.grouped.model import Grouped

_DIFFERENCE = 1e-6
_MOST_BRACKET_STEPS, _GROWTH, _ROOT_TOLERANCE = 30, 1.6, 1e-6
_LARGEST_RISE = 1e3  # which stands for any larger one, or for a value that gives no valid means
_OFF_ZERO = 0.05  # a spread from which a search can leave a singular fit
_FIRST_STEP = 0.2  # of a correlation, or of a standard deviation relative to its size


class Profiled(NamedTuple):
    """A column of the design; or a term with one column or two; or, with neither, sigma."""

    column: int | None = None
    term: int | None = None
    own: tuple[int, ...] = ()

    @classmethod
    def of_term(cls, place: int, term: RandomTerm) -> list[Profiled]:
        """Its standard deviations, and then its correlations."""
        columns = range(len(term.columns))
        pairs = () if term.is_diagonal else itertools.combinations(columns, 2)
        return [cls(term=place, own=own) for own in (*zip(columns), *pairs)]

    def estimate(self, fit: Grouped) -> float:
        """Of a coefficient, a standard deviation or a correlation."""
        if self.term is None:
            return float(fit.parameters.estimates[self.column])
        covariance = fit.covariance_of(fit.random[self.term])
        deviations = np.sqrt(np.diagonal(covariance))[list(self.own)]
        if len(self.own) == 1:
            return float(deviations[0])
        return float(np.clip(covariance[self.own] / deviations.prod(), -1, 1))


@dataclass
class Held(Objective):
    """A criterion on fewer coordinates, which `whole` turns into its Lambdas and the others."""

    criterion: MixedCriterion
    whole: Callable[[Array], tuple[list[Array], Array]]

    def _flat(self, x: Array) -> Array:
        factors, others = self.whole(x)
        return np.concatenate([*map(np.ravel, factors), others])

    def __call__(self, x: Array) -> Iterate:
        found = self.criterion.where_defined(*self.whole(x))
        if found is None:
            return Iterate(x, np.inf, x * np.nan)
        gradient = np.concatenate([*map(np.ravel, found.by_factor), found.by_others])
        steps = _DIFFERENCE * np.eye(len(x))
        chain = [(self._flat(x + h) - self._flat(x - h)) @ gradient for h in steps]
        return Iterate(x, found.value, np.array(chain) / (2 * _DIFFERENCE))


class Line(NamedTuple):
    """One parameter's profile."""

    least: Callable[[float], float]  # the criterion with the parameter held at a value
    estimate: float
    step: float
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def end(self, lowest: float, sign: int, cutoff: float) -> float:
        """Where the root of the rise reaches the cutoff, or the bound if it never does."""
        from scipy.optimize import brentq

        @cache
        def miss(value: float) -> float:
            return math.sqrt(np.clip(self.least(value) - lowest, 0, _LARGEST_RISE)) - cutoff

        inner, step, bound = self.estimate, self.step, self.bounds[sign > 0]
        for _ in range(_MOST_BRACKET_STEPS):
            outer = float(np.clip(inner + sign * step, *self.bounds))
            if outer != inner and miss(outer) > 0:
                return float(brentq(miss, inner, outer, xtol=_ROOT_TOLERANCE * self.step))
            if outer == bound:
                break
            inner, step = outer, step * _GROWTH
        return bound


def least_of(objective: Callable[[float], Objective], *starts: Array) -> Callable[[float], float]:
    return lambda value: min(minimise(objective(value), start)[0].value for start in starts)


def off_zero(factors: Sequence[Array]) -> list[Array]:
    return [x + _OFF_ZERO * np.diag(np.abs(np.diagonal(x)) < _OFF_ZERO) for x in factors]


def line_of_spread(spread: HeldSpread, factors: Sequence[Array], others: Array) -> Line:
    """From a start of the other parameters."""

    def objective(value: float) -> Objective:
        return Held(spread.minimum.objective.criterion, partial(spread.whole, value))

    least, estimate = least_of(objective, spread.start(factors, others)), spread.estimate()
    if spread.is_correlation:
        return Line(least, estimate, _FIRST_STEP, (-1.0, 1.0))
    size = max(estimate, spread.sigma * spread.scales[0] / 2)
    return Line(least, estimate, _FIRST_STEP * size, (0.0, np.inf))
