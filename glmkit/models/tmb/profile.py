"""Profile-likelihood intervals."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import cast

import numpy as np
from scipy.linalg import null_space

from glmkit.base import checks
from glmkit.base.types import Array
from glmkit.engine.blas import single_threaded_blas
from glmkit.engine.mixed.objective import OfTheta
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
from glmkit.models.tmb.estimation import Optimum
from glmkit.models.tmb.formulas import Formulas
from glmkit.models.tmb.model import GlmmTMB
from glmkit.models.tmb.problem import TmbProblem
from glmkit.rbase.tails import quantile


def _line_of_coefficient(model: GlmmTMB, optimum: Optimum, column: int) -> Line:
    """The other parameters move where they leave this one as it is, from their likeliest values."""
    problem, objective = optimum.problem, optimum.objective
    to_coefficients = problem.system.raw(problem.moves)
    combination, estimate = to_coefficients[column], model.parameters.values[column]
    rest = null_space(combination[None])
    if column in model.parameters.infinite:
        along, step = combination, max(abs(estimate), 1) / STEPS_FROM_STOP
    else:
        along = np.linalg.lstsq(to_coefficients, model.root @ model.root[column], rcond=None)[0]
        step = 2 * np.linalg.norm(model.root[column])
    along = along / (combination @ along)

    def whole(value: float, x: Array) -> tuple[list[Array], Array]:
        factors, free = objective.unpacked(x)
        return factors, optimum.others + (value - estimate) * along + rest @ free

    moves = [np.zeros(rest.shape[1])]
    if model.parameters.infinite:  # far out the criterion is flat, and shows no way back
        moves.append(-rest.T @ optimum.others)
    starts = (objective.packed(off_zero(optimum.factors), move) for move in moves)
    least = least_of(lambda value: Held(objective.criterion, partial(whole, value)), *starts)
    return Line(least, estimate, step)


def _interval(model: GlmmTMB, optimum: Optimum, target: Profiled, cutoff: float) -> list[float]:
    lowest, parameters = optimum.found.value, model.parameters
    if target.term is not None:
        triangle = optimum.problem.random.triangles[target.term]
        spread = HeldSpread(optimum, triangle, target.term, target.own, None)
        line = line_of_spread(spread, off_zero(optimum.factors), optimum.others)
        return [line.end(lowest, sign, cutoff) for sign in (-1, 1)]
    column = cast(int, target.column)
    if column in parameters.aliased:
        return [np.nan, np.nan]
    limit = parameters.infinite.get(column, 0.0)
    line = _line_of_coefficient(model, optimum, column)
    is_open = np.isnan(limit)
    return [
        sign * np.inf if is_open or limit == sign * np.inf else line.end(lowest, sign, cutoff)
        for sign in (-1, 1)
    ]


def profile_ends(model: GlmmTMB, wanted: Sequence[Profiled], level: float) -> list[list[float]]:
    """Of a fit by maximum likelihood."""
    rows = model.rows_as_read("A profile")
    cutoff = float(quantile(checks.tail_areas(level)[1]))
    terms = cast(Formulas, rows.source.reading_of).terms(rows)
    with single_threaded_blas():
        problem = TmbProblem.of(rows, model.likelihood, terms)
        objective, x = OfTheta(problem.criterion()), cast(Array, model.coordinates)
        found = objective.evaluated(x)
        assert found is not None
        optimum = Optimum(problem, objective, x, found, objective.unpacked(x)[1], True)
        return [_interval(model, optimum, target, cutoff) for target in wanted]
