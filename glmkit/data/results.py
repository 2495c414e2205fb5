"""Results with a value for each row, under the data's own labels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from glmkit.base.types import Array
from glmkit.data.design_info import DesignInfo
from glmkit.data.source import Padding
from glmkit.engine.block import Block
from glmkit.engine.passes import MemoryRows
from glmkit.formulas.frame import Frame
from glmkit.formulas.table import DataTable
from glmkit.printing.arrays import Matrix, Vector

PerRow: TypeAlias = Callable[[Block], Array]


def gathered(block: Block, per_row: PerRow, columns: Sequence[str] | None) -> Array:
    if not len(block):
        return np.zeros(0 if columns is None else (0, len(columns)))
    return MemoryRows(block).gather(per_row)


def padded(values: Array, complete: Array | None, fill: float = np.nan) -> Array:
    if complete is None:
        return values
    full = np.full((len(complete), *values.shape[1:]), fill, dtype=float)
    full[complete] = values
    return full


def labelled(values: Array, index: pd.Index, columns: Sequence[str] | None) -> Any:
    """A plain Series or DataFrame, with an index of its own."""
    if columns is None:
        return pd.Series(values, index=index.copy(), copy=False)
    return pd.DataFrame(values, index=index.copy(), columns=list(columns), copy=False)


def in_r_manner(result: Any) -> Any:
    """A plain Series or DataFrame as one that prints as in R."""
    return Vector(result, copy=False) if isinstance(result, pd.Series) else Matrix(result)


def padding_of(frame: Frame, na_action: str) -> Padding | None:
    if na_action != "na.exclude" or frame.complete is None:
        return None
    labels = frame.labels if frame.chosen is None else frame.labels[frame.chosen]
    return Padding(labels, frame.complete)


@dataclass(frozen=True)
class RowResult:
    """A value, or a row of `columns`, for each row of a model."""

    per_row: PerRow
    columns: Sequence[str] | None = None
    fill: float | None = np.nan  # for the rows that na_exclude left out; None leaves them out
    weighted_only: bool = False  # whether rows of no weight are left out, as in R's diagnostics

    def of(self, block: Block, index: pd.Index, padding: Padding | None) -> Any:
        values = gathered(block, self.per_row, self.columns)
        return self.arranged(values, block, index, padding)

    def arranged(
        self, values: Array, block: Block, index: pd.Index, padding: Padding | None
    ) -> Any:
        shown = block.prior > 0 if self.weighted_only and block.weights is not None else None
        if self.fill is not None and padding:
            values = padded(values, padding.complete, self.fill)
            index = padding.labels
            shown = None if shown is None else padded(shown, padding.complete, 1) > 0
        if shown is not None:
            values, index = values[shown], index[shown]
        return labelled(values, index, self.columns)

    def on_new_rows(self, info: DesignInfo, data: pd.DataFrame | DataTable) -> Any:
        """The result for each row of new data, missing where the row is incomplete."""
        table = DataTable.of(data)
        block, complete = info.new_block(table)
        values = padded(gathered(block, self.per_row, self.columns), complete)
        return labelled(values, table.frame.index, self.columns)
