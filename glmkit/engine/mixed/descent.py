"""Minimise a smooth function from its gradient, by BFGS from a Hessian of differences.

Lambda is left free of bounds. A criterion is even in each of its columns, so a singular fit is an
ordinary minimum, and a column of zeros that is not one is a saddle, which the Hessian shows.

With a gradient g, and a `metric` V that stands for the inverse Hessian, the step is -V g. Its
decrement g'V g is twice the fall that it should bring.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.bfgs import corrected
from glmkit.engine.steps import halvings, solve_by_sizes

_MOST_ROUNDS, _MOST_STEPS, _MOST_HALVINGS = 12, 40, 25
_MOST_FAILURES = 200  # steps that were too long, in all: beyond this the criterion is not smooth

# Decrements.
_CONVERGED = 1e-12  # under the metric that BFGS has built up
_CONFIRMED = 1e-10  # under a fresh Hessian, whose differences are less exact
_GOOD_ENOUGH = 1e-6  # where no step can be seen to gain

_ROUNDING = 1e-13  # of the criterion, relative to the size of its terms
_LEAST_SIZE = 100  # of those terms, since the criterion itself may be near zero by chance
_FORWARD, _CENTRAL = 1e-5, 1e-4  # steps of differences; relative, beyond a size of 1
_LEAST_CURVATURE = 1e-8
_LONGEST_STEP = 1.0  # beyond half of a coordinate's own size
_ESCAPES = (0.5, -0.5, 0.1, -0.1, 0.02, -0.02)  # lengths of step that are tried from a saddle


class Iterate(NamedTuple):
    """The objective at some parameters."""

    x: Array
    value: float  # infinite where it is not defined
    gradient: Array


class Objective(ABC):
    failures = 0

    @abstractmethod
    def __call__(self, x: Array) -> Iterate: ...

    def known_curvature(self, iterate: Iterate) -> Array:
        """Roughly, the Hessian's last block, for coordinates that need no differences."""
        return np.zeros((0, 0))

    def _sizes(self, x: Array) -> Array:
        return np.abs(x).clip(min=1)

    def rough_hessian(self, iterate: Iterate) -> Array:
        """By forward differences of the gradient."""
        known = self.known_curvature(iterate)
        count = len(iterate.x) - len(known)
        hessian = np.pad(known, (count, 0))
        for j, step in enumerate(np.diag(_FORWARD * self._sizes(iterate.x))[:count]):
            change = self(iterate.x + step).gradient - iterate.gradient
            hessian[j] = hessian[:, j] = change / step[j]
        return np.nan_to_num(hessian)

    def hessian(self, x: Array) -> Array:
        """By central differences of the gradient."""
        sizes = _CENTRAL * self._sizes(x)
        changes = np.array([self(x + h).gradient - self(x - h).gradient for h in np.diag(sizes)])
        rows = changes / (2 * sizes[:, None])
        return (rows + rows.T) / 2


def _line_search(objective: Objective, iterate: Iterate, step: Array) -> Iterate | None:
    allowed = _LONGEST_STEP + np.abs(iterate.x) / 2
    step = step / max(1, np.max(np.abs(step) / allowed))
    slack = _ROUNDING * (abs(iterate.value) + _LEAST_SIZE)
    for share in halvings(_MOST_HALVINGS):
        trial = objective(iterate.x + share * step)
        if trial.value <= iterate.value + slack:
            return trial
        objective.failures += 1
        if objective.failures > _MOST_FAILURES:
            break
    return None


def _bfgs(objective: Objective, iterate: Iterate, metric: Array) -> tuple[Iterate, float]:
    """Where the descent ends, and the decrement there."""
    for _ in range(_MOST_STEPS):
        step = -metric @ iterate.gradient
        decrement = -step @ iterate.gradient
        trial = None if decrement < _CONVERGED else _line_search(objective, iterate, step)
        if trial is None:
            break
        metric = corrected(metric, trial.x - iterate.x, trial.gradient - iterate.gradient)
        iterate = trial
    return iterate, decrement


def _off_saddle(objective: Objective, iterate: Iterate, hessian: Array) -> Iterate | None:
    """A lower point along the axis of negative curvature, if there is one."""
    curvatures, axes = np.linalg.eigh(hessian)
    if curvatures[0] >= 0:
        return None
    trials = (objective(iterate.x + length * axes[:, 0]) for length in _ESCAPES)
    return next((trial for trial in trials if trial.value < iterate.value - _GOOD_ENOUGH), None)


def minimise(objective: Objective, start: Array) -> tuple[Iterate, bool]:
    """A minimum, and whether it was reached.

    Each round takes a fresh Hessian and runs BFGS from it. The search ends, unless it is at a
    saddle, when one of these holds:

    1. BFGS converged, and the fresh Hessian confirms it. A metric that has gone stale can make a
       decrement look small.
    2. A whole round gained nothing that counts, and its decrement was good enough. The rest is
       the noise of the conditional modes.
    """
    iterate, decrement, last_value = objective(start), np.inf, np.inf
    if np.isinf(iterate.value) or not len(start):
        return iterate, not len(start)
    for _ in range(_MOST_ROUNDS):
        hessian = objective.rough_hessian(iterate)
        metric = solve_by_sizes(hessian, np.eye(len(start)), _LEAST_CURVATURE)
        fresh_decrement = iterate.gradient @ metric @ iterate.gradient
        is_confirmed = decrement < _CONVERGED and fresh_decrement < _CONFIRMED
        is_stuck = decrement < _GOOD_ENOUGH and last_value - iterate.value < _GOOD_ENOUGH
        if is_confirmed or is_stuck:
            lower = _off_saddle(objective, iterate, hessian)
            if lower is None:
                return iterate, True
            iterate = lower
        elif objective.failures > _MOST_FAILURES or last_value == iterate.value:
            break
        last_value = iterate.value
        iterate, decrement = _bfgs(objective, iterate, metric)
    return iterate, bool(decrement < _GOOD_ENOUGH)
