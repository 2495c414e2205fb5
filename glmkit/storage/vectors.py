"""The constants that a formula uses, and the results of its summaries, as R's kinds of vector."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.formulas.columns import as_value
from glmkit.formulas.values import Columns, Dates, Factor, Logical, LongIntegers, Value, to_pandas
from glmkit.storage.entries import Entry

_TYPES = ("numeric", "integer", "logical", "date", "text", "factor", "matrix")


def written_vector(value: Value) -> dict[str, Any]:
    if isinstance(value, Factor):
        kind = "text" if value.text else "factor"
        labels = [value.levels[code] if code >= 0 else None for code in value.codes.tolist()]
        return {"type": kind, "values": labels, "levels": value.levels, "ordered": value.ordered}
    if isinstance(value, Columns):
        return {"type": "matrix", "values": np.column_stack(value.columns), "columns": value.names}
    if isinstance(value, Logical):
        return {"type": "logical", "values": value.values}
    if isinstance(value, LongIntegers):
        return {"type": "integer", "values": to_pandas(value).tolist()}
    kind = "date" if isinstance(value, Dates) else "numeric"
    return {"type": "integer" if value.dtype.kind in "iu" else kind, "values": np.asarray(value)}


def _read_factor(entry: Entry, is_text: bool) -> Factor:
    levels = entry["levels"].labels()
    codes = {level: code for code, level in enumerate(levels)}
    labels = (x.optional(lambda item: item.choice(codes)) for x in entry["values"].items())
    found = np.array([-1 if label is None else codes[label] for label in labels], dtype=int)
    return Factor(found, levels, entry["ordered"].flag(), is_text)


def _read_integers(entry: Entry) -> Value:
    whole = [x.optional(lambda item: item.whole(-(2**63), 2**64)) for x in entry.items()]
    return as_value(whole, entry.path)


def read_vector(entry: Entry) -> Value:
    kind, given = entry["type"].choice(_TYPES), entry["values"]
    if kind in ("text", "factor"):
        return _read_factor(entry, kind == "text")
    if kind == "matrix":
        names = entry["columns"].texts()
        entry["columns"].require(names, "one or more names")
        return Columns(tuple(given.matrix(columns=len(names)).T.copy()), names)
    if kind == "integer":
        return _read_integers(given)
    if kind == "logical":
        return Logical(given.numbers())
    return given.numbers().view(Dates) if kind == "date" else given.numbers()


def written_constant(name: str, given: Any) -> dict[str, Any]:
    """A scalar stays one, since a column of newdata never takes its place."""
    return {"name": name, "scalar": np.isscalar(given), **written_vector(as_value(given, name))}


def read_constant(entry: Entry) -> Any:
    value = read_vector(entry)
    if isinstance(value, Columns):
        return pd.DataFrame(to_pandas(value), columns=list(value.names))
    if not entry["scalar"].flag():
        return to_pandas(value)
    entry["values"].require(len(value) == 1, "one value")
    return to_pandas(value).tolist()[0]
