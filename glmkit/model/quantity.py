"""What a model predicts: a function of a row's linear predictors, with its Jacobian.

With K predictors eta_k = x_k'b_k, an outcome q(eta) has the gradient (dq / d eta_k) x_k in b_k.
`OfEquations` finds those K slopes by differences, for any q. `OfPredictor` is the case K = 1,
where q is an inverse link and its own derivatives serve.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.joint.likelihood import design_of
from glmkit.engine.passes import MemoryRows
from glmkit.families.links import LINKS, Link
from glmkit.model.predictor import Predictor

_STEP = 1e-5  # of a linear predictor, for a central difference; it grows as its root beyond 1


@dataclass(frozen=True, eq=False, kw_only=True)
class Quantity(ABC):
    """Such as a mean, or the probability of each category. It holds none of the data."""

    heading: str = "emmean"  # of its column among marginal means
    factor: str = ""  # a name for what the outcomes are levels of, where there are several
    levels: tuple[str, ...] = ()
    link: Link | None = None  # on whose scale the values are, if they are on one
    mean_heading: str = ""  # if they are the link of the response's mean, emmeans' name for that
    is_linear: bool = False  # in the predictors, so that its mean is its value at their mean
    band_link: Link = LINKS["identity"]  # to the scale on which an interval is symmetric

    @abstractmethod
    def values(self, block: Block) -> Array:
        """Rows by outcomes."""

    @abstractmethod
    def jacobian(self, block: Block) -> Array:
        """Outcomes by rows by parameters."""

    @abstractmethod
    def slopes(self, block: Block) -> list[Array]:
        """For each equation, the derivative of the last outcome in its predictor."""

    @abstractmethod
    def weighted_sums(self, block: Block) -> Array:
        """For each outcome, its sum with `block.y` as weights, followed by the sum's gradient."""

    @abstractmethod
    def on_band_scale(self) -> Self:
        """The same after its `band_link`."""

    @property
    def band_domain(self) -> tuple[float, float]:
        return self.band_link.domain

    def single(self, block: Block) -> Array:
        """The last outcome, which may be the only one."""
        return self.values(block)[:, -1]

    def with_gradients(self, block: Block) -> tuple[Array, Array]:
        """A value and a gradient for each outcome of each row. The rows vary fastest."""
        return self.values(block).T.ravel(), np.concatenate(self.jacobian(block))

    def variances(self, root: Array, block: Block) -> Array:
        """Rows by outcomes: g'F F'g, for each gradient g and the covariance F F'."""
        parts = block.thin_parts(len(root) * max(1, len(self.levels)))
        return np.vstack([((self.jacobian(part) @ root) ** 2).sum(axis=2).T for part in parts])

    def mean(self, block: Block, shares: Array) -> Array:
        """As `weighted_sums`, over many rows."""
        return MemoryRows(replace(block, y=shares)).total(self.weighted_sums)

    def mean_slope(self, rows: Sequence[Block], widths: Array, shares: Array) -> Array:
        """As `mean`, of the derivative in some x: from the rows as they are, above and below."""
        _, above, below = rows
        return self.mean(above, shares / widths) - self.mean(below, shares / widths)


@dataclass(frozen=True, eq=False)
class Equations:
    """A fit's linear predictors."""

    parts: Sequence[int]  # of the formula, whose design each one has
    places: Sequence[slice]  # of each one's coefficients
    coefficients: Array
    per_parameter: Array  # the derivatives of those coefficients in the reported parameters

    def __call__(self, block: Block) -> list[Array]:
        return [
            design_of(part, block).predictor(self.coefficients[place], False, tied=True)
            for part, place in zip(self.parts, self.places, strict=True)
        ]


def _after_link(link: Link, of: Callable[[Sequence[Array]], Array], eta: Sequence[Array]) -> Array:
    return link.predictor(of(eta))


