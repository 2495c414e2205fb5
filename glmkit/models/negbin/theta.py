"""The negative binomial's shape, estimated in turn with the coefficients as MASS does it.

At fixed means, a row's score for theta is

    psi(theta + y) - psi(theta) - log(1 + mu / theta) + (mu - y) / (mu + theta)

(Lawless 1987, Canadian Journal of Statistics 15, 209).
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy import special

from glmkit.base.types import EPSILON, Array
from glmkit.engine.audit import fit_glm
from glmkit.engine.block import Block
from glmkit.engine.fit import Fit
from glmkit.engine.irls import irls
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Control, Problem
from glmkit.engine.response_summary import summarise_response
from glmkit.families.catalog import with_shape
from glmkit.families.distributions import NegativeBinomial, Poisson

_LEAST_THETA, _MOST_THETA = 1e-8, 1e6
_NEWTON_TOLERANCE = EPSILON**0.25  # MASS's
_BISECTION_TOLERANCE = 1e-9  # in log theta
_ROUNDING = 1e-8  # of a log likelihood at a large theta, relative to itself
_SAME_THETA = 1e-3  # in standard errors


@dataclass(frozen=True)
class ThetaEstimate:
    theta: float
    standard_error: float
    warning: str = ""
    twice_log_likelihood: float = np.nan
    is_infinite: bool = False  # if so, `theta` is where MASS stops


def _derivatives(fit: Fit, theta: float, block: Block) -> Array:
    """The score and the information for theta, at a fit's means."""
    y, mu = block.y, fit.mean(block)
    counts, position = np.unique(y, return_inverse=True)
    digamma = (special.digamma(theta + counts) - special.digamma(theta))[position]
    trigamma = (special.zeta(2, theta) - special.zeta(2, theta + counts))[position]
    score = digamma - np.log1p(mu / theta) + (mu - y) / (mu + theta)
    information = trigamma - 1 / theta + 2 / (mu + theta) - (y + theta) / (mu + theta) ** 2
    return np.array([block.weighted(score).sum(), block.weighted(information).sum()])


def _log_likelihood(fit: Fit, theta: float, block: Block) -> float:
    return float(block.weighted(NegativeBinomial(theta).log_mass(block.y, fit.mean(block))).sum())


def _poisson_likelihood(fit: Fit, block: Block) -> float:
    return float(block.weighted(Poisson().log_mass(block.y, fit.mean(block))).sum())


def _excess_variance(fit: Fit, block: Block) -> float:
    """Twice the score for 1 / theta at zero."""
    return float(block.weighted((block.y - fit.mean(block)) ** 2 - block.y).sum())


def _moments(fit: Fit, block: Block) -> Array:
    return np.array([block.prior.sum(), block.weighted((block.y / fit.mean(block) - 1) ** 2).sum()])


def _newton_shape(fit: Fit, limit: int) -> Steps[ThetaEstimate]:
    """Plain Newton steps from a moment estimate, which stop where MASS's do."""
    weight, spread = yield partial(_moments, fit)
    theta, information, change, steps = weight / spread, np.nan, 1.0, 1
    while steps < limit and abs(change) > _NEWTON_TOLERANCE:
        score, information = yield partial(_derivatives, fit, abs(theta))
        change = score / information
        theta, steps = abs(theta) + change, steps + 1
    warning = "iteration limit reached" if steps == limit else ""
    return ThetaEstimate(float(theta), float(np.sqrt(1 / information)), warning)


def _bracketed_shape(fit: Fit) -> Steps[ThetaEstimate | None]:
    """The root of the score by bisection, or None where the counts show no overdispersion."""
    low, high = np.log(_LEAST_THETA), np.log(_MOST_THETA)
    if (yield partial(_derivatives, fit, np.exp(high)))[0] >= 0:
        return None
    while high - low > _BISECTION_TOLERANCE:
        middle = (low + high) / 2
        score, information = yield partial(_derivatives, fit, np.exp(middle))
        low, high = (middle, high) if score > 0 else (low, middle)
    return ThetaEstimate(float(np.exp(low)), float(np.sqrt(1 / information)))


def _shape(fit: Fit, limit: int) -> Steps[tuple[ThetaEstimate, bool]]:
    """Theta at a fit's means, and whether Newton's steps had lost their way."""
    shape = yield from _newton_shape(fit, limit)
    if not shape.warning and 0 < shape.theta < _MOST_THETA and np.isfinite(shape.standard_error):
        return shape, False
    found = yield from _bracketed_shape(fit)
    if found:
        return found, not abs(found.theta - shape.theta) < _SAME_THETA * found.standard_error
    if not 0 < shape.theta < np.inf:
        return ThetaEstimate(_MOST_THETA, np.nan, "iteration limit reached"), True
    return shape, False


def _refit(
    problem: Problem, control: Control, start: Array | None, audit: bool
) -> Steps[Fit | None]:
    if not audit and len(problem.columns):
        path = yield from irls(problem, control, start, in_model=False)
        if path and path.fit.converged:
            return path.fit
    response = yield from summarise_response(problem.family)
    return (yield from fit_glm(problem, response, control, start, in_model=False))


def negative_binomial_fit(
    problem: Problem, control: Control, rows: int, start: Array | None
) -> Steps[tuple[Fit, ThetaEstimate] | None]:
    """Alternate from a first fit of `problem`, whose family is Poisson or has a starting theta."""
    quiet = replace(control, trace=False)
    fit = yield from _refit(problem, quiet, start, audit=True)
    if fit is None:
        return None
    link, departure = problem.family.link_function, ""
    shape, strayed = yield from _shape(fit, control.maxit)
    scale = np.sqrt(2 * max(1, rows - fit.rank))
    likelihood = yield partial(_log_likelihood, fit, shape.theta)
    for _ in range(control.maxit):
        current = replace(fit.problem, family=with_shape(shape.theta, link))
        earlier, earlier_shape, earlier_likelihood = fit, shape, likelihood
        fit = yield from _refit(current, quiet, fit.coefficients, audit=False)
        if fit is None:
            return None
        shape, strayed = yield from _shape(earlier, control.maxit)  # MASS lags by one fit
        likelihood = yield partial(_log_likelihood, fit, shape.theta)
        change = abs(likelihood - earlier_likelihood) / scale
        if change + abs(shape.theta - earlier_shape.theta) <= control.epsilon:
            break
    else:
        shape = replace(shape, warning="alternation limit reached")
    fit = yield from _refit(current, quiet, earlier.coefficients, audit=True)
    if fit is None:
        return None
    if strayed:
        departure = "R's search for theta fails on this model"
    warnings = fit.warnings + ((shape.warning,) if shape.warning else ())
    fit = replace(fit, warnings=warnings, departure=fit.departure or departure)
    excess = yield partial(_excess_variance, fit)
    is_infinite = excess <= 0 and (
        yield partial(_poisson_likelihood, fit)
    ) >= likelihood - _ROUNDING * abs(likelihood)
    return fit, replace(shape, twice_log_likelihood=2 * likelihood, is_infinite=is_infinite)
