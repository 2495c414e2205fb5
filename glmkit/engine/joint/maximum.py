"""The maximum of a likelihood over a system of equations, finite or not."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.joint.ascent import climb
from glmkit.engine.joint.limit import Limit, find_limit
from glmkit.engine.joint.system import Iterate, System
from glmkit.engine.passes import Steps, together

_SAME_HEIGHT = 1e-9  # of two maxima, for each unit of weight


@dataclass(frozen=True, eq=False)
class Maximum:
    system: System
    coefficients: Array  # raw; where one is infinite, the value at which the climb ended
    log_likelihood: float
    root: Array  # F, where F F' is the covariance of whatever the data fix
    converged: bool
    limit: Limit | None


def highest(system: System) -> Steps[tuple[Iterate, bool]]:
    """The best of the climbs from the likelihood's starts. A tie goes to the earliest."""
    starts = yield from system.likelihood.starts(system)
    climbs = yield from together(climb(system, system.centre(start)) for start in starts)
    top = max(iterate.log_likelihood for iterate, _ in climbs) - _SAME_HEIGHT * system.weight
    return next(found for found in climbs if found[0].log_likelihood >= top)


def maximise(system: System) -> Steps[Maximum]:
    iterate, converged = yield from highest(system)
    if not np.isfinite(iterate.log_likelihood):
        raise GlmkitError(
            "The likelihood is zero at the starting values. Check the offset, which is added to "
            "the linear predictor: an exposure needs log()."
        )
    limit = yield from find_limit(system, iterate)
    if expected := system.likelihood.expected():
        iterate, _ = yield from replace(system, stand_in=expected).visit(iterate.coefficients)
    fixed = np.eye(len(iterate.score)) if limit is None else limit.fixed
    curvatures, axes = np.linalg.eigh(fixed.T @ iterate.information @ fixed)
    root = system.raw(system.whitening @ (fixed @ axes / np.sqrt(curvatures)))
    coefficients = system.raw(iterate.coefficients)
    return Maximum(system, coefficients, iterate.log_likelihood, root, converged, limit)
