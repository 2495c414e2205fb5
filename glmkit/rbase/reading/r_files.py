"""readRDS() and load(): R's saved objects as frames, vectors, tables and dicts."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.formulas.value_labels import note_labels
from glmkit.printing.arrays import Vector
from glmkit.printing.labelled import LabelledArray
from glmkit.rbase.frames import numbered
from glmkit.rbase.reading.r_classes import values_of
from glmkit.rbase.reading.r_objects import Saved, opened
from glmkit.rbase.reading.shape import row_labels

_LIST_CLASSES = {"list", "AsIs"}


def _axis_labels(axis: Saved) -> list[str] | None:
    if axis.is_null:
        return None
    return ["<NA>" if pd.isna(label) else label for label in axis.cells("A label")]


def _array(saved: Saved, name: str) -> LabelledArray:
    shape = saved.attribute("dim")
    values = values_of(saved, name)
    if isinstance(values, pd.arrays.BooleanArray):
        values = values.to_numpy(float, na_value=np.nan)
    cells = np.asarray(values).reshape(shape, order="F")
    is_table = "table" in saved.attribute("class")
    given = saved.attributes.get("dimnames")
    if given is None:
        return LabelledArray(cells, [None] * len(shape), None, is_table)
    labels = [_axis_labels(axis) for axis in given.items()]
    return LabelledArray(cells, labels, given.attribute("names") or None, is_table)


def _columns(saved: Saved, name: str) -> list[tuple[str, Any]]:
    """A matrix takes a column for each of its own, as it prints in R."""
    shape = saved.attribute("dim")
    if len(shape) < 2:
        return [(name, values_of(saved, f"The column {name!r}"))]
    if len(shape) > 2:
        raise GlmkitError(f"The column {name!r} is an array of {len(shape)} ways. In R, drop it.")
    matrix = _array(saved, f"The column {name!r}")
    suffixes = matrix.labels[1] or numbered(shape[1])
    names = [f"{name}.{suffix}" for suffix in suffixes] if shape[1] != 1 else [name]
    return list(zip(names, matrix.values.T, strict=True))


def _frame(saved: Saved) -> pd.DataFrame:
    named = zip(saved.attribute("names"), saved.items(), strict=True)
    columns = [column for name, item in named for column in _columns(item, name)]
    labels = saved.attribute("row.names")
    if len(labels) == 2 and pd.isna(labels[0]):  # R's short form of 1, 2, ..., n
        index = numbered(abs(int(labels[1])))
    else:
        index = row_labels(labels, list(numbered(len(labels))))
    frame = pd.DataFrame({j: values for j, (_, values) in enumerate(columns)}, index)
    frame = frame.set_axis([name for name, _ in columns], axis=1)
    for name, item in zip(saved.attribute("names"), saved.items(), strict=True):
        if "labels" in item.attributes and name in frame:
            texts = item.attributes["labels"].attribute("names")
            pairs = zip(item.attribute("labels"), texts, strict=False)
            note_labels(frame, name, {code: text for code, text in pairs if pd.notna(code)})
    return frame


def _list(saved: Saved, name: str) -> list[Any] | dict[Any, Any]:
    classes = saved.attribute("class")
    if set(classes) - _LIST_CLASSES:
        raise GlmkitError(
            f"{name} is a fitted model or another result, of class {classes[0]!r}, which "
            "cannot be read. In R, save its data, and fit it again here."
        )
    items, names = saved.items(), saved.attribute("names")
    keys = [key or j for j, key in enumerate(names or [""] * len(items), 1)]
    values = [_converted(item, f"{name}${key}") for key, item in zip(keys, items, strict=True)]
    return dict(zip(keys, values, strict=True)) if names and len(set(keys)) == len(keys) else values


def _converted(saved: Saved, name: str) -> Any:
    if saved.is_null:
        return None
    if "data.frame" in saved.attribute("class"):
        return _frame(saved)
    if saved.attribute("dim"):
        return _array(saved, name).handed_over()
    if saved.kind == "VEC":
        return _list(saved, name)
    values, names = values_of(saved, name), saved.attribute("names")
    return Vector(values, names) if names else values


@public
def readRDS(file: Any) -> Any:
    """Read the one object that R's `saveRDS` wrote. It needs ``glmkit[rdata]``.

    Parameters
    ----------
    file : path, URL or open file

    Returns
    -------
    object
        A DataFrame with R's levels, gaps, dates and row names; a vector, matrix or table; or a
        dict for a named list.

    Examples
    --------
    >>> import io
    >>> saved = b"A\\n2\\n262400\\n131840\\n14\\n2\\n0.5\\n2\\n"
    >>> readRDS(io.BytesIO(saved)).tolist()
    [0.5, 2.0]
    """
    with opened(file) as saved:
        if saved.kind == "LIST":
            raise GlmkitError("The file is a workspace written by R's save(). Use load().")
        return _converted(saved, "The object")


@public
def load(file: Any) -> dict[str, Any]:
    """Read the objects that R's `save` wrote. It needs ``glmkit[rdata]``.

    Parameters
    ----------
    file : path, URL or open file

    Returns
    -------
    dict
        The objects by name, as `readRDS` gives them. ``globals().update(load(file))`` has R's
        effect.

    Examples
    --------
    >>> import io
    >>> lines = "RDA2 A 2 262400 131840 1026 1 262153 4 dose 14 1 0.5 254 "
    >>> load(io.BytesIO(lines.replace(" ", "\\n").encode()))
    {'dose': array([0.5])}
    """
    with opened(file) as saved:
        if saved.kind != "LIST" and not saved.is_null:
            raise GlmkitError("The file holds one object, written by R's saveRDS(). Use readRDS().")
        return {name: _converted(item, name) for name, item in saved.pairs()}
