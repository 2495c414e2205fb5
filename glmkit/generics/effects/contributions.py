"""Each term's share of the linear predictor."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block, QuadraticForm
from glmkit.model.capabilities import Predicts
from glmkit.printing.arrays import AnnotatedMatrix, Matrix


class Contributions:
    """Each term's columns times their coefficients, centred if the model has an intercept."""

    def __init__(self, model: Predicts) -> None:
        layout = model.predictor.layout
        self.labels = model.terms.labels
        self.masks = [model.design.assign == term + 1 for term in range(len(self.labels))]
        self.raw, self.factor = model.parameters.values, model.predictor.raw_factor
        self.means = np.zeros(layout.width)
        if layout.intercept:
            sums = model.rows.total(lambda block: block.score(np.ones(len(block)), False))
            self.means = layout.score(sums) / model.rows.count
        self.constant = float(self.means @ self.raw)

    def values(self, block: Block) -> Array:
        owns = (self.raw * mask for mask in self.masks)
        shares = [block.times(own, False) - self.means @ own for own in owns]
        return np.reshape(shares, (len(self.masks), len(block))).T

    def errors(self, dispersion: float, block: Block) -> Array:
        variances = []
        for mask in self.masks:
            factor = self.factor * mask[:, None]
            factor[0] -= self.means @ factor  # the intercept's column takes the means off
            variances.append(QuadraticForm(block.layout, factor, False)(block))
        return np.sqrt(dispersion * np.reshape(variances, (len(self.masks), len(block))).T)

    def with_constant(self, result: Any) -> Any:
        if not isinstance(result, Matrix):
            return result
        annotated = AnnotatedMatrix(result)
        annotated.attrs["constant"] = self.constant
        return annotated
