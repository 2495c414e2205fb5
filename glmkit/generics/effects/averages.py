"""Mean predictions over some rows, with some variables changed.

Each is an array with a row for every outcome: its value, and then its gradient in the parameters.
"""

from __future__ import annotations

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
from glmkit.families.links import LINKS
from glmkit.formulas.frame import gaps_in
from glmkit.formulas.syntax import Node
from glmkit.formulas.values import Factor, Value, to_pandas
from glmkit.model.capabilities import Predicts
from glmkit.model.quantity import OfPredictor, Quantity

_RELATIVE_STEP, _LEAST_STEP = 1e-5, 1e-4  # for a derivative: of the value, and of the spread
_STRAIGHT, _ROUNDING = 1e-4, 1e-13  # a second difference, beside the first and beside the values
_NODES = (24, 48)  # of the interpolation over many levels
_SMOOTH_ENOUGH = 1e-11  # its last coefficients, relative to its largest


def change_on_scale(before: Array, after: Array, scale: str, measure: str) -> Array:
    """g(after) - g(before) for a link g, with its gradient by the chain rule."""
    link = LINKS[scale].exact()
    means = np.array([before[:, :1], after[:, :1]])
    eta = link.predictor(means)
    if not np.isfinite(eta).all():
        low, high = means[:, ~np.isfinite(eta).all(axis=(0, 2)), 0][:, 0]
        raise GlmkitError(f'Means of {low:g} and {high:g} have no "{measure}". Use "difference".')
    slopes = link.slope(eta)
    return np.hstack([eta[1] - eta[0], after[:, 1:] / slopes[1] - before[:, 1:] / slopes[0]])


class Averages:
    def __init__(
        self, model: Predicts, quantity: Quantity, data: pd.DataFrame, shares: Array
    ) -> None:
        self.info, self.quantity, self.data, self.shares = model.rows.info, quantity, data, shares
        self.values = self.info.replayed(self.info.predictors, data)[0].values
        if gaps := gaps_in(self.values):
            raise GlmkitError(f"{quoted(gaps)} is missing or infinite there. Give every value.")

    def _block(self, changes: Mapping[str, Value]) -> Block:
        return self.info.predictor_block({**self.values, **changes}, len(self.data))

    def _variables(self, nodes: Mapping[str, Node], columns: Mapping[str, Any]) -> dict[str, Value]:
        return self.info.replayed(nodes, self.data.assign(**columns))[0].values

    def mean(self) -> Array:
        return self.quantity.mean(self._block({}), self.shares)

    def mean_with(self, nodes: Mapping[str, Node], columns: Mapping[str, Any]) -> Array:
        """With some columns changed, as far as these variables are concerned."""
        return self.quantity.mean(self._block(self._variables(nodes, columns)), self.shares)

    # Slopes.

    def _bends_within(self, nodes: Mapping[str, Node], name: str, x: Array, step: Array) -> Array:
        """Marks the rows where some variable is not straight over the step, as log(x) near 0."""
        found = (self._variables(nodes, {name: x + side * step}) for side in (-1, 0, 1))
        below, here, above = (np.column_stack(list(map(to_pandas, v.values()))) for v in found)
        allowed = _STRAIGHT * np.abs(above - below) + _ROUNDING * np.abs(here).max(axis=0)
        return ~(np.abs(above - 2 * here + below) <= allowed).all(axis=1)

    def _steps(self, nodes: Mapping[str, Node], name: str, x: Array, spread: float) -> Array:
        """In proportion to x, but that a value near zero gets a longer one if it can bear it."""
        size = np.where(x == 0, spread, np.clip(np.abs(x), _LEAST_STEP * spread, spread))
        is_long = (x != 0) & (np.abs(x) < size)
        if nodes and is_long.any():
            is_long &= self._bends_within(nodes, name, x, _RELATIVE_STEP * size)
            size = np.where(is_long, np.abs(x), size)
        return _RELATIVE_STEP * size

    def slope(self, nodes: Mapping[str, Node], name: str, spread: float) -> Array:
        """The mean derivative in a column x, through these variables."""
        x = self.data[name].to_numpy(float)
        step = self._steps(nodes, name, x, spread)
        above, below = (self._block(self._variables(nodes, {name: x + h})) for h in (step, -step))
        widths = (x + step) - (x - step)
        found = self.quantity.mean_slope([self._block({}), above, below], widths, self.shares)
        if not np.isfinite(found[:, 0]).all():
            is_lost = ~np.isfinite(self.quantity.single(above) - self.quantity.single(below))
            raise GlmkitError(
                f"The model has no derivative in {name} at {x[is_lost.argmax()]:g}. Use at=."
            )
        return found

    # The levels of a factor.

    def _at_level(self, variable: str, level: int) -> Block:
        levels = self.info.variables[variable].levels
        return self._block({variable: Factor(np.full(len(self.data), level), levels)})

    def at_each_level(self, variable: str) -> Array:
        """The mean with every row put at each level of a factor in turn."""
        count = len(self.info.variables[variable].levels)
        if (
            count > _NODES[-1]
            and isinstance(self.quantity, OfPredictor)
            and self._only_shifts(variable)
        ):
            means = self._interpolated(self.quantity, variable)
            if means is not None:
                return means[:, None]
        blocks = (self._at_level(variable, level) for level in range(count))
        return np.array([self.quantity.mean(block, self.shares) for block in blocks])

    def _only_shifts(self, variable: str) -> bool:
        """Whether a factor is a main effect, and nothing more."""
        request = self.info.request
        names = request.terms.frame_names
        holding = [term for term in request.terms.terms if variable in (names[v] for v in term)]
        is_elsewhere = any(variable in terms.frame_names for terms in request.further_parts)
        is_bare = request.variables[variable] in request.bare
        return [len(term) for term in holding] == [1] and not (is_bare or is_elsewhere)

    def _interpolated(self, quantity: OfPredictor, variable: str) -> Array | None:
        """For a main effect of many levels, without a pass over the rows for each.

        A level only shifts every row's eta by one amount, and the mean is a smooth function of
        that shift. Its Chebyshev series, from a few shifts, gives it at the others to rounding.
        """
        levels = self.info.variables[variable].levels
        first_row = {k: v[np.zeros(len(levels), dtype=int)] for k, v in self.values.items()}
        first_row[variable] = Factor(np.arange(len(levels)), levels)
        codings = self.info.predictor_block(first_row, len(levels)).matrix().T
        changes = codings - codings[0]
        shifts = changes @ quantity.coefficients
        middle = (shifts.max() + shifts.min()) / 2
        radius = np.ptp(shifts) / 2 or 1.0
        rows = MemoryRows(replace(self._at_level(variable, 0), y=self.shares))
        for count in _NODES:
            nodes = chebyshev.chebpts1(count)
            sampled = rows.total(partial(quantity.shifted_sums, middle + radius * nodes))
            series = chebyshev.chebvander(nodes, count - 1).T @ sampled * (2 / count)
            series[0] /= 2
            negligible = _SMOOTH_ENOUGH * np.abs(sampled[:, :2]).min(axis=0)
            if (np.abs(series[-3:, :2]) <= negligible).all():
                found = chebyshev.chebvander((shifts - middle) / radius, count - 1) @ series
                return np.column_stack([found[:, 0], found[:, 2:] + found[:, 1:2] * changes])
        return None
