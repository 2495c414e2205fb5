"""The binomial, Poisson and negative binomial laws, accurate at any size and in any tail.

Masses are in the saddle-point form of Loader (2000), which subtracts no large logarithms:
    log P(x) = -stirling(x) - d(x, mu) - log(2 pi x) / 2,  where d(x, mu) = x log(x / mu) + mu - x.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from glmkit.base.types import EPSILON, Array

_SERIES_FROM = 15
_STIRLING_SERIES = (1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12)
_LOG_TINY = -600.0  # below this a tail is summed in logarithms
_NEGLIGIBLE = 40.0  # a fall in the log mass
_MOST_TERMS = 2**22
_FUZZ = 64 * EPSILON  # so that the quantile of P(X <= k) is k, despite rounding
_LARGEST = 2.0**53


def _stirling(n: Array) -> Array:
    """log n! less Stirling's approximation to it."""
    direct = special.gammaln(n + 1) - (n + 0.5) * np.log(n) + n - np.log(2 * np.pi) / 2
    return np.where(n > _SERIES_FROM, np.polyval(_STIRLING_SERIES, 1 / (n * n)) / n, direct)


def _log_poisson(x: Array, mu: Array) -> Array:
    is_near = np.abs(x - mu) < mu / 2
    distance = x * np.where(is_near, np.log1p((x - mu) / mu), np.log(x / mu)) - (x - mu)
    return np.where(x > 0, -_stirling(x) - distance - np.log(2 * np.pi * x) / 2, -mu)


def _log_binomial(successes: Array, failures: Array, p: Array, q: Array) -> Array:
    """Two Poisson counts, given their total."""
    n = successes + failures
    mixed = _log_poisson(successes, n * p) + _log_poisson(failures, n * q) - _log_poisson(n, n)
    chance = np.where(successes > 0, p, q)
    other = np.where(successes > 0, q, p)
    unmixed = np.where(chance < other, special.xlogy(n, chance), special.xlog1py(n, -other))
    return np.where(successes * failures > 0, mixed, unmixed)


def first_where(holds: Callable[[Array], Array], low: Array) -> Array:
    """The least whole number from `low` at which a condition holds that then goes on holding."""
    reach = np.ones(np.shape(low))
    while (short := ~holds(low + reach) & (reach < _LARGEST)).any():
        reach = np.where(short, 2 * reach, reach)
    fails, high = low - 1, low + reach
    while (high - fails > np.maximum(1, 2 * EPSILON * high)).any():
        middle = np.ceil((fails + high) / 2)
        found = holds(middle)
        fails = np.where(found, fails, middle)
        high = np.where(found, middle, high)
    return np.where(high >= _LARGEST, np.inf, high)


