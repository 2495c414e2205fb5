"""Wald tests of the coefficients under any covariance."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.generics.wald.covariance import supplied_covariance, vanishes
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Matrix
from glmkit.printing.numbers import percent_labels
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import AnovaTable
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.tails import quantile, wald_columns


class CoefficientTest(AnovaTable):
    """A table of coefficients that also slices as a DataFrame does."""

    df: float = np.inf

    def ends(self, level: float) -> Matrix:
        """Wald intervals from the table's own standard errors."""
        estimates, errors, *_ = map(np.array, self._columns.values())
        tails = checks.tail_areas(level)
        ends = estimates[:, None] + np.outer(errors, quantile(tails, self.df))
        return Matrix(ends, self._rows, percent_labels(tails))

    @property
    def coefficients(self) -> Matrix:
        return Matrix(self.to_frame())

    @property
    def loc(self) -> Any:
        return self.coefficients.loc

    @property
    def iloc(self) -> Any:
        return self.coefficients.iloc

    def _body(self) -> str:
        return coefficient_table(self._rows, self._columns, fewer_digits(2)) + "\n"


@public
def coeftest(
    model: Model, vcov: Any = None, df: float | None = None, **arguments: Any
) -> CoefficientTest:
    """lmtest's Wald tests of the coefficients, under a covariance of your choice.

    Parameters
    ----------
    model : Model
    vcov : matrix or function, optional
        Such as ``vcovHC(m, type="HC0")``, or `vcovHC` itself.
    df : float, optional
        By default z tests, and for `lm` t tests on its residual degrees of freedom.
    **arguments
        Passed to a function given as `vcov`.

    Examples
    --------
    >>> m = glm("satellites ~ width", family=poisson, data=datasets.load("crabs"))
    >>> round(coeftest(m, vcov=vcovHC, type="HC0")["Std. Error"], 4)
    (Intercept)       width
         0.8404      0.0305
    """
    parameters = require(model, Model, "coeftest()").parameters
    if arguments and not callable(vcov):
        raise GlmkitError(
            f"coeftest() has no argument {next(iter(arguments))!r}, and vcov is not a function."
        )
    given = vcov(model, **arguments) if callable(vcov) else vcov
    errors, complete = model.standard_errors(), model.conventions.lists_aliased
    if given is not None:
        variances = np.diagonal(supplied_covariance(model, given))
        errors = np.where(vanishes(variances, errors**2), np.nan, np.sqrt(variances))
        complete = len(given) != model.rank
    df = model.exact_df if df is None else df
    df = df if df > 0 else np.inf
    shown = np.arange(len(parameters)) if complete else parameters.kept
    columns = wald_columns(parameters.estimates[shown], errors[shown], df)
    heading = f"\n{'z' if np.isinf(df) else 't'} test of coefficients:\n"
    table = CoefficientTest(heading, parameters.names_of(shown), columns)
    table.df = df
    return table
