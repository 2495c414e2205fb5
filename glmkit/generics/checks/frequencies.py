"""The chance that a model of counts gives to each count."""

from __future__ import annotations

from collections.abc import Callable

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.generics.checks.simulation import distribution_of
from glmkit.model.capabilities import HasFamily, IndependentRows, OfCounts, Predicts
from glmkit.model.integrated import OverPopulation
from glmkit.model.model import Model, require


def is_of_counts(model: Model, purpose: str) -> bool:
    if isinstance(model, OfCounts):
        return model.models_counts
    model = require(model, HasFamily, purpose)
    return distribution_of(model, purpose).discrete and not model.counts_trials


def count_chances(model: Model, purpose: str) -> Callable[[Block, Array], Array]:
    """A function from some rows and a count for each to its log probability."""
    fit = require(model, Predicts, purpose).fitted_model
    if not is_of_counts(fit, purpose) or fit.rows.total(lambda block: int((block.y % 1).any())):
        raise GlmkitError(
            f"{purpose} is for whole counts under the Poisson, the negative binomial or a two-part "
            "model. Use qresid(m) to check another model, and AIC() to compare it."
        )
    if isinstance(model, OverPopulation):
        return model.log_chances
    require(model, IndependentRows, purpose)
    if isinstance(model, OfCounts):
        return model.log_chances
    model = require(model, HasFamily, purpose)
    law, mean = distribution_of(model, purpose), model.predictor.mean
    return lambda block, counts: law.log_mass(counts, mean(block))
