"""pandas Series and DataFrames that print as R's vectors and matrices do."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.printing import grid
from glmkit.printing.indexing import by_row_and_column, refuse_positions
from glmkit.printing.numbers import format_numbers

MOST_ENTRIES = 1000


def _is_plain(values: pd.Series) -> bool:
    return isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"


def cells_of(values: pd.Series, digits: int | None = None) -> list[str]:
    """One column's values as text."""
    if not _is_plain(values):
        return ["<NA>" if pd.isna(item) is True else str(item) for item in values]
    if values.dtype.kind == "f":
        return format_numbers(values.to_numpy(), digits)
    return [str(item).upper() for item in values.to_numpy()]


def _labels(index: pd.Index) -> list[str]:
    return [str(label) for label in index]


def frame_text(frame: pd.DataFrame, digits: int | None = None) -> str:
    """A frame as R prints a matrix or a data frame, cut short past 1,000 entries."""
    shown = frame.iloc[: max(1, MOST_ENTRIES // max(1, frame.shape[1]))]
    columns = [cells_of(column, digits) for _, column in shown.items()]
    text = grid.matrix(_labels(shown.index), _labels(shown.columns), columns)
    return text + _omitted(len(frame) - len(shown), "rows")


def _omitted(count: int, what: str) -> str:
    notice = f"\n [ reached the limit of {MOST_ENTRIES} entries -- omitted {count} {what} ]"
    return notice if count else ""


class Vector(pd.Series):
    """A Series that prints as a named vector does in R."""

    # Above a plain Series, so that `data["n"] * fitted(m)` is a Vector too.
    __pandas_priority__ = 3500

    @property
    def _constructor(self) -> type[Vector]:
        return Vector

    @property
    def _constructor_expanddim(self) -> type[Matrix]:
        return Matrix

    def __getitem__(self, key: Any) -> Any:
        refuse_positions((key,), [self.index])
        return super().__getitem__(key)

    def __repr__(self) -> str:
        if not _is_plain(self):
            return repr(pd.Series(self))
        if self.empty:
            return "numeric(0)"
        shown = self.iloc[:MOST_ENTRIES]
        text = grid.named_vector(_labels(shown.index), cells_of(shown))
        return text + _omitted(len(self) - len(shown), "entries")

    def to_frame(self, *args: Any, **kwargs: Any) -> pd.DataFrame:
        """The values as a plain DataFrame of one column."""
        return pd.Series(self).to_frame(*args, **kwargs)


def _joined(operation: Any) -> list[Any]:
    """The inputs of a merge or a concatenation, as pandas 2 and 3 pass them to __finalize__."""
    inputs = getattr(operation, "input_objs", None) or getattr(operation, "objs", None)
    return inputs or [operation.left, operation.right]


def _is_users_table(item: object) -> bool:
    return isinstance(item, pd.DataFrame) and not isinstance(item, Matrix)


class Matrix(pd.DataFrame):
    """A DataFrame that prints as a matrix does in R."""

    __pandas_priority__ = 4500

    @property
    def _constructor(self) -> type[Matrix]:
        return Matrix

    @property
    def _constructor_sliced(self) -> type[Vector]:
        return Vector

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple) and not isinstance(self.columns, pd.MultiIndex):
            return by_row_and_column(self, key)
        return super().__getitem__(key)

    def __finalize__(self, other: Any, method: str | None = None, **details: Any) -> Any:
        """Joined to a user's own table, the result is that user's table again."""
        if method in ("merge", "concat") and any(map(_is_users_table, _joined(other))):
            return pd.DataFrame(self)
        return super().__finalize__(other, method, **details)

    def __repr__(self) -> str:
        return frame_text(self)

    def _repr_html_(self) -> None:
        """Decline, so that a notebook shows R's text and not pandas' table."""

    def to_frame(self) -> pd.DataFrame:
        """The values as a plain DataFrame."""
        return pd.DataFrame(self, copy=True)


class AnnotatedMatrix(Matrix):
    """A matrix with R's attributes, which are in `attrs` and print below it until it is changed."""

    def __repr__(self) -> str:
        return "\n".join([frame_text(self), *(_attribute(k, v) for k, v in self.attrs.items())])


class DoubtfulVector(Vector):
    """Predictions with R's attribute "non-estim": the positions, from 1, of arbitrary ones."""

    def __repr__(self) -> str:
        places = np.array(self.attrs["non-estim"])
        named = Vector(places, self.index[places - 1])
        return f'{super().__repr__()}\nattr(,"non-estim")\n{named!r}'


def _attribute(name: str, value: Any) -> str:
    heading = f'attr(,"{name}")'
    if not isinstance(value, dict):
        return f"{heading}\n{grid.plain_vector(format_numbers(np.atleast_1d(value)))}"
    items = (
        f"{heading}${key if key.replace('.', '_').isidentifier() else f'`{key}`'}\n"
        + (f'[1] "{item}"' if isinstance(item, str) else repr(item))
        for key, item in value.items()
    )
    return f"{heading}\n" + "\n\n".join(items) + "\n"
