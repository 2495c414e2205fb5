"""R's indexing: positions count from 1, negative ones exclude, and a condition keeps its rows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.formulas import values
from glmkit.formulas.values import Columns, Factor, Logical, Value

_MISSING = -1


def places_from_one(wanted: Array, count: int, what: str) -> Array:
    if not np.isfinite(wanted).all() or wanted.max(initial=0) > count:
        raise GlmkitError(f"{what} asks for a place beyond the {count:,} that there are.")
    places = wanted[np.abs(wanted) >= 1].astype(int)
    if (places > 0).all():
        return places - 1
    if (places > 0).any():
        raise GlmkitError(f"{what} can't mix positive and negative subscripts.")
    return np.setdiff1d(np.arange(count), -places - 1)


def _places(subscript: Value | None, count: int) -> Array:
    if subscript is None:
        return np.arange(count)
    if isinstance(subscript, Logical):
        if len(subscript) not in (1, count):
            raise GlmkitError(f"the condition has {len(subscript):,} values, for {count:,} places.")
        truth = np.broadcast_to(subscript.values, count)
        return np.where(np.isnan(truth), _MISSING, np.arange(count))[truth != 0]
    is_factor = isinstance(subscript, Factor) and not subscript.text
    wanted = (
        subscript.ranks()
        if isinstance(subscript, Factor) and is_factor
        else values.numbers(subscript)
    )
    gaps = np.isnan(wanted)
    if not gaps.any():
        return places_from_one(wanted, count, "the subscript")
    places = np.full(len(wanted), _MISSING)
    if (wanted[~gaps] < 1).any():
        raise GlmkitError("the subscript can't mix gaps with zero or negative positions.")
    places[~gaps] = places_from_one(wanted[~gaps], count, "the subscript")
    return places


def _rows(value: Value, places: Array) -> Value:
    """A missing subscript gives a missing value."""
    gaps = places == _MISSING
    if not gaps.any():
        return value[places]
    if isinstance(value, Factor):
        return replace(value, codes=np.where(gaps, -1, value.codes[places]))
    if isinstance(value, Columns):
        return replace(
            value, columns=tuple(np.where(gaps, np.nan, c[places]) for c in value.columns)
        )
    picked = np.where(gaps, np.nan, values.numbers(value)[places])
    return Logical(picked) if isinstance(value, Logical) else picked


def _columns(matrix: Columns, subscript: Value | None) -> Value:
    if isinstance(subscript, Factor):
        names = values.labels(subscript)
        if unknown := [name for name in names if name not in matrix.names]:
            raise GlmkitError(f"there is no column {quoted(unknown)}, only {quoted(matrix.names)}.")
        places = [matrix.names.index(name) for name in names]
    else:
        places = _places(subscript, len(matrix.columns)).tolist()
    if not places or _MISSING in places:
        raise GlmkitError("the subscript must pick some columns, and have no gaps.")
    columns = [matrix.columns[j] for j in places]
    if len(columns) == 1:
        return columns[0]
    if matrix.names == tuple(str(j + 1) for j in range(len(matrix.names))):
        return Columns.numbered(columns)
    return Columns(tuple(columns), tuple(matrix.names[j] for j in places))


def picked(value: Value, subscripts: list[Value | None]) -> Value:
    """x[rows], or x[rows, columns]. None stands for all."""
    if len(subscripts) != 1 + isinstance(value, Columns):
        raise GlmkitError("incorrect number of dimensions: write x[rows], or X[rows, columns].")
    if isinstance(value, Columns):
        value = _columns(value, subscripts[1])
    return _rows(value, _places(subscripts[0], len(value)))
