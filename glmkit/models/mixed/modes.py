"""The conditional modes: the u, and perhaps the beta, that minimise deviance + |u|^2.

The linear predictor is eta = X beta + U u + offset, with U = Z Lambda (Bates, Maechler, Bolker and
Walker 2015, JSS 67).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.families.family import Family
from glmkit.models.mixed.structure import BlockedFactor, Structure

_MOST_STEPS, _MOST_HALVINGS = 100, 30
_SETTLED = 1e-10  # the largest move of a linear predictor
_STALLED = 1e-7  # below this, a move that is no shorter than the last is only rounding
_ROUNDING = 1e-12  # of the penalised deviance, relative to itself


@dataclass(frozen=True, eq=False)
class MixedRows:
    """The rows that have weight. The columns of X, and of each term of Z, are orthonormal."""

    family: Family
    y: Array
    weights: Array
    offset: Array
    x: Array  # rows by columns
    z: Array  # slots by rows
    structure: Structure

    def u_rows(self, factors: Sequence[Array]) -> Array:
        found = np.empty(self.z.shape)
        for slots, factor in zip(self.structure.slots, factors, strict=True):
            found[slots] = factor.T @ self.z[slots]
        return found

    def working(self, eta: Array) -> tuple[Array, Array, Array]:
        """Each row's deviance, score and expected weight."""
        deviances, scores, w = self.family.working(self.y, eta)
        return self.weights * deviances, self.weights * scores, self.weights * w

    def observed_weights(self, eta: Array) -> Array:
        return self.weights * self.family.observed_weights(self.y, eta)


class Linearised:
    """The normal equations of a weighted least-squares step, in u alone or in u and beta."""

    def __init__(self, rows: MixedRows, u_rows: Array, w: Array, with_beta: bool) -> None:
        self.rows, self.u_rows, self.w, self.with_beta = rows, u_rows, w, with_beta
        self.factor = BlockedFactor(rows.structure, u_rows, w)

    @cached_property
    def absorbed(self) -> Array:
        """B = M^-1 U'WX: how much of each fixed column the random effects would take up."""
        return self.factor.solve(
            self.rows.structure.transposed_times(self.u_rows * self.w, self.rows.x)
        )

    @cached_property
    def left_of_x(self) -> Array:
        """X - U B."""
        return self.rows.x - self.rows.structure.times(self.u_rows, self.absorbed)

    @cached_property
    def information(self) -> Array:
        """RX'RX = X'WX - X'WU M^-1 U'WX, as a sum of squares so that nothing cancels."""
        return self.left_of_x.T * self.w @ self.left_of_x + self.absorbed.T @ self.absorbed

    def solve(self, by_row: Array, by_effect: Array | float) -> tuple[Array, Array, Array]:
        """For the right-hand sides U'v + c and X'v: the moves of u, of beta and of eta."""
        rows, structure = self.rows, self.rows.structure
        right = structure.transposed_times(self.u_rows, by_row) + by_effect
        u, beta = self.factor.solve(right), np.zeros(rows.x.shape[1])
        if not self.with_beta:
            return u, beta, structure.times(self.u_rows, u)
        beta = np.linalg.solve(self.information, by_row @ rows.x - right @ self.absorbed)
        u = u - self.absorbed @ beta
        return u, beta, rows.x @ beta + structure.times(self.u_rows, u)


class Mode(NamedTuple):
    u: Array
    beta: Array
    eta: Array
    misfit: float  # deviance + |u|^2
    scores: Array
    expected: Linearised  # with the expected weights
    observed: Linearised


def _misfit(rows: MixedRows, eta: Array, u: Array) -> tuple[float, Array, Array]:
    deviances, scores, w = rows.working(eta)
    misfit = deviances.sum() + u @ u
    return misfit if np.isfinite(misfit) and rows.family.allows(Span.of(eta)) else np.inf, scores, w


def linear_mode(rows: MixedRows, u_rows: Array) -> Mode:
    """For a normal response, one step is exact."""
    equations = Linearised(rows, u_rows, rows.weights, with_beta=True)
    u, beta, fit = equations.solve(rows.weights * (rows.y - rows.offset), 0.0)
    misfit, scores, _ = _misfit(rows, rows.offset + fit, u)
    return Mode(u, beta, rows.offset + fit, misfit, scores, equations, equations)


def conditional_mode(
    rows: MixedRows, u_rows: Array, u: Array, beta: Array, with_beta: bool
) -> Mode | None:
    """By Newton's method from a start. None if no valid mode is reached."""
    eta = rows.offset + rows.x @ beta + rows.structure.times(u_rows, u)
    misfit, scores, w = _misfit(rows, eta, u)
    last_move = np.inf
    for _ in range(_MOST_STEPS if np.isfinite(misfit) else 0):
        observed = w if rows.family.is_canonical else rows.observed_weights(eta)
        equations = Linearised(rows, u_rows, observed.clip(min=0), with_beta)
        steps = equations.solve(scores, -u)
        move = np.abs(steps[2]).max()
        if move < _SETTLED or last_move <= move < _STALLED:
            expected = equations if observed is w else Linearised(rows, u_rows, w, with_beta)
            exact = (
                equations if observed.min() >= 0 else Linearised(rows, u_rows, observed, with_beta)
            )
            return Mode(u, beta, eta, misfit, scores, expected, exact)
        for halvings in range(_MOST_HALVINGS):
            trial = [
                start + step / 2**halvings
                for start, step in zip((u, beta, eta), steps, strict=True)
            ]
            reached, scores, w = _misfit(rows, trial[2], trial[0])
            if reached <= misfit + _ROUNDING * (misfit + len(eta)):
                break
        else:
            return None
        (u, beta, eta), misfit, last_move = trial, reached, move
    return None
