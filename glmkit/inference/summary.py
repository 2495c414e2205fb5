"""summary() of a generalised linear model and of a linear one."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.diagnostics.residuals import pearson_residuals, residuals
from glmkit.inference import wording
from glmkit.inference.extractors import chosen_dispersion
from glmkit.inference.tails import f_p, wald_columns
from glmkit.model.model import Model, as_model
from glmkit.model.sample import MemorySample
from glmkit.printing import layout
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.numbers import (
    format_c,
    format_number,
    format_numbers,
    format_p_values,
    signif,
    zapsmall,
)
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report
from glmkit.printing.tables import coefficient_table

_MODEL_FIELDS = (
    "call",
    "family",
    "deviance",
    "null_deviance",
    "aic",
    "iter",
    "df_residual",
    "df_null",
    "contrasts",
)


class Summary(Report):
    """The coefficient table, and the fields that R's summaries have."""

    def __init__(self, model: Model, dispersion: float | None, correlation: bool) -> None:
        self._model, self._show_correlation = model, correlation
        self.dispersion, df = chosen_dispersion(model, dispersion)
        estimate, factor = model.reported(), model.solution.raw_factor
        error = np.sqrt(self.dispersion * np.einsum("ij,ij->i", factor, factor))
        self._columns = wald_columns(estimate, np.where(np.isfinite(estimate), error, np.nan), df)
        self._kept = model.solution.problem.columns

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *_MODEL_FIELDS]

    def __getattr__(self, name: str) -> Any:
        if name in (*_MODEL_FIELDS, "theta", "SE_theta", "twologlik"):
            return getattr(self._model, name)
        return super().__getattr__(name)

    def _square(self, values: Array) -> Matrix:
        return Matrix(values, self._model.names, self._model.names).iloc[self._kept, self._kept]

    @property
    def coefficients(self) -> Matrix:
        """The table of estimates, without those that are aliased."""
        return Matrix(self._columns, self._model.names).iloc[self._kept]

    @property
    def aliased(self) -> Vector:
        return Vector(~np.isin(np.arange(len(self._model.names)), self._kept), self._model.names)

    @property
    def df(self) -> list[int]:
        return [self._model.rank, self._model.df_residual, len(self._model.names)]

    @property
    def cov_unscaled(self) -> Matrix:
        return self._square(self._model.unscaled_covariance())

    @property
    def cov_scaled(self) -> Matrix:
        return self._square(self.dispersion * self._model.unscaled_covariance())

    @property
    def correlation(self) -> Matrix:
        covariance = self._model.unscaled_covariance()
        error = np.sqrt(np.diagonal(covariance))
        return self._square(covariance / np.outer(error, error))

    def to_frame(self) -> pd.DataFrame:
        return self.coefficients.to_frame()

    def _coefficient_lines(self) -> list[str]:
        names = self._model.names
        if not names:
            return ["No Coefficients"]
        aliased = len(names) - len(self._kept)
        remark = f" ({aliased} not defined because of singularities)" if aliased else ""
        return [f"Coefficients:{remark}", coefficient_table(names, self._columns, fewer_digits(3))]

    def _correlation_lines(self) -> list[str]:
        size = len(self._kept)
        if not self._show_correlation or size < 2:
            return []
        values = np.round(self.correlation.to_numpy(), 2)
        cells = np.reshape(format_numbers(values.ravel(), fewer_digits(3), nsmall=2), (size, size))
        columns = [
            [str(cells[i, j]) if i > j else "" for i in range(1, size)] for j in range(size - 1)
        ]
        names = [self._model.names[j] for j in self._kept]
        return [
            "",
            "Correlation of Coefficients:",
            layout.matrix(names[1:], names[:-1], columns, right=False),
        ]


class GlmSummary(Summary):
    @property
    def deviance_resid(self) -> Vector:
        return residuals(self._model, "deviance")

    def _fit_lines(self) -> list[str]:
        model, digits = self._model, max(5, fewer_digits(3) + 1)
        deviances = format_numbers([model.null_deviance, model.deviance], digits, na="NaN")
        dfs = [str(df).rjust(len(str(model.df_null))) for df in (model.df_null, model.df_residual)]
        dispersion = format_number(self.dispersion, na="NaN")
        lines = [
            f"\n(Dispersion parameter for {model.family.family} family taken to be {dispersion})\n",
            f"    Null deviance: {deviances[0]}  on {dfs[0]}  degrees of freedom",
            f"Residual deviance: {deviances[1]}  on {dfs[1]}  degrees of freedom",
            *wording.omitted_lines(model),
        ]
        if model.spec.estimator == "firth":
            return [*lines, f"\nNumber of iterations: {model.iter}"]
        aic = wording.aic_text(model, model.aic, fewer_digits(3) + 1)
        return [*lines, f"AIC: {aic}\n", f"Number of Fisher Scoring iterations: {model.iter}"]

    def _theta_lines(self) -> list[str]:
        if (shape := self._model.estimate.shape) is None:
            return []
        error = shape.standard_error
        places = int(max(2 - np.floor(np.log10(error)), 0)) if 0 < error < np.inf else 0

        def shown(value: float) -> str:
            return format_number(round(value, places), nsmall=min(places, 20), na="NaN")

        lines = [
            f"\n              Theta:  {shown(shape.theta)} ",
            f"          Std. Err.:  {shown(error)} ",
        ]
        lines += [f"Warning while fitting theta: {shape.warning} "] if shape.warning else []
        likelihood = format_number(round(shape.twice_log_likelihood, 3), nsmall=min(places, 20))
        return [*lines, f"\n 2 x log-likelihood:  {likelihood} "]

    def _text(self) -> str:
        lines = [f"\nCall:\n{self._model.call}\n", *self._coefficient_lines(), *self._fit_lines()]
        lines += [*self._correlation_lines(), "", *self._theta_lines()]
        return "\n".join([*lines, *wording.notes(self._model)])


