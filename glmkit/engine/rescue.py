"""Newton's method with step halving, for the fits that R's iteration does not finish.

It works without R's clamps, on the observed information. Where the linear predictor has an
edge, as under an identity link, a logarithmic barrier keeps it inside and is then withdrawn.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.irls import extreme_fit_warnings, weigh
from glmkit.engine.least_squares import Solution, least_squares, normal_equations
from glmkit.engine.passes import Steps, together
from glmkit.engine.problem import Control, Fit, Problem, inverse_triangle
from glmkit.engine.programme import Programme
from glmkit.engine.rank import solve
from glmkit.engine.separation import open_limits
from glmkit.engine.survey import Survey

_MOST_STEPS = 200
_LAST_BARRIER = 2e-10  # in units of the deviance per degree of freedom


@dataclass(frozen=True, eq=False)
class _Place:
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


def _edges(problem: Problem) -> list[tuple[float, int]]:
    """Each finite end of the domain, with the sign that points inward."""
    ends = zip(problem.family.domain, (1, -1), strict=True)
    return [(edge, inward) for edge, inward in ends if np.isfinite(edge)]


def edge_gap(problem: Problem, eta: Span) -> float:
    """How near the predictors come to an edge."""
    return min((np.min(sign * (eta.ends - edge)) for edge, sign in _edges(problem)), default=np.inf)


def _barrier(problem: Problem, block: Block, eta: Array) -> tuple[float, Array, Array]:
    """The sum of log distances to the edges, with each row's slope and curvature."""
    total, u, w = 0.0, np.zeros(len(eta)), np.zeros(len(eta))
    for edge, inward in _edges(problem):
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


def _place(problem: Problem, at: Array) -> Steps[_Place]:
    deviance, total, eta, *parts = yield partial(_place_task, problem, at)
    score, push = (problem.layout.score(part)[problem.columns] for part in parts)
    if not (problem.family.allows(eta) and np.isfinite(deviance + score.sum())):
        deviance, total = np.inf, 0.0
    return _Place(at, deviance, total, eta, score, push)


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
    problem: Problem, place: _Place, barrier: float, stiffness: float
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
    shares = [move / (edge - eta) for edge, _ in _edges(problem)]
    if not shares and problem.family.link not in ("identity", "inverse"):
        shares = [np.abs(move) / (30 + 2 * np.abs(eta).max(initial=0))]
    return Span.of(np.concatenate([*shares, [0.0]]))


def _line_search(
    problem: Problem, place: _Place, step: Array, barrier: float, slack: float, far: bool
) -> Steps[_Place | None]:
    """Halve a step until it gains. Far from the maximum, double a whole one while that gains more."""
    for halvings in range(40):
        trial = yield from _place(
            problem, problem.moved(place.at, step := step / (2 if halvings else 1))
        )
        if trial.objective(barrier) <= place.objective(barrier) + slack:
            break
    else:
        return None
    for _ in range(10 if far and not halvings else 0):
        longer = yield from _place(problem, problem.moved(place.at, step := 2 * step))
        if not longer.objective(barrier) < trial.objective(barrier) / 2:
            break
        trial = longer
    return trial


def _descend(
    problem: Problem, survey: Survey, place: _Place, barrier: float = 0.0, earlier: float = 0.0
) -> Steps[_Place]:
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
        if reach >= 1 and _edges(problem) and not barrier:
            return place  # an edge is in the way
        slack = 1e-13 * abs(place.deviance) + (1e-4 * scale if small and not barrier else 0)
        far = decrement > 0.1 * place.deviance and not _edges(problem) and not open_limits(survey)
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


def _level_solution(problem: Problem, level: float, tolerance: float) -> Steps[Solution | None]:
    """Regress a constant linear predictor on the columns. This also decides their rank."""

    def gap(block: Block) -> tuple[None, Array, Array]:
        short = level - block.predictor(problem.held, problem.centred)
        return None, block.weighted(short), block.prior

    return (yield from least_squares(problem, gap, tolerance))[1]


