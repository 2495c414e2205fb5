"""A fitted problem."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.problem import Problem
from glmkit.engine.separation import Separation
from glmkit.engine.triangles import inverse_triangle

NOT_CONVERGED = "glm.fit: algorithm did not converge"
ON_BOUNDARY = "glm.fit: algorithm stopped at boundary value"


class Iterate(NamedTuple):
    """A point on the way to the maximum, kept for the trace."""

    number: int
    deviance: float
    halved: bool = False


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
    trace: tuple[Iterate, ...] = ()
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
        """F with a row for every column, where F F' is the centred unscaled covariance."""
        return self.problem.widened(inverse_triangle(self.triangle))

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
