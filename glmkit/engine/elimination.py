"""A least-squares step that takes the largest factor out first, at no cost.

No row is in two levels of a factor, so its indicators' block D of X'WX is diagonal. With B their
products with the other columns, and C those columns' own,

    (C - B'D^-1 B) b_rest = U_rest - B'D^-1 U_levels,    b_levels = D^-1 (U_levels - B b_rest).

Only a system as small as the other columns is left to solve, in place of a Cholesky of them all.
"""

from __future__ import annotations

import numpy as np

from glmkit.base.types import Array

_WORTH_IT_FROM = 100  # levels
_LEAST_EIGENVALUE = 1e-6  # of that system on scaled columns; below it, the careful way is taken


def step_by_elimination(gram: Array, score: Array, is_level: Array) -> Array | None:
    levels, rest = np.flatnonzero(is_level), np.flatnonzero(~is_level)
    if len(levels) < max(_WORTH_IT_FROM, 4 * len(rest)):
        return None
    diagonal = np.diagonal(gram)
    if not (diagonal > 0).all():
        return None
    cross = gram[rest][:, levels]
    shares = cross / diagonal[levels]
    scale = np.sqrt(diagonal[rest])
    schur = (gram[np.ix_(rest, rest)] - shares @ cross.T) / np.outer(scale, scale)
    eigenvalues, axes = np.linalg.eigh(schur)
    if eigenvalues.min(initial=1) < _LEAST_EIGENVALUE:
        return None
    right = (score[rest] - shares @ score[levels]) / scale
    step = np.empty(len(score))
    step[rest] = axes @ (right @ axes / eigenvalues) / scale
    step[levels] = (score[levels] - step[rest] @ cross) / diagonal[levels]
    return step
