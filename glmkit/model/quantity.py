"""Functions of a row's several linear predictors, with their gradients."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.joint.likelihood import design_of
from glmkit.families.links import Link

_STEP = 1e-5  # of a linear predictor, which has no units, for a central difference


@dataclass(frozen=True, eq=False)
class Equations:
    """A fit's linear predictors. They hold none of the data."""

    parts: Sequence[int]
    places: Sequence[slice]
    coefficients: Array
    per_parameter: Array  # the derivatives of those coefficients in the reported parameters

    def __call__(self, block: Block) -> list[Array]:
        return [
            design_of(part, block).predictor(self.coefficients[place], False, tied=True)
            for part, place in zip(self.parts, self.places, strict=True)
        ]


@dataclass(frozen=True, eq=False)
class Quantity:
    """Such as the probability of each category, or the mean of a count."""

    equations: Equations
    of: Callable[[Sequence[Array]], Array]  # from the predictors to a row for each outcome
    heading: str = "emmean"
    factor: str = ""  # a name for what the outcomes are levels of, where there are several
    levels: tuple[str, ...] = ()
    link: Link | None = None  # on whose scale the values are, if they are on one
    is_linear: bool = False  # in the predictors, so that its mean is its value at their mean
    band_link: str = "identity"  # the scale on which a band is symmetric

    def values(self, block: Block) -> Array:
        """Rows by outcomes."""
        return self.of(self.equations(block)).T

    def single(self, block: Block) -> Array:
        """The last outcome, which may be the only one."""
        return self.values(block)[:, -1]

    def _slopes(self, block: Block) -> Iterator[tuple[Block, Array]]:
        """Each equation's rows, and the derivatives of the outcomes in its predictor."""
        eta = self.equations(block)
        for k, part in enumerate(self.equations.parts):
            above, below = ([*eta[:k], eta[k] + h, *eta[k + 1 :]] for h in (_STEP, -_STEP))
            yield design_of(part, block), (self.of(above) - self.of(below)) / (2 * _STEP)

    def with_gradients(self, block: Block) -> tuple[Array, Array]:
        """A value and a gradient for each outcome of each row. The rows vary fastest."""
        parts = [slopes[:, :, None] * rows.matrix().T for rows, slopes in self._slopes(block)]
        gradients = np.concatenate(parts, axis=2).reshape(-1, len(self.equations.coefficients))
        return self.values(block).T.ravel(), gradients @ self.equations.per_parameter

    def weighted_sum(self, outcome: int, block: Block) -> Array:
        """The sum of one outcome with `block.y` as weights, followed by its gradient."""
        parts = [
            rows.layout.score(rows.score(block.y * slopes[outcome], False))
            for rows, slopes in self._slopes(block)
        ]
        total = block.y @ self.values(block)[:, outcome]
        return np.append(total, np.concatenate(parts) @ self.equations.per_parameter)
