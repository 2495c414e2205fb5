"""Flat tables: several ways on the rows and columns of one page."""

from __future__ import annotations

from typing import Any

import pandas as pd

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Data
from glmkit.formulas.libraries import in_pandas_terms
from glmkit.formulas.syntax import names_in
from glmkit.formulas.terms import Formula, as_formula
from glmkit.printing import grid
from glmkit.printing.array_text import common_cells
from glmkit.printing.arrays import MOST_ENTRIES, Matrix, is_data_frame, omitted
from glmkit.printing.labelled import LabelledArray, lettered
from glmkit.tables.accepted import as_array, axes_of, is_table
from glmkit.tables.counting import table
from glmkit.tables.margins import on_margin


def _level_texts(index: pd.Index) -> list[list[str]]:
    """Each level's labels, blank where they only repeat the entry before."""
    if index.names == [None]:  # there are no variables on this side
        return []
    entries = [label if isinstance(label, tuple) else (label,) for label in index]
    pairs = list(zip([(), *entries], entries, strict=False))
    return [
        ["" if before[: j + 1] == entry[: j + 1] else str(entry[j]) for before, entry in pairs]
        for j in range(index.nlevels)
    ]


class FlatTable(Matrix):
    """A DataFrame that prints as R's ftable."""

    @property
    def _constructor(self) -> type[FlatTable]:
        return FlatTable

    def __repr__(self) -> str:
        shown = self.iloc[: max(1, 10 * MOST_ENTRIES // max(1, self.shape[1]))]
        down = _level_texts(shown.index)
        across = _level_texts(shown.columns)
        stubs = [
            [*[""] * len(across), name or "", *labels]
            for name, labels in zip(shown.index.names, down, strict=False)
        ]
        names = [name or "" for name in shown.columns.names][: len(across)]
        stubs.append([*names, *[""] * (len(shown) + 1)])
        cells = common_cells(shown.to_numpy(), "NaN")
        body = [[*(level[j] for level in across), "", *cells[:, j]] for j in range(shown.shape[1])]
        columns = [
            [grid.pad(text, max(map(grid.text_width, column)), j >= len(stubs)) for text in column]
            for j, column in enumerate(stubs + body)
        ]
        text = "\n".join(map(" ".join, zip(*columns, strict=True)))
        return text + omitted(len(self) - len(shown), "rows", 10 * MOST_ENTRIES)


def _side(cells: LabelledArray, axes: list[int]) -> pd.Index:
    if not axes:
        return pd.Index([""])
    labels, names = lettered(cells), cells.names or [""] * cells.ndim
    return pd.MultiIndex.from_product([labels[j] for j in axes], names=[names[j] for j in axes])


def _formula_sides(formula: Formula, known: list[str]) -> tuple[list[str], list[str]]:
    """The names for the rows, which are on the right, and for the columns. A dot is the rest."""
    if formula.response is None:
        raise GlmkitError('The formula needs two sides, as in "columns ~ rows".')
    rest = [name for name in known if name not in formula.names]
    rows, columns = (names_in(side) for side in (formula.right, formula.response))
    return rest if rows == ["."] else rows, rest if columns == ["."] else columns


@public
def ftable(
    x: Any, data: Data | None = None, row_vars: Any = None, col_vars: Any = None
) -> pd.DataFrame:
    """Flatten a table of any number of ways.

    Parameters
    ----------
    x : table, data frame or str
        Or a formula, ``"columns ~ rows"``, with `data`. A data frame's rows are counted.
    data : table or data frame, optional
    row_vars, col_vars : int, str or list, optional
        Dimensions by name, or by number from 1. By default the last is on the columns. With
        both given, any others are summed over.

    Examples
    --------
    >>> ftable("tension ~ wool", data=datasets.load("warpbreaks"))
         tension L M H
    wool
    A            9 9 9
    B            9 9 9
    """
    formula = as_formula(x) if isinstance(x, str | Formula) else None
    x = in_pandas_terms(x if formula is None else data)
    has_rows = is_data_frame(x) and not is_table(x)
    if formula is not None:
        if x is None:
            raise GlmkitError("ftable() of a formula needs data=, a table or a data frame.")
        known = list(map(str, x.columns)) if has_rows else as_array(x).names or []
        row_vars, col_vars = _formula_sides(formula, known)
        if has_rows:
            x = x[[name for name in x.columns if str(name) in row_vars + col_vars]]
    cells = as_array(table(x) if has_rows else x)
    rows = axes_of(cells, row_vars, "row_vars")
    columns = axes_of(cells, col_vars, "col_vars")
    if row_vars is None:
        columns = [cells.ndim - 1] if col_vars is None else columns
        rows = [j for j in range(cells.ndim) if j not in columns]
    elif col_vars is None:
        columns = [j for j in range(cells.ndim) if j not in rows]
    if set(rows) & set(columns):
        raise GlmkitError("A dimension cannot be on both the rows and the columns.")
    index, headings = _side(cells, rows), _side(cells, columns)
    values = on_margin(cells, rows + columns).values
    return FlatTable(values.reshape(len(index), len(headings)), index, headings)
