"""A function of each group of rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Data, ForEachRow
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import Factor, Value, is_missing, to_pandas
from glmkit.model.settings import NaAction
from glmkit.printing.arrays import RFrame
from glmkit.rbase.arguments import numeric
from glmkit.rbase.frames import numbered
from glmkit.tables.cells import Cells, named_columns
from glmkit.tables.variables import Variables, sides_of, under_na_action

_Summariser = Callable[[Array], Any]


def _variance(x: Array) -> float:
    return float(np.var(x, ddof=1)) if len(x) > 1 else np.nan


_FUNCTIONS: dict[str, _Summariser] = {
    "mean": lambda x: np.mean(x) if len(x) else np.nan,
    "median": lambda x: np.median(x) if len(x) else np.nan,
    "sum": np.sum,
    "sd": lambda x: np.sqrt(_variance(x)),
    "var": _variance,
    "min": lambda x: np.min(x) if len(x) else np.inf,
    "max": lambda x: np.max(x) if len(x) else -np.inf,
    "length": len,
}


def _per_group(cells: Cells, name: str, value: Value, FUN: Any, na_rm: bool) -> dict[int, Any]:
    function = FUN if callable(FUN) else _FUNCTIONS[checks.choice("FUN", FUN, list(_FUNCTIONS))]
    if isinstance(value, Factor) and (callable(FUN) or function is len):
        column = np.asarray(to_pandas(value), dtype=object)
    else:
        column = numeric(to_pandas(value), name)
    known = ~is_missing(value)
    return {
        cell: function(column[rows[known[rows]] if na_rm else rows])
        for cell, rows in cells.groups()
    }


def _as_list_of_columns(index: Any) -> list[Any]:
    several = (
        isinstance(index, list | tuple) and index and all(map(pd.api.types.is_list_like, index))
    )
    return list(index) if several else [index]


def _values_and_groups(values: list[Any], index: Any) -> tuple[Variables, Variables]:
    """As in R, only a dict or a frame names its groups."""
    groups = [
        x if isinstance(x, Mapping | pd.DataFrame) else {"": x} for x in _as_list_of_columns(index)
    ]
    count = len(named_columns(values, {}))
    columns = named_columns([*values, *groups], {})
    return columns[:count], columns[count:]


@public
def tapply(X: Any, INDEX: Any, FUN: Any, na_rm: bool = False, default: Any = np.nan) -> Any:
    """Apply a function to the values in each group.

    Parameters
    ----------
    X : list, array or Series
    INDEX : column, or list, dict or DataFrame of columns
    FUN : function or str
        A function of a NumPy array that gives one number or string, or one of R's: "mean",
        "median", "sum", "sd", "var", "min", "max" or "length".
    na_rm : bool
        Whether to drop the gaps in `X` first.
    default : optional
        The value for a group that has no rows.

    Examples
    --------
    >>> d = datasets.load("warpbreaks")
    >>> tapply(d["breaks"], d["tension"], "median")
       L    M    H
    29.5 27.0 20.5
    """
    values, groups = _values_and_groups([{"X": X}], INDEX)
    cells = Cells.of(groups)
    results = _per_group(cells, *values[0], FUN, na_rm)
    if len(values) > 1 or not all(map(pd.api.types.is_scalar, results.values())):
        raise GlmkitError(
            "tapply() takes one column, and one value from each group. Use aggregate()."
        )
    per_cell = (
        pd.Series(results).reindex(range(math.prod(cells.shape)), fill_value=default).to_numpy()
    )
    array = cells.arranged(per_cell, is_table=False)
    array.names = array.names if any(cells.names) else None
    return array.handed_over()


def _result_columns(name: str, results: list[Any]) -> dict[str, Any]:
    """One column, or one for each key or place of a result that has several."""
    if all(map(pd.api.types.is_scalar, results)):
        return {name: results}
    keyed = (dict(x if hasattr(x, "keys") else enumerate(x, 1)) for x in results)
    return {f"{name}.{key}": column.array for key, column in pd.DataFrame(keyed).items()}


@public
def aggregate(
    formula: Any,
    data: Data | None = None,
    FUN: Any = None,
    subset: ForEachRow | None = None,
    na_rm: bool = False,
    by: Any = None,
    na_action: NaAction | str = "na.omit",
) -> pd.DataFrame:
    """Summarise columns within groups, as a data frame with a row for each group that occurs.

    Parameters
    ----------
    formula : str
        ``"y ~ a + b"``, with ``cbind`` or a dot on the left for several columns. With `by`,
        it is the column or the frame itself.
    data, subset
        As in `glm`.
    FUN, na_rm
        As in `tapply`. A dict from `FUN` makes the columns ``y.key``.
    by : list, dict or DataFrame of columns, optional
    na_action : optional
        With a formula, a row with a gap in any variable is left out. None keeps it.

    Examples
    --------
    >>> aggregate("breaks ~ wool", datasets.load("warpbreaks"), "sum")
      wool breaks
    1    A    838
    2    B    682
    """
    if isinstance(formula, str | Formula):
        left, right = under_na_action(*sides_of(formula, data, subset), na_action)
    else:
        if subset is not None:
            raise GlmkitError("aggregate() takes 'subset' only with a formula.")
        values = formula if isinstance(formula, pd.DataFrame) else {"x": formula}
        left, right = _values_and_groups([values], data if by is None else by)
    if not left or not len(left[0][1]):
        raise GlmkitError('no rows to aggregate. The formula needs a left side, as in "y ~ group".')
    cells = Cells.of(right or [("", np.zeros(len(left[0][1])))])
    first_rows = np.array([rows[0] for _, rows in cells.groups()], dtype=np.intp)
    columns = {k or f"Group.{j}": to_pandas(v[first_rows]) for j, (k, v) in enumerate(right, 1)}
    for name, value in left:
        columns |= _result_columns(name, list(_per_group(cells, name, value, FUN, na_rm).values()))
    return RFrame(columns, numbered(len(first_rows)))
