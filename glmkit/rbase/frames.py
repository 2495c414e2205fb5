"""Data frames and matrices, built from columns or stacked from rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, listing, quoted
from glmkit.formulas.columns import as_value
from glmkit.formulas.values import Factor, as_factor, to_pandas
from glmkit.printing import grid
from glmkit.printing.arrays import Matrix, RFrame, Vector, is_data_frame
from glmkit.printing.labelled import (
    LabelledArray,
    OneWayTable,
    TwoWayTable,
    labels_of,
    lettered,
)
from glmkit.printing.reports import Report
from glmkit.printing.unnamed import UnnamedRows, is_unnamed
from glmkit.rbase.arguments import lined_up, with_names
from glmkit.rbase.names import make_names

Named = list[tuple[str, Any]]


def numbered(count: int) -> pd.RangeIndex:
    """R's row labels, from 1."""
    return pd.RangeIndex(1, count + 1)


def cell_rows(cells: LabelledArray, response: str = "Freq") -> pd.DataFrame:
    """A table with a row for each cell, and a factor for each dimension."""
    names = [name or f"Var{j + 1}" for j, name in enumerate(cells.names or [""] * cells.ndim)]
    places = np.indices(cells.shape).reshape(cells.ndim, -1, order="F")
    columns = []
    for labels, codes in zip(lettered(cells), places, strict=True):
        known = [None if label == "<NA>" else label for label in labels]
        levels = [level for level in dict.fromkeys(known) if level is not None]
        columns.append(pd.Categorical(known, levels)[codes])
    columns.append(cells.values.ravel("F"))
    frame = pd.DataFrame(dict(enumerate(columns)), numbered(cells.values.size))
    return frame.set_axis(make_names([*names, response]), axis=1)


def _by_cell(item: Any) -> Any:
    """R's data.frame() lays a table out by its cells."""
    if isinstance(item, OneWayTable | TwoWayTable):
        item = LabelledArray.of_pandas(item, is_table=True)
    return cell_rows(item) if isinstance(item, LabelledArray) else item


def _unpacked(items: Sequence[Any], named: Mapping[str, Any]) -> Named:
    """The arguments by name, each a pandas object, an array or a single value."""
    pairs = []
    for name, item in with_names(items, named):
        if isinstance(item, Report):
            item = Matrix(item.as_columns())
        elif np.ndim(item) == 2 and not isinstance(item, pd.DataFrame):
            cells = pd.DataFrame(item).to_numpy()
            item = Matrix(cells, UnnamedRows.of(len(cells)), grid.column_positions(cells.shape[1]))
        pairs.append((name, item))
    return pairs


def _column(item: Any, name: str, in_frame: bool) -> Any:
    """One vector's values. In a matrix a factor becomes its codes, as in R."""
    if in_frame:
        return pd.Series(item if np.ndim(item) else [item]).array
    value = as_value(item, name or "a column")
    return to_pandas(value.ranks() if isinstance(value, Factor) and not value.text else value)


def _headings(name: str, table: pd.DataFrame, in_frame: bool) -> list[str]:
    """A data frame puts an argument's name before those of the argument's columns."""
    own = labels_of(table.columns)
    if not in_frame:
        return list(own or [""] * table.shape[1])
    if name and own is None and table.shape[1] == 1:
        return [name]
    prefix = f"{name}." if name and table.shape[1] > 1 else ""
    return [prefix + str(heading) for heading in own or numbered(table.shape[1])]


def _columns(pairs: Named, in_frame: bool) -> Named:
    columns: Named = []
    for name, item in pairs:
        if isinstance(item, pd.DataFrame):
            vectors = (column for _, column in item.items())
            columns += zip(_headings(name, item, in_frame), vectors, strict=True)
        else:
            own = getattr(item, "name", None) if in_frame else None
            columns.append((name or ("" if own is None else str(own)), item))
    return [(name, _column(item, name, in_frame)) for name, item in columns]


def _side_by_side(columns: Named, function: str) -> pd.DataFrame:
    """Short columns that divide the length are recycled."""
    lengths = {len(values) for _, values in columns}
    rows = max(lengths, default=0)
    if any(length != rows and (not length or rows % length) for length in lengths):
        sizes = listing(f"{name or 'one'} has {len(values)}" for name, values in columns)
        raise GlmkitError(
            f"arguments imply differing number of rows: {sizes}. {function}() needs columns of "
            "one length, or of lengths that divide it."
        )
    filled = [v if len(v) == rows else v[np.arange(rows) % len(v)] for _, v in columns]
    table = pd.DataFrame(dict(enumerate(filled)), numbered(rows), copy=True)
    return table.set_axis([name for name, _ in columns], axis=1)


