"""A criterion as a function of one vector: theta, and then its other parameters."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmkit.base.types import Array
from glmkit.families.catalog import with_shape
from glmkit.models.mixed.criteria import CriterionValue, LaplaceCriterion, MixedCriterion
from glmkit.models.mixed.descent import Iterate, Objective

_SHAPE_STEP = 1e-3  # of log theta, for a central difference


@dataclass
class OfTheta(Objective):
    """theta has the lower triangle of each Lambda."""

    criterion: MixedCriterion

    @cached_property
    def _triangles(self) -> list[Array]:
        widths = (slots.stop - slots.start for slots in self.criterion.rows.structure.slots)
        return [np.tri(width, dtype=bool) for width in widths]

    def packed(self, factors: Sequence[Array], others: Array) -> Array:
        return np.concatenate(
            [*(x[mask] for x, mask in zip(factors, self._triangles, strict=True)), others]
        )

    def unpacked(self, x: Array) -> tuple[list[Array], Array]:
        factors = []
        for mask in self._triangles:
            factors.append(np.zeros(mask.shape))
            factors[-1][mask], x = np.split(x, [mask.sum()])
        return factors, x

    def evaluated(self, x: Array) -> CriterionValue | None:
        try:
            return self.criterion.at(*self.unpacked(x))
        except np.linalg.LinAlgError:  # far from the minimum, the weights can all vanish
            return None

    def __call__(self, x: Array) -> Iterate:
        found = self.evaluated(x)
        if found is None:
            return Iterate(x, np.inf, x * np.nan)
        return Iterate(x, found.value, self.packed(found.by_factor, found.by_others))

    def known_curvature(self, iterate: Iterate) -> Array:
        """That of beta is near 2 RX'RX."""
        has_beta = isinstance(self.criterion, LaplaceCriterion) and self.criterion.points
        found = self.evaluated(iterate.x) if has_beta else None
        return 2 * found.mode.expected.information if found else np.zeros((0, 0))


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
