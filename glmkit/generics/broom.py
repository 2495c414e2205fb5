"""A model as three plain frames, under broom's column names."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import generic, public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Covariance, Data
from glmkit.data.results import PerRow
from glmkit.formulas.libraries import as_frame
from glmkit.generics.checks.influence import Influence
from glmkit.generics.checks.residuals import residuals
from glmkit.generics.comparison.intervals import best_ends
from glmkit.generics.comparison.likelihood import AIC, BIC, logLik
from glmkit.generics.effects.prediction import predict
from glmkit.generics.wald.chosen import chosen_errors, in_force, made_covariance
from glmkit.generics.wald.coefficient_tests import CoefficientTest
from glmkit.model.capabilities import HasFamily, Leverage, Likelihood, Predicts
from glmkit.model.model import Model, require
from glmkit.rbase.tails import wald_columns

_COEFFICIENT_COLUMNS = ["estimate", "std.error", "statistic", "p.value"]


@generic
def tidy(
    model: Any,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    vcov: Covariance | None = None,
) -> pd.DataFrame:
    """A row for each coefficient.

    Parameters
    ----------
    model : Model, or the result of `coeftest`
    conf_int : bool
        Whether to add the ends that `confint` gives.
    conf_level : float
    exponentiate : bool
        Whether to exponentiate the estimates and their ends.
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.

    Other Parameters
    ----------------
    parametric : bool
        For a `gam`: whether to give the parametric terms, and not the smooths.
    effects : {"fixed", "ran_pars"} or list, optional
        For a mixed model: which rows to give.
    ddf : {"lme4", "Satterthwaite"}, optional
        For an `lmer`, as in `summary`.
    component : {"cond", "zi"} or list, optional
        For a `glmmTMB`: which parts to give.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> tidy(m, exponentiate=True)["estimate"].round(3).tolist()[1]
    0.793
    """
    return coefficient_frame(model, conf_int, conf_level, exponentiate, vcov)


def coefficient_frame(
    model: Any, conf_int: bool, conf_level: float, exponentiate: bool, vcov: Any
) -> pd.DataFrame:
    """The table that every kind starts from, with a row for each of its parameters."""
    if isinstance(model, CoefficientTest):
        table = model.to_frame()
    else:
        parameters = require(model, Model, "tidy()").parameters
        vcov = made_covariance(model, in_force(model, vcov))
        df = model.wald_df if vcov is None else model.exact_df
        columns = wald_columns(parameters.estimates, chosen_errors(model, vcov), df)
        table = pd.DataFrame(columns, list(parameters.names))
    frame = table.set_axis(_COEFFICIENT_COLUMNS, axis=1).reset_index(names="term")
    if conf_int:
        checks.tail_areas(conf_level, "conf_level")
        if isinstance(model, CoefficientTest):
            ends = model.ends(conf_level).to_numpy()
        else:
            ends = best_ends(model, list(range(len(frame))), conf_level, vcov)
        frame[["conf.low", "conf.high"]] = ends
    if exponentiate:
        scaled = frame.columns.intersection(["estimate", "conf.low", "conf.high"])
        frame[scaled] = np.exp(frame[scaled])
    return frame


def closing_measures(model: Model, deviance: float | None) -> dict[str, float]:
    row = {"logLik": np.nan, "AIC": np.nan, "BIC": np.nan}
    if isinstance(model, Likelihood):
        row |= {"logLik": float(logLik(model)), "AIC": AIC(model), "BIC": BIC(model)}
    row |= {} if deviance is None else {"deviance": deviance}
    return row | {"df.residual": model.df_residual, "nobs": model.nobs}


@generic
def glance(model: Model) -> pd.DataFrame:
    """One row of measures of fit.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> glance(m)[["AIC", "deviance", "nobs"]].round(2)
         AIC  deviance  nobs
    0  24.32     20.32    23
    """
    model = require(model, Predicts, "glance()")
    if not isinstance(model, HasFamily):
        return pd.DataFrame([closing_measures(model, None)])
    null = {"null.deviance": model.null_deviance, "df.null": model.df_null}
    return pd.DataFrame([null | closing_measures(model, model.deviance)])


def _named_columns(name: str, values: Any, rows: Any) -> dict[str, Any]:
    """One column, or one for each outcome."""
    if values.ndim == 1:
        return {name: values.array[rows]}
    return {f"{name}.{outcome}": column.array[rows] for outcome, column in values.items()}


def _diagnostic_columns(model: Leverage, kind: str | None) -> dict[str, Array]:
    kind = checks.choice("type_residuals", kind or "deviance", ["deviance", "pearson"])
    influence = Influence.of(model, "augment()")
    dispersion = model.dispersion()
    # broom asks an lm for its default residuals, whatever type is given.
    plain = kind if model.conventions.residuals == "deviance" else model.conventions.residuals
    parts: dict[str, PerRow] = {
        ".resid": getattr(model.row_residuals, plain),
        ".hat": influence.hat,
        ".sigma": influence.sigma,
        ".cooksd": partial(influence.cook, dispersion=dispersion),
        ".std.resid": partial(
            influence.standardised, dispersion=dispersion, pearson=kind == "pearson"
        ),
    }
    return {name: model.in_memory("augment()").gather(part) for name, part in parts.items()}


def _fitted_rows_of(data: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    if data.index.equals(labels):
        return data
    if not (data.index.is_unique and labels.isin(data.index).all()):
        raise GlmkitError("'data' must be the table that was fitted. For other rows give newdata=.")
    return data.loc[labels]


@public
def augment(
    model: Model,
    newdata: Data | None = None,
    type_predict: str | None = None,
    type_residuals: str | None = None,
    se_fit: bool = False,
    data: Data | None = None,
) -> pd.DataFrame:
    """A row for each observation: the model frame, with the fit and its diagnostics.

    Parameters
    ----------
    model : Model
    newdata : table, optional
        New rows, which get only predictions.
    type_predict : {"link", "response"}
    type_residuals : {"deviance", "pearson"}
    se_fit : bool
        Whether to add `.se.fit`.
    data : table, optional
        The table that was fitted, whose columns then stand in place of the model frame.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> list(augment(m))
    ['TD', 'Temp', '.fitted', '.resid', '.hat', '.sigma', '.cooksd', '.std.resid']
    """
    model = require(model, Predicts, "augment()")
    if type_predict and "terms".startswith(type_predict):
        raise GlmkitError('augment() has no type "terms". Use predict(m, type="terms").')
    padding = None
    if newdata is None:
        frame = model.in_memory("augment()").model_frame()
        padding = model.rows.left_out.padding
        frame = frame if data is None else _fitted_rows_of(as_frame(data), frame.index)
    else:
        frame = newdata = as_frame(newdata, "newdata")
    rows = padding.complete if padding else slice(None)
    given: dict[str, Any] = {"type": type_predict} if type_predict else {}
    given |= {"se_fit": True} if se_fit else {}
    found: Any = predict(model, newdata, **given)
    columns = _named_columns(".fitted", found.fit if se_fit else found, rows)
    if se_fit:
        columns |= _named_columns(".se.fit", found.se_fit, rows)
    if newdata is None and isinstance(model, Leverage):
        columns |= _diagnostic_columns(model, type_residuals)
    elif newdata is None:
        columns |= _named_columns(".resid", residuals(model, type_residuals), rows)
    return pd.DataFrame(frame).assign(**columns)