def _own_labels(item: Any) -> pd.Index | None:
    """A frame's, a matrix's or a named vector's. Positions and pandas' 0, 1, 2 ... are none."""
    if not isinstance(item, pd.DataFrame | Vector):
        return None
    index = item.index
    default = index.equals(pd.RangeIndex(len(index))) or is_unnamed(index)
    return None if default or not index.is_unique else index


def _first_labels(items: Sequence[Any], rows: int) -> pd.Index:
    found = (labels for labels in map(_own_labels, items) if labels is not None)
    telling = (x for x in found if len(x) == rows and not x.equals(numbered(rows)))
    return next(telling, numbered(rows))


@public
def data_frame(
    *items: Any,
    check_names: bool = True,
    row_names: Any = None,
    stringsAsFactors: bool = False,
    **named: Any,
) -> pd.DataFrame:
    """Make a data frame. Columns go by position, and short ones are recycled.

    Parameters
    ----------
    *items, **named
        What `cbind` takes.
    check_names : bool
        Whether to mend the names as R does, so that "soil mix" becomes "soil.mix".
    row_names : list, optional
        By default those of the first frame, matrix or named vector, else 1, 2, 3 ...
    stringsAsFactors : bool

    Examples
    --------
    >>> data_frame({"soil mix": ["peat", "loam"]}, sown=20)
      soil.mix  sown
    1     peat    20
    2     loam    20
    """
    pairs = _unpacked(
        [_by_cell(item) for item in items], {k: _by_cell(v) for k, v in named.items()}
    )
    table = _side_by_side(_columns(pairs, in_frame=True), "data_frame")
    table.columns = make_names(list(table.columns)) if check_names else table.columns
    if row_names is None:
        table.index = _first_labels([item for _, item in pairs], len(table))
    elif np.ndim(row_names) == 1 and len(row_names) == len(table) == len(set(row_names)):
        table.index = pd.Index(list(row_names))
    else:
        raise GlmkitError(f"'row_names' must be {len(table)} distinct labels, one for each row.")
    for j, (name, column) in enumerate(table.items()):
        if (
            stringsAsFactors
            and column.dtype != "category"
            and pd.api.types.is_string_dtype(column.dropna())
        ):
            text = as_factor(as_value(column, str(name)))
            table.isetitem(j, pd.Categorical.from_codes(text.codes, text.levels))
    return table


def _bound(pairs: Named, function: str) -> Matrix:
    parts = lined_up([item for _, item in pairs])
    if not parts:
        raise GlmkitError(f"{function}() needs some vectors to bind.")
    in_frame = any(map(is_data_frame, parts))
    names = [name for name, _ in pairs]
    table = _side_by_side(_columns(list(zip(names, parts, strict=True)), in_frame), function)
    labelled = [
        x for x in parts if isinstance(x, pd.Series | pd.DataFrame) and len(x) == len(table)
    ]
    labelled.sort(key=lambda x: (not is_data_frame(x), is_unnamed(x.index)))
    if labelled or not in_frame:
        table.index = labelled[0].index if labelled else UnnamedRows.of(len(table))
    if not any(table.columns):
        table.columns = grid.column_positions(table.shape[1])
    return RFrame(table) if in_frame else Matrix(table)


@public
def cbind(*items: Any, **named: Any) -> Matrix:
    """Bind vectors and matrices side by side. Short ones are recycled.

    With a data frame among the items, factors and text stay as they are.

    Parameters
    ----------
    *items
        Vectors, matrices, or dicts that name vectors: R's ``cbind(OR = a, b)`` is
        ``cbind({"OR": a}, b)``.
    **named
        Named vectors.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> round(cbind({"estimate": coef(m)}, confint(m)), 2)
                estimate 2.5 % 97.5 %
    (Intercept)    15.04  3.33  34.34
    Temp           -0.23 -0.52  -0.06
    """
    return _bound(_unpacked(items, named), "cbind")


def _stacked_column(parts: list[pd.Series], name: str) -> pd.Series:
    """A factor's new levels go last."""
    if parts[0].dtype != "category":
        return pd.concat(parts, ignore_index=True)
    factors = [as_factor(as_value(part, name)) for part in parts]
    levels: list[str] = []
    for factor in factors:  # text brings its values in the order in which they come
        codes = pd.unique(factor.codes[factor.codes >= 0])
        levels += [factor.levels[code] for code in codes] if factor.text else factor.levels
    levels = list(dict.fromkeys(levels))
    codes = np.concatenate([factor.with_levels(levels).codes for factor in factors])
    ordered = all(factor.ordered or factor.text for factor in factors)
    return pd.Series(pd.Categorical.from_codes(codes, levels, ordered))


