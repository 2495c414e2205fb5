"""Firth's penalised likelihood for the logit link (Firth 1993; Heinze and Schemper 2002).

The penalised deviance is deviance - log det X'WX. Its score is X'(y - mu + h (1/2 - mu)), for the
leverages h: the penalty acts as h/2 more successes and h/2 more failures in each row.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.bfgs import Descent, bfgs
from glmkit.engine.block import Block, QuadraticForm
from glmkit.engine.fit import NOT_CONVERGED, Fit, Iterate
from glmkit.engine.irls import deviance_and_score, weigh
from glmkit.engine.least_squares import least_squares
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Control, Problem
from glmkit.engine.triangles import inverse_triangle

_CONVERGED = 1e-17  # a decrement that leaves every printed digit right
_MOST_EVALUATIONS = 500


def _penalty(whole: Problem, at: Array) -> Steps[tuple[float, QuadraticForm] | None]:
    """The log determinant of the information, and the form x'(X'WX)^-1 x that gives leverages."""
    _, regression = yield from least_squares(whole, partial(weigh, whole, at))
    if regression is None or not np.diagonal(regression.triangle).all():
        return None
    factor = whole.widened(inverse_triangle(regression.triangle))
    penalty = 2 * np.log(np.abs(np.diagonal(regression.triangle))).sum()
    return float(penalty), QuadraticForm(whole.layout, factor, whole.centred)


def _augmented(
    whole: Problem, at: Array, form: QuadraticForm, block: Block
) -> tuple[float, Array, Array]:
    """The deviance, with the scores and weights of the rows and their pseudo-observations."""
    (deviance, _), u, w = weigh(whole, at, block)
    mu = whole.family.link_function.mean(whole.predictor(block, at))
    leverage = w * form(block)
    return deviance, u + leverage * (0.5 - mu), w + leverage * mu * (1 - mu)


def _penalised(whole: Problem, part: Problem, at: Array) -> Steps[tuple[float, Array]]:
    """The penalised deviance and its score. The penalty is always the whole model's."""
    in_whole = whole.centre(part.raw(at))
    found = yield from _penalty(whole, in_whole)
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
) -> Steps[Descent | None]:
    """Minimise the penalised deviance over a part's free columns, from the best of some starts."""
    evaluate = partial(_penalised, whole, part)
    values = []
    for start in starts:
        values.append((yield from evaluate(start))[0])
    start = starts[int(np.argmin(values))]
    _, regression = yield from least_squares(part, partial(weigh, part, start))
    if regression is None:
        return None
    factor = inverse_triangle(regression.triangle)

    def tolerance(deviance: float) -> float:
        return control.epsilon * (abs(deviance) + 0.1) if control.epsilon_given else _CONVERGED

    most_steps = control.maxit if control.maxit_given else np.inf
    evaluations = _MOST_EVALUATIONS + control.maxit
    covariance = factor @ factor.T
    found = yield from bfgs(part, evaluate, start, covariance, tolerance, evaluations, most_steps)
    return found if found.converged or len(found.path) == most_steps else None


def fit_firth(problem: Problem, control: Control, start: Array | None) -> Steps[Fit | None]:
    """Fit a problem. As in logistf, the covariance counts the penalty's pseudo-observations."""
    problem = problem.exact()
    at_zero = partial(weigh, problem, problem.held)
    _, regression = yield from least_squares(problem, at_zero, control.rank_tolerance)
    if regression is None:
        return None
    raw = None if start is None else problem.raw(start)
    problem = regression.problem
    found = None
    if raw is not None:
        found = yield from penalised_minimum(problem, problem, [problem.starting_at(raw)], control)
    if found is None:  # a start so far out that its weights vanish is no start
        found = yield from penalised_minimum(problem, problem, [problem.held], control)
    if found is None:
        return None

    at = found.coefficients
    at_maximum = yield from _penalty(problem, at)
    if at_maximum is None:
        return None
    penalty, form = at_maximum
    _, augmented = yield from least_squares(problem, partial(_augmented, problem, at, form))
    if augmented is None:
        return None
    deviance, _, _ = yield from deviance_and_score(problem, at)
    trace = tuple(Iterate(j + 1, value) for j, value in enumerate(found.path))
    return Fit(
        problem,
        at,
        deviance,
        augmented.triangle,
        weights_at=at,
        iterations=len(found.path),
        converged=found.converged,
        warnings=() if found.converged else (NOT_CONVERGED,),
        trace=trace if control.trace else (),
        penalty=penalty,
    )
