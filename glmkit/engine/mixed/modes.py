"""The conditional modes: the u, and perhaps the beta, that minimise deviance + |u|^2.

The linear predictor is eta = X beta + U u + offset, with U = Z Lambda (Bates, Maechler, Bolker and
Walker 2015, JSS 67). With row scores s, weights W and M = U'WU + I, a Newton step solves

    [M      U'WX] [du    ]   [U's - u]
    [X'WU   X'WX] [d beta] = [X's    ].

Eliminating du leaves RX'RX d beta = X's - B'(U's - u), where B = M^-1 U'WX, and then
du = M^-1 (U's - u) - B d beta.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.mixed.factor import BlockedFactor
from glmkit.engine.mixed.structure import Structure
from glmkit.engine.steps import halvings

_MOST_STEPS, _MOST_HALVINGS = 100, 30
_MOST_TRIALS = 200  # of all the steps together, so that a search with no mode ends soon
_SETTLED = 1e-10  # the largest move of a linear predictor
_STALLED = 1e-7  # below this, a move that is no shorter than the last is only rounding
_ROUNDING = 1e-12  # of the penalised deviance, relative to itself


class RowTerms(NamedTuple):
    """The deviance at some linear predictors, with minus half its derivatives in each."""

    deviance: float  # infinite for invalid means
    scores: Array
    w: Array  # the observed weights, which may be negative
    details: Any = None  # whatever else a criterion needs of the rows there


@dataclass(frozen=True, eq=False)
class MixedRows(ABC):
    """The rows that have weight. The columns of X, and of each term of Z, have no units."""

    offset: Array
    x: Array  # rows by columns
    z: Array  # slots by rows
    structure: Structure

    @abstractmethod
    def terms(self, eta: Array) -> RowTerms: ...

    @property
    def unit(self) -> float:
        """A move of eta that counts as large."""
        return 1.0

    def u_rows(self, factors: Sequence[Array]) -> Array:
        """The entries of U = Z Lambda, slots by rows, from each term's Lambda."""
        found = np.empty(self.z.shape)
        for slots, factor in zip(self.structure.slots, factors, strict=True):
            found[slots] = factor.T @ self.z[slots]
        return found

    def by_factor(self, by_entries: Array) -> list[Array]:
        """From a gradient G in U's entries to that in each term's Lambda: sum_i z_i G_i'."""
        return [self.z[slots] @ by_entries[slots].T for slots in self.structure.slots]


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

    @property
    def log_determinant(self) -> float:
        """Of the whole system, or NaN if it is not positive definite."""
        if not self.with_beta or np.isnan(self.factor.log_determinant):
            return self.factor.log_determinant
        return self.factor.log_determinant + np.log(np.linalg.eigvalsh(self.information)).sum()

    def row_solutions(self) -> tuple[Array, Array]:
        """The inverse of the whole system times each row of it, [U_i X_i]'.

        First the part at the row's own effects, slots by rows. With beta it is
        M^-1 U_i' - B (RX'RX)^-1 (X - U B)_i'. Then the row's own product h_i with all of it.
        """
        solutions = self.factor.row_solutions()
        h = np.einsum("jn,jn->n", solutions, self.u_rows)
        if self.with_beta:
            left = self.left_of_x.T
            of_beta = np.linalg.inv(self.information) @ left
            h += np.einsum("pn,pn->n", of_beta, left)
            for slot, effects in enumerate(self.rows.structure.effects):
                absorbed = self.absorbed.T.take(effects, axis=1)
                solutions[slot] -= np.einsum("pn,pn->n", absorbed, of_beta)
        return solutions, h

    def solve(self, v: Array, c: Array | float) -> Solution:
        """For the right-hand sides U'v + c and X'v, where v is a vector or a matrix."""
        rows, structure = self.rows, self.rows.structure
        right = structure.transposed_times(self.u_rows, v) + c
        u = self.factor.solve(right)
        if not self.with_beta:
            return Solution(u, np.zeros(rows.x.shape[1]), structure.times(self.u_rows, u))
        beta = np.linalg.solve(self.information, rows.x.T @ v - self.absorbed.T @ right)
        u = u - self.absorbed @ beta
        return Solution(u, beta, rows.x @ beta + structure.times(self.u_rows, u))


class Mode(NamedTuple):
    u: Array
    beta: Array
    eta: Array
    misfit: float  # deviance + |u|^2
    scores: Array  # s
    equations: Linearised  # with the observed weights, which say how the mode moves
    details: Any = None


def conditional_mode(
    rows: MixedRows, u_rows: Array, u: Array, beta: Array, with_beta: bool
) -> Mode | None:
    """By Newton's method from a start. None if no valid mode is reached."""
    eta = rows.offset + rows.x @ beta + rows.structure.times(u_rows, u)
    terms = rows.terms(eta)
    misfit, last_move = terms.deviance + u @ u, np.inf
    if not np.isfinite(misfit):
        return None
    trials = 0
    for _ in range(_MOST_STEPS):
        equations = downhill = Linearised(rows, u_rows, terms.w, with_beta)
        if terms.w.min() < 0 and np.isnan(equations.log_determinant):
            downhill = Linearised(rows, u_rows, terms.w.clip(min=0), with_beta)
        step = downhill.solve(terms.scores, -u)
        move = np.abs(step.eta).max() / rows.unit
        if move < _SETTLED or last_move <= move < _STALLED:
            return Mode(u, beta, eta, misfit, terms.scores, equations, terms.details)
        for share in halvings(_MOST_HALVINGS):
            trial = Solution(u + share * step.u, beta + share * step.beta, eta + share * step.eta)
            terms, trials = rows.terms(trial.eta), trials + 1
            reached = terms.deviance + trial.u @ trial.u
            if reached <= misfit + _ROUNDING * (abs(misfit) + len(eta)):
                break
        else:
            return None
        if trials > _MOST_TRIALS:
            return None
        u, beta, eta = trial
        misfit, last_move = reached, move
    return None


def adjoint_moves(mode: Mode, t: Array, by_mode: Array | float = 0.0) -> tuple[Array, Array]:
    """What a criterion gains through the mode, given its derivatives t in eta and c in the mode.

    The mode solves U's = u. With the observed weights V and H = U'VU + I,

        H du = dU's - U'V (dU u + X d beta).

    The criterion moves by (U't + c)'du. So one solve, for the adjoint a = H^-1 (U't + c), serves
    every parameter: the move is a'dU's - (V U a)'(dU u + X d beta). Returned are U a, and the
    gradient in U's entries, e_i u + s_i a with e = t - V U a.
    """
    effects = mode.equations.rows.structure.effects
    adjoint = mode.equations.solve(t, by_mode)
    e = t - mode.equations.w * adjoint.eta
    return adjoint.eta, e * mode.u[effects] + mode.scores * adjoint.u[effects]
