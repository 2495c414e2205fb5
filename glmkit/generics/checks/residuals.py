"""Residuals of each type."""

from __future__ import annotations

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import generic
from glmkit.generics.effects.contributions import contributions_of
from glmkit.model.capabilities import HasFamily
from glmkit.model.model import Model, require
from glmkit.model.predictor import RESIDUAL_TYPES
from glmkit.printing.arrays import Matrix, Vector


@generic
def residuals(model: Model, type: str | None = None) -> Vector | Matrix:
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
    model = require(model, HasFamily, "residuals()")
    kind = checks.choice("type", type or model.conventions.residuals, [*RESIDUAL_TYPES, "partial"])
    of_rows = model.row_residuals
    if kind == "deviance" and not model.df_residual:
        return model.per_row(lambda block: np.zeros(len(block)))
    if kind != "partial":
        return model.per_row(getattr(of_rows, kind))
    shares = contributions_of(model)
    partials = model.per_row(
        lambda block: shares.values(block) + of_rows.working(block)[:, None], shares.labels
    )
    return partials if model.rows.left_out.padding else shares.with_constant(partials)


resid = residuals
