"""R's plots of the data themselves: points, boxes, spines and bars, chosen by the variables."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import method_of
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array
from glmkit.formulas.alignment import by_label
from glmkit.formulas.columns import as_value
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import (
    Dates,
    Factor,
    Value,
    numbers,
    parsed_number,
)
from glmkit.plots import canvas
from glmkit.plots.dispatch import plot
from glmkit.plots.mosaic import mosaicplot
from glmkit.plots.plotted import LABELS, Labels, Named, complete, shown_levels, variables_in
from glmkit.plots.spines import spines_of_rows
from glmkit.printing.labelled import LabelledArray, OneWayTable, lettered
from glmkit.tables.accepted import as_counts, is_table

_LINE_STYLES = {"p": None, "l": "-", "b": "o-"}
_CHOICES = ("type", "varwidth", "breaks", "off")


def _coordinates(value: Value) -> Array:
    return value.as_datetimes() if isinstance(value, Dates) else numbers(value)


def _scatter(ax: Any, x: Named, y: Named, type: str) -> None:
    style = _LINE_STYLES[checks.choice("type", type, list(_LINE_STYLES))]
    across, up = _coordinates(x.value), _coordinates(y.value)
    if style:
        ax.plot(across, up, style, color=canvas.POINTS, markerfacecolor="white", linewidth=1)
    else:
        shown = canvas.thinned(numbers(x.value), numbers(y.value))
        ax.plot(across[shown], up[shown], "o", color=canvas.POINTS, fillstyle="none", markersize=4)


def _boxes(ax: Any, x: Named, y: Named, varwidth: bool) -> None:
    """With `varwidth`, a box's width goes as the root of its count."""
    factor = shown_levels(x)
    roots = np.sqrt(factor.counts())
    widths = 0.7 * roots / roots.max() if varwidth else 0.6
    canvas.boxes(ax, factor.codes, numbers(y.value), len(factor.levels), widths)
    canvas.label_levels(ax, x.name, factor.levels)


def _bars(ax: Any, x: Named) -> None:
    factor = shown_levels(x)
    ax.bar(range(len(factor.levels)), factor.counts(), color="0.75", edgecolor="0.2")
    canvas.label_levels(ax, x.name, factor.levels)


def _pair(
    ax: Any,
    x: Named,
    y: Named,
    type: str = "p",
    varwidth: bool = False,
    breaks: Any = None,
    off: float | None = None,
) -> None:
    """Spines for a factor y, boxes for numbers by a factor, and else points."""
    x, y = complete(x, y)
    if isinstance(y.value, Factor):
        spines_of_rows(ax, x, y, breaks, off)
    elif isinstance(x.value, Factor):
        _boxes(ax, x, y, varwidth)
    else:
        _scatter(ax, x, y, type)


@method_of(plot, str, Formula)
@passes_on(_CHOICES + LABELS)
def _of_formula(
    x: Any, data: Any = None, subset: Any = None, ax: Any = None, **choices: Any
) -> Any:
    """A panel for each variable on the right."""
    labels = Labels.taken_from(choices)
    across, y = variables_in(x, data, subset)
    with canvas.panels(len(across), ax) as axes:
        for panel, variable in zip(axes, across, strict=True):
            _pair(panel, variable, y, **choices)
            labels.put_on(panel, variable.name, y.name)
    return canvas.returned(axes)


def _named(given: Any, default: str) -> Named:
    name = getattr(given, "name", None) or Caller().name_of(given, default)
    return Named(str(name), as_value(given, default))


@method_of(plot, pd.Series, pd.Categorical, np.ndarray, list, tuple, range)
@passes_on(_CHOICES + LABELS)
def _of_vectors(x: Any, y: Any = None, ax: Any = None, **choices: Any) -> Any:
    """One factor gives bars, and one vector of numbers is drawn in its order."""
    labels = Labels.taken_from(choices)
    if isinstance(x, pd.Series) and isinstance(y, pd.Series):
        y = by_label(y, x.index, "y")
    across, up = _named(x, "x"), None if y is None else _named(y, "y")
    if up is None and not isinstance(across.value, Factor):
        across, up = Named("Index", np.arange(1.0, len(across.value) + 1)), across
    with canvas.panels(1, ax) as (panel,):
        if up is None:
            _bars(panel, across)
        else:
            _pair(panel, across, up, **choices)
        labels.put_on(panel, across.name, up.name if up else "Count")
    return panel


def _spikes(ax: Any, table: LabelledArray) -> None:
    """At the levels' own values, where those are all numbers."""
    levels = lettered(table)[0]
    places = np.array([parsed_number(level) for level in levels])
    if not np.isfinite(places).all():
        places = np.arange(len(levels), dtype=float)
        canvas.label_levels(ax, "", levels)
    ax.vlines(places, 0, table.values, color=canvas.POINTS, linewidth=2)
    ax.set_ylim(bottom=0)


@method_of(plot, LabelledArray, OneWayTable, pd.DataFrame)
@passes_on(LABELS)
def _of_table(
    x: Any, shade: bool = False, main: str | None = None, ax: Any = None, **choices: Any
) -> Any:
    """Spikes for one variable, and a mosaic for more."""
    if not is_table(x):
        raise GlmkitError('plot() draws counts, not a data frame. Use plot("y ~ x", data).')
    table = as_counts(x)
    if table.values.ndim > 1:
        return mosaicplot(x, shade, main, ax, **choices)
    with canvas.panels(1, ax) as (panel,):
        _spikes(panel, table)
        Labels(main, **choices).put_on(panel, (table.names or [""])[0], "Count")
    return panel
