"""Whether two models were fitted to the same rows. Equal counts do not show it."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import pandas as pd

from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.data.partitions import PartitionedRows
from glmkit.data.rows import ModelRows
from glmkit.engine.block import Block

_SAME_VALUE, _SAME_SUM = 1e-9, 1e-10


class Sameness(NamedTuple):
    rows: bool
    response: bool = False
    weights: bool = False


def paired_rows(a: RowsInMemory, b: RowsInMemory) -> Array | None:
    """For each row of `a` its place in `b`, or None if they are not the same rows."""
    first, second = a.frame, b.frame
    in_order = np.arange(len(first))
    if first.labels.equals(second.labels) and np.array_equal(first.positions, second.positions):
        return in_order
    if first.index.is_unique and second.index.is_unique:
        places = second.index.get_indexer(first.index)
        if (places >= 0).all():
            return places
    if first.labels.equals(second.labels):
        return None
    # The labels differ, as after dropna().reset_index(): judge by the columns that both have.
    shared = list({*a.info.request.names, *b.info.request.names})
    mine, theirs = a.source_rows(shared), b.source_rows(shared)
    shared = list(mine.columns.intersection(theirs.columns))
    alike = (np.array_equal(_plain(mine[name]), _plain(theirs[name])) for name in shared)
    return in_order if shared and all(alike) else None


def _plain(column: pd.Series) -> Array:
    if pd.api.types.is_numeric_dtype(column):
        return np.nan_to_num(column.to_numpy(float, na_value=np.nan))
    return column.to_numpy(str)


def _moments(block: Block) -> Array:
    y = block.y if block.y.ndim == 1 else block.y @ np.arange(block.y.shape[1])
    weighted = block.weighted(y)
    return np.array([block.prior.sum(), weighted.sum(), weighted @ y])


def _in_memory(a: RowsInMemory, b: RowsInMemory) -> Sameness:
    places = paired_rows(a, b)
    if places is None:
        return Sameness(rows=False)
    if a.block.y.shape != b.block.y.shape:
        return Sameness(rows=True)
    response = np.allclose(a.block.y, b.block.y[places], rtol=_SAME_VALUE, atol=0)
    weights = np.allclose(a.block.prior, b.block.prior[places], rtol=_SAME_VALUE, atol=0)
    return Sameness(True, response, weights)


def _in_partitions(a: PartitionedRows, b: PartitionedRows) -> Sameness:
    """Rows are known by their values, in each column that either model reads and both have."""
    shared = (a.info.columns | b.info.columns).intersection(
        a.source.columns or (), b.source.columns or ()
    )
    if not shared or a.fingerprint(shared) != b.fingerprint(shared):
        return Sameness(rows=False)
    weights, *response = np.isclose(a.total(_moments), b.total(_moments), rtol=_SAME_SUM, atol=0)
    return Sameness(True, all(response) or not weights, bool(weights))


def sameness(a: ModelRows, b: ModelRows) -> Sameness:
    if a.count != b.count:
        return Sameness(rows=False)
    if isinstance(a, RowsInMemory) and isinstance(b, RowsInMemory):
        return _in_memory(a, b)
    if isinstance(a, PartitionedRows) and isinstance(b, PartitionedRows):
        return _in_partitions(a, b)
    a.verify()  # which says so if a model has no rows
    b.verify()
    return Sameness(rows=False)
