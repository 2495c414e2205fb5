"""The criteria that a mixed model minimises, with their gradients. Each is -2 log likelihood.

The notation is that of Bates, Maechler, Bolker and Walker 2015, JSS 67:

    eta = X beta + U u + offset,   U = Z Lambda,   M = U'WU + I,

and s_i is row i's score: minus half the derivative of its deviance in eta_i. A prime transposes.

Row i of U is zero except in its slots (see `engine/mixed/structure.py`), where a term's entries are
U_i = Lambda'z_i. So if G_i is the gradient of a criterion in those entries, its gradient in that
term's Lambda is sum_i z_i G_i'. Each criterion below derives its G. They need M^-1 only where M is
not zero, so a gradient costs about as much as a value.

A name `by_x` is the derivative of the criterion in x. `by_entries` is G: slots by rows.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.mixed.factor import BlockedFactor
from glmkit.engine.mixed.modes import (
    Linearised,
    MixedRows,
    Mode,
    RowTerms,
    adjoint_moves,
    conditional_mode,
)
from glmkit.engine.mixed.objective import CriterionValue, MixedCriterion
from glmkit.families.family import Family


@dataclass(frozen=True, eq=False)
class FamilyRows(MixedRows):
    family: Family
    y: Array
    weights: Array

    def working(self, eta: Array) -> tuple[Array, Array, Array]:
        """Each row's deviance, score and expected weight."""
        deviances, scores, w = self.family.working(self.y, eta)
        return self.weights * deviances, self.weights * scores, self.weights * w

    def terms(self, eta: Array) -> RowTerms:
        deviances, scores, w = self.working(eta)
        if not self.family.is_canonical:
            w = self.weights * self.family.observed_weights(self.y, eta)
        deviance = deviances.sum()
        is_valid = np.isfinite(deviance) and self.family.allows(Span.of(eta))
        return RowTerms(deviance if is_valid else np.inf, scores, w)


class FamilyCriterion(MixedCriterion):
    rows: FamilyRows

    @cached_property
    def masks(self) -> list[Array]:
        return [np.tri(slots.stop - slots.start, dtype=bool) for slots in self.rows.structure.slots]


def _linear_mode(rows: FamilyRows, u_rows: Array) -> Mode:
    """For a normal response, one step is exact."""
    equations = Linearised(rows, u_rows, rows.weights, with_beta=True)
    target = rows.y - rows.offset
    u, beta, fit = equations.solve(rows.weights * target, 0.0)
    residuals = target - fit
    scores = rows.weights * residuals
    return Mode(u, beta, rows.offset + fit, scores @ residuals + u @ u, scores, equations)


@dataclass
class NormalCriterion(FamilyCriterion):
    """log|M| + log|RX'RX| + nu log(2 pi sigma^2) + r^2 / sigma^2 - sum log w.

    For REML nu is n - p. For ML it is n, and the second term is left out. log sigma is the one
    other parameter, and is profiled out if it is not given.

    Three terms depend on U, and their gradients in U_i are:

        log|M|        2 w_i M^-1 U_i'
        log|RX'RX|   -2 w_i B (RX'RX)^-1 (X - U B)_i',   with B = M^-1 U'WX
        r^2          -2 s_i u

    The last two hold because u and B are least-squares solutions, whose own moves count for nothing
    to first order: r^2 = min sum w (y - eta)^2 + |u|^2, and RX'RX = min (X - U B)'W(X - U B) + B'B.
    """

    rows: FamilyRows
    is_restricted: bool
    df: int  # nu
    constant: float  # - sum log w, and what log|RX'RX| lost when X was made orthonormal

    def at(self, factors: Sequence[Array], others: Array) -> CriterionValue | None:
        rows, effects = self.rows, self.rows.structure.effects
        mode = _linear_mode(rows, rows.u_rows(factors))
        equations, r_squared = mode.equations, mode.misfit
        variance = np.exp(2 * others[0]) if len(others) else np.float64(r_squared) / self.df
        value = self.df * np.log(2 * np.pi * variance) + r_squared / variance
        value += self.constant
        if self.is_restricted:
            value += equations.log_determinant
            solutions, _ = equations.row_solutions()
        else:
            value += equations.factor.log_determinant
            solutions = equations.factor.row_solutions()
        if not np.isfinite(value):
            return None
        by_entries = solutions * (2 * rows.weights)
        by_entries -= mode.u[effects] * (2 * mode.scores / variance)
        by_log_sigma = np.full(len(others), 2 * (self.df - r_squared / variance))
        return CriterionValue(value, rows.by_factor(by_entries), by_log_sigma, mode, equations)


class _Integral(NamedTuple):
    """-2 log of the integral over u of exp(-g / 2), less log|M|, where g = deviance + |u|^2.

    The derivatives are partial. Each holds the mode and M, but for the last two, which vary them.
    """

    value: float
    by_eta: Array  # rows, for a move that comes through X beta
    by_entries: Array  # slots by rows
    by_mode: Array | float  # effects
    by_log_determinant: Array | float  # rows: in log|M| of the row's group, counting its own term


def _laplace(rows: MixedRows, mode: Mode) -> _Integral:
    """g at the mode, where its derivative in u is zero."""
    by_eta = -2 * mode.scores
    return _Integral(mode.misfit, by_eta, by_eta * mode.u[rows.structure.effects], 0.0, 1.0)


