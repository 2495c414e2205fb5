"""The conditional modes: the u, and perhaps the beta, that minimise deviance + |u|^2.

The linear predictor is eta = X beta + U u + offset, with U = Z Lambda (Bates, Maechler, Bolker and
Walker 2015, JSS 67). With row scores s, weights W and M = U'WU + I, a Newton step solves

    [M      U'WX] [du    ]   [U's - u]
    [X'WU   X'WX] [d beta] = [X's    ].

Eliminating du leaves RX'RX d beta = X's - B'(U's - u), where B = M^-1 U'WX, and then
du = M^-1 (U's - u) - B d beta.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.steps import halvings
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
        """The entries of U = Z Lambda, slots by rows, from each term's Lambda."""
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


class Solution(NamedTuple):
    u: Array
    beta: Array
    eta: Array  # X beta + U u


class Linearised:
    """The normal equations of a weighted least-squares step, in u alone or in u and beta."""

    def __init__(self, rows: MixedRows, u_rows: Array, w: Array, with_beta: bool) -> None:
        self.rows, self.u_rows, self.w, self.with_beta = rows, u_rows, w, with_beta
        self.factor = BlockedFactor(rows.structure, u_rows, w)

    @cached_property
    def absorbed(self) -> Array:
        """B, effects by columns: how much of each fixed column the random effects would take up."""
        return self.factor.solve(
            self.rows.structure.transposed_times(self.u_rows * self.w, self.rows.x)
        )

    @cached_property
    def left_of_x(self) -> Array:
        """X - U B, rows by columns."""
        return self.rows.x - self.rows.structure.times(self.u_rows, self.absorbed)

    @cached_property
    def information(self) -> Array:
        """RX'RX = X'WX - X'WU M^-1 U'WX, as a sum of squares so that nothing cancels."""
        return self.left_of_x.T * self.w @ self.left_of_x + self.absorbed.T @ self.absorbed

    def solve(self, v: Array, c: Array | float) -> Solution:
        """For the right-hand sides U'v + c and X'v."""
        rows, structure = self.rows, self.rows.structure
        right = structure.transposed_times(self.u_rows, v) + c
        u = self.factor.solve(right)
        if not self.with_beta:
            return Solution(u, np.zeros(rows.x.shape[1]), structure.times(self.u_rows, u))
        beta = np.linalg.solve(self.information, v @ rows.x - right @ self.absorbed)
        u = u - self.absorbed @ beta
        return Solution(u, beta, rows.x @ beta + structure.times(self.u_rows, u))


class Mode(NamedTuple):
    u: Array
    beta: Array
    eta: Array
    misfit: float  # deviance + |u|^2
    scores: Array  # s
    expected: Linearised  # with the expected weights, which give the M of the criterion
    observed: Linearised  # with the observed weights, which say how the mode moves


def _misfit(rows: MixedRows, eta: Array, u: Array) -> tuple[float, Array, Array]:
    """deviance + |u|^2, which is infinite for invalid means; the scores; the expected weights."""
    deviances, scores, w = rows.working(eta)
    misfit = deviances.sum() + u @ u
    is_valid = np.isfinite(misfit) and rows.family.allows(Span.of(eta))
    return misfit if is_valid else np.inf, scores, w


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
    if np.isinf(misfit):
        return None
    linearised = partial(Linearised, rows, u_rows, with_beta=with_beta)
    last_move = np.inf
    for _ in range(_MOST_STEPS):
        observed = w if rows.family.is_canonical else rows.observed_weights(eta)
        equations = linearised(observed.clip(min=0))  # so that the step is downhill
        step = equations.solve(scores, -u)
        move = np.abs(step.eta).max()
        if move < _SETTLED or last_move <= move < _STALLED:
            expected = equations if rows.family.is_canonical else linearised(w)
            unclipped = equations if observed.min() >= 0 else linearised(observed)
            return Mode(u, beta, eta, misfit, scores, expected, unclipped)
        for share in halvings(_MOST_HALVINGS):
            trial = Solution(u + share * step.u, beta + share * step.beta, eta + share * step.eta)
            reached, scores, w = _misfit(rows, trial.eta, trial.u)
            if reached <= misfit + _ROUNDING * (misfit + len(eta)):
                break
        else:
            return None
        u, beta, eta = trial
        misfit, last_move = reached, move
    return None
