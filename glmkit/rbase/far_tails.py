"""Logarithms of tail areas, and their quantiles, where the areas themselves underflow.

Far out in a tail, the log density is almost linear in s = log |x|. With g(s) the log density of s,
and r its rate of fall,

    area = exp(g(s)) / r * integral over u > 0 of exp(-u) exp(g(s + u / r) - g(s) + u) du,

and the last factor is so near 1 that Gauss-Laguerre quadrature gives the integral to rounding.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from glmkit.base.types import Array

_LOG_TINY = -600.0  # a little above where a double's digits start to go
_LOG_SMALL = -10.0  # from here on, SciPy's quantiles are checked
_AGREEMENT = 1e-12  # of two logs of areas
_NODES = 24
_DIFFERENCE = 1e-6  # in s
_LOG_RANGE = (-744.0, 709.0)  # of a positive double
_BISECTIONS = 64


def _outward(law: Any, lower_tail: bool, parameters: list[Array]) -> tuple[Array, int]:
    """Where x is measured from and to which side, and whether s rises or falls into the tail."""
    end = law.support(*parameters)[0 if lower_tail else 1]
    return end, -1 if np.isfinite(end).all() else 1


def _far_log_area(law: Any, lower_tail: bool, x: Array, parameters: list[Array]) -> Array:
    end, heading = _outward(law, lower_tail, parameters)
    origin = end if heading < 0 else law.median(*parameters)
    side = np.sign(x - origin)

    def log_density(s: Array) -> Array:
        return law.logpdf(origin + side * np.exp(s), *parameters) + s

    s = np.log(np.abs(x - origin))
    here = law.logpdf(x, *parameters) + s
    rate = (here - log_density(s + heading * _DIFFERENCE)) / _DIFFERENCE
    nodes, weights = (values[:, None] for values in special.roots_laguerre(_NODES))
    further = log_density(s + heading * nodes / rate) - here + nodes
    # Where x is so far out that a step is lost in rounding, the factor is 1 to that rounding.
    factor = special.logsumexp(np.minimum(np.nan_to_num(further), nodes / 2), b=weights, axis=0)
    return np.where(np.isfinite(here + rate), here - np.log(rate) + factor, -np.inf)


def log_area(law: Any, lower_tail: bool, x: Array, *parameters: Array) -> Array:
    """The log of a SciPy distribution's tail, accurate near 0 and near 1 alike."""
    own, other = (law.cdf, law.sf) if lower_tail else (law.sf, law.cdf)
    area = own(x, *parameters)
    logs = np.where(area > 0.5, np.log1p(-other(x, *parameters)), np.log(area))
    low, high = law.support(*parameters)
    far = (logs < _LOG_TINY) & (low < x) & (x < high)
    if far.any():
        logs[far] = _far_log_area(law, lower_tail, x[far], [each[far] for each in parameters])
    return logs


def _far_quantile(law: Any, lower_tail: bool, log_p: Array, parameters: list[Array]) -> Array:
    """By bisection in s."""
    end, heading = _outward(law, lower_tail, parameters)
    origin = end if heading < 0 else law.median(*parameters)
    side = heading * (-1 if lower_tail else 1)
    low, high = (np.full(len(log_p), limit) for limit in _LOG_RANGE)
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        beyond = log_area(law, lower_tail, origin + side * np.exp(middle), *parameters) < log_p
        too_high = beyond == (heading > 0)
        low = np.where(too_high, low, middle)
        high = np.where(too_high, middle, high)
    distance = np.where(high == _LOG_RANGE[1], np.inf, np.exp(high))
    return origin + side * np.where(low == _LOG_RANGE[0], 0, distance)


def quantile_of_log(law: Any, lower_tail: bool, log_p: Array, *parameters: Array) -> Array:
    own, other = (law.ppf, law.isf) if lower_tail else (law.isf, law.ppf)
    from_small = own(np.exp(log_p), *parameters)
    x = np.where(log_p > -np.log(2), other(-np.expm1(log_p), *parameters), from_small)
    return _checked(law, lower_tail, x, log_p, parameters)


def quantile(law: Any, lower_tail: bool, p: Array, *parameters: Array) -> Array:
    x = np.array((law.ppf if lower_tail else law.isf)(p, *parameters))
    return _checked(law, lower_tail, x, np.log(p), parameters)


def area(law: Any, lower_tail: bool, x: Array, *parameters: Array) -> Array:
    """SciPy gives zero for a heavy tail as soon as x^2 overflows."""
    found = np.array((law.cdf if lower_tail else law.sf)(x, *parameters))
    if (lost := found == 0).any():
        found[lost] = np.exp(log_area(law, lower_tail, x[lost], *(own[lost] for own in parameters)))
    return found


def _checked(
    law: Any, lower_tail: bool, x: Array, log_p: Array, parameters: Sequence[Array]
) -> Array:
    """Far out, a quantile of SciPy's whose area is not the one asked for is found again."""
    is_valid = ~np.isnan(law.support(*parameters)[0])
    far = np.array((log_p < _LOG_SMALL) & np.isfinite(log_p) & is_valid)
    if far.any():
        reached = log_area(law, lower_tail, x[far], *(each[far] for each in parameters))
        far[far.copy()] = ~np.isclose(reached, log_p[far], rtol=_AGREEMENT, atol=0)
    if far.any():
        x[far] = _far_quantile(law, lower_tail, log_p[far], [each[far] for each in parameters])
    return x
