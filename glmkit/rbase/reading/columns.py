"""A column of text, given its type by R's rules."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.collation import collated
from glmkit.formulas.values import EXACT_INTEGERS

CLASSES = ("character", "factor", "numeric", "double", "integer", "logical", "Date", "NULL")
_TRUTH = {"T": True, "TRUE": True, "F": False, "FALSE": False}
_ASKED_TRUTH = _TRUTH | {"true": True, "True": True, "false": False, "False": False}
_INTEGER = re.compile(r"\s*[-+]?\d{1,300}\s*", re.ASCII)  # a longer one is beyond any double
_EXACT_DIGITS = 15
_DECIMAL = r"(?:\d+{0}?\d*|{0}\d+)(?:[eE][-+]?\d+)?"
_SPECIAL = r"0[xX][0-9a-fA-F]+|(?i:inf|infinity)|NaN|nan"
_NUMBERS = {
    mark: re.compile(rf"\s*[-+]?(?:{_DECIMAL.format(re.escape(mark))}|{_SPECIAL})\s*", re.ASCII)
    for mark in ".,"
}


def is_number(cell: str, dec: str = ".") -> bool:
    return _NUMBERS[dec].fullmatch(cell) is not None


@dataclass(frozen=True)
class TextColumn:
    """Each distinct cell is looked at once."""

    name: str
    codes: Array  # -1 for a missing cell
    distinct: list[str]
    lines: Sequence[int]
    dec: str
    blanks: frozenset[str]  # what is missing among numbers, once its spaces are gone

    @classmethod
    def of(
        cls, name: str, cells: Array, lines: Sequence[int], missing: list[str], dec: str
    ) -> TextColumn:
        codes, distinct = pd.factorize(cells)
        return cls(name, codes, distinct.tolist(), lines, dec, frozenset(["", *missing]))._without(
            set(missing)
        )

    def _without(self, missing: set[str]) -> TextColumn:
        kept = np.array([cell not in missing for cell in self.distinct] + [False])
        codes = np.where(kept, np.cumsum(kept) - 1, -1)[self.codes]
        distinct = [cell for cell in self.distinct if cell not in missing]
        return replace(self, codes=codes, distinct=distinct)

    def _spread(self, values: Sequence[Any], dtype: Any, gap: Any = np.nan) -> Array:
        return np.array([*values, gap], dtype=dtype)[self.codes]

    def _require(self, kind: str, fits: Sequence[Any]) -> None:
        if not all(fits):
            code = [bool(fit) for fit in fits].index(False)
            line = self.lines[int(np.argmax(self.codes == code))]
            raise GlmkitError(
                f"Column {self.name!r} is to be {kind}, but has {self.distinct[code]!r} in line "
                f"{line}. Mend it, list it in na_strings, or change colClasses."
            )

    def _logical(self) -> Any:
        truths = [_ASKED_TRUTH.get(cell.strip()) for cell in self.distinct]
        self._require("logical", [truth is not None for truth in truths])
        values = pd.array(self._spread(truths, object, None), dtype="boolean")
        return values if values.isna().any() else values.to_numpy(bool)

    def _integers(self) -> Any:
        """Long ones stay exact, since as doubles they would merge."""
        whole = [int(cell) for cell in self.distinct]
        largest, has_gaps = max(map(abs, whole), default=0), (self.codes < 0).any()
        if largest > np.iinfo(np.int64).max:
            return self._spread(whole, object)
        if has_gaps and largest < EXACT_INTEGERS:
            return self._spread(whole, float)
        values = self._spread(whole, np.int64, 0)
        return pd.arrays.IntegerArray(values, self.codes < 0) if has_gaps else values

    def _would_merge(self) -> bool:
        """Whether two long whole numbers, such as identifiers, are the same double."""
        long = {int(x) for x in self.distinct if len(x) > _EXACT_DIGITS and _INTEGER.fullmatch(x)}
        return len(set(map(float, long))) < len(long)

    def _doubles(self) -> Array:
        plain = (cell.replace(self.dec, ".") for cell in self.distinct)
        return self._spread(
            [float.fromhex(x) if "x" in x.lower() else float(x) for x in plain], float
        )

    def _dates(self) -> Array:
        written = [cell.strip().replace("/", "-") for cell in self.distinct]
        days = pd.to_datetime(written, format="%Y-%m-%d", errors="coerce")
        self._require("a Date such as 2021-03-10", days.notna().tolist())
        return days.take(self.codes, allow_fill=True, fill_value=pd.NaT).to_numpy()

    def typed(self, kind: str | None, text_as_factor: bool) -> Any:
        """The values under a class, or with None under the first that all of them fit."""
        if kind == "character":
            return self._spread(self.distinct, object)
        if kind == "factor":
            return pd.Categorical.from_codes(self.codes, self.distinct).set_categories(
                collated(self.distinct)
            )
        known = self._without({cell for cell in self.distinct if cell.strip() in self.blanks})
        cells = known.distinct
        if kind == "Date":
            return known._dates()
        if kind == "logical" or (kind is None and all(cell in _TRUTH for cell in cells)):
            return known._logical()
        if kind == "integer":
            known._require(kind, [_INTEGER.fullmatch(cell) for cell in cells])
        elif kind is not None:
            known._require(kind, [is_number(cell, self.dec) for cell in cells])
            return known._doubles()
        if all(map(_INTEGER.fullmatch, cells)):
            return known._integers()
        if all(is_number(cell, self.dec) for cell in cells) and not known._would_merge():
            return known._doubles()
        return self.typed("factor" if text_as_factor else "character", text_as_factor)
