"""A negative binomial fit, in the model file."""

from __future__ import annotations

from typing import Any

from glmkit.models.irls.model import IrlsModel
from glmkit.models.irls.stored import read_fit, written_fit
from glmkit.models.negbin.fitting import GLM_NB
from glmkit.models.negbin.model import NegBin
from glmkit.storage.entries import Entry, Field, read_fields, written_fields
from glmkit.storage.kinds import Kind, Shared, register

_FIELDS = (
    Field("theta", "theta", Entry.positive),
    Field("theta_error", "SE_theta", Entry.number),
    Field("theta_warning", "theta_warning", Entry.text),
    Field("theta_is_infinite", "theta_is_infinite", Entry.flag),
    Field("twice_log_likelihood", "twologlik", Entry.number),
)


def _written(model: NegBin) -> dict[str, Any]:
    return written_fit(model) | written_fields(_FIELDS, model)


def _read(entry: Entry, shared: Shared) -> IrlsModel:
    return read_fit(NegBin, entry, shared, **read_fields(_FIELDS, entry))


register(Kind("negative_binomial", NegBin, [GLM_NB], _written, _read))
