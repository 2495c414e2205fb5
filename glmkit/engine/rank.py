"""Which columns are aliased. Columns are judged in their order, so the later of two goes."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.free_directions import FreeDirections
from glmkit.engine.problem import RANK_TOLERANCE, Problem
from glmkit.engine.triangles import inverse_triangle, solve, triangle_of

_ROUNDING = 1e-14  # of a sum of columns, relative to their lengths


@dataclass(frozen=True)
class Norms:
    """Each free column's weighted length, and how much of it must be new."""

    centred: Array
    raw: Array
    least: Array

    @classmethod
    def of(cls, problem: Problem, squares: Array, sums: Array, tolerance: float) -> Norms:
        """From the diagonal and the first row of X'WX."""
        lengths = np.sqrt(squares)
        if not problem.centred or not squares[0]:
            return cls(lengths, lengths, tolerance * lengths)
        weight = squares[0]
        spread = np.maximum(squares - sums * sums / weight, 0)
        mean = problem.layout.centre[problem.columns] + sums / weight
        raw = spread + weight * mean * mean
        # A column far from its origin, such as a power of the year, owes its near-collinearity
        # to that origin. The looser tolerance of lm() is not held against it.
        share = np.fmax(RANK_TOLERANCE, tolerance * spread / raw)
        return cls(lengths, np.sqrt(raw), share * np.sqrt(spread))

    def of_columns(self, columns: Array) -> Norms:
        return Norms(self.centred[columns], self.raw[columns], self.least[columns])

    def negligible(self, columns: Array, combinations: Array, left: Array | float) -> Array:
        """Whether what is `left` of some columns, in these combinations of all, is rounding."""
        rounding = _ROUNDING * (self.raw @ np.abs(combinations))
        return left <= np.maximum(rounding, self.least[columns])


def without_columns(problem: Problem, aliased: Array, null_space: Array, norms: Norms) -> Problem:
    """The problem less its aliased columns, with the directions that they leave free."""
    if not aliased.any():
        return problem
    lengths = np.where(norms.centred > 0, norms.centred, norms.centred[0] or 1.0)
    directions = null_space / np.abs(null_space * lengths[:, None]).max(axis=0)
    aliasing = FreeDirections(
        problem.widened(directions), problem.widened(1 / lengths), problem.centres
    )
    return replace(problem.on(problem.columns[~aliased]), aliasing=aliasing)


def plainly_independent(triangle: Array, norms: Norms) -> bool:
    """A screen that spares most designs the search, column by column, for an aliased one."""
    left = np.abs(np.diagonal(triangle))
    if not (left > norms.least).all():
        return False
    # Column j of the inverse holds what column j is made of, over what is left of it.
    return bool((_ROUNDING * (norms.raw @ np.abs(inverse_triangle(triangle))) < 1).all())


def drop_aliased(problem: Problem, stacked: Array, tolerance: float) -> tuple[Problem, Array]:
    """Take the aliased columns out of a problem, and out of the triangle of [X, residuals]."""
    design = stacked[:-1, :-1]
    squares = np.einsum("ij,ij->j", design, design)
    sums = design[:1, :1].sum() * design[:1].sum(axis=0)
    norms = Norms.of(problem, squares, sums, tolerance)
    if plainly_independent(design, norms):
        return problem, stacked

    stacked = stacked.copy()
    aliased = np.zeros(len(design), dtype=bool)
    combinations = np.eye(len(design))
    kept: list[int] = []
    for column in range(len(design)):
        rank = len(kept)
        rest = stacked[rank : column + 1, column:]
        left = float(np.linalg.norm(rest[:, 0]))
        combinations[kept, column] = -solve(stacked[:rank, kept], stacked[:rank, column])
        aliased[column] = norms.negligible(np.array(column), combinations[:, column], left)
        if not aliased[column]:
            _reflect(rest, left)
            kept.append(column)
    reduced = without_columns(problem, aliased, combinations[:, aliased], norms)
    return reduced, triangle_of(stacked[:, [*kept, -1]])


def _reflect(rows: Array, length: float) -> None:
    """A Householder reflection, in place, that empties the first column below its top."""
    normal = rows[:, 0].copy()
    normal[0] += np.copysign(length, normal[0])
    rows -= np.outer(normal, 2 * (normal @ rows) / (normal @ normal))
    rows[1:, 0] = 0
