"""summary(), which each kind of model answers in its own way."""

from __future__ import annotations

from typing import Any

from glmkit.base.calls import generic
from glmkit.base.types import Covariance
from glmkit.formulas.libraries import in_pandas_terms, library_of
from glmkit.model.model import refusal
from glmkit.printing.reports import Report


@generic
def summary(
    model: Any,
    dispersion: float | None = None,
    correlation: bool = False,
    vcov: Covariance | None = None,
) -> Report:
    """The coefficients with their standard errors and tests, and the measures of fit.

    Parameters
    ----------
    model : Model
        Or a data frame, a column or a table, each of which has R's summary.
    dispersion : float, optional
        A known dispersion, in place of the family's or the estimated one.
    correlation : bool
        Whether to print the correlations of the coefficients.
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.

    Other Parameters
    ----------------
    digits : int, optional
        For `multinom`, `polr` and data.
    Wald_ratios : bool
        For `multinom`: whether to show each estimate over its error.
    type : str
        For `betareg`: the type of the residuals whose quartiles are shown.
    ddf : {"lme4", "Satterthwaite"}, optional
        For an `lmer`: the second adds lmerTest's degrees of freedom and p-values.
    conf_int : float
        For a `clogit`: the level of its intervals.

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
    if library_of(model) in ("polars", "pyarrow"):
        return summary(in_pandas_terms(model))
    raise refusal(model, "a printed summary", "summary()")
