"""Link functions.

R holds means and slopes a machine epsilon away from their limits, and R's digits need those
clamps. `Link.exact()` lifts them for the fits where they lead R astray.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, ClassVar, Self

import numpy as np
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import EPSILON, Array
from glmkit.printing.numbers import as_character

_TINY = 1e-300


@dataclass(frozen=True)
class Link:
    """A map from the mean mu to the linear predictor eta."""

    floor: float = EPSILON
    shown_as: str = ""  # where R has another name for the same link, as mu^0 for the log
    given: str = ""  # how the user wrote it, where that was not by name

    label: ClassVar[str]
    domain: ClassVar[tuple[float, float]] = (-np.inf, np.inf)
    is_own: ClassVar[bool] = False  # whether a user wrote its functions
    is_power: ClassVar[bool] = False  # else the mean nears a limit as the predictor runs off
    allows_negative_means: ClassVar[bool] = False

    @property
    def name(self) -> str:
        return self.label

    @property
    def rows(self) -> int:
        """For a link that differs by row, their number."""
        return 0

    def linkfun(self, mu: Any) -> Any:
        return _like(mu, self.predictor)

    def linkinv(self, eta: Any) -> Any:
        return _like(eta, self.mean)

    def mu_eta(self, eta: Any) -> Any:
        return _like(eta, self.slope)

    def valideta(self, eta: Any) -> bool:
        values = np.asarray(eta, dtype=float)
        return bool(((self.domain[0] < values) & (values < self.domain[1])).all())

    def predictor(self, mu: Array) -> Array:
        raise NotImplementedError

    def mean(self, eta: Array) -> Array:
        raise NotImplementedError

    def slope(self, eta: Array) -> Array:
        """d mu / d eta."""
        raise NotImplementedError

    def bend(self, eta: Array) -> Array:
        """The second derivative of mu over its first."""
        raise NotImplementedError

    def log_tails(self, eta: Array) -> tuple[Array, Array, Array]:
        """The logs of mu, of 1 - mu and of the slope, without clamps or underflow."""
        mu = self.mean(eta)
        return np.log(mu), np.log1p(-mu), np.log(self.slope(eta))

    def clamps(self, eta: Array) -> bool:
        """Whether any of these predictors is near enough to a limit to be clamped."""
        return False

    def on_branch(self, ends: Array, eta: Array, domain: tuple[float, float]) -> Array:
        """The ends of intervals about eta, held short of where the inverse link turns back."""
        return ends

    def exact(self) -> Self:
        return replace(self, floor=_TINY)

    def __repr__(self) -> str:
        return f"<link {self.name}>"


class _Probability(Link):
    """A link whose inverse is a distribution function."""

    def _held(self, mu: Array) -> Array:
        return np.clip(mu, self.floor, 1 - EPSILON)

    def clamps(self, eta: Array) -> bool:
        mu = self.mean(eta)
        return bool(np.minimum(mu, 1 - mu).min() < 1e-12)


class Logit(_Probability):
    label = "logit"

    def predictor(self, mu: Array) -> Array:
        return np.log(mu / (1 - mu))

    def mean(self, eta: Array) -> Array:
        if self.floor != EPSILON:
            return self._held(special.expit(eta))
        odds = np.exp(eta)
        if not np.abs(eta).max(initial=0) <= 30:
            odds = np.where(eta < -30, EPSILON, np.where(eta > 30, 1 / EPSILON, odds))
        return odds / (1 + odds)

    def slope(self, eta: Array) -> Array:
        size = np.abs(eta)
        odds = np.exp(-size)
        slope = odds / (1 + odds) ** 2
        if self.floor != EPSILON:
            return np.maximum(slope, self.floor)
        return np.where(size > 30, EPSILON, slope)

    def bend(self, eta: Array) -> Array:
        return -np.tanh(eta / 2)

    def log_tails(self, eta: Array) -> tuple[Array, Array, Array]:
        shared = np.log1p(np.exp(-np.abs(eta)))
        lower = np.minimum(eta, 0) - shared
        upper = np.minimum(-eta, 0) - shared
        return lower, upper, lower + upper


class Probit(_Probability):
    label = "probit"

    def predictor(self, mu: Array) -> Array:
        return special.ndtri(mu)

    def mean(self, eta: Array) -> Array:
        return self._held(special.ndtr(eta))

    def slope(self, eta: Array) -> Array:
        return np.maximum(np.exp(-eta * eta / 2) / np.sqrt(2 * np.pi), self.floor)

    def bend(self, eta: Array) -> Array:
        return -eta

    def log_tails(self, eta: Array) -> tuple[Array, Array, Array]:
        return special.log_ndtr(eta), special.log_ndtr(-eta), -(eta * eta + np.log(2 * np.pi)) / 2


class Cauchit(_Probability):
    label = "cauchit"

    def predictor(self, mu: Array) -> Array:
        return np.where((mu <= 0) | (mu >= 1), (mu - 0.5) * np.inf, np.tan(np.pi * (mu - 0.5)))

    def mean(self, eta: Array) -> Array:
        return self._held(np.arctan2(1, -eta) / np.pi)

    def slope(self, eta: Array) -> Array:
        return np.maximum(1 / (np.pi * (1 + eta * eta)), self.floor)

    def bend(self, eta: Array) -> Array:
        return -2 * eta / (1 + eta * eta)

    def log_tails(self, eta: Array) -> tuple[Array, Array, Array]:
        lower = np.arctan2(1, -eta) / np.pi
        upper = np.arctan2(1, eta) / np.pi
        return np.log(lower), np.log(upper), -np.log(np.pi) - np.log1p(eta * eta)

    def clamps(self, eta: Array) -> bool:
        return bool(np.abs(eta).max() > 1e7)


class Cloglog(_Probability):
    label = "cloglog"

    def predictor(self, mu: Array) -> Array:
        return np.log(-np.log1p(-mu))

    def mean(self, eta: Array) -> Array:
        return self._held(-np.expm1(-np.exp(eta)))

    def slope(self, eta: Array) -> Array:
        log_slope = np.minimum(eta, 700) - np.exp(eta)
        return np.maximum(np.exp(log_slope), self.floor)

    def bend(self, eta: Array) -> Array:
        return 1 - np.exp(np.minimum(eta, 25))

    def log_tails(self, eta: Array) -> tuple[Array, Array, Array]:
        eta = np.minimum(eta, 25)  # beyond this, eta is lost in eta - exp(eta)
        hazard = np.exp(eta)
        return np.where(eta < -40, eta, np.log(-np.expm1(-hazard))), -hazard, eta - hazard


class Loglog(Link):
    """F(t) = exp(-exp(-t)), the mirror image of the complementary log-log."""

    label = "loglog"

    def predictor(self, mu: Array) -> Array:
        return -np.log(-np.log(mu))

    def mean(self, eta: Array) -> Array:
        return np.exp(-np.exp(-eta))

    def slope(self, eta: Array) -> Array:
        return Cloglog().slope(-eta)

    def bend(self, eta: Array) -> Array:
        return -Cloglog().bend(-eta)

    def log_tails(self, eta: Array) -> tuple[Array, Array, Array]:
        lower, upper, slope = Cloglog().log_tails(-eta)
        return upper, lower, slope


class Log(Link):
    label = "log"

    def predictor(self, mu: Array) -> Array:
        return np.log(mu)

    def mean(self, eta: Array) -> Array:
        return np.maximum(np.exp(eta), self.floor)

    def slope(self, eta: Array) -> Array:
        return self.mean(eta)

    def bend(self, eta: Array) -> Array:
        return np.ones_like(eta)

    def log_tails(self, eta: Array) -> tuple[Array, Array, Array]:
        return eta, np.log(-np.expm1(eta)), eta

    def clamps(self, eta: Array) -> bool:
        return bool(eta.min() < -36)


class Identity(Link):
    label = "identity"
    is_power = allows_negative_means = True

    def predictor(self, mu: Array) -> Array:
        return mu

    def mean(self, eta: Array) -> Array:
        return eta

    def slope(self, eta: Array) -> Array:
        return np.ones_like(eta)

    def bend(self, eta: Array) -> Array:
        return np.zeros_like(eta)


@dataclass(frozen=True, repr=False)
class Power(Link):
    """eta = mu ** exponent."""

    exponent: float = 1.0
    title: str = ""

    domain = (0.0, np.inf)
    is_power = True

    @property
    def name(self) -> str:
        return self.title or f"mu^{as_character(round(self.exponent, 3))}"

    def predictor(self, mu: Array) -> Array:
        return mu**self.exponent

    def mean(self, eta: Array) -> Array:
        return eta ** (1 / self.exponent)

    def slope(self, eta: Array) -> Array:
        return eta ** (1 / self.exponent - 1) / self.exponent

    def bend(self, eta: Array) -> Array:
        return (1 / self.exponent - 1) / eta

    def on_branch(self, ends: Array, eta: Array, domain: tuple[float, float]) -> Array:
        low, high = domain
        if np.isinf(low):  # the mean may take either sign, but not pass through its pole
            return np.where(eta > 0, np.maximum(ends, 0.0), np.where(ends < 0, ends, -0.0))
        return np.where((low < eta) & (eta < high), np.clip(ends, low, high), np.nan)


class Inverse(Power):
    allows_negative_means = True
    domain = (-np.inf, np.inf)


LINKS: dict[str, Link] = {
    link.name: link
    for link in (
        *(kind() for kind in (Logit, Probit, Cauchit, Cloglog, Log, Identity)),
        Power(exponent=0.5, title="sqrt"),
        Inverse(exponent=-1.0, title="inverse"),
        Power(exponent=-2.0, title="1/mu^2"),
    )
}


def as_link(link: object) -> Link:
    """The link that a user named or made."""
    if isinstance(link, Link):
        return link
    if getattr(link, "__name__", "") == "qlogis":  # which is also called logit
        return replace(LINKS["logit"], given="logit")
    if isinstance(link, str) and link in LINKS:
        return LINKS[link]
    raise GlmkitError(
        f"{link!r} link not recognised.{suggestion(str(link), LINKS)} "
        f"The links are {quoted(LINKS, 9)}, power(lambda_) and make_link()."
    )


@public
def power(lambda_: float = 1) -> Link:
    """Make the power link, eta = mu ** lambda_.

    Parameters
    ----------
    lambda_ : float
        The exponent. As in R, zero or less gives the log link.

    Examples
    --------
    >>> quasi(link=power(1 / 3), variance="mu").link
    'mu^0.333'
    """
    exponent = checks.number("lambda_", lambda_)
    text = as_character(exponent)
    fraction = Fraction(exponent).limit_denominator(100)
    # A recurring decimal was typed as a fraction, and R's call would show it so.
    given = f"power({fraction if len(text) > 12 and float(fraction) == exponent else text})"
    if exponent <= 0 or exponent == 1:
        return replace(LINKS["identity" if exponent == 1 else "log"], given=given)
    return Power(exponent=exponent, given=given)


def _like(values: Any, function: Callable[[Array], Array]) -> Any:
    """Apply an array function to a number, list or pandas object, and keep its form."""
    with np.errstate(all="ignore"):
        result = function(np.asarray(values, dtype=float))
    if hasattr(values, "iloc"):
        return values.isna() * 0 + result
    return float(result) if np.ndim(values) == 0 else result
