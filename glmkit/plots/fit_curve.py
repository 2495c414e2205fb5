"""The fitted curve over the data."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, GlmkitWarning, quoted
from glmkit.base.types import Array
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Call, Name, Node, Number, Operation, call, total
from glmkit.formulas.terms import Formula
from glmkit.inference.prediction import predict
from glmkit.model.model import Model, as_model
from glmkit.plots import canvas
from glmkit.plots.predictors import Axis, jitter

_MOST_GROUPS = 10


def _spline_model(model: Model, x: Axis, by: Axis | None) -> Model:
    """The response on a natural spline in x, for each group, with the model's offsets."""
    distinct = len(np.unique(x.places))
    if x.levels or distinct < 3:
        raise GlmkitError(
            f"A smooth needs a numeric variable with three or more values, which {x.name} is not."
        )
    low, high = np.nanmin(x.places), np.nanmax(x.places)
    inside = x.places[(x.places > low) & (x.places < high)]
    knots = np.unique(np.quantile(inside, np.linspace(0, 1, min(3, distinct - 2) + 2)[1:-1]))
    term: Node = call("ns", Name(x.name), knots=call("c", *map(Number, knots)))
    term = Operation("*", (call("factor", Name(by.name)), term)) if by else term
    offsets = [model.terms.variables[v] for v in model.terms.offsets]
    return model.refit(
        Formula(model.terms.formula.response, total([term, *offsets])), same_rows=True
    )


