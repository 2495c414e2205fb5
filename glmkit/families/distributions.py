"""The distributions behind the families: likelihoods, random draws and quantile residuals.

Each log likelihood is a function of the deviance and of one sum over the responses, so it costs
no pass over the fitted values. As in R, an unknown dispersion is put at deviance / n.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import special

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.draws.binomial import binomials
from glmkit.draws.gamma import gammas
from glmkit.draws.poisson import gamma_mixed, poissons
from glmkit.draws.stream import Stream
from glmkit.families import counts, variances

_HALVINGS = 52  # of a bracket, which then is as narrow as a double allows


@dataclass(frozen=True)
class Totals:
    """What a log likelihood needs besides the deviance."""

    rows: int
    weight: float
    constant: float


def not_whole(values: Array, tolerance: float = 1e-7) -> Array:
    return np.abs(values - np.rint(values)) > tolerance


def whole_numbers(values: Array, what: str) -> Array:
    if not_whole(values).any():
        raise GlmkitError(f"This needs whole-number {what}, but the model has fractions.")
    return np.rint(values)


def log_choose(n: Array, k: Array) -> Array:
    return special.gammaln(n + 1) - special.gammaln(k + 1) - special.gammaln(n - k + 1)


def _binomial_log_density(n: Array, k: Array, p: Array) -> Array:
    return log_choose(n, k) + special.xlogy(k, p) + special.xlog1py(n - k, -p)


@dataclass(frozen=True)
class Distribution:
    """A response distribution. `trials` is None except for cbind(successes, failures)."""

    parameters: ClassVar[int] = 0  # beyond the coefficients
    discrete: ClassVar[bool] = True
    # Whether statmod takes the dispersion from the deviance, and boot as 1, and not Pearson's.
    shuns_pearson: ClassVar[bool] = False

    def constant(self, y: Array, weights: Array, trials: Array | None) -> float:
        """The rows' share of -2 log likelihood that does not involve the means."""
        raise NotImplementedError

    def log_likelihood(self, deviance: float, totals: Totals) -> float:
        return -(deviance + totals.constant) / 2

    def draw(self, stream: Stream, mu: Array, weights: Array, dispersion: float) -> Array:
        """One response for each mean, in order."""
        raise NotImplementedError

    def draw_sets(
        self, stream: Stream, mu: Array, weights: Array, dispersion: float, count: int
    ) -> Array:
        """`count` sets of responses as columns, drawn one column after another."""
        drawn = self.draw(stream, np.tile(mu, count), np.tile(weights, count), dispersion)
        return drawn.reshape(count, len(mu)).T

    def simulated_dispersion(self, pearson: float, deviance: float, weights: Array) -> float:
        """The dispersion at which R's simulate() draws."""
        return pearson

    def mass(self, y: Array, mu: Array, weights: Array) -> Array:
        """P(Y = y), for a discrete response."""
        raise NotImplementedError

    def log_mass(self, y: Array, mu: Array) -> Array:
        """log P(Y = y), for a count."""
        raise NotImplementedError

    def tails(self, y: Array, mu: Array, weights: Array, dispersion: float) -> tuple[Array, Array]:
        """P(Y < y) and P(Y > y), each accurate where it is small."""
        raise NotImplementedError


class Binomial(Distribution):
    def constant(self, y: Array, weights: Array, trials: Array | None) -> float:
        size = weights if trials is None else trials
        mixed = (y > 0) & (y < 1) & (weights > 0)
        if not mixed.any():
            return 0.0
        y, size, weights = y[mixed], size[mixed], weights[mixed]
        entropy = y * np.log(y) + (1 - y) * np.log1p(-y)
        return float(-2 * weights @ (log_choose(size, size * y) / size + entropy))

    def rounded_log_likelihood(
        self, y: Array, weights: Array, trials: Array | None, mu: Array
    ) -> float:
        """R's figure for fractional counts, which it rounds first."""
        size = weights if trials is None else trials
        density = _binomial_log_density(np.rint(size), np.rint(size * y), mu)
        return float(np.sum(weights / size * density, where=size > 0))

    def draw(self, stream: Stream, mu: Array, weights: Array, dispersion: float) -> Array:
        trials = whole_numbers(weights, "numbers of trials")
        return binomials(stream, trials, mu) / trials

    def mass(self, y: Array, mu: Array, weights: Array) -> Array:
        return np.exp(_binomial_log_density(np.rint(weights), np.rint(weights * y), mu))

    def tails(self, y: Array, mu: Array, weights: Array, dispersion: float) -> tuple[Array, Array]:
        n = whole_numbers(weights, "numbers of trials")
        k = whole_numbers(weights * y, "counts")
        below = np.where(k > 0, special.betainc(n - k + 1, k, 1 - mu), 0)
        return below, np.where(k < n, special.betainc(k + 1, n - k, mu), 0)


class Poisson(Distribution):
    def constant(self, y: Array, weights: Array, trials: Array | None) -> float:
        if not_whole(y).any():
            return math.inf
        if y.max() < len(y):  # few distinct counts: total their weights first
            weights = np.bincount(np.rint(y).astype(np.intp), weights)
            y = np.arange(len(weights), dtype=float)
        return float(-2 * weights @ (special.xlogy(y, y) - y - special.gammaln(y + 1)))

    def draw(self, stream: Stream, mu: Array, weights: Array, dispersion: float) -> Array:
        return poissons(stream, mu.tolist())

    def mass(self, y: Array, mu: Array, weights: Array) -> Array:
        return np.exp(self.log_mass(y, mu))

    def log_mass(self, y: Array, mu: Array) -> Array:
        return counts.log_mass(y, mu, np.inf)

    def tails(self, y: Array, mu: Array, weights: Array, dispersion: float) -> tuple[Array, Array]:
        k = whole_numbers(y, "counts")
        return np.where(k > 0, special.gammaincc(k, mu), 0), special.gammainc(k + 1, mu)


