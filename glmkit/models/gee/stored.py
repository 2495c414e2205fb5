"""A fit by estimating equations, in the model file."""

from __future__ import annotations

from typing import Any

from glmkit.models.gee.correlations import STRUCTURES
from glmkit.models.gee.fitting import GEEGLM
from glmkit.models.gee.model import Gee
from glmkit.storage.entries import Entry, Field, read_fields, written_fields
from glmkit.storage.kinds import Kind, Shared, register

_FIELDS = (
    Field("scale", "gamma", Entry.positive),
    Field("clusters", "clusters", Entry.whole),
    Field("largest_cluster", "largest_cluster", Entry.whole),
    Field("quasi_likelihood", "quasi_likelihood", Entry.number),
    Field("cic", "cic", Entry.number),
    Field("converged", "converged", Entry.flag),
    Field("singular", "is_singular", Entry.flag),
)


def _written(model: Gee) -> dict[str, Any]:
    return written_fields(_FIELDS, model) | {
        "covariance_root": model.root,
        "structure": model.corstr,
        "correlation_names": list(model.alpha),
        "correlations": list(model.alpha.values()),
    }


def _read(entry: Entry, shared: Shared) -> Gee:
    shared.require_names(shared.rows.info.design.names)
    names = entry["correlation_names"].texts()
    return Gee(
        **shared.fields(),
        **read_fields(_FIELDS, entry),
        root=entry["covariance_root"].matrix(len(shared.parameters)),
        corstr=entry["structure"].choice(STRUCTURES),
        alpha=dict(zip(names, entry["correlations"].numbers(len(names)).tolist(), strict=True)),
    )


register(Kind("gee", Gee, [GEEGLM], _written, _read, withheld=lambda info: ("(id)", "(waves)")))
