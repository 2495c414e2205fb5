"""R's own files, .rds and .RData, parsed by the package rdata."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.formulas.values import Dates
from glmkit.printing.arrays import Vector
from glmkit.printing.labelled import LabelledArray
from glmkit.rbase.frames import numbered
from glmkit.rbase.reading.shape import row_labels

_LIST_CLASSES = {"list", "AsIs"}
_NOTHING = ("NIL", "NILVALUE")
_KINDS = {"CLO": "a function", "BUILTIN": "a function", "LANG": "a formula or a call"}


def _parsed(file: Any) -> Any:
    try:
        from rdata import parser
    except ImportError:
        raise GlmkitError(
            'Reading R\'s files needs an extra: pip install "glmkit[rdata]".'
        ) from None
    if isinstance(file, str) and file.startswith(("http://", "https://")):
        from urllib.request import urlopen  # slow to import

        with urlopen(file) as response:
            return _parsed(response)
    try:
        with warnings.catch_warnings(action="ignore"):  # about the file's suffix
            return parser.parse_file(file)
    except (NotImplementedError, ValueError, EOFError, AssertionError) as error:
        raise GlmkitError(
            f"The file is not data saved by R, or it holds a fitted model or a function ({error}). "
            "In R, save the data alone."
        ) from None


def _itself(node: Any) -> Any:
    return node.referenced_object if node.info.type.name == "REF" else node


class _Converter:
    """From rdata's tree of R objects to frames, vectors, tables and dicts."""

    def __init__(self, encoding: str | None) -> None:
        self._encoding = encoding or "UTF-8"

    def _text(self, node: Any) -> Any:
        from rdata.conversion import convert_char

        text = convert_char(node, default_encoding=self._encoding)
        return np.nan if text is None else text

    def pairs(self, node: Any) -> Iterator[tuple[str, Any]]:
        """The names and items of a pairlist, such as a workspace or an object's attributes."""
        while node is not None and node.info.type.name == "LIST":
            item, rest = node.value
            yield self._text(_itself(node.tag).value), _itself(item)
            node = _itself(rest)

    def _cells(self, node: Any, name: str) -> Any:
        kind = node.info.type.name
        if kind == "STR":
            return np.array([self._text(item) for item in node.value], dtype=object)
        if kind not in ("LGL", "INT", "REAL"):
            what = _KINDS.get(kind, "a list" if kind == "VEC" else f"an object of type {kind}")
            raise GlmkitError(f"{name} is {what}, which cannot be read. In R, save the data alone.")
        cells = np.ma.masked_array(node.value, dtype=float).filled(np.nan)
        if kind == "REAL" or (kind == "INT" and np.isnan(cells).any()):
            return np.where(np.isnan(cells), np.nan, cells)
        if kind == "LGL" and np.isnan(cells).any():
            return pd.array(cells, dtype="boolean")
        return cells.astype(np.int64 if kind == "INT" else bool)

    def _attribute(self, node: Any, key: str) -> list[Any] | None:
        found = dict(self.pairs(node.attributes)).get(key)
        return None if found is None else list(self._cells(found, key))

    def _column(self, node: Any, name: str) -> Any:
        cells = self._cells(node, name)
        classes = self._attribute(node, "class") or []
        if "factor" in classes:
            levels = ["NA" if pd.isna(x) else x for x in self._attribute(node, "levels") or []]
            codes = np.nan_to_num(cells).astype(int) - 1
            return pd.Categorical.from_codes(codes, levels, "ordered" in classes)
        if "Date" in classes:
            return np.floor(cells.astype(float)).view(Dates).as_datetimes().astype("datetime64[s]")
        if "POSIXct" in classes:
            zone = (self._attribute(node, "tzone") or [""])[0] or "UTC"
            return pd.to_datetime(cells, unit="s", utc=True).tz_convert(zone).array
        if "integer64" in classes:
            raise GlmkitError(f"{name} holds bit64's integers. In R, use as.character() on it.")
        return cells

    def _array(self, node: Any, name: str, shape: list[int]) -> LabelledArray:
        cells = np.asarray(self._column(node, name)).reshape(shape, order="F")
        is_table = "table" in (self._attribute(node, "class") or [])
        given = dict(self.pairs(node.attributes)).get("dimnames")
        if given is None:
            return LabelledArray(cells, [None] * len(shape), None, is_table)
        labels = [self.converted(axis, name, listed=True) for axis in given.value]
        texts = [x and ["<NA>" if pd.isna(label) else label for label in x] for x in labels]
        return LabelledArray(cells, texts, self._attribute(given, "names"), is_table)

    def _frame(self, node: Any) -> pd.DataFrame:
        columns: list[tuple[str, Any]] = []
        for name, item in zip(self._attribute(node, "names") or [], node.value, strict=True):
            shape = self._attribute(item, "dim") or []
            if len(shape) == 2:  # a matrix takes a column for each of its own, as it prints in R
                matrix = self._array(item, name, shape)
                suffixes = [f".{x}" for x in matrix.labels[1] or numbered(shape[1])]
                names = [name + suffix for suffix in suffixes] if shape[1] > 1 else [name]
                columns += zip(names, matrix.values.T, strict=True)
            else:
                columns.append((name, self._column(item, f"The column {name!r}")))
        labels = self._attribute(node, "row.names") or []
        is_counted = len(labels) == 2 and pd.isna(labels[0])  # R's short form of 1, 2, ..., n
        index = (
            numbered(abs(int(labels[1])))
            if is_counted
            else row_labels(labels, list(numbered(len(labels))))
        )
        frame = pd.DataFrame({j: values for j, (_, values) in enumerate(columns)}, index)
        return frame.set_axis([name for name, _ in columns], axis=1)

    def converted(self, node: Any, name: str, listed: bool = False) -> Any:
        node = _itself(node)
        if node.info.type.name in _NOTHING:
            return None
        classes = self._attribute(node, "class") or []
        names = self._attribute(node, "names")
        if "data.frame" in classes:
            return self._frame(node)
        if node.info.type.name == "VEC":
            if set(classes) - _LIST_CLASSES:
                raise GlmkitError(
                    f"{name} is a fitted model or another result, of class {classes[0]!r}, which "
                    "cannot be read. In R, save its data, and fit it again here."
                )
            keys = [key or j for j, key in enumerate(names or [""] * len(node.value), 1)]
            items = [
                self.converted(x, f"{name}${k}") for k, x in zip(keys, node.value, strict=True)
            ]
            return (
                dict(zip(keys, items, strict=True))
                if names and len(set(keys)) == len(keys)
                else items
            )
        if shape := self._attribute(node, "dim"):
            return self._array(node, name, shape).handed_over()
        cells = self._column(node, name)
        return list(cells) if listed else cells if names is None else Vector(cells, names)


def _is_workspace(parsed: Any) -> bool:
    return parsed.object.info.type.name in ("LIST", *_NOTHING)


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
    parsed = _parsed(file)
    if parsed.object.info.type.name == "LIST":
        raise GlmkitError("The file is a workspace written by R's save(). Use load().")
    return _Converter(parsed.extra.encoding).converted(parsed.object, "The object")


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
    parsed = _parsed(file)
    if not _is_workspace(parsed):
        raise GlmkitError("The file holds one object, written by R's saveRDS(). Use readRDS().")
    converter = _Converter(parsed.extra.encoding)
    return {name: converter.converted(node, name) for name, node in converter.pairs(parsed.object)}
