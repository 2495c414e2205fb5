"""Numbers as a paper's table shows them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.printing.numbers import format_number

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"))
_MOST_DECIMALS = 8
_LEAST_P = 0.001


def number(x: float, digits: int) -> str:
    """With more decimals where `digits` would show a number that is not zero as zero."""
    if not np.isfinite(x):
        return format_number(x)
    needed = -math.floor(math.log10(abs(x))) if 0 < abs(x) < 0.5 * 10.0**-digits else digits
    return f"{x:.{digits}e}" if needed > _MOST_DECIMALS or abs(x) >= 1e9 else f"{x:.{needed}f}"


def _decimals_that_part(low: float, high: float, digits: int) -> int:
    """So that a narrow interval does not read as a point."""
    enough = (d for d in range(digits, _MOST_DECIMALS) if number(low, d) != number(high, d))
    return next(enough, digits)


def _p_value(p: float) -> str:
    return "NA" if np.isnan(p) else f"<{_LEAST_P}" if p < _LEAST_P else f"{p:.3f}"


@dataclass(frozen=True)
class Style:
    statistic: str
    digits: int
    stars: bool
    exponentiate: bool
    level: float

    def _mark(self, p: float) -> str:
        return next((mark for cut, mark in _STARS if p < cut), "") if self.stars else ""

    def cell(self, row: Mapping[str, Any]) -> str:
        if row["reference"]:
            return "Ref."
        if np.isnan(row["estimate"]):
            return "NA"
        digits = self.digits
        if self.statistic == "p.value":
            beside = _p_value(row["p.value"])
        elif self.statistic == "std.error":
            beside = number(row["std.error"], digits)
        else:
            digits = _decimals_that_part(row["conf.low"], row["conf.high"], digits)
            beside = f"{number(row['conf.low'], digits)}, {number(row['conf.high'], digits)}"
        return f"{number(row['estimate'], digits)}{self._mark(row['p.value'])} ({beside})"

    def test_cell(self, p: float) -> str:
        text = f"p < {_LEAST_P}" if p < _LEAST_P else f"p = {_p_value(p)}"
        return text + self._mark(p)

    def foot_cell(self, name: str, x: float) -> str:
        if np.isnan(x):
            return ""
        if name == "AIC":
            return f"{x:.1f}"
        is_count = not name.startswith(("sd:", "theta", "sigma")) and abs(x - round(x)) < 1e-6
        return f"{x:.0f}" if is_count else number(x, self.digits)

    def opening_note(self) -> str:
        interval = f"{format_number(100 * self.level)}% confidence intervals"
        errors = "standard errors" + " of their logs" * self.exponentiate
        beside = {"conf.int": interval, "std.error": errors, "p.value": "p-values"}[self.statistic]
        values = "Exponentiated coefficients" if self.exponentiate else "Coefficients"
        return f"{values}, with {beside}."

    def stars_notes(self) -> list[str]:
        key = ", ".join(f"{mark} p < {cut}" for cut, mark in reversed(_STARS))
        return [f"{key}."] if self.stars else []
