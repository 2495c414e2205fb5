"""Residuals against the fit or against predictors."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Names
from glmkit.model.capabilities import HasFamily, IndependentRows
from glmkit.model.model import Model, require
from glmkit.model.predictor import RESIDUAL_TYPES
from glmkit.plots import canvas
from glmkit.plots.predictors import Axis, is_binary, jitter
from glmkit.plots.restyling import styled

_BINS_IN_A_LEVEL = 3


def _binned(
    ax: Any, along: Axis, residuals: Array, variances: Array | None, weights: Array, count: int
) -> None:
    """Mean residuals, with two standard errors about zero."""
    known = ~np.isnan(along.places)
    x, residuals, weights = along.places[known], residuals[known], weights[known]
    bins = canvas.equal_count_bins(x, max(count, len(along.levels)))
    squares = residuals**2 if variances is None else variances[known]
    totals, x, means, spread = canvas.bin_means(bins, weights, x, residuals, squares * weights)
    margin = 2 * np.sqrt(spread / totals)
    if along.levels:
        ax.vlines(x, -margin, margin, color="0.85", linewidth=8)
    else:
        ax.fill_between(x, -margin, margin, color="0.88", linewidth=0)
    ax.scatter(
        x,
        means,
        20,
        color=np.where(np.abs(means) > margin, canvas.CURVE, canvas.POINTS).tolist(),
        zorder=3,
    )


def _binned_within_levels(
    ax: Any, along: Axis, means: Array, residuals: Array, variances: Array | None, weights: Array
) -> None:
    """Each level in up to three bins of its fitted values, from low to high."""
    places = along.places.copy()
    for level in range(len(along.levels)):
        rows = along.places == level
        bins = canvas.equal_count_bins(means[rows], _BINS_IN_A_LEVEL)
        places[rows] += 0.25 * (bins - bins.max() / 2)
    _binned(
        ax,
        replace(along, places=places),
        residuals,
        variances,
        weights,
        _BINS_IN_A_LEVEL * len(along.levels),
    )
    ax.set_title("Each level by low, middle and high fitted values", fontsize=8)


def _axes_wanted(model: HasFamily, by: Any, means: Array) -> list[Axis]:
    if by is None:
        return [Axis("Fitted values", pd.Series(means), means)]
    if not isinstance(by, str):
        names = list(by)
    elif by == ".":
        rows = model.in_memory("plot_residuals()")
        columns = rows.predictor_rows().columns
        names = [name for name in rows.info.covariates if name in columns]
    else:
        names = [by]
    if not 0 < len(names) <= 30:
        raise GlmkitError(f"'by' must name between 1 and 30 variables, not {len(names)}.")
    return [Axis.of(model, name) for name in names]


def _bin_count(bins: int | bool | None, rows: int) -> int:
    """The number asked for, or else about the root of the number of rows."""
    if bins in (None, True, False):
        return int(np.clip(np.sqrt(rows), 4, 60))
    return checks.whole("bins", bins, 2)


@styled
@public
def plot_residuals(
    model: Model,
    by: Names | None = None,
    type: str | None = None,
    bins: int | bool | None = None,
    ax: Any = None,
) -> Any:
    """Residuals against the fitted values, or against predictors.

    Binary outcomes are binned, since their single residuals show only two curves. About 95% of
    the bins should then lie within the grey band; those outside it are red.

    Parameters
    ----------
    model : Model
    by : str or list of str, optional
        Columns of the data, a panel each; "." is every predictor. By default, the fitted values.
    type : {"deviance", "pearson", "response", "working"}, optional
        By default "deviance", and "response" when binned, since its mean should be zero.
    bins : int or False, optional
        The number of bins, or False for single points.
    ax : Axes, or one for each panel, optional

    Returns
    -------
    Axes, or an array of them

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> [ax.get_xlabel() for ax in plot_residuals(m, by=".")]
    ['width', 'color']
    """
    model = require(model, HasFamily, "plot_residuals()")
    if not model.family.is_linear:  # the residuals of a true model would then rise with its fit
        require(model, IndependentRows, "plot_residuals()")
    rows = model.in_memory("plot_residuals()")
    binning = is_binary(model) if bins is None else bool(bins)
    kind = checks.choice("type", type or ("response" if binning else "deviance"), RESIDUAL_TYPES)
    residuals = rows.block.counted(rows.gather(getattr(model.row_residuals, kind)))
    means = rows.block.counted(rows.gather(model.predictor.mean))
    count = _bin_count(bins, len(means))
    weights, variances = np.ones(len(means)), None
    if kind == "response":  # the other kinds are weighted already
        weights = rows.block.counted(rows.block.prior)
        variances = model.dispersion() * model.family.variance(means) / weights
    title = f"Mean {kind} residual in bin" if binning else f"{kind.capitalize()} residuals"
    wanted = _axes_wanted(model, by, means)
    with canvas.panels(len(wanted), ax) as axes:
        for along, panel in zip(wanted, axes, strict=True):
            # Within a level of a factor in the model, the mean residual is zero by construction.
            if binning and along.levels and along.name in rows.info.covariates:
                _binned_within_levels(panel, along, means, residuals, variances, weights)
            elif binning:
                _binned(panel, along, residuals, variances, weights, count)
            else:
                shaken = along.places + jitter(len(means), 0.12 * bool(along.levels))
                canvas.points(panel, shaken, residuals)
            if not (binning or along.levels):
                canvas.trend(panel, along.places, residuals)
            panel.axhline(0, **canvas.GUIDE)
            panel.set_ylabel(title)
            along.label(panel)
    return canvas.returned(axes)
