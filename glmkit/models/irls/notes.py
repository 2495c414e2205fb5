"""What is said of a fit: its trace and warnings, and notes where our answer is not R's."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from glmkit.base.calls import say, warn
from glmkit.base.errors import GlmkitError, SeparationWarning, listing
from glmkit.model.caveats import MOST_NAMED, infinite_estimates
from glmkit.model.response import warn_of_response
from glmkit.models.irls.model import IrlsModel
from glmkit.printing.numbers import format_number
from glmkit.printing.options import fewer_digits


def announce(model: IrlsModel, about_response: Sequence[str]) -> None:
    """Print the trace, and give R's warnings and ours."""
    if len(model.parameters.aliased) and model.spec.settings.get("singular_ok") in (False, 0):
        aliased = model.parameters.names_of(model.parameters.aliased)
        raise GlmkitError(
            f"singular fit encountered: {listing(aliased)} depends on the other columns. Drop it, "
            "or leave out singular_ok=False."
        )
    for number, deviance, halved in model.optimum.trace:
        shown = format_number(deviance)
        if halved:
            say(f"Step halved: new deviance = {shown}")
        else:
            say(f"Deviance = {shown} Iterations - {number}")
    if model.terms.dropped_response:
        warn("the response appeared on the right-hand side and was dropped")
    warn_of_response([*about_response, *model.optimum.warnings])
    if model.parameters.infinite:
        warn(_separation(model), SeparationWarning)


def constant_response(model: IrlsModel) -> str:
    """Words that say so, if every response is the same."""
    span, variable = model.response.span, model.design.variables[0]
    name = model.terms.frame_names[0]
    if span.low != span.high:
        return ""
    if variable.kind == "nmatrix" and span.low in (0, 1):
        return f"every trial in {name} is a {'success' if span.low else 'failure'}"
    if variable.kind == "factor" and span.low:
        return f"no value of {name} is {variable.levels[0]!r}"
    value = variable.levels[int(span.low)] if variable.is_categorical else format_number(span.low)
    return f"every value of {name} is {value}"


def _separation(model: IrlsModel) -> str:
    if constant := constant_response(model):
        return (
            f"Separation: the response is constant ({constant}), so no finite estimate exists, "
            "and nothing can be learned of any effect. Check its coding, and any subset."
        )
    return (
        f"{infinite_estimates(model.parameters.limits)}, because some rows are fitted perfectly. "
        "Likelihood-ratio tests and confint() still hold."
    )


def _where_r_stops(model: IrlsModel) -> str:
    """Handouts point at these numbers, so a reader must be able to recognise them."""
    parameters, digits = model.parameters, fewer_digits(3)
    columns = list(parameters.infinite)
    errors = np.linalg.norm(model.as_fitted().covariance_root()[columns], axis=1)
    stops = (
        f"{name} = {format_number(value, digits)} (standard error {format_number(error, digits)})"
        for name, value, error in zip(
            parameters.names_of(columns), parameters.values[columns], errors, strict=True
        )
    )
    return f"R prints the values at which it stops: {listing(stops, MOST_NAMED)}."


def _separation_note(model: IrlsModel) -> str:
    sentences = [_separation(model)]
    if not model.optimum.departure:
        sentences.append(_where_r_stops(model))
    if constant_response(model):
        return " ".join(sentences)
    if model.family.models_proportion:
        sentences.append('For finite estimates of a logistic regression, use method="firth".')
    else:
        sentences.append(
            "The finite estimates hold, and a level with only zeros may stay in the model "
            '(method="firth" is only for logistic regression).'
        )
    return " ".join(sentences)


def _r_would_alias(model: IrlsModel) -> list[str]:
    """The columns that R's rank test, which does not centre them, would drop."""
    problem = model.optimum.problem
    coarser = model.conventions.r_rank_tolerance
    if not (problem.centres.any() or coarser) or not len(problem.columns):
        return []
    triangle = model.optimum.triangle.copy()
    triangle[0] += triangle[0, 0] * problem.centres[problem.columns]
    left = np.abs(np.diagonal(triangle)) / np.linalg.norm(triangle, axis=0)
    return model.parameters.names_of(
        problem.columns[left < (coarser or model.control.rank_tolerance)]
    )


def departure_notes(model: IrlsModel) -> list[str]:
    """Why the estimates are not those that R prints, if they are not."""
    found = []
    lost = [] if model.parameters.infinite else _r_would_alias(model)
    if lost:
        found.append(
            f"R's path was left: R would drop {listing(lost)} as aliased, though the data fix it."
        )
    if model.optimum.departure:
        found.append(
            f"R's path was left: {model.optimum.departure}. The estimates above maximise the "
            "likelihood, and the iterations are Newton's."
        )
    return found


def summary_notes(model: IrlsModel) -> list[str]:
    found = [_separation_note(model)] if model.parameters.infinite else []
    found += departure_notes(model)
    if model.boundary:
        found.append(
            "The maximum lies on the boundary: some fitted means are at the edge of their range. "
            "Standard errors and Wald tests do not hold there; prefer confint() and drop1()."
        )
    return found
