"""pandas Series and DataFrames that print as R's vectors and matrices do."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import wraps
from typing import Any

import numpy as np
import pandas as pd

from glmkit.printing import grid
from glmkit.printing.arithmetic import (
    OF_COLUMNS,
    product,
    relabelled_alike,
    spread_over,
    without_overflow,
)
from glmkit.printing.assigning import Widening, assign_cells, make_room
from glmkit.printing.escaping import escaped, latex_text, markdown_text
from glmkit.printing.indexing import cell_places, refuse_positions
from glmkit.printing.numbers import format_numbers
from glmkit.printing.unnamed import as_axis, is_unnamed, unnamed_axis

MOST_ENTRIES = 1000


def _is_plain(values: pd.Series) -> bool:
    return isinstance(values.dtype, np.dtype) and values.dtype.kind in "biuf"


def cells_of(values: pd.Series, digits: int | None = None) -> list[str]:
    """One column's values as text."""
    if values.dtype == "boolean":
        return ["NA" if item is pd.NA else str(item).upper() for item in values]
    if values.dtype.kind == "M":
        return values.astype(str).where(values.notna(), "<NA>").tolist()
    if not _is_plain(values):
        return ["<NA>" if pd.isna(item) is True else str(item) for item in values]
    if values.dtype.kind == "f":
        return format_numbers(values.to_numpy(), digits)
    return [str(item).upper() for item in values.to_numpy()]


def _labels(index: pd.Index) -> list[str]:
    if isinstance(index, pd.MultiIndex):
        return [".".join(map(str, label)) for label in index]
    return [str(label) for label in index]


