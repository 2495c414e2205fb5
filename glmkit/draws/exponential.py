"""Exponential draws by algorithm SA of Ahrens and Dieter (1972, CACM 15, 873)."""

from __future__ import annotations

import math
from itertools import accumulate

from glmkit.draws.stream import Stream

_LOG_2 = math.log(2)
# q_k = log 2 + (log 2)^2 / 2! + ... + (log 2)^k / k!, which tends to 1
_Q = [*accumulate(_LOG_2**k / math.factorial(k) for k in range(1, 16)), 1.0]


def exponential(stream: Stream) -> float:
    """X = (j + V) log 2: j counts a uniform's leading zero bits, and V is the least of k uniforms.

    The rest of the first uniform chooses k, as the first for which it is at most q_k.
    """
    whole_part = 0.0
    u = 2 * stream.uniform()
    while u <= 1:
        whole_part += _LOG_2
        u *= 2
    u -= 1
    if u <= _LOG_2:
        return whole_part + u
    least = stream.uniform()
    for q in _Q[1:]:
        least = min(least, stream.uniform())
        if u <= q:
            break
    return whole_part + least * _LOG_2


def laplace(stream: Stream) -> tuple[float, float]:
    """An exponential E, and a uniform U on (-1, 1) whose sign makes it a double exponential."""
    return exponential(stream), 2 * stream.uniform() - 1


def power_series(coefficients: tuple[float, ...], x: float) -> float:
    """c_0 + c_1 x + c_2 x^2 + ..., by Horner's rule."""
    total = 0.0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total
