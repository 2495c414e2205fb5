"""The uncertainty of each row's prediction: the delta method, a block of rows at a time."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.engine.block import Block
from glmkit.model.predictor import Predictor

INTERVAL_COLUMNS = ("fit", "lwr", "upr")


def where_fixed(unfixed: PerRow | None, per_row: PerRow, block: Block) -> Array:
    """A result, with NaN for the rows whose linear predictor the data do not fix."""
    values = per_row(block)
    return np.where(unfixed(block), np.nan, values.T).T if unfixed else values


@dataclass(frozen=True, eq=False)
class Bands:
    predictor: Predictor
    on_response: bool
    dispersion: float

    def errors(self, block: Block) -> Array:
        """se(eta), or se(mu) = |h'(eta)| se(eta)."""
        errors = np.sqrt(self.dispersion * self.predictor.unscaled_variance(block))
        if self.on_response:
            errors *= np.abs(self.predictor.link.slope(self.predictor.eta(block)))
        return errors

    def interval(self, multiple: float, future: bool, block: Block) -> Array:
        """The fit and its ends, which are found on the scale of the link."""
        eta, link = self.predictor.eta(block), self.predictor.link
        variance = self.predictor.unscaled_variance(block)
        if future:
            variance += 1 / block.prior
        margin = multiple * np.sqrt(self.dispersion * variance)
        ends = np.array([eta - margin, eta + margin])
        if not self.on_response:
            return np.column_stack([eta, *ends])
        means = link.mean(link.on_branch(ends, eta, self.predictor.domain))
        return np.column_stack([link.mean(eta), means.min(axis=0), means.max(axis=0)])
