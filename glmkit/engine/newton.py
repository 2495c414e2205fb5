"""Newton's method on the observed information, without R's clamps.

Where the linear predictor has an edge, as under an identity link, a logarithmic barrier can keep
it inside.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.irls import weigh
from glmkit.engine.least_squares import least_squares, normal_equations
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem, inverse_triangle
from glmkit.engine.rank import solve
from glmkit.engine.separation import open_limits
from glmkit.engine.survey import Survey

_MOST_STEPS = 200


@dataclass(frozen=True, eq=False)
class Place:
    at: Array
    deviance: float  # infinite outside the domain
    barrier_sum: float
    eta: Span
    score: Array
    barrier_score: Array
    steps: int = 0
    settled: bool = False

    def objective(self, barrier: float) -> float:
        return self.deviance - 2 * barrier * self.barrier_sum if barrier else self.deviance


def edges(problem: Problem) -> list[tuple[float, int]]:
    """Each finite end of the domain, with the sign that points inward."""
    ends = zip(problem.family.domain, (1, -1), strict=True)
    return [(edge, inward) for edge, inward in ends if np.isfinite(edge)]


def edge_gap(problem: Problem, eta: Span) -> float:
    """How near the predictors come to an edge."""
    return min((np.min(sign * (eta.ends - edge)) for edge, sign in edges(problem)), default=np.inf)


def _barrier(problem: Problem, block: Block, eta: Array) -> tuple[float, Array, Array]:
    """The sum of log distances to the edges, with each row's slope and curvature."""
    total, u, w = 0.0, np.zeros(len(eta)), np.zeros(len(eta))
    for edge, inward in edges(problem):
        distance = np.where(block.prior > 0, eta - edge, inward * np.inf)
        total += np.log(block.counted(inward * distance)).sum()
        u, w = u + 1 / distance, w + 1 / distance**2
        if problem.family.link == "log":  # level it off, or it would drive separated rows for ever
            total -= np.log(block.counted(inward * distance + 1)).sum()
            u, w = u - 1 / (distance + inward), w - 1 / (distance + inward) ** 2
    return total, u, w


def _place_task(problem: Problem, at: Array, block: Block) -> tuple[Any, ...]:
    (deviance, span), u, _ = weigh(problem, at, block)
    total, push, _ = _barrier(problem, block, problem.predictor(block, at))
    return (
        deviance,
        total,
        span,
        block.score(u, problem.centred),
        block.score(push, problem.centred),
    )


def place_at(problem: Problem, at: Array) -> Steps[Place]:
    deviance, total, eta, *parts = yield partial(_place_task, problem, at)
    score, push = (problem.layout.score(part)[problem.columns] for part in parts)
    if not (problem.family.allows(eta) and np.isfinite(deviance + score.sum())):
        deviance, total = np.inf, 0.0
    return Place(at, deviance, total, eta, score, push)


def _curvature(
    problem: Problem, at: Array, barrier: float, sign: int, block: Block
) -> tuple[bool, Array, Array]:
    """The rows' positive, or negative, shares of the observed information."""
    eta = problem.predictor(block, at)
    observed = block.weighted(problem.family.observed_weights(block.y, eta))
    w = np.maximum(sign * observed, 0)
    if sign > 0:  # a trace of the expected information keeps flat directions solvable
        w += 1e-9 * block.weighted(problem.family.working(block.y, eta)[2])
        w += barrier * _barrier(problem, block, eta)[2] if barrier else 0
    return bool((observed < 0).any()), np.zeros(len(w)), w


def _newton_step(
    problem: Problem, place: Place, barrier: float, stiffness: float
) -> Steps[tuple[Array, float]]:
    """The step and its decrement, worked out in the basis that the positive part makes unit."""
    curvature = partial(_curvature, problem, place.at, stiffness)
    concave_rows, positive = yield from least_squares(problem, partial(curvature, 1))
    if positive is None:
        return np.zeros(len(problem.columns)), np.nan
    score = place.score + barrier * place.barrier_score
    effects = moves = solve(positive.triangle, score, transposed=True)
    if concave_rows and np.isfinite(effects).all():
        _, _, negative = yield from normal_equations(problem, partial(curvature, -1))
        basis = inverse_triangle(positive.triangle)
        sizes, axes = np.linalg.eigh(np.eye(len(basis)) - np.nan_to_num(basis.T @ negative @ basis))
        moves = axes @ (axes.T @ effects / np.maximum(np.abs(sizes), 1e-6))
    return solve(positive.triangle, moves), float(effects @ moves)


def _reach(problem: Problem, at: Array, step: Array, block: Block) -> Span:
    """How many times over a step would carry the rows to an edge, or across a vast range."""
    eta = block.counted(problem.predictor(block, at))
    move = block.counted(block.times(problem.moved(0 * at, step), problem.centred))
    shares = [move / (edge - eta) for edge, _ in edges(problem)]
    if not shares and problem.family.link not in ("identity", "inverse"):
        shares = [np.abs(move) / (30 + 2 * np.abs(eta).max(initial=0))]
    return Span.of(np.concatenate([*shares, [0.0]]))


def _line_search(
    problem: Problem, place: Place, step: Array, barrier: float, slack: float, far: bool
) -> Steps[Place | None]:
    """Halve a step until it gains. Far from the maximum, double it while that gains much."""
    for halvings in range(40):
        trial = yield from place_at(
            problem, problem.moved(place.at, step := step / (2 if halvings else 1))
        )
        if trial.objective(barrier) <= place.objective(barrier) + slack:
            break
    else:
        return None
    for _ in range(10 if far and not halvings else 0):
        longer = yield from place_at(problem, problem.moved(place.at, step := 2 * step))
        if not longer.objective(barrier) < trial.objective(barrier) / 2:
            break
        trial = longer
    return trial


def descend(
    problem: Problem, survey: Survey, place: Place, barrier: float = 0.0, earlier: float = 0.0
) -> Steps[Place]:
    """Take Newton steps until nothing is to be gained.

    The first step under a new barrier keeps the `earlier` one's curvature, with which it lands
    on the new path where it would otherwise overshoot the edge.
    """
    last, place = np.inf, replace(place, settled=False)
    for count in range(_MOST_STEPS):
        scale = survey.scale(place.deviance, len(problem.columns))
        if open_limits(survey) and place.deviance < 1e-10 * (survey.deviance or scale):
            return replace(place, settled=True)  # every row is all but at its limit
        stiffness = max(barrier, 0 if count else earlier)
        step, decrement = yield from _newton_step(problem, place, barrier, stiffness)
        small = decrement < 1e-6 * scale
        if not np.isfinite(decrement) or (small and last <= decrement and not barrier):
            return replace(place, settled=bool(last < 1e-6 * scale))  # only rounding is left
        reach = (yield partial(_reach, problem, place.at, step)).high
        if reach >= 1 and edges(problem) and not barrier:
            return place  # an edge is in the way
        slack = 1e-13 * abs(place.deviance) + (1e-4 * scale if small and not barrier else 0)
        far = decrement > 0.1 * place.deviance and not edges(problem) and not open_limits(survey)
        trial = yield from _line_search(
            problem, place, step * (0.9 / reach if reach >= 1 else 1), barrier, slack, far
        )
        if trial is None:
            return replace(place, settled=bool(decrement < 1e-4 * scale))
        place, last = replace(trial, steps=place.steps + 1), decrement
        if decrement < (0.3 * barrier if barrier else 1e-10 * scale) and stiffness == barrier:
            return replace(place, settled=True)
        if barrier and small and count > 20:  # the gaps are down to rounding
            return replace(place, settled=True)
    return place
