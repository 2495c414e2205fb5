"""Masses, tail areas and quantiles of counts, with R's arguments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from glmkit.base.calls import public, warn
from glmkit.base.types import Array
from glmkit.rbase.arguments import one_of
from glmkit.rbase.count_laws import BinomialLaw, CountLaw, NegativeBinomialLaw, PoissonLaw
from glmkit.rbase.laws import applied

_WHOLE = 1e-7  # a count this near to a whole number is that number
_Law = Callable[..., CountLaw]


def _mass(law: _Law, log: bool, *arguments: Any) -> Any:
    def mass(x: Array, *parameters: Array) -> Array:
        fractional = np.abs(x - np.rint(x)) > _WHOLE * np.maximum(1, np.abs(x))
        if fractional.any():
            warn(f"non-integer x = {x[fractional][0]:f}")
        logs = law(*parameters).log_mass(np.where(fractional, -1, np.rint(x)))
        logs = np.where(np.isnan(x), np.nan, logs)
        return logs if log else np.exp(logs)

    return applied(mass, *arguments)


def _area(law: _Law, lower_tail: bool, log_p: bool, *arguments: Any) -> Any:
    def area(q: Array, *parameters: Array) -> Array:
        counts = law(*parameters)
        return (counts.log_area if log_p else counts.area)(np.floor(q + _WHOLE), lower_tail)

    return applied(area, *arguments)


def _quantile(law: _Law, lower_tail: bool, log_p: bool, *arguments: Any) -> Any:
    def quantile(p: Array, *parameters: Array) -> Array:
        return law(*parameters).quantile(p if log_p else np.log(p), lower_tail)

    return applied(quantile, *arguments)


def _mean_of(size: Any, prob: Any, mu: Any) -> Any:
    """A negative binomial's mean. An impossible `prob` gives an impossible one."""
    one_of(prob=prob, mu=mu)
    if prob is None:
        return mu
    return applied(lambda r, p: np.where((p <= 0) | (p > 1), -1, r * (1 - p) / p), size, prob)


@public
def dbinom(x: Any, size: Any, prob: Any, log: bool = False) -> Any:
    """The binomial probability of a count.

    Parameters
    ----------
    x, size, prob : number, list, array or pandas object
    log : bool

    Examples
    --------
    >>> round(dbinom(2, 10, 0.2), 4)
    0.302
    """
    return _mass(BinomialLaw, log, x, size, prob)


@public
def pbinom(q: Any, size: Any, prob: Any, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The binomial distribution function.

    Parameters
    ----------
    q, size, prob : number, list, array or pandas object
    lower_tail, log_p : bool
        As in `plogis`.

    Examples
    --------
    >>> round(pbinom(2, 10, 0.2), 4)
    0.6778
    """
    return _area(BinomialLaw, lower_tail, log_p, q, size, prob)


@public
def qbinom(p: Any, size: Any, prob: Any, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The binomial quantile function.

    Parameters
    ----------
    p, size, prob : number, list, array or pandas object
    lower_tail, log_p : bool
        As in `qlogis`.

    Examples
    --------
    >>> round(qbinom(0.9, 10, 0.2), 4)
    4.0
    """
    return _quantile(BinomialLaw, lower_tail, log_p, p, size, prob)


@public
def dpois(x: Any, lambda_: Any, log: bool = False) -> Any:
    """The Poisson probability of a count.

    Parameters
    ----------
    x, lambda_ : number, list, array or pandas object
    log : bool

    Examples
    --------
    >>> round(dpois(2, 2.5), 4)
    0.2565
    """
    return _mass(PoissonLaw, log, x, lambda_)


@public
def ppois(q: Any, lambda_: Any, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The Poisson distribution function.

    Parameters
    ----------
    q, lambda_ : number, list, array or pandas object
    lower_tail, log_p : bool
        As in `plogis`.

    Examples
    --------
    >>> round(ppois(2, 2.5), 4)
    0.5438
    """
    return _area(PoissonLaw, lower_tail, log_p, q, lambda_)


@public
def qpois(p: Any, lambda_: Any, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The Poisson quantile function.

    Parameters
    ----------
    p, lambda_ : number, list, array or pandas object
    lower_tail, log_p : bool
        As in `qlogis`.

    Examples
    --------
    >>> round(qpois(0.9, 2.5), 4)
    5.0
    """
    return _quantile(PoissonLaw, lower_tail, log_p, p, lambda_)


@public
def dnbinom(x: Any, size: Any, prob: Any = None, mu: Any = None, log: bool = False) -> Any:
    """The negative binomial probability of a count.

    Parameters
    ----------
    x, size, prob, mu : number, list, array or pandas object
        Give `prob` or `mu`. The size is what `glm_nb` calls theta.
    log : bool

    Examples
    --------
    >>> round(dnbinom(2, size=1.5, mu=3), 4)
    0.1604
    """
    return _mass(NegativeBinomialLaw, log, x, _mean_of(size, prob, mu), size)


@public
def pnbinom(
    q: Any,
    size: Any,
    prob: Any = None,
    mu: Any = None,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any:
    """The negative binomial distribution function.

    Parameters
    ----------
    q, size, prob, mu : number, list, array or pandas object
        Give `prob` or `mu`. The size is what `glm_nb` calls theta.
    lower_tail, log_p : bool
        As in `plogis`.

    Examples
    --------
    >>> round(pnbinom(2, size=1.5, mu=3), 4)
    0.5453
    """
    return _area(NegativeBinomialLaw, lower_tail, log_p, q, _mean_of(size, prob, mu), size)


@public
def qnbinom(
    p: Any,
    size: Any,
    prob: Any = None,
    mu: Any = None,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any:
    """The negative binomial quantile function.

    Parameters
    ----------
    p, size, prob, mu : number, list, array or pandas object
        Give `prob` or `mu`. The size is what `glm_nb` calls theta.
    lower_tail, log_p : bool
        As in `qlogis`.

    Examples
    --------
    >>> round(qnbinom(0.9, size=1.5, mu=3), 4)
    7.0
    """
    return _quantile(NegativeBinomialLaw, lower_tail, log_p, p, _mean_of(size, prob, mu), size)
