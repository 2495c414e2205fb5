"""A fit of several equations, in the model file."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.joint.likelihood import RowLikelihood, layout_of, places_of
from glmkit.models.joint.estimation import Reported, refuse_size
from glmkit.models.joint.model import JointModel, WithEquations
from glmkit.storage.coefficients import read_directions, written_directions
from glmkit.storage.entries import Entry, Field, read_fields, written_fields
from glmkit.storage.kinds import Shared

_FIELDS = (
    Field("deviance", "deviance", Entry.number),
    Field("df", "edf", Entry.whole),
    Field("converged", "converged", Entry.flag),
)


def written_joint_fit(model: JointModel) -> dict[str, Any]:
    return written_fields(_FIELDS, model) | written_equations(model)


def written_equations(model: WithEquations) -> dict[str, Any]:
    equations = model.equations
    parts = range(len(model.rows.info.designs))
    return {
        "equations": [equations.coefficients[place] for place in equations.places],
        "covariance_root": model.covariance_root(),
        "aliased_directions": [written_directions(model.aliasing_by_part.get(k)) for k in parts],
    }


def _read_equations(entry: Entry, shared: Shared, likelihood: RowLikelihood) -> Array:
    """The coefficients of one equation after another."""
    widths = [layout_of(part, shared.rows.info.layouts).width for part in likelihood.parts]
    refuse_size(widths)
    equations = zip(entry["equations"].items(len(widths)), widths, strict=True)
    return np.concatenate([equation.finite(width) for equation, width in equations])


def read_joint_fit(
    entry: Entry, shared: Shared, likelihood: RowLikelihood, reported: Callable[[], Reported]
) -> dict[str, Any]:
    """The fields of a JointModel."""
    return read_fields(_FIELDS, entry) | read_equations(entry, shared, likelihood, reported)


def read_equations(
    entry: Entry, shared: Shared, likelihood: RowLikelihood, reported: Callable[[], Reported]
) -> dict[str, Any]:
    """The sizes are checked before `reported` is made."""
    coefficients = _read_equations(entry, shared, likelihood)
    layouts = shared.rows.info.layouts
    named = reported()
    shared.require_names(named.names)
    places = places_of(likelihood.parts, layouts)
    by_part = zip(entry["aliased_directions"].items(len(layouts)), layouts, strict=True)
    aliasing = [read_directions(given, layout.width) for given, layout in by_part]
    return {
        **shared.fields(),
        "likelihood": likelihood,
        "equations": named.equations(likelihood.parts, places, coefficients),
        "root": entry["covariance_root"].matrix(len(named.names)),
        "parameters": replace(shared.parameters, places=named.places),
        "aliasing_by_part": {part: free for part, free in enumerate(aliasing) if free},
        "limit": None,
    }
