"""Residuals and partial residuals against a model's terms."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Names
from glmkit.formulas.syntax import names_in
from glmkit.formulas.terms import as_formula, updated
from glmkit.formulas.values import as_factor, numbers
from glmkit.generics.checks.influence import cooks_distance, hatvalues, rstudent
from glmkit.generics.checks.outliers import curvature_test
from glmkit.generics.effects.contributions import contributions_of
from glmkit.generics.wald.functions import CoefficientMatrix
from glmkit.model.capabilities import HasFamily, Leverage, PredictsResponses, Submodels
from glmkit.model.model import Model, require
from glmkit.model.predictor import RESIDUAL_TYPES
from glmkit.plots import canvas
from glmkit.plots.predictors import Axis
from glmkit.plots.restyling import styled
from glmkit.printing.arrays import RFrame, RList
from glmkit.rbase.frames import numbered

_TEST_COLUMNS = ("Test stat", "Pr(>|Test stat|)")


def _single_terms(model: HasFamily, wanted: Any, purpose: str, alone: bool) -> list[int]:
    """The first-order terms that are asked for by formula or by label."""
    terms = model.terms
    if alone and any(len(term) > 1 for term in terms.terms):
        raise GlmkitError(
            f"{purpose} cannot show a model with interactions. Use allEffects() or visreg()."
        )
    if isinstance(wanted, str) and "~" in wanted:
        wanted = updated(terms.formula, as_formula(wanted)).labels
    singles = [
        label
        for label, (first, *others) in zip(terms.labels, terms.terms, strict=True)
        if not others and terms.frame_names[first] in model.rows.info.variables  # and so no smooth
    ]
    labels = singles if wanted is None else checks.one_or_more(wanted)
    return [terms.labels.index(checks.choice("terms", label, singles)) for label in labels]


def _own_axis(model: HasFamily, term: int) -> Axis | None:
    """A term's own values, or None if it has several columns of numbers."""
    rows = model.in_memory("A plot")
    name = model.terms.frame_names[model.terms.terms[term][0]]
    value, variable = rows.frame.values[name], rows.info.variables[name]
    if variable.kind == "nmatrix":
        return None
    places = (
        as_factor(value).with_levels(variable.levels).ranks() - 1
        if variable.is_categorical
        else numbers(value)
    )
    return Axis(name, pd.Series(places), places, variable.levels)


def _variable_axis(model: HasFamily, term: int) -> Axis:
    """The one column behind a term, such as x for log(x), and else the term's own values."""
    own = _own_axis(model, term)
    names = names_in(model.terms.node(term))
    behind = model.in_memory("A plot").source_rows(names)
    if behind.shape[1] == 1 and behind.dtypes.iloc[0].kind in "iuf" and not (own and own.levels):
        return Axis(behind.columns[0], behind.iloc[:, 0], behind.iloc[:, 0].to_numpy(float))
    if own is None:
        raise GlmkitError(
            f"{model.terms.labels[term]} is no function of one column. Leave it out with terms=."
        )
    return own


def _shares(model: HasFamily) -> tuple[Array, Array, Array]:
    """Each term's centred contribution, its standard error, and the working residuals."""
    rows, shares = model.in_memory("A plot"), contributions_of(model)
    errors = rows.gather(lambda block: shares.errors(model.dispersion(), block))
    return rows.gather(shares.values), errors, rows.gather(model.row_residuals.working)


def _is_robust(model: Model) -> bool:
    return isinstance(model, PredictsResponses)


