"""A conditional logistic regression, in the model file."""

from __future__ import annotations

from typing import Any

from glmkit.data.design_info import DesignInfo
from glmkit.formulas.deparse import frame_name
from glmkit.models.clogit.fitting import CLOGIT, placed
from glmkit.models.clogit.model import Clogit
from glmkit.storage.entries import Entry, Field, read_fields, written_fields
from glmkit.storage.kinds import Kind, Shared, register

_FIELDS = (
    *(Field(name, name, Entry.number) for name in ("deviance", "null_deviance", "score_test")),
    *(Field(name, name, Entry.number) for name in ("concordance", "concordance_error")),
    Field("idle_sets", "idle_sets", Entry.whole),
    Field("converged", "converged", Entry.flag),
)


def _written(model: Clogit) -> dict[str, Any]:
    return written_fields(_FIELDS, model) | {"covariance_root": model.root}


def _read(entry: Entry, shared: Shared) -> Clogit:
    shared.require_names(shared.rows.info.design.names[1:])
    fields: dict[str, Any] = shared.fields() | {"parameters": placed(shared.parameters)}
    root = entry["covariance_root"].matrix(len(shared.parameters))
    return Clogit(**fields, **read_fields(_FIELDS, entry), root=root)


def _of_sets(info: DesignInfo) -> set[str]:
    terms = info.design.terms
    in_terms = {terms.frame_names[v] for term in terms.terms for v in term}
    return set(map(frame_name, info.request.bare)) - in_terms


register(Kind("clogit", Clogit, [CLOGIT], _written, _read, withheld=_of_sets))
