"""How a design's columns are made from factor codes and numbers, without the data itself."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import combinations
from typing import Any

import numpy as np
from scipy import sparse

from glmkit.base.types import Array

# Small factors are merged into one code of at most this many cells, so that a pass makes fewer
# tables of counts. The table for two such codes still fits in the processor's cache.
_MERGED_CELLS = 160
_SINGLE_CODE_CELLS = 4096  # the limit where one code can hold every factor, and no pair is needed
_MOST_CELLS_PER_COLUMN = 8  # a piece with more, such as one contrast of many levels, stays dense

# The rows of a block, and the entries of its dense columns, with and without coded factors.
_FEWEST_BLOCK_ROWS = 1024
_DENSE_BLOCK_ROWS, _DENSE_BLOCK_ENTRIES = 16384, 2**19
_CODED_BLOCK_ROWS, _CODED_BLOCK_ENTRIES = 65536, 2**22


@dataclass(frozen=True, eq=False)
class Piece:
    """Some columns of the design: a row of `coding` for the row's cell, times some numbers."""

    columns: Array
    factors: tuple[int, ...] = ()  # the first varies fastest among the cells
    coding: Any = None  # cells by columns, dense or sparse; None where there are no factors
    numbers: tuple[int, ...] = ()

    @cached_property
    def table(self) -> Array:
        """The coding as a dense array, columns by cells."""
        return (self.coding.toarray() if sparse.issparse(self.coding) else self.coding).T


@dataclass(eq=False)
class Group:
    """Pieces with the same numbers that are tabulated through one merged code."""

    factors: tuple[int, ...]
    numbers: tuple[int, ...]
    pieces: list[Piece] = field(default_factory=list)
    coding: Any = None  # sparse, cells by all columns

    @property
    def cells(self) -> int:
        return int(self.coding.shape[0])

    @cached_property
    def columns(self) -> Array:
        return np.concatenate([piece.columns for piece in self.pieces])

    @cached_property
    def transposed(self) -> Any:
        """The coding of the group's own columns, a row for each."""
        return sparse.csr_array(self.coding.T)[self.columns]


