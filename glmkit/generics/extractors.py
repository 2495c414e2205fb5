"""R's functions that read one thing off a model."""

from __future__ import annotations

from typing import overload

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import generic, public
from glmkit.base.types import Data
from glmkit.families.family import Family
from glmkit.formulas.table import DataTable
from glmkit.formulas.terms import Formula, as_formula
from glmkit.generics.wald.covariance import coefficient_matrix
from glmkit.model.capabilities import HasFamily, OnePredictor, Predicts
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.reports import Report


@overload
def coef(model: Model, complete: bool = True) -> Vector: ...
@overload
def coef(model: Report, complete: bool = True) -> Matrix: ...
@generic
def coef(model: Model | Report, complete: bool = True) -> Vector | Matrix:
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
    values = require(model, Model, "coef()").coefficients
    return values if complete else values.iloc[model.parameters.kept]


def chosen_dispersion(model: OnePredictor, given: float | None) -> tuple[float, float]:
    """The dispersion to use, and its degrees of freedom."""
    if given is not None:
        return checks.number("dispersion", given, 0), np.inf
    return model.dispersion(), model.wald_df


@generic
def vcov(model: Model | Report, complete: bool = True, dispersion: float | None = None) -> Matrix:
    """The covariance matrix of the coefficients. It is NA for those that are not finite.

    Parameters
    ----------
    model : Model
    complete : bool
        Whether aliased coefficients are there, as NA. As in MASS, for `glm_nb` they never are.
    dispersion : float, optional
        In place of the model's own.
    full : bool
        For a `glmmTMB`: whether to give one matrix over every parameter.

    Examples
    --------
    >>> vcov(glm("y ~ width", family=binomial, data=datasets.load("crabs")))
                (Intercept)       width
    (Intercept)   6.9101576 -0.26684761
    width        -0.2668476  0.01035012
    """
    if isinstance(model, Report) and hasattr(model, "cov_scaled"):
        names = model.aliased.index if complete else model.cov_scaled.index
        return model.cov_scaled.reindex(index=names, columns=names)
    parameters = require(model, Model, "vcov()").parameters
    if dispersion is None:
        covariance = model.covariance()
    else:
        factor = require(model, HasFamily, "A given dispersion").predictor.raw_factor
        covariance = checks.number("dispersion", dispersion, 0) * factor @ factor.T
    return coefficient_matrix(parameters, covariance, complete and model.conventions.lists_aliased)


@generic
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
    model = require(model, Predicts, "fitted()")
    quantity = model.quantity("response")
    return model.by_outcome(model.per_row, quantity.values, quantity.levels)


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
        model = require(model, HasFamily, "weights()")
        return model.per_row(model.working_weights)
    return require(model, FromFormula, "weights()").per_row(lambda block: block.prior)


@generic
def deviance(model: Model, newdata: Data | None = None) -> float:
    """The residual deviance; for `lm`, the residual sum of squares.

    Parameters
    ----------
    model : Model
    newdata : table, optional
        Other rows, whose responses are scored at the fit's coefficients.

    Other Parameters
    ----------------
    REML : bool, optional
        For a linear mixed model: which criterion to give.

    Examples
    --------
    >>> round(deviance(glm("y ~ width", family=binomial, data=datasets.load("crabs"))), 2)
    194.45
    """
    model = require(model, HasFamily, "deviance()")
    if newdata is None:
        return model.deviance
    block = model.rows.info.observed_block(DataTable.of(newdata, "newdata"))
    return float(np.sum(model.row_residuals.deviance(block) ** 2))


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
    return require(model, Model, "df_residual()").df_residual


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
    return require(model, Model, "nobs()").nobs


@generic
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
    return float(np.sqrt(require(model, HasFamily, "sigma()").dispersion()))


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
    if isinstance(model, Model):
        return require(model, FromFormula, "formula()").stated_formula
    return as_formula(model)


@generic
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
    return require(model, HasFamily, "family()").family