@styled
@public
def termplot(
    model: Model,
    terms: Names | None = None,
    se: bool = False,
    partial_resid: bool = False,
    plot: bool = True,
    ax: Any = None,
) -> Any:
    """Each term's contribution to the linear predictor, against its variable.

    Parameters
    ----------
    model : Model
    terms : str or list of str, optional
    se, partial_resid : bool
        Whether to add lines at two standard errors, and the partial residuals.
    plot : bool
        With False, a dict of frames ``x y se`` comes back in place of the axes.
    ax : Axes, or one for each term, optional

    Examples
    --------
    >>> list(termplot(lm("Volume ~ log(Girth)", datasets.load("trees")), plot=False))
    ['Girth']
    """
    model = require(model, HasFamily, "termplot()")
    chosen = _single_terms(model, terms, "termplot()", True)
    values, errors, residuals = _shares(model)
    alongs = [_variable_axis(model, j) for j in chosen]
    frames = RList()
    for j, along in zip(chosen, alongs, strict=True):
        x, first = np.unique(along.places, return_index=True)
        columns = {
            "x": [along.levels[int(k)] for k in x] if along.levels else x,
            "y": values[first, j],
        }
        key = model.terms.labels[j] if along.name in frames else along.name
        frames[key] = RFrame(columns | ({"se": errors[first, j]} if se else {}), numbered(len(x)))
    if not plot:
        return frames
    with canvas.panels(len(chosen), ax) as axes:
        for j, along, frame, panel in zip(chosen, alongs, frames.values(), axes, strict=True):
            if partial_resid:
                canvas.points(panel, along.places, values[:, j] + residuals, "0.55")
            x = np.unique(along.places)
            for multiple in (0, -2, 2) if se else (0,):
                y = frame["y"] + multiple * frame.get("se", 0)
                style = "--" if multiple else "-"
                if along.levels:
                    panel.hlines(y, x - 0.35, x + 0.35, color=canvas.CURVE, linestyle=style)
                else:
                    panel.plot(x, y, style, color=canvas.CURVE)
            along.label(panel)
            panel.set_ylabel(canvas.plain(f"Partial for {model.terms.labels[j]}"))
    return canvas.returned(axes)


@styled
@public
def crPlots(model: Model, terms: Names | None = None, ax: Any = None) -> Any:
    """car's component-plus-residual plots, with a dashed least-squares line and a smooth.

    Parameters
    ----------
    model, terms, ax
        As in `termplot`.

    Examples
    --------
    >>> crPlots(lm("Volume ~ Girth", datasets.load("trees"))).get_xlabel()
    'Girth'
    """
    model = require(model, HasFamily, "crPlots()")
    chosen = _single_terms(model, terms, "crPlots()", True)
    values, _, residuals = _shares(model)
    with canvas.panels(len(chosen), ax) as axes:
        for j, panel in zip(chosen, axes, strict=True):
            along = _own_axis(model, j) or Axis(model.terms.labels[j], pd.Series(), values[:, j])
            x, y = along.places, values[:, j] + residuals
            canvas.scatter_or_boxes(panel, x, y, along.levels, _is_robust(model))
            if not along.levels and np.ptp(x):
                ends = np.array([x.min(), x.max()])
                panel.plot(
                    ends, np.polynomial.Polynomial.fit(x, y, 1)(ends), "--", color="tab:blue"
                )
            along.label(panel)
            panel.set_ylabel("Component + residual")
    return canvas.returned(axes)


def _draw_residuals(model: HasFamily, alongs: list[Axis], type: str, ax: Any) -> Any:
    kind = checks.choice("type", type, (*RESIDUAL_TYPES, "rstudent"))
    rows = model.in_memory("A plot")
    if kind == "rstudent":
        residuals = rstudent(model).reindex(rows.frame.index).to_numpy()
    else:
        residuals = rows.gather(getattr(model.row_residuals, kind))
    with canvas.panels(len(alongs), ax) as axes:
        for along, panel in zip(alongs, axes, strict=True):
            canvas.scatter_or_boxes(panel, along.places, residuals, along.levels, _is_robust(model))
            panel.axhline(0, **canvas.GUIDE)
            along.label(panel)
            panel.set_ylabel(f"{kind.capitalize()} residuals")
    return canvas.returned(axes)


def _fit_axis(model: HasFamily) -> Axis:
    eta = model.in_memory("A plot").gather(model.predictor.eta)
    return Axis("Fitted values" if _is_robust(model) else "Linear predictor", pd.Series(eta), eta)


def _term_axis(model: HasFamily, term: int) -> Axis:
    return _own_axis(model, term) or Axis(
        f"Linear part of {model.terms.labels[term]}", pd.Series(), _shares(model)[0][:, term]
    )


class CurvatureTests(CoefficientMatrix):
    ax: Any = None


