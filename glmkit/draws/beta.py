"""Beta draws by Cheng's BB and BC (1978, CACM 21, 317), in his letters and constants.

Both draw V = beta log(U / (1 - U)) and W = a exp(V), and accept W / (b + W) or try again.
"""

from __future__ import annotations

import math
import sys

from glmkit.draws.stream import Stream

_LOG_4, _ONE_PLUS_LOG_5 = 1.3862944, 2.609438
_LARGEST = sys.float_info.max
_LARGEST_LOG = math.log(_LARGEST)


def _proposal(a: float, spread: float, u: float) -> tuple[float, float]:
    v = spread * math.log(u / (1 - u))
    return v, min(a * math.exp(v), _LARGEST) if v < _LARGEST_LOG else _LARGEST


def _both_above_one(stream: Stream, a: float, b: float) -> float:
    """BB, with a the smaller shape."""
    alpha = a + b
    spread = math.sqrt((alpha - 2) / (2 * a * b - alpha))
    while True:
        u1, u2 = stream.uniform(), stream.uniform()
        v, w = _proposal(a, spread, u1)
        z = u1 * u1 * u2
        r = (a + 1 / spread) * v - _LOG_4
        s = a + r - w
        if s + _ONE_PLUS_LOG_5 >= 5 * z or s > math.log(z):
            return w
        if r + alpha * math.log(alpha / (b + w)) >= math.log(z):
            return w


def _one_at_most_one(stream: Stream, a: float, b: float) -> float:
    """BC, with a the larger shape."""
    alpha, delta = a + b, 1 + a - b
    k1 = delta * (0.0138889 + 0.0416667 * b) / (a / b - 0.777778)
    k2 = 0.25 + (0.5 + 0.25 / delta) * b
    while True:
        u1, u2 = stream.uniform(), stream.uniform()
        v, w = _proposal(a, 1 / b, u1)
        z = u1 * u1 * u2
        if u1 >= 0.5 and z <= 0.25:
            return w
        hopeless = 0.25 * u2 + z - u1 * u2 >= k1 if u1 < 0.5 else z >= k2
        if not hopeless and alpha * (math.log(alpha / (b + w)) + v) - _LOG_4 >= math.log(z):
            return w


def beta(stream: Stream, shape1: float, shape2: float) -> float:
    smaller, larger = sorted((shape1, shape2))
    if larger == 0:
        return float(stream.uniform() >= 0.5)
    if math.isinf(smaller):
        return 0.5
    if smaller == 0 or math.isinf(larger):
        return float(shape1 > shape2)
    if smaller > 1:
        of_smaller = _both_above_one(stream, smaller, larger)
        of_larger = larger
    else:
        of_smaller = smaller
        of_larger = _one_at_most_one(stream, larger, smaller)
    return (of_smaller if shape1 <= shape2 else of_larger) / (of_smaller + of_larger)
