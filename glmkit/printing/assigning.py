"""Assigning to the cells of a vector or a matrix, which in R hold any number."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.printing.arithmetic import is_reordering
from glmkit.printing.indexing import cell_places, filling
from glmkit.printing.unnamed import is_unnamed


def make_room(target: pd.Series | pd.DataFrame, given: Any) -> None:
    """Turn whole numbers into doubles, in place, before they are given one that is not whole."""
    values = np.asarray(given)
    if values.dtype.kind != "f" or (np.isfinite(values).all() and not (values % 1).any()):
        return
    if isinstance(target, pd.DataFrame):
        for j in np.flatnonzero([dtype.kind in "iu" for dtype in target.dtypes]):
            target.isetitem(j, target.iloc[:, j].to_numpy(float))
    elif target.dtype.kind in "iu":
        target._update_inplace(target.astype(float))


def assign_cells(frame: pd.DataFrame, keys: tuple[Any, ...], given: Any) -> None:
    """`frame[rows, columns] = given`, which writes just the cells that the same keys read."""
    places = cell_places(frame, keys)
    picked = [axis[own] for axis, own in zip(frame.axes, places, strict=True)]
    axes = [labels for labels in picked if isinstance(labels, pd.Index)]
    for axis, (labels, own) in enumerate(zip(axes, getattr(given, "axes", ()), strict=False)):
        if np.ndim(given) == len(axes) and is_reordering(labels, own):
            given = given.reindex(labels, axis=axis)
    values = filling(given, [len(labels) for labels in axes])
    frame.iloc[places] = values if axes else values.item()


class Widening:
    """pandas' .loc, .iloc, .at or .iat, which first makes room for what is assigned."""

    def __init__(self, indexer: Any) -> None:
        self._indexer = indexer

    def __getattr__(self, name: str) -> Any:
        return getattr(self._indexer, name)

    def __call__(self, axis: Any = None) -> Widening:
        return Widening(self._indexer(axis))

    def __getitem__(self, key: Any) -> Any:
        return self._indexer[key]

    def __setitem__(self, key: Any, given: Any) -> None:
        target = self._indexer.obj
        make_room(target, given)
        if isinstance(given, pd.Series) and is_unnamed(target.index) and len(given) == len(target):
            given = given.to_numpy()
        self._indexer[key] = given
