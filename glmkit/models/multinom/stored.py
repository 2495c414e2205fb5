"""A multinomial model, in the model file."""

from __future__ import annotations

from functools import partial

from glmkit.models.categorical.multinomial import Multinomial
from glmkit.models.categorical.stored import read_stored_categories, written_category_fit
from glmkit.models.joint.stored import read_joint_fit
from glmkit.models.multinom.fitting import MULTINOM, reported
from glmkit.models.multinom.model import Multinom
from glmkit.storage.entries import Entry
from glmkit.storage.kinds import Kind, Shared, register


def _read(entry: Entry, shared: Shared) -> Multinom:
    shared.require_parts(1)
    categories = read_stored_categories(entry["categories"], fewest=2)
    likelihood = Multinomial(categories.shares, categories.totals)
    named = partial(reported, shared.rows, categories)
    return Multinom(**read_joint_fit(entry, shared, likelihood, named), categories=categories)


register(Kind("multinomial", Multinom, [MULTINOM], written_category_fit, _read))
