"""The search for smoothness: Newton's method on rho = log lambda."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.passes import Steps, together
from glmkit.models.gam.criteria import Criterion, Slopes
from glmkit.models.gam.penalised import (
    Deviance,
    ExactDeviance,
    Expansion,
    PenalisedFit,
    QuadraticDeviance,
)

_MOST_STEPS, _MOST_HALVINGS, _MOST_WORKING_ROUNDS = 100, 12, 10
_LONGEST_STEP = 5.0
_REACH = 35.0  # of rho from its start, either way
_FLAT = 1e-7  # a gradient, in units of the log likelihood
_CONVERGED, _GOOD_ENOUGH = 1e-10, 1e-4  # decrements: the second where no step can be seen to gain
_ROUNDING = 1e-13  # of the criterion, relative to its size
_LEAST_CURVATURE = 1e-9
_IN_TAIL, _LIKE_EXPONENTIAL = 0.02, 0.1
_STRAIGHT, _CURVED = 10.0, (-2.0, 0.0, 2.0)  # distances of rho from its start
_WORKING_SETTLED = 1e-6  # a round's gain, relative to the deviance


@dataclass(frozen=True, eq=False)
class Penalties:
    """The diagonals of the penalties whose lambda is to be estimated, and of the others' sum."""

    free: Array
    given: Array

    def fit(self, deviance: Deviance, rho: Array, start: Array) -> Steps[PenalisedFit | None]:
        ridges = np.exp(rho)[:, None] * self.free
        ridge = self.given + ridges.sum(axis=0)
        at = yield from deviance.minimum(ridge, start)
        return None if at is None else PenalisedFit(at, ridge, ridges)


class Found(NamedTuple):
    rho: Array
    fit: PenalisedFit
    slopes: Slopes
    steps: int
    converged: bool


def _newton_step(slopes: Slopes, is_free: Array) -> Array:
    """Downhill, whatever the curvature. A lambda on its way to infinity strides out."""
    size = len(slopes.gradient)
    gradient, hessian = slopes.gradient, slopes.hessian[:size, :size]
    if len(slopes.hessian) > size:  # the scale is at its best throughout
        hessian = (
            hessian
            - np.outer(slopes.hessian[-1, :-1], slopes.hessian[-1, :-1]) / slopes.hessian[-1, -1]
        )
    curvatures, axes = np.linalg.eigh(hessian[np.ix_(is_free, is_free)])
    step = np.zeros(size)
    step[is_free] = -axes @ (
        axes.T @ gradient[is_free] / np.abs(curvatures).clip(min=_LEAST_CURVATURE)
    )
    step *= _LONGEST_STEP / max(np.abs(step).max(), _LONGEST_STEP)
    # Far out the criterion is a + b exp(-rho), along which Newton's steps are of 1 for ever.
    is_exponential = np.abs(np.diagonal(hessian) / gradient + 1) < _LIKE_EXPONENTIAL
    in_tail = is_free & is_exponential & (gradient < 0) & (gradient > -_IN_TAIL)
    return np.where(in_tail, _LONGEST_STEP, step)


@dataclass(frozen=True, eq=False)
class Search:
    criterion: Criterion
    penalties: Penalties
    origin: Array  # the rho that it starts from

    def _along(
        self, deviance: Deviance, rho: Array, fit: PenalisedFit, step: Array
    ) -> Steps[tuple[Array, PenalisedFit] | None]:
        value = self.criterion.value(fit)
        for _ in range(_MOST_HALVINGS):
            # A coefficient shrinks as 1 / lambda at most, so its tangent would overshoot.
            start = (
                fit.at.coefficients
                + np.where(step > 0, -np.expm1(-step), step.clip(min=-1)) @ fit.moves
            )
            trial = yield from self.penalties.fit(deviance, rho + step, start)
            if trial and self.criterion.value(trial) <= value + _ROUNDING * (abs(value) + 1):
                return rho + step, trial
            step = step / 2
        return None

    def minimise(self, deviance: Deviance, rho: Array, start: Array) -> Steps[Found | None]:
        fit = yield from self.penalties.fit(deviance, rho, start)
        if fit is None:
            return None
        if not len(rho):
            return Found(rho, fit, Slopes(rho, np.zeros((0, 0))), 0, True)
        for steps in range(_MOST_STEPS):
            slopes = yield from self.criterion.slopes(fit, deviance)
            if not np.isfinite(slopes.hessian).all():
                return Found(rho, fit, slopes, steps, not fit.at.deviance)
            is_far = np.sign(slopes.gradient) * (self.origin - rho) > _REACH
            is_free = (np.abs(slopes.gradient) > _FLAT) & ~is_far
            step = _newton_step(slopes, is_free)
            decrement = -step @ slopes.gradient
            if decrement < _CONVERGED:
                return Found(rho, fit, slopes, steps, True)
            reached = yield from self._along(deviance, rho, fit, step)
            if reached is None:
                break
            rho, fit = reached
        return Found(rho, fit, slopes, steps, bool(decrement < _GOOD_ENOUGH))

    def _probes(self, rho: Array) -> Iterator[Array]:
        for j, distance in enumerate(rho - self.origin):
            for place in _CURVED if distance > _STRAIGHT else (2 * _STRAIGHT,):
                yield np.where(np.arange(len(rho)) == j, self.origin + place, rho)

    def lowest(self, deviance: Deviance, rho: Array, start: Array) -> Steps[Found | None]:
        """A straight line is often a local minimum, so each smooth also tries the other side."""
        found = yield from self.minimise(deviance, rho, start)
        if found is None:
            return None
        probes = list(self._probes(found.rho))
        start = found.fit.at.coefficients
        fits = yield from together(self.penalties.fit(deviance, rho, start) for rho in probes)
        least = self.criterion.value(found.fit) - _GOOD_ENOUGH
        for rho, fit in zip(probes, fits, strict=True):
            if fit and self.criterion.value(fit) < least:
                found = (yield from self.minimise(deviance, rho, fit.at.coefficients)) or found
                least = self.criterion.value(found.fit) - _GOOD_ENOUGH
        return found

    def by_working_models(
        self, deviance: ExactDeviance, at: Expansion
    ) -> Steps[tuple[Array, Array]]:
        """A start for many rows: minimise on the quadratic about the fit, once for each pass."""
        rho = self.origin
        for _ in range(_MOST_WORKING_ROUNDS):
            found = yield from self.lowest(QuadraticDeviance(at), self.origin, at.coefficients)
            if found is None:
                break
            before = at.deviance + found.fit.ridge @ at.coefficients**2
            penalty = found.fit.ridge @ found.fit.at.coefficients**2
            if before - found.fit.at.deviance - penalty < _WORKING_SETTLED * before:
                return found.rho, found.fit.at.coefficients
            reached = yield from deviance.expansion(found.fit.at.coefficients)
            if reached is None or reached.deviance + penalty > before:
                break
            rho, at = found.rho, reached
        return rho, at.coefficients
