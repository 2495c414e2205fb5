"""glmmTMB's own families. Their distributions are in `models/tmb/laws.py`."""

from __future__ import annotations

from dataclasses import replace

from glmkit.families.catalog import binomial, named_family, poisson
from glmkit.families.family import Family
from glmkit.families.links import Link


def _like(family: Family, name: str) -> Family:
    """It takes the responses and the links that a family of glm() takes."""
    return replace(family, family=name, title=name, needs_tmb=True)


@named_family
def nbinom2(link: str | Link = "log") -> Family:
    """For `glmmTMB`: the negative binomial with variance mu + mu^2 / phi.

    Parameters
    ----------
    link : str

    Examples
    --------
    >>> nbinom2().link
    'log'
    """
    return _like(poisson(link), "nbinom2")


@named_family
def nbinom1(link: str | Link = "log") -> Family:
    """For `glmmTMB`: the negative binomial with variance mu (1 + phi).

    Parameters
    ----------
    link : str

    Examples
    --------
    >>> nbinom1().link
    'log'
    """
    return _like(poisson(link), "nbinom1")


@named_family
def truncated_poisson(link: str | Link = "log") -> Family:
    """For `glmmTMB`: the Poisson, given that the count is not zero.

    Parameters
    ----------
    link : str

    Examples
    --------
    >>> truncated_poisson().link
    'log'
    """
    return _like(poisson(link), "truncated_poisson")


@named_family
def truncated_nbinom1(link: str | Link = "log") -> Family:
    """For `glmmTMB`: `nbinom1`, given that the count is not zero.

    Parameters
    ----------
    link : str

    Examples
    --------
    >>> truncated_nbinom1().link
    'log'
    """
    return _like(poisson(link), "truncated_nbinom1")


@named_family
def truncated_nbinom2(link: str | Link = "log") -> Family:
    """For `glmmTMB`: `nbinom2`, given that the count is not zero.

    Parameters
    ----------
    link : str

    Examples
    --------
    >>> truncated_nbinom2().link
    'log'
    """
    return _like(poisson(link), "truncated_nbinom2")


@named_family
def beta_family(link: str | Link = "logit") -> Family:
    """For `glmmTMB`: proportions, with the beta shapes mu phi and (1 - mu) phi.

    Parameters
    ----------
    link : str

    Examples
    --------
    >>> beta_family().link
    'logit'
    """
    return _like(binomial(link), "beta")


@named_family
def betabinomial(link: str | Link = "logit") -> Family:
    """For `glmmTMB`: a binomial whose chance has the distribution of `beta_family`.

    Parameters
    ----------
    link : str

    Examples
    --------
    >>> betabinomial().link
    'logit'
    """
    return _like(binomial(link), "betabinomial")
