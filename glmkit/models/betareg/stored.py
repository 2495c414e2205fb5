"""A beta regression, in the model file."""

from __future__ import annotations

from functools import partial
from typing import Any

from glmkit.models.betareg.fitting import BETAREG, chosen_likelihood, reported
from glmkit.models.betareg.model import PARTS, BetaReg
from glmkit.models.joint.stored import read_joint_fit, written_joint_fit
from glmkit.storage.entries import Entry, Field, read_fields, written_fields
from glmkit.storage.kinds import Kind, Shared, register

_LINKS = ("link", "link_phi")
_FIELDS = (Field("pseudo_r_squared", "pseudo_r_squared", Entry.number),)


def _written(model: BetaReg) -> dict[str, Any]:
    links = {name: getattr(model, name) for name in _LINKS}
    return links | written_joint_fit(model) | written_fields(_FIELDS, model)


def _read(entry: Entry, shared: Shared) -> BetaReg:
    formula = shared.spec.source.formula
    shared.require_parts(len(PARTS.of(formula)))
    likelihood = chosen_likelihood(formula, {name: entry[name].text() for name in _LINKS})
    named = partial(reported, shared.rows, likelihood)
    return BetaReg(
        **read_joint_fit(entry, shared, likelihood, named), **read_fields(_FIELDS, entry)
    )


register(Kind("beta", BetaReg, [BETAREG], _written, _read))
