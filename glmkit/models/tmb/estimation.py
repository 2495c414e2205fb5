"""The minimum of the criterion, finite or not, and the errors of all that it estimates."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag, orth

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.engine.joint.limit import Limit, find_limit
from glmkit.engine.mixed.descent import minimise
from glmkit.engine.mixed.objective import CriterionValue, OfTheta, root_of_inverse
from glmkit.models.grouped.effects import EffectsInfo, RandomTerm
from glmkit.models.grouped.errors import EffectErrors
from glmkit.models.grouped.setup import lower_factor
from glmkit.models.tmb.criterion import TmbCriterion
from glmkit.models.tmb.likelihood import COND, DISP, ZI
from glmkit.models.tmb.problem import TmbProblem

_FIRST_SPREAD, _SECOND_SPREAD, _SMALL_SPREAD = 0.5, 1.5, 0.01
_STEEP, _MOST_SLOPES = (2.0, -2.0), 3  # of the log dispersion, by a predictor's standard deviation
_SAME_PEAK = 1e-6  # a difference of criteria
_MOST_ROWS_TO_RETRY = 20_000
_STEP = 1e-4  # of a central difference
_INVOLVED = 1e-3  # a coefficient's share in a direction


@dataclass(frozen=True, eq=False)
class Optimum:
    problem: TmbProblem
    objective: OfTheta
    x: Array  # with any spread that is as good as zero at exactly that
    found: CriterionValue
    others: Array  # of all the equations, even where the mode has the mean's
    converged: bool
    limit: Limit | None = None
    in_mode: Array | None = None  # under REML: the directions of the mean's coefficients there

    @property
    def factors(self) -> list[Array]:
        return self.objective.unpacked(self.x)[0]

    @property
    def is_singular(self) -> bool:
        return any(np.linalg.matrix_rank(factor) < len(factor) for factor in self.factors)

    @property
    def fixed_directions(self) -> Array:
        """Of `others`: all, but for those that run to a limit."""
        return np.eye(len(self.others)) if self.limit is None else self.limit.fixed

    def random_terms(self) -> list[RandomTerm]:
        found = self.found
        return self.problem.random.random_terms(
            self.factors, found.mode.u, found.equations.factor, 1.0
        )


def _snapped(
    problem: TmbProblem, objective: OfTheta, x: Array, converged: bool, **rule: float
) -> Optimum | None:
    found = objective.evaluated(x)
    if found is None:
        return None
    factors, _ = objective.snapped(x, found, **rule)
    others = objective.unpacked(x)[1]
    pairs = zip(factors, problem.random.terms, strict=True)
    x = objective.packed([lower_factor(f, term.syntax.is_diagonal) for f, term in pairs], others)
    found = objective.evaluated(x)  # a factor that has been turned has another u
    return found and Optimum(problem, objective, x, found, others, converged)


def _search(
    problem: TmbProblem, criterion: TmbCriterion, spread: float, others: Array
) -> Optimum | None:
    objective = OfTheta(criterion)
    factors = [spread * np.eye(len(mask)) for mask in criterion.masks]
    end, converged = minimise(objective, objective.packed(factors, others))
    return _snapped(problem, objective, end.x, converged)


def _with_limit(optimum: Optimum, rows: RowsInMemory) -> Optimum:
    """Whether a row is at its limit is judged with its groups' effects."""
    problem, system = optimum.problem, optimum.problem.system
    info = EffectsInfo.including(rows.info, optimum.random_terms(), fixed_parts=len(system.bases))
    rows = rows.with_info(info)
    iterate, _ = rows.run(system.visit(problem.origin + problem.moves @ optimum.others))
    limit = rows.run(find_limit(system, iterate))
    if limit is None:
        return optimum
    # A part that has gone to its limit may leave its variances with nothing to say.
    again = _snapped(problem, optimum.objective, optimum.x, optimum.converged, below=np.inf)
    return replace(again or optimum, limit=limit)


def _other_starts(problem: TmbProblem) -> list[tuple[float, Array]]:
    """Further out; at R's start of zeros; with few extra zeros; with a steep dispersion."""
    unit_moves = np.eye(problem.moves.shape[1])
    starts = [(_SECOND_SPREAD, 0 * unit_moves[0])]
    if problem.rows.likelihood.has_zero_part:
        to_zero = np.linalg.lstsq(problem.moves, -problem.origin, rcond=None)[0]
        in_zero_part = problem.moves[problem.system.places[ZI]].any(axis=0)
        starts += [(1.0, to_zero), (_FIRST_SPREAD, -2 * to_zero * in_zero_part)]
    of_dispersion = unit_moves[problem.moves[problem.system.places[DISP]].any(axis=0)]
    slopes = of_dispersion[1:][:_MOST_SLOPES]
    return starts + [(_FIRST_SPREAD, steep * slope) for slope in slopes for steep in _STEEP]


def _may_have_other_peaks(optimum: Optimum) -> bool:
    likelihood = optimum.problem.rows.likelihood
    is_mixture = likelihood.has_zero_part and not likelihood.is_hurdle
    dispersion_varies = optimum.problem.designs[DISP].shape[1] > 1
    return is_mixture or dispersion_varies or optimum.is_singular


