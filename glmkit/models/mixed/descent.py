"""Minimise a smooth function from its gradient, by BFGS from a Hessian of differences.

Lambda is left free of bounds. A criterion is even in each of its columns, so a singular fit is an
ordinary minimum, and a column of zeros that is not one is a saddle, which the Hessian shows.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.bfgs import corrected

_MOST_ROUNDS, _MOST_STEPS, _MOST_HALVINGS = 12, 40, 25
_CONVERGED, _GOOD_ENOUGH = 1e-12, 1e-6  # decrements: the second where no step can be seen to gain
_ROUNDING = 1e-13  # of the criterion, relative to itself
_DIFFERENCE = 1e-5
_LEAST_CURVATURE = 1e-8
_LONGEST_STEP = 1.0  # beyond half of a coordinate's own size
_ESCAPES = (0.5, -0.5, 0.1, -0.1, 0.02, -0.02)


class Spot(NamedTuple):
    x: Array
    value: float  # infinite where it is not defined
    gradient: Array


class Objective(ABC):
    @abstractmethod
    def __call__(self, x: Array) -> Spot: ...

    def known_curvature(self, spot: Spot) -> Array:
        """Roughly, the Hessian's last block, for coordinates that need no differences."""
        return np.zeros((0, 0))

    def _sizes(self, x: Array) -> Array:
        return np.abs(x).clip(min=1)

    def rough_hessian(self, spot: Spot) -> Array:
        known = self.known_curvature(spot)
        count = len(spot.x) - len(known)
        hessian = np.pad(known, (count, 0))
        for j, step in enumerate(np.diag(_DIFFERENCE * self._sizes(spot.x))[:count]):
            hessian[j] = hessian[:, j] = (self(spot.x + step).gradient - spot.gradient) / step[j]
        return np.nan_to_num(hessian)

    def hessian(self, x: Array) -> Array:
        steps = np.diag(10 * _DIFFERENCE * self._sizes(x))
        rows = np.array(
            [(self(x + h).gradient - self(x - h).gradient) / (2 * h.sum()) for h in steps]
        )
        return (rows + rows.T) / 2


def _along(objective: Objective, spot: Spot, step: Array) -> Spot | None:
    step = step / max(1, np.max(np.abs(step) / (_LONGEST_STEP + np.abs(spot.x) / 2)))
    for halvings in range(_MOST_HALVINGS):
        trial = objective(spot.x + step / 2**halvings)
        if trial.value <= spot.value + _ROUNDING * (abs(spot.value) + 100):
            return trial
    return None


def _bfgs(objective: Objective, spot: Spot, metric: Array) -> tuple[Spot, float]:
    """Where the descent ends, and the decrement there."""
    for _ in range(_MOST_STEPS):
        step = -metric @ spot.gradient
        decrement = -step @ spot.gradient
        trial = None if decrement < _CONVERGED else _along(objective, spot, step)
        if trial is None:
            break
        metric = corrected(metric, trial.x - spot.x, trial.gradient - spot.gradient)
        spot = trial
    return spot, decrement


def _off_saddle(objective: Objective, spot: Spot, axis: Array) -> Spot | None:
    trials = (objective(spot.x + length * axis) for length in _ESCAPES)
    return next((trial for trial in trials if trial.value < spot.value - _GOOD_ENOUGH), None)


def minimise(objective: Objective, start: Array) -> tuple[Spot, bool]:
    """A minimum, and whether it was reached."""
    spot, decrement, last_value = objective(start), np.inf, np.inf
    if np.isinf(spot.value) or not len(start):
        return spot, not len(start)
    for _ in range(_MOST_ROUNDS):
        curvatures, axes = np.linalg.eigh(objective.rough_hessian(spot))
        metric = axes / np.abs(curvatures).clip(min=_LEAST_CURVATURE) @ axes.T
        is_stuck = decrement < _GOOD_ENOUGH and last_value - spot.value < _GOOD_ENOUGH
        if is_stuck or max(decrement, spot.gradient @ metric @ spot.gradient / 100) < _CONVERGED:
            lower = _off_saddle(objective, spot, axes[:, 0]) if curvatures[0] < 0 else None
            if lower is None:
                return spot, True
            spot = lower
        last_value = spot.value
        spot, decrement = _bfgs(objective, spot, metric)
    return spot, bool(decrement < _GOOD_ENOUGH)
