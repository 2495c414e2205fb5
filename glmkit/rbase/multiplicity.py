"""Adjustments for making several tests or intervals at once."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.printing.arrays import Vector
from glmkit.rbase.arguments import numeric
from glmkit.rbase.tails import f_p, quantile

METHODS = ("holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none")
_Z = np.linspace(-10, 10, 201)  # the trapezoid rule is exact to rounding for such smooth integrands
_TABULATED_AT = np.linspace(0, 16, 2001)  # the spline is then within 1e-10
_TESTS_AT_ONCE = 2000
_SCALE_NODES = 160
_NEGLIGIBLE_TAIL = 1e-16
_DIRECTIONS = 2**17


def _hommel(p: Array, n: int) -> Array:
    """The largest Simes p-value among the sets that hold each hypothesis (Wright 1992)."""
    padded = np.append(p, np.ones(n - len(p)))
    adjusted = padded.copy()
    for size in range(2, n + 1):
        simes = np.min(size * padded[n - size + 1 :] / np.arange(2, size + 1))
        least = np.minimum(padded, padded[n - size])
        own = np.minimum(size * least, simes)
        adjusted = np.maximum(adjusted, own)
    return adjusted[: len(p)]


def _of_sorted(p: Array, method: str, n: int) -> Array:
    rank = np.arange(1, len(p) + 1)
    if method in ("none", "bonferroni"):
        return p * (n if method == "bonferroni" else 1)
    if method == "holm":
        return np.maximum.accumulate((n + 1 - rank) * p)
    if method == "hommel":
        return _hommel(p, n)
    factor = n + 1 - rank if method == "hochberg" else n / rank
    dependence = np.sum(1 / np.arange(1, n + 1)) if method == "BY" else 1
    return np.minimum.accumulate((dependence * factor * p)[::-1])[::-1]


@public
def p_adjust(p: Any, method: str = "holm", n: int | None = None) -> Any:
    """Adjust p-values for their number. A gap stays in its place and is not counted.

    Parameters
    ----------
    p : list, array or Series
    method : {"holm", "hochberg", "hommel", "bonferroni", "BH", "BY", "fdr", "none"}
    n : int, optional
        The number of tests, if more were made than are given.

    Examples
    --------
    >>> p_adjust([0.01, 0.04]).tolist()
    [0.02, 0.04]
    """
    values = numeric(p, "p").copy()
    method = checks.choice("method", method, METHODS)
    if ((values < 0) | (values > 1)).any():
        raise GlmkitError(
            f"'p' must be between 0 and 1, and has {values[(values < 0) | (values > 1)][0]:g}."
        )
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    count = len(order) if n is None else checks.whole("n", n, len(order))
    values[order] = np.minimum(_of_sorted(values[order], method, count), 1)
    return Vector(values, p.index) if isinstance(p, pd.Series) else values


def _scales(df: float) -> tuple[Array, Array]:
    """Nodes and weights for s = sqrt(chi-squared / df), evenly spaced in its logarithm."""
    if np.isinf(df):
        return np.ones(1), np.ones(1)
    ends = (
        special.gammaincinv(df / 2, _NEGLIGIBLE_TAIL),
        special.gammainccinv(df / 2, _NEGLIGIBLE_TAIL),
    )
    half_squares = np.geomspace(*ends, _SCALE_NODES)
    return np.sqrt(2 * half_squares / df), special.softmax(
        df / 2 * np.log(half_squares) - half_squares
    )


def _tabulated(area: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """A spline through an area that rises to 1, which many tests can then share."""
    from scipy.interpolate import CubicSpline

    spline = CubicSpline(_TABULATED_AT, area(_TABULATED_AT))
    return lambda q: spline(np.minimum(q, _TABULATED_AT[-1]))


def _mixed(inside: Callable[[Array], Array], t: Any, df: float) -> Array:
    """1 - E inside(sqrt(2) |t| s), over s and over a standard normal z on the last axis."""
    scales, weights = _scales(df)
    normal = special.softmax(-(_Z**2) / 2)
    sizes = np.sqrt(2) * np.abs(np.ravel(t))

    def over_z(q: Array) -> Array:
        return np.asarray(inside(q[..., None]) @ normal)

    average = _tabulated(over_z) if len(sizes) * len(scales) > len(_TABULATED_AT) else over_z
    pieces = np.array_split(sizes, len(sizes) // _TESTS_AT_ONCE + 1)
    covered = np.concatenate([average(np.outer(piece, scales)) @ weights for piece in pieces])
    return np.clip(1 - np.reshape(covered, np.shape(t)), 0, 1)


def tukey_area(t: Any, means: float, df: float) -> Array:
    """The studentized range's tail: P(range <= q) = E k (Phi(z + q) - Phi(z))^(k - 1)."""
    return _mixed(lambda q: means * (special.ndtr(_Z + q) - special.ndtr(_Z)) ** (means - 1), t, df)


def dunnett_area(t: Any, tests: int, df: float) -> Array:
    """Dunnett's (1955) tail, at correlations of 1/2: P = E (Phi(z + q) - Phi(z - q))^k."""
    return _mixed(lambda q: (special.ndtr(_Z + q) - special.ndtr(_Z - q)) ** tests, t, df)


def largest_t_area(correlation: Array, df: float) -> Callable[[float], float]:
    """The tail of max |T_j| for correlated statistics.

    With T = R A u for a direction u on the sphere, it is E P(R > t / max |A u|), where R^2 / rank
    has an F distribution. The directions are fixed quasi-random points.
    """
    from scipy.stats import qmc

    variances, axes = np.linalg.eigh(correlation)
    kept = variances > 1e-10 * variances.max()
    root = axes[:, kept] * np.sqrt(variances[kept])
    rank = int(kept.sum())
    points = special.ndtri(qmc.Sobol(rank, rng=0).random(_DIRECTIONS) + 2.0**-31)
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    reach = np.concatenate([np.abs(part @ root.T).max(axis=1) for part in np.split(points, 16)])
    return lambda t: float(np.mean(f_p((t / reach) ** 2 / rank, rank, df)))


def critical_value(area: Callable[[float], Any], level: float, tests: int, df: float) -> float:
    """Where a tail area is 1 - level. That lies between no adjustment and Bonferroni's."""
    from scipy.optimize import brentq

    low, high = (-float(quantile((1 - level) / (2 * count), df)) for count in (1, tests))
    return float(brentq(lambda t: area(t) - (1 - level), 0.9 * low, 1.5 * high, xtol=1e-10))
