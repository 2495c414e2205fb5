"""R's current plot: the panel that is added to, the grid of panels, and the settings of par()."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

from glmkit.base.errors import GlmkitError

T = TypeVar("T")

_PANEL_SIZE, _WIDEST = (4.4, 3.6), 11  # inches


@dataclass
class _Device:
    settings: dict[str, Any] = field(default_factory=dict)
    panels: list[Any] = field(default_factory=list)  # those of the last plot
    figures: list[Any] = field(default_factory=list)  # those that were open when it was drawn
    grid: Any = None  # the figure that mfrow is filling
    filled: int = 0
    # What has happened in a notebook's present cell.
    has_drawn: bool = False
    reopened: list[Any] = field(default_factory=list)
    results: list[Any] = field(default_factory=list)


device = _Device()


def reset() -> None:
    vars(device).update(vars(_Device()))


def pyplot() -> Any:
    try:
        import matplotlib.pyplot as plt
    except ImportError:
        raise GlmkitError(
            "Plots need matplotlib, which is not installed. Run: pip install matplotlib "
            "(it is glmkit's extra 'plot')."
        ) from None
    return plt


def open_figures() -> list[Any]:
    if "matplotlib.pyplot" not in sys.modules:
        return []
    from matplotlib._pylab_helpers import Gcf  # pyplot cannot list them without switching to each

    return [manager.canvas.figure for manager in Gcf.get_all_fig_managers()]


# In a notebook.


def _kernel() -> Any:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return shell if hasattr(shell, "kernel") else None


def _end_of_cell() -> None:
    """A notebook closes its figures after each cell, so one that was added to is shown again."""
    from IPython.display import display

    for figure in device.reopened:
        display(figure)
    if device.has_drawn:
        device.settings, device.grid = {}, None
    device.has_drawn, device.reopened, device.results = False, [], []


def _watch_cell() -> bool:
    """Whether this is a notebook."""
    shell = _kernel()
    if shell and _end_of_cell not in shell.events.callbacks["post_execute"]:
        shell.events.register("post_execute", _end_of_cell)
    return shell is not None


class Unprinted:
    """A result that does not print under the cell that drew it, and does under later ones."""

    def _ipython_display_(self) -> None:
        if not any(self is result for result in device.results):
            print(repr(self))


def unprinted(result: T) -> T:
    if _watch_cell():
        device.results.append(result)
    return result


def _show_nothing() -> None:
    pass


# New plots.


def grid_shape() -> tuple[int, int]:
    rows, columns = device.settings.get("mfrow") or device.settings.get("mfcol") or (1, 1)
    return rows, columns


def next_panel() -> Any:
    """Under mfrow or mfcol. A full grid starts a new figure."""
    rows, columns = grid_shape()
    if device.grid not in open_figures() or device.filled == rows * columns:
        shrink = min(1, _WIDEST / (columns * _PANEL_SIZE[0]))
        size = shrink * columns * _PANEL_SIZE[0], shrink * rows * _PANEL_SIZE[1]
        device.grid, device.filled = pyplot().figure(figsize=size, layout="constrained"), 0
    place = device.filled
    row, column = (
        divmod(place, rows)[::-1] if "mfcol" in device.settings else divmod(place, columns)
    )
    device.filled += 1
    return device.grid.add_subplot(rows, columns, row * columns + column + 1)


def take_back(panels: list[Any]) -> None:
    """Those that were made for a plot that then failed."""
    for panel in panels:
        figure = panel.figure
        device.filled -= figure is device.grid
        panel.remove()
        if not figure.axes:
            pyplot().close(figure)


def remember(panels: list[Any]) -> None:
    device.panels, device.figures = panels, open_figures()
    device.has_drawn = _watch_cell()
    for panel in panels:
        panel._ipython_display_ = _show_nothing


# Adding to one.


def last_panel() -> Any:
    """Ours, unless the user has since made a figure by matplotlib."""
    pyplot()
    newer = [x for x in open_figures() if x.axes and x not in device.figures]
    if newer:
        return newer[-1].gca()
    if not device.panels:
        raise GlmkitError("There is no plot to add to. Call plot() first, or give ax=.")
    return device.panels[-1]


@contextmanager
def adding(ax: Any = None) -> Iterator[Any]:
    """The panel to add to. Its limits are kept."""
    panel = last_panel() if ax is None else ax
    if not hasattr(panel, "scatter"):
        raise GlmkitError(f"'ax' must be one matplotlib Axes, not a {type(ax).__name__}.")
    limits = {"xlim": panel.get_xlim(), "ylim": panel.get_ylim()}
    try:
        yield panel
    finally:
        panel.set(**limits)
    figure = panel.figure.figure
    device.has_drawn = _watch_cell()
    if device.has_drawn and figure not in (*open_figures(), *device.reopened):
        device.reopened.append(figure)
