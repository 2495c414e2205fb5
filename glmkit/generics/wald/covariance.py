"""A covariance of the coefficients: as a user gives it, and as a user gets it."""

from __future__ import annotations

from glmkit.base.types import Array
from glmkit.model.parameters import Parameters
from glmkit.printing.arrays import Matrix

# A variance this far below the model's own is the rounding error of a zero.
_VANISHING = 1e-14

CLUSTERS = "clusters"


def coefficient_matrix(parameters: Parameters, values: Array, complete: bool) -> Matrix:
    """A labelled square over all the coefficients, or over those that are not aliased."""
    names = list(parameters.names)
    matrix = Matrix(parameters.masked(values), names, names)
    return matrix if complete else matrix.iloc[parameters.kept, parameters.kept]


def clusters_of(covariance: object) -> dict[str, int]:
    """The number of clusters in each grouping, which vcovCL() leaves on its result."""
    return dict(getattr(covariance, "attrs", {}).get(CLUSTERS, {}))


def vanishes(variances: Array, own: Array) -> Array:
    return variances <= _VANISHING * own
