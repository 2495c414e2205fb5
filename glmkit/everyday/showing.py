"""str_() and printCoefmat()."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public, say
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Data
from glmkit.formulas.columns import as_value
from glmkit.formulas.libraries import in_pandas_terms
from glmkit.formulas.values import as_factor
from glmkit.printing import grid
from glmkit.printing.numbers import format_numbers
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.arguments import numeric

_ROOM_FOR_LEVELS = 13
_MOST_SHOWN = {"int": 10, "logi": 6, "chr": 4, "Date": 2}


def _leading(cells: Sequence[str], total: int) -> str:
    return " ".join([*cells, "..."] if total > len(cells) else cells)


def _of_factor(column: pd.Series) -> str:
    factor = as_factor(as_value(column, str(column.name)))
    texts = [grid.in_quotes(level) for level in factor.levels]
    widths = np.cumsum([len(level) + 3 for level in factor.levels])
    count = (
        len(texts)
        if len(texts) < 2 or widths[-1] <= _ROOM_FOR_LEVELS
        else int(np.argmax(widths > _ROOM_FOR_LEVELS)) + 1
    )
    joint = "<" if factor.ordered else ","
    levels = joint.join([*texts[:count], ".."] if count < len(texts) else texts)
    codes = ["NA" if code < 0 else str(code + 1) for code in factor.codes[: _MOST_SHOWN["int"]]]
    kind = "Ord.factor" if factor.ordered else "Factor"
    plural = "" if len(texts) == 1 else "s"
    return f"{kind} w/ {len(texts)} level{plural} {levels}: {_leading(codes, len(column))}"


def _of_numbers(values: Array) -> list[str]:
    """Ten if three digits hold them exactly, and else five."""
    first = values[:10]
    is_short = all(float(f"{x:.3g}") == x for x in first[np.isfinite(first)])
    cells = (cell.strip() for cell in format_numbers(first if is_short else first[:5], 3))
    return [
        re.sub(r"(\.\d*?)0+(?=e|$)", r"\1", cell).replace(".e", "e").rstrip(".") for cell in cells
    ]


def _described(column: pd.Series) -> str:
    if column.dtype == "category":
        return _of_factor(column)
    if column.dtype.kind == "f":
        return f"num  {_leading(_of_numbers(column.to_numpy(float, na_value=np.nan)), len(column))}"
    kind = {"i": "int", "u": "int", "b": "logi", "M": "Date"}.get(column.dtype.kind, "chr")
    shown = column.iloc[: _MOST_SHOWN[kind]]
    written = grid.in_quotes if kind in ("chr", "Date") else str.upper
    pairs = zip(shown.astype(str), shown.isna(), strict=True)
    cells = ["NA" if is_gap else written(text) for text, is_gap in pairs]
    return ("Date, format: " if kind == "Date" else f"{kind}  ") + _leading(cells, len(column))


@public
def str_(object: Data) -> None:
    """Print a data frame's size, and each column's type and first values, as R's `str` does.

    Parameters
    ----------
    object : data frame

    Examples
    --------
    >>> str_(data_frame(dose=[1, 2]))  # doctest: +NORMALIZE_WHITESPACE
    'data.frame': 2 obs. of  1 variable:
     $ dose: int  1 2
    """
    frame = in_pandas_terms(object)
    if not isinstance(frame, pd.DataFrame):
        raise GlmkitError(f"str_() shows a data frame, not a {type(object).__name__}. Use dir().")
    plural = "" if frame.shape[1] == 1 else "s"
    say(f"'data.frame':\t{len(frame)} obs. of  {frame.shape[1]} variable{plural}:")
    width = max((len(str(name)) for name in frame), default=0)
    for name, column in frame.items():
        say(f" $ {name!s:{width}}: {_described(column)}")


@public
def printCoefmat(x: Any, digits: int | None = None, signif_stars: bool | None = None) -> None:
    """Print a table of estimates, errors and tests in the manner of `summary`.

    Parameters
    ----------
    x : matrix
        A last column named as "Pr(>|z|)" holds p-values.
    digits : int, optional
        By default 5.
    signif_stars : bool, optional

    Examples
    --------
    >>> printCoefmat(coef(summary(lm("Volume ~ 0 + Girth", datasets.load("trees")))), 2, False)
          Estimate Std. Error t value Pr(>|t|)
    Girth     2.42       0.13      19   <2e-16
    """
    table = x.to_frame() if isinstance(x, Report) else x
    if not isinstance(table, pd.DataFrame) or table.shape[1] < 2:
        raise GlmkitError("'x' must be a matrix of coefficients, such as coef(summary(m)).")
    columns = {str(name): numeric(values, str(name)).tolist() for name, values in table.items()}
    digits = fewer_digits(2) if digits is None else checks.whole("digits", digits, 1)
    stars = "none" if signif_stars is False else "with legend"
    say(coefficient_table(list(map(str, table.index)), columns, digits, stars=stars))
