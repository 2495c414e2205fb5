"""visreg's conditional plots (Breheny and Burchett 2017, R Journal 9, 56)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.generics.effects.grid import Predictors
from glmkit.model.capabilities import HasFamily, Predicts
from glmkit.model.model import Model, require
from glmkit.plots import canvas
from glmkit.plots.picture import Picture
from glmkit.plots.predictors import Axis, jitter
from glmkit.plots.restyling import styled

_PERCENTILES = (0.1, 0.5, 0.9)
_MOST_LEVELS = 10


def _typical(axis: Axis) -> Any:
    return axis.typical() if axis.levels else axis.column.median()


class _Section(NamedTuple):
    title: str
    setting: dict[str, Any]
    rows: Array | bool  # marks those that are nearest to it


def _cross_sections(by: Axis | None) -> list[_Section]:
    if by is None:
        return [_Section("", {}, True)]
    if len(by.levels) > _MOST_LEVELS:
        raise GlmkitError(
            f"'by' may have at most {_MOST_LEVELS} levels, and {by.name} has {len(by.levels)}."
        )
    if by.levels:
        return [
            _Section(f"{by.name} = {x}", {by.name: by.example(k)}, by.places == k)
            for k, x in enumerate(by.levels)
        ]
    values = np.unique(np.quantile(by.places, _PERCENTILES, method="inverted_cdf"))
    nearest = np.abs(by.places[:, None] - values).argmin(axis=1)
    return [
        _Section(f"{by.name} = {x:.4g}", {by.name: x}, nearest == k) for k, x in enumerate(values)
    ]


def _draw_points(ax: Any, picture: Picture, rows: Array, partial: bool, color: str) -> None:
    """The fit plus the deviance residuals, or a rug."""
    x = picture.x.places[rows]
    if not partial:
        canvas.rug(ax, x)
        return
    model = require(picture.fit, HasFamily, "visreg(partial=True)")
    data, link = model.in_memory("visreg()"), model.predictor.link
    eta = (
        link.predictor(picture.observed(rows).on_curve)
        + data.block.counted(data.gather(model.row_residuals.deviance))[rows]
    )
    canvas.points(
        ax,
        x + jitter(len(x), 0.15 * bool(picture.x.levels)),
        eta if picture.scale == "link" else link.mean(eta),
        color,
    )


def _draw_panel(ax: Any, whole: Picture, sections: Sequence[_Section], partial: bool) -> None:
    """A curve for each cross-section, or for each category of the response."""
    known, outcomes = ~np.isnan(whole.x.places), whole.quantity.levels
    entries: dict[str, Any] = {}
    for k, (title, setting, rows) in enumerate(sections):
        section = replace(whole, held=whole.held | setting)
        _draw_points(ax, section, known & rows, partial, f"C{k}" if len(sections) > 1 else "0.5")
        for outcome, name in enumerate(outcomes or [title]):
            picture = replace(section, outcome=outcome)
            entries[name] = picture.curve(ax, *picture.grid(known), f"C{len(entries)}")
    whole.x.label(ax)
    ax.set_ylabel(canvas.plain(whole.heading()))
    if len(entries) > 1:
        canvas.legend(ax, entries)
    if len(sections) == 1:
        ax.set_title(canvas.plain(sections[0].title), fontsize=10)


@styled
@public
def visreg(
    model: Model,
    xvar: Any = None,
    by: str | None = None,
    scale: str = "linear",
    cond: Mapping[str, Any] | None = None,
    overlay: bool = False,
    partial: bool | None = None,
    ax: Any = None,
    notes: bool = True,
) -> Any:
    """The fit along one predictor with its 95% band, the others at their median or commonest level.

    Parameters
    ----------
    model : Model
    xvar : str or list of str, optional
        By default, a panel for each predictor.
    by : str, optional
        A panel for each of its levels, or at its 10th, 50th and 90th percentiles.
    scale : {"linear", "response"}
    cond : dict, optional
        Values for the other predictors.
    overlay : bool
        Whether `by` makes lines in one panel.
    partial : bool, optional
        Whether to draw partial residuals. By default the response scale has a rug instead.
    ax : Axes, or one for each panel, optional
    notes : bool
        Whether to write the model's notes below.

    Examples
    --------
    >>> visreg(glm("y ~ width + color", binomial, datasets.load("crabs")), "width").get_xlabel()
    'width'
    """
    fit = require(model, Predicts, "visreg()")
    if overlay and fit.quantity("response").levels:
        raise GlmkitError("The colours are for the categories, so overlay must be False.")
    model = fit.typical()
    predictors = Predictors(model, "visreg()")
    on_link = checks.choice("scale", scale, ("linear", "response")) == "linear"
    predictors.known([*(cond or {}), *([by] if by else [])], "cond or by")
    names = predictors.known(xvar, "xvar") or [name for name in predictors.covariates if name != by]
    held = {name: _typical(Axis.of(model, name)) for name in predictors.seen} | dict(cond or {})
    sections = _cross_sections(None if by is None else Axis.of(model, by))
    plan = [
        (name, part)
        for name in names
        for part in ([sections] if overlay else [[s] for s in sections])
    ]
    partial = on_link and isinstance(fit, HasFamily) if partial is None else partial
    with canvas.panels(len(plan), ax) as axes:
        first: dict[str, Any] = {}
        for (name, part), panel in zip(plan, axes, strict=True):
            if first.setdefault(name, panel) is not panel:
                panel.sharey(first[name])
            along = Axis.of(model, name)
            picture = Picture(
                fit, model, along, held, "link" if on_link else "response", 0.95, None
            )
            _draw_panel(panel, picture, part, partial)
        canvas.footnote(axes, [model.groups_note, *fit.notes] if notes else [])
    return canvas.returned(axes)
