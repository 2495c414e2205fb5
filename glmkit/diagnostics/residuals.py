"""Residuals of each type."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.types import Array
from glmkit.diagnostics.contributions import Contributions
from glmkit.engine.block import Block
from glmkit.engine.fit import Fit
from glmkit.model.model import Model, as_model


def response_residuals(fit: Fit, block: Block) -> Array:
    return block.y - fit.mean(block)


def pearson_residuals(fit: Fit, block: Block) -> Array:
    mu = fit.mean(block)
    return (block.y - mu) * np.sqrt(block.weighted(1 / fit.problem.family.variance(mu)))


def deviance_residuals(fit: Fit, block: Block) -> Array:
    deviances = block.weighted(fit.problem.family.deviances(block.y, fit.predictor(block)))
    return np.sign(response_residuals(fit, block)) * np.sqrt(np.maximum(deviances, 0))


KINDS = {
    "deviance": deviance_residuals,
    "pearson": pearson_residuals,
    "working": Fit.working_residuals,
    "response": response_residuals,
}


@public
def residuals(model: Model, type: str | None = None) -> Any:
    """The residuals of a model. `resid` is the same function.

    Parameters
    ----------
    model : Model
    type : {"deviance", "pearson", "working", "response", "partial"}
        The default is "deviance", and for `lm` "working". Partial residuals have a column for
        each term.

    Examples
    --------
    >>> m = glm("cbind(Yes, No) ~ AZT + Race", family=binomial, data=datasets.load("azt"))
    >>> round(residuals(m, type="pearson"), 2)
        1     2     3     4
    -0.54  0.43  0.72 -0.62
    """
    default = "working" if as_model(model).is_linear else "deviance"
    kind, fit = checks.choice("type", type or default, [*KINDS, "partial"]), model.solution
    if kind == "deviance" and not model.df_residual:
        return model.per_row(lambda block: np.zeros(len(block)))
    if kind != "partial":
        return model.per_row(partial(KINDS[kind], fit))
    shares = Contributions(model)
    partials = model.per_row(
        lambda block: shares.values(block) + fit.working_residuals(block)[:, None], shares.labels
    )
    padded = model.spec.na_action == "na.exclude" and model.sample.omitted
    return partials if padded else shares.with_constant(partials)


resid = residuals
