"""Run the estimator that a specification names."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.engine.audit import audited, fit_glm, nothing_free
from glmkit.engine.firth import fit_firth
from glmkit.engine.fit import Fit
from glmkit.engine.irls import irls
from glmkit.engine.passes import Steps, together
from glmkit.engine.problem import Control, Problem
from glmkit.engine.response_summary import ResponseSummary, summarise_response
from glmkit.engine.theta import Shape, negative_binomial_fit
from glmkit.families.catalog import with_shape
from glmkit.families.family import Family
from glmkit.formulas.table import is_lazy
from glmkit.model.partitions import PartitionedSample
from glmkit.model.recipe import Recipe
from glmkit.model.sample import MemorySample, Sample
from glmkit.model.specification import Specification


@dataclass(frozen=True)
class Estimate:
    fit: Fit
    survey: ResponseSummary
    null_deviance: float
    shape: Shape | None = None


def draw_sample(spec: Specification) -> Sample:
    return PartitionedSample(spec) if is_lazy(spec.data) else MemorySample(spec)


def whole_problem(sample: Sample, family: Family | None = None) -> Problem:
    recipe = sample.recipe
    return Problem.of(recipe.layout, family or recipe.family, sample.rows.count)


def _start(spec: Specification, recipe: Recipe, problem: Problem) -> Array | None:
    if spec.start is None or "(etastart)" in spec.extras:
        return None
    if len(spec.start) != len(recipe.design.names):
        raise GlmkitError(
            f"length of 'start' should equal {len(recipe.design.names)} and correspond to initial "
            f"coefs for {listing(recipe.design.names, 12)}; it is {len(spec.start)}."
        )
    return problem.centre(spec.start)


def _null_problem(problem: Problem, has_offset: bool) -> Problem | None:
    """The null model, unless it is simply the mean of the response."""
    if problem.layout.intercept and not has_offset:
        return None
    return problem.on(np.arange(int(problem.layout.intercept)))


def _null_deviance(null: Problem | None, facts: ResponseSummary, control: Control) -> Steps[float]:
    if null is None:
        return facts.deviance
    fit = yield from fit_glm(null, facts, Control(rank_tolerance=control.rank_tolerance))
    return fit.deviance if fit else np.nan


def _require_weight(facts: ResponseSummary) -> None:
    if not facts.counted:
        raise GlmkitError(
            "no observations informative: every row has a weight, or trials, of zero."
        )


def _maximum_likelihood(
    problem: Problem, control: Control, start: Array | None, has_offset: bool
) -> Steps[Estimate | None]:
    def main() -> Steps[tuple[Fit | None, ResponseSummary]]:
        first = irls(problem, control, start) if len(problem.columns) else nothing_free(problem)
        found, facts = yield from together([first, summarise_response(problem.family)])
        _require_weight(facts)
        if isinstance(found, Fit):
            return found, facts
        return (yield from audited(problem, facts, control, found)), facts

    def null() -> Steps[float]:
        facts = yield from summarise_response(problem.family)
        _require_weight(facts)
        return (yield from _null_deviance(small, facts, control))

    if (small := _null_problem(problem, has_offset)) is None:
        fit, facts = yield from main()
        return Estimate(fit, facts, facts.deviance) if fit else None
    (fit, facts), deviance = yield from together([main(), null()])
    return Estimate(fit, facts, deviance) if fit else None


def _negative_binomial(
    problem: Problem, control: Control, start: Array | None, has_offset: bool, rows: int
) -> Steps[Estimate | None]:
    _require_weight((yield from summarise_response(problem.family)))
    found = yield from negative_binomial_fit(problem, control, rows, start)
    if found is None:
        return None
    fit, shape = found
    facts = yield from summarise_response(fit.problem.family)
    null = _null_problem(
        replace(problem, family=with_shape(shape.theta, problem.family.link_function)), has_offset
    )
    return Estimate(fit, facts, (yield from _null_deviance(null, facts, control)), shape)


def _penalised(
    problem: Problem, control: Control, start: Array | None, has_offset: bool
) -> Steps[Estimate | None]:
    facts = yield from summarise_response(problem.family)
    _require_weight(facts)
    fit = yield from fit_firth(problem, control, start)
    null = yield from _null_deviance(_null_problem(problem, has_offset), facts, control)
    return Estimate(fit, facts, null) if fit else None


def estimate(spec: Specification, sample: Sample) -> Estimate:
    problem, control = whole_problem(sample), spec.control
    has_offset = bool(sample.recipe.request.terms.offsets) or "(offset)" in spec.extras
    start = _start(spec, sample.recipe, problem)
    if spec.estimator == "firth":
        steps = _penalised(problem, control, start, has_offset)
    elif spec.estimator == "negbin":
        steps = _negative_binomial(problem, control, start, has_offset, sample.rows.count)
    else:
        steps = _maximum_likelihood(problem, control, start, has_offset)
    found = sample.rows.run(steps)
    if found is None:
        raise GlmkitError(
            "no valid set of coefficients has been found: none gives every row a finite mean that "
            f"the {spec.family.family} family allows under the {spec.family.link} link. "
            "Add an intercept, check the offset and the variables' scales, or use another link."
        )
    return found
