"""One outcome's fit along one predictor, with its band and the data that go with it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.types import Array
from glmkit.data.results import gathered, padded
from glmkit.engine.block import Block
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Call
from glmkit.generics.effects.bands import Bands, where_fixed
from glmkit.model.capabilities import AVERAGED, HasFamily, OfCounts, Predicts
from glmkit.model.quantity import Quantity
from glmkit.plots import canvas
from glmkit.plots.predictors import Axis, jitter
from glmkit.rbase.tails import quantile

_FEW_ROWS = 40  # up to here, each value of x is a point of its own
_USUAL_BINS, _TRIALS_TO_A_BIN = 10, 8
_CURVE_POINTS = 200


class _Observed(NamedTuple):
    """Some rows, or the means of some bins of them."""

    y: Array
    weights: Array
    fitted: Array  # at the rows' own values of the other predictors
    on_curve: Array  # at the values that the curve holds them at


def is_of_chances(model: Predicts) -> bool:
    """Whether the response counts the trials that had some outcome."""
    return model.counts_trials or bool(model.quantity("response").levels)


@dataclass
class Picture:
    fit: Predicts
    model: Predicts  # what the curve shows: the fit for a typical group, or for the population
    x: Axis
    held: dict[str, Any]
    scale: str  # "response" or "link"
    level: float
    bins: int | None
    per_unit: bool = False  # whether the offset is left out, so that counts become rates
    outcome: int = 0  # among the categories

    @cached_property
    def quantity(self) -> Quantity:
        return self.model.quantity("response")

    def heading(self) -> str:
        model, response = self.model, self.model.terms.frame_names[0]
        variable = model.design.variables[0]
        left = model.terms.formula.response
        if self.quantity.levels:
            response = self.quantity.factor
        elif isinstance(left, Call) and left.function == "cbind":
            response = deparse(left.operands[0])
        elif variable.kind == "factor":
            response = (
                f"{response} = {variable.levels[1]}"
                if len(variable.levels) == 2
                else f"{response} ≠ {variable.levels[0]}"
            )
        mean = f"Probability: {response}" if is_of_chances(model) else f"Mean of {response}"
        on_link = f"{self.quantity.band_link.name} scale: {response}"
        if self.per_unit:
            mean, on_link = f"{response} per unit of exposure", f"log of {response} per unit"
        return mean if self.scale == "response" else on_link

    def grid(self, rows: Array) -> tuple[Array, pd.DataFrame]:
        if self.x.levels:
            places = np.arange(len(self.x.levels), dtype=float)
            values: Any = [self.x.example(int(place)) for place in places]
        else:
            seen = self.x.places[rows]
            values = places = np.linspace(seen.min(), seen.max(), _CURVE_POINTS)
        return places, pd.DataFrame({**self.held, self.x.name: values})

    def _block(self, model: Predicts, settings: pd.DataFrame) -> tuple[Block, Array | None]:
        block, complete = model.rows.info.new_block(settings)
        return replace(block, offset=None) if self.per_unit else block, complete

    def band(self, model: Predicts, grid: pd.DataFrame) -> Array:
        """The fit and its ends. Nothing is drawn that the data do not fix."""
        block, complete = self._block(model, grid)
        mean = model.quantity("response")
        bands = Bands.of(model, mean if self.scale == "response" else mean.on_band_scale())
        multiple = float(quantile(checks.tail_areas(self.level)[1], model.wald_df))
        intervals = where_fixed(model.unfixed_rows, partial(bands.intervals, multiple), block)
        found = intervals[:, self.outcome]
        if separation := model.parameters.separation:  # at a limit, Wald's ends mean nothing
            found[separation.move(bands.eta.jacobian(block)[self.outcome]), 1:] = np.nan
        return padded(found, complete).T

    def where_known(self, model: Predicts, grid: pd.DataFrame) -> Array:
        """A smooth, less the stretches where its band is over twice as wide as is usual for it."""
        _, lower, upper = replace(self, scale="link").band(model, grid)
        widths = upper - lower
        return np.where(
            widths > 2 * pd.Series(widths).dropna().median(), np.nan, self.band(model, grid)[0]
        )

    def curve(self, ax: Any, places: Array, grid: pd.DataFrame, color: str) -> Any:
        fit, lower, upper = self.band(self.model, grid)
        line = canvas.band(ax, places, fit, lower, upper, color, bool(self.x.levels))
        line.set(marker="_" if self.x.levels else "", markersize=14, markeredgewidth=2)
        return line

    def observed(self, rows: Array) -> _Observed:
        """Beside a typical group's curve, each row's fit has its own group's effect."""
        is_population = self.model.groups_meant == AVERAGED
        data = (self.model if is_population else self.fit).in_memory("plot_fit()")
        y = self.fit.observed(data.block)[:, self.outcome]
        fitted = data.gather(self._mean)
        y, weights, fitted = (data.block.counted(v)[rows] for v in (y, data.block.prior, fitted))
        moved = pd.DataFrame({**self.held, self.x.name: self.x.column[rows].array})
        block, complete = self._block(self.model, moved)
        return _Observed(y, weights, fitted, padded(gathered(block, self._mean, None), complete))

    def _mean(self, block: Block) -> Array:
        return self.quantity.values(block)[:, self.outcome]

    def adjusted(self, seen: _Observed) -> Array:
        """Each response, moved along the link by as much as its fit is moved to reach the curve.

        Crude means would lie off an adjusted curve even where the model is true.
        """
        model, link, y = self.fit, self.quantity.band_link, seen.y
        low, high = self.quantity.band_domain
        if isinstance(model, HasFamily):
            is_counted, possible = model.family.variance.counts, model.family.variance.means
        else:
            is_counted = OfCounts.is_held_by(model) or is_of_chances(model)
            least = -np.inf if link.name == "identity" else 0
            possible = (0, 1) if model.models_proportion else (least, np.inf)
        if self.scale == "link" and is_counted:  # half a count keeps it off a limit
            y = (y * seen.weights + 0.5) / (seen.weights + is_of_chances(model))
        move = link.predictor(seen.on_curve) - link.predictor(seen.fitted)
        eta = link.predictor(y) + move
        if self.scale == "link":
            return eta
        # A response that the link cannot take, or a move out of its domain, is shifted as a mean.
        shifted = np.clip(y + seen.on_curve - seen.fitted, *possible)
        means = np.where((low < eta) & (eta < high), link.mean(eta), shifted)
        at_limit = np.isinf(link.predictor(y))
        return np.where(at_limit, y, means)

    def binned(self, ax: Any, x: Array, seen: _Observed, color: str) -> None:
        # The proportion among a few trials is nearly always 0 or 1, which shows no shape.
        trials = seen.weights.sum()
        usual = len(x) if len(x) <= _FEW_ROWS else _USUAL_BINS
        if is_of_chances(self.model):
            usual = int(np.clip(trials // _TRIALS_TO_A_BIN, 2, usual))
        bins = canvas.equal_count_bins(x, max(self.bins or int(usual), len(self.x.levels)))
        totals, x, y, *fits = canvas.bin_means(
            bins, seen.weights, x, seen.y, seen.fitted, seen.on_curve
        )
        heights = self.adjusted(_Observed(y, totals, *fits))
        ax.scatter(x, heights, 12 + 48 * totals / totals.max(), color=color, alpha=0.8, zorder=3)

    def jittered(self, ax: Any, x: Array, seen: _Observed, color: str) -> None:
        binary = is_of_chances(self.model) and not (seen.y * (1 - seen.y)).any()
        across, up = jitter(2 * len(x), 1).reshape(2, -1)
        heights = self.adjusted(seen) + 0.03 * binary * up
        canvas.points(ax, x + 0.08 * bool(self.x.levels) * across, heights, color)
