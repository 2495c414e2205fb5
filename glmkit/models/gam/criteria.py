"""The criteria of smoothness, with their derivatives in rho = log lambda.

Each is put on the scale of minus a log likelihood, so that one tolerance serves them all, whatever
the units of the response.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.passes import Steps
from glmkit.models.gam.penalised import Deviance, PenalisedFit, WeightChanges, root_of_inverse
from glmkit.models.gam.saturated import Saturated


class Slopes(NamedTuple):
    gradient: Array
    hessian: Array  # in rho, followed by log phi where that is profiled out


class Criterion(ABC):
    @abstractmethod
    def value(self, fit: PenalisedFit) -> float: ...

    @abstractmethod
    def slopes(self, fit: PenalisedFit, deviance: Deviance) -> Steps[Slopes]: ...

    def reported(self, fit: PenalisedFit) -> float:
        return self.value(fit)


def _traces(left: Array, right: Array) -> Array:
    """tr(L_j R_k) for two stacks of matrices."""
    return left.reshape(len(left), -1) @ right.transpose(0, 2, 1).reshape(len(right), -1).T


def _with_ridges(fit: PenalisedFit, changes: WeightChanges | None) -> Array:
    """The derivatives of X'WX + S."""
    ridges = fit.ridges[:, :, None] * np.eye(len(fit.ridge))
    return ridges + changes.grams if changes else ridges


def _second_trace(
    fit: PenalisedFit, root: Array, changes: WeightChanges | None, second_moves: Array
) -> Array:
    """tr(F F' K_jk), where K_jk are the second derivatives of X'WX + S."""
    own = np.diag(fit.ridges @ np.sum(root**2, axis=1))
    return own + changes.bends + second_moves @ changes.pull if changes else own


@dataclass(frozen=True)
class PredictionError(Criterion):
    """GCV = n D / (n - gamma tau)^2 or, at a known scale, UBRE = D / n - phi + 2 gamma tau phi / n.

    tau = p - tr(B S), where B = (X'WX + S)^-1 has the expected weights.
    """

    rows: int
    gamma: float
    scale: float | None
    infinite: int  # parameters at infinity, which count in tau
    is_canonical: bool

    def _left(self, fit: PenalisedFit) -> float:
        """n - gamma tau."""
        root = root_of_inverse(fit.at.expected + np.diag(fit.ridge))
        tau = len(fit.ridge) + self.infinite - fit.ridge @ np.sum(root**2, axis=1)
        return float(self.rows - self.gamma * tau)

    def value(self, fit: PenalisedFit) -> float:
        if self.scale:
            return fit.at.deviance / (2 * self.scale) - self._left(fit)
        return float(self.rows * (np.log(fit.at.deviance) / 2 - np.log(self._left(fit))))

    def reported(self, fit: PenalisedFit) -> float:
        n, deviance, left = self.rows, fit.at.deviance, self._left(fit)
        return (
            deviance / n + self.scale * (1 - 2 * left / n)
            if self.scale
            else n * deviance / np.float64(left) ** 2
        )

    def slopes(self, fit: PenalisedFit, deviance: Deviance) -> Steps[Slopes]:
        root = root_of_inverse(fit.at.expected + np.diag(fit.ridge))
        b = root @ root.T
        half = b * np.sqrt(fit.ridge)  # whose square is B S B
        expected = observed = yield from deviance.changes(fit.at, fit.moves, half, expected=True)
        if not self.is_canonical:
            observed = yield from deviance.changes(fit.at, fit.moves, half, expected=False)
        second_moves = fit.second_moves(observed)

        push = fit.ridge * fit.at.coefficients
        d1 = -2 * fit.moves @ push
        d2 = 2 * (fit.moves @ fit.at.observed @ fit.moves.T - second_moves @ push)

        bk = b @ _with_ridges(fit, expected)
        bkb_diagonals = np.einsum("jab,ba->ja", bk, b)
        own = fit.ridges @ np.diagonal(b)
        tau1 = bkb_diagonals @ fit.ridge - own
        crossed = bkb_diagonals @ fit.ridges.T - _traces(bk, bk @ (b * fit.ridge))
        tau2 = crossed + crossed.T + _second_trace(fit, half, expected, second_moves) - np.diag(own)
        tau1, tau2 = self.gamma * tau1, self.gamma * tau2

        if self.scale:
            return Slopes(d1 / (2 * self.scale) + tau1, d2 / (2 * self.scale) + tau2)
        d1, d2 = d1 / fit.at.deviance, d2 / fit.at.deviance
        tau1, tau2 = tau1 / self._left(fit), tau2 / self._left(fit)
        hessian = (d2 - np.outer(d1, d1)) / 2 + tau2 + np.outer(tau1, tau1)
        return Slopes(self.rows * (d1 / 2 + tau1), self.rows * hessian)


@dataclass(frozen=True)
class MarginalLikelihood(Criterion):
    """Laplace's approximation to minus its log (Wood 2011, JRSS B 73, 3):

        (D + beta'S beta) / 2 phi - l_s(phi) + log|H| / 2 - log|S|+ / 2 - M log(2 pi phi) / 2.

    REML integrates over every coefficient, and M is the number that are not penalised. ML
    integrates over the others alone, so that H is their block, and M is zero.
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
        half_log_h = -np.log(np.diagonal(root[root.any(axis=1)])).sum()
        half_log_s = np.log(fit.ridge[fit.ridge > 0]).sum() / 2
        fitting = self._misfit(fit) / (2 * phi) - self.saturated.at(phi)[0]
        return float(fitting + half_log_h - half_log_s - unpenalised * np.log(2 * np.pi * phi) / 2)

    def slopes(self, fit: PenalisedFit, deviance: Deviance) -> Steps[Slopes]:
        (root, _), phi = self._integrated(fit), self.scale(fit)
        changes = yield from deviance.changes(fit.at, fit.moves, root, expected=False)

        pushes = fit.ridges * fit.at.coefficients
        misfit1 = pushes @ fit.at.coefficients / phi
        misfit2 = np.diag(misfit1) + 2 * pushes @ fit.moves.T / phi

        qh = root @ root.T @ _with_ridges(fit, changes)
        log_h1 = np.trace(qh, axis1=1, axis2=2)
        log_h2 = _second_trace(fit, root, changes, fit.second_moves(changes)) - _traces(qh, qh)

        gradient = (misfit1 + log_h1 - np.count_nonzero(fit.ridges, axis=1)) / 2
        hessian = (misfit2 + log_h2) / 2
        if self.saturated.is_scale_known:
            return Slopes(gradient, hessian)
        of_scale = self._misfit(fit) / (2 * phi) - self.saturated.at(phi)[2]
        mixed = -misfit1[:, None] / 2
        return Slopes(gradient, np.block([[hessian, mixed], [mixed.T, of_scale]]))
