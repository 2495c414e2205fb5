"""Where the random effects stand in the rows, and the blocked factor of M = U'WU + I.

The grouping with the most effects leads. Its block A of M is block-diagonal, with one small square
for each group, and only the other effects are held densely (as in Bates's MixedModels.jl):

    M = [A  C],   P = A^-1 C,   S = D - C'P,   M^-1 = [A^-1 + P S^-1 P'   -P S^-1].
        [C' D]                                        [-S^-1 P'            S^-1  ]

A row has one entry of U in each slot: one slot for each column of each term.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import cached_property, reduce
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import cho_solve, lapack

from glmkit.base.types import Array

_DENSE_ENTRIES = 2**21  # of C, up to which it is held densely; and of P S^-1 at once


class Structure:
    """Effects are numbered with the leading grouping's first, slot by slot, and then the others."""

    def __init__(
        self,
        groups: Sequence[Array],
        sizes: Sequence[int],
        widths: Sequence[int],
        leading: Sequence[bool],
    ) -> None:
        """By term: the rows' groups, the numbers of groups and of columns, and if it leads."""
        order = sorted(range(len(groups)), key=lambda term: not leading[term])
        self.slots: list[slice] = [slice(0)] * len(groups)
        self.spans: list[slice] = [slice(0)] * len(groups)
        effects: list[Array] = []
        self.size = 0
        for term in order:
            self.slots[term] = slice(len(effects), len(effects) + widths[term])
            self.spans[term] = slice(self.size, self.size + widths[term] * sizes[term])
            effects += [self.size + k * sizes[term] + groups[term] for k in range(widths[term])]
            self.size = self.spans[term].stop
        self.effects = np.array(effects)  # slots by rows
        self.group, self.groups = groups[order[0]], sizes[order[0]]
        self.width = sum(width for width, leads in zip(widths, leading, strict=True) if leads)
        self.lead = self.width * self.groups
        self.rest = self.size - self.lead

        # The pairs of a leading group and another effect that share some row: the entries of C.
        self.others = self.effects[self.width :] - self.lead
        keys, places = np.unique(self.group * self.rest + self.others, return_inverse=True)
        self.pair = places.reshape(self.others.shape)
        self.pair_group, self.pair_other = np.divmod(keys, self.rest or 1)

    def times(self, u_rows: Array, u: Array) -> Array:
        """U u, for a vector or a matrix u. `u_rows` has U's entries, slots by rows."""
        slots = zip(u_rows, self.effects, strict=True)
        return reduce(np.add, ((u[effects].T * entries).T for entries, effects in slots))

    def transposed_times(self, u_rows: Array, values: Array) -> Array:
        """U'v, for a vector or a matrix v."""
        if values.ndim == 1:
            return np.bincount(self.effects.ravel(), (u_rows * values).ravel(), self.size)
        starts = np.arange(0, u_rows.size + 1, len(u_rows))
        return (
            sparse.csc_array(
                (u_rows.T.ravel(), self.effects.T.ravel(), starts), (self.size, len(values))
            )
            @ values
        )

    def as_matrix(self, by_pair: Array) -> Any:
        """Leading effects by others, from leading slots by pairs."""
        rows = (self.groups * np.arange(self.width)[:, None] + self.pair_group).ravel()
        columns = np.tile(self.pair_other, self.width)
        if self.lead * self.rest > _DENSE_ENTRIES:
            return sparse.csr_array((by_pair.ravel(), (rows, columns)), (self.lead, self.rest))
        matrix = np.zeros((self.lead, self.rest))
        matrix[rows, columns] = by_pair.ravel()
        return matrix


def _inverses(squares: Array) -> tuple[Array, float]:
    """Of an array of slots by slots by groups, with the sum of the log determinants."""
    if len(squares) == 1:
        return 1 / squares, float(np.log(squares).sum())
    by_group = squares.transpose(2, 0, 1)
    return np.linalg.inv(by_group).transpose(1, 2, 0), float(np.linalg.slogdet(by_group)[1].sum())