@dataclass(frozen=True)
class NegativeBinomial(Distribution):
    theta: float

    def log_mass(self, y: Array, mu: Array) -> Array:
        return counts.log_mass(y, mu, self.theta)

    def constant(self, y: Array, weights: Array, trials: Array | None) -> float:
        mu = y + 1  # any mean will do, since the deviance holds all that depends on it
        deviance = variances.NegativeBinomial(self.theta).deviance(y, mu)
        return float(weights @ (-2 * self.log_mass(y, mu) - deviance))

    def draw(self, stream: Stream, mu: Array, weights: Array, dispersion: float) -> Array:
        return gamma_mixed(stream, mu, np.full(len(mu), self.theta))

    def mass(self, y: Array, mu: Array, weights: Array) -> Array:
        return np.exp(self.log_mass(y, mu))

    def tails(self, y: Array, mu: Array, weights: Array, dispersion: float) -> tuple[Array, Array]:
        k, p = whole_numbers(y, "counts"), self.theta / (self.theta + mu)
        below = np.where(k > 0, special.betainc(self.theta, k, p), 0)
        return below, special.betainc(k + 1, self.theta, 1 - p)


class Continuous(Distribution):
    parameters = 1
    discrete = False

    def constant(self, y: Array, weights: Array, trials: Array | None) -> float:
        return float(weights @ np.log(y))


class Normal(Continuous):
    def constant(self, y: Array, weights: Array, trials: Array | None) -> float:
        return float(-np.log(weights).sum())

    def log_likelihood(self, deviance: float, totals: Totals) -> float:
        n = totals.rows
        return -(n * (np.log(2 * np.pi * deviance / n) + 1) + totals.constant) / 2

    def draw(self, stream: Stream, mu: Array, weights: Array, dispersion: float) -> Array:
        drawn, counted = np.full(len(mu), np.nan), weights > 0
        drawn[counted] = stream.normals(int(counted.sum()))
        return mu + drawn * np.sqrt(dispersion / weights)

    def tails(self, y: Array, mu: Array, weights: Array, dispersion: float) -> tuple[Array, Array]:
        z = (y - mu) * np.sqrt(weights / dispersion)
        return special.ndtr(z), special.ndtr(-z)


class Gamma(Continuous):
    def log_likelihood(self, deviance: float, totals: Totals) -> float:
        shape = np.divide(totals.weight, deviance)
        per_row = shape * np.log(shape) - special.gammaln(shape) - shape - 0.5
        return totals.weight * per_row - totals.constant

    def draw(self, stream: Stream, mu: Array, weights: Array, dispersion: float) -> Array:
        shape = weights / dispersion
        return np.where(weights > 0, gammas(stream, shape, mu / shape), np.nan)

    def simulated_dispersion(self, pearson: float, deviance: float, weights: Array) -> float:
        """1 / a for the maximum likelihood shape a: sum w (log(a w) - digamma(a w)) = D / 2.

        Since 1 / 2x < log x - digamma(x) < 1 / x, the root lies between n / D and 2 n / D.
        """
        w = weights[weights > 0]
        low, high = len(w) / deviance, 2 * len(w) / deviance
        for _ in range(_HALVINGS):
            shape = (low + high) / 2
            too_small = w @ (np.log(shape * w) - special.digamma(shape * w)) > deviance / 2
            low, high = (shape, high) if too_small else (low, shape)
        return 1 / low

    def tails(self, y: Array, mu: Array, weights: Array, dispersion: float) -> tuple[Array, Array]:
        shape = weights / dispersion
        return special.gammainc(shape, shape * y / mu), special.gammaincc(shape, shape * y / mu)


class InverseGaussian(Continuous):
    shuns_pearson = True

    def log_likelihood(self, deviance: float, totals: Totals) -> float:
        n = totals.weight
        return -(n * (1 + np.log(2 * np.pi * deviance / n)) + 3 * totals.constant) / 2

    def draw_sets(
        self, stream: Stream, mu: Array, weights: Array, dispersion: float, count: int
    ) -> Array:
        """Row by row, by Michael, Schucany and Haas (1976, American Statistician 30, 88).

        With h = mu phi Z^2 / 2w, the roots are mu r and mu / r, where r = 1 + h + sqrt(h^2 + 2h).
        The smaller is taken with chance r / (1 + r).
        """
        pairs = [(stream.normals(count), stream.uniforms(count)) for _ in mu]
        z, u = np.array(pairs).transpose(1, 0, 2)
        h = (mu * dispersion / weights)[:, None] * z**2 / 2
        r = np.where(np.isfinite(h), 1 + h + np.sqrt(h * h + 2 * h), np.nan)
        return mu[:, None] * np.where(u <= r / (1 + r), 1 / r, r)

    def tails(self, y: Array, mu: Array, weights: Array, dispersion: float) -> tuple[Array, Array]:
        shape = weights / dispersion
        root = np.sqrt(shape / y)
        mirror = np.exp(2 * shape / mu + special.log_ndtr(-root * (y / mu + 1)))
        z = root * (y / mu - 1)
        return special.ndtr(z) + mirror, special.ndtr(-z) - mirror
