"""The factor of M = U'WU + I, and what follows from it: solutions, and some of M^-1.

Each level's effects have a diagonal block d of M, and a block C with all later effects:

    M = [d   C],   P = C / d,   S = D - C'P,   M^-1 = [1/d + P S^-1 P'   -P S^-1].
        [C'  D]                                       [-S^-1 P'           S^-1  ]

The next level is then eliminated from S in the same way, and what is left at the end is dense.
A group's `front` is its share of M among the slots from its own level outwards. Its update of
those passes to the group that holds it (Duff and Reid 1983, ACM TOMS 9, 302), and M^-1 at the
same places comes back down (Takahashi, Fagan and Chin 1973).
"""

from __future__ import annotations

import itertools
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, lapack, solve_triangular

from glmkit.base.types import Array
from glmkit.engine.mixed.structure import DENSE_ENTRIES, Level, Structure, sums_by


class _Step(NamedTuple):
    """The elimination of one level."""

    level: Level
    d: Array  # by group
    p: Array  # later slots of the chain by groups
    p_by_pair: Array  # P among the rest
    p_rest: Any  # the same as a matrix, groups by the rest


class _Inverse(NamedTuple):
    """M^-1 for the slots from one level outwards."""

    front: Array  # slots by slots by groups
    crossed: Array  # slots by pairs


