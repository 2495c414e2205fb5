"""Distribution and quantile functions, with R's arguments."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.rbase.far_tails import log_area, quantile_of_log


def _applied(method: Any, *arguments: Any) -> Any:
    """Call on numbers, and give back a float, an array, or a pandas object like the one given."""
    try:
        arrays = np.broadcast_arrays(*(np.asarray(x, dtype=float) for x in arguments))
    except (TypeError, ValueError) as error:
        raise GlmkitError(f"The arguments must be numbers of matching lengths: {error}") from None
    result = method(*arrays)
    if (np.isnan(result) & ~np.logical_or.reduce([np.isnan(x) for x in arrays])).any():
        warn("NaNs produced")
    for given in arguments:
        if isinstance(given, pd.Series | pd.DataFrame) and given.shape == result.shape:
            return given.isna() * 0 + result
    return float(result) if np.ndim(result) == 0 else result


def _distribution(name: str) -> Any:
    from scipy import stats  # slow to import, so only when first needed

    return getattr(stats, name)


def _area(name: str, lower_tail: bool, log_p: bool, *arguments: Any) -> Any:
    law = _distribution(name)
    if log_p:
        return _applied(partial(log_area, law, lower_tail), *arguments)
    return _applied(law.cdf if lower_tail else law.sf, *arguments)


def _quantile(name: str, lower_tail: bool, log_p: bool, *arguments: Any) -> Any:
    law = _distribution(name)
    if log_p:
        return _applied(partial(quantile_of_log, law, lower_tail), *arguments)
    return _applied(law.ppf if lower_tail else law.isf, *arguments)


@public
def plogis(
    q: Any, location: Any = 0, scale: Any = 1, lower_tail: bool = True, log_p: bool = False
) -> Any:
    """The logistic distribution function: the inverse of the logit.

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
    return _area("logistic", lower_tail, log_p, q, location, scale)


@public
def qlogis(
    p: Any, location: Any = 0, scale: Any = 1, lower_tail: bool = True, log_p: bool = False
) -> Any:
    """The logistic quantile function: the logit.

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
    return _quantile("logistic", lower_tail, log_p, p, location, scale)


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
    return _area("norm", lower_tail, log_p, q, mean, sd)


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
    return _quantile("norm", lower_tail, log_p, p, mean, sd)


def _shaped(central: str, other: str, x: Any, ncp: Any, *df: Any) -> tuple[str, tuple[Any, ...]]:
    return (other, (x, *df, ncp)) if np.any(ncp) else (central, (x, *df))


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
    name, arguments = _shaped("chi2", "ncx2", q, ncp, df)
    return _area(name, lower_tail, log_p, *arguments)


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
    name, arguments = _shaped("chi2", "ncx2", p, ncp, df)
    return _quantile(name, lower_tail, log_p, *arguments)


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
    name, arguments = _shaped("t", "nct", q, ncp, df)
    return _area(name, lower_tail, log_p, *arguments)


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
    name, arguments = _shaped("t", "nct", p, ncp, df)
    return _quantile(name, lower_tail, log_p, *arguments)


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
    name, arguments = _shaped("f", "ncf", q, ncp, df1, df2)
    return _area(name, lower_tail, log_p, *arguments)
