"""Refits of a large model from its own information matrix, with no further X'WX.

With many rows the log likelihood is nearly quadratic, so the parent model says almost exactly
where a submodel's maximum lies. A pass or two for the score closes the gap.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.irls import deviance_and_score, weigh
from glmkit.engine.least_squares import cholesky, normal_equations
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem, inverse_triangle
from glmkit.engine.quasi_newton import descend


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The deviance near a parent fit, over all columns of a design, in working coordinates."""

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
        change = self.problem.working(np.eye(len(self.at)))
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
            at, score = problem.working(after), 0 * score
        start = problem.held.copy()
        start[problem.columns] = at[problem.columns]
        pull = (score - information @ (start - at))[problem.columns]
        return problem.moved(start, covariance @ pull)

    def refit(
        self, problem: Problem, covariance: Array, start: Array
    ) -> Steps[tuple[Array, float] | None]:
        """A submodel's working coefficients and deviance, or None if it needs the full fit."""
        family, suspect = problem.family, [False]

        def evaluate(at: Array) -> Steps[tuple[float, Array]]:
            deviance, eta, score = yield from deviance_and_score(problem, at)
            suspect[:] = [family.link_function.clamps(eta.ends)]
            return deviance if family.allows(eta) else np.inf, score

        def tolerance(deviance: float) -> float:
            # The last decrement is itself known to a few parts in a hundred.
            return 1e-7 * max(abs(deviance - self.deviance), 1e-2 * self.scale)

        found = yield from descend(problem, evaluate, start, covariance, tolerance, 12)
        return None if found is None or any(suspect) else found[:2]


def quadratic(problem: Problem, raw: Array, scale: float) -> Steps[Quadratic]:
    """Expand the deviance of a problem, all of whose columns are free, about a parent's fit."""
    at = problem.working(raw)
    (deviance, _), score, gram = yield from normal_equations(problem, partial(weigh, problem, at))
    return Quadratic(problem, at, deviance, score, gram, scale)