class BlockedFactor:
    """Its log determinant is NaN unless M is positive definite."""

    def __init__(self, structure: Structure, u_rows: Array, w: Array) -> None:
        self.structure, self.u_rows = structure, u_rows
        self.steps: list[_Step] = []
        front, crossed, schur = self._gathered(u_rows * w)
        for level in structure.levels:
            d = front[0, 0] + 1
            p = front[0, 1:] / d
            p_by_pair = crossed[0] / d[level.pair_group]
            p_rest = level.as_matrix(p_by_pair, structure.rest)
            self.steps.append(_Step(level, d, p, p_by_pair, p_rest))

            schur -= level.as_matrix(crossed[0], structure.rest).T @ p_rest
            front = level.groups.summed(front[1:, 1:] - p[:, None] * front[0, 1:])
            crossed = level.pairs.summed(crossed[1:] - p[:, level.pair_group] * crossed[0])

        self.log_determinant = float(sum(np.log(step.d).sum() for step in self.steps))
        if structure.rest:
            self.triangle, failed = lapack.dpotrf(schur)
            diagonal = np.nan if failed else np.diagonal(self.triangle)
            self.log_determinant += 2 * np.log(diagonal).sum()

    def _gathered(self, weighted: Array) -> tuple[Array, Array, Array]:
        """U'WU within the chain and at its pairs, for the first level; and M among the rest."""
        structure, depth, rest = self.structure, self.structure.depth, self.structure.rest
        groups = structure.levels[0].size if depth else 0
        front = np.empty((depth, depth, groups))
        for j, k in itertools.combinations_with_replacement(range(depth), 2):
            products = weighted[j] * self.u_rows[k]
            front[j, k] = front[k, j] = np.bincount(structure.effects[0], products, groups)

        others, pairs = self.u_rows[depth:], structure.pair.ravel()
        crossed = np.array([np.bincount(pairs, (others * row).ravel()) for row in weighted[:depth]])
        among_rest = np.eye(rest)
        for row, effects in zip(weighted[depth:], structure.others, strict=True):
            places = effects * rest + structure.others
            np.add.at(among_rest.reshape(-1), places.ravel(), (others * row).ravel())
        return front, crossed, among_rest

    def solve(self, right: Array) -> Array:
        """M^-1 b, for a vector or a matrix b: out through the levels, and back in."""
        structure = self.structure
        if not structure.size:
            return right
        found = np.array(np.atleast_2d(right.T), order="C")  # columns by effects
        rest = found[:, structure.lead :]
        passed = np.zeros((structure.depth, 1, 1))  # slots by columns by groups
        for level, _, p, _, p_rest in self.steps:
            own = found[:, level.span]
            own += passed[0]
            rest -= own @ p_rest
            passed = level.groups.summed(passed[1:] - p[:, None] * own)

        if structure.rest:
            rest[:] = cho_solve((self.triangle, False), rest.T, check_finite=False).T
        outer = passed  # which has no slots left
        for level, d, p, _, p_rest in reversed(self.steps):
            outer = level.groups.inherited(outer)
            own = found[:, level.span]
            own[:] = own / d - (p[:, None] * outer).sum(axis=0) - rest @ p_rest.T
            outer = np.concatenate([own[None], outer])
        return found.T.reshape(right.shape)

    # M^-1 where M is not zero.

    @cached_property
    def _of_rest(self) -> Array:
        if not self.structure.rest:
            return np.zeros((0, 0))
        upper = lapack.dpotri(self.triangle)[0]
        return upper + np.triu(upper, 1).T

    def _through_rest(self, step: _Step) -> Array:
        """P S^-1 over the rest, at a level's pairs. It is dense, so a few groups go at a time."""
        level = step.level
        found = np.empty(len(level.pair_group))
        batch = max(DENSE_ENTRIES // (self.structure.rest or 1), 1)
        for first in range(0, level.size, batch):
            pairs = slice(*level.pair_group.searchsorted([first, first + batch]))
            product = step.p_rest[first : first + batch] @ self._of_rest
            found[pairs] = product[level.pair_group[pairs] - first, level.pair_other[pairs]]
        return found

    def _widened(self, step: _Step, outer: _Inverse) -> _Inverse:
        """From S^-1 to M^-1, by the inverse written out above."""
        level, d, p, p_by_pair, _ = step
        among, crossed = level.groups.inherited(outer.front), level.pairs.inherited(outer.crossed)
        with_rest = -(p[:, level.pair_group] * crossed).sum(axis=0) - self._through_rest(step)
        with_chain = -np.einsum("jg,jkg->kg", p, among)
        with_chain -= sums_by(level.pair_group, p_by_pair * crossed, level.size)

        front = np.empty((len(p) + 1, len(p) + 1, level.size))
        front[1:, 1:] = among
        front[0, 1:] = front[1:, 0] = with_chain
        front[0, 0] = 1 / d - (p * with_chain).sum(axis=0)
        front[0, 0] -= sums_by(level.pair_group, p_by_pair * with_rest, level.size)
        return _Inverse(front, np.vstack([with_rest, crossed]))

    @cached_property
    def _inverses(self) -> list[_Inverse]:
        """One for each level."""
        last = self.structure.levels[-1]
        found = [_Inverse(np.zeros((0, 0, last.size)), np.zeros((0, len(last.pair_group))))]
        for step in reversed(self.steps):
            found.insert(0, self._widened(step, found[0]))
        return found[:-1]

    def row_solutions(self) -> Array:
        """M^-1 U_i' for each row i, at that row's own effects: slots by rows."""
        structure, depth = self.structure, self.structure.depth
        found = np.zeros(self.u_rows.shape)
        if not depth:
            return found
        front, crossed = self._inverses[0]
        lead, others = self.u_rows[:depth], self.u_rows[depth:]
        for slot, entries in enumerate(lead):
            found[:depth] += front[slot].take(structure.effects[0], axis=1) * entries
        for slot, (pairs, effects) in enumerate(zip(structure.pair, structure.others, strict=True)):
            with_chain = crossed.take(pairs, axis=1)
            with_rest = self._of_rest[effects, structure.others]
            found[:depth] += with_chain * others[slot]
            found[depth + slot] = (with_chain * lead).sum(axis=0) + (with_rest * others).sum(axis=0)
        return found

    def within_groups(self, term: int) -> Array:
        """M^-1 among one term's effects of each group: columns by columns by groups."""
        structure = self.structure
        slots, span = structure.slots[term], structure.spans[term]
        width = slots.stop - slots.start
        if slots.start < structure.depth:
            return self._inverses[slots.start].front[:width, :width]
        places = np.arange(span.start, span.stop).reshape(width, -1) - structure.lead
        return self._of_rest[places[:, None], places]

    # M^-1 for rows that the fit may not have had.

    def _multipliers(self, slot: int) -> Any:
        """One level's P, as a sparse matrix of its groups by all the effects."""
        structure, step = self.structure, self.steps[slot]
        own = groups = np.arange(step.level.size)
        rows, columns = [step.level.pair_group], [structure.lead + step.level.pair_other]
        for inner, outer in itertools.pairwise(structure.levels[slot:]):
            groups = groups if inner.groups.parents is None else inner.groups.parents[groups]
            rows.append(own)
            columns.append(outer.span.start + groups)
        entries = np.append(step.p_by_pair, step.p)
        places = np.concatenate(rows), np.concatenate(columns)
        return sparse.csr_array((entries, places), (len(own), structure.size))

    def quadratic_forms(self, rows: Any) -> Array:
        """a M^-1 a' for each row a of a sparse matrix: a_1^2 / d, and then on with a_2 - a_1 P."""
        structure = self.structure
        multipliers = [self._multipliers(slot) for slot in range(structure.depth)]
        totals = np.zeros(rows.shape[0])
        batch = max(DENSE_ENTRIES // (structure.rest + structure.depth), 1)
        for first in range(0, len(totals), batch):
            left, total = rows[first : first + batch], totals[first : first + batch]
            for step, p in zip(self.steps, multipliers, strict=True):
                own = left[:, step.level.span]
                total += own.power(2) @ (1 / step.d)
                left = left - own @ p
            if structure.rest:
                rest = left[:, structure.lead :].toarray().T
                total += (solve_triangular(self.triangle, rest, trans="T") ** 2).sum(axis=0)
        return totals
