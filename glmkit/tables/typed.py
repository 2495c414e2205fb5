"""Matrices, arrays and tables that are typed in."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.printing.array_text import Labels
from glmkit.printing.arrays import Vector
from glmkit.printing.labelled import LabelledArray, lettered
from glmkit.rbase.sequences import elements_of
from glmkit.tables.accepted import as_array
from glmkit.tables.cells import refuse_too_many


def _filled(data: Any, shape: Sequence[int], dimnames: Any, order: Any = "F") -> Any:
    cells, size = np.asarray(elements_of(data)), math.prod(shape)
    refuse_too_many(shape, [""] * len(shape))
    if not len(cells) or size % len(cells):
        raise GlmkitError(
            f"data length [{len(cells)}] does not fill {' x '.join(map(str, shape))} cells. "
            "Check for a value left out or typed twice."
        )
    array = LabelledArray(
        np.tile(cells, size // len(cells)).reshape(shape, order=order), [None] * len(shape)
    )
    array.dimnames = dimnames
    return array.handed_over()


@public
def matrix(
    data: Any = np.nan,
    nrow: int | None = None,
    ncol: int | None = None,
    byrow: bool = False,
    dimnames: Any = None,
) -> pd.DataFrame:
    """Make a matrix, filling its columns first as R does.

    Parameters
    ----------
    data : number, list or array
    nrow, ncol : int, optional
        One is enough.
    byrow : bool
    dimnames : list of lists, or dict, optional
        The labels of the rows and of the columns. A dict's keys name the two dimensions.

    Examples
    --------
    >>> matrix([189, 10845, 104, 10933], nrow=2, byrow=True)
         [,1]  [,2]
    [1,]  189 10845
    [2,]  104 10933
    """
    count = len(elements_of(data))
    columns = None if ncol is None else checks.whole("ncol", ncol, 1)
    rows = -(-count // (columns or 1)) if nrow is None else checks.whole("nrow", nrow, 1)
    shape = rows, columns or -(-count // max(rows, 1))
    return _filled(data, shape, dimnames, "C" if byrow else "F")


@public
def array(data: Any = np.nan, dim: Any = None, dimnames: Any = None) -> Any:
    """Make an array, whose first index varies fastest as in R.

    Parameters
    ----------
    data : number, list or array
    dim : list of int
    dimnames : list of lists, or dict, optional
        As in `matrix`.

    Examples
    --------
    >>> array(range(8), dim=[2, 2, 2]).iloc[1, 0, 1]
    5
    """
    sizes = [len(elements_of(data))] if dim is None else np.atleast_1d(dim).tolist()
    return _filled(data, [checks.whole("dim", size, 1) for size in sizes], dimnames)


@public
def as_table(x: Any) -> Any:
    """Make a table of a matrix, an array or a cross-tabulation.

    Parameters
    ----------
    x : DataFrame, Series, array or nested list
        A dimension with no labels gets A, B, C ...

    Examples
    --------
    >>> as_table([[3, 1], [1, 3]])
      A B
    A 3 1
    B 1 3
    """
    cells = as_array(x)
    return LabelledArray(cells.values, lettered(cells), cells.names, is_table=True).handed_over()


def _diagonal_matrix(values: Array, nrow: Any, ncol: Any, labels: Labels) -> Any:
    rows = len(values) if nrow is None else checks.whole("nrow", nrow, 1)
    shape = rows, rows if ncol is None else checks.whole("ncol", ncol, 1)
    refuse_too_many(shape, ["nrow", "ncol"])
    cells = np.zeros(shape, dtype=values.dtype)
    np.fill_diagonal(cells, values)
    fits = labels is not None and shape == (len(labels),) * 2
    return LabelledArray(cells, [labels if fits else None] * 2).handed_over()


@public
def diag(
    x: Any = None, nrow: int | None = None, ncol: int | None = None, names: bool = True
) -> Any:
    """The diagonal of a matrix, under its names; or a matrix with this diagonal.

    Parameters
    ----------
    x : matrix, vector, or the size of an identity matrix
    nrow, ncol : int, optional
        The size of the matrix, along whose diagonal `x` is recycled.
    names : bool
        Whether a diagonal keeps the names that the rows and columns share.

    Examples
    --------
    >>> diag(vcov(lm("Volume ~ Girth", datasets.load("trees")))) ** 0.5
    (Intercept)       Girth
       3.365145    0.247377
    """
    if np.ndim(x) == 0 and x is not None and nrow is None:
        x, nrow = 1, x
    given = as_array(1 if x is None else x)
    if given.values.ndim > 2:
        raise GlmkitError(f"diag() takes a matrix or a vector, not an array of {np.ndim(x)} ways.")
    rows = given.labels[0]
    if given.values.ndim == 1:
        return _diagonal_matrix(
            given.values, nrow, ncol, rows if given.is_table and names else None
        )
    if nrow is not None or ncol is not None:
        raise GlmkitError("'nrow' or 'ncol' cannot be specified when 'x' is a matrix.")
    diagonal = np.diagonal(given.values).copy()
    is_named = (
        rows and given.labels[1] and rows[: len(diagonal)] == given.labels[1][: len(diagonal)]
    )
    labels = x.index if isinstance(x, pd.DataFrame) else list(rows or ())
    return Vector(diagonal, labels[: len(diagonal)]) if is_named and names else diagonal
