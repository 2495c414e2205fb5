"""The log likelihood of the saturated model, as a function of the scale phi."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.passes import Steps
from glmkit.engine.response_summary import ResponseSummary
from glmkit.families import distributions
from glmkit.families.family import Family

_MOST_STEPS, _SETTLED = 50, 1e-12
_STIRLING_FROM = 1e3  # a gamma shape, beyond which the series is the more exact


def has_unit_scale(family: Family) -> bool:
    """mgcv counts the negative binomial in, where glm() estimates its dispersion."""
    return family.distribution is not None and family.distribution.discrete


def _tally(block: Block) -> tuple[Array, list[tuple[Array, Array]]]:
    weights = block.counted(block.prior)
    sums = np.array([np.log(weights).sum(), np.log(block.counted(block.y)).sum()])
    return sums, [np.unique(weights, return_counts=True)]


def _gamma_terms(shape: Array) -> Array:
    """k log k - k - log Gamma(k), with its two derivatives in log phi, where k = w / phi."""
    value = shape * np.log(shape) - shape - special.gammaln(shape)
    first = shape * (special.digamma(shape) - np.log(shape))
    second = shape - shape**2 * special.zeta(2, shape) - first
    rest = 1 / (12 * shape)
    series = [np.log(shape / (2 * np.pi)) / 2 - rest, -0.5 - rest, -rest]
    return np.where(shape > _STIRLING_FROM, series, [value, first, second])


@dataclass(frozen=True, eq=False)
class Saturated:
    """l_s = constant - n log(phi) / 2, but for the gamma, whose shape is w / phi."""

    constant: float
    rows: int  # zero where the scale is known
    gamma_weights: tuple[Array, Array] | None = None  # with the number of rows that have each

    @classmethod
    def of(cls, response: ResponseSummary) -> Steps[Saturated]:
        law, n = response.family.distribution, response.counted
        if has_unit_scale(response.family):
            return cls(-np.nan_to_num(response.totals.constant, posinf=0) / 2, 0)
        (log_weights, log_y), tallies = yield _tally
        if isinstance(law, distributions.Gamma):
            weights, counts = map(np.concatenate, zip(*tallies, strict=True))
            return cls(-log_y, n, (weights, counts))
        constant = log_weights / 2 - (n * np.log(2 * np.pi) / 2 if law else 0)
        if isinstance(law, distributions.InverseGaussian):
            constant -= 1.5 * log_y
        return cls(constant, n)

    @property
    def is_scale_known(self) -> bool:
        return not self.rows

    def at(self, phi: float) -> Array:
        """With its first two derivatives in log phi."""
        if self.gamma_weights is None:
            return np.array([self.constant - self.rows * np.log(phi) / 2, -self.rows / 2, 0])
        weights, counts = self.gamma_weights
        return _gamma_terms(weights / phi) @ counts + [self.constant, 0, 0]

    def best_scale(self, misfit: float, unpenalised: int) -> float:
        """The phi that minimises misfit / 2 phi - l_s(phi) - unpenalised log(phi) / 2."""
        if self.is_scale_known:
            return 1.0
        phi = np.float64(misfit) / (self.rows - unpenalised)
        for _ in range(_MOST_STEPS if self.gamma_weights else 0):
            _, first, second = self.at(phi)
            step = (misfit / (2 * phi) + first + unpenalised / 2) / (misfit / (2 * phi) - second)
            phi *= np.exp(step)
            if abs(step) < _SETTLED:
                break
        return phi
