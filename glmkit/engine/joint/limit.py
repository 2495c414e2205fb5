"""A maximum at infinity.

At the end of the climb, each margin of each row is held, out at its limit, or of no account. The
directions that move no held margin are free. If some of them move margins that are out only
further out, the maximum lies at the end of that cone (Albert and Anderson 1984, Biometrika 71, 1).
"""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.linalg import lapack

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.cone import Cone
from glmkit.engine.free_directions import FreeDirections
from glmkit.engine.joint.ascent import CONVERGED
from glmkit.engine.joint.likelihood import Margin, Pair
from glmkit.engine.joint.system import Iterate, System
from glmkit.engine.passes import Steps

_PLAINLY_FIXED = 1e-5  # no direction with this much curvature, for each unit of weight, is free
_NEGLIGIBLE = 1e3 * CONVERGED  # what a row at its limit has left to gain, for each unit of weight
_HELD_BY_NONE = 1e-11  # a direction's squared moves of the held margins, over those of all rows
_UNMOVED = 1e-8  # of a typical row's move


@dataclass(frozen=True, eq=False)
class _Margins:
    system: System
    coefficients: Array
    only_along: Array | None = None  # margins that this direction leaves in place count as held

    def _moves(self, block: Block, margin: Margin, directions: Array) -> Iterator[Array]:
        """s_i times the move of each margin that is out, a few rows at a time."""
        out = np.flatnonzero(margin.sides)
        suspects = block[out]
        for rows in suspects.thin_slices(directions.shape[1]):
            part = suspects[rows]
            moves = (
                c * self.system.images(part, k, directions) for k, c in margin.contrast.items()
            )
            yield sum(moves) * margin.sides[out[rows], None]

    def _of(self, block: Block) -> Iterator[Margin]:
        system, weights = self.system, block.prior
        eta = system.predictors(block, self.coefficients)
        # For each unit of a row's weight; and capped, so that a row is not out for being light.
        negligible = (_NEGLIGIBLE * system.weight / weights).clip(max=_NEGLIGIBLE**0.25)
        for margin in system.likelihood.margins(block, eta, negligible):
            margin = margin._replace(sides=margin.sides * (weights > 0))
            if self.only_along is not None:
                moves = np.vstack(list(self._moves(block, margin, self.only_along[:, None])))
                held = margin.held.copy()
                held[margin.sides != 0] = np.abs(moves[:, 0]) < _UNMOVED / np.sqrt(system.weight)
                margin = margin._replace(held=held)
            yield margin

    def moves(self, directions: Array, block: Block) -> Iterator[Array]:
        for margin in self._of(block):
            yield from self._moves(block, margin, directions)

    def _held_products(self, block: Block) -> dict[Pair, Any]:
        weights: dict[Pair, Any] = {}
        for contrast, held, _ in self._of(block):
            for first, second in itertools.combinations_with_replacement(sorted(contrast), 2):
                share = contrast[first] * contrast[second] * held
                weights[first, second] = weights.get((first, second), 0.0) + share
        return self.system.products(block, weights.items())

    def fixed_and_free(self) -> Steps[tuple[Array, Array]]:
        """Orthonormal directions of z: those that move some held margin, and the others."""
        products = yield self._held_products
        squares, axes = np.linalg.eigh(self.system.information(products))
        is_free = squares < _HELD_BY_NONE
        return axes[:, ~is_free], axes[:, is_free]


@dataclass(frozen=True, eq=False)
class Limit:
    system: System
    cone: Cone
    direction: Array  # in the cone's basis
    fixed: Array  # directions of z
    free: FreeDirections  # of the raw coefficients

    def of_combinations(self, combinations: Array) -> Steps[Array]:
        """Where each combination of the raw coefficients runs off to: inf, -inf, or NaN."""
        effects = combinations @ self.system.raw(self.cone.basis)
        return self.cone.limits(effects, self.direction, is_only_way=self.cone.size == 1)


def _is_plainly_finite(iterate: Iterate) -> bool:
    lowered = iterate.information - _PLAINLY_FIXED * np.eye(len(iterate.score))
    return not lapack.dpotrf(lowered)[1]


def find_limit(system: System, iterate: Iterate) -> Steps[Limit | None]:
    if not len(iterate.score) or _is_plainly_finite(iterate):
        return None
    margins = _Margins(system, iterate.coefficients)
    fixed, free = yield from margins.fixed_and_free()
    if not free.size:
        return None
    basis = system.whitening @ free
    cone = Cone(basis, partial(margins.moves, basis))

    direction = yield from cone.direction_moving_all()
    if direction is None:
        direction = yield from cone.widest_direction()
        if direction is None:
            return None
        # Some suspects are not on their way out, and they fix some of the cone's basis.
        fixed, free = yield from replace(margins, only_along=basis @ direction).fixed_and_free()
    if not free.size:
        return None
    return Limit(system, cone, direction, fixed, system.free_directions(free))
