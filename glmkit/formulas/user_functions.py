"""A user's function in a formula, and the check that it treats each row by itself.

`centred(x)` may be fitted in memory, but on new rows or on one partition it would take another
mean. No one can tell from a function's name, so it is tried again on a few of the same rows.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas import values
from glmkit.formulas.columns import as_value
from glmkit.formulas.values import Columns, Factor, Value

_SAME = 1e-9  # relative to a result's largest value


@dataclass(frozen=True, eq=False)
class UserCall:
    name: str
    function: Callable[..., Any]
    keywords: tuple[str, ...]  # empty where an argument has no name
    arguments: tuple[Value, ...]
    per_row: tuple[bool, ...]  # which arguments have a value for each row

    @property
    def rows(self) -> int:
        return max((len(x) for x in self._on_rows()), default=0)

    def _on_rows(self) -> list[Value]:
        return [x for x, per_row in zip(self.arguments, self.per_row, strict=True) if per_row]

    def result(self, rows: Array | None = None) -> Value:
        positional, named = [], {}
        for keyword, value, per_row in zip(
            self.keywords, self.arguments, self.per_row, strict=True
        ):
            plain = values.to_pandas(value[rows] if per_row and rows is not None else value)
            plain = plain.tolist()[0] if len(plain) == 1 and not per_row else plain
            if keyword:
                named[keyword] = plain
            else:
                positional.append(plain)
        try:
            result = self.function(*positional, **named)
        except Exception as error:
            raise GlmkitError(f"{self.name}() raised {error!r}.") from error
        value = as_value(result, self.name)
        return value[np.arange(len(value))]  # a copy, since the function may keep its own

    def witnesses(self) -> Array:
        """The rows likeliest to show a dependence on others: the ends, extremes and a gap."""
        places = {0, self.rows - 1}
        for value in self._on_rows():
            missing = values.is_missing(value)
            places.add(int(missing.argmax()))
            if isinstance(value, np.ndarray) and not missing.all():
                places |= {int(np.nanargmin(value)), int(np.nanargmax(value))}
        return np.array(sorted(places, reverse=True))

    def repeats(self, other: UserCall) -> bool:
        """Whether this is the same function of exactly the same arguments."""
        pairs = zip(self.arguments, other.arguments, strict=True)
        return self.function is other.function and all(_alike(a, b, 0) for a, b in pairs)


def _alike(a: Value, b: Value, tolerance: float) -> bool:
    if len(a) != len(b):
        return False
    if isinstance(a, Factor) or isinstance(b, Factor):
        a, b = values.as_factor(a), values.as_factor(b)
        b = b.extending(a.levels)
        return np.array_equal(a.codes, b.codes)
    x, y = (np.array(v.columns) if isinstance(v, Columns) else values.numbers(v) for v in (a, b))
    size = np.abs(x[np.isfinite(x)]).max(initial=0)
    return x.shape == y.shape and np.allclose(x, y, tolerance, tolerance * size, equal_nan=True)


@dataclass(frozen=True, eq=False)
class Trial:
    """A call at the fit, with what it gave. A pickle keeps only the verdict, and so no rows."""

    call: UserCall | None
    result: Value | None
    verdict: bool = False

    def works_row_by_row(self) -> bool:
        """Whether some rows, alone and together, give now what they gave among all the rows."""
        if self.call is None or self.result is None:
            return self.verdict
        if len(self.result) != self.call.rows:
            return False
        witnesses = self.call.witnesses()
        try:
            return all(
                _alike(self.result[rows], self.call.result(rows), _SAME)
                for rows in (witnesses, *witnesses[:, None])
            )
        except GlmkitError:
            return False

    def __reduce__(self) -> tuple[Any, ...]:
        return Trial, (None, None, self.works_row_by_row())


def refuse_across_rows(name: str, where: str) -> GlmkitError:
    return GlmkitError(
        f"{name}() cannot be applied to {where}: for some of the fitted rows on their own it "
        "gives other values than it did among all of them. It looks across rows, or has changed. "
        "Use scale(), poly() or mean(), which keep what they learn; or give it fixed numbers; or "
        "make its result a column first."
    )
