"""Iteratively reweighted least squares along R's path: its start, halving and stopping rule.

Each step is beta <- beta + (X'WX)^-1 X'u, halved while it leaves the valid means. It stops when

    |deviance - last deviance| / (|deviance| + 0.1) < epsilon.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import EPSILON, Array
from glmkit.engine.block import Block
from glmkit.engine.fit import NOT_CONVERGED, ON_BOUNDARY, Fit, Iterate
from glmkit.engine.least_squares import Regression, least_squares
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Control, Problem
from glmkit.engine.triangles import solve

_NUMERICALLY_ZERO = 10 * EPSILON


@dataclass(frozen=True, eq=False)
class Path:
    """Where R's iteration ends, with what the audit needs to know of that place."""

    fit: Fit
    eta: Span
    decrement: float  # the fall in deviance that one more step should bring


@dataclass(frozen=True, eq=False)
class _Iterate:
    deviance: float
    eta: Span
    regression: Regression | None = None
    score: Array | None = None


def weigh(problem: Problem, at: Array | None, block: Block) -> tuple[Any, Array, Array]:
    """The deviance and range of the predictors, with each row's score and working weight."""
    eta = problem.predictor(block, at)
    deviances, u, w = problem.family.working(block.y, eta)
    summary = float(block.weighted(deviances).sum()), Span.of(block.counted(eta))
    return summary, block.weighted(u), block.weighted(w)


def _weigh_start(problem: Problem, at: Array | None, block: Block) -> tuple[Any, Array, Array]:
    """As `weigh`, for a start outside the model: the regression must also close the gap."""
    eta = problem.predictor(block, at)
    deviances, u, w = problem.family.working(block.y, eta)
    gap = eta - block.predictor(problem.held, problem.centred)
    summary = float(block.weighted(deviances).sum()), Span.of(block.counted(eta))
    return summary, block.weighted(u + w * gap), block.weighted(w)


def _score_task(problem: Problem, at: Array, block: Block) -> tuple[Any, ...]:
    eta = block.predictor(at, problem.centred)
    deviances, u, _ = problem.family.working(block.y, eta, weigh=False)
    score = block.score(block.weighted(u), problem.centred)
    return float(block.weighted(deviances).sum()), Span.of(block.counted(eta)), score


def deviance_and_score(problem: Problem, at: Array) -> Steps[tuple[float, Span, Array]]:
    """A pass that spares the cost of X'WX."""
    deviance, eta, score = yield partial(_score_task, problem, at)
    return deviance, eta, problem.layout.score(score)[problem.columns]


def _visit(problem: Problem, at: Array, likely_last: bool) -> Steps[_Iterate]:
    if likely_last:
        deviance, eta, score = yield from deviance_and_score(problem, at)
        return _Iterate(deviance, eta, score=score)
    (deviance, eta), regression = yield from least_squares(problem, partial(weigh, problem, at))
    return _Iterate(deviance, eta, regression)


def _tolerance(control: Control, deviance: float) -> float:
    return control.epsilon * (abs(deviance) + 0.1)


def _fault(problem: Problem, iterate: _Iterate) -> str:
    """R's complaint about a step, if it has one."""
    if not np.isfinite(iterate.deviance):
        return "step size truncated due to divergence"
    return "" if problem.family.allows(iterate.eta) else "step size truncated: out of bounds"


def _closing_warnings(problem: Problem, eta: Span, converged: bool, halved: bool) -> list[str]:
    warnings = [] if converged else [NOT_CONVERGED]
    warnings += [ON_BOUNDARY] if halved else []
    return warnings + extreme_fit_warnings(problem, eta)


def extreme_fit_warnings(problem: Problem, eta: Span) -> list[str]:
    family = problem.family
    if not family.fixed_dispersion:
        return []
    mu = family.link_function.mean(eta.ends)
    if family.models_proportion and (
        mu.min() < _NUMERICALLY_ZERO or mu.max() > 1 - _NUMERICALLY_ZERO
    ):
        return ["glm.fit: fitted probabilities numerically 0 or 1 occurred"]
    return ["glm.fit: fitted rates numerically 0 occurred"] if mu.min() < _NUMERICALLY_ZERO else []


def irls(
    problem: Problem, control: Control, start: Array | None = None, in_model: bool = True
) -> Steps[Path | None]:
    """R's iteration, from R's own start or from centred coefficients. None where R gives up.

    A start that is not `in_model` only supplies a linear predictor, as R's etastart does.
    """
    first = partial(_weigh_start, problem, start)
    (deviance, eta), regression = yield from least_squares(problem, first, control.rank_tolerance)
    if regression is None or not problem.family.allows(eta):
        return None
    base = problem.held
    weights_at = start
    valid = start if in_model else None
    warnings: list[str] = []
    trace: list[Iterate] = []
    for iteration in range(1, control.maxit + 1):
        problem = regression.problem
        at = problem.moved(base, regression.step)
        likely_last = iteration > 1 and regression.decrement < _tolerance(control, deviance)
        iterate = yield from _visit(problem, at, likely_last)
        if control.trace:
            trace.append(Iterate(iteration, iterate.deviance))
        halvings = 0
        while fault := _fault(problem, iterate):
            halvings += 1
            if valid is None or halvings > control.maxit:
                return None
            if np.isnan(iterate.deviance) and not problem.family.models_proportion:
                warnings.append("NaNs produced")  # the log of a negative mean
            warnings.append(fault)
            at = (at + valid) / 2
            iterate = yield from _visit(problem, at, likely_last=True)
        if halvings and control.trace:
            trace.append(Iterate(iteration, iterate.deviance, halved=True))
        converged = abs(iterate.deviance - deviance) < _tolerance(control, iterate.deviance)
        if converged or iteration == control.maxit:
            break
        if iterate.score is not None:
            iterate = yield from _visit(problem, at, likely_last=False)
        if iterate.regression is None:
            return None
        regression, deviance = iterate.regression, iterate.deviance
        base = weights_at = valid = at
    warnings += _closing_warnings(problem, iterate.eta, converged, halvings > 0)
    fit = Fit(
        problem,
        at,
        iterate.deviance,
        regression.triangle,
        weights_at,
        iteration,
        converged=bool(converged),
        boundary=halvings > 0,
        warnings=tuple(dict.fromkeys(warnings)),
        trace=tuple(trace),
    )
    return Path(fit, iterate.eta, _decrement(iterate, regression.triangle))


def _decrement(iterate: _Iterate, triangle: Array) -> float:
    if iterate.score is None:
        return iterate.regression.decrement if iterate.regression else np.inf
    effects = solve(triangle, iterate.score, transposed=True)
    return float(effects @ effects)
