"""From R's arguments to SciPy's distributions, and back to the form in which they were given."""

from __future__ import annotations

from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.printing.labelled import LabelledArray
from glmkit.rbase import far_tails


def applied(method: Any, *arguments: Any) -> Any:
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
        if isinstance(given, LabelledArray) and given.shape == result.shape:
            return given.like(result)
    return float(result) if np.ndim(result) == 0 else result


def _t_log_density(x: Array, df: Array) -> Array:
    """SciPy's own overflows with x^2."""
    log_ratio = 2 * np.log(np.abs(x)) - np.log(df)
    finite = (
        -np.log(df) / 2 - special.betaln(df / 2, 0.5) - (df + 1) / 2 * np.logaddexp(0, log_ratio)
    )
    return np.where(np.isinf(df), -(x**2 + np.log(2 * np.pi)) / 2, finite)


@cache
def _distribution(name: str) -> Any:
    from scipy import stats  # slow to import, so only when first needed

    if name == "t":
        return type("t", (type(stats.t),), {"_logpdf": staticmethod(_t_log_density)})(name="t")
    return getattr(stats, name)


def area(name: str, lower_tail: bool, log_p: bool, *arguments: Any) -> Any:
    method = far_tails.log_area if log_p else far_tails.area

    def of(x: Array, *parameters: Array) -> Array:
        found = method(_distribution(name), lower_tail, x, *parameters)
        if name != "chi2":
            return found
        # With no degrees of freedom, as for a saturated model, all the mass is at 0.
        is_whole = (x > 0) == lower_tail
        at_zero = np.where(is_whole, 0.0, -np.inf) if log_p else 1.0 * is_whole
        return np.where((parameters[0] == 0) & ~np.isnan(x), at_zero, found)

    return applied(of, *arguments)


def quantile_of(name: str, lower_tail: bool, log_p: bool, *arguments: Any) -> Any:
    method = far_tails.quantile_of_log if log_p else far_tails.quantile
    return applied(partial(method, _distribution(name), lower_tail), *arguments)


def shaped(central: str, other: str, x: Any, ncp: Any, *df: Any) -> tuple[str, tuple[Any, ...]]:
    return (other, (x, *df, ncp)) if np.any(ncp) else (central, (x, *df))


def density(name: str, log: bool, *arguments: Any) -> Any:
    law = _distribution(name)
    return applied(law.logpdf if log else law.pdf, *arguments)
