"""An additive model."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import unwarned
from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.families.family import Family
from glmkit.formulas.syntax import Name, names_in
from glmkit.generics.comparison.likelihood import AIC
from glmkit.generics.comparison.same_rows import require_same_rows
from glmkit.generics.wald.covariance import coefficient_matrix
from glmkit.model.capabilities import (
    TYPICAL,
    IndependentRows,
    LeadsComparisons,
    Leverage,
    Likelihood,
    LogLik,
)
from glmkit.model.formula_model import TestedSmooth
from glmkit.model.model import Conventions, Model, refusal, require
from glmkit.model.parameters import Parameters
from glmkit.model.predictor import Predictor
from glmkit.models.gam.design import SmoothDesign, for_typical_group
from glmkit.models.gam.significance import SmoothTest
from glmkit.models.irls.deviance_table import chosen_test, table_of_models
from glmkit.models.methods import FamilyFields
from glmkit.models.wording import limit_words
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.reports import AnovaTable

_EDF_TO_A_LINE = 7
NOT_SETTLED = (
    "The search for smoothness did not converge, so the smoothing parameters may not be the best. "
    'Try method="REML", a smaller k, or fewer smooths.'
)


@dataclass(eq=False, repr=False, kw_only=True)
class Gam(FamilyFields, Likelihood, LeadsComparisons, IndependentRows):
    """The result of `gam`.

    Examples
    --------
    >>> m = gam("Kyphosis ~ s(Age) + Start", binomial, datasets.load("kyphosis"))
    >>> m.method, len(m.edf)
    ('UBRE', 11)
    """

    FIELDS = (
        *("coefficients", "residuals", "fitted_values", "linear_predictors", "deviance"),
        *("null_deviance", "aic", "iter", "weights", "prior_weights", "df_residual", "df_null"),
        *("y", "rank", "converged", "family", "formula", "call", "offset", "xlevels", "contrasts"),
        *("model", "data", "infinite", "na_action", "sp", "full_sp", "edf", "edf1", "gcv_ubre"),
        *("sig2", "scale", "method", "Vp"),
    )
    conventions = Conventions(centres_terms=False, prints_scale=False)
    title = "an additive model"
    advice = (
        "Test its terms by summary(m) or anova(m), compare models by anova(m1, m2) or AIC(), and "
        "take Wald intervals from confint_default(m)."
    )

    parameters: Parameters
    nobs: int
    family: Family
    deviance: float
    null_deviance: float
    df_null: int
    method: str
    gcv_ubre: float
    sig2: float
    is_scale_known: bool
    r_squared: float
    maximum: float  # the log likelihood
    aic_df: float  # the effective degrees of freedom, with the choice of smoothness allowed for
    root: Array  # F, where sig2 F F' is the covariance
    own_edf: Array
    own_edf1: Array
    lambdas: Array  # one for each smooth; NaN where it has no penalty
    tests: Sequence[SmoothTest]
    iter: int
    converged: bool
    remarks: Sequence[str]

    @property
    def design(self) -> SmoothDesign:
        return cast(SmoothDesign, self.rows.info.design)

    def term_masks(self) -> dict[str, Array]:
        """The parametric terms, and then each smooth."""
        design, columns = self.design, np.arange(len(self.parameters))
        labels = enumerate(design.parametric.terms.labels, 1)
        masks = {label: design.assign == term for term, label in labels}
        for smooth, place in zip(design.smooths, design.places, strict=True):
            masks[smooth.label] = np.isin(columns, columns[place])
        return masks

    @property
    def has_group_effects(self) -> bool:
        return any(x.basis is None and not x.is_at_zero for x in self.design.smooths)

    @property
    def groups_meant(self) -> str:
        is_typical = any(x.basis is None and x.is_at_zero for x in self.design.smooths)
        return TYPICAL if is_typical else super().groups_meant

    def typical(self) -> Self:
        if not self.has_group_effects:
            return self
        return replace(self, rows=self.rows.with_info(for_typical_group(self.rows.info)))

    def at_dispersion(self, dispersion: float | None) -> Self:
        """The same fit, with its errors and tests at a known scale."""
        if dispersion is None:
            return self
        settings = {**self.spec.settings, "dispersion": checks.number("dispersion", dispersion, 0)}
        with unwarned():
            return replace(self, spec=replace(self.spec, settings=settings)).refit(self.formula)

    def dispersion(self) -> float:
        return self.sig2

    @property
    def estimated_dispersion(self) -> float | None:
        return None if self.is_scale_known else self.sig2

    @property
    def df_residual(self) -> Any:
        """The rows less the effective degrees of freedom."""
        return float(self.nobs - self.own_edf.sum())

    @property
    def wald_df(self) -> float:
        return np.inf if self.is_scale_known else self.df_residual

    @property
    def means_df(self) -> float:
        return self.df_residual

    def covariance_root(self) -> Array:
        return np.sqrt(self.sig2) * self.root

    def covariance(self) -> Array:
        return self.sig2 * self.root @ self.root.T

    def log_likelihood(self) -> LogLik:
        return LogLik.of(self.maximum, self.aic_df + (not self.is_scale_known), self.nobs)

    @cached_property
    def predictor(self) -> Predictor:
        link, values = self.family.link_function, self.parameters.values
        return Predictor(
            self.rows.info.layout, link, self.family.domain, False, values, self.root, self.root
        )

    def smooth_terms(self) -> list[TestedSmooth]:
        nodes, found = self.rows.info.request.variables, []
        for smooth, (_, df, statistic, p) in zip(self.design.smooths, self.tests, strict=True):
            used = [*smooth.variables, *filter(None, [smooth.by])]
            columns = [x for name in used for x in names_in(nodes.get(name, Name(name)))]
            found.append(TestedSmooth(smooth.label, columns, (df, statistic, p)))
        return found

    def summary_notes(self) -> list[str]:
        found = [*self.remarks, *([] if self.converged else [NOT_SETTLED])]
        return [*self.separation_words(), *found]

    def separation_words(self) -> list[str]:
        return limit_words(self.parameters.limits)

    def comparison(
        self, models: Sequence[Model], test: Any, dispersion: float | None
    ) -> AnovaTable:
        """A gam that comes first charges every smooth its Ref.df."""
        fits: list[Any] = [
            x if isinstance(x, Gam) else require(x, Leverage, "anova() beside a gam")
            for x in models
        ]
        if len({fit.family.variance for fit in fits}) > 1:
            families = listing(dict.fromkeys(fit.family.family for fit in fits))
            raise GlmkitError(
                f"anova() cannot compare the deviances of {families}. Fit them alike, or use AIC()."
            )
        require_same_rows(fits, "anova()")
        df = [
            x.charged_df if isinstance(x, Gam) and fits[0] is self else x.df_residual for x in fits
        ]
        largest = fits[int(np.argmin(df))]
        test = chosen_test(largest, test, dispersion)
        if test == "Rao":
            raise refusal(self, "a score test", 'test="Rao"')
        return table_of_models(fits, [fit.deviance for fit in fits], test, dispersion, np.array(df))

    @property
    def charged_df(self) -> float:
        return float(self.nobs - self.own_edf1.sum() - (self.aic_df - self.own_edf.sum()))

    @property
    def opening(self) -> str:
        return f"{self.family!r}\nFormula:\n{self.formula}"

    def __repr__(self) -> str:
        total = self.own_edf.sum()
        lines = [self.opening, f"Total model degrees of freedom {format_number(total)} "]
        if self.tests:
            cells = format_numbers([round(test.edf, 4) for test in self.tests], 3, scipen=100)
            cells = [f"{x} " if j % _EDF_TO_A_LINE else f"{x} \n" for j, x in enumerate(cells, 1)]
            lines[1:] = [
                "\nEstimated degrees of freedom:",
                f"{''.join(cells)} total = {format_number(round(total, 2))} ",
            ]
        return "\n".join([*lines, f"\n{self.method} score: {format_number(self.gcv_ubre)}"])

    # R's fields.

    def _by_smooth(self, chosen: Sequence[bool]) -> Vector:
        return Vector(self.lambdas, [smooth.label for smooth in self.design.smooths], dtype=float)[
            np.array(chosen, dtype=bool)
        ]

    @property
    def sp(self) -> Vector:
        """The smoothing parameters that were estimated."""
        return self._by_smooth([x.is_penalised and x.sp is None for x in self.design.smooths])

    @property
    def full_sp(self) -> Vector:
        """Those that were given too."""
        return self._by_smooth([smooth.is_penalised for smooth in self.design.smooths])

    @property
    def edf(self) -> Vector:
        """Each coefficient's effective degrees of freedom."""
        return Vector(self.own_edf.copy(), list(self.parameters.names))

    @property
    def edf1(self) -> Vector:
        """The same, less the bias of smoothing. A smooth's sum of them is its Ref.df."""
        return Vector(self.own_edf1.copy(), list(self.parameters.names))

    @property
    def scale(self) -> float:
        """The same as `sig2`."""
        return self.sig2

    @property
    def Vp(self) -> Matrix:
        """The Bayesian covariance of the coefficients."""
        return coefficient_matrix(self.parameters, self.covariance(), complete=True)

    @property
    def aic(self) -> float:
        """Akaike's criterion."""
        return AIC(self)