class Layout:
    """The pieces of a design. In a compact layout, factors stay codes and are never expanded.

    `centre` holds a typical value for each column made of numbers. Where a fit has an
    intercept it works on columns less their centres, which keeps the digits of a variable far
    from its origin, such as a year.
    """

    def __init__(
        self, pieces: Sequence[Piece], sizes: Sequence[int], intercept: bool, compact: bool
    ) -> None:
        self.pieces, self.sizes, self.intercept = pieces, sizes, intercept
        self.width = sum(len(piece.columns) for piece in pieces)
        coded = [piece for piece in pieces if compact and self._worth_coding(piece)]
        dense = [piece for piece in pieces if not (compact and self._worth_coding(piece))]
        columns = [piece.columns for piece in dense]
        self.dense_columns = np.sort(np.concatenate(columns)) if dense else np.zeros(0, dtype=int)
        # Each dense piece, with the places of its columns among the dense ones.
        self.dense_pieces = [(p, self.dense_columns.searchsorted(p.columns)) for p in dense]
        self.groups = self._grouped(coded)
        self.centre = np.zeros(self.width)

    def _cells(self, factors: Sequence[int]) -> int:
        return math.prod(self.sizes[factor] for factor in factors)

    def _worth_coding(self, piece: Piece) -> bool:
        return bool(piece.factors) and self._cells(piece.factors) <= _MOST_CELLS_PER_COLUMN * len(
            piece.columns
        )

    def _grouped(self, pieces: list[Piece]) -> list[Group]:
        groups: list[Group] = []
        every = {factor for piece in pieces for factor in piece.factors}
        single = (
            len({piece.numbers for piece in pieces}) == 1
            and self._cells([*every]) <= _SINGLE_CODE_CELLS
        )
        for piece in sorted(pieces, key=lambda piece: -self._cells(piece.factors)):
            for group in groups:
                union = tuple(dict.fromkeys(group.factors + piece.factors))
                fits = single or union == group.factors or self._cells(union) <= _MERGED_CELLS
                if fits and group.numbers == piece.numbers:
                    group.factors = union
                    break
            else:
                groups.append(group := Group(piece.factors, piece.numbers))
            group.pieces.append(piece)
        for group in groups:
            group.coding = self._merged_coding(group)
        return groups

    def _merged_coding(self, group: Group) -> Any:
        shape = [self.sizes[factor] for factor in group.factors]
        levels = np.unravel_index(np.arange(math.prod(shape)), shape, order="F")
        codes = dict(zip(group.factors, levels, strict=True))
        merged = sparse.csr_array((math.prod(shape), self.width))
        for piece in group.pieces:
            part = sparse.csr_array(piece.coding)[self.cell_codes(codes, piece.factors)].tocoo()
            where = (part.row, piece.columns[part.col])
            merged = merged + sparse.csr_array((part.data, where), shape=merged.shape)
        return merged

    def cell_codes(
        self, codes: Sequence[Array] | Mapping[int, Array], factors: Sequence[int]
    ) -> Array:
        """Each row's cell in the crossing of some factors."""
        cell = codes[factors[-1]].astype(np.intp)
        for factor in reversed(factors[:-1]):
            cell *= self.sizes[factor]
            cell += codes[factor]
        return cell

    @cached_property
    def exclusive_columns(self) -> Array:
        """Marks the columns of the widest piece that puts each row in at most one of them."""
        marks = np.zeros(self.width, dtype=bool)
        coded = (piece for group in self.groups for piece in group.pieces)
        exclusive = [p.columns for p in coded if (p.coding != 0).sum(axis=1).max() <= 1]
        marks[max(exclusive, key=len, default=slice(0))] = True
        return marks

    @cached_property
    def block_rows(self) -> int:
        """Rows to a block: few enough to stay in cache, many enough to outweigh its tables."""
        if not self.groups:
            in_cache = _DENSE_BLOCK_ENTRIES // max(1, self.width)
            return min(max(in_cache, _FEWEST_BLOCK_ROWS), _DENSE_BLOCK_ROWS)
        tables = [a.cells * b.cells for a, b in combinations(self.groups, 2)]
        wanted = max(_CODED_BLOCK_ROWS, 2 * max(tables, default=0))
        affordable = _CODED_BLOCK_ENTRIES // max(1, len(self.dense_columns))
        return min(wanted, max(_FEWEST_BLOCK_ROWS, affordable))

    def score(self, parts: tuple[Array, ...]) -> Array:
        """X'u or X'Z, from the merged results of `Block.score` or `Block.cross`."""
        dense, *counts = parts
        if not counts:
            return dense
        score = np.empty((self.width, *dense.shape[1:]))
        score[self.dense_columns] = dense
        for group, count in zip(self.groups, counts, strict=True):
            score[group.columns] = group.transposed @ count
        return score

    def gram(self, parts: tuple[Any, ...]) -> Array:
        """X'WX from the merged results of `Block.gram`."""
        dense, own, mixed, pairs = parts
        if not self.groups:
            return dense
        gram = np.zeros((self.width, self.width))

        def place(rows: Array, columns: Array, entries: Array) -> None:
            gram[np.ix_(rows, columns)], gram[np.ix_(columns, rows)] = entries, entries.T

        place(self.dense_columns, self.dense_columns, dense)
        for group, counts, sums in zip(self.groups, own, mixed, strict=True):
            within = (group.transposed.multiply(counts) @ group.transposed.T).tocoo()
            gram[group.columns[within.row], group.columns[within.col]] = within.data
            place(group.columns, self.dense_columns, group.transposed @ sums)
        for (a, b), table in zip(combinations(self.groups, 2), pairs, strict=True):
            half = b.transposed @ table.reshape(a.cells, b.cells).T
            place(a.columns, b.columns, a.transposed @ half.T)
        return gram


@lru_cache(maxsize=32)
def plain_layout(width: int) -> Layout:
    """Of columns that are given as numbers."""
    pieces = [Piece(np.array([j]), numbers=(j,)) for j in range(width)]
    return Layout(pieces, [], intercept=False, compact=False)
