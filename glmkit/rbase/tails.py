"""Tail areas and quantiles for tests. An infinite df means that the dispersion is known."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from glmkit.base.types import Array

_LEAST_DF = 0.05


def _testable(df: Any) -> Array:
    """NaN for too few degrees of freedom, as between a line and a smooth that has become one.

    As they near 0 so does the statistic, and its p-value goes to 0 whatever the data.
    """
    return np.where(np.asarray(df) > _LEAST_DF, df, np.nan)


def chi_squared_p(statistic: Any, df: Any) -> Array:
    return special.chdtrc(_testable(df), statistic)


def f_p(statistic: Any, df: Any, residual_df: Any) -> Array:
    if np.all(np.isinf(residual_df)):
        return chi_squared_p(np.multiply(statistic, df), df)
    return special.fdtrc(_testable(df), residual_df, statistic)


def two_sided_p(statistic: Any, df: float = np.inf) -> Array:
    size = np.abs(statistic)
    return 2 * (special.ndtr(-size) if np.isinf(df) else special.stdtr(df, -size))


def quantile(probability: Any, df: float = np.inf) -> Array:
    return special.ndtri(probability) if np.isinf(df) else special.stdtrit(df, probability)


def wald_columns(estimate: Array, error: Array, df: float) -> dict[str, list[float]]:
    """The four columns of a table of coefficients."""
    letter, statistic = "z" if np.isinf(df) else "t", estimate / error
    return {
        "Estimate": estimate.tolist(),
        "Std. Error": error.tolist(),
        f"{letter} value": statistic.tolist(),
        f"Pr(>|{letter}|)": two_sided_p(statistic, df).tolist(),
    }
