"""The Poisson and negative binomial log probabilities, with their derivatives.

With mu = exp(eta), theta = exp(tau) and r = mu / theta, the negative binomial has

    log f(y) = sum_{j < y} log(1 + j / theta) + y eta - (y + theta) log(1 + r) - log y!,

which keeps its digits as theta goes to 0 or to infinity. The sum comes from gamma functions, or
from an integral where theta is large.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import special

from glmkit.base.types import Array
from glmkit.draws.poisson import gamma_mixed, poissons
from glmkit.draws.stream import Stream

COUNT, ZERO, SHAPE = 0, 1, 2  # the equations
_LARGEST_LOG = 300.0  # so that squares of means stay finite
_LARGE_THETA = 1000.0  # from here, differences of gamma functions have lost their digits
_SERIES_BELOW = 1e-3


class LogChance(NamedTuple):
    """A log probability, its scores by equation, and minus its second derivatives by pair."""

    value: Array
    scores: dict[int, Array]
    weights: dict[tuple[int, int], Array]


def _log_excess(r: Array) -> Array:
    """log(1 + r) - p, where p = r / (1 + r)."""
    p = r / (1 + r)
    series = p * p * (1 / 2 + p * (1 / 3 + p * (1 / 4 + p / 5)))
    return np.where(p < _SERIES_BELOW, series, np.log1p(r) - p)


def _integrals(t: Array | float, theta: Array | float) -> Array:
    """Of the terms of `sums_below`, from 0 to t, less the midpoint rule's error f'(t) / 24."""
    excess = _log_excess(np.divide(t, theta))
    total = theta + t
    of_log = total * excess - 1 / (24 * total)
    of_share = t * t / total - theta * excess - theta / (24 * total**2)
    of_product = theta * excess - theta / total * (theta - t) / (24 * total**2)
    return np.array([of_log, of_share, of_product])


def _by_gamma_functions(y: Array, theta: Array | float) -> Array:
    """`sums_below`, from j = 1, since the term j = 0 is zero and would cost digits."""
    first, last = theta + 1, theta + y
    logs = special.gammaln(last) - special.gammaln(first) - (y - 1) * np.log(theta)
    inverses = theta * (special.digamma(last) - special.digamma(first))
    squares = theta**2 * (special.zeta(2, first) - special.zeta(2, last))
    return np.where(y > 0, [logs, y - 1 - inverses, inverses - squares], 0)


def sums_below(y: Array, theta: Array | float) -> Array:
    """Over j < y: of log(1 + j / theta), of j / (theta + j), and of j theta / (theta + j)^2."""
    is_large = np.greater_equal(theta, _LARGE_THETA)
    if not is_large.any():
        return _by_gamma_functions(y, theta)
    by_integrals = _integrals(y - 0.5, theta) - _integrals(np.full(len(y), -0.5), theta)
    if is_large.all():
        return by_integrals
    return np.where(is_large, by_integrals, _by_gamma_functions(y, theta))


def _tabulated(function: Callable[[Array], Array], counts: Array) -> Array:
    """A function of whole counts, found once for each count where that is less work."""
    top = counts.max(initial=0)
    if top > len(counts):
        return function(counts)
    return function(np.arange(top + 1))[..., counts.astype(np.intp)]


def _log_factorial(y: Array) -> Array:
    return special.gammaln(y + 1)


def log_mass(y: Array, mu: Array, theta: float) -> Array:
    """log f(y), for any y of 0 or more, whole or not. An infinite theta is the Poisson."""
    kernel = special.xlogy(y, mu) - _log_factorial(y)
    if np.isinf(theta):
        return kernel - mu
    return sums_below(y, theta)[0] + kernel - (y + theta) * np.log1p(mu / theta)


class Counts:
    """The count distribution of each row. `dist` is "poisson", "negbin" or "geometric"."""

    def __init__(self, dist: str, eta: Sequence[Array]) -> None:
        self.eta = eta[COUNT].clip(-_LARGEST_LOG, _LARGEST_LOG)
        self.mu = np.exp(self.eta)
        self.is_poisson = dist == "poisson"
        self.has_shape = dist == "negbin"
        self.theta: Any = np.inf if self.is_poisson else 1.0  # one number, or one for each row
        if self.has_shape and len(self.mu):
            tau = eta[SHAPE].clip(-_LARGEST_LOG, _LARGEST_LOG)
            self.theta = np.exp(tau if np.ptp(tau) else tau[0])

    @property
    def log_zero(self) -> Array:
        """log f(0)."""
        return -self.mu if self.is_poisson else -self.theta * np.log1p(self.mu / self.theta)

    @property
    def positive(self) -> Array:
        """1 - f(0)."""
        return -np.expm1(self.log_zero)

    def at(self, y: Array) -> LogChance:
        """For a whole count in each row."""
        mu, theta = self.mu, self.theta
        kernel = y * self.eta - _tabulated(_log_factorial, y)
        if self.is_poisson:
            return LogChance(kernel - mu, {COUNT: y - mu}, {(COUNT, COUNT): mu})
        r = mu / theta
        q = 1 / (1 + r)
        p = r * q
        sums = partial(sums_below, theta=theta)
        logs, shares, products = sums(y) if np.ndim(theta) else _tabulated(sums, y)
        value = logs + kernel - (y + theta) * np.log1p(r)
        scores = {COUNT: (y - mu) * q}
        weights = {(COUNT, COUNT): (y + theta) * p * q}
        if self.has_shape:
            excess = theta * _log_excess(r)
            scores[SHAPE] = y * p - shares - excess
            weights[COUNT, SHAPE] = -p * scores[COUNT]
            weights[SHAPE, SHAPE] = y * p * q - products + excess - theta * p * p
        return LogChance(value, scores, weights)

    def draw_positive(self, stream: Stream, rows: Array) -> Array:
        """Counts above zero for some rows: a first event, and those in the time that it leaves.

        The first comes after a cumulative hazard that is exponential, cut off at -log f(0).
        """
        mu, theta = self.mu[rows], np.broadcast_to(self.theta, len(rows))[rows]
        hazard = -np.log1p(-stream.uniforms(len(mu)) * self.positive[rows])
        if self.is_poisson:
            return 1 + poissons(stream, (mu - hazard).clip(min=0).tolist())
        used = np.expm1(hazard / theta)
        left = (theta + 1) * (mu / theta - used) / (1 + used)
        return 1 + gamma_mixed(stream, left.clip(min=0), theta + 1)
