"""Results that show R's text and hold their numbers as attributes."""

from __future__ import annotations

import copy
import re
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd

from glmkit.base.errors import quoted, suggestion
from glmkit.base.keywords import completions
from glmkit.base.types import Array
from glmkit.base.version import stamped
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.numbers import format_number, format_numbers, format_p_values
from glmkit.printing.options import settings
from glmkit.printing.tables import anova_table


def paragraph(text: str) -> str:
    """Wrap a note of our own to the page."""
    return textwrap.fill(text, settings.width - 1, break_on_hyphens=False, break_long_words=False)


def shortened_field(
    owner: object, name: str, fields: Iterable[str], hints: Mapping[str, str]
) -> Any:
    """The one field that a name begins, as R's $ finds it."""
    if name.startswith("_"):
        raise AttributeError(name)
    begun = (field for field in fields if field.startswith(name) and field != name)
    found = [field for field in begun if field != "heading"]  # .head() means something else
    if len(found) == 1:
        return getattr(owner, found[0])
    known = (known for known in dir(owner) if not known.startswith("_"))
    hint = f" {hints[name]}" if name in hints else suggestion(name, known)
    hint = f" It could be {quoted(found)}." if found else hint
    raise AttributeError(f"{type(owner).__name__} has no field {name!r}.{hint}")


class Report:
    """A result whose repr is its printed form, made afresh under the current options."""

    _closing_notes: Sequence[str] = ()

    def _text(self) -> str:
        raise NotImplementedError

    def closing_with(self, notes: Sequence[str]) -> Self:
        """Have the print end with some notes of our own."""
        if notes:
            vars(self)["_closing_notes"] = notes
        return self

    def to_frame(self) -> pd.DataFrame:
        """The result's main numbers as a plain DataFrame."""
        raise NotImplementedError

    def as_columns(self) -> pd.DataFrame:
        """What `cbind` and `data_frame` take from the result."""
        return self.to_frame()

    def __reduce__(self) -> tuple[Any, ...]:
        return stamped(type(self), vars(self))

    def __repr__(self) -> str:
        with np.errstate(all="ignore"):
            text = self._text()
        notes = [paragraph(f"Note: {note}") for note in self._closing_notes]
        return "\n".join([text.rstrip("\n"), "", *notes]) if notes else text

    def __getattr__(self, name: str) -> Any:
        return shortened_field(self, name, self._fields(), {})

    def _fields(self) -> Iterator[str]:
        for name in dir(self):
            if not name.startswith("_") and not callable(getattr(type(self), name, None)):
                yield name


class TableReport(Report):
    """A report whose columns are fields: R's x$lower.CL is x.lower_CL, or x["lower.CL"]."""

    def __getitem__(self, columns: Any) -> Any:
        return self.to_frame()[columns]

    def __getattr__(self, name: str) -> Any:
        if not name.startswith("_"):
            table = self.to_frame()
            fields = {re.sub(r"\W", "_", column): column for column in table}
            if len(found := completions(name, fields)) == 1:
                return table[fields[found[0]]]
        return super().__getattr__(name)

    def __dir__(self) -> list[str]:
        return [*(re.sub(r"\W", "_", column) for column in self.to_frame()), "to_frame"]


class AnovaTable(Report):
    """Labelled rows of numbers under a heading, indexed by column: ``a["Pr(>Chi)"]``."""

    def __init__(
        self, heading: str, rows: Sequence[str], columns: Mapping[str, Sequence[float] | Array]
    ) -> None:
        self.heading = heading
        self._rows = list(rows)
        self._columns = {name: [float(x) for x in values] for name, values in columns.items()}

    @property
    def columns(self) -> pd.Index:
        return pd.Index(self._columns)

    @property
    def index(self) -> pd.Index:
        return pd.Index(self._rows)

    def round(self, decimals: int = 0, out: None = None) -> Self:
        """The table with its numbers rounded."""
        rounded = copy.copy(self)
        rounded._columns = {k: np.round(x, decimals).tolist() for k, x in self._columns.items()}
        return rounded

    def __round__(self, ndigits: int = 0) -> Self:
        return self.round(ndigits)

    def __getitem__(self, column: str | list[str] | tuple[Any, Any]) -> Any:
        if isinstance(column, tuple):
            return Matrix(self.to_frame())[column]
        if isinstance(column, list):
            return self.to_frame()[column]
        if column not in self._columns:
            raise KeyError(f"No column {column!r}. The table has {quoted(self._columns, 10)}.")
        return Vector(self._columns[column], index=self._rows, name=column)

    def __getattr__(self, name: str) -> Any:
        found = completions(name, vars(self).get("_columns", ()))
        return self[found[0]] if len(found) == 1 else super().__getattr__(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._rows)

    def __array__(self, dtype: Any = None, copy: Any = None) -> Array:
        return self.to_frame().to_numpy(dtype)

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self._columns, index=self._rows)

    def _body(self) -> str:
        return anova_table(self._rows, self._columns)

    def _text(self) -> str:
        return f"{self.heading}\n{self._body()}" if self.heading else self._body()


def p_value_text(p_value: float) -> str:
    """'p-value = 0.03' or 'p-value < 2.2e-16'."""
    text = format_p_values([p_value], max(1, settings.digits - 3))[0]
    return f"p-value {text}" if text.startswith("<") else f"p-value = {text}"


def estimate_lines(
    name: str, estimate: float, ends: tuple[float, float], level: float, p_value: float
) -> list[str]:
    """An estimate with its test and its interval, in the manner of R's tests."""
    digits = max(1, settings.digits - 2)
    return [
        f"{name} = {format_number(estimate, digits)}, {p_value_text(p_value)}",
        f"{format_number(100 * level)} percent confidence interval:",
        " " + " ".join(text.strip() for text in format_numbers(ends, digits)),
    ]


def filled(*items: str) -> str:
    """R's cat(fill = TRUE): an item that would pass the page's width moves whole to a new line."""
    lines = [items[0]]
    for item in items[1:]:
        if len(lines[-1]) + len(item) + 2 > settings.width:
            lines.append(item)
        else:
            lines[-1] += f" {item}"
    return "\n".join(lines)
