"""The likelihood of a set's cases, given their number (Gail, Lubin and Rubinstein 1981).

Of a set's n rows, m are cases. With B(j, k) for the sum of exp(sum eta) over all ways to choose k
of the first j rows, the log likelihood is the cases' sum of eta less log B(n, m), and

    B(j, k) = B(j - 1, k) + exp(eta_j) B(j - 1, k - 1).

The second term's share q(j, k) is the chance that row j is among those k. So the choice is a chain
from (n, m) down, and the mean E(j, k) of the chosen rows' sum of x follows by

    E(j, k) = E(j - 1, k) + q d,   d = x_j + E(j - 1, k - 1) - E(j - 1, k).

The information is that sum's variance: the sum of q (1 - q) d d' over the chain's steps, each times
the chance of reaching it. Only log B is kept, so that nothing overflows.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.groups import crossed_codes

_LOG_ZERO = -1e30  # finite, so that an impossible step gives no NaN
_ENTRIES_AT_ONCE = 2**16
_MOST_STEPS = 10**8  # of one set's chain


class Evaluation(NamedTuple):
    log_likelihood: float
    score: Array
    information: Array


@dataclass(frozen=True, eq=False)
class Batch:
    """Sets of about one size, padded with rows that cannot be chosen. The last axis is the sets'.

    Where most rows are cases, the controls are chosen instead, under -eta.
    """

    x: Array  # rows by columns by sets
    offset: Array  # rows by sets
    is_chosen: Array
    counts: Array  # m

    def _shares(self, eta: Array) -> tuple[Array, Array]:
        """q, as rows by k - 1 by sets, and each set's log B(n, m)."""
        most, sets = self.counts.max(), len(self.counts)
        log_b = np.full((most + 1, sets), _LOG_ZERO)
        log_b[0] = 0
        q = np.empty((len(eta), most, sets))
        for j, own in enumerate(eta):
            with_row = log_b[:-1] + own
            q[j] = special.expit(with_row - log_b[1:])
            log_b[1:] = np.logaddexp(log_b[1:], with_row)
        return q, log_b[self.counts, np.arange(sets)]

    def _spreads(self, q: Array) -> Array:
        """The root of each step's q (1 - q), times its chance."""
        reached = 1.0 * (np.arange(1, q.shape[1] + 1)[:, None] == self.counts)
        spreads = np.empty(q.shape)
        for j in reversed(range(len(q))):
            taken = reached * q[j]
            reached -= taken
            spreads[j] = np.sqrt(reached * q[j])
            reached[:-1] += taken[1:]
        return spreads

    def evaluated(self, beta: Array) -> Evaluation:
        eta = beta @ self.x + self.offset
        q, log_b = self._shares(eta)
        width, sets = self.x.shape[1:]
        means, information = np.zeros((width, q.shape[1] + 1, sets)), np.zeros((width, width))
        for x, share, spread in zip(self.x, q, self._spreads(q), strict=True):
            d = means[:, :-1] - means[:, 1:]
            d += x[:, None]
            means[:, 1:] += share * d
            d *= spread
            rooted = d.reshape(width, spread.size)
            information += rooted @ rooted.T
        expected = means[:, self.counts, np.arange(sets)]
        score = (np.einsum("jps,js->ps", self.x, self.is_chosen) - expected).sum(axis=1)
        return Evaluation(
            float(((eta * self.is_chosen).sum(axis=0) - log_b).sum()), score, information
        )


@dataclass(frozen=True, eq=False)
class Sets:
    """The sets that have both a case and a control, with their rows set after set."""

    rows: Array  # among the model's
    sizes: Array
    is_case: Array
    idle: int  # the number of other sets

    @classmethod
    def of(cls, codes: Array, y: Array) -> Sets:
        sizes, cases = np.bincount(codes), np.bincount(codes, y)
        is_informative = (cases > 0) & (cases < sizes)
        rows = np.argsort(codes, kind="stable")
        rows = rows[is_informative[codes[rows]]]
        return cls(rows, sizes[is_informative], y[rows] > 0, int(np.sum(~is_informative)))

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    @property
    def codes(self) -> Array:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)

    def within(self, columns: Array) -> Array:
        """Less each set's first row, so that what is constant in a set is exactly 0."""
        own = columns.take(self.rows, axis=-1)
        return own - np.repeat(own.take(self.starts, axis=-1), self.sizes, axis=-1)

    def batches(self, x: Array, offset: Array) -> Iterator[Batch]:
        cases = np.add.reduceat(self.is_case, self.starts, dtype=np.intp)
        counts = np.minimum(cases, self.sizes - cases)
        if (self.sizes * counts).max() > _MOST_STEPS:
            raise GlmkitError(
                f"A set has {self.sizes.max():,} rows, and the exact likelihood is for at most "
                f"{_MOST_STEPS:,} rows times cases. With sets so large, use glm() with "
                "the sets as a factor."
            )
        classes = crossed_codes([np.ceil(2 * np.log2(size)) for size in (self.sizes, counts)])
        for members in (np.flatnonzero(classes == k) for k in range(classes.max() + 1)):
            pieces = len(members) * counts[members].max() * (len(x) + 1) // _ENTRIES_AT_ONCE + 1
            for own in np.array_split(members, min(pieces, len(members))):
                places = np.arange(self.sizes[own].max())[:, None]
                is_real = places < self.sizes[own]
                rows = self.starts[own] + places * is_real
                signs = np.where(counts[own] == cases[own], 1.0, -1.0)
                yield Batch(
                    np.ascontiguousarray(x.take(rows, axis=1).swapaxes(0, 1) * signs),
                    np.where(is_real, signs * offset[rows], _LOG_ZERO),
                    1.0 * (is_real & (self.is_case[rows] == (signs > 0))),
                    counts[own],
                )