def _inside(problem: Problem, level: Solution, room: float) -> Steps[_Place | None]:
    """Find coefficients that keep every predictor off the edges, if there are any."""
    start = problem.moved(problem.held, level.step)
    basis = inverse_triangle(level.triangle)
    size = (yield lambda block: block.prior.sum()) ** 0.5

    def constraints(block: Block) -> tuple[Array, Array]:
        moves = block.counted(block.matrix(problem.centred)[problem.columns].T @ basis) * size
        eta = block.counted(problem.predictor(block, start))
        sides = [(sign * moves, sign * (edge - eta) / room) for edge, sign in _edges(problem)]
        matrix = np.vstack([moves for moves, _ in sides])
        return np.column_stack([matrix, -np.ones(len(matrix))]), np.hstack([b for _, b in sides])

    programme = Programme(constraints, len(basis) + 1)
    margin = np.eye(len(basis) + 1)[-1]
    for reach in (1.0, 1e2, 1e5):
        found = yield from programme.maximise(margin, [(-reach, reach)] * len(basis) + [(0, 0.5)])
        if found is not None and found[-1] > 1e-9:
            step = basis @ found[:-1] * size * room
            return (yield from _place(problem, problem.moved(start, step)))
    return None


def _with_barrier(problem: Problem, survey: Survey, place: _Place) -> Steps[tuple[_Place, bool]]:
    """The maximum within the domain, and whether it lies on an edge."""
    df = max(1, survey.counted - len(problem.columns))
    barrier, earlier, gap = 0.1 * max(place.deviance, survey.scale(0, 0)) / df, 0.0, np.inf
    while True:
        gap = edge_gap(problem, place.eta)
        place = yield from _descend(problem, survey, place, barrier, earlier)
        deviance = max(place.deviance, 1e-3 * survey.deviance)
        if barrier < _LAST_BARRIER * max(
            deviance / df, survey.scale(deviance, len(problem.columns))
        ):
            # On an edge the gap shrinks with the barrier; inside, it has stopped changing.
            return place, bool(edge_gap(problem, place.eta) < gap / 3)
        barrier, earlier = barrier / 100, barrier


def _starts(problem: Problem, level: Solution, hint: Array | None) -> Steps[list[_Place]]:
    """The null model or the nearest thing to it, then any other valid start."""
    candidates = [problem.moved(problem.held, level.step), *([] if hint is None else [hint])]
    places = yield from together(_place(problem, at) for at in [*candidates, problem.held])
    return [place for place in places if np.isfinite(place.deviance)]


def maximise(
    problem: Problem, survey: Survey, control: Control, hint: Array | None
) -> Steps[Fit | None]:
    """The maximum of the likelihood, from a hint or from the null model if that is better.

    None means that no coefficients give valid means.
    """
    problem = problem.exact()
    level = float(problem.family.link_function.predictor(np.array(survey.inner_mean)))
    solution = yield from _level_solution(problem, level, control.rank_tolerance)
    if solution is None:
        return None
    hint = hint if len(solution.problem.columns) == len(problem.columns) else None
    problem, room = solution.problem, edge_gap(problem, Span(level, level))
    starts = yield from _starts(problem, solution, hint)

    def is_clear(place: _Place) -> bool:
        return not _edges(problem) or edge_gap(problem, place.eta) > 1e-6 * room

    if clear := [start for start in starts if is_clear(start)]:
        place = yield from _descend(problem, survey, min(clear, key=lambda start: start.deviance))
        if (place.settled and is_clear(place)) or not _edges(problem):
            return (yield from _finished(problem, place, False))
    elif _edges(problem) and (inside := (yield from _inside(problem, solution, room))):
        clear = [inside] if np.isfinite(inside.deviance) else []
    if not clear:
        return None
    return (yield from _finished(problem, *(yield from _with_barrier(problem, survey, clear[0]))))


def _finished(problem: Problem, place: _Place, boundary: bool) -> Steps[Fit | None]:
    _, solution = yield from least_squares(problem, partial(weigh, problem, place.at))
    if solution is None:
        return None
    warnings = [] if place.settled else ["glm.fit: algorithm did not converge"]
    warnings += ["glm.fit: algorithm stopped at boundary value"] if boundary else []
    if problem.family.models_proportion:
        warnings += extreme_fit_warnings(problem, place.eta)
    return Fit(
        solution.problem,
        place.at,
        place.deviance,
        solution.triangle,
        place.at,
        place.steps,
        converged=place.settled,
        boundary=boundary,
        warnings=tuple(warnings),
    )
