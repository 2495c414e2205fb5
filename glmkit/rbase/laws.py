"""From R's arguments to SciPy's distributions, and back to the form in which they were given."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError
from glmkit.printing.labelled import LabelledArray
from glmkit.rbase.far_tails import log_area, quantile_of_log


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


def _distribution(name: str) -> Any:
    from scipy import stats  # slow to import, so only when first needed

    return getattr(stats, name)


def area(name: str, lower_tail: bool, log_p: bool, *arguments: Any) -> Any:
    law = _distribution(name)
    if log_p:
        return applied(partial(log_area, law, lower_tail), *arguments)
    return applied(law.cdf if lower_tail else law.sf, *arguments)


def quantile_of(name: str, lower_tail: bool, log_p: bool, *arguments: Any) -> Any:
    law = _distribution(name)
    if log_p:
        return applied(partial(quantile_of_log, law, lower_tail), *arguments)
    return applied(law.ppf if lower_tail else law.isf, *arguments)


def shaped(central: str, other: str, x: Any, ncp: Any, *df: Any) -> tuple[str, tuple[Any, ...]]:
    return (other, (x, *df, ncp)) if np.any(ncp) else (central, (x, *df))


def density(name: str, log: bool, *arguments: Any) -> Any:
    law = _distribution(name)
    return applied(law.logpdf if log else law.pdf, *arguments)
