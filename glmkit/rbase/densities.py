"""Densities of continuous distributions, with R's arguments."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.base.calls import public
from glmkit.rbase.arguments import scale_of
from glmkit.rbase.laws import density, shaped


@public
def dnorm(x: Any, mean: Any = 0, sd: Any = 1, log: bool = False) -> Any:
    """The normal density.

    Parameters
    ----------
    x, mean, sd : number, list, array or pandas object
    log : bool

    Examples
    --------
    >>> round(dnorm(1.2), 4)
    0.1942
    """
    return density("norm", log, x, mean, sd)


@public
def dlogis(x: Any, location: Any = 0, scale: Any = 1, log: bool = False) -> Any:
    """The logistic density.

    Parameters
    ----------
    x, location, scale : number, list, array or pandas object
    log : bool

    Examples
    --------
    >>> round(dlogis(0.4), 4)
    0.2403
    """
    return density("logistic", log, x, location, scale)


@public
def dgamma(x: Any, shape: Any, rate: Any = None, scale: Any = None, log: bool = False) -> Any:
    """The gamma density.

    Parameters
    ----------
    x, shape, rate, scale : number, list, array or pandas object
        Give `rate` or `scale`, its reciprocal. With neither, both are 1.
    log : bool

    Examples
    --------
    >>> round(dgamma(2, 3, rate=2), 4)
    0.2931
    """
    return density("gamma", log, x, shape, 0, scale_of(rate, scale))


@public
def dchisq(x: Any, df: Any, ncp: Any = 0, log: bool = False) -> Any:
    """The chi-squared density.

    Parameters
    ----------
    x, df, ncp : number, list, array or pandas object
    log : bool

    Examples
    --------
    >>> round(dchisq(3, 2), 4)
    0.1116
    """
    name, arguments = shaped("chi2", "ncx2", x, ncp, df)
    return density(name, log, *arguments)


@public
def dt_(x: Any, df: Any, ncp: Any = 0, log: bool = False) -> Any:
    """Student's t density. It is R's `dt`, renamed to spare a variable of that name.

    Parameters
    ----------
    x, df, ncp : number, list, array or pandas object
    log : bool

    Examples
    --------
    >>> round(dt_(1.5, 7), 4)
    0.1263
    """
    name, arguments = shaped("t", "nct", x, ncp, df)
    return density(name, log, *arguments)


@public
def df_(x: Any, df1: Any, df2: Any, ncp: Any = 0, log: bool = False) -> Any:
    """The F density. It is R's `df`, renamed to spare a variable of that name.

    Parameters
    ----------
    x, df1, df2, ncp : number, list, array or pandas object
    log : bool

    Examples
    --------
    >>> round(df_(2, 3, 12), 4)
    0.1486
    """
    if np.all(np.isposinf(df2)) and not np.any(ncp):
        return density("chi2", log, x, df1, 0, np.divide(1, df1))
    name, arguments = shaped("f", "ncf", x, ncp, df1, df2)
    return density(name, log, *arguments)
