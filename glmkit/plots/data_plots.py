"""R's plots of the data themselves: points, boxes, spines and bars, chosen by the variables."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.everyday.smoothing import Density
from glmkit.formulas.alignment import by_label
from glmkit.formulas.columns import as_value
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import Dates, Factor, numbers, parsed_number
from glmkit.generics.means.contrasts import pairs
from glmkit.plots import canvas, current, marks
from glmkit.plots.dispatch import plot
from glmkit.plots.mathematics import label_text
from glmkit.plots.mosaic import mosaicplot
from glmkit.plots.plotted import (
    Named,
    complete,
    looks_of_subset,
    pair_of,
    places_of,
    require_one_length,
    shown_levels,
    variables_in,
)
from glmkit.plots.spines import spines_of_rows
from glmkit.plots.style import STYLE, Style
from glmkit.printing.arrays import is_data_frame
from glmkit.printing.labelled import LabelledArray, OneWayTable, lettered
from glmkit.tables.accepted import as_counts, is_table
from glmkit.tables.variables import sides_of

_CHOICES = ("varwidth", "breaks", "off")
_MOST_COLUMNS = 15  # of a matrix of scatterplots


def _scatter(x: Named, y: Named, style: Style) -> Any:
    across, up = places_of(x.value), places_of(y.value)
    for axis, values in (("x", across), ("y", up)):
        if axis in style.get("log", "") and (lost := np.sum(values <= 0)):
            warn(f"{lost} {axis} value(s) <= 0 omitted from logarithmic plot")
    with marks.framed(style, across, up) as ax:
        marks.series(ax, across, up, style)
        for axis, variable in ((ax.xaxis, x), (ax.yaxis, y)):
            if isinstance(variable.value, Dates) and len(axis.get_ticklocs()):
                _as_dates(axis)
    return ax


def _as_dates(axis: Any) -> None:
    """matplotlib too counts days from 1970."""
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter

    axis.set_major_locator(locator := AutoDateLocator())
    axis.set_major_formatter(ConciseDateFormatter(locator))


def _pair(
    x: Named, y: Named, varwidth: bool = False, breaks: Any = None, off: Any = None, **given: Any
) -> Any:
    """Spines for a factor y, boxes for numbers by a factor, and else points."""
    require_one_length(x, y)
    is_canvas = given.get("xlim") is not None and given.get("ylim") is not None
    if not is_canvas:  # as in plot(NA, NA, xlim, ylim), which is to be drawn on later
        complete(x, y)
    labels = {"xlab": x.name, "ylab": y.name}
    if isinstance(y.value, Factor):
        known = complete(x, y)
        style = Style.of(given, **labels)
        with canvas.panels(1, style.get("ax")) as (ax,):
            spines_of_rows(ax, known[0], known[1], breaks, off)
            style.put_on(ax)
        return ax
    if isinstance(x.value, Factor):
        factor, values = shown_levels(x), numbers(y.value)
        groups = [canvas.Box.of(values[factor.codes == k]) for k in range(len(factor.levels))]
        style = Style.of(given, **labels, col="lightgray")
        return marks.boxes(groups, factor.levels, style, False, varwidth)
    return _scatter(x, y, Style.of(given, **labels, type="p"))


@method_of(plot, str, Formula)
@passes_on(_CHOICES + STYLE)
def _of_formula(
    x: Any, data: Any = None, subset: Any = None, ax: Any = None, **choices: Any
) -> Any:
    """A panel for each variable on the right."""
    across, y = variables_in(x, data, subset)
    choices = looks_of_subset(choices, x, data, subset)
    if len(across) == 1:
        return _pair(across[0], y, ax=ax, **choices)
    with canvas.panels(len(across), ax) as axes:
        for panel, variable in zip(axes, across, strict=True):
            _pair(variable, y, ax=panel, **choices)
    return canvas.returned(axes)


def _counts_of(variable: Named, given: Mapping[str, Any]) -> Any:
    factor = shown_levels(variable)
    counts, places = factor.counts(), np.arange(1, len(factor.levels) + 1)
    style = Style.of(given, xlab=variable.name, ylab="Count", col="gray", yaxs="i")
    with marks.framed(style, [0.5, len(places) + 0.5], [0, 1.04 * counts.max()]) as ax:
        marks.bars(ax, [places - 0.4, places + 0.4, np.zeros(len(places)), counts], style)
        marks.name_ticks(ax, "x", places, factor.levels, style)
    return ax


@method_of(plot, pd.Series, pd.Categorical, np.ndarray, list, tuple, range, dict, float, int)
@passes_on(_CHOICES + STYLE)
def _of_vectors(x: Any, y: Any = None, **choices: Any) -> Any:
    """One factor gives bars, and one vector of numbers is drawn in its order."""
    if isinstance(x, pd.Series) and isinstance(y, pd.Series):
        y = by_label(y, x.index, "y")
    across, up = pair_of(x, y)
    if across.name == "Index" and y is None and isinstance(up.value, Factor):
        return _counts_of(up, choices)
    return _pair(across, up, **choices)


@method_of(plot, Density)
@passes_on(STYLE)
def _of_density(x: Density, **given: Any) -> Any:
    below = f"N = {x.n}   Bandwidth = {x.bw:.4g}"
    style = Style.of(given, type="l", main=f"density({x._name})", xlab=below, ylab="Density")
    with marks.framed(style, x.x, x.y) as ax:
        ax.axhline(0, color="0.75", linewidth=0.5)
        marks.series(ax, x.x, x.y, style)
    return ax


def _spikes(table: LabelledArray, given: Mapping[str, Any]) -> Any:
    """At the levels' own values, where those are all numbers."""
    levels, counts = lettered(table)[0], np.asarray(table.values, dtype=float)
    places = np.array([parsed_number(level) for level in levels])
    are_numbers = np.isfinite(places).all()
    places = places if are_numbers else np.arange(1.0, len(levels) + 1)
    style = Style.of(given, type="h", lwd=2, xlab=(table.names or [""])[0], ylab="Count")
    with marks.framed(style, places, [0, *counts]) as ax:
        marks.series(ax, places, counts, style)
        if not are_numbers or len(levels) <= _MOST_COLUMNS:
            marks.name_ticks(ax, "x", places, levels, style)
    return ax


