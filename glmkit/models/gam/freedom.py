"""Effective degrees of freedom, in the basis that is reported.

With V = (X'WX + S)^-1 and F = V X'WX = I - V S, edf = diag F and edf1 = diag(2F - FF). For the AIC,
V is first widened by the uncertainty of the smoothing parameters (Wood, Pya and Säfken 2016, JASA
111, 1548, section 4).
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import block_diag

from glmkit.base.types import Array
from glmkit.models.gam.design import SmoothDesign
from glmkit.models.gam.estimation import Estimate

_PRIOR_PRECISION = 0.1  # of a log smoothing parameter, in the second correction


@dataclass(frozen=True, eq=False)
class Freedom:
    """The fit was made on p columns, turned so that the penalties are diagonal.

    Public matrices are turned back, and have a row for each of the design's own columns. Private
    ones stay on the fitted columns, and are p by p.
    """

    estimate: Estimate
    whole_rotation: Array  # square: the design's columns by the turned ones

    @classmethod
    def of(cls, estimate: Estimate, design: SmoothDesign) -> Freedom:
        own = (smooth.rotation for smooth in design.smooths)
        return cls(estimate, block_diag(np.eye(len(design.parametric.names)), *own))

    @cached_property
    def rotation(self) -> Array:
        """The design's columns by the p that were fitted, being neither aliased nor infinite."""
        return self.whole_rotation[:, self.estimate.problem.columns]

    @property
    def _root(self) -> Array:
        return self.estimate.found.fit.expected_root

    @cached_property
    def root(self) -> Array:
        """A matrix R with R R' = V."""
        return self.rotation @ self._root

    @cached_property
    def _shrinkage(self) -> Array:
        """V S."""
        return self._root @ self._root.T * self.estimate.found.fit.ridge

    def _diagonal(self, lost: Array) -> Array:
        """The diagonal of I - `lost`, turned back to the design's columns.

        An infinite coefficient counts as 1, and an aliased one as 0.
        """
        is_counted = np.zeros(len(self.rotation))
        is_counted[[*self.estimate.problem.columns, *self.estimate.unpenalised.problem.columns]] = 1
        return self.whole_rotation**2 @ is_counted - np.einsum(
            "ij,ij->i", self.rotation @ lost, self.rotation
        )

    @cached_property
    def edf(self) -> Array:
        return self._diagonal(self._shrinkage)

    @cached_property
    def edf1(self) -> Array:
        """2F - FF is I - (V S)^2."""
        return self._diagonal(self._shrinkage @ self._shrinkage)

    def gram_root(self, place: slice) -> Array:
        """A matrix whose cross product is X'WX for some columns."""
        own = self.rotation[place].any(axis=0)
        squares, axes = np.linalg.eigh(self.estimate.found.fit.at.expected[np.ix_(own, own)])
        return (self.rotation[place][:, own] @ axes * np.sqrt(squares.clip(min=0))).T

    def frequentist_root(self, place: slice) -> Array:
        """A matrix R, where R R' is some columns' block of V X'WX V."""
        squares, axes = np.linalg.eigh(self.estimate.found.fit.at.expected)
        return self.root[place] @ self._root.T @ axes * np.sqrt(squares.clip(min=0))

    def _through_the_factor(self, covariance: Array) -> Array:
        """V'' = sum_jk C_jk T_j T_k', for the covariance C of rho.

        T_j is the derivative in rho_j of U^-1, where U'U = X'WX + S in the reported basis. With the
        weights held, it is -U^-1 times the upper triangle, with half the diagonal, of
        U^-T S_j U^-1.
        """
        fit = self.estimate.found.fit
        inverse = self._inverse_cholesky()
        slopes = []
        for ridge in fit.ridges:
            change = inverse.T * ridge @ inverse
            slopes.append(-inverse @ (np.triu(change) - np.diag(np.diagonal(change)) / 2))
        return np.einsum("jab,jcb->ac", slopes, np.tensordot(covariance, slopes, 1), optimize=True)

    def _inverse_cholesky(self) -> Array:
        """U^-1 with its rows turned to the diagonalised columns, by the RQ factors of V's root."""
        used = self.rotation.any(axis=1)
        # QR with the rows reversed gives the Q that makes root Q an upper triangle: U^-1.
        turn = np.linalg.qr(self.root[used][::-1].T)[0][:, ::-1]
        return self._root @ turn

    def for_aic(self, scale: float) -> float:
        """tr((V + V' + V'') X'WX) / phi, but at most the sum of edf1.

        V' = sum_jk C_jk beta_j beta_k', where C is the inverse Hessian of the criterion in rho.
        """
        fit, hessian = self.estimate.found.fit, self.estimate.found.derivatives.hessian
        size, total = len(fit.ridges), float(self.edf.sum())
        if not size or not np.isfinite(hessian).all():
            return total
        curvatures, axes = np.linalg.eigh(hessian)
        axes, curvatures = axes[:size], curvatures.clip(min=0)
        of_rho = axes * np.where(curvatures > 0, 1 / curvatures, 0) @ axes.T
        widening = fit.d_beta.T @ of_rho @ fit.d_beta / scale
        widening += self._through_the_factor(axes / (curvatures + _PRIOR_PRECISION) @ axes.T)
        return float(min(total + np.sum(widening * fit.at.expected), self.edf1.sum()))
