"""Data as people bring it, turned into R's kinds of vector."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, listing, quoted
from glmkit.formulas.deparse import backticked
from glmkit.formulas.values import Columns, Logical, Value, label_of, labelled, short_text, text

# From pandas 3 a shallow copy is a safe snapshot: whichever frame is edited is copied first.
_COPY_ON_WRITE = int(pd.__version__.split(".")[0]) >= 3
_ALWAYS_COPIED = 2_000_000  # cells; a full copy also survives writes that go behind pandas' back
_FEW_ROWS = 200  # up to here, plain Python codes text faster than pandas can start to
_NUMBER_KINDS = ("integer", "floating", "mixed-integer-float", "decimal")
_TIME_KINDS = ("date", "datetime", "datetime64", "timedelta", "timedelta64", "period", "time")


def library_of(data: object) -> str:
    return type(data).__module__.partition(".")[0]


def is_lazy(data: object) -> bool:
    return library_of(data) in ("dask", "dask_expr") and hasattr(data, "npartitions")


def _polars_column(column: Any) -> Any:
    levels = getattr(column.dtype, "categories", None) if str(column.dtype)[:4] == "Enum" else None
    if levels is not None or str(column.dtype).startswith("Categorical"):
        return pd.Categorical(column.to_list(), None if levels is None else levels.to_list())
    return column.to_numpy()


def _from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    columns = {name: in_pandas_terms(values) for name, values in columns.items()}
    lengths = {name: len(v) for name, v in columns.items() if pd.api.types.is_list_like(v)}
    if len(set(lengths.values())) > 1:
        raise GlmkitError(
            f"variable lengths differ: {listing(f'{k} has {n}' for k, n in lengths.items())}. "
            "Give every column of the data the same number of values."
        )
    try:
        return pd.DataFrame(columns, index=None if lengths else [0], copy=True)
    except (ValueError, TypeError) as error:
        raise GlmkitError(f"The columns {quoted(columns)} do not make a table: {error}.") from None


def in_pandas_terms(data: Any) -> Any:
    """Polars and Arrow objects as pandas or NumPy ones; anything else as it is."""
    if library_of(data) == "polars" and hasattr(data, "get_columns"):
        return pd.DataFrame({column.name: _polars_column(column) for column in data.get_columns()})
    if library_of(data) == "polars" and hasattr(data, "to_numpy"):
        return _polars_column(data)
    if library_of(data) == "pyarrow":
        converted = data.to_pandas()
        return converted.array if converted.ndim == 1 else converted
    return data


def snapshot(data: Any, argument: str = "data") -> pd.DataFrame:
    """A frame that no later edit of `data` can change."""
    data = in_pandas_terms(data)
    if isinstance(data, pd.DataFrame):
        return data.copy(deep=not _COPY_ON_WRITE or data.size <= _ALWAYS_COPIED)
    if isinstance(data, Mapping):
        return _from_columns(data)
    if is_lazy(data):
        raise GlmkitError(
            f"Here '{argument}' must be in memory, not in Dask. Call .compute() on it."
        )
    cure = "Use a pandas, Polars, Arrow or Dask table, or a dict of columns."
    if isinstance(data, pd.Series):
        cure = "For one row write df.iloc[[0]], and for one column df[['x']]."
    elif hasattr(data, "collect"):
        cure = "Call .collect() on it first."
    raise GlmkitError(f"'{argument}' must be a table, not a {type(data).__name__}. {cure}")


def _date_error(name: str, example: object) -> GlmkitError:
    return GlmkitError(
        f"{backticked(name)} holds dates or times, such as {example}. Make it a number first, as "
        f"in (df[{name!r}] - df[{name!r}].min()).dt.days, or a factor with .astype('category')."
    )


def _from_series(column: pd.Series, name: str) -> Value:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        levels = [label_of(level) for level in dtype.categories.to_numpy(object)]
        return labelled(column.array.codes, levels, ordered=bool(dtype.ordered))
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return column.to_numpy(float) if dtype.kind == "f" else column.values
    if isinstance(dtype, pd.ArrowDtype) and hasattr(dtype.pyarrow_dtype, "index_type"):
        return _from_series(pd.Series(column.array.__arrow_array__().to_pandas()), name)
    if isinstance(dtype, pd.StringDtype) and len(column) <= _FEW_ROWS:
        return short_text(column.array.tolist())
    kind = "string" if isinstance(dtype, pd.StringDtype) else _kind_of(column)
    if kind in _TIME_KINDS:
        raise _date_error(name, next(iter(column.dropna()), "NaT"))
    if kind == "integer" and not column.hasnans and dtype.kind in "iu":
        return column.to_numpy(np.int64)
    if kind == "boolean" or kind in _NUMBER_KINDS:
        values = column.to_numpy(float, na_value=np.nan) if dtype.kind != "O" else _floats(column)
        return Logical(values) if kind == "boolean" else values
    if kind in ("complex", "bytes") or (kind == "mixed" and not all(map(_is_cell, column))):
        raise GlmkitError(
            f"invalid type for variable {backticked(name)}: it holds values such as "
            f"{column.dropna().iloc[0]!r}. Give one number, label or True/False for each row."
        )
    codes, distinct = column.array.factorize()
    return text(codes, [label_of(item) for item in distinct.tolist()])


def _is_cell(item: object) -> bool:
    return item is None or bool(pd.api.types.is_scalar(item))


def _floats(column: pd.Series) -> Any:
    return np.where(column.isna(), np.nan, column.to_numpy(object)).astype(float)


def _kind_of(column: pd.Series) -> str:
    kinds = {
        "b": "boolean",
        "i": "integer",
        "u": "integer",
        "f": "floating",
        "M": "date",
        "m": "time",
    }
    if column.dtype.kind in kinds:
        return kinds[column.dtype.kind]
    return str(pd.api.types.infer_dtype(column.dropna().to_numpy(object)))


def is_data(item: object) -> bool:
    """Whether a Python object can stand for a variable, unlike a function or a module."""
    plain = Real | np.generic | str | list | tuple | range | np.ndarray | Mapping
    tabular = pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray
    foreign = library_of(item) in ("polars", "pyarrow") and hasattr(item, "__len__")
    return isinstance(item, plain | tabular) or foreign


def as_value(given: Any, name: str) -> Value:
    """A number, list, array, Series or frame as an R vector or matrix."""
    given = in_pandas_terms(given)
    if isinstance(given, pd.Series):
        return _from_series(given, name)
    if isinstance(given, np.ndarray) and given.ndim == 2:
        return Columns.numbered(as_columns(pd.DataFrame(given), name).columns)
    if isinstance(given, pd.DataFrame):
        return as_columns(given, name)
    if isinstance(given, Mapping) or getattr(given, "ndim", 1) > 2 or is_lazy(given):
        raise GlmkitError(
            f"{backticked(name)} is a {type(given).__name__}, not a vector of values."
        )
    if not pd.api.types.is_list_like(given):
        given = [given.item() if isinstance(given, np.ndarray) else given]
    if (
        isinstance(given, list | tuple)
        and given
        and all(isinstance(r, list | tuple) for r in given)
    ):
        return Columns.numbered(as_columns(pd.DataFrame(given), name).columns)
    return _from_series(pd.Series(given), name)


def as_columns(frame: pd.DataFrame, name: str) -> Columns:
    values = [_from_series(column, name) for _, column in frame.items()]
    if not values or not all(isinstance(value, np.ndarray | Logical) for value in values):
        raise GlmkitError(
            f"{backticked(name)} is a table whose columns are not all numbers. Name a column, as "
            f"in {backticked(name)}$x, or pass the table as data=."
        )
    columns = tuple(np.asarray(getattr(value, "values", value), dtype=float) for value in values)
    return Columns(columns, tuple(map(str, frame.columns)))


class Table:
    """A frame whose columns are converted when first used."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self._values: dict[str, Value] = {}

    @cached_property
    def names(self) -> list[str]:
        return [str(name) for name in self.frame.columns.tolist()]

    def column(self, name: str) -> Value:
        if name not in self._values:
            if self.names.count(name) > 1:
                raise GlmkitError(
                    f"The data has {self.names.count(name)} columns named {name!r}. "
                    "Rename or drop all but one."
                )
            series = self.frame[self.frame.columns[self.names.index(name)]]
            self._values[name] = _from_series(series, name)
        return self._values[name]
