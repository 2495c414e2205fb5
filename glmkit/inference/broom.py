"""A model as three plain frames, under broom's column names."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.diagnostics.influence import Influence
from glmkit.diagnostics.residuals import KINDS
from glmkit.formulas.table import snapshot
from glmkit.inference.coefficient_tests import CoefficientTest
from glmkit.inference.intervals import best_ends
from glmkit.inference.likelihood import AIC, BIC, logLik
from glmkit.inference.prediction import predict
from glmkit.inference.summary import LmSummary, summary
from glmkit.inference.tails import f_p
from glmkit.model.model import Model, as_model

_COEFFICIENT_COLUMNS = ["estimate", "std.error", "statistic", "p.value"]


@public
def tidy(
    model: Any, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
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

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> tidy(m, exponentiate=True)["estimate"].round(3).tolist()[1]
    0.793
    """
    if isinstance(model, CoefficientTest) and conf_int:
        raise GlmkitError("tidy() gives intervals for a model, not for the result of coeftest().")
    if isinstance(model, CoefficientTest):
        names, values = list(model.index), np.asarray(model)
    else:
        names, values = (
            model.names if as_model(model) else [],
            np.full((len(model.names), 4), np.nan),
        )
        values[model.solution.problem.columns] = summary(model).coefficients
    frame = pd.DataFrame(values, columns=_COEFFICIENT_COLUMNS)
    frame.insert(0, "term", names)
    if conf_int:
        checks.tail_areas(conf_level, "conf_level")
        frame[["conf.low", "conf.high"]] = best_ends(model, list(range(len(names))), conf_level)
    if exponentiate:
        scaled = frame.columns.intersection(["estimate", "conf.low", "conf.high"])
        frame[scaled] = np.exp(frame[scaled])
    return frame


@public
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
    row: dict[str, Any] = {"null.deviance": as_model(model).null_deviance, "df.null": model.df_null}
    if model.is_linear:
        s = LmSummary(model, False)
        f, top, bottom = [np.nan] * 3 if s.fstatistic is None else s.fstatistic
        row = {"r.squared": s.r_squared, "adj.r.squared": s.adj_r_squared, "sigma": s.sigma}
        row |= {"statistic": f, "p.value": float(f_p(f, top, bottom)), "df": top}
    penalised = model.spec.estimator == "firth"
    row |= {f.__name__: np.nan if penalised else float(f(model)) for f in (logLik, AIC, BIC)}
    row |= {"deviance": model.deviance, "df.residual": model.df_residual}
    return pd.DataFrame([row | {"nobs": model.estimate.survey.counted}])


@public
def augment(
    model: Model,
    newdata: Any = None,
    type_predict: str = "link",
    type_residuals: str = "deviance",
    se_fit: bool = False,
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

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> list(augment(m))
    ['TD', 'Temp', '.fitted', '.resid', '.hat', '.sigma', '.cooksd', '.std.resid']
    """
    scale = checks.choice("type_predict", type_predict, ["link", "response"])
    kind = checks.choice("type_residuals", type_residuals, ["deviance", "pearson"])
    if newdata is None:
        sample = as_model(model).sample.in_memory("augment()")
        frame, complete = sample.model_frame(), sample.frame.complete
    else:
        frame, complete = snapshot(newdata, "newdata"), None
    found = predict(model, newdata if newdata is None else frame, scale, se_fit=True)
    rows = complete if complete is not None and len(found.fit) > len(frame) else slice(None)
    columns = {".fitted": found.fit.to_numpy()[rows]}
    columns |= {".se.fit": found.se_fit.to_numpy()[rows]} if se_fit else {}
    if newdata is None:
        influence, dispersion = Influence(model, "augment() without newdata"), model.dispersion()
        parts = {
            ".resid": lambda block: KINDS["response" if model.is_linear else kind](
                model.solution, block
            ),
            ".hat": influence.hat,
            ".sigma": influence.sigma,
            ".cooksd": lambda block: influence.cook(block, dispersion),
            ".std.resid": lambda block: influence.standardised(
                block, dispersion, kind == "pearson"
            ),
        }
        columns |= {name: sample.rows.gather(part) for name, part in parts.items()}
    return pd.DataFrame(frame).assign(**columns)
