"""The likelihoods of the two-part models (Zeileis, Kleiber and Jackman 2008, JSS 27).

Both give P(y) = c f(y) for y > 0, where f is the count distribution. With pi from the zero part,

    zero-inflated:  P(0) = pi + (1 - pi) f(0),   c = 1 - pi;
    hurdle:         P(0) = 1 - pi,               c = pi / (1 - f(0)).
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.joint.ascent import climb
from glmkit.engine.joint.likelihood import (
    CONSTANT,
    Climbable,
    Derivatives,
    Margin,
    RowLikelihood,
    offset_totals,
)
from glmkit.engine.joint.system import System
from glmkit.engine.passes import Steps
from glmkit.families.chances import added, binary, inflated, times, truncated
from glmkit.families.counts import COUNT, SHAPE, ZERO, Counts, LogChance
from glmkit.families.links import Link
from glmkit.models.zeros.other_peak import variable_metric_end

_ROUGHLY, _AS_GLM = 1e-4, 1e-8  # decrements, for each unit of weight, at which a start will do
_SHARP = 4.0  # a peak with this much information in every direction is taken to be the only one
_MOST_ROWS_TO_FOLLOW = 20_000


def _as_derivatives(terms: LogChance) -> Derivatives:
    return Derivatives(
        terms.value, [terms.scores[k] for k in sorted(terms.scores)], terms.weights.items()
    )


@dataclass(eq=False)
class TwoParts(RowLikelihood):
    longest_move: ClassVar[float] = 4.0

    dist: str
    link: Link
    start: Array | None = None  # the user's

    def __post_init__(self) -> None:
        self.parts = (0, 1, CONSTANT) if self.dist == "negbin" else (0, 1)

    @abstractmethod
    def is_event(self, y: Array) -> Array:
        """What the zero part is first fitted to."""

    @abstractmethod
    def log_scale(self, counts: Counts, eta: Array) -> Array:
        """log c, from the zero part's predictor."""

    @abstractmethod
    def log_zero(self, counts: Counts, eta: Array) -> Array:
        """log P(0)."""

    def starts(self, system: System) -> Steps[list[Array]]:
        return [(yield from self.regressions(system, _ROUGHLY))]

    def for_zero_part(self, negligible: Array) -> Array:
        """The Cauchy's tails are so heavy that the climb ends well short of its limits."""
        return np.sqrt(negligible) if self.link.name == "cauchit" else negligible

    def regressions(self, system: System, tolerance: float) -> Steps[Array]:
        """R's start: a Poisson and a binomial regression, with theta = 1."""

        def totals(block: Block) -> Array:
            return np.array([block.prior @ block.y, block.prior @ self.is_event(block.y)])

        sums = yield lambda block: np.append(totals(block), offset_totals(block))
        mean, share, _, count_offset, zero_offset = sums / sums[2]
        constants = [np.log(mean) - count_offset, self.link.predictor(share) - zero_offset, 0.0]
        start = system.centre(system.constants_at(constants[: len(self.parts)]))
        iterate, _ = yield from climb(replace(system, stand_in=_Apart(self)), start, tolerance)
        return system.raw(iterate.coefficients)


class _Apart(Climbable):
    """The two regressions that give a start, side by side."""

    def __init__(self, whole: TwoParts) -> None:
        self.whole = whole

    def derivatives(self, block: Block, eta: Sequence[Array]) -> Derivatives:
        terms = [Counts("poisson", eta).at(block.y)]
        terms.append(binary(self.whole.link, eta[ZERO], self.whole.is_event(block.y)))
        if len(eta) > SHAPE:  # log theta stays at zero
            zeros = np.zeros(len(block))
            terms.append(LogChance(zeros, {SHAPE: zeros}, {(SHAPE, SHAPE): zeros + 1}))
        return _as_derivatives(added(*terms))


def _shape_margin(counts: Counts, matters: Array, negligible: Array) -> Margin:
    """Theta is on its way to infinity once 1 / theta, the extra variance, is negligible."""
    return Margin.of({SHAPE: 1.0}, matters, 1.0 * (1 / counts.theta < negligible))


