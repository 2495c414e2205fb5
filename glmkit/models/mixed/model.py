"""A mixed model."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, cast

import numpy as np

from glmkit.base import checks
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.draws.stream import Stream
from glmkit.families.family import Family
from glmkit.formulas.syntax import names_in, total, walk
from glmkit.formulas.terms import Formula, is_random, updated
from glmkit.generics.checks.simulation import distribution_of
from glmkit.generics.comparison.likelihood import AIC, BIC
from glmkit.model.capabilities import Draws, LeadsComparisons, Likelihood, LogLik, Unpenalised
from glmkit.model.model import Conventions, Model
from glmkit.model.parameters import Parameters
from glmkit.model.predictor import Predictor
from glmkit.models.methods import FamilyFields
from glmkit.models.mixed import printed
from glmkit.models.mixed.comparison import compared
from glmkit.models.mixed.effects import EffectsInfo, RandomTerm
from glmkit.models.mixed.terms import bracketed, uncorrelated_spelled_out
from glmkit.models.mixed.variances import Variances
from glmkit.models.wording import limit_words
from glmkit.printing.arrays import Vector
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import AnovaTable

ESTIMATED_FAMILY = "estimated_family"  # the setting that names the family that glmer_nb() found


@dataclass(eq=False, repr=False, kw_only=True)
class Mixed(FamilyFields, Likelihood, Draws, LeadsComparisons, Unpenalised):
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
    conventions = Conventions(lists_aliased=False, nested_test="Chisq")

    parameters: Parameters
    nobs: int
    family: Family
    deviance: float  # of the rows, given their groups' effects
    null_deviance: float = np.nan
    df_null: int = 0
    criterion: float
    is_restricted: bool  # whether the criterion is REML's
    points: int  # nAGQ
    saturated: float  # -2 log likelihood of the saturated model
    shape: float | None  # a negative binomial's
    sigma: float
    root: Array  # F, where F F' is the covariance of the fixed effects
    effects: Array  # RX beta
    converged: bool
    remarks: Sequence[str]

    def __repr__(self) -> str:
        digits = fewer_digits(3)
        spreads = self.variances("Std.Dev.", digits=digits)
        lines = [
            *self.opening_lines(with_control=False),
            printed.criteria_text(self.criteria, 4),
            *printed.random_lines(spreads, self.nobs, self.group_counts),
            *printed.fixed_lines(self.coefficients, digits),
            *self.closing_lines(),
        ]
        return "\n".join(lines)

    def opening_lines(self, with_control: bool = True) -> list[str]:
        if self.is_linear:
            title = printed.linear_title(self.is_restricted)
        else:
            title = printed.generalised_title(self.family, self.points)
        return title + printed.call_lines(self.full_formula, self.call.arguments, with_control)

    def closing_lines(self) -> list[str]:
        aliased = len(self.parameters.aliased)
        lines = ["fit warnings:", printed.dropped_columns(aliased)] if aliased else []
        return [*lines, printed.SINGULAR] if self.is_singular() else lines

    @property
    def criteria(self) -> Vector:
        if self.is_restricted:
            return Vector([self.criterion], ["REML"])
        values = [AIC(self), BIC(self), -self.criterion / 2, self.criterion, self.df_residual]
        return Vector(values, ["AIC", "BIC", "logLik", "-2*log(L)", "df.resid"])

    @property
    def group_counts(self) -> Vector:
        return Vector({term.grouping.name: len(term.grouping) for term in self.random})

    def variances(self, *comp: str, digits: int | None = None) -> Variances:
        return Variances(self.random, self.sigma if self.is_linear else None, comp, digits)

    @property
    def random(self) -> Sequence[RandomTerm]:
        return cast(EffectsInfo, self.rows.info).random

    @property
    def is_linear(self) -> bool:
        return self.family.is_normal

    def is_singular(self, tolerance: float = 1e-4) -> bool:
        return any(term.least_spread < tolerance for term in self.random)

    @property
    def npar(self) -> int:
        theta = sum(len(term.columns) * (len(term.columns) + 1) // 2 for term in self.random)
        return self.rank + theta + (self.is_linear or self.shape is not None)

    @property
    def df_residual(self) -> int:
        """The rows less all the parameters."""
        return self.nobs - self.npar

    @property
    def means_df(self) -> float:
        return np.inf

    @property
    def coefficients(self) -> Vector:
        """The fixed effects."""
        return super().coefficients.iloc[self.parameters.kept]

    def dispersion(self) -> float:
        return self.sigma**2

    def covariance_root(self) -> Array:
        return self.root

    def covariance(self) -> Array:
        return self.root @ self.root.T

    def log_likelihood(self) -> LogLik:
        return LogLik.of(-self.criterion / 2, self.npar, self.nobs)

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

    def selection_criterion(self, k: float, scale: float = 0) -> tuple[float, float]:
        return Likelihood.selection_criterion(self.by_maximum_likelihood(), k, scale)

    @property
    def likelihood_of(self) -> Hashable:
        return frozenset(self.parameters.names) if self.is_restricted else None

    @cached_property
    def predictor(self) -> Predictor:
        link, root = self.family.link_function, self.root / self.sigma
        return Predictor(
            self.rows.info.layout,
            link,
            self.family.domain,
            False,
            self.parameters.values,
            root,
            root,
        )

    @property
    def offset(self) -> Vector | None:
        return FamilyFields.offset.__get__(self.typical())

    @property
    def headline_residuals(self) -> PerRow:
        return lambda block: self.row_residuals.pearson(block) / self.sigma

    def separation_words(self) -> list[str]:
        return limit_words(self.parameters.limits)

    # The formula.

    @property
    def full_formula(self) -> Formula:
        return Formula(
            self.formula.response, uncorrelated_spelled_out(bracketed(self.formula.right))
        )

    def edited(self, change: Formula) -> Formula:
        """A random term counts as a main effect."""
        formula = self.full_formula
        if "." in formula.names:
            random = [node for node in walk(formula.right) if is_random(node)]
            formula = Formula(formula.response, total([self.terms.formula.right, *random]))
        change = Formula(change.response, uncorrelated_spelled_out(change.right))
        return updated(formula, change, admits_random=True).simplified()

    def by_maximum_likelihood(self) -> Self:
        if not self.is_restricted:
            return self
        self.rows.verify()
        source = replace(self.spec.source, learned=self.rows.info.learned)
        spec = replace(self.spec, source=source, settings={**self.spec.settings, "REML": False})
        return spec.fitter.fit(spec)

    def holding_shape(self) -> Self:
        """So that its refits keep the shape of a negative binomial."""
        settings = {k: v for k, v in self.spec.settings.items() if k != ESTIMATED_FAMILY}
        return replace(self, spec=replace(self.spec, settings=settings))

    def comparison(
        self, models: Sequence[Model], test: Any, dispersion: float | None
    ) -> AnovaTable:
        if dispersion is not None:
            raise GlmkitError("Mixed models are compared by likelihood. Leave out dispersion=.")
        checks.choice("test", test or "Chisq", ("Chisq", "LRT"))
        return compared(models, refit=True)

    # Predictions and draws.

    def with_terms(self, random: Sequence[RandomTerm], admits_new: bool = False) -> Self:
        """As it predicts with only some of its random terms."""
        info = EffectsInfo.including(self.rows.info, random, admits_new)
        return replace(self, rows=self.rows.with_info(info))

    @property
    def has_group_effects(self) -> bool:
        return bool(self.random)

    @property
    def columns_of_groups(self) -> set[str]:
        info = self.rows.info
        fixed = EffectsInfo.including(info, []).predictors.values()
        everywhere = {name for node in info.predictors.values() for name in names_in(node)}
        return everywhere - {name for node in fixed for name in names_in(node)}

    def typical(self) -> Self:
        return self.with_terms([]) if self.random else self

    def centre_of_draws(self) -> Array:
        return self.typical().in_memory("simulateResiduals()").gather(self.predictor.mean)

    def draw_sets(
        self, count: int, stream: Stream, purpose: str, kept: Sequence[RandomTerm] = ()
    ) -> Array:
        """Every set has new effects, but for the terms kept. Those are drawn first, as in lme4."""
        rows = self.in_memory(purpose)
        eta = np.tile(
            self.with_terms(kept).in_memory(purpose).gather(self.predictor.eta), (count, 1)
        )
        drawn = [term for term in self.random if term not in kept]
        ends = np.cumsum([0, *(term.modes.size for term in drawn)])
        normals = stream.normals(count * ends[-1]).reshape(count, ends[-1])
        for term, u in zip(drawn, np.split(normals, ends[1:-1], axis=1), strict=False):
            effects = self.sigma * u.reshape(count, *term.modes.shape) @ term.factor.T
            groups = term.grouping.groups_of(rows.frame.values)
            for column, z in enumerate(rows.block.parts[term.part - 1].matrix()):
                eta += effects[:, groups, column] * z
        mu = self.family.link_function.mean(eta.ravel())
        weights = np.tile(rows.block.prior, count)
        draws = distribution_of(self, purpose).draw(stream, mu, weights, self.dispersion())
        return draws.reshape(count, -1).T
