"""Log likelihoods and information criteria."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, overload

import numpy as np

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import generic, public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.generics.comparison.same_rows import (
    REFIT_BY_ML,
    require_same_likelihood,
    require_same_rows,
)
from glmkit.model.capabilities import Likelihood, LogLik, PredictsResponses
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Matrix


@generic
def logLik(model: Model, REML: bool | None = None) -> LogLik:
    """The maximised log likelihood. An estimated dispersion or theta counts in its `df`.

    Parameters
    ----------
    model : Model
    REML : bool, optional
        For an `lmer`, the restricted likelihood or the full one, at the fit's variances.

    Examples
    --------
    >>> logLik(glm("y ~ width", family=binomial, data=datasets.load("crabs")))
    'log Lik.' -97.22633 (df=2)
    """
    if REML:
        raise GlmkitError(
            "'REML' is for lmer(). Of other models only the full likelihood is offered."
        )
    return require(model, Likelihood, "logLik()").log_likelihood()


def criterion_of(
    name: str, models: tuple[Any, ...], penalty: Callable[[LogLik], float]
) -> float | Matrix:
    """-2 log likelihood + penalty x df."""
    likelihoods = [
        model
        if isinstance(model, LogLik)
        else require(model, Likelihood, f"{name}()").log_likelihood()
        for model in models
    ]
    values = [float(penalty(value) * value.df - 2 * value) for value in likelihoods]
    if len(models) == 1:
        return values[0]
    require_same_rows(models, f"A table of {name}", same_response=False)
    require_same_likelihood(models, REFIT_BY_ML)
    caller = Caller()
    rows = [caller.name_of(model, f"model {j + 1}") for j, model in enumerate(models)]
    return Matrix({"df": [value.df for value in likelihoods], name: values}, rows)


@overload
def AIC(model: Model | LogLik, *, k: float = 2) -> float: ...
@overload
def AIC(model: Model, other: Model, /, *others: Model, k: float = 2) -> Matrix: ...
@public
def AIC(model: Model | LogLik, *others: Model, k: float = 2) -> float | Matrix:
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
    return criterion_of("AIC", (model, *others), lambda _: checks.number("k", k))


@overload
def BIC(model: Model | LogLik) -> float: ...
@overload
def BIC(model: Model, other: Model, /, *others: Model) -> Matrix: ...
@public
def BIC(model: Model | LogLik, *others: Model) -> float | Matrix:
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
    return criterion_of("BIC", (model, *others), lambda value: np.log(value.nobs))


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
    if scale:
        require(model, PredictsResponses, "extractAIC(scale=)")
    model = require(model, Likelihood, "extractAIC()")
    return np.array(model.selection_criterion(checks.number("k", k), scale))
