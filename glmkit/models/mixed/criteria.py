"""The criteria that a mixed model minimises, with their gradients. Each is -2 log likelihood.

The notation is that of Bates, Maechler, Bolker and Walker 2015, JSS 67:

    eta = X beta + U u + offset,   U = Z Lambda,   M = U'WU + I,

and s_i is row i's score: minus half the derivative of its deviance in eta_i. A prime transposes.

Row i of U is zero except in its slots (see `structure.py`), where a term's entries are
U_i = Lambda'z_i. So if G_i is the gradient of a criterion in those entries, its gradient in that
term's Lambda is sum_i z_i G_i'. Each criterion below derives its G. They need M^-1 only where M is
not zero, so a gradient costs about as much as a value.

A name `by_x` is the derivative of the criterion in x. `by_entries` is G: slots by rows.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from glmkit.base.types import Array
from glmkit.models.mixed.modes import MixedRows, Mode, conditional_mode, linear_mode


class CriterionValue(NamedTuple):
    value: float
    by_factor: list[Array]  # for each term, a square like its Lambda
    by_others: Array  # the criterion's other parameters
    mode: Mode


class MixedCriterion(ABC):
    rows: MixedRows

    @abstractmethod
    def at(self, factors: Sequence[Array], others: Array) -> CriterionValue | None:
        """At each term's Lambda and some other parameters. None if they give no valid means."""

    def _by_factor(self, by_entries: Array) -> list[Array]:
        """sum_i z_i G_i', for each term."""
        return [self.rows.z[slots] @ by_entries[slots].T for slots in self.rows.structure.slots]


@dataclass
class NormalCriterion(MixedCriterion):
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

    rows: MixedRows
    is_restricted: bool
    log_units: float = 0.0  # what log|RX'RX| lost when the columns were made orthonormal

    @property
    def df(self) -> int:
        """nu."""
        rows, columns = self.rows.x.shape
        return rows - columns if self.is_restricted else rows

    def at(self, factors: Sequence[Array], others: Array) -> CriterionValue | None:
        rows, effects = self.rows, self.rows.structure.effects
        mode = linear_mode(rows, rows.u_rows(factors))
        equations, r_squared = mode.expected, mode.misfit
        variance = np.exp(2 * others[0]) if len(others) else np.float64(r_squared) / self.df

        value = equations.factor.log_determinant - np.log(rows.weights).sum()
        value += self.df * np.log(2 * np.pi * variance) + r_squared / variance
        by_entries = 2 * rows.weights * equations.factor.row_solutions()
        by_entries -= 2 * mode.scores * mode.u[effects] / variance
        if self.is_restricted:
            value += np.linalg.slogdet(equations.information)[1] + self.log_units
            b_over_rx = equations.absorbed @ np.linalg.inv(equations.information)  # effects by p
            products = [
                np.einsum("np,np->n", b_over_rx[own], equations.left_of_x) for own in effects
            ]
            by_entries -= 2 * rows.weights * products
        if not np.isfinite(value):
            return None
        by_log_sigma = np.full(len(others), 2 * (self.df - r_squared / variance))
        return CriterionValue(value, self._by_factor(by_entries), by_log_sigma, mode)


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


def _quadrature(rows: MixedRows, mode: Mode, points: int) -> _Integral:
    """Gauss-Hermite points about each group's mode (Liu and Pierce 1994, Biometrika 81, 624).

    There is one effect to a group. With the standard normal's nodes z_k and weights w_k, which sum
    to 1, and the spread t_j = M_jj^-1/2, group j's points are u_kj = mode_j + t_j z_k. Its value is

        -2 log sum_k w_k exp(z_k^2 / 2 - g_j(u_kj) / 2).

    Let p_kj be point k's share of that sum. Any derivative of the value is then the mean, under p,
    of that of g_j. In the mode it is sum_k p_kj g_j'(u_kj). In t_j it is sum_k p_kj g_j'(u_kj) z_k,
    and d t_j = -t_j d log M_jj / 2.
    """
    group, groups = rows.structure.group, rows.structure.groups
    entries = mode.expected.u_rows[0]
    spread = np.sqrt(mode.expected.factor.a_inverse[0, 0])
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
class LaplaceCriterion(MixedCriterion):
    """deviance + |u|^2 + log|M| at the mode, or its refinement by quadrature.

    The other parameters are beta. With no points there are none, and beta is at the joint mode.

    Beyond the integral's own derivatives, U and beta act in three ways:

    1. On M directly. The gradient of log|M| in U_i is 2 w_i M^-1 U_i'.
    2. On M through the weights. The derivative of log|M| in eta_i is t_i = h_i dw_i / d eta_i,
       where h_i = U_i M^-1 U_i'.
    3. On the mode, which solves U's = u. With the observed weights V and H = U'VU + I,

           H du = dU's - U'V (dU u + X d beta).

       The criterion moves by (U't + c)'du, where c is the integral's derivative in the mode. So one
       solve, for the adjoint a = H^-1 (U't + c), serves every parameter: the move is

           a'dU's - (V U a)'(dU u + X d beta).

    Together, 2 and 3 give e = t - V U a for each eta_i, and G_i = e_i u + s_i a.
    """

    rows: MixedRows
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

    def _weight_slopes(self, mode: Mode) -> Array:
        """dw / d eta, for w = mu'^2 / V(mu). Under a canonical link w is mu' itself."""
        family = self.rows.family
        link = family.link_function
        if family.is_canonical:
            return mode.expected.w * link.bend(mode.eta)
        through_variance = link.slope(mode.eta) * family.variance.log_slope(link.mean(mode.eta))
        return mode.expected.w * (2 * link.bend(mode.eta) - through_variance)

    def at(self, factors: Sequence[Array], others: Array) -> CriterionValue | None:
        rows, effects = self.rows, self.rows.structure.effects
        mode = self._mode(rows.u_rows(factors), others)
        if mode is None:
            return None
        factor = mode.expected.factor
        integral = _quadrature(rows, mode, self.points) if self.points > 1 else _laplace(rows, mode)
        value = integral.value + factor.log_determinant + self.constant

        # M^-1 U_i', scaled by what log|M| counts for, which under Laplace is 1.
        solutions = integral.by_log_determinant * factor.row_solutions()
        h = (solutions * factor.u_rows).sum(axis=0)
        t = h * self._weight_slopes(mode)
        adjoint = mode.observed.solve(t, integral.by_mode)
        e = t - mode.observed.w * adjoint.eta

        by_entries = integral.by_entries + 2 * mode.expected.w * solutions
        by_entries += e * mode.u[effects] + mode.scores * adjoint.u[effects]
        if not np.isfinite(value + by_entries.sum()):
            return None
        by_beta = (integral.by_eta + e) @ rows.x if self.points else np.zeros(0)
        return CriterionValue(value, self._by_factor(by_entries), by_beta, mode)
