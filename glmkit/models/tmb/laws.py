"""The distribution of a row given its predictors: eta for the mean mu, and delta = log phi.

A response of successes is a share y of its trials n. For the others n is 1.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from glmkit.base.types import EPSILON, Array
from glmkit.draws.beta import beta
from glmkit.draws.binomial import binomials
from glmkit.draws.gamma import gammas
from glmkit.draws.poisson import gamma_mixed, poissons
from glmkit.draws.stream import Stream
from glmkit.families.beta import BetaRows, reduced_gamma
from glmkit.families.chances import added, either_way, through, times, truncated
from glmkit.families.counts import COUNT as MEAN
from glmkit.families.counts import SHAPE, Counts, LogChance, sums_below
from glmkit.families.distributions import log_choose, whole_numbers
from glmkit.families.links import Link

_LEAST_SHARE = 1e-300


@dataclass(frozen=True)
class Law(ABC):
    link: Link

    has_phi: ClassVar[bool] = True
    has_trials: ClassVar[bool] = False

    @property
    def admits_zero(self) -> bool:
        """If not, a zero part makes a hurdle."""
        return True

    @abstractmethod
    def chance(self, y: Array, n: Array, eta: Array, delta: Array) -> LogChance: ...

    def mean(self, eta: Array, delta: Array) -> Array:
        return self.link.mean(eta)

    @abstractmethod
    def variance(self, n: Array, eta: Array, delta: Array) -> Array: ...

    @abstractmethod
    def draw(self, stream: Stream, n: Array, eta: Array, delta: Array) -> Array: ...

    def sigma(self, delta: Array) -> Array:
        """The dispersion as it is reported."""
        return np.exp(delta)

    def first_delta(self, y: Array, mu: Array) -> float:
        """A start, from rough means."""
        return 0.0

    def _log_mean(self, eta: Array) -> Array:
        return eta if self.link.name == "log" else np.log(self.link.mean(eta))

    def _from_log_mean(self, chance: LogChance, eta: Array) -> LogChance:
        """From derivatives in log mu to those in eta."""
        if self.link.name == "log":
            return chance
        first = self.link.slope(eta) / self.link.mean(eta)
        return through(chance, MEAN, first, first * (self.link.bend(eta) - first))

    def _from_mean(self, chance: LogChance, eta: Array) -> LogChance:
        slope = self.link.slope(eta)
        return through(chance, MEAN, slope, slope * self.link.bend(eta))


def _of_both(value: Array, scores: tuple[Array, Array], weights: tuple[Array, ...]) -> LogChance:
    pairs = (MEAN, MEAN), (MEAN, SHAPE), (SHAPE, SHAPE)
    return LogChance(
        value, {MEAN: scores[0], SHAPE: scores[1]}, dict(zip(pairs, weights, strict=True))
    )


class Normal(Law):
    """phi is the standard deviation."""

    def chance(self, y: Array, n: Array, eta: Array, delta: Array) -> LogChance:
        precision = np.exp(-delta)
        z = (y - self.link.mean(eta)) * precision
        value = -delta - (z**2 + np.log(2 * np.pi)) / 2
        weights = precision**2, 2 * z * precision, 2 * z**2
        return self._from_mean(_of_both(value, (z * precision, z**2 - 1), weights), eta)

    def variance(self, n: Array, eta: Array, delta: Array) -> Array:
        return np.exp(2 * delta)

    def draw(self, stream: Stream, n: Array, eta: Array, delta: Array) -> Array:
        return self.link.mean(eta) + np.exp(delta) * stream.normals(len(eta))

    def first_delta(self, y: Array, mu: Array) -> float:
        return float(np.log(np.mean((y - mu) ** 2)) / 2)


class Gamma(Law):
    """phi is the shape. With t = y / mu and g as in `families/beta.py`,

    l = phi (log t - t + 1) - g(phi) - log y.
    """

    def chance(self, y: Array, n: Array, eta: Array, delta: Array) -> LogChance:
        phi, log_t = np.exp(delta), np.log(y) - self._log_mean(eta)
        g, g_slope, g_bend = reduced_gamma(phi)
        excess = np.expm1(log_t)
        scores = phi * excess, phi * (log_t - excess - g_slope)
        weights = phi * (1 + excess), -scores[0], phi**2 * g_bend - scores[1]
        value = phi * (log_t - excess) - g - np.log(y)
        return self._from_log_mean(_of_both(value, scores, weights), eta)

    def variance(self, n: Array, eta: Array, delta: Array) -> Array:
        return self.link.mean(eta) ** 2 / np.exp(delta)

    def draw(self, stream: Stream, n: Array, eta: Array, delta: Array) -> Array:
        return gammas(stream, np.exp(delta), self.link.mean(eta) / np.exp(delta))

    def sigma(self, delta: Array) -> Array:
        return np.exp(-delta / 2)

    def first_delta(self, y: Array, mu: Array) -> float:
        return float(-np.log(np.mean((y / mu - 1) ** 2)))


@dataclass(frozen=True)
class NegativeBinomial2(Law):
    """phi is the size theta."""

    is_truncated: bool = False

    @property
    def admits_zero(self) -> bool:
        return not self.is_truncated

    def _counts(self, eta: Array, delta: Array) -> Counts:
        return Counts("negbin", [self._log_mean(eta), eta, delta])

    def _from_size(self, chance: LogChance) -> LogChance:
        """From derivatives in log mu and log theta to those in log mu and delta."""
        return chance

    def chance(self, y: Array, n: Array, eta: Array, delta: Array) -> LogChance:
        counts = self._counts(eta, delta)
        own = counts.at(y)
        if self.is_truncated:
            own = truncated(own, counts.at(np.zeros(len(y))))
        return self._from_log_mean(self._from_size(own), eta)

    def mean(self, eta: Array, delta: Array) -> Array:
        if not self.is_truncated:
            return self.link.mean(eta)
        counts = self._counts(eta, delta)
        return counts.mu / counts.positive

    def variance(self, n: Array, eta: Array, delta: Array) -> Array:
        """E y^2 / E y is 1 + mu + mu / theta, with or without the zeros."""
        counts, mean = self._counts(eta, delta), self.mean(eta, delta)
        return mean * (1 + counts.mu / counts.theta + (counts.mu - mean))

    def draw(self, stream: Stream, n: Array, eta: Array, delta: Array) -> Array:
        counts = self._counts(eta, delta)
        if self.is_truncated:
            return counts.draw_positive(stream, np.ones(len(eta), dtype=bool))
        if counts.is_poisson:
            return poissons(stream, counts.mu.tolist())
        return gamma_mixed(stream, counts.mu, np.broadcast_to(counts.theta, len(eta)))


class Poisson(NegativeBinomial2):
    has_phi = False

    def _counts(self, eta: Array, delta: Array) -> Counts:
        return Counts("poisson", [self._log_mean(eta)])


class NegativeBinomial1(NegativeBinomial2):
    """The size is mu / phi, so log theta = log mu - delta."""

    def _counts(self, eta: Array, delta: Array) -> Counts:
        log_mean = self._log_mean(eta)
        return Counts("negbin", [log_mean, eta, log_mean - delta])

    def _from_size(self, chance: LogChance) -> LogChance:
        s, w = chance.scores, chance.weights
        own, across, of_size = w[MEAN, MEAN], w[MEAN, SHAPE], w[SHAPE, SHAPE]
        weights = own + 2 * across + of_size, -across - of_size, of_size
        return _of_both(chance.value, (s[MEAN] + s[SHAPE], -s[SHAPE]), weights)


class Binomial(Law):
    has_phi, has_trials = False, True

    def chance(self, y: Array, n: Array, eta: Array, delta: Array) -> LogChance:
        successes = np.rint(y * n)
        yes, no = either_way(self.link, eta, MEAN)
        ways = LogChance(log_choose(n, successes), {}, {})
        return added(times(successes, yes), times(n - successes, no), ways)

    def variance(self, n: Array, eta: Array, delta: Array) -> Array:
        mu = self.link.mean(eta)
        return mu * (1 - mu) / n

    def _chances(self, stream: Stream, eta: Array, delta: Array) -> Array:
        return self.link.mean(eta)

    def draw(self, stream: Stream, n: Array, eta: Array, delta: Array) -> Array:
        trials = whole_numbers(n, "numbers of trials")
        return binomials(stream, trials, self._chances(stream, eta, delta)) / trials


def _betas(stream: Stream, mu: Array, phi: Array) -> Array:
    shapes = zip((mu * phi).tolist(), ((1 - mu) * phi).tolist(), strict=True)
    return np.array([beta(stream, a, b) for a, b in shapes])


def _rising(count: Array, share: LogChance, delta: Array) -> LogChance:
    """S = sum over j < count of log(1 + j / a), where log a is delta plus the log of a share."""
    value, minus_slope, bend = sums_below(count, np.exp(share.value + delta))
    first, minus_second = share.scores[MEAN], share.weights[MEAN, MEAN]
    weights = -bend * first**2 - minus_slope * minus_second, -bend * first, -bend
    return _of_both(value, (-minus_slope * first, -minus_slope), weights)


class BetaBinomial(Binomial):
    """With k successes, its log probability is the binomial's plus

    S(k, mu phi) + S(n - k, (1 - mu) phi) - S(n, phi),

    for the S of `_rising`. That keeps its digits as phi grows, where gamma functions would not.
    """

    has_phi = True

    def chance(self, y: Array, n: Array, eta: Array, delta: Array) -> LogChance:
        successes, zeros = np.rint(y * n), np.zeros(len(y))
        yes, no = either_way(self.link, eta, MEAN)
        whole = LogChance(zeros, {MEAN: zeros}, {(MEAN, MEAN): zeros})
        return added(
            super().chance(y, n, eta, delta),
            _rising(successes, yes, delta),
            _rising(n - successes, no, delta),
            times(-1.0, _rising(n, whole, delta)),
        )

    def variance(self, n: Array, eta: Array, delta: Array) -> Array:
        return super().variance(n, eta, delta) * (1 + (n - 1) / (1 + np.exp(delta)))

    def _chances(self, stream: Stream, eta: Array, delta: Array) -> Array:
        return _betas(stream, self.link.mean(eta), np.exp(delta))

    def first_delta(self, y: Array, mu: Array) -> float:
        return 2.0


class Beta(Law):
    """phi is the precision."""

    @property
    def admits_zero(self) -> bool:
        return False

    def chance(self, y: Array, n: Array, eta: Array, delta: Array) -> LogChance:
        phi = np.exp(delta)
        rows = BetaRows(y, self.link.mean(eta), phi)
        across = rows.cross_information - rows.logit_residual
        weights = rows.mu_information, across, rows.phi_information
        own = _of_both(rows.log_density, (rows.mu_score, rows.phi_score), weights)
        return self._from_mean(through(own, SHAPE, phi, phi), eta)

    def variance(self, n: Array, eta: Array, delta: Array) -> Array:
        mu = self.link.mean(eta)
        return mu * (1 - mu) / (1 + np.exp(delta))

    def draw(self, stream: Stream, n: Array, eta: Array, delta: Array) -> Array:
        """A small shape gives draws that round to 0 or 1, which a refit could not take."""
        return _betas(stream, self.link.mean(eta), np.exp(delta)).clip(_LEAST_SHARE, 1 - EPSILON)

    def first_delta(self, y: Array, mu: Array) -> float:
        return float(np.log(max(np.mean(mu * (1 - mu)) / np.mean((y - mu) ** 2) - 1, 1)))


LAWS: dict[str, Callable[[Link], Law]] = {
    "gaussian": Normal,
    "Gamma": Gamma,
    "binomial": Binomial,
    "betabinomial": BetaBinomial,
    "beta": Beta,
    "poisson": Poisson,
    "nbinom1": NegativeBinomial1,
    "nbinom2": NegativeBinomial2,
    "truncated_poisson": partial(Poisson, is_truncated=True),
    "truncated_nbinom1": partial(NegativeBinomial1, is_truncated=True),
    "truncated_nbinom2": partial(NegativeBinomial2, is_truncated=True),
}
