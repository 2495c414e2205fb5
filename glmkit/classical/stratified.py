"""Tests on a stack of two-way tables."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.classical.association import counts_and_name
from glmkit.classical.odds_ratio import common_odds_ratio, conditional_inference
from glmkit.classical.result import HypothesisTest, Sides, data_name
from glmkit.rbase.tails import chi_squared_p, quantile
from glmkit.tables.accepted import as_counts, whole_counts


def _cells(table: Array) -> Array:
    """The four cells a, b, c and d, each over the strata."""
    if table.ndim != 3 or table.shape[:2] != (2, 2):
        raise GlmkitError(
            f"'x' must be a 2 x 2 x K array with the strata last, not of shape {table.shape}. "
            "For a list of tables use np.stack(tables, axis=-1)."
        )
    a, b, c, d = cells = table.reshape(4, -1).astype(float)
    # A stratum with an empty margin could not have been otherwise, and carries no information.
    informative = (a + b) * (c + d) * (a + c) * (b + d) > 0
    if not informative.any() or (cells.sum(axis=0)[informative] <= 1).any():
        raise GlmkitError(
            "sample size in each stratum must be > 1, and some stratum must have both "
            "outcomes in it."
        )
    return cells[:, informative]


def _asymptotic(cells: Array, correct: bool, sides: Sides) -> dict[str, Any]:
    (a, b, c, d), n = cells, cells.sum(axis=0)
    excess = np.sum(a - (a + b) * (a + c) / n)
    variance = np.sum((a + b) * (c + d) * (a + c) * (b + d) / (n * n * (n - 1)))
    correction = 0.5 if correct and abs(excess) >= 0.5 else 0
    z = np.sign(excess) * (abs(excess) - correction) / np.sqrt(variance)
    estimate, error = common_odds_ratio(cells)
    return {
        "method": (
            f"Mantel-Haenszel chi-squared test {'with' if correction else 'without'} "
            "continuity correction"
        ),
        "_statistic_name": "Mantel-Haenszel X-squared",
        "statistic": float(z * z),
        "parameter": 1,
        "p_value": sides.p_value(special.ndtr(z), special.ndtr(-z)),
        "estimate": estimate,
        "conf_int": sides.interval(
            lambda sign, area: estimate * np.exp(-sign * quantile(area) * error), (0, np.inf)
        ),
    }


def _general_association(table: Array, name: str) -> HypothesisTest:
    """M^2 = d' V^-1 d (Landis, Heyman and Koch 1978).

    Over the strata, d sums the counts less their expectations, without the last row and column,
    and V their covariances (n diag(r) - r r') x (n diag(c) - c c') / (n^2 (n - 1)).
    """
    table = table[table.any(axis=(1, 2))][:, table.any(axis=(0, 2))].astype(float)
    size = (table.shape[0] - 1) * (table.shape[1] - 1)
    excess, covariance = np.zeros(size), np.zeros((size, size))
    for stratum in np.moveaxis(table[..., table.sum(axis=(0, 1)) > 1], 2, 0):
        n = stratum.sum()
        margins = (stratum.sum(axis=1)[:-1], stratum.sum(axis=0)[:-1])
        excess += (stratum[:-1, :-1] - np.outer(*margins) / n).ravel()
        rows, columns = (n * np.diag(m) - np.outer(m, m) for m in margins)
        covariance += np.kron(rows, columns) / (n * n * (n - 1))
    solved, _, df, _ = np.linalg.lstsq(covariance, excess, rcond=1e-12)
    return HypothesisTest(
        method="Cochran-Mantel-Haenszel test",
        data_name=name,
        statistic=float(excess @ solved),
        parameter=int(df),
        p_value=float(chi_squared_p(excess @ solved, df)),
        _statistic_name="Cochran-Mantel-Haenszel M^2",
    )


@public
def mantelhaen_test(
    x: Any,
    y: Any = None,
    z: Any = None,
    alternative: str = "two.sided",
    correct: bool = True,
    exact: bool = False,
    conf_level: float = 0.95,
) -> HypothesisTest:
    """The Cochran-Mantel-Haenszel test that a common odds ratio is 1.

    Parameters
    ----------
    x, y, z
        A table of three ways with the strata last, or three columns of observations. Strata
        larger than 2 x 2 get the test of general association.
    correct : bool
        Whether to apply a continuity correction.
    exact : bool
        Whether to use the exact conditional distribution.
    alternative : {"two.sided", "less", "greater"}
    conf_level : float

    Returns
    -------
    HypothesisTest
        With `statistic`, `p_value`, `estimate` and `conf_int`.

    Examples
    --------
    >>> x = [[[14, 11], [93, 52]], [[32, 12], [81, 43]]]
    >>> round(mantelhaen_test(x).estimate, 3)
    0.487
    """
    table, name = counts_and_name(x, y=y, z=z)
    sides = Sides.of(alternative, conf_level)
    if table.ndim == 3 and max(table.shape[:2]) > 2 and not exact:
        return _general_association(table.values, name)
    cells = _cells(table.values)
    if exact:
        parts = conditional_inference(whole_counts(cells).astype(float), sides)
        parts["method"] = "Exact conditional test of independence in 2 x 2 x k tables"
        parts |= {"statistic": float(table.values[0, 0].sum()), "_statistic_name": "S"}
    else:
        parts = _asymptotic(cells, correct, sides)
    return HypothesisTest(
        **parts, data_name=name, null_value=1.0, _sides=sides, _estimate_name="common odds ratio"
    )


@public
def breslow_day_test(x: Any, correct: bool = False) -> HypothesisTest:
    """The Breslow-Day test that the strata share one odds ratio.

    Parameters
    ----------
    x : array
        Counts, 2 x 2 x K, with the stratum last. A stratum with an empty margin is left out.
    correct : bool
        Whether to apply Tarone's correction.

    Examples
    --------
    >>> x = [[[14, 11], [93, 52]], [[32, 12], [81, 43]]]
    >>> round(breslow_day_test(x).p_value, 4)
    0.2382
    """
    a, b, c, d = cells = _cells(as_counts(x).values)
    ratio, _ = common_odds_ratio(cells)
    if len(a) < 2 or not 0 < ratio < np.inf:
        raise GlmkitError(
            "The Breslow-Day test needs two or more informative strata, and a common odds ratio "
            f"that is neither 0 nor infinite; there are {len(a)}, and it is {ratio:g}."
        )
    # The shift that gives each table the common odds ratio solves a quadratic.
    linear, constant = a + d + ratio * (b + c), a * d - ratio * b * c
    shift = -2 * constant / (linear + np.sqrt(linear**2 - 4 * (1 - ratio) * constant))
    variance = 1 / (1 / (a + shift) + 1 / (b - shift) + 1 / (c - shift) + 1 / (d + shift))
    statistic = float(np.sum(shift**2 / variance) - correct * shift.sum() ** 2 / variance.sum())
    return HypothesisTest(
        method="Breslow-Day test on Homogeneity of Odds Ratios"
        + (" (with Tarone correction)" if correct else ""),
        data_name=data_name(x, "x"),
        statistic=statistic,
        parameter=len(a) - 1,
        p_value=float(chi_squared_p(max(statistic, 0), len(a) - 1)),
    )
