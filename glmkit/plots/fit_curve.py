"""The fitted curve over the data."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from operator import methodcaller
from typing import Any, NamedTuple

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, unwarned
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.formulas.syntax import Name, Node, Number, Operation, Sum, call, names_in
from glmkit.formulas.terms import Formula
from glmkit.model.capabilities import TYPICAL, HasFamily, Predicts, RandomEffects
from glmkit.model.model import Model, require
from glmkit.plots import canvas
from glmkit.plots.picture import Picture, is_of_chances
from glmkit.plots.predictors import Axis
from glmkit.plots.restyling import styled

_CURVE = "fitted curve"
_MOST_GROUPS = 10
_MOST_KNOTS = 3
_ROWS_FOR_A_KNOT = 15


def _spline_model(model: Predicts, x: Axis, by: Axis | None) -> Predicts:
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
    rarer = len(block)
    if is_of_chances(model):
        events = block.prior @ model.observed(block)
        rarer = min(*events, *(block.prior.sum() - events))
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
        return model.refit(model.edited(Formula(None, change)), same_rows=True)


def _held_values(model: Predicts, varying: list[str], at: Mapping[str, Any]) -> dict[str, Any]:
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


def _exposures(model: Predicts) -> list[str]:
    """The columns that are only in an offset."""
    info = model.rows.info
    return [
        k for node in info.predictors.values() for k in names_in(node) if k not in info.covariates
    ]


def _keys(marks: str, smooth: bool, adjusted: bool, of_categories: bool) -> dict[str, Any]:
    """The legend's entries for the points and the smooth, in no group's colour."""
    from matplotlib.lines import Line2D

    fill: Any = "full" if marks == "binned" else "none"
    points = Line2D([], [], color="0.4", marker="o", linestyle="", fillstyle=fill)
    name = "observed"
    if marks == "binned":
        name += " shares\nin bins" if of_categories else " means"
    name += ", adjusted" if adjusted else ""
    keys = {name: points} if marks != "none" else {}
    return keys | ({"spline smooth": Line2D([], [], color="0.4", linestyle="--")} if smooth else {})


def _title_of_held(values: Mapping[str, Any]) -> str:
    held = [f"{k} = {v:.4g}" if isinstance(v, float) else f"{k} = {v}" for k, v in values.items()]
    return canvas.plain("at " + ", ".join([*held[:4], "..."] if held[4:] else held) if held else "")


def _label(ax: Any, picture: Picture, coloured: str | None) -> None:
    """The title gives the values held, but for the variable that the colours stand for."""
    ax.set_ylabel(canvas.plain(picture.heading()))
    picture.x.label(ax)
    unshown = [coloured, *(_exposures(picture.model) if picture.per_unit else [])]
    held = _title_of_held({k: v for k, v in picture.held.items() if k not in unshown})
    ax.set_title(held, fontsize=9)


def _notes(picture: Picture) -> list[str]:
    model, found = picture.model, [picture.model.groups_note, *picture.fit.notes]
    if not model.rows.info.has_offset or picture.x.name in _exposures(model):
        return found
    if picture.per_unit:
        return [*found, *model.exposure_notes(0.0)]
    return [*found, "The curve is for the exposure, or offset, in the title."]


def _groups_of_curves(model: Predicts, by: str | None, x: str) -> Axis | None:
    if by is None:
        return None
    groups = Axis.of(model, by, as_levels=True)
    if len(groups.levels) > _MOST_GROUPS or by == x:
        raise GlmkitError(
            f"'by' must be another variable with at most {_MOST_GROUPS} values. "
            f"Band {by} with cut() first."
        )
    return groups


def _is_per_unit(model: Predicts, chosen: list[str]) -> bool:
    """Whether to draw a rate: there is an exposure, and the user has not set or plotted it."""
    has_exposure = (
        isinstance(model, HasFamily | RandomEffects)
        and model.rows.info.has_offset
        and model.equation_labels[0].link == "log"
        and not model.models_proportion
    )
    return has_exposure and set(_exposures(model)).isdisjoint(chosen)


class _Curve(NamedTuple):
    name: str
    picture: Picture
    rows: Array  # marks those whose points go with it


def _by_group(picture: Picture, groups: Axis | None, label: str | None) -> list[_Curve]:
    known = ~np.isnan(picture.x.places)
    if groups is None:
        return [_Curve(label or "fit", picture, known)]
    curves = []
    for j, level in enumerate(groups.levels):
        own = replace(picture, held=picture.held | {groups.name: groups.example(j)})
        curves.append(_Curve(f"{label or ''} {level}".strip(), own, known & (groups.places == j)))
    return curves


def _by_panel(curves: list[_Curve], outcomes: Sequence[str]) -> list[list[_Curve]]:
    """Groups share a panel. But where the colours are for categories, each has its own."""
    if not outcomes:
        return [curves]
    return [
        [_Curve(name, replace(picture, outcome=k), rows) for k, name in enumerate(outcomes)]
        for _, picture, rows in curves
    ]


def _draw(ax: Any, curves: list[_Curve], marks: str, spline: Any, color: Any) -> dict[str, Any]:
    """Each curve with its points and smooth. Returns all the panel's curves by name."""
    earlier = [line for line in ax.lines if line.get_gid() == _CURVE]
    entries = {line.get_label(): line for line in earlier}
    for j, (name, picture, rows) in enumerate(curves):
        hue = f"C{len(earlier) + j}" if len(curves) > 1 or color is None else color
        shift = 0.5 * ((j + 0.5) / len(curves) - 0.5) if picture.x.levels else 0
        places, grid = picture.grid(rows)
        entries[name] = picture.curve(ax, places + shift, grid, hue)
        entries[name].set(gid=_CURVE, label=name)
        if marks != "none":
            draw = picture.binned if marks == "binned" else picture.jittered
            draw(ax, picture.x.places[rows] + shift, picture.observed(rows), hue)
        if spline:
            ax.plot(places, picture.where_known(spline, grid), "--", color=hue)
    return entries


