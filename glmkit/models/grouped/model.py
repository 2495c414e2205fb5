"""A model with random terms, and the groups for which it predicts."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self, cast

import numpy as np
import pandas as pd

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError, SeparationWarning, listing
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.data.results import PerRow
from glmkit.data.rows import Totals
from glmkit.draws.stream import Stream
from glmkit.families.links import Link
from glmkit.formulas.syntax import names_in, total, walk
from glmkit.formulas.terms import Formula, as_formula, change_of, expand, is_random, updated
from glmkit.generics.comparison.likelihood import AIC, BIC
from glmkit.model.capabilities import (
    AS_ESTIMATED,
    TYPICAL,
    LeadsComparisons,
    Likelihood,
    LogLik,
    Predicts,
    RandomEffects,
    Unpenalised,
)
from glmkit.model.caveats import SINGULAR
from glmkit.model.integrated import OverPopulation
from glmkit.model.parameters import Parameters
from glmkit.model.quantity import Quantity
from glmkit.model.response import warn_of_response
from glmkit.models.grouped.draws import Sampler, drawn_sets, one_draw
from glmkit.models.grouped.effects import EffectsInfo, RandomTerm, SpreadsInfo
from glmkit.models.grouped.errors import EffectErrors
from glmkit.models.grouped.terms import RandomSyntax, bracketed, separated
from glmkit.models.methods import WithMethods
from glmkit.models.wording import limit_words
from glmkit.printing.arrays import Vector

NOT_CONVERGED = (
    "Model failed to converge, so the estimates cannot be trusted. Try simpler random terms, or "
    "the family's default link."
)


def _as_compared(syntax: RandomSyntax) -> Hashable:
    """(x | a:b) is (1 + x | b:a)."""
    effects = expand(Formula(None, syntax.effects))
    return frozenset(syntax.factors), effects.intercept, frozenset(effects.keys)


@dataclass(eq=False, repr=False, kw_only=True)
class Grouped(WithMethods, RandomEffects, Sampler, Likelihood, LeadsComparisons, Unpenalised):
    """A kind supplies the abstract methods here, and those of `Sampler`."""

    parameters: Parameters
    nobs: int
    criterion: float  # -2 log likelihood
    is_restricted: bool  # whether that is REML's
    root: Array  # F, where F F' is the covariance of the coefficients
    converged: bool
    remarks: Sequence[str]
    coordinates: Array | None = None  # where the search ended; a model file has none
    # Where this is only a way to predict: the fit, and which of its terms are in use.
    whole: Grouped | None = None
    terms_in_use: Sequence[int] = ()

    @property
    @abstractmethod
    def npar(self) -> int: ...

    @property
    @abstractmethod
    def mean_link(self) -> Link:
        """That of the first equation."""

    @property
    @abstractmethod
    def has_possible_means(self) -> bool:
        """Whether every value of the linear predictor gives a mean that the family allows."""

    @property
    @abstractmethod
    def effect_errors(self) -> EffectErrors: ...

    @abstractmethod
    def joint_root(self) -> Array:
        """As `root`, with further rows for the entries of each term's Sigma."""

    @abstractmethod
    def latent_variance(self, typical_count: Callable[[], float]) -> float:
        """A row's own variance on the scale of the link, for R-squared."""

    @abstractmethod
    def variances(self, *comp: str, digits: int | None = None) -> Any:
        """The result of VarCorr()."""

    def by_part(self, result: Callable[[int], Any]) -> Any:
        """A result for each equation, in the form in which the kind gives them."""
        return result(0)

    @property
    def fixed_effects(self) -> Any:
        return self.by_part(self.coefficients_of)

    def coefficients_of(self, equation: int) -> Vector:
        return self.coefficients

    def terms_of(self, equation: int) -> list[RandomTerm]:
        return [term for term in self.random if term.equation == equation]

    def group_counts(self, equation: int = 0) -> Vector:
        return Vector({x.grouping.name: len(x.grouping) for x in self.terms_of(equation)})

    def covariance_root(self) -> Array:
        return self.root

    def covariance(self) -> Array:
        return self.root @ self.root.T

    @property
    def df_residual(self) -> int:
        """The rows less all the parameters."""
        return self.nobs - self.npar

    def log_likelihood(self) -> LogLik:
        return LogLik.of(-self.criterion / 2, self.npar, self.nobs)

    @property
    def likelihood_criteria(self) -> Vector:
        values = [AIC(self), BIC(self), -self.criterion / 2, self.criterion, self.df_residual]
        return Vector(values, ["AIC", "BIC", "logLik", "-2*log(L)", "df.resid"])

    def selection_criterion(self, k: float, scale: float = 0) -> tuple[float, float]:
        return Likelihood.selection_criterion(self.by_maximum_likelihood(), k, scale)

    @property
    def likelihood_of(self) -> Hashable:
        """REML's is that of the contrasts which the first equation's coefficients leave."""
        return frozenset(self.design.names) if self.is_restricted else None

    def by_maximum_likelihood(self) -> Self:
        if not self.is_restricted:
            return self
        self.rows.verify()
        source = replace(self.spec.source, learned=self.rows.info.learned)
        spec = replace(self.spec, source=source, settings={**self.spec.settings, "REML": False})
        return spec.fitter.fit(spec)

    def holding_shape(self) -> Self:
        """As drop1() refits it."""
        return self

    def separation_words(self) -> list[str]:
        return limit_words(self.parameters.limits)

    def fit_notes(self) -> list[str]:
        found = [*super().fit_notes(), *(x for x in self.remarks if x != NOT_CONVERGED)]
        return [*found, SINGULAR] if self.is_singular() else found

    @cached_property
    def totals(self) -> Totals | None:
        """The offset of its own rows has the groups' effects in it."""
        return self.typical().rows.totals()

    def counts(self) -> dict[str, float]:
        found = super().counts()
        for term in self.random:
            found[f"groups: {term.grouping.name}"] = len(term.grouping)
            prefix = self.formula_parts.prefixes[term.equation] if term.equation else ""
            spreads = self.effect_scale * np.linalg.norm(term.factor, axis=1)
            for column, spread in zip(term.columns, spreads, strict=True):
                found[f"sd: {prefix}{term.grouping.name} {column}"] = float(spread)
        return found

    def announce(self) -> None:
        warn_of_response(self.rows.warnings)
        for words in self.separation_words():
            warn(words, SeparationWarning)
        for words in self.remarks:
            warn(words)

    # The formula.

    @property
    def full_formula(self) -> Formula:
        return Formula(self.formula.response, bracketed(self.formula.right))

    def edited(self, change: Formula) -> Formula:
        """A random term counts as a main effect."""
        formula = self.full_formula
        if "." in formula.names:
            random = [node for node in walk(formula.right) if is_random(node)]
            formula = Formula(formula.response, total([self.terms.formula.right, *random]))
        return updated(formula, change, admits_random=True).simplified()

    def without(self, term: int) -> Formula:
        return self.edited(change_of("-", [self.terms.node(term)]))

    # The random terms.

    @property
    def _info(self) -> EffectsInfo:
        return cast(EffectsInfo, self.rows.info)

    @property
    def random(self) -> Sequence[RandomTerm]:
        return self._info.random

    def rows_as_read(self, purpose: str) -> RowsInMemory:
        """Without the groups' effects in their offsets."""
        rows = self.in_memory(purpose)
        return rows.with_info(EffectsInfo.without_effects(rows.info))

    def is_singular(self, tolerance: float = 1e-4) -> bool:
        return any(term.least_spread < tolerance for term in self.random)

    def covariance_of(self, term: RandomTerm) -> Array:
        """Sigma."""
        return self.effect_scale**2 * term.factor @ term.factor.T

    def terms_in(self, re_form: Any) -> Sequence[RandomTerm]:
        if re_form is None:
            return self.random
        if re_form is pd.NA or (np.isscalar(re_form) and re_form in ("NA", "~0", "~ 0")):
            return []
        if isinstance(re_form, float) and np.isnan(re_form):
            return []
        return self.terms_named(separated(as_formula(re_form, "re_form"))[1])

    def terms_named(self, wanted: Sequence[RandomSyntax]) -> Sequence[RandomTerm]:
        written = separated(self.formula)[1]
        by_syntax = {_as_compared(written[term.part - 1]): term for term in self.random}
        for syntax in wanted:
            if _as_compared(syntax) not in by_syntax:
                raise GlmkitError(
                    f"re_form has {syntax}, and the model's random terms are {listing(written)}."
                )
        return [by_syntax[_as_compared(syntax)] for syntax in wanted]

    # Which groups.

    def _with_info(self, random: Sequence[RandomTerm], admits_new: bool, **changes: Any) -> Self:
        info = EffectsInfo.including(self._info, random, admits_new, self._info.fixed_parts)
        return replace(self, rows=self.rows.with_info(info), whole=self.whole or self, **changes)

    def with_terms(self, random: Sequence[RandomTerm], admits_new: bool = False) -> Self:
        """As it predicts with only some of its random terms."""
        in_use = self.terms_in_use if self.whole else range(len(self.random))
        places = [in_use[list(self.random).index(term)] for term in random]
        return self._with_info(random, admits_new, terms_in_use=places)

    @property
    def fitted_model(self) -> Grouped:
        return self.whole or self

    def typical(self) -> Self:
        return self.with_terms([]) if self.random else self

    def population(self) -> Predicts:
        fit = self.fitted_model
        if not fit.random:
            return fit
        if not fit.has_possible_means:
            raise GlmkitError(
                f"Under the {fit.mean_link.name} link some groups would have impossible means, so "
                "there is no mean over the population. Use the family's usual link, or ask for a "
                "typical group with marginal=False."
            )
        entries: dict[int, Array] = {}
        for term in fit.random:
            entries[term.equation] = np.append(
                entries.get(term.equation, []), fit.covariance_of(term)
            )
        rows = fit.rows.with_info(SpreadsInfo.of_all(fit._info))
        return OverPopulation.of(fit, rows, entries, fit.joint_root)

    def for_groups(
        self, re_form: Any = None, marginal: bool = False, admits_new: bool = False
    ) -> Predicts:
        if marginal and re_form is not None:
            raise GlmkitError(
                "marginal=True averages over every random term, and re_form holds some of them. "
                "Give one of the two."
            )
        if marginal:
            return self.population()
        if re_form is None and not admits_new:
            return self
        return self.with_terms(self.terms_in(re_form), admits_new)

    @property
    def has_group_effects(self) -> bool:
        return bool(self.random)

    @property
    def groups_meant(self) -> str:
        if len(self.random) == len(self.fitted_model.random):
            return super().groups_meant
        kept = listing(dict.fromkeys(term.grouping.name for term in self.random))
        return f"{AS_ESTIMATED} for {kept}, and otherwise zero" if kept else TYPICAL

    @property
    def columns_of_groups(self) -> set[str]:
        info = self.fitted_model._info
        fixed = EffectsInfo.including(info, [], fixed_parts=info.fixed_parts).predictors.values()
        everywhere = {name for node in info.predictors.values() for name in names_in(node)}
        return everywhere - {name for node in fixed for name in names_in(node)}

    def variances_of(self, quantity: Quantity, root: Array | None = None) -> PerRow:
        """The groups' effects have errors too."""
        if root is not None or not self.random:
            return super().variances_of(quantity, root)
        places = self.terms_in_use if self.whole else range(len(self.random))
        terms = dict(zip(places, self.random, strict=True))
        return partial(self.fitted_model.effect_errors.variances, terms, quantity)

    # Draws.

    def centre_of_draws(self) -> Array:
        rows = self.typical().in_memory("simulateResiduals()")
        return rows.gather(self.quantity("response").single)

    def draw_sets(self, count: int, stream: Stream, purpose: str) -> Array:
        return self.sets_for_groups(count, stream, purpose, np.nan)

    def sets_for_groups(self, count: int, stream: Stream, purpose: str, re_form: Any) -> Array:
        rows, kept = self.in_memory(purpose), self.terms_in(re_form)
        drawn = [term for term in self.random if term not in kept]
        eta = self.linear_equations(rows.block)
        return drawn_sets(self, rows.frame.values, rows.block, eta, drawn, count, stream)

    def given_one_draw(self, stream: Stream) -> Self:
        block = self.in_memory("simulateResiduals()").block
        effects = one_draw(self, self.random, block, self.linear_equations(block), stream)
        random = [replace(x, modes=b) for x, b in zip(self.random, effects, strict=True)]
        return self._with_info(random, False, terms_in_use=range(len(random)))
