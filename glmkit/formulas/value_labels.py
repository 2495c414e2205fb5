"""Stata's and SPSS's labels for the codes of a column, which a frame keeps in its `attrs`.

An entry holds only lists, so that pandas can copy it, compare it and write it to Parquet.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd

from glmkit.formulas.values import Factor, labelled
from glmkit.printing.numbers import label_of


def note_labels(frame: pd.DataFrame, name: str, labels: Mapping[Any, str]) -> None:
    """With how often each code occurs, by which a later recoding shows."""
    counts = frame[name].value_counts()
    frame.attrs[name] = {
        "codes": list(labels),
        "labels": list(labels.values()),
        "seen": counts.index.tolist(),
        "counts": counts.tolist(),
    }
    frame[name] = frame[name]  # or pandas 2 hands out the column that it cached before the labels


def labels_of_column(column: pd.Series, warn: Callable[[str], Any]) -> dict[Any, str]:
    """Empty if it has none, or if they are stale: pandas keeps `attrs` through arithmetic."""
    entry = column.attrs.get(column.name)
    if not (isinstance(entry, dict) and "labels" in entry) or column.dtype == "category":
        return {}
    counts = column.value_counts()
    before = pd.Series(entry["counts"], entry["seen"]).reindex(counts.index, fill_value=0)
    if (counts > before).any():
        warn(
            f"The codes of {column.name} have changed since it was read, so its value labels are "
            "ignored. Call as_factor() before recoding or resampling."
        )
        return {}
    return dict(zip(entry["codes"], entry["labels"], strict=True))


def with_labels(column: pd.Series, labels: Mapping[Any, str]) -> Factor:
    """A level for each label, used or not, and for each code without one, in the codes' order."""
    codes = sorted({*labels, *column.dropna().unique().tolist()})
    places = pd.Index(codes).get_indexer(column)
    return labelled(places, [labels.get(code, label_of(code)) for code in codes])
