"""What the response alone tells: its scale, its null deviance, and its part of the likelihood."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.passes import Steps
from glmkit.families.distributions import Totals
from glmkit.families.family import Family

_INSIDE = 0.1  # how far a mean that lies at an end of its range is moved inward
_PERFECT_FIT = 1e-12  # a dispersion this far below its natural size is rounding error


class Limit(NamedTuple):
    """An end of the mean's range, such as 0 for counts, with the linear predictor there."""

    mean: float
    eta: float


@dataclass(frozen=True)
class ResponseSummary:
    family: Family
    totals: Totals
    counted: int  # rows that have weight
    least_weight: float
    mean: float
    size: float  # the root mean square of the response
    span: Span
    deviance: float  # about the mean, with no offset

    @property
    def inner_mean(self) -> float:
        """The mean response, moved inside the range of means if it lies at an end."""
        ends = [mean for mean, _ in self.family.limits]
        if ends and self.mean <= ends[0]:
            return _INSIDE * (self.size or 1.0)
        if len(ends) > 1 and self.mean >= ends[1]:
            return 1 - _INSIDE
        return self.mean or self.size or 1.0

    @property
    def level(self) -> float:
        """The linear predictor of the inner mean."""
        return float(self.family.link_function.predictor(np.array(self.inner_mean)))

    @property
    def open_limits(self) -> list[Limit]:
        """The limits that some response reaches and that no finite predictor does."""
        limits = [Limit(*limit) for limit in self.family.limits]
        reached = [limit for limit in limits[:1] if self.span.low <= limit.mean]
        reached += [limit for limit in limits[1:] if self.span.high >= limit.mean]
        return [limit for limit in reached if np.isinf(limit.eta)]

    def scale(self, deviance: float, rank: int) -> float:
        """The dispersion against which a change in deviance is judged large or small."""
        mean_weight = self.totals.weight / self.counted
        square = max(self.size, abs(self.inner_mean)) ** 2
        natural = float(mean_weight * square / self.family.variance(np.array(self.inner_mean)))
        counts = self.family.variance.counts
        df = self.counted - rank
        saturated = natural if counts else 0.0
        estimate = deviance / df if df > 0 else saturated
        estimate = max(estimate, _PERFECT_FIT * natural)
        return min(estimate, 1.0) if counts else estimate


def _sums(family: Family, block: Block) -> tuple[Array, float, Span, Span]:
    y, weights, distribution = block.y, block.prior, family.distribution
    constant = distribution.constant(y, weights, block.trials) if distribution else np.nan
    weighted, positive = block.weighted(y), block.counted(weights)
    moments = np.array([len(y), len(positive), weights.sum(), weighted.sum(), weighted @ y])
    return moments, constant, Span.of(positive), Span.of(block.counted(y))


def _deviance_about(family: Family, mean: float, block: Block) -> float:
    deviances = family.variance.deviance(block.y, np.full(len(block), mean))
    return float(block.weighted(deviances).sum())


def summarise_response(family: Family) -> Steps[ResponseSummary]:
    moments, constant, weights, span = yield partial(_sums, family)
    rows, counted, weight, total, squares = moments
    mean = total / weight
    deviance = 0.0
    if span.low < span.high:
        deviance = yield partial(_deviance_about, family, mean)
    totals = Totals(int(rows), weight, constant)
    size = np.sqrt(squares / weight)
    return ResponseSummary(family, totals, int(counted), weights.low, mean, size, span, deviance)
