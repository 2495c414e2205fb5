"""R's expressions on the columns of a frame: with_(), subset() and transform()."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError, suggestion
from glmkit.base.types import Data, ForEachRow, Names
from glmkit.data.source import Source
from glmkit.formulas.callables import TABLE
from glmkit.formulas.columns import as_value
from glmkit.formulas.deparse import deparse
from glmkit.formulas.libraries import as_frame, in_pandas_terms
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import Call, Name, Node, Number, Operation, Text, names_in, walk
from glmkit.formulas.table import DataTable
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import Columns, Logical, Value, to_pandas
from glmkit.model.model import Model
from glmkit.printing.arrays import Matrix
from glmkit.printing.reports import Report
from glmkit.printing.unnamed import unnamed_axis
from glmkit.rbase import counts, densities, probability

_LAWS = {
    name: function
    for module in (counts, densities, probability)
    for name, function in vars(module).items()
    if getattr(function, "__module__", "") == module.__name__ and not name.startswith("_")
}
_R_SPELLINGS = {"dt": "dt_", "df": "df_", "lambda": "lambda_"}


def _in_python(name: str) -> str:
    return _R_SPELLINGS.get(name, name.replace(".", "_"))


def _called_as_in_r(function: Callable[..., Any], *given: Any, **named: Any) -> Any:
    return function(*given, **{_in_python(name): value for name, value in named.items()})


def _functions_in(node: Node) -> dict[str, Any]:
    """R's distributions and the caller's own functions, where an expression calls them."""
    found: dict[str, Any] = {}
    for name in (part.function for part in walk(node) if isinstance(part, Call)):
        law = _LAWS.get(_in_python(name))
        own = None if name in TABLE else Caller().find(name.replace(".", "_"))
        if law:
            found[name] = partial(_called_as_in_r, law)
        elif callable(own) and not getattr(own, "__module__", "").startswith("glmkit"):
            found[name] = own
    return found


def evaluated(expr: str, table: pd.DataFrame | None, variables: Mapping[str, Any]) -> Value:
    """The value of R's text, from the columns, then some variables, then the caller's."""
    if not isinstance(expr, str):
        raise GlmkitError(f"An expression is R's text in quotes, not a {type(expr).__name__}.")
    node = parse(expr)
    env = {**_functions_in(node), **variables}
    source = Source(Formula(None, node), None if table is None else DataTable.of(table), env)
    scope = source.knowing([node]).scope()
    value = scope.variable(node)
    for words in scope.warnings:
        warn(words)
    return value


def _fields_in(expr: str, result: Model | Report) -> dict[str, Any]:
    names = (name.replace(".", "_") for name in names_in(parse(expr)))
    return {name: getattr(result, name) for name in names if name in dir(result)}


@public
def with_(data: Data | Model | Report, expr: str) -> Any:
    """Evaluate R's text on the columns of a frame, the items of a dict or the fields of a model.

    Parameters
    ----------
    data : data frame, dict or model
    expr : str
        As a variable in a formula. It may also call R's distributions and your own functions.

    Returns
    -------
    number, Series, array or DataFrame

    Examples
    --------
    >>> round(with_(datasets.load("trees"), "mean(Volume / Height)"), 3)
    0.389
    """
    if isinstance(data, Model | Report):
        data = _fields_in(expr, data)
    frame = None if isinstance(data, Mapping) else as_frame(data)
    value = evaluated(expr, frame, data if isinstance(data, Mapping) else {})
    found = to_pandas(value)
    is_by_row = frame is not None and len(frame) == len(value)
    rows = frame.index if frame is not None and is_by_row else None
    if isinstance(value, Columns):
        return Matrix(
            found, unnamed_axis(len(value), 0) if rows is None else rows, list(value.names)
        )
    if is_by_row:
        return pd.Series(found, rows)
    return found.tolist()[0] if len(value) == 1 else found


def _for_each_row(given: Any, frame: pd.DataFrame, name: str) -> Value:
    value = evaluated(given, frame, {}) if isinstance(given, str) else as_value(given, name)
    if len(value) == 1:
        return value[np.zeros(len(frame), dtype=int)]
    if len(value) != len(frame):
        raise GlmkitError(f"{name} has {len(value):,} values for {len(frame):,} rows.")
    return value


def _column_places(node: Node, names: list[str]) -> list[int]:
    """In `select`, a name stands for its column's number, from 1. Negative ones are left out."""
    match node:
        case Name(name) | Text(name):
            if name not in names:
                raise GlmkitError(f"There is no column {name!r}.{suggestion(name, names)}")
            return [names.index(name) + 1]
        case Number(number) if 1 <= number <= len(names):
            return [int(number)]
        case Call("c", operands) | Operation("(", operands):
            return [place for x in operands for place in _column_places(x, names)]
        case Operation("-", (operand,)):
            return [-place for place in _column_places(operand, names)]
        case Operation(":", ends):
            first, last = (_column_places(end, names)[0] for end in ends)
            step = 1 if first <= last else -1
            return list(range(first, last + step, step))
    raise GlmkitError(f'\'select\' takes columns, as in "c(a, d:f)" or "-b", not {deparse(node)}.')


