"""Profile-likelihood intervals for the standard deviations, the correlations and beta.

A term's covariance is written by a Cholesky factor of its columns in an order that puts the
profiled ones first. The standard deviation or the correlation is then one coordinate, to be held.
"""

from __future__ import annotations

from dataclasses import replace
from typing import Any, cast

import numpy as np

from glmkit.data.memory import RowsInMemory
from glmkit.engine.mixed.descent import Objective
from glmkit.engine.mixed.objective import OfTheta
from glmkit.model.parameters import Parameters
from glmkit.model.submodels import STEPS_FROM_STOP
from glmkit.models.grouped.held_spread import HeldSpread
from glmkit.models.grouped.profile import (
    Held,
    Line,
    Profiled,
    least_of,
    line_of_spread,
    off_zero,
)
from glmkit.models.mixed.criteria import FamilyCriterion, NormalCriterion
from glmkit.models.mixed.estimation import Minimum, criterion_for, minimum_of
from glmkit.models.mixed.problem import MixedProblem


class MixedProfiles:
    def __init__(self, minimum: Minimum) -> None:
        """Of a fit by maximum likelihood."""
        self.minimum, self.problem, self.objective = minimum, minimum.problem, minimum.objective
        self.criterion = minimum.objective.criterion
        self.is_normal = isinstance(self.criterion, NormalCriterion)
        factors, self.others = self.objective.unpacked(minimum.x)
        self.factors = off_zero(factors)

    def _of_coefficient(self, column: int) -> Line:
        """The columns are turned so that the held combination is one, which joins the offset."""
        problem, rows = self.problem, cast(FamilyCriterion, self.criterion).rows
        combination = problem.fixed.raw(problem.in_units(np.eye(rows.x.shape[1])))[column]
        rest = np.linalg.qr(combination[:, None], mode="complete")[0][:, 1:]
        mode = self.minimum.evaluation.mode
        along = np.linalg.solve(self.minimum.evaluation.equations.information, combination)
        estimate = combination @ mode.beta
        variance = combination @ along
        x = rows.x @ rest

        def objective(value: float) -> Objective:
            beta = mode.beta + (value - estimate) * along / variance
            held = replace(rows, x=x, offset=rows.offset + rows.x @ beta)
            restart = {} if self.is_normal else {"beta": np.zeros(x.shape[1])}
            return OfTheta(replace(cast(Any, self.criterion), rows=held, **restart))

        start = self.objective.packed(self.factors, np.zeros(len(self.others[1:])))
        return Line(
            least_of(objective, start), estimate, 2 * self.minimum.sigma * np.sqrt(variance)
        )

    def _of_sigma(self) -> Line:
        def objective(value: float) -> Objective:
            return Held(self.criterion, lambda x: (self.objective.unpacked(x)[0], np.log([value])))

        sigma = self.minimum.sigma
        start = self.objective.packed(self.factors, np.zeros(0))
        return Line(
            least_of(objective, start),
            sigma,
            sigma * min(np.sqrt(2 / len(self.problem.rows.y)), 0.3),
            (sigma * 1e-6, np.inf),
        )

    def _of_spread(self, term: int, own: tuple[int, ...]) -> Line:
        sigma = self.minimum.sigma if self.is_normal else None
        spread = HeldSpread(self.minimum, self.problem.random.triangles[term], term, own, sigma)
        return line_of_spread(spread, self.factors, self.others)

    def of_infinite(
        self, rows: RowsInMemory, parameters: Parameters, target: Profiled, cutoff: float
    ) -> list[float]:
        """The separated rows come back into the fit, so each value is a problem of its own."""
        column = cast(int, target.column)
        points = getattr(self.criterion, "points", 1)
        limit, stop = parameters.infinite[column], parameters.values[column]
        if np.isnan(limit):
            return [-np.inf, np.inf]

        def least(value: float) -> float:
            problem = MixedProblem.of(
                rows, self.problem.pooled.problem.family.clamped(), (column, value)
            )
            return minimum_of(problem, criterion_for(problem, False, points)).evaluation.value

        line = Line(least, stop, abs(stop) / STEPS_FROM_STOP)
        return sorted(
            [limit, line.end(self.minimum.evaluation.value, -int(np.sign(limit)), cutoff)]
        )

    def interval(self, target: Profiled, cutoff: float) -> list[float]:
        if target.column is not None:
            line = self._of_coefficient(target.column)
        elif target.term is not None:
            line = self._of_spread(target.term, target.own)
        else:
            line = self._of_sigma()
        return [line.end(self.minimum.evaluation.value, sign, cutoff) for sign in (-1, 1)]
