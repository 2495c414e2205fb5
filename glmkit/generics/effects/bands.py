"""The uncertainty of each row's prediction: the delta method, a block of rows at a time."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.engine.block import Block
from glmkit.engine.free_directions import FreeDirections
from glmkit.model.capabilities import Leverage, Predicts
from glmkit.model.quantity import Quantity

INTERVAL_COLUMNS = ("fit", "lwr", "upr")


def where_fixed(unfixed: PerRow | None, per_row: PerRow, block: Block) -> Array:
    """A result, with NaN for the rows whose linear predictor the data do not fix."""
    values = per_row(block)
    return np.where(unfixed(block), np.nan, values.T).T if unfixed else values


def _short_of_limits(free: FreeDirections, eta: Quantity, variances: PerRow, block: Block) -> Array:
    """NaN for what runs off with an infinite estimate."""
    parts = block.thin_parts(len(free.scale) * max(1, len(eta.levels)))
    runs_off = [np.column_stack([free.move(rows) for rows in eta.jacobian(part)]) for part in parts]
    return np.where(np.vstack(runs_off), np.nan, variances(block))


@dataclass(frozen=True, eq=False)
class Bands:
    """Errors are found on the scale eta of a quantity's band link, and carried back from it."""

    quantity: Quantity
    eta: Quantity
    variances: PerRow  # of eta: rows by outcomes
    future: float = 0.0  # the further variance of a new response of weight one

    @classmethod
    def of(cls, model: Predicts, quantity: Quantity, root: Array | None = None) -> Bands:
        eta = quantity.on_band_scale()
        variances = model.variances_of(eta, root)
        # A glm's covariance is huge along a direction of separation, and the others leave it out.
        if model.parameters.separation and not isinstance(model, Leverage):
            variances = partial(_short_of_limits, model.parameters.separation, eta, variances)
        return cls(quantity, eta, variances)

    def errors(self, block: Block) -> Array:
        """Rows by outcomes: |h'(eta)| se(eta)."""
        slopes = self.quantity.band_link.slope(self.eta.values(block))
        return np.abs(slopes) * np.sqrt(self.variances(block))

    def intervals(self, multiple: float, block: Block) -> Array:
        """Rows by outcomes by the fit and its two ends."""
        eta, link = self.eta.values(block), self.quantity.band_link
        variances = self.variances(block)
        if self.future:
            variances = variances + self.future / block.prior[:, None]
        margin = multiple * np.sqrt(variances)
        ends = link.on_branch(
            np.array([eta - margin, eta + margin]), eta, self.quantity.band_domain
        )
        means = link.mean(ends)
        return np.stack([self.quantity.values(block), means.min(axis=0), means.max(axis=0)], axis=2)

    def interval(self, multiple: float, block: Block) -> Array:
        """Of the last outcome, which may be the only one."""
        return self.intervals(multiple, block)[:, -1]
