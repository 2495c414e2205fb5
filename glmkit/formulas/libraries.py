"""Tables and columns of other libraries, in pandas' terms."""

from __future__ import annotations

import copy
from collections.abc import Mapping
from typing import Any

import pandas as pd

from glmkit.base.errors import GlmkitError, listing, quoted
from glmkit.formulas.collation import in_natural_order

MERELY_SORTED = "sorted labels"  # the name of categories whose order nobody chose


def library_of(data: object) -> str:
    return type(data).__module__.partition(".")[0]


def is_lazy(data: object) -> bool:
    return library_of(data) in ("dask", "dask_expr") and hasattr(data, "npartitions")


def _polars_column(column: Any) -> Any:
    kind = column.dtype.base_type().__name__
    if kind == "Enum":
        return pd.Categorical(column.to_list(), column.dtype.categories.to_list())
    if kind == "Categorical":  # its levels have no order of their own
        levels = in_natural_order(column.drop_nulls().unique().to_list())
        return pd.Categorical(column.to_list(), pd.Index(levels, name=MERELY_SORTED))
    if column.dtype.is_nested():
        return pd.Series(column.to_list(), dtype=object).array
    if column.dtype.is_integer() and column.null_count():
        values = column.fill_null(0).to_numpy()
        if values.dtype.kind in "iu":
            return pd.arrays.IntegerArray(values, column.is_null().to_numpy())
    return column.to_numpy()


def arrow_column(column: Any) -> Any:
    import pyarrow as pa

    kind = column.type
    if str(kind) == "string_view":
        column = column.cast(pa.large_string())
    elif pa.types.is_dictionary(kind) and str(kind.value_type) == "string_view":
        column = column.cast(pa.dictionary(pa.int64(), pa.large_string(), kind.ordered))
    elif pa.types.is_nested(kind) or (pa.types.is_integer(kind) and column.null_count):
        return pd.arrays.ArrowExtensionArray(column)
    return column.to_pandas().array


def _arrow_table(table: Any) -> pd.DataFrame:
    """Column by column, but for a pandas index, which only Arrow's own conversion restores."""
    described = (table.schema.pandas_metadata or {}).get("index_columns", [])
    indexes = [name for name in described if isinstance(name, str) and name in table.schema.names]
    places = [j for j, name in enumerate(table.schema.names) if name not in indexes]
    frame = pd.DataFrame({j: arrow_column(table.column(j)) for j in places})
    frame.columns = [table.schema.names[j] for j in places]
    if described and places:
        frame.index = table.select(indexes or places[:1]).to_pandas().index
    return frame


def in_pandas_terms(data: Any) -> Any:
    """Polars and Arrow objects as pandas or NumPy ones; anything else as it is."""
    library = library_of(data)
    if library == "polars" and hasattr(data, "get_columns"):
        return pd.DataFrame({column.name: _polars_column(column) for column in data.get_columns()})
    if library == "polars" and hasattr(data, "to_numpy"):
        return _polars_column(data)
    if library == "pyarrow":
        return _arrow_table(data) if hasattr(data, "schema") else arrow_column(data)
    return data


def _from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    columns = {name: in_pandas_terms(values) for name, values in columns.items()}
    lengths = {name: len(v) for name, v in columns.items() if pd.api.types.is_list_like(v)}
    if len(set(lengths.values())) > 1:
        raise GlmkitError(
            f"variable lengths differ: {listing(f'{k} has {n}' for k, n in lengths.items())}. "
            "Give every column of the data the same number of values."
        )
    try:
        return pd.DataFrame(columns, index=None if lengths else [0], copy=True)
    except (ValueError, TypeError) as error:
        raise GlmkitError(f"The columns {quoted(columns)} do not make a table: {error}.") from None


def as_frame(data: Any, argument: str = "data") -> pd.DataFrame:
    """Any table in memory as a DataFrame, which may be the very one given."""
    data = in_pandas_terms(data)
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        return _from_columns(data)
    if is_lazy(data):
        raise GlmkitError(
            f"Here '{argument}' must be in memory, not in Dask. Call .compute() on it."
        )
    cure = "Use a pandas, Polars, Arrow or Dask table, or a dict of columns."
    if isinstance(data, pd.Series):
        cure = "For one row write df.iloc[[0]], and for one column df[['x']]."
    elif hasattr(data, "collect"):
        cure = "Call .collect() on it first."
    raise GlmkitError(f"'{argument}' must be a table, not a {type(data).__name__}. {cure}")


def frozen(value: Any) -> Any:
    """A copy that the user's later edits cannot reach."""
    return copy.deepcopy(in_pandas_terms(value))