class BlockedFactor:
    """Of M = U'WU + I. Its log determinant is NaN unless M is positive definite."""

    def __init__(self, structure: Structure, u_rows: Array, w: Array) -> None:
        self.structure, self.u_rows = structure, u_rows
        width, weighted = structure.width, u_rows * w
        squares = np.empty((width, width, structure.groups))
        for j, k in itertools.combinations_with_replacement(range(width), 2):
            sums = np.bincount(structure.group, weighted[j] * u_rows[k], structure.groups)
            squares[j, k] = squares[k, j] = sums + (j == k)
        self.a_inverse, self.log_determinant = _inverses(squares)
        if structure.rest:
            self._eliminate(weighted)

    def _eliminate(self, weighted: Array) -> None:
        """P, and the Cholesky factor of S. C and P are first found as leading slots by pairs."""
        structure, rest = self.structure, self.structure.rest
        others = self.u_rows[structure.width :]
        pairs = structure.pair.ravel()
        c = np.array(
            [np.bincount(pairs, (others * row).ravel()) for row in weighted[: structure.width]]
        )
        self.p_by_pair = np.einsum("jkp,kp->jp", self.a_inverse[:, :, structure.pair_group], c)
        self.p = structure.as_matrix(self.p_by_pair)
        # S = I - C'P, plus the rest of D, which is U'WU among the other effects.
        schur = np.eye(rest) - structure.as_matrix(c).T @ self.p
        for row, effects in zip(weighted[structure.width :], structure.others, strict=True):
            np.add.at(
                schur.reshape(-1),
                (effects * rest + structure.others).ravel(),
                (others * row).ravel(),
            )
        self.triangle, failed = lapack.dpotrf(schur)
        self.log_determinant += np.nan if failed else 2 * np.log(np.diagonal(self.triangle)).sum()

    def solve(self, right: Array) -> Array:
        """M^-1 b, for a vector or a matrix b."""
        structure = self.structure
        lead = right[: structure.lead]
        by_slot = lead.reshape(structure.width, structure.groups, *right.shape[1:])
        found = np.einsum("jkg,kg...->jg...", self.a_inverse, by_slot).reshape(lead.shape)
        if not structure.rest:
            return found
        rest = cho_solve(
            (self.triangle, False), right[structure.lead :] - self.p.T @ lead, check_finite=False
        )
        return np.concatenate([found - self.p @ rest, rest])

    @cached_property
    def selected_inverse(self) -> tuple[Array, Array, Array]:
        """M^-1 where M is not zero, from the three blocks of the inverse written out above.

        They are slots by slots by groups, leading slots by pairs, and others by others.
        """
        structure = self.structure
        if not structure.rest:
            return self.a_inverse, np.zeros((structure.width, 0)), np.zeros((0, 0))
        upper = lapack.dpotri(self.triangle)[0]
        of_rest = upper + np.triu(upper, 1).T
        # -P S^-1 is dense, so it is formed for some groups at a time, and read at their pairs.
        at_pairs = np.empty(self.p_by_pair.shape)
        step = max(_DENSE_ENTRIES // structure.rest, 1)
        for slot, first in itertools.product(
            range(structure.width), range(0, structure.groups, step)
        ):
            last = min(first + step, structure.groups)
            pairs = slice(*structure.pair_group.searchsorted([first, last]))
            product = (
                self.p[slot * structure.groups + first : slot * structure.groups + last] @ of_rest
            )
            at_pairs[slot, pairs] = -product[
                structure.pair_group[pairs] - first, structure.pair_other[pairs]
            ]
        # A^-1 + P S^-1 P' needs P S^-1 only where P is not zero.
        own = self.a_inverse.copy()
        for j, k in itertools.product(range(structure.width), repeat=2):
            own[j, k] -= np.bincount(
                structure.pair_group, at_pairs[j] * self.p_by_pair[k], structure.groups
            )
        return own, at_pairs, of_rest

    def row_solutions(self) -> Array:
        """M^-1 U_i' for each row i, at that row's own effects: slots by rows."""
        structure, width = self.structure, self.structure.width
        own, at_pairs, of_rest = self.selected_inverse
        lead, others = self.u_rows[:width], self.u_rows[width:]
        found = np.empty(self.u_rows.shape)
        found[:width] = np.einsum("jkn,kn->jn", own[:, :, structure.group], lead)
        for slot, (pairs, effects) in enumerate(zip(structure.pair, structure.others, strict=True)):
            crossed = at_pairs[:, pairs]
            found[:width] += crossed * others[slot]
            found[width + slot] = (crossed * lead).sum(axis=0) + (
                of_rest[effects, structure.others] * others
            ).sum(axis=0)
        return found

    def within_groups(self, term: int) -> Array:
        """M^-1 among one term's effects of each group: columns by columns by groups."""
        structure, slots = self.structure, self.structure.slots[term]
        own, _, of_rest = self.selected_inverse
        if slots.start < structure.width:
            return own[slots, slots]
        span = structure.spans[term]
        places = (
            np.arange(span.start, span.stop).reshape(slots.stop - slots.start, -1) - structure.lead
        )
        return of_rest[places[:, None], places]