@dataclass
class _Picture:
    model: Model
    x: Axis
    held: dict[str, Any]
    scale: str
    level: float
    bins: int | None

    def grid(self, rows: Array) -> tuple[Array, pd.DataFrame]:
        if self.x.levels:
            places = np.arange(len(self.x.levels), dtype=float)
            values: Any = [self.x.example(int(place)) for place in places]
        else:
            values = places = np.linspace(self.x.places[rows].min(), self.x.places[rows].max(), 200)
        return places, pd.DataFrame({**self.held, self.x.name: values})

    def curve(self, ax: Any, places: Array, grid: pd.DataFrame, color: str) -> Any:
        fit, lower, upper = (
            predict(self.model, grid, self.scale, interval="confidence", level=self.level)
            .to_numpy()
            .T
        )
        if self.model.runaway:  # Wald bands mean nothing under separation
            lower = upper = np.full(len(fit), np.nan)
        if self.x.levels:
            ax.vlines(places, lower, upper, color=color)
            return ax.plot(places, fit, "_", color=color, markersize=14, markeredgewidth=2)[0]
        ax.fill_between(places, lower, upper, color=color, alpha=0.15, linewidth=0)
        return ax.plot(places, fit, color=color)[0]

    def responses(self, rows: Array, grid: pd.DataFrame) -> tuple[Array, Array]:
        """The responses and weights. Under a log link, counts are put at the curve's exposure."""
        block = self.model.sample.in_memory("plot_fit()").block
        y, weights = block.counted(block.y)[rows], block.counted(block.prior)[rows]
        if block.offset is None or self.model.family.link != "log":
            return y, weights
        shown = self.model.sample.recipe.new_block(grid)[0].offset
        exposure = np.exp(
            block.counted(block.offset)[rows] - np.mean(shown if shown is not None else 0)
        )
        return y / exposure, weights * exposure

    def on_scale(self, means: Array, totals: Array) -> Array:
        """On the link scale, half a count is added so that no proportion is at a limit."""
        family = self.model.family
        if self.scale == "response":
            return means
        if family.variance.counts:
            means = (means * totals + 0.5) / (totals + family.models_proportion)
        return family.link_function.predictor(means)

    def binned(self, ax: Any, x: Array, y: Array, weights: Array, color: str) -> None:
        # The proportion among a few trials is nearly always 0 or 1, which shows no shape.
        usual = np.clip(weights.sum() // 8, 2, 10) if self.model.family.models_proportion else 10
        bins = canvas.equal_count_bins(x, max(self.bins or int(usual), len(self.x.levels)))
        totals, x, y = canvas.bin_means(bins, weights, x, y)
        ax.scatter(
            x,
            self.on_scale(y, totals),
            12 + 48 * totals / totals.max(),
            color=color,
            alpha=0.8,
            zorder=3,
        )

    def jittered(self, ax: Any, x: Array, y: Array, weights: Array, color: str) -> None:
        binary = self.model.family.models_proportion and not (y * (1 - y)).any()
        across, up = jitter(2 * len(x), 1).reshape(2, -1)
        y = self.on_scale(y, weights) + 0.03 * binary * up
        canvas.points(ax, x + 0.08 * bool(self.x.levels) * across, y, color)


def _held(model: Model, varying: list[str], at: Mapping[str, Any]) -> dict[str, Any]:
    names = list(model.sample.in_memory("plot_fit()").predictor_rows().columns)
    if varying[0] not in names:
        raise GlmkitError(
            f"{varying[0]!r} is not a predictor in this model. It has {quoted(names, 12)}."
        )
    if strays := [name for name in at if name not in names]:
        raise GlmkitError(
            f"'at' has {quoted(strays)}, and the model's predictors are {quoted(names, 12)}."
        )
    return {
        name: at[name] if name in at else Axis.of(model, name).typical()
        for name in names
        if name not in varying
    }


def _finish(ax: Any, picture: _Picture, entries: dict[str, Any], by: Axis | None) -> None:
    model, response = picture.model, picture.model.terms.frame_names[0]
    variable = model.design.variables[0]
    left = model.terms.formula.response
    if isinstance(left, Call) and left.function == "cbind":
        response = deparse(left.operands[0])
    elif variable.kind == "factor":
        response = (
            f"{response} = {variable.levels[1]}"
            if len(variable.levels) == 2
            else f"{response} ≠ {variable.levels[0]}"
        )
    mean = f"Probability: {response}" if model.family.models_proportion else f"Mean of {response}"
    ax.set_ylabel(mean if picture.scale == "response" else f"{model.family.link} scale: {response}")
    picture.x.label(ax)
    held = [
        f"{k} = {v:.4g}" if isinstance(v, float) else f"{k} = {v}"
        for k, v in picture.held.items()
        if not by or k != by.name
    ]
    ax.set_title(
        "at " + ", ".join(held[:4] + ["..."] * (len(held) > 4)) if held else "", fontsize=9
    )
    if len(entries) > 1:
        canvas.legend(
            ax, entries, title=by.name if by else None, loc="upper left", bbox_to_anchor=(1, 1)
        )


@public
def plot_fit(
    model: Model,
    x: str,
    by: str | None = None,
    type: str = "response",
    points: str | None = "binned",
    bins: int | None = None,
    smooth: bool = False,
    level: float = 0.95,
    at: Mapping[str, Any] | None = None,
    ax: Any = None,
) -> Any:
    """The fitted curve with its confidence band, over the observed data.

    Parameters
    ----------
    model : Model
    x : str
        The predictor along the bottom.
    by : str, optional
        A variable with at most ten values, each of which gets a curve.
    type : {"response", "link"}
        On the link scale, a logistic model's points are the empirical logits.
    points : {"binned", "jitter", None}
        Observed means in bins of equal count, sized by their weight; or each row's outcome.
    bins : int, optional
        By default 10, or fewer where a bin would hold under eight trials.
    smooth : bool
        Whether to add a dashed natural spline of the response on `x`, to show non-linearity.
    level : float
    at : dict, optional
        Values for the other predictors; by default the mean, or the commonest level. The points
        and the smooth are not adjusted for them.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> len(plot_fit(m, "width", by="color").lines)
    4
    """
    scale = checks.choice("type", type, ["response", "link"])
    marks = checks.choice("points", points or "none", ["binned", "jitter", "none"])
    along, groups = (
        Axis.of(as_model(model), x),
        None if by is None else Axis.of(model, by, as_levels=True),
    )
    if groups and (len(groups.levels) > _MOST_GROUPS or by == x):
        raise GlmkitError(
            f"'by' must be another variable with at most {_MOST_GROUPS} values. "
            f"Band {by} with cut() first."
        )
    picture = _Picture(
        model,
        along,
        _held(model, [x, by or x], at or {}),
        scale,
        level,
        None if bins is None else checks.whole("bins", bins, 1),
    )
    with warnings.catch_warnings(action="ignore", category=GlmkitWarning):
        spline = _spline_model(model, along, groups) if smooth else None
    entries, names = {}, groups.levels if groups else ("fit",)
    with canvas.panels(1, ax) as (axes,):
        for j, name in enumerate(names):
            rows = ~np.isnan(along.places) & (groups.places == j if groups else True)
            picture.held |= {groups.name: groups.example(j)} if groups else {}
            (places, grid), color = picture.grid(rows), f"C{j}"
            shift = 0.5 * ((j + 0.5) / len(names) - 0.5) if along.levels else 0
            entries[name] = picture.curve(axes, places + shift, grid, color)
            if marks != "none":
                draw = picture.binned if marks == "binned" else picture.jittered
                draw(axes, along.places[rows] + shift, *picture.responses(rows, grid), color)
            if spline:
                (dashes,) = axes.plot(
                    places, predict(spline, grid, scale).to_numpy(), "--", color=color
                )
        _finish(axes, picture, entries | ({"spline smooth": dashes} if spline else {}), groups)
    return axes
