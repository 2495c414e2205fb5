"""Bringing separate pieces of data into line: partitions' levels, and a Series' rows."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.formulas import values
from glmkit.formulas.collation import collated, in_natural_order
from glmkit.printing.unnamed import is_unnamed


def united_levels(level_sets: list[tuple[str, ...]], text: bool) -> tuple[str, ...]:
    """The levels of all partitions: sorted if each partition's are, else in order of appearance."""
    union = list(dict.fromkeys(level for levels in level_sets for level in levels))
    if text:
        return tuple(collated(union))
    orders: list[Callable[[Iterable[str]], list[str]]] = [in_natural_order, sorted]
    if not np.isnan([values.parsed_number(level) for level in union]).any():
        orders.insert(0, values.in_numerical_order)
    for order in orders:
        if all(list(levels) == order(levels) for levels in level_sets):
            return tuple(order(union))
    return tuple(union)


def by_label(given: Any, index: pd.Index, name: str) -> Any:
    """Line a Series up with the data's rows. One of another length is left for later checks."""
    if is_unnamed(given.index) or given.index.equals(index):
        return given
    if given.index.is_unique and index.isin(given.index).all():
        if index.is_unique or len(given) != len(index):
            return given.reindex(index)
    elif len(given) != len(index):
        return given
    strays = index[~index.isin(given.index)]
    fault = f"it has no row {strays[:1].tolist()[0]!r}" if len(strays) else "labels repeat"
    raise GlmkitError(
        f"{name} cannot be lined up with the data by row label: {fault}. "
        "If its values are in the data's order, pass .to_numpy()."
    )
