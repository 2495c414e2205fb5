"""Wald's test of linear restrictions."""

from __future__ import annotations

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.triangles import solve
from glmkit.generics.wald.covariance import vanishes
from glmkit.model.model import Model

# The least eigenvalue of a correlation matrix that rounding cannot account for. Its root, when the
# model has one, resolves as small a singular value.
_SINGULAR = 1e-12


def _singular(restrictions: int) -> GlmkitError:
    return GlmkitError(
        f"The covariance of the {restrictions} restriction(s) is singular, or not positive "
        "definite, so there is no Wald test. A clustered covariance needs more clusters than "
        "restrictions: test fewer at once, or use the model's own covariance."
    )


def _correlation_root(
    root: Array, combinations: Array, covariance: Array | None
) -> tuple[Array, Array]:
    """The combinations' standard errors, and a triangle R where R'R is their correlation."""
    spread = combinations @ root
    own_variances = np.einsum("ij,ij->i", spread, spread)
    if covariance is None:
        errors = np.sqrt(own_variances)
        triangle = np.linalg.qr(spread.T / errors, mode="r")
        if (errors == 0).any() or (np.abs(np.diagonal(triangle)) < _SINGULAR).any():
            raise _singular(len(errors))
        return errors, triangle
    used = combinations.any(axis=0)
    among = combinations[:, used] @ covariance[np.ix_(used, used)] @ combinations[:, used].T
    if np.isnan(among).any():
        return np.full(len(among), np.nan), np.eye(len(among))
    if vanishes(np.diagonal(among), own_variances).any():
        raise _singular(len(among))
    return correlation_of(among)


def correlation_of(among: Array) -> tuple[Array, Array]:
    """The standard errors of a covariance, and a triangle R where R'R is its correlation."""
    errors = np.sqrt(np.diagonal(among))
    correlation = among / np.outer(errors, errors)
    if not np.isfinite(correlation).all() or np.linalg.eigvalsh(correlation)[0] < _SINGULAR:
        raise _singular(len(among))
    return errors, np.linalg.cholesky(correlation).T


def wald_statistic(
    model: Model, combinations: Array, values: Array | float = 0.0, covariance: Array | None = None
) -> float:
    """(Lb - c)' (L V L')^-1 (Lb - c), with the model's own V unless one is given."""
    if not len(combinations):
        return 0.0
    parameters = model.parameters
    used = np.flatnonzero(combinations.any(axis=0))
    parameters.require_finite("A Wald test", used)
    if np.isin(used, parameters.aliased).any():
        raise GlmkitError(
            "there are aliased coefficients in the hypothesis. Drop their terms from the model."
        )
    if covariance is None and model.robust:
        covariance = model.robust.matrix
    root = model.as_fitted().covariance_root()
    errors, triangle = _correlation_root(root, combinations, covariance)
    z = (combinations @ parameters.values - values) / errors
    whitened = solve(triangle, z, transposed=True)
    return float(whitened @ whitened)
