"""Numbers as text, by R's rules."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np

from glmkit.base.types import EPSILON
from glmkit.printing.options import settings

# R tells an undefined result (NaN) from a missing one (NA) by the spare bits of a NaN. So do we:
# arithmetic carries this one along, and it prints as NaN where any other prints as NA.
UNDEFINED = struct.unpack(">d", bytes.fromhex("7ff8000000004e61"))[0]


def _needs(value: float, digits: int) -> tuple[int, int]:
    """A number's power of ten, and how many of `digits` significant digits are not idle zeros."""
    mantissa, _, power = f"{abs(value):.{digits - 1}e}".partition("e")
    return int(power), max(1, len(mantissa.rstrip("0")) - 1)


def _common_format(finite: Sequence[float], digits: int, nsmall: int, scipen: int) -> str:
    """The narrower of the fixed and scientific formats that show every number to `digits`."""
    left, decimals, figures, exponent_width, negative = 1, 0, 1, 4, False
    for value in finite:
        settled = figures == digits and (negative or value > 0) and left + decimals < 99
        if (
            settled
            and 10.0 ** (digits - 1 - decimals) <= abs(value) < 10.0 ** (left - (value < 0)) - 1
        ):
            continue  # it fits the format so far, whatever its digits
        power, needed = _needs(value, digits)
        # 99999.2 rounds to 1e+05, yet in fixed notation it keeps five places.
        fuzz = 0.5 / 10.0 ** max(0, digits - power) if 0 < power < 23 and needed == 1 else math.inf
        rounded_up = fuzz < 1 and abs(value) < 10.0**power - fuzz
        left = max(left, (value < 0) + max(1, power + 1 - rounded_up))
        decimals = max(decimals, needed - power - 1)
        figures = max(figures, needed)
        negative = negative or value < 0
        if abs(power) >= 100:
            exponent_width = 5
    scientific = negative + figures + (figures > 1) + exponent_width
    if left + decimals + (decimals > 0) <= scientific + scipen:
        decimals = max(decimals, nsmall)
        return f"{left + decimals + (decimals > 0)}.{decimals}f"
    return f"{scientific}.{figures - 1}e"


def _not_finite(value: float, na: str) -> str:
    if value != value:
        return "NaN" if struct.pack(">d", value)[-2:] == b"Na" else na
    return "Inf" if value > 0 else "-Inf"


def format_numbers(
    values: Iterable[float],
    digits: int | None = None,
    *,
    nsmall: int = 0,
    na: str = "NA",
    scipen: int | None = None,
) -> list[str]:
    """R's format() of a numeric vector: one notation, one number of decimals, one width."""
    numbers = [float(value) + 0.0 for value in values]  # adding zero unsigns a negative zero
    layout = _common_format(
        [value for value in numbers if math.isfinite(value)],
        digits or settings.digits,
        nsmall,
        settings.scipen if scipen is None else scipen,
    )
    texts = [format(x, layout) if math.isfinite(x) else _not_finite(x, na) for x in numbers]
    width = max(map(len, texts), default=0)
    return [text.rjust(width) for text in texts]


def format_number(
    value: float, digits: int | None = None, *, nsmall: int = 0, na: str = "NA"
) -> str:
    """R's format() of one number."""
    return format_numbers([value], digits, nsmall=nsmall, na=na)[0]


def as_character(value: float) -> str:
    """A number as R spells it in code and in factor levels."""
    if abs(value) < 1e15 and value % 1 == 0 and value % 1e5:  # no power of ten is shorter
        return str(int(value))
    return format_numbers([value], 15, scipen=0)[0]


def format_c(value: float, digits: int) -> str:
    """R's formatC(): C's %g, padded to one more place than its digits."""
    text = f"{value:.{digits}g}" if math.isfinite(value) else _not_finite(value, "NaN")
    return text.rjust(digits + 1)


def signif(value: float, digits: int) -> float:
    """Round to significant digits."""
    return float(f"{value:.{digits - 1}e}")


def zapsmall(values: Sequence[float], digits: int) -> list[float]:
    """Round so that numbers far below the largest become zero."""
    largest = max((abs(value) for value in values if value == value), default=0.0)
    places = max(0.0, digits - math.log10(largest)) if largest > 0 else digits
    return [round(value, math.floor(places + 0.5)) for value in values]


def format_p_values(values: Sequence[float], digits: int) -> list[str]:
    """R's format.pval(): large and small values apart, and a bound for the negligible."""
    texts = ["NA"] * len(values)
    fixed_from = 1e-4 if digits > 1 else 1e-3
    large = [i for i, p in enumerate(values) if p >= fixed_from]
    small = [i for i, p in enumerate(values) if EPSILON <= p < fixed_from]
    for group in (large, small):
        for i, text in zip(group, format_numbers([values[i] for i in group], digits), strict=True):
            texts[i] = text
    if negligible := [i for i, p in enumerate(values) if p < EPSILON]:
        bound = _negligible_bound(digits, max((len(texts[i]) for i in large + small), default=0))
        for i in negligible:
            texts[i] = bound
    return texts


def _negligible_bound(digits: int, widest: int) -> str:
    """'< 2.2e-16', shortened to suit the widest of the other p-values."""
    digits = max(1, digits - 2)
    if widest and digits + 6 > widest:
        digits = max(1, widest - 7)
    gap = "" if digits == 1 and widest <= 6 else " "
    return f"<{gap}{format_number(EPSILON, digits)}"


def percent_labels(probabilities: Iterable[float]) -> list[str]:
    """Column headings such as '2.5 %' and '97.5 %'."""
    texts = format_numbers(100 * np.asarray(list(probabilities)), 3, scipen=100)
    return [f"{text.strip()} %" for text in texts]


def label_of(item: object) -> str:
    """One value as R spells it in a level."""
    if isinstance(item, str):
        return str(item)
    if isinstance(item, bool | np.bool_):
        return str(item).upper()
    if isinstance(item, datetime):
        return str(item).removesuffix(" 00:00:00")
    if isinstance(item, np.float32):
        item = float(str(item))
    return as_character(float(item)) if isinstance(item, float) else str(item)
