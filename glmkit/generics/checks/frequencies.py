"""The chance that a model of counts gives to each count."""

from __future__ import annotations

from collections.abc import Callable

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.generics.checks.simulation import distribution_of
from glmkit.model.capabilities import HasFamily, IndependentRows, OfCounts
from glmkit.model.model import Model, require


def count_chances(model: Model, purpose: str) -> Callable[[Block, Array], Array]:
    """A function from some rows and a count for each to its log probability."""
    if isinstance(model, OfCounts):
        return model.log_chances
    model = require(model, HasFamily, purpose)
    require(model, IndependentRows, purpose)
    law, mean = distribution_of(model, purpose), model.predictor.mean
    has_fractions = model.rows.total(lambda block: int((block.y % 1).any()))
    if not law.discrete or model.family.models_proportion or has_fractions:
        raise GlmkitError(
            f"{purpose} is for whole counts under the Poisson, the negative binomial or a two-part "
            "model. Use qresid(m) to check another model, and AIC() to compare it."
        )
    return lambda block, counts: law.log_mass(counts, mean(block))
