"""R's arithmetic, comparisons and logic, with its rules for NA."""

from __future__ import annotations

import operator as op
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.formulas import limits, messy
from glmkit.formulas.collation import collated
from glmkit.formulas.values import (
    Columns,
    Dates,
    Factor,
    Logical,
    Value,
    as_dates,
    as_factor,
    is_missing,
    labelled,
    logical,
    numbers,
    parsed_number,
    scalar,
)

_ARITHMETIC: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": lambda x, y: x * x if y.shape == (1,) and y[0] == 2 else np.power(x, y),
    "%%": np.mod,
    "%/%": np.floor_divide,
}
_COMPARISONS = {"==": op.eq, "!=": op.ne, "<": op.lt, ">": op.gt, "<=": op.le, ">=": op.ge}


def common_length(*values: Value) -> int:
    """Only single values are recycled. R would repeat a short vector, which is seldom meant."""
    lengths = {len(value) for value in values} - {1}
    if len(lengths) > 1:
        raise GlmkitError(
            f"variable lengths differ: {min(lengths)} and {max(lengths)}. "
            "To compare with several values, use %in%."
        )
    return lengths.pop() if lengths else 1


def elementwise(function: Callable[..., Array], *values: Value) -> Value:
    """Apply a function of numbers, to each column in turn where one value is a matrix."""
    common_length(*values)
    matrices = [value for value in values if isinstance(value, Columns)]
    if len(matrices) != 1:
        return function(*map(numbers, values))
    (matrix,) = matrices
    columns = (
        function(*(column if value is matrix else numbers(value) for value in values))
        for column in matrix.columns
    )
    return Columns(tuple(columns), matrix.names)


def _ranked(left: Value, right: Value, operator: str) -> tuple[Array, Array]:
    """Two values, at least one of them labels, as numbers that compare as they should."""
    a, b = as_factor(left), as_factor(right)
    if operator in ("==", "!="):
        scale = list(dict.fromkeys(a.levels + b.levels))
    elif a.ordered or b.ordered:
        own, other = (a, b) if a.ordered else (b, a)
        own.ranks()
        scale = list(own.levels)
        if strangers := [level for level in other.used_levels() if level not in scale]:
            raise GlmkitError(f"{quoted(strangers)} is not among the levels {quoted(scale)}.")
    elif all(isinstance(value, Factor) and value.text for value in (left, right)):
        scale = collated({*a.levels, *b.levels})
    elif any(isinstance(value, Factor) and not value.text for value in (left, right)):
        raise GlmkitError(f"'{operator}' not meaningful for factors. Use ordered(), or %in%.")
    else:  # R would compare the numbers as words, so that "10" < 9
        return numbers(left), numbers(right)
    # Every label now has a place, whether or not the fit saw it.
    a, b = (replace(x.with_levels(scale), unseen=0) for x in (a, b))
    return a.ranks(), b.ranks()


def _compare(operator: str, left: Value, right: Value) -> Logical:
    common_length(left, right)
    if isinstance(left, Dates) or isinstance(right, Dates):
        left, right = as_dates(left), as_dates(right)
    if isinstance(left, Factor) or isinstance(right, Factor):
        for words, other in ((left, right), (right, left)):
            if isinstance(words, Factor) and words.text and isinstance(other, np.ndarray):
                messy.refuse_numbers_as_text("the column", words.levels, words.counts())
        a, b = _ranked(left, right, operator)
    else:
        a, b = numbers(left), numbers(right)
    return logical(_COMPARISONS[operator](a, b), np.isnan(a) | np.isnan(b))


def _connect(operator: str, left: Value, right: Value) -> Logical:
    """One side can settle the answer though the other is missing."""
    common_length(left, right)
    a = np.sign(np.abs(numbers(left)))
    b = np.sign(np.abs(numbers(right)))
    decisive = float(operator == "|")
    return Logical(np.where((a == decisive) | (b == decisive), decisive, (a + b) / 2))


def _member(left: Value, right: Value) -> Logical:
    if isinstance(left, Factor) or isinstance(right, Factor):
        factor = as_factor(left)
        if isinstance(right, np.ndarray):
            right = _among(right, np.array([parsed_number(level) for level in factor.levels]))
        return logical(factor.spread(_levels_in(factor, right), bool(is_missing(right).any())))
    a = numbers(left)
    b = _among(numbers(right), a)
    return logical(np.isin(a, b) | (np.isnan(a) & np.isnan(b).any()))


def _levels_in(factor: Factor, right: Value) -> Array:
    matched = as_factor(right).with_levels(factor.levels)
    return matched.counts() > 0


def _among(many: Array, few: Array) -> Array:
    """Those of a long vector that could match, found without sorting or hashing all of it."""
    if len(many) <= len(few):
        return many
    return many[pd.Series(many, copy=False).isin(few).to_numpy() | np.isnan(many)]


def in_sequence(left: Value, start: Value, end: Value) -> Logical:
    """x %in% a:b, by arithmetic, so that the sequence is never made."""
    first, step, count = _sequence_shape(start, end)
    if isinstance(left, Factor):
        x = left.spread([parsed_number(level) for level in left.levels], np.nan)
    else:
        x = numbers(left)
    place = np.rint((x - first) * step)
    return logical((place >= 0) & (place < count) & (first + step * place == x))


def _sequence_shape(start: Value, end: Value) -> tuple[float, float, int]:
    """The first value of a:b, its step and its length."""
    first, last = scalar(start, "from"), scalar(end, "to")
    if abs(last - first) > limits.SEQUENCE_LENGTH:
        raise GlmkitError(f"the sequence is longer than {limits.SEQUENCE_LENGTH:,}.")
    return first, float(np.sign(last - first)), int(abs(last - first) + 1e-10) + 1


def _sequence(start: Value, end: Value) -> Value:
    first, step, count = _sequence_shape(start, end)
    values = np.arange(count, dtype=float)
    values *= step
    values += first
    return values


def _crossed(a: Factor, b: Factor) -> Factor:
    """a:b of factors, in whose levels b varies fastest."""
    common_length(a, b)
    if len(a.levels) * len(b.levels) > limits.SEQUENCE_LENGTH:
        raise GlmkitError(f"the factors cross into over {limits.SEQUENCE_LENGTH:,} levels.")
    codes = a.codes.astype(np.intp) * len(b.levels) + b.codes
    levels = [f"{first}:{second}" for first in a.levels for second in b.levels]
    return labelled(np.where((a.codes < 0) | (b.codes < 0), -1, codes), levels)


def infix(operator: str, left: Value, right: Value) -> Value:
    if operator in _ARITHMETIC:
        return elementwise(_ARITHMETIC[operator], left, right)
    if operator in _COMPARISONS:
        return _compare(operator, left, right)
    if operator in ("&", "|"):
        return _connect(operator, left, right)
    if operator == "%in%":
        return _member(left, right)
    if operator == ":" and isinstance(left, Factor) and isinstance(right, Factor):
        return _crossed(left, right)
    if operator == ":":
        return _sequence(left, right)
    cure = f" Use {operator[0]}, which works row by row." if operator in ("&&", "||") else ""
    raise GlmkitError(f"the operator {operator} is not available in a variable.{cure}")


def prefix(operator: str, operand: Value) -> Value:
    if operator == "(":
        return operand
    if operator == "!":
        return Logical(1 - np.sign(np.abs(numbers(operand))))
    if operator == "~":
        raise GlmkitError("a formula cannot stand inside a variable.")
    return elementwise(np.negative if operator == "-" else np.positive, operand)
