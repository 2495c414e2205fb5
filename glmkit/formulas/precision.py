"""Numbers that a plain cast to double precision would change."""

from __future__ import annotations

from functools import cache

import numpy as np
import pandas as pd

from glmkit.base.types import Array
from glmkit.formulas.values import EXACT_INTEGERS, LongIntegers, labelled

_IN_CACHE = 2**15  # values


@cache
def _decimal_steps(dtype: np.dtype) -> tuple[Array, Array]:
    """For each binary exponent, the finest power of ten that the type can tell apart.

    It is given as a multiplier and a divisor, one of which is 1, so that both are exact.
    """
    layout = np.finfo(dtype)
    exponents = np.arange(2**layout.nexp) + layout.minexp - 1 - layout.nmant
    power = np.ceil(exponents * np.log10(2))
    return 10.0 ** np.maximum(-power, 0), 10.0 ** np.maximum(power, 0)


def as_typed(values: Array) -> Array:
    """Doubles. A single-precision 0.1 gives 0.1, and not 0.10000000149."""
    if values.dtype.itemsize >= 8:
        return values.astype(float, copy=False)
    multipliers, divisors = _decimal_steps(values.dtype)
    bits = values.view(f"u{values.dtype.itemsize}")
    mantissa = np.finfo(values.dtype).nmant
    doubles = values.astype(float)
    with np.errstate(all="ignore"):
        for start in range(0, len(values), _IN_CACHE):
            rows = slice(start, start + _IN_CACHE)
            exponent = ((bits[rows] >> mantissa) & (len(divisors) - 1)).astype(np.intp)
            up, down = multipliers.take(exponent), divisors.take(exponent)
            decimal = np.rint(doubles[rows] * up / down) * down / up
            np.copyto(doubles[rows], decimal, where=decimal.astype(values.dtype) == values[rows])
    return doubles


def whole_numbers(column: pd.Series, doubles: Array) -> Array:
    """Integers that may have gaps, in a form that keeps every one of them distinct."""
    if not (np.abs(doubles) >= EXACT_INTEGERS).any():
        return doubles if column.hasnans else doubles.astype(np.int64)
    codes, distinct = pd.factorize(column.to_numpy(object, na_value=None), sort=True)
    return LongIntegers.of(doubles, labelled(codes, [str(item) for item in distinct]))
