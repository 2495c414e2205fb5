"""The ends of profile-likelihood intervals.

An end is where the signed root of the rise in deviance reaches the normal quantile. R reads it off
a spline through a grid of refits, and so do we, for R's digits. Where that gives no end, or the
estimate is infinite, it is solved for.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.passes import Steps, together
from glmkit.model.parameters import Parameters
from glmkit.model.submodels import Profile
from glmkit.rbase.tails import quantile

_MOST_GRID_STEPS, _STEPS_TO_REACH = 9, 5
_EVEN_STEPS, _MOST_BRACKET_STEPS, _GROWTH = 3, 22, 3
_MOST_ROOT_STEPS, _ROOT_TOLERANCE = 100, 1e-9
_LEVELLED_OFF, _CLEAR_OF_ZERO = 1e-4, 0.1  # a change in the root, and a root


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


class _Point(NamedTuple):
    value: float
    root: float
    coefficients: Array


@dataclass
class Profiler:
    profile: Profile
    parameters: Parameters
    tail: float

    @property
    def cutoff(self) -> float:
        return float(quantile(1 - self.tail))

    def _at(self, column: int, value: float, after: Array, as_r: bool = False) -> Steps[_Point]:
        rise, coefficients = yield from self.profile.rise(column, value, after, as_r)
        root = np.inf if np.isnan(rise) else float(np.sqrt(max(rise, 0)))
        return _Point(value, root, coefficients)

    def _estimate(self, column: int) -> _Point:
        return _Point(self.parameters.values[column], 0.0, self.parameters.values)

    def _grid_side(self, column: int, sign: int, df: float) -> Steps[list[tuple[float, float]]]:
        """R's points on one side: even steps, until well past the interval's end."""
        reach = float(quantile(1 - self.tail / 4, df))
        point = estimate = self._estimate(column)
        points: list[tuple[float, float]] = []
        while len(points) < _MOST_GRID_STEPS and point.root < reach:
            move = sign * (len(points) + 1) * reach / _STEPS_TO_REACH * self.profile.errors[column]
            point = yield from self._at(column, estimate.value + move, point.coefficients, True)
            points.append((move, sign * point.root))
        return points

    def _from_grid(self, column: int, df: float) -> Steps[Array]:
        """R's interval, read off a spline through its grid. NaN where that gives no answer."""
        below, above = yield from together(self._grid_side(column, sign, df) for sign in (-1, 1))
        moves, roots = np.array([*below[::-1], (0, 0), *above]).T
        if not np.isfinite(roots).all():
            return np.full(2, np.nan)
        error = self.profile.errors[column]
        fine = np.linspace(moves[0], moves[-1], 3 * len(moves))
        curve = end_fitting_spline(moves / error, roots, fine / error)
        if not (np.diff(curve) > 0).all():
            return np.full(2, np.nan)
        ends = np.interp([-self.cutoff, self.cutoff], curve, fine, np.nan, np.nan)
        return self.parameters.values[column] + ends

    def _bracket(self, column: int, sign: int) -> Steps[list[_Point] | None]:
        """Points on each side of an end, the inner first. None if there is no end."""
        inner = self._estimate(column)
        step = 2 * self.profile.natural_step(column)
        for count in range(_MOST_BRACKET_STEPS):
            outer = yield from self._at(column, inner.value + sign * step, inner.coefficients)
            if outer.root >= self.cutoff:
                return [inner, outer]
            levelled = inner.root > _CLEAR_OF_ZERO and abs(outer.root - inner.root) < _LEVELLED_OFF
            if levelled and count > 2 * _EVEN_STEPS:
                break
            inner = outer
            step *= _GROWTH if count + 1 >= _EVEN_STEPS else 1
        return None

    def _miss(self, column: int, point: _Point) -> float:
        """Nearly linear in the coefficient: from an infinite estimate, the rise is exponential."""
        if column in self.parameters.infinite:
            return float(np.log(point.root / np.float64(self.cutoff)))
        return point.root - self.cutoff

    def _solved_end(self, column: int, sign: int) -> Steps[float]:
        """An end found as a root, by false position with the Illinois safeguard."""
        ends = yield from self._bracket(column, sign)
        if ends is None:
            return sign * np.inf
        misses = [self._miss(column, point) for point in ends]
        last_side = -1
        narrow = _ROOT_TOLERANCE * self.profile.natural_step(column)
        for _ in range(_MOST_ROOT_STEPS):
            inner, outer = ends
            share = misses[0] / (misses[0] - misses[1]) if np.isfinite(misses).all() else 0.5
            value = inner.value + share * (outer.value - inner.value)
            start = inner.coefficients
            if np.isfinite(outer.root):
                start = start + share * (outer.coefficients - start)
            point = yield from self._at(column, value, start)
            side = int(point.root > self.cutoff)
            ends[side], misses[side] = point, self._miss(column, point)
            if abs(misses[side]) < _ROOT_TOLERANCE or abs(ends[1].value - ends[0].value) < narrow:
                break
            if side == last_side:
                misses[1 - side] /= 2
            last_side = side
        return float(value)

    def interval(self, column: int) -> Steps[Array]:
        parameters, error = self.parameters, self.profile.errors[column]
        ends = np.full(2, np.nan)
        if column in parameters.aliased or np.isnan(error):
            return ends
        if column in parameters.infinite:
            sign = parameters.infinite[column]  # NaN, for either, leaves both ends infinite
            ends = np.array([np.nan if sign > 0 else -np.inf, np.nan if sign < 0 else np.inf])
        elif not error:
            return np.full(2, parameters.values[column])
        elif self.profile.grid_df is not None:
            ends = yield from self._from_grid(column, self.profile.grid_df)
        for side in np.flatnonzero(np.isnan(ends)).tolist():
            ends[side] = yield from self._solved_end(column, 2 * side - 1)
        return ends

    def intervals(self, columns: list[int]) -> Array:
        return np.reshape(self.profile.run(map(self.interval, columns)), (len(columns), 2))
