"""From the rows and the smooths to the penalised fit at the best smoothness."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.audit import fit_glm
from glmkit.engine.barrier import edges
from glmkit.engine.fit import Fit
from glmkit.engine.passes import Steps, seen_through
from glmkit.engine.problem import Control, Problem
from glmkit.engine.response_summary import ResponseSummary
from glmkit.engine.separation import carried_to_limit
from glmkit.families.family import Family
from glmkit.models.gam.criteria import Criterion, MarginalLikelihood, PredictionError
from glmkit.models.gam.design import SmoothDesign
from glmkit.models.gam.penalised import ExactDeviance, QuadraticDeviance
from glmkit.models.gam.saturated import Saturated
from glmkit.models.gam.search import Found, Penalties, Search

_WORKING_MODELS_FROM = 10_000  # rows


@dataclass(frozen=True)
class Smoothness:
    """How the smoothing parameters are chosen."""

    method: str  # "GCV", "UBRE", "REML" or "ML"
    scale: float | None  # None where it is estimated
    gamma: float
    estimator: str = "fletcher"  # of the scale that is reported
    dispersion: float | None = None  # a scale for the errors and tests alone


@dataclass(frozen=True, eq=False)
class Estimate:
    """On the diagonalised, centred columns."""

    problem: Problem  # with the columns that are neither aliased nor lost at a limit
    unpenalised: Fit  # on the columns that no penalty holds, where aliasing and separation lie
    found: Found
    criterion: Criterion
    coefficients: Array  # of all the columns

    @property
    def infinite(self) -> int:
        return _lost_at_limit(self.unpenalised)


def _lost_at_limit(fit: Fit) -> int:
    return fit.rank - len(fit.separation.limiting_columns) if fit.separation else 0


def _penalties(design: SmoothDesign) -> Penalties:
    free, given = [], np.zeros(len(design.names))
    for smooth, place in zip(design.smooths, design.places, strict=True):
        diagonal = np.zeros(len(given))
        diagonal[place] = smooth.strengths
        if smooth.sp is not None:
            given += smooth.sp * diagonal
        elif smooth.is_penalised:
            free.append(diagonal)
    return Penalties(np.reshape(free, (len(free), len(given))), given)


def _unpenalised_fit(
    problem: Problem, response: ResponseSummary, design: SmoothDesign, is_held: Array
) -> Steps[Fit]:
    """The smooths' own columns come first, so that it is x that is aliased in x + s(x)."""
    columns = np.flatnonzero(~is_held)
    is_later = (design.assign[columns] > 0) & (columns < len(design.parametric.names))
    fit = yield from fit_glm(
        problem.on(np.append(columns[~is_later], columns[is_later])), response, Control()
    )
    if fit is None:
        raise _on_boundary(problem.family)
    return fit


def _on_boundary(family: Family) -> GlmkitError:
    return GlmkitError(
        f"The maximum lies at the edge of the means that the {family.link} link allows, where "
        f"gam() cannot choose the smoothness. Use the {family.family} family's default link, or "
        "glm() with ns()."
    )


def _criterion(how: Smoothness, response: ResponseSummary, infinite: int) -> Steps[Criterion]:
    if how.method in ("GCV", "UBRE"):
        return PredictionError(
            response.counted, how.gamma, how.scale, infinite, response.family.is_canonical
        )
    return MarginalLikelihood((yield from Saturated.of(response)), how.method == "REML")


def _search(
    deviance: ExactDeviance, criterion: Criterion, penalties: Penalties, start: Array
) -> Steps[Found]:
    family = deviance.problem.family
    at = yield from deviance.iterate_at(start)
    if at is None:
        raise _on_boundary(family)
    # Each penalty starts with the mean diagonal of its block of X'WX.
    sizes = (penalties.free > 0) @ np.diagonal(at.expected)
    rho = np.log(np.where(sizes > 0, sizes, 1) / penalties.free.sum(axis=1))
    search = Search(criterion, penalties, rho)
    if family.is_linear:
        found = yield from search.lowest(QuadraticDeviance(at), rho, start)
        if found:  # on the rows, for the last digits of a deviance that is far below the start's
            fit = yield from penalties.fit(deviance, found.rho, found.fit.at.coefficients)
            return found._replace(fit=fit or found.fit)
    elif deviance.response.counted >= _WORKING_MODELS_FROM:
        rho, start = yield from search.by_working_models(deviance, at)
        found = yield from search.minimise(deviance, rho, start)
    else:
        found = yield from search.lowest(deviance, rho, start)
    if not found or (edges(family) and not found.converged):
        raise _on_boundary(family)
    return found


def estimate(
    problem: Problem, response: ResponseSummary, design: SmoothDesign, how: Smoothness
) -> Steps[Estimate]:
    penalties = _penalties(design)
    is_held = penalties.free.any(axis=0) | (penalties.given > 0)
    unpenalised = yield from _unpenalised_fit(problem, response, design, is_held)
    separation = unpenalised.separation
    kept = separation.limiting_columns if separation else unpenalised.problem.columns
    if separation and not len(kept):
        raise GlmkitError(
            "Separation: every row is fitted perfectly without any curve, so there is no "
            "smoothness to choose. Fit glm() to see which estimates are infinite."
        )
    problem = problem.exact().on(np.union1d(kept, np.flatnonzero(is_held)).astype(int))
    penalties = Penalties(penalties.free[:, problem.columns], penalties.given[problem.columns])

    start = unpenalised.coefficients
    if separation or unpenalised.boundary:
        start = response.level * (np.arange(len(start)) == 0) * problem.centred
    criterion = yield from _criterion(how, response, _lost_at_limit(unpenalised))
    steps = _search(ExactDeviance(problem, response), criterion, penalties, start[problem.columns])
    found = yield from (seen_through(separation.other_rows, steps) if separation else steps)
    coefficients = problem.widened(found.fit.at.coefficients)
    if separation:
        coefficients = yield from carried_to_limit(separation, coefficients)
    return Estimate(problem, unpenalised, found, criterion, coefficients)