@dataclass(frozen=True, eq=False)
class OfEquations(Quantity):
    equations: Equations
    of: Callable[[Sequence[Array]], Array]  # from the predictors to outcomes by rows

    def values(self, block: Block) -> Array:
        return self.of(self.equations(block)).T

    def _slopes(self, block: Block) -> Iterator[tuple[Block, Array]]:
        """Each equation's rows, and the derivatives of the outcomes in its predictor."""
        eta = self.equations(block)
        for k, part in enumerate(self.equations.parts):
            step = _STEP * np.sqrt(np.maximum(1, np.abs(eta[k])))
            above, below = ([*eta[:k], eta[k] + h, *eta[k + 1 :]] for h in (step, -step))
            yield design_of(part, block), (self.of(above) - self.of(below)) / (2 * step)

    def slopes(self, block: Block) -> list[Array]:
        return [slopes[-1] for _, slopes in self._slopes(block)]

    def jacobian(self, block: Block) -> Array:
        parts = [slopes[:, :, None] * rows.matrix().T for rows, slopes in self._slopes(block)]
        return np.concatenate(parts, axis=2) @ self.equations.per_parameter

    def weighted_sums(self, block: Block) -> Array:
        parts = [
            [rows.layout.score(rows.score(block.y * slope, False)) for slope in slopes]
            for rows, slopes in self._slopes(block)
        ]
        gradients = np.hstack(parts) @ self.equations.per_parameter
        return np.column_stack([block.y @ self.values(block), gradients])

    def on_band_scale(self) -> Self:
        on_scale = partial(_after_link, self.band_link, self.of)
        return replace(self, of=on_scale, band_link=LINKS["identity"])


@dataclass(frozen=True, eq=False)
class OfPredictor(Quantity):
    """h(eta), where h is the inverse of the `band_link`."""

    predictor: Predictor
    coefficients: Array  # of the columns as they are, where the predictor's may be centred

    @property
    def band_domain(self) -> tuple[float, float]:
        return self.predictor.domain

    def values(self, block: Block) -> Array:
        return self.band_link.mean(self._eta(block))[:, None]

    def _eta(self, block: Block) -> Array:
        if block.layout is self.predictor.layout:
            return self.predictor.eta(block)
        return block.predictor(self.coefficients, centred=False)  # as for a row of averages

    def slopes(self, block: Block) -> list[Array]:
        return [self.band_link.slope(self._eta(block))]

    def jacobian(self, block: Block) -> Array:
        return (self.slopes(block)[0][:, None] * block.matrix().T)[None]

    def shifted_sums(self, shifts: Array, block: Block) -> Array:
        """A row for each shift t, with `block.y` as s: s'h(eta + t), s'h'(eta + t), X's h'."""
        eta, link, found = self._eta(block), self.band_link, []
        for shift in shifts:
            slopes = block.y * link.slope(eta + shift)
            totals = [block.y @ link.mean(eta + shift), slopes.sum()]
            found.append(np.append(totals, block.layout.score(block.score(slopes, False))))
        return np.array(found)

    def weighted_sums(self, block: Block) -> Array:
        return np.delete(self.shifted_sums(np.zeros(1), block), 1, axis=1)

    def mean_slope(self, rows: Sequence[Block], widths: Array, shares: Array) -> Array:
        """d mu / dx = h'(eta) r with r = d eta / dx, whose gradient is h'' r x + h' dx / dx."""
        here, above, below = rows
        eta, higher, lower = (MemoryRows(block).gather(self._eta) for block in rows)
        rates = (higher - lower) / widths
        u = shares * self.band_link.slope(eta)
        through_link = _column_sums(here, u * self.band_link.bend(eta) * rates)
        through_terms = _column_sums(above, u / widths) - _column_sums(below, u / widths)
        return np.append(u @ rates, through_link + through_terms)[None]

    def on_band_scale(self) -> Self:
        return replace(self, band_link=LINKS["identity"], is_linear=True)


def _column_sums(block: Block, weights: Array) -> Array:
    """X'w."""
    parts = MemoryRows(replace(block, y=weights)).total(lambda rows: rows.score(rows.y, False))
    return block.layout.score(parts)
