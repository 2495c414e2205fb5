"""Spine plots: the shares of a factor's levels, by another variable."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Data
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import Factor, numbers
from glmkit.plots import canvas
from glmkit.plots.canvas import ROOM_FOR_A_LETTER, plain
from glmkit.plots.plotted import Named, complete, shown_levels, variables_in
from glmkit.plots.restyling import styled
from glmkit.printing.labelled import lettered
from glmkit.printing.numbers import as_character
from glmkit.rbase.arguments import numeric
from glmkit.tables.accepted import as_counts

_SPINE_GAP = 2.0  # percent of the width, between the spines of a factor
_MOST_BANDS = 200


def _round_ends(values: Array, count: int) -> Array:
    """Of about so many intervals, whose width is 1, 2 or 5 times a power of ten."""
    wanted = np.ptp(values) / min(count, _MOST_BANDS) or 1.0
    widths = np.array([1, 2, 5, 10]) * 10.0 ** np.floor(np.log10(wanted))
    width = widths[np.argmin(np.abs(np.log(widths / wanted)))]
    first = np.floor(values.min() / width)
    ends = np.arange(first, max(np.ceil(values.max() / width), first + 1) + 1) * width
    ends[[0, -1]] = min(ends[0], values.min()), max(ends[-1], values.max())  # despite rounding
    return ends


def _bands(x: Named, breaks: Any) -> tuple[Array, Array]:
    """Each row's interval, closed on the right, and the ends. By default Sturges' number."""
    values = numbers(x.value)
    if np.isinf(values).any():
        raise GlmkitError(f"{x.name} has infinite values. Mend them, or make them NaN.")
    if np.ndim(breaks) == 0:
        count = math.ceil(math.log2(len(values)) + 1) if breaks is None else breaks
        breaks = _round_ends(values, checks.whole("breaks", count, 1))
    ends = np.unique(numeric(breaks, "breaks"))
    if not (len(ends) > 1 and ends[0] <= values.min() and values.max() <= ends[-1]):
        raise GlmkitError(
            f"'breaks' must span {x.name}, from {values.min():g} to {values.max():g}."
        )
    return (ends.searchsorted(values) - 1).clip(min=0), ends


def _spines(ax: Any, counts: Array, outcomes: Sequence[str], gap: float) -> Array:
    """A stack for each row of counts, as wide as its share of them. It gives their edges."""
    if not counts.any():
        raise GlmkitError("A spine plot needs some counts, and these are all zero.")
    widths = counts.sum(axis=1) / counts.sum()
    lefts = np.cumsum(widths + gap / 100) - widths - gap / 100
    shares = np.nan_to_num(counts / counts.sum(axis=1, keepdims=True))
    bottoms = 1 - np.cumsum(shares, axis=1)  # the first outcome is on top
    greys, keys = np.linspace(0.9, 0.35, len(outcomes)), {}
    for outcome, share, bottom, grey in zip(outcomes, shares.T, bottoms.T, greys, strict=True):
        style = {"color": str(grey), "edgecolor": "0.2", "linewidth": 0.6}
        keys[outcome] = ax.bar(lefts, share, widths, bottom, align="edge", **style)
    ax.set(xlim=(0, lefts[-1] + widths[-1]), ylim=(0, 1))
    canvas.legend(ax, keys, loc="center left", bbox_to_anchor=(1.01, 0.5))
    return np.array([lefts, lefts + widths])


def _mark(ax: Any, places: Array, texts: Sequence[str]) -> None:
    """Label the places that have room, from the left."""
    kept, free_from = [], -np.inf
    for place, text in zip(places.tolist(), texts, strict=True):
        half = ROOM_FOR_A_LETTER * (len(text) + 1) / 2
        if place - half >= free_from:
            kept.append((place, plain(text)))
            free_from = place + half
    ax.set_xticks(*zip(*kept, strict=True), **canvas.NO_TEX)


def _spines_of_levels(
    ax: Any, counts: Array, levels: Sequence[str], outcomes: Sequence[str], off: float | None
) -> None:
    gap = _SPINE_GAP if off is None else checks.number("off", off, 0, 100, closed=True)
    edges = _spines(ax, counts, outcomes, gap)
    occurs = counts.any(axis=1)
    _mark(ax, edges.mean(axis=0)[occurs], list(itertools.compress(levels, occurs)))


def spines_of_rows(ax: Any, x: Named, y: Named, breaks: Any, off: float | None) -> None:
    outcome = shown_levels(y)

    def counted(groups: Array, size: int) -> Array:
        cells = groups.astype(np.intp) * len(outcome.levels) + outcome.codes
        return np.bincount(cells, minlength=size * len(outcome.levels)).reshape(size, -1)

    if isinstance(x.value, Factor):
        factor = shown_levels(x)
        counts = counted(factor.codes, len(factor.levels))
        _spines_of_levels(ax, counts, factor.levels, outcome.levels, off)
        return
    bands, ends = _bands(x, breaks)
    lefts, rights = _spines(ax, counted(bands, len(ends) - 1), outcome.levels, gap=0)
    _mark(ax, np.append(lefts, rights[-1]), [as_character(end) for end in ends])


@styled
@public
def spineplot(
    x: Any,
    data: Data | None = None,
    breaks: Any = None,
    off: float | None = None,
    ax: Any = None,
) -> Any:
    """Draw the shares of a factor's levels, in stacks as wide as their numbers of rows.

    Parameters
    ----------
    x : a two-way table with the outcome across, or a formula such as ``"y ~ x"``
    data : DataFrame, optional
    breaks : int or list, optional
        For a numeric predictor: about how many intervals, or their ends.
    off : float, optional
        The gap between the stacks of a factor, in percent.
    ax : Axes, optional
    **labels
        ``main``, ``xlab`` and ``ylab``.

    Examples
    --------
    >>> spineplot("Improved ~ Age", datasets.load("Arthritis")).get_xlabel()
    'Age'
    """
    with canvas.panels(1, ax) as (panel,):
        if isinstance(x, str | Formula):
            (across, *_), y = variables_in(x, data, None)
            across, y = complete(across, y)
            spines_of_rows(panel, across, y, breaks, off)
            names = [across.name, y.name]
        else:
            table = as_counts(x)
            if table.values.ndim != 2:
                raise GlmkitError("spineplot() needs a table of two ways. Use margin_table().")
            levels, outcomes = lettered(table)
            _spines_of_levels(panel, table.values, levels, outcomes, off)
            names = list(table.names or ["", ""])
        panel.set(xlabel=canvas.plain(names[0]), ylabel=canvas.plain(names[1]))
    return panel
