"""Sums that change with the values in some rows, but not with their order or their labels.

Neither of those is stable in Dask: a merge numbers its rows in the order in which they arrive.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import pandas as pd

from glmkit.base.types import Array
from glmkit.engine.block import Block

_MIXER = np.uint64(0x9E3779B97F4A7C15)  # 2^64 over the golden ratio
_NOISE_BITS = 20  # of a double, which a sum taken in another order may change


def _bits(values: Array) -> Array:
    if values.dtype.kind != "f":
        return values.astype(np.uint64)
    rounded = (values + 0.0).view(np.uint64) + np.uint64(1 << (_NOISE_BITS - 1))
    return rounded >> np.uint64(_NOISE_BITS)


def _columns(block: Block) -> Iterator[Array]:
    for part in (block, *block.parts):
        given = (*part.codes, *part.numbers, *np.atleast_2d(part.y.T), part.weights, part.offset)
        yield from (values for values in given if values is not None)


def _total(hashes: Array) -> Array:
    """The sum of rows' hashes, mixed first so that it matters which values share a row."""
    hashes ^= hashes >> np.uint64(32)
    hashes *= _MIXER
    hashes ^= hashes >> np.uint64(32)
    return hashes.sum(keepdims=True)


def of_block(block: Block) -> Array:
    hashes = np.zeros(len(block), dtype=np.uint64)
    for values in _columns(block):
        hashes += _bits(values)
        hashes *= _MIXER
    return _total(hashes)


def of_table(rows: pd.DataFrame) -> Array:
    """Labels count by their text, whatever the order of their levels or the column's type."""
    hashes = np.zeros(len(rows), dtype=np.uint64)
    for _, column in rows.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            column = pd.Series(np.asarray(column))
        if pd.api.types.is_numeric_dtype(column):
            hashes += _bits(np.nan_to_num(column.to_numpy(float, na_value=np.nan), nan=np.pi))
        else:
            hashes += pd.util.hash_array(column.to_numpy(object, na_value=None))
        hashes *= _MIXER
    return _total(hashes)
