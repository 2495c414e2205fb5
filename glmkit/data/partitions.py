"""Rows kept in the partitions of a Dask frame. Each pass reads them afresh, one at a time."""

from __future__ import annotations

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import first_time
from glmkit.base.errors import GlmkitError
from glmkit.base.merging import merge
from glmkit.base.types import Array
from glmkit.data import dask_tasks, fingerprints, trimming
from glmkit.data.dask_tasks import lazily, only
from glmkit.data.design_info import DesignInfo, ResponseReader
from glmkit.data.results import RowResult, padding_of
from glmkit.data.rows import AbsentRows, ModelRows
from glmkit.data.source import LeftOut, Source
from glmkit.engine.blas import single_threaded_blas
from glmkit.engine.block import ROWS_FOR_CENTRE, Block
from glmkit.engine.passes import Task
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.frame import Frame, Request, read_frame
from glmkit.formulas.learning import Unlearned
from glmkit.formulas.syntax import Node, names_in
from glmkit.formulas.table import DataTable
from glmkit.formulas.variables import Census


def on_new_partitions(info: DesignInfo, result: RowResult, data: Any) -> Any:
    info.new_block(data._meta.iloc[:0])  # a missing column is reported now, not when computed
    return lazily(only(data, info.request.names), partial(result.on_new_rows, info), result.columns)


@dataclass(frozen=True)
class _Reader:
    request: Request
    outside: Mapping[str, Any]
    learned: dict[Hashable, Any]

    def scope(self, partition: pd.DataFrame) -> Scope:
        return Scope(DataTable(partition), self.outside, dict(self.learned), partial=True)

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
        self.rows = min(len(frame), ROWS_FOR_CENTRE)
        self.values = {name: value[np.arange(self.rows)] for name, value in frame.values.items()}

    def __add__(self, later: _Head) -> _Head:
        return self


def _learn(reader: _Reader, data: Any) -> None:
    """Make passes until every level and transform is known. Each reads only what it needs."""
    empty = data._meta.iloc[:0]
    while pending := [x for x in reader.request.expressions if reader.unlearned([x], empty)]:
        columns = only(data, (name for node in pending for name in names_in(node)))
        reader.learned.update(
            dask_tasks.over(columns.to_delayed(), partial(reader.unlearned, pending))
        )
    scope = reader.scope(empty)
    for node in reader.request.expressions:  # keep what follows from the summaries, for new data
        scope.variable(node)
    reader.learned.update(scope.state)


def _on_partition(reader: _Reader, info: DesignInfo, task: Task, partition: pd.DataFrame) -> Any:
    """The task's result, the count and the fingerprint of the rows, and any warnings."""
    frame = reader.frame(partition)
    if not len(frame):
        return None
    block, warnings = info.block(frame)
    parts = (block[rows] for rows in block.slices())
    total, fingerprint = reduce(merge, ((task(x), fingerprints.of_block(x)) for x in parts))
    return total, len(block), fingerprint, dict.fromkeys(warnings, 1)


def _on_frame(
    reader: _Reader, info: DesignInfo, task: Callable[[Frame, Block], Any], partition: pd.DataFrame
) -> Any:
    frame = reader.frame(partition)
    return task(frame, info.block(frame)[0]) if len(frame) else None


def _row_result(
    reader: _Reader, info: DesignInfo, result: RowResult, na_action: str, partition: pd.DataFrame
) -> Any:
    frame = reader.frame(partition)
    block = info.block(frame)[0] if len(frame) else Block(info.layout, [], [], np.zeros(0))
    return result.of(block, frame.index, padding_of(frame, na_action))


def _fingerprint_of_columns(reader: _Reader, names: list[str], partition: pd.DataFrame) -> Array:
    used = partition.iloc[reader.frame(partition).positions]
    return fingerprints.of_table(used.rename(columns=str)[names])


class PartitionedRows(ModelRows):
    def __init__(self, source: Source, read_response: ResponseReader | None = None) -> None:
        request = source.request()
        self.source, self.warnings = source, []
        self._reader = _Reader(request, source.outside, dict(source.learned))
        _learn(self._reader, source.table)
        census, head = dask_tasks.over(self._partitions, self._reader.census)
        self.info = DesignInfo.of(source, self._reader.learned, census, None, read_response)
        self.info.centre_on(self.info.predictor_block(head.values, head.rows))
        self.count = census.rows
        self.left_out = LeftOut(census.omitted, census.gaps)
        self._fingerprint: int | None = None  # from the first pass

    @cached_property
    def _columns(self) -> Any:
        return only(self.source.table, self._reader.request.names)

    @cached_property
    def _partitions(self) -> list[Any]:
        return list(self._columns.to_delayed())

    def _total(self, task: Task) -> Any:
        on_partition = partial(_on_partition, self._reader, self.info, task)
        found = dask_tasks.over(self._partitions, on_partition)
        result, count, (fingerprint,), warnings = found or (None, 0, [0], {})
        if self._fingerprint is None:
            self._fingerprint, self.warnings = fingerprint, list(warnings)
        if (count, fingerprint) != (self.count, self._fingerprint):
            change = f"it had {self.count:,} complete rows and now has {count:,}"
            raise GlmkitError(
                "The data behind this model has changed: "
                f"{change if count != self.count else 'its rows hold other values'}. Fit again, "
                "on data that stays as it is."
            )
        first_time(self)
        return result

    @contextmanager
    def passes(self) -> Iterator[Callable[[Task], Any]]:
        with single_threaded_blas():
            yield self._total

    def over_frames(self, task: Callable[[Frame, Block], Any]) -> Any:
        return dask_tasks.over(self._partitions, partial(_on_frame, self._reader, self.info, task))

    def with_info(self, info: DesignInfo) -> PartitionedRows:
        rows = copy.copy(self)
        rows.info, rows._fingerprint = info, None
        return rows

    def verify(self) -> None:
        if first_time(self):
            self.total(len)

    def per_row(self, result: RowResult) -> Any:
        self.verify()
        of_partition = partial(_row_result, self._reader, self.info, result, self.source.na_action)
        return lazily(self._columns, of_partition, result.columns)

    def fingerprint(self, names: Iterable[str], table: Any = None) -> int:
        """Of some columns on the rows that are used, or that would be in another table."""
        names = sorted(names)
        table = self.source.table if table is None else table
        partitions = only(table, [*names, *self._reader.request.names]).to_delayed()
        return int(
            dask_tasks.over(partitions, partial(_fingerprint_of_columns, self._reader, names))[0]
        )

    def fitted_only(self) -> ModelRows:
        """The way to read the columns is kept, but no rows that Dask holds in memory."""
        import dask.dataframe as dd

        source, info = trimming.needed_only(self.source, self.info)
        if dask_tasks.embeds_rows(self._partitions):
            return AbsentRows(replace(source, table=None), info, self.count, self.left_out)
        # The subset is applied at each reading, and so needs its own variables.
        names = self._reader.request.names
        outside = {k: v for k, v in self.source.outside.items() if k in names or callable(v)}
        table = dd.from_delayed(self._partitions, self._columns._meta, verify_meta=False)
        trimmed = copy.copy(self)
        trimmed.source = replace(source, table=table, outside=outside)
        trimmed.info, trimmed._columns = info, table
        trimmed._reader = replace(self._reader, outside=outside)
        return trimmed
