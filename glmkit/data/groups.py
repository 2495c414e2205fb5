"""Groups of a model's rows, named by the user after the fit."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.formulas.alignment import by_label
from glmkit.formulas.columns import as_value
from glmkit.formulas.deparse import frame_name
from glmkit.formulas.frame import Frame
from glmkit.formulas.syntax import Node
from glmkit.formulas.terms import as_formula, expand
from glmkit.formulas.values import Value, as_factor


def _on_rows_used(value: Value, frame: Frame, argument: str) -> Array:
    codes = as_factor(value).codes
    if len(codes) == len(frame.labels):
        codes = codes[frame.positions]
    if len(codes) != len(frame):
        raise GlmkitError(
            f"number of observations in '{argument}' and in the model do not match: "
            f"{len(codes):,} and {len(frame):,}. Give one value for each row."
        )
    if (codes < 0).any():
        raise GlmkitError(
            f"cannot handle NAs in '{argument}': {frame.row(codes < 0)}. Refit without those rows."
        )
    return codes


def _vector(given: Any, frame: Frame, argument: str) -> Value:
    """A vector that covers the rows used, or all of the data's. A Series aligns by label."""
    if isinstance(given, pd.Series):
        labels = frame.index if len(given) < len(frame.labels) else frame.labels
        given = by_label(given, labels, argument)
    return as_value(given, argument)


def _variables(text: str) -> Sequence[Node]:
    return expand(as_formula(text if "~" in text else f"~ {text}")).variables


def group_names(given: Any) -> list[str]:
    """One for each of the `group_codes`."""
    if isinstance(given, str):
        return [frame_name(node) for node in _variables(given)]
    if isinstance(given, pd.DataFrame | dict):
        return list(map(str, given))
    name = getattr(given, "name", None)
    return [name if isinstance(name, str) else "the given groups"]


def group_codes(rows: RowsInMemory, given: Any, argument: str) -> list[Array]:
    """Codes for the rows used, from each variable of a formula, or from vectors."""
    if isinstance(given, str):
        nodes = _variables(given)
        scope = rows.source.knowing(nodes).scope()
        values = [scope.variable(node) for node in nodes]
    else:
        several = isinstance(given, pd.DataFrame | dict)
        parts = [part for _, part in given.items()] if several else [given]
        values = [_vector(part, rows.frame, argument) for part in parts]
    if not values:
        raise GlmkitError(f"'{argument}' names no variable.")
    return [_on_rows_used(value, rows.frame, argument) for value in values]


def crossed_codes(columns: Sequence[Array]) -> Array:
    """Number the distinct combinations of some columns' values, from 0."""
    codes = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        own, distinct = pd.factorize(column)
        codes, _ = pd.factorize(codes * len(distinct) + own)
    return codes
