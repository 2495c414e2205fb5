"""Normal Q-Q plots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array
from glmkit.formulas.columns import as_value
from glmkit.formulas.values import numbers
from glmkit.generics.checks.quantile_residuals import QuantileResiduals
from glmkit.plots import canvas, current
from glmkit.plots.restyling import styled
from glmkit.plots.style import STYLE, Style

_LINE = "qqline"


def draw_quantiles(
    ax: Any,
    values: Array,
    labels: Sequence[Any],
    named: int,
    half: bool = False,
    standard: bool = False,
) -> None:
    """Values against normal scores, with a line through the quartiles or the `standard` one."""
    values = np.abs(values) if half else values
    order = np.flatnonzero(np.isfinite(values))
    order = order[np.argsort(values[order])]
    n, scores = len(order), np.full(len(values), np.nan)
    shift = 3 / 8 if n <= 10 else 0.5

    def score(share: Array) -> Array:
        return special.ndtri((1 + share) / 2 if half else share)

    scores[order] = score((np.arange(1, n + 1) - shift) / (n + 1 - 2 * shift))
    canvas.points(ax, scores, values)
    if n:
        x = score(np.array([0.25, 0.75]))
        y = np.quantile(values[order], [0.25, 0.75])
        y = x if standard else y
        ax.axline((x[0], y[0]), (x[1], y[1]), gid=_LINE, **canvas.GUIDE)
    canvas.label_extremes(ax, scores, values, np.abs(values), labels, named)
    ax.set_xlabel("Theoretical Quantiles")


@styled
@public
def qqnorm(y: Any, ax: Any = None, id_n: int = 3) -> Any:
    """A normal Q-Q plot, with a line through the quartiles.

    Quantile residuals get the line y = x, since a line fitted to them would hide overdispersion.

    Parameters
    ----------
    y : vector
        Such as ``qresid(m)``.
    ax : Axes, optional
    id_n : int
        How many of the most extreme values to label.

    Returns
    -------
    Axes

    Examples
    --------
    >>> m = glm("y ~ width", family=binomial, data=datasets.load("crabs"))
    >>> qqnorm(qresid(m, seed=1)).get_title()
    'Normal Q-Q Plot'
    """
    values = numbers(as_value(y, "y"))
    if not np.isfinite(values).any():
        raise GlmkitError("y is empty or has only NAs.")
    with canvas.panels(1, ax) as (axes,):
        labels = y.index if hasattr(y, "iloc") else range(len(values))
        draw_quantiles(axes, values, labels, id_n, standard=isinstance(y, QuantileResiduals))
        axes.set(title="Normal Q-Q Plot", ylabel="Sample Quantiles")
    return axes


@public
@passes_on(STYLE)
def qqline(y: Any, ax: Any = None, **style: Any) -> Any:
    """Draw the line through the quartiles, in place of the one that `qqnorm` drew.

    Parameters
    ----------
    y : list, array or Series
    ax : Axes, optional
        By default, the current ones.

    Examples
    --------
    >>> ax = qqnorm([1, 2, 4, 8])
    >>> len(qqline([1, 2, 4, 8]).lines)
    1
    """
    looks, quartiles = Style.of(style).line(), np.array([0.25, 0.75])
    heights = np.nanquantile(numbers(as_value(y, "y")), quartiles)
    with current.adding(ax) as axes:
        for line in [line for line in axes.lines if line.get_gid() == _LINE]:
            line.remove()
        axes.axline(*zip(special.ndtri(quartiles), heights, strict=True), gid=_LINE, **looks)
    return axes


@styled
@public
def halfnorm(
    x: Any, nlab: int = 2, labs: Any = None, ylab: str = "Sorted Data", ax: Any = None
) -> Any:
    """Faraway's half-normal plot: sorted |x| against qnorm((n + i) / (2n + 1)).

    Parameters
    ----------
    x : list, array or Series
    nlab : int
        How many of the largest to label.
    labs : list, optional
        By default a Series' labels, else 1, 2, 3 ...
    ylab : str
    ax : Axes, optional

    Examples
    --------
    >>> [text.get_text() for text in halfnorm([1, -9, 2], nlab=1).texts]
    ['2']
    """
    sizes = np.abs(numbers(as_value(x, "x")))
    labels = list(
        labs if labs is not None else x.index if hasattr(x, "iloc") else range(1, len(sizes) + 1)
    )
    if len(labels) != len(sizes):
        raise GlmkitError(f"'labs' has {len(labels)} labels for {len(sizes)} values.")
    n = np.count_nonzero(~np.isnan(sizes))
    scores = np.full(len(sizes), np.nan)
    scores[np.argsort(sizes)[:n]] = special.ndtri((n + np.arange(1, n + 1)) / (2 * n + 1))
    with canvas.panels(1, ax) as (axes,):
        canvas.points(axes, scores, sizes)
        canvas.label_extremes(axes, scores, sizes, sizes, labels, checks.whole("nlab", nlab))
        axes.set(xlabel="Half-normal quantiles", ylabel=canvas.plain(ylab))
    return axes
