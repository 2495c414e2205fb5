"""What the model predicts, as functions of its three linear predictors."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from glmkit.base.types import Array
from glmkit.models.tmb.likelihood import COND, DISP, ZI, TmbLikelihood

_AT_LIMIT = 1e-8  # where estimates are infinite, a smaller chance of an extra zero is none


@dataclass(frozen=True)
class Quantities:
    """Each gives one outcome by rows."""

    likelihood: TmbLikelihood
    has_limit: bool

    def link(self, eta: Sequence[Array]) -> Array:
        return eta[COND][None]

    def zlink(self, eta: Sequence[Array]) -> Array:
        return (eta[ZI] if self.likelihood.has_zero_part else np.full(len(eta[ZI]), -np.inf))[None]

    def log_phi(self, eta: Sequence[Array]) -> Array:
        return eta[DISP][None]

    def zprob(self, eta: Sequence[Array]) -> Array:
        chances = special.expit(self.zlink(eta))
        return np.where(self.has_limit & (chances < _AT_LIMIT), 0, chances)

    def disp(self, eta: Sequence[Array]) -> Array:
        return self.likelihood.law.sigma(eta[DISP])[None]

    def conditional(self, eta: Sequence[Array]) -> Array:
        """The family's own mean, after any truncation."""
        return self.likelihood.law.mean(eta[COND], eta[DISP])[None]

    def response(self, eta: Sequence[Array]) -> Array:
        return self.conditional(eta) * special.expit(-self.zlink(eta))

    def variance(self, trials: Array, eta: Sequence[Array]) -> Array:
        """(1 - p) (v + p m^2), for the family's own mean m and variance v."""
        p, own = self.zprob(eta)[0], self.likelihood.law.variance(trials, eta[COND], eta[DISP])
        return special.expit(-self.zlink(eta)[0]) * (own + p * self.conditional(eta)[0] ** 2)