@styled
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
    color: Any = None,
    label: str | None = None,
    marginal: bool = True,
    notes: bool = True,
) -> Any:
    """The fitted curve with its confidence band, over the observed data.

    Parameters
    ----------
    model : Model
    x : str
        The predictor along the bottom.
    by : str, optional
        A variable with at most ten values. Each gets a curve or, where the outcomes are
        categories and have the colours, a panel.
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
    marginal : bool
        For a mixed model: whether the curve is the population's. If not it is a typical group's,
        which the data do not follow, and so has no points.
    notes : bool
        Whether to write the model's notes below.

    Returns
    -------
    Axes

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> len(plot_fit(m, "width", by="color").lines)
    4
    """
    fit = require(model, Predicts, "plot_fit()")
    view = methodcaller("population" if marginal else "typical")
    model = view(fit)
    points = points if marginal or not fit.has_group_effects else None
    scale = checks.choice("type", type, ["response", "link"])
    marks = checks.choice("points", points or "none", ["binned", "jitter", "none"])
    along = Axis.of(model, x)
    groups = _groups_of_curves(model, by, x)
    bins = None if bins is None else checks.whole("bins", bins, 1)
    held = _held_values(model, [x, by or x], at or {})
    picture = Picture(fit, model, along, held, scale, level, bins)
    picture.per_unit = _is_per_unit(fit.typical(), [*(at or {}), x])
    spline = view(_spline_model(fit, along, groups)) if smooth else None
    outcomes = picture.quantity.levels
    panels = _by_panel(_by_group(picture, groups, label), outcomes)
    is_adjusted = model.groups_meant == TYPICAL or bool(set(picture.held) - set(_exposures(model)))
    with canvas.panels(len(panels), ax) as axes:
        for panel, curves in zip(axes, panels, strict=True):
            entries = _draw(panel, curves, marks, spline, color)
            _label(panel, curves[0].picture, None if outcomes else by)
            if panel is not axes[0]:
                panel.sharey(axes[0])
        entries |= _keys(marks, smooth, is_adjusted, bool(outcomes))
        canvas.key_beside(axes[-1], entries if len(entries) > 1 else {}, None if outcomes else by)
        canvas.footnote(axes, _notes(picture) if notes else [])
    return canvas.returned(axes)
