"""The minimum of the criterion, and the estimates in the units of the data."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.engine.blas import single_threaded_blas
from glmkit.engine.mixed.descent import minimise
from glmkit.engine.mixed.modes import Linearised, conditional_mode
from glmkit.engine.mixed.objective import NO_WORSE, CriterionValue, OfTheta, root_of_inverse
from glmkit.engine.separation import carried_to_limit
from glmkit.models.grouped.effects import RandomTerm
from glmkit.models.grouped.errors import EffectErrors
from glmkit.models.mixed.condensing import condensed
from glmkit.models.mixed.criteria import FamilyCriterion, LaplaceCriterion, NormalCriterion
from glmkit.models.mixed.problem import MixedProblem
from glmkit.models.mixed.shape import WithShape

_FIRST_SPREAD, _SECOND_SPREAD = 0.7, 3.0
_HESSIAN_BELOW_ROWS, _HESSIAN_BELOW_PARAMETERS = 10_000, 20  # lme4's rule
_NEARLY_POISSON = 1e4  # a shape, as a multiple of the mean count


@dataclass(frozen=True, eq=False)
class Minimum:
    problem: MixedProblem
    objective: OfTheta
    x: Array
    converged: bool

    @cached_property
    def _snapped(self) -> tuple[list[Array], CriterionValue]:
        best = self.objective.evaluated(self.x)
        if best is None:
            raise GlmkitError(
                "The fit found no valid means, or fits every row exactly. Check the response, and "
                "use the family's default link."
            )
        return self.objective.snapped(self.x, best)

    @property
    def factors(self) -> list[Array]:
        return self._snapped[0]

    @property
    def evaluation(self) -> CriterionValue:
        return self._snapped[1]

    @property
    def is_singular(self) -> bool:
        return not all(factor.any(axis=0).all() for factor in self.factors)

    @property
    def sigma(self) -> float:
        criterion = self.objective.criterion
        if not isinstance(criterion, NormalCriterion):
            return 1.0
        return float(np.sqrt(self.evaluation.mode.misfit / criterion.df))

    def random_terms(self) -> list[RandomTerm]:
        found = self.evaluation
        return self.problem.random.random_terms(
            self.factors, found.mode.u, found.equations.factor, self.sigma
        )

    def coefficients(self, rows: RowsInMemory) -> Array:
        problem, separation = self.problem, self.problem.pooled.separation
        centred = problem.in_units(self.evaluation.mode.beta)
        if separation:
            start = separation.problem.centre(problem.fixed.raw(centred))
            return separation.problem.raw(rows.run(carried_to_limit(separation, start)))
        return problem.fixed.raw(centred)

    @property
    def effects(self) -> Array:
        """RX beta for each column of the design, whose squares anova() adds up."""
        rx = np.linalg.cholesky(self.evaluation.equations.information).T
        return self.problem.fixed.widened(rx @ self.evaluation.mode.beta)

    def as_coefficients(self, beta: Array) -> Array:
        """Rows that belong to the orthonormal columns, as rows for the design's own."""
        return self.problem.fixed.raw(self.problem.in_units(beta))

    @cached_property
    def _rx_root(self) -> Array:
        information = self.evaluation.equations.information
        return self.sigma * np.linalg.cholesky(np.linalg.inv(information))

    def root_given_theta(self) -> Array:
        return self.as_coefficients(self._rx_root)

    def covariance_root(self) -> Array:
        """From the Hessian in theta and beta where lme4 takes it, and else from RX."""
        criterion, size = self.objective.criterion, len(self._rx_root)
        rows = len(self.problem.rows.y)
        is_small = rows < _HESSIAN_BELOW_ROWS and len(self.x) < _HESSIAN_BELOW_PARAMETERS
        searched_beta = isinstance(criterion, LaplaceCriterion) and criterion.points
        if searched_beta and is_small and not self.is_singular and size:
            # The criterion is -2 log likelihood, so the covariance is twice its inverse Hessian.
            hessian = self.objective.hessian(self.x)
            if np.isfinite(hessian).all() and np.linalg.eigvalsh(hessian)[0] > 0:
                covariance = 2 * np.linalg.inv(hessian)[-size:, -size:]
                return self.as_coefficients(np.linalg.cholesky(covariance))
        return self.root_given_theta()

    def joint_root(self) -> Array:
        """For beta and each Sigma, from Laplace's criterion if the fit's own has no beta in it."""
        objective, x = self.objective, self.x
        assert isinstance(objective.criterion, LaplaceCriterion)
        with single_threaded_blas():
            if not objective.criterion.points:
                x = np.append(x, self.evaluation.mode.beta)
                objective = OfTheta(replace(objective.criterion, points=1))
            root = root_of_inverse(objective.hessian(x))
        of_beta = root[len(x) - len(self._rx_root) :]
        of_sigmas = self.problem.random.covariance_moves(objective, x, root)
        return np.vstack([self.as_coefficients(of_beta), of_sigmas])

    def effect_errors(self) -> EffectErrors:
        """As in lme4, theta is held, and the modes move with beta by -B."""
        equations, random = self.evaluation.equations, self.problem.random
        moves = random.by_term(self.factors, -equations.absorbed @ self._rx_root)
        factors = [self.sigma * factor for factor in random.in_units(self.factors)]
        return EffectErrors(equations.factor, factors, moves, self.root_given_theta())

    def leverages(self) -> Array:
        """w a'P^-1 a, for each row a of [U X], where P is the information about u and beta."""
        rows = self.problem.rows
        w = rows.weights if rows.family.is_normal else self.evaluation.equations.w
        _, h = Linearised(rows, rows.u_rows(self.factors), w, with_beta=True).row_solutions()
        found = np.zeros(len(self.problem.used))
        found[self.problem.used] = w * h
        return found


