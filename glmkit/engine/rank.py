"""Which columns are aliased. Columns are judged in their order, so the later of two goes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from glmkit.base.types import Array
from glmkit.engine.problem import Problem, inverse_triangle

_ROUNDING = 1e-14


def triangle_of(rows: Array) -> Array:
    """The square R of a QR decomposition."""
    width = rows.shape[1]
    if len(rows) < width:
        rows = np.vstack([rows, np.zeros((width - len(rows), width))])
    if not width:
        return np.zeros((0, 0))
    top = lapack.dgeqrf(rows, lwork=64 * width, overwrite_a=True)[0][:width]
    return np.where(_upper(width), top, 0.0)


@lru_cache(maxsize=8)
def _upper(width: int) -> Array:
    return np.tri(width, dtype=bool).T


@dataclass(frozen=True)
class Triangle:
    """The R of some rows. Two add up to the R of their rows stacked."""

    r: Array

    def __add__(self, other: Triangle) -> Triangle:
        return Triangle(triangle_of(np.vstack([self.r, other.r])))


@dataclass(frozen=True)
class Norms:
    """Each column's weighted length as it was given, and how much of it must be new."""

    raw: Array
    least: Array

    @classmethod
    def of(cls, problem: Problem, squares: Array, sums: Array, tolerance: float) -> Norms:
        """From the diagonal and the first row of X'WX."""
        if not problem.centred or not squares[0]:
            return cls(np.sqrt(squares), tolerance * np.sqrt(squares))
        weight = squares[0]
        spread = np.maximum(squares - sums * sums / weight, 0)
        mean = problem.layout.centre[problem.columns] + sums / weight
        raw = spread + weight * mean * mean
        # A column far from its origin, such as a power of the year, owes its near-collinearity
        # to that origin. The looser tolerance of lm() is not held against it.
        share = np.maximum(1e-11, tolerance * spread / np.maximum(raw, 1e-300))
        return cls(np.sqrt(raw), share * np.sqrt(spread))

    def explained(self, column: int, kept: list[int], weights: Array, left: float) -> bool:
        """Whether what is `left` of a column, after `weights` of the kept ones, is rounding."""
        rounding = _ROUNDING * (self.raw[column] + np.abs(weights) @ self.raw[kept])
        return bool(left <= max(rounding, self.least[column]))


def independent_columns(problem: Problem, triangle: Array, tolerance: float) -> tuple[Array, Array]:
    """The positions of the columns to keep, and the triangle with the others taken out.

    The triangle may carry further columns, such as a response, which stay at its end.
    """
    width = len(problem.columns)
    design = triangle[:width, :width]
    squares = np.einsum("ij,ij->j", design, design)
    norms = Norms.of(problem, squares, design[:1, :1].sum() * design[:1].sum(axis=0), tolerance)
    # Row j of the inverse's transpose holds what column j is made of, over what is left of it.
    left = np.abs(np.diagonal(design))
    if (left > norms.least).all():
        amplified = norms.raw @ np.abs(inverse_triangle(design))
        if (_ROUNDING * amplified < 1).all():
            return np.arange(width), triangle
    kept: list[int] = []
    triangle = triangle.copy()
    for column in range(width):
        rank = len(kept)
        rest = triangle[rank : column + 1, column:]
        length = float(np.linalg.norm(rest[:, 0]))
        made_of = solve(triangle[:rank, kept], triangle[:rank, column])
        if not norms.explained(column, kept, made_of, length):
            _reflect(rest, length)
            kept.append(column)
    extra = list(range(width, triangle.shape[1]))
    return np.array(kept, dtype=int), triangle_of(triangle[:, kept + extra])


def _reflect(rows: Array, length: float) -> None:
    """A Householder reflection, in place, that empties the first column below its top."""
    normal = rows[:, 0].copy()
    normal[0] += np.copysign(length, normal[0])
    rows -= np.outer(normal, 2 * (normal @ rows) / (normal @ normal))
    rows[1:, 0] = 0


def solve(triangle: Array, right: Array, transposed: bool = False) -> Array:
    """R x = b, or R'x = b. A singular triangle gives NaN."""
    if not len(triangle):
        return np.zeros(right.shape)
    solution, singular = lapack.dtrtrs(triangle, right, trans=int(transposed))
    return solution * np.nan if singular else solution


def null_space(problem: Problem, triangle: Array) -> Array:
    """Directions among the free coefficients that change no linear predictor of these rows."""
    kept, _ = independent_columns(problem, triangle, 1e-11)
    dropped = np.setdiff1d(np.arange(len(triangle)), kept)
    ordered = triangle_of(triangle[:, np.concatenate([kept, dropped])])
    rank = len(kept)
    directions = np.zeros((len(triangle), len(dropped)))
    directions[dropped, np.arange(len(dropped))] = 1
    if len(dropped):
        directions[kept] = -solve(ordered[:rank, :rank], ordered[:rank, rank:])
    return directions
