"""Separation: directions in which the likelihood rises for ever, so that estimates are infinite.

A row whose response is at a limit of the mean's range (a 0 or a 1, a count of 0) is fitted
better and better as its predictor runs off to one side. Estimates are infinite when some
direction moves such rows only their own way and moves no other row at all.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.least_squares import qr_triangle
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Fit, Problem, inverse_triangle
from glmkit.engine.programme import Programme
from glmkit.engine.rank import null_space, solve
from glmkit.engine.survey import Survey

_MOVES = 1e-8  # on unit rows and directions, less than this is a tie


@dataclass(frozen=True, eq=False)
class _Cone:
    """Directions that leave all rows but the suspects alone, in an orthonormal basis."""

    problem: Problem
    basis: Array  # free columns by directions
    sides: Callable[[Block], Array]  # each suspect's way out, -1 or 1; zero for other rows

    def rows(self, block: Block) -> Array:
        """How each row moves its own way along each direction, scaled to unit length."""
        moves = block.matrix(self.problem.centred)[self.problem.columns].T @ self.basis
        length = np.linalg.norm(moves, axis=1)
        return moves * np.where(length > 1e-10, self.sides(block) / length, 0)[:, None]

    def constraints(self, block: Block) -> tuple[Array, Array]:
        rows = self.rows(block)
        rows = rows[rows.any(axis=1)]
        return rows, np.zeros(len(rows))

    def along(self, direction: Array, block: Block) -> Array:
        return np.concatenate([self.rows(part) @ direction for part in block.thin_parts()])

    def pull(self, direction: Array, block: Block) -> Array:
        """The sum of the rows that a direction leaves in place."""
        total = np.zeros(len(direction))
        for part in block.thin_parts():
            rows = self.rows(part)
            total += rows[rows @ direction <= _MOVES].sum(axis=0)
        return total


@dataclass(frozen=True, eq=False)
class Separation:
    """A direction that sends every separable row to its limit."""

    cone: _Cone
    direction: Array
    whole: Array  # the triangle of all rows, unweighted

    def separated(self, block: Block) -> Array:
        return self.cone.along(self.direction, block) > _MOVES

    def unfixed(self, combinations: Array) -> Steps[tuple[Array, int]]:
        """Which combinations of coefficients the other rows leave open, and in how many ways."""
        problem = self.cone.problem
        rest = yield from _triangle(problem, lambda block: ~self.separated(block))
        free = _in_raw_terms(problem, _orthonormal(null_space(problem, rest), self.whole))
        spread = combinations @ _in_raw_terms(problem, inverse_triangle(self.whole))
        loose = np.linalg.norm(combinations @ free, axis=1) > 1e-7 * np.linalg.norm(spread, axis=1)
        return loose, free.shape[1]

    def signs(self) -> Steps[dict[int, float]]:
        """Map each column whose estimate is not finite to inf, -inf or, if either will do, NaN."""
        problem = self.cone.problem
        loose, ways = yield from self.unfixed(np.eye(len(problem.columns)))
        effects = _in_raw_terms(problem, self.cone.basis)
        programme = Programme(self.cone.constraints, len(self.direction))
        signs = {}
        for column, effect in zip(problem.columns[loose], effects[loose], strict=True):
            effect = effect / np.linalg.norm(effect)
            sign = np.sign(effect @ self.direction) or 1.0
            if ways > 1:
                other = yield from programme.maximise(-sign * effect, [(-1, 1)] * len(effect))
                sign = np.nan if other is not None and -sign * effect @ other > 1e-6 else sign
            signs[int(column)] = float(sign * np.inf)
        return signs


def _in_raw_terms(problem: Problem, directions: Array) -> Array:
    full = np.zeros((problem.layout.width, directions.shape[1]))
    full[problem.columns] = directions
    return problem.raw(full)[problem.columns]


def _orthonormal(directions: Array, whole: Array) -> Array:
    """The same span, in directions that move the predictors equally and independently."""
    if not directions.shape[1]:
        return directions
    return solve(np.linalg.qr(whole @ directions)[1], directions.T, transposed=True).T


def _triangle(problem: Problem, chosen: Callable[[Block], Any]) -> Steps[Array]:
    def weigh(block: Block) -> tuple[None, Array, Array]:
        return None, np.zeros(len(block)), ((block.prior > 0) & chosen(block)).astype(float)

    _, stacked = yield from qr_triangle(problem, weigh)
    return stacked[:-1, :-1]


def open_limits(survey: Survey) -> list[tuple[float, float]]:
    """The limits that some response reaches and that no finite predictor does."""
    return [(mean, eta) for mean, eta in survey.touched_limits() if np.isinf(eta)]


def _suspect_sides(fit: Fit, survey: Survey, block: Block) -> Array:
    """At the end of a thorough fit, only rows fitted close to their limit can be separated."""
    mu, sides = fit.mean(block), np.zeros(len(block))
    influence = np.minimum(1, block.prior * survey.counted / survey.totals.weight)
    size = survey.size or 1.0
    near = 1e-3 * (min(1.0, size) if survey.family.variance.counts else size)
    for mean, eta in open_limits(survey):
        at_limit = block.y >= mean if mean else block.y <= mean
        sides[at_limit & (np.abs(mu - mean) * influence < near) & (influence > 0)] = np.sign(eta)
    return sides


def find_separation(fit: Fit, survey: Survey) -> Steps[Separation | None]:
    """Look for separation, given a fit that was pushed as far as it would go."""
    problem = fit.problem
    if not open_limits(survey) or not fit.rank:
        return None
    sides = partial(_suspect_sides, fit, survey)
    free = null_space(problem, (yield from _triangle(problem, lambda block: sides(block) == 0)))
    if not free.shape[1]:
        return None  # the other rows fix every coefficient, and no programme is needed
    whole = yield from _triangle(problem, lambda block: True)
    cone = _Cone(problem, _orthonormal(free, whole), sides)
    direction = yield from _widest_direction(cone)
    return Separation(cone, direction, whole) if direction.any() else None


def _widest_direction(cone: _Cone) -> Steps[Array]:
    """Add up directions, each moving rows that the earlier ones left, until none does."""
    size = cone.basis.shape[1]
    programme = Programme(cone.constraints, size)
    direction = np.zeros(size)
    for _ in range(size):
        pull = yield partial(cone.pull, direction)
        if np.linalg.norm(pull) < _MOVES:
            break
        found = yield from programme.maximise(pull / np.linalg.norm(pull), [(-1, 1)] * size)
        # A true direction can be stretched to the box. A short one only uses up the tolerance.
        if found is None or np.abs(found).max() < 0.5 or pull @ found < _MOVES:
            break
        direction = direction + found
    return direction
