"""The variables of a plot of the data, and the labels that the user gives it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit.base.caller import Caller
from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.formulas.columns import as_value
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import Columns, Factor, Value, as_factor, is_missing, numbers
from glmkit.tables.variables import rows_of_subset, sides_of

_MOST_LEVELS = 200
_OF_EACH_POINT = ("col", "bg", "pch", "cex", "lwd")


class Named(NamedTuple):
    name: str
    value: Value


def named(given: Any, default: str) -> Named:
    name = getattr(given, "name", None) or Caller().name_of(given, default)
    if np.ndim(given) == 2 and 1 in np.shape(given):
        given = np.ravel(given)
    return Named(str(name), as_value(given, default))


def places_of(value: Value) -> Array:
    """Where values stand on an axis: a factor at its codes, and a date at its day."""
    return value.ranks() if isinstance(value, Factor) and not value.text else numbers(value)


def pair_of(x: Any, y: Any = None, data: Any = None, subset: Any = None) -> tuple[Named, Named]:
    """x and y from two vectors or one, a formula, two columns, or a result with `.x` and `.y`."""
    if isinstance(x, str | Formula):
        (across, *_), up = variables_in(x, y if data is None else data, subset)
    elif y is not None:
        across, up = named(x, "x"), named(y, "y")
    elif isinstance(x, Mapping) and {"x", "y"} <= x.keys():
        across, up = named(x["x"], "x"), named(x["y"], "y")
    elif np.ndim(getattr(x, "values", ())) < 2 and hasattr(x, "x") and hasattr(x, "y"):
        across, up = named(x.x, "x"), named(x.y, "y")
    elif np.ndim(x) == 2 and np.shape(x)[1] > 1:
        across, up = (named(pd.DataFrame(x).iloc[:, j], name) for j, name in enumerate("xy"))
    else:
        up = named(x, "x")
        across = Named("Index", np.arange(1.0, len(up.value) + 1))
    require_one_length(across, up)
    return across, up


def shown_levels(variable: Named) -> Factor:
    factor = as_factor(variable.value)
    if len(factor.levels) > _MOST_LEVELS:
        raise GlmkitError(
            f"{variable.name} has {len(factor.levels):,} levels, and a plot has room for "
            f"{_MOST_LEVELS}. If it is a measurement, make it numeric."
        )
    return factor


def require_one_length(*variables: Named) -> None:
    if len({len(value) for _, value in variables}) > 1:
        lengths = listing(f"{name} has {len(value):,}" for name, value in variables)
        raise GlmkitError(f"'x' and 'y' lengths differ: {lengths} values.")
    for name, value in variables:
        if isinstance(value, Columns):
            raise GlmkitError(f"{name} is a matrix. Plot one column of it.")


def complete(*variables: Named) -> list[Named]:
    require_one_length(*variables)
    kept = ~np.logical_or.reduce([is_missing(value) for _, value in variables])
    if not kept.any():
        raise GlmkitError(f"No row has a value for {listing(name for name, _ in variables)}.")
    return [Named(name, value[kept]) for name, value in variables]


def looks_of_subset(looks: dict[str, Any], formula: Any, data: Any, subset: Any) -> dict[str, Any]:
    """A colour or a symbol that is given for every row goes with its row, as in R."""
    if subset is None or not isinstance(formula, str | Formula):
        return looks
    kept, count = rows_of_subset(formula, data, subset)
    own = (k for k in _OF_EACH_POINT if np.shape(looks.get(k, ())) == (count,))
    return looks | {name: pd.Series(looks[name]).iloc[kept] for name in own}


def variables_in(formula: Any, data: Any, subset: Any) -> tuple[list[Named], Named]:
    left, right = sides_of(formula, data, subset)
    if len(left) != 1 or not right:
        raise GlmkitError(f'A plot needs a formula such as "y ~ x", not {formula!r}.')
    return [Named(*x) for x in right], Named(*left[0])
