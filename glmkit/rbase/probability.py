"""Tail areas and quantiles of continuous distributions, with R's arguments."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.base.calls import public
from glmkit.rbase.arguments import scale_of
from glmkit.rbase.laws import area, quantile_of, shaped


@public
def plogis(
    q: Any, location: Any = 0, scale: Any = 1, lower_tail: bool = True, log_p: bool = False
) -> Any:
    """The logistic distribution function, also called `ilogit` and `inv_logit`.

    Parameters
    ----------
    q, location, scale : number, list, array or pandas object
    lower_tail, log_p : bool
        Whether the area is that below `q`, and whether to give its logarithm.

    Examples
    --------
    >>> plogis(0)
    0.5
    """
    return area("logistic", lower_tail, log_p, q, location, scale)


@public
def qlogis(
    p: Any, location: Any = 0, scale: Any = 1, lower_tail: bool = True, log_p: bool = False
) -> Any:
    """The logistic quantile function, also called `logit`.

    Parameters
    ----------
    p, location, scale : number, list, array or pandas object
    lower_tail, log_p : bool
        Whether `p` is the area below the quantile, and whether it is given as a logarithm.

    Examples
    --------
    >>> round(qlogis(0.75), 4)
    1.0986
    """
    return quantile_of("logistic", lower_tail, log_p, p, location, scale)


@public
def pnorm(q: Any, mean: Any = 0, sd: Any = 1, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The normal distribution function.

    Parameters
    ----------
    q, mean, sd : number, list, array or pandas object
    lower_tail, log_p : bool
        As in `plogis`.

    Examples
    --------
    >>> round(pnorm(1.96), 3)
    0.975
    """
    return area("norm", lower_tail, log_p, q, mean, sd)


@public
def qnorm(p: Any, mean: Any = 0, sd: Any = 1, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The normal quantile function.

    Parameters
    ----------
    p, mean, sd : number, list, array or pandas object
    lower_tail, log_p : bool
        As in `qlogis`.

    Examples
    --------
    >>> round(qnorm(0.975), 2)
    1.96
    """
    return quantile_of("norm", lower_tail, log_p, p, mean, sd)


@public
def pchisq(q: Any, df: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The chi-squared distribution function.

    Parameters
    ----------
    q, df, ncp : number, list, array or pandas object
        The value, the degrees of freedom and the non-centrality.
    lower_tail, log_p : bool
        As in `plogis`.

    Examples
    --------
    >>> round(pchisq(3.84, 1, lower_tail=False), 3)
    0.05
    """
    name, arguments = shaped("chi2", "ncx2", q, ncp, df)
    return area(name, lower_tail, log_p, *arguments)


@public
def qchisq(p: Any, df: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False) -> Any:
    """The chi-squared quantile function.

    Parameters
    ----------
    p, df, ncp : number, list, array or pandas object
        The probability, the degrees of freedom and the non-centrality.
    lower_tail, log_p : bool
        As in `qlogis`.

    Examples
    --------
    >>> round(qchisq(0.95, 1), 2)
    3.84
    """
    name, arguments = shaped("chi2", "ncx2", p, ncp, df)
    return quantile_of(name, lower_tail, log_p, *arguments)


@public
def pt(q: Any, df: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Student's t distribution function.

    Parameters
    ----------
    q, df, ncp : number, list, array or pandas object
        The value, the degrees of freedom and the non-centrality.
    lower_tail, log_p : bool
        As in `plogis`.

    Examples
    --------
    >>> round(pt(-2.1, 7), 4)
    0.0369
    """
    name, arguments = shaped("t", "nct", q, ncp, df)
    return area(name, lower_tail, log_p, *arguments)


@public
def qt(p: Any, df: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False) -> Any:
    """Student's t quantile function.

    Parameters
    ----------
    p, df, ncp : number, list, array or pandas object
        The probability, the degrees of freedom and the non-centrality.
    lower_tail, log_p : bool
        As in `qlogis`.

    Examples
    --------
    >>> round(qt(0.975, 12), 3)
    2.179
    """
    name, arguments = shaped("t", "nct", p, ncp, df)
    return quantile_of(name, lower_tail, log_p, *arguments)


@public
def pf(
    q: Any, df1: Any, df2: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False
) -> Any:
    """The F distribution function.

    Parameters
    ----------
    q, df1, df2, ncp : number, list, array or pandas object
        The value, the two degrees of freedom and the non-centrality.
    lower_tail, log_p : bool
        As in `plogis`.

    Examples
    --------
    >>> round(pf(3.4, 2, 17), 4)
    0.9427
    """
    if np.all(np.isposinf(df2)):
        return pchisq(np.multiply(q, df1), df1, ncp, lower_tail, log_p)
    if np.all(np.isposinf(df1)):
        return pchisq(np.divide(df2, np.maximum(q, 0)), df2, 0, not lower_tail, log_p)
    name, arguments = shaped("f", "ncf", q, ncp, df1, df2)
    return area(name, lower_tail, log_p, *arguments)


@public
def qf(
    p: Any, df1: Any, df2: Any, ncp: Any = 0, lower_tail: bool = True, log_p: bool = False
) -> Any:
    """The F quantile function.

    Parameters
    ----------
    p, df1, df2, ncp : number, list, array or pandas object
    lower_tail, log_p : bool
        As in `qlogis`.

    Examples
    --------
    >>> round(qf(0.95, 3, 12), 4)
    3.4903
    """
    if np.all(np.isposinf(df2)):
        return qchisq(p, df1, ncp, lower_tail, log_p) / np.asarray(df1)
    if np.all(np.isposinf(df1)):
        return np.divide(df2, qchisq(p, df2, 0, not lower_tail, log_p))
    name, arguments = shaped("f", "ncf", p, ncp, df1, df2)
    return quantile_of(name, lower_tail, log_p, *arguments)


@public
def pgamma(
    q: Any,
    shape: Any,
    rate: Any = None,
    scale: Any = None,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any:
    """The gamma distribution function.

    Parameters
    ----------
    q, shape, rate, scale : number, list, array or pandas object
        Give `rate` or `scale`, its reciprocal. With neither, both are 1.
    lower_tail, log_p : bool
        As in `plogis`.

    Examples
    --------
    >>> round(pgamma(2, 3, rate=2), 4)
    0.7619
    """
    return area("gamma", lower_tail, log_p, q, shape, 0, scale_of(rate, scale))


@public
def qgamma(
    p: Any,
    shape: Any,
    rate: Any = None,
    scale: Any = None,
    lower_tail: bool = True,
    log_p: bool = False,
) -> Any:
    """The gamma quantile function.

    Parameters
    ----------
    p, shape, rate, scale : number, list, array or pandas object
        Give `rate` or `scale`, its reciprocal. With neither, both are 1.
    lower_tail, log_p : bool
        As in `qlogis`.

    Examples
    --------
    >>> round(qgamma(0.5, 3, rate=2), 4)
    1.337
    """
    return quantile_of("gamma", lower_tail, log_p, p, shape, 0, scale_of(rate, scale))


logit = qlogis
ilogit = inv_logit = plogis
