"""Points and lines in R's styles."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.types import Array
from glmkit.plots import canvas, current
from glmkit.plots.mathematics import label_text
from glmkit.plots.style import FILLED_BY_BG, SOLID, Style, marker_of

_AREA = 28  # of a point, in square points
_SMALLER = {18: 0.75, 20: 0.45, ".": 0.04}  # symbols, by area
_MOST_NAMES, _ROOM = 30, 90  # on an axis; and the letters that fit across a figure
_STROKES = (3, 4, 8)  # symbols that are only lines


def symbols(ax: Any, x: Array, y: Array, pch: Any, looks: Sequence[Array]) -> Any:
    """Points of one symbol. `looks` has the colour, background, size and width of each."""
    colours, backgrounds, sizes, widths = looks
    is_solid = pch in SOLID or isinstance(pch, str)
    faces = (
        colours if is_solid or pch in _STROKES else backgrounds if pch in FILLED_BY_BG else "none"
    )
    edges = {} if pch in _STROKES else {"edgecolors": "none" if is_solid else colours}
    areas = _AREA * _SMALLER.get(pch, 1.6 if isinstance(pch, str) else 1) * sizes**2
    marker = marker_of(pch)
    return ax.scatter(
        x, y, areas, marker=marker, facecolors=faces, linewidths=0.8 * widths, zorder=2, **edges
    )


def looks_of(style: Style, count: int) -> list[Array]:
    return [style.each(name, count) for name in ("col", "bg", "cex", "lwd")]


def points(ax: Any, x: Array, y: Array, style: Style) -> None:
    codes, kinds = pd.factorize(pd.Series(style.each("pch", len(x)), dtype=object))
    looks = looks_of(style, len(x))
    is_uniform = all(len(style.get(name, "1")) == 1 for name in ("col", "bg", "cex", "pch"))
    is_opaque = bool((looks[0][:1, 3] == 1).all())
    shown = canvas.thinned(x, y) if is_uniform and is_opaque else np.arange(len(x))
    for code, pch in enumerate(kinds):
        own = shown[codes[shown] == code]
        symbols(ax, x[own], y[own], pch, [look[own] for look in looks])


def segments(ax: Any, ends: Sequence[Array], style: Style) -> None:
    """From (x0, y0) to (x1, y1), each in its own colour, width and dashes."""
    from matplotlib.collections import LineCollection

    pairs = np.column_stack(ends).reshape(-1, 2, 2)
    colours, widths = style.each("col", len(pairs)), style.each("lwd", len(pairs))
    dashes = style.each("lty", len(pairs))
    for kind in filter(None, dict.fromkeys(dashes)):
        own = np.array([x == kind for x in dashes])
        looks = {"colors": colours[own], "linewidths": widths[own], "linestyles": [kind]}
        ax.add_collection(LineCollection(list(pairs[own]), **looks), autolim=False)


def series(ax: Any, x: Array, y: Array, style: Style) -> None:
    """As its `type` asks."""
    kind = style["type"]
    if kind == "h":
        floor = min(ax.get_ylim()) if ax.get_yscale() == "log" else 0
        segments(ax, [x, np.full(len(x), floor), x, y], style)
    if kind in "lbosS":
        steps = {"s": "steps-post", "S": "steps-pre"}.get(kind, "default")
        ax.plot(x, y, drawstyle=steps, **style.line())
    if kind == "b":  # whose lines stop short of the points
        ax.scatter(x, y, 1.3 * _AREA * style.each("cex", len(x)) ** 2, "white", zorder=2)
    if kind in "pbo":
        points(ax, x, y, style)


@contextmanager
def framed(style: Style, x: Any, y: Any) -> Iterator[Any]:
    """A new panel whose limits hold these values or, under add=True, the current one."""
    if style.get("add"):
        with current.adding(style.get("ax")) as panel:
            yield panel
        return
    ranges = {"x": style.limits("x", x), "y": style.limits("y", y)}
    with canvas.panels(1, style.get("ax")) as (panel,):
        style.put_on(panel, **ranges)
        yield panel


def name_ticks(ax: Any, axis: str, places: Any, names: Sequence[Any], style: Style) -> None:
    """Unless the axis is hidden."""
    if style.get(f"{axis}axt") == "n" or not style.get("axes", True) or style.get("add"):
        return
    every = -(-len(names) // _MOST_NAMES) or 1
    texts = list(map(label_text, names))[::every]
    is_crowded = axis == "x" and sum(map(len, texts)) > _ROOM * ax.get_position().width
    slant = (
        {"rotation": 30, "ha": "right"} if is_crowded and style.get("las") not in ("2", "3") else {}
    )
    limits = {"xlim": ax.get_xlim(), "ylim": ax.get_ylim()}
    getattr(ax, f"set_{axis}ticks")(list(places)[::every], texts, usetex=False, **slant)
    ax.set(**limits)


def boxes(
    groups: Sequence[canvas.Box],
    names: Sequence[Any],
    style: Style,
    horizontal: bool,
    varwidth: bool,
) -> Any:
    """At 1, 2, 3 and so on. With `varwidth`, a box's width goes as the root of its count."""
    places, roots = np.arange(1, len(groups) + 1), np.sqrt([box.count for box in groups])
    halves = (
        0.4 * roots / roots.max() if varwidth else np.full(len(groups), 0.4 if groups[1:] else 0.2)
    )
    values = np.concatenate([np.append(box.stats, box.out) for box in groups])
    turn = slice(None, None, -1 if horizontal else 1)
    if horizontal:  # R's ylim is that of the values, wherever they run
        swapped = {"xlim": "ylim", "ylim": "xlim"}
        style = Style({swapped.get(name, name): value for name, value in style.items()})
    with framed(style, *[[0.5, len(groups) + 0.5], values][turn]) as ax:
        for j, (box, at, half) in enumerate(zip(groups, places, halves, strict=True)):
            own = style.of_series(j)
            edge, width = own.each("border", 1)[0], own.each("lwd", 1)[0]
            low, first, median, third, high = box.stats
            left, right = at - half, at + half
            corners = [left, right, right, left], [first, first, third, third]
            ax.fill(*corners[turn], facecolor=own["col"][0], edgecolor=edge, linewidth=width)
            draw = partial(ax.plot, color=edge, linewidth=width, solid_capstyle="butt")
            draw(*([left, right], [median, median])[turn], linewidth=3 * width)
            for hinge, end in ((first, low), (third, high)):
                draw(*([at, at], [hinge, end])[turn], linestyle="--")
                draw(*([at - half / 2, at + half / 2], [end, end])[turn])
            outliers = (np.full(len(box.out), float(at)), box.out)[turn]
            points(ax, outliers[0], outliers[1], Style(own, col=edge[None]))
        name_ticks(ax, "y" if horizontal else "x", places, names, style)
    return ax


def bars(ax: Any, sides: Sequence[Array], style: Style, horizontal: bool = False) -> Any:
    """From each one's left, right, bottom and top."""
    left, right, bottom, top = sides
    looks = {"color": style.each("col", len(left)), "edgecolor": style.each("border", len(left))}
    draw = ax.barh if horizontal else ax.bar
    return draw(left, top - bottom, right - left, bottom, align="edge", linewidth=0.8, **looks)
