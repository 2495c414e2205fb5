"""The families that users name."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cache, wraps
from typing import Any, ParamSpec

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.substitutes import substitute_for
from glmkit.base.types import Array
from glmkit.families import distributions, variances
from glmkit.families.family import Family, Start
from glmkit.families.links import LINKS, Link, Power, as_link
from glmkit.families.variances import VARIANCES, Tweedie
from glmkit.printing.numbers import as_character

P = ParamSpec("P")

FAMILIES: dict[str, Callable[..., Family]] = {}
_PROBABILITY_LINKS = ("logit", "probit", "cauchit", "cloglog")


def _from_response(y: Array, trials: Array) -> Array:
    return y


def _shrunk_proportion(y: Array, trials: Array) -> Array:
    return (trials * y + 0.5) / (trials + 1)


def _clipped_proportion(y: Array, trials: Array) -> Array:
    return np.clip(y, 0.001, 0.999)


def _raised_count(y: Array, trials: Array) -> Array:
    return y + 0.1


def _raised_zero(y: Array, trials: Array) -> Array:
    return y + 0.1 * (y == 0)


def _sixth_for_zero(y: Array, trials: Array) -> Array:
    return y + (y == 0) / 6


def _code(value: object) -> str:
    if isinstance(value, Link) or callable(value):
        return as_link(value).given
    return (
        as_character(float(value)) if isinstance(value, int | float | np.number) else f'"{value}"'
    )


def named_family(make: Callable[P, Family]) -> Callable[P, Family]:
    """List a family under R's name, and have it remember the form in which it was called."""
    name = make.__name__ if make.__module__ != __name__ else make.__name__.replace("_", ".")

    @wraps(make)
    def spelled(*args: P.args, **kwargs: P.kwargs) -> Family:
        family = make(*args, **kwargs)
        if family.link in _PROBABILITY_LINKS and not family.models_proportion and name != "quasi":
            raise GlmkitError(
                f'link "{family.link}" not available for {name} family: it is for proportions. '
                'Use family=binomial, or a link such as "log" or "identity".'
            )
        arguments = [
            *map(_code, args),
            *(f"{k.replace('_', '.')} = {_code(v)}" for k, v in kwargs.items()),
        ]
        return replace(family, given=f"{name}({', '.join(arguments)})")

    FAMILIES[name] = public(spelled)
    return FAMILIES[name]


@named_family
def gaussian(link: str | Link = "identity") -> Family:
    """Normal errors with a constant variance.

    Parameters
    ----------
    link : str or power(...)
        Usually "identity", "log" or "inverse".

    Examples
    --------
    >>> gaussian("log").link
    'log'
    """
    normal = distributions.Normal()
    return Family("gaussian", as_link(link), VARIANCES["constant"], normal, _from_response)


@named_family
def binomial(link: str | Link = "logit") -> Family:
    """Binary outcomes and proportions.

    Parameters
    ----------
    link : str or power(...)
        Usually "logit", "probit", "cauchit", "cloglog", "log" or "identity".

    Examples
    --------
    >>> binomial(link="probit").linkinv(0)
    0.5
    """
    variance = VARIANCES["mu(1-mu)"]
    distribution = distributions.Binomial()
    return Family("binomial", as_link(link), variance, distribution, _shrunk_proportion, True)


@named_family
def quasibinomial(link: str | Link = "logit") -> Family:
    """Proportions with an estimated dispersion.

    Parameters
    ----------
    link : str or power(...)
        As for `binomial`.

    Examples
    --------
    >>> quasibinomial().link
    'logit'
    """
    return Family("quasibinomial", as_link(link), VARIANCES["mu(1-mu)"], None, _shrunk_proportion)


@named_family
def poisson(link: str | Link = "log") -> Family:
    """Counts and rates.

    Parameters
    ----------
    link : str or power(...)
        Usually "log", "identity" or "sqrt".

    Examples
    --------
    >>> poisson("sqrt").linkinv(3)
    9.0
    """
    distribution = distributions.Poisson()
    return Family(
        "poisson",
        as_link(link),
        VARIANCES["mu"],
        distribution,
        _raised_count,
        True,
        title="Poisson",
    )


@named_family
def quasipoisson(link: str | Link = "log") -> Family:
    """Counts with an estimated dispersion.

    Parameters
    ----------
    link : str or power(...)
        As for `poisson`.

    Examples
    --------
    >>> quasipoisson().link
    'log'
    """
    return Family("quasipoisson", as_link(link), VARIANCES["mu"], None, _raised_count)


@named_family
def Gamma(link: str | Link = "inverse") -> Family:
    """Positive measurements with a constant coefficient of variation.

    Parameters
    ----------
    link : str or power(...)
        Usually "inverse", "log" or "identity".

    Examples
    --------
    >>> Gamma().linkinv(4)
    0.25
    """
    variance, gamma = VARIANCES["mu^2"], distributions.Gamma()
    return Family("Gamma", as_link(link), variance, gamma, _from_response, positive=True)


