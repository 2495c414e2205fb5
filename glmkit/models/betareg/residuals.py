"""Residuals and leverages (Espinheira, Ferrari and Cribari-Neto 2008, J. Appl. Stat. 35, 407)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import special

from glmkit.base.types import Array
from glmkit.data.rows import ModelRows
from glmkit.engine.block import Block
from glmkit.engine.joint.system import Basis
from glmkit.engine.problem import Problem
from glmkit.families.beta import BetaRows
from glmkit.families.catalog import gaussian
from glmkit.model.quantity import Equations
from glmkit.models.betareg.likelihood import MEAN, BetaLikelihood

_UPPER_TAIL = 0.999  # beyond which 1 - F(y) is found directly
_ROUNDING = 1e-10  # of a leverage of one


@dataclass(frozen=True, eq=False)
class RowChecks:
    """Functions of a block of rows. The roots of the prior weights multiply each residual."""

    likelihood: BetaLikelihood
    equations: Equations

    def mean_and_precision(self, block: Block) -> tuple[Array, Array]:
        mu, phi = self.likelihood.mean_and_precision(block.y, self.equations(block))
        return mu.value, phi.value

    def pearson(self, block: Block) -> Array:
        mu, phi = self.mean_and_precision(block)
        return (block.y - mu) * np.sqrt(block.prior * (1 + phi) / (mu * (1 - mu)))

    def quantile(self, block: Block) -> Array:
        """qnorm(F(y)), from whichever tail y is in."""
        mu, phi = self.mean_and_precision(block)
        a, b, y = mu * phi, (1 - mu) * phi, block.y
        lower = special.betainc(a, b, y)
        z, far = special.ndtri(lower), lower > _UPPER_TAIL
        z[far] = -special.ndtri(special.betaincc(a[far], b[far], y[far]))
        return np.where(block.prior > 0, np.sqrt(block.prior) * z, 0)

    def deviance(self, block: Block) -> Array:
        """The signed root of 2 |l(y) - l(mu)|, each at the fitted precision."""
        y = block.y
        mu, phi = self.mean_and_precision(block)
        gap = BetaRows(y, y, phi).log_density - BetaRows(y, mu, phi).log_density
        return np.sign(y - mu) * np.sqrt(2 * block.prior * np.abs(gap))

    def working_weights(self, block: Block) -> Array:
        """W = phi v (d mu / d eta)^2, times the prior weights."""
        mu, phi = self.likelihood.mean_and_precision(block.y, self.equations(block))
        return block.weighted(phi.value * BetaRows(block.y, mu.value, phi.value).v * mu.first**2)


@dataclass(frozen=True, eq=False)
class Leverages:
    """What rests on h = W x'(X'WX)^-1 x, with X the design of the mean."""

    checks: RowChecks
    basis: Basis  # whose whitening is R^-1, for X'WX = R'R

    @classmethod
    def of(cls, checks: RowChecks, rows: ModelRows, free_columns: Array) -> Leverages:
        problem = Problem.of(rows.info.layouts[MEAN], gaussian(), rows.count).on(free_columns)
        return cls(checks, rows.run(Basis.of(MEAN, problem, checks.working_weights)))

    def hat(self, block: Block) -> Array:
        whitened = block.images(self.basis.whitening, self.basis.problem.centred)
        h = self.checks.working_weights(block) * (whitened**2).sum(axis=1)
        return np.where(h > 1 - _ROUNDING, 1, h)

    def _left_over(self, block: Block) -> Array:
        """1 - h, or NaN for a row that has a coefficient to itself."""
        h = self.hat(block)
        return np.where(h < 1, 1 - h, np.nan)

    def standardised(self, block: Block) -> Array:
        """(logit(y) - digamma(a) + digamma(b)) / sqrt(v (1 - h))."""
        rows = BetaRows(block.y, *self.checks.mean_and_precision(block))
        return rows.logit_residual * np.sqrt(block.prior / (rows.v * self._left_over(block)))

    def cook(self, block: Block) -> Array:
        """h r^2 / (k (1 - h)^2), for Pearson's r and k coefficients of the mean."""
        left_over, k = self._left_over(block), self.basis.whitening.shape[1]
        return (1 - left_over) * self.checks.pearson(block) ** 2 / (k * left_over**2)
