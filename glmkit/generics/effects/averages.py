"""Mean predictions over some rows, with some variables changed.

Each is returned as one array: its value, and then its gradient in the coefficients.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.polynomial import chebyshev

from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.passes import MemoryRows
from glmkit.families.links import Link
from glmkit.formulas.frame import gaps_in
from glmkit.formulas.syntax import Node
from glmkit.formulas.values import Factor, Value, to_pandas
from glmkit.model.capabilities import HasMeans, Predicts
from glmkit.model.predictor import Predictor
from glmkit.model.quantity import Quantity

_RELATIVE_STEP, _LEAST_STEP = 1e-5, 1e-4  # for a derivative: of the value, and of the spread
_STRAIGHT, _ROUNDING = 1e-4, 1e-13  # a second difference, beside the first and beside the values
_NODES = (24, 48)  # of the interpolation over many levels
_SMOOTH_ENOUGH = 1e-11  # its last coefficients, relative to its largest


def _sums_at(predictor: Predictor, raw: Array, shifts: Array, block: Block) -> tuple[Any, ...]:
    """For each shift t: the sums of s h(eta + t) and of s h'(eta + t), and X' s h'(eta + t)."""
    eta, shares, found = block.predictor(raw, False), block.y, []
    for shift in shifts:
        slopes = shares * predictor.link.slope(eta + shift)
        totals = np.array([shares @ predictor.link.mean(eta + shift), slopes.sum()])
        found.append((totals, block.score(slopes, False)))
    return tuple(found)


class AveragedRows(ABC):
    def __init__(self, model: HasMeans, data: pd.DataFrame, shares: Array) -> None:
        self.info, self.data, self.shares = model.rows.info, data, shares
        self.values = self.info.replayed(self.info.predictors, data)[0].values
        if gaps := gaps_in(self.values):
            raise GlmkitError(
                f"'at' has missing or infinite values for {quoted(gaps)}. Give every value."
            )

    def _block(self, changes: Mapping[str, Value]) -> Block:
        return self.info.predictor_block({**self.values, **changes}, len(self.data))

    def with_columns(self, nodes: Mapping[str, Node], columns: Mapping[str, Any]) -> Block:
        """The rows with some columns changed, as far as these variables are concerned."""
        return self._block(self.info.replayed(nodes, self.data.assign(**columns))[0].values)

    def _bends_within(self, nodes: Mapping[str, Node], name: str, x: Array, step: Array) -> Array:
        """Marks the rows where some variable is not straight over the step, as log(x) near 0."""

        def variables_at(values: Array) -> Array:
            found = self.info.replayed(nodes, self.data.assign(**{name: values}))[0].values
            return np.column_stack([to_pandas(value) for value in found.values()])

        below, here, above = (variables_at(x + side * step) for side in (-1, 0, 1))
        allowed = _STRAIGHT * np.abs(above - below) + _ROUNDING * np.abs(here).max(axis=0)
        return ~(np.abs(above - 2 * here + below) <= allowed).all(axis=1)

    def _on_either_side(
        self, nodes: Mapping[str, Node], name: str, spread: float
    ) -> tuple[Block, Block, Array]:
        """The rows with x a little higher and a little lower, and the distance between."""
        x = self.data[name].to_numpy(float)
        size = np.where(x == 0, spread, np.clip(np.abs(x), _LEAST_STEP * spread, spread))
        step = _RELATIVE_STEP * size
        if (is_wide := (x != 0) & (np.abs(x) < size)).any():
            is_wide &= self._bends_within(nodes, name, x, step)
            step = np.where(is_wide, _RELATIVE_STEP * np.abs(x), step)
        above = self.with_columns(nodes, {name: x + step})
        below = self.with_columns(nodes, {name: x - step})
        return above, below, (x + step) - (x - step)

    def _no_derivative(self, name: str, rate: Array) -> GlmkitError:
        where = self.data[name].to_numpy(float)[~np.isfinite(rate)][0]
        return GlmkitError(f"The model has no derivative in {name} at {where:g}. Use at=.")

    @abstractmethod
    def mean(self, block: Block) -> Array: ...

    @abstractmethod
    def slope(self, nodes: Mapping[str, Node], name: str, spread: float) -> Array: ...


