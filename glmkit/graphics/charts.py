"""Histograms, boxes and bars, with R's bins, hinges and places."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array, Data, ForEachRow, Numbers
from glmkit.everyday.numbers import pretty
from glmkit.formulas.columns import as_value
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import as_factor, numbers
from glmkit.graphics.annotation import legend, text
from glmkit.graphics.palettes import gray
from glmkit.plots import current, marks
from glmkit.plots.canvas import Box
from glmkit.plots.colours import hex_of
from glmkit.plots.plotted import named, places_of, variables_in
from glmkit.plots.style import STYLE, Style
from glmkit.printing.arrays import RList, Strings, Vector
from glmkit.rbase.arguments import numeric
from glmkit.tables.accepted import as_array

_ON_EDGE = 1e-7  # of a bin's width
_LOG_BASELINE = 0.9  # of the shortest bar
_MOST_BINS, _MOST_BOXES = 100_000, 500


class Drawn(current.Unprinted, RList):
    """The numbers behind a plot."""


class Midpoints(current.Unprinted, np.ndarray):
    """Where bars stand."""

    def __repr__(self) -> str:
        return repr(np.asarray(self))


def _count_by_rule(x: Array, rule: str) -> float:
    """Sturges (1926), Scott (1979), or Freedman and Diaconis (1981)."""
    rule = checks.choice("breaks", rule.lower(), ["sturges", "scott", "fd", "freedman-diaconis"])
    if rule == "sturges":
        return math.log2(len(x)) + 1
    if len(x) < 2:
        return 1
    width = 2 * np.ptp(np.quantile(x, [0.25, 0.75])) if rule != "scott" else 0
    width = (width or 3.5 * np.std(x, ddof=1)) * len(x) ** (-1 / 3)
    return np.clip(np.ptp(x) / width, 1, _MOST_BINS) if width > 0 else 1


def _edges(x: Array, breaks: Any) -> Array:
    if isinstance(breaks, str) or np.size(breaks) == 1:
        count = (
            _count_by_rule(x, breaks) if isinstance(breaks, str) else numeric(breaks, "breaks")[0]
        )
        count = checks.number("breaks", count, 1, _MOST_BINS, closed=True)
        return pretty(x, math.ceil(count) if isinstance(breaks, str) else int(count))
    edges = np.sort(numeric(breaks, "breaks"))
    if len(edges) < 2 or not (np.diff(edges) > 0).all() or not np.isfinite(edges).all():
        raise GlmkitError("'breaks' must be a count, a rule, or distinct and finite edges.")
    return edges


def _counts(x: Array, edges: Array, right: bool) -> Array:
    fuzz = _ON_EDGE * np.median(np.diff(edges))
    if x.min() < edges[0] - fuzz or x.max() > edges[-1] + fuzz:
        raise GlmkitError(
            f"some 'x' not counted: it runs from {x.min():g} to {x.max():g}, and 'breaks' from "
            f"{edges[0]:g} to {edges[-1]:g}. Widen them, and choose what shows by xlim=."
        )
    inner = edges[1:-1] + (fuzz if right else -fuzz)
    return np.bincount(np.searchsorted(inner, x), minlength=len(edges) - 1)


@public
@passes_on(STYLE)
def hist(
    x: Numbers,
    breaks: str | Numbers = "Sturges",
    freq: bool | None = None,
    probability: bool | None = None,
    right: bool = True,
    plot: bool = True,
    labels: bool = False,
    nclass: int | None = None,
    **style: Any,
) -> Drawn:
    """Draw a histogram, with R's bins.

    Parameters
    ----------
    x : vector
        Gaps are left out.
    breaks : int, list or {"Sturges", "Scott", "FD"}
        About how many bins, their edges, or a rule. `nclass` is another name for the first.
    freq, probability : bool, optional
        Whether heights are counts, or densities. Unequal bins show densities.
    right : bool
        Whether a bin holds its right edge. The outermost edges always count.
    plot : bool
    labels : bool
        Whether each bar has its height written over it.
    **style
        R's graphical arguments, such as `col`, `main` and `add`.

    Returns
    -------
    dict
        With the fields `breaks`, `counts`, `density` and `mids`.

    Examples
    --------
    >>> hist(datasets.load("trees")["Height"]).counts.tolist()
    [3, 3, 8, 10, 5, 2]
    """
    name, values = named(x, "x").name if np.ndim(x) < 2 else "x", numeric(x, "x")
    values = values[np.isfinite(values)]
    if not len(values):
        raise GlmkitError(f"{name} has no finite value to count.")
    edges = _edges(values, breaks if nclass is None else nclass)
    counts, widths = _counts(values, edges, right), np.diff(edges)
    result = Drawn(breaks=edges, counts=counts, density=counts / len(values) / widths)
    result["mids"] = edges[:-1] + widths / 2
    if not plot:
        return result
    if freq is None:
        is_even = np.ptp(widths) < _ON_EDGE * np.ptp(edges)
        freq = is_even if probability is None else not probability
    heights = counts if freq else result["density"]
    titles = {
        "main": f"Histogram of {name}",
        "xlab": name,
        "ylab": "Frequency" if freq else "Density",
    }
    looks = Style.of(style, **titles, col="lightgray")
    with marks.framed(looks, edges, [0, heights.max()]) as ax:
        marks.bars(ax, [edges[:-1], edges[1:], np.zeros(len(counts)), heights], looks)
    if labels:
        text(result["mids"], heights, np.round(heights, 3), pos=3, offset=0.2, ax=ax)
    return current.unprinted(result)


def _by_formula(formula: Any, data: Any, subset: Any) -> tuple[dict[str, Array], dict[str, str]]:
    """The values in each combination of the levels, the first varying fastest; and the titles."""
    across, y = variables_in(formula, data, subset)
    factors = [as_factor(value) for _, value in across]
    if (count := math.prod(len(factor.levels) for factor in factors)) > _MOST_BOXES:
        raise GlmkitError(f"That is {count:,} boxes, and the most is {_MOST_BOXES}. Use cut().")
    values, groups = numbers(y.value), {}
    for cell in itertools.product(*(enumerate(factor.levels) for factor in factors[::-1])):
        codes, levels = zip(*cell[::-1], strict=True)
        inside = np.all([f.codes == code for f, code in zip(factors, codes, strict=True)], axis=0)
        groups[".".join(levels)] = values[inside]
    return groups, {"xlab": " : ".join(name for name, _ in across), "ylab": y.name}


def _by_vector(given: Sequence[Any]) -> dict[str, Array]:
    first = given[0]
    if isinstance(first, Mapping) or (len(given) == 1 and isinstance(first, pd.DataFrame)):
        return {str(name): places_of(as_value(x, str(name))) for name, x in first.items()}
    if len(given) == 1 and isinstance(first, np.ndarray) and first.ndim == 2:
        given = list(first.T)
    elif len(given) == 1 and isinstance(first, list) and first and np.ndim(first[0]):
        given = first
    return {str(j): numeric(x, "x") for j, x in enumerate(given, 1)}


@public
@passes_on((*STYLE, "boxwex"))
def boxplot(
    x: Any,
    *others: Any,
    data: Data | None = None,
    subset: ForEachRow | None = None,
    range: float = 1.5,
    names: Any = None,
    horizontal: bool = False,
    varwidth: bool = False,
    outline: bool = True,
    plot: bool = True,
    **style: Any,
) -> Drawn:
    """Draw boxes, which stand at 1, 2, 3 and end at Tukey's hinges.

    Parameters
    ----------
    x, *others
        A formula such as ``"y ~ a + b"`` and its data; or vectors, a dict or a frame.
    data, subset : optional
    range : float
        How many lengths of the box a whisker may reach. With 0 it reaches the last value.
    names : list, optional
    horizontal : bool
    varwidth : bool
        Whether widths go as the roots of the counts.
    outline : bool
        Whether the outliers show.
    plot : bool
    **style
        R's graphical arguments, such as `col` and `ylab`.

    Returns
    -------
    dict
        With `stats` (five rows), `n`, `names`, and the outliers `out` with their `group`.

    Examples
    --------
    >>> boxplot("breaks ~ wool", datasets.load("warpbreaks")).n.tolist()
    [27, 27]
    """
    titles: dict[str, str] = {}
    if isinstance(x, str | Formula):
        groups, titles = _by_formula(x, others[0] if others else data, subset)
    else:
        groups = _by_vector([x, *others])
    whisker = checks.number("range", range, 0, closed=True)
    boxes = [Box.of(values, whisker) for values in groups.values()]
    shown = list(groups) if names is None else list(np.ravel(names))
    if not boxes or len(shown) != len(boxes):
        raise GlmkitError(f"There are {len(boxes)} boxes, and {len(shown)} names.")
    result = Drawn(
        stats=np.column_stack([box.stats for box in boxes]),
        n=np.array([box.count for box in boxes]),
        out=np.concatenate([box.out for box in boxes]),
        group=np.repeat(np.arange(1, len(boxes) + 1), [len(box.out) for box in boxes]),
        names=Strings(map(str, shown)),
    )
    if not plot:
        return result
    if horizontal and titles:
        titles = {"xlab": titles["ylab"], "ylab": titles["xlab"]}
    boxes = boxes if outline else [box._replace(out=box.out[:0]) for box in boxes]
    shown = [""] if shown == ["1"] else shown
    marks.boxes(boxes, shown, Style.of(style, **titles, col="lightgray"), horizontal, varwidth)
    return current.unprinted(result)


def _heights(height: Any) -> tuple[Array, Any, Any]:
    """Series by groups, with any names of each. A vector is one series."""
    height = Vector(height) if isinstance(height, Mapping) else height
    table = as_array(height)
    if table.values.ndim > 2 or not table.values.size or table.values.dtype.kind not in "biuf":
        raise GlmkitError(
            "'height' must be a vector or a matrix of numbers. For a factor use table()."
        )
    labels = table.labels if table.values.ndim == 2 else [None, *table.labels]
    return np.atleast_2d(table.values).astype(float), labels[0], labels[1]


def _bar_edges(shape: tuple[int, ...], width: Any, space: Any, beside: bool) -> tuple[Array, Array]:
    """The left and right of each bar, group after group. Spaces are in mean widths."""
    count = math.prod(shape) if beside else shape[1]
    widths = np.resize(numeric(width, "width"), count)
    spaces = numeric(([0, 1] if beside else 0.2) if space is None else space, "space")
    if beside and len(spaces) == 2:  # within a group, and before it
        spaces = np.append(spaces[1], np.full(shape[0] - 1, spaces[0]))
    rights = np.cumsum(widths + np.resize(spaces, count) * widths.mean())
    return rights - widths, rights


@public
@passes_on(STYLE)
def barplot(
    height: Any,
    width: Numbers = 1,
    space: Numbers | None = None,
    names_arg: Any = None,
    legend_text: Any = None,
    beside: bool = False,
    horiz: bool = False,
    args_legend: Mapping[str, Any] | None = None,
    **style: Any,
) -> Array:
    """Draw bars.

    Parameters
    ----------
    height : vector, table or matrix
        Each column of a matrix is a stack, or a group.
    width, space : number or list
        Spaces are in mean widths. With `beside`, a pair is for within and between groups.
    names_arg : list, optional
    legend_text : list or True, optional
        True takes the names of the rows.
    beside, horiz : bool
    args_legend : dict, optional
        Arguments of `legend`.
    **style
        R's graphical arguments, such as `col` and `ylim`.

    Returns
    -------
    array
        The midpoints, shaped as `height` is if `beside`.

    Examples
    --------
    >>> barplot([3, 1, 4]).round(1).tolist()
    [0.7, 1.9, 3.1]
    """
    values, rows, columns = _heights(height)
    is_matrix = np.ndim(height) == 2
    beside = beside and is_matrix
    lefts, rights = _bar_edges(values.shape, width, space, beside)
    middles = (lefts + rights) / 2
    tops = values if beside else np.nancumsum(values, axis=0)
    bottoms = np.zeros(values.shape) if beside else tops - np.nan_to_num(values)
    names = columns if names_arg is None else list(names_arg)
    by_group = middles.reshape(values.shape[1], -1).mean(axis=1)
    if names is not None and len(names) not in (len(by_group), len(middles)):
        raise GlmkitError(f"incorrect number of names: {len(names)} for {len(by_group)} bars.")

    # R's greys are even in the 2.2th power of their level.
    greys = gray(np.linspace(0.3**2.2, 0.9**2.2, len(values)) ** (1 / 2.2)) if is_matrix else "gray"
    along, up = ("y", "x") if horiz else ("x", "y")
    looks = Style.of(style, col=greys, frame_plot=False, **{f"{up}axs": "i"})
    if is_matrix and not beside:  # each stack starts again from the first colour
        looks["col"] = looks.each("col", len(values))
        lefts, rights = np.repeat(lefts, len(values)), np.repeat(rights, len(values))
    reach = np.append(tops, -0.01 * np.nan_to_num(tops))
    if up in looks.get("log", ""):
        if (least := np.nanmin(tops)) <= 0:
            raise GlmkitError(f"A bar of height {least:g} has no logarithm. Leave out log=.")
        reach = np.append(tops, _LOG_BASELINE * least)
    with marks.framed(looks, *[[lefts, rights], reach][:: -1 if horiz else 1]) as ax:
        marks.bars(ax, [lefts, rights, bottoms.ravel("F"), tops.ravel("F")], looks, horiz)
        ax.spines["bottom" if horiz else "left"].set_visible(looks.get("axes", True))
        places = [] if names is None else by_group if len(names) == len(by_group) else middles
        marks.name_ticks(ax, along, places, names or [], Style(looks, axes=True))
        ax.tick_params(along, length=0)
    if legend_text is not None and legend_text is not False:
        labels = list(rows or columns or []) if legend_text is True else list(legend_text)
        fills = hex_of(looks.each("col", len(labels)))
        order = slice(
            None, None, -1 if is_matrix and beside == horiz else 1
        )  # as the bars are seen
        key = {"x": "topright", "legend": labels[order], "fill": fills[order], "ax": ax}
        legend(**key | {k.replace(".", "_"): v for k, v in (args_legend or {}).items()})
    shaped = middles.reshape(values.shape, order="F") if beside else middles
    return current.unprinted(shaped.view(Midpoints))
