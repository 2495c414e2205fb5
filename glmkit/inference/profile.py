"""The ends of profile-likelihood intervals."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.least_squares import least_squares
from glmkit.engine.passes import Steps, together
from glmkit.inference.tails import quantile
from glmkit.model.model import Model
from glmkit.model.refits import Refit, Refitter

_MOST_GRID_STEPS = 9
_STEPS_TO_REACH = 5


def end_fitting_spline(x: Array, y: Array, at: Array) -> Array:
    """The cubic spline whose third derivative at each end is that of the cubic through four points.

    These are the end conditions of Forsythe, Malcolm and Moler (1977), and R's default.
    """
    n, h = len(x), np.diff(x)
    if n < 3:
        return np.interp(at, x, y)
    slopes = np.diff(y) / h
    system, right = np.zeros((n, n)), np.zeros(n)
    for k in range(1, n - 1):
        system[k, k - 1 : k + 2] = h[k - 1], 2 * (h[k - 1] + h[k]), h[k]
    right[1:-1] = 6 * np.diff(slopes)
    system[0, :2] = system[-1, -2:] = -1, 1
    if n > 3:
        third = np.diff(np.diff(slopes) / (x[2:] - x[:-2])) / (x[3:] - x[:-3])
        right[0], right[-1] = 6 * h[0] * third[0], 6 * h[-1] * third[-1]
    bends = np.linalg.solve(system, right)
    i = np.clip(np.searchsorted(x, at) - 1, 0, n - 2)
    t = at - x[i]
    start = slopes[i] - h[i] * (2 * bends[i] + bends[i + 1]) / 6
    return y[i] + t * (start + t * (bends[i] / 2 + t * (bends[i + 1] - bends[i]) / (6 * h[i])))


@dataclass
class Profiler:
    """Follows the signed root of the deviance as one coefficient is moved from its estimate."""

    model: Model
    tail: float

    def __post_init__(self) -> None:
        self.refitter = Refitter(self.model)
        self.dispersion = self.model.dispersion()
        self.cutoff = float(quantile(1 - self.tail))
        fit = self.model.solution
        self.errors = np.sqrt(self.dispersion) * np.linalg.norm(fit.raw_factor, axis=1)
        self.free = self.refitter.whole.on(fit.problem.columns)

    def _held(
        self, column: int, value: float, after: Array, as_r: bool = False
    ) -> Steps[tuple[float, Refit]]:
        fit = self.refitter.steps if as_r else self.refitter.directly
        refit = yield from fit(self.free.holding(column, value), after)
        rise = (refit.deviance - self.refitter.own.deviance) / self.dispersion
        if rise < -1e-3 and not self.model.converged and not self.model.runaway:
            raise GlmkitError(
                "profiling has found a better solution, so original fit had not converged. "
                "Refit without maxit, or with a larger one."
            )
        return float(np.sqrt(max(rise, 0)) if rise == rise else np.inf), refit

    def _grid_side(self, column: int, sign: int) -> Steps[list[tuple[float, float]]]:
        """R's points on one side: even steps, until well past the interval's end."""
        model = self.model
        df = np.inf if model.family.fixed_dispersion else model.sample.rows.count - len(model.names)
        reach = float(quantile(1 - self.tail / 4, df if df > 0 else model.df_residual or np.inf))
        points: list[tuple[float, float]] = []
        raw, root = model.solution.raw, 0.0
        while len(points) < _MOST_GRID_STEPS and root < reach:
            move = sign * (len(points) + 1) * reach / _STEPS_TO_REACH * self.errors[column]
            root, refit = yield from self._held(
                column, model.solution.raw[column] + move, raw, True
            )
            points.append((move, sign * root))
            raw = refit.raw
        return points

    def _from_grid(self, column: int) -> Steps[Array]:
        """R's interval, read off a spline through its grid. NaN where that gives no answer."""
        below, above = yield from together([self._grid_side(column, sign) for sign in (-1, 1)])
        moves, roots = np.array([*below[::-1], (0, 0), *above]).T
        if not np.isfinite(roots).all():
            return np.full(2, np.nan)
        fine = np.linspace(moves[0], moves[-1], 3 * len(moves))
        curve = end_fitting_spline(moves / self.errors[column], roots, fine / self.errors[column])
        if not (np.diff(curve) > 0).all():
            return np.full(2, np.nan)
        ends = np.interp([-self.cutoff, self.cutoff], curve, fine, np.nan, np.nan)
        return self.model.solution.raw[column] + ends

    def _bracket(
        self, column: int, sign: float
    ) -> Steps[tuple[list[float], list[float], Array] | None]:
        """Values on each side of an end, their roots, and the coefficients at the inner one."""
        raw = self.model.solution.raw
        inner, root = raw[column], 0.0
        size = 2 * self._unit(column)
        for count in range(20):
            outer = inner + sign * size
            beyond, refit = yield from self._held(column, outer, raw)
            if beyond >= self.cutoff:
                return [inner, outer], [root, beyond], raw
            if count > 4 and root > 0.1 and abs(beyond - root) < 1e-4:
                break  # the profile has levelled off below the cutoff
            inner, root, raw, size = outer, beyond, refit.raw, 3 * size
        return None

    def _solved_end(self, column: int, sign: float) -> Steps[float]:
        """An end found as a root, by false position with the Illinois safeguard."""
        if (found := (yield from self._bracket(column, sign))) is None:
            return sign * np.inf
        values, roots, raw = found
        misses, last = [root - self.cutoff for root in roots], -1
        for _ in range(100):
            share = misses[0] / (misses[0] - misses[1]) if np.isfinite(misses[1]) else 0.5
            value = values[0] + share * (values[1] - values[0])
            root, refit = yield from self._held(column, value, raw)
            side = int(root > self.cutoff)
            values[side], misses[side] = value, root - self.cutoff
            if abs(misses[side]) < 1e-9 or abs(values[1] - values[0]) < 1e-9 * self._unit(column):
                break
            if side == last:
                misses[1 - side] /= 2
            raw, last = raw if side else refit.raw, side
        return float(value)

    def _unit(self, column: int) -> float:
        """A natural step: the standard error, unless separation or a boundary has spoiled it."""
        fit = self.model.solution
        if column in self.model.runaway:
            return max(abs(fit.raw[column]) / 6, self._typical_errors[column])
        return self._typical_errors[column] if fit.boundary else self.errors[column]

    @cached_property
    def _typical_errors(self) -> Array:
        """The standard errors that the design would give if every mean were the overall one."""
        family, mean = self.model.family, np.array(self.refitter.survey.inner_mean)
        slope = family.link_function.slope(family.link_function.predictor(mean))
        weight = float(slope**2 / family.variance(mean))
        steps = least_squares(
            self.free, lambda block: (None, 0 * block.prior, weight * block.prior)
        )
        _, solution = self.model.sample.rows.run(steps)
        if solution is None:
            return self.errors
        level = replace(self.model.solution, triangle=solution.triangle)
        return np.sqrt(self.dispersion) * np.linalg.norm(level.raw_factor, axis=1)

    def interval(self, column: int) -> Steps[Array]:
        model, ends = self.model, np.full(2, np.nan)
        if column not in self.free.columns or np.isnan(self.dispersion):
            return ends
        if column in model.runaway:
            sign = model.runaway[column]
            ends = np.array([np.nan if sign > 0 else -np.inf, np.nan if sign < 0 else np.inf])
        elif not self.errors[column]:
            return np.full(2, model.solution.raw[column])
        elif not model.boundary and model.spec.estimator != "firth":
            ends = yield from self._from_grid(column)
        for side in np.flatnonzero(np.isnan(ends)).tolist():
            ends[side] = yield from self._solved_end(column, 2 * side - 1)
        return ends

    def intervals(self, columns: list[int]) -> Array:
        return np.reshape(self.refitter.run(map(self.interval, columns)), (len(columns), 2))
