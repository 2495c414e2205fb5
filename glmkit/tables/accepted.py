"""Whatever people hold counts in, as a labelled array; and its dimensions as R numbers them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.formulas.columns import as_value
from glmkit.formulas.libraries import in_pandas_terms
from glmkit.printing.labelled import LabelledArray, OneWay, OneWayTable, TwoWay
from glmkit.printing.numbers import format_number
from glmkit.rbase.arguments import numeric
from glmkit.tables.cells import Cells

_TOTALS = ("Sum", "All", "Total")


def is_table(x: Any) -> bool:
    """Where a data frame is allowed too, a frame is a table if both its axes are named."""
    if isinstance(x, pd.DataFrame) and not isinstance(x, TwoWay):
        return all(name is not None for axis in x.axes for name in axis.names)
    if isinstance(x, pd.Series):
        return isinstance(x, OneWayTable) or isinstance(x.index, pd.MultiIndex)
    return isinstance(x, LabelledArray | TwoWay)


def _from_stacked(x: pd.Series | pd.DataFrame) -> LabelledArray:
    """Counts under several levels of labels. A cell that is absent is 0."""
    places = np.indices(x.shape).reshape(x.ndim, -1)
    columns = []
    for axis, chosen in zip(x.axes, places, strict=True):
        for level, name in enumerate(axis.names):
            labels = pd.Series(axis.get_level_values(level)[chosen])
            if labels.dtype != "category" and not isinstance(x, pd.Series):
                labels = labels.astype(pd.CategoricalDtype(labels.dropna().unique()))
            if name is not None or len(axis) > 1:
                columns.append(("" if name is None else str(name), as_value(labels, str(name))))
    cells = Cells.of(columns, "ifany")
    return cells.arranged(cells.totals(_as_numbers(x.to_numpy(), "x").ravel()))


def _as_numbers(cells: Array, name: str) -> Array:
    if cells.dtype.kind in "biuf":
        return cells.astype(float if cells.dtype.kind == "f" else np.int64)
    values = numeric(pd.Series(cells.ravel()).infer_objects(), name)
    return values.reshape(cells.shape)


def as_array(x: Any, name: str = "x") -> LabelledArray:
    """A table, a cross-tabulation, counts with a MultiIndex, a matrix or a nested list."""
    x = in_pandas_terms(x)
    if isinstance(x, pd.Series | pd.DataFrame):
        if any(isinstance(axis, pd.MultiIndex) for axis in x.axes):
            return _from_stacked(x)
        all_named = all(axis.name is not None for axis in x.axes)
        array = LabelledArray.of_pandas(
            x, x.is_table if isinstance(x, OneWay | TwoWay) else all_named
        )
        for j, axis in enumerate(x.axes):
            if axis.name is None and axis.equals(pd.RangeIndex(len(axis))):
                array.labels[j] = None
    elif isinstance(x, LabelledArray):
        array = x
    else:
        try:
            cells = np.atleast_1d(np.asarray(x))
        except ValueError:
            raise GlmkitError(f"The rows of '{name}' must all have one length.") from None
        array = LabelledArray(cells, [None] * cells.ndim)
    return array.like(_as_numbers(array.values, name))


def as_counts(x: Any, name: str = "x") -> LabelledArray:
    """As `as_array`, for a test."""
    array = as_array(x, name)
    if (faulty := ~np.isfinite(array.values) | (array.values < 0)).any():
        raise GlmkitError(
            f"all entries of '{name}' must be nonnegative and finite, and one is "
            f"{format_number(array.values[faulty][0])}."
        )
    for axis, labels in enumerate(array.labels):
        if labels and labels[-1] in _TOTALS:
            *parts, last = np.moveaxis(array.values, axis, 0)
            if np.allclose(sum(parts), last):
                raise GlmkitError(
                    f"'{name}' still has its totals, {labels[-1]!r}, which would be counted as "
                    "data. Give the table without its margins."
                )
    return array


def _axis_of(array: LabelledArray, item: Any, argument: str) -> int:
    names = array.names or []
    if isinstance(item, str) and item and item in names:
        return names.index(item)
    if not isinstance(item, str) and item in range(1, array.ndim + 1):
        return int(item) - 1
    known = f", or a name among {quoted(names)}" if any(names) else ""
    raise GlmkitError(
        f"'{argument}' has {item!r}, which is no dimension. They are numbered as in R, from 1 for "
        f"the rows: give 1 to {array.ndim}{known}."
    )


def axes_of(array: LabelledArray, given: Any, argument: str = "margin") -> list[int]:
    """NumPy's axes for dimensions that are named, or numbered from 1."""
    items = given if pd.api.types.is_list_like(given) else [] if given is None else [given]
    axes = [_axis_of(array, item, argument) for item in items]
    if len(set(axes)) < len(axes):
        raise GlmkitError(f"'{argument}' has a dimension twice: {given!r}.")
    return axes


def margin_sums(values: Array, axes: Sequence[int]) -> Array:
    """The sums over all other axes, which stay with a length of one."""
    return values.sum(tuple(j for j in range(values.ndim) if j not in axes), keepdims=True)


def under_independence(counts: Array) -> Array:
    """E = N times the product of the one-way shares."""
    total = counts.sum()
    return math.prod((margin_sums(counts, [j]) / total for j in range(counts.ndim)), start=total)


def whole_counts(counts: Array, name: str = "x") -> Array:
    if (fractional := np.abs(counts - np.rint(counts)) > 1e-7).any():
        raise GlmkitError(
            f"This test needs whole counts, and '{name}' has {counts[fractional][0]:g}."
        )
    return np.rint(counts).astype(np.int64)
