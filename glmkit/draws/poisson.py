"""Poisson draws: inversion, and from a mean of 10 Ahrens and Dieter's PD (1982, TOMS 8, 163).

Letters and constants are the paper's.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable

import numpy as np

from glmkit.base.types import Array
from glmkit.draws.exponential import laplace, power_series
from glmkit.draws.gamma import gammas
from glmkit.draws.stream import Stream

_LARGE = 10
_A = (-0.5, 0.3333333, -0.2500068, 0.2000118, -0.1661269, 0.1421878, -0.1384794, 0.125006)
_ROOT_2_PI = math.sqrt(2 * math.pi)
_SERIES_REACH = 0.25
_HAT_CENTRE, _HAT_HEIGHT, _LOWEST_T = 1.8, 0.1069, -0.6744


def inverted(u: Array, at_zero: Array, ratio: Callable[[int, Array], Array]) -> Array:
    """The least k with u <= P(0) + ... + P(k), where `ratio(k, rows)` is P(k) / P(k - 1)."""
    counts = np.zeros(len(u))
    rows, mass, left = np.arange(len(u)), at_zero, u - at_zero
    k = 0
    while (going := (left > 0) & (mass > 0)).any():
        k += 1
        rows = rows[going]
        mass = mass[going] * ratio(k, rows)
        left = left[going] - mass
        counts[rows[mass > 0]] = k
    return counts


def _poisson_mass(mu: float, k: int) -> float:
    """By Stirling's series from a count of 10."""
    if k < _LARGE:
        return math.exp(-mu) * mu**k / math.factorial(k)
    delta = 1 / (12 * k)
    delta -= 4.8 * delta**3
    v = (mu - k) / k
    near = abs(v) <= _SERIES_REACH
    exponent = k * v * v * power_series(_A, v) if near else k * math.log1p(v) - (mu - k)
    return math.exp(exponent - delta) / (_ROOT_2_PI * math.sqrt(k))


def _normal_mass(mu: float, k: int) -> float:
    """The chance that a normal of mean and variance mu lies in [k, k + 1), by a Hermite series."""
    b1 = 1 / (24 * mu)
    b2 = 0.3 * b1 * b1
    c3 = b1 * b2 / 7
    series = (1 - b1 + 3 * b2 - 15 * c3, b1 - 6 * b2 + 45 * c3, b2 - 15 * c3, c3)
    square = (k + 0.5 - mu) ** 2 / mu
    return power_series(series, square) * math.exp(-square / 2) / (_ROOT_2_PI * math.sqrt(mu))


def _under_hat(stream: Stream, mu: float) -> int:
    """A count from where the Poisson's mass exceeds the normal's."""
    while True:
        e, u = laplace(stream)
        t = _HAT_CENTRE + math.copysign(e, u)
        if t <= _LOWEST_T:
            continue
        k = math.floor(mu + math.sqrt(mu) * t)
        excess = _poisson_mass(mu, k) - _normal_mass(mu, k)
        if _HAT_HEIGHT / mu * abs(u) <= excess * math.exp(e):
            return k


def _of_large_mean(stream: Stream, mu: float) -> int:
    """PD: a normal rounded down, kept with the chance (Poisson's mass) / (normal's mass)."""
    k = math.floor(mu + math.sqrt(mu) * stream.normal())
    if k >= math.floor(mu - 1.1484):
        return k
    if k >= 0:
        u = stream.uniform()
        squeezed = 6 * mu * mu * u >= (mu - k) ** 3
        if squeezed or _normal_mass(mu, k) * (1 - u) <= _poisson_mass(mu, k):
            return k
    return _under_hat(stream, mu)


def _count_or_uniform(stream: Stream, mu: float) -> float:
    if mu >= _LARGE:
        return _of_large_mean(stream, mu) if math.isfinite(mu) else math.nan
    return stream.uniform() if mu > 0 else 0.0


def poissons(stream: Stream, means: Iterable[float]) -> Array:
    """A count for each mean. The means may themselves be drawn, one at a time, as they are needed.

    A small mean takes its uniform in turn, and all of those are inverted together afterwards.
    """
    drawn = [(mu, _count_or_uniform(stream, mu)) for mu in means]
    mu, counts = np.array(drawn, dtype=float).reshape(-1, 2).T
    small = mu < _LARGE
    rate = mu[small]
    counts[small] = inverted(counts[small], np.exp(-rate), lambda k, rows: rate[rows] / k)
    return counts


def gamma_mixed(stream: Stream, mu: Array, theta: Array) -> Array:
    """Negative binomial counts in MASS's order: all of the gammas first."""
    means = mu * gammas(stream, theta, np.ones(len(mu))) / theta
    return poissons(stream, means.tolist())
