"""A two-part model of counts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.draws.stream import Stream
from glmkit.engine.block import Block
from glmkit.families.counts import COUNT, ZERO, Counts
from glmkit.families.links import LINKS
from glmkit.formulas.parts import Parts
from glmkit.model.capabilities import Draws, OfCounts
from glmkit.model.caveats import infinite_estimates
from glmkit.model.formula_model import EquationLabel
from glmkit.model.quantity import OfEquations, Quantity
from glmkit.models.joint.in_parts import InParts
from glmkit.models.zeros.likelihoods import Hurdled, TwoParts
from glmkit.printing import grid
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.options import fewer_digits

LOG_THETA = "Log(theta)"
PARTS = Parts(("count", "zero"), ("count_", "zero_"))
_MOST_PROBABILITIES = 100_000_000


@dataclass(eq=False, repr=False, kw_only=True)
class TwoPart(InParts, OfCounts, Draws):
    """The result of `zeroinfl` or `hurdle`.

    Examples
    --------
    >>> m = hurdle("art ~ fem | ment", datasets.load("bioChemists"), dist="negbin")
    >>> list(m.coefficients), round(m.theta, 2)
    (['count', 'zero'], 1.38)
    """

    FIELDS = (
        *("coefficients", "theta", "SE_logtheta", "loglik", "n", "df_residual", "fitted_values"),
        *("residuals", "y", "dist", "link", "call", "formula", "infinite", "converged", "data"),
        "model",
    )
    title = "a two-part model"
    advice = (
        'Test terms by drop1(m, test="Chisq"), compare models by lrtest(), AIC() or vuong(), and '
        "take robust errors from sandwich()."
    )
    conventions = replace(InParts.conventions, residuals="pearson")
    formula_parts = PARTS
    types = ("response", "prob", "count", "zero")
    modes = ("response", "count", "zero", "prob0")

    likelihood: TwoParts
    link: str
    zero_dist: str
    log_theta: float | None  # None unless it is estimated; inf or -inf at a limit, NaN for either
    SE_logtheta: float | None
    largest_count: int

    @property
    def is_hurdle(self) -> bool:
        return isinstance(self.likelihood, Hurdled)

    @property
    def exact_df(self) -> float:
        return self.df_residual

    @property
    def means_df(self) -> float:
        return self.df_residual if self.is_hurdle else np.inf

    def __repr__(self) -> str:
        lines = [f"\nCall:\n{self.call}"]
        for heading, (part, values) in zip(self.headings, self.coefficients.items(), strict=True):
            cells = format_numbers(values, fewer_digits(3))
            lines += [
                "",
                heading,
                grid.named_vector(list(values.index), cells, gap=2) if cells else "",
            ]
            if part == "count" and self.log_theta is not None:
                lines.append(f"Theta = {self.theta_text} ")
        return "\n".join([*lines, ""])

    @property
    def headings(self) -> tuple[str, str]:
        count = f"truncated {self.dist}" if self.is_hurdle else self.dist
        zero = (
            f"binomial with {self.link}"
            if self.zero_dist == "binomial"
            else f"censored {self.zero_dist} with log"
        )
        return (
            f"Count model coefficients ({count} with log link):",
            f"{'Zero hurdle' if self.is_hurdle else 'Zero-inflation'} model coefficients "
            f"({zero} link):",
        )

    @property
    def theta_text(self) -> str:
        theta = round(np.float64(self.theta), fewer_digits(3))
        return format_number(theta, 15)

    def separation_words(self) -> list[str]:
        limits = self.parameters.limits
        if self.log_theta is not None and not np.isfinite(self.log_theta):
            limits[LOG_THETA] = self.log_theta
        if not limits:
            return []
        causes = []
        if self.parameters.infinite and self.log_theta != -np.inf:
            inflation = "" if self.is_hurdle else "have no extra zeros, or "
            causes.append(f"Some rows {inflation}are fitted perfectly.")
        if self.log_theta == np.inf:
            causes.append("No overdispersion is left, so the counts are Poisson.")
        if self.log_theta == -np.inf:
            causes.append("The positive counts follow the logarithmic series.")
        limit = "The other estimates, the likelihood and the predictions are those of the limit."
        return [" ".join([f"{infinite_estimates(limits)}.", *causes, limit])]

    @property
    def equation_labels(self) -> list[EquationLabel]:
        odds = "a count above zero" if self.call.function == "hurdle" else "an extra zero"
        return [
            EquationLabel("count", "count_", COUNT, "log"),
            EquationLabel("zero", "zero_", ZERO, self.likelihood.link.name, odds),
        ]

    def counts(self) -> dict[str, float]:
        return super().counts() | ({} if self.theta is None else {"theta": self.theta})

    # Each row's distribution.

    def _counts_and_scale(self, eta: Sequence[Array]) -> tuple[Counts, Array]:
        counts = Counts(self.dist, eta)
        return counts, self.likelihood.log_scale(counts, eta[ZERO])

    def _of_mode(self, mode: str, eta: Sequence[Array]) -> Array:
        counts, log_scale = self._counts_and_scale(eta)
        logs = {
            "response": counts.eta + log_scale,
            "count": counts.eta,
            "zero": self.likelihood.link.log_tails(eta[ZERO])[0],
            "prob0": self.likelihood.log_zero(counts, eta[ZERO]),
        }
        values = self.at_limit(np.exp(logs[mode]))
        if mode == "zero" and self.is_hurdle:  # over the count part's own chance of passing
            values = values / self.at_limit(counts.positive)
        return values[None]

    def _log_chances_at(self, eta: Sequence[Array], y: Array) -> Array:
        counts, log_scale = self._counts_and_scale(eta)
        log_zero = self.likelihood.log_zero(counts, eta[ZERO])
        return np.where(y > 0, log_scale + counts.at(y).value, log_zero)

    def _of_each_count(self, counts: Sequence[int], eta: Sequence[Array]) -> Array:
        if len(eta[ZERO]) * len(counts) > _MOST_PROBABILITIES:
            raise GlmkitError(
                f"That is {len(counts):,} probabilities for each row. Name fewer counts in at=."
            )
        logs = [self._log_chances_at(eta, np.full(len(eta[ZERO]), float(y))) for y in counts]
        return self.at_limit(np.exp(logs))

    def quantity(self, name: str) -> Quantity:
        if name != "prob":
            of_mode = partial(self._of_mode, name)
            return OfEquations(self.equations, of_mode, band_link=LINKS["log"].exact())
        if self.largest_count * self.nobs > _MOST_PROBABILITIES:
            raise GlmkitError(
                f"The counts run to {self.largest_count:,}. Name those that you want, as in "
                'predict(m, type="prob", at=range(10)).'
            )
        return self.quantity_at(name, range(self.largest_count + 1))

    def quantity_at(self, name: str, at: Any) -> Quantity:
        if name != "prob":
            raise GlmkitError("'at' names the counts of type=\"prob\". Give that, or no at.")
        counts = [checks.whole("at", y) for y in np.ravel(at).tolist()]
        chances, levels = partial(self._of_each_count, counts), tuple(map(str, counts))
        return OfEquations(self.equations, chances, heading="prob", factor="count", levels=levels)

    def log_chances(self, block: Block, y: Array) -> Array:
        return self._log_chances_at(self.equations(block), y)

    def centre_of_draws(self) -> Array:
        return self.in_memory("simulateResiduals()").gather(self.mean)

    def response_residuals(self, block: Block) -> Array:
        return np.sqrt(block.prior) * (block.y - self.mean(block))

    def pearson_residuals(self, block: Block) -> Array:
        """The variance is E(Y) (1 + mu + mu / theta - E(Y))."""
        counts, log_scale = self._counts_and_scale(self.equations(block))
        mean = np.exp(counts.eta + log_scale)
        variance = mean * (1 + counts.mu / counts.theta - counts.mu * np.expm1(log_scale))
        return np.where(
            self.at_limit(variance) > 0, self.response_residuals(block) / np.sqrt(variance), 0
        )

    def residual_types(self) -> dict[str, PerRow]:
        return {"pearson": self.pearson_residuals, "response": self.response_residuals}

    @property
    def headline_residuals(self) -> PerRow:
        return self.pearson_residuals

    def draw_sets(self, count: int, stream: Stream, purpose: str) -> Array:
        block = self.in_memory(purpose).block
        counts, log_scale = self._counts_and_scale(self.equations(block))
        chance = np.exp(log_scale) * counts.positive
        draws = np.zeros((count, len(block)))
        for drawn in draws:
            is_positive = stream.uniforms(len(block)) < chance
            drawn[is_positive] = counts.draw_positive(stream, is_positive)
        return draws.T

    # R's fields.

    @property
    def infinite(self) -> dict[str, float]:
        """The estimates that are infinite, each with `inf` or `-inf`."""
        is_infinite = self.log_theta is not None and np.isinf(self.log_theta)
        return super().infinite | ({LOG_THETA: float(self.log_theta or 0)} if is_infinite else {})

    @property
    def theta(self) -> float | None:
        """The shape of a negative binomial count part."""
        return None if self.log_theta is None else float(np.exp(self.log_theta))

    @property
    def dist(self) -> str:
        """The distribution of the count part."""
        return self.likelihood.dist

    @property
    def n(self) -> int:
        """The number of rows that have weight."""
        return self.nobs
