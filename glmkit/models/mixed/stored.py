"""A mixed model and its groups' effects, in the model file."""

from __future__ import annotations

from typing import Any

from glmkit.models.grouped.stored import with_effects, written_term
from glmkit.models.mixed.fitting import GLMER, LMER
from glmkit.models.mixed.model import Mixed
from glmkit.storage.entries import Entry, Field, read_fields, written_fields
from glmkit.storage.kinds import Kind, Shared, register

_FIELDS = (
    Field("deviance", "deviance", Entry.number),
    Field("criterion", "criterion", Entry.number),
    Field("reml", "is_restricted", Entry.flag),
    Field("quadrature_points", "points", Entry.whole),
    Field("saturated_criterion", "saturated", Entry.number),
    Field("theta", "shape", Entry.number, is_optional=True),
    Field("sigma", "sigma", Entry.positive),
    Field("converged", "converged", Entry.flag),
    Field("notes", "remarks", Entry.texts),
)


def _written(model: Mixed) -> dict[str, Any]:
    return written_fields(_FIELDS, model) | {
        "covariance_root": model.root,
        "covariance_root_given_theta": model.root_given_theta,
        "sequential_effects": model.effects,
        "random_terms": [written_term(term) for term in model.random],
    }


def _read(entry: Entry, shared: Shared) -> Mixed:
    shared.require_names(shared.rows.info.design.names)
    size = len(shared.parameters)
    given_theta = "covariance_root" + "_given_theta" * ("covariance_root_given_theta" in entry)
    return Mixed(
        root_given_theta=entry[given_theta].matrix(size),
        **shared.fields(),
        **read_fields(_FIELDS, entry),
        root=entry["covariance_root"].matrix(size),
        effects=entry["sequential_effects"].numbers(size),
    )


register(Kind("mixed", Mixed, [GLMER, LMER], _written, _read, with_effects))
