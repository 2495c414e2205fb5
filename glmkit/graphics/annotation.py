"""Words, axes and keys that are added to the current plot."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.base.types import Data, Numbers
from glmkit.everyday.numbers import pretty
from glmkit.formulas.terms import Formula
from glmkit.graphics.adding import coordinates, recycled, side_of
from glmkit.plots import current, marks
from glmkit.plots.mathematics import Expression, label_text
from glmkit.plots.style import STYLE, Style
from glmkit.rbase.arguments import numeric

_FONT_SIZE, _LINE_HEIGHT = 10, 14  # points
_SIDES = ("bottom", "left", "top", "right")
# For each side: the way outward, and how text that lies that way is aligned.
_OUTWARD: dict[int | None, Any] = {1: (0, -1), 2: (-1, 0), 3: (0, 1), 4: (1, 0)}
_ALIGNED: dict[int | None, tuple[str, str]] = {
    1: ("center", "top"),
    2: ("right", "center"),
    3: ("center", "bottom"),
    4: ("left", "center"),
}
_CORNERS = {
    **{f"top{side}": f"upper {side}" for side in ("left", "right")},
    **{f"bottom{side}": f"lower {side}" for side in ("left", "right")},
    **{side: f"center {side}" for side in ("left", "right")},
    "top": "upper center",
    "bottom": "lower center",
    "center": "center",
}
_LOOKS_OF_A_KEY = (
    "x_intersp",
    "y_intersp",
    "seg_len",
    "merge",
    "box_lty",
    "box_col",
    "box_lwd",
    "text_font",
    "title_col",
    "title_adj",
    "xjust",
    "yjust",
    "text_width",
)


@public
def expression(*source: str) -> Expression | list[Expression]:
    """A label of mathematics, in R's notation.

    Parameters
    ----------
    *source : str
        With Greek letters, ``[ ]``, ``^``, operators, `paste`, `hat`, `bar`, `frac` and `sqrt`.
        Several give a list, as for a legend.

    Examples
    --------
    >>> ax = plot([1, 2], [2, 4], ylab=expression("hat(beta)[1]"))
    """
    labels = [Expression(str(each)) for each in source]
    for label in labels:
        label_text(label)  # so that a slip is reported here
    return labels[0] if len(labels) == 1 else labels


def _texts(labels: Any) -> list[str]:
    return list(map(label_text, labels if pd.api.types.is_list_like(labels) else [labels]))


def _fonts(style: Style, count: int) -> Iterator[dict[str, Any]]:
    for colour, size in zip(style.each("col", count), style.each("cex", count), strict=True):
        yield {"color": colour, "fontsize": _FONT_SIZE * size, "usetex": False}


def _by_share(share: float, names: str) -> str:
    return names.split()[int(np.digitize(share, [0.25, 0.75]))]


@public
@passes_on(STYLE)
def text(
    x: Any,
    y: Any = None,
    labels: Any = None,
    adj: Numbers | None = None,
    pos: Numbers | None = None,
    offset: float = 0.5,
    srt: float = 0,
    data: Data | None = None,
    **style: Any,
) -> None:
    """Write at some points of the current plot.

    Parameters
    ----------
    x, y, data
        As in `lines`.
    labels : text, numbers or expressions, optional
        By default the points' numbers.
    adj : number or pair, optional
        The part of the text that is at the point, from 0 at its left and bottom to 1.
    pos : {1, 2, 3, 4} or list, optional
        Below, left of, above or right of the point.
    offset : float
        How far, in letters.
    srt : float
        A rotation, in degrees.
    **style
        `col` and `cex`.

    Examples
    --------
    >>> ax = plot([1, 2], [2, 4])
    >>> text([1, 2], [2, 4], ["low", "high"], pos=[4, 2])
    """
    is_formula = isinstance(x, str | Formula)
    if labels is None and y is not None and not is_formula and np.asarray(y).dtype.kind in "OU":
        y, labels = None, y
    across, up = coordinates(x, y, data) if y is None or is_formula else recycled(x=x, y=y)
    words = _texts(range(1, len(across) + 1) if labels is None else labels)
    sides = [None] if pos is None else [side_of(side, "pos") for side in np.ravel(pos)]
    shares = [*numeric([] if adj is None else adj, "adj"), 0.5, 0.5]
    usual = _by_share(shares[0], "left center right"), _by_share(shares[1], "bottom center top")
    looks = Style.of(style)
    each = zip(across, up, cycle(words), cycle(sides), _fonts(looks, len(across)))
    with current.adding(looks.get("ax")) as ax:
        for *point, word, side, font in each:
            shift = np.multiply(_OUTWARD.get(side, (0, 0)), offset * _FONT_SIZE)
            ha, va = _ALIGNED.get(side, usual)
            if np.isfinite(point).all():
                ax.annotate(
                    word,
                    point,
                    shift,
                    textcoords="offset points",
                    ha=ha,
                    va=va,
                    rotation=srt,
                    **font,
                )


@public
@passes_on(STYLE)
def mtext(
    text: Any,
    side: int = 3,
    line: float = 0,
    outer: bool = False,
    at: Numbers | None = None,
    adj: float | None = None,
    **style: Any,
) -> None:
    """Write in a margin of the current plot.

    Parameters
    ----------
    text : text or expression, or several
    side : {1, 2, 3, 4}
        The bottom, left, top or right.
    line : float
        How many lines out.
    outer : bool
        Whether it is for the whole figure.
    at : number or list, optional
        Places along the axis.
    adj : float, optional
        Or else a share of the way along it.
    **style
        `col` and `cex`.

    Examples
    --------
    >>> ax = plot([1, 2], [2, 4])
    >>> mtext("Fahrenheit", side=3)
    """
    side, words, looks = side_of(side), _texts(text), Style.of(style)
    places = numeric((0.5 if adj is None else adj) if at is None else at, "at")
    shift = np.multiply(_OUTWARD[side], (checks.number("line", line) + 0.2) * _LINE_HEIGHT)
    along, edge = "axes fraction" if at is None else "data", float(side > 2)
    ha, va = _ALIGNED[side]
    ha = _by_share(adj, "left center right") if side % 2 and adj is not None else ha
    turn = slice(None, None, 1 if side % 2 else -1)
    count = max(len(words), len(places))
    with current.adding(looks.get("ax")) as ax:
        for word, place, font in zip(cycle(words), cycle(places), _fonts(looks, count)):
            if outer:
                writers = {1: ax.figure.supxlabel, 3: ax.figure.suptitle}
                writers.get(side, ax.figure.supylabel)(word, **font)
                continue
            font |= {"ha": ha, "va": va, "rotation": 0 if side % 2 else 90}
            point, units = (place, edge)[turn], (along, "axes fraction")[turn]
            ax.annotate(word, point, shift, units, "offset points", annotation_clip=False, **font)


@public
@passes_on((*STYLE, "line", "adj"))
def title(
    main: Any = None,
    sub: Any = None,
    xlab: Any = None,
    ylab: Any = None,
    outer: bool = False,
    **style: Any,
) -> None:
    """Give the current plot its titles.

    Parameters
    ----------
    main, sub, xlab, ylab : text or expression, optional
    outer : bool
        Whether `main` is for the whole figure.
    **style
        `ax`.

    Examples
    --------
    >>> ax = plot([1, 2], [2, 4])
    >>> title("Growth", sub="In two weeks")
    """
    looks = Style.of(style, main=main, sub=sub, xlab=xlab, ylab=ylab)
    with current.adding(looks.get("ax")) as ax:
        if outer:
            ax.figure.suptitle(looks.pop("main", ""), usetex=False)
        looks.put_titles(ax)


@public
@passes_on((*STYLE, "line", "pos", "padj", "hadj"))
def axis(
    side: int, at: Numbers | None = None, labels: Any = True, tick: bool = True, **style: Any
) -> None:
    """Draw an axis of the current plot, with ticks of your own.

    Parameters
    ----------
    side : {1, 2, 3, 4}
        The bottom, left, top or right.
    at : list, optional
    labels : list or bool
    tick : bool
        Whether the tick marks show.
    **style
        `las`.

    Examples
    --------
    >>> ax = plot([1, 2], [2, 4], xaxt="n")
    >>> axis(1, at=[1, 2], labels=["before", "after"])
    """
    side, looks = side_of(side), Style.of(style)
    places = None if at is None else recycled(at=at)[0]
    words = None if isinstance(labels, bool | None) else _texts(labels)
    if words is not None and (places is None or len(words) != len(places)):
        raise GlmkitError(f"'at' needs a place for each of the {len(words)} labels.")
    name, edge = "x" if side % 2 else "y", _SIDES[side - 1]
    with current.adding(looks.get("ax")) as ax:
        ax.spines[edge].set_visible(True)
        owner = ax if side < 3 else getattr(ax, f"secondary_{name}axis")(edge)
        ticks = getattr(owner, f"{name}axis")
        if places is None:
            places = pretty(getattr(ax, f"get_{name}lim")())
        # A second call for one side adds to the first.
        added = vars(ax).setdefault("added_ticks", {}).setdefault(side, {})
        added.update(zip(places, words or [f"{place:.7g}" for place in places], strict=True))
        ticks.set_ticks(list(added), list(added.values()), usetex=False)
        ticks.set_tick_params(**{edge: tick, f"label{edge}": labels is not False})
        if side % 2 and looks.get("las") in ("2", "3"):
            ticks.set_tick_params(labelrotation=90)


@public
@passes_on(STYLE)
def box(**style: Any) -> None:
    """Draw the frame of the current plot.

    Parameters
    ----------
    **style
        As in `lines`.

    Examples
    --------
    >>> ax = plot([1, 2], [2, 4], axes=False)
    >>> box()
    """
    looks = Style.of(style, lwd=0.8)
    with current.adding(looks.get("ax")) as ax:
        ax.spines[:].set(visible=True, **looks.line())


@public
@passes_on(STYLE)
def grid(nx: float | None = None, ny: float | None = None, **style: Any) -> None:
    """Draw guide lines on the current plot.

    Parameters
    ----------
    nx, ny : int, optional
        The numbers of cells. By default the lines are at the ticks, and with NaN there are none.
    **style
        As in `lines`.

    Examples
    --------
    >>> ax = plot([1, 2], [2, 4])
    >>> grid()
    """
    looks = Style.of(style, col="lightgray", lty="dotted")
    counts = [x if x is None or pd.isna(x) else checks.whole("nx and ny", x) for x in (nx, ny)]
    with current.adding(looks.get("ax")) as ax:
        for count, ticks, draw in zip(
            counts, (ax.xaxis, ax.yaxis), (ax.axvline, ax.axhline), strict=True
        ):
            if count is None:
                ticks.grid(True, **looks.line())
            elif count > 0:
                low, high = ticks.get_view_interval()
                for place in np.linspace(low, high, int(count) + 1)[1:-1]:
                    draw(place, **looks.line())


def _handles(ax: Any, count: int, style: Style, fill: Any, points: Style) -> list[tuple[Any, ...]]:
    """What stands beside each label: a box, a line, a symbol, or several."""
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    fills = None if fill is None else Style.of({"col": fill}).each("col", count)
    looks, found = marks.looks_of(points, count), []
    for j, (pch, edge) in enumerate(
        zip(style.each("pch", count), style.each("border", count), strict=True)
    ):
        parts: list[Any] = [Line2D([], [], linestyle="none")]
        if fills is not None and fills[j, 3]:
            parts.append(Patch(facecolor=fills[j], edgecolor=edge, linewidth=0.8))
        if "lty" in style or "lwd" in style:
            parts.append(Line2D([], [], **style.line(j)))
        if "pch" in style and pch is not None:
            parts.append(marks.symbols(ax, np.zeros(1), np.zeros(1), pch, [x[[j]] for x in looks]))
            parts[-1].remove()
        found.append(tuple(parts))
    return found


@public
@passes_on((*STYLE, *_LOOKS_OF_A_KEY))
def legend(
    x: Any,
    y: Any = None,
    legend: Any = None,
    fill: Any = None,
    pt_bg: Any = None,
    pt_cex: Numbers = 1,
    text_col: Any = 1,
    title: Any = None,
    ncol: int = 1,
    horiz: bool = False,
    **style: Any,
) -> None:
    """Add a key to the current plot.

    Parameters
    ----------
    x, y : str, or two numbers
        A place such as "topright" or "bottom", or the top left corner.
    legend : list
        The labels.
    fill : colours, optional
        For a box beside each.
    pt_bg, pt_cex, text_col : optional
        The background and size of the symbols, and the colour of the labels.
    title : text, optional
    ncol : int
    horiz : bool
        Whether the labels are in one row.
    **style
        `lty` or `lwd` gives lines, and `pch` symbols, coloured by `col`. ``bty="n"`` has no frame.

    Examples
    --------
    >>> ax = plot([1, 2], [2, 4])
    >>> legend("topleft", ["Data", "Fit"], pch=[1, np.nan], lty=[np.nan, 2])
    """
    from matplotlib.legend import Legend

    if legend is None:
        y, legend = None, y
    if legend is None:
        raise GlmkitError('legend() needs its labels, as in legend("topright", ["a", "b"]).')
    words, looks = _texts(legend), Style.of(style)
    points = Style.of({**style, "bg": pt_bg, "cex": pt_cex})
    colours = Style.of({"col": text_col}).each("col", len(words))
    place: dict[str, Any] = {"ncols": len(words) if horiz else checks.whole("ncol", ncol, 1)}
    if isinstance(x, str):
        place["loc"] = _CORNERS[checks.choice("x", x, list(_CORNERS))]
    else:
        across, up = coordinates(x, y)
        place |= {
            "loc": "upper left",
            "bbox_to_anchor": (across.min(), up.max()),
            "borderaxespad": 0,
        }
    with current.adding(looks.get("ax")) as ax:
        place |= {} if isinstance(x, str) else {"bbox_transform": ax.transData}
        size = _FONT_SIZE * looks.each("cex", 1)[0]
        place |= {"frameon": looks.get("bty") != "n", "fancybox": False, "edgecolor": "black"}
        handles = _handles(ax, len(words), looks, fill, points)
        key = Legend(ax, handles, ["x"] * len(words), fontsize=size, scatteryoffsets=[0.5], **place)
        for entry, word, colour in zip(key.get_texts(), words, colours, strict=True):
            entry.set(
                text=word, color=colour, usetex=False
            )  # matplotlib drops one that starts with _
        key.set_title(label_text(title))
        key.get_title().set_usetex(False)
        ax.add_artist(key)
