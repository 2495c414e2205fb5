"""A glmmTMB model, in the model file."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any, cast

import numpy as np

from glmkit.models.grouped.effects import EffectsInfo
from glmkit.models.grouped.stored import with_effects, written_term
from glmkit.models.joint.stored import read_equations, written_equations
from glmkit.models.tmb.fitting import GLMM_TMB, likelihood_and_formulas, reported
from glmkit.models.tmb.formulas import PARTS
from glmkit.models.tmb.model import GlmmTMB
from glmkit.models.tmb.response import TmbResponse
from glmkit.storage.entries import Entry, Field, read_fields, written_fields
from glmkit.storage.families import read_family, written_family
from glmkit.storage.kinds import Kind, Shared, register

_FIELDS = (
    Field("criterion", "criterion", Entry.number),
    Field("reml", "is_restricted", Entry.flag),
    Field("converged", "converged", Entry.flag),
    Field("notes", "remarks", Entry.texts),
)


def _written(model: GlmmTMB) -> dict[str, Any]:
    return {
        **written_fields(_FIELDS, model),
        **written_equations(model),
        "family": written_family(model.family),
        "random_terms": [written_term(term) for term in model.random],
        "covariance_root_of_terms": model.root_of_sigmas,
    }


def _read(entry: Entry, shared: Shared) -> GlmmTMB:
    family = read_family(entry["family"], {})
    settings = {**shared.spec.settings, "family": family}
    likelihood, _ = likelihood_and_formulas(settings)
    info = cast(EffectsInfo, replace(shared.rows.info, read_response=TmbResponse(likelihood)))
    shared = replace(
        shared, spec=replace(shared.spec, settings=settings), rows=shared.rows.with_info(info)
    )
    fields = read_equations(entry, shared, likelihood, partial(reported, shared.rows))
    shape = sum(term.factor.size for term in info.random), fields["root"].shape[1]
    of_sigmas = entry["covariance_root_of_terms"].matrix(*shape) if shape[0] else np.zeros(shape)
    return GlmmTMB(**fields, **read_fields(_FIELDS, entry), root_of_sigmas=of_sigmas, errors=None)


register(
    Kind(
        "glmmTMB",
        GlmmTMB,
        [GLMM_TMB],
        _written,
        _read,
        partial(with_effects, fixed_parts=len(PARTS)),
    )
)
