"""What the plots share: axes, points that stay legible by the million, smooths and labels."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.plots import current
from glmkit.rbase.lowess import lowess

POINTS, CURVE, GUIDE = "0.25", "tab:red", {"color": "0.6", "linestyle": ":", "linewidth": 1}
NO_TEX = {"usetex": False}  # TeX would read a user's names as commands
ROOM_FOR_A_LETTER = 0.016  # of a plot's side
_MOST_POINTS, _MOST_SMOOTHED = 4000, 20_000


_FOOTNOTE = "footnote"
_FOOTNOTE_LETTERS_AN_INCH, _NARROWEST_FOOTNOTE = 17, 46


def plain(text: object) -> str:
    """A user's text, escaped so that no dollar sign in it starts mathematics."""
    return str(text).replace("$", r"\$")


@contextmanager
def panels(count: int, ax: Any, height: float = 3.8, is_stack: bool = False) -> Iterator[list[Any]]:
    """The user's axes, or new ones. In a stack each has the whole width."""
    plt, made = current.pyplot(), []
    if ax is not None:
        axes = list(np.ravel(ax))
        if len(axes) != count or not all(hasattr(item, "scatter") for item in axes):
            raise GlmkitError(f"This plot has {count} panel(s), so ax= must hold {count} Axes.")
    elif current.grid_shape() != (1, 1):
        axes = made = [current.next_panel() for _ in range(count)]
    else:
        across = 1 if is_stack else 2 if count == 4 else min(count, 3)
        down = -(-count // across)
        width = {1: 6.4, 2: 8.8, 3: 11}[across]
        size = (6.4, height + 0.6) if count == 1 else (width, 0.9 * height * down)
        figure = plt.figure(figsize=size, layout="constrained")
        axes = made = [figure.add_subplot(down, across, j + 1) for j in range(count)]
    try:
        yield axes
    except Exception:
        current.take_back(made)
        raise
    current.remember(axes)
    for panel in axes:
        key = panel.get_legend()
        entries = [*key.get_texts(), key.get_title()] if key else []
        plt.setp(
            [panel.title, panel.xaxis.label, panel.yaxis.label, *panel.texts, *entries], **NO_TEX
        )


class Panels(np.ndarray):
    """An array of axes that a notebook does not print under their figure."""

    def _ipython_display_(self) -> None:
        pass


def returned(axes: list[Any]) -> Any:
    """Axes rather than a figure, which a notebook would show twice."""
    return axes[0] if len(axes) == 1 else np.array(axes, dtype=object).view(Panels)


def thinned(x: Array, y: Array) -> Array:
    """The points to draw: a sample for the density, and one from each cell for the outliers."""
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(known) <= _MOST_POINTS:
        return known
    cells = [((v - v.min()) / (np.ptp(v) or 1) * 79).astype(int) for v in (x[known], y[known])]
    occupant = np.full(80 * 80, -1)
    occupant[80 * cells[0] + cells[1]] = known
    sample = np.random.default_rng(0).choice(known, _MOST_POINTS, replace=False)
    return np.union1d(sample, occupant[occupant >= 0])


def points(ax: Any, x: Array, y: Array, color: Any = POINTS) -> None:
    shown = thinned(x, y)
    size, alpha = (18, 0.8) if len(shown) < 500 else (5, 0.3)
    ax.scatter(
        x[shown], y[shown], size, facecolors="none", edgecolors=color, linewidths=0.8, alpha=alpha
    )


def equal_count_bins(x: Array, count: int) -> Array:
    """Bin numbers from 0. Equal values share a bin, and few values get a bin each."""
    distinct = np.unique(x)
    edges = (
        distinct
        if len(distinct) <= count
        else np.unique(np.quantile(x, np.arange(1, count) / count))
    )
    bins = np.searchsorted(edges, x)
    return (np.cumsum(np.bincount(bins) > 0) - 1)[bins]


def bin_means(bins: Array, weights: Array, *values: Array) -> list[Array]:
    """Each bin's total weight, followed by the weighted means."""
    totals = np.bincount(bins, weights)
    return [totals, *(np.bincount(bins, weights * v) / totals for v in values)]


def trend(ax: Any, x: Array, y: Array, robust: bool = False) -> None:
    """The lowess of the points, or of an even sample of very many."""
    known = np.flatnonzero(np.isfinite(x) & np.isfinite(y))
    if len(known) < 4 or np.ptp(x[known]) <= 1e-9 * np.abs(x[known]).max():
        return
    if len(known) > _MOST_SMOOTHED:
        known = np.random.default_rng(0).choice(known, _MOST_SMOOTHED, replace=False)
    ax.plot(*lowess(x[known], y[known], iter=3 * robust), color=CURVE, linewidth=1.2)


class Box(NamedTuple):
    """R's box. It ends at Tukey's hinges, the medians of each half, and not at the quartiles."""

    stats: Array  # the lower whisker and hinge, the median, and the upper hinge and whisker
    out: Array
    count: int  # type: ignore[assignment]

    @classmethod
    def of(cls, values: Array, whisker: float = 1.5) -> Box:
        """A whisker reaches so many lengths of the box or, if that is 0, to the last value."""
        values = values[~np.isnan(values)]
        if not len(values):
            return cls(np.full(5, np.nan), values, 0)
        ranked, half = np.sort(values), (len(values) + 1) // 2
        low, high = np.median(ranked[:half]), np.median(ranked[-half:])
        reach = whisker * (high - low) if whisker else np.inf
        is_out = (values < low - reach) | (values > high + reach)
        near = values[~is_out]
        stats = np.array([near.min(), low, np.median(ranked), high, near.max()])
        return cls(stats, values[is_out], len(values))


def boxes(ax: Any, codes: Array, y: Array, count: int) -> None:
    """A box for each of some levels, from 0, in the style of the plots of models."""
    found = (Box.of(y[(codes == k) & np.isfinite(y)]) for k in range(count))
    keys = ("whislo", "q1", "med", "q3", "whishi", "fliers")
    shapes = [dict(zip(keys, [*box.stats, box.out], strict=True)) for box in found]
    ax.bxp(shapes, positions=range(count), manage_ticks=False, medianprops={"color": CURVE})


def scatter_or_boxes(ax: Any, x: Array, y: Array, levels: Sequence[str], robust: bool) -> None:
    """Points with their smooth, or a box for each level."""
    if levels:
        boxes(ax, x, y, len(levels))
    else:
        points(ax, x, y)
        trend(ax, x, y, robust)


def band(
    ax: Any, x: Array, fit: Array, lower: Array, upper: Array, color: Any, as_bars: bool
) -> Any:
    """A curve in its band, or points with bars. A band has edges, so that overlaps can be read."""
    if as_bars:
        ax.vlines(x, lower, upper, color=color)
        return ax.plot(x, fit, "o", color=color, markersize=5)[0]
    ax.fill_between(
        x, lower, upper, facecolor=(color, 0.1), edgecolor=color, linewidth=0.6, linestyle=":"
    )
    return ax.plot(x, fit, color=color)[0]


def rug(ax: Any, x: Array) -> None:
    distinct = np.unique(x[np.isfinite(x)])
    shown = distinct[:: len(distinct) // _MOST_POINTS + 1]
    ax.vlines(shown, 0, 0.025, transform=ax.get_xaxis_transform(), color=POINTS, linewidth=0.6)


def label_levels(ax: Any, name: str, levels: Sequence[str]) -> None:
    """Name the horizontal axis, and its levels if it has any."""
    ax.set_xlabel(plain(name))
    if levels:
        every = -(-len(levels) // 30)
        slant = {"rotation": 30, "ha": "right"} if sum(map(len, levels)) > 28 else {}
        texts = [plain(level) for level in levels[::every]]
        ax.set_xticks(range(0, len(levels), every), texts, **slant, **NO_TEX)
        ax.set_xlim(-0.5, len(levels) - 0.5)


def label_extremes(
    ax: Any, x: Array, y: Array, size: Array, labels: Sequence[Any], count: int
) -> None:
    """Name the rows where `size` is greatest, on the side that has room."""
    size = np.where(np.isfinite(x + y + size), size, -np.inf)
    extreme = np.argpartition(-size, count)[:count] if count < len(size) else np.arange(len(size))
    # Marks are drawn first and labelled after, so the limits are settled here.
    ax.autoscale_view()
    left, right = ax.get_xlim()
    bottom, top = ax.get_ylim()
    taken = list[tuple[float, float]]()
    height = ax.bbox.height * 72 / ax.figure.dpi
    for i in sorted(
        extreme[np.isfinite(size[extreme])], key=lambda i: -abs(2 * y[i] - top - bottom)
    ):
        across, up = (x[i] - left) / (right - left), (y[i] - bottom) / (top - bottom)
        side, drop = -1 if across > 0.5 else 1, 0
        while any(abs(across - a) < 0.25 and abs(up - 0.05 * drop - b) < 0.045 for a, b in taken):
            drop += 1 if y[i] > (top + bottom) / 2 else -1  # a line inwards, clear of a neighbour
        taken.append((across, up - 0.05 * drop))
        ax.annotate(
            plain(labels[i]),
            (x[i], y[i]),
            (5 * side, -0.05 * drop * height),
            textcoords="offset points",
            fontsize=8,
            va="center",
            ha="left" if side > 0 else "right",
        )


def legend(ax: Any, entries: dict[str, Any], **placing: Any) -> None:
    shown = ax.legend(
        list(entries.values()), ["x"] * len(entries), frameon=False, fontsize=9, **placing
    )
    for text, label in zip(shown.get_texts(), entries, strict=True):
        text.set_text(plain(label))  # afterwards: matplotlib may drop one that starts with _


def key_beside(
    ax: Any, entries: dict[str, Any], title: str | None = None, is_last: bool = True
) -> None:
    """Clear of the curves, if it would not then lie under another panel."""
    figure = ax.figure.figure
    has_room = len(figure.axes) == 1 or (is_last and figure.get_layout_engine() is not None)
    place: Any = {"loc": "upper left", "bbox_to_anchor": (1, 1)} if has_room else {"loc": "best"}
    if entries:
        legend(ax, entries, title=title and plain(title), **place)


def footnote(axes: Sequence[Any], notes: Iterable[str]) -> None:
    """Small print under the lowest panel on the left. It replaces any that is there."""
    ax = min(axes, key=lambda panel: (round(panel.get_position().y0, 2), panel.get_position().x0))
    for earlier in [text for text in ax.texts if text.get_gid() == _FOOTNOTE]:
        earlier.remove()
    inches = ax.get_position().width * ax.figure.figure.get_figwidth()
    width = max(int(inches * _FOOTNOTE_LETTERS_AN_INCH), _NARROWEST_FOOTNOTE)
    if lines := [textwrap.fill(note, width) for note in notes if note]:
        place = {"xycoords": (ax.transAxes, ax.xaxis.label), "textcoords": "offset points"}
        look = {"va": "top", "fontsize": 8, "color": "0.3", "gid": _FOOTNOTE}
        ax.annotate(plain("\n".join(lines)), (0, 0), (0, -4), **place, **look)
