"""The estimating equations (Liang and Zeger 1986, Biometrika 73, 13).

Scale each row by its working standard deviation, and whiten each cluster. With X for the
derivatives of the means and e for the residuals, both so treated, the equations are X'e = 0. A step
of beta is (X'X)^-1 X'e. With s for a cluster's own X'e, the sandwich is (X'X)^-1 sum s s' (X'X)^-1,
in which the scale cancels. The scale and the correlations are estimated again before each step.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.merging import Span
from glmkit.base.types import EPSILON, Array
from glmkit.engine.block import Block
from glmkit.engine.fit import Fit
from glmkit.engine.steps import halvings
from glmkit.engine.triangles import triangle_of
from glmkit.families.family import Family
from glmkit.models.gee.correlations import Correlation

_MOST_STEPS, _MOST_HALVINGS = 200, 30
_EXACT = (100 * EPSILON) ** 2  # a scale, beside the response's own size
_SINGULAR = 1e-7  # the least spread of the sandwich, beside its largest
_SETTLED = 1e-10  # a step, in standard errors


class Solution(NamedTuple):
    coefficients: Array
    root: Array  # F, where F F' is the sandwich
    gamma: float
    alpha: Array
    cic: float
    converged: bool
    is_singular: bool  # whether the sandwich gives some combination no variance


@dataclass(frozen=True, eq=False)
class _Rows:
    """In the order of the clusters. X is turned so that the independence fit's X'WX is I."""

    family: Family
    y: Array
    weights: Array
    x: Array  # columns by rows

    def residuals_and_slopes(self, eta: Array) -> tuple[Array, Array]:
        """y - mu and d mu / d eta, over the root of V(mu)."""
        link = self.family.link_function
        mu = link.mean(eta)
        spread = np.sqrt(self.family.variance(mu))
        return (self.y - mu) / spread, link.slope(eta) / spread

    def scale(self, r: Array) -> float:
        return float(self.weights @ r**2 / self.weights.sum())

    def valid_share(self, eta: Array, move: Array) -> float:
        """How much of a step keeps every mean possible."""
        shares = halvings(_MOST_HALVINGS)
        return next((x for x in shares if self.family.allows(Span.of(eta + x * move))), 0.0)


def solve_equations(
    start: Fit, block: Block, correlation: Correlation, fixes_scale: bool
) -> Solution:
    """From the fit of independent rows."""
    x = np.ascontiguousarray(block.images(start.factor, start.problem.centred).T)
    rows, eta = _Rows(start.problem.family, block.y, block.prior, x), start.predictor(block)
    first_gamma = rows.scale(rows.residuals_and_slopes(eta)[0])
    response_size = np.mean(block.y**2 / rows.family.variance(start.mean(block)))
    if not first_gamma > _EXACT * response_size:
        raise GlmkitError("The model fits every row exactly, so there is no scale to estimate.")
    roots, moved = np.sqrt(rows.weights), np.zeros(len(x))
    columns = np.empty((len(x) + 1, len(eta)))
    converged, last_size = False, np.inf
    for _ in range(_MOST_STEPS):
        r, slopes = rows.residuals_and_slopes(eta)
        gamma = first_gamma if fixes_scale else rows.scale(r)
        alpha = correlation.estimate(r / np.sqrt(gamma))
        np.multiply(x, slopes * roots, out=columns[:-1])
        columns[-1] = r * roots
        whitened = correlation.whitened(alpha, columns)
        products = whitened @ whitened.T
        step = np.linalg.solve(products[:-1, :-1], products[:-1, -1])
        size = np.sqrt(abs(step @ products[:-1, -1]) / gamma)
        converged = bool(size < _SETTLED or last_size <= size < np.sqrt(_SETTLED))  # or rounding
        share = 0.0 if converged else rows.valid_share(eta, step @ x)
        if not share:
            break
        eta, moved, last_size = eta + share * (step @ x), moved + share * step, size

    scores = correlation.clusters.totals(whitened[:-1] * whitened[-1])
    triangle = np.zeros((len(x), len(x)))  # square, even with fewer clusters than columns
    found = triangle_of(scores.T)
    triangle[: len(found)] = found
    root = np.linalg.solve(products[:-1, :-1], triangle.T)
    # The trace of the sandwich over the independence fit's covariance, which here is gamma I.
    cic = float(np.sum(root**2) / first_gamma)
    sizes = np.linalg.svd(root, compute_uv=False)
    is_singular = bool(sizes[-1] < _SINGULAR * sizes[0])
    coefficients, raw_root = start.raw + start.raw_factor @ moved, start.raw_factor @ root
    return Solution(coefficients, raw_root, gamma, alpha, cic, converged, is_singular)
