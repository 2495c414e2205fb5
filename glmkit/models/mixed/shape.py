"""The search for a negative binomial's shape, beside theta and beta."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.mixed.descent import Iterate, Objective
from glmkit.engine.mixed.objective import OfTheta
from glmkit.families.catalog import with_shape
from glmkit.models.mixed.criteria import LaplaceCriterion

_SHAPE_STEP = 1e-3  # of log theta, for a central difference


@dataclass
class WithShape(Objective):
    """The log of a negative binomial's shape, followed by the parameters of a Poisson criterion."""

    poisson: LaplaceCriterion

    def at_shape(self, log_shape: float) -> OfTheta:
        rows = self.poisson.rows
        family = with_shape(float(np.exp(log_shape)), rows.family.link_function).exact()
        assert family.distribution is not None
        constant = family.distribution.constant(rows.y, rows.weights, None)
        return OfTheta(replace(self.poisson, rows=replace(rows, family=family), constant=constant))

    def __call__(self, x: Array) -> Iterate:
        below, here, above = (self.at_shape(x[0] + k * _SHAPE_STEP)(x[1:]) for k in (-1, 0, 1))
        by_shape = (above.value - below.value) / (2 * _SHAPE_STEP)
        return Iterate(
            x, here.value if np.isfinite(by_shape) else np.inf, np.append(by_shape, here.gradient)
        )

    def known_curvature(self, iterate: Iterate) -> Array:
        return self.at_shape(iterate.x[0]).known_curvature(iterate._replace(x=iterate.x[1:]))
