"""Cleveland's robust local regression (1979, JASA 74, 829; 1981, American Statistician 35, 54)."""

from __future__ import annotations

import bisect
from typing import Any, NamedTuple

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.rbase.arguments import lined_up, numeric

_NEGLIGIBLE_SPREAD = 0.001  # of the range of x: with less, the local fit is a mean
_PERFECT_FIT = 1e-7  # of the mean absolute residual
_NEAR, _FAR = 0.001, 0.999  # shares of a kernel's reach at which its weight is taken as 1 and 0


class Smooth(NamedTuple):
    x: Array
    y: Array


def _kernel(share: Array, power: int) -> Array:
    """(1 - u^power)^power: the tricube for distances, and the bisquare for residuals."""
    return np.select([share <= _NEAR, share <= _FAR], [1.0, (1 - share**power) ** power], 0.0)


def _anchors(x: Array, delta: float) -> list[int]:
    """Where fits are made. The next is at the last x within delta, else at the next distinct x."""
    places = [0]
    while x[places[-1]] < x[-1]:
        here = x[places[-1]]
        beyond_ties, beyond_delta = np.searchsorted(x, [here, here + delta], "right")
        places.append(int(max(beyond_ties, beyond_delta - 1)))
    return places


def _local_fit(x: Array, y: Array, robust: Array, place: int, span: int) -> float:
    """The weighted least-squares line through the `span` nearest points, at one of them."""
    here = x[place]
    left = bisect.bisect_left(
        range(len(x) - span), True, key=lambda k: here - x[k] <= x[k + span] - here
    )
    reach = max(here - x[left], x[left + span - 1] - here)
    near = slice(left, np.searchsorted(x, here + reach, "right"))
    offsets = x[near] - here
    weights = robust[near] * (_kernel(np.abs(offsets) / reach, 3) if reach else 1)
    if not weights.any():
        return float(y[place])
    weights = weights / weights.sum()
    centred = offsets - weights @ offsets
    spread = weights @ centred**2
    if np.sqrt(spread) > _NEGLIGIBLE_SPREAD * (x[-1] - x[0]):
        weights = weights * (1 - (weights @ offsets) * centred / spread)
    return float(weights @ y[near])


@public
def lowess(
    x: Any, y: Any = None, f: float = 2 / 3, iter: int = 3, delta: float | None = None
) -> Smooth:
    """Smooth a scatter plot, as R does. ``plt.plot(*lowess(x, y))`` draws it.

    Parameters
    ----------
    x, y : list, array or Series
        Incomplete pairs are left out. One alone is smoothed against 1, 2, 3 ...
    f : float
        The share of the points that each local line is fitted to.
    iter : int
        How often to fit again, with less weight on large residuals.
    delta : float, optional
        Between points this near, the smooth is interpolated. By default, 1% of the range.

    Examples
    --------
    >>> lowess([1, 2, 3, 4], [2, 4, 6, 8], f=1).y.round(6).tolist()
    [2.0, 4.0, 6.0, 8.0]
    """
    given = [np.arange(1, len(x) + 1), x] if y is None else lined_up([x, y])
    across, up = map(numeric, given, ("x", "y"))
    if len(across) != len(up) or not (known := np.isfinite(across + up)).any():
        raise GlmkitError(
            f"'x' and 'y' need one length and a complete pair; they have {len(across)} and "
            f"{len(up)} values."
        )
    order = np.flatnonzero(known)[np.argsort(across[known], kind="stable")]
    across, up, robust = across[order], up[order], np.ones(len(order))
    span = min(len(order), max(2, int(checks.number("f", f, 0) * len(order) + 1e-7)))
    step = 0.01 * np.ptp(across) if delta is None else checks.number("delta", delta, 0, closed=True)
    anchors = _anchors(across, step)
    for _ in range(checks.whole("iter", iter) + 1):
        fits = [_local_fit(across, up, robust, place, span) for place in anchors]
        smooth = np.interp(across, across[anchors], fits)
        sizes = np.abs(up - smooth)
        cutoff = 6 * np.median(sizes)
        if cutoff <= _PERFECT_FIT * sizes.mean():
            break
        robust = _kernel(sizes / cutoff, 2)
    return Smooth(across, smooth)
