"""Firth's penalised likelihood for the logit link."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block, QuadraticForm
from glmkit.engine.irls import deviance_and_score, weigh
from glmkit.engine.least_squares import least_squares
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Control, Fit, Problem, inverse_triangle
from glmkit.engine.quasi_newton import descend


def _leverage_form(whole: Problem, at: Array) -> Steps[tuple[float, QuadraticForm] | None]:
    """The log determinant of the information, and the form that gives leverages."""
    _, solution = yield from least_squares(whole, partial(weigh, whole, at))
    if solution is None or not np.diagonal(solution.triangle).all():
        return None
    factor = np.zeros((whole.layout.width, len(whole.columns)))
    factor[whole.columns] = inverse_triangle(solution.triangle)
    penalty = 2 * np.log(np.abs(np.diagonal(solution.triangle))).sum()
    return float(penalty), QuadraticForm(whole.layout, factor, whole.centred)


def _augmented(whole: Problem, at: Array, form: QuadraticForm, block: Block) -> tuple[Any, ...]:
    """The penalty acts as h/2 more successes and as many more failures in a row of leverage h."""
    (deviance, _), u, w = weigh(whole, at, block)
    mu = whole.family.link_function.mean(whole.predictor(block, at))
    leverage = w * form(block)
    return deviance, u + leverage * (0.5 - mu), w + leverage * mu * (1 - mu)


def _penalised(whole: Problem, part: Problem, at: Array) -> Steps[tuple[float, Array]]:
    """The penalised deviance and its score. The penalty is always the whole model's."""
    in_whole = whole.working(part.raw(at))
    found = yield from _leverage_form(whole, in_whole)
    if found is None:
        return np.inf, np.zeros(len(part.columns))
    penalty, form = found

    def score(block: Block) -> tuple[Any, ...]:
        deviance, u, _ = _augmented(whole, in_whole, form, block)
        return deviance, block.score(u, part.centred)

    deviance, parts = yield score
    return deviance - penalty, part.layout.score(parts)[part.columns]


def penalised_minimum(
    whole: Problem, part: Problem, starts: list[Array], control: Control
) -> Steps[tuple[Array, float, int] | None]:
    """Minimise the penalised deviance over a part's free columns, from the best of some starts."""
    evaluate = partial(_penalised, whole, part)
    values = []
    for start in starts:
        values.append((yield from evaluate(start))[0])
    start = starts[int(np.argmin(values))]
    _, solution = yield from least_squares(part, partial(weigh, part, start))
    if solution is None:
        return None
    factor = inverse_triangle(solution.triangle)
    most = max(500, control.maxit)
    return (yield from descend(part, evaluate, start, factor @ factor.T, lambda _: 1e-17, most))


def firth(problem: Problem, control: Control) -> Steps[Fit | None]:
    """Fit a problem. As in logistf, the covariance counts the penalty's pseudo-observations."""
    problem = problem.exact()
    first = partial(weigh, problem, problem.held)
    _, solution = yield from least_squares(problem, first, control.rank_tolerance)
    if solution is None:
        return None
    problem = solution.problem
    found = yield from penalised_minimum(problem, problem, [problem.held], control)
    if found is None or (leverages := (yield from _leverage_form(problem, found[0]))) is None:
        return None
    (at, _, steps), (penalty, form) = found, leverages
    _, augmented = yield from least_squares(problem, partial(_augmented, problem, at, form))
    deviance, _, _ = yield from deviance_and_score(problem, at)
    if augmented is None:
        return None
    return replace(Fit(problem, at, deviance, augmented.triangle, at, steps), penalty=penalty)