def _quadrature(rows: FamilyRows, factor: BlockedFactor, mode: Mode, points: int) -> _Integral:
    """Gauss-Hermite points about each group's mode (Liu and Pierce 1994, Biometrika 81, 624).

    There is one effect to a group. With the standard normal's nodes z_k and weights w_k, which sum
    to 1, and the spread t_j = M_jj^-1/2, group j's points are u_kj = mode_j + t_j z_k. Its value is

        -2 log sum_k w_k exp(z_k^2 / 2 - g_j(u_kj) / 2).

    Let p_kj be point k's share of that sum. Any derivative of the value is then the mean, under p,
    of that of g_j. In the mode it is sum_k p_kj g_j'(u_kj). In t_j it is sum_k p_kj g_j'(u_kj) z_k,
    and d t_j = -t_j d log M_jj / 2.
    """
    group, groups = rows.structure.effects[0], rows.structure.size
    entries = factor.u_rows[0]
    spread = np.sqrt(factor.within_groups(0)[0, 0])
    nodes, weights = np.polynomial.hermite_e.hermegauss(points)
    u = mode.u + np.outer(nodes, spread)  # points by groups, as are g, p and p_times_slope

    def deviances_and_scores(node: float) -> tuple[Array, Array]:
        """Found twice for each node, which saves holding points by rows."""
        deviances, scores, _ = rows.working(mode.eta + node * spread[group] * entries)
        return np.nan_to_num(deviances, nan=np.inf), np.nan_to_num(scores, posinf=0, neginf=0)

    g = np.array([np.bincount(group, deviances_and_scores(z)[0], groups) for z in nodes]) + u**2
    log_terms = (np.log(weights / weights.sum()) + nodes**2 / 2)[:, None] - g / 2
    log_sums = special.logsumexp(log_terms, axis=0)
    p = np.exp(log_terms - log_sums)

    by_eta, by_entries = np.zeros(len(group)), np.zeros(len(group))
    p_times_slope = np.empty(p.shape)
    for k, node in enumerate(nodes):
        by_eta_at_node = -2 * p[k, group] * deviances_and_scores(node)[1]
        by_eta += by_eta_at_node
        by_entries += by_eta_at_node * u[k, group]
        p_times_slope[k] = np.bincount(group, by_eta_at_node * entries, groups) + 2 * p[k] * u[k]
    by_mode = p_times_slope.sum(axis=0)
    by_log_determinant = 1 - nodes @ p_times_slope * spread / 2
    value = -2 * log_sums.sum()
    return _Integral(value, by_eta, by_entries[None], by_mode, by_log_determinant[group])


@dataclass
class LaplaceCriterion(FamilyCriterion):
    """deviance + |u|^2 + log|M| at the mode, or its refinement by quadrature.

    The other parameters are beta. With no points there are none, and beta is at the joint mode.

    Beyond the integral's own derivatives, U and beta act in three ways:

    1. On M directly. The gradient of log|M| in U_i is 2 w_i M^-1 U_i'.
    2. On M through the weights. The derivative of log|M| in eta_i is t_i = h_i dw_i / d eta_i,
       where h_i = U_i M^-1 U_i'.
    3. On the mode. `adjoint_moves` gives 2 and 3 together.

    M has the expected weights, as in lme4.
    """

    rows: FamilyRows
    points: int
    constant: float  # -2 log likelihood of the saturated model
    beta: Array  # valid starts, which each evaluation renews
    u: Array

    def _mode(self, u_rows: Array, others: Array) -> Mode | None:
        beta = others if self.points else self.beta
        for u in (self.u, np.zeros(len(self.u))):
            if mode := conditional_mode(self.rows, u_rows, u, beta, with_beta=not self.points):
                self.u, self.beta = mode.u, mode.beta
                return mode
        return None

    def _expected(self, mode: Mode) -> Linearised:
        if self.rows.family.is_canonical:
            return mode.equations
        w = self.rows.working(mode.eta)[2]
        return Linearised(self.rows, mode.equations.u_rows, w, with_beta=not self.points)

    def _log_weight_slopes(self, eta: Array) -> Array:
        """d log w / d eta, for w = mu'^2 / V(mu). Under a canonical link w is mu' itself."""
        family = self.rows.family
        link = family.link_function
        if family.is_canonical:
            return link.bend(eta)
        return 2 * link.bend(eta) - link.slope(eta) * family.variance.log_slope(link.mean(eta))

    def at(self, factors: Sequence[Array], others: Array) -> CriterionValue | None:
        rows = self.rows
        mode = self._mode(rows.u_rows(factors), others)
        if mode is None:
            return None
        expected = self._expected(mode)
        factor = expected.factor
        is_laplace = self.points <= 1
        integral = (
            _laplace(rows, mode) if is_laplace else _quadrature(rows, factor, mode, self.points)
        )
        value = integral.value + factor.log_determinant + self.constant

        # M^-1 U_i', scaled by what log|M| counts for, which under Laplace is 1.
        solutions = integral.by_log_determinant * factor.row_solutions()
        h = (solutions * factor.u_rows).sum(axis=0)
        t = h * expected.w * self._log_weight_slopes(mode.eta)
        adjoint, through_mode = adjoint_moves(mode, t, integral.by_mode)
        by_entries = integral.by_entries + 2 * expected.w * solutions + through_mode
        if not np.isfinite(value + by_entries.sum()):
            return None
        by_eta = integral.by_eta + t - mode.equations.w * adjoint
        by_beta = by_eta @ rows.x if self.points else np.zeros(0)
        return CriterionValue(value, rows.by_factor(by_entries), by_beta, mode, expected)

    def curvature(self, factors: Sequence[Array], others: Array) -> Array:
        """That of beta is near 2 RX'RX."""
        mode = self._mode(self.rows.u_rows(factors), others) if self.points else None
        return 2 * self._expected(mode).information if mode else np.zeros((0, 0))
