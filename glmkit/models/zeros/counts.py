"""The Poisson and negative binomial log probabilities, with their derivatives.

With mu = exp(eta), theta = exp(tau) and r = mu / theta, the negative binomial has

    log f(y) = sum_{j < y} log(1 + j / theta) + y eta - (y + theta) log(1 + r) - log y!,

which, unlike the form with gamma functions, keeps its digits as theta goes to 0 or to infinity.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special

from glmkit.base.types import Array
from glmkit.draws.poisson import gamma_mixed, poissons
from glmkit.draws.stream import Stream
from glmkit.engine.joint.likelihood import Pair

COUNT, ZERO, SHAPE = 0, 1, 2  # the equations
_LARGEST_LOG = 300.0  # so that squares of means stay finite
_SUMMED_UP_TO = 65536  # beyond this count, an integral stands for the rest of a sum
_SERIES_BELOW = 1e-3


class LogChance(NamedTuple):
    """A log probability, its scores by equation, and minus its second derivatives by pair."""

    value: Array
    scores: dict[int, Array]
    weights: dict[Pair, Array]


def _log_excess(r: Array) -> Array:
    """log(1 + r) - p, where p = r / (1 + r)."""
    p = r / (1 + r)
    series = p * p * (1 / 2 + p * (1 / 3 + p * (1 / 4 + p / 5)))
    return np.where(p < _SERIES_BELOW, series, np.log1p(r) - p)


def _integrals(t: Array, theta: float) -> Array:
    """From 0 to t, of the three terms below. The first has the midpoint rule's correction."""
    excess = _log_excess(t / theta)
    of_log = (theta + t) * excess - 1 / (24 * (theta + t))
    return np.array([of_log, t * t / (theta + t) - theta * excess, theta * excess])


def _sums_below(y: Array, theta: float) -> Array:
    """Over j < y: of log(1 + j / theta), of j / (theta + j), and of j theta / (theta + j)^2."""
    summed = y.clip(max=_SUMMED_UP_TO).astype(np.intp)
    j = np.arange(summed.max(initial=0))
    share = j / (theta + j)
    terms = np.array([np.log1p(j / theta), share, share * theta / (theta + j)])
    sums = np.pad(np.cumsum(terms, axis=1), ((0, 0), (1, 0)))[:, summed]
    far = y > _SUMMED_UP_TO
    if far.any():
        sums[:, far] += _integrals(y[far] - 0.5, theta) - _integrals(summed[far] - 0.5, theta)
    return sums


def log_factorial(y: Array) -> Array:
    top = y.max(initial=0)
    if top > len(y):
        return special.gammaln(y + 1)
    return special.gammaln(np.arange(top + 1) + 1)[y.astype(np.intp)]


class Counts:
    """The count distribution of each row. `dist` is "poisson", "negbin" or "geometric"."""

    def __init__(self, dist: str, eta: Sequence[Array]) -> None:
        self.eta = eta[COUNT].clip(-_LARGEST_LOG, _LARGEST_LOG)
        self.mu = np.exp(self.eta)
        self.has_shape = dist == "negbin"
        self.theta = np.inf if dist == "poisson" else 1.0
        if self.has_shape and len(self.mu):
            self.theta = float(np.exp(eta[SHAPE][0].clip(-_LARGEST_LOG, _LARGEST_LOG)))

    @property
    def log_zero(self) -> Array:
        """log f(0)."""
        return -self.mu if np.isinf(self.theta) else -self.theta * np.log1p(self.mu / self.theta)

    @property
    def positive(self) -> Array:
        """1 - f(0)."""
        return -np.expm1(self.log_zero)

    def at(self, y: Array) -> LogChance:
        mu, theta = self.mu, self.theta
        kernel = y * self.eta - log_factorial(y)
        if np.isinf(theta):
            return LogChance(kernel - mu, {COUNT: y - mu}, {(COUNT, COUNT): mu})
        r = mu / theta
        q = 1 / (1 + r)
        p = r * q
        logs, shares, products = _sums_below(y, theta)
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
        mu, theta = self.mu[rows], self.theta
        hazard = -np.log1p(-stream.uniforms(len(mu)) * self.positive[rows])
        if np.isinf(theta):
            return 1 + poissons(stream, (mu - hazard).clip(min=0).tolist())
        used = np.expm1(hazard / theta)
        left = (theta + 1) * (mu / theta - used) / (1 + used)
        return 1 + gamma_mixed(stream, left.clip(min=0), np.full(len(mu), theta + 1))
