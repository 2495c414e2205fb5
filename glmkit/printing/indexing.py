"""R's `x["a", "b"]` on pandas objects, and the Python line for R's `x[2]`."""

from __future__ import annotations

from typing import Any

import pandas as pd

from glmkit.base.errors import GlmkitError, quoted, suggestion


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


def _translated(key: Any, labels: pd.Index) -> tuple[str, str]:
    """How one of R's subscripts is written for .iloc, and for .loc."""
    if isinstance(key, slice):
        return ":", ":"
    if is_position(key, labels):
        places = [item - 1 for item in _items(key)]
        if min(places) < -1:  # R's negative positions leave out
            places = [j for j in range(len(labels)) if -j - 2 not in places]
            key = places
    else:
        places = labels.get_indexer_for(_items(key)).tolist()
    if not all(0 <= place < len(labels) for place in places):
        return "", ""
    names = labels[places].tolist()
    several = isinstance(key, list | range)
    return (repr(places), repr(names)) if several else (repr(places[0]), repr(names[0]))


def refuse_positions(keys: tuple[Any, ...], axes: list[pd.Index]) -> None:
    """Counting from either 0 or 1 would silently mislead half of the users."""
    if not any(map(is_position, keys, axes)):
        return
    written = ", ".join(":" if isinstance(key, slice) else repr(key) for key in keys)
    places, names = zip(*map(_translated, keys, axes), strict=True)
    cure = "Write .iloc[...] with positions from 0, or give a label."
    if all(places):
        cure = f"For R's [{written}] write .iloc[{', '.join(places)}], or [{', '.join(names)}]."
    if all(str(key) in labels for key, labels in zip(keys, axes, strict=True)):
        cure += f" The labels are text, as in [{quoted(keys)}]."
    raise LabelError(f"[{written}] could count from 1, as in R, or from 0. {cure}")


def by_row_and_column(frame: pd.DataFrame, keys: tuple[Any, ...]) -> Any:
    """`frame[rows, columns]`, each by label, by mask or by a slice that counts from 0."""
    if len(keys) != 2:
        raise LabelError(f"incorrect number of dimensions: give a row and a column, not {keys!r}.")
    refuse_positions(keys, frame.axes)
    return frame.iloc[tuple(map(places_of, keys, frame.axes))]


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
