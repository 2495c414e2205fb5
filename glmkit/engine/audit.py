"""Keep R's answer where it is right, and finish the fit where it is not."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.irls import Path, deviance_and_score, irls
from glmkit.engine.newton import edge_gap
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Control, Fit, Problem
from glmkit.engine.rescue import maximise
from glmkit.engine.separation import find_separation, open_limits
from glmkit.engine.survey import Survey

# Distances from the maximum, in standard errors. Under a non-canonical link R often has only
# three digits, and must still be mirrored.
_PLAINLY_NEAR = 3e-4
_NEAR_ENOUGH = 4e-3

_BOUNDARY = "glm.fit: algorithm stopped at boundary value"


def _plainly_right(path: Path, survey: Survey) -> bool:
    """The screen that ordinary fits pass, at no cost beyond R's own iteration."""
    fit, family = path.fit, path.fit.problem.family
    if not fit.converged or fit.boundary or family.link_function.clamps(path.eta.ends):
        return False
    if not path.decrement <= _PLAINLY_NEAR**2 * survey.scale(fit.deviance, fit.rank):
        return False
    level = float(family.link_function.predictor(np.array(survey.inner_mean)))
    if edge_gap(fit.problem, path.eta) < 1e-3 * edge_gap(fit.problem, Span(level, level)):
        return False
    # Under separation a step would carry some row all the way to its limit, and would gain at
    # least that row's squared Pearson residual. If every such residual is far larger than the
    # whole gain, there is no separation.
    mu = family.link_function.mean(path.eta.ends)
    return all(
        survey.least_weight * np.min((mu - limit) ** 2 / family.variance(mu)) > 100 * path.decrement
        for limit, _ in open_limits(survey)
    )


def _agrees(fit: Fit, best: Fit, survey: Survey) -> Steps[bool]:
    """Whether R's coefficients, and the deviance that R gives them, are those of the maximum."""
    if fit.rank != best.rank:
        return False
    true_deviance, _, _ = yield from deviance_and_score(best.problem, fit.coefficients)
    tolerance = _NEAR_ENOUGH**2 * survey.scale(best.deviance, best.rank)
    if best.separation:  # there is no maximum to reach, only a deviance to approach
        tolerance = max(tolerance, 1e-7 * best.deviance, 1e-6 * min(survey.deviance or 1.0, 100))
    return bool(max(true_deviance, fit.deviance) - best.deviance <= tolerance) and bool(
        fit.deviance >= best.deviance - max(tolerance, 1e-6 * best.deviance)
    )


def _obeyed(fit: Fit, best: Fit, control: Control, survey: Survey) -> bool:
    """Whether the fit falls short only because the user's own limit stopped it."""
    if not fit.converged:
        return control.maxit_given
    diverged = fit.deviance > max(survey.deviance, 2 * best.deviance)
    return control.epsilon_given and not diverged


def _why_left(path: Path | None) -> str:
    if path is None:
        return "R finds no valid starting values or step for this model"
    if not path.fit.converged:
        return "R's iteration does not converge on this model"
    return "R's iteration stops away from the maximum on this model"


def audited(
    problem: Problem, survey: Survey, control: Control, path: Path | None
) -> Steps[Fit | None]:
    """The fit to report, given where R's iteration ended. None where there is no valid fit."""
    if path and _plainly_right(path, survey):
        return path.fit
    problem, hint = (path.fit.problem, path.fit.coefficients) if path else (problem, None)
    best = yield from maximise(problem, survey, control, hint)
    if best is None:
        return path.fit if path else None
    best = replace(best, separation=(yield from find_separation(best, survey)))
    if path:
        fit = path.fit
        agrees = yield from _agrees(fit, best, survey)
        if agrees and (fit.converged or best.separation or control.maxit_given):
            said = fit.warnings + ((_BOUNDARY,) if best.boundary and not fit.boundary else ())
            boundary = fit.boundary or best.boundary
            return replace(fit, separation=best.separation, boundary=boundary, warnings=said)
        if _obeyed(fit, best, control, survey):
            return replace(fit, separation=best.separation if fit.converged else None)
    return replace(best, departure=_why_left(path), trace=path.fit.trace if path else ())


def fitted(
    problem: Problem,
    survey: Survey,
    control: Control,
    start: Array | None = None,
    in_model: bool = True,
) -> Steps[Fit | None]:
    """R's iteration and its audit."""
    if not len(problem.columns):
        return (yield from nothing_free(problem))
    path = yield from irls(problem, control, start, in_model)
    return (yield from audited(problem, survey, control, path))


def nothing_free(problem: Problem) -> Steps[Fit]:
    """The fit of a model with no coefficient to estimate."""
    deviance, eta, _ = yield from deviance_and_score(problem, problem.held)
    low, high = problem.family.domain
    if eta.low < low or eta.high > high:
        deviance = np.inf if np.isfinite(deviance) else deviance
    elif problem.family.link_function.clamps(eta.ends):
        deviance, _, _ = yield from deviance_and_score(problem.exact(), problem.held)
    return Fit(problem, problem.held, deviance, np.zeros((0, 0)), problem.held, 0)
