"""A two-part model of counts."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.draws.stream import Stream
from glmkit.engine.block import Block
from glmkit.formulas.syntax import Name
from glmkit.formulas.terms import Formula, Terms, change_of
from glmkit.model.capabilities import Draws
from glmkit.model.quantity import Quantity
from glmkit.models.joint.model import JointModel
from glmkit.models.wording import infinite_estimates
from glmkit.models.zeros.counts import ZERO, Counts
from glmkit.models.zeros.formula import PARTS, edited_parts, joined
from glmkit.models.zeros.likelihoods import Hurdled, TwoParts
from glmkit.printing import grid
from glmkit.printing.arrays import RList, Vector
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.options import fewer_digits

LOG_THETA = "Log(theta)"
_MOST_COUNTS = 1000


@dataclass(eq=False, repr=False, kw_only=True)
class TwoPart(JointModel, Draws):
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
    declines: ClassVar[Mapping[str, str]] = {
        **JointModel.declines,
        **dict.fromkeys(("anova()", "Anova()"), "a deviance"),
    }
    modes = ("response", "count", "zero", "prob0")
    further_types = ("prob",)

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
        zero = (
            f"binomial with {self.link}"
            if self.zero_dist == "binomial"
            else f"censored {self.zero_dist} with log"
        )
        return (
            f"Count model coefficients ({'truncated ' * self.is_hurdle}{self.dist} with log link):",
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

    # The formula.

    @property
    def parts(self) -> tuple[Terms, ...]:
        return self.rows.info.request.parts[: len(self.formula.split())]

    @property
    def full_formula(self) -> Formula:
        return joined([terms.formula for terms in self.parts])

    @property
    def stated_formula(self) -> Formula:
        """pscl leaves a dot as it is."""
        return self.formula

    @property
    def term_labels(self) -> list[str]:
        if len(self.parts) == 1:
            return self.terms.labels
        return [
            f"{k}_{x}" for k, terms in zip(PARTS, self.parts, strict=True) for x in terms.labels
        ]

    @property
    def term_of_column(self) -> Array:
        return self.design.assign if len(self.parts) == 1 else np.array(self.parameters.terms)

    def edited(self, change: Formula) -> Formula:
        return edited_parts(self.parts, change)

    def without(self, term: int) -> Formula:
        changes = []
        for terms in self.parts:
            is_here = 0 <= term < len(terms.terms)
            unchanged = Formula(None, Name("."))
            changes.append(change_of("-", [terms.node(term)]) if is_here else unchanged)
            term -= len(terms.terms)
        return self.edited(joined(changes))

    def equation_labels(self) -> list[tuple[str, str, int]]:
        return [(name, f"{name}_", part) for part, name in enumerate(PARTS)]

    def part_of(self, table: Any, part: str) -> Any:
        """The rows of one part, under their own names, from a table with one for each parameter."""
        number = PARTS.index(part)
        return table.iloc[self.equations.places[number]].set_axis(
            list(self.rows.info.designs[number].names)
        )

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

    def _of_each_count(self, eta: Sequence[Array]) -> Array:
        counts = (np.full(len(eta[ZERO]), float(y)) for y in range(self.largest_count + 1))
        return np.exp([self._log_chances_at(eta, y) for y in counts])

    def quantity(self, mode: str) -> Quantity:
        if mode == "prob":
            if self.largest_count > _MOST_COUNTS:
                raise GlmkitError(
                    f"The counts run to {self.largest_count:,}, and the most to average is "
                    f'{_MOST_COUNTS:,}. Use predict(m, type="prob", at=).'
                )
            levels = tuple(map(str, range(self.largest_count + 1)))
            return Quantity(self.equations, self._of_each_count, "prob", "count", levels)
        return Quantity(self.equations, partial(self._of_mode, mode), band_link="log")

    def observed(self, block: Block) -> Array:
        return block.y[:, None]

    def log_chances(self, block: Block, y: Array) -> Array:
        return self._log_chances_at(self.equations(block), y)

    def mean(self, block: Block) -> Array:
        return self.quantity("response").single(block)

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
    def coefficients(self) -> Any:
        """The estimates of the count part and of the zero part."""
        estimates = super().coefficients
        return RList({part: self.part_of(estimates, part) for part in PARTS})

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
    def loglik(self) -> float:
        """The log likelihood."""
        return -self.deviance / 2

    @property
    def n(self) -> int:
        """The number of rows that have weight."""
        return self.nobs

    @property
    def y(self) -> Vector:
        """The counts."""
        return self.per_row(lambda block: block.y, fill=None)

    @property
    def fitted_values(self) -> Vector:
        """The fitted means."""
        return self.per_row(self.mean, fill=None)

    @property
    def residuals(self) -> Vector:
        """The counts less the means, times the roots of the weights."""
        return self.per_row(self.response_residuals, fill=None)
