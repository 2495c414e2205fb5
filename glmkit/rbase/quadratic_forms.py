"""The upper tail of a weighted sum of chi-squared variables.

With K the cumulant generating function of Q = sum_j w_j X_j, and 0 < c below K's first pole,

    P(Q > x) = (1 / 2 pi i) integral of exp(K(s) - s x) / s, from c - i inf to c + i inf.

The path crosses the real axis at the integrand's saddle point, so that a far tail keeps its digits,
and bends to the right, where the integrand dies away
(Rice 1980, SIAM J. Sci. Stat. Comput. 1, 438).
"""

from __future__ import annotations

import numpy as np

from glmkit.base.types import Array

_STEP, _REACH, _BEND = 0.04, 32.0, 0.5
_HALVINGS = 50


def weighted_chi_squared_p(x: float, weights: Array, df: float = np.inf) -> float:
    """P(sum_j w_j X_j > x Y / df), for X_j chi-squared on 1 degree of freedom and Y on `df`."""
    if not x > 0 or not df > 0:
        return 1.0 if x <= 0 else np.nan
    x, weights = x / weights.max(), weights / weights.max()
    counts = np.ones(len(weights))
    if np.isfinite(df):
        x, weights, counts = 0.0, np.append(weights, -x / df), np.append(counts, df)

    low, high = 0.0, 0.5
    for _ in range(_HALVINGS):
        saddle = (low + high) / 2
        tilted = weights / (1 - 2 * saddle * weights)
        low, high = (saddle, high) if counts @ tilted < x + 1 / saddle else (low, saddle)
    width = (2 * counts @ tilted**2 + saddle**-2) ** -0.5

    u = np.arange(_STEP / 2, _REACH, _STEP)
    s = saddle + width * (1j * np.sinh(u) + _BEND * (np.cosh(u) - 1))
    ds = width * (1j * np.cosh(u) + _BEND * np.sinh(u))
    cumulant = -np.log1p(-2 * np.outer(s, weights)) @ counts / 2
    area = _STEP * np.sum(np.exp(cumulant - s * x) / s * ds).imag / np.pi
    return float(np.clip(area, 0, 1))
