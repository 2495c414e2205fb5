"""Finish a fit that R's iteration does not: find a valid start, and go on to the maximum."""

from __future__ import annotations

from functools import partial

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.barrier import edge_gap, edges
from glmkit.engine.block import Block
from glmkit.engine.fit import NOT_CONVERGED, ON_BOUNDARY, Fit
from glmkit.engine.irls import extreme_fit_warnings, weigh
from glmkit.engine.least_squares import Regression, least_squares
from glmkit.engine.newton import Iterate, iterate_at, newton
from glmkit.engine.passes import Steps, together
from glmkit.engine.problem import Control, Problem
from glmkit.engine.programme import Programme
from glmkit.engine.response_summary import ResponseSummary
from glmkit.engine.triangles import inverse_triangle

# The barrier's weight, in units of the deviance per degree of freedom, and its fall each round.
_FIRST_WEIGHT, _LAST_WEIGHT, _LIGHTENING = 0.1, 2e-10, 100
_PERFECT_FIT = 1e-3  # a deviance below this share of the null one is no measure of the noise
_SHRINKING = 3  # on an edge, the gap falls by more than this factor each round

# Distances from an edge, as shares of the null model's.
_CLEAR_OF_EDGE, _INSIDE_AT_ALL, _WELL_INSIDE = 1e-6, 1e-9, 0.5
_SEARCH_RADII = (1.0, 1e2, 1e5)


def _level_regression(problem: Problem, level: float, tolerance: float) -> Steps[Regression | None]:
    """Regress a constant linear predictor on the columns. This also decides their rank."""

    def gap(block: Block) -> tuple[None, Array, Array]:
        short = level - block.predictor(problem.held, problem.centred)
        return None, block.weighted(short), block.prior

    return (yield from least_squares(problem, gap, tolerance))[1]


def _inside(problem: Problem, level: Regression, room: float) -> Steps[Iterate | None]:
    """Find coefficients that keep every predictor off the edges, if there are any.

    A linear programme makes the least distance from an edge as great as it can.
    """
    start = problem.moved(problem.held, level.step)
    total_weight = yield lambda block: block.prior.sum()
    basis = inverse_triangle(level.triangle) * np.sqrt(total_weight)

    def constraints(block: Block) -> tuple[Array, Array]:
        moves = block.counted(block.images(problem.widened(basis), problem.centred))
        eta = block.counted(problem.predictor(block, start))
        inward = np.vstack([edge.inward * moves for edge in edges(problem.family)])
        needed = np.hstack([edge.inward * (edge.eta - eta) for edge in edges(problem.family)])
        return np.column_stack([inward, -np.ones(len(inward))]), needed / room

    programme = Programme(constraints, len(basis) + 1)
    least_distance = np.eye(len(basis) + 1)[-1]
    for radius in _SEARCH_RADII:
        box = [(-radius, radius)] * len(basis) + [(0, _WELL_INSIDE)]
        found = yield from programme.maximise(least_distance, box)
        if found is not None and found[-1] > _INSIDE_AT_ALL:
            iterate = yield from iterate_at(
                problem, problem.moved(start, room * basis @ found[:-1])
            )
            return iterate if np.isfinite(iterate.deviance) else None
    return None


def with_barrier(
    problem: Problem, response: ResponseSummary, iterate: Iterate
) -> Steps[tuple[Iterate, bool]]:
    """The maximum within the domain, and whether it lies on an edge."""
    rank = len(problem.columns)
    df = max(1, response.counted - rank)
    weight = _FIRST_WEIGHT * max(iterate.deviance, response.scale(0, 0)) / df
    earlier_weight = 0.0
    while True:
        earlier_gap = edge_gap(problem.family, iterate.eta)
        iterate = yield from newton(problem, response, iterate, weight, earlier_weight)
        deviance = max(iterate.deviance, _PERFECT_FIT * response.deviance)
        if weight < _LAST_WEIGHT * max(deviance / df, response.scale(deviance, rank)):
            return iterate, bool(edge_gap(problem.family, iterate.eta) < earlier_gap / _SHRINKING)
        weight, earlier_weight = weight / _LIGHTENING, weight


def _starts(problem: Problem, level: Regression, hint: Array | None) -> Steps[list[Iterate]]:
    """The null model or the nearest thing to it, then any other valid start."""
    candidates = [problem.moved(problem.held, level.step), hint, problem.held]
    iterates = yield from together(iterate_at(problem, at) for at in candidates if at is not None)
    return [iterate for iterate in iterates if np.isfinite(iterate.deviance)]


def resume(
    problem: Problem, response: ResponseSummary, starts: list[Array]
) -> Steps[Iterate | None]:
    """Newton's method from the best of some starts that are near. None if it does not settle."""
    problem = problem.exact()
    iterates = yield from together(iterate_at(problem, start) for start in starts)
    best = min(iterates, key=lambda iterate: iterate.deviance)
    if edges(problem.family) or np.isinf(best.deviance):
        return None
    iterate = yield from newton(problem, response, best)
    return iterate if iterate.settled else None


def maximise(
    problem: Problem, response: ResponseSummary, control: Control, hint: Array | None
) -> Steps[Fit | None]:
    """The maximum of the likelihood, from a hint or from the null model if that is better.

    None means that no coefficients give valid means.
    """
    level = yield from _level_regression(problem.exact(), response.level, control.rank_tolerance)
    if level is None:
        return None
    if len(level.problem.columns) != len(problem.columns):
        hint = None
    problem, family = level.problem, level.problem.family
    room = edge_gap(family, Span(response.level, response.level))

    def is_clear(iterate: Iterate) -> bool:
        return not edges(family) or edge_gap(family, iterate.eta) > _CLEAR_OF_EDGE * room

    starts = list(filter(is_clear, (yield from _starts(problem, level, hint))))
    inside = starts[0] if starts else None
    if starts:
        best = min(starts, key=lambda start: start.deviance)
        iterate = yield from newton(problem, response, best)
        if not edges(family) or (iterate.settled and is_clear(iterate)):
            return (yield from _finished(problem, iterate, on_edge=False))
    elif edges(family):
        inside = yield from _inside(problem, level, room)
    if inside is None:
        return None
    iterate, on_edge = yield from with_barrier(problem, response, inside)
    return (yield from _finished(problem, iterate, on_edge))


def _reported_deviance(problem: Problem, at: Array, block: Block) -> float:
    return float(
        block.weighted(problem.family.deviances(block.y, problem.predictor(block, at))).sum()
    )


def _finished(problem: Problem, iterate: Iterate, on_edge: bool) -> Steps[Fit | None]:
    _, regression = yield from least_squares(problem, partial(weigh, problem, iterate.coefficients))
    if regression is None:
        return None
    warnings = [] if iterate.settled else [NOT_CONVERGED]
    if on_edge:
        warnings.append(ON_BOUNDARY)
    if problem.family.models_proportion:
        warnings += extreme_fit_warnings(problem, iterate.eta)
    deviance = iterate.deviance
    if problem.family.variance.has_floor:  # what was minimised may lie below what is reported
        deviance = yield partial(_reported_deviance, problem, iterate.coefficients)
    return Fit(
        regression.problem,
        iterate.coefficients,
        deviance,
        regression.triangle,
        weights_at=iterate.coefficients,
        iterations=iterate.steps,
        converged=iterate.settled,
        boundary=on_edge,
        warnings=tuple(warnings),
    )
