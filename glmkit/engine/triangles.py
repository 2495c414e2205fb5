"""Upper triangles R with R'R = X'WX, from Cholesky or from QR."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.linalg import lapack

from glmkit.base.types import Array

# Normal equations lose digits in step with this figure; at the limit eight are left.
_LEAST_RECIPROCAL_CONDITION = 1e-8


def cholesky(gram: Array) -> Array | None:
    """R, where R'R is the matrix, if that is well enough conditioned on scaled columns."""
    if not len(gram):
        return gram
    scale = np.sqrt(np.diagonal(gram))
    scaled = gram / scale
    scaled /= scale[:, None]
    norm = lapack.dlange("1", scaled.T)
    if not np.isfinite(norm):
        return None
    triangle, failed = lapack.dpotrf(scaled.T, overwrite_a=True)
    if failed or not lapack.dpocon(triangle, norm)[0] >= _LEAST_RECIPROCAL_CONDITION:
        return None
    triangle *= scale
    return triangle


def triangle_of(rows: Array) -> Array:
    """The square R of a QR decomposition."""
    width = rows.shape[1]
    if len(rows) < width:
        rows = np.vstack([rows, np.zeros((width - len(rows), width))])
    if not width:
        return np.zeros((0, 0))
    top = lapack.dgeqrf(rows, lwork=64 * width, overwrite_a=True)[0][:width]
    return np.where(_upper(width), top, 0.0)


@lru_cache(maxsize=8)
def _upper(width: int) -> Array:
    return np.tri(width, dtype=bool).T


@dataclass(frozen=True)
class Triangle:
    """The R of some rows. Two add up to the R of their rows stacked."""

    r: Array

    def __add__(self, other: Triangle) -> Triangle:
        return Triangle(triangle_of(np.vstack([self.r, other.r])))


def solve(triangle: Array, right: Array, transposed: bool = False) -> Array:
    """R x = b, or R'x = b. A singular triangle gives NaN."""
    if not len(triangle):
        return np.zeros(right.shape)
    solution, singular = lapack.dtrtrs(triangle, right, trans=int(transposed))
    return solution * np.nan if singular else solution


def inverse_triangle(triangle: Array) -> Array:
    return lapack.dtrtri(triangle)[0] if len(triangle) else triangle
