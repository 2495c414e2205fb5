"""Checks of simple arguments."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import Any

from glmkit.base.errors import GlmkitError, quoted, suggestion


def choice(name: str, given: object, choices: Sequence[str]) -> str:
    """The choice that `given` spells or begins, as R's match.arg finds it."""
    if isinstance(given, str) and given:
        if given in choices:
            return given
        begun = [option for option in choices if option.startswith(given)]
        if len(begun) == 1:
            return begun[0]
    raise GlmkitError(
        f"'{name}' should be one of {quoted(choices, 20)}, not {given!r}."
        + suggestion(str(given), choices)
    )


def number(
    name: str, given: Any, low: float = -math.inf, high: float = math.inf, *, closed: bool = False
) -> float:
    """A single finite number between two limits, which count only if `closed`."""
    if isinstance(given, Real):
        value = float(given)
        if math.isfinite(value) and (low <= value <= high if closed else low < value < high):
            return value
    if math.isfinite(high):
        wanted = f" between {low:g} and {high:g}"
    else:
        wanted = f" {'of at least' if closed else 'above'} {low:g}" if math.isfinite(low) else ""
    raise GlmkitError(f"'{name}' must be a number{wanted}, not {given!r}.")


def whole(name: str, given: Any, low: int = 0) -> int:
    """A whole number of at least `low`."""
    value = number(name, given, low, closed=True)
    if value != int(value):
        raise GlmkitError(f"'{name}' must be a whole number, not {given!r}.")
    return int(value)


def tail_areas(level: Any, name: str = "level") -> tuple[float, float]:
    """The probabilities at the two ends of a confidence interval."""
    tail = (1 - number(name, level, 0, 1)) / 2
    return tail, 1 - tail


def one_or_more(given: Any) -> list[Any]:
    """An argument that takes one value, several or None, as a list."""
    if given is None:
        return []
    return [given] if isinstance(given, str) or not isinstance(given, Iterable) else list(given)


def mapping(name: str, given: Any, example: str) -> Mapping[Any, Any]:
    """An argument that takes a dict, or None for an empty one."""
    if not isinstance(given, Mapping | None):
        raise GlmkitError(f"'{name}' must be a dict such as {example}, not {given!r}.")
    return given or {}
