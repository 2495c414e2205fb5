"""Margins, proportions and other views of a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.caller import Caller
from glmkit.base.calls import generic, method_of, public
from glmkit.base.errors import GlmkitError
from glmkit.generics.effects.effect import EffectDisplay, EffectList
from glmkit.printing.arrays import RFrame, RList, is_data_frame
from glmkit.printing.labelled import LabelledArray, OneWay
from glmkit.printing.reports import Report
from glmkit.rbase.frames import cell_rows, data_frame, numbered
from glmkit.tables.accepted import as_array, axes_of, is_table, margin_sums


@public
def prop_table(x: Any, margin: Any = None) -> Any:
    """Divide a table by its total, or by the totals of a margin. `proportions` is the same.

    Parameters
    ----------
    x : table or matrix
    margin : int, str or list, optional
        Dimensions by name, or by number as in R: 1 makes each row sum to one.

    Examples
    --------
    >>> prop_table([[3, 1], [1, 4]], 1)
         [,1] [,2]
    [1,] 0.75 0.25
    [2,] 0.20 0.80
    """
    cells = as_array(x)
    return cells.like(
        cells.values / margin_sums(cells.values, axes_of(cells, margin))
    ).handed_over()


proportions = prop_table


@public
def margin_table(x: Any, margin: Any = None) -> Any:
    """Sum a table over all but some dimensions.

    Parameters
    ----------
    x : table or matrix
    margin : int, str or list, optional
        The dimensions to keep, by name or by number from 1. With none, the total comes back.

    Examples
    --------
    >>> margin_table(as_table([[3, 1], [1, 4]]), 1)
    A B
    4 5
    """
    cells = as_array(x)
    axes = axes_of(cells, margin)
    return on_margin(cells, axes).handed_over() if axes else cells.values.sum().item()


def on_margin(cells: LabelledArray, axes: Sequence[int]) -> LabelledArray:
    sums = np.moveaxis(margin_sums(cells.values, axes), axes, range(len(axes)))
    return cells.on_axes(sums.reshape(sums.shape[: len(axes)]), axes)


@public
def addmargins(x: Any, margin: Any = None) -> Any:
    """Add sums to a table.

    Parameters
    ----------
    x : table or matrix
    margin : int, str or list, optional
        The dimensions that gain a level "Sum", by default all. As in R, 1 adds a row.

    Examples
    --------
    >>> addmargins(as_table([[3, 1], [1, 4]]))
        A B Sum
    A   3 1   4
    B   1 4   5
    Sum 4 5   9
    """
    cells = as_array(x)
    for axis in range(cells.ndim) if margin is None else axes_of(cells, margin):
        cells.labels[axis] = [*(cells.labels[axis] or [""] * cells.shape[axis]), "Sum"]
        cells.values = np.concatenate([cells.values, cells.values.sum(axis, keepdims=True)], axis)
    return cells.handed_over()


@public
def aperm(x: Any, perm: Any = None) -> Any:
    """Put a table's dimensions in another order.

    Parameters
    ----------
    x : table or array
    perm : list, optional
        All the dimensions, by name or by number from 1. By default they are reversed.

    Examples
    --------
    >>> aperm(array(0, dim=[2, 3, 4]), [3, 1, 2]).shape
    (4, 2, 3)
    """
    cells = as_array(x)
    if perm is None:
        return cells.T.handed_over()
    axes = axes_of(cells, perm, "perm")
    if len(axes) != cells.ndim:
        raise GlmkitError(f"'perm' must list all {cells.ndim} dimensions, not {perm!r}.")
    return cells.on_axes(cells.values.transpose(axes), axes).handed_over()


@generic
def as_data_frame(x: Any, responseName: str = "Freq") -> pd.DataFrame:
    """Lay out a table with a row for each cell, ready for `glm`.

    Parameters
    ----------
    x : table
        Each dimension becomes a factor. As in R, a data frame or a matrix keeps its columns, and a
        vector becomes one.
    responseName : str
        The name of the counts.

    Examples
    --------
    >>> as_data_frame(table(sex=["f", "m", "f"]))
      sex Freq
    1   f    2
    2   m    1
    """
    if isinstance(x, Report) or (is_data_frame(x) and not is_table(x)):
        return RFrame(x.to_frame() if isinstance(x, Report) else x.copy())
    if np.ndim(x) == 1 and not is_table(x) and not isinstance(x, OneWay):
        return RFrame(data_frame({Caller().name_in_call(x) or "x": x}))
    cells = as_array(x)
    if cells.ndim == 2 and not cells.is_table:
        columns = cells.labels[1] or [f"V{j + 1}" for j in range(cells.shape[1])]
        return RFrame(cells.values, cells.labels[0] or numbered(len(cells)), columns)
    return RFrame(cell_rows(cells, responseName))


@method_of(as_data_frame, EffectDisplay, EffectList)
def _as_frames(x: EffectDisplay | EffectList, type: str = "response") -> Any:
    return (
        x.frame(type)
        if isinstance(x, EffectDisplay)
        else RList({k: v.frame(type) for k, v in x._effects.items()})
    )
