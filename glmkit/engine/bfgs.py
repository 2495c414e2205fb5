"""Descent that starts from a known information matrix and corrects it as it goes (BFGS)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem

_ROUNDING = 1e-13  # of a deviance, relative to itself


@dataclass(frozen=True, eq=False)
class Descent:
    """Where a descent ended. Once converged, that is where its last step is predicted to lead."""

    coefficients: Array
    deviance: float
    path: list[float]  # the deviance after each step
    converged: bool


def bfgs(
    problem: Problem,
    evaluate: Callable[[Array], Steps[tuple[float, Array]]],
    coefficients: Array,
    covariance: Array,
    tolerance: Callable[[float], float],
    most_evaluations: int,
    most_steps: float = np.inf,
) -> Steps[Descent]:
    """Minimise a deviance, which `evaluate` gives with its score.

    It has converged when the decrement is within `tolerance(deviance)`.
    """
    deviance, score = yield from evaluate(coefficients)
    path: list[float] = []
    fraction = 1.0
    for _ in range(most_evaluations):
        step = covariance @ score
        decrement = float(score @ step)
        if not np.isfinite(deviance + decrement) or len(path) >= most_steps:
            break
        if decrement <= tolerance(deviance):
            least = deviance - decrement
            return Descent(problem.moved(coefficients, step), least, [*path, least], True)
        trial = problem.moved(coefficients, fraction * step)
        trial_deviance, trial_score = yield from evaluate(trial)
        if not trial_deviance <= deviance + _ROUNDING * (abs(deviance) + 1):
            fraction /= 2
            continue
        covariance = corrected(covariance, fraction * step, score - trial_score)
        coefficients, deviance, score = trial, trial_deviance, trial_score
        path.append(deviance)
        fraction = 1.0
    return Descent(coefficients, deviance, path, False)


def corrected(covariance: Array, step: Array, change: Array) -> Array:
    """The BFGS update of an inverse information V, after a step s lowered the score by y:

    V + (1 + y'Vy / s'y) ss' / s'y - (Vys' + sy'V) / s'y.
    """
    curvature = step @ change
    if not curvature > 0:
        return covariance
    image = covariance @ change
    shift = ((1 + change @ image / curvature) * step / 2 - image) / curvature
    return covariance + np.outer(shift, step) + np.outer(step, shift)
