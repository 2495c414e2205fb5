"""The maximum of the conditional likelihood, finite or not."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
from scipy import sparse

from glmkit.base.calls import progress
from glmkit.base.merging import merge
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.free_directions import FreeDirections
from glmkit.engine.joint.system import Basis
from glmkit.engine.passes import MemoryRows
from glmkit.engine.problem import Problem
from glmkit.engine.steps import halvings, solve_by_sizes
from glmkit.families.catalog import gaussian
from glmkit.models.clogit.likelihood import Batch, Evaluation, Sets

_MOST_STEPS, _MOST_HALVINGS = 200, 40
_CONVERGED = 1e-13  # a decrement
_ROUNDING = 1e-13  # of the log likelihood
_LEAST_CURVATURE = 1e-18
_FLAT = 1e-9  # a curvature, on columns that have a sum of squares of 1
_MOVED = 1e-6  # of a coefficient or a row, along a direction of length 1


class Maximum(NamedTuple):
    coefficients: Array  # where one is infinite, the value at which the climb ended
    root: Array
    aliased: tuple[int, ...]
    aliasing: FreeDirections | None
    separation: FreeDirections | None
    infinite: dict[int, float]
    log_likelihood: float
    null: float  # the log likelihood at zero
    score_test: float
    converged: bool


def _total(batches: Sequence[Batch], beta: Array) -> Evaluation:
    progress(1, 1)
    return Evaluation._make(reduce(merge, (batch.evaluated(beta) for batch in batches)))


def _climb(batches: Sequence[Batch], here: Evaluation) -> tuple[Array, Evaluation, bool]:
    """Newton's method from zero. The likelihood is concave."""
    beta = np.zeros(len(here.score))
    for _ in range(_MOST_STEPS):
        step = solve_by_sizes(here.information, here.score, _LEAST_CURVATURE)
        if step @ here.score < _CONVERGED:
            return beta + step, here, True
        for share in halvings(_MOST_HALVINGS):
            trial = _total(batches, beta + share * step)
            if trial.log_likelihood >= here.log_likelihood - _ROUNDING * (1 - here.log_likelihood):
                break
        else:
            break
        beta, here = beta + share * step, trial
    return beta, here, False


def _limits(sets: Sets, moves: Array, effects: Array, travelled: Array) -> dict[int, float]:
    """Where each coefficient goes along the free directions that leave no case below a control.

    `moves` is rows by directions, and `effects` coefficients by directions. Each set gets a
    threshold between its cases and its controls, and a linear programme asks whether a coefficient
    could go the other way.
    """
    from scipy.optimize import linprog

    signs = np.sign(effects @ travelled)
    if moves.shape[1] == 1:
        return dict(enumerate(np.inf * signs))
    codes, sides = sets.codes, np.where(sets.is_case, -1.0, 1.0)
    moves = np.round(moves / np.abs(moves).max() / _MOVED) * _MOVED
    is_moved = np.bincount(codes, np.abs(moves).sum(axis=1))[codes] > 0
    codes = np.unique(codes[is_moved], return_inverse=True)[1]
    thresholds = sparse.csr_array((-np.ones(len(codes)), (np.arange(len(codes)), codes)))
    below = sparse.diags_array(sides[is_moved]) @ sparse.hstack([moves[is_moved], thresholds])
    bounds = [(-1, 1)] * moves.shape[1] + [(None, None)] * thresholds.shape[1]
    found = {}
    for j, (effect, sign) in enumerate(zip(effects, signs, strict=True)):
        costs = np.pad(sign * effect / np.abs(effect).max(), (0, thresholds.shape[1]))
        least = linprog(costs, below, np.full(len(codes), 2 * _MOVED), bounds=bounds).fun
        found[j] = sign * np.inf if least > -np.sqrt(_MOVED) else np.nan
    return found


def maximise(sets: Sets, columns: Array, offset: Array | None) -> Maximum:
    """`columns` is the design without its intercept: columns by rows."""
    block = Block.of_columns(sets.within(columns))
    problem = Problem.of(block.layout, gaussian(), len(block))
    basis = MemoryRows(block).run(Basis.of(0, problem, lambda rows: rows.prior))
    x = basis.whitening.T @ block.matrix()
    batches = list(sets.batches(x, np.zeros(len(block)) if offset is None else sets.within(offset)))
    null = _total(batches, np.zeros(len(x)))
    beta, end, converged = _climb(batches, null)

    curvatures, axes = np.linalg.eigh(end.information)
    is_flat = curvatures < _FLAT * np.einsum("jk,jl,lk->k", axes, null.information, axes)
    free, scale = basis.whitening @ axes[:, is_flat], np.linalg.norm(basis.whitening, axis=1)
    unbounded = np.flatnonzero(np.abs(free).max(axis=1, initial=0) > _MOVED * scale)
    limits = {}
    if len(unbounded):
        limits = _limits(sets, x.T @ axes[:, is_flat], free[unbounded], beta @ axes[:, is_flat])
    return Maximum(
        basis.whitening @ beta,
        basis.whitening @ axes[:, ~is_flat] / np.sqrt(curvatures[~is_flat]),
        tuple(np.setdiff1d(np.arange(len(columns)), basis.problem.columns).tolist()),
        basis.problem.aliasing,
        FreeDirections(free, scale, np.zeros(len(scale))) if limits else None,
        {int(unbounded[j]): float(limit) for j, limit in limits.items()},
        min(end.log_likelihood, 0.0),
        null.log_likelihood,
        float(null.score @ solve_by_sizes(null.information, null.score, _LEAST_CURVATURE)),
        converged,
    )


def concordance(sets: Sets, eta: Array) -> tuple[float, float]:
    """The share C of a set's pairs whose case has the higher eta, ties being half; and its error.

    A row is in n_i pairs, of which c_i are concordant. The infinitesimal jackknife's variance is
    the sum of (c_i - C n_i)^2, over the square of the number of pairs.
    """
    order = np.lexsort((eta, sets.codes))
    codes, eta, is_case = sets.codes, eta[order], sets.is_case[order]
    ties = np.cumsum(np.append(False, (np.diff(eta) != 0) | (np.diff(codes) != 0)))

    def below(counted: Array) -> Array:
        """For each row, how many of these are below it in its set, with half of those that tie."""
        in_tie, in_set = np.bincount(ties, counted), np.bincount(codes, counted)
        return (np.cumsum(in_tie) - in_tie / 2)[ties] - (np.cumsum(in_set) - in_set)[codes]

    cases = np.bincount(codes, is_case)[codes]
    pairs = np.where(is_case, sets.sizes[codes] - cases, cases)
    concordant = np.where(is_case, below(~is_case), cases - below(is_case))
    share = concordant.sum() / pairs.sum()
    return float(share), float(np.linalg.norm(concordant - share * pairs) / (pairs.sum() / 2))
