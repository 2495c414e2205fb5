"""The beta density, with its derivatives (Ferrari and Cribari-Neto 2004, J. Appl. Stat. 31, 799).

y is beta with mean mu and precision phi, so its shapes are a = mu phi and b = (1 - mu) phi. With
g(x) = log Gamma(x) - x log x + x, and the divergence

    D = mu log(mu / y) + (1 - mu) log((1 - mu) / (1 - y)),

the log density is

    l = g(phi) - g(a) - g(b) - phi D - log y - log(1 - y).

Unlike log Gamma, g grows only as log x, so this form keeps its digits however large phi is.
"""

from __future__ import annotations

import numpy as np
from numpy.polynomial.polynomial import polyval

from glmkit.base.types import Array

# Stirling's series is log Gamma(x) = (x - 1/2) log x - x + log(2 pi) / 2 + sum_k c_k / x^(2k - 1).
_STIRLING = np.array([1 / 12, -1 / 360, 1 / 1260, -1 / 1680, 1 / 1188, -691 / 360360])
_POWERS = 2 * np.arange(len(_STIRLING)) + 1
_SERIES_FROM = 8  # from here its error is below 1e-13


def _by_series(x: Array) -> Array:
    inverse = 1 / x
    square = inverse * inverse
    value = np.log(2 * np.pi * inverse) / 2 + inverse * polyval(square, _STIRLING)
    first = -inverse / 2 - square * polyval(square, _STIRLING * _POWERS)
    second = square * (1 / 2 + inverse * polyval(square, _STIRLING * _POWERS * (_POWERS + 1)))
    return np.array([value, first, second])


def _by_recurrence(x: Array) -> Array:
    """From z = x + 8, since Gamma(z) = x (x + 1) ... (x + 7) Gamma(x)."""
    product, inverses, squares = np.ones(len(x)), np.zeros(len(x)), np.zeros(len(x))
    for j in range(_SERIES_FROM):
        inverse = 1 / (x + j)
        product *= inverse
        inverses += inverse
        squares += inverse * inverse
    z = x + _SERIES_FROM
    log_x, log_z = np.log(x), np.log(z)
    value = np.log(product) + z * log_z - x * log_x - _SERIES_FROM
    return _by_series(z) + [value, log_z - log_x - inverses, squares + 1 / z - 1 / x]


def reduced_gamma(x: Array) -> Array:
    """Three rows: g(x), g'(x) = digamma(x) - log x, and g''(x) = trigamma(x) - 1 / x."""
    found = _by_series(x)
    small = np.flatnonzero(x < _SERIES_FROM)
    found[:, small] = _by_recurrence(x[small])
    return found


def _log_ratio(difference: Array, top: Array, bottom: Array) -> Array:
    """log(top / bottom), with all its digits where the two are close."""
    return np.copysign(np.log1p(np.abs(difference) / np.minimum(top, bottom)), difference)


class BetaRows:
    """Each row's log density, its scores, and its expected information, in mu and phi."""

    def __init__(self, y: Array, mu: Array, phi: Array) -> None:
        g_a, g_b, g_phi = (reduced_gamma(x) for x in (mu * phi, (1 - mu) * phi, phi))
        of_y = _log_ratio(y - mu, y, mu)
        of_rest = _log_ratio(mu - y, 1 - y, 1 - mu)
        divergence = -mu * of_y - (1 - mu) * of_rest
        self.log_density = g_phi[0] - g_a[0] - g_b[0] - phi * divergence - np.log(y * (1 - y))

        # logit(y) has the mean digamma(a) - digamma(b), and the variance v.
        self.logit_residual = of_y - of_rest - g_a[1] + g_b[1]
        self.v = g_a[2] + g_b[2] + 1 / (phi * mu * (1 - mu))

        self.mu_score = phi * self.logit_residual
        self.phi_score = g_phi[1] - mu * g_a[1] - (1 - mu) * g_b[1] - divergence
        self.mu_information = phi * phi * self.v
        self.cross_information = phi * (mu * g_a[2] - (1 - mu) * g_b[2])
        self.phi_information = mu * mu * g_a[2] + (1 - mu) ** 2 * g_b[2] - g_phi[2]
