"""plot_fit() for a model with several linear predictors: each probability, or the mean."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.base.types import Array
from glmkit.generics.effects.displays import on_band_scale
from glmkit.generics.wald.delta import delta_method
from glmkit.model.capabilities import PredictsJointly
from glmkit.plots import canvas
from glmkit.plots.fit_curve import groups_of_curves, held_values, plot_fit, title_of_held
from glmkit.plots.predictors import Axis
from glmkit.rbase.tails import quantile

_CURVE_POINTS, _MOST_BINS, _PEOPLE_TO_A_BIN = 100, 10, 12


@dataclass
class _Curves:
    model: PredictsJointly
    x: Axis
    level: float
    has_points: bool
    bins: int | None

    def _band(self, held: Mapping[str, Any], values: Any) -> Array:
        """The fit and its ends, each as outcomes by places."""
        settings = pd.DataFrame({**held, self.x.name: values})
        eta, gradients, link, _ = on_band_scale(
            self.model, self.model.rows.info.new_block(settings)[0]
        )
        errors = delta_method(self.model, eta, gradients, None).errors
        multiples = np.append(0, quantile(checks.tail_areas(self.level)))
        ends = link.mean(eta + np.outer(multiples, errors))
        ends[0] = link.mean(eta)
        return ends.reshape(3, -1, len(settings))

    def _observed(self, held: Mapping[str, Any], rows: Array) -> list[Array]:
        """Bin means, each moved by as much as its fit is moved to reach the curve."""
        block = self.model.in_memory("plot_fit()").block
        block = block[block.prior > 0][rows]
        fit = self.model.quantity("response").values
        moved = pd.DataFrame({**held, self.x.name: self.x.column[rows].array})
        heights = (
            self.model.observed(block) + fit(self.model.rows.info.new_block(moved)[0]) - fit(block)
        )
        places = self.x.places[rows]
        afforded = np.clip(block.prior.sum() // _PEOPLE_TO_A_BIN, 2, _MOST_BINS)
        bins = canvas.equal_count_bins(places, self.bins or int(afforded))
        bins = pd.factorize(places)[0] if self.x.levels else bins
        return canvas.bin_means(bins, block.prior, places, *heights.T)

    def draw(
        self, ax: Any, held: Mapping[str, Any], rows: Array, hues: Sequence[int], count: int
    ) -> list[Any]:
        """A curve for each outcome, in these places among `count` colours."""
        x = self.x
        places = np.linspace(x.places[rows].min(), x.places[rows].max(), _CURVE_POINTS)
        places = np.arange(len(x.levels), dtype=float) if x.levels else places
        bands = self._band(held, [x.example(int(k)) for k in places] if x.levels else places)
        shifts = [0.5 * ((hue + 0.5) / count - 0.5) * bool(x.levels) for hue in hues]
        lines = []
        for k, hue in enumerate(hues):
            fit, lower, upper = bands[:, k]
            lines.append(
                canvas.band(ax, places + shifts[k], fit, lower, upper, f"C{hue}", bool(x.levels))
            )
            lines[-1].set(marker="_" if x.levels else "", markersize=14, markeredgewidth=2)
        if self.has_points:
            totals, centres, *means = self._observed(held, rows)
            sizes = 12 + 48 * totals / totals.max()
            for hue, shift, heights in zip(hues, shifts, means, strict=True):
                ax.scatter(
                    centres + shift,
                    heights.clip(min=0),
                    sizes,
                    color=f"C{hue}",
                    alpha=0.8,
                    zorder=3,
                )
        return lines


@method_of(plot_fit, PredictsJointly)
def _of_outcomes(
    model: PredictsJointly,
    x: str,
    by: str | None = None,
    points: str | None = "binned",
    bins: int | None = None,
    level: float = 0.95,
    at: Mapping[str, Any] | None = None,
    ax: Any = None,
) -> Any:
    """Categories have a colour each, and groups a panel. For a mean, groups have the colours."""
    has_points = checks.choice("points", points or "none", ["binned", "none"]) == "binned"
    along, groups = Axis.of(model, x), groups_of_curves(model, by, x)
    curves = _Curves(
        model, along, level, has_points, None if bins is None else checks.whole("bins", bins, 1)
    )
    held = held_values(model, [x, by or x], at or {})
    outcomes = model.quantity("response").levels
    response = model.terms.frame_names[0]
    names = groups.levels if groups else ("",)
    with canvas.panels(len(names) if outcomes else 1, ax) as axes:
        entries: dict[str, Any] = {}
        for j, name in enumerate(names):
            panel = axes[j if outcomes else 0]
            own = {groups.name: groups.example(j)} if groups else {}
            rows = ~np.isnan(along.places) & (groups.places == j if groups else True)
            hues = range(len(outcomes)) if outcomes else [j]
            lines = curves.draw(panel, held | own, rows, hues, len(outcomes or names))
            entries |= dict(zip(outcomes or [name], lines, strict=True))
            along.label(panel)
            panel.set_title(title_of_held(own | held if outcomes else held), fontsize=9)
            panel.set_ylabel(
                canvas.plain(f"Probability: {response}" if outcomes else f"Mean of {response}")
            )
            if panel is not axes[0]:
                panel.sharey(axes[0])
        if len(entries) > 1:
            canvas.legend(axes[-1], entries, title=None if outcomes else canvas.plain(by))
    return canvas.returned(axes)
