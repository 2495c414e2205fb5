"""Factors, grids and columns, made by the same code that serves inside a formula."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, listing
from glmkit.formulas import factors, functions
from glmkit.formulas.columns import as_value
from glmkit.formulas.learning import on_the_spot
from glmkit.formulas.libraries import in_pandas_terms
from glmkit.formulas.values import Factor, Value, to_pandas
from glmkit.printing.arrays import Matrix


def _value(given: Any, name: str) -> Any:
    return None if given is None else as_value(given, name)


def _like(result: Value, *sources: Any) -> Any:
    """A Series on the labels of the first Series given; with none, a Categorical or an array."""
    plain = to_pandas(result)
    for source in sources:
        if isinstance(source, pd.Series) and len(source) == len(plain):
            return pd.Series(plain, index=source.index, name=source.name)
    return plain


@public
def factor(x: Any, levels: Any = None, labels: Any = None, ordered: bool | None = None) -> Any:
    """Make a factor, with its levels in R's order unless they are given.

    Parameters
    ----------
    x : list, array or Series
    levels : list, optional
        The values, baseline first. Any other value becomes missing.
    labels : list, optional
        A name for each level.
    ordered : bool, optional
        An ordered factor gets polynomial contrasts.

    Returns
    -------
    Series or Categorical
        A categorical Series for a Series, else a Categorical. Levels are text, as in R.

    Examples
    --------
    >>> list(factor(["oak", "Elm", "ash"]).categories)
    ['ash', 'Elm', 'oak']
    """
    parts = as_value(x, "x"), _value(levels, "levels"), _value(labels, "labels")
    return _like(factors.factor(on_the_spot(), *parts, ordered=_value(ordered, "ordered")), x)


@public
def ordered(x: Any, levels: Any = None, labels: Any = None) -> Any:
    """Make an ordered factor.

    Parameters
    ----------
    x, levels, labels
        As in `factor`.

    Examples
    --------
    >>> ordered(["hi", "lo"], levels=["lo", "hi"]).max()
    'hi'
    """
    return factor(x, levels, labels, ordered=True)


@public
def relevel(x: Any, ref: str | int) -> Any:
    """Make one level of a factor its baseline.

    Parameters
    ----------
    x : Series, Categorical or list
    ref : str or int
        The level, or its position counted from 0.

    Examples
    --------
    >>> list(relevel(factor(["a", "b", "c"]), ref="c").categories)
    ['c', 'a', 'b']
    """
    value = as_value(x, "x")
    if isinstance(value, Factor) and not isinstance(ref, str):
        place = checks.whole("ref", ref)
        if str(place) in value.levels and value.levels.index(str(place)) != place:
            raise GlmkitError(
                f"ref={place} could be the level {str(place)!r} or a position. Give the "
                "level's name as text."
            )
        ref = place + 1
    return _like(factors.relevel(on_the_spot(), value, as_value(ref, "ref")), x)


@public
def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> Any:
    """Divide numbers into intervals.

    Parameters
    ----------
    x : list, array or Series
    breaks : int or list
        The number of equal intervals, or their ends.
    labels : list or False, optional
        Names for the intervals; False gives their numbers.
    include_lowest, right : bool
        Whether the outermost open end is closed, and whether intervals close on the right.
    dig_lab : int
        Significant digits in the labels.
    ordered_result : bool

    Examples
    --------
    >>> list(cut([1, 4, 9], [0, 5, 10]))
    ['(0,5]', '(0,5]', '(5,10]']
    """
    given = (labels, include_lowest, right, dig_lab, ordered_result)
    settings = (_value(item, "an argument of cut") for item in given)
    return _like(
        factors.cut(on_the_spot(), as_value(x, "x"), as_value(breaks, "breaks"), *settings), x
    )


@public
def gl(
    n: int, k: int, length: int | None = None, labels: Any = None, ordered: bool = False
) -> pd.Categorical:
    """Generate a factor from a pattern.

    Parameters
    ----------
    n, k : int
        The number of levels, and how often each is repeated.
    length : int, optional
        The result's length, by default ``n * k``.
    labels : list, optional
    ordered : bool

    Examples
    --------
    >>> list(gl(2, 2, labels=["day", "night"]))
    ['day', 'day', 'night', 'night']
    """
    n, k = checks.whole("n", n, 1), checks.whole("k", k, 1)
    places = np.arange(n * k if length is None else checks.whole("length", length))
    return factor(places // k % n + 1, np.arange(1, n + 1), labels, ordered)


@public
def ifelse(test: Any, yes: Any, no: Any) -> Any:
    """Choose between two values, element by element. A missing test gives a missing result.

    Parameters
    ----------
    test : list, array or Series of bool
    yes, no : one value, or one for each element

    Examples
    --------
    >>> ifelse([True, None, False], 1, 0)
    array([ 1., nan,  0.])
    """
    test, yes, no = _lined_up([test, yes, no])
    sides = (as_value(np.nan if side is None else side, "yes or no") for side in (yes, no))
    return _like(functions.ifelse(as_value(test, "test"), *sides), test, yes, no)


def _lined_up(items: list[Any]) -> list[Any]:
    """Put pandas objects that have the same labels into the order of the first."""
    labelled = [item.index for item in items if isinstance(item, pd.Series | pd.DataFrame)]

    def shuffled(item: Any) -> bool:
        if not isinstance(item, pd.Series | pd.DataFrame) or item.index.equals(labelled[0]):
            return False
        alike = len(item) == len(labelled[0]) and item.index.isin(labelled[0]).all()
        return bool(alike and item.index.is_unique)

    return [item.loc[labelled[0]] if shuffled(item) else item for item in items]


def _headed_columns(name: str, item: Any, in_frame: bool) -> list[tuple[str, Any]]:
    if hasattr(item, "to_frame") and not isinstance(item, pd.Series | pd.DataFrame):
        item = item.to_frame()
    if isinstance(item, pd.DataFrame):
        return [
            pair for k, column in item.items() for pair in _headed_columns(str(k), column, in_frame)
        ]
    if np.ndim(item) == 2:
        return [("", column) for column in np.asarray(item).T]
    if in_frame and isinstance(item, pd.Series | pd.Categorical):
        return [(name, pd.Series(item).array)]
    value = as_value(item, name or "a column")
    if isinstance(value, Factor) and not value.text:
        value = value.ranks()
    return [("" if name.startswith("[,") else name, to_pandas(value))]


@public
def cbind(*items: Any, **named: Any) -> Matrix:
    """Bind vectors and matrices side by side. Single values are repeated.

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
    pairs: list[tuple[str, Any]] = []
    for item in (*items, named):
        if isinstance(item, Mapping):
            pairs += [(str(name), value) for name, value in item.items()]
        else:
            pairs.append((Caller().name_of(item) if np.ndim(item) == 1 else "", item))
    parts = _lined_up([in_pandas_terms(item) for _, item in pairs])
    in_frame = any(isinstance(x, pd.DataFrame) and not isinstance(x, Matrix) for x in parts)
    columns = [
        c
        for (name, _), part in zip(pairs, parts, strict=True)
        for c in _headed_columns(name, part, in_frame)
    ]
    lengths = {len(values) for _, values in columns}
    if not columns or len(lengths - {1}) > 1:
        raise GlmkitError(
            f"cbind() needs columns of one length, not of {listing(sorted(lengths))}."
        )
    rows = max(lengths)
    indexes = [part.index for part in parts if hasattr(part, "to_frame") and len(part) == rows]
    index = indexes[0] if indexes else [f"[{i + 1},]".rjust(len(f"[{rows},]")) for i in range(rows)]
    names = [name for name, _ in columns]
    bound = Matrix(
        {j: v if len(v) == rows else v.repeat(rows) for j, (_, v) in enumerate(columns)}, index
    )
    bound.columns = names if any(names) else [f"[,{j + 1}]" for j in range(len(names))]
    return bound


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
    return pd.DataFrame(grid, index=pd.RangeIndex(1, int(np.prod(shape)) + 1))
