"""Tests on a stack of 2 x 2 tables."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.logistic.conditional import Conditional
from glmkit.printing.reports import HypothesisTest
from glmkit.rbase.tails import chi_squared_p, quantile

_ALTERNATIVES = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}


def _cells(x: Any) -> Array:
    """The four cells a, b, c and d, each over the strata."""
    try:
        table = np.asarray(x, dtype=float)
    except (TypeError, ValueError):
        table = np.zeros(0)
    if table.ndim != 3 or table.shape[:2] != (2, 2):
        raise GlmkitError(
            f"'x' must be a 2 x 2 x K array with the strata last, not of shape {table.shape}. "
            "For a list of tables use np.stack(tables, axis=-1)."
        )
    if not (np.isfinite(table) & (table >= 0)).all():
        raise GlmkitError("All counts in 'x' must be zero or more, and none missing.")
    a, b, c, d = cells = table.reshape(4, -1)
    # A stratum with an empty margin could not have been otherwise, and carries no information.
    informative = (a + b) * (c + d) * (a + c) * (b + d) > 0
    if not informative.any() or (cells.sum(axis=0)[informative] <= 1).any():
        raise GlmkitError(
            "sample size in each stratum must be > 1, and some stratum must have both "
            "outcomes in it."
        )
    return cells[:, informative]


def _common_odds_ratio(cells: Array) -> tuple[float, float]:
    """Mantel and Haenszel's estimate, with the Robins-Breslow-Greenland error of its log."""
    (a, b, c, d), n = cells, cells.sum(axis=0)
    r, s, p, q = a * d / n, b * c / n, (a + d) / n, (b + c) / n
    variance = p @ r / r.sum() ** 2 + (p @ s + q @ r) / (r.sum() * s.sum()) + q @ s / s.sum() ** 2
    return float(r.sum() / s.sum()), float(np.sqrt(variance / 2))


def _asymptotic(
    cells: Array, correct: bool, alternative: str, tails: dict[int, float]
) -> dict[str, Any]:
    (a, b, c, d), n = cells, cells.sum(axis=0)
    excess = np.sum(a - (a + b) * (a + c) / n)
    variance = np.sum((a + b) * (c + d) * (a + c) * (b + d) / (n * n * (n - 1)))
    correction = 0.5 if correct and abs(excess) >= 0.5 else 0
    z = np.sign(excess) * (abs(excess) - correction) / np.sqrt(variance)
    p_value = {
        "two.sided": chi_squared_p(z * z, 1),
        "less": special.ndtr(z),
        "greater": special.ndtr(-z),
    }
    estimate, error = _common_odds_ratio(cells)
    return {
        "method": (
            f"Mantel-Haenszel chi-squared test {'with' if correction else 'without'} "
            "continuity correction"
        ),
        "statistic_name": "Mantel-Haenszel X-squared",
        "statistic": float(z * z),
        "parameter": 1,
        "p_value": float(p_value[alternative]),
        "estimate": estimate,
        "conf_int": tuple(
            float(estimate * np.exp(-s * quantile(tail) * error)) for s, tail in tails.items()
        ),
    }


def _sum_of_first_cells(cells: Array, tilt: float) -> Conditional:
    """Convolve the strata at log odds ratio `tilt`, so that the part near it cannot underflow."""
    shares, least = [], 0.0
    for a, b, c, d in cells.T:
        moves = np.arange(-min(a, d), min(b, c) + 1)
        ways = -sum(
            special.gammaln(cell + 1) for cell in (a + moves, b - moves, c - moves, d + moves)
        )
        share = special.softmax(ways + tilt * moves)
        first, last = np.flatnonzero((share > 0) | (abs(moves) <= 1))[[0, -1]]
        shares.append(share[first : last + 1])
        least += moves[first]
    total = reduce(np.convolve, shares)
    excess = least + np.arange(len(total))
    return Conditional(excess, np.log(total) - tilt * excess)


def _exact(cells: Array, alternative: str, tails: dict[int, float]) -> dict[str, Any]:
    if (cells % 1).any():
        raise GlmkitError("The exact test needs whole counts.")
    null = _sum_of_first_cells(cells, 0)
    chances = null.probabilities(0)
    no_likelier = chances[chances <= chances[null.excess == 0] * (1 + 1e-7)].sum()
    p_value = {"two.sided": no_likelier, "less": null.tail(0, -1), "greater": null.tail(0, 1)}
    near = _sum_of_first_cells(cells, np.log(_common_odds_ratio(cells + 0.01)[0]))
    return {
        "method": "Exact conditional test of independence in 2 x 2 x k tables",
        "statistic_name": "S",
        "p_value": min(1.0, float(p_value[alternative])),
        "estimate": float(np.exp(near.maximum_likelihood())),
        "conf_int": tuple(
            float(np.exp(near.limit(s, tail) if tail else s * np.inf)) for s, tail in tails.items()
        ),
    }


@public
def mantelhaen_test(
    x: Any,
    correct: bool = True,
    exact: bool = False,
    alternative: str = "two.sided",
    conf_level: float = 0.95,
) -> HypothesisTest:
    """The Cochran-Mantel-Haenszel test that a common odds ratio is 1.

    Parameters
    ----------
    x : array
        Counts, 2 x 2 x K, with the stratum last.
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
    cells, tail = _cells(x), checks.tail_areas(conf_level, "conf_level")[0]
    alternative = checks.choice(
        "alternative", str(alternative).replace("_", "."), list(_ALTERNATIVES)
    )
    sides = {"two.sided": (tail, tail), "less": (0.0, 2 * tail), "greater": (2 * tail, 0.0)}[
        alternative
    ]
    tails = dict(zip((-1, 1), sides, strict=True))
    if exact:
        parts = _exact(cells, alternative, tails)
        parts["statistic"] = float(np.sum(np.asarray(x)[0, 0]))
    else:
        parts = _asymptotic(cells, correct, alternative, tails)
    claim = f"true common odds ratio is {_ALTERNATIVES[alternative]} 1"
    return HypothesisTest(
        **parts,
        data_name=Caller().name_of(x, "x"),
        alternative=claim,
        estimate_name="common odds ratio",
        level=conf_level,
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
    a, b, c, d = cells = _cells(x)
    ratio, _ = _common_odds_ratio(cells)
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
        data_name=Caller().name_of(x, "x"),
        statistic_name="X-squared",
        statistic=statistic,
        parameter=len(a) - 1,
        p_value=float(chi_squared_p(max(statistic, 0), len(a) - 1)),
    )
