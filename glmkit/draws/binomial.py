"""Binomial draws by Kachitvichyanukul and Schmeiser (1988, CACM 31, 216), in their letters."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np

from glmkit.base.types import Array
from glmkit.draws.poisson import inverted
from glmkit.draws.stream import Stream

_LARGE_MEAN = 30
_NEAR_MODE = 20


def _stirling_term(x: float) -> float:
    square = x * x
    return (13860 - (462 - (132 - (99 - 140 / square) / square) / square) / square) / x / 166320


class _Btpe:
    """Rejection under a triangle, two parallelograms and two exponential tails, for p <= 1/2."""

    def __init__(self, n: float, p: float) -> None:
        self.n, self.p, self.q = n, p, 1 - p
        self.variance = n * p * self.q
        peak = n * p + p
        self.mode = int(peak)
        self.middle = self.mode + 0.5
        self.p1 = int(2.195 * math.sqrt(self.variance) - 4.6 * self.q) + 0.5
        self.left, self.right = self.middle - self.p1, self.middle + self.p1
        self.c = 0.134 + 20.5 / (15.3 + self.mode)
        a_left = (peak - self.left) / (peak - self.left * p)
        a_right = (self.right - peak) / (self.right * self.q)
        self.left_rate = a_left * (1 + a_left / 2)
        self.right_rate = a_right * (1 + a_right / 2)
        self.p2 = self.p1 * (1 + 2 * self.c)  # p1 to p4 are the regions' cumulative areas
        self.p3 = self.p2 + self.c / self.left_rate
        self.p4 = self.p3 + self.c / self.right_rate

    def draw(self, stream: Stream) -> int:
        while True:
            u, v = self.p4 * stream.uniform(), stream.uniform()
            if u <= self.p1:
                return int(self.middle - self.p1 * v + u)
            y, height = self._candidate(u, v)
            if 0 <= y <= self.n and 0 < height <= 1 and self._accepts(y, height):
                return y

    def _candidate(self, u: float, v: float) -> tuple[int, float]:
        """A count outside the triangle, and a height to compare with f(y) / f(mode)."""
        if u <= self.p2:
            x = self.left + (u - self.p1) / self.c
            return int(x), v * self.c + 1 - abs(self.middle - x) / self.p1
        if u <= self.p3:
            y = int(self.left + math.log(v) / self.left_rate)
            return y, v * (u - self.p2) * self.left_rate
        y = int(self.right - math.log(v) / self.right_rate)
        return y, v * (u - self.p3) * self.right_rate

    def _accepts(self, y: int, height: float) -> bool:
        k = abs(y - self.mode)
        if k <= _NEAR_MODE or k >= self.variance / 2 - 1:
            return height <= self._ratio(y)
        normal = -k * k / (2 * self.variance)
        margin = k / self.variance * ((k * (k / 3 + 0.625) + 1 / 6) / self.variance + 0.5)
        level = math.log(height)
        if abs(level - normal) > margin:
            return level < normal
        return level <= self._log_ratio(y)

    def _ratio(self, y: int) -> float:
        """f(y) / f(mode), from f(i) / f(i - 1) = (n + 1 - i) p / (i q)."""
        odds = self.p / self.q
        steps = range(min(y, self.mode) + 1, max(y, self.mode) + 1)
        product = math.prod((self.n + 1) * odds / i - odds for i in steps)
        return product if y >= self.mode else 1 / product

    def _log_ratio(self, y: int) -> float:
        """log(f(y) / f(mode)) by Stirling's series. As printed, its four terms are all added."""
        x1, f1 = y + 1, self.mode + 1
        z, w = self.n + 1 - self.mode, self.n + 1 - y
        leading = self.middle * math.log(f1 / x1)
        leading += (self.n - self.mode + 0.5) * math.log(z / w)
        leading += (y - self.mode) * math.log(w * self.p / (x1 * self.q))
        return leading + sum(map(_stirling_term, (f1, z, x1, w)))


_prepared = lru_cache(maxsize=64)(_Btpe)


def _count_or_uniform(stream: Stream, n: float, p: float) -> float:
    if n * p >= _LARGE_MEAN:
        return _prepared(n, p).draw(stream)
    return stream.uniform() if n * p > 0 else 0.0


def binomials(stream: Stream, size: Array, prob: Array) -> Array:
    """Successes in `size` trials. The rarer outcome is what is counted."""
    rarer = np.minimum(prob, 1 - prob)
    pairs = zip(size.tolist(), rarer.tolist(), strict=True)
    counts = np.array([_count_or_uniform(stream, n, p) for n, p in pairs], dtype=float)
    small = size * rarer < _LARGE_MEAN
    n, p = size[small], rarer[small]
    odds = p / (1 - p)
    counts[small] = inverted(
        counts[small], (1 - p) ** n, lambda k, rows: odds[rows] * (n[rows] + 1 - k) / k
    )
    return np.where(prob > 0.5, size - counts, counts)
