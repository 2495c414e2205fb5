"""What is to be fitted."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.free_directions import FreeDirections
from glmkit.engine.layout import Layout
from glmkit.families.family import Family

RANK_TOLERANCE = 1e-11  # R's, in glm(): the share of a column's length that must be new

# Below this many entries in the design, plain QR costs no more than the checks for Cholesky.
_QR_UP_TO = 20_000


@dataclass(frozen=True)
class Control:
    """When the iteration stops. A limit that the user set is obeyed to the letter."""

    epsilon: float = 1e-8
    maxit: int = 25
    trace: bool = False
    epsilon_given: bool = False
    maxit_given: bool = False
    rank_tolerance: float = RANK_TOLERANCE


@dataclass(frozen=True, eq=False)
class Problem:
    """A family and the free columns of a design. The other coefficients stay at `held`.

    Coefficient vectors span all of the design's columns. Where the intercept is free they belong
    to the centred columns, so that only the intercept differs from its raw value:

        centred_0 = raw_0 + sum_j centre_j raw_j
    """

    layout: Layout
    family: Family
    columns: Array
    held: Array
    by_qr: bool = False
    is_refit: bool = False  # R's refits see proportions, and take the prior weights for the trials
    aliasing: FreeDirections | None = None  # left by the columns that were dropped as aliased
    basis: Array | None = None  # of the free columns, where they need one: see conditioning.py
    ridge: Array | None = None  # s, for a penalty of sum_j s_j beta_j^2 on the deviance

    @classmethod
    def of(cls, layout: Layout, family: Family, rows: int) -> Problem:
        """The problem with every column free."""
        by_qr = rows * layout.width <= _QR_UP_TO
        return cls(layout, family, np.arange(layout.width), np.zeros(layout.width), by_qr)

    @cached_property
    def centred(self) -> bool:
        return self.layout.intercept and len(self.columns) > 0 and self.columns[0] == 0

    @property
    def centres(self) -> Array:
        """What is taken off each column."""
        return self.layout.centre * self.centred

    def on(self, columns: Array) -> Problem:
        """The problem with only these columns free."""
        return replace(self, columns=np.asarray(columns, dtype=int), aliasing=None, basis=None)

    def holding(self, column: int, value: float) -> Problem:
        """The problem with one coefficient fixed, as in a profile."""
        held = self.held.copy()
        held[column] = value
        return replace(self.on(self.columns[self.columns != column]), held=held)

    def exact(self) -> Problem:
        return replace(self, family=self.family.exact())

    def widened(self, values: Array) -> Array:
        """Values for the free columns, with zeros for the others."""
        full = np.zeros((self.layout.width, *values.shape[1:]))
        full[self.columns] = values
        return full

    def moved(self, coefficients: Array, step: Array) -> Array:
        moved = coefficients.copy()
        moved[self.columns] += step
        return moved

    def starting_at(self, raw: Array) -> Array:
        """Centred coefficients that take their free values from `raw`."""
        start = self.held.copy()
        start[self.columns] = raw[self.columns]
        return self.centre(start)

    def _shifted(self, coefficients: Array, sign: int) -> Array:
        shifted = coefficients.copy()
        if self.centred:
            shifted[0] += sign * (self.layout.centre @ coefficients)
        return shifted

    def raw(self, centred: Array) -> Array:
        return self._shifted(centred, -1)

    def centre(self, raw: Array) -> Array:
        return self._shifted(raw, 1)

    def predictor(self, block: Block, at: Array | None) -> Array:
        """The linear predictor at some coefficients or, given None, where R starts."""
        if at is not None:
            return block.predictor(at, self.centred)
        if block.start is not None:
            return block.start
        trials = block.prior if block.trials is None or self.is_refit else block.trials
        return self.family.link_function.predictor(self.family.start(block.y, trials))
