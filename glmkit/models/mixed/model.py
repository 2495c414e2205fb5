"""A mixed model."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from glmkit.base import checks
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.draws.stream import Stream
from glmkit.engine.block import Block
from glmkit.engine.mixed.objective import OfTheta
from glmkit.families.family import Family
from glmkit.families.links import Link
from glmkit.formulas.terms import Formula
from glmkit.generics.checks.simulation import distribution_of
from glmkit.model.capabilities import (
    AVERAGED,
    Predicts,
)
from glmkit.model.freedom import Freedom
from glmkit.model.model import Conventions, Model
from glmkit.model.predictor import Predictor
from glmkit.model.quantity import Equations
from glmkit.models.grouped.comparison import compared, require_likelihood_ratio
from glmkit.models.grouped.draws import require_possible_means
from glmkit.models.grouped.errors import EffectErrors
from glmkit.models.grouped.model import Grouped
from glmkit.models.grouped.shares import latent_variance_of_trials, no_latent_variance
from glmkit.models.grouped.terms import bracketed, uncorrelated_spelled_out
from glmkit.models.grouped.variances import Variances, criteria_text
from glmkit.models.methods import FamilyFields
from glmkit.models.mixed import printed
from glmkit.models.mixed.estimation import Minimum, criterion_for
from glmkit.models.mixed.problem import MixedProblem
from glmkit.models.mixed.satterthwaite import Satterthwaite, no_kenward_roger
from glmkit.printing.arrays import Vector
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import AnovaTable

ESTIMATED_FAMILY = "estimated_family"  # the setting that names the family that glmer_nb() found


@dataclass(eq=False, repr=False, kw_only=True)
class Mixed(FamilyFields, Grouped):
    """The result of `glmer`, `lmer` or `glmer_nb`.

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (1 | Subject)", datasets.load("sleepstudy"))
    >>> m.converged, ngrps(m)["Subject"].item()
    (True, 18)
    """

    FIELDS = (
        *("call", "formula", "family", "infinite", "converged", "data", "model", "y"),
        "fitted_values",
    )
    title = "a mixed model"
    advice = "Test terms by drop1(m) or anova(m1, m2), and check the fit by simulateResiduals(m)."
    conventions = Conventions(lists_aliased=False, nested_test="Chisq", prints_scale=False)

    family: Family
    deviance: float  # of the rows, given their groups' effects
    null_deviance: float = np.nan
    df_null: int = 0
    points: int  # nAGQ
    saturated: float  # -2 log likelihood of the saturated model
    shape: float | None  # a negative binomial's
    sigma: float
    root_given_theta: Array  # sigma RX^-1, which lme4's errors of predictions use
    effects: Array  # RX beta
    is_population: bool = False  # for a normal response, that is the typical group by another name

    def __repr__(self) -> str:
        digits = fewer_digits(3)
        spreads = self.variances("Std.Dev.", digits=digits)
        lines = [
            *self.opening_lines(with_control=False),
            criteria_text(self.criteria, 4),
            *printed.random_lines(spreads, self.nobs, self.group_counts()),
            *printed.fixed_lines(self.coefficients, digits),
            *self.closing_lines(),
        ]
        return "\n".join(lines)

    def opening_lines(self, with_control: bool = True, with_tests: bool = False) -> list[str]:
        if self.is_linear:
            title = printed.linear_title(self.is_restricted, with_tests)
        else:
            title = printed.generalised_title(self.family, self.points)
        return title + printed.call_lines(self.full_formula, self.call.arguments, with_control)

    def closing_lines(self) -> list[str]:
        aliased = len(self.parameters.aliased)
        lines = ["fit warnings:", printed.dropped_columns(aliased)] if aliased else []
        return [*lines, printed.SINGULAR] if self.is_singular() else lines

    @property
    def criteria(self) -> Vector:
        return (
            Vector([self.criterion], ["REML"]) if self.is_restricted else self.likelihood_criteria
        )

    def variances(self, *comp: str, digits: int | None = None) -> Variances:
        return Variances(self.random, self.sigma if self.is_linear else None, comp, digits)

    @property
    def is_linear(self) -> bool:
        return self.family.is_normal

    @property
    def npar(self) -> int:
        theta = sum(term.free_parameters for term in self.random)
        return self.rank + theta + (self.is_linear or self.shape is not None)

    @property
    def means_df(self) -> float:
        return np.inf

    def freedom(self, method: str | None = None) -> Freedom:
        if not self.is_linear:
            return super().freedom(method)
        methods = ["satterthwaite", "asymptotic", "kenward-roger"]
        chosen = checks.choice("lmer_df", str(method or methods[0]).lower(), methods)
        if chosen == "kenward-roger":
            raise no_kenward_roger('lmer_df="satterthwaite"')
        fit = cast(Mixed, self.fitted_model)
        return fit.satterthwaite if chosen == methods[0] else Freedom(np.inf, chosen)

    # What needs the criterion again, and so the rows.

    def minimum(self, purpose: str) -> Minimum:
        """The end of the fit's search, with the arrays that the model does not keep."""
        problem = MixedProblem.of(self.rows_as_read(purpose), self.family)
        criterion = criterion_for(problem, self.is_restricted, self.points)
        assert self.coordinates is not None
        return Minimum(problem, OfTheta(criterion), self.coordinates, self.converged)

    @cached_property
    def satterthwaite(self) -> Satterthwaite:
        return Satterthwaite.of(self.minimum("Satterthwaite's method"))

    @cached_property
    def effect_errors(self) -> EffectErrors:
        return self.minimum("The error of a prediction for a group").effect_errors()

    @cached_property
    def _joint_root(self) -> Array:
        return self.minimum("The error of a mean over the population").joint_root()

    def joint_root(self) -> Array:
        return self._joint_root

    @cached_property
    def leverages(self) -> Array:
        return self.minimum("Leverage").leverages()

    def latent_variance(self, typical_count: Callable[[], float]) -> float:
        if self.is_linear:
            return self.sigma**2
        if self.counts_trials:
            return latent_variance_of_trials(self)
        if self.mean_link.name != "log":
            raise no_latent_variance(f"counts under the {self.mean_link.name} link")
        return float(np.log1p(1 / typical_count() + 1 / (self.shape or np.inf)))

    @property
    def coefficients(self) -> Vector:
        """The fixed effects."""
        return super().coefficients.iloc[self.parameters.kept]

    def dispersion(self) -> float:
        return self.sigma**2

    def criterion_by(self, restricted: bool) -> float:
        """The REML criterion or the deviance at the fit's theta, with sigma at its best for that.

        With r^2 the penalised sum of squares and m = n - p or n, either is a constant plus
        m (1 + log(2 pi r^2 / m)), and REML's adds log |RX|^2 = -log |V / sigma^2|.
        """
        if restricted == self.is_restricted:
            return self.criterion
        if not self.is_linear:
            raise GlmkitError("REML is for lmer(). A glmer() has only its likelihood.")
        counts = {True: self.nobs - self.rank, False: self.nobs}
        squares = self.dispersion() * counts[self.is_restricted]
        own, other = (
            m * (1 + np.log(2 * np.pi * squares / m))
            for m in (counts[not restricted], counts[restricted])
        )
        root = self.root[self.parameters.kept] / self.sigma
        log_det = -2 * np.log(np.abs(np.diagonal(np.linalg.qr(root.T, mode="r")))).sum()
        return float(self.criterion - own + other + (log_det if restricted else -log_det))

    @cached_property
    def predictor(self) -> Predictor:
        layout, values = self.rows.info.layout, self.parameters.values
        return Predictor.of_root(layout, self.family, values, self.root / self.sigma)

    @property
    def offset(self) -> Vector | None:
        return FamilyFields.offset.__get__(self.typical())

    @property
    def headline_residuals(self) -> PerRow:
        return lambda block: self.row_residuals.pearson(block) / self.sigma

    # The formula.

    @property
    def full_formula(self) -> Formula:
        return Formula(
            self.formula.response, uncorrelated_spelled_out(bracketed(self.formula.right))
        )

    def edited(self, change: Formula) -> Formula:
        return super().edited(Formula(change.response, uncorrelated_spelled_out(change.right)))

    def counts(self) -> dict[str, float]:
        of_rows = {"sd: Residual": self.effect_scale} if self.is_linear else {}
        return super().counts() | of_rows | ({} if self.shape is None else {"theta": self.shape})

    def holding_shape(self) -> Self:
        """So that its refits keep the shape of a negative binomial."""
        settings = {k: v for k, v in self.spec.settings.items() if k != ESTIMATED_FAMILY}
        return replace(self, spec=replace(self.spec, settings=settings))

    def comparison(
        self, models: Sequence[Model], test: Any, dispersion: float | None
    ) -> AnovaTable:
        require_likelihood_ratio(test, dispersion)
        return compared(models, True, printed.COMPARISON)

    # Predictions and draws.

    @property
    def mean_link(self) -> Link:
        return self.family.link_function

    @property
    def has_possible_means(self) -> bool:
        return bool(np.isinf(self.family.domain).all())

    @property
    def linear_equations(self) -> Equations:
        size = len(self.parameters)
        return Equations([0], [slice(0, size)], self.parameters.values, np.eye(size))

    def population(self) -> Predicts:
        if not self.is_linear:
            return super().population()
        return replace(self.typical(), is_population=True)

    @property
    def groups_meant(self) -> str:
        return AVERAGED if self.is_population else super().groups_meant

    @property
    def effect_scale(self) -> float:
        return self.sigma

    def log_likelihoods(self, block: Block, eta: Sequence[Array]) -> Array:
        low, high = self.family.domain
        deviances = self.family.exact().deviances(block.y, eta[0])
        deviances = np.where((low < eta[0]) & (eta[0] < high), deviances, np.inf)
        return block.weighted(deviances) / (-2 * self.dispersion())

    def log_mass(self, y: Array, eta: Sequence[Array]) -> Array:
        return distribution_of(self, "This").log_mass(y, self.mean_link.mean(eta[0]))

    def draw(self, stream: Stream, eta: Sequence[Array], weights: Array) -> Array:
        require_possible_means(self.family, eta[0])
        mu = self.mean_link.mean(eta[0])
        return distribution_of(self, "A draw").draw(stream, mu, weights, self.dispersion())
