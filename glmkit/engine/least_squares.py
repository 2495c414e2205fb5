"""One weighted least-squares step: by Cholesky where the conditioning allows, else by QR."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import lapack

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem
from glmkit.engine.rank import Norms, Triangle, independent_columns, solve, triangle_of

# Gives a block's summary, each row's score u = w r, and each row's weight w.
Weighing: TypeAlias = Callable[[Block], tuple[Any, Array, Array]]

# Normal equations lose digits in step with this figure; at the limit eight are left.
_LEAST_RECIPROCAL_CONDITION = 1e-8


@dataclass(frozen=True, eq=False)
class Solution:
    """The regression of working residuals on a problem's free columns."""

    problem: Problem  # less its aliased columns, and marked where it needs QR
    triangle: Array
    effects: Array  # Q'r

    @property
    def step(self) -> Array:
        return solve(self.triangle, self.effects)

    @property
    def decrement(self) -> float:
        """The fall in deviance that the step should bring."""
        return float(self.effects @ self.effects)


def cholesky(gram: Array) -> Array | None:
    """R, where R'R is the matrix, if that is well enough conditioned on scaled columns."""
    if not len(gram):
        return gram
    scale = np.sqrt(np.diagonal(gram))
    scaled = gram / scale
    scaled /= scale[:, None]
    norm = lapack.dlange("1", scaled.T)
    if not np.isfinite(norm):
        return None
    triangle, failed = lapack.dpotrf(scaled.T, overwrite_a=True)
    if failed or not lapack.dpocon(triangle, norm)[0] >= _LEAST_RECIPROCAL_CONDITION:
        return None
    triangle *= scale
    return triangle


def _gram_task(problem: Problem, weigh: Weighing, rows: Array | None, block: Block) -> Any:
    summary, u, w = weigh(block)
    return summary, block.score(u, problem.centred), block.gram(w, problem.centred, rows)


def normal_equations(problem: Problem, weigh: Weighing) -> Steps[tuple[Any, Array, Array]]:
    """The summary, X'u and X'WX, for the free columns."""
    layout, columns = problem.layout, problem.columns
    all_free = len(columns) == layout.width
    rows = None if all_free or layout.groups else columns
    summary, score, parts = yield partial(_gram_task, problem, weigh, rows)
    gram = layout.gram(parts)
    if not all_free and rows is None:
        gram = gram[np.ix_(columns, columns)]
    return summary, layout.score(score)[columns], gram


def _qr_task(problem: Problem, weigh: Weighing, block: Block) -> Any:
    summary, u, w = weigh(block)
    root = np.sqrt(w)
    residual = np.divide(u, root, out=np.zeros(len(u)), where=root != 0)
    triangles, start = [], 0
    for part in block.thin_parts():
        rows = slice(start, start := start + len(part))
        stacked = np.empty((len(problem.columns) + 1, len(part)))
        np.multiply(part.matrix(problem.centred)[problem.columns], root[rows], out=stacked[:-1])
        stacked[-1] = residual[rows]
        triangles.append(Triangle(triangle_of(stacked.T)))
    return summary, reduce(add, triangles)


def qr_triangle(problem: Problem, weigh: Weighing) -> Steps[tuple[Any, Array]]:
    """The summary, and the R of the weighted free columns with the residuals beside them."""
    summary, triangle = yield partial(_qr_task, problem, weigh)
    return summary, triangle.r


def least_squares(
    problem: Problem, weigh: Weighing, rank_tolerance: float | None = None
) -> Steps[tuple[Any, Solution | None]]:
    """Regress the working residuals. Aliased columns are dropped if a tolerance is given.

    There is no solution where the weights or the residuals are not finite.
    """
    if not problem.by_qr:
        summary, score, gram = yield from normal_equations(problem, weigh)
        if not np.isfinite(score.sum() + np.trace(gram)):
            return summary, None
        kept, triangle = np.arange(len(gram)), cholesky(gram)
        if triangle is None and rank_tolerance:
            kept, triangle = yield from _without_aliases(problem, weigh, gram, rank_tolerance)
        if triangle is not None:
            effects = solve(triangle, score[kept], transposed=True)
            return summary, Solution(problem.on(problem.columns[kept]), triangle, effects)
        problem = replace(problem, by_qr=True)
    summary, stacked = yield from qr_triangle(problem, weigh)
    if not np.isfinite(stacked).all():
        return summary, None
    if rank_tolerance:
        kept, stacked = independent_columns(problem, stacked, rank_tolerance)
        problem = problem.on(problem.columns[kept]) if len(kept) < len(problem.columns) else problem
    return summary, Solution(problem, stacked[:-1, :-1], stacked[:-1, -1])


def _doubtful_columns(gram: Array) -> Array:
    """Mark the columns that leave almost nothing after those before them."""
    lower, doubtful = np.zeros_like(gram), np.zeros(len(gram), dtype=bool)
    for j in range(len(gram)):
        left = gram[j:, j] - lower[j:, :j] @ lower[j, :j]
        doubtful[j] = left[0] <= 1e-10 * gram[j, j]
        if not doubtful[j]:
            lower[j:, j] = left / np.sqrt(left[0])
    return doubtful


def _without_aliases(
    problem: Problem, weigh: Weighing, gram: Array, tolerance: float
) -> Steps[tuple[Array, Array | None]]:
    """Keep a large design with empty cells or repeated columns on the fast path.

    X'WX is too coarse to prove a column aliased, so what is left of each is measured on the rows.
    """
    doubtful = _doubtful_columns(gram)
    kept, dropped = np.flatnonzero(~doubtful), np.flatnonzero(doubtful & (np.diagonal(gram) > 0))
    triangle = cholesky(gram[np.ix_(kept, kept)])
    if triangle is None or not len(dropped):
        return kept, triangle
    made_of = solve(triangle, solve(triangle, gram[np.ix_(kept, dropped)], transposed=True))
    directions = np.zeros((len(dropped), problem.layout.width))
    directions[:, problem.columns[kept]] = -made_of.T
    directions[np.arange(len(dropped)), problem.columns[dropped]] = 1

    def leftovers(block: Block) -> Array:
        w = weigh(block)[2]
        return np.array([w @ block.times(d, problem.centred) ** 2 for d in directions])

    left = np.sqrt((yield leftovers))
    norms = Norms.of(problem, np.diagonal(gram), gram[0], tolerance)
    judged = zip(dropped.tolist(), made_of.T, left, strict=True)
    proven = all(norms.explained(j, list(kept), weights, rest) for j, weights, rest in judged)
    return kept, triangle if proven else None
