"""The criteria that a mixed model minimises, with their gradients. Each is -2 log likelihood.

The gradient in a term's Lambda is sum_i z_i r_i', where r_i is found for each row at its own
effects. That needs M^-1 only where M is not zero, so it costs about as much as the criterion.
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


class Evaluation(NamedTuple):
    value: float
    by_factor: list[Array]  # the gradient in each Lambda
    by_others: Array  # in the criterion's other parameters
    mode: Mode


class MixedCriterion(ABC):
    rows: MixedRows

    @abstractmethod
    def at(self, factors: Sequence[Array], others: Array) -> Evaluation | None:
        """None where the model gives no valid means."""

    def _by_factor(self, pulls: Array) -> list[Array]:
        return [self.rows.z[slots] @ pulls[slots].T for slots in self.rows.structure.slots]


@dataclass
class NormalCriterion(MixedCriterion):
    """log|M| + log|RX'RX| + nu log(2 pi sigma^2) + r^2 / sigma^2 - sum log w.

    For REML nu is n - p. For ML it is n, and the second term is left out. log sigma is the one
    other parameter, and is profiled out if it is not given.
    """

    rows: MixedRows
    is_restricted: bool
    log_units: float = 0.0  # what log|RX'RX| lost when the columns were made orthonormal

    @property
    def df(self) -> int:
        return len(self.rows.y) - self.is_restricted * self.rows.x.shape[1]

    def at(self, factors: Sequence[Array], others: Array) -> Evaluation | None:
        rows, effects = self.rows, self.rows.structure.effects
        mode = linear_mode(rows, rows.u_rows(factors))
        equations = mode.expected
        variance = np.exp(2 * others[0]) if len(others) else np.float64(mode.misfit) / self.df
        value = equations.factor.log_determinant - np.log(rows.weights).sum()
        value += self.df * np.log(2 * np.pi * variance) + mode.misfit / variance
        solutions = equations.factor.row_solutions()
        if self.is_restricted:
            value += np.linalg.slogdet(equations.information)[1] + self.log_units
            shares = equations.absorbed @ np.linalg.inv(equations.information)
            solutions -= [
                np.einsum("np,np->n", shares[own], equations.left_of_x) for own in effects
            ]
        pulls = 2 * (rows.weights * solutions - mode.scores * mode.u[effects] / variance)
        by_scale = np.full(len(others), 2 * (self.df - mode.misfit / variance))
        if not np.isfinite(value):
            return None
        return Evaluation(value, self._by_factor(pulls), by_scale, mode)


class _Integral(NamedTuple):
    """An approximation to -2 log of the integral over u, less log|M|, with its derivatives."""

    value: float
    by_eta: Array
    pulls: Array
    by_mode: Array | float
    log_determinant_weights: Array | float  # how much each row's group's log|M| counts


def _laplace(rows: MixedRows, mode: Mode) -> _Integral:
    by_eta = -2 * mode.scores
    return _Integral(mode.misfit, by_eta, by_eta * mode.u[rows.structure.effects], 0.0, 1.0)


def _quadrature(rows: MixedRows, mode: Mode, points: int) -> _Integral:
    """Gauss-Hermite points about each group's mode (Liu and Pierce 1994, Biometrika 81, 624)."""
    group, groups = rows.structure.group, rows.structure.groups
    entries = mode.expected.u_rows[0]
    spread = np.sqrt(mode.expected.factor.a_inverse[0, 0])
    nodes, weights = np.polynomial.hermite_e.hermegauss(points)
    u = mode.u + np.outer(nodes, spread)  # points by groups

    def at(node: float) -> tuple[Array, Array]:
        deviances, scores, _ = rows.working(mode.eta + node * spread[group] * entries)
        return np.nan_to_num(deviances, nan=np.inf), np.nan_to_num(scores, posinf=0, neginf=0)

    misfits = np.array([np.bincount(group, at(node)[0], groups) for node in nodes]) + u**2
    logs = (np.log(weights / weights.sum()) + nodes**2 / 2)[:, None] - misfits / 2
    totals = special.logsumexp(logs, axis=0)
    by_eta = np.zeros(len(group))
    pulls = np.zeros(len(group))
    slopes = np.exp(logs - totals)
    for node, own_u, share in zip(nodes, u, slopes, strict=True):
        own = -2 * share[group] * at(node)[1]
        by_eta += own
        pulls += own * own_u[group]
        share[:] = np.bincount(group, own * entries, groups) + 2 * share * own_u
    counts = 1 - nodes @ slopes * spread / 2
    return _Integral(-2 * totals.sum(), by_eta, pulls[None], slopes.sum(axis=0), counts[group])


@dataclass
class LaplaceCriterion(MixedCriterion):
    """deviance + |u|^2 + log|M| at the mode, or its refinement by quadrature.

    The other parameters are beta. With no points there are none, and beta is at the joint mode.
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
        """dw / d eta, for w = mu'^2 / V(mu)."""
        family = self.rows.family
        link = family.link_function
        if family.is_canonical:
            return mode.expected.w * link.bend(mode.eta)
        through_variance = link.slope(mode.eta) * family.variance.log_slope(link.mean(mode.eta))
        return mode.expected.w * (2 * link.bend(mode.eta) - through_variance)

    def at(self, factors: Sequence[Array], others: Array) -> Evaluation | None:
        """log|M| moves with Lambda itself, and with the weights as eta and the mode move."""
        rows, effects = self.rows, self.rows.structure.effects
        mode = self._mode(rows.u_rows(factors), others)
        if mode is None:
            return None
        factor = mode.expected.factor
        integral = _quadrature(rows, mode, self.points) if self.points > 1 else _laplace(rows, mode)
        value = integral.value + factor.log_determinant + self.constant

        solutions = integral.log_determinant_weights * factor.row_solutions()
        through_weights = (solutions * factor.u_rows).sum(axis=0) * self._weight_slopes(mode)
        adjoint, _, undone = mode.observed.solve(through_weights, integral.by_mode)
        by_eta = through_weights - mode.observed.w * undone
        pulls = integral.pulls + 2 * mode.expected.w * solutions
        pulls += by_eta * mode.u[effects] + mode.scores * adjoint[effects]
        by_beta = (integral.by_eta + by_eta) @ rows.x if self.points else others
        is_finite = np.isfinite(value + pulls.sum())
        return Evaluation(value, self._by_factor(pulls), by_beta, mode) if is_finite else None
