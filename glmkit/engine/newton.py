"""Newton's method on the observed information, without R's clamps.

It minimises deviance - 2 t B, where B is the barrier and t its weight, which is zero unless an
edge is in the way. The step is H^-1 U, for the score U and the observed information H, and a line
search shortens it until the objective falls (Nocedal and Wright 2006, Numerical Optimization, 3).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.barrier import barrier, edges
from glmkit.engine.block import Block
from glmkit.engine.conditioning import normal_equations
from glmkit.engine.irls import weigh
from glmkit.engine.least_squares import least_squares
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem
from glmkit.engine.response_summary import ResponseSummary
from glmkit.engine.steps import halvings, solve_by_sizes
from glmkit.engine.triangles import inverse_triangle, solve

_MOST_STEPS, _MOST_HALVINGS, _MOST_DOUBLINGS = 200, 40, 10

# Decrements, in units of the dispersion.
_CONVERGED = 1e-10
_SMALL = 1e-6  # from here on, rounding may hide a gain
_ACCEPTABLE = 1e-4  # where no step can be seen to gain

_CENTRED = 0.3  # under a barrier, a decrement below this share of its weight is near enough
_STEPS_TO_ROUNDING = 20  # under a barrier, after so many small steps the gaps are only rounding
_ALL_AT_LIMITS = 1e-10  # a deviance this share of the null one means complete separation
_ROUNDING = 1e-13  # of a deviance, relative to itself
_FAR = 0.1  # a decrement above this share of the deviance means that the maximum is far off
_SHORT_OF_EDGE = 0.9  # the share of the way to an edge that one step may go
_VAST_RANGE = 30  # of an exponential link's predictor, beyond which its weights vanish
_TRACE_OF_EXPECTED = 1e-9  # added to the observed information, to keep flat directions solvable
_LEAST_EIGENVALUE = 1e-6  # of the information, relative to its positive part


@dataclass(frozen=True, eq=False)
class Iterate:
    """The objective's two parts, and their scores, at some coefficients."""

    coefficients: Array
    deviance: float  # with any penalty; infinite outside the domain
    barrier: float
    eta: Span
    score: Array
    barrier_score: Array
    steps: int = 0  # taken to come here
    settled: bool = False

    def objective(self, weight: float) -> float:
        return self.deviance - 2 * weight * self.barrier if weight else self.deviance


def iterate_at(problem: Problem, coefficients: Array) -> Steps[Iterate]:
    family, centred = problem.family, problem.centred

    def sums(block: Block) -> tuple[Any, ...]:
        (deviance, eta), u, _ = weigh(problem, coefficients, block)
        if not edges(family):
            return deviance, eta, block.score(u, centred), 0.0, None
        total, slopes, _ = barrier(family, block, problem.predictor(block, coefficients))
        return deviance, eta, block.score(u, centred), total, block.score(slopes, centred)

    deviance, eta, score_parts, total, push_parts = yield sums
    score = problem.layout.score(score_parts)[problem.columns]
    if problem.ridge is not None:
        deviance += problem.ridge @ coefficients**2
        score -= (problem.ridge * coefficients)[problem.columns]
    push = np.zeros(len(score))
    if push_parts is not None:
        push = problem.layout.score(push_parts)[problem.columns]
    if not (family.allows(eta) and np.isfinite(deviance + score.sum())):
        deviance, total = np.inf, 0.0
    return Iterate(coefficients, deviance, total, eta, score, push)


def _positive_part(
    problem: Problem, iterate: Iterate, weight: float, block: Block
) -> tuple[bool, Array, Array]:
    """Whether any row's observed information is negative, and the weights of the others."""
    family = problem.family
    eta = problem.predictor(block, iterate.coefficients)
    w = block.weighted(family.working(block.y, eta)[2])
    any_negative = False
    if not family.is_canonical:  # else the observed information is the expected one
        observed = block.weighted(family.observed_weights(block.y, eta))
        any_negative = bool((observed < 0).any())
        w = np.maximum(observed, 0) + _TRACE_OF_EXPECTED * w
    if weight:
        w = w + weight * barrier(family, block, eta).curvatures
    return any_negative, np.zeros(len(w)), w


def _negative_part(problem: Problem, iterate: Iterate, block: Block) -> tuple[None, Array, Array]:
    eta = problem.predictor(block, iterate.coefficients)
    observed = block.weighted(problem.family.observed_weights(block.y, eta))
    return None, np.zeros(len(eta)), np.maximum(-observed, 0)


