"""R's kinds of vector. Numbers are plain arrays, with NaN for NA; a scalar has length one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from decimal import Decimal
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.formulas.collation import collated
from glmkit.printing.numbers import as_character, label_of

_EXACT_LABELS = 1e15  # below which R's 15 digits spell a whole number in full
_EPOCH = datetime(1970, 1, 1)
EXACT_INTEGERS = 2**53  # beyond this, doubles skip some whole numbers


@dataclass(frozen=True, eq=False)
class Logical:
    values: Array  # 0, 1 or NaN

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: Any) -> Logical:
        return Logical(self.values[rows])


@dataclass(frozen=True, eq=False)
class Factor:
    """A factor, or text, which is held the same way with its values in sorted order."""

    codes: Array  # -1 for NA
    levels: tuple[str, ...]
    ordered: bool = False
    text: bool = False
    contrasts: Any = None  # as C() set them
    unseen: int = 0  # how many of the last levels the fit never saw

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> Factor:
        return Factor(
            self.codes[rows], self.levels, self.ordered, self.text, self.contrasts, self.unseen
        )

    def spread(self, per_level: Sequence[Any] | Array, missing: Any) -> Array:
        """One value for each row from one for each level."""
        return np.append(np.asarray(per_level, dtype=np.asarray(missing).dtype), missing)[
            self.codes
        ]

    def with_levels(self, levels: Sequence[str]) -> Factor:
        """The same values under other levels; any not among them becomes NA."""
        if tuple(levels) == self.levels:
            return self
        place = {level: code for code, level in enumerate(levels)}
        missing = np.int8(-1) if len(levels) < 127 else np.int32(-1)
        known = (level if level in place else self._respelled(level) for level in self.levels)
        codes = self.spread([place.get(level, -1) for level in known], missing)
        return replace(self, codes=codes, levels=tuple(levels), unseen=0)

    def _respelled(self, level: str) -> str:
        return level if self.text else other_spelling(level)

    def counts(self) -> Array:
        shifted = self.codes.astype(np.intp)
        shifted += 1
        return np.bincount(shifted, minlength=len(self.levels) + 1)[1:]

    def used_levels(self) -> list[str]:
        return [level for level, count in zip(self.levels, self.counts(), strict=True) if count]

    def extending(self, known: Sequence[str]) -> Factor:
        """The same values under the fit's levels, followed by any that are new."""
        if tuple(known) == self.levels and not self.unseen:
            return self
        seen = set(known)
        new = [x for x in self.used_levels() if x not in seen and self._respelled(x) not in seen]
        return replace(self.with_levels([*known, *new]), unseen=len(new))

    def ranks(self) -> Array:
        """The codes from 1, as numbers."""
        if self.unseen:
            raise GlmkitError(
                f"the factor has new level {quoted(self.levels[-self.unseen :])}, which has no "
                f"place among {quoted(self.levels[: -self.unseen])}. Use one of those."
            )
        return self.spread(np.arange(1, len(self.levels) + 1), np.nan)


@dataclass(frozen=True, eq=False)
class Columns:
    """A matrix, held as its columns."""

    columns: tuple[Array, ...]
    names: tuple[str, ...]

    @classmethod
    def numbered(cls, columns: Sequence[Array] | Array) -> Columns:
        contiguous = tuple(np.ascontiguousarray(column, dtype=float) for column in columns)
        return cls(contiguous, tuple(str(j + 1) for j in range(len(contiguous))))

    def __len__(self) -> int:
        return len(self.columns[0])

    def __getitem__(self, rows: Any) -> Columns:
        return Columns(tuple(column[rows] for column in self.columns), self.names)


