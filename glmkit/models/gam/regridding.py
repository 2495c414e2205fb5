"""A thin plate spline moved onto knots that are not data, so that its model can be shared.

The fitted basis b(x) has a knot at each distinct value of the data. It is replaced by a spline
with its knots at the centres of some cells. A cell is halved until, for the error e(x) of that
spline, the coefficients beta and their covariance V,

    |e'beta| and sqrt(e'V e)  <=  tolerance * sqrt(b'C b).

C is V given all the model's other coefficients, so sqrt(b'C b) is the least standard error that a
prediction at x can have. The cells stay as coarse as that allows.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.models.gam.bases import Curves, Surfaces, interpolating
from glmkit.models.gam.design import SmoothDesign
from glmkit.models.gam.smooths import Smooth

_TOLERANCE = 0.007  # standard errors: less than the 0.01 promised, as it is checked at points only
_ROUNDING = 1e-9  # of the smooth's size: no closer fit is asked for, whatever the standard error
_REACH = 16  # the cells cover this many times the data's range, for predictions beyond it
_SHIFT = np.sqrt(2) / 10  # of that range. It is irrational, so that no round value is a knot.
_MOST_CELLS = 6000
_MOST_HALVINGS = 60


@dataclass(frozen=True, eq=False)
class _Cells:
    """Intervals, or squares, that cover the data."""

    centres: Array  # cells by variables
    widths: Array

    @classmethod
    def around(cls, ranges: Array) -> _Cells:
        span = np.ptp(ranges, axis=1).max()
        centre = ranges.mean(axis=1) + _SHIFT * span
        whole = cls(centre[None], np.array([_REACH * span]))
        return whole.halves().halves()

    def halves(self) -> _Cells:
        """Each cell cut in two along every variable. A cell's parts stay together."""
        variables = self.centres.shape[1]
        directions = np.array(list(itertools.product((-1, 1), repeat=variables)))
        centres = self.centres[:, None] + directions * self.widths[:, None, None] / 4
        return _Cells(centres.reshape(-1, variables), self.widths.repeat(len(directions)) / 2)

    def refined(self, chosen: Array) -> _Cells:
        halves = _Cells(self.centres[chosen], self.widths[chosen]).halves()
        centres = np.vstack([self.centres[~chosen], halves.centres])
        return _Cells(centres, np.append(self.widths[~chosen], halves.widths))

    def corners(self) -> Array:
        return np.unique(replace(self, widths=2 * self.widths).halves().centres, axis=0)

    def holding(self, points: Array) -> Array:
        """Marks the cells that hold, or touch, any of some points."""
        from scipy.spatial import KDTree

        distances, _ = KDTree(points).query(self.centres, p=np.inf)
        return np.asarray(distances <= self.widths / 2 * (1 + _ROUNDING))


@dataclass(frozen=True, eq=False)
class _Yardstick:
    """What an error in one smooth's columns is measured by."""

    coefficients: Array
    root: Array  # of V
    conditional_root: Array  # of C
    tolerance: float

    def allowed(self, exact: Array) -> Array:
        """At each point, from the fitted basis there."""
        least_error = np.linalg.norm(exact @ self.conditional_root, axis=1)
        rounding = _ROUNDING * (np.abs(exact) @ np.abs(self.coefficients))
        return self.tolerance * least_error + rounding

    def size(self, error: Array) -> Array:
        in_fit = np.abs(error @ self.coefficients)
        in_spread = np.linalg.norm(error @ self.root, axis=1)
        return np.maximum(in_fit, in_spread)


def _conditional_root(root: Array, place: slice) -> Array:
    """The part of some coefficients' rows of F that the other rows do not explain."""
    own, others = root[place].T, np.delete(root, place, axis=0).T
    lengths = np.linalg.norm(others, axis=0)
    others = others[:, lengths > 0] / lengths[lengths > 0]
    return (own - others @ np.linalg.lstsq(others, own, rcond=None)[0]).T


def _on_grid(smooth: Smooth, yardstick: _Yardstick) -> Curves | Surfaces:
    fitted = smooth.basis
    assert fitted is not None
    cells = _Cells.around(np.array(smooth.ranges))
    for _ in range(_MOST_HALVINGS):
        # The error is greatest between the new knots, and at the old ones, where b has kinks.
        points = np.vstack([cells.corners(), cells.halves().centres, fitted.knot_points])
        exact = fitted(points)
        moved = interpolating(cells.centres, fitted(cells.centres))
        missed = yardstick.size(moved(points) - exact) > yardstick.allowed(exact)
        if not missed.any():
            return moved
        cells = cells.refined(cells.holding(points[missed]))
        if len(cells.widths) > _MOST_CELLS:
            break
    raise GlmkitError(
        f"{smooth.label} cannot be stored without its data: no grid of {_MOST_CELLS:,} knots comes "
        "within 0.01 standard errors of it. Fit it with knots= of your own, or a smaller k."
    )


def without_data_knots(design: SmoothDesign, coefficients: Array, root: Array) -> list[Smooth]:
    """The smooths as a file may hold them. `root` is F, where the covariance is F F'."""
    terms = {smooth.term for smooth in design.smooths if smooth.knots_are_data}
    smooths = []
    for smooth, place in zip(design.smooths, design.places, strict=True):
        if smooth.knots_are_data:
            conditional = _conditional_root(root, place)
            share = _TOLERANCE / len(terms)  # the errors of several terms can add up
            yardstick = _Yardstick(coefficients[place], root[place], conditional, share)
            smooth = replace(smooth, basis=_on_grid(smooth, yardstick), knots_are_data=False)
        smooths.append(smooth)
    return smooths
