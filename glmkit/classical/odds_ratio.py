"""The odds ratio of 2 x 2 tables, given as their cells a, b, c and d over the strata."""

from __future__ import annotations

from functools import reduce
from typing import Any

import numpy as np
from scipy import special

from glmkit.base.types import Array
from glmkit.classical.conditional import Conditional
from glmkit.classical.result import AS_LIKELY, Sides

_REACH = 100  # standard errors, beyond which no chance can be told from 0


def common_odds_ratio(cells: Array) -> tuple[float, float]:
    """Mantel and Haenszel's estimate, with the Robins-Breslow-Greenland error of its log."""
    (a, b, c, d), n = cells, cells.sum(axis=0)
    r, s, p, q = a * d / n, b * c / n, (a + d) / n, (b + c) / n
    variance = p @ r / r.sum() ** 2 + (p @ s + q @ r) / (r.sum() * s.sum()) + q @ s / s.sum() ** 2
    return float(r.sum() / s.sum()), float(np.sqrt(variance / 2))


def _sum_of_first_cells(cells: Array, tilt: float) -> Conditional:
    """Convolve the strata at log odds ratio `tilt`, so that the part near it cannot underflow."""
    shares, least = [], 0.0
    for a, b, c, d in cells.T:
        reach = _REACH * np.sqrt(min(a, b, c, d) + _REACH) // 1
        moves = np.arange(-min(a, d, reach), min(b, c, reach) + 1)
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


def conditional_inference(cells: Array, sides: Sides, null_ratio: float = 1) -> dict[str, Any]:
    """The exact p-value, the conditional maximum likelihood estimate, and its interval."""
    beta = float(np.log(null_ratio))
    null = _sum_of_first_cells(cells, beta)
    chances = null.probabilities(beta)
    no_likelier = chances[chances <= chances[null.excess == 0] * AS_LIKELY].sum()
    near = _sum_of_first_cells(cells, np.log(common_odds_ratio(cells + 0.01)[0]))
    return {
        "p_value": sides.p_value(null.tail(beta, -1), null.tail(beta, 1), no_likelier),
        "estimate": 0.0 if near.is_extreme(-1) else float(np.exp(near.maximum_likelihood())),
        "conf_int": sides.interval(lambda sign, area: np.exp(near.limit(sign, area)), (0, np.inf)),
    }
