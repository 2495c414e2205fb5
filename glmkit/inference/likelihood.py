"""Log likelihoods and information criteria."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import public
from glmkit.base.types import Array
from glmkit.model.model import Model, as_model
from glmkit.model.rows_compared import require_same_rows
from glmkit.printing.arrays import Matrix
from glmkit.printing.numbers import format_number


class LogLik(float):
    """A log likelihood that prints as in R, with its `df` and `nobs`."""

    df: int
    nobs: int

    def __repr__(self) -> str:
        return f"'log Lik.' {format_number(self)} (df={self.df})"


@public
def logLik(model: Model) -> LogLik:
    """The maximised log likelihood. An estimated dispersion or theta counts in its `df`.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> logLik(glm("y ~ width", family=binomial, data=datasets.load("crabs")))
    'log Lik.' -97.22633 (df=2)
    """
    as_model(model).refuse_firth("The log likelihood, and so AIC and BIC,")
    distribution = model.family.distribution
    df = model.rank + (distribution.parameters if distribution else 1) + bool(model.estimate.shape)
    value = LogLik(df - model.aic / 2)
    value.df = df
    value.nobs = model.estimate.survey.counted if model.is_linear else model.sample.rows.count
    return value


def _criterion(name: str, models: tuple[Any, ...], penalty: Callable[[LogLik], float]) -> Any:
    likelihoods = [model if isinstance(model, LogLik) else logLik(model) for model in models]
    values = [float(penalty(value) * value.df - 2 * value) for value in likelihoods]
    if len(models) == 1:
        return values[0]
    require_same_rows([as_model(model) for model in models], same_response=False)
    caller = Caller()
    homes = [caller.home_of(model) for model in models]
    rows = [home.name if home else f"model {j + 1}" for j, home in enumerate(homes)]
    return Matrix({"df": [value.df for value in likelihoods], name: values}, rows)


@public
def AIC(model: Model, *others: Model, k: float = 2) -> Any:
    """Akaike's information criterion: a number for one model, a table for several.

    Parameters
    ----------
    model, *others : Model
        Several must have been fitted to the same rows.
    k : float
        The penalty for each parameter.

    Examples
    --------
    >>> crabs = datasets.load("crabs")
    >>> small = glm("y ~ width", family=binomial, data=crabs)
    >>> large = update(small, ". ~ . + color")
    >>> AIC(small, large)
          df      AIC
    small  2 198.4527
    large  5 197.4570
    """
    return _criterion("AIC", (model, *others), lambda _: checks.number("k", k))


@public
def BIC(model: Model, *others: Model) -> Any:
    """Schwarz's Bayesian criterion: a number for one model, a table for several.

    Parameters
    ----------
    model, *others : Model
        Several must have been fitted to the same rows.

    Examples
    --------
    >>> round(BIC(glm("y ~ width", family=binomial, data=datasets.load("crabs"))), 2)
    204.76
    """
    return _criterion("BIC", (model, *others), lambda value: np.log(value.nobs))


def selection_criterion(model: Model, k: float, scale: float = 0) -> tuple[int, float]:
    """The equivalent degrees of freedom and the criterion that step() minimises."""
    model.refuse_firth("AIC")
    n = model.sample.rows.count
    edf = n - model.df_residual
    if model.is_linear:
        lack_of_fit = model.deviance / scale - n if scale else n * np.log(model.deviance / n)
        return edf, float(lack_of_fit + k * edf)
    if shape := model.estimate.shape:
        return edf, k * edf - shape.twice_log_likelihood
    return edf, model.aic + (k - 2) * edf


@public
def extractAIC(model: Model, scale: float = 0, k: float = 2) -> Array:
    """The degrees of freedom and the AIC as `step` counts them. For `lm` constants are left out.

    Parameters
    ----------
    model : Model
    scale : float
        For `lm`, a known error variance, which gives Mallows's Cp.
    k : float
        The penalty for each parameter.

    Examples
    --------
    >>> extractAIC(lm("Volume ~ Girth + Height", data=datasets.load("trees"))).round(2)
    array([ 3.  , 86.94])
    """
    scale = checks.number("scale", scale, 0, closed=True)
    return np.array(selection_criterion(as_model(model), checks.number("k", k), scale))