def _selected(frame: pd.DataFrame, select: Names) -> pd.DataFrame:
    names = list(map(str, frame.columns))
    if isinstance(select, str) and select not in names:
        places = _column_places(parse(select), names)
    else:
        places = [_column_places(Text(x), names)[0] for x in checks.one_or_more(select)]
    if all(place > 0 for place in places):
        return frame.iloc[:, [place - 1 for place in places]]
    if any(place > 0 for place in places):
        raise GlmkitError("'select' cannot both keep some columns and leave others out.")
    return frame.iloc[:, [j for j in range(len(names)) if -1 - j not in places]]


@public
def subset(x: Any, subset: ForEachRow | None = None, select: Names | None = None) -> Any:
    """The rows where a condition is true, and not those where it is missing.

    Parameters
    ----------
    x : data frame or vector
    subset : str or array, optional
        R's text, or True and False for each row.
    select : str or list of str, optional
        Columns by name, or R's text such as ``"-c(a, b)"`` or ``"a:c"``.

    Examples
    --------
    >>> subset(datasets.load("trees"), "Girth > 20", "-Height")
        Girth  Volume
    31   20.6    77.0
    """
    x = in_pandas_terms(x)
    is_frame = isinstance(x, pd.DataFrame)
    if select is not None and not is_frame:
        raise GlmkitError("'select' is for the columns of a data frame.")
    frame = (
        x
        if is_frame
        else pd.DataFrame(
            index=getattr(x, "index", None) if isinstance(x, pd.Series) else range(len(x))
        )
    )
    condition = _for_each_row(True if subset is None else subset, frame, "'subset'")
    if not isinstance(condition, Logical):
        raise GlmkitError("'subset' must be logical. Compare with ==, as in \"sex == 'F'\".")
    kept = condition.values == 1
    if not is_frame:
        return x[kept] if hasattr(x, "dtype") else np.asarray(x)[kept]
    return (x if select is None else _selected(x, select)).loc[kept].copy()


@public
def transform(_data: Data, /, **named: ForEachRow) -> pd.DataFrame:
    """A copy of a data frame with columns added or replaced. Each sees the original columns.

    Parameters
    ----------
    _data : data frame
    **named : str or array
        R's text, or the values.

    Examples
    --------
    >>> transform(data_frame(x=[1, 2]), x="10 * x", y="x + 1")
          x    y
    1  10.0  2.0
    2  20.0  3.0
    """
    frame = as_frame(_data)
    changed = frame.copy()
    for name, given in named.items():
        value = _for_each_row(given, frame, name)
        if isinstance(value, Columns) and len(value.columns) > 1:
            raise GlmkitError(f"{name} would be a matrix. Add its columns by cbind().")
        changed[name] = to_pandas(value.columns[0] if isinstance(value, Columns) else value)
        changed.attrs.pop(name, None)  # its value labels
    return changed
