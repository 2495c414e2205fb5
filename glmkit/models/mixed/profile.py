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
from glmkit.engine.triangles import inverse_triangle
from glmkit.model.parameters import Parameters
from glmkit.models.mixed.criteria import MixedCriterion, NormalCriterion
from glmkit.models.mixed.descent import Objective, Spot, minimise
from glmkit.models.mixed.estimation import Minimum, criterion_for, minimum_of
from glmkit.models.mixed.objectives import OfTheta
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

    def __call__(self, x: Array) -> Spot:
        found = self.criterion.at(*self.whole(x))
        if found is None:
            return Spot(x, np.inf, x * np.nan)
        gradient = np.concatenate([*map(np.ravel, found.by_factor), found.by_others])
        steps = _DIFFERENCE * np.eye(len(x))
        chain = [(self._flat(x + h) - self._flat(x - h)) @ gradient for h in steps]
        return Spot(x, found.value, np.array(chain) / (2 * _DIFFERENCE))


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
        problem, rows = self.problem, self.criterion.rows
        combination = problem.fixed.raw(problem.in_units(np.eye(rows.x.shape[1])))[column]
        rest = np.linalg.qr(combination[:, None], mode="complete")[0][:, 1:]
        mode = self.minimum.evaluation.mode
        along = np.linalg.solve(mode.expected.information, combination)
        estimate, variance = combination @ mode.beta, combination @ along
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
        triangle, sigma = self.problem.term_triangles[term], self.minimum.sigma
        order = [*own, *(j for j in range(len(triangle)) if j not in own)]
        to_units = inverse_triangle(triangle)[order]
        # Steps are taken on the columns as they are made orthonormal in the new order.
        scales = np.linalg.qr(to_units.T, mode="r").T
        scales = np.abs(np.diagonal(scales))
        from_units = np.linalg.inv(to_units / scales[:, None])
        lower = np.linalg.qr((to_units @ self.factors[term]).T, mode="r").T / scales[:, None]
        lower *= np.where(np.diagonal(lower) < 0, -1, 1)
        is_correlation = len(own) == 2
        if is_correlation:  # their roots are searched over, since neither may change its sign
            lower[0, 0], lower[1, 1] = np.sqrt([lower[0, 0], np.hypot(*lower[1, :2])])
        start = self.objective.packed(
            [*self.factors[:term], lower, *self.factors[term + 1 :]], self.others
        )
        start = np.append(start, [0.0] * self.is_normal)
        place = sum(len(x) * (len(x) + 1) // 2 for x in self.factors[:term]) + is_correlation

        def whole(value: float, x: Array) -> tuple[list[Array], Array]:
            factors, others = self.objective.unpacked(np.insert(x, place, 0.0))
            others = others + np.log(sigma)
            if is_correlation:
                factors[term][0, 0] **= 2
                factors[term][1, :2] = factors[term][1, 1] ** 2 * np.array(
                    [value, np.sqrt(1 - value**2)]
                )
            else:
                factors[term][0, 0] = (
                    value / scales[0] / (np.exp(others[0]) if self.is_normal else 1)
                )
            factors[term] = from_units @ factors[term]
            return factors, others

        rows = sigma * to_units @ self.minimum.factors[term]
        deviations = np.linalg.norm(rows, axis=1)
        if is_correlation:
            estimate = float(
                np.clip(np.nan_to_num(rows[0] @ rows[1] / deviations[0] / deviations[1]), -1, 1)
            )
            step, bounds = _FIRST_STEP, (-1.0, 1.0)
        else:
            estimate, bounds = deviations[0], (0.0, np.inf)
            step = _FIRST_STEP * max(estimate, sigma * scales[0] / 2)
        return _Line(
            _least_of(
                lambda value: _Held(self.criterion, partial(whole, value)), np.delete(start, place)
            ),
            estimate,
            step,
            bounds,
        )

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
        column, points = cast(int, target.column), getattr(self.criterion, "points", 1)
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
        else:
            line = (
                self._of_sigma()
                if target.term is None
                else self._of_spread(target.term, target.own)
            )
        return [self._end(line, sign, cutoff) for sign in (-1, 1)]
