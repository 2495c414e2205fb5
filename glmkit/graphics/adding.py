"""Points, lines and shapes that are added to the current plot."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array, Data, ForEachRow, Numbers
from glmkit.formulas.columns import as_value
from glmkit.model.model import Model
from glmkit.plots import current, marks
from glmkit.plots.plotted import looks_of_subset, pair_of, places_of
from glmkit.plots.style import STYLE, Style
from glmkit.printing.labelled import OneWayTable
from glmkit.rbase.arguments import numeric

_POINTS_TO_AN_INCH = 72


def coordinates(x: Any, y: Any = None, data: Any = None, subset: Any = None) -> list[Array]:
    if y is None and isinstance(x, OneWayTable):  # at its levels' values, as plot() draws it
        x, y = pd.to_numeric(x.index, errors="coerce").to_numpy(), x.to_numpy()
        x = np.arange(1, len(y) + 1) if np.isnan(x).any() else x
    return [places_of(variable.value) for variable in pair_of(x, y, data, subset)]


def recycled(**given: Any) -> list[Array]:
    values = [
        places_of(as_value(np.ravel(x) if np.ndim(x) > 1 else x, k)) for k, x in given.items()
    ]
    count = max(map(len, values)) if all(map(len, values)) else 0
    return [np.resize(x, count) for x in values]


def _add_series(x: Any, y: Any, data: Any, subset: Any, given: dict[str, Any], usual: str) -> None:
    ends = coordinates(x, y, data, subset)
    given = looks_of_subset(given, x, y if data is None else data, subset)
    is_table = y is None and isinstance(x, OneWayTable)  # which plot() too draws as spikes
    style = Style.of(given, **({"type": "h", "lwd": 2} if is_table else {"type": usual}))
    with current.adding(style.get("ax")) as ax:
        marks.series(ax, ends[0], ends[1], style)


@public
@passes_on(STYLE)
def lines(
    x: Any, y: Any = None, data: Data | None = None, subset: ForEachRow | None = None, **style: Any
) -> None:
    """Join some points on the current plot, in their order. A gap breaks the line.

    Parameters
    ----------
    x, y : vectors
        Or as `x` alone: one vector, two columns, a formula, or a result with `.x` and `.y`.
    data, subset : optional
        For a formula.
    **style
        R's graphical arguments, such as `col`, `lty` and `lwd`.

    Examples
    --------
    >>> ax = plot([1, 2, 3], [2, 4, 3])
    >>> lines([1, 3], [2, 3], col="red", lty=2)
    """
    _add_series(x, y, data, subset, style, "l")


@public
@passes_on(STYLE)
def points(
    x: Any, y: Any = None, data: Data | None = None, subset: ForEachRow | None = None, **style: Any
) -> None:
    """Add points to the current plot.

    Parameters
    ----------
    x, y, data, subset, **style
        As in `lines`.

    Examples
    --------
    >>> ax = plot([1, 2, 3], [2, 4, 3])
    >>> points(2, 3, pch=19)
    """
    _add_series(x, y, data, subset, style, "p")


def _intercept_and_slope(given: Any) -> Array:
    """A model with no intercept passes through the origin, and one with no slope is flat."""
    values = numeric(given.parameters.estimates if isinstance(given, Model) else given, "a")
    if isinstance(given, Model) and len(values) == 1:
        is_flat = given.parameters.names == ("(Intercept)",)
        return np.append(values, 0) if is_flat else np.append(0, values)
    if isinstance(given, Model) and given.parameters.names[0] != "(Intercept)":
        values = np.append(0, values)
    if len(values) != 2:
        raise GlmkitError(
            f"A line needs an intercept and one slope, and there are {len(values)} coefficients. "
            "Give a= and b=, or draw predictions by lines()."
        )
    return values


@public
@passes_on(STYLE)
def abline(
    a: Any = None,
    b: Any = None,
    h: Numbers | None = None,
    v: Numbers | None = None,
    coef: Any = None,
    reg: Any = None,
    **style: Any,
) -> None:
    """Add straight lines across the current plot.

    Parameters
    ----------
    a, b : number, optional
        The intercept and the slope. `a`, `coef` or `reg` may hold both, or be a model with one
        slope. On a logarithmic axis they are those of the common logs.
    h, v : number or list, optional
        The places of level and upright lines.
    coef, reg : optional
    **style
        As in `lines`.

    Examples
    --------
    >>> trees = datasets.load("trees")
    >>> ax = plot("Volume ~ Girth", trees)
    >>> abline(lm("Volume ~ Girth", trees), col=2)
    """
    looks, both = Style.of(style), next((x for x in (coef, reg, a) if x is not None), None)
    line = None
    if both is not None:
        line = _intercept_and_slope(both if b is None else np.append(both, b))
        if not np.isfinite(line).all():
            raise GlmkitError(f"'a' and 'b' must be finite, and they are {line.tolist()}.")
    level, upright = (
        recycled(**{name: [] if x is None else x})[0] for name, x in (("h", h), ("v", v))
    )
    with current.adding(looks.get("ax")) as ax:
        if line is not None:
            ends = np.array(ax.get_xlim())
            heights = line[0] + line[1] * (np.log10(ends) if ax.get_xscale() == "log" else ends)
            ax.plot(ends, 10**heights if ax.get_yscale() == "log" else heights, **looks.line())
        across = [*((ax.axhline, y) for y in level), *((ax.axvline, x) for x in upright)]
        for j, (draw, place) in enumerate(across):
            draw(place, **looks.line(j))


def _ends(x0: Any, y0: Any, x1: Any, y1: Any) -> list[Array]:
    if x1 is None and y1 is None:
        raise GlmkitError("one of 'x1' and 'y1' must be given.")
    return recycled(x0=x0, y0=y0, x1=x0 if x1 is None else x1, y1=y0 if y1 is None else y1)


@public
@passes_on(STYLE)
def segments(
    x0: Numbers, y0: Numbers, x1: Numbers | None = None, y1: Numbers | None = None, **style: Any
) -> None:
    """Add lines between pairs of points.

    Parameters
    ----------
    x0, y0, x1, y1 : number or list
        From, and to. `x1` or `y1` may be left as it was.
    **style
        As in `lines`, recycled over the lines.

    Examples
    --------
    >>> ax = plot([1, 2], [2, 4], ylim=[0, 5])
    >>> segments([1, 2], [1, 3], y1=[3, 5])
    """
    ends, looks = _ends(x0, y0, x1, y1), Style.of(style)
    with current.adding(looks.get("ax")) as ax:
        marks.segments(ax, ends, looks)


@public
@passes_on(STYLE)
def arrows(
    x0: Numbers,
    y0: Numbers,
    x1: Numbers | None = None,
    y1: Numbers | None = None,
    length: float = 0.25,
    angle: float = 30,
    code: int = 2,
    **style: Any,
) -> None:
    """Add arrows between pairs of points. With ``angle=90, code=3`` they are error bars.

    Parameters
    ----------
    x0, y0, x1, y1, **style
        As in `segments`.
    length : float
        Of the edges of a head, in inches.
    angle : float
        Between those and the shaft, in degrees.
    code : {1, 2, 3}
        A head at the start, at the end, or at both.

    Examples
    --------
    >>> ax = plot([1, 2], [2, 4], ylim=[0, 5])
    >>> arrows([1, 2], [1, 3], y1=[3, 5], length=0.05, angle=90, code=3)
    """
    from matplotlib.patches import ArrowStyle, FancyArrowPatch

    ends, looks = _ends(x0, y0, x1, y1), Style.of(style)
    shape = ("-", "<-", "->", "<->")[int(checks.choice("code", str(code), ["0", "1", "2", "3"]))]
    edge = _POINTS_TO_AN_INCH * checks.number("length", length, 0, closed=True)
    radians = np.radians(checks.number("angle", angle))
    head = {"head_length": edge * np.cos(radians), "head_width": edge * np.sin(radians)}
    kind = ArrowStyle(shape, **head) if edge else ArrowStyle("-")
    with current.adding(looks.get("ax")) as ax:
        for j, pair in enumerate(np.column_stack(ends).reshape(-1, 2, 2)):
            if np.isfinite(pair).all() and np.ptp(pair, axis=0).any():
                ax.add_patch(
                    FancyArrowPatch(*pair, arrowstyle=kind, shrinkA=0, shrinkB=0, **looks.line(j))
                )


@public
@passes_on(STYLE)
def polygon(x: Any, y: Any = None, **style: Any) -> None:
    """Add a closed shape, such as a band. Gaps part one shape from the next.

    Parameters
    ----------
    x, y
        As in `lines`.
    **style
        `col` fills it, and `border` outlines it.

    Examples
    --------
    >>> ax = plot([1, 2], [2, 4])
    >>> polygon([1, 2, 2, 1], [2, 3, 4, 3], col="gray90", border=np.nan)
    """
    corners, looks = np.column_stack(coordinates(x, y)), Style.of(style, col=np.nan)
    is_gap = ~np.isfinite(corners).all(axis=1)
    shapes = (corners[(np.cumsum(is_gap) == k) & ~is_gap] for k in range(is_gap.sum() + 1))
    with current.adding(looks.get("ax")) as ax:
        for j, shape in enumerate(filter(len, shapes)):
            line = looks.line(j)
            edge = looks.each("border", j + 1)[j]
            # As in R, what is drawn later covers what is there.
            ax.fill(*shape.T, facecolor=line.pop("color"), edgecolor=edge, zorder=2, **line)


@public
@passes_on(STYLE)
def rug(x: Numbers, ticksize: float = 0.03, side: int = 1, **style: Any) -> None:
    """Mark each value on an edge of the current plot.

    Parameters
    ----------
    x : vector
    ticksize : float
        As a share of the plot.
    side : {1, 2, 3, 4}
        The bottom, left, top or right.
    **style
        As in `lines`.

    Examples
    --------
    >>> ax = plot([1, 2, 3], [2, 4, 3])
    >>> rug([1.5, 2.5])
    """
    (places,), looks, side = recycled(x=x), Style.of(style, lwd=0.5), side_of(side)
    size = checks.number("ticksize", ticksize)
    ends = (0, size) if side < 3 else (1, 1 - size)
    lines = {"colors": looks.each("col", len(places)), "linewidths": looks["lwd"][0]}
    with current.adding(looks.get("ax")) as ax:
        if side % 2:
            ax.vlines(places, *ends, transform=ax.get_xaxis_transform(), **lines)
        else:
            ax.hlines(places, *ends, transform=ax.get_yaxis_transform(), **lines)


def side_of(given: Any, name: str = "side") -> int:
    if given not in (1, 2, 3, 4):
        raise GlmkitError(
            f"'{name}' must be 1, 2, 3 or 4 for below, left, above or right, not {given!r}."
        )
    return int(given)
