"""A family: a link, a variance function and, unless it is quasi, a distribution."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import special

from glmkit.base.merging import Span
from glmkit.base.types import EPSILON, Array
from glmkit.families import distributions, variances
from glmkit.families.distributions import Distribution
from glmkit.families.links import Link

Start = Callable[[Array, Array], Array]


@dataclass(frozen=True, repr=False)
class Family:
    """How the mean relates to the linear predictor and to the variance.

    `family`, `link`, `linkfun`, `linkinv`, `mu_eta` and `variance` are R's fields.
    """

    family: str
    link_function: Link
    variance: variances.Variance
    distribution: Distribution | None
    start: Start  # R's starting means, from the responses and their numbers of trials
    fixed_dispersion: bool = False
    positive: bool = False  # whether a response of zero is out of range
    given: str = field(default="", compare=False)  # the R code that makes it, for the Call: line
    is_exact: bool = False
    title: str = ""  # its name in R's messages, where that is not `family`
    needs_tmb: bool = False  # whether only glmmTMB() has its distribution

    def __repr__(self) -> str:
        return f"\nFamily: {self.family} \nLink function: {self.link} \n"

    @property
    def link(self) -> str:
        return self.link_function.shown_as or self.link_function.name

    def linkfun(self, mu: Any) -> Any:
        return self.link_function.linkfun(mu)

    def linkinv(self, eta: Any) -> Any:
        return self.link_function.linkinv(eta)

    def mu_eta(self, eta: Any) -> Any:
        return self.link_function.mu_eta(eta)

    def exact(self) -> Family:
        """The same family without R's clamps."""
        return replace(self, link_function=self.link_function.exact(), is_exact=True)

    def clamped(self) -> Family:
        """The same family with them."""
        if not self.is_exact:
            return self
        return replace(
            self, link_function=replace(self.link_function, floor=EPSILON), is_exact=False
        )

    @property
    def models_proportion(self) -> bool:
        return isinstance(self.variance, variances.Binomial)

    @cached_property
    def is_canonical(self) -> bool:
        return (
            self.variance.canonical_link == self.link_function.name
            and not self.link_function.is_own
        )

    @property
    def is_normal(self) -> bool:
        """Whether the deviance is a sum of squares with a normal likelihood."""
        return isinstance(self.distribution, distributions.Normal)

    @property
    def is_linear(self) -> bool:
        return self.is_canonical and isinstance(self.variance, variances.Constant)

    @cached_property
    def limits(self) -> tuple[tuple[float, float], ...]:
        """Each finite end of the mean's range, with the linear predictor there."""
        low, high = self.variance.means
        if not self.link_function.allows_negative_means:
            low = max(low, 0.0)
        ends = np.array([end for end in (low, high) if np.isfinite(end)])
        with np.errstate(all="ignore"):
            pairs = zip(ends, self.link_function.predictor(ends), strict=True)
        return tuple((mu, eta) for mu, eta in pairs if not np.isnan(eta))

    @cached_property
    def domain(self) -> tuple[float, float]:
        """The open interval of linear predictors that give a valid mean."""
        if self.variance.means[0] < 0:
            return self.link_function.domain
        with np.errstate(all="ignore"):
            ends = self.link_function.predictor(np.array(self.variance.means))
            # Where the link's means stop short of an end, the predictor is free on that side.
            direction = np.sign(self.link_function.slope(np.ones(1))) or 1
        low, high = np.sort(np.where(np.isnan(ends), direction * np.array([-np.inf, np.inf]), ends))
        return float(low), float(high)

    def allows(self, eta: Span) -> bool:
        low, high = self.domain
        return bool(low < eta.low and eta.high < high)

    def deviances(self, y: Array, eta: Array) -> Array:
        """Each row's deviance at a prior weight of one."""
        if self.is_exact and self.models_proportion:
            lower, upper, _ = self.link_function.log_tails(eta)
            return _binomial_deviances(y, lower, upper)
        return self.variance.deviance(y, self.link_function.mean(eta))

    def working(self, y: Array, eta: Array, weigh: bool = True) -> tuple[Array, Array, Any]:
        """Each row's deviance, score and (if asked) working weight, at a prior weight of one."""
        if self.is_exact and self.models_proportion:
            lower, upper, log_slope = self.link_function.log_tails(eta)
            up, down = np.exp(log_slope - lower), np.exp(log_slope - upper)
            return _binomial_deviances(y, lower, upper), y * up - (1 - y) * down, up * down
        mu = self.link_function.mean(eta)
        deviances = (self.variance.objective if self.is_exact else self.variance.deviance)(y, mu)
        if self.is_canonical:
            return deviances, y - mu, self.variance(mu) if weigh else None
        slope = self.link_function.slope(eta)
        ratio = slope / self.variance(mu)
        return deviances, (y - mu) * ratio, slope * ratio if weigh else None

    def working_residuals(self, y: Array, eta: Array) -> Array:
        if self.is_exact and self.models_proportion:
            up, down = self._hazards(eta)
            return np.where(y > 0, y / down, 0) - np.where(y < 1, (1 - y) / up, 0)
        return (y - self.link_function.mean(eta)) / self.link_function.slope(eta)

    def observed_weights(self, y: Array, eta: Array) -> Array:
        """Each row's share of the observed information, at a prior weight of one."""
        link = self.link_function
        if self.models_proportion:
            up, down = self._hazards(eta)
            return y * up * (up - link.bend(eta)) + (1 - y) * down * (down + link.bend(eta))
        mu, slope = link.mean(eta), link.slope(eta)
        turn = link.bend(eta) - slope * self.variance.log_slope(mu)
        return slope / self.variance(mu) * (slope - (y - mu) * turn)

    def _hazards(self, eta: Array) -> tuple[Array, Array]:
        """The slope over mu and over 1 - mu."""
        lower, upper, slope = self.link_function.log_tails(eta)
        return np.exp(slope - lower), np.exp(slope - upper)


def _binomial_deviances(y: Array, log_mu: Array, log_rest: Array) -> Array:
    failures = 1 - y
    deviances = -2 * (y * log_mu + failures * log_rest)
    if np.dot(y, failures):  # for binary outcomes these terms are zero
        deviances += 2 * (special.xlogy(y, y) + special.xlogy(failures, failures))
    return deviances
