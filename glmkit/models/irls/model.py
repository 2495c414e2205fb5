"""The results of a fit on one family, under R's field names. Each field gives a fresh copy."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.engine.fit import Fit
from glmkit.engine.problem import Control
from glmkit.engine.response_summary import ResponseSummary
from glmkit.families.family import Family
from glmkit.model.capabilities import IndependentRows, Scores, Submodels, Unpenalised
from glmkit.model.parameters import Parameters
from glmkit.model.predictor import Predictor
from glmkit.models.methods import FamilyFields


@dataclass(eq=False, repr=False, kw_only=True)
class IrlsModel(FamilyFields, Submodels, IndependentRows, Unpenalised):
    FIELDS: ClassVar[tuple[str, ...]] = (
        *("coefficients", "residuals", "fitted_values", "linear_predictors", "deviance"),
        *("null_deviance", "aic", "iter", "weights", "prior_weights", "df_residual", "df_null"),
        *("y", "rank", "converged", "boundary", "family", "formula", "call", "offset", "xlevels"),
        *("contrasts", "model", "data", "infinite", "x", "na_action"),
    )
    single_term_tests: ClassVar[tuple[str, ...]] = ("none", "Chisq", "LRT", "F", "Rao")

    parameters: Parameters
    nobs: int
    family: Family
    deviance: float
    null_deviance: float
    df_null: int
    optimum: Fit
    response: ResponseSummary
    control: Control
    estimated_dispersion: float | None = None  # None where it is 1

    def dispersion(self) -> float:
        return 1.0 if self.estimated_dispersion is None else self.estimated_dispersion

    @property
    def wald_df(self) -> float:
        return np.inf if self.estimated_dispersion is None else self.df_residual

    def covariance_root(self) -> Array:
        if self.robust:
            return self.robust.root
        return np.sqrt(self.dispersion()) * self.optimum.raw_factor

    def covariance(self) -> Array:
        factor = self.optimum.raw_factor
        return self.robust.matrix if self.robust else self.dispersion() * (factor @ factor.T)

    @property
    def weights_are_counts(self) -> bool:
        return self.family.family == "binomial" and isinstance(self, Scores)

    def limits_of(self, combinations: Array) -> Array:
        if self.optimum.separation is None:  # which a model file does not keep
            raise self.rows.not_in_memory("The limit of a function of infinite estimates")
        return self.rows.run(self.optimum.separation.limits(combinations))

    def standard_errors(self) -> Array:
        errors = np.linalg.norm(self.covariance_root(), axis=1)
        return np.where(np.isfinite(self.parameters.estimates), errors, np.nan)

    @cached_property
    def predictor(self) -> Predictor:
        fit, family = self.optimum, self.family
        return Predictor(
            fit.problem.layout,
            family.link_function,
            family.domain,
            fit.problem.centred,
            fit.coefficients,
            fit.factor,
            fit.raw_factor,
        )

    @property
    def working_weights(self) -> PerRow:
        return self.optimum.working_weights

    @property
    def deviance_scale(self) -> Hashable:
        return type(self), self.family.variance

    # R's fields.

    @property
    def iter(self) -> int:
        """The number of iterations."""
        return self.optimum.iterations

    @property
    def converged(self) -> bool:
        """Whether the iteration converged."""
        return self.optimum.converged

    @property
    def boundary(self) -> bool:
        """Whether the fit lies on the edge of the valid means."""
        return self.optimum.boundary

    @property
    def aic(self) -> float:
        """NaN, as a penalised likelihood has none."""
        return np.nan