def frame_text(frame: pd.DataFrame, digits: int | None = None) -> str:
    """A frame as R prints a matrix or a data frame, cut short past 1,000 entries."""
    shown = frame.iloc[: max(1, MOST_ENTRIES // max(1, frame.shape[1]))]
    columns = [cells_of(column, digits) for _, column in shown.items()]
    rows, headings = (_labels(as_axis(labels, axis)) for axis, labels in enumerate(shown.axes))
    text = grid.matrix(rows, headings, columns)
    return text + omitted(len(frame) - len(shown), "rows")


def omitted(count: int, what: str, limit: int = MOST_ENTRIES) -> str:
    notice = f"\n [ reached the limit of {limit} entries -- omitted {count} {what} ]"
    return notice if count else ""


_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "and", "or")
_COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")


def _operator(name: str, is_reflected: bool) -> Callable[[Any, Any], Any]:
    """pandas' own operator, on operands that have been made to meet."""
    special = f"__r{name}__" if is_reflected else f"__{name}__"

    can_overflow = name in ("mul", "pow")

    def by_pandas(own: Any, other: Any) -> Any:
        return getattr(super(_LikeR, own), special)(other)

    def method(self: Any, other: Any) -> Any:
        if getattr(other, "__pandas_priority__", 0) > self.__pandas_priority__ and (
            np.ndim(other) > self.ndim
        ):
            return NotImplemented
        own, other = self._met(other, is_reflected)
        if isinstance(own, _LikeR):
            return (
                without_overflow(by_pandas, own, other) if can_overflow else by_pandas(own, other)
            )
        plain = getattr(operator, f"__{name}__")
        return plain(other, own) if is_reflected else plain(own, other)

    return method


def _from_product(values: Any, labels: list[pd.Index | None]) -> Any:
    """A vector with no names is a plain array."""
    if len(labels) == 2:
        axes = [unnamed_axis(values.shape[j], j) if x is None else x for j, x in enumerate(labels)]
        return Matrix(values, *axes)
    is_named = labels and labels[0] is not None and not is_unnamed(labels[0])
    return Vector(values, labels[0]) if is_named else values


def _widening(indexer: str) -> Any:
    return property(lambda self: Widening(getattr(super(_LikeR, self), indexer)))


class _LikeR:
    """What vectors and matrices share: R's arithmetic, products and assignment, and safe export."""

    def _met(self, other: Any, is_reflected: bool) -> tuple[Any, Any]:
        raise NotImplementedError

    def __matmul__(self, other: Any) -> Any:
        return _from_product(*product(self, other))

    def __rmatmul__(self, other: Any) -> Any:
        return _from_product(*product(other, self))

    dot = __matmul__

    def prod(self: Any, *args: Any, **options: Any) -> Any:
        """In doubles, as in R."""
        is_whole = np.asarray(self).dtype.kind in "iu"
        return super(_LikeR, self.astype(float) if is_whole else self).prod(*args, **options)  # type: ignore[misc]

    def __float__(self: Any) -> float:
        if np.size(self) != 1:
            raise TypeError(f"float() needs one number, and there are {np.size(self)}.")
        return float(np.asarray(self).item())

    loc, iloc, at, iat = map(_widening, ("loc", "iloc", "at", "iat"))

    def to_latex(self, *args: Any, **options: Any) -> Any:
        """As pandas', but that labels and text are escaped unless `escape` is given."""
        frame = pd.DataFrame(self)
        frame = frame if "escape" in options else escaped(frame, latex_text)
        return frame.to_latex(*args, **{"escape": False, **options})

    def to_markdown(self, *args: Any, **options: Any) -> Any:
        """As pandas', with labels and text escaped."""
        return escaped(pd.DataFrame(self), markdown_text).to_markdown(*args, **options)


for _name in (*_ARITHMETIC, *_COMPARISONS):
    setattr(_LikeR, f"__{_name}__", _operator(_name, is_reflected=False))
for _name in _ARITHMETIC:
    setattr(_LikeR, f"__r{_name}__", _operator(_name, is_reflected=True))


class Vector(_LikeR, pd.Series):
    """A Series that prints as a named vector does in R."""

    __hash__ = None  # type: ignore[assignment]

    def _met(self, other: Any, is_reflected: bool) -> tuple[Any, Any]:
        """A vector of one number acts as that number."""
        one_other = isinstance(other, Vector) and len(other) == 1
        if one_other and not (is_reflected and len(self) == 1):
            return self, other.iloc[0]
        if len(self) == 1 and pd.api.types.is_list_like(other) and (len(other) != 1 or one_other):
            is_pandas = isinstance(other, pd.Series | pd.DataFrame)
            return self.iloc[0], other if is_pandas else np.asarray(other)
        return relabelled_alike(self, other) if isinstance(other, pd.Series) else (self, other)

    @property
    def _constructor(self) -> type[Vector]:
        return Vector

    @property
    def _constructor_expanddim(self) -> type[Matrix]:
        return Matrix

    def __getitem__(self, key: Any) -> Any:
        refuse_positions((key,), [self.index])
        return super().__getitem__(key)

    def __setitem__(self, key: Any, given: Any) -> None:
        refuse_positions((key,), [self.index])
        make_room(self, given)
        super().__setitem__(key, given)

    def __repr__(self) -> str:
        if not _is_plain(self):
            return repr(pd.Series(self))
        if self.empty:
            return "numeric(0)"
        shown = self.iloc[:MOST_ENTRIES]
        if is_unnamed(self.index):
            text = grid.plain_vector(cells_of(shown))
        else:
            text = grid.named_vector(_labels(shown.index), cells_of(shown))
        return text + omitted(len(self) - len(shown), "entries")

    def to_frame(self, *args: Any, **kwargs: Any) -> pd.DataFrame:
        """The values as a plain DataFrame of one column."""
        return pd.Series(self).to_frame(*args, **kwargs)


def _joined(operation: Any) -> list[Any]:
    """The inputs of a merge or a concatenation, as pandas 2 and 3 pass them to __finalize__."""
    inputs = getattr(operation, "input_objs", None) or getattr(operation, "objs", None)
    return inputs or [operation.left, operation.right]


def _is_users_table(item: object) -> bool:
    return isinstance(item, pd.DataFrame) and not isinstance(item, Matrix)


class Matrix(_LikeR, pd.DataFrame):
    """A DataFrame that prints as a matrix does in R."""

    __hash__ = None  # type: ignore[assignment]

    def _met(self, other: Any, is_reflected: bool) -> tuple[Any, Any]:
        if isinstance(other, pd.DataFrame):
            pair = (other, self) if is_reflected else (self, other)
            return relabelled_alike(*pair)[:: -1 if is_reflected else 1]
        if not pd.api.types.is_list_like(other) or np.ndim(other) != 1:
            return self, other
        if self.size == 1 < len(other):  # such as y'y, as a divisor
            return float(self), other
        return self, spread_over(self, other)

    @property
    def _constructor(self) -> type[Matrix]:
        return Matrix

    @property
    def _constructor_sliced(self) -> type[Vector]:
        return Vector

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, tuple) and not isinstance(self.columns, pd.MultiIndex):
            return self.iloc[cell_places(self, key)]
        if isinstance(key, np.ndarray) and key.ndim == 2:  # a mask's cells, column by column
            return self.to_numpy().T[key.T]
        refuse_positions((slice(None), key), self.axes)
        return super().__getitem__(key)

    def __setitem__(self, key: Any, given: Any) -> None:
        if isinstance(key, tuple) and not isinstance(self.columns, pd.MultiIndex):
            return assign_cells(self, key, given)
        if self.columns.inferred_type == "string":
            refuse_positions((slice(None), key), self.axes)
        if np.ndim(key) == 2 or np.asarray(key).dtype == bool:  # a mask
            make_room(self, given)
        return super().__setitem__(key, given)

    def transpose(self, *args: Any, **options: Any) -> Any:
        turned = super().transpose(*args, **options)
        turned.index, turned.columns = as_axis(turned.index, 0), as_axis(turned.columns, 1)
        return turned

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