def criterion_for(problem: MixedProblem, is_restricted: bool, points: int) -> FamilyCriterion:
    rows = problem.rows
    if rows.family.is_normal:
        df, constant = len(rows.y), -np.log(rows.weights).sum()
        if is_restricted:
            df -= len(problem.triangle)
            constant += 2 * np.log(np.diagonal(problem.triangle)).sum()
        return NormalCriterion(condensed(rows), is_restricted, df, constant)
    constant = problem.constant if np.isfinite(problem.constant) else 0.0
    return LaplaceCriterion(rows, points, constant, problem.start, np.zeros(rows.structure.size))


def _start(criterion: FamilyCriterion, spread: float) -> Array:
    objective, rows = OfTheta(criterion), criterion.rows
    if rows.family.is_normal:  # where Lambda is relative to the error of a row of weight 1
        spread /= np.sqrt(rows.weights.mean())
    factors = [spread * np.eye(slots.stop - slots.start) for slots in rows.structure.slots]
    if not (isinstance(criterion, LaplaceCriterion) and criterion.points):
        return objective.packed(factors, np.zeros(0))
    joint = conditional_mode(
        rows, rows.u_rows(factors), np.zeros(rows.structure.size), criterion.beta, with_beta=True
    )
    return objective.packed(factors, joint.beta if joint else criterion.beta)


def minimum_of(problem: MixedProblem, criterion: FamilyCriterion) -> Minimum:
    """A singular minimum may be a local one, so the search is then made from further out too."""
    objective = OfTheta(criterion)
    first, converged = minimise(objective, _start(criterion, _FIRST_SPREAD))
    minimum = Minimum(problem, objective, first.x, converged)
    if converged and not minimum.is_singular:
        return minimum
    second, converged = minimise(objective, _start(criterion, _SECOND_SPREAD))
    is_lower = second.value < first.value - NO_WORSE
    return Minimum(problem, objective, second.x, converged) if is_lower else minimum


def with_best_shape(poisson: Minimum) -> tuple[Minimum, float]:
    """From the Poisson fit, which stands if the shape is infinite."""
    criterion = poisson.objective.criterion
    assert isinstance(criterion, LaplaceCriterion)
    objective = WithShape(criterion)
    far = np.log(_NEARLY_POISSON * max(criterion.rows.y.mean(), 1))
    if objective.at_shape(far)(poisson.x).value >= poisson.objective(poisson.x).value:
        return poisson, np.inf
    iterate, converged = minimise(objective, np.append(1.0, _start(criterion, _FIRST_SPREAD)))
    log_shape = iterate.x[0]
    minimum = Minimum(poisson.problem, objective.at_shape(log_shape), iterate.x[1:], converged)
    return minimum, float(np.exp(log_shape))
