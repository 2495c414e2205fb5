"""The text of a table or an array, of any number of ways."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.types import Array
from glmkit.printing import grid
from glmkit.printing.arrays import MOST_ENTRIES, cells_of, omitted

Labels = Sequence[str] | None  # None for a dimension that has none
_MOST_CELLS = 10 * MOST_ENTRIES


def _texts(values: Array, gap: str) -> Array:
    """Cells that are formatted together, in the shape of the values."""
    flat = pd.Series(values.ravel()).infer_objects()
    known = flat.notna().to_numpy()
    cells = cells_of(flat[known])
    if flat.dtype.kind not in "biuf":
        cells = [grid.in_quotes(cell) for cell in cells]
    texts = np.full(len(flat), gap, dtype=object)
    texts[known] = cells
    return texts.reshape(values.shape)


def common_cells(values: Array, gap: str = "") -> Array:
    """A table's cells, all of one width."""
    texts = _texts(values, gap)
    width = max(map(len, texts.flat), default=0)
    return np.array([text.rjust(width) for text in texts.flat], dtype=object).reshape(values.shape)


def _two_ways(cells: Array, labels: Sequence[Labels], names: Labels, ready: bool) -> str:
    rows = grid.row_positions(len(cells)) if labels[0] is None else labels[0]
    headings = grid.column_positions(cells.shape[1]) if labels[1] is None else labels[1]
    columns = [list(column if ready else _texts(column, "NA")) for column in cells.T]
    return grid.matrix(rows, headings, columns, ready or cells.dtype.kind in "biuf", names)


def _slice_heading(place: tuple[int, ...], labels: Sequence[Labels], names: Labels) -> str:
    parts = []
    for axis, k in enumerate(place, 2):
        known = labels[axis]
        prefix = "" if names is None or known is None else f"{names[axis]} = "
        parts.append(prefix + (str(k + 1) if known is None else known[k]))
    return ", , " + ", ".join(parts)


def _first_cells(values: Array) -> Array:
    """A corner of an array that is too large to print."""
    kept, room = [], _MOST_CELLS
    for axis in (1, 0, *range(2, values.ndim)) if values.ndim > 1 else (0,):
        kept.append((axis, max(1, min(values.shape[axis], room))))
        room //= kept[-1][1]
    return values[tuple(slice(count) for _, count in sorted(kept))]


def array_text(values: Array, labels: Sequence[Labels], names: Labels, is_table: bool) -> str:
    """A table's cells are formatted together, a matrix's by column, and an array's by slice."""
    if not values.size:
        return f"< table of extent {' x '.join(map(str, values.shape))} >"
    shown = _first_cells(values)
    labels = [k if k is None else k[:n] for k, n in zip(labels, shown.shape, strict=True)]
    cells: Any = common_cells(shown) if is_table else shown
    if shown.ndim == 1:
        texts = list(cells if is_table else common_cells(shown, "NA"))
        text = (
            grid.plain_vector(texts) if labels[0] is None else grid.named_vector(labels[0], texts)
        )
        text = text if names is None else f"{names[0]}\n{text}"
    elif shown.ndim == 2:
        text = _two_ways(cells, labels, names, is_table)
    else:
        backwards = itertools.product(*map(range, shown.shape[:1:-1]))
        text = "\n".join(
            f"{_slice_heading(place, labels, names)}\n\n"
            f"{_two_ways(cells[(..., *place)], labels, names, is_table)}\n"
            for place in (reverse[::-1] for reverse in backwards)
        )
    return text + omitted(values.size - shown.size, "cells", _MOST_CELLS)
