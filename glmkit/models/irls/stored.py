"""A fit on one family, in the model file."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.fit import Fit
from glmkit.engine.problem import Control, Problem
from glmkit.engine.response_summary import ResponseSummary
from glmkit.families.distributions import Totals
from glmkit.families.family import Family
from glmkit.model.capabilities import LogLik
from glmkit.models.irls.likelihood import MaximumLikelihood
from glmkit.models.irls.model import IrlsModel
from glmkit.storage.entries import Entry, Field, read_fields, written_fields
from glmkit.storage.kinds import Shared

_FIELDS = (
    Field("deviance", "deviance", Entry.number),
    Field("null_deviance", "null_deviance", Entry.number),
    Field("null_df", "df_null", Entry.whole),
    Field("dispersion", "estimated_dispersion", Entry.number, is_optional=True),
)
_OF_OPTIMUM = (
    Field("iterations", "iterations", Entry.whole),
    Field("converged", "converged", Entry.flag),
    Field("boundary", "boundary", Entry.flag),
    Field("departure", "departure", Entry.text),
)


def written_fit(model: IrlsModel) -> dict[str, Any]:
    fit, span = model.optimum, model.response.span
    record = written_fields(_FIELDS, model) | written_fields(_OF_OPTIMUM, fit)
    if isinstance(model, MaximumLikelihood):
        value = model.maximum
        record["log_likelihood"] = {"value": float(value), "df": value.df, "nobs": value.nobs}
    return record | {
        "centred_intercept": fit.coefficients[0] if fit.problem.centred else None,
        "information_root": fit.triangle,
        "response_size": model.response.size,
        "constant_response": span.low if span.low == span.high else None,
    }


def _read_triangle(entry: Entry, rank: int) -> Array:
    triangle = entry.matrix(rank, rank)
    entry.require(np.diagonal(triangle).all(), "a triangle with no zero on its diagonal")
    return triangle


def _read_optimum(entry: Entry, shared: Shared, family: Family) -> Fit:
    parameters = shared.parameters
    problem = Problem.of(shared.rows.info.layout, family, shared.rows.count)
    problem = replace(problem.on(parameters.kept), aliasing=parameters.aliasing)
    coefficients = parameters.values.copy()
    if problem.centred:
        coefficients[0] = entry["centred_intercept"].number()
    return Fit(
        problem,
        coefficients,
        entry["deviance"].number(),
        _read_triangle(entry["information_root"], len(problem.columns)),
        weights_at=None,
        **read_fields(_OF_OPTIMUM, entry),
    )


def _read_response(entry: Entry, shared: Shared, family: Family) -> ResponseSummary:
    """Only what the notes of a summary ask of it. The rest serves refits, which need rows."""
    constant = entry["constant_response"].optional(Entry.number)
    variable = shared.rows.info.design.variables[0]
    if constant is not None and variable.is_categorical:
        entry["constant_response"].require(constant in range(len(variable.levels)), "a level")
    return ResponseSummary(
        family,
        Totals(shared.rows.count, np.nan, np.nan),
        counted=0,
        least_weight=np.nan,
        mean=np.nan,
        size=np.float64(entry["response_size"].number()),
        span=Span() if constant is None else Span(constant, constant),
        deviance=np.nan,
    )


def read_fit(kind: type[IrlsModel], entry: Entry, shared: Shared, **own: Any) -> IrlsModel:
    assert shared.family is not None
    shared.require_parts(1)
    shared.require_names(shared.rows.info.design.names)
    if issubclass(kind, MaximumLikelihood):
        value = entry["log_likelihood"]
        own["maximum"] = LogLik.of(
            value["value"].number(), value["df"].whole(), value["nobs"].whole(1)
        )
    return kind(
        **shared.fields(),
        **read_fields(_FIELDS, entry),
        **own,
        optimum=_read_optimum(entry, shared, shared.family),
        response=_read_response(entry, shared, shared.family),
        control=Control(),
    )
