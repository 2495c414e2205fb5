"""The table that a formula reads, kept as it was at the fit."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import first_time
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.alignment import by_label
from glmkit.formulas.columns import as_value, from_series
from glmkit.formulas.libraries import as_frame, frozen
from glmkit.formulas.values import Value

# From pandas 3, whichever of two frames that share memory is edited is copied first.
_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3
_SHARED_FROM_CELLS, _SHARED_FROM_ROWS = 2_000_000, 20_000
_CHECKSUM_LANES = 1021  # a prime, so that no pattern in the rows falls into step with it


def _checksum(values: Array) -> int:
    """A sum of the bits that changes with the values and their order, at the speed of memory."""
    bits = values.view(f"u{values.itemsize}")
    # The last values are kept whole: they show a change of every sign, which sums can cancel.
    summed = (len(bits) - 1) // _CHECKSUM_LANES * _CHECKSUM_LANES
    lanes = bits[:summed].reshape(-1, _CHECKSUM_LANES).sum(axis=0, dtype=np.uint64)
    return hash((lanes.tobytes(), bits[summed:].tobytes()))


class DataTable:
    """A frame whose columns are converted when first used."""

    def __init__(self, frame: pd.DataFrame, matrices: Mapping[str, Any] | None = None) -> None:
        self.frame = frame
        self.matrices = matrices or {}  # a dict may hold these beside its columns
        self._labels = frame.columns.tolist()
        self._values: dict[int, Value] = {}
        self._shared: dict[int, tuple[Array, int]] = {}  # a column's numbers, and their checksum

    @classmethod
    def of(cls, data: Any, argument: str = "data") -> DataTable:
        """A table for use at once, which may share the memory of `data`."""
        if isinstance(data, DataTable):
            return data
        if not isinstance(data, Mapping):
            return cls(as_frame(data, argument))
        matrices = {str(k): frozen(v) for k, v in data.items() if getattr(v, "ndim", 1) == 2}
        columns = {name: values for name, values in data.items() if str(name) not in matrices}
        if matrices and not columns:
            return cls(pd.DataFrame(index=range(len(next(iter(matrices.values()))))), matrices)
        return cls(as_frame(columns, argument), matrices)

    @classmethod
    def snapshot(cls, data: Any) -> DataTable:
        """A table that no later edit of `data` changes unnoticed.

        A large frame's plain numbers are not copied. pandas keeps its own edits off them, and a
        checksum shows any that goes beneath it, as through the array that the frame was made of.
        """
        if isinstance(data, Mapping):
            return cls.of(data)  # making a frame of columns copies them
        frame = as_frame(data)
        is_large = len(frame) >= _SHARED_FROM_ROWS and frame.size > _SHARED_FROM_CELLS
        if not (is_large and _COPY_ON_WRITE):
            return cls(frame.copy())
        table = cls(frame.copy(deep=False))
        for place, (_, column) in enumerate(frame.items()):
            dtype = column.dtype
            if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and dtype.itemsize <= 8:
                table._shared[place] = column.values, _checksum(column.values)
                first_time((table, place))
            else:
                table.frame.isetitem(place, column.copy())
        return table

    def __len__(self) -> int:
        return len(self.frame)

    def __bool__(self) -> bool:
        return True  # a table of no rows is still a table

    @cached_property
    def names(self) -> list[str]:
        return [*map(str, self._labels), *self.matrices]

    def _verify(self, place: int) -> None:
        if place in self._shared and first_time((self, place)):
            values, checksum = self._shared[place]
            if _checksum(values) != checksum:
                raise GlmkitError(
                    f"The data behind this model has changed: the array under its column "
                    f"{self.names[place]!r} was written in place after the fit. Fit again, and "
                    "pass data.copy() if the array will be written again."
                )

    def verify(self, everything: bool = False) -> None:
        """Refuse if a column that has been read, or any at all, is no longer as it was."""
        for place in list(self._shared if everything else self._values):
            self._verify(place)

    def series(self, name: str) -> pd.Series:
        if self.names.count(name) > 1:
            raise GlmkitError(
                f"The data has {self.names.count(name)} columns named {name!r}. "
                "Rename or drop all but one."
            )
        place = self.names.index(name)
        self._verify(place)
        return self.frame[self._labels[place]]

    def column(self, name: str) -> Value:
        if name in self.matrices:
            matrix = self.matrices[name]
            if isinstance(matrix, pd.DataFrame) and len(self.frame.columns):
                matrix = by_label(matrix, self.frame.index, name)
            return as_value(matrix, name)
        place = self.names.index(name)
        self._verify(place)
        if place not in self._values:
            self._values[place] = from_series(self.series(name), name)
        return self._values[place]