@dataclass(frozen=True)
class CountLaw:
    """Its parameters are arrays of one shape."""

    @property
    def is_possible(self) -> Array:
        raise NotImplementedError

    @property
    def top(self) -> Array:
        """The largest count that can occur."""
        raise NotImplementedError

    def _log_mass(self, k: Array) -> Array:
        raise NotImplementedError

    def _tails(self, k: Array) -> tuple[Array, Array]:
        """P(X <= k) and P(X > k), for k from 0 to below the top."""
        raise NotImplementedError

    def _element(self, place: Any) -> Self:
        return type(self)(*(np.asarray(values)[place] for values in vars(self).values()))

    def log_mass(self, k: Array) -> Array:
        outside = (k < 0) | (k > self.top) | np.isinf(k)
        return np.where(self.is_possible, np.where(outside, -np.inf, self._log_mass(k)), np.nan)

    def area(self, k: Array, lower: bool) -> Array:
        inside = self._tails(k)[0 if lower else 1]
        area = np.select([k < 0, k >= self.top], [1.0 - lower, 1.0 * lower], inside)
        return np.where(self.is_possible, area, np.nan)

    def _far_log_area(self, k: float, lower: bool) -> float:
        count = 64
        while True:
            masses = self.log_mass(k - np.arange(count) if lower else k + 1 + np.arange(count))
            if not masses[-1] > masses[0] - _NEGLIGIBLE or count >= _MOST_TERMS:
                return float(special.logsumexp(masses))
            count *= 4

    def log_area(self, k: Array, lower: bool) -> Array:
        area = self.area(k, lower)
        logs = np.where(area > 0.5, np.log1p(-self.area(k, not lower)), np.log(area))
        for place in map(tuple, np.argwhere((logs < _LOG_TINY) & (k >= 0) & (k < self.top))):
            logs[place] = self._element(place)._far_log_area(k[place], lower)
        return logs

    def quantile(self, log_p: Array, lower: bool) -> Array:
        """The least k with P(X <= k) >= p, or with P(X > k) <= p."""
        valid = self.is_possible & (log_p <= 0)
        everything = log_p == (0 if lower else -np.inf)
        slack = _FUZZ * np.maximum(np.nan_to_num(-log_p, posinf=0), -log_p > _FUZZ)

        def reaches(k: Array) -> Array:
            logs = self.log_area(k, lower)
            enough = logs >= log_p - slack if lower else logs <= log_p + slack
            return enough | everything | ~valid

        found = np.where(everything, self.top, first_where(reaches, np.zeros(np.shape(log_p))))
        return np.where(valid, found, np.nan)

    def as_unlikely(self, x: float, mean: float, tolerance: float) -> float:
        """The chance of a count that is no likelier than x, for one law with this mean."""
        seen = self.log_mass(np.array(x)) + np.log(tolerance)
        if x == mean:
            return 1.0
        if x < mean:
            other = first_where(lambda k: self.log_mass(k) <= seen, np.ceil(np.array(mean)))
            return float(self.area(np.array(x), True) + self.area(other - 1, False))
        other = first_where(lambda k: (self.log_mass(k) > seen) | (k > mean), np.array(0.0))
        return float(self.area(other - 1, True) + self.area(np.array(x - 1), False))


@dataclass(frozen=True)
class BinomialLaw(CountLaw):
    size: Array
    prob: Array

    @property
    def is_possible(self) -> Array:
        is_count = (self.size >= 0) & (np.abs(self.size - np.rint(self.size)) < 1e-7)
        return is_count & (self.prob >= 0) & (self.prob <= 1)

    @property
    def top(self) -> Array:
        return np.where(self.prob > 0, np.rint(self.size), 0)

    def _log_mass(self, k: Array) -> Array:
        return _log_binomial(k, np.rint(self.size) - k, self.prob, 1 - self.prob)

    def _tails(self, k: Array) -> tuple[Array, Array]:
        shape = k + 1, np.rint(self.size) - k, self.prob
        return special.betaincc(*shape), special.betainc(*shape)


@dataclass(frozen=True)
class PoissonLaw(CountLaw):
    mu: Array

    @property
    def is_possible(self) -> Array:
        return np.asarray(self.mu >= 0)

    @property
    def top(self) -> Array:
        return np.where(self.mu > 0, np.inf, 0)

    def _log_mass(self, k: Array) -> Array:
        return np.where(np.isinf(self.mu), -np.inf, _log_poisson(k, self.mu))

    def _tails(self, k: Array) -> tuple[Array, Array]:
        return special.gammaincc(k + 1, self.mu), special.gammainc(k + 1, self.mu)


@dataclass(frozen=True)
class NegativeBinomialLaw(PoissonLaw):
    """An infinite size gives the Poisson."""

    size: Array

    @property
    def is_possible(self) -> Array:
        return (self.mu >= 0) & (self.size >= 0)

    @property
    def top(self) -> Array:
        return np.where(self.size > 0, super().top, 0)

    @property
    def _chances(self) -> tuple[Array, Array]:
        return self.size / (self.size + self.mu), self.mu / (self.size + self.mu)

    def _log_mass(self, k: Array) -> Array:
        own = _log_binomial(self.size, k, *self._chances) - np.log1p(k / self.size)
        return np.select([np.isinf(self.size), self.size == 0], [super()._log_mass(k), 0.0], own)

    def _tails(self, k: Array) -> tuple[Array, Array]:
        (p, q), r = self._chances, self.size
        # Of p and q, the smaller is the one that rounding has not blurred.
        lower = np.where(p < q, special.betainc(r, k + 1, p), special.betaincc(k + 1, r, q))
        upper = np.where(p < q, special.betaincc(r, k + 1, p), special.betainc(k + 1, r, q))
        limit = super()._tails(k)
        return np.where(np.isinf(r), limit[0], lower), np.where(np.isinf(r), limit[1], upper)
