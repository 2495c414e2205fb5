"""Factors, made by the same code that serves inside a formula."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.formulas import factors, functions
from glmkit.formulas.columns import as_value
from glmkit.formulas.learning import on_the_spot
from glmkit.formulas.libraries import in_pandas_terms
from glmkit.formulas.values import (
    Factor,
    Logical,
    Value,
    as_factor,
    is_missing,
    labelled,
    to_pandas,
)
from glmkit.printing.arrays import Strings
from glmkit.printing.numbers import label_of
from glmkit.rbase.arguments import lined_up


def _value(given: Any, name: str) -> Any:
    return None if given is None else as_value(given, name)


def _like(result: Value, *sources: Any) -> Any:
    """A Series on the labels of the first Series given; with none, a Categorical or an array."""
    plain = to_pandas(result)
    for source in sources:
        if isinstance(source, pd.Series) and len(source) == len(plain):
            return pd.Series(plain, index=source.index, name=source.name)
    return plain


def keeps_gaps(exclude: Any) -> bool:
    """Whether R's `exclude` leaves the missing values in."""
    return not any(map(pd.isna, checks.one_or_more(exclude)))


def without_levels(value: Factor, exclude: Any) -> Factor:
    unwanted = set(map(label_of, checks.one_or_more(exclude)))
    return value.with_levels([level for level in value.levels if level not in unwanted])


def _excluding(value: Factor, exclude: Any, has_gap_level: bool) -> Factor:
    """What is excluded becomes a gap, after the gaps that there were have got their level."""
    if has_gap_level and keeps_gaps(exclude):
        codes = np.where(value.codes < 0, len(value.levels), value.codes.astype(np.intp))
        value = labelled(codes, [*value.levels, "NA"], ordered=value.ordered)
    return without_levels(value, exclude)


@public
def factor(
    x: Any,
    levels: Any = None,
    labels: Any = None,
    ordered: bool | None = None,
    exclude: Any = np.nan,
) -> Any:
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
    exclude : one value, list or None
        The values that get no level. Unless NaN is among them, the gaps get a last level, "NA".

    Returns
    -------
    Series or Categorical
        A categorical Series for a Series, else a Categorical. Levels are text, as in R.

    Examples
    --------
    >>> list(factor(["oak", "Elm", "ash"]).categories)
    ['ash', 'Elm', 'oak']
    """
    value, wanted = as_value(x, "x"), _value(levels, "levels")
    if not (isinstance(exclude, float) and np.isnan(exclude)):
        value = _excluding(
            factors.factor(on_the_spot(), value, wanted),
            exclude,
            bool(is_missing(value if wanted is None else wanted).any()),
        )
        wanted = as_value(list(value.levels), "levels")
    parts = value, wanted, _value(labels, "labels")
    return _like(factors.factor(on_the_spot(), *parts, ordered=_value(ordered, "ordered")), x)


@public
def ordered(x: Any, levels: Any = None, labels: Any = None, exclude: Any = np.nan) -> Any:
    """Make an ordered factor.

    Parameters
    ----------
    x, levels, labels, exclude
        As in `factor`.

    Examples
    --------
    >>> ordered(["hi", "lo"], levels=["lo", "hi"]).max()
    'hi'
    """
    return factor(x, levels, labels, True, exclude)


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
    test, yes, no = lined_up([test, yes, no])
    sides = (as_value(np.nan if side is None else side, "yes or no") for side in (yes, no))
    return _like(functions.ifelse(as_value(test, "test"), *sides), test, yes, no)


def model_factor(x: Any, function: str) -> Factor:
    value = as_value(x, "x")
    if isinstance(value, Factor | Logical):
        return as_factor(value)
    raise GlmkitError(f"{function}() needs a factor or text, and 'x' holds numbers. Use factor(x).")


@public
def levels(x: Any) -> list[str]:
    """A factor's levels. For text, those that a model would use.

    Parameters
    ----------
    x : Series, Categorical or list

    Examples
    --------
    >>> levels(datasets.load("warpbreaks")["tension"])
    [1] "L" "M" "H"
    """
    return Strings(model_factor(x, "levels").levels)


@public
def droplevels(x: Any) -> Any:
    """Drop the levels that do not occur, from a factor or from each factor of a data frame.

    Parameters
    ----------
    x : Series, Categorical or DataFrame

    Examples
    --------
    >>> levels(droplevels(factor(["a"], levels=["a", "b"])))
    [1] "a"
    """
    x = in_pandas_terms(x)
    if not isinstance(x, pd.DataFrame):
        value = model_factor(x, "droplevels")
        return _like(value.with_levels(value.used_levels()), x)
    frame = x.copy()
    for j, (_, column) in enumerate(x.items()):
        if column.dtype == "category":
            frame.isetitem(j, column.array.remove_unused_categories())
    return frame