class LongIntegers(np.ndarray):
    """Whole numbers as doubles, with exact labels, since doubles would merge long identifiers.

    Selecting rows keeps the labels, and arithmetic drops them.
    """

    labels: Factor | None = None

    @classmethod
    def of(cls, doubles: Array, labels: Factor) -> LongIntegers:
        made = doubles.view(cls)
        made.labels = labels
        return made

    def __getitem__(self, rows: Any) -> Any:
        picked = super().__getitem__(rows)
        if isinstance(picked, LongIntegers) and self.labels is not None:
            picked.labels = self.labels[rows]
        return picked

    def __reduce__(self) -> tuple[Any, ...]:
        return LongIntegers.of, (np.asarray(self), self.labels)


class Dates(np.ndarray):
    """Days since 1970, as in R. Selecting rows keeps them dates, and arithmetic gives numbers."""

    def as_datetimes(self) -> Array:
        days = np.asarray(self)
        known = np.nan_to_num(days).astype(np.int64).astype("datetime64[D]")
        return np.where(np.isnan(days), np.datetime64("NaT", "D"), known)


Value: TypeAlias = Array | Logical | Factor | Columns


def number_labels(distinct: Array, gaps: bool) -> list[str]:
    """R's labels for some numbers: 100000 for an integer, and 1e+05 for a double.

    Whole numbers with gaps are taken for integers, since pandas has to hold those as doubles.
    """
    numbers = distinct.tolist()
    if distinct.dtype.kind == "i":
        return list(map(str, numbers))
    names = [label_of(number) for number in numbers]
    whole = all(isinstance(number, int) or number.is_integer() for number in numbers)
    if whole and (gaps or len(set(names)) < len(names)):
        return [str(int(number)) for number in numbers]
    return names


def other_spelling(label: str) -> str:
    """100000 for 1e+05, and the other way about. Any other label stays as it is."""
    number = parsed_number(label)
    if not number.is_integer() or abs(number) >= EXACT_INTEGERS:
        return label
    as_integer, as_double = str(int(number)), as_character(number)
    return {as_integer: as_double, as_double: as_integer}.get(label, label)


def in_numerical_order(labels: Iterable[str]) -> list[str]:
    """Labels of numbers, each once, though partitions of one column may have spelled it twice."""
    given = set(labels)
    if any(np.isnan(parsed_number(label)) for label in given):
        return sorted(given)  # dates, whose labels sort as they do
    whole = all(parsed_number(label).is_integer() for label in given)
    for scientific in [label for label in given if "e" in label]:
        plain = other_spelling(scientific)
        if plain != scientific and plain in given:
            given.remove(scientific if whole else plain)
    return sorted(given, key=lambda label: (Decimal(label), label))


def labelled(codes: Array, labels: Sequence[str], **traits: Any) -> Factor:
    """A factor from labels that may repeat."""
    return Factor(codes, tuple(labels), **traits).with_levels(list(dict.fromkeys(labels)))


def text(codes: Array, labels: Sequence[str]) -> Factor:
    return Factor(codes, tuple(labels), text=True).with_levels(collated(set(labels)))


def short_text(items: list[Any]) -> Factor:
    """As `text`, from a list in which whatever is not a string is missing."""
    levels = collated(item for item in set(items) if isinstance(item, str))
    place = {level: code for code, level in enumerate(levels)}
    return Factor(
        np.array([place.get(item, -1) for item in items], np.int16), tuple(levels), text=True
    )


def logical(truth: Array, missing: Array | None = None) -> Logical:
    values = truth.astype(float)
    return Logical(values if missing is None else np.where(missing, np.nan, values))


def is_missing(value: Value) -> Array:
    if isinstance(value, Factor):
        return value.codes < 0
    if isinstance(value, Columns):
        return np.logical_or.reduce([np.isnan(column) for column in value.columns])
    return np.isnan(value.values if isinstance(value, Logical) else value)