class LmSummary(Summary):
    def __init__(self, model: Model, correlation: bool) -> None:
        super().__init__(model, None, correlation)
        self.sigma = float(np.sqrt(self.dispersion))
        self.r_squared = self.adj_r_squared = 0.0
        self.fstatistic = None
        if tested := model.rank - model.terms.intercept:
            explained = max(model.null_deviance - model.deviance, 0)
            self.r_squared = float(np.divide(explained, explained + model.deviance))
            self.adj_r_squared = 1 - (1 - self.r_squared) * model.df_null / (
                model.df_residual or np.nan
            )
            f = np.divide(explained / tested, self.dispersion)
            self.fstatistic = Vector([f, tested, model.df_residual], ["value", "numdf", "dendf"])
        if self.dispersion < 1e-30 * model.estimate.survey.size**2:
            warn("essentially perfect fit: summary may be unreliable")

    @property
    def residuals(self) -> Vector:
        """The residuals times the square roots of their weights."""
        return self._model.per_row(partial(pearson_residuals, self._model.solution), fill=None)

    def _residual_lines(self) -> list[str]:
        model, digits = self._model, fewer_digits(3)
        if not isinstance(model.sample, MemorySample):
            return ["Residuals:", "(their quartiles need all rows in memory)"]
        heading = "Weighted Residuals:" if np.ptp(model.sample.block.prior) else "Residuals:"
        if not model.df_residual:
            return [heading, f"ALL {model.rank} residuals are 0: no residual degrees of freedom!"]
        values = self.residuals
        names, shown = [str(label) for label in values.index[:1000]], values.to_numpy()[:1000]
        if model.df_residual > 5:
            names = ["Min", "1Q", "Median", "3Q", "Max"]
            shown = zapsmall(
                np.quantile(values.to_numpy(), np.linspace(0, 1, 5)).tolist(), digits + 1
            )
        return [heading, layout.named_vector(names, format_numbers(shown, digits))]

    def _fit_lines(self) -> list[str]:
        model, digits = self._model, fewer_digits(3)
        error = format_number(signif(self.sigma, digits), na="NaN")
        lines = [f"\nResidual standard error: {error} on {model.df_residual} degrees of freedom"]
        lines += wording.omitted_lines(model)
        if self.fstatistic is None:
            return lines
        f, top, bottom = self.fstatistic
        plain, adjusted = format_c(self.r_squared, digits), format_c(self.adj_r_squared, digits)
        (p_value,) = format_p_values([float(f_p(f, top, bottom))], digits)
        return [
            *lines,
            f"Multiple R-squared:  {plain},\tAdjusted R-squared:  {adjusted} ",
            f"F-statistic: {format_c(f, digits)} on {top:.0f} and {bottom:.0f} DF,  "
            f"p-value: {p_value}",
        ]

    def _text(self) -> str:
        lines = [
            f"\nCall:\n{self._model.call}\n",
            *self._residual_lines(),
            "",
            *self._coefficient_lines(),
        ]
        lines += [*self._fit_lines(), *self._correlation_lines(), ""]
        return "\n".join([*lines, *wording.notes(self._model)])


@public
def summary(model: Model, dispersion: float | None = None, correlation: bool = False) -> Summary:
    """The coefficients with their standard errors and tests, and the measures of fit.

    Parameters
    ----------
    model : Model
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
    if isinstance(model, pd.DataFrame | pd.Series):
        raise GlmkitError(
            "summary() is for fitted models. For a table or a column, use .describe()."
        )
    if not as_model(model).is_linear:
        return GlmSummary(model, dispersion, correlation)
    if dispersion is not None:
        raise GlmkitError("The summary of an lm takes no dispersion. Fit the model with glm().")
    return LmSummary(model, correlation)
