"""The likelihood of a cumulative link model (McCullagh 1980, JRSS B 42, 109).

A row in category k has P = F(a) - F(b), with a = zeta_k - eta and b = zeta_(k-1) - eta. For the
fit, eta keeps its intercept and the first threshold is zero, so that columns can be centred and
aliased as in any regression. Equation 0 is eta, and equation k is threshold k.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.joint.likelihood import (
    CONSTANT,
    Derivatives,
    Margin,
    Pair,
    RowLikelihood,
    offset_totals,
)
from glmkit.engine.joint.system import System
from glmkit.engine.passes import Steps
from glmkit.families.links import LINKS, Link, Loglog
from glmkit.models.categorical.response import Categories

METHODS = {
    "logistic": LINKS["logit"],
    "probit": LINKS["probit"],
    "cloglog": LINKS["cloglog"],
    "loglog": Loglog(),
}


def cut_predictors(eta: Sequence[Array]) -> Array:
    """zeta_k - eta: thresholds by rows."""
    return np.stack([np.zeros(len(eta[0])), *eta[1:]]) - eta[0]


class _End(NamedTuple):
    """One end of each row's interval: the logs of F, 1 - F and F', and F'' / F'."""

    below: Array
    above: Array
    density: Array
    bend: Array

    @classmethod
    def at(cls, link: Link, t: Array, is_open: Array, limit: float) -> _End:
        """An open end is at a limit, inf or -inf."""
        below, above, density = link.log_tails(t)
        return cls(
            np.where(is_open, min(limit, 0), below),
            np.where(is_open, min(-limit, 0), above),
            np.where(is_open, -np.inf, density),
            link.bend(t),
        )


def _log_between(upper: _End, lower: _End) -> Array:
    """log P, from P = F(a) (1 - F(b)) - F(b) (1 - F(a)), which keeps its digits in both tails."""
    larger = upper.below + lower.above
    return larger + np.log(-np.expm1(lower.below + upper.above - larger))


class Cumulative(RowLikelihood):
    def __init__(self, categories: Categories, link: Link) -> None:
        self.categories, self.link = categories, link
        self.parts = (0, *[CONSTANT] * (len(categories) - 2))

    def starts(self, system: System) -> Steps[list[Array]]:
        weight, offset = yield offset_totals
        totals = self.categories.totals
        zeta = self.link.predictor(np.cumsum(totals)[:-1] / totals.sum())
        return [system.constants_at([-zeta[0] - offset / weight, *(zeta[1:] - zeta[0])])]

    def _ends(self, cuts: Array, y: Array) -> tuple[_End, _End]:
        last, rows = len(cuts) - 1, np.arange(len(y))
        upper = _End.at(self.link, cuts[y.clip(max=last), rows], y > last, np.inf)
        lower = _End.at(self.link, cuts[(y - 1).clip(min=0), rows], y == 0, -np.inf)
        return upper, lower

    def probabilities(self, eta: Sequence[Array]) -> Array:
        cuts = cut_predictors(eta)
        each = (np.full(cuts.shape[1], k) for k in range(len(cuts) + 1))
        # Where both ends are lost in one tail, nothing lies between them.
        return np.nan_to_num(np.exp([_log_between(*self._ends(cuts, y)) for y in each]))

    def derivatives(self, block: Block, eta: Sequence[Array]) -> Derivatives:
        y = self.categories.codes(block)
        upper, lower = self._ends(cut_predictors(eta), y)
        log_p = _log_between(upper, lower)
        rise = np.exp(upper.density - log_p)  # dl/da
        fall = np.exp(lower.density - log_p)  # -dl/db
        w_upper = rise * (rise - upper.bend)
        w_lower = fall * (fall + lower.bend)
        w_both = -rise * fall

        def by_end(k: int, as_upper: Array, as_lower: Array) -> Array:
            """Threshold k is above the rows of category k, and below those of the next."""
            return (y == k) * as_upper + (y == k + 1) * as_lower

        def weights() -> Iterator[tuple[Pair, Array]]:
            yield (0, 0), w_upper + w_lower + 2 * w_both
            for k in thresholds:
                yield (0, k), -by_end(k, w_upper + w_both, w_lower + w_both)
                yield (k, k), by_end(k, w_upper, w_lower)
                if k > 1:
                    yield (k - 1, k), (y == k) * w_both

        thresholds = range(1, len(self.parts))
        return Derivatives(
            log_p, [fall - rise, *(by_end(k, rise, -fall) for k in thresholds)], weights()
        )

    def margins(self, block: Block, eta: Sequence[Array], negligible: Array) -> Iterator[Margin]:
        """zeta_k - eta, for the rows on either side of each threshold."""
        y = self.categories.codes(block)
        upper, lower = self._ends(cut_predictors(eta), y)
        least = _log_between(upper, lower) + np.log(negligible)
        for k in range(len(self.parts)):
            sides = 1.0 * ((y == k) & (upper.above < least)) - (
                (y == k + 1) & (lower.below < least)
            )
            yield Margin.of({0: -1.0} | ({k: 1.0} if k else {}), (y == k) | (y == k + 1), sides)
