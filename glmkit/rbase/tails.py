"""Tail areas and quantiles for tests. An infinite df means that the dispersion is known."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from glmkit.base.types import Array


def chi_squared_p(statistic: Any, df: Any) -> Array:
    """NaN where there are no degrees of freedom."""
    return special.chdtrc(np.where(np.asarray(df) > 0, df, np.nan), statistic)


def f_p(statistic: Any, df: Any, residual_df: Any) -> Array:
    if np.all(np.isinf(residual_df)):
        return chi_squared_p(np.multiply(statistic, df), df)
    return special.fdtrc(np.where(np.asarray(df) > 0, df, np.nan), residual_df, statistic)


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
