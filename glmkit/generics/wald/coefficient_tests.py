"""Wald tests of the coefficients under any covariance."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.types import Covariance
from glmkit.generics.wald.chosen import chosen_errors, in_force, made_covariance, naming_covariance
from glmkit.model.model import Model, require
from glmkit.model.parameters import positions_among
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
    model: Model, vcov: Covariance | None = None, df: float | None = None, **arguments: Any
) -> CoefficientTest:
    """lmtest's Wald tests of the coefficients, under a covariance of your choice.

    Parameters
    ----------
    model : Model
    vcov : matrix, function or str, optional
        A covariance; a function of the model, such as `sandwich`; a type of `vcovHC`, such as
        "HC3"; or clusters for `vcovCL`, such as "~ school".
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
    given = made_covariance(model, in_force(model, vcov), **arguments)
    errors = chosen_errors(model, given)
    complete = model.conventions.lists_aliased if given is None else len(given) != model.rank
    df = model.exact_df if df is None else df
    df = df if df > 0 else np.inf
    shown = np.arange(len(parameters)) if complete else parameters.kept
    columns = wald_columns(parameters.estimates[shown], errors[shown], df)
    heading = f"\n{'z' if np.isinf(df) else 't'} test of coefficients:\n"
    table = CoefficientTest(heading, parameters.names_of(shown), columns)
    table.df = df
    return naming_covariance(table, model, vcov)


@public
def coefci(
    model: Model,
    parm: Any = None,
    level: float = 0.95,
    vcov: Covariance | None = None,
    df: float | None = None,
    **arguments: Any,
) -> Matrix:
    """lmtest's Wald intervals, which go with `coeftest`.

    Parameters
    ----------
    model, vcov, df, **arguments
        As in `coeftest`.
    parm, level
        As in `confint`.

    Examples
    --------
    >>> m = glm("low ~ smoke", poisson, datasets.load("birthwt"))
    >>> round(coefci(m, "smoke", vcov="HC0"), 2)
          2.5 % 97.5 %
    smoke  0.06   0.89
    """
    ends = coeftest(require(model, Model, "coefci()"), vcov, df, **arguments).ends(level)
    return ends.iloc[positions_among(list(ends.index), parm)]
