"""What the response alone tells: its scale, its null deviance, and its part of the likelihood."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from glmkit.base.merging import Span
from glmkit.engine.block import Block
from glmkit.engine.passes import Steps
from glmkit.families.distributions import Totals
from glmkit.families.family import Family


@dataclass(frozen=True)
class Survey:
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
        limits = [mean for mean, _ in self.family.limits]
        if limits and self.mean <= limits[0]:
            return 0.1 * (self.size or 1.0)
        return 0.9 if len(limits) > 1 and self.mean >= limits[1] else self.mean or self.size or 1.0

    def touched_limits(self) -> list[tuple[float, float]]:
        """The family's limits that some response reaches."""
        reached = (lambda mean: self.span.low <= mean, lambda mean: self.span.high >= mean)
        return [end for end, at in zip(self.family.limits, reached, strict=False) if at(end[0])]

    def scale(self, deviance: float, rank: int) -> float:
        """The dispersion against which a change in deviance is judged large or small."""
        mean = np.array(self.inner_mean)
        typical = self.totals.weight / self.counted * max(self.size, abs(self.inner_mean)) ** 2
        natural = float(typical / self.family.variance(mean))
        counts = self.family.variance.counts
        df = self.counted - rank
        estimate = deviance / df if df > 0 else natural if counts else 0.0
        # A perfect fit leaves a deviance of rounding errors, which is no standard to judge by.
        estimate = max(estimate, 1e-12 * natural)
        return min(estimate, 1.0) if counts else estimate


def _sums(family: Family, block: Block) -> tuple[Any, ...]:
    y, weights, distribution = block.y, block.prior, family.distribution
    constant = distribution.constant(y, weights, block.trials) if distribution else np.nan
    weighted, positive = block.weighted(y), block.counted(weights)
    moments = np.array([len(y), len(positive), weights.sum(), weighted.sum(), weighted @ y])
    return moments, constant, Span.of(positive), Span.of(block.counted(y))


def _deviance_about(family: Family, mean: float, block: Block) -> float:
    return float(block.weighted(family.variance.deviance(block.y, np.full(len(block), mean))).sum())


def survey(family: Family) -> Steps[Survey]:
    (rows, counted, weight, total, squares), constant, weights, span = yield partial(_sums, family)
    mean = total / weight
    deviance = (yield partial(_deviance_about, family, mean)) if span.low < span.high else 0.0
    totals = Totals(int(rows), weight, constant)
    size = np.sqrt(squares / weight)
    return Survey(family, totals, int(counted), weights.low, mean, size, span, deviance)
