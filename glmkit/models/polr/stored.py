"""A cumulative link model, in the model file."""

from __future__ import annotations

from functools import partial
from typing import Any

from glmkit.models.categorical.stored import read_stored_categories, written_category_fit
from glmkit.models.joint.stored import read_joint_fit
from glmkit.models.polr.fitting import POLR, reported
from glmkit.models.polr.likelihood import METHODS, Cumulative
from glmkit.models.polr.model import Polr
from glmkit.storage.entries import Entry
from glmkit.storage.kinds import Kind, Shared, register


def _written(model: Polr) -> dict[str, Any]:
    return written_category_fit(model) | {"method": model.method}


def _read(entry: Entry, shared: Shared) -> Polr:
    design = shared.rows.info.design
    shared.require_parts(1)
    shared.entry["formula"]["parts"].require(design.terms.intercept, "one with an intercept")
    categories = read_stored_categories(entry["categories"], fewest=3)
    method = entry["method"].choice(METHODS)
    likelihood = Cumulative(categories, METHODS[method])
    fields = read_joint_fit(entry, shared, likelihood, partial(reported, design, categories))
    return Polr(**fields, categories=categories, method=method)


register(Kind("ordinal", Polr, [POLR], _written, _read))
