"""The test that a smooth is zero (Wood 2013, Biometrika 100, 221 and 1005)."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.triangles import solve
from glmkit.models.gam.freedom import Freedom
from glmkit.models.gam.smooths import Smooth
from glmkit.rbase.quadratic_forms import weighted_chi_squared_p
from glmkit.rbase.tails import f_p

_WHOLE = 1e-9  # a rank this near a whole number is one
_NO_WEIGHT = 1e-10  # an eigenvalue, relative to the largest


class SmoothTest(NamedTuple):
    edf: float
    ref_df: float
    statistic: float  # chi-squared, or F where the scale is estimated
    p_value: float


def _components(gram_root: Array, root: Array, coefficients: Array) -> Array:
    """R beta along the eigenvectors of R V R', each over its standard deviation."""
    triangle = np.linalg.qr(gram_root, mode="r")
    axes, deviations, _ = np.linalg.svd(triangle @ root, full_matrices=False)
    axes = axes * np.where(axes[0] < 0, -1, 1)
    return axes.T @ (triangle @ coefficients) / deviations


def _of_fractional_rank(z: Array, rank: float, df: float) -> tuple[float, float]:
    """For a rank of j + nu,

        T = z_1^2 + ... + z_j^2 + nu z_(j+1)^2 +- sqrt(2 nu (1 - nu)) z_j z_(j+1).

    The sign is arbitrary, so the p-value is the mean of the two tails.
    """
    whole = max(int(rank + _WHOLE), 1)
    fraction, total = rank - whole, float(z[:whole] @ z[:whole])
    if fraction < _WHOLE:
        return total, float(f_p(total / whole, whole, df))
    total += fraction * z[whole] ** 2
    cross = np.sqrt(2 * fraction * (1 - fraction)) * z[whole - 1] * z[whole]
    spread = np.sqrt(1 - fraction**2)
    weights = np.append(
        np.ones(whole - 1), [(1 + fraction + spread) / 2, (1 + fraction - spread) / 2]
    )
    tails = [
        weighted_chi_squared_p(total + sign * cross, weights, _rounded(df)) for sign in (1, -1)
    ]
    return total + cross, float(np.mean(tails))


def _rounded(df: float) -> float:
    return max(float(np.round(df)), 1.0)


def _wholly_penalised(
    root: Array, frequentist_root: Array, coefficients: Array, df: float
) -> tuple[float, float, float]:
    """T = beta'V^-1 beta, whose weights are the eigenvalues of V^-1 times beta's own covariance."""
    triangle = np.linalg.qr(root.T, mode="r")
    z = solve(triangle, coefficients, transposed=True)
    weights = (
        np.linalg.svd(solve(triangle, frequentist_root, transposed=True), compute_uv=False) ** 2
    )
    weights = weights[weights > _NO_WEIGHT * weights.max()]
    return len(weights), float(z @ z), weighted_chi_squared_p(z @ z, weights, _rounded(df))


def smooth_test(
    smooth: Smooth, place: slice, freedom: Freedom, coefficients: Array, scale: float, df: float
) -> SmoothTest:
    """`df` is that of the scale, and infinite where the scale is known."""
    edf = freedom.edf[place].sum()
    root = freedom.root[place]
    standardised = coefficients[place] / np.sqrt(scale)
    if not root.any():
        return SmoothTest(0.0, 0.0, np.nan, np.nan)
    if smooth.strengths.all() and smooth.sp != 0:
        rank, statistic, p = _wholly_penalised(
            root, freedom.frequentist_root(place), standardised, df
        )
    else:
        z = _components(freedom.gram_root(place), root, standardised)
        rank = min(freedom.edf1[place].sum(), len(z))
        statistic, p = _of_fractional_rank(z, rank, df)
    return SmoothTest(float(edf), float(rank), statistic / (rank if np.isfinite(df) else 1), p)