@method_of(plot, LabelledArray, OneWayTable, pd.DataFrame)
@passes_on(STYLE)
def _of_table(x: Any, y: Any = None, shade: bool = False, **given: Any) -> Any:
    """Spikes or a mosaic for counts, and scatterplots for columns."""
    if y is not None or not is_table(x):
        if is_data_frame(x) and x.shape[1] > 2:
            return _scatterplots(x, **given)
        return _pair(*pair_of(x, y), **given)
    table = as_counts(x)
    return mosaicplot(x, shade, **given) if table.values.ndim > 1 else _spikes(table, given)


@method_of(pairs, pd.DataFrame, np.ndarray, str, Formula)
@passes_on(STYLE)
def _scatterplots(x: Any, data: Any = None, labels: Any = None, **given: Any) -> Any:
    """Each column against each other one."""
    if isinstance(x, str | Formula):
        variables = [Named(*each) for side in sides_of(x, data, None) for each in side]
    else:
        columns = pd.DataFrame(x).items()
        variables = [Named(str(name), as_value(column, str(name))) for name, column in columns]
    if not 2 <= len(variables) <= _MOST_COLUMNS:
        raise GlmkitError(f"pairs() draws 2 to {_MOST_COLUMNS} columns, not {len(variables)}.")
    names = [name for name, _ in variables] if labels is None else checks.one_or_more(labels)
    values = [x.ranks() if isinstance(x, Factor) else numbers(x) for _, x in variables]
    style, side = Style.of(given, cex=0.7), min(10, 2 * len(values) + 1)
    shared = {"sharex": "col", "sharey": "row", "layout": "constrained"}
    figure, axes = current.pyplot().subplots(
        len(values), len(values), figsize=(side, side), **shared
    )
    for (row, column), ax in np.ndenumerate(axes):
        if row == column:
            name = label_text(names[row % len(names)])
            ax.text(0.5, 0.5, name, transform=ax.transAxes, ha="center", va="center", usetex=False)
        else:
            marks.points(ax, values[column], values[row], style)
    figure.suptitle(style.get("main", ""), usetex=False)
    current.remember(list(axes.flat))
    return canvas.returned(list(axes.flat))
