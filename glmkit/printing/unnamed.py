"""The axes of a matrix that have no names, and so meet others by position."""

from __future__ import annotations

from typing import Any

import pandas as pd

from glmkit.printing import grid


class UnnamedRows(pd.Index):
    """R's [1,], [2,] ... They only stand for positions, so they match any labels that are as many.

    pandas asks `equals` before it lines anything up by label. That makes ``d["x"] = column`` and
    ``y @ X`` go by position, though the code that runs there is pandas' own.
    """

    @classmethod
    def of(cls, count: int) -> UnnamedRows:
        # With an extension type, a plain index leaves the question of equality to this one.
        return cls._simple_new(pd.array(grid.row_positions(count), dtype="string[python]"))

    def equals(self, other: Any) -> bool:
        if isinstance(other, pd.Index) and not is_unnamed(other):
            return len(other) == len(self)
        return bool(super().equals(other))

    def identical(self, other: Any) -> bool:
        return self.equals(other)

    def astype(self, dtype: Any, copy: bool = True) -> pd.Index:
        """pandas casts without a copy to pool the labels of two axes, and this one brings none."""
        return pd.Index(list(self) if copy else [], dtype=dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return UnnamedRows.of, (len(self),)


def is_unnamed(axis: pd.Index) -> bool:
    """Whether an axis has only R's marks of position, as rows or as columns."""
    return len(axis) > 0 and all(map(_is_mark, (axis[0], axis[-1])))


def _is_mark(label: object) -> bool:
    return isinstance(label, str) and grid.POSITION_MARK.fullmatch(label) is not None


def unnamed_axis(size: int, axis: int) -> pd.Index:
    return UnnamedRows.of(size) if axis == 0 else pd.Index(grid.column_positions(size))


def as_axis(labels: pd.Index, axis: int) -> pd.Index:
    """Labels for the rows or for the columns: the same, or that side's marks of position."""
    return unnamed_axis(len(labels), axis) if is_unnamed(labels) else labels
