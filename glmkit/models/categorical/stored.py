"""The categories of a response, in the model file."""

from __future__ import annotations

from typing import Any

from glmkit.models.categorical.model import CategoryModel
from glmkit.models.categorical.response import Categories
from glmkit.models.joint.stored import written_joint_fit
from glmkit.storage.entries import Entry


def written_category_fit(model: CategoryModel) -> dict[str, Any]:
    categories = model.categories
    own = {"labels": categories.labels, "codes": categories.values, "totals": categories.totals}
    return written_joint_fit(model) | {"categories": own}


def read_stored_categories(entry: Entry, fewest: int) -> Categories:
    labels = entry["labels"].labels()
    entry["labels"].require(len(labels) >= fewest, f"{fewest} or more")
    return Categories(
        labels, entry["codes"].finite(len(labels)), entry["totals"].finite(len(labels))
    )
