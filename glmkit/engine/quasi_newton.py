"""Descent that starts from a known information matrix and corrects it as it goes (BFGS)."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem


def descend(
    problem: Problem,
    evaluate: Callable[[Array], Steps[tuple[float, Array]]],
    at: Array,
    covariance: Array,
    tolerance: Callable[[float], float],
    most: int,
) -> Steps[tuple[Array, float, int] | None]:
    """Minimise a deviance, given with its score by `evaluate`, in at most `most` evaluations.

    It ends when the decrement is within `tolerance(deviance)`, and gives the coefficients and
    deviance that the last step is predicted to reach, with the number of steps.
    """
    deviance, score = yield from evaluate(at)
    steps, fraction = 0, 1.0
    for _ in range(most):
        step = covariance @ score
        decrement = float(score @ step)
        if not np.isfinite(deviance + decrement):
            return None
        if decrement <= tolerance(deviance):
            return problem.moved(at, step), deviance - decrement, steps + 1
        trial = problem.moved(at, fraction * step)
        new_deviance, new_score = yield from evaluate(trial)
        if not new_deviance <= deviance + 1e-13 * (abs(deviance) + 1):
            fraction /= 2
            continue
        covariance = _corrected(covariance, fraction * step, score - new_score)
        at, deviance, score, steps, fraction = trial, new_deviance, new_score, steps + 1, 1.0
    return None


def _corrected(covariance: Array, step: Array, change: Array) -> Array:
    curvature = step @ change
    if not curvature > 0:
        return covariance
    image = covariance @ change
    shift = ((1 + change @ image / curvature) * step / 2 - image) / curvature
    return covariance + np.outer(shift, step) + np.outer(step, shift)
