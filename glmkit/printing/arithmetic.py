"""How a vector or a matrix meets another operand: by label where labels tell, else as in R."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.printing.unnamed import as_axis, is_unnamed

OF_COLUMNS = "of_columns"  # in the attrs of a summary of each column
_MOST_EXACT = 2**53


def without_overflow(operation: Callable[[Any, Any], Any], first: Any, second: Any) -> Any:
    """R multiplies in doubles. Whole numbers stay whole here as long as doubles hold them."""
    if not all(np.asarray(x).dtype.kind in "iu" for x in (first, second)):
        return operation(first, second)
    doubles = operation(first.astype(float), second)
    values = np.asarray(doubles)
    is_whole = (np.abs(values) < _MOST_EXACT).all() and not (values % 1).any()
    return doubles.astype(np.int64) if is_whole else doubles


def _shape_words(x: Any) -> str:
    return " x ".join(map(str, np.shape(x)))


def _non_conformable(first: Any, second: Any, cure: str = "") -> GlmkitError:
    sizes = f"{_shape_words(first)} and {_shape_words(second)}"
    return GlmkitError(f"non-conformable arguments: their sizes are {sizes}. {cure}".rstrip())


def is_reordering(labels: pd.Index, others: pd.Index) -> bool:
    """Whether two axes have the same names, in another order."""
    if is_unnamed(labels) or is_unnamed(others) or labels.equals(others):
        return False
    return len(labels) == len(others) and labels.is_unique and bool(labels.isin(others).all())


def _by_position(labels: pd.Index, others: pd.Index) -> bool:
    """Whether matching two axes by label would leave nothing but gaps."""
    if is_unnamed(labels) or is_unnamed(others):
        return True
    is_flat = labels.nlevels == others.nlevels == 1
    return is_flat and len(labels) > 0 < len(others) and not labels.isin(others).any()


def relabelled_alike(first: Any, second: Any) -> tuple[Any, Any]:
    """Two Series, or two frames, with the same labels on each axis that meets by position."""
    for axis, (labels, others) in enumerate(zip(first.axes, second.axes, strict=True)):
        if labels is others or (type(labels) is type(others) and labels.equals(others)):
            continue
        if _by_position(labels, others):
            if len(labels) != len(others):
                raise _non_conformable(first, second)
            shared = others if is_unnamed(labels) and not is_unnamed(others) else labels
            first, second = first.set_axis(shared, axis=axis), second.set_axis(shared, axis=axis)
    return first, second


def _belongs_to_columns(vector: pd.Series, matrix: pd.DataFrame) -> bool:
    """Whether a vector's labels are the columns', as those of ``matrix.mean()`` are."""

    def fits(axis: pd.Index) -> bool:
        return len(axis) == len(vector) and set(axis) == set(vector.index)

    if not fits(matrix.columns):
        return False
    named_alike = matrix.index.name != vector.index.name == matrix.columns.name
    return named_alike or OF_COLUMNS in vector.attrs or not fits(matrix.index)


def spread_over(matrix: pd.DataFrame, vector: Any) -> Any:
    """A vector's value for each cell. As in R it runs down the columns, and is recycled."""
    if isinstance(vector, pd.Series):
        if _belongs_to_columns(vector, matrix):
            in_order = vector if vector.index.equals(matrix.columns) else vector[matrix.columns]
            return np.broadcast_to(in_order.to_numpy(), matrix.shape)
        if len(vector) > 1 and not _by_position(vector.index, matrix.index):
            vector = vector if vector.index.equals(matrix.index) else vector.reindex(matrix.index)
    values, (rows, columns) = np.asarray(vector), matrix.shape
    if len(values) == columns != rows > 1 < columns:
        raise GlmkitError(
            f"{columns} values could run down this {rows} x {columns} matrix, as in R, or across "
            "it, as in NumPy. To run across, give them as one row: np.array([values])."
        )
    if not len(values) or math.prod(matrix.shape) % len(values):
        raise _non_conformable(matrix, values, "A vector needs a value for each row.")
    return np.resize(values, (columns, rows)).T


def _inner_matched(first: Any, second: Any) -> Any:
    """The second factor, with its rows in the order of the first's columns if they share names."""
    both_labelled = all(isinstance(x, pd.Series | pd.DataFrame) for x in (first, second))
    if both_labelled and is_reordering(first.axes[-1], second.index):
        return second.loc[first.axes[-1]]
    return second


def _outer_labels(factor: Any, axis: int) -> pd.Index | None:
    return as_axis(factor.axes[axis], axis) if isinstance(factor, pd.DataFrame) else None


def product(first: Any, second: Any) -> tuple[Any, list[pd.Index | None]]:
    """R's %*%, with the labels of each axis of the result, or None where a factor has none.

    A vector is a row or a column, whichever fits.
    """
    second = _inner_matched(first, second)
    a, b = np.asarray(first), np.asarray(second)
    labels = [_outer_labels(first, 0), _outer_labels(second, 1)]
    if a.ndim == 1 and b.ndim == 2 and len(a) != len(b) == 1:
        a = a[:, None]
    if a.ndim == 2 and b.ndim == 1 and len(b) != a.shape[1] == 1:
        b = b[None]
    if not (0 < a.ndim <= 2 and 0 < b.ndim <= 2) or a.shape[-1] != len(b):
        raise _non_conformable(first, second, "The first's columns must match the second's rows.")
    return without_overflow(np.matmul, a, b), [
        own for own, x in zip(labels, (a, b), strict=True) if x.ndim == 2
    ]
