"""Directions of the coefficients along which the data do not fix them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block

_NEGLIGIBLE_MOVE = 1e-7


@dataclass(frozen=True, eq=False)
class FreeDirections:
    """A combination c'beta is estimable only if c'd = 0 for each of these directions d.

    Aliased columns leave such directions, and so does separation. A computed c'd is seldom exactly
    zero, so it is judged against |c|'s, where s_j is the natural size of coefficient j and no
    direction exceeds it.
    """

    directions: Array  # all columns by directions
    scale: Array  # s
    centre: Array  # both belong to the columns less these centres, which may be zeros

    def __len__(self) -> int:
        return self.directions.shape[1]

    def with_fixed(self, count: int) -> FreeDirections:
        """With more parameters at the end, which no direction moves."""
        scale, centre = (np.pad(values, (0, count)) for values in (self.scale, self.centre))
        return FreeDirections(np.pad(self.directions, ((0, count), (0, 0))), scale, centre)

    def move(self, combinations: Array) -> Array:
        """Which combinations of the raw coefficients, a row for each, change along some d."""
        combinations = combinations - np.outer(combinations[:, 0], self.centre)
        change = np.abs(combinations @ self.directions).max(axis=1, initial=0)
        return change > _NEGLIGIBLE_MOVE * (np.abs(combinations) @ self.scale)

    def move_rows(self, block: Block) -> Array:
        """Which rows' linear predictors change along some direction."""
        centred = bool(self.centre.any())
        change = [
            np.abs(part.images(self.directions, centred)).max(axis=1, initial=0)
            for part in block.thin_parts(len(self))
        ]
        size = block.magnitude(self.scale, centred)
        return np.concatenate(change) > _NEGLIGIBLE_MOVE * size
