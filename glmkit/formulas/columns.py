"""Columns as people bring them, turned into R's kinds of vector."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.contrasts import KeptContrasts
from glmkit.formulas.deparse import backticked
from glmkit.formulas.libraries import arrow_column, in_pandas_terms, is_lazy, library_of
from glmkit.formulas.precision import as_typed, whole_numbers
from glmkit.formulas.values import (
    Columns,
    Dates,
    Factor,
    Logical,
    Value,
    labelled,
    number_labels,
    short_text,
    text,
)
from glmkit.printing.numbers import label_of
from glmkit.printing.unnamed import is_unnamed

_FEW_ROWS = 200  # up to here, plain Python codes text faster than pandas can start to
_KINDS = {"b": "boolean", "i": "integer", "u": "integer", "f": "floating", "M": "date", "m": "time"}
_NUMBER_KINDS = ("floating", "mixed-integer-float", "decimal")
_DATE_KINDS = ("date", "datetime", "datetime64")
_TIME_KINDS = ("timedelta", "timedelta64", "period", "time")


def _time_error(name: str, example: object) -> GlmkitError:
    return GlmkitError(
        f"{backticked(name)} holds times, such as {example}. Make it a number in a unit of your "
        f"choice, as in (df[{name!r}] - pd.Timestamp('2020')) / pd.Timedelta(hours=1), or for "
        "the date alone use .dt.normalize()."
    )


def _dates(column: pd.Series, name: str) -> Dates:
    stamps = pd.DatetimeIndex(column).tz_localize(None)
    if (timed := stamps.notna() & (stamps != stamps.normalize())).any():
        raise _time_error(name, stamps[timed][0])
    days = stamps.to_numpy().astype("datetime64[D]").astype(np.int64)
    return np.where(stamps.isna(), np.nan, days).view(Dates)


def _kind_of(column: pd.Series) -> str:
    if isinstance(column.dtype, pd.StringDtype):
        return "string"
    if column.dtype.kind in _KINDS:
        return _KINDS[column.dtype.kind]
    cells = column.dropna().to_numpy(object)
    kind = str(pd.api.types.infer_dtype(cells))
    if kind.startswith("mixed"):
        types = set(map(type, cells))
        if all(issubclass(each, Real | Decimal) and each is not bool for each in types):
            return "integer" if all(issubclass(each, Integral) for each in types) else "floating"
        return "mixed" if all(map(pd.api.types.is_scalar, cells)) else "nested"
    return kind


def _floats(column: pd.Series) -> Array:
    if column.dtype.kind == "O":
        return np.where(column.isna(), np.nan, column.to_numpy(object)).astype(float)
    stored = getattr(column.dtype, "numpy_dtype", column.dtype)
    return as_typed(column.to_numpy(stored if stored.kind == "f" else float, na_value=np.nan))


def _categorical(column: pd.Categorical) -> Factor:
    categories = column.categories
    if categories.dtype.kind == "f":
        levels = number_labels(_floats(categories.to_series()), gaps=bool(column.isna().any()))
    else:
        levels = [label_of(level) for level in categories.to_numpy(object)]
    kept = categories.name
    contrasts = kept if isinstance(kept, KeptContrasts) and kept.levels == tuple(levels) else None
    # pd.cut() marks its intervals as ordered, and R's cut() does not.
    ordered = bool(column.ordered) and not isinstance(categories, pd.IntervalIndex)
    return labelled(column.codes, levels, ordered=ordered, contrasts=contrasts)


def from_series(column: pd.Series, name: str) -> Value:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        return _categorical(column.array)
    if isinstance(dtype, np.dtype) and dtype.kind in "iuf":
        return as_typed(column.values) if dtype.kind == "f" else column.values
    if isinstance(dtype, pd.ArrowDtype) and str(dtype).startswith(("dictionary", "string_view")):
        return from_series(pd.Series(arrow_column(column.array.__arrow_array__())), name)
    if isinstance(dtype, pd.StringDtype) and len(column) <= _FEW_ROWS:
        cells = column.array
        in_arrow = dtype.storage != "python"
        return short_text(cells.__arrow_array__().to_pylist() if in_arrow else cells.tolist())

    kind = _kind_of(column)
    if kind in _DATE_KINDS:
        return _dates(column, name)
    if kind in _TIME_KINDS:
        raise _time_error(name, next(iter(column.dropna()), "NaT"))
    if kind == "integer":
        return whole_numbers(column, _floats(column))
    if kind == "boolean":
        return Logical(_floats(column))
    if kind in _NUMBER_KINDS:
        return _floats(column)
    if kind == "interval":
        codes, intervals = column.array.factorize()
        levels = tuple(map(str, intervals))
        return Factor(codes, levels).with_levels([str(each) for each in sorted(intervals)])
    if kind in ("complex", "bytes", "nested"):
        raise GlmkitError(
            f"invalid type for variable {backticked(name)}: it holds values such as "
            f"{column.dropna().iloc[0]!r}. Give one number, label or True/False for each row."
        )
    codes, distinct = column.array.factorize()
    return text(codes, [label_of(item) for item in distinct.tolist()])


def is_data(item: object) -> bool:
    """Whether a Python object can stand for a variable, unlike a function or a module."""
    plain = Real | Decimal | date | np.generic | str | list | tuple | range | np.ndarray | Mapping
    tabular = pd.Series | pd.DataFrame | pd.Index | pd.api.extensions.ExtensionArray
    foreign = library_of(item) in ("polars", "pyarrow") and hasattr(item, "__len__")
    return isinstance(item, plain | tabular) or foreign


def as_value(given: Any, name: str) -> Value:
    """A number, list, array, Series or frame as an R vector or matrix."""
    given = in_pandas_terms(given)
    if isinstance(given, pd.Series):
        return from_series(given, name)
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
    return from_series(pd.Series(given), name)


def as_columns(frame: pd.DataFrame, name: str) -> Columns:
    values = [from_series(column, name) for _, column in frame.items()]
    if not values or not all(isinstance(value, np.ndarray | Logical) for value in values):
        raise GlmkitError(
            f"{backticked(name)} is a table whose columns are not all numbers. Name a column, as "
            f"in {backticked(name)}$x, or pass the table as data=."
        )
    columns = tuple(np.asarray(getattr(value, "values", value), dtype=float) for value in values)
    if is_unnamed(frame.columns):
        return Columns.numbered(columns)
    return Columns(columns, tuple(map(str, frame.columns)))
