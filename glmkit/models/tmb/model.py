"""A fit of glmmTMB()."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np
from scipy import special

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.draws.stream import Stream
from glmkit.engine.block import Block
from glmkit.families import variances
from glmkit.families.family import Family
from glmkit.families.links import LINKS, Link
from glmkit.formulas.syntax import names_in
from glmkit.formulas.terms import Terms
from glmkit.model.capabilities import IndependentRows, OfCounts
from glmkit.model.caveats import infinite_estimates
from glmkit.model.formula_model import EquationLabel
from glmkit.model.model import Conventions, Model
from glmkit.model.quantity import Equations, OfEquations
from glmkit.models.grouped.comparison import compared, require_likelihood_ratio
from glmkit.models.grouped.draws import require_possible_means
from glmkit.models.grouped.effects import RandomTerm
from glmkit.models.grouped.errors import EffectErrors
from glmkit.models.grouped.model import Grouped
from glmkit.models.grouped.shares import latent_variance_of_trials, no_latent_variance
from glmkit.models.grouped.terms import RandomSyntax
from glmkit.models.grouped.variances import COMPONENTS, Variances
from glmkit.models.joint.model import WithEquations
from glmkit.models.tmb import laws, printed
from glmkit.models.tmb.formulas import PARTS
from glmkit.models.tmb.likelihood import COND, DISP, ZI, TmbLikelihood
from glmkit.models.tmb.parts import TITLES, ByPart, GroupsByPart, coefficient_lines
from glmkit.models.tmb.quantities import Quantities
from glmkit.printing.arrays import Vector
from glmkit.printing.reports import AnovaTable

_MEAN_HEADINGS = {
    "binomial": "prob",
    "betabinomial": "prob",
    "poisson": "rate",
    "truncated_poisson": "rate",
}


@dataclass(eq=False, repr=False, kw_only=True)
class GlmmTMB(WithEquations, Grouped, OfCounts, IndependentRows):
    """The result of `glmmTMB`.

    Examples
    --------
    >>> m = glmmTMB("satellites ~ width", datasets.load("crabs"), nbinom2, ziformula="~1")
    >>> m.converged, m.infinite
    (True, {})
    """

    FIELDS = ("call", "formula", "family", "infinite", "converged", "data", "model")
    zero_part = ZI
    title = "a glmmTMB model"
    advice = "Test terms by drop1(m) or anova(m1, m2), and check the fit by simulateResiduals(m)."
    conventions = Conventions(residuals="response", nested_test="Chisq", prints_scale=False)
    formula_parts = PARTS
    types = ("link", "response", "conditional", "zprob", "zlink", "sigma")  # predict's "disp"
    modes = ("cond", "zi", "disp", "cmean", "response")

    likelihood: TmbLikelihood
    root_of_sigmas: Array  # further rows of `root`
    errors: EffectErrors | None  # which a model file does not keep

    def __repr__(self) -> str:
        return printed.model_text(self)

    @property
    def family(self) -> Family:
        return self.likelihood.family

    @property
    def npar(self) -> int:
        return self.rank + sum(term.free_parameters for term in self.random)

    @property
    def means_df(self) -> float:
        is_exact = isinstance(self.likelihood.law, laws.Normal) and self.has_one_phi
        return self.df_residual if is_exact and not self.fitted_model.random else np.inf

    # The parts.

    @property
    def parts(self) -> tuple[Terms, ...]:
        return tuple(design.terms for design in self.designs)

    @property
    def equation_labels(self) -> list[EquationLabel]:
        cond, zi, disp = (title.rstrip(":") for title in TITLES.values())
        zero_link = "logit" if self.likelihood.has_zero_part else ""
        return [
            EquationLabel(cond, PARTS.prefixes[COND], COND, self.family.link),
            EquationLabel(zi, PARTS.prefixes[ZI], ZI, zero_link, odds="an extra zero"),
            EquationLabel(disp, PARTS.prefixes[DISP], DISP, is_in_foot=self.has_one_phi),
        ]

    def counts(self) -> dict[str, float]:
        if not (self.likelihood.law.has_phi and self.has_one_phi):
            return super().counts()
        return super().counts() | {
            "theta" if "nbinom2" in self.family.family else "sigma": self.sigma
        }

    @property
    def has_one_phi(self) -> bool:
        return self.designs[DISP].names == ("(Intercept)",) and not self.parts[DISP].offsets

    @property
    def hidden_parts(self) -> tuple[str, ...]:
        """A constant dispersion is a line of the print, and no table."""
        return ("disp",) if self.has_one_phi else ()

    @property
    def sigma(self) -> float:
        if not self.likelihood.law.has_phi:
            return 1.0
        delta = self.parameters.estimates[-1:] if self.has_one_phi else np.array([np.nan])
        return float(self.likelihood.law.sigma(delta)[0])

    def coefficients_of(self, equation: int) -> Vector:
        values = self.parameters.estimates[self.equations.places[equation]]
        return Vector(values, list(self.designs[equation].names), dtype=float)

    def by_part(self, result: Callable[[int], Any]) -> GroupsByPart:
        return GroupsByPart({PARTS.names[k]: result(k) for k in (COND, ZI)})

    @property
    def fixed_effects(self) -> ByPart:
        parts = {name: self.coefficients_of(k) for k, name in enumerate(PARTS.names)}
        return ByPart.of(parts, self.hidden_parts, coefficient_lines)

    def variances(self, *comp: str, digits: int | None = None) -> ByPart:
        """The effects are not scaled by sigma, which a normal response shows as the residual."""
        parts = {}
        for k in (COND, ZI):
            sigma = (
                self.sigma if k == COND and isinstance(self.likelihood.law, laws.Normal) else None
            )
            own = self.terms_of(k)
            shown = comp or COMPONENTS[1:]
            parts[PARTS.names[k]] = (
                Variances(own, sigma, shown, digits, is_relative=False) if own else None
            )
        return ByPart.of(parts)

    def terms_named(self, wanted: Sequence[RandomSyntax]) -> Sequence[RandomTerm]:
        if wanted:
            raise GlmkitError(
                f"re_form has {wanted[0]}, and a glmmTMB keeps all its random terms or none. Give "
                "None or np.nan."
            )
        return []

    def separation_words(self) -> list[str]:
        if not self.parameters.infinite:
            return []
        limits = self.parameters.limits
        causes = []
        if limits.get("zi~(Intercept)") == -np.inf and len(self.designs[ZI].names) == 1:
            causes.append("no extra zeros are left")
        if self.has_one_phi and "disp~(Intercept)" in limits:
            causes.append("the dispersion is at the end of its range")
        if len(causes) < len(limits):
            causes.append("some rows are fitted perfectly, or need no extra zeros or dispersion")
        rest = "The other estimates are those of the limit."
        return [f"{infinite_estimates(limits)}, because {' and '.join(causes)}. {rest}"]

    def comparison(
        self, models: Sequence[Model], test: Any, dispersion: float | None
    ) -> AnovaTable:
        """Fits by REML are refitted only if they must be."""
        require_likelihood_ratio(test, dispersion)
        differ = len({getattr(model, "likelihood_of", None) for model in models}) > 1
        return compared(models, differ, printed.COMPARISON)

    # Predictions.

    @property
    def mean_link(self) -> Link:
        return self.likelihood.law.link

    @property
    def has_possible_means(self) -> bool:
        return bool(np.isinf(self.family.domain).all()) or not self.terms_of(COND)

    @property
    def models_proportion(self) -> bool:
        return self.family.models_proportion

    @property
    def counts_trials(self) -> bool:
        return self.likelihood.law.has_trials

    @property
    def models_counts(self) -> bool:
        return isinstance(self.likelihood.law, laws.NegativeBinomial2)

    @property
    def linear_equations(self) -> Equations:
        return self.equations

    @property
    def _quantities(self) -> Quantities:
        return Quantities(self.likelihood, bool(self.parameters.infinite))

    def quantity(self, name: str) -> OfEquations:
        of, made = self._quantities, partial(OfEquations, equations=self.equations)
        if name in ("link", "cond"):
            heading = _MEAN_HEADINGS.get(self.family.family, "response")
            return made(of=of.link, link=self.mean_link, mean_heading=heading, is_linear=True)
        if name in ("zlink", "zi"):
            return made(of=of.zlink, link=LINKS["logit"], is_linear=True)
        if name == "zprob":
            is_inside = self.likelihood.has_zero_part and not of.has_limit
            return made(of=of.zprob, band_link=LINKS["logit" if is_inside else "identity"].exact())
        if name == "disp":
            return made(of=of.log_phi, link=LINKS["log"], is_linear=True)
        if name == "sigma":
            return made(of=of.disp, band_link=LINKS["log"].exact())
        return made(
            of=of.response if name == "response" else of.conditional, band_link=self.mean_link
        )

    def variables_of(self, mode: str) -> Collection[str] | None:
        if mode not in PARTS.names:
            return None
        part = PARTS.names.index(mode)
        if not (self.designs[part].names or self.parts[part].offsets or part == COND):
            raise GlmkitError(f"The model has no {mode!r} part to take means of.")
        return names_in(self.parts[part].formula.right)

    @property
    def effect_errors(self) -> EffectErrors:
        if self.errors is None:
            raise self.rows.not_in_memory("The error of a prediction for a group")
        return self.errors

    def joint_root(self) -> Array:
        return np.vstack([self.root, self.root_of_sigmas])

    # Residuals.

    def _pearson(self, block: Block) -> Array:
        """A constant sigma of a measurement is left out, as in glm()."""
        trials = self.likelihood.trials(block)
        variances = self._quantities.variance(trials, self.equations(block))
        if self.has_one_phi and not self.family.needs_tmb:
            variances = variances / self.sigma**2
        residuals = self.response_residuals(block)[:, 0]
        return np.where(
            block.prior * residuals == 0, 0, residuals * np.sqrt(block.prior / trials / variances)
        )

    def _deviance_residuals(self, block: Block) -> Array:
        eta, name = self.equations(block), self.family.family
        if self.likelihood.has_zero_part or (self.family.needs_tmb and name != "nbinom2"):
            raise GlmkitError(
                "A deviance is defined only for glm()'s families and nbinom2, with no zero part. "
                'Use logLik(m), residuals(m, "pearson") or simulateResiduals(m).'
            )
        mu, variance = self.mean_link.mean(eta[COND]), self.family.variance
        if name == "nbinom2":
            variance = variances.NegativeBinomial(cast(float, np.exp(eta[DISP])))
        deviances = block.weighted(variance.deviance(block.y, mu))
        return np.sign(block.y - mu) * np.sqrt(deviances.clip(min=0))

    def residual_types(self) -> dict[str, PerRow]:
        others = {"pearson": self._pearson, "deviance": self._deviance_residuals}
        return super().residual_types() | others

    # The distribution of a row.

    def log_likelihoods(self, block: Block, eta: Sequence[Array]) -> Array:
        return self.likelihood.weighted(block, eta).value

    def log_mass(self, y: Array, eta: Sequence[Array]) -> Array:
        found = self.likelihood.of_rows(y, np.ones(len(y)), eta).value
        has_zeros = self.likelihood.law.admits_zero or self.likelihood.has_zero_part
        return np.where((y > 0) | has_zeros, found, -np.inf)

    def log_chances(self, block: Block, y: Array) -> Array:
        return self.log_mass(y, self.equations(block))

    def draw(self, stream: Stream, eta: Sequence[Array], weights: Array) -> Array:
        require_possible_means(self.family, eta[COND])
        own = self.likelihood.law.draw(stream, weights, eta[COND], eta[DISP])
        if not self.likelihood.has_zero_part:
            return own
        return np.where(stream.uniforms(len(own)) < special.expit(eta[ZI]), 0, own)

    def latent_variance(self, typical_count: Callable[[], float]) -> float:
        """Under a log link it is log(1 + variance / mean^2), at the typical mean."""
        law, link = self.likelihood.law, self.family.link
        if self.likelihood.has_zero_part or np.isnan(self.sigma):
            raise no_latent_variance("a zero part, or a dispersion that varies")
        if type(law) is laws.Normal and link == "identity":
            return self.sigma**2
        if type(law) is laws.Binomial:
            return latent_variance_of_trials(self)
        if (
            link != "log"
            or not law.admits_zero
            or not (self.models_counts or type(law) is laws.Gamma)
        ):
            raise no_latent_variance(f"the {self.family.family} family with the {link} link")
        mean, delta = typical_count(), self.parameters.values[-1:]
        return float(np.log1p(law.variance(np.ones(1), np.log([mean]), delta)[0] / mean**2))
