"""A fit's linear predictor and mean, as functions of rows. They hold none of the data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block, QuadraticForm
from glmkit.engine.layout import Layout
from glmkit.families.family import Family
from glmkit.families.links import Link

RESIDUAL_TYPES = ("deviance", "pearson", "working", "response")


@dataclass(frozen=True, eq=False)
class Predictor:
    """eta = x'beta + offset and mu = h(eta), with var(eta) = dispersion x'F F'x."""

    layout: Layout
    link: Link
    domain: tuple[float, float]  # of eta
    centred: bool  # whether the next two belong to the centred columns
    coefficients: Array
    factor: Array  # F
    raw_factor: Array

    @classmethod
    def of_root(
        cls, layout: Layout, family: Family, coefficients: Array, factor: Array
    ) -> Predictor:
        """On the design's own columns."""
        return cls(layout, family.link_function, family.domain, False, coefficients, factor, factor)

    def eta(self, block: Block) -> Array:
        return block.predictor(self.coefficients, self.centred, tied=True)

    def mean(self, block: Block) -> Array:
        return self.link.mean(self.eta(block))

    @cached_property
    def _form(self) -> QuadraticForm:
        return QuadraticForm(self.layout, self.factor, self.centred)

    def unscaled_variance(self, block: Block) -> Array:
        """Of eta, at a dispersion of one."""
        return self._form(block)

    def variances(self, dispersion: float, block: Block) -> Array:
        """Of eta, as one column."""
        return dispersion * self._form(block)[:, None]


@dataclass(frozen=True, eq=False)
class Residuals:
    predictor: Predictor
    family: Family

    def response(self, block: Block) -> Array:
        """y - mu."""
        return block.y - self.predictor.mean(block)

    def working(self, block: Block) -> Array:
        """(y - mu) / h'(eta)."""
        return self.family.working_residuals(block.y, self.predictor.eta(block))

    def pearson(self, block: Block) -> Array:
        """(y - mu) sqrt(weight / V(mu))."""
        mu = self.predictor.mean(block)
        return (block.y - mu) * np.sqrt(block.weighted(1 / self.family.variance(mu)))

    def deviance(self, block: Block) -> Array:
        """The signed root of each row's deviance."""
        deviances = block.weighted(self.family.deviances(block.y, self.predictor.eta(block)))
        return np.sign(self.response(block)) * np.sqrt(np.maximum(deviances, 0))
