"""Functions of one partition, run by Dask."""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any
from uuid import uuid4

import numpy as np
import pandas as pd

from glmkit.base.calls import progress
from glmkit.base.merging import merge
from glmkit.data.results import labelled
from glmkit.engine.blas import single_threaded_blas
from glmkit.formulas.libraries import library_of

_FAN_IN = 8


class _Job:
    """A function of one partition. As a plain object, Dask neither looks into it nor hashes it."""

    def __init__(self, function: Callable[[pd.DataFrame], Any]) -> None:
        self.function = function

    def __call__(self, partition: pd.DataFrame) -> Any:
        with np.errstate(all="ignore"), single_threaded_blas():
            return self.function(partition)


def _merged(*summaries: Any) -> Any:
    return reduce(merge, summaries)


def only(data: Any, names: Iterable[str]) -> Any:
    """The frame with just these columns, so that the others are never read."""
    wanted = set(names)
    columns = [column for column in data.columns if str(column) in wanted]
    return data[columns or list(data.columns[:1])]


def over(partitions: Sequence[Any], function: Callable[[pd.DataFrame], Any]) -> Any:
    """Merge a function's results in a fixed tree, so that the scheduler cannot change a digit."""
    import dask
    from dask.callbacks import Callback

    job = dask.delayed(_Job(function), name=None, pure=False)
    results = [job(partition) for partition in partitions]
    unfinished = {result.key for result in results}
    while len(results) > 1:
        groups = (results[i : i + _FAN_IN] for i in range(0, len(results), _FAN_IN))
        results = [dask.delayed(_merged, pure=False)(*group) for group in groups]

    def advance(key: Any, *details: Any) -> None:
        if key in unfinished:
            unfinished.remove(key)
            progress(len(partitions) - len(unfinished), len(partitions))

    # Given to this computation alone: as a context, a callback would reach other threads' too.
    callbacks = [*Callback.active, Callback(posttask=advance)._callback]
    total = results[0].compute(optimize_graph=False, callbacks=callbacks)
    if unfinished:  # a cluster makes no callbacks
        progress(1, 1)
    return total


def lazily(
    data: Any, function: Callable[[pd.DataFrame], Any], columns: Sequence[str] | None
) -> Any:
    """A Dask Series or frame of per-row results."""
    job = _Job(function)
    job.__dask_tokenize__ = partial(str, uuid4().hex)  # type: ignore[attr-defined]
    empty = np.zeros(0 if columns is None else (0, len(columns)))
    return data.map_partitions(job, meta=labelled(empty, data._meta.index, columns))


def embeds_rows(partitions: Sequence[Any]) -> bool:
    """Whether some partitions' tasks carry data, and not just the way to read it."""
    found = []

    class Search(pickle.Pickler):
        def persistent_id(self, item: Any) -> str | None:
            if isinstance(item, pd.Index):
                return "labels of columns"
            if isinstance(item, np.ndarray | pd.DataFrame | pd.Series):
                found.append(bool(item.size))
                return "data"
            is_table = library_of(item) in ("pyarrow", "polars") and hasattr(item, "shape")
            found.append(is_table or library_of(item) == "distributed")
            return "data" if found[-1] else None

    try:
        Search(io.BytesIO()).dump(partitions)
    except (pickle.PicklingError, AttributeError, TypeError):  # a closure, which may hold anything
        return True
    return any(found)