class Inflated(TwoParts):
    def starts(self, system: System) -> Steps[list[Array]]:
        """Where the first peak is broad there may be others, and R's search is followed too."""
        if (
            self.start is not None
            and system.is_free.all()
            and len(system.is_free) == len(self.start)
        ):
            return [(yield from variable_metric_end(system, self.start))]
        start = yield from self.regressions(system, _ROUGHLY)
        peak, _ = yield from climb(system, system.centre(start))
        found = [system.raw(peak.coefficients)]
        if not np.isfinite(peak.log_likelihood):
            return found
        least_information = np.linalg.eigvalsh(peak.information).min(initial=np.inf) * system.rows
        if least_information < _SHARP and system.rows <= _MOST_ROWS_TO_FOLLOW:
            start = yield from self.regressions(system, _AS_GLM)
            found.append((yield from variable_metric_end(system, start)))
        return found

    def is_event(self, y: Array) -> Array:
        return y == 0

    def log_scale(self, counts: Counts, eta: Array) -> Array:
        return self.link.log_tails(eta)[1]

    def log_zero(self, counts: Counts, eta: Array) -> Array:
        extra, rest, _ = self.link.log_tails(eta)
        return np.logaddexp(extra, rest + counts.log_zero)

    def derivatives(self, block: Block, eta: Sequence[Array]) -> Derivatives:
        counted = Counts(self.dist, eta).at(block.y)
        return _as_derivatives(inflated(self.link, eta[ZERO], counted, block.y == 0))

    def margins(self, block: Block, eta: Sequence[Array], negligible: Array) -> Iterator[Margin]:
        """A zero is certain as pi nears 1 or the mean nears 0. The other is then of no account."""
        counts, is_zero = Counts(self.dist, eta), block.y == 0
        log_extra, log_rest, _ = self.link.log_tails(eta[ZERO])
        rest = np.exp(log_rest)
        shape_negligible = negligible
        negligible = self.for_zero_part(negligible)
        is_certain = is_zero & (rest * counts.positive < negligible)
        by_zero_part = is_certain & (rest < np.sqrt(negligible))
        by_count_part = is_certain & (counts.positive < np.sqrt(negligible))
        not_inflated = ~is_certain & (log_extra - is_zero * counts.log_zero < np.log(negligible))
        yield Margin({ZERO: 1.0}, ~is_certain & ~not_inflated, 1.0 * by_zero_part - not_inflated)
        yield Margin({COUNT: 1.0}, ~is_certain, -1.0 * by_count_part)
        if counts.has_shape:
            yield _shape_margin(counts, ~is_certain, shape_negligible)


class Hurdled(TwoParts):
    def is_event(self, y: Array) -> Array:
        return y > 0

    def log_scale(self, counts: Counts, eta: Array) -> Array:
        return self.link.log_tails(eta)[0] - np.log(counts.positive)

    def log_zero(self, counts: Counts, eta: Array) -> Array:
        return self.link.log_tails(eta)[1]

    def informative(self, part: int, block: Block) -> Array:
        return block.prior * (block.y > 0) if part == COUNT else block.prior

    def derivatives(self, block: Block, eta: Sequence[Array]) -> Derivatives:
        counts, is_positive = Counts(self.dist, eta), block.y > 0
        own = truncated(counts.at(block.y), counts.at(np.zeros(len(block))))
        return _as_derivatives(
            added(times(is_positive, own), binary(self.link, eta[ZERO], is_positive))
        )

    def margins(self, block: Block, eta: Sequence[Array], negligible: Array) -> Iterator[Margin]:
        """A count of 1 is certain as the mean nears 0. As theta does, only mu / theta matters."""
        counts, is_positive = Counts(self.dist, eta), block.y > 0
        is_certain = -binary(self.link, eta[ZERO], is_positive).value < self.for_zero_part(
            negligible
        )
        yield Margin({ZERO: 1.0}, ~is_certain, is_certain * (2.0 * is_positive - 1))
        only_ones = (block.y == 1) & (counts.mu * (1 + 1 / counts.theta) < negligible)
        is_series = counts.has_shape and counts.theta < negligible.max()
        contrast = {COUNT: 1.0, SHAPE: -1.0} if is_series else {COUNT: 1.0}
        yield Margin.of(contrast, is_positive, -1.0 * only_ones)
        if is_series:
            yield Margin.of({SHAPE: 1.0}, is_positive & ~only_ones, np.full(len(block), -1.0))
        elif counts.has_shape:
            yield _shape_margin(counts, is_positive & ~only_ones, negligible)