def _best(found: Iterable[Optimum | None]) -> Optimum:
    """The lowest that converged, and the first among equals.

    Where a zero's curvature is negative, |H| can reach zero, and there the criterion falls without
    bound. That is a fault of Laplace's approximation, and a search that meets it never settles.
    """
    valid = [optimum for optimum in found if optimum]
    if not valid:
        raise GlmkitError(
            "The fit found no valid means. Check the response and the offset, which is added to "
            "the linear predictor, and use a link such as the log or the logit."
        )
    settled = [optimum for optimum in valid if optimum.converged] or valid
    lowest = min(optimum.found.value for optimum in settled)
    return next(optimum for optimum in settled if optimum.found.value < lowest + _SAME_PEAK)


def maximum_likelihood(problem: TmbProblem, rows: RowsInMemory) -> Optimum:
    first = _search(problem, problem.criterion(), _FIRST_SPREAD, np.zeros(problem.moves.shape[1]))
    is_small = rows.count <= _MOST_ROWS_TO_RETRY
    in_doubt = not (first and first.converged) or (is_small and _may_have_other_peaks(first))
    starts = _other_starts(problem) if in_doubt else []
    others = [_search(problem, problem.criterion(), *start) for start in starts]
    if not any(optimum and optimum.converged for optimum in (first, *others)):
        # With next to no spread the modes are unique, and so the criterion is smooth.
        others.append(_search(problem, problem.criterion(), _SMALL_SPREAD, 0 * starts[0][1]))
    return _with_limit(_best([first, *others]), rows)


def restricted_likelihood(ordinary: Optimum, rows: RowsInMemory) -> Optimum:
    """From the ordinary fit, which has found any coefficients of the mean that are infinite."""
    problem, width = ordinary.problem, ordinary.problem.designs[COND].shape[1]
    directions = orth(ordinary.fixed_directions[:width], _INVOLVED)
    if not directions.size:
        return ordinary
    rest = ordinary.others[width:]

    def search(spread: float, start: Array) -> Optimum | None:
        return _search(problem, problem.restricted(ordinary.others, directions), spread, start)

    found = [search(_FIRST_SPREAD, rest)]
    if ordinary.limit:
        found.append(search(_FIRST_SPREAD, 0 * rest))
    if not any(optimum and optimum.converged for optimum in found):
        found.append(search(_SMALL_SPREAD, rest))
    best = _best(found)

    def completed(optimum: Optimum) -> Optimum:
        of_mean = ordinary.others[:width] + directions @ optimum.found.mode.beta
        others = np.append(of_mean, optimum.objective.unpacked(optimum.x)[1])
        return replace(optimum, others=others, in_mode=directions)

    return completed(_with_limit(completed(best), rows))


class Errors(NamedTuple):
    """Roots F of covariances F F', which share their columns."""

    coefficients: Array
    covariances: Array  # the entries of each Sigma
    effects: EffectErrors
    is_peak: bool  # whether the criterion curves up in every direction of the coefficients


def _derivatives(optimum: Optimum, directions: Array) -> tuple[Array, list[Array], Array]:
    """Along each direction of x: of the gradient, of each term's modes, and of REML's beta."""
    objective, random = optimum.objective, optimum.problem.random

    def state(x: Array) -> list[Array]:
        found = objective.evaluated(x) or optimum.found
        effects = random.by_term(objective.unpacked(x)[0], found.mode.u)
        return [objective.packed(found.by_factor, found.by_others), found.mode.beta, *effects]

    slopes = [np.empty((*part.shape, directions.shape[1])) for part in state(optimum.x)]
    for j, step in enumerate(_STEP * directions.T):
        for slope, above, below in zip(
            slopes, state(optimum.x + step), state(optimum.x - step), strict=True
        ):
            slope[..., j] = (above - below) / (2 * _STEP)
    gradient, beta, *effects = slopes
    return directions.T @ gradient, effects, beta


def errors_at(optimum: Optimum) -> Errors:
    """V inverts the observed information of all the parameters together.

    REML's coefficients are part of the mode. As for the effects, their error given the parameters
    is added to what they move with those.
    """
    problem, objective, in_mode = optimum.problem, optimum.objective, optimum.in_mode
    random, equations = problem.random, optimum.found.equations
    of_mean = 0 if in_mode is None else len(in_mode)
    fixed = optimum.fixed_directions[of_mean:]
    if of_mean:  # the mean may be all that there is, as for Poisson's with no zero part
        fixed = orth(fixed, _INVOLVED) if fixed.size else fixed[:, : len(fixed)]
    spreads = len(optimum.x) - len(fixed)
    directions = block_diag(np.eye(spreads), fixed)
    if random.terms or in_mode is not None:
        hessian, effects, beta = _derivatives(optimum, directions)
    else:
        hessian, effects = fixed.T @ objective.criterion.curvature([], optimum.others) @ fixed, []
    root = root_of_inverse((hessian + hessian.T) / 2)
    left_out = 1 - (np.linalg.qr(root)[0] ** 2).sum(axis=1)

    of_x = directions @ root
    others, moves = of_x[spreads:], [slopes @ root for slopes in effects]
    if in_mode is not None:
        own = np.linalg.cholesky(np.linalg.inv(equations.information))
        of_x = np.pad(of_x, ((0, 0), (0, len(own))))
        others = np.vstack([in_mode @ np.hstack([beta @ root, own]), of_x[spreads:]])
        with_beta = random.by_term(optimum.factors, -equations.absorbed @ own)
        moves = [np.concatenate(pair, axis=2) for pair in zip(moves, with_beta, strict=True)]
    coefficients = problem.system.raw(problem.moves @ others)
    return Errors(
        coefficients,
        random.covariance_moves(objective, optimum.x, of_x),
        EffectErrors(equations.factor, random.in_units(optimum.factors), moves, coefficients),
        is_peak=bool((left_out[spreads:] < _INVOLVED).all()),
    )
