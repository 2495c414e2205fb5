"""A row's likelihood given its three predictors (Brooks and others 2017, R Journal 9, 378).

With f the family's density and p the chance of an extra zero, it is p [y = 0] + (1 - p) f(y).
Where f(0) is zero, that is a hurdle.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.joint.likelihood import Derivatives, Margin, RowLikelihood
from glmkit.engine.passes import Steps
from glmkit.families.chances import added, binary, inflated, times
from glmkit.families.counts import LogChance
from glmkit.families.family import Family
from glmkit.families.links import LINKS
from glmkit.models.tmb.laws import LAWS, Law, NegativeBinomial2

COND, ZI, DISP = 0, 1, 2  # the equations, as in `families/counts.py`

_FAR = 30.0  # a move of a predictor that takes it as good as to its limit
_NEGLIGIBLE = 1e-7  # what the search may leave a row to gain on its way there
_SERIES_BELOW = -9.0  # the log of a size, below which a truncated count is as good as logarithmic


@dataclass(frozen=True, eq=False)
class TmbLikelihood(RowLikelihood):
    family: Family
    has_zero_part: bool

    parts = (COND, ZI, DISP)

    @cached_property
    def law(self) -> Law:
        return LAWS[self.family.family](self.family.link_function.exact())

    @property
    def is_hurdle(self) -> bool:
        return self.has_zero_part and not self.law.admits_zero

    def trials(self, block: Block) -> Array:
        """Beside a proportion they are the weights, which otherwise multiply the log likelihood."""
        if not self.law.has_trials:
            return np.ones(len(block))
        return block.prior if block.trials is None else block.trials

    def of_rows(self, y: Array, trials: Array, eta: Sequence[Array]) -> LogChance:
        """NaN where a predictor gives no valid mean."""
        low, high = self.family.domain
        cond = eta[COND]
        if np.isfinite([low, high]).any():
            cond = np.where((low < cond) & (cond < high), cond, np.nan)
        own = self.law.chance(y, trials, cond, eta[DISP])
        if self.is_hurdle:
            return added(times(y > 0, own), binary(LINKS["logit"], eta[ZI], y == 0))
        return inflated(LINKS["logit"], eta[ZI], own, y == 0) if self.has_zero_part else own

    def _per_weight(self, block: Block, eta: Sequence[Array]) -> LogChance:
        trials = self.trials(block)
        own = self.of_rows(block.y, trials, eta)
        return times(1 / trials.clip(min=1), own) if self.law.has_trials else own

    def weighted(self, block: Block, eta: Sequence[Array]) -> LogChance:
        own = self._per_weight(block, eta)
        return own if block.weights is None else times(block.weights, own)

    def derivatives(self, block: Block, eta: Sequence[Array]) -> Derivatives:
        value, scores, weights = self._per_weight(block, eta)
        every = [scores.get(k, np.zeros(len(block))) for k in self.parts]
        return Derivatives(value, every, weights.items())

    def informative(self, part: int, block: Block) -> Array:
        return block.prior * (block.y > 0) if self.is_hurdle and part != ZI else block.prior

    def starts(self, system: Any) -> Steps[list[Array]]:
        raise NotImplementedError("Laplace's criterion has a search of its own.")

    def _margin(
        self,
        contrast: Mapping[int, float],
        moved: Sequence[int],
        rows: Array,
        block: Block,
        eta: Sequence[Array],
        negligible: Array,
    ) -> Margin:
        """A row is out on one side if a far move of some predictors that way changes nothing."""
        here = self._per_weight(block, eta).value
        is_still = []
        for move in (-_FAR, _FAR):
            far = [x + move * (k in moved) for k, x in enumerate(eta)]
            is_still.append(np.abs(self._per_weight(block, far).value - here) < negligible)
        below, above = is_still
        return Margin(contrast, rows & ~below & ~above, rows * (1.0 * above - below))

    def margins(self, block: Block, eta: Sequence[Array], negligible: Array) -> Iterator[Margin]:
        """As a truncated count's size goes to zero only mu / size matters, and so has a margin."""
        at = block, eta, negligible.clip(min=_NEGLIGIBLE)
        every = np.ones(len(block), dtype=bool)
        has_size = type(self.law) is NegativeBinomial2 and self.law.is_truncated
        is_series = has_size & (eta[DISP] < _SERIES_BELOW)
        if self.family.link_function.is_power:  # its limits are at finite predictors
            yield Margin({COND: 1.0}, every, np.zeros(len(block)))
        else:
            yield self._margin({COND: 1.0}, [COND], ~is_series, *at)
        yield self._margin({ZI: 1.0}, [ZI], every, *at)
        yield self._margin({DISP: 1.0}, [DISP], ~is_series, *at)
        if is_series.any():
            yield self._margin({COND: 1.0, DISP: -1.0}, [COND], is_series, *at)
            yield self._margin({DISP: 1.0}, [COND, DISP], is_series, *at)
