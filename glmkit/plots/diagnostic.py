"""R's diagnostic panels, and boot's."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.generics.checks.deletion import diagnostic_scale
from glmkit.generics.checks.influence import Influence
from glmkit.model.capabilities import Leverage, PredictsResponses
from glmkit.model.model import Model, require
from glmkit.plots import canvas
from glmkit.plots.quantiles import draw_quantiles
from glmkit.plots.restyling import styled


class _Panels:
    """The measures of the rows that have weight, and a method to draw each panel."""

    def __init__(self, model: Model, purpose: str, named: int, boot: bool = False) -> None:
        model = require(model, Leverage, purpose)
        influence = Influence.of(model, purpose)
        rows = model.in_memory(purpose)
        scale = diagnostic_scale(model) if boot else model.dispersion()
        self.rank, self.named, self.wording = model.rank, named, model.conventions
        self.is_robust = isinstance(model, PredictsResponses)
        counted = rows.block.prior > 0

        def measured(per_row: PerRow) -> Array:
            return rows.gather(per_row)[counted]

        self.eta = measured(model.predictor.eta)
        self.residual = measured(getattr(model.row_residuals, self.wording.plotted_residuals))
        self.hat = measured(influence.hat)
        self.deviance = measured(partial(influence.standardised, dispersion=scale))
        self.pearson = measured(partial(influence.standardised, dispersion=scale, pearson=True))
        self.cook = measured(partial(influence.cook, dispersion=scale))
        self.jackknife = measured(influence.jackknife) / np.sqrt(scale) if boot else self.deviance
        self.labels = rows.frame.index[counted]

    def _scatter(self, ax: Any, x: Array, y: Array, size: Array, smooth: bool = True) -> None:
        canvas.points(ax, x, y)
        if smooth:
            canvas.trend(ax, x, y, self.is_robust)
        canvas.label_extremes(ax, x, y, size, self.labels, self.named)

    def against_fit(self, ax: Any) -> None:
        self._scatter(ax, self.eta, self.residual, np.abs(self.residual))
        ax.axhline(0, **canvas.GUIDE)
        name = self.wording.residual_label
        ax.set(title="Residuals vs Fitted", xlabel=self.wording.fit_label, ylabel=name)

    def quantiles(self, ax: Any) -> None:
        half = self.wording.half_normal
        draw_quantiles(ax, self.deviance, self.labels, self.named, half)
        ax.set(
            title="Q-Q Residuals",
            ylabel="|Std. Deviance resid.|" if half else self.wording.standardised_label,
        )

    def scale_location(self, ax: Any) -> None:
        root = np.sqrt(np.abs(self.pearson))
        self._scatter(ax, self.eta, root, root)
        ax.set(
            title="Scale-Location",
            xlabel=self.wording.fit_label,
            ylabel=f"√|{self.wording.standardised_label}|",
            ylim=(0, None),
        )

    def cook_by_row(self, ax: Any) -> None:
        number = np.arange(1.0, len(self.cook) + 1)
        shown = canvas.thinned(number, self.cook)
        ax.vlines(number[shown], 0, self.cook[shown], color=canvas.POINTS, linewidth=0.8)
        canvas.label_extremes(ax, number, self.cook, self.cook, self.labels, self.named)
        ax.set(
            title="Cook's distance", xlabel="Obs. number", ylabel="Cook's distance", ylim=(0, None)
        )

    def against_leverage(self, ax: Any) -> None:
        self._scatter(ax, self.hat, self.pearson, self.cook)
        ax.axhline(0, **canvas.GUIDE)
        ax.set(xlim=(0, ax.get_xlim()[1]), ylim=ax.get_ylim())
        h = np.linspace(0, min(ax.get_xlim()[1], 0.999), 200)[1:]
        contours = {}
        for distance, style in ((0.5, "--"), (1, "-.")):
            bound = np.sqrt(distance * self.rank * (1 - h) / h)
            lines = ax.plot(h, bound, h, -bound, color="0.6", linestyle=style, linewidth=1)
            if bound.min() < np.abs(ax.get_ylim()).max():
                contours[f"Cook's distance {distance}"] = lines[0]
        if contours:
            canvas.legend(ax, contours, loc="best")
        ax.set(
            title="Residuals vs Leverage", xlabel="Leverage", ylabel=self.wording.standardised_label
        )

    def cook_by_leverage(self, ax: Any) -> None:
        self._scatter(ax, self.hat / (1 - self.hat), self.cook, self.cook, smooth=False)
        ax.set(title="Cook's dist vs Leverage h/(1-h)", xlabel="h/(1-h)", ylabel="Cook's distance")


def diagnostic_panels(
    model: Model, which: Any = (1, 2, 3, 5), ax: Any = None, id_n: int = 3
) -> Any:
    numbers = np.ravel(which).tolist()
    if not numbers or not all(number in range(1, 7) for number in numbers):
        raise GlmkitError(f"'which' must be in 1:6, R's panel numbers, not {which!r}.")
    p = _Panels(model, "plot()", id_n)
    drawers = (
        p.against_fit,
        p.quantiles,
        p.scale_location,
        p.cook_by_row,
        p.against_leverage,
        p.cook_by_leverage,
    )
    with canvas.panels(len(numbers), ax) as axes:
        for number, panel in zip(numbers, axes, strict=True):
            drawers[int(number) - 1](panel)
    return canvas.returned(axes)


@styled
@public
def glm_diag_plots(model: Model, ax: Any = None, id_n: int = 3) -> Any:
    """boot's four panels. The dotted lines mark rows of high influence or leverage.

    Parameters
    ----------
    model : Model
    ax : four Axes, optional
    id_n : int
        How many of the most extreme rows to label.

    Returns
    -------
    array of Axes

    Examples
    --------
    >>> len(glm_diag_plots(glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))))
    4
    """
    p = _Panels(model, "glm_diag_plots()", id_n, boot=True)
    with canvas.panels(4, ax) as axes:
        p._scatter(axes[0], p.eta, p.jackknife, np.abs(p.jackknife), smooth=False)
        axes[0].set(title="Jackknife residuals", xlabel="Linear predictor", ylabel="Residuals")
        draw_quantiles(axes[1], p.deviance, p.labels, id_n)
        axes[1].set(title="Normal Q-Q", ylabel="Ordered deviance residuals")
        p.cook_by_leverage(axes[2])
        p.cook_by_row(axes[3])
        if (spare := len(p.hat) - 2 * p.rank) > 0:
            axes[2].axvline(2 * p.rank / spare, **canvas.GUIDE)
            for panel in axes[2:]:
                panel.axhline(8 / spare, **canvas.GUIDE)
    return canvas.returned(axes)
