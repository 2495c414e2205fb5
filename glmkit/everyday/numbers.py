"""pretty(), scale() and mvrnorm()."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.linalg import eigh

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Numbers
from glmkit.draws.stream import drawing
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.unnamed import is_unnamed, unnamed_axis
from glmkit.rbase.arguments import numeric

_ROUND_STEPS = {1.4: 1, 2.8: 2, 7: 5, np.inf: 10}  # for a wanted step up to each of these
_ROUNDING = 1e-7  # of a step
_MOST_STEPS = 1_000_000
_NEGATIVE = 1e-6  # an eigenvalue, relative to the largest, that is more than rounding


def _step_around(value: float) -> float:
    """Where all values are the same. It is fitted to R's answers from 0.03 to 10,000."""
    size = abs(value) or 1
    return 0.75 * min(size, 9 + size / 10)


@public
def pretty(x: Numbers, n: int = 5) -> Array:
    """About `n` equal steps between round numbers that cover some values.

    Parameters
    ----------
    x : list or array
    n : int

    Examples
    --------
    >>> pretty([3, 97]).tolist()
    [0.0, 20.0, 40.0, 60.0, 80.0, 100.0]
    """
    values = numeric(x, "x")
    values = values[np.isfinite(values)]
    count = max(int(checks.number("n", n, 0, closed=True)), 1)
    if count > _MOST_STEPS:
        raise GlmkitError(f"'n' is {count:,}, and the most is {_MOST_STEPS:,}.")
    if not len(values):
        return values
    wanted = np.ptp(values) / count or _step_around(values[0])
    power = math.floor(math.log10(wanted))
    digit = next(step for most, step in _ROUND_STEPS.items() if wanted / 10.0**power <= most)
    step = digit * 10.0**power
    first = math.floor(values.min() / step + _ROUNDING)
    last = math.ceil(values.max() / step - _ROUNDING)
    if first == last:  # one value, and a round one: its step lies toward zero
        first, last = (first, last + 1) if first < 0 else (first - 1, last)
    multiples = digit * np.arange(first, last + 1, dtype=float)
    # Dividing by a whole power of ten gives 0.3, where multiplying by 0.1 would not.
    return multiples * 10.0**power if power >= 0 else multiples / 10.0**-power


def _by_column(given: Any, name: str, usual: Array, neutral: float) -> Any:
    if isinstance(given, bool | np.bool_):
        return usual if given else neutral
    values = numeric(given, name)
    if len(values) != len(usual):
        raise GlmkitError(f"'{name}' has {len(values)} numbers for {len(usual)} columns.")
    return values


@public
def scale(x: Any, center: bool | Numbers = True, scale: bool | Numbers = True) -> Any:
    """Centre each column, and then divide it by its root mean square. Gaps are skipped.

    Parameters
    ----------
    x : vector, matrix or data frame
    center, scale : bool, or a number for each column

    Returns
    -------
    Series, DataFrame or array
        Shaped and labelled as `x` is.

    Examples
    --------
    >>> scale([1, 2, 3]).tolist()
    [-1.0, 0.0, 1.0]
    """
    table = pd.DataFrame(x if np.ndim(x) else [x])
    values = np.column_stack([numeric(column, str(name)) for name, column in table.items()])
    counts = np.count_nonzero(~np.isnan(values), axis=0)
    values = values - _by_column(center, "center", np.nansum(values, axis=0) / counts, 0)
    spreads = np.sqrt(np.nansum(values**2, axis=0) / np.maximum(counts - 1, 1))
    values = values / _by_column(scale, "scale", spreads, 1)
    if isinstance(x, pd.DataFrame):
        return Matrix(values, x.index, x.columns)
    if isinstance(x, pd.Series):
        return x._constructor(values[:, 0], x.index, name=x.name)
    return values if np.ndim(x) == 2 else values[:, 0]


def _standardised(normals: Array) -> Array:
    """Columns whose sample means are exactly 0, and whose sample covariance is exactly I."""
    if len(normals) <= normals.shape[1]:
        raise GlmkitError(f"empirical=True needs more than {normals.shape[1]} draws.")
    centred = normals - normals.mean(axis=0)
    rotated = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    return rotated / rotated.std(axis=0, ddof=1)


@public
def mvrnorm(n: int = 1, mu: Any = None, Sigma: Any = None, empirical: bool = False) -> Any:
    """Draw from a multivariate normal distribution, as MASS does.

    Parameters
    ----------
    n : int
    mu : vector
    Sigma : matrix
    empirical : bool
        Whether `mu` and `Sigma` are to be those of the sample itself.

    Returns
    -------
    array, DataFrame or Series
        A row for each draw, or one vector if `n` is 1. It is labelled if `mu` or `Sigma` is.

    Examples
    --------
    >>> mvrnorm(5, [0, 10], [[4, 1], [1, 1]], empirical=True).mean(axis=0).round(8) + 0
    array([ 0., 10.])
    """
    mu = Vector(mu) if isinstance(mu, Mapping) else mu
    means = numeric(mu, "mu")
    covariance = np.atleast_2d(np.asarray(Sigma, dtype=float))
    if covariance.shape != (len(means),) * 2 or not np.isfinite(covariance).all():
        raise GlmkitError(f"'Sigma' must be a finite square of side {len(means)}, as 'mu' is long.")
    variances, axes = eigh(covariance, driver="evr")  # whose signs are those of R's eigen()
    is_symmetric = np.abs(covariance - covariance.T).max() <= _NEGATIVE * abs(variances[-1])
    if not is_symmetric or variances[0] < -_NEGATIVE * abs(variances[-1]):
        raise GlmkitError("'Sigma' is not symmetric and positive definite.")
    count = checks.whole("n", n, 1)
    with drawing() as stream:
        normals = stream.normals(count * len(means)).reshape(len(means), count).T
    normals = _standardised(normals) if empirical else normals
    draws = means + (normals * np.sqrt(variances[::-1].clip(min=0))) @ axes[:, ::-1].T

    labelled = (x.index for x in (mu, Sigma) if isinstance(x, Vector | pd.DataFrame))
    names = next((labels for labels in labelled if not is_unnamed(labels)), None)
    if names is None:
        return draws[0] if count == 1 else draws
    return Vector(draws[0], names) if count == 1 else Matrix(draws, unnamed_axis(count, 0), names)
