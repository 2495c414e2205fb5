"""summary(), which each kind of model answers in its own way."""

from __future__ import annotations

from functools import singledispatch
from typing import Any

from glmkit.base.calls import generic
from glmkit.model.model import refusal
from glmkit.printing.reports import Report


@singledispatch
def summarise(model: object, dispersion: float | None, correlation: bool) -> Report:
    raise refusal(model, "a printed summary", "summary()")


@generic
def summary(model: Any, dispersion: float | None = None, correlation: bool = False) -> Report:
    """The coefficients with their standard errors and tests, and the measures of fit.

    Parameters
    ----------
    model : Model
        Or a data frame, a column or a table, each of which has R's summary.
    dispersion : float, optional
        A known dispersion, in place of the family's or the estimated one.
    correlation : bool
        Whether to print the correlations of the coefficients.

    Returns
    -------
    Summary
        With `coefficients`, `dispersion`, `cov_unscaled`, `cov_scaled`, `deviance`,
        `null_deviance`, `df_residual` and `aic`; for `lm`, also `sigma`, `r_squared`,
        `adj_r_squared` and `fstatistic`.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> round(summary(m).coefficients, 4)
                Estimate Std. Error z value Pr(>|z|)
    (Intercept)  15.0429     7.3786  2.0387   0.0415
    Temp         -0.2322     0.1082 -2.1450   0.0320
    """
    return summarise(model, dispersion, correlation)
