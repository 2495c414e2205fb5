"""R's seq() and rep(), for use inside a formula and outside."""

from __future__ import annotations

import math

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.values import EXACT_INTEGERS, Value, numbers, scalar

LONGEST = 10**9  # 8 GB of numbers: more is a slip
_FUZZ = 1e-10  # of a step, so that rounding error does not cost the last value


def _within_reach(count: float, name: str) -> int:
    if count > LONGEST:
        raise GlmkitError(f"'{name}' asks for {count:.3g} values. The most is {LONGEST:,}.")
    return int(count)


def how_many(value: Value, name: str) -> int:
    """A count, with any fraction dropped."""
    count = scalar(value, name)
    if count < 0:
        raise GlmkitError(f"'{name}' must be 0 or more, not {count:g}.")
    return _within_reach(count, name)


def _by_steps(start: float, end: float, step: float) -> Array:
    if start == end:
        return np.array([start])
    if step == 0 or (end - start) / step < 0:
        raise GlmkitError(
            f"wrong sign in 'by' argument: {step:g} leads not from {start:g} to {end:g}."
        )
    last = _within_reach((end - start) / step + _FUZZ, "by")
    values = start + step * np.arange(last + 1)
    return np.minimum(values, end) if step > 0 else np.maximum(values, end)


def _of_length(start: float | None, end: float | None, step: float | None, count: int) -> Array:
    if start is not None and end is not None:
        if step is not None:
            raise GlmkitError("too many arguments: give three of from, to, by and length.out.")
        return np.linspace(start, end, count)
    offsets = (1 if step is None else step) * np.arange(count)
    return (1 if start is None else start) + offsets if end is None else end - offsets[::-1]


def seq(
    from_: Value | None = None,
    to: Value | None = None,
    by: Value | None = None,
    length_out: Value | None = None,
    along_with: Value | None = None,
) -> Array:
    """Whole numbers come as integers, unless a length divides their range."""
    if along_with is not None:
        length_out = np.array([len(along_with)])
    if from_ is not None and to is None and by is None and length_out is None:
        if len(from_) != 1:
            return np.arange(1, len(from_) + 1)
        from_, to = None, from_
    named = {"from": from_, "to": to, "by": by}
    start, end, step = (None if v is None else scalar(v, name) for name, v in named.items())
    if length_out is not None:
        count = how_many(np.ceil(numbers(length_out)), "length.out")
        values = _of_length(start, end, step, count)
    else:
        start = 1 if start is None else start
        end = 1 if end is None else end
        values = _by_steps(start, end, math.copysign(1, end - start) if step is None else step)
    whole = (values == np.rint(values)).all() and (np.abs(values) < EXACT_INTEGERS).all()
    return values.astype(np.int64 if whole else float)


def repeated_places(
    count: int, times: Value | None, length_out: Value | None, each: Value | None
) -> Array:
    """The places, among `count`, that rep() takes in turn."""
    copies = 1 if each is None else how_many(each, "each")
    _within_reach(count * copies, "each")
    places = np.arange(count).repeat(copies)
    if length_out is not None:
        length = how_many(np.ceil(numbers(length_out)), "length.out")
        if length and not len(places):
            raise GlmkitError("rep() has nothing to repeat: 'x' is empty, or 'each' is 0.")
        return places[np.arange(length) % max(len(places), 1)]
    if times is None or len(times) == 1:
        rounds = 1 if times is None else how_many(times, "times")
        _within_reach(rounds * len(places), "times")
        return np.tile(places, rounds)
    repeats = numbers(times)
    if len(repeats) != len(places) or not (repeats >= 0).all():
        raise GlmkitError(
            f"invalid 'times' argument: give one count, or one for each of the {len(places)} "
            "values, none negative or missing."
        )
    _within_reach(repeats.sum(), "times")
    return places.repeat(repeats.astype(np.intp))


def rep(
    x: Value, times: Value | None = None, length_out: Value | None = None, each: Value | None = None
) -> Value:
    return x[repeated_places(len(x), times, length_out, each)]
