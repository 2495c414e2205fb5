"""The cone of directions along which the likelihood never falls.

A row whose response is at a limit of the mean's range (a 0 or a 1, a count of 0) is fitted better
and better as its predictor runs off to one side s_i. The cone holds the directions d with

    s_i x_i'd >= 0 for such rows,   x_i'd = 0 for all others

(Albert and Anderson 1984, Biometrika 71, 1). Estimates are infinite if it holds any but zero.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.passes import Steps
from glmkit.engine.programme import Programme

_TIE = 1e-8  # on unit rows and directions, a smaller move is none
_UNMOVED = 1e-10  # a row that no direction of the basis moves more is left in place by all
_REVERSED = 1e-6  # how far a unit direction must move a unit effect back to count


@dataclass(frozen=True, eq=False)
class _Lowest:
    """For each of some directions, the row that it moves most the wrong way."""

    moves: Array
    rows: Array

    def __add__(self, other: _Lowest) -> _Lowest:
        lower = other.moves < self.moves
        rows = np.where(lower[:, None], other.rows, self.rows)
        return _Lowest(np.minimum(self.moves, other.moves), rows)


@dataclass(frozen=True, eq=False)
class Cone:
    """Directions are in a basis that leaves all but the suspect rows alone.

    The basis is orthonormal in the predictors that it gives, so no column's scale matters.
    """

    basis: Array  # all columns by directions
    moves: Callable[[Block], Iterator[Array]]  # s_i x_i' of the suspects in the basis, in batches

    @property
    def size(self) -> int:
        return self.basis.shape[1]

    def _unit_rows(self, block: Block) -> Iterator[Array]:
        for moves in self.moves(block):
            lengths = np.linalg.norm(moves, axis=1)
            yield moves[lengths > _UNMOVED] / lengths[lengths > _UNMOVED, None]

    def _constraints(self, block: Block) -> tuple[Array, Array]:
        rows = np.vstack(list(self._unit_rows(block)))
        return rows, np.zeros(len(rows))

    def _lowest(self, directions: Array, block: Block) -> _Lowest:
        found = [_Lowest(np.full(len(directions), np.inf), np.zeros(directions.shape))]
        for rows in filter(len, self._unit_rows(block)):
            moves = directions @ rows.T
            found.append(_Lowest(moves.min(axis=1), rows[moves.argmin(axis=1)]))
        return reduce(add, found)

    def _pull(self, direction: Array, block: Block) -> Array:
        """The sum of the rows that a direction leaves in place."""
        sums = (rows[rows @ direction <= _TIE].sum(axis=0) for rows in self._unit_rows(block))
        return sum(sums, np.zeros(self.size))

    def direction_moving_all(self) -> Steps[Array | None]:
        """The least-squares fit to a move of one for every suspect, if it does move them all.

        It does for levels with no events, which therefore need no linear programme.
        """
        total = yield lambda block: sum(moves.sum(axis=0) for moves in self.moves(block))
        direction = total / np.linalg.norm(total)
        lowest = yield partial(self._lowest, direction[None])
        return direction if _TIE < lowest.moves[0] < np.inf else None

    def widest_direction(self) -> Steps[Array | None]:
        """Add up directions, each moving rows that the earlier ones left, until none does."""
        programme = Programme(self._constraints, self.size)
        box = [(-1.0, 1.0)] * self.size
        direction = np.zeros(self.size)
        for _ in range(self.size):
            pull = yield partial(self._pull, direction)
            if np.linalg.norm(pull) < _TIE:
                break
            found = yield from programme.maximise(pull / np.linalg.norm(pull), box)
            # A true direction can be stretched to the box. A short one only uses up the tolerance.
            if found is None or np.abs(found).max() < 0.5 or pull @ found < _TIE:
                break
            direction = direction + found
        return direction / np.linalg.norm(direction) if direction.any() else None

    def limits(self, effects: Array, direction: Array, is_only_way: bool) -> Steps[Array]:
        """Where combinations run off to along a direction: inf, -inf or, if either will do, NaN.

        `effects` has a row for each, in the basis.
        """
        effects = effects / np.linalg.norm(effects, axis=1, keepdims=True)
        signs = np.where(effects @ direction < 0, -1.0, 1.0)
        if not is_only_way:
            either = yield from self.can_lower(signs[:, None] * effects)
            signs[either] = np.nan
        return signs * np.inf

    def can_lower(self, effects: Array) -> Steps[Array]:
        """For each unit row e of `effects`, whether some direction of the cone has e'd < 0.

        By Farkas's lemma none has if e is a non-negative combination of the rows, and otherwise
        the residual from the nearest such combination gives one. Only rows that matter are
        gathered: each pass brings those that the residuals so far move the wrong way.
        """
        known = np.zeros((0, self.size))
        lowered = np.zeros(len(effects), dtype=bool)
        unsettled = np.arange(len(effects))
        while len(unsettled):
            trials = np.array([_nearest_combination(known, e) - e for e in effects[unsettled]])
            lengths = np.linalg.norm(trials, axis=1)
            missed = lengths > _REVERSED
            unsettled, trials = unsettled[missed], trials[missed] / lengths[missed, None]
            if not len(unsettled):
                break
            lowest = yield partial(self._lowest, trials)
            blocked = lowest.moves < -_TIE
            more = np.unique(np.vstack([known, lowest.rows[blocked]]), axis=0)
            blocked &= len(more) > len(known)  # a row already known blocks only by rounding
            lowered[unsettled[~blocked]] = True
            known, unsettled = more, unsettled[blocked]
        return lowered


def _nearest_combination(rows: Array, target: Array) -> Array:
    from scipy.optimize import nnls

    if not len(rows):
        return np.zeros(len(target))
    return nnls(rows.T, target, maxiter=30 * len(rows))[0] @ rows
