"""Cholesky for designs with aliased or nearly collinear columns, without QR of all the rows.

X'WX has lost the digits of a column that those before it nearly explain. But what they leave of
it, z = x - X b, can be worked out row by row at the cost of one linear predictor. With each such
column replaced by its z the design is XT, for a unit upper triangle T, and is well conditioned:

    T'X'WXT = S'S,   R = S T^-1.

This is Cholesky QR with reorthogonalisation, applied only to the columns that need it. A column
whose z is mere rounding is aliased.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any, TypeAlias

import numpy as np
from scipy.linalg import lapack

from glmkit.base.merging import merge
from glmkit.base.types import EPSILON, Array
from glmkit.engine.block import Block
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem
from glmkit.engine.rank import Norms, plainly_independent, without_columns
from glmkit.engine.triangles import cholesky, solve

# Gives a block's summary, each row's score u = w r, and each row's weight w.
Weighing: TypeAlias = Callable[[Block], tuple[Any, Array, Array]]

_MOST_ROUNDS = 6


@dataclass(frozen=True, eq=False)
class NormalEquations:
    """X'u and X'WX of a problem's free columns; in the problem's basis T, if it has one."""

    summary: Any
    score: Array
    gram: Array


def _replaced(basis: Array) -> Array:
    """The columns that a basis replaces."""
    return np.flatnonzero(np.count_nonzero(basis, axis=0) > 1)


def _remainder_products(
    directions: Array, centred: bool, block: Block, u: Array, w: Array
) -> tuple[Any, ...]:
    """Z'u, Z'WZ and X'WZ, where Z = X D."""

    def on_rows(rows: slice) -> tuple[Any, ...]:
        part = block if rows.stop - rows.start == len(block) else block[rows]
        z = part.images(directions, centred)
        weighted = z * w[rows, None]
        return u[rows] @ z, z.T @ weighted, part.cross(weighted, centred)

    return reduce(merge, map(on_rows, block.thin_slices(directions.shape[1])))


def normal_equations(problem: Problem, weigh: Weighing) -> Steps[NormalEquations]:
    layout, columns, centred = problem.layout, problem.columns, problem.centred
    all_free = len(columns) == layout.width and not (columns[1:] < columns[:-1]).any()
    picked = None if all_free or layout.groups else columns
    replaced = directions = None
    if problem.basis is not None:
        replaced = _replaced(problem.basis)
        directions = problem.widened(problem.basis[:, replaced])

    def products(block: Block) -> tuple[Any, ...]:
        summary, u, w = weigh(block)
        remainders = None
        if directions is not None:
            remainders = _remainder_products(directions, centred, block, u, w)
        return summary, block.score(u, centred), block.gram(w, centred, picked), remainders

    summary, score_parts, gram_parts, remainders = yield products
    score = layout.score(score_parts)[columns]
    gram = layout.gram(gram_parts)
    if not all_free and picked is None:
        gram = gram[np.ix_(columns, columns)]
    if replaced is not None:
        score[replaced], among, with_others = remainders
        gram[:, replaced] = layout.score(with_others)[columns]
        gram[replaced] = gram[:, replaced].T
        gram[np.ix_(replaced, replaced)] = among
    if problem.ridge is not None:
        ridge, basis = problem.ridge[columns], problem.basis
        gram = gram + (np.diag(ridge) if basis is None else basis.T * ridge @ basis)
    return NormalEquations(summary, score, gram)


def _weak_columns(gram: Array) -> Array:
    """Mark the columns that their predecessors nearly explain."""
    lengths = np.sqrt(np.diagonal(gram))
    # The small shift lets Cholesky go on past a column that leaves nothing.
    shifted = gram / np.outer(lengths, lengths) + 10 * len(gram) * EPSILON * np.eye(len(gram))
    triangle, failed = lapack.dpotrf(shifted)
    if failed or not np.isfinite(lengths.sum() / lengths.min()):
        return np.zeros(len(gram), dtype=bool)
    left = np.diagonal(triangle) ** 2
    # Every z costs a linear predictor, so take only those that lose half as many digits as the
    # worst, or more.
    return left < np.sqrt(left.min())


def _orthogonalising(gram: Array) -> Array | None:
    """A unit upper triangle that takes from each weak column its fit on the sound ones before."""
    is_weak = _weak_columns(gram)
    weak, sound = np.flatnonzero(is_weak), np.flatnonzero(~is_weak)
    triangle, failed = lapack.dpotrf(gram[np.ix_(sound, sound)])
    if failed or not len(weak):
        return None
    effects = solve(triangle, gram[np.ix_(sound, weak)], transposed=True)
    effects[sound[:, None] > weak] = 0
    change = np.eye(len(gram))
    change[np.ix_(sound, weak)] = -solve(triangle, effects)
    return change


def _eliminate(basis: Array, aliased: Array) -> None:
    """Rewrite the basis, in place, so that no column draws on an aliased one."""
    for column in np.flatnonzero(aliased)[::-1]:
        later = column + 1 + np.flatnonzero(basis[column, column + 1 :])
        basis[:, later] -= np.outer(basis[:, column], basis[column, later])


def factorise(
    problem: Problem, weigh: Weighing, equations: NormalEquations, rank_tolerance: float | None
) -> Steps[tuple[Problem, Array, Array] | None]:
    """The problem less any aliased columns, its R, and its effects R^-T X'u.

    None means that it takes QR of the rows to tell.
    """
    triangle = cholesky(equations.gram)
    if triangle is not None and problem.basis is None:
        return problem, triangle, solve(triangle, equations.score, transposed=True)

    size = len(problem.columns)
    basis = np.eye(size) if problem.basis is None else problem.basis.copy()
    aliased = np.zeros(size, dtype=bool)
    kept, norms = np.arange(size), None
    if rank_tolerance:
        norms = Norms.of(problem, np.diagonal(equations.gram), equations.gram[0], rank_tolerance)
    for _ in range(_MOST_ROUNDS):
        if triangle is not None:
            break
        if norms:
            left = np.sqrt(np.diagonal(equations.gram))
            aliased |= norms.negligible(np.arange(size), basis, left)
            _eliminate(basis, aliased)
            kept = np.flatnonzero(~aliased)
        gram = equations.gram[np.ix_(kept, kept)]
        triangle = cholesky(gram)
        if triangle is None:
            change = _orthogonalising(gram)
            if change is None:
                return None
            weak = _replaced(change)
            basis[:, kept[weak]] = basis[:, kept] @ change[:, weak]
            equations = yield from normal_equations(replace(problem, basis=basis), weigh)
    if triangle is None:
        return None

    effects = solve(triangle, equations.score[kept], transposed=True)
    if norms:
        problem = without_columns(problem, aliased, basis[:, aliased], norms)
    basis = basis[np.ix_(kept, kept)]
    if not len(_replaced(basis)):
        return problem, triangle, effects
    triangle = solve(basis, triangle.T, transposed=True).T
    if norms and not plainly_independent(triangle, norms.of_columns(kept)):
        return None
    return replace(problem, basis=basis), triangle, effects
