"""The numeric functions that a formula may call. Arguments are named as in R."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from glmkit.base.errors import GlmkitError
from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.formulas.learning import Learner
from glmkit.formulas.operators import common_length, elementwise
from glmkit.formulas.values import (
    Columns,
    Factor,
    Logical,
    Value,
    as_dates,
    as_factor,
    flag,
    is_missing,
    logical,
    numbers,
    parsed_number,
    scalar,
    text,
)

_ZERO, _ONE = np.zeros(1), np.ones(1)


def noting_nans(learn: Learner, function: Callable[..., Array], *values: Value) -> Value:
    """Apply a function of numbers, with R's warning where it turns a number into NaN."""
    result = elementwise(function, *values)
    if (made := is_missing(result)).any():
        given = reduce(np.logical_or, map(is_missing, values))
        if (made & ~given).any():
            learn.warnings.append("NaNs produced")
    return result


def _of_one(function: Callable[..., Array]) -> Callable[..., Value]:
    return lambda learn, x: noting_nans(learn, function, x)


def _log(learn: Learner, x: Value, base: Value | None = None) -> Value:
    if base is None:
        return noting_nans(learn, np.log, x)
    radix = scalar(base, "base")
    exact: dict[float, Any] = {2: np.log2, 10: np.log10}
    return noting_nans(learn, exact.get(radix, lambda v: np.log(v) / np.log(radix)), x)


def _round(x: Value, digits: Value = _ZERO) -> Value:
    """The nearer of the two candidates as doubles, and the even one in a tie."""
    scale = 10.0 ** np.clip(np.floor(scalar(digits, "digits") + 0.5), -300, 300)

    def nearest(values: Array) -> Array:
        low = np.floor(values * scale)
        down, up = low / scale, np.ceil(values * scale) / scale
        gain = (values - down) - (up - values)
        rounded = np.where((gain < 0) | ((gain == 0) & (low % 2 == 0)), down, up)
        return np.where(np.abs(low) < 1e15, rounded, values)

    return elementwise(nearest, x)


def _parallel(strict: Any, lenient: Any) -> Callable[..., Value]:
    def extreme(x: Value, *others: Value, na_rm: Value | None = None) -> Value:
        pick = lenient if flag(na_rm, "na.rm", False) else strict
        return elementwise(lambda *values: reduce(pick, values), x, *others)

    return extreme


def _plogis(q: Value, location: Value = _ZERO, scale: Value = _ONE) -> Value:
    return elementwise(lambda q, m, s: special.expit((q - m) / s), q, location, scale)


def _qlogis(learn: Learner, p: Value, location: Value = _ZERO, scale: Value = _ONE) -> Value:
    return noting_nans(learn, lambda p, m, s: m + s * special.logit(p), p, location, scale)


def _pnorm(q: Value, mean: Value = _ZERO, sd: Value = _ONE) -> Value:
    return elementwise(lambda q, m, s: special.ndtr((q - m) / s), q, mean, sd)


def _qnorm(learn: Learner, p: Value, mean: Value = _ZERO, sd: Value = _ONE) -> Value:
    return noting_nans(learn, lambda p, m, s: m + s * special.ndtri(p), p, mean, sd)


def _length(learn: Learner, x: Value) -> Value:
    return np.array([learn("length", lambda: len(x))])


def _known(values: tuple[Value, ...], na_rm: Value | None) -> Array:
    joined = np.concatenate([numbers(value) for value in values])
    return joined[~np.isnan(joined)] if flag(na_rm, "na.rm", False) else joined


def learned_mean(learn: Learner, values: Array, what: object = "mean") -> tuple[float, int]:
    total, count = learn(what, lambda: (values.sum(), len(values)))
    return np.divide(total, count), count


def _mean(learn: Learner, x: Value, *, na_rm: Value | None = None) -> Value:
    return np.array([learned_mean(learn, _known((x,), na_rm))[0]])


def _sd(learn: Learner, x: Value, na_rm: Value | None = None) -> Value:
    values = _known((x,), na_rm)
    mean, count = learned_mean(learn, values)
    return np.sqrt([learn("squares", lambda: np.sum((values - mean) ** 2)) / (count - 1)])


def _sum(learn: Learner, x: Value, *others: Value, na_rm: Value | None = None) -> Value:
    if others and learn.partial:
        raise GlmkitError("over partitions sum() takes one argument. Add the sums instead.")
    return np.array([learn("sum", _known((x, *others), na_rm).sum)])


def _end(which: int) -> Callable[..., Value]:
    def end(learn: Learner, x: Value, *others: Value, na_rm: Value | None = None) -> Value:
        return learn("range", lambda: Span.of(_known((x, *others), na_rm))).ends[[which]]

    return end


