"""Where the random effects stand in the rows, and so where M = U'WU + I is not zero.

A row has one entry of U in each slot: one slot for each column of each term. The terms that are
nested, each in the next, form a chain. Each slot of the chain is a `Level`, and an effect there
meets only one effect of each later level: that of its own group, or of the group that holds it.
Eliminating the levels in turn therefore fills nothing in. The rest of the effects cross the
chain, and are held densely (as in Bates's MixedModels.jl).
"""

from __future__ import annotations

import copy
import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from glmkit.base.types import Array

DENSE_ENTRIES = 2**21  # up to which a matrix of a level's effects by the rest is held densely


def sums_by(places: Array, values: Array, count: int) -> Array:
    """The totals along the last axis, for each of `count` places."""
    totals = np.empty((*values.shape[:-1], count))
    for index in np.ndindex(values.shape[:-1]):
        totals[index] = np.bincount(places, values[index], count)
    return totals


class Nesting(NamedTuple):
    """Which of `size` things holds each of some others. None is for the very same things."""

    parents: Array | None = None
    size: int = 0

    def summed(self, values: Array) -> Array:
        """Along the last axis, for each parent."""
        return values if self.parents is None else sums_by(self.parents, values, self.size)

    def inherited(self, values: Array) -> Array:
        """Along the last axis, each one's parent's value."""
        return values if self.parents is None else values.take(self.parents, axis=-1)


@dataclass(frozen=True, eq=False)
class Level:
    """One slot of the chain. A pair is one of its groups with one of the rest that it meets."""

    span: slice  # of its effects
    pair_group: Array  # in rising order
    pair_other: Array
    groups: Nesting  # in those of the next level
    pairs: Nesting

    @property
    def size(self) -> int:
        return self.span.stop - self.span.start

    def as_matrix(self, by_pair: Array, rest: int) -> Any:
        """Its groups by the rest."""
        if self.size * rest > DENSE_ENTRIES:
            starts = self.pair_group.searchsorted(np.arange(self.size + 1))
            return sparse.csr_array((by_pair, self.pair_other, starts), (self.size, rest))
        matrix = np.zeros((self.size, rest))
        matrix[self.pair_group, self.pair_other] = by_pair
        return matrix


class TermShape(NamedTuple):
    groups: Array  # of the rows
    levels: int  # the number of groups
    width: int  # the number of columns

    @property
    def size(self) -> int:
        return self.levels * self.width

    def parents_in(self, outer: TermShape) -> Array:
        """For each group, the outer group of one of its rows."""
        parents = np.zeros(self.levels, dtype=np.intp)
        parents[self.groups] = outer.groups
        return parents

    def is_nested_in(self, outer: TermShape) -> bool:
        return np.array_equal(self.parents_in(outer)[self.groups], outer.groups)


def largest_chain(terms: Sequence[TermShape]) -> list[int]:
    """The nested terms that have the most effects among them, the finest first.

    Nesting is found in the rows, so it need not be written as a/b.
    """

    def effects_in(chain: list[int]) -> int:
        return sum(terms[j].size for j in chain)

    chains: list[list[int]] = []  # the best one that ends at each term
    for outer in sorted(range(len(terms)), key=lambda j: -terms[j].levels):
        inside = [chain for chain in chains if terms[chain[-1]].is_nested_in(terms[outer])]
        chains.append([*max(inside, key=effects_in, default=[]), outer])
    return max(chains, key=effects_in, default=[])


class Structure:
    """Slots and effects are numbered with those of the chain first."""

    def __init__(self, terms: Sequence[TermShape], chain: Sequence[int], rows: int) -> None:
        self.slots: list[slice] = [slice(0)] * len(terms)
        self.spans: list[slice] = [slice(0)] * len(terms)
        self.effects = np.empty((sum(term.width for term in terms), rows), dtype=np.intp)
        slot = self.size = 0
        for j in [*chain, *(j for j in range(len(terms)) if j not in chain)]:
            groups, count, width = terms[j]
            self.slots[j] = slice(slot, slot + width)
            self.spans[j] = slice(self.size, self.size + count * width)
            self.effects[self.slots[j]] = self.size + count * np.arange(width)[:, None] + groups
            slot, self.size = self.slots[j].stop, self.spans[j].stop

        by_slot = [terms[j] for j in chain for _ in range(terms[j].width)]
        self.depth = len(by_slot)
        self.lead = sum(term.levels for term in by_slot)  # the number of effects in the chain
        self.rest = self.size - self.lead
        self.others = self.effects[self.depth :] - self.lead  # slots by rows, among the rest

        # A pair is numbered by its key: its group times `rest`, plus its other effect.
        keys, places = np.unique(self.effects[:1] * self.rest + self.others, return_inverse=True)
        self.pair = places.reshape(self.others.shape)  # of the first level
        self.levels = self._levels(by_slot, keys)

    def _levels(self, by_slot: Sequence[TermShape], keys: Array) -> list[Level]:
        levels, start = [], 0
        for term, outer in itertools.zip_longest(by_slot, by_slot[1:]):
            group, other = np.divmod(keys, self.rest or 1)
            groups = pairs = Nesting()
            if outer is not None and not np.array_equal(term.groups, outer.groups):
                parents = term.parents_in(outer)
                keys, places = np.unique(parents[group] * self.rest + other, return_inverse=True)
                groups, pairs = Nesting(parents, outer.levels), Nesting(places, len(keys))
            levels.append(Level(slice(start, start + term.levels), group, other, groups, pairs))
            start += term.levels
        return levels

    def on_rows(self, rows: Array) -> Structure:
        """The same effects, for other rows that stand in the groups of these."""
        other = copy.copy(self)
        by_row = self.effects, self.others, self.pair
        other.effects, other.others, other.pair = (x.take(rows, axis=1) for x in by_row)
        return other

    def times(self, u_rows: Array, u: Array) -> Array:
        """U u, for a vector or a matrix u. `u_rows` has U's entries, slots by rows."""
        total = np.zeros((*u.shape[1:], u_rows.shape[1]))
        for column, found in zip(np.atleast_2d(u.T), np.atleast_2d(total), strict=True):
            for entries, effects in zip(u_rows, self.effects, strict=True):
                found += entries * column.take(effects)
        return total.T

    def transposed_times(self, u_rows: Array, values: Array) -> Array:
        """U'v, for a vector or a matrix v."""
        total = np.zeros((*values.shape[1:], self.size))
        for column, found in zip(np.atleast_2d(values.T), np.atleast_2d(total), strict=True):
            for entries, effects in zip(u_rows, self.effects, strict=True):
                np.add.at(found, effects, entries * column)
        return total.T
