"""The table of coefficients, and the summary of a glm around it."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.libraries import is_lazy
from glmkit.generics.checks.residuals import residuals
from glmkit.generics.extractors import chosen_dispersion
from glmkit.generics.wald.chosen import (
    chosen_errors,
    chosen_root,
    covariance_name,
    in_force,
    made_covariance,
)
from glmkit.generics.wald.covariance import clusters_of, coefficient_matrix
from glmkit.model.caveats import few_clusters
from glmkit.model.formula_model import codings_of
from glmkit.models.irls.model import IrlsModel
from glmkit.models.irls.notes import summary_notes
from glmkit.models.irls.printed import aic_text
from glmkit.models.wording import lower_triangle, note_lines, omitted_lines
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.tails import wald_columns


class Deferred:
    """A value for each row, worked out when first wanted. Its pickle holds no model."""

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make

    @cached_property
    def value(self) -> Any:
        return self._make()

    def __getstate__(self) -> dict[str, Any]:
        try:
            return {"value": None if is_lazy(self.value) else self.value}
        except GlmkitError:  # the rows are gone
            return {"value": None}


class Summary(Report):
    """The coefficient table, with the fields that R's summaries have.

    Examples
    --------
    >>> summary(lm("Volume ~ Girth", datasets.load("trees"))).df_residual
    29
    """

    def __init__(self, model: IrlsModel, dispersion: float | None, correlation: bool) -> None:
        self.call, self.family, self.iter = model.call, model.family, model.iter
        self.deviance, self.df_residual = model.deviance, model.df_residual
        self.null_deviance, self.df_null, self.aic = model.null_deviance, model.df_null, model.aic
        self.dispersion, df = chosen_dispersion(model, dispersion)
        self._parameters = model.parameters
        self._factor, self._show_correlation = model.optimum.raw_factor, correlation
        self._omitted = model.rows.left_out.count
        self._notes = summary_notes(model)
        self._design = model.design
        estimates = model.parameters.estimates
        errors = np.sqrt(self.dispersion * np.einsum("ij,ij->i", self._factor, self._factor))
        errors = np.where(np.isfinite(estimates), errors, np.nan)
        self._columns = wald_columns(estimates, errors, df)

    @property
    def contrasts(self) -> dict[str, Any]:
        return codings_of(self._design)

    @property
    def coefficients(self) -> Matrix:
        """The table of estimates, without those that are aliased."""
        return Matrix(self._columns, list(self._parameters.names)).iloc[self._parameters.kept]

    @property
    def aliased(self) -> Vector:
        places = np.arange(len(self._parameters))
        return Vector(np.isin(places, self._parameters.aliased), list(self._parameters.names))

    @property
    def df(self) -> list[int]:
        return [len(self._parameters.kept), self.df_residual, len(self._parameters)]

    def _squared(self, factor: Array) -> Matrix:
        return coefficient_matrix(self._parameters, factor @ factor.T, complete=False)

    @property
    def cov_unscaled(self) -> Matrix:
        return self._squared(self._factor)

    @property
    def cov_scaled(self) -> Matrix:
        return self._squared(np.sqrt(self.dispersion) * self._factor)

    @property
    def correlation(self) -> Matrix:
        lengths = np.linalg.norm(self._factor, axis=1, keepdims=True)
        return self._squared(self._factor / np.where(lengths > 0, lengths, np.nan))

    def to_frame(self) -> pd.DataFrame:
        return self.coefficients.to_frame()

    def _coefficient_lines(self) -> list[str]:
        names = self._parameters.names
        aliased = len(self._parameters.aliased)
        if not names:
            return ["No Coefficients"]
        remark = f" ({aliased} not defined because of singularities)" if aliased else ""
        return [f"Coefficients:{remark}", coefficient_table(names, self._columns, fewer_digits(3))]

    def _correlation_lines(self) -> list[str]:
        names = self._parameters.names_of(self._parameters.kept)
        if not self._show_correlation or len(names) < 2:
            return []
        values = np.round(self.correlation.to_numpy(), 2)
        cells = format_numbers(values.ravel(), fewer_digits(3), nsmall=2)
        return ["", "Correlation of Coefficients:", lower_triangle(names, cells)]


class GlmSummary(Summary):
    def __init__(self, model: IrlsModel, dispersion: float | None, correlation: bool) -> None:
        super().__init__(model, dispersion, correlation)
        self._residuals = Deferred(partial(residuals, model, "deviance"))

    @property
    def deviance_resid(self) -> Vector:
        return self._residuals.value

    def _deviance_lines(self) -> list[str]:
        digits = max(5, fewer_digits(3) + 1)
        deviances = format_numbers([self.null_deviance, self.deviance], digits, na="NaN")
        dfs = [str(df).rjust(len(str(self.df_null))) for df in (self.df_null, self.df_residual)]
        dispersion = format_number(self.dispersion, na="NaN")
        return [
            f"\n(Dispersion parameter for {self.family.family} family taken to be {dispersion})\n",
            f"    Null deviance: {deviances[0]}  on {dfs[0]}  degrees of freedom",
            f"Residual deviance: {deviances[1]}  on {dfs[1]}  degrees of freedom",
            *omitted_lines(self._omitted),
        ]

    def _iteration_lines(self) -> list[str]:
        aic = aic_text(self.family, self.aic, fewer_digits(3) + 1)
        return [f"AIC: {aic}\n", f"Number of Fisher Scoring iterations: {self.iter}"]

    def _closing_lines(self) -> list[str]:
        return []

    def _text(self) -> str:
        lines = [f"\nCall:\n{self.call}\n", *self._coefficient_lines(), *self._deviance_lines()]
        lines += [*self._iteration_lines(), *self._correlation_lines(), "", *self._closing_lines()]
        return "\n".join([*lines, *note_lines(self._notes)])


def summarised(
    kind: type[Summary],
    model: IrlsModel,
    dispersion: float | None = None,
    correlation: bool = False,
    vcov: Any = None,
) -> Summary:
    """summary(), given a kind's class of report."""
    vcov = in_force(model, vcov)
    if vcov is not None and dispersion is not None:
        raise GlmkitError("Give either dispersion or vcov, not both.")
    report = kind(model, dispersion, correlation)
    return report if vcov is None else _with_chosen_errors(report, model, vcov)


def _with_chosen_errors(report: Summary, model: IrlsModel, vcov: Any) -> Summary:
    matrix = made_covariance(model, vcov)
    errors = chosen_errors(model, matrix)
    report._columns = wald_columns(model.parameters.estimates, errors, model.exact_df)
    if np.isfinite(errors[np.isfinite(model.parameters.estimates)]).all():
        report._factor = chosen_root(model, matrix) / np.sqrt(report.dispersion)
    name = covariance_name(vcov, matrix)
    note = f"The coefficients' standard errors and tests are from the {name}."
    report._notes = [*report._notes, note, *few_clusters(clusters_of(matrix))]
    return report
