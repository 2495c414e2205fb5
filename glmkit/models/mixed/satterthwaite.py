"""Satterthwaite's degrees of freedom (Kuznetsova, Brockhoff and Christensen 2017, JSS 82).

A contrast's estimated variance v is taken to be a multiple of a chi-squared. Matching its variance
gives 2 v^2 / g'Ag degrees of freedom, where g is v's gradient in theta and sigma, and A is their
covariance: twice the criterion's inverse Hessian.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.blas import single_threaded_blas
from glmkit.engine.mixed.objective import root_of_inverse
from glmkit.model.freedom import Freedom
from glmkit.models.mixed.estimation import Minimum

_STEP = 1e-4  # of a central difference; relative, beyond a size of 1
_SAME = 1e-8  # degrees of freedom


def no_kenward_roger(cure: str) -> GlmkitError:
    return GlmkitError(f"Kenward and Roger's method is not offered. Use {cure}.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Satterthwaite(Freedom):
    """The coefficients are T beta, for those of orthonormal columns, whose covariance is V."""

    to_coefficients: Array  # T
    covariance: Array  # V
    moves: Array  # the derivative of V along each column of a root of A

    @classmethod
    def of(cls, minimum: Minimum) -> Satterthwaite:
        x = np.append(minimum.x, np.log(minimum.sigma))

        def gradient_and_covariance(at: Array) -> tuple[Array, Array]:
            found = minimum.objective.evaluated(at)
            assert found is not None
            covariance = np.exp(2 * at[-1]) * np.linalg.inv(found.equations.information)
            return minimum.objective.packed(found.by_factor, found.by_others), covariance

        hessian, slopes = [], []
        with single_threaded_blas():
            for h in np.diag(_STEP * np.append(np.abs(minimum.x).clip(min=1), 1)):
                above, below = map(gradient_and_covariance, (x + h, x - h))
                hessian.append((above[0] - below[0]) / (2 * h.sum()))
                slopes.append((above[1] - below[1]) / (2 * h.sum()))
        root = root_of_inverse((hessian + np.transpose(hessian)) / 2)
        covariance = gradient_and_covariance(x)[1]
        return cls(
            np.nan,
            "satterthwaite",
            to_coefficients=minimum.as_coefficients(np.eye(len(covariance))),
            covariance=covariance,
            moves=np.tensordot(root.T, slopes, axes=1),
        )

    @property
    def varies(self) -> bool:
        return True

    def of_each(self, combinations: Array) -> Array:
        rows = combinations @ self.to_coefficients
        v, *g = (np.sum(rows @ x * rows, axis=1) for x in (self.covariance, *self.moves))
        return 2 * v**2 / np.sum(np.square(g), axis=0)

    def of_all(self, combinations: Array) -> float:
        """q F is a sum of q independent squared t's, whose mean is E = sum df / (df - 2).

        An F with that mean has 2 E / (E - q) degrees of freedom (Fai and Cornelius 1996).
        """
        spread = combinations @ self.to_coefficients @ np.linalg.cholesky(self.covariance)
        axes = np.linalg.svd(spread, full_matrices=False)[0]
        df = self.of_each(axes.T @ combinations)
        if np.ptp(df) < _SAME * df.max():
            return float(df.mean())
        if (df <= 2).any():
            return 2.0
        mean = np.sum(df / (df - 2))
        return float(2 * mean / (mean - len(df)))
