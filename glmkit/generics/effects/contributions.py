"""Each term's share of the linear predictor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block, QuadraticForm
from glmkit.model.capabilities import OnePredictor
from glmkit.printing.arrays import AnnotatedMatrix, Matrix, Vector


class Contributions:
    """Each term's columns times their coefficients, less their means if `centred`."""

    def __init__(self, model: OnePredictor, masks: Mapping[str, Array], centred: bool) -> None:
        layout = model.predictor.layout
        self.labels, self.masks = list(masks), list(masks.values())
        self.raw, self.factor = model.parameters.values, model.predictor.raw_factor
        if model.robust:
            self.factor = model.robust.root / np.sqrt(model.dispersion())
        self.means = model.rows.column_means() if centred else np.zeros(layout.width)
        self.is_intercept = layout.intercept and not centred
        self.constant = float(
            self.means @ self.raw if centred else self.raw[:1].sum() * layout.intercept
        )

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
        annotated.attrs["constant"] = (
            Vector([self.constant], ["(Intercept)"]) if self.is_intercept else self.constant
        )
        return annotated


def contributions_of(model: OnePredictor) -> Contributions:
    centred = model.terms.intercept and model.conventions.centres_terms
    return Contributions(model, model.term_masks(), centred)
