"""The bases of smooths, as functions of their variables, with their penalties.

Thin plate regression splines follow Wood (2003, JRSS B 65, 95), and the cubic ones Wood (2017,
Generalized Additive Models, 5.3). In one variable all of them are cubic splines.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from glmkit.base.types import Array

MOST_KNOTS = 2000
_ALL_EIGENPAIRS_UP_TO = 200  # knots
_KERNEL_ENTRIES_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Curves:
    """Cubic splines, from their values and second derivatives at the knots: a column for each.

    Those that are not cyclic are straight in their first and last stretches, and go on so.
    """

    knots: Array
    values: Array
    bends: Array
    is_cyclic: bool = False

    @property
    def knot_points(self) -> Array:
        return self.knots[:, None]

    def combined(self, columns: Array) -> Curves:
        return replace(self, values=self.values @ columns, bends=self.bends @ columns)

    def __call__(self, points: Array) -> Array:
        x, knots = points[:, 0], self.knots
        if self.is_cyclic:
            x = knots[0] + (x - knots[0]) % np.ptp(knots)
        left = (knots.searchsorted(x) - 1).clip(0, len(knots) - 2)
        width = (knots[left + 1] - knots[left])[:, None]
        b = (x - knots[left])[:, None] / width
        a = 1 - b
        line = a * self.values[left] + b * self.values[left + 1]
        return (
            line
            + ((a**3 - a) * self.bends[left] + (b**3 - b) * self.bends[left + 1]) * width**2 / 6
        )


@dataclass(frozen=True, eq=False)
class Surfaces:
    """sum_k delta_k r_k^2 log(r_k) / 8 pi + a plane, in two variables: a column for each."""

    centre: Array
    knots: Array  # less the centre
    deltas: Array
    planes: Array

    @property
    def knot_points(self) -> Array:
        return self.knots + self.centre

    def combined(self, columns: Array) -> Surfaces:
        return replace(self, deltas=self.deltas @ columns, planes=self.planes @ columns)

    def __call__(self, points: Array) -> Array:
        points = points - self.centre
        chunks = np.array_split(
            points, len(points) * len(self.knots) // _KERNEL_ENTRIES_AT_ONCE + 1
        )
        bumps = np.vstack([_kernel(chunk, self.knots) @ self.deltas for chunk in chunks])
        return bumps + _polynomials(points) @ self.planes


def _kernel(points: Array, knots: Array) -> Array:
    gaps = [np.subtract.outer(x, k) for x, k in zip(points.T, knots.T, strict=True)]
    if len(gaps) == 1:
        return np.abs(gaps[0] * gaps[0] * gaps[0]) / 12
    squares = gaps[0] ** 2 + gaps[1] ** 2
    return special.xlogy(squares, squares) / (16 * np.pi)


def _polynomials(points: Array) -> Array:
    return np.column_stack([np.ones(len(points)), points])


def _largest_eigenpairs(kernel: Array, k: int) -> tuple[Array, Array]:
    """The k largest in size, in order of signed value, downwards."""
    if len(kernel) <= max(_ALL_EIGENPAIRS_UP_TO, 4 * k):
        values, vectors = np.linalg.eigh(kernel)
    else:
        from scipy.sparse.linalg import eigsh

        values, vectors = eigsh(kernel, k, v0=np.random.default_rng(0).random(len(kernel)))
    largest = np.sort(np.argsort(np.abs(values))[-k:])
    largest = largest[np.argsort(-values[largest])]
    return values[largest], vectors[:, largest]


def _with_straight_ends(knots: Array) -> Array:
    return np.concatenate([knots[:1] - np.ptp(knots), knots, knots[-1:] + np.ptp(knots)])


def thin_plate(knots: Array, centre: Array, k: int) -> tuple[Curves | Surfaces, Array]:
    """From the kernel's leading eigenvectors U, those UZ that are orthogonal to the polynomials.

    Z is the leading columns of the QL factorisation of U'T, with the constant last in T. That is
    QR with the rows reversed.
    """
    knots = knots - centre
    polynomials, kernel = _polynomials(knots), _kernel(knots, knots)
    flat = polynomials.shape[1]
    eigenvalues, vectors = _largest_eigenpairs(kernel, k)
    reflections = np.linalg.qr((vectors.T @ polynomials)[::-1], mode="complete")[0]
    wiggly = np.pad(reflections[::-1, ::-1][:, :-flat], ((0, 0), (0, flat)))
    deltas, planes = vectors @ wiggly, np.eye(k)[-flat:]
    penalty = wiggly.T * eigenvalues @ wiggly
    if flat > 2:
        return Surfaces(centre, knots, deltas, planes), penalty

    x = _with_straight_ends(knots[:, 0])
    at_knots = vectors * eigenvalues @ wiggly
    beyond = _kernel(x[[0, -1], None], knots) @ deltas
    values = np.vstack([beyond[:1], at_knots, beyond[1:]]) + _polynomials(x) @ planes
    bends = np.abs(np.subtract.outer(x, x[1:-1])) @ deltas / 2
    bends[[0, 1, -2, -1]] = 0
    return Curves(x + centre, values, bends), penalty


def _natural(knots: Array, values: Array) -> Curves:
    """The natural cubic splines through some columns of values, continued as straight lines."""
    from scipy.interpolate import CubicSpline

    splines = CubicSpline(knots, values, bc_type="natural")
    outward = splines(knots[[0, -1]], 1) * np.ptp(knots)
    values = np.vstack([values[0] - outward[0], values, values[-1] + outward[1]])
    bends = np.pad(splines(knots[1:-1], 2), ((2, 2), (0, 0)))
    return Curves(_with_straight_ends(knots), values, bends)


def interpolating(points: Array, values: Array) -> Curves | Surfaces:
    """The thin plate splines through some columns of values.

    With the kernel E and the polynomials T at the points: E delta + T alpha = values, T'delta = 0.
    """
    if points.shape[1] == 1:
        order = np.argsort(points[:, 0])
        return _natural(points[order, 0], values[order])
    centre = np.median(points, axis=0)
    knots = points - centre
    planar = _polynomials(knots)
    flat = planar.shape[1]
    system = np.block([[_kernel(knots, knots), planar], [planar.T, np.zeros((flat, flat))]])
    solution = np.linalg.solve(system, np.pad(values, ((0, flat), (0, 0))))
    return Surfaces(centre, knots, solution[:-flat], solution[-flat:])


def cubic(knots: Array, is_cyclic: bool) -> tuple[Curves, Array]:
    """Each spline is 1 at one knot and 0 at the others. The penalty is the integral of f''^2."""
    from scipy.interpolate import CubicSpline

    size = len(knots) - is_cyclic
    values = np.eye(size)[np.arange(len(knots)) % size]
    bends = CubicSpline(knots, values, bc_type="periodic" if is_cyclic else "natural")(knots, 2)
    left, right, widths = bends[:-1], bends[1:], np.diff(knots)
    penalty = ((2 * left + right).T * widths @ left + (left + 2 * right).T * widths @ right) / 6
    curves = Curves(knots, values, bends, is_cyclic) if is_cyclic else _natural(knots, values)
    return curves, penalty