@styled
@public
def residualPlots(
    model: Model,
    terms: Names | None = None,
    type: str = "pearson",
    fitted: bool = True,
    plot: bool = True,
    ax: Any = None,
) -> CurvatureTests:
    """car's residuals against each first-order term and the fit, with tests of adding a square.

    Parameters
    ----------
    model, terms, ax
        As in `termplot`.
    type : {"pearson", "deviance", "working", "response", "rstudent"}
    fitted, plot : bool

    Examples
    --------
    >>> list(residualPlots(lm("Volume ~ Girth", datasets.load("trees")), plot=False).index)
    ['Girth', 'Tukey test']
    """
    model = require(model, HasFamily, "residualPlots()")
    refittable = require(model, Submodels, "residualPlots()")
    chosen = _single_terms(model, terms, "", False)
    tests = {}
    for j in chosen:
        own = _own_axis(model, j)
        tests[model.terms.labels[j]] = (
            curvature_test(refittable, own.places) if own and not own.levels else (np.nan, np.nan)
        )
    if fitted and _is_robust(model):
        tests["Tukey test"] = curvature_test(refittable, _fit_axis(model).places, is_fit=True)
    table = CurvatureTests(
        "",
        list(tests),
        dict(zip(_TEST_COLUMNS, np.reshape(list(tests.values()), (-1, 2)).T, strict=True)),
    )
    if plot:
        table.ax = _draw_residuals(
            model, [_term_axis(model, j) for j in chosen] + [_fit_axis(model)] * fitted, type, ax
        )
    return table


@styled
@public
def residualPlot(
    model: Model, variable: str = "fitted", type: str = "pearson", ax: Any = None
) -> Any:
    """One panel of `residualPlots`.

    Parameters
    ----------
    model, type, ax
        As in `residualPlots`.
    variable : str
        A term, or "fitted".

    Examples
    --------
    >>> residualPlot(lm("Volume ~ Girth", datasets.load("trees"))).get_xlabel()
    'Fitted values'
    """
    model = require(model, HasFamily, "residualPlot()")
    along = (
        _fit_axis(model)
        if variable == "fitted"
        else _term_axis(model, _single_terms(model, variable, "", False)[0])
    )
    return _draw_residuals(model, [along], type, ax)


class NotedRows(RFrame):
    """The rows that a plot labels, with its axes in `ax`."""

    _metadata = ["ax"]
    ax: Any = None


@styled
@public
def influencePlot(
    model: Model, id: Mapping[str, int] | None = None, plot: bool = True, ax: Any = None
) -> pd.DataFrame:
    """car's studentized residuals against leverage, with areas by Cook's distance.

    Parameters
    ----------
    model : Model
    id : dict, optional
        ``{"n": 2}`` labels the two largest of each measure.
    plot : bool
    ax : Axes, optional

    Returns
    -------
    DataFrame
        The labelled rows, with the axes in `ax`.

    Examples
    --------
    >>> list(influencePlot(lm("Volume ~ Girth", datasets.load("trees")), plot=False))
    ['StudRes', 'Hat', 'CookD']
    """
    model = require(model, Leverage, "influencePlot()")
    model.in_memory("influencePlot()")
    count = checks.whole("id's n", (id if isinstance(id, Mapping) else {}).get("n", 2))
    measures = {"StudRes": rstudent(model), "Hat": hatvalues(model), "CookD": cooks_distance(model)}
    table = pd.DataFrame(measures).dropna()
    noted = np.unique(np.argsort(-table.abs().to_numpy(), axis=0, kind="stable")[:count])
    result = NotedRows(table.iloc[noted])
    if plot:
        y, x, cook = table.to_numpy().T
        with canvas.panels(1, ax) as (result.ax,):
            shown = np.union1d(canvas.thinned(x, y), noted)
            result.ax.scatter(
                x[shown],
                y[shown],
                4 + 400 * cook[shown] / cook.max(),
                alpha=0.35,
                edgecolors="black",
            )
            for height in (-2, 0, 2):
                result.ax.axhline(height, **canvas.GUIDE)
            for multiple in (2, 3):
                result.ax.axvline(multiple * x.mean(), **canvas.GUIDE)
            canvas.label_extremes(
                result.ax, x, y, np.isin(range(len(x)), noted) * 1.0, table.index, len(noted)
            )
            result.ax.set(xlabel="Hat values", ylabel="Studentized residuals")
    return result
