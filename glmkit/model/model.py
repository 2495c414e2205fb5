"""A fitted model. Its fields have R's names, and each gives a fresh copy."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from glmkit.base.calls import say, warn
from glmkit.base.errors import GlmkitError, SeparationWarning, listing
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.fit import Fit
from glmkit.families.family import Family
from glmkit.formulas.design import Design
from glmkit.formulas.syntax import Number
from glmkit.formulas.terms import Formula, Terms
from glmkit.model.estimation import Estimate, draw_sample, estimate
from glmkit.model.recipe import PerRow, RowResult
from glmkit.model.response import NON_INTEGER
from glmkit.model.sample import Sample, in_r_manner
from glmkit.model.specification import ModelCall, Specification
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.numbers import format_number


class Model:
    """The result of `glm`, `glm_nb` or `lm`."""

    spec: Specification
    sample: Sample
    estimate: Estimate

    def __init__(self, spec: Specification) -> None:
        sample = draw_sample(spec)
        found = estimate(spec, sample)
        if found.shape:  # MASS writes the estimate into the call, where a refit starts from it
            theta = Number(float(f"{found.shape.theta:.10g}"))
            spec = replace(spec, call=spec.call.with_argument("init.theta", theta))
        vars(self).update(spec=spec, sample=sample, estimate=found)
        self._announce()

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(
            f"A fitted model never changes, so {name!r} cannot be set. Use update()."
        )

    def _announce(self) -> None:
        fit, said = self.solution, self.sample.warnings
        for number, deviance, halved in fit.trace:
            shown = format_number(deviance)
            say(
                f"Step halved: new deviance = {shown}"
                if halved
                else f"Deviance = {shown} Iterations - {number}"
            )
        if self.terms.dropped_response:
            warn("the response appeared on the right-hand side and was dropped")
        if self.spec.estimator == "negbin":
            said = []
        fractions = [warning for warning in said if warning.startswith(NON_INTEGER)]
        for warning in (*(w for w in said if w not in fractions), *fit.warnings):
            warn(warning)
        if fractions:
            warn("; ".join(fractions[:50]) + ". For rates use an offset, or family=quasipoisson.")
        if self.runaway:
            warn(self.separation_message(), SeparationWarning)

    def separation_message(self) -> str:
        named = (
            f"{self.names[j]} "
            f"({'either sign' if np.isnan(sign) else '+Inf' if sign > 0 else '-Inf'})"
            for j, sign in self.runaway.items()
        )
        return (
            f"Separation: no finite estimate exists for {listing(named, 12)}, because some rows "
            "are fitted perfectly. Likelihood-ratio tests and confint() still hold."
        )

    def refit(self, formula: Formula, same_rows: bool = False) -> Self:
        """The same estimator on other terms, from this model's snapshot of the data."""
        spec = self.spec.with_formula(formula)
        spec = replace(spec, control=replace(spec.control, trace=False))
        if self.estimate.shape:
            spec = replace(spec, family=self.family)
        if same_rows:  # a variable that is merely read still costs its incomplete rows
            held = {
                f"({k})": v
                for k, v in zip(self.terms.frame_names, self.terms.variables, strict=True)
            }
            spec = replace(spec, extras=held | {**spec.extras})
        return type(self)(spec)

    # What the other layers work with.

    @property
    def solution(self) -> Fit:
        return self.estimate.fit

    @property
    def design(self) -> Design:
        return self.sample.recipe.design

    @property
    def terms(self) -> Terms:
        return self.design.terms

    @property
    def names(self) -> list[str]:
        return self.design.names

    @property
    def is_linear(self) -> bool:
        return self.spec.estimator == "lm"

    @property
    def has_known_dispersion(self) -> bool:
        return self.family.fixed_dispersion or self.spec.estimator == "negbin"

    @cached_property
    def runaway(self) -> dict[int, float]:
        """The columns whose estimates are not finite: inf, -inf, or NaN for either."""
        separation = self.solution.separation
        return self.sample.rows.run(separation.signs()) if separation else {}

    def reported(self) -> Array:
        """The coefficients, with NaN for the aliased and infinities for the separated."""
        values = np.full(len(self.names), np.nan)
        values[self.solution.problem.columns] = self.solution.raw[self.solution.problem.columns]
        values[list(self.runaway)] = list(self.runaway.values())
        return values

    def blanked(self, covariance: Array) -> Array:
        """A covariance over all columns, with NaN for every estimate that is not finite."""
        unknown = ~np.isfinite(self.reported())
        covariance[unknown] = covariance[:, unknown] = np.nan
        return covariance

    def unscaled_covariance(self) -> Array:
        return self.blanked(self.solution.raw_factor @ self.solution.raw_factor.T)

    @cached_property
    def pearson_dispersion(self) -> float:
        """As R has it, from the working weights of the last iteration."""
        fit = self.solution

        def pearson(block: Block) -> float:
            return float(
                block.counted(fit.working_weights(block) * fit.working_residuals(block) ** 2).sum()
            )

        if self.df_residual <= 0:
            return np.nan
        total = self.deviance if self.family.is_linear else self.sample.rows.total(pearson)
        return float(total / self.df_residual)

    def dispersion(self) -> float:
        if self.has_known_dispersion:
            return 1.0
        if self.estimate.survey.counted < self.sample.rows.count and not self.is_linear:
            warn("observations with zero weight not used for calculating dispersion")
        return self.pearson_dispersion

    def per_row(
        self,
        per_row: PerRow,
        columns: Sequence[str] | None = None,
        fill: float | None = np.nan,
        weighted_only: bool = False,
    ) -> Any:
        """A result for each row, padded with `fill` under na_exclude."""
        fill = fill if self.spec.na_action == "na.exclude" else None
        return self.sample.per_row(RowResult(per_row, columns, fill, weighted_only))

    def labelled(self, values: Array, columns: Sequence[str] | None = None) -> Any:
        """As `per_row`, for values already worked out on all the rows in memory."""
        sample = self.sample.in_memory("This result")
        result = RowResult(
            np.asarray, columns, np.nan if self.spec.na_action == "na.exclude" else None
        )
        return in_r_manner(result.arranged(values, sample.frame, sample.block))

    def refuse_firth(self, what: str) -> None:
        if self.spec.estimator == "firth":
            raise GlmkitError(
                f"{what} is defined for maximum likelihood, and this is a Firth fit. Use "
                "confint(), "
                'drop1() or anova(), which are penalised, or update(m, method="glm.fit").'
            )

    # R's fields.

    @property
    def coefficients(self) -> Vector:
        """The estimates: NA where aliased, and infinite under separation."""
        return Vector(self.reported(), index=self.names)

    @property
    def infinite(self) -> dict[str, float]:
        """The coefficients that are infinite, each with `inf` or `-inf`."""
        return {self.names[j]: sign for j, sign in self.runaway.items() if not np.isnan(sign)}

    @property
    def residuals(self) -> Vector:
        """The working residuals."""
        return self.per_row(self.solution.working_residuals, fill=None)

    @property
    def fitted_values(self) -> Vector:
        """The fitted means."""
        return self.per_row(self.solution.mean, fill=None)

    @property
    def linear_predictors(self) -> Vector:
        """The fit on the scale of the link, with the offset."""
        return self.per_row(self.solution.predictor, fill=None)

    @property
    def weights(self) -> Vector:
        """The working weights of the last iteration."""
        return self.per_row(self.solution.working_weights, fill=None)

    @property
    def prior_weights(self) -> Vector:
        """The weights given, times any numbers of trials."""
        return self.per_row(lambda block: block.prior, fill=None)

    @property
    def y(self) -> Vector:
        """The response as it was fitted: a proportion for binomial data."""
        return self.per_row(lambda block: block.y, fill=None)

    @property
    def offset(self) -> Vector | None:
        """The sum of the offsets, or None."""
        if not self.terms.offsets and "(offset)" not in self.spec.extras:
            return None
        return self.per_row(lambda block: np.asarray(block.offset), fill=None)

    @property
    def deviance(self) -> float:
        """The residual deviance."""
        return float(self.solution.deviance)

    @property
    def null_deviance(self) -> float:
        """The deviance with only the intercept, if there is one, and the offset."""
        return float(self.estimate.null_deviance)

    @cached_property
    def aic(self) -> float:
        """Akaike's criterion; NaN for a quasi-likelihood or a penalised one."""
        distribution, shape = self.family.distribution, self.estimate.shape
        if shape:
            return float(2 * (self.rank + 1) - shape.twice_log_likelihood)
        if distribution is None or self.spec.estimator == "firth":
            return np.nan
        fit, totals = self.solution, self.estimate.survey.totals
        if self.is_linear:  # unlike glm, lm leaves rows of no weight out of its likelihood
            logs = self.sample.rows.total(lambda block: np.log(block.counted(block.prior)).sum())
            totals = replace(totals, rows=self.estimate.survey.counted, constant=-logs)
        if self.sample.warnings and (rounded := getattr(distribution, "rounded_aic", None)):
            total = self.sample.rows.total(lambda b: rounded(b.y, b.prior, b.trials, fit.mean(b)))
            return float(total + 2 * self.rank)
        with np.errstate(all="ignore"):
            return float(distribution.aic(self.deviance, totals) + 2 * self.rank)

    @property
    def iter(self) -> int:
        """The number of iterations."""
        return self.solution.iterations

    @property
    def rank(self) -> int:
        """The number of coefficients that are not aliased."""
        return self.solution.rank

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom."""
        return self.estimate.survey.counted - self.rank

    @property
    def df_null(self) -> int:
        """The null model's degrees of freedom."""
        return self.estimate.survey.counted - self.terms.intercept

    @property
    def converged(self) -> bool:
        """Whether the iteration converged."""
        return self.solution.converged

    @property
    def boundary(self) -> bool:
        """Whether the fit lies on the edge of the valid means."""
        return self.solution.boundary

    @property
    def family(self) -> Family:
        """The family and link."""
        return self.solution.problem.family

    @property
    def formula(self) -> Formula:
        """The formula as it was given."""
        return self.spec.formula

    @property
    def call(self) -> ModelCall:
        """The call, in R's spelling."""
        return self.spec.call

    @property
    def xlevels(self) -> dict[str, list[str]]:
        """The levels of each factor among the predictors."""
        pairs = list(zip(self.terms.frame_names, self.design.variables, strict=True))[1:]
        return {name: list(v.levels) for name, v in pairs if v.kind == "factor"}

    @property
    def contrasts(self) -> dict[str, Any]:
        """The coding of each factor: its name, or its matrix."""
        return codings_of(self.design)

    @property
    def model(self) -> pd.DataFrame:
        """The model frame."""
        return self.sample.in_memory("The model frame").model_frame()


def codings_of(design: Design) -> dict[str, Any]:
    return {
        name: v.coding.title or Matrix(v.coding.dense, list(v.levels), list(v.coding.suffixes))
        for name, v in zip(design.terms.frame_names, design.variables, strict=True)
        if v.coding
    }


def as_model(given: object) -> Model:
    if isinstance(given, Model):
        return given
    raise GlmkitError(
        f"A fitted model is needed, from glm(), glm_nb() or lm(), not a {type(given).__name__}."
    )
