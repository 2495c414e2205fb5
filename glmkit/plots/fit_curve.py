"""The fitted curve over the data."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import generic, unwarned
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.data.results import gathered, padded
from glmkit.engine.block import Block
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Call, Name, Node, Number, Operation, Sum, call, names_in
from glmkit.formulas.terms import Formula
from glmkit.generics.effects.bands import Bands, where_fixed
from glmkit.model.capabilities import HasFamily, HasMeans
from glmkit.model.model import Model, require
from glmkit.plots import canvas
from glmkit.plots.predictors import Axis, jitter
from glmkit.rbase.tails import quantile

_CURVE = "fitted curve"
_MOST_GROUPS = 10
_FEW_ROWS = 40  # up to here, each value of x is a point of its own
_MOST_KNOTS = 3
_ROWS_FOR_A_KNOT = 15


def _spline_model(model: HasFamily, x: Axis, by: Axis | None) -> HasFamily:
    """The model with a natural spline, for each group, in place of the terms that hold x."""
    distinct = len(np.unique(x.places))
    if x.levels or distinct < 3:
        raise GlmkitError(
            f"A smooth needs a numeric variable with three or more values, which {x.name} is not."
        )
    low, high = np.nanmin(x.places), np.nanmax(x.places)
    inside = x.places[(x.places > low) & (x.places < high)]
    # With too many knots for its rarer outcome, a spline runs off towards separation.
    block = model.in_memory("plot_fit()").block
    rarer = (
        min(block.prior @ block.y, block.prior @ (1 - block.y))
        if model.family.models_proportion
        else len(block)
    )
    afforded = int(rarer / (len(by.levels) if by else 1) // _ROWS_FOR_A_KNOT) - 1
    count = min(max(afforded, 1), _MOST_KNOTS, distinct - 2)
    shares = np.linspace(0, 1, count + 2)[1:-1]
    knots = np.unique(np.quantile(inside, shares))
    term: Node = call("ns", Name(x.name), knots=call("c", *map(Number, knots)))
    term = Operation("*", (call("factor", Name(by.name)), term)) if by else term
    terms = model.terms
    nodes = (terms.node(j) for j in range(len(terms.terms)))
    holding_x = [node for node in nodes if x.name in names_in(node)]
    change = Sum((Name("."), *holding_x, term), (*"-" * len(holding_x), "+"))
    with unwarned():  # the smooth is only a guide, and its troubles are not the model's
        return model.refit(model.edited(Formula(None, change)), same_rows=True).typical()


class _Observed(NamedTuple):
    """Some rows, or the means of some bins of them."""

    y: Array
    weights: Array
    fitted: Array  # at the rows' own values of the other predictors
    on_curve: Array  # at the values that the curve holds them at


@dataclass
class Picture:
    fit: HasFamily
    x: Axis
    held: dict[str, Any]
    scale: str
    level: float
    bins: int | None
    per_unit: bool = False  # whether the offset is left out, so that counts become rates

    @cached_property
    def model(self) -> HasFamily:
        """What the curve shows."""
        return self.fit.typical()

    def heading(self) -> str:
        model, response = self.model, self.model.terms.frame_names[0]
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
        mean = (
            f"Probability: {response}" if model.family.models_proportion else f"Mean of {response}"
        )
        on_link = f"{model.family.link} scale: {response}"
        if self.per_unit:
            mean, on_link = f"{response} per unit of exposure", f"log of {response} per unit"
        return mean if self.scale == "response" else on_link

    def grid(self, rows: Array) -> tuple[Array, pd.DataFrame]:
        if self.x.levels:
            places = np.arange(len(self.x.levels), dtype=float)
            values: Any = [self.x.example(int(place)) for place in places]
        else:
            values = places = np.linspace(self.x.places[rows].min(), self.x.places[rows].max(), 200)
        return places, pd.DataFrame({**self.held, self.x.name: values})

    def _block(self, model: HasFamily, settings: pd.DataFrame) -> tuple[Block, Array | None]:
        block, complete = model.rows.info.new_block(settings)
        return replace(block, offset=None) if self.per_unit else block, complete

    def band(self, model: HasFamily, grid: pd.DataFrame) -> Array:
        """The fit and its ends. Nothing is drawn that the data do not fix."""
        block, complete = self._block(model, grid)
        bands = Bands(model.predictor, self.scale == "response", model.dispersion())
        multiple = float(quantile(checks.tail_areas(self.level)[1], model.wald_df))
        interval = partial(bands.interval, multiple, False)
        found = where_fixed(model.unfixed_rows, interval, block)
        if model.parameters.separation:  # where the fit is at a limit, Wald's ends mean nothing
            found[model.parameters.separation.move_rows(block), 1:] = np.nan
        return padded(found, complete).T

    def where_known(self, model: HasFamily, grid: pd.DataFrame) -> Array:
        """A smooth, less the stretches where its band is over twice as wide as is usual for it."""
        _, lower, upper = replace(self, scale="link").band(model, grid)
        widths = upper - lower
        return np.where(widths > 2 * np.nanmedian(widths), np.nan, self.band(model, grid)[0])

    def curve(self, ax: Any, places: Array, grid: pd.DataFrame, color: str) -> Any:
        fit, lower, upper = self.band(self.model, grid)
        line = canvas.band(ax, places, fit, lower, upper, color, bool(self.x.levels))
        line.set(marker="_" if self.x.levels else "", markersize=14, markeredgewidth=2)
        return line

    def observed(self, rows: Array) -> _Observed:
        """Each row's fit has its group's effect, so the points too are moved to a typical group."""
        data = self.fit.in_memory("plot_fit()")
        mean = self.model.predictor.mean
        y, weights, fitted = (
            data.block.counted(values)[rows]
            for values in (data.block.y, data.block.prior, data.gather(mean))
        )
        moved = pd.DataFrame({**self.held, self.x.name: self.x.column[rows].array})
        block, complete = self._block(self.model, moved)
        return _Observed(y, weights, fitted, padded(gathered(block, mean, None), complete))

    def adjusted(self, seen: _Observed) -> Array:
        """Each response, moved along the link by as much as its fit is moved to reach the curve.

        Crude means would lie off an adjusted curve even where the model is true.
        """
        family, link, y = self.model.family, self.model.predictor.link, seen.y
        if self.scale == "link" and family.variance.counts:  # half a count keeps it off a limit
            y = (y * seen.weights + 0.5) / (seen.weights + family.models_proportion)
        move = link.predictor(seen.on_curve) - link.predictor(seen.fitted)
        eta = link.predictor(y) + move
        if self.scale == "link":
            return eta
        low, high = self.model.predictor.domain
        # A response that the link cannot take, or a move out of its domain, is shifted as a mean.
        shifted = np.clip(y + seen.on_curve - seen.fitted, *family.variance.means)
        means = np.where((low < eta) & (eta < high), link.mean(eta), shifted)
        at_limit = np.isinf(link.predictor(y))
        return np.where(at_limit, y, means)

    def binned(self, ax: Any, x: Array, seen: _Observed, color: str) -> None:
        # The proportion among a few trials is nearly always 0 or 1, which shows no shape.
        trials = seen.weights.sum()
        usual = len(x) if len(x) <= _FEW_ROWS else 10
        if self.model.family.models_proportion:
            usual = int(np.clip(trials // 8, 2, usual))
        bins = canvas.equal_count_bins(x, max(self.bins or int(usual), len(self.x.levels)))
        totals, x, y, *fits = canvas.bin_means(
            bins, seen.weights, x, seen.y, seen.fitted, seen.on_curve
        )
        heights = self.adjusted(_Observed(y, totals, *fits))
        ax.scatter(x, heights, 12 + 48 * totals / totals.max(), color=color, alpha=0.8, zorder=3)

    def jittered(self, ax: Any, x: Array, seen: _Observed, color: str) -> None:
        binary = self.model.family.models_proportion and not (seen.y * (1 - seen.y)).any()
        across, up = jitter(2 * len(x), 1).reshape(2, -1)
        heights = self.adjusted(seen) + 0.03 * binary * up
        canvas.points(ax, x + 0.08 * bool(self.x.levels) * across, heights, color)


def held_values(model: HasMeans, varying: list[str], at: Mapping[str, Any]) -> dict[str, Any]:
    names = list(model.in_memory("plot_fit()").predictor_rows().columns)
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


def _exposures(model: HasFamily) -> list[str]:
    """The columns that are only in an offset."""
    info = model.rows.info
    return [
        k for node in info.predictors.values() for k in names_in(node) if k not in info.covariates
    ]


def _keys(marks: str, smooth: bool, adjusted: bool) -> dict[str, Any]:
    """The legend's entries for the points and the smooth, in no group's colour."""
    from matplotlib.lines import Line2D

    fill: Any = "full" if marks == "binned" else "none"
    points = Line2D([], [], color="0.4", marker="o", linestyle="", fillstyle=fill)
    name = ("observed means" if marks == "binned" else "observed") + ", adjusted" * adjusted
    keys = {name: points} if marks != "none" else {}
    return keys | ({"spline smooth": Line2D([], [], color="0.4", linestyle="--")} if smooth else {})


def title_of_held(values: Mapping[str, Any]) -> str:
    held = [f"{k} = {v:.4g}" if isinstance(v, float) else f"{k} = {v}" for k, v in values.items()]
    return canvas.plain("at " + ", ".join(held[:4] + ["..."] * (len(held) > 4)) if held else "")


def _finish(ax: Any, picture: Picture, entries: dict[str, Any], by: Axis | None) -> None:
    ax.set_ylabel(canvas.plain(picture.heading()))
    picture.x.label(ax)
    unshown = [by and by.name, *(_exposures(picture.model) if picture.per_unit else [])]
    held = title_of_held({k: v for k, v in picture.held.items() if k not in unshown})
    group = "in a typical group" if picture.fit.has_group_effects else ""
    ax.set_title(", ".join(filter(None, [held, group])), fontsize=9)
    if len(entries) > 1:
        # Beside the axes a key would lie under the next panel, unless the figure makes room.
        figure = ax.figure.figure
        has_room = len(figure.axes) == 1 or figure.get_layout_engine() is not None
        beside = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
        place = beside if has_room else {"loc": "best"}
        canvas.legend(ax, entries, title=canvas.plain(by.name) if by else None, **place)


def groups_of_curves(model: HasMeans, by: str | None, x: str) -> Axis | None:
    if by is None:
        return None
    groups = Axis.of(model, by, as_levels=True)
    if len(groups.levels) > _MOST_GROUPS or by == x:
        raise GlmkitError(
            f"'by' must be another variable with at most {_MOST_GROUPS} values. "
            f"Band {by} with cut() first."
        )
    return groups


def _is_per_unit(model: HasFamily, chosen: list[str]) -> bool:
    """Whether to draw a rate: there is an exposure, and the user has not set or plotted it."""
    has_exposure = (
        model.rows.info.has_offset
        and model.family.link_function.name == "log"
        and not model.family.models_proportion
    )
    return has_exposure and set(_exposures(model)).isdisjoint(chosen)


def _draw_group(
    axes: Any,
    picture: Picture,
    rows: Array,
    marks: str,
    spline: Any,
    hue: Any,
    shift: float,
) -> Any:
    """Draw the curve, the points and the smooth of some rows, and return the curve."""
    places, grid = picture.grid(rows)
    curve = picture.curve(axes, places + shift, grid, hue)
    if marks != "none":
        draw = picture.binned if marks == "binned" else picture.jittered
        draw(axes, picture.x.places[rows] + shift, picture.observed(rows), hue)
    if spline:
        axes.plot(places, picture.where_known(spline, grid), "--", color=hue)
    return curve


@generic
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
    color: Any = None,
    label: str | None = None,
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
        and the smooth are adjusted to the same values, so a true model passes through them.
    ax : Axes, optional
    color, label : optional
        For the curve, so that several fits can share one `ax`.

    Returns
    -------
    Axes

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> len(plot_fit(m, "width", by="color").lines)
    4
    """
    fit = require(model, HasFamily, "plot_fit()")
    model = fit.typical()
    scale = checks.choice("type", type, ["response", "link"])
    marks = checks.choice("points", points or "none", ["binned", "jitter", "none"])
    along = Axis.of(model, x)
    groups = groups_of_curves(model, by, x)
    bins = None if bins is None else checks.whole("bins", bins, 1)
    picture = Picture(fit, along, held_values(model, [x, by or x], at or {}), scale, level, bins)
    picture.per_unit = _is_per_unit(model, [*(at or {}), x])
    spline = _spline_model(model, along, groups) if smooth else None
    names = [f"{label or ''} {k}".strip() for k in groups.levels] if groups else [label or "fit"]
    with canvas.panels(1, ax) as (axes,):
        earlier = [line for line in axes.lines if line.get_gid() == _CURVE]
        entries = {line.get_label(): line for line in earlier}
        for j, name in enumerate(names):
            rows = ~np.isnan(along.places) & (groups.places == j if groups else True)
            picture.held |= {groups.name: groups.example(j)} if groups else {}
            hue = f"C{len(earlier) + j}" if groups or color is None else color
            shift = 0.5 * ((j + 0.5) / len(names) - 0.5) if along.levels else 0
            entries[name] = _draw_group(axes, picture, rows, marks, spline, hue, shift)
            entries[name].set(gid=_CURVE, label=name)
        is_adjusted = fit.has_group_effects or bool(set(picture.held) - {by, *_exposures(model)})
        _finish(axes, picture, entries | _keys(marks, spline is not None, is_adjusted), groups)
    return axes
