"""R's random generators. After `set_seed(1)` they give the draws of R's `set.seed(1)`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Numbers
from glmkit.draws.beta import beta
from glmkit.draws.binomial import binomials
from glmkit.draws.exponential import exponential
from glmkit.draws.gamma import gamma, gammas
from glmkit.draws.poisson import gamma_mixed, poissons
from glmkit.draws.stream import Stream, drawing, restart
from glmkit.formulas.sequences import how_many
from glmkit.formulas.values import EXACT_INTEGERS
from glmkit.rbase.arguments import numeric, one_of, scale_of


def _recycled(n: Any, **parameters: Any) -> list[Array]:
    """Each parameter, repeated to the number of draws."""
    given = numeric(n, "n") if np.size(n) == 1 else np.array([np.size(n)])
    count = how_many(given, "n")
    vectors = [numeric(value, name) for name, value in parameters.items()]
    return [_repeated(v if len(v) else np.array([np.nan]), count) for v in vectors]


def _repeated(vector: Array, count: int) -> Array:
    return np.tile(vector, -(-count // len(vector)))[:count]


def _drawn(method: Callable[..., Any], possible: Array, *parameters: Array) -> Array:
    """Draw where the parameters are possible. Elsewhere no draw is used, and the value is NaN."""
    values = np.full(len(possible), np.nan)
    with drawing() as stream:
        values[possible] = method(stream, *(parameter[possible] for parameter in parameters))
    if np.isnan(values).any():
        warn("NAs produced")
    return values


def _one_by_one(method: Callable[..., float]) -> Callable[..., list[float]]:
    def each(stream: Stream, *parameters: Array) -> list[float]:
        rows = zip(*(parameter.tolist() for parameter in parameters), strict=True)
        return [method(stream, *row) for row in rows]

    return each


def _counts(values: Array) -> Array:
    return values.astype(np.int64) if (values < EXACT_INTEGERS).all() else values


def _finite_from(low: float, values: Array) -> Array:
    return (values >= low) & np.isfinite(values)


def _uniforms(stream: Stream, low: Array, high: Array) -> Array:
    spread = high - low
    varies = spread > 0
    spread[varies] *= stream.uniforms(int(varies.sum()))
    return low + spread


def _normals(stream: Stream, mean: Array, sd: Array) -> Array:
    varies = (sd > 0) & np.isfinite(mean)
    sd[varies] *= stream.normals(int(varies.sum()))
    return mean + sd


def _student(stream: Stream, df: float) -> float:
    """T = Z / sqrt(chi-squared / df)."""
    z = stream.normal()
    return z if np.isinf(df) else z / np.sqrt(gamma(stream, df / 2, 2) / df)


def _negative_binomials(stream: Stream, size: Array, scale: Array) -> Array:
    """A gamma and then a Poisson for each value (Devroye 1986, p. 480)."""
    pairs = zip(size.tolist(), scale.tolist(), strict=True)
    return poissons(stream, (gamma(stream, *pair) for pair in pairs))


@public
def set_seed(seed: int | None, sample_kind: str | None = None) -> None:
    """Start the stream of random numbers where R's `set.seed` starts it.

    NumPy's stream and that of `random` are neither read nor moved.

    Parameters
    ----------
    seed : int or None
        None starts from a seed that the system chooses.
    sample_kind : {"Rejection", "Rounding"}, optional
        "Rounding" is the sampler of R before 3.6. It stays until "Rejection" is given.

    Examples
    --------
    >>> set_seed(123)
    >>> rnorm(2).round(4).tolist()
    [-0.5605, -0.2302]
    """
    rounding = None
    if sample_kind is not None:
        kinds = ("Rejection", "Rounding", "default")
        rounding = checks.choice("sample_kind", sample_kind, kinds) == "Rounding"
    restart(seed, rounding)
    if rounding:
        warn("non-uniform 'Rounding' sampler used")


@public
def runif(n: Numbers, min: Numbers = 0, max: Numbers = 1) -> Array:
    """Draw from a uniform distribution.

    Parameters
    ----------
    n : int
        The number of draws. Several values stand for their count.
    min, max : number, list, array or Series
        Recycled to `n` values. An impossible one gives NaN and a warning.

    Examples
    --------
    >>> set_seed(1)
    >>> runif(2).round(3).tolist()
    [0.266, 0.372]
    """
    low, high = _recycled(n, min=min, max=max)
    return _drawn(_uniforms, _finite_from(0, high - low), low, high)


@public
def rnorm(n: Numbers, mean: Numbers = 0, sd: Numbers = 1) -> Array:
    """Draw from a normal distribution.

    Parameters
    ----------
    n : int
        As in `runif`.
    mean, sd : number, list, array or Series

    Examples
    --------
    >>> set_seed(1)
    >>> rnorm(2, 10, 3).round(3).tolist()
    [8.121, 10.551]
    """
    mean, sd = _recycled(n, mean=mean, sd=sd)
    return _drawn(_normals, _finite_from(0, sd), mean, sd)


@public
def rlnorm(n: Numbers, meanlog: Numbers = 0, sdlog: Numbers = 1) -> Array:
    """Draw from a log-normal distribution.

    Parameters
    ----------
    n : int
        As in `runif`.
    meanlog, sdlog : number, list, array or Series

    Examples
    --------
    >>> set_seed(1)
    >>> rlnorm(2).round(3).tolist()
    [0.534, 1.202]
    """
    return np.exp(rnorm(n, numeric(meanlog, "meanlog"), numeric(sdlog, "sdlog")))


@public
def rexp(n: Numbers, rate: Numbers = 1) -> Array:
    """Draw from an exponential distribution.

    Parameters
    ----------
    n : int
        As in `runif`.
    rate : number, list, array or Series

    Examples
    --------
    >>> set_seed(1)
    >>> rexp(2).round(3).tolist()
    [0.755, 1.182]
    """
    (rate,) = _recycled(n, rate=rate)
    method = _one_by_one(lambda stream, scale: scale and scale * exponential(stream))
    return _drawn(method, rate > 0, 1 / rate)


@public
def rgamma(
    n: Numbers, shape: Numbers, rate: Numbers | None = None, scale: Numbers | None = None
) -> Array:
    """Draw from a gamma distribution.

    Parameters
    ----------
    n : int
        As in `runif`.
    shape, rate, scale : number, list, array or Series
        Give `rate` or `scale`, its reciprocal. With neither, both are 1.

    Examples
    --------
    >>> set_seed(1)
    >>> rgamma(2, 3, rate=2).round(3).tolist()
    [0.804, 2.522]
    """
    shape, scale = _recycled(n, shape=shape, scale=scale_of(rate, scale))
    return _drawn(gammas, (shape >= 0) & (scale >= 0), shape, scale)


@public
def rchisq(n: Numbers, df: Numbers) -> Array:
    """Draw from a chi-squared distribution.

    Parameters
    ----------
    n : int
        As in `runif`.
    df : number, list, array or Series

    Examples
    --------
    >>> set_seed(1)
    >>> rchisq(2, 4).round(3).tolist()
    [1.662, 7.142]
    """
    df, scale = _recycled(n, df=df, scale=2)
    return _drawn(gammas, _finite_from(0, df), df / 2, scale)


@public
def rt(n: Numbers, df: Numbers) -> Array:
    """Draw from Student's t distribution.

    Parameters
    ----------
    n : int
        As in `runif`.
    df : number, list, array or Series

    Examples
    --------
    >>> set_seed(1)
    >>> rt(2, 4).round(3).tolist()
    [-0.673, -0.584]
    """
    (df,) = _recycled(n, df=df)
    return _drawn(_one_by_one(_student), df > 0, df)


@public
def rbeta(n: Numbers, shape1: Numbers, shape2: Numbers) -> Array:
    """Draw from a beta distribution.

    Parameters
    ----------
    n : int
        As in `runif`.
    shape1, shape2 : number, list, array or Series

    Examples
    --------
    >>> set_seed(1)
    >>> rbeta(2, 2, 5).round(3).tolist()
    [0.175, 0.324]
    """
    a, b = _recycled(n, shape1=shape1, shape2=shape2)
    return _drawn(_one_by_one(beta), (a >= 0) & (b >= 0), a, b)


@public
def rbinom(n: Numbers, size: Numbers, prob: Numbers) -> Array:
    """Draw numbers of successes.

    Parameters
    ----------
    n : int
        As in `runif`.
    size, prob : number, list, array or Series
        The number of trials, and the chance of success in each.

    Examples
    --------
    >>> set_seed(1)
    >>> rbinom(4, 10, 0.3).tolist()
    [2, 2, 3, 5]
    """
    size, prob = _recycled(n, size=size, prob=prob)
    possible = _finite_from(0, size) & (size == np.rint(size)) & (prob >= 0) & (prob <= 1)
    return _counts(_drawn(binomials, possible, size, prob))


@public
def rpois(n: Numbers, lambda_: Numbers) -> Array:
    """Draw Poisson counts.

    Parameters
    ----------
    n : int
        As in `runif`.
    lambda_ : number, list, array or Series
        The mean.

    Examples
    --------
    >>> set_seed(1)
    >>> rpois(4, 2.5).tolist()
    [1, 2, 3, 5]
    """
    (mu,) = _recycled(n, lambda_=lambda_)
    counts = _drawn(lambda stream, means: poissons(stream, means.tolist()), mu >= 0, mu)
    return _counts(counts)


@public
def rnbinom(
    n: Numbers, size: Numbers, prob: Numbers | None = None, mu: Numbers | None = None
) -> Array:
    """Draw negative binomial counts.

    Parameters
    ----------
    n : int
        As in `runif`.
    size : number, list, array or Series
        The shape, which `glm_nb` calls theta.
    prob, mu : number, list, array or Series
        Give one: the chance of success, or the mean.

    Examples
    --------
    >>> set_seed(1)
    >>> rnbinom(4, size=2, mu=6).tolist()
    [5, 2, 4, 3]
    """
    size, given = _recycled(n, size=size, **one_of(prob=prob, mu=mu))
    size = np.minimum(size, np.finfo(float).max / 2)  # an infinite size makes a Poisson
    scale = given / size if prob is None else (1 - given) / given
    possible = (size > 0) & _finite_from(0, scale)
    return _counts(_drawn(_negative_binomials, possible, size, scale))


@public
def rnegbin(n: Numbers, mu: Numbers | None = None, theta: Numbers | None = None) -> Array:
    """Draw negative binomial counts, in the order of MASS's function.

    Parameters
    ----------
    n : int
        As in `runif`.
    mu, theta : number, list, array or Series
        The mean, by default `n` itself, and the shape.

    Examples
    --------
    >>> set_seed(1)
    >>> rnegbin(4, mu=6, theta=2).tolist()
    [0, 8, 9, 6]
    """
    if theta is None:
        raise GlmkitError("'theta' must be specified, as in rnegbin(10, mu=6, theta=2).")
    mu, theta = _recycled(n, mu=n if mu is None else mu, theta=theta)
    return _counts(_drawn(gamma_mixed, theta > 0, np.where(mu < 0, np.inf, mu), theta))
