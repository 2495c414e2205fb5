"""What the Newton methods share: a step that never points the wrong way, and its halving.

R's own iteration, in `irls.py`, keeps its own rules. The references are to Nocedal and Wright 2006,
Numerical Optimization.
"""

from __future__ import annotations

import numpy as np

from glmkit.base.types import Array


def solve_by_sizes(curvature: Array, right: Array, least: float) -> Array:
    """H^-1 b for a vector or matrix b, with H's eigenvalues replaced by their sizes (section 3.4).

    Where H is positive definite this is Newton's step. Elsewhere Newton's would lead to a saddle or
    to the wrong extreme, and this one still gains. No size counts as less than `least`.
    """
    eigenvalues, axes = np.linalg.eigh(curvature)
    sizes = np.abs(eigenvalues).clip(min=least)
    return axes @ ((axes.T @ right).T / sizes).T


def halvings(most: int) -> list[float]:
    """The shares of a step that a backtracking search tries in turn (section 3.1)."""
    return [0.5**count for count in range(most)]
