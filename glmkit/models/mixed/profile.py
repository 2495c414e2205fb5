"""Profile-likelihood intervals for the standard deviations, the correlations and beta.

A term's covariance is written by a Cholesky factor of its columns in an order that puts the
profiled ones first. The standard deviation or the correlation is then one coordinate, to be held.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple, cast

import numpy as np

from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.engine.mixed.descent import Iterate, Objective, minimise
from glmkit.engine.mixed.objective import MixedCriterion, OfTheta
from glmkit.model.parameters import Parameters
from glmkit.models.mixed.criteria import FamilyCriterion, NormalCriterion
from glmkit.models.mixed.estimation import Minimum, criterion_for, minimum_of
from glmkit.models.mixed.held_spread import HeldSpread
from glmkit.models.mixed.problem import MixedProblem

_DIFFERENCE = 1e-6
_MOST_BRACKET_STEPS, _GROWTH, _ROOT_TOLERANCE = 30, 1.6, 1e-6
_LARGEST_RISE = 1e3  # which stands for any larger one, or for a value that gives no valid means
_STEPS_FROM_STOP = 6  # the way back to zero from where an infinite estimate stopped
_OFF_ZERO = 0.05  # a spread from which a search can leave a singular fit
_FIRST_STEP = 0.2  # of a correlation, or of a standard deviation relative to its size


class Profiled(NamedTuple):
    """A column of the design; or a term with one column or two; or, with neither, sigma."""

    column: int | None = None
    term: int | None = None
    own: tuple[int, ...] = ()


@dataclass
class _Held(Objective):
    """A criterion on fewer coordinates, which `whole` turns into its Lambdas and the others."""

    criterion: MixedCriterion
    whole: Callable[[Array], tuple[list[Array], Array]]

    def _flat(self, x: Array) -> Array:
        factors, others = self.whole(x)
        return np.concatenate([*map(np.ravel, factors), others])

    def __call__(self, x: Array) -> Iterate:
        found = self.criterion.at(*self.whole(x))
        if found is None:
            return Iterate(x, np.inf, x * np.nan)
        gradient = np.concatenate([*map(np.ravel, found.by_factor), found.by_others])
        steps = _DIFFERENCE * np.eye(len(x))
        chain = [(self._flat(x + h) - self._flat(x - h)) @ gradient for h in steps]
        return Iterate(x, found.value, np.array(chain) / (2 * _DIFFERENCE))


class _Line(NamedTuple):
    """One parameter's profile."""

    least: Callable[[float], float]  # the criterion with the parameter held at a value
    estimate: float
    step: float
    bounds: tuple[float, float] = (-np.inf, np.inf)


def _least_of(objective: Callable[[float], Objective], start: Array) -> Callable[[float], float]:
    return lambda value: minimise(objective(value), start)[0].value


class MixedProfiles:
    def __init__(self, minimum: Minimum) -> None:
        """Of a fit by maximum likelihood."""
        self.minimum, self.problem, self.objective = minimum, minimum.problem, minimum.objective
        self.criterion = minimum.objective.criterion
        self.is_normal = isinstance(self.criterion, NormalCriterion)
        factors, self.others = self.objective.unpacked(minimum.x)
        self.factors = [
            x + _OFF_ZERO * np.diag(np.abs(np.diagonal(x)) < _OFF_ZERO) for x in factors
        ]

    def _of_coefficient(self, column: int) -> _Line:
        """The columns are turned so that the held combination is one, which joins the offset."""
        problem, rows = self.problem, cast(FamilyCriterion, self.criterion).rows
        combination = problem.fixed.raw(problem.in_units(np.eye(rows.x.shape[1])))[column]
        rest = np.linalg.qr(combination[:, None], mode="complete")[0][:, 1:]
        mode = self.minimum.evaluation.mode
        along = np.linalg.solve(self.minimum.evaluation.equations.information, combination)
        estimate = combination @ mode.beta
        variance = combination @ along
        x = rows.x @ rest

        def objective(value: float) -> Objective:
            beta = mode.beta + (value - estimate) * along / variance
            held = replace(rows, x=x, offset=rows.offset + rows.x @ beta)
            restart = {} if self.is_normal else {"beta": np.zeros(x.shape[1])}
            return OfTheta(replace(cast(Any, self.criterion), rows=held, **restart))

        start = self.objective.packed(self.factors, np.zeros(len(self.others[1:])))
        return _Line(
            _least_of(objective, start), estimate, 2 * self.minimum.sigma * np.sqrt(variance)
        )

    def _of_sigma(self) -> _Line:
        def objective(value: float) -> Objective:
            return _Held(self.criterion, lambda x: (self.objective.unpacked(x)[0], np.log([value])))

        sigma = self.minimum.sigma
        start = self.objective.packed(self.factors, np.zeros(0))
        return _Line(
            _least_of(objective, start),
            sigma,
            sigma * min(np.sqrt(2 / len(self.problem.rows.y)), 0.3),
            (sigma * 1e-6, np.inf),
        )

    def _of_spread(self, term: int, own: tuple[int, ...]) -> _Line:
        spread = HeldSpread(self.minimum, term, own)

        def objective(value: float) -> Objective:
            return _Held(self.criterion, partial(spread.whole, value))

        least = _least_of(objective, spread.start(self.factors, self.others))
        estimate = spread.estimate()
        if spread.is_correlation:
            return _Line(least, estimate, _FIRST_STEP, (-1.0, 1.0))
        size = max(estimate, self.minimum.sigma * spread.scales[0] / 2)
        return _Line(least, estimate, _FIRST_STEP * size, (0.0, np.inf))

    def _end(self, line: _Line, sign: int, cutoff: float) -> float:
        """Where the root of the rise reaches the cutoff, or the bound if it never does."""
        from scipy.optimize import brentq

        @cache
        def miss(value: float) -> float:
            rise = line.least(value) - self.minimum.evaluation.value
            return math.sqrt(np.clip(rise, 0, _LARGEST_RISE)) - cutoff

        inner, step, bound = line.estimate, line.step, line.bounds[sign > 0]
        for _ in range(_MOST_BRACKET_STEPS):
            outer = float(np.clip(inner + sign * step, *line.bounds))
            if outer != inner and miss(outer) > 0:
                return float(brentq(miss, inner, outer, xtol=_ROOT_TOLERANCE * line.step))
            if outer == bound:
                break
            inner, step = outer, step * _GROWTH
        return bound

    def of_infinite(
        self, rows: RowsInMemory, parameters: Parameters, target: Profiled, cutoff: float
    ) -> list[float]:
        """The separated rows come back into the fit, so each value is a problem of its own."""
        column = cast(int, target.column)
        points = getattr(self.criterion, "points", 1)
        limit, stop = parameters.infinite[column], parameters.values[column]
        if np.isnan(limit):
            return [-np.inf, np.inf]

        def least(value: float) -> float:
            problem = MixedProblem.of(
                rows, self.problem.pooled.problem.family.clamped(), (column, value)
            )
            return minimum_of(problem, criterion_for(problem, False, points)).evaluation.value

        line = _Line(least, stop, abs(stop) / _STEPS_FROM_STOP)
        return sorted([limit, self._end(line, -int(np.sign(limit)), cutoff)])

    def interval(self, target: Profiled, cutoff: float) -> list[float]:
        if target.column is not None:
            line = self._of_coefficient(target.column)
        elif target.term is not None:
            line = self._of_spread(target.term, target.own)
        else:
            line = self._of_sigma()
        return [self._end(line, sign, cutoff) for sign in (-1, 1)]
