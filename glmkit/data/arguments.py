"""The arguments of a fit that bring data: the table, and those with a value for each row."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.data.source import Source
from glmkit.formulas.libraries import frozen, in_pandas_terms, is_lazy
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import Name
from glmkit.formulas.table import DataTable


def snapshot_of(data: Any) -> Any:
    """A table that the user's later edits do not change: a DataTable, a Dask frame or None."""
    if not is_lazy(data):
        return None if data is None else DataTable.snapshot(data)
    if data.ndim != 2:
        raise GlmkitError(
            "'data' must be a table, not a Dask Series. Select columns with df[[...]]."
        )
    return data.copy()


def with_table(source: Source, data: Any) -> Source:
    """Nothing that was learned from other rows carries over."""
    return replace(source, table=snapshot_of(data), learned={}, left_out=None, evaluated={})


def _subset_vector(value: Any, data: Any) -> Any:
    """Row labels and positions from 0 as R's positions from 1. A mask stays as it is."""
    if isinstance(value, pd.Index) and isinstance(data, DataTable) and value.dtype != bool:
        if len(strays := value[~value.isin(data.frame.index)]):
            raise GlmkitError(
                f"subset has the label {strays.tolist()[0]!r}, which no row of the data has."
            )
        return data.frame.index.isin(value)
    array = np.asarray(in_pandas_terms(value))
    if array.dtype.kind not in "iuf" or array.ndim > 1:
        return value
    if array.size > 2 and np.isin(array, (0, 1)).all():
        raise GlmkitError(
            "subset holds zeros and ones, which would be read as positions. Use .astype(bool)."
        )
    places = np.atleast_1d(array).astype(float)
    if (places < 0).any() or (places % 1 != 0).any():
        raise GlmkitError(
            "Positions in subset are whole numbers from 0. To leave rows out, write R's "
            '"-c(1, 5)", '
            "which counts from 1."
        )
    return places + 1


def with_per_row(source: Source, name: str, value: Any) -> Source:
    """With weights, an offset, a subset or a start, as an expression. A vector gets a name."""
    hidden = f"({name})"
    outside = {key: kept for key, kept in source.outside.items() if key != hidden}
    if value is None or isinstance(value, str):
        node = None if value is None else parse(value)
    elif is_lazy(source.table) and not np.isscalar(value):
        raise GlmkitError(
            f'With Dask data, make the {name} a column and give its name, as in {name}="w".'
        )
    else:
        node = Name(hidden)
        outside[hidden] = frozen(_subset_vector(value, source.table) if name == "subset" else value)
    evaluated = {key: kept for key, kept in source.evaluated.items() if key != Name(hidden)}
    source = replace(source, outside=outside, evaluated=evaluated)
    if name == "subset":
        return replace(source, subset=node)
    extras = {**source.extras, hidden: node}
    return replace(source, extras={key: kept for key, kept in extras.items() if kept})
