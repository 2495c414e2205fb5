"""A model's rows in memory."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data import trimming
from glmkit.data.design_info import DesignInfo, ResponseReader
from glmkit.data.results import PerRow, RowResult, in_r_manner, padding_of
from glmkit.data.rows import ModelRows
from glmkit.data.source import LeftOut, Source
from glmkit.engine.block import Block
from glmkit.engine.passes import MemoryRows, Task
from glmkit.formulas.frame import Frame, read_frame
from glmkit.formulas.libraries import is_lazy
from glmkit.formulas.syntax import Name, names_in
from glmkit.formulas.values import Columns, Factor, to_pandas
from glmkit.formulas.variables import Census


class RowsInMemory(ModelRows):
    def __init__(self, source: Source, read_response: ResponseReader | None = None) -> None:
        scope = source.scope()
        frame = read_frame(source.request(), scope)
        census = Census.of(frame, scope.warnings)
        self.source, self.count = source, len(frame)
        self.info = DesignInfo.of(source, scope.state, census, frame, read_response)
        block, self.warnings = self.info.block(frame)
        self.info.centre_on(block)
        own = LeftOut(census.omitted, census.gaps, padding_of(frame, source.na_action))
        self.left_out = source.left_out or own
        self._frame, self._blocks = frame, MemoryRows(block)

    def over_frames(self, task: Callable[[Frame, Block], Any]) -> Any:
        return task(self.frame, self.block)

    def with_info(self, info: DesignInfo) -> RowsInMemory:
        rows = copy.copy(self)
        rows.info, rows._blocks = info, MemoryRows(info.block(self._frame)[0])
        return rows

    def has_unequal_weights(self) -> bool:
        return bool(np.ptp(self.block.prior))

    def join_blocks(self) -> None:
        self._blocks.join_blocks()

    def verify(self) -> None:
        if self.source.table:
            self.source.table.verify()

    @property
    def frame(self) -> Frame:
        self.verify()
        return self._frame

    @property
    def block(self) -> Block:
        self.verify()
        return self._blocks.rows

    @contextmanager
    def passes(self) -> Iterator[Callable[[Task], Any]]:
        self.verify()
        with self._blocks.passes() as total:
            yield total

    def gather(self, per_row: PerRow) -> Array:
        self.verify()
        return self._blocks.gather(per_row)

    def per_row(self, result: RowResult) -> Any:
        return in_r_manner(result.of(self.block, self._frame.index, self.left_out.padding))

    def labelled(self, values: Array, columns: Sequence[str] | None = None) -> Any:
        """As `per_row`, for values that are already worked out."""
        result = RowResult(np.asarray, columns)
        padding = self.left_out.padding
        return in_r_manner(result.arranged(values, self.block, self._frame.index, padding))

    def fitted_only(self) -> RowsInMemory:
        trimmed = copy.copy(self)
        trimmed.source, trimmed.info, trimmed._frame = trimming.to_fitted_rows(
            self.source, self.info, self.frame, self.left_out
        )
        trimmed.left_out = trimmed.source.left_out or self.left_out
        return trimmed

    def model_frame(self) -> pd.DataFrame:
        """The evaluated variables. A matrix takes a column for each of its own."""
        columns: dict[str, Any] = {}
        for name, value in self.frame.values.items():
            if isinstance(value, Columns):
                several = len(value.columns) > 1
                for suffix, column in zip(value.names, value.columns, strict=True):
                    columns[f"{name}.{suffix or len(columns)}" if several else name] = column
            elif isinstance(value, Factor):
                columns[name] = to_pandas(value.with_levels(self.info.variables[name].levels))
            else:
                columns[name] = to_pandas(value)
        return pd.DataFrame(columns, index=self.frame.index.copy(), copy=True)

    def predictor_rows(self) -> pd.DataFrame:
        """The columns from which predictions for the rows used could be made again."""
        return self.source_rows(
            name for node in self.info.predictors.values() for name in names_in(node)
        )

    def source_rows(self, names: Iterable[str]) -> pd.DataFrame:
        """The named variables as they were given, where they have a value for each row."""
        frame = self.frame
        scope = self.source.scope()
        table = self.source.table
        columns = {}
        for name in names:
            if table and name in table.names:
                value = table.column(name)
            elif name in self.source.outside and not isinstance(self.source.outside[name], dict):
                value = scope.variable(Name(name))
            else:
                continue
            if len(value) == len(frame.labels) and not isinstance(value, Columns):
                columns[name] = to_pandas(value[frame.positions])
        return pd.DataFrame(columns, index=frame.index)


def in_memory(rows: ModelRows, purpose: str) -> RowsInMemory:
    if isinstance(rows, RowsInMemory):
        return rows
    raise rows.not_in_memory(purpose)


def refuse_partitions(source: Source) -> None:
    if is_lazy(source.table):
        raise GlmkitError(
            "This kind of model needs all rows in memory, and not a Dask frame. Fit on "
            "data.compute()."
        )
