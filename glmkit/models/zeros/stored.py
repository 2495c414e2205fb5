"""A two-part model, in the model file."""

from __future__ import annotations

from functools import partial
from typing import Any

from glmkit.models.joint.stored import read_joint_fit, written_joint_fit
from glmkit.models.zeros.fitting import HURDLE, ZEROINFL, chosen_likelihood, reported
from glmkit.models.zeros.likelihoods import Hurdled, Inflated
from glmkit.models.zeros.model import PARTS, TwoPart
from glmkit.storage.entries import Entry, Field, read_fields, written_fields
from glmkit.storage.kinds import Kind, Shared, register

_CHOICES = ("dist", "zero_dist", "link")
_FIELDS = (
    Field("log_theta", "log_theta", Entry.number, is_optional=True),
    Field("log_theta_error", "SE_logtheta", Entry.number, is_optional=True),
    Field("largest_count", "largest_count", Entry.whole),
)


def _written(model: TwoPart) -> dict[str, Any]:
    choices = {name: getattr(model, name) for name in _CHOICES}
    return choices | written_joint_fit(model) | written_fields(_FIELDS, model)


def _read(entry: Entry, shared: Shared) -> TwoPart:
    shared.require_parts(len(PARTS.of(shared.spec.source.formula)))
    kind = Hurdled if shared.spec.fitter is HURDLE else Inflated
    likelihood, zero_dist, link = chosen_likelihood(kind, {x: entry[x].text() for x in _CHOICES})
    for key in ("log_theta", "log_theta_error"):
        is_needed = likelihood.dist == "negbin"
        entry[key].require((entry[key].value is not None) == is_needed, "a number only for negbin")
    named = partial(reported, shared.rows, likelihood)
    fields = read_joint_fit(entry, shared, likelihood, named) | read_fields(_FIELDS, entry)
    return TwoPart(**fields, link=link, zero_dist=zero_dist)


register(Kind("two_part", TwoPart, [ZEROINFL, HURDLE], _written, _read))
