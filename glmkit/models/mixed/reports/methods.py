"""The general functions that a mixed model answers in its own way."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from glmkit.base import checks
from glmkit.base.calls import method_of, warn
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.generics.checks.influence import Influence, cooks_distance, hatvalues, rstudent
from glmkit.generics.checks.residuals import residuals
from glmkit.generics.comparison.likelihood import logLik
from glmkit.generics.effects.prediction import admitting, predict, predict_quantity
from glmkit.generics.extractors import deviance
from glmkit.model.capabilities import LogLik
from glmkit.model.predictor import RESIDUAL_TYPES
from glmkit.models.mixed.model import Mixed
from glmkit.plots import canvas
from glmkit.plots.dispatch import plot
from glmkit.printing.arrays import Vector


@method_of(predict, Mixed)
def _predict(
    model: Mixed,
    newdata: Any = None,
    re_form: Any = None,
    type: str = "link",
    allow_new_levels: bool = False,
    se_fit: bool = False,
    marginal: bool = False,
    new_levels: str = "error",
) -> Any:
    kind = checks.choice("type", type, ["link", "response"])
    view = admitting(model, new_levels).for_groups(re_form, marginal, allow_new_levels)
    if isinstance(view, Mixed) and not view.random:
        view = replace(view, root=model.root_given_theta)
    return predict_quantity(view, newdata, kind, se_fit)


@method_of(residuals, Mixed)
def _residuals(model: Mixed, type: str | None = None, scaled: bool = False) -> Vector:
    kind = checks.choice(
        "type", type or ("response" if model.is_linear else "deviance"), RESIDUAL_TYPES
    )
    return model.per_row(getattr(model.row_residuals, kind)) / (model.sigma if scaled else 1)


@method_of(deviance, Mixed)
def _deviance(model: Mixed, REML: bool | None = None) -> float:
    if not model.is_linear and not REML:
        return model.deviance
    if model.is_restricted and REML is None:
        warn(
            "deviance() is deprecated for REML fits; use REMLcrit for the REML criterion or "
            "deviance(.,REML=FALSE) for deviance calculated at the REML fit"
        )
    return model.criterion if REML is None else model.criterion_by(bool(REML))


@method_of(logLik, Mixed)
def _log_likelihood(model: Mixed, REML: bool | None = None) -> LogLik:
    criterion = model.criterion if REML is None else model.criterion_by(bool(REML))
    return LogLik.of(-criterion / 2, model.npar, model.nobs)


@dataclass(frozen=True, eq=False)
class _Influence(Influence):
    """For all the rows at once. The leverages count the groups' effects too."""

    leverages: Array

    def hat(self, block: Block) -> Array:
        return self.leverages


def _of_each_row(model: Mixed, measure: Callable[[Influence, Block], Array]) -> Vector:
    rows = model.in_memory("Leverage")
    fit = model.row_residuals, model.working_weights, model.parameters, model.deviance
    values = measure(_Influence(*fit, model.df_residual, model.leverages), rows.block)
    return rows.labelled(values)


@method_of(hatvalues, Mixed)
def _leverages(model: Mixed) -> Vector:
    return _of_each_row(model, lambda influence, block: influence.hat(block))


@method_of(cooks_distance, Mixed)
def _distances(model: Mixed) -> Vector:
    return _of_each_row(model, lambda influence, block: influence.cook(block, model.dispersion()))


@method_of(rstudent, Mixed)
def _studentised(model: Mixed) -> Vector:
    return _of_each_row(model, lambda influence, block: influence.jackknife(block) / model.sigma)


@method_of(plot, Mixed)
def _of_residuals(x: Mixed, *, ax: Any = None) -> Any:
    rows = x.in_memory("plot()")
    fit, left = (
        rows.block.counted(rows.gather(part))
        for part in (x.predictor.mean, x.row_residuals.pearson)
    )
    with canvas.panels(1, ax) as (axes,):
        canvas.points(axes, fit, left)
        axes.axhline(0, **canvas.GUIDE)
        axes.set(xlabel="Fitted values", ylabel="Pearson residuals")
        canvas.footnote([axes], [x.groups_note])
    return axes
