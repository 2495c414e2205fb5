"""Gamma draws by Ahrens and Dieter's GS (1974, Computing 12, 223) and GD (1982, CACM 25, 47).

Letters and constants are the papers'.
"""

from __future__ import annotations

import math

import numpy as np

from glmkit.base.types import Array
from glmkit.draws.exponential import exponential, laplace, power_series
from glmkit.draws.stream import Stream

_Q = (0.04166669, 0.02083148, 0.00801191, 0.00144121, -7.388e-5, 2.4511e-4, 2.424e-4)
_A = (0.3333333, -0.250003, 0.2000062, -0.1662921, 0.1423657, -0.1367177, 0.1233795)
_ROOT_32 = 5.656854
_LOWEST_T = -0.71874483771719
_SERIES_REACH = 0.25


def _below_one(stream: Stream, shape: float) -> float:
    """GS: rejection from a density that is x^(a - 1) up to 1 and exp(-x) beyond."""
    b = 1 + shape / math.e
    while True:
        p = b * stream.uniform()
        if p >= 1:
            x = -math.log((b - p) / shape)
            threshold = (1 - shape) * math.log(x)
        else:
            x = threshold = math.exp(math.log(p) / shape)
        if exponential(stream) >= threshold:
            return x


def _log_quotient(shape: float, s: float, t: float) -> float:
    """q(t): the log of the transformed gamma's density over the normal's."""
    q0 = power_series(_Q, 1 / shape) / shape
    v = t / (2 * s)
    if abs(v) <= _SERIES_REACH:
        return q0 + 0.5 * t * t * v * power_series(_A, v)
    return q0 - s * t + 0.25 * t * t + 2 * s * s * math.log1p(v)


def _hat(shape: float, s: float) -> tuple[float, float, float]:
    """The centre b, spread sigma and height c of the double exponential that covers the rest."""
    if shape <= 3.686:
        return 0.463 + s + 0.178 * (shape - 0.5), 1.235, 0.195 / s - 0.079 + 0.16 * s
    if shape <= 13.022:
        return 1.654 + 0.0076 * (shape - 0.5), 1.68 / s + 0.275, 0.062 / s + 0.024
    return 1.77, 0.75, 0.1515 / s


def _under_hat(stream: Stream, shape: float, s: float) -> float:
    b, sigma, c = _hat(shape, s)
    while True:
        e, u = laplace(stream)
        t = b + math.copysign(sigma * e, u)
        if t < _LOWEST_T:
            continue
        q = _log_quotient(shape, s, t)
        if q > 0 and math.log(c * abs(u) or math.ulp(0)) <= _log_expm1(q) + e - t * t / 2:
            return t


def _log_expm1(q: float) -> float:
    return q + math.log(-math.expm1(-q))


def _from_one(stream: Stream, shape: float) -> float:
    """GD: X = (s + T / 2)^2 with s^2 = a - 1/2, where T is a normal unless that is rejected."""
    s = math.sqrt(shape - 0.5)
    t = stream.normal()
    if t < 0:
        u = stream.uniform()
        squeezed = (_ROOT_32 - 12 * s) * u <= t**3
        if not squeezed and (s + t / 2 <= 0 or math.log(1 - u) > _log_quotient(shape, s, t)):
            t = _under_hat(stream, shape, s)
    return (s + t / 2) ** 2


def gamma(stream: Stream, shape: float, scale: float = 1.0) -> float:
    """One draw. A value that is certain takes nothing from the stream."""
    if shape == 0 or scale == 0:
        return 0.0
    if math.isinf(shape) or math.isinf(scale):
        return math.inf
    return scale * (_below_one(stream, shape) if shape < 1 else _from_one(stream, shape))


def gammas(stream: Stream, shape: Array, scale: Array) -> Array:
    pairs = zip(shape.tolist(), scale.tolist(), strict=True)
    return np.array([gamma(stream, *pair) for pair in pairs])
