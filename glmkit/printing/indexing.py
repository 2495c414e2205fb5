"""R's `x["a", "b"]` on pandas objects, and the Python line for R's `x[2]`."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array
from glmkit.printing.unnamed import is_unnamed


class LabelError(GlmkitError, KeyError):
    """An index that is no label. As a KeyError, it lets pandas' `.get` and `in` work as ever."""

    __str__ = ValueError.__str__  # KeyError would put the message in quotes


def _items(key: Any) -> list[Any]:
    return list(key) if isinstance(key, list | range) else [key]


def is_position(key: Any, labels: pd.Index) -> bool:
    """Whether a key is whole numbers that are not labels."""
    items = _items(key)
    whole = bool(items) and all(map(pd.api.types.is_integer, items))
    return whole and not all(item in labels for item in items)


def _places(key: Any, labels: pd.Index, origin: int) -> list[int]:
    """What a subscript picks if positions count from 1, as in R, or from 0."""
    items = _items(key)
    if not is_position(key, labels):
        return list(labels.get_indexer_for(items))
    if min(items) >= 0:
        return [item - origin for item in items]
    if origin:  # R's negative positions leave out
        return [j for j in range(len(labels)) if -j - 1 not in items]
    return [item + len(labels) * (item < 0) for item in items]


def _translated(key: Any, labels: pd.Index, origin: int) -> tuple[str, str]:
    """How a subscript is written for .iloc, and by label. Either is empty if it cannot be."""
    if isinstance(key, slice):
        return ":", ":"
    places = list(map(int, _places(key, labels, origin)))
    if not all(0 <= place < len(labels) for place in places):
        return "", ""
    names = labels[places].tolist()
    several = isinstance(key, list | range) or len(places) != 1
    written = (repr(places), repr(names)) if several else (repr(places[0]), repr(names[0]))
    return (written[0], "") if is_unnamed(labels) else written


def _reading(keys: tuple[Any, ...], axes: list[pd.Index], origin: int) -> str:
    pairs = (_translated(key, labels, origin) for key, labels in zip(keys, axes, strict=False))
    places, names = zip(*pairs, strict=True)
    by_label = f", or [{', '.join(names)}]" if all(names) else ""
    return f"write .iloc[{', '.join(places)}]{by_label}." if all(places) else ""


def refuse_positions(keys: tuple[Any, ...], axes: list[pd.Index]) -> None:
    """Counting from either 0 or 1 would silently mislead half of the users."""
    if not any(map(is_position, keys, axes)):
        return
    written = ", ".join(":" if isinstance(key, slice) else repr(key) for key in keys)
    readings = {f"For R's [{written}]": _reading(keys, axes, 1), "From 0,": _reading(keys, axes, 0)}
    cures = [f"{opening} {words}" for opening, words in readings.items() if words]
    cure = " ".join(cures) or "Write .iloc[...] with positions from 0, or give a label."
    if all(str(key) in labels for key, labels in zip(keys, axes, strict=False)):
        cure += f" The labels are text, as in [{quoted(keys)}]."
    raise LabelError(f"[{written}] could count from 1, as in R, or from 0. {cure}")


def cell_places(frame: pd.DataFrame, keys: tuple[Any, ...]) -> tuple[Any, ...]:
    """Of `frame[rows, columns]`, each by label, by mask or by a slice that counts from 0."""
    if len(keys) != 2:
        raise LabelError(f"incorrect number of dimensions: give a row and a column, not {keys!r}.")
    refuse_positions(keys, frame.axes)
    return tuple(map(places_of, keys, frame.axes))


def filling(given: Any, shape: Sequence[int]) -> Array:
    """Values to assign to a block. A vector fills its columns first and is recycled, as in R."""
    values, size = np.asarray(given), math.prod(shape)
    if values.ndim > 1 and values.squeeze().shape == tuple(n for n in shape if n != 1):
        return values.reshape(shape)
    if values.ndim > 1 or not values.size or size % values.size:
        raise GlmkitError(
            "number of items to replace is not a multiple of replacement length: "
            f"{' x '.join(map(str, values.shape))} for {' x '.join(map(str, shape)) or 1}."
        )
    return np.resize(values, size).reshape(shape, order="F")


def places_of(key: Any, labels: pd.Index) -> Any:
    places = pd.Series(range(len(labels)), labels)
    if isinstance(key, slice) and not isinstance(key.start or key.stop, str):
        return key
    try:
        found = places.loc[list(key) if isinstance(key, range) else key]
    except KeyError:
        known = [str(label) for label in labels[:1000]]
        raise LabelError(
            f"subscript out of bounds: {key!r}.{suggestion(str(key), known)} "
            f"The labels are {quoted(known, 10)}."
        ) from None
    return found.to_numpy() if isinstance(found, pd.Series) else int(found)