def _newton_step(
    problem: Problem, iterate: Iterate, weight: float, curvature_weight: float
) -> Steps[tuple[Array, float]]:
    """The step and its decrement.

    Write H = R'R - N, where R'R comes from the rows of positive curvature and N from the others.
    Then H^-1 = R^-1 M^-1 R^-T with M = I - R^-T N R^-1. Away from the maximum M may have negative
    eigenvalues, and taking their sizes keeps the step uphill.
    """
    positive_weights = partial(_positive_part, problem, iterate, curvature_weight)
    any_negative, positive = yield from least_squares(problem, positive_weights)
    if positive is None:
        return np.zeros(len(problem.columns)), np.nan
    score = iterate.score + weight * iterate.barrier_score
    effects = moves = solve(positive.triangle, score, transposed=True)
    if any_negative and np.isfinite(effects).all():
        plain = replace(problem, basis=None, ridge=None)
        negative = yield from normal_equations(plain, partial(_negative_part, problem, iterate))
        inverse = inverse_triangle(positive.triangle)
        middle = np.eye(len(inverse)) - np.nan_to_num(inverse.T @ negative.gram @ inverse)
        moves = solve_by_sizes(middle, effects, _LEAST_EIGENVALUE)
    return solve(positive.triangle, moves), float(effects @ moves)


def _overreach(problem: Problem, iterate: Iterate, step: Array, block: Block) -> Span:
    """How many times over a step would carry the rows to an edge, or across a vast range."""
    eta = block.counted(problem.predictor(block, iterate.coefficients))
    move = block.counted(block.times(problem.widened(step), problem.centred))
    shares = [move / (edge.eta - eta) for edge in edges(problem.family)]
    if not shares and not problem.family.link_function.is_power:
        shares = [np.abs(move) / (_VAST_RANGE + 2 * np.abs(eta).max(initial=0))]
    return Span.of(np.concatenate([*shares, [0.0]]))


def _line_search(
    problem: Problem, iterate: Iterate, step: Array, weight: float, slack: float, far: bool
) -> Steps[Iterate | None]:
    """Halve a step until it gains. Far from the maximum, double it while that gains much."""
    for share in halvings(_MOST_HALVINGS):
        trial = yield from iterate_at(problem, problem.moved(iterate.coefficients, share * step))
        if trial.objective(weight) <= iterate.objective(weight) + slack:
            break
    else:
        return None
    if share < 1 or not far:
        return trial
    for _ in range(_MOST_DOUBLINGS):
        step = 2 * step
        longer = yield from iterate_at(problem, problem.moved(iterate.coefficients, step))
        if not longer.objective(weight) < trial.objective(weight) / 2:
            break
        trial = longer
    return trial


def _advance(
    problem: Problem,
    response: ResponseSummary,
    iterate: Iterate,
    step: Array,
    decrement: float,
    weight: float,
    overreach: float,
) -> Steps[Iterate | None]:
    """The next iterate along a Newton step, or None if no length of it gains."""
    scale = response.scale(iterate.deviance, len(problem.columns))
    if overreach >= 1:
        step = step * _SHORT_OF_EDGE / overreach
    slack = _ROUNDING * abs(iterate.deviance)
    if decrement < _SMALL * scale and not weight:
        slack += _ACCEPTABLE * scale
    unbounded = not edges(problem.family) and not response.open_limits
    far = unbounded and decrement > _FAR * iterate.deviance
    trial = yield from _line_search(problem, iterate, step, weight, slack, far)
    return trial and replace(trial, steps=iterate.steps + 1)


def newton(
    problem: Problem,
    response: ResponseSummary,
    iterate: Iterate,
    weight: float = 0.0,
    earlier_weight: float = 0.0,
) -> Steps[Iterate]:
    """Take Newton steps until nothing is to be gained.

    The result is `settled` when one of these holds:

    1. Every row is at a limit, so the deviance has all but vanished.
    2. The decrement is small and has stopped falling, so what is left is rounding.
    3. No length of step gains, and the decrement is acceptable.
    4. The decrement is below the tolerance: under a barrier, a share of the barrier's weight.
    5. Under a barrier, the decrement has stayed small for many steps.

    The first step under a lighter barrier keeps the curvature of the earlier one, with which it
    lands on the new path where it would otherwise overshoot the edge.
    """
    iterate = replace(iterate, settled=False)
    last_decrement = np.inf
    for count in range(_MOST_STEPS):
        scale = response.scale(iterate.deviance, len(problem.columns))
        if response.open_limits and iterate.deviance < _ALL_AT_LIMITS * (
            response.deviance or scale
        ):
            return replace(iterate, settled=True)

        curvature_weight = weight if count else max(weight, earlier_weight)
        step, decrement = yield from _newton_step(problem, iterate, weight, curvature_weight)
        small = decrement < _SMALL * scale
        only_rounding = small and last_decrement <= decrement and not weight
        if only_rounding or not np.isfinite(decrement):
            return replace(iterate, settled=bool(last_decrement < _SMALL * scale))

        overreach = (yield partial(_overreach, problem, iterate, step)).high
        if overreach >= 1 and edges(problem.family) and not weight:
            return iterate  # an edge is in the way, and only a barrier can go on
        reached = yield from _advance(
            problem, response, iterate, step, decrement, weight, overreach
        )
        if reached is None:
            return replace(iterate, settled=bool(decrement < _ACCEPTABLE * scale))
        iterate, last_decrement = reached, decrement

        enough = _CENTRED * weight if weight else _CONVERGED * scale
        if decrement < enough and curvature_weight == weight:
            return replace(iterate, settled=True)
        if weight and small and count > _STEPS_TO_ROUNDING:
            return replace(iterate, settled=True)
    return iterate
