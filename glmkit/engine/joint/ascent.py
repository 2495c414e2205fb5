"""Newton's method on a system of equations.

The step is H^-1 U, for the score U and the information H. Where the likelihood is not concave, H's
eigenvalues are replaced by their sizes. The decrement U'H^-1 U is twice the gain that the step
should bring.
"""

from __future__ import annotations

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.joint.system import Iterate, System
from glmkit.engine.passes import Steps
from glmkit.engine.steps import solve_by_sizes
from glmkit.engine.triangles import cholesky, solve

# Decrements for each unit of weight.
CONVERGED = 1e-13
_TOO_SMALL_TO_SEE = 1e-9  # rounding may hide a gain of this size, so the step is taken on trust

_MOST_STEPS, _MOST_SHORTENINGS = 200, 50
_LEAST_CURVATURE = 1e-14
_WITHIN_REACH = 0.95  # the share of the longest move to which a step is cut


def newton_step(iterate: Iterate) -> Array:
    curvatures = np.diagonal(iterate.information)
    triangle = cholesky(iterate.information) if (curvatures > _LEAST_CURVATURE).all() else None
    if triangle is not None:
        return solve(triangle, solve(triangle, iterate.score, transposed=True))
    return solve_by_sizes(iterate.information, iterate.score, _LEAST_CURVATURE)


def _line_search(system: System, iterate: Iterate, step: Array) -> Steps[Iterate | None]:
    """Shorten a step until it is within reach and gains."""
    unseen = _TOO_SMALL_TO_SEE * system.weight
    slack = unseen if step @ iterate.score < unseen else 0.0
    move = system.whitening @ step
    for _ in range(_MOST_SHORTENINGS):
        trial, overreach = yield from system.visit(iterate.coefficients + move, move)
        if overreach > 1:
            move = move * _WITHIN_REACH / overreach
        elif trial.log_likelihood >= iterate.log_likelihood - slack:
            return trial
        else:
            move = move / 2
    return None


def climb(
    system: System, start: Array, tolerance: float = CONVERGED
) -> Steps[tuple[Iterate, bool]]:
    """From some centred coefficients to a maximum, and whether that was reached.

    Where the maximum is at infinity, the climb ends once there is nothing left to gain.
    """
    iterate, _ = yield from system.visit(start)
    if not np.isfinite(iterate.log_likelihood):
        return iterate, False
    for _ in range(_MOST_STEPS):
        step = newton_step(iterate)
        decrement = step @ iterate.score / system.weight
        if decrement < tolerance:
            last = iterate.coefficients + system.whitening @ step
            return iterate._replace(coefficients=last), True
        reached = yield from _line_search(system, iterate, step)
        if reached is None:
            break
        iterate = reached
    return iterate, bool(decrement < _TOO_SMALL_TO_SEE)
