"""Variance functions, each with the deviance that it implies."""

from __future__ import annotations

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from glmkit.base.types import Array


def _y_log_ratio(y: Array, mu: Array) -> Array:
    """y log(y / mu), which is zero where y is."""
    if np.count_nonzero(mu <= 0):
        mu = np.where(y > 0, mu, 1)
    return y * np.log(np.maximum(y, 1e-300) / mu)


@dataclass(frozen=True)
class Variance:
    """V(mu), the variance of an observation up to the dispersion."""

    name: ClassVar[str]
    means: ClassVar[tuple[float, float]] = (0.0, np.inf)
    canonical_link: ClassVar[str | None] = None  # only where its slope equals V itself
    counts: ClassVar[bool] = False  # whether a dispersion of one is the natural scale
    has_floor: ClassVar[bool] = False  # whether `deviance` differs from `objective`
    has_default_test: ClassVar[bool] = True  # in anova(); MASS's negative binomial has none

    def __call__(self, mu: Array) -> Array:
        raise NotImplementedError

    def log_slope(self, mu: Array) -> Array:
        """V'(mu) / V(mu)."""
        raise NotImplementedError

    def deviance(self, y: Array, mu: Array) -> Array:
        """Each row's deviance at a prior weight of one."""
        raise NotImplementedError

    def objective(self, y: Array, mu: Array) -> Array:
        """The function whose slope is the score: the deviance, before any floor at zero."""
        return self.deviance(y, mu)


class Constant(Variance):
    name = "constant"
    means = (-np.inf, np.inf)
    canonical_link = "identity"

    def __call__(self, mu: Array) -> Array:
        return np.ones_like(mu)

    def log_slope(self, mu: Array) -> Array:
        return np.zeros_like(mu)

    def deviance(self, y: Array, mu: Array) -> Array:
        return (y - mu) ** 2


class Binomial(Variance):
    name = "mu(1-mu)"
    means = (0.0, 1.0)
    canonical_link = "logit"
    counts = True

    def __call__(self, mu: Array) -> Array:
        return mu * (1 - mu)

    def log_slope(self, mu: Array) -> Array:
        return (1 - 2 * mu) / self(mu)

    def deviance(self, y: Array, mu: Array) -> Array:
        failures = 1 - y
        if not np.dot(y, failures):  # binary outcomes need one logarithm, not two
            return -2 * np.log(np.abs(failures - mu))
        return 2 * (_y_log_ratio(y, mu) + _y_log_ratio(failures, 1 - mu))


class Linear(Variance):
    name = "mu"
    canonical_link = "log"
    counts = True

    def __call__(self, mu: Array) -> Array:
        return mu

    def log_slope(self, mu: Array) -> Array:
        return 1 / mu

    def deviance(self, y: Array, mu: Array) -> Array:
        return 2 * (_y_log_ratio(y, mu) - (y - mu))


class Quadratic(Variance):
    name = "mu^2"
    has_floor = True

    def __call__(self, mu: Array) -> Array:
        return mu * mu

    def log_slope(self, mu: Array) -> Array:
        return 2 / mu

    def deviance(self, y: Array, mu: Array) -> Array:
        return np.maximum(self.objective(y, mu), 0)

    def objective(self, y: Array, mu: Array) -> Array:
        # A zero has no finite deviance. Like R, leave out its infinite constant.
        return -2 * (np.log(np.where(y == 0, 1, y) / mu) - (y - mu) / mu)


class Cubic(Variance):
    name = "mu^3"

    def __call__(self, mu: Array) -> Array:
        return mu * mu * mu

    def log_slope(self, mu: Array) -> Array:
        return 3 / mu

    def deviance(self, y: Array, mu: Array) -> Array:
        return (y - mu) ** 2 / (y * mu * mu)


@dataclass(frozen=True)
class NegativeBinomial(Variance):
    theta: float

    name = "mu + mu^2/theta"
    has_default_test = False
    counts = True

    def __call__(self, mu: Array) -> Array:
        return mu + mu * mu / self.theta

    def log_slope(self, mu: Array) -> Array:
        return (1 + 2 * mu / self.theta) / self(mu)

    def deviance(self, y: Array, mu: Array) -> Array:
        excess = (y - mu) / (mu + self.theta)  # log1p keeps the digits when theta is huge
        logs = np.where(
            excess > -0.5, np.log1p(excess), np.log((y + self.theta) / (mu + self.theta))
        )
        spread = (y + self.theta) * logs
        return 2 * (y * np.log(np.maximum(1, y) / mu) - spread)


@dataclass(frozen=True)
class Tweedie(Variance):
    """V(mu) = mu^p, for a p other than 0, 1 and 2, whose deviances have logarithms or no range."""

    power: float
    name = "mu^p"

    def __call__(self, mu: Array) -> Array:
        return mu**self.power

    def log_slope(self, mu: Array) -> Array:
        return self.power / mu

    def deviance(self, y: Array, mu: Array) -> Array:
        """2 (y^(2 - p) / ((1 - p)(2 - p)) - y mu^(1 - p) / (1 - p) + mu^(2 - p) / (2 - p))."""
        a, b = 1 - self.power, 2 - self.power
        return 2 * (np.maximum(y, 0) ** b / (a * b) - y * mu**a / a + mu**b / b)


VARIANCES = {kind.name: kind() for kind in (Constant, Binomial, Linear, Quadratic, Cubic)}
