"""The criteria of smoothness, with their derivatives in rho = log lambda.

Each is put on the scale of minus a log likelihood, so that one tolerance serves them all, whatever
the units of the response.

The notation is that of `penalised.py`, with S_j short for lambda_j S_j and K = X'WX + S. A
subscript is a derivative in rho. In the code, a name that ends in 1 holds the m first derivatives
of something, and one that ends in 2 its m by m second derivatives.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.passes import Steps
from glmkit.models.gam.penalised import Deviance, PenalisedFit, WeightChanges, root_of_inverse
from glmkit.models.gam.saturated import Saturated


class Derivatives(NamedTuple):
    gradient: Array
    hessian: Array  # in rho, followed by log phi where that is profiled out


class Criterion(ABC):
    @abstractmethod
    def value(self, fit: PenalisedFit) -> float: ...

    @abstractmethod
    def derivatives(self, fit: PenalisedFit, deviance: Deviance) -> Steps[Derivatives]: ...

    def reported(self, fit: PenalisedFit) -> float:
        return self.value(fit)


def _traces(left: Array, right: Array) -> Array:
    """tr(L_j R_k) for two stacks of matrices."""
    return left.reshape(len(left), -1) @ right.transpose(0, 2, 1).reshape(len(right), -1).T


def _k_slopes(fit: PenalisedFit, changes: WeightChanges | None) -> Array:
    """K_j = A_j + S_j: m by p by p."""
    ridges = fit.ridges[:, :, None] * np.eye(len(fit.ridge))
    return ridges + changes.grams if changes else ridges


def _second_trace(
    fit: PenalisedFit, root: Array, changes: WeightChanges | None, d2_beta: Array
) -> Array:
    """tr(F F' K_jk), where F is the `root` that the changes were found with."""
    of_penalty = np.diag(fit.ridges @ np.sum(root**2, axis=1))
    if changes is None:
        return of_penalty
    return of_penalty + changes.of_first + d2_beta @ changes.per_second


@dataclass(frozen=True)
class PredictionError(Criterion):
    """GCV = n D / (n - gamma tau)^2 or, at a known scale, UBRE = D / n - phi + 2 gamma tau phi / n.

    tau = p - tr(B S), where B = K^-1 has the expected weights. What is minimised is
    n log(GCV) / 2 or n UBRE / 2 phi, less constants.

    The gradient of D in beta is -2 S beta, and the derivative of B is -B K_j B. So

        D_j    = -2 beta_j'S beta,
        D_jk   = 2 beta_j'X'WX beta_k - 2 beta_jk'S beta,
        tau_j  = tr(B K_j B S) - tr(B S_j),
        tau_jk = C_jk + C_kj + tr(B S B K_jk) - [j = k] tr(B S_j),

    where C_jk = tr(B K_j B S_k) - tr(B K_j B K_k B S).
    """

    rows: int
    gamma: float
    scale: float | None
    infinite: int  # parameters at infinity, which count in tau
    is_canonical: bool

    def _left(self, fit: PenalisedFit) -> float:
        """n - gamma tau."""
        tau = len(fit.ridge) + self.infinite - fit.ridge @ np.sum(fit.expected_root**2, axis=1)
        return float(self.rows - self.gamma * tau)

    def value(self, fit: PenalisedFit) -> float:
        if self.scale:
            return fit.at.deviance / (2 * self.scale) - self._left(fit)
        if self._left(fit) <= 0:  # as under a large gamma
            return np.inf
        return float(self.rows * (np.log(fit.at.deviance) / 2 - np.log(self._left(fit))))

    def reported(self, fit: PenalisedFit) -> float:
        n, deviance, left = self.rows, fit.at.deviance, self._left(fit)
        if self.scale:
            return deviance / n + self.scale * (1 - 2 * left / n)
        return n * deviance / np.float64(left) ** 2

    def derivatives(self, fit: PenalisedFit, deviance: Deviance) -> Steps[Derivatives]:
        b = fit.expected_root @ fit.expected_root.T
        root_of_bsb = b * np.sqrt(fit.ridge)
        changes = partial(deviance.changes, fit.at, fit.d_beta, root_of_bsb)
        expected = yield from changes(expected=True)
        observed = expected if self.is_canonical else (yield from changes(expected=False))
        d2_beta = fit.d2_beta(observed)

        s_beta = fit.ridge * fit.at.coefficients
        d1 = -2 * fit.d_beta @ s_beta
        d2 = 2 * (fit.d_beta @ fit.at.observed @ fit.d_beta.T - d2_beta @ s_beta)

        bk = b @ _k_slopes(fit, expected)
        bkb_diagonals = np.einsum("jab,ba->ja", bk, b)
        trace_bs = fit.ridges @ np.diagonal(b)
        c = bkb_diagonals @ fit.ridges.T - _traces(bk, bk @ (b * fit.ridge))
        tau1 = bkb_diagonals @ fit.ridge - trace_bs
        tau2 = c + c.T + _second_trace(fit, root_of_bsb, expected, d2_beta) - np.diag(trace_bs)
        return self._combined(fit, Derivatives(d1, d2), Derivatives(tau1, tau2))

    def _combined(self, fit: PenalisedFit, of_d: Derivatives, of_tau: Derivatives) -> Derivatives:
        """The derivatives of `value`, by the chain rule."""
        d1, d2 = (x / (self.scale or fit.at.deviance) for x in of_d)
        if self.scale:
            tau1, tau2 = (self.gamma * x for x in of_tau)
            return Derivatives(d1 / 2 + tau1, d2 / 2 + tau2)
        tau1, tau2 = (self.gamma * x / self._left(fit) for x in of_tau)
        hessian = (d2 - np.outer(d1, d1)) / 2 + tau2 + np.outer(tau1, tau1)
        return Derivatives(self.rows * (d1 / 2 + tau1), self.rows * hessian)


@dataclass(frozen=True)
class MarginalLikelihood(Criterion):
    """Laplace's approximation to minus its log (Wood 2011, JRSS B 73, 3):

        (D + beta'S beta) / 2 phi - l_s(phi) + log|H| / 2 - log|S|+ / 2 - M log(2 pi phi) / 2.

    REML integrates over every coefficient, and M is the number that are not penalised. ML
    integrates over the others alone, so that H is their block, and M is zero. H is K with the
    observed weights.

    The misfit D + beta'S beta is least in beta, so beta's own move counts only in its second
    derivatives:

        misfit_j  = beta'S_j beta,      misfit_jk = [j = k] misfit_j + 2 beta_k'S_j beta,
        log|H|_j  = tr(H^-1 K_j),       log|H|_jk = tr(H^-1 K_jk) - tr(H^-1 K_j H^-1 K_k).

    No two penalties share a column, so the derivative of log|S|+ is the rank of S_j.
    """

    saturated: Saturated
    is_restricted: bool

    def _integrated(self, fit: PenalisedFit) -> tuple[Array, int]:
        """The root of H^-1, with a row for every coefficient; and M."""
        over = (fit.ridge > 0) | self.is_restricted
        root = np.zeros((len(over), over.sum()))
        root[over] = root_of_inverse((fit.at.observed + np.diag(fit.ridge))[np.ix_(over, over)])
        return root, int(np.sum(over & (fit.ridge == 0)))

    def _misfit(self, fit: PenalisedFit) -> float:
        return np.float64(fit.at.deviance + fit.ridge @ fit.at.coefficients**2)

    def scale(self, fit: PenalisedFit) -> float:
        unpenalised = int(np.sum(fit.ridge == 0))
        return self.saturated.best_scale(self._misfit(fit), unpenalised * self.is_restricted)

    def value(self, fit: PenalisedFit) -> float:
        (root, unpenalised), phi = self._integrated(fit), self.scale(fit)
        # Without its rows of zeros the root is a triangle, whose determinant is |H|^-1/2.
        half_log_h = -np.log(np.diagonal(root[root.any(axis=1)])).sum()
        half_log_s = np.log(fit.ridge[fit.ridge > 0]).sum() / 2
        fitting = self._misfit(fit) / (2 * phi) - self.saturated.at(phi)[0]
        return float(fitting + half_log_h - half_log_s - unpenalised * np.log(2 * np.pi * phi) / 2)

    def derivatives(self, fit: PenalisedFit, deviance: Deviance) -> Steps[Derivatives]:
        (root, _), phi = self._integrated(fit), self.scale(fit)
        changes = yield from deviance.changes(fit.at, fit.d_beta, root, expected=False)

        sj_beta = fit.ridges * fit.at.coefficients
        misfit1 = sj_beta @ fit.at.coefficients / phi
        misfit2 = np.diag(misfit1) + 2 * sj_beta @ fit.d_beta.T / phi
        hk = root @ root.T @ _k_slopes(fit, changes)  # H^-1 K_j
        log_h1 = np.trace(hk, axis1=1, axis2=2)
        log_h2 = _second_trace(fit, root, changes, fit.d2_beta(changes)) - _traces(hk, hk)
        log_s1 = np.count_nonzero(fit.ridges, axis=1)
        gradient = (misfit1 + log_h1 - log_s1) / 2
        hessian = (misfit2 + log_h2) / 2
        if self.saturated.is_scale_known:
            return Derivatives(gradient, hessian)
        of_scale = self._misfit(fit) / (2 * phi) - self.saturated.at(phi)[2]
        across = -misfit1[:, None] / 2  # in rho and log phi
        return Derivatives(gradient, np.block([[hessian, across], [across.T, of_scale]]))
