"""plot(), which draws what suits its argument."""

from __future__ import annotations

from typing import Any

from glmkit.base.calls import generic, method_of
from glmkit.base.errors import GlmkitError
from glmkit.generics.checks.quantile_residuals import QuantileResiduals
from glmkit.logistic.classification import Roc
from glmkit.logistic.ratio_curve import RatioCurve
from glmkit.logistic.ratios import Ratios
from glmkit.model.model import Model
from glmkit.plots.diagnostic import diagnostic_panels
from glmkit.plots.quantiles import qqnorm
from glmkit.plots.restyling import styled
from glmkit.plots.results import forest, ratio_band, roc_curve


@styled
@generic
def plot(x: Any, which: Any = None, ax: Any = None, id_n: int | None = None) -> Any:
    """Draw a model's diagnostic panels, a result such as a ROC curve, a table, or the data.

    ``plot("y ~ x", data)`` and ``plot(x, y)`` draw points, boxes or spines, by which variables
    are factors. They take ``varwidth``, and the ``breaks`` and ``off`` of `spineplot`. Every plot
    takes R's graphical arguments, such as ``col``, ``pch``, ``main`` and ``xlim``.

    Parameters
    ----------
    x : Model, table, formula or vector, or the result of `roc`, `odds_ratios` or `qresid`
    which : int or list, optional
        For a model, R's panel numbers: 1 residuals against the fit, 2 Q-Q, 3 scale-location,
        4 Cook's distance, 5 residuals against leverage, 6 Cook's distance against leverage.
        By default 1, 2, 3 and 5.
    ax : Axes, or one for each panel, optional
    id_n : int, optional
        How many of the most extreme rows to label, by default 3.

    Other Parameters
    ----------------
    select, pages, se, residuals, rug, shade, shift, trans, scale, scheme
        For a `gam`, whose smooths are drawn, as in mgcv.
    notes : bool
        For estimates, such as ratios, means and effects: whether to write their notes below.

    Returns
    -------
    Axes, or an array of them

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> plot(m, which=4).get_title()
    "Cook's distance"
    """
    if not isinstance(x, Model):
        raise GlmkitError(
            "plot() draws a model, a table, a formula, vectors, or a result such as roc(m), "
            f"not a {type(x).__name__}. For a curve over the data use plot_fit(); "
            "for anything else, matplotlib."
        )
    given = {"which": which, "ax": ax, "id_n": id_n}
    return diagnostic_panels(
        x, **{name: value for name, value in given.items() if value is not None}
    )


@method_of(plot, Roc)
def _of_roc(x: Roc, *, ax: Any = None) -> Any:
    return roc_curve(x, ax=ax)


@method_of(plot, Ratios)
def _of_ratios(x: Ratios, *, ax: Any = None, notes: bool = True) -> Any:
    return forest(x, notes, ax=ax)


@method_of(plot, RatioCurve)
def _of_ratio_curve(x: RatioCurve, *, ax: Any = None, notes: bool = True) -> Any:
    return ratio_band(x, notes, ax=ax)


@method_of(plot, QuantileResiduals)
def _of_residuals(x: QuantileResiduals, *, ax: Any = None, id_n: int = 3) -> Any:
    return qqnorm(x, ax=ax, id_n=id_n)