def _margin(name: str) -> Callable[..., Any]:
    """pandas' summary of each row or each column, made to remember which it is of."""

    @wraps(getattr(pd.DataFrame, name))
    def method(self: Matrix, *args: Any, **options: Any) -> Any:
        found = getattr(super(Matrix, self), name)(*args, **options)
        if not isinstance(found, Vector):
            return found
        if options.get("axis", args[0] if args else 0) in (1, "columns"):
            return found.set_axis(self.index)
        found.attrs[OF_COLUMNS] = True
        return found

    return method


for _name in ("sum", "prod", "mean", "median", "min", "max", "std", "var", "any", "all", "apply"):
    setattr(Matrix, _name, _margin(_name))


class RFrame(Matrix):
    """What R would call a data frame, printed as R prints one. Its columns are plain Series."""

    @property
    def _constructor(self) -> type[RFrame]:
        return RFrame

    @property
    def _constructor_sliced(self) -> Any:
        return pd.Series


class Strings(list[str]):
    """A list that prints as R's character vector."""

    def __repr__(self) -> str:
        quoted = [grid.in_quotes(text) for text in self[:MOST_ENTRIES]]
        width = max(map(grid.text_width, quoted), default=0)
        text = grid.plain_vector([grid.pad(text, width, right=False) for text in quoted])
        return text + omitted(len(self) - len(quoted), "entries") if self else "character(0)"


def is_data_frame(item: object) -> bool:
    """Whether R would take a table for a data frame, and not for a matrix."""
    return isinstance(item, RFrame) or _is_users_table(item)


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


class ClassedVector(Vector):
    """A vector that prints R's attribute "class" below it."""

    def __repr__(self) -> str:
        return f'{super().__repr__()}\nattr(,"class")\n[1] "{self.attrs["class"]}"'


class HeadedFrame(RFrame):
    """A frame that prints below the lines in `attrs["heading"]`, with its gaps blank."""

    def __repr__(self) -> str:
        columns = [
            ["" if gap else cell for cell, gap in zip(cells_of(column), column.isna(), strict=True)]
            for _, column in self.items()
        ]
        return f"{self.attrs['heading']}\n{grid.matrix(_labels(self.index), list(self), columns)}"

    def copy(self, deep: bool = True) -> HeadedFrame:
        return HeadedFrame(super().copy(deep)).__finalize__(self)


def _attribute(name: str, value: Any) -> str:
    heading = f'attr(,"{name}")'
    if isinstance(value, Vector):
        return f"{heading}\n{value!r}"
    if not isinstance(value, dict):
        return f"{heading}\n{grid.plain_vector(format_numbers(np.atleast_1d(value)))}"
    items = (
        f"{heading}${key if key.replace('.', '_').isidentifier() else f'`{key}`'}\n"
        + (f'[1] "{item}"' if isinstance(item, str) else repr(item))
        for key, item in value.items()
    )
    return f"{heading}\n" + "\n\n".join(items) + "\n"


def _item_text(item: Any) -> str:
    if item is None:
        return "NULL"
    if isinstance(item, int | float | np.ndarray) and np.ndim(item) < 2:
        values = pd.Series(np.atleast_1d(item))
        return grid.plain_vector(cells_of(values)) if len(values) else "numeric(0)"
    return repr(item)


class RList(dict[str, Any]):
    """A dict that prints as R's named list. R's x$name is x.name or x["name"]."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"The list has no {name!r}. It has {list(self)}.")
        return self[name]

    def __repr__(self) -> str:
        parts = []
        for name, item in self.items():
            key = name if name.replace(".", "_").isidentifier() else f"`{name}`"
            parts.append(f"${key}\n{_item_text(item)}\n")
        return "\n".join(parts)
