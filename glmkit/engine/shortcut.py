"""Refits of a large model from its own information matrix, with no further X'WX.

With many rows the log likelihood is nearly quadratic, so the parent model says almost exactly
where a submodel's maximum lies. A pass or two for the score closes the gap.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.bfgs import Descent, bfgs
from glmkit.engine.conditioning import normal_equations
from glmkit.engine.irls import deviance_and_score, weigh
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem
from glmkit.engine.triangles import cholesky, inverse_triangle

# The last decrement is added in, and is itself known to a few parts in a hundred. So it need only
# be this share of the rise in deviance, or of a small rise in units of the dispersion.
_SHARE_OF_RISE, _SMALL_RISE = 1e-7, 1e-2
_MOST_EVALUATIONS = 12


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The deviance near a parent fit, over all columns of a design, in centred coordinates."""

    problem: Problem
    at: Array
    deviance: float
    score: Array
    information: Array
    scale: float

    def _for(self, problem: Problem) -> tuple[Array, Array, Array]:
        """The centre, score and information in another problem's coordinates."""
        if problem.centred == self.problem.centred:
            return self.at, self.score, self.information
        change = self.problem.centre(np.eye(len(self.at)))
        information = change.T @ self.information @ change
        return self.problem.raw(self.at), change.T @ self.score, information

    def covariance(self, problem: Problem) -> Array | None:
        """The inverse information of a problem's free columns, if it is well conditioned."""
        triangle = cholesky(self._for(problem)[2][np.ix_(problem.columns, problem.columns)])
        if triangle is None:
            return None
        factor = inverse_triangle(triangle)
        return factor @ factor.T

    def guess(self, problem: Problem, covariance: Array, after: Array | None) -> Array:
        """Where this quadratic has a problem's maximum, if moved to a neighbour's coefficients."""
        at, score, information = self._for(problem)
        if after is not None:
            at, score = problem.centre(after), np.zeros(len(score))
        start = problem.held.copy()
        start[problem.columns] = at[problem.columns]
        pull = (score - information @ (start - at))[problem.columns]
        return problem.moved(start, covariance @ pull)

    def refit(self, problem: Problem, after: Array | None) -> Steps[Descent | None]:
        """A submodel's maximum, or None if it needs the full fit."""
        covariance = self.covariance(problem) if len(problem.columns) else None
        if covariance is None:
            return None
        family, clamped = problem.family, False

        def evaluate(at: Array) -> Steps[tuple[float, Array]]:
            nonlocal clamped
            deviance, eta, score = yield from deviance_and_score(problem, at)
            clamped = family.link_function.clamps(eta.ends)
            return deviance if family.allows(eta) else np.inf, score

        def tolerance(deviance: float) -> float:
            return _SHARE_OF_RISE * max(abs(deviance - self.deviance), _SMALL_RISE * self.scale)

        start = self.guess(problem, covariance, after)
        found = yield from bfgs(problem, evaluate, start, covariance, tolerance, _MOST_EVALUATIONS)
        return found if found.converged and not clamped else None


def quadratic(problem: Problem, raw: Array, scale: float) -> Steps[Quadratic]:
    """Expand the deviance of a problem, all of whose columns are free, about a parent's fit."""
    at = problem.centre(raw)
    equations = yield from normal_equations(problem, partial(weigh, problem, at))
    deviance, _ = equations.summary
    return Quadratic(problem, at, deviance, equations.score, equations.gram, scale)
