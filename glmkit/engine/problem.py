"""What is to be fitted, and what comes of it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.linalg import lapack

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.layout import Layout
from glmkit.families.family import Family

if TYPE_CHECKING:
    from glmkit.engine.separation import Separation


@dataclass(frozen=True)
class Control:
    """When the iteration stops. A limit that the user set is obeyed to the letter."""

    epsilon: float = 1e-8
    maxit: int = 25
    trace: bool = False
    epsilon_given: bool = False
    maxit_given: bool = False
    rank_tolerance: float = 1e-11


@dataclass(frozen=True, eq=False)
class Problem:
    """A family and the free columns of a design. The other coefficients stay at `held`.

    Coefficient vectors span all of the design's columns. They are in working coordinates:
    where the intercept is free it belongs to the centred columns, and `raw` undoes that.
    """

    layout: Layout
    family: Family
    columns: Array
    held: Array
    by_qr: bool = False
    is_refit: bool = False  # R's refits see proportions, and take the prior weights for the trials

    @classmethod
    def of(cls, layout: Layout, family: Family, by_qr: bool) -> Problem:
        return cls(layout, family, np.arange(layout.width), np.zeros(layout.width), by_qr)

    @cached_property
    def centred(self) -> bool:
        return self.layout.intercept and len(self.columns) > 0 and self.columns[0] == 0

    def on(self, columns: Array) -> Problem:
        """The problem with only these columns free."""
        return replace(self, columns=np.asarray(columns, dtype=int))

    def holding(self, column: int, value: float) -> Problem:
        """The problem with one coefficient fixed, as in a profile."""
        held = self.held.copy()
        held[column] = value
        return replace(self, columns=self.columns[self.columns != column], held=held)

    def exact(self) -> Problem:
        return replace(self, family=self.family.exact())

    def moved(self, coefficients: Array, step: Array) -> Array:
        moved = coefficients.copy()
        moved[self.columns] += step
        return moved

    def starting_at(self, raw: Array) -> Array:
        """Working coefficients that take their free values from `raw`."""
        start = self.held.copy()
        start[self.columns] = raw[self.columns]
        return self.working(start)

    def _shifted(self, coefficients: Array, sign: int) -> Array:
        shifted = coefficients.copy()
        if self.centred:
            shifted[0] += sign * (self.layout.centre @ coefficients)
        return shifted

    def raw(self, working: Array) -> Array:
        return self._shifted(working, -1)

    def working(self, raw: Array) -> Array:
        return self._shifted(raw, 1)

    def predictor(self, block: Block, at: Array | None) -> Array:
        """The linear predictor at some coefficients or, given None, where R starts."""
        if at is not None:
            return block.predictor(at, self.centred)
        if block.start is not None:
            return block.start
        trials = block.prior if block.trials is None or self.is_refit else block.trials
        return self.family.link_function.predictor(self.family.start(block.y, trials))


def inverse_triangle(triangle: Array) -> Array:
    return lapack.dtrtri(triangle)[0] if len(triangle) else triangle


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted problem. Its free columns are those that are not aliased."""

    problem: Problem
    coefficients: Array
    deviance: float
    triangle: Array  # R, where R'R = X'WX
    weights_at: Array | None  # R's W is that of the iterate before the last; None is the start
    iterations: int
    converged: bool = True
    boundary: bool = False
    warnings: tuple[str, ...] = ()
    departure: str = ""  # why R's path was left, if it was
    trace: tuple[str, ...] = ()
    separation: Separation | None = None
    penalty: float = 0.0  # Firth's log determinant of the information

    @property
    def rank(self) -> int:
        return len(self.problem.columns)

    @cached_property
    def raw(self) -> Array:
        """The coefficients of the design's own columns, with zero for those aliased."""
        return self.problem.raw(self.coefficients)

    @cached_property
    def factor(self) -> Array:
        """F with a row for every column, where F F' is the working unscaled covariance."""
        factor = np.zeros((self.problem.layout.width, self.rank))
        factor[self.problem.columns] = inverse_triangle(self.triangle)
        return factor

    @cached_property
    def raw_factor(self) -> Array:
        return self.problem.raw(self.factor)

    def predictor(self, block: Block) -> Array:
        return block.predictor(self.coefficients, self.problem.centred, tied=True)

    def mean(self, block: Block) -> Array:
        return self.problem.family.link_function.mean(self.predictor(block))

    def working_weights(self, block: Block) -> Array:
        eta = self.problem.predictor(block, self.weights_at)
        return block.weighted(self.problem.family.working(block.y, eta)[2])

    def working_residuals(self, block: Block) -> Array:
        return self.problem.family.working_residuals(block.y, self.predictor(block))
