"""The minimum of the criterion, and the estimates in the units of the data."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.engine.separation import carried_to_limit
from glmkit.engine.triangles import solve
from glmkit.models.mixed.criteria import (
    CriterionValue,
    LaplaceCriterion,
    MixedCriterion,
    NormalCriterion,
)
from glmkit.models.mixed.descent import minimise
from glmkit.models.mixed.effects import RandomTerm
from glmkit.models.mixed.modes import conditional_mode
from glmkit.models.mixed.objectives import OfTheta, WithShape
from glmkit.models.mixed.problem import MixedProblem

_FIRST_SPREAD, _SECOND_SPREAD = 0.7, 3.0
_NEARLY_SINGULAR, _NO_WORSE = 1e-2, 1e-8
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
        """With the spreads that are zero but for the search's last digits set to exactly that."""
        criterion = self.objective.criterion
        factors, others = self.objective.unpacked(self.x)
        best = criterion.at(factors, others)
        if best is None:
            raise GlmkitError(
                "The fit found no valid means, or fits every row exactly. Check the response, and "
                "use the family's default link."
            )
        for term, factor in enumerate(factors):
            axes, spreads, _ = np.linalg.svd(factor)
            for rank in range(np.sum(spreads > _NEARLY_SINGULAR), len(spreads)):
                trial = list(factors)
                trial[term] = axes * np.where(np.arange(len(spreads)) < rank, spreads, 0)
                found = criterion.at(trial, others)
                if found and found.value < best.value + _NO_WORSE:
                    factors, best = trial, found
                    break
        return factors, best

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

    def _random_term(self, j: int) -> RandomTerm:
        """In the data's units, where Z = Q R makes Lambda into R^-1 Lambda.

        A group's effects are then b = Lambda u, with variance sigma^2 Lambda M^-1 Lambda'.
        """
        problem, mode, unitless = self.problem, self.evaluation.mode, self.factors[j]
        factor = solve(problem.term_triangles[j], unitless)
        u = mode.u[problem.rows.structure.spans[j]].reshape(len(factor), -1)  # columns by groups
        modes = u.T @ factor.T + 0.0  # adding zero turns -0 into 0, here and below
        variances = np.einsum(
            "aj,jkg,ak->ga", factor, mode.expected.factor.within_groups(j), factor
        )
        deviations = self.sigma * np.sqrt(variances.clip(min=0))
        # The lower triangle L with L L' = Lambda Lambda', which lme4 reports.
        lower = np.linalg.qr(factor.T, mode="r").T
        lower = lower * np.where(np.diagonal(lower) < 0, -1, 1) + 0.0
        is_whole = unitless.any(axis=0).all()
        least_spread = float(np.linalg.svd(unitless, compute_uv=False)[-1]) if is_whole else 0.0
        term = problem.terms[j]
        return RandomTerm(
            term.part, term.grouping, term.columns, lower, least_spread, modes, deviations
        )

    def random_terms(self) -> list[RandomTerm]:
        return [self._random_term(j) for j in range(len(self.factors))]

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
        mode = self.evaluation.mode
        return self.problem.fixed.widened(
            np.linalg.cholesky(mode.expected.information).T @ mode.beta
        )

    def covariance_root(self) -> Array:
        """From the Hessian in theta and beta where lme4 takes it, and else from RX."""
        information, problem = self.evaluation.mode.expected.information, self.problem
        covariance = self.sigma**2 * np.linalg.inv(information)
        criterion = self.objective.criterion
        is_small = (
            len(problem.rows.y) < _HESSIAN_BELOW_ROWS and len(self.x) < _HESSIAN_BELOW_PARAMETERS
        )
        searched_beta = isinstance(criterion, LaplaceCriterion) and criterion.points
        if searched_beta and is_small and not self.is_singular and len(information):
            # The criterion is -2 log likelihood, so the covariance is twice its inverse Hessian.
            hessian = self.objective.hessian(self.x)
            if np.isfinite(hessian).all() and np.linalg.eigvalsh(hessian)[0] > 0:
                covariance = 2 * np.linalg.inv(hessian)[-len(information) :, -len(information) :]
        return problem.fixed.raw(problem.in_units(np.linalg.cholesky(covariance)))


def criterion_for(problem: MixedProblem, is_restricted: bool, points: int) -> MixedCriterion:
    rows = problem.rows
    if rows.family.is_normal:
        return NormalCriterion(rows, is_restricted, 2 * np.log(np.diagonal(problem.triangle)).sum())
    constant = problem.constant if np.isfinite(problem.constant) else 0.0
    return LaplaceCriterion(rows, points, constant, problem.start, np.zeros(rows.structure.size))


def _start(objective: OfTheta, spread: float) -> Array:
    criterion = objective.criterion
    rows = criterion.rows
    if rows.family.is_normal:  # where Lambda is relative to the error of a row of weight 1
        spread /= np.sqrt(rows.weights.mean())
    factors = [spread * np.eye(slots.stop - slots.start) for slots in rows.structure.slots]
    if not (isinstance(criterion, LaplaceCriterion) and criterion.points):
        return objective.packed(factors, np.zeros(0))
    joint = conditional_mode(
        rows, rows.u_rows(factors), np.zeros(rows.structure.size), criterion.beta, with_beta=True
    )
    return objective.packed(factors, joint.beta if joint else criterion.beta)


def minimum_of(problem: MixedProblem, criterion: MixedCriterion) -> Minimum:
    """A singular minimum may be a local one, so the search is then made from further out too."""
    objective = OfTheta(criterion)
    first, converged = minimise(objective, _start(objective, _FIRST_SPREAD))
    minimum = Minimum(problem, objective, first.x, converged)
    if converged and not minimum.is_singular:
        return minimum
    second, converged = minimise(objective, _start(objective, _SECOND_SPREAD))
    is_lower = second.value < first.value - _NO_WORSE
    return Minimum(problem, objective, second.x, converged) if is_lower else minimum


def with_best_shape(poisson: Minimum) -> tuple[Minimum, float]:
    """From the Poisson fit, which stands if the shape is infinite."""
    criterion = poisson.objective.criterion
    assert isinstance(criterion, LaplaceCriterion)
    objective = WithShape(criterion)
    far = np.log(_NEARLY_POISSON * max(criterion.rows.y.mean(), 1))
    if objective.at_shape(far)(poisson.x).value >= poisson.objective(poisson.x).value:
        return poisson, np.inf
    iterate, converged = minimise(
        objective, np.append(1.0, _start(poisson.objective, _FIRST_SPREAD))
    )
    log_shape = iterate.x[0]
    minimum = Minimum(poisson.problem, objective.at_shape(log_shape), iterate.x[1:], converged)
    return minimum, float(np.exp(log_shape))