def _quantile(
    learn: Learner, x: Value, probs: Value | None = None, na_rm: Value | None = None
) -> Value:
    values = _known((x,), na_rm)
    wanted = np.linspace(0, 1, 5) if probs is None else numbers(probs)
    if not ((wanted >= 0) & (wanted <= 1)).all():
        raise GlmkitError("'probs' outside [0,1].")
    if np.isnan(values).any():
        raise GlmkitError(
            "missing values and NaN's not allowed if 'na.rm' is FALSE. Add na.rm = TRUE."
        )
    return learn.whole(
        "at", lambda: np.quantile(values, wanted) if len(values) else wanted * np.nan
    )


def _median(learn: Learner, x: Value, na_rm: Value | None = None) -> Value:
    values = _known((x,), na_rm)
    return np.array([learn.whole("middle", lambda: np.median(values) if len(values) else np.nan)])


def _as_numeric(learn: Learner, x: Value) -> Value:
    if not isinstance(x, Factor):
        return numbers(x)
    if not x.text:
        return x.ranks()
    values = x.spread([parsed_number(level) for level in x.levels], np.nan)
    if (np.isnan(values) & (x.codes >= 0)).any():
        learn.warnings.append("NAs introduced by coercion")
    return values


def _as_integer(learn: Learner, x: Value) -> Value:
    return np.trunc(numbers(_as_numeric(learn, x)))


def _as_character(x: Value) -> Factor:
    factor = as_factor(x)
    return text(factor.codes, factor.levels)


def _as_common_text(values: tuple[Value, ...]) -> list[Factor]:
    words = [_as_character(value) for value in values]
    levels = text(np.zeros(0, dtype=int), [level for word in words for level in word.levels]).levels
    return [word.with_levels(levels) for word in words]


def _combine(x: Value, *others: Value) -> Value:
    values = (x, *others)
    if any(isinstance(value, Factor) for value in values):
        words = _as_common_text(values)
        return replace(words[0], codes=np.concatenate([word.codes for word in words]))
    joined = np.concatenate([numbers(value) for value in values])
    return Logical(joined) if all(isinstance(value, Logical) for value in values) else joined


def ifelse(test: Value, yes: Value, no: Value) -> Value:
    """As in R, a factor gives its codes here, and the result is as long as the test."""
    condition = numbers(test)
    if common_length(test, yes, no) > len(condition):
        raise GlmkitError("the test of ifelse() must have a value for each row.")
    sides = tuple(v.ranks() if isinstance(v, Factor) and not v.text else v for v in (yes, no))
    if any(isinstance(side, Factor) for side in sides):
        a, b = _as_common_text(sides)
        codes = np.where(condition != 0, a.codes, b.codes)
        return replace(a, codes=np.where(np.isnan(condition), -1, codes))
    chosen = np.where(np.isnan(condition), np.nan, np.where(condition != 0, *map(numbers, sides)))
    return Logical(chosen) if all(isinstance(side, Logical) for side in sides) else chosen


def bound_columns(values: list[Value], names: list[str]) -> Columns:
    """R's cbind()."""
    if not values:
        raise GlmkitError("cbind() needs some columns.")
    length = common_length(*values)
    columns: list[Array] = []
    headings: list[str] = []
    for value, name in zip(values, names, strict=True):
        if isinstance(value, Columns):
            columns += value.columns
            headings += value.names
        else:
            column = (
                value.ranks() if isinstance(value, Factor) and not value.text else numbers(value)
            )
            columns.append(column if len(column) == length else np.full(length, column[0]))
            headings.append(name)
    return Columns(tuple(columns), tuple(headings)) if any(headings) else Columns.numbered(columns)


# These give one value for all rows, so their results are replayed whole on new data.
SUMMARIES: dict[str, Callable[..., Value]] = {
    "mean": _mean,
    "median": _median,
    "sd": _sd,
    "min": _end(0),
    "max": _end(1),
    "sum": _sum,
    "length": _length,
    "quantile": _quantile,
}

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "I": lambda x: x,
    "offset": lambda object: numbers(object),
    "c": _combine,
    "log": _log,
    **{name: _of_one(getattr(np, name)) for name in ("log2", "log10", "log1p", "exp", "sqrt")},
    **{name: _of_one(getattr(np, name)) for name in ("abs", "sin", "cos", "floor")},
    "ceiling": _of_one(np.ceil),
    "round": _round,
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "plogis": _plogis,
    "qlogis": _qlogis,
    "pnorm": _pnorm,
    "qnorm": _qnorm,
    "as.Date": as_dates,
    "is.na": lambda x: logical(is_missing(x)),
    "ifelse": ifelse,
    "as.numeric": _as_numeric,
    "as.integer": _as_integer,
    "as.character": _as_character,
    **SUMMARIES,
}
