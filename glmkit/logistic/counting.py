"""Count the outcomes that share each value of the sufficient statistics, without listing them.

Covariate patterns join one at a time. Outcomes with equal running sums merge into one state, and
a state is dropped once the patterns still to come cannot bring it to the observed sums.
"""

from __future__ import annotations

import numpy as np
from scipy import special

from glmkit.base.calls import progress
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.classical.conditional import Conditional
from glmkit.data.groups import crossed_codes

MOST_POSSIBLE_STATES = 1e10  # judged before any work
MOST_TRANSITIONS = 2e7  # as forecast from the first patterns
_FORECAST_FROM, _FORECAST_UNTIL = 2e5, 2e6  # transitions made: under half a second's work
_FORECAST_ERROR = 5  # by which a forecast may fall short before the count is given up


def _too_large() -> GlmkitError:
    return GlmkitError(
        "This problem is too large for exact inference: its sufficient statistics take too many "
        'values. Use glm(..., method="firth"), or round the continuous predictors.'
    )


def _reach(x: Array, trials: Array) -> tuple[Array, Array]:
    """The least and most that the patterns from each one on can add to each sum."""
    low, high = (
        np.cumsum((bound(x, 0) * trials[:, None])[::-1], axis=0)[::-1]
        for bound in (np.minimum, np.maximum)
    )
    return np.vstack([low, np.zeros_like(low[:1])]), np.vstack([high, np.zeros_like(high[:1])])


def _log_boxes(x: Array, trials: Array, wanted: Array) -> Array:
    """Before each pattern, the log size of the box that the states' sums must lie in."""
    low, high = _reach(x, trials)
    so_far, to_come = high[0] - high - (low[0] - low), high - low
    room = np.minimum(wanted - low[0], high[0] - wanted)
    widths = np.minimum(so_far, to_come).clip(max=room)
    widths[:, -1] = so_far[:, -1]
    outcomes = np.append(0, np.cumsum(np.log1p(trials)))
    boxes = np.log1p(widths).sum(axis=1)
    if np.minimum(boxes, outcomes).max() > np.log(MOST_POSSIBLE_STATES):
        raise _too_large()
    return boxes[:-1]


def _refuse_by_forecast(work: int, step: int, states: int, boxes: Array, trials: Array) -> None:
    """Refuse early if the states, filling the same share of each box to come, would be too many."""
    if work + step > _FORECAST_ERROR * MOST_TRANSITIONS:
        raise _too_large()
    if work + step > _FORECAST_FROM and work < _FORECAST_UNTIL:
        to_come = states * np.exp(boxes[1:] - boxes[0]) @ (trials[1:] + 1)
        if work + step + to_come > MOST_TRANSITIONS:
            raise _too_large()


def _successes_allowed(
    gaps: Array, row: Array, n: int, low: Array, high: Array
) -> tuple[Array, Array]:
    """For each state, the fewest and most successes here that leave every gap closable."""
    fewest = np.zeros(len(gaps), dtype=np.int64)
    most = np.full(len(gaps), n)
    for gap, step, least, greatest in zip(gaps.T[:-1], row, low, high, strict=False):
        if step:
            a, b = (gap - greatest, gap - least) if step > 0 else (least - gap, greatest - gap)
            fewest = np.maximum(fewest, -(-a // abs(step)))
            most = np.minimum(most, b // abs(step))
    return fewest, most


def _closable(gaps: Array, x: Array, trials: Array) -> Array:
    """With an intercept, the successes to come are known, and so is how much they can add."""
    possible = np.ones(len(gaps), dtype=bool)
    for gap, column in zip(gaps.T[1:-1], x.T[1:-1], strict=True):
        for sign in (1, -1):
            order = np.argsort(sign * column)
            counts, sums = (np.append(0, np.cumsum(v[order])) for v in (trials, trials * column))
            possible &= sign * (gap - np.interp(gaps[:, 0], counts, sums)) > -0.5
    return possible


def _merged(gaps: Array, log_ways: Array) -> tuple[Array, Array]:
    codes = crossed_codes(list(gaps.T))
    largest = np.full(codes.max() + 1, -np.inf)
    first = np.zeros(codes.max() + 1, dtype=np.intp)
    np.maximum.at(largest, codes, log_ways)
    first[codes] = np.arange(len(codes))
    return gaps[first], largest + np.log(np.bincount(codes, np.exp(log_ways - largest[codes])))


def conditional_distribution(
    x: Array, successes: Array, trials: Array, offset: Array, intercept: bool
) -> Conditional:
    """The distribution of the last column's statistic, given the others'. All are whole."""
    order = np.lexsort(-x.T[::-1])
    x, successes, trials, offset = x[order], successes[order], trials[order], offset[order]
    if np.abs(x).max() * float(trials.sum()) > 2**53:
        raise _too_large()
    gaps, log_ways, work = (successes @ x)[None], np.zeros(1), 0
    boxes = _log_boxes(x, trials, gaps[0])
    low, high = _reach(x, trials)
    for i, (row, n) in enumerate(zip(x, trials, strict=True)):
        fewest, most = _successes_allowed(gaps, row, n, low[i + 1], high[i + 1])
        choices = np.maximum(most - fewest + 1, 0)
        _refuse_by_forecast(work, int(choices.sum()), len(gaps), boxes[i:], trials[i:])
        work += int(choices.sum())
        state = np.repeat(np.arange(len(gaps)), choices)
        k = np.arange(len(state)) - (np.cumsum(choices) - choices - fewest)[state]
        each = np.arange(k.min(), k.max() + 1)
        ways = each * offset[i] - special.gammaln(each + 1) - special.gammaln(n - each + 1)
        gaps = gaps[state] - k[:, None] * row
        log_ways = log_ways[state] + ways[k - k.min()]
        kept = _closable(gaps, x[i + 1 :], trials[i + 1 :]) if intercept else slice(None)
        gaps, log_ways = _merged(gaps[kept], log_ways[kept])
        progress(i + 1, len(x))
    return Conditional(-gaps[:, -1].astype(float), log_ways)