class OutcomeAverages(AveragedRows):
    """Of one outcome of a model with several linear predictors."""

    def __init__(
        self, model: HasMeans, data: pd.DataFrame, shares: Array, quantity: Quantity, outcome: int
    ) -> None:
        super().__init__(model, data, shares)
        self._quantity = quantity
        self._sum = partial(quantity.weighted_sum, outcome)

    def _total(self, block: Block, shares: Array) -> Array:
        return MemoryRows(replace(block, y=shares)).total(self._sum)

    def mean(self, block: Block) -> Array:
        return self._total(block, self.shares)

    def slope(self, nodes: Mapping[str, Node], name: str, spread: float) -> Array:
        above, below, width = self._on_either_side(nodes, name, spread)
        rate = self._total(above, self.shares / width) - self._total(below, self.shares / width)
        if not np.isfinite(rate[0]):
            raise self._no_derivative(
                name, self._quantity.single(above) - self._quantity.single(below)
            )
        return rate


class Averages(AveragedRows):
    """Of a model with one linear predictor, where the link's own derivatives serve."""

    def __init__(
        self, model: Predicts, data: pd.DataFrame, shares: Array, link: Link | None = None
    ) -> None:
        super().__init__(model, data, shares)
        self.predictor = replace(model.predictor, link=link or model.predictor.link)
        self.raw = model.parameters.values

    def _shifted(self, block: Block, shifts: Array) -> Array:
        """A row for each shift of eta: the mean, its slope in the shift, and its gradient."""
        rows = MemoryRows(replace(block, y=self.shares))
        found = rows.total(partial(_sums_at, self.predictor, self.raw, shifts))
        return np.array([[*totals, *block.layout.score(parts)] for totals, parts in found])

    def mean(self, block: Block) -> Array:
        return np.delete(self._shifted(block, np.zeros(1))[0], 1)

    def _at_level(self, variable: str, level: int) -> Block:
        levels = self.info.variables[variable].levels
        return self._block({variable: Factor(np.full(len(self.data), level), levels)})

    def at_each_level(self, variable: str) -> Array:
        """The mean with every row put at each level of a factor in turn."""
        count = len(self.info.variables[variable].levels)
        request = self.info.request
        names = request.terms.frame_names
        holding = [term for term in request.terms.terms if variable in (names[v] for v in term)]
        is_bare = request.variables[variable] in request.bare
        is_main_effect = [len(term) for term in holding] == [1] and not is_bare
        if count > _NODES[-1] and is_main_effect:
            means = self._interpolated(variable)
            if means is not None:
                return means
        return np.array([self.mean(self._at_level(variable, level)) for level in range(count)])

    def _interpolated(self, variable: str) -> Array | None:
        """For a main effect of many levels, without a pass over the rows for each.

        A level only shifts every row's eta by one amount, and the mean is a smooth function of
        that shift. Its Chebyshev series, from a few shifts, gives it at the others to rounding.
        """
        levels = self.info.variables[variable].levels
        first_row = {k: v[np.zeros(len(levels), dtype=int)] for k, v in self.values.items()}
        first_row[variable] = Factor(np.arange(len(levels)), levels)
        codings = self.info.predictor_block(first_row, len(levels)).matrix().T
        changes = codings - codings[0]
        shifts = changes @ self.raw
        middle = (shifts.max() + shifts.min()) / 2
        radius = np.ptp(shifts) / 2 or 1.0
        base = self._at_level(variable, 0)
        for count in _NODES:
            nodes = chebyshev.chebpts1(count)
            sampled = self._shifted(base, middle + radius * nodes)
            series = chebyshev.chebvander(nodes, count - 1).T @ sampled * (2 / count)
            series[0] /= 2
            if (
                np.abs(series[-3:, :2]) <= _SMOOTH_ENOUGH * np.abs(sampled[:, :2]).min(axis=0)
            ).all():
                found = chebyshev.chebvander((shifts - middle) / radius, count - 1) @ series
                return np.column_stack([found[:, 0], found[:, 2:] + found[:, 1:2] * changes])
        return None

    def _eta(self, block: Block) -> Array:
        return MemoryRows(block).gather(self.predictor.eta)

    def _score(self, block: Block, u: Array) -> Array:
        """X'u."""
        parts = MemoryRows(replace(block, y=u)).total(lambda rows: rows.score(rows.y, False))
        return block.layout.score(parts)

    def slope(self, nodes: Mapping[str, Node], name: str, spread: float) -> Array:
        """The mean of d mu / dx = h'(eta) d eta / dx, through the variables that hold x."""
        link, here = self.predictor.link, self._block({})
        above, below, width = self._on_either_side(nodes, name, spread)
        rate = (self._eta(above) - self._eta(below)) / width
        if not np.isfinite(rate).all():
            raise self._no_derivative(name, rate)
        eta = self._eta(here)
        u = self.shares * link.slope(eta)
        through_link = self._score(here, u * link.bend(eta) * rate)
        through_terms = self._score(above, u / width) - self._score(below, u / width)
        return np.append(u @ rate, through_link + through_terms)
