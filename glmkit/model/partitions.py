"""Rows kept in the partitions of a Dask frame. Each pass reads them afresh, one at a time."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import progress
from glmkit.base.errors import GlmkitError
from glmkit.base.merging import merge
from glmkit.base.types import Array
from glmkit.engine.blas import single_threaded_blas
from glmkit.engine.block import Block, typical_values
from glmkit.engine.passes import Rows, Task, on_block
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.frame import Frame, Request, read_frame
from glmkit.formulas.learning import Unlearned
from glmkit.formulas.syntax import Node, names_in
from glmkit.formulas.table import Table
from glmkit.formulas.variables import Census
from glmkit.model.recipe import Recipe, RowResult, labelled
from glmkit.model.sample import Sample
from glmkit.model.specification import Specification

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


def _only(data: Any, names: Iterable[str]) -> Any:
    """The frame with just these columns, so that the others are never read."""
    wanted = set(names)
    return data[
        [column for column in data.columns if str(column) in wanted] or list(data.columns[:1])
    ]


def _over(partitions: Sequence[Any], function: Callable[[pd.DataFrame], Any]) -> Any:
    """Merge a function's results in a fixed tree, so that the scheduler cannot change a digit."""
    import dask
    from dask.callbacks import Callback

    job = dask.delayed(_Job(function), name=None, pure=False)
    results = [job(partition) for partition in partitions]
    while len(results) > 1:
        groups = (results[i : i + _FAN_IN] for i in range(0, len(results), _FAN_IN))
        results = [dask.delayed(_merged, pure=False)(*group) for group in groups]

    def advance(key: Any, result: Any, graph: Any, state: Any, worker: Any) -> None:
        progress(len(state["finished"]), len(graph))

    progress(0, len(partitions))
    with Callback(posttask=advance):
        return results[0].compute(optimize_graph=False)


def lazily(
    data: Any, function: Callable[[pd.DataFrame], Any], columns: Sequence[str] | None
) -> Any:
    """A Dask Series or frame of per-row results."""
    from uuid import uuid4

    job = _Job(function)
    job.__dask_tokenize__ = partial(str, uuid4().hex)  # type: ignore[attr-defined]
    empty = np.zeros(0 if columns is None else (0, len(columns)))
    return data.map_partitions(job, meta=labelled(empty, data._meta.index, columns))


def on_new_partitions(
    recipe: Recipe, per_row: Any, columns: Sequence[str] | None, data: Any
) -> Any:
    recipe.new_block(data._meta.iloc[:0])  # a missing column is reported now, not when computed
    return lazily(
        _only(data, recipe.request.names), partial(recipe.on_new_rows, per_row, columns), columns
    )


@dataclass(frozen=True)
class _Reader:
    request: Request
    outside: Mapping[str, Any]
    state: dict[Hashable, Any]

    def scope(self, partition: pd.DataFrame) -> Scope:
        return Scope(Table(partition), self.outside, dict(self.state), partial=True)

    def unlearned(self, nodes: Sequence[Node], partition: pd.DataFrame) -> dict[Hashable, Any]:
        """This partition's share of the next summary that each expression needs."""
        scope, summaries = self.scope(partition), {}
        for node in nodes:
            try:
                scope.variable(node)
            except Unlearned as needed:
                summaries[needed.key] = needed.summary
        return summaries

    def frame(self, partition: pd.DataFrame) -> Frame:
        return read_frame(self.request, self.scope(partition))

    def census(self, partition: pd.DataFrame) -> tuple[Census, _Head | None]:
        scope = self.scope(partition)
        frame = read_frame(self.request, scope)
        return Census.of(frame, scope.warnings), _Head(frame) if len(frame) else None


class _Head:
    """The first few complete rows, from which the columns' centres are taken."""

    def __init__(self, frame: Frame) -> None:
        self.values = {
            name: value[np.arange(min(len(frame), 255))] for name, value in frame.values.items()
        }

    def __add__(self, later: _Head) -> _Head:
        return self


def _learn(reader: _Reader, data: Any) -> None:
    """Make passes until every level and transform is known. Each reads only what it needs."""
    empty = data._meta.iloc[:0]
    while pending := [x for x in reader.request.expressions if reader.unlearned([x], empty)]:
        columns = _only(data, (name for node in pending for name in names_in(node)))
        reader.state.update(_over(columns.to_delayed(), partial(reader.unlearned, pending)))
    scope = reader.scope(empty)
    for node in reader.request.expressions:  # keep what follows from the summaries, for new data
        scope.variable(node)
    reader.state.update(scope.state)


def _on_partition(reader: _Reader, recipe: Recipe, task: Task, partition: pd.DataFrame) -> Any:
    frame = reader.frame(partition)
    if not len(frame):
        return None
    block, warnings = recipe.block(frame)
    total = reduce(merge, (on_block(task, block, part) for part in block.slices()))
    return total, len(block), dict.fromkeys(warnings, 1)


def _row_result(reader: _Reader, recipe: Recipe, result: RowResult, partition: pd.DataFrame) -> Any:
    frame = reader.frame(partition)
    empty = Block(recipe.layout, [], [], np.zeros(0))
    return result.of(frame, recipe.block(frame)[0] if len(frame) else empty)


def _fingerprint(reader: _Reader, partition: pd.DataFrame) -> Array:
    """A sum that changes with the labels of the rows used, and with their places."""
    frame = reader.frame(partition)
    labels = pd.util.hash_pandas_object(frame.index).to_numpy()
    repeats = (
        pd.Series(0, frame.labels).groupby(level=0).cumcount()
        if not frame.labels.is_unique
        else None
    )
    if repeats is not None:
        labels = labels * (2 * repeats.to_numpy(np.uint64)[frame.positions] + 1)
    return np.array([labels.sum()])


class PartitionedSample(Sample, Rows):
    def __init__(self, spec: Specification) -> None:
        request = spec.request()
        self._reader = _Reader(request, spec.outside, {})
        _learn(self._reader, spec.data)
        self._data = _only(spec.data, request.names)
        census, head = _over(self._partitions, self._reader.census)
        self.recipe = Recipe.of(spec, request, self._reader.state, census, None)
        codes, numbers = self.recipe.design.encode(head.values)
        rows = np.zeros(len(next(iter(head.values.values()))))
        self.recipe.layout.centre = typical_values(Block(self.recipe.layout, codes, numbers, rows))
        self.rows, self.count = self, census.rows
        self.omitted, self.gaps, self.warnings = census.omitted, census.gaps, []

    @cached_property
    def _partitions(self) -> list[Any]:
        return list(self._data.to_delayed())

    @contextmanager
    def passes(self) -> Iterator[Callable[[Task], Any]]:
        def total(task: Task) -> Any:
            found = _over(self._partitions, partial(_on_partition, self._reader, self.recipe, task))
            result, count, warnings = found or (None, 0, {})
            if count != self.count:
                raise GlmkitError(
                    f"The data behind this model has changed: it had {self.count:,} complete rows "
                    f"and now has {count:,}. Fit again, on data that stays as it is."
                )
            self.warnings = list(warnings)
            return result

        with single_threaded_blas():
            yield total

    def per_row(self, result: RowResult) -> Any:
        return lazily(
            self._data, partial(_row_result, self._reader, self.recipe, result), result.columns
        )

    @cached_property
    def fingerprint(self) -> int:
        return int(_over(self._partitions, partial(_fingerprint, self._reader))[0])
