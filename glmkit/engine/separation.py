"""Separation: some rows can be fitted perfectly, and so some estimates are infinite."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.cone import Cone
from glmkit.engine.free_directions import FreeDirections
from glmkit.engine.least_squares import Regression, least_squares
from glmkit.engine.passes import Steps
from glmkit.engine.problem import RANK_TOLERANCE, Problem
from glmkit.engine.response_summary import ResponseSummary
from glmkit.engine.triangles import inverse_triangle, solve

_AT_LIMIT = 30.0  # how far out a separated row's linear predictor is put
_NEAR_LIMIT = 1e-3  # relative to the size of the response


@dataclass(frozen=True, eq=False)
class Separation:
    """In the limit the separated rows are fitted exactly, and the others fit a smaller model."""

    problem: Problem
    cone: Cone
    direction: Array  # in the cone's basis; it sends every separated row to its limit
    free: FreeDirections  # those that the other rows do not fix
    limiting_columns: Array  # as many as the other rows can estimate

    def separated(self, block: Block) -> Array:
        return _along(self.cone, self.direction, self.free).move_rows(block)

    def other_rows(self, block: Block) -> Block:
        """The block, with no weight on the separated rows."""
        return block.remembered(
            self, lambda: replace(block, weights=block.prior * ~self.separated(block))
        )

    @property
    def unbounded_columns(self) -> Array:
        return np.flatnonzero(self.free.move(np.eye(self.problem.layout.width)))

    def limits(self, combinations: Array) -> Steps[Array]:
        """Where each combination runs off to: inf, -inf or, if either will do, NaN."""
        effects = combinations @ self.problem.raw(self.cone.basis)
        return self.cone.limits(effects, self.direction, is_only_way=len(self.free) == 1)

    def signs(self) -> Steps[dict[int, float]]:
        """The limit of each column whose estimate is not finite."""
        columns = self.unbounded_columns
        limits = yield from self.limits(np.eye(self.problem.layout.width)[columns])
        return dict(zip(columns.tolist(), limits.tolist(), strict=True))


def _along(cone: Cone, direction: Array, free: FreeDirections) -> FreeDirections:
    return replace(free, directions=cone.basis @ direction[:, None])


def _suspect_sides(
    problem: Problem, coefficients: Array, response: ResponseSummary, block: Block
) -> Array:
    """At the end of a fit, only rows fitted close to their limit can be separated."""
    mu = problem.family.link_function.mean(block.predictor(coefficients, problem.centred, True))
    influence = np.minimum(1, block.prior * response.counted / response.totals.weight)
    size = response.size or 1.0
    near = _NEAR_LIMIT * (min(1.0, size) if response.family.variance.counts else size)
    sides = np.zeros(len(block))
    for limit in response.open_limits:
        at_limit = block.y >= limit.mean if limit.mean else block.y <= limit.mean
        close = np.abs(mu - limit.mean) * influence < near
        sides[at_limit & close & (influence > 0)] = np.sign(limit.eta)
    return sides


def _suspect_moves(
    basis: Array, centred: bool, sides_of: Callable[[Block], Array], block: Block
) -> Iterator[Array]:
    sides = sides_of(block)
    suspects, sides = block[sides != 0], sides[sides != 0]
    for rows in suspects.thin_slices(basis.shape[1]):
        yield suspects[rows].images(basis, centred) * sides[rows, None]


def _unweighted(
    problem: Problem, left_out: Callable[[Block], Array] | None = None
) -> Steps[Regression | None]:
    """The design's triangle on all the rows, or its rank on those that are not left out."""

    def weigh(block: Block) -> tuple[None, Array, Array]:
        used = block.prior > 0
        if left_out:
            used &= left_out(block) == 0
        return None, np.zeros(len(block)), used.astype(float)

    tolerance = RANK_TOLERANCE if left_out else None
    return (yield from least_squares(problem.on(problem.columns), weigh, tolerance))[1]


def _orthonormal(problem: Problem, free: FreeDirections, whole: Array) -> Array:
    """The same span, in directions that move the predictors equally and independently."""
    triangle = np.linalg.qr(whole @ free.directions[problem.columns], mode="r")
    return solve(triangle, free.directions.T, transposed=True).T


def find_separation(
    problem: Problem, coefficients: Array, response: ResponseSummary
) -> Steps[Separation | None]:
    """Look for separation among the rows that these coefficients fit all but perfectly."""
    if not response.open_limits or not len(problem.columns):
        return None
    sides = partial(_suspect_sides, problem, coefficients, response)
    rest = yield from _unweighted(problem, sides)
    if rest is None or rest.problem.aliasing is None:
        return None  # the other rows fix every coefficient
    whole = yield from _unweighted(problem)
    if whole is None:
        return None
    scale = problem.widened(np.linalg.norm(inverse_triangle(whole.triangle), axis=1))
    basis = _orthonormal(problem, rest.problem.aliasing, whole.triangle)
    cone = Cone(basis, partial(_suspect_moves, basis, problem.centred, sides))
    free = FreeDirections(basis, scale, problem.centres)

    direction = yield from cone.direction_moving_all()
    if direction is None:
        direction = yield from cone.widest_direction()
        if direction is None:
            return None
        # Some suspects are not separated, and they fix some of the cone's basis.
        rest = yield from _unweighted(problem, _along(cone, direction, free).move_rows)
        if rest is None or rest.problem.aliasing is None:
            return None
        basis = _orthonormal(problem, rest.problem.aliasing, whole.triangle)
        free = replace(free, directions=basis)
    return Separation(problem, cone, direction, free, rest.problem.columns)


def carried_to_limit(separation: Separation, coefficients: Array) -> Steps[Array]:
    """Go along the direction of separation until every separated row is at its limit."""
    direction, centred = separation.cone.basis @ separation.direction, separation.problem.centred

    def distances(block: Block) -> Span:
        rows = block[separation.separated(block) & (block.prior > 0)]
        move = rows.times(direction, centred)
        return Span.of((_AT_LIMIT * np.sign(move) - rows.predictor(coefficients, centred)) / move)

    return coefficients + (yield distances).high * direction
