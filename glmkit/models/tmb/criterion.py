"""Laplace's approximation with the observed Hessian (Kristensen and others 2016, JSS 70).

With the rows' log likelihood l, and H = U'WU + I at the mode u of l - |u|^2 / 2, the criterion is

    -2 l + |u|^2 + log|H|.

REML puts the mean's coefficients into the mode and into H. The notation is `engine/mixed`'s.

Where both the mean and the zero part have random terms, a row's W is 2 by 2. With c and z for the
row's entries in those two,

    U_i'W U_i = (w_cc - w_cz) c c' + (w_zz - w_cz) z z' + w_cz (c + z)(c + z)'.

So the row stands three times, each with one weight, and lme4's algebra serves as it is.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.mixed.modes import MixedRows, Mode, RowTerms, adjoint_moves, conditional_mode
from glmkit.engine.mixed.objective import CriterionValue, MixedCriterion
from glmkit.families.counts import LogChance
from glmkit.models.tmb.likelihood import COND, DISP, ZI, TmbLikelihood

_COST_OF_WANDERING = 25
_STEP = 1e-4  # of a predictor, for a central difference of the weights


def _weight(chance: LogChance, j: int, k: int) -> Array | float:
    return chance.weights.get((min(j, k), max(j, k)), 0.0)


@dataclass(frozen=True, eq=False)
class TmbRows(MixedRows):
    likelihood: TmbLikelihood
    block: Block
    random_parts: tuple[int, ...]  # COND, and ZI too if it has random terms
    scale: float  # of the mean's predictor
    fixed: Sequence[Array] = ()  # each equation's predictor, less what the mode gives

    @property
    def unit(self) -> float:
        return min(self.scale, 1.0) if ZI in self.random_parts else self.scale

    def stacked(self, by_part: Sequence[Array], last: Array | float = 0.0) -> Array:
        """From something for each of the `random_parts`, to that for each copy of the rows."""
        if len(by_part) == 1:
            return by_part[0]
        return np.concatenate([*by_part, np.broadcast_to(last, by_part[0].shape)])

    def by_part(self, stacked: Array) -> list[Array]:
        return np.split(stacked, 3) if ZI in self.random_parts else [stacked]

    def given(self, fixed: Sequence[Array]) -> TmbRows:
        own = [fixed[k] for k in self.random_parts]
        return replace(self, fixed=fixed, offset=self.stacked(own, sum(own)))

    def predictors(self, eta: Array) -> list[Array]:
        count = len(self.random_parts)
        return [*self.by_part(eta)[:count], *self.fixed[count:]]

    def chance(self, predictors: Sequence[Array]) -> LogChance:
        return self.likelihood.weighted(self.block, predictors)

    def terms(self, eta: Array) -> RowTerms:
        chance = self.chance(self.predictors(eta))
        across = _weight(chance, COND, ZI) if ZI in self.random_parts else 0.0
        scores = self.stacked([chance.scores[k] for k in self.random_parts])
        w = self.stacked([chance.weights[k, k] - across for k in self.random_parts], across)
        deviance = -2 * chance.value.sum()
        is_valid = np.isfinite(deviance + w.sum())
        return RowTerms(deviance if is_valid else np.inf, scores, w, chance)


@dataclass
class TmbCriterion(MixedCriterion):
    """The other parameters are the coefficients of each equation's orthonormal columns.

    The gradient is that of `models/mixed/criteria.py`, but that a row has several predictors. With
    h_ab = U_a H^-1 U_b', the derivative of log|H| in predictor c is t_c = sum_ab h_ab dw_ab / d
    eta_c. Third derivatives are symmetric, so only predictors with random terms need be moved to
    find them.
    """

    rows: TmbRows
    term_masks: list[Array]
    designs: Sequence[Array]  # rows by columns, for each equation; under REML the mean has none
    offsets: Sequence[Array]
    constant: float
    u: Array  # starts, which each evaluation renews
    beta: Array  # of `rows.x`, which has columns only under REML

    @property
    def masks(self) -> list[Array]:
        return self.term_masks

    @property
    def cost_of_no_mode(self) -> int:
        """Under REML no penalty holds the coefficients, so a search for them can wander long."""
        return _COST_OF_WANDERING if len(self.beta) else 0

    def _mode(self, factors: Sequence[Array], others: Array) -> Mode | None:
        ends = np.cumsum([x.shape[1] for x in self.designs])
        parts = zip(self.designs, np.split(others, ends[:-1]), self.offsets, strict=True)
        rows = self.rows.given([x @ beta + offset for x, beta, offset in parts])
        u_rows = rows.u_rows(factors)
        for u, beta in ((self.u, self.beta), (0 * self.u, 0 * self.beta)):
            mode = conditional_mode(rows, u_rows, u, beta, with_beta=bool(len(beta)))
            if mode and np.isfinite(mode.equations.log_determinant):
                self.u, self.beta = mode.u, mode.beta
                return mode
        return None

    def _through_weights(self, rows: TmbRows, eta: Array, stacked_h: Array) -> Array:
        """t, equations by rows."""
        t = np.zeros((len(self.designs), len(rows.block)))
        if not stacked_h.any():
            return t
        own = rows.by_part(stacked_h)
        across = (own[2] - own[0] - own[1]) / 2 if len(own) > 1 else 0.0
        predictors = rows.predictors(eta)
        for b in rows.random_parts:
            step = _STEP * (rows.scale if b == COND else 1.0)
            above, below = (
                rows.chance([x + h if k == b else x for k, x in enumerate(predictors)])
                for h in (step, -step)
            )
            for a, c in itertools.product(rows.random_parts, (COND, ZI, DISP)):
                slope = (_weight(above, a, c) - _weight(below, a, c)) / (2 * step)
                t[c] += (own[a] if a == b else across) * slope
        return t

    def at(self, factors: Sequence[Array], others: Array) -> CriterionValue | None:
        mode = self._mode(factors, others)
        if mode is None:
            return None
        equations, chance = mode.equations, mode.details
        rows = cast(TmbRows, equations.rows)
        solutions, h = equations.row_solutions()
        t = self._through_weights(rows, mode.eta, h)
        adjoint, by_entries = adjoint_moves(mode, rows.stacked([t[k] for k in rows.random_parts]))
        by_entries += 2 * (equations.w * solutions - mode.scores * mode.u[rows.structure.effects])

        by_others = []
        for c, x in enumerate(self.designs):
            moved = zip(rows.random_parts, rows.by_part(adjoint), strict=False)
            through_mode = sum(_weight(chance, a, c) * move for a, move in moved)
            by_others.append((t[c] - 2 * chance.scores.get(c, 0.0) - through_mode) @ x)
        gradient = np.concatenate(by_others)
        value = mode.misfit + equations.log_determinant + self.constant
        if not np.isfinite(value + by_entries.sum() + gradient.sum()):
            return None
        return CriterionValue(value, rows.by_factor(by_entries), gradient, mode, equations)

    def curvature(self, factors: Sequence[Array], others: Array) -> Array:
        """Twice X'WX - X'WU H^-1 U'WX, over all equations. With no random term it is exact."""
        mode = self._mode(factors, others)
        if mode is None:
            return np.zeros((0, 0))
        rows, chance, numbered = self.rows, mode.details, list(enumerate(self.designs))
        plain = np.block(
            [[x.T * _weight(chance, j, k) @ z for k, z in numbered] for j, x in numbered]
        )
        if not rows.structure.size and not len(self.beta):
            return 2 * plain
        w_x = [
            np.hstack([(x.T * _weight(chance, a, k)).T for k, x in numbered])
            for a in rows.random_parts
        ]
        stacked = np.asfortranarray(rows.stacked(w_x))
        return 2 * (plain - stacked.T @ mode.equations.solve(stacked, 0.0).eta)
