"""The multinomial likelihood, with the first category as the baseline.

    p_k = exp(eta_k) / sum_j exp(eta_j),   u_k = y_k - p_k,   w_kl = p_k (1[k = l] - p_l)

(Agresti 2013, Categorical Data Analysis, 8.1).
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.joint.likelihood import Derivatives, Margin, Pair, RowLikelihood
from glmkit.engine.joint.system import System
from glmkit.engine.passes import Steps


def log_probabilities(eta: Sequence[Array]) -> Array:
    """Categories by rows."""
    logits = np.stack([np.zeros(len(eta[0])), *eta])
    logits -= logits.max(axis=0)
    logits -= np.log(np.exp(logits).sum(axis=0))
    return logits


def _weights(p: Array) -> Iterator[tuple[Pair, Array]]:
    for first, second in itertools.combinations_with_replacement(range(len(p)), 2):
        yield (first, second), p[first] * ((first == second) - p[second])


class Multinomial(RowLikelihood):
    def __init__(self, shares: Callable[[Block], Array], totals: Array) -> None:
        """`shares` gives the responses, categories by rows."""
        self.shares, self.totals = shares, totals
        self.parts = (0,) * (len(totals) - 1)

    def starts(self, system: System) -> Steps[list[Array]]:
        yield from ()
        return [system.constants_at(np.log(self.totals[1:] / self.totals[0]).tolist())]

    def derivatives(self, block: Block, eta: Sequence[Array]) -> Derivatives:
        y, log_p = self.shares(block), log_probabilities(eta)
        p = np.exp(log_p[1:])
        return Derivatives(np.einsum("kn,kn->n", y, log_p), list(y[1:] - p), _weights(p))

    def margins(self, block: Block, eta: Sequence[Array], negligible: Array) -> Iterator[Margin]:
        """The log odds of each pair of categories."""
        seen = self.shares(block) > 0
        possible = seen | (np.exp(log_probabilities(eta)) > negligible)
        for low, high in itertools.combinations(range(len(seen)), 2):
            contrast = {high - 1: 1.0} | ({low - 1: -1.0} if low else {})
            sides = 1.0 * (seen[high] & ~possible[low]) - (seen[low] & ~possible[high])
            yield Margin(contrast, possible[low] & possible[high], sides)
