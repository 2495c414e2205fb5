"""plot() of a gam: each smooth within two standard errors."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.formulas.values import numbers
from glmkit.models.gam.model import Gam
from glmkit.models.gam.smooths import Smooth
from glmkit.plots import canvas
from glmkit.plots.dispatch import plot

_CURVE_POINTS, _SURFACE_POINTS = 100, 40
_TOO_FAR = 0.1  # from the nearest row, on the unit square, for a surface to be drawn
_MOST_PANELS = 30


@dataclass(frozen=True)
class _Panel:
    model: Gam
    number: int
    multiple: float  # of the standard error; zero for no band
    shown: Callable[[Array], Array]

    @property
    def smooth(self) -> Smooth:
        return self.model.design.smooths[self.number]

    @property
    def place(self) -> slice:
        return self.model.design.places[self.number]

    @property
    def label(self) -> str:
        own = "s(" + ",".join(self.smooth.variables)
        rest = self.smooth.label.partition("):")[2] if self.smooth.by else ""
        return canvas.plain(
            f"{own},{round(self.model.tests[self.number].edf, 2):g}){':' if rest else ''}{rest}"
        )

    def _at(self, points: Array) -> tuple[Array, Array]:
        """The smooth and its standard error."""
        assert self.smooth.basis is not None
        columns = self.smooth.basis(points)
        errors = np.linalg.norm(columns @ self.model.covariance_root()[self.place], axis=1)
        return columns @ self.model.parameters.values[self.place], errors

    def _rows(self) -> tuple[Array, Array]:
        """The points of the rows that bear on this smooth, and which rows those are."""
        rows = self.model.in_memory("A plot with a rug or residuals")
        values = rows.frame.values
        multiplier = self.smooth.multiplier(values)
        used = (rows.block.prior > 0) & (True if multiplier is None else multiplier != 0)
        points = np.column_stack([numbers(values[name]) for name in self.smooth.variables])
        return points[used], used

    def _partial_residuals(self, ax: Any) -> None:
        points, used = self._rows()
        rows = self.model.in_memory("A plot with residuals")
        weights = rows.gather(self.model.working_weights)
        residuals = rows.gather(self.model.row_residuals.working) * np.sqrt(
            weights / weights.mean()
        )
        canvas.points(ax, points[:, 0], self.shown(self._at(points)[0] + residuals[used]))

    def curve(self, ax: Any, shade: bool, rug: bool, residuals: bool) -> None:
        x = np.linspace(*self.smooth.ranges[0], _CURVE_POINTS)
        fit, errors = self._at(x[:, None])
        ends = [self.shown(fit + sign * self.multiple * errors) for sign in (-1, 1)]
        if residuals and (self.smooth.by is None or self.smooth.by_level):
            self._partial_residuals(ax)
        if self.multiple and shade:
            ax.fill_between(x, *ends, color="0.85", zorder=0)
        for end in ends if self.multiple and not shade else ():
            ax.plot(x, end, "--", color="black", linewidth=0.8)
        ax.plot(x, self.shown(fit), color="black")
        if rug:
            canvas.rug(ax, self._rows()[0][:, 0])
        ax.set(xlabel=canvas.plain(self.smooth.variables[0]), ylabel=self.label)

    def surface(self, ax: Any, rug: bool) -> None:
        from scipy.spatial import KDTree

        x, z = (np.linspace(*ends, _SURFACE_POINTS) for ends in self.smooth.ranges)
        nodes = np.column_stack([each.ravel() for each in np.meshgrid(x, z)])
        heights = self.shown(self._at(nodes)[0])
        if isinstance(self.model.rows, RowsInMemory):
            points, spans = self._rows()[0], np.ptp(nodes, axis=0)
            heights[KDTree(points / spans).query(nodes / spans)[0] > _TOO_FAR] = np.nan
            if rug:
                canvas.points(ax, points[:, 0], points[:, 1], color="0.6")
        lines = ax.contour(
            x, z, heights.reshape(len(z), len(x)), 10, colors="black", linewidths=0.9
        )
        ax.clabel(lines, fontsize=8)
        across, up = map(canvas.plain, self.smooth.variables)
        ax.set(xlabel=across, ylabel=up, title=self.label)

    def effects(self, ax: Any) -> None:
        effects = np.sort(self.model.parameters.values[self.place])
        quantiles = special.ndtri((np.arange(len(effects)) + 0.5) / len(effects))
        canvas.points(ax, quantiles, self.shown(effects))
        ax.plot(quantiles, self.shown(effects.mean() + effects.std() * quantiles), **canvas.GUIDE)
        ax.set(xlabel="Gaussian quantiles", ylabel="effects", title=self.label)


def _selected(model: Gam, select: Any) -> list[int]:
    count = len(model.design.smooths)
    wanted = range(1, count + 1) if select is None else np.ravel(select).tolist()
    chosen = [checks.whole("select", number, 1) - 1 for number in wanted]
    if not chosen or max(chosen) >= count or len(chosen) > _MOST_PANELS:
        raise GlmkitError(
            f"The model has {count} smooth(s), and plot() draws from 1 to {_MOST_PANELS} of them: "
            "'select' counts from 1. For other terms use termplot(), and for residuals "
            "gam_check()."
        )
    return chosen


@method_of(plot, Gam)
def _of_smooths(
    x: Gam,
    select: Any = None,
    pages: int | None = None,
    se: bool | float = True,
    residuals: bool = False,
    rug: bool | None = None,
    shade: bool = False,
    shift: float = 0,
    trans: Callable[[Array], Any] | None = None,
    scale: int = -1,
    scheme: int = 0,
    ax: Any = None,
) -> Any:
    """Every panel is on one page. Curves share their vertical axis unless `scale` is 0."""
    chosen, shift = _selected(x, select), checks.number("shift", shift)
    multiple = 2.0 * se if isinstance(se, bool) else checks.number("se", se, 0, closed=True)
    has_rug = isinstance(x.rows, RowsInMemory) if rug is None else rug

    def shown(values: Array) -> Array:
        return np.array(trans(values + shift) if trans else values + shift, dtype=float)

    with canvas.panels(len(chosen), ax) as axes:
        curves = []
        for number, panel_axes in zip(chosen, axes, strict=True):
            panel = _Panel(x, number, multiple, shown)
            if panel.smooth.basis is None:
                panel.effects(panel_axes)
            elif len(panel.smooth.variables) == 2:
                panel.surface(panel_axes, has_rug)
            else:
                panel.curve(panel_axes, shade or scheme == 1, has_rug, residuals)
                curves.append(panel_axes)
        ends = [end for curve in curves for end in curve.get_ylim()]
        for curve in curves if scale else ():
            curve.set_ylim(min(ends), max(ends))
    return canvas.returned(axes)
