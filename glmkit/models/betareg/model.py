"""A beta regression."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import special

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.data.rows import ModelRows
from glmkit.draws.beta import beta
from glmkit.draws.stream import Stream
from glmkit.engine.block import Block
from glmkit.families.links import LINKS
from glmkit.formulas.parts import Parts
from glmkit.model.capabilities import Draws
from glmkit.model.caveats import infinite_estimates
from glmkit.model.formula_model import EquationLabel
from glmkit.model.quantity import OfEquations, Quantity
from glmkit.model.submodels import Refitter
from glmkit.models.betareg.likelihood import (
    MEAN,
    PRECISION,
    BetaLikelihood,
    most_precision,
    within_domain,
)
from glmkit.models.betareg.residuals import Leverages, RowChecks
from glmkit.models.joint.in_parts import InParts
from glmkit.printing import grid
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.options import fewer_digits
from glmkit.rbase.arguments import numeric

PARTS = Parts(("mean", "precision"), ("", "(phi)_"), are_alike=False)


@dataclass(eq=False, repr=False, kw_only=True)
class BetaReg(InParts, Draws):
    """The result of `betareg`.

    Examples
    --------
    >>> iris = datasets.load("iris")
    >>> m = betareg("I(Petal.Width / Petal.Length) ~ Species", iris)
    >>> list(m.coefficients["precision"].index)
    ['(phi)']
    """

    FIELDS = (
        *("coefficients", "pseudo_r_squared", "loglik", "n", "nobs", "df_null", "df_residual"),
        *("fitted_values", "residuals", "y", "link", "link_phi", "call", "formula", "infinite"),
        *("converged", "data", "model"),
    )
    title = "a beta regression"
    advice = (
        "Test terms by Anova(m), compare models by lrtest() or AIC(), and check rows by "
        "residuals(m), hatvalues(m) or cooks_distance(m)."
    )
    conventions = replace(InParts.conventions, residuals="quantile", marginal_test="Wald")
    formula_parts = PARTS
    types = ("response", "link", "precision", "variance", "quantile")
    modes = ("response", "link", "precision")

    likelihood: BetaLikelihood
    pseudo_r_squared: float  # NaN where the mean is constant

    def __repr__(self) -> str:
        lines = [f"\nCall:\n{self.call}\n"]
        for heading, values in zip(self.headings, self.coefficients.values(), strict=True):
            cells = format_numbers(values, fewer_digits(3))
            table = [grid.named_vector(list(values.index), cells, gap=2)] if cells else []
            lines += [heading, *table, ""]
        return "\n".join(lines)

    @property
    def headings(self) -> list[str]:
        full = (
            f"Coefficients (mean model with {self.link} link):",
            f"Phi coefficients (precision model with {self.link_phi} link):",
        )
        return [
            heading if design.names else f"No coefficients (in {part} model)"
            for heading, part, design in zip(full, PARTS.names, self.designs, strict=True)
        ]

    @property
    def equation_labels(self) -> list[EquationLabel]:
        return [
            EquationLabel(part=MEAN, link=self.link),
            EquationLabel("precision", PARTS.prefixes[PRECISION], PRECISION),
        ]

    @property
    def weights_are_counts(self) -> bool:
        """As in R, its summary says nothing of them."""
        return False

    @property
    def models_proportion(self) -> bool:
        return True

    def separation_words(self) -> list[str]:
        if not self.parameters.infinite:
            return []
        return [
            f"{infinite_estimates(self.parameters.limits)}. Some rows are fitted perfectly, so "
            "their precision and the likelihood are infinite. The other estimates and the "
            "predictions are those of the limit."
        ]

    @property
    def likelihood_of(self) -> Hashable:
        self._require_finite_likelihood()
        return None

    def _require_finite_likelihood(self) -> None:
        if self.parameters.infinite:
            raise GlmkitError(
                "The likelihood is infinite, so it cannot be compared. Take out of the precision's "
                "part the terms that single out rows which are fitted perfectly."
            )

    def refitter(self, wider: ModelRows | None = None, for_scores: bool = False) -> Refitter:
        self._require_finite_likelihood()
        as_climbed = replace(self, likelihood=climbed(self.likelihood, self.rows))
        return InParts.refitter(as_climbed, wider)

    # Each row's distribution.

    def _mean(self, eta: Sequence[Array]) -> Array:
        mu = self.likelihood.link.mean(eta[MEAN])
        return np.where(mu <= 1, mu, np.nan)[None]  # the log link can go beyond

    def _precision(self, eta: Sequence[Array]) -> Array:
        link = self.likelihood.link_phi
        phi = link.mean(within_domain(link, eta[PRECISION]))[None]
        if self.parameters.infinite:
            return np.where(phi > most_precision(self._mean(eta)), np.inf, phi)
        return phi

    def _variance(self, eta: Sequence[Array]) -> Array:
        mu = self._mean(eta)
        return mu * (1 - mu) / (1 + self._precision(eta))

    def _quantiles(self, chances: Array, eta: Sequence[Array]) -> Array:
        mu, phi = self._mean(eta), self._precision(eta)
        found = special.betaincinv(mu * phi, (1 - mu) * phi, chances[:, None])
        return np.where(np.isinf(phi), mu, found)

    def quantity(self, name: str) -> Quantity:
        if name == "quantile":
            return self.quantity_at(name, 0.5)
        of, link, log = partial(OfEquations, self.equations), self.likelihood.link, LINKS["log"]
        quantities = {
            "response": of(self._mean, band_link=link),
            "link": of(_mean_predictor, link=link, is_linear=True),
            "precision": of(self._precision, band_link=log.exact()),
            "variance": of(self._variance, band_link=log.exact()),
        }
        return quantities[name]

    def quantity_at(self, name: str, at: Any) -> Quantity:
        if name != "quantile":
            raise GlmkitError(
                "'at' has the probabilities of type=\"quantile\". Give that, or no at."
            )
        chances = numeric(at, "at")
        if not (len(chances) and ((chances >= 0) & (chances <= 1)).all()):
            raise GlmkitError(f"'at' must be probabilities from 0 to 1, not {at!r}.")
        names = tuple(f"q_{format_number(round(p, 4))}" for p in chances)
        return OfEquations(
            self.equations,
            partial(self._quantiles, chances),
            levels=names if len(names) > 1 else (),
            band_link=LINKS["logit"].exact(),
        )

    @property
    def row_checks(self) -> RowChecks:
        return RowChecks(self.likelihood, self.equations)

    @cached_property
    def leverages(self) -> Leverages:
        """They cost a pass over the data."""
        kept = self.parameters.kept
        return Leverages.of(self.row_checks, self.rows, kept[kept < len(self.design.names)])

    def response_residuals(self, block: Block) -> Array:
        return block.y - self.mean(block)

    def residual_types(self) -> dict[str, PerRow]:
        rows = self.row_checks
        return {
            "quantile": rows.quantile,
            "response": self.response_residuals,
            "pearson": rows.pearson,
            "deviance": rows.deviance,
        }

    @property
    def headline_residuals(self) -> PerRow:
        return self.row_checks.quantile

    def centre_of_draws(self) -> Array:
        return self.in_memory("simulateResiduals()").gather(self.mean)

    def draw_sets(self, count: int, stream: Stream, purpose: str) -> Array:
        mu, phi = self.row_checks.mean_and_precision(self.in_memory(purpose).block)
        shapes = list(zip((mu * phi).tolist(), ((1 - mu) * phi).tolist(), strict=True))
        return np.array([[beta(stream, a, b) for a, b in shapes] for _ in range(count)]).T

    # R's fields.

    @property
    def link(self) -> str:
        """The link of the mean."""
        return self.likelihood.link.name

    @property
    def link_phi(self) -> str:
        """The link of the precision."""
        return self.likelihood.link_phi.name

    @property
    def n(self) -> int:
        """The number of rows, with those of no weight."""
        return self.rows.count

    @property
    def df_null(self) -> int:
        """The residual degrees of freedom with a constant mean and precision."""
        return self.nobs - len(PARTS)


def _mean_predictor(eta: Sequence[Array]) -> Array:
    return eta[MEAN][None]


def has_one_precision(rows: ModelRows) -> bool:
    design = rows.info.designs[PRECISION]
    return list(design.names) == ["(Intercept)"] and not design.terms.offsets


def climbed(likelihood: BetaLikelihood, rows: ModelRows) -> BetaLikelihood:
    """A constant precision is the same under any link, and easiest to find under the log."""
    is_constant = has_one_precision(rows)
    return replace(likelihood, link_phi=LINKS["log"].exact()) if is_constant else likelihood
