"""A block of rows, and the products of its design that fitting needs."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import combinations
from typing import Any, TypeVar

import numpy as np
from scipy import sparse

from glmkit.base.types import Array
from glmkit.engine.layout import Layout, Piece, plain_layout

T = TypeVar("T")

_THIN_ENTRIES = 2**20  # of a matrix with a row for each row of the data
ROWS_FOR_CENTRE = 255


@dataclass(eq=False)
class Block:
    """Rows of a model. Matrices made from it are transposed: one row to a design column."""

    layout: Layout
    codes: Sequence[Array]
    numbers: Sequence[Array]
    y: Array
    weights: Array | None = None  # None stands for ones, and for zeros in `offset`
    offset: Array | None = None
    trials: Array | None = None
    start: Array | None = None  # a starting linear predictor that the user gave
    parts: Sequence[Block] = ()  # the same rows in the designs of a formula's further parts
    _made: dict[object, Any] = field(default_factory=dict, init=False)

    @classmethod
    def of_columns(cls, columns: Array, offset: Array | None = None) -> Block:
        """Rows of a design that is given in full, a row of the array to each column."""
        width, rows = columns.shape
        block = cls(plain_layout(width), [], list(columns), np.zeros(rows), offset=offset)
        block._made["dense", False] = columns
        return block

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_made": {}}

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: slice | Array) -> Block:
        weights, offset, trials, start = (
            None if values is None else values[rows]
            for values in (self.weights, self.offset, self.trials, self.start)
        )
        return Block(
            self.layout,
            [codes[rows] for codes in self.codes],
            [numbers[rows] for numbers in self.numbers],
            self.y[rows],
            weights,
            offset,
            trials,
            start,
            parts=[part[rows] for part in self.parts],
        )

    def slices(self, size: int | None = None) -> list[slice]:
        """Even stretches of at most `size` rows. They depend on the data's shape alone."""
        rows = len(self.y)
        count = max(1, -(-rows // (size or self.layout.block_rows)))
        return [slice(rows * i // count, rows * (i + 1) // count) for i in range(count)]

    def thin_slices(self, width: int | None = None) -> list[slice]:
        """Stretches short enough to hold `width` numbers a row: by default, all the columns."""
        width = max(1, self.layout.width if width is None else width)
        return self.slices(max(2 * width, _THIN_ENTRIES // width))

    def thin_parts(self, width: int | None = None) -> Iterator[Block]:
        slices = self.thin_slices(width)
        return iter([self]) if len(slices) == 1 else (self[rows] for rows in slices)

    def remembered(self, key: Hashable, make: Callable[[], T]) -> T:
        """Something made from these rows once, however many tasks need it."""
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    @property
    def prior(self) -> Array:
        return np.ones(len(self)) if self.weights is None else self.weights

    def weighted(self, values: Array) -> Array:
        """Values times the prior weights. A row of no weight gives zero, whatever its value."""
        if self.weights is None:
            return values
        if "has zeros" not in self._made:
            self._made["has zeros"] = not self.weights.all()
        product = values * self.weights
        return np.where(self.weights > 0, product, 0) if self._made["has zeros"] else product

    def counted(self, values: Array) -> Array:
        """The values of the rows that have weight."""
        return values if self.weights is None else values[self.weights > 0]

    def _product(self, numbers: tuple[int, ...]) -> Array | None:
        product = None
        for index in numbers:
            product = self.numbers[index] if product is None else product * self.numbers[index]
        return product

    def _expand(self, piece: Piece) -> Array | float:
        product = self._product(piece.numbers)
        if piece.coding is None:
            return 1.0 if product is None else product
        coded = piece.table[:, self.layout.cell_codes(self.codes, piece.factors)]
        return coded if product is None else coded * product

    def dense(self, centred: bool) -> Array:
        """The columns that are not held as codes."""
        if ("dense", centred) not in self._made:
            columns = np.empty((len(self.layout.dense_columns), len(self)))
            for piece, places in self.layout.dense_pieces:
                if centred and piece.numbers and piece.coding is None:
                    centre = self.layout.centre[piece.columns[0]]
                    np.subtract(self._expand(piece), centre, out=columns[places[0]])
                else:
                    columns[places] = self._expand(piece)
            self._made["dense", centred] = columns
        return self._made["dense", centred]

    def _dense_by_row(self, centred: bool) -> Array:
        return self.remembered(("by row", centred), lambda: self.dense(centred).T.copy())

    def _coded(self) -> list[tuple[Array, Array | None]]:
        """Each group's cell codes and numbers."""
        if "coded" not in self._made:
            self._made["coded"] = [
                (self.layout.cell_codes(self.codes, group.factors), self._product(group.numbers))
                for group in self.layout.groups
            ]
        return self._made["coded"]

    def matrix(self, centred: bool = False) -> Array:
        """Every column of the design. Use it on `thin_parts` where the rows are many."""
        if not self.layout.groups:
            return self.dense(centred)
        full = np.empty((self.layout.width, len(self)))
        full[self.layout.dense_columns] = self.dense(centred)
        for group in self.layout.groups:
            for piece in group.pieces:
                full[piece.columns] = self._expand(piece)
        return full

    def times(self, coefficients: Array, centred: bool, tied: bool = False) -> Array:
        """X b. BLAS rounds a row by its position; if `tied`, equal rows give equal results."""
        layout, dense = self.layout, self.dense(centred)
        of_dense = coefficients[layout.dense_columns] if layout.groups else coefficients
        if tied:
            total = sum(map(np.multiply, of_dense, dense), np.zeros(len(self)))
        else:
            total = np.dot(of_dense, dense)
        for group, (cell, numbers) in zip(layout.groups, self._coded(), strict=True):
            total += _scaled((group.coding @ coefficients).take(cell), numbers)
        return total

    def images(self, directions: Array, centred: bool) -> Array:
        """X D, rows by directions: how each direction of the coefficients moves each row."""
        layout = self.layout
        moves = self.dense(centred).T @ directions[layout.dense_columns]
        for group, (cell, numbers) in zip(layout.groups, self._coded(), strict=True):
            moves += _scaled((group.coding @ directions)[cell].T, numbers).T
        return moves

    def magnitude(self, scale: Array, centred: bool) -> Array:
        """|X| s: the size of each row, with column j in units of 1 / s_j."""
        layout = self.layout
        total = scale[layout.dense_columns] @ np.abs(self.dense(centred))
        for group, (cell, numbers) in zip(layout.groups, self._coded(), strict=True):
            total += np.abs(_scaled((abs(group.coding) @ scale).take(cell), numbers))
        return total

    def sparse_matrix(self, centred: bool) -> sparse.csr_array:
        """X, rows by columns, with no zeros stored for the levels that a row lacks."""
        layout = self.layout
        placing = sparse.eye_array(layout.width, format="csr")[layout.dense_columns]
        matrix = sparse.csr_array(self.dense(centred).T) @ placing
        for group, (cell, numbers) in zip(layout.groups, self._coded(), strict=True):
            values = np.ones(len(self)) if numbers is None else numbers
            matrix = matrix + _indicators(cell, values, group.cells).T @ group.coding
        return matrix

    def cross(self, columns: Array, centred: bool) -> tuple[Array, ...]:
        """X'Z for a matrix Z, in parts that `Layout.score` puts together."""
        sums = []
        for group, (cell, numbers) in zip(self.layout.groups, self._coded(), strict=True):
            values = np.ones(len(self)) if numbers is None else numbers
            sums.append(_indicators(cell, values, group.cells) @ columns)
        return self.dense(centred) @ columns, *sums

    def predictor(self, coefficients: Array, centred: bool, tied: bool = False) -> Array:
        """X b plus the offset."""
        eta = self.times(coefficients, centred, tied)
        return eta if self.offset is None else eta + self.offset

    def score(self, u: Array, centred: bool) -> tuple[Array, ...]:
        """X'u in parts, which `Layout.score` puts together."""
        counts = (
            np.bincount(cell, _scaled(u, numbers), group.cells)
            for group, (cell, numbers) in zip(self.layout.groups, self._coded(), strict=True)
        )
        return np.dot(self.dense(centred), u), *counts

    def gram(self, w: Array, centred: bool, rows: Array | None = None) -> tuple[Any, ...]:
        """X'WX in parts, which `Layout.gram` puts together. `rows` picks from a dense layout."""
        dense = self.dense(centred)
        groups = list(zip(self.layout.groups, self._coded(), strict=True))
        by_row = self._dense_by_row(centred) if groups else dense
        own, mixed = [], []
        for group, (cell, numbers) in groups:
            mixed.append(_indicators(cell, _scaled(w, numbers), group.cells) @ by_row)
            if self.layout.intercept and numbers is None:
                own.append(mixed[-1][:, 0])
            else:
                own.append(np.bincount(cell, _scaled(_scaled(w, numbers), numbers), group.cells))
        pairs = (
            np.bincount(i * b.cells + j, _scaled(_scaled(w, x), z), a.cells * b.cells)
            for (a, (i, x)), (b, (j, z)) in combinations(groups, 2)
        )
        square = _weighted_square(dense if rows is None else dense[rows], w)
        return square, tuple(own), tuple(mixed), tuple(pairs)

    def gram_with(self, other: Block, w: Array, centred: bool, other_centred: bool) -> Array:
        """X'WZ, where Z is another design on the same rows."""
        product = np.empty((self.layout.width, other.layout.width))
        weighted = (other.dense(other_centred) * w).T
        product[:, other.layout.dense_columns] = self.layout.score(self.cross(weighted, centred))
        for group, (cell, numbers) in zip(other.layout.groups, other._coded(), strict=True):
            own = self.remembered(("sparse", centred), lambda: self.sparse_matrix(centred))
            by_cell = _indicators(cell, _scaled(w, numbers), group.cells) @ own
            product[:, group.columns] = (group.transposed @ by_cell).toarray().T
        return product


def _weighted_square(columns: Array, w: Array) -> Array:
    """X'WX of dense columns. Unlike @, np.dot lets other threads run while it works."""
    if w.min(initial=0) < 0:  # as the observed information can be
        return np.dot(columns * w, columns.T)
    rooted = columns * np.sqrt(w)  # BLAS does a matrix times itself in half the time
    return np.dot(rooted, rooted.T)


def _indicators(cell: Array, values: Array, cells: int) -> Any:
    """A sparse matrix, cells by rows, with each row's value in its cell."""
    return sparse.csc_array((values, cell, _row_numbers(len(cell))), shape=(cells, len(cell)))


@lru_cache(maxsize=4)
def _row_numbers(rows: int) -> Array:
    return np.arange(rows + 1)


def _scaled(values: Array, by: Array | None) -> Array:
    return values if by is None else values * by


def typical_values(block: Block) -> Array:
    """The median of each column of plain numbers over the first rows: a centre for the layout."""
    centre = np.zeros(block.layout.width)
    head = block if len(block) <= ROWS_FOR_CENTRE else block[:ROWS_FOR_CENTRE]
    for piece in block.layout.pieces:
        if block.layout.intercept and piece.numbers and piece.coding is None:
            values = np.sort(head._expand(piece))
            centre[piece.columns] = values[len(values) // 2]
    return centre


class QuadraticForm:
    """x'Vx for each row, where V = F F'. Codes look their entries up, and are never expanded."""

    def __init__(self, layout: Layout, factor: Array, centred: bool) -> None:
        self.centred = centred
        self.dense = factor[layout.dense_columns]
        cells = [group.coding @ factor for group in layout.groups]
        self.own = [np.einsum("ij,ij->i", rows, rows) for rows in cells]
        self.mixed = [self.dense @ rows.T for rows in cells]
        self.pairs = [a @ b.T for a, b in combinations(cells, 2)]
        if cells:
            self.dense = np.linalg.qr(self.dense.T)[1].T

    def __call__(self, block: Block) -> Array:
        dense, coded = block.dense(self.centred), block._coded()
        projected = self.dense.T @ dense
        total = np.einsum("ij,ij->j", projected, projected)
        for (cell, numbers), own, mixed in zip(coded, self.own, self.mixed, strict=True):
            cross = 2 * np.einsum("ij,ij->j", mixed[:, cell], dense)
            total += _scaled(cross + _scaled(own[cell], numbers), numbers)
        for ((i, x), (j, z)), table in zip(combinations(coded, 2), self.pairs, strict=True):
            total += 2 * _scaled(_scaled(table[i, j], x), z)
        return np.maximum(total, 0)
