"""Whether a table that the user holds now is the fit's table, edited, or holds other rows."""

from __future__ import annotations

from collections.abc import Iterable
from enum import Enum, auto

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.table import DataTable
from glmkit.formulas.values import Columns, Factor, Value, as_factor, numbers


class Relation(Enum):
    SAME_ROWS = auto()
    IN_DOUBT = auto()  # some of the rows, or the same labels with some other values
    OTHER_ROWS = auto()


def _same_values(old: Value, new: Value) -> bool:
    """Equal numbers; or labels that group the rows as before, however ordered or renamed."""
    if isinstance(old, Columns) or isinstance(new, Columns):
        return np.array_equal(getattr(old, "columns", ()), getattr(new, "columns", ()), True)
    if not isinstance(old, Factor) and not isinstance(new, Factor):
        return np.array_equal(numbers(old), numbers(new), equal_nan=True)
    old, new = as_factor(old), as_factor(new)
    if np.array_equal(old.codes, new.extending(old.levels).codes):
        return True
    groups = pd.factorize(old.codes)[0]
    telling = 0 < groups.max(initial=0) < len(old) - 1  # one group, or one a row, would match any
    return telling and np.array_equal(groups, pd.factorize(new.codes)[0])


def _agreement(
    old: DataTable, new: DataTable, names: Iterable[str], places: Array | slice
) -> list[bool]:
    """For each named column that both have, whether `new` holds the old values at `places`."""
    agreed = []
    for name in set(names).intersection(old.names, new.names):
        try:
            agreed.append(_same_values(old.column(name)[places], new.column(name)))
        except GlmkitError:  # a column that could not be read before, and has been mended
            continue
    return agreed


def in_order_of(old: DataTable, new: DataTable) -> DataTable | None:
    """The new table in the old one's order, if it has the same row labels."""
    before, after = old.frame.index, new.frame.index
    if before.equals(after):
        return new
    if len(before) != len(after) or not (before.is_unique and after.is_unique) or new.matrices:
        return None
    places = after.get_indexer(before)
    return DataTable(new.frame.iloc[places]) if (places >= 0).all() else None


def relation(old: DataTable, new: DataTable, names: Iterable[str]) -> tuple[Relation, DataTable]:
    """How a table stands to the old one, judged by the named columns; and it in the old order."""
    names = list(names)
    if len(new) == len(old):
        ordered = in_order_of(old, new)
        relabelled = DataTable(new.frame.set_axis(old.frame.index), new.matrices)
        for candidate in filter(None, (ordered, relabelled)):
            agreed = _agreement(old, candidate, names, slice(None))
            if agreed and all(agreed):
                return Relation.SAME_ROWS, candidate
        doubt = ordered and any(_agreement(old, ordered, names, slice(None)))
    else:
        doubt = _holds(old, new, names) or _holds(new, old, names)
    return Relation.IN_DOUBT if doubt else Relation.OTHER_ROWS, new


def _holds(whole: DataTable, part: DataTable, names: list[str]) -> bool:
    """Whether one table is some of the rows of another."""
    if not whole.frame.index.is_unique:
        return False
    places = whole.frame.index.get_indexer(part.frame.index)
    return bool((places >= 0).all()) and all(_agreement(whole, part, names, places))