def _as_rows(name: str, item: Any, columns: pd.Index) -> pd.DataFrame:
    """A data frame with the given columns. A vector is one row, taken by position."""
    if isinstance(item, pd.Series) and set(item.index) == set(columns):
        item = pd.DataFrame([item.to_dict()], [name or 1])
    if not isinstance(item, pd.DataFrame):
        cells = list(item) if np.ndim(item) else [item] * len(columns)
        if len(cells) != len(columns):
            raise GlmkitError(f"A row of {len(cells)} values does not fit {len(columns)} columns.")
        return pd.DataFrame([cells], [name or 1], columns)
    if labels_of(item.columns) is None and item.shape[1] == len(columns):
        return item.set_axis(columns, axis=1)
    if odd := list(columns.symmetric_difference(item.columns, sort=False)):
        raise GlmkitError(
            f"names do not match previous names: {quoted(odd)} must be in all the frames or in "
            "none. Rename, add or drop those columns."
        )
    return item if item.columns.equals(columns) else item[columns]


def _stacked(pairs: Named) -> pd.DataFrame:
    pairs = [(name, item) for name, item in pairs if np.shape(item)[1:] != (0,)]
    columns = next((item.columns for _, item in pairs if is_data_frame(item)), None)
    if columns is None:
        return pd.DataFrame(rbind(*(item for _, item in pairs))) if pairs else pd.DataFrame()
    frames = [_as_rows(name, item, columns) for name, item in pairs]
    frames = [frame for frame in frames if len(frame)] or frames[:1]
    stacked = [
        _stacked_column([pd.Series(frame.iloc[:, j]) for frame in frames], str(name))
        for j, name in enumerate(columns)
    ]
    labels = frames[0].index.append([frame.index for frame in frames[1:]])
    keep = labels.is_unique and all(not is_unnamed(f.index) for f in frames)
    table = pd.DataFrame(dict(enumerate(stacked))).set_axis(columns, axis=1)
    return table.set_axis(labels if keep else numbered(len(labels)))


def _flipped(table: pd.DataFrame) -> Matrix:
    """The transpose, with its labels as text."""
    return LabelledArray(table.to_numpy(), list(map(labels_of, table.axes))).T.handed_over()


@public
def rbind(*items: Any, **named: Any) -> pd.DataFrame:
    """Stack data frames, or bind vectors and matrices as the rows of a matrix.

    Parameters
    ----------
    *items, **named
        As in `cbind`. Data frames are matched by column name, and a factor's new levels go last.
        Their row labels are kept, or run from 1 if any clash.

    Examples
    --------
    >>> rbind(placebo=[189, 10845], aspirin=[104, 10933])
            [,1]  [,2]
    placebo  189 10845
    aspirin  104 10933
    """
    pairs = _unpacked(items, named)
    if any(is_data_frame(item) for _, item in pairs):
        return _stacked(pairs)
    turned = [(k, _flipped(v) if isinstance(v, pd.DataFrame) else v) for k, v in pairs]
    return _flipped(_bound(turned, "rbind"))


@public
def expand_grid(columns: Mapping[str, Any] | None = None, /, **named: Any) -> pd.DataFrame:
    """Every combination of some values, the first varying fastest.

    Parameters
    ----------
    columns : dict, optional
        For names that are not Python identifiers.
    **named
        The values of each variable. Text becomes a factor with its levels in the order given.

    Returns
    -------
    DataFrame
        Its rows are labelled from 1, as in R.

    Examples
    --------
    >>> expand_grid(dose=[1, 2], sex=["m", "f"])["dose"].tolist()
    [1, 2, 1, 2]
    """
    given = {**(columns or {}), **named}
    series = {k: pd.Series(v if pd.api.types.is_list_like(v) else [v]) for k, v in given.items()}
    shape = [len(values) for values in series.values()]
    places = np.indices(shape[::-1]).reshape(len(shape), int(np.prod(shape)))[::-1]
    grid = {}
    for (name, values), rows in zip(series.items(), places, strict=True):
        if pd.api.types.is_string_dtype(values) and values.dtype != "category":
            values = values.astype(pd.CategoricalDtype(values.dropna().unique()))
        grid[name] = values.array.take(rows)
    return pd.DataFrame(grid, index=numbered(int(np.prod(shape))))
