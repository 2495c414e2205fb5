"""Wald tests of the coefficients under any covariance."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.inference.tails import wald_columns
from glmkit.model.model import Model, as_model
from glmkit.printing.arrays import Matrix
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Table
from glmkit.printing.tables import coefficient_table


def supplied_covariance(model: Model, given: Any) -> Array:
    """A covariance over all columns: from a matrix, from a function, or the model's own."""
    if given is None:
        return model.dispersion() * model.unscaled_covariance()
    given = given(model) if callable(given) else given
    names, kept = model.names, model.solution.problem.columns
    if (
        isinstance(given, pd.DataFrame)
        and given.index.is_unique
        and {names[j] for j in kept} <= set(given.index)
    ):
        return model.blanked(given.reindex(index=names, columns=names).to_numpy(float, copy=True))
    full, size = np.full((len(names), len(names)), np.nan), np.shape(given)
    foreign = (
        isinstance(given, pd.DataFrame)
        and not isinstance(given.index, pd.RangeIndex)
        and given.index.is_unique
    )
    if foreign or size not in (full.shape, (len(kept), len(kept))):
        raise GlmkitError(
            f"'vcov' must be this model's {len(kept)} by {len(kept)} covariance matrix, "
            "or a function such as vcovHC."
        )
    places = kept if size != full.shape else np.arange(len(names))
    full[np.ix_(places, places)] = given
    return model.blanked(full)


class CoefficientTest(Table):
    """A table of coefficients that also slices as a DataFrame does."""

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
    vcov = arguments.pop("vcov_", vcov)
    if arguments and not callable(vcov):
        raise GlmkitError(
            f"coeftest() has no argument {next(iter(arguments))!r}, and vcov is not a function."
        )
    given = vcov(model, **arguments) if callable(vcov) else vcov
    errors = np.sqrt(np.diagonal(supplied_covariance(as_model(model), given)))
    if df is None:
        df = model.df_residual if model.is_linear else np.inf
    df = df if df > 0 else np.inf
    reduced = model.estimate.shape if given is None else len(given) == model.rank
    shown = model.solution.problem.columns if reduced else slice(None)
    columns = wald_columns(model.reported()[shown], errors[shown], df)
    heading = f"\n{'z' if np.isinf(df) else 't'} test of coefficients:\n"
    return CoefficientTest(heading, np.array(model.names)[shown].tolist(), columns)
