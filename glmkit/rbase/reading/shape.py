"""Which fields are names, which are row labels and which are data."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array
from glmkit.printing.numbers import label_of
from glmkit.rbase.reading.columns import CLASSES
from glmkit.rbase.reading.records import Record

ROW_NAMES = "row.names"  # R's name for a first column that the header leaves out
_LINES_THAT_SET_THE_WIDTH = 5


def is_one_short(first: Record, rows: list[Record]) -> bool:
    """Whether most lines have one field more than the first. One stray separator is not enough."""
    longer = sum(len(fields) == len(first.fields) + 1 for _, fields in rows)
    return 2 * longer > len(rows)


def names_of(header: Record | None, rows: list[Record], given: Any) -> list[str]:
    """A name for each column of data."""
    if given is not None:
        names = list(map(str, checks.one_or_more(given)))
        if header is not None and len(names) != len(header.fields):
            raise GlmkitError(
                f"'col_names' has {len(names)} names, and the header has {len(header.fields)}."
            )
        return names
    if header is not None:
        return [name.strip() for name in header.fields]
    width = max((len(fields) for _, fields in rows[:_LINES_THAT_SET_THE_WIDTH]), default=0)
    return [f"V{j + 1}" for j in range(width)]


def cell_matrix(rows: list[Record], width: int, fill: bool) -> Array:
    """The fields as a matrix of text."""
    for line, fields in rows:
        if len(fields) > width or (len(fields) < width and not fill):
            cure = "If its last cells are blank, add fill=True."
            if len(fields) > width:
                cure = (
                    "Quote any text that holds the separator. For lines above the table give skip=."
                )
            raise GlmkitError(
                f"line {line} did not have {width} elements: it has {len(fields)}, "
                f"{quoted(fields, 8)}. {cure} Check sep= too."
            )
        if len(fields) < width:
            fields += [""] * (width - len(fields))
    return np.array([fields for _, fields in rows], dtype=object).reshape(len(rows), width)


def _place_of(name: str, names: list[str], argument: str) -> int:
    if name not in names:
        raise GlmkitError(
            f"'{argument}' names {name!r}, which is no column.{suggestion(str(name), names)} "
            f"They are {quoted(names, 12)}."
        )
    return names.index(name)


def classes_of(given: Any, names: list[str]) -> list[str | None]:
    """The class that `colClasses` asks of each column, or None."""
    if isinstance(given, Mapping):
        by_place = {_place_of(name, names, "colClasses"): kind for name, kind in given.items()}
        listed = [by_place.get(j) for j in range(len(names))]
    else:
        listed = list(given) if pd.api.types.is_list_like(given) else [given]
    if not 0 < len(listed) <= max(len(names), 1):
        raise GlmkitError(f"'colClasses' has {len(listed)} classes for {len(names)} columns.")
    kinds = [None if pd.isna(k) else checks.choice("colClasses", k, CLASSES) for k in listed]
    return [kinds[j % len(kinds)] for j in range(len(names))]


def label_column(row_names: Any, names: list[str]) -> int:
    """The place of the column that `row_names` gives by name, or by number from 1."""
    if isinstance(row_names, str):
        return _place_of(row_names, names, "row_names")
    if row_names not in range(1, len(names) + 1):
        raise GlmkitError(
            f"'row_names' must be a column's name, or its number from 1 to {len(names)} as in R, "
            f"not {row_names!r}."
        )
    return int(row_names) - 1


def row_labels(values: Any, lines: list[int]) -> pd.Index:
    """Integers if all are whole numbers, else text."""
    labels = pd.Index(list(values))
    if len(labels) != len(lines):
        raise GlmkitError(f"'row_names' has {len(labels)} labels for {len(lines)} rows.")
    for fault, found in (("missing", labels.isna()), ("duplicate", labels.duplicated())):
        if found.any():
            row = int(np.argmax(found))
            raise GlmkitError(
                f"{fault} 'row.names' are not allowed: line {lines[row]} has "
                f"{label_of(labels[row])!r}. If the column is data, give row_names=False."
            )
    texts = [label_of(label) for label in labels]
    whole = all(x.removeprefix("-").isdecimal() and str(int(x)) == x for x in texts)
    return pd.Index([int(text) for text in texts] if whole else texts)
