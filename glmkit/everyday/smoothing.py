"""A kernel density, and loess."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Numbers
from glmkit.generics.summary import summary
from glmkit.printing.reports import Report
from glmkit.rbase.arguments import numeric
from glmkit.rbase.lowess import Smooth

_LEAST_GRID = 512
_MOST_POINTS = 1_000_000
_REACH = 4  # bandwidths, by which the grid goes past its ends


@dataclass(frozen=True, repr=False, eq=False)
class Density(Report):
    x: Array
    y: Array
    bw: float
    n: int
    _name: str

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"x": self.x, "y": self.y})

    def _text(self) -> str:
        opening = f"\nData: {self._name} ({self.n} obs.);\tBandwidth 'bw' = {self.bw:.4g}\n"
        return f"{opening}\n{summary(self.to_frame())!r}"


def _silverman(x: Array) -> float:
    """0.9 min(sd, IQR / 1.34) n^-1/5 (Silverman 1986, equation 3.31), with no spread of 0."""
    if len(x) < 2:
        raise GlmkitError("need at least 2 points to select a bandwidth automatically. Give bw=.")
    deviation = float(np.std(x, ddof=1))
    spread = min(deviation, np.ptp(np.quantile(x, [0.25, 0.75])) / 1.34)
    return float(0.9 * (spread or deviation or abs(x[0]) or 1) * len(x) ** -0.2)


def _binned(x: Array, grid: Array) -> Array:
    """Each value is shared between the two points beside it, the nearer getting more."""
    places = (x - grid[0]) / (grid[1] - grid[0]) + 1
    places = places[(places >= 0) & (places < len(grid) + 1)]
    below, size = places.astype(int), len(grid) + 2
    shares = places - below
    return (np.bincount(below, 1 - shares, size) + np.bincount(below + 1, shares, size))[1:-1]


@public
def density(
    x: Numbers,
    bw: float | str = "nrd0",
    adjust: float = 1,
    n: int = 512,
    from_: float | None = None,
    to: float | None = None,
    cut: float = 3,
    na_rm: bool = False,
) -> Density:
    """Estimate a density with a normal kernel. `plot` and `lines` draw the result.

    Parameters
    ----------
    x : list or array
    bw : number or "nrd0"
        The kernel's standard deviation, by default from Silverman's rule.
    adjust : float
        A multiple of it.
    n : int
        The number of points.
    from_, to : float, optional
        Their ends, by default `cut` bandwidths beyond the data.
    cut : float
    na_rm : bool
        Whether to leave gaps out.

    Returns
    -------
    Density
        With the fields `x`, `y`, `bw` and `n`.

    Examples
    --------
    >>> round(density(datasets.load("crabs")["width"]).bw, 4)
    0.6709
    """
    from scipy.signal import fftconvolve

    values = numeric(x, "x")
    if np.isnan(values).any() and not na_rm:
        raise GlmkitError("'x' contains missing values. Add na_rm=True.")
    count = np.count_nonzero(~np.isnan(values))
    values = values[np.isfinite(values)]
    if not len(values):
        raise GlmkitError("'x' has no finite value.")
    if isinstance(bw, str):
        checks.choice("bw", bw.lower(), ["nrd0"])
        bw = _silverman(values)
    width = checks.number("bw", bw, 0) * checks.number("adjust", adjust, 0)
    beyond = checks.number("cut", cut) * width
    low = values.min() - beyond if from_ is None else checks.number("from_", from_)
    high = values.max() + beyond if to is None else checks.number("to", to, low)
    if checks.whole("n", n, 1) > _MOST_POINTS:
        raise GlmkitError(f"'n' is {n:,}, and the most is {_MOST_POINTS:,}.")

    size = max(_LEAST_GRID, 2 ** math.ceil(math.log2(n)))
    grid, step = np.linspace(low - _REACH * width, high + _REACH * width, size, retstep=True)
    distances = step * np.arange(1 - size, size) / width
    kernel = np.exp(-(distances**2) / 2) / (np.sqrt(2 * np.pi) * width)
    heights = fftconvolve(_binned(values, grid) / count, kernel, "valid").clip(min=0)
    points = np.linspace(low, high, int(n))
    name = getattr(x, "name", None) or Caller().name_of(x, "x")
    return Density(points, np.interp(points, grid, heights), width, int(count), str(name))


def loess_fit(x: Array, y: Array, at: Array, with_errors: bool, **settings: Any) -> Any:
    """scikit-misc's prediction, under the settings that give R's digits."""
    try:
        from skmisc.loess import loess
    except ImportError:
        raise GlmkitError('Loess needs an extra: pip install "glmkit[loess]".') from None
    if len(np.unique(x)) < 3:
        raise GlmkitError(f"Loess needs three or more values of x, and there are {len(set(x))}.")
    try:
        fit = loess(x, y, trace_hat="exact", iterations=3, **settings)
        fit.fit()
        return fit.predict(at, stderror=with_errors)
    except ValueError as error:
        raise GlmkitError(f"Loess failed ({error}). Give a larger span, or use lowess().") from None


@public
def loess_smooth(
    x: Numbers,
    y: Numbers,
    span: float = 2 / 3,
    degree: int = 1,
    family: str = "symmetric",
    evaluation: int = 50,
) -> Smooth:
    """Smooth a scatter plot by loess. It needs ``glmkit[loess]``.

    Parameters
    ----------
    x, y : list or array
    span : float
        The share of the points in each local fit.
    degree : {0, 1, 2}
    family : {"symmetric", "gaussian"}
        The first resists outliers.
    evaluation : int
        The number of points, evenly spaced.

    Returns
    -------
    tuple
        Of `x` and `y`, as from `lowess`.

    Examples
    --------
    >>> trees = datasets.load("trees")
    >>> loess_smooth(trees["Girth"], trees["Volume"], evaluation=3).x.tolist()
    [8.3, 14.450000000000001, 20.6]
    """
    across, up = numeric(x, "x"), numeric(y, "y")
    if len(across) != len(up):
        raise GlmkitError(f"'x' and 'y' lengths differ: {len(across)} and {len(up)}.")
    known = np.isfinite(across + up)
    across, up = across[known], up[known]
    settings = {
        "span": checks.number("span", span, 0),
        "degree": int(checks.choice("degree", str(degree), ["0", "1", "2"])),
        "family": checks.choice("family", family, ["symmetric", "gaussian"]),
    }
    ends = across.min(initial=np.inf), across.max(initial=-np.inf)
    at = np.linspace(*ends, checks.whole("evaluation", evaluation, 1))
    return Smooth(at, np.array(loess_fit(across, up, at, False, **settings).values))
