"""R's functions that read one thing off a model."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.families.family import Family
from glmkit.formulas.terms import Formula, as_formula
from glmkit.model.model import Model, as_model
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.reports import Report


@public
def coef(model: Any, complete: bool = True) -> Any:
    """The coefficients of a model, or the table of them in a summary.

    Parameters
    ----------
    model : Model or summary
    complete : bool
        Whether aliased coefficients are there, as NA.

    Examples
    --------
    >>> coef(glm("TD ~ Temp", family=binomial, data=datasets.load("challenger")))
    (Intercept)        Temp
     15.0429016  -0.2321627
    """
    if isinstance(model, Report):
        return model.coefficients
    values = as_model(model).coefficients
    return values if complete else values.iloc[model.solution.problem.columns]


def chosen_dispersion(model: Model, given: float | None) -> tuple[float, float]:
    """The dispersion to use, and its degrees of freedom."""
    if given is not None:
        return checks.number("dispersion", given, 0), np.inf
    return model.dispersion(), np.inf if model.has_known_dispersion else model.df_residual


@public
def vcov(model: Model, complete: bool = True, dispersion: float | None = None) -> Matrix:
    """The covariance matrix of the coefficients. It is NA for those that are not finite.

    Parameters
    ----------
    model : Model
    complete : bool
        Whether aliased coefficients are there, as NA. As in MASS, for `glm_nb` they never are.
    dispersion : float, optional
        In place of the model's own.

    Examples
    --------
    >>> vcov(glm("y ~ width", family=binomial, data=datasets.load("crabs")))
                (Intercept)       width
    (Intercept)   6.9101576 -0.26684761
    width        -0.2668476  0.01035012
    """
    scale, _ = chosen_dispersion(as_model(model), dispersion)
    matrix = Matrix(scale * model.unscaled_covariance(), model.names, model.names)
    kept = model.solution.problem.columns
    return matrix if complete and not model.estimate.shape else matrix.iloc[kept, kept]


@public
def fitted(model: Model) -> Vector:
    """The fitted means.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> fitted(glm("cbind(Yes, No) ~ AZT + Race", family=binomial, data=datasets.load("azt")))
            1         2         3         4
    0.1496245 0.2653998 0.1427012 0.2547241
    """
    return as_model(model).per_row(model.solution.mean)


@public
def weights(model: Model, type: str = "prior") -> Vector:
    """The weights of the rows.

    Parameters
    ----------
    model : Model
    type : {"prior", "working"}

    Examples
    --------
    >>> weights(glm("cbind(Yes, No) ~ AZT", family=binomial, data=datasets.load("azt")))
      1   2   3   4
    107 113  63  55
    """
    if checks.choice("type", type, ["prior", "working"]) == "working":
        return as_model(model).per_row(model.solution.working_weights)
    return as_model(model).per_row(lambda block: block.prior)


@public
def deviance(model: Model) -> float:
    """The residual deviance; for `lm`, the residual sum of squares.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> round(deviance(glm("y ~ width", family=binomial, data=datasets.load("crabs"))), 2)
    194.45
    """
    return as_model(model).deviance


@public
def df_residual(model: Model) -> int:
    """The residual degrees of freedom.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> df_residual(glm("y ~ width", family=binomial, data=datasets.load("crabs")))
    171
    """
    return as_model(model).df_residual


@public
def nobs(model: Model) -> int:
    """The number of rows used, less those of no weight.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> nobs(glm("y ~ width", family=binomial, data=datasets.load("crabs")))
    173
    """
    return as_model(model).estimate.survey.counted


@public
def sigma(model: Model) -> float:
    """The square root of the dispersion: for `lm`, the residual standard error.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> round(sigma(lm("Volume ~ Girth + Height", data=datasets.load("trees"))), 3)
    3.882
    """
    return float(np.sqrt(as_model(model).dispersion()))


@public
def formula(model: Model | str) -> Formula:
    """A model's formula, with any dot filled in.

    Parameters
    ----------
    model : Model or str

    Examples
    --------
    >>> formula(lm("Volume ~ .", data=datasets.load("trees")))
    Volume ~ Girth + Height
    """
    return model.terms.formula if isinstance(model, Model) else as_formula(model)


@public
def family(model: Model) -> Family:
    """A model's family and link.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> family(glm("y ~ width", family=binomial, data=datasets.load("crabs"))).link
    'logit'
    """
    return as_model(model).family


@public
def model_frame(model: Model) -> pd.DataFrame:
    """The variables as evaluated, on the rows that were used.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> list(model_frame(lm("log(Volume) ~ Girth", data=datasets.load("trees"))))
    ['log(Volume)', 'Girth']
    """
    return as_model(model).model
