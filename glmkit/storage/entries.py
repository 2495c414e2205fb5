"""Numbers and arrays as plain JSON, and the checked reading of a file's entries."""

from __future__ import annotations

import math
import reprlib
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array

T = TypeVar("T")

# JSON has no numbers for these, so they are written as text.
_NOT_FINITE = {"Inf": math.inf, "-Inf": -math.inf, "NaN": math.nan}
_LARGEST_WHOLE = 2**53


def as_json(value: Any) -> Any:
    """A value in the types that JSON has. A double keeps every bit."""
    if isinstance(value, np.ndarray | np.generic):
        is_ready = value.dtype.kind == "f" and np.isfinite(np.asarray(value)).all()
        return value.tolist() if is_ready else as_json(value.tolist())
    if isinstance(value, Mapping):
        return {key: as_json(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_json(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Inf" if value > 0 else "-Inf"
    return value


def damaged(fault: str) -> GlmkitError:
    return GlmkitError(
        f"The model file is damaged: {fault}. Use another copy, or fit and write the model again."
    )


@dataclass(frozen=True)
class Entry:
    """Some part of a file. Each way of reading it refuses a value of another type or shape."""

    value: Any
    path: str

    def require(self, holds: object, wanted: str) -> None:
        if not holds:
            raise damaged(f"{self.path} should be {wanted}, not {reprlib.repr(self.value)}")

    def __getitem__(self, key: str) -> Entry:
        self.require(isinstance(self.value, dict), "an object")
        if key not in self.value:
            raise damaged(f"{self.path} has no {key!r}")
        return Entry(self.value[key], f"{self.path}.{key}")

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def items(self, count: int | None = None) -> list[Entry]:
        self.require(isinstance(self.value, list), "a list")
        self.require(count in (None, len(self.value)), f"a list of {count}")
        return [Entry(item, f"{self.path}[{j}]") for j, item in enumerate(self.value)]

    def optional(self, read: Callable[[Entry], T]) -> T | None:
        return None if self.value is None else read(self)

    def flag(self) -> bool:
        self.require(isinstance(self.value, bool), "true or false")
        return bool(self.value)

    def text(self) -> str:
        self.require(isinstance(self.value, str), "text")
        return str(self.value)

    def texts(self, count: int | None = None) -> tuple[str, ...]:
        return tuple(item.text() for item in self.items(count))

    def labels(self) -> tuple[str, ...]:
        """Texts that do not repeat."""
        labels = self.texts()
        self.require(len(set(labels)) == len(labels), "labels that differ")
        return labels

    def choice(self, choices: Iterable[str]) -> str:
        self.require(self.text() in choices, f"one of {quoted(choices, 12)}")
        return self.text()

    def whole(self, least: int = 0, most: int = _LARGEST_WHOLE) -> int:
        is_whole = type(self.value) is int and least <= self.value <= most
        self.require(is_whole, f"a whole number from {least} to {most}")
        return int(self.value)

    def positions(self, among: int, count: int | None = None) -> Array:
        return np.array([item.whole(0, among - 1) for item in self.items(count)], dtype=int)

    def number(self) -> float:
        if isinstance(self.value, str) and self.value in _NOT_FINITE:
            return _NOT_FINITE[self.value]
        is_number = type(self.value) in (int, float) and abs(self.value) <= sys.float_info.max
        self.require(is_number, "a number")
        return float(self.value)

    def positive(self) -> float:
        self.require(0 < self.number() < math.inf, "a positive number")
        return self.number()

    def count(self) -> float:
        """Of people, which weights may make fractional."""
        return self.whole(1) if type(self.value) is int else self.positive()

    def numbers(self, count: int | None = None) -> Array:
        is_list = isinstance(self.value, list) and count in (None, len(self.value))
        if is_list and all(type(item) is float for item in self.value):  # as nearly all are
            return np.array(self.value, dtype=float)
        return np.array([item.number() for item in self.items(count)], dtype=float)

    def finite(self, count: int | None = None) -> Array:
        numbers = self.numbers(count)
        self.require(np.isfinite(numbers).all(), "finite numbers")
        return numbers

    def matrix(self, rows: int | None = None, columns: int | None = None) -> Array:
        """A list of rows of one length."""
        items = self.items(rows)
        if columns is None:
            columns = len(items[0].items()) if items else 0
        return np.array([row.numbers(columns) for row in items]).reshape(len(items), columns)


@dataclass(frozen=True)
class Field:
    """A model's attribute that goes into the file as it is, under a lasting name."""

    key: str
    attribute: str
    read: Callable[[Entry], Any]
    is_optional: bool = False


def written_fields(fields: Iterable[Field], model: object) -> dict[str, Any]:
    return {field.key: getattr(model, field.attribute) for field in fields}


def read_fields(fields: Iterable[Field], entry: Entry) -> dict[str, Any]:
    return {
        x.attribute: entry[x.key].optional(x.read) if x.is_optional else x.read(entry[x.key])
        for x in fields
    }
