"""Keep R's answer where it is right, and finish the fit where it is not."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.barrier import edge_gap
from glmkit.engine.fit import ON_BOUNDARY, Fit
from glmkit.engine.irls import Path, deviance_and_score, irls, weigh
from glmkit.engine.least_squares import least_squares
from glmkit.engine.passes import Steps, seen_through
from glmkit.engine.problem import Control, Problem
from glmkit.engine.rescue import maximise
from glmkit.engine.response_summary import ResponseSummary
from glmkit.engine.separation import find_separation

# Distances from the maximum, in standard errors. Under a non-canonical link R often has only
# three digits, and must still be mirrored.
_PLAINLY_NEAR = 3e-4
_NEAR_ENOUGH = 4e-3

_NEAR_EDGE = 1e-3  # of the null model's distance from it
_FAR_LARGER = 100
_CLAMPING_ERROR = 1e-6  # how far R's clamps may lower a deviance, relative to it

# Under separation there is no maximum to reach, only a deviance to approach: to within a share of
# itself or, where it is zero, of the null deviance up to a cap.
_SHARE_OF_LIMIT, _SHARE_OF_NULL, _NULL_CAP = 1e-7, 1e-6, 100


def _plainly_right(path: Path, response: ResponseSummary) -> bool:
    """The screen that ordinary fits pass, at no cost beyond R's own iteration."""
    fit, family = path.fit, path.fit.problem.family
    if not fit.converged or fit.boundary or family.link_function.clamps(path.eta.ends):
        return False
    if not path.decrement <= _PLAINLY_NEAR**2 * response.scale(fit.deviance, fit.rank):
        return False
    room = edge_gap(family, Span(response.level, response.level))
    if edge_gap(family, path.eta) < _NEAR_EDGE * room:
        return False
    # Under separation a step would carry some row all the way to its limit, and would gain at
    # least that row's squared Pearson residual. If every such residual is far larger than the
    # whole gain, there is no separation.
    mu = family.link_function.mean(path.eta.ends)
    squares = (np.min((mu - end.mean) ** 2 / family.variance(mu)) for end in response.open_limits)
    return all(response.least_weight * least > _FAR_LARGER * path.decrement for least in squares)


def _tolerance(response: ResponseSummary, deviance: float, rank: int, separated: bool) -> float:
    """By how much R's deviance may exceed the least one."""
    tolerance = _NEAR_ENOUGH**2 * response.scale(deviance, rank)
    if not separated:
        return tolerance
    null = min(response.deviance or 1.0, _NULL_CAP)
    return max(tolerance, _SHARE_OF_LIMIT * deviance, _SHARE_OF_NULL * null)


def _plainly_separated(fit: Fit, response: ResponseSummary) -> Steps[Fit | None]:
    """R's fit with its separation, if the rows that are not separated pass the screen."""
    if not fit.converged or fit.boundary:
        return None
    problem = fit.problem
    separation = yield from find_separation(problem, fit.coefficients, response)
    if separation is None or not len(separation.limiting_columns):
        return None
    limiting = problem.on(separation.limiting_columns)
    one_more_step = least_squares(limiting, partial(weigh, problem, fit.coefficients))
    (deviance, eta), regression = yield from seen_through(separation.other_rows, one_more_step)
    if regression is None or not _plainly_right(Path(fit, eta, regression.decrement), response):
        return None
    if fit.deviance - deviance > _tolerance(response, deviance, fit.rank, separated=True):
        return None
    return replace(fit, separation=separation)


def _agrees(fit: Fit, best: Fit, response: ResponseSummary) -> Steps[bool]:
    """Whether R's coefficients, and the deviance that R gives them, are those of the maximum."""
    if fit.rank != best.rank:
        return False
    true_deviance, _, _ = yield from deviance_and_score(best.problem, fit.coefficients)
    tolerance = _tolerance(response, best.deviance, best.rank, best.separation is not None)
    near = max(true_deviance, fit.deviance) - best.deviance <= tolerance
    attainable = best.deviance - fit.deviance <= max(tolerance, _CLAMPING_ERROR * best.deviance)
    return bool(near and attainable)


def _obeyed(fit: Fit, best: Fit, control: Control, response: ResponseSummary) -> bool:
    """Whether the fit falls short only because the user's own limit stopped it."""
    if not fit.converged:
        return control.maxit_given
    diverged = fit.deviance > max(response.deviance, 2 * best.deviance)
    return control.epsilon_given and not diverged


def _why_left(path: Path | None) -> str:
    if path is None:
        return "R finds no valid starting values or step for this model"
    if not path.fit.converged:
        return "R's iteration does not converge on this model"
    return "R's iteration stops away from the maximum on this model"


def audited(
    problem: Problem, response: ResponseSummary, control: Control, path: Path | None
) -> Steps[Fit | None]:
    """The fit to report, given where R's iteration ended. None where there is no valid fit."""
    if path is None:
        best = yield from _best(problem, response, control, hint=None)
        return best and replace(best, departure=_why_left(path))
    fit = path.fit
    if _plainly_right(path, response):
        return fit
    separated = yield from _plainly_separated(fit, response)
    if separated:
        return separated

    best = yield from _best(fit.problem, response, control, fit.coefficients)
    if best is None:
        return fit
    agrees = yield from _agrees(fit, best, response)
    if agrees and (fit.converged or best.separation or control.maxit_given):
        if best.boundary and not fit.boundary:
            fit = replace(fit, boundary=True, warnings=(*fit.warnings, ON_BOUNDARY))
        return replace(fit, separation=best.separation)
    if _obeyed(fit, best, control, response):
        return replace(fit, separation=best.separation if fit.converged else None)
    return replace(best, departure=_why_left(path), trace=fit.trace)


def _best(
    problem: Problem, response: ResponseSummary, control: Control, hint: Array | None
) -> Steps[Fit | None]:
    best = yield from maximise(problem, response, control, hint)
    if best is None:
        return None
    separation = yield from find_separation(best.problem, best.coefficients, response)
    return replace(best, separation=separation)


def fit_glm(
    problem: Problem,
    response: ResponseSummary,
    control: Control,
    start: Array | None = None,
    in_model: bool = True,
) -> Steps[Fit | None]:
    """R's iteration and its audit."""
    if not len(problem.columns):
        return (yield from nothing_free(problem))
    path = yield from irls(problem, control, start, in_model)
    return (yield from audited(problem, response, control, path))


def nothing_free(problem: Problem) -> Steps[Fit]:
    """The fit of a model with no coefficient to estimate."""
    deviance, eta, _ = yield from deviance_and_score(problem, problem.held)
    low, high = problem.family.domain
    if eta.low < low or eta.high > high:
        deviance = np.inf if np.isfinite(deviance) else deviance
    elif problem.family.link_function.clamps(eta.ends):
        deviance, _, _ = yield from deviance_and_score(problem.exact(), problem.held)
    return Fit(problem, problem.held, deviance, np.zeros((0, 0)), problem.held, 0)