def numbers(value: Value) -> Array:
    """A value in arithmetic. Integers become floats, so that no small type overflows."""
    if isinstance(value, Logical):
        return value.values
    if isinstance(value, Columns):
        if len(value.columns) > 1:
            raise GlmkitError(f"one column of numbers is needed, not {len(value.columns)}.")
        return value.columns[0]
    if isinstance(value, Factor):
        if not (used := value.used_levels()):
            return np.full(len(value), np.nan)
        words = [level for level in used if np.isnan(parsed_number(level))] or used
        raise GlmkitError(
            f"non-numeric argument: it holds {'text' if value.text else 'a factor'}, such as "
            f"{quoted(words, 3)}. Make the column numeric first, or use as.numeric()."
        )
    if not isinstance(value, np.ndarray):
        raise GlmkitError("numbers are needed here.")
    return np.asarray(value, dtype=float)


def parsed_number(label: str) -> float:
    try:
        return np.nan if "_" in label else float(label)
    except ValueError:
        return np.nan


def scalar(value: Value, name: str) -> float:
    values = numbers(value)
    if len(values) != 1 or not np.isfinite(values[0]):
        raise GlmkitError(f"'{name}' must be a single number.")
    return float(values[0])


def flag(value: Value | None, name: str, default: bool) -> bool:
    return default if value is None else bool(scalar(value, name))


def as_factor(value: Value) -> Factor:
    """A factor of the values present, with numbers in numerical order."""
    if isinstance(value, Factor):
        return value
    if isinstance(value, Logical):
        return Factor(np.nan_to_num(value.values, nan=-1).astype(np.int8), ("FALSE", "TRUE"))
    if isinstance(value, LongIntegers) and value.labels is not None:
        return value.labels
    plain = np.asarray(value) if isinstance(value, np.ndarray) else numbers(value)
    codes, distinct = pd.factorize(plain, sort=True)
    if isinstance(value, Dates):
        return labelled(codes, [str(day) for day in distinct.view(Dates).as_datetimes()])
    names = number_labels(distinct, gaps=bool((codes < 0).any()))
    # Whole numbers never share a label, and a million identifiers are slow to search for one.
    are_whole = (np.abs(distinct) < _EXACT_LABELS).all() and not (distinct % 1).any()
    return Factor(codes, tuple(names)) if are_whole else labelled(codes, names)


def as_dates(x: Value) -> Dates:
    """R's as.Date(), of text such as "2021-03-10" or of days since 1970."""
    if not isinstance(x, Factor):
        return numbers(x).view(Dates)
    days = []
    for level in x.levels:
        try:
            days.append((datetime.strptime(level.replace("/", "-"), "%Y-%m-%d") - _EPOCH).days)
        except ValueError:
            raise GlmkitError(f'{level!r} is not a date written as "2021-03-10".') from None
    return x.spread(days, np.nan).view(Dates)


def labels(value: Value) -> list[str]:
    """Each element as text."""
    factor = as_factor(value)
    return [factor.levels[code] if code >= 0 else "NA" for code in factor.codes]


def to_pandas(value: Value) -> Any:
    """A value as an array that pandas can hold."""
    if isinstance(value, Factor):
        levels = pd.Categorical.from_codes(value.codes.copy(), list(value.levels), value.ordered)
        return np.asarray(levels, dtype=object) if value.text else levels
    if isinstance(value, Logical):
        gaps = np.isnan(value.values).any()
        return pd.array(value.values, dtype="boolean") if gaps else value.values.astype(bool)
    if isinstance(value, Dates):
        return value.as_datetimes().astype("datetime64[s]")
    if isinstance(value, LongIntegers) and value.labels is not None:
        exact = np.array([*map(int, value.labels.levels), None], dtype=object)
        return exact[value.labels.codes]
    return np.column_stack(value.columns) if isinstance(value, Columns) else value.copy()


def column_headings(names: Sequence[str]) -> list[str]:
    """A matrix's columns as R heads them in a frame: V1, V2 and so on where they have no name."""
    return [f"V{j}" if name in ("", str(j)) else name for j, name in enumerate(names, 1)]
