"""Finish a fit that R's iteration does not: find a valid start, and descend to the maximum."""

from __future__ import annotations

from functools import partial

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.irls import extreme_fit_warnings, weigh
from glmkit.engine.least_squares import Solution, least_squares
from glmkit.engine.newton import Place, descend, edge_gap, edges, place_at
from glmkit.engine.passes import Steps, together
from glmkit.engine.problem import Control, Fit, Problem, inverse_triangle
from glmkit.engine.programme import Programme
from glmkit.engine.survey import Survey

_LAST_BARRIER = 2e-10  # in units of the deviance per degree of freedom


def _level_solution(problem: Problem, level: float, tolerance: float) -> Steps[Solution | None]:
    """Regress a constant linear predictor on the columns. This also decides their rank."""

    def gap(block: Block) -> tuple[None, Array, Array]:
        short = level - block.predictor(problem.held, problem.centred)
        return None, block.weighted(short), block.prior

    return (yield from least_squares(problem, gap, tolerance))[1]


def _inside(problem: Problem, level: Solution, room: float) -> Steps[Place | None]:
    """Find coefficients that keep every predictor off the edges, if there are any."""
    start = problem.moved(problem.held, level.step)
    basis = inverse_triangle(level.triangle)
    size = (yield lambda block: block.prior.sum()) ** 0.5

    def constraints(block: Block) -> tuple[Array, Array]:
        moves = block.counted(block.matrix(problem.centred)[problem.columns].T @ basis) * size
        eta = block.counted(problem.predictor(block, start))
        sides = [(sign * moves, sign * (edge - eta) / room) for edge, sign in edges(problem)]
        matrix = np.vstack([moves for moves, _ in sides])
        return np.column_stack([matrix, -np.ones(len(matrix))]), np.hstack([b for _, b in sides])

    programme = Programme(constraints, len(basis) + 1)
    margin = np.eye(len(basis) + 1)[-1]
    for reach in (1.0, 1e2, 1e5):
        found = yield from programme.maximise(margin, [(-reach, reach)] * len(basis) + [(0, 0.5)])
        if found is not None and found[-1] > 1e-9:
            step = basis @ found[:-1] * size * room
            return (yield from place_at(problem, problem.moved(start, step)))
    return None


def _with_barrier(problem: Problem, survey: Survey, place: Place) -> Steps[tuple[Place, bool]]:
    """The maximum within the domain, and whether it lies on an edge."""
    df = max(1, survey.counted - len(problem.columns))
    barrier, earlier, gap = 0.1 * max(place.deviance, survey.scale(0, 0)) / df, 0.0, np.inf
    while True:
        gap = edge_gap(problem, place.eta)
        place = yield from descend(problem, survey, place, barrier, earlier)
        deviance = max(place.deviance, 1e-3 * survey.deviance)
        if barrier < _LAST_BARRIER * max(
            deviance / df, survey.scale(deviance, len(problem.columns))
        ):
            # On an edge the gap shrinks with the barrier; inside, it has stopped changing.
            return place, bool(edge_gap(problem, place.eta) < gap / 3)
        barrier, earlier = barrier / 100, barrier


def _starts(problem: Problem, level: Solution, hint: Array | None) -> Steps[list[Place]]:
    """The null model or the nearest thing to it, then any other valid start."""
    candidates = [problem.moved(problem.held, level.step), *([] if hint is None else [hint])]
    places = yield from together(place_at(problem, at) for at in [*candidates, problem.held])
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

    def is_clear(place: Place) -> bool:
        return not edges(problem) or edge_gap(problem, place.eta) > 1e-6 * room

    if clear := [start for start in starts if is_clear(start)]:
        place = yield from descend(problem, survey, min(clear, key=lambda start: start.deviance))
        if (place.settled and is_clear(place)) or not edges(problem):
            return (yield from _finished(problem, place, False))
    elif edges(problem) and (inside := (yield from _inside(problem, solution, room))):
        clear = [inside] if np.isfinite(inside.deviance) else []
    if not clear:
        return None
    return (yield from _finished(problem, *(yield from _with_barrier(problem, survey, clear[0]))))


def _finished(problem: Problem, place: Place, boundary: bool) -> Steps[Fit | None]:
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
