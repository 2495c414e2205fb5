"""R's ways to make colours, and to part points that coincide."""

from __future__ import annotations

import colorsys
import math
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Numbers
from glmkit.draws.stream import drawing
from glmkit.plots.colours import colours_of, hex_of
from glmkit.printing.arrays import Strings
from glmkit.rbase.arguments import numeric


def _as_given(colours: list[str]) -> Any:
    return colours[0] if len(colours) == 1 else Strings(colours)


def _mixed(top: float, **channels: Any) -> list[str]:
    given = {name: numeric(x, name) / top for name, x in channels.items() if x is not None}
    for name, values in given.items():
        if not ((values >= 0) & (values <= 1)).all():
            raise GlmkitError(f"'{name}' must be from 0 to {top:g}, not {channels[name]!r}.")
    count = max(map(len, given.values()))
    return hex_of(np.column_stack([np.resize(values, count) for values in given.values()]))


@public
def rgb(
    red: Numbers,
    green: Numbers,
    blue: Numbers,
    alpha: Numbers | None = None,
    maxColorValue: float = 1,
) -> Any:
    """Colours from their red, green and blue.

    Parameters
    ----------
    red, green, blue, alpha : number or list
        From 0 to `maxColorValue`. `alpha` is the opacity.
    maxColorValue : float

    Examples
    --------
    >>> rgb(1, 0.5, 0, 0.2)
    '#FF800033'
    """
    top = checks.number("maxColorValue", maxColorValue, 0)
    return _as_given(_mixed(top, red=red, green=green, blue=blue, alpha=alpha))


@public
def gray(level: Numbers, alpha: Numbers | None = None) -> Any:
    """Greys. `grey` is the same function.

    Parameters
    ----------
    level : number or list
        From 0 for black to 1 for white.
    alpha : number or list, optional

    Examples
    --------
    >>> gray(0.25)
    '#404040'
    """
    return _as_given(_mixed(1, level=level, green=level, blue=level, alpha=alpha))


grey = gray


@public
def rainbow(n: int, alpha: Numbers | None = None) -> Strings:
    """Colours of evenly spaced hues.

    Parameters
    ----------
    n : int
    alpha : number, optional

    Examples
    --------
    >>> rainbow(3)
    [1] "#FF0000" "#00FF00" "#0000FF"
    """
    count = checks.whole("n", n, 1)
    red, green, blue = np.transpose([colorsys.hsv_to_rgb(j / count, 1, 1) for j in range(count)])
    return Strings(_mixed(1, red=red, green=green, blue=blue, alpha=alpha))


@public
def adjustcolor(col: Any, alpha_f: float = 1) -> Any:
    """Make colours more transparent.

    Parameters
    ----------
    col : colours
    alpha_f : float
        What their opacity is multiplied by.

    Examples
    --------
    >>> adjustcolor("green", 0.5)
    '#00FF0080'
    """
    factors = [1, 1, 1, checks.number("alpha_f", alpha_f, 0, closed=True)]
    return _as_given(hex_of((colours_of(col) * factors).clip(max=1)))


def _least_gap(x: Array, spread: float) -> float:
    """Between values that differ in the range's first four digits."""
    distinct = np.unique(np.round(x, 3 - math.floor(math.log10(spread))))
    return float(
        np.diff(distinct).min() if len(distinct) > 1 else abs(distinct[0]) / 10 or spread / 10
    )


@public
def jitter(x: Numbers, factor: float = 1, amount: float | None = None) -> Array:
    """Add a little uniform noise, with R's draws.

    Parameters
    ----------
    x : vector
    factor : float
        The noise reaches `factor / 5` of the least gap between values.
    amount : float, optional
        Or else this far. With 0 it is `factor / 50` of the range.

    Examples
    --------
    >>> set_seed(1)
    >>> jitter([0, 1]).round(3).tolist()
    [-0.094, 0.949]
    """
    values = numeric(x, "x")
    known = values[np.isfinite(values)]
    if not len(known):
        return values
    spread, factor = np.ptp(known) or abs(known[0]) or 1, checks.number("factor", factor)
    if amount is None:
        amount = factor / 5 * _least_gap(known, spread)
    reach = checks.number("amount", amount) or factor * spread / 50
    with drawing() as stream:
        return values + reach * (2 * stream.uniforms(len(values)) - 1)
