"""Each term's share of the linear predictor."""

from __future__ import annotations

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block, QuadraticForm
from glmkit.model.model import Model
from glmkit.printing.arrays import AnnotatedMatrix, Matrix


class Contributions:
    """Each term's columns times their coefficients, centred if the model has an intercept."""

    def __init__(self, model: Model) -> None:
        fit, layout = model.solution, model.sample.recipe.layout
        self.labels = model.terms.labels
        self.masks = [model.design.assign == term + 1 for term in range(len(self.labels))]
        self.raw, self.factor, self.means = fit.raw, fit.raw_factor, np.zeros(layout.width)
        if layout.intercept:
            sums = model.sample.rows.total(lambda block: block.score(np.ones(len(block)), False))
            self.means = layout.score(sums) / model.sample.rows.count
        self.constant = float(self.means @ self.raw)

    def values(self, block: Block) -> Array:
        shares = [block.times(b := self.raw * mask, False) - self.means @ b for mask in self.masks]
        return np.reshape(shares, (len(self.masks), len(block))).T

    def errors(self, block: Block) -> Array:
        """Standard errors at a dispersion of one."""
        variances = []
        for mask in self.masks:
            factor = self.factor * mask[:, None]
            factor[0] -= self.means @ factor  # the intercept's column takes the means off
            variances.append(QuadraticForm(block.layout, factor, False)(block))
        return np.sqrt(np.reshape(variances, (len(self.masks), len(block))).T)

    def with_constant(self, result: object) -> object:
        if not isinstance(result, Matrix):
            return result
        annotated = AnnotatedMatrix(result)
        annotated.attrs["constant"] = self.constant
        return annotated