@named_family
def inverse_gaussian(link: str | Link = "1/mu^2") -> Family:
    """Positive measurements whose variance grows as the cube of the mean.

    Parameters
    ----------
    link : str or power(...)
        Usually "1/mu^2", "inverse", "log" or "identity".

    Examples
    --------
    >>> inverse_gaussian().family
    'inverse.gaussian'
    """
    variance = VARIANCES["mu^3"]
    wald = distributions.InverseGaussian()
    return Family("inverse.gaussian", as_link(link), variance, wald, _from_response, positive=True)


@named_family
def quasi(link: str | Link = "identity", variance: str = "constant") -> Family:
    """Quasi-likelihood, with the link and the variance function chosen apart.

    Parameters
    ----------
    link : str or power(...)
        Any link.
    variance : {"constant", "mu(1-mu)", "mu", "mu^2", "mu^3"}

    Examples
    --------
    >>> quasi(link="log", variance="mu^2").variance(3)
    9
    """
    name = checks.choice("variance", str(variance).replace(" ", ""), list(VARIANCES))
    starts: dict[str, Start] = {"constant": _from_response, "mu(1-mu)": _clipped_proportion}
    start = starts.get(name, _raised_zero)
    return Family("quasi", as_link(link), VARIANCES[name], None, start, positive=name == "mu^3")


@named_family
def negative_binomial(theta: float | None = None, link: str | Link = "log") -> Family:
    """Overdispersed counts with a known shape. `glm_nb` estimates the shape.

    Parameters
    ----------
    theta : float
        The shape: the variance is ``mu + mu**2 / theta``.
    link : str or power(...)
        Usually "log", "identity" or "sqrt".

    Examples
    --------
    >>> negative_binomial(2.5).family
    'Negative Binomial(2.5)'
    """
    if theta is None:
        raise GlmkitError(
            "'theta' must be specified, as in negative_binomial(2). To estimate it, use glm_nb()."
        )
    return with_shape(checks.number("theta", theta, 0), as_link(link))


def with_shape(theta: float, link: Link) -> Family:
    """The negative binomial family at one value of theta."""
    name = f"Negative Binomial({float(f'{round(theta, 4):.7g}'):.15g})"
    variance = variances.NegativeBinomial(theta)
    return Family(name, link, variance, distributions.NegativeBinomial(theta), _sixth_for_zero)


@cache
def _default_family(name: str, given: str) -> Family:
    return replace(FAMILIES[name](), given=given)


def as_family(given: Any) -> Family:
    """One that is fitted by its mean and variance."""
    family = any_family(given)
    if family.needs_tmb:
        raise GlmkitError(
            f"The {family.family} family is for glmmTMB(), which takes the same formula with or "
            "without random terms. See also glm_nb(), hurdle() and betareg()."
        )
    return family


def any_family(given: Any) -> Family:
    """The family that a user gave bare, called or by name, spelled as they gave it."""
    if isinstance(given, Family):
        return given
    for name, make in FAMILIES.items():
        if given is make:
            return _default_family(name, name)
        if isinstance(given, str) and name in (given, given.replace("_", ".")):
            return _default_family(name, f'"{name}"')
    if hasattr(given, "columns") or isinstance(given, dict):
        raise GlmkitError("The second argument of glm() is the family. Pass the table as data=...")
    hint = suggestion(str(given), FAMILIES) + f" The families are {quoted(FAMILIES, 9)}."
    cure = substitute_for(str(given).partition("(")[0]) or hint.strip()
    raise GlmkitError(f"'family' not recognized: {given!r}. {cure}")


@named_family
def tweedie(var_power: float = 0, link_power: float | None = None) -> Family:
    """statmod's Tweedie family, with variance mu^p. For 1 < p < 2 a response may be exactly zero.

    Parameters
    ----------
    var_power : float
        p. No distribution has one between 0 and 1.
    link_power : float, optional
        The link is mu^link_power, and 0 is the log. By default it is 1 - p.

    Examples
    --------
    >>> tweedie(1.5, 0).link
    'mu^0'
    """
    p = checks.number("var_power", var_power)
    q = 1 - p if link_power is None else checks.number("link_power", link_power)
    link = {0.0: LINKS["log"], 1.0: LINKS["identity"]}.get(q) or Power(exponent=q)
    special_cases = {0.0: "constant", 1.0: "mu", 2.0: "mu^2"}
    variance = VARIANCES[special_cases[p]] if p in special_cases else Tweedie(p)
    shown = replace(link, shown_as=f"mu^{as_character(q)}")
    return Family("Tweedie", shown, variance, None, _raised_zero, positive=p >= 2)
