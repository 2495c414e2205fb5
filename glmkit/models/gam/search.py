"""The search for smoothness: Newton's method on rho = log lambda (Wood 2011, JRSS B 73, 3)."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.passes import Steps, together
from glmkit.engine.steps import halvings, solve_by_sizes
from glmkit.models.gam.criteria import Criterion, Derivatives
from glmkit.models.gam.penalised import (
    Deviance,
    ExactDeviance,
    Iterate,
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
_IN_TAIL = 0.02  # a gradient below this may be that of a lambda on its way to infinity
_LIKE_EXPONENTIAL = 0.1  # how nearly the curvature must then be minus the gradient
_STRAIGHT, _CURVED = 10.0, (-2.0, 0.0, 2.0)  # distances of rho from its start
_WORKING_SETTLED = 1e-6  # a round's gain, relative to the deviance


@dataclass(frozen=True, eq=False)
class Penalties:
    """The diagonals of the penalties whose lambda is to be estimated, and of the others' sum."""

    free: Array  # smooths by coefficients
    given: Array  # coefficients

    def fit(self, deviance: Deviance, rho: Array, start: Array) -> Steps[PenalisedFit | None]:
        ridges = np.exp(rho)[:, None] * self.free
        ridge = self.given + ridges.sum(axis=0)
        at = yield from deviance.minimum(ridge, start)
        return None if at is None else PenalisedFit(at, ridge, ridges)


class Found(NamedTuple):
    rho: Array
    fit: PenalisedFit
    derivatives: Derivatives
    steps: int
    converged: bool


def _newton_step(derivatives: Derivatives, is_free: Array) -> Array:
    """Downhill, whatever the curvature. A lambda on its way to infinity strides out."""
    size = len(derivatives.gradient)
    gradient, hessian = derivatives.gradient, derivatives.hessian[:size, :size]
    if len(derivatives.hessian) > size:  # log phi stays at its best, so take its Schur complement
        *across, of_scale = derivatives.hessian[-1]
        hessian = hessian - np.outer(across, across) / of_scale
    step = np.zeros(size)
    among_free = hessian[np.ix_(is_free, is_free)]
    step[is_free] = -solve_by_sizes(among_free, gradient[is_free], _LEAST_CURVATURE)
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

    def _line_search(
        self, deviance: Deviance, rho: Array, fit: PenalisedFit, step: Array
    ) -> Steps[tuple[Array, PenalisedFit] | None]:
        value = self.criterion.value(fit)
        for share in halvings(_MOST_HALVINGS):
            move = share * step
            # beta decays as exp(-rho), so a rise of d moves it by (1 - exp(-d)) beta_j and not by
            # d beta_j. A fall counts as 1 at most.
            damped = np.where(move > 0, -np.expm1(-move), move.clip(min=-1))
            start = fit.at.coefficients + damped @ fit.d_beta
            trial = yield from self.penalties.fit(deviance, rho + move, start)
            if trial and self.criterion.value(trial) <= value + _ROUNDING * (abs(value) + 1):
                return rho + move, trial
        return None

    def minimise(self, deviance: Deviance, rho: Array, start: Array) -> Steps[Found | None]:
        """To the nearest minimum. None if there is no valid fit at the start.

        A rho takes no part in a step once the criterion is flat in it, or it has gone out of reach.
        The search has converged when one of these holds:

        1. The decrement of Newton's step is below the tolerance.
        2. No length of the step gains, and the decrement is good enough.
        3. The deviance is exactly zero, so that the derivatives are not finite.
        """
        fit = yield from self.penalties.fit(deviance, rho, start)
        if fit is None:
            return None
        if not len(rho):
            return Found(rho, fit, Derivatives(rho, np.zeros((0, 0))), 0, True)
        while np.isposinf(self.criterion.value(fit)) and (rho - self.origin).max() < _REACH:
            rho = rho + 1  # GCV is defined only for fits that are smooth enough
            fit = (yield from self.penalties.fit(deviance, rho, fit.at.coefficients)) or fit
        for steps in range(_MOST_STEPS):
            derivatives = yield from self.criterion.derivatives(fit, deviance)
            if not np.isfinite(derivatives.hessian).all():
                return Found(rho, fit, derivatives, steps, not fit.at.deviance)
            # Out of reach of the origin, with downhill leading further out.
            is_far = np.sign(derivatives.gradient) * (self.origin - rho) > _REACH
            is_free = (np.abs(derivatives.gradient) > _FLAT) & ~is_far
            step = _newton_step(derivatives, is_free)
            decrement = -step @ derivatives.gradient
            if decrement < _CONVERGED:
                return Found(rho, fit, derivatives, steps, True)
            reached = yield from self._line_search(deviance, rho, fit, step)
            if reached is None:
                break
            rho, fit = reached
        return Found(rho, fit, derivatives, steps, bool(decrement < _GOOD_ENOUGH))

    def _probes(self, rho: Array) -> Iterator[Array]:
        """For each smooth in turn: some curves if it came out straight, and else a line."""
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

    def by_working_models(self, deviance: ExactDeviance, at: Iterate) -> Steps[tuple[Array, Array]]:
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
            reached = yield from deviance.iterate_at(found.fit.at.coefficients)
            if reached is None or reached.deviance + penalty > before:
                break
            rho, at = found.rho, reached
        return rho, at.coefficients
