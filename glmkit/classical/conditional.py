"""Inference on one log odds ratio from the conditional distribution of its sufficient statistic."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from glmkit.base.types import Array


@dataclass(frozen=True)
class Conditional:
    """The statistic's possible values less the one observed, and the log count of ways to each."""

    excess: Array
    log_ways: Array

    def probabilities(self, beta: float) -> Array:
        return special.softmax(self.log_ways + beta * self.excess)

    def tail(self, beta: float, sign: int) -> float:
        """The probability of a value at least as far in the direction of `sign`."""
        return float(self.probabilities(beta)[sign * self.excess >= 0].sum())

    def is_extreme(self, sign: int) -> bool:
        return not (sign * self.excess > 0).any()

    def _root(self, rising: Callable[[float], float]) -> float:
        from scipy.optimize import brentq

        reach = 1 / np.abs(self.excess).max()
        while rising(-reach) > 0 or rising(reach) < 0:
            reach *= 2
        return float(brentq(rising, -reach, reach, xtol=1e-14 * reach))

    def limit(self, sign: int, probability: float) -> float:
        """The upper (1) or lower (-1) limit that leaves this probability in the other tail."""
        if self.is_extreme(sign):
            return sign * np.inf
        return self._root(lambda beta: sign * (probability - self.tail(beta, -sign)))

    def maximum_likelihood(self) -> float:
        for sign in (1, -1):
            if self.is_extreme(sign):
                return sign * np.inf
        return self._root(lambda beta: float(self.probabilities(beta) @ self.excess))
