"""A criterion as a function of one vector: theta, and then its other parameters."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmkit.base.calls import progress
from glmkit.base.types import Array
from glmkit.engine.mixed.descent import Iterate, Objective
from glmkit.engine.mixed.modes import Linearised, Mode

_NEARLY_SINGULAR = 1e-2  # a spread that may be zero
NO_WORSE = 1e-8  # a rise in the criterion that does not count
_FLAT = 1e-7  # a curvature, beside the largest, along which nothing is estimated


class CriterionValue(NamedTuple):
    value: float
    by_factor: list[Array]  # for each term, a square like its Lambda
    by_others: Array  # the criterion's other parameters
    mode: Mode
    equations: Linearised  # those whose determinant is in the criterion


class MixedCriterion(ABC):
    """-2 log likelihood, with its gradient."""

    @property
    def cost_of_no_mode(self) -> int:
        """In steps that were too long, of which a search allows only so many."""
        return 0

    @property
    @abstractmethod
    def masks(self) -> list[Array]:
        """For each term, the entries of its Lambda that are free."""

    @abstractmethod
    def at(self, factors: Sequence[Array], others: Array) -> CriterionValue | None:
        """At each term's Lambda and some other parameters. None if they give no valid means."""

    def where_defined(self, factors: Sequence[Array], others: Array) -> CriterionValue | None:
        try:
            return self.at(factors, others)
        except np.linalg.LinAlgError:  # far from the minimum, the weights can all vanish
            return None

    def curvature(self, factors: Sequence[Array], others: Array) -> Array:
        """Roughly, the Hessian in the other parameters, if it needs no differences."""
        return np.zeros((0, 0))


@dataclass
class OfTheta(Objective):
    """theta has the free entries of each Lambda."""

    criterion: MixedCriterion

    def packed(self, factors: Sequence[Array], others: Array) -> Array:
        pairs = zip(factors, self.criterion.masks, strict=True)
        return np.concatenate([*(factor[mask] for factor, mask in pairs), others])

    def unpacked(self, x: Array) -> tuple[list[Array], Array]:
        factors = []
        for mask in self.criterion.masks:
            factors.append(np.zeros(mask.shape))
            factors[-1][mask], x = np.split(x, [mask.sum()])
        return factors, x

    def evaluated(self, x: Array) -> CriterionValue | None:
        progress(1, 1)
        return self.criterion.where_defined(*self.unpacked(x))

    def __call__(self, x: Array) -> Iterate:
        found = self.evaluated(x)
        if found is None:
            self.failures += self.criterion.cost_of_no_mode
            return Iterate(x, np.inf, x * np.nan)
        return Iterate(x, found.value, self.packed(found.by_factor, found.by_others))

    def known_curvature(self, iterate: Iterate) -> Array:
        try:
            return self.criterion.curvature(*self.unpacked(iterate.x))
        except np.linalg.LinAlgError:
            return np.zeros((0, 0))

    def snapped(
        self, x: Array, best: CriterionValue, below: float = _NEARLY_SINGULAR
    ) -> tuple[list[Array], CriterionValue]:
        """With the spreads that are zero but for the search's last digits set to exactly that."""
        factors, others = self.unpacked(x)
        for term, factor in enumerate(factors):
            axes, spreads, _ = np.linalg.svd(factor)
            for rank in range(np.sum(spreads > below), len(spreads)):
                trial = list(factors)
                trial[term] = axes * np.where(np.arange(len(spreads)) < rank, spreads, 0)
                found = self.criterion.where_defined(trial, others)
                if found and found.value < best.value + NO_WORSE:
                    factors, best = trial, found
                    break
        return factors, best


def root_of_inverse(hessian: Array) -> Array:
    """F, where F F' is twice a criterion's inverse Hessian, over its positive eigenvalues.

    A criterion is even in each column of Lambda. So a column of zeros is tied to no other
    parameter and moves no variance, to first order: it is as good as held fixed.
    """
    sizes = np.sqrt(np.abs(np.diagonal(hessian)))
    sizes = sizes.clip(min=np.sqrt(_FLAT) * min(sizes.max(initial=0), 1))
    curvatures, axes = np.linalg.eigh(hessian / np.outer(sizes, sizes))
    is_curved = curvatures > _FLAT
    return axes[:, is_curved] * np.sqrt(2 / curvatures[is_curved]) / sizes[:, None]
