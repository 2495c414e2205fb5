"""Residuals of each type."""

from __future__ import annotations

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import generic
from glmkit.generics.effects.contributions import contributions_of
from glmkit.model.capabilities import HasFamily, Predicts
from glmkit.model.model import Model, require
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

    Other Parameters
    ----------------
    scaled : bool
        For a mixed model: whether to divide by sigma.

    Examples
    --------
    >>> m = glm("cbind(Yes, No) ~ AZT + Race", family=binomial, data=datasets.load("azt"))
    >>> round(residuals(m, type="pearson"), 2)
        1     2     3     4
    -0.54  0.43  0.72 -0.62
    """
    model = require(model, Predicts, "residuals()")
    types = model.residual_types()
    choices = [*types, "partial"] if isinstance(model, HasFamily) else list(types)
    kind = checks.choice("type", type or model.conventions.residuals, choices)
    if kind == "partial":
        return _partial_residuals(require(model, HasFamily, "residuals()"))
    if kind == "deviance" and not model.df_residual:
        return model.per_row(lambda block: np.zeros(len(block)))
    return model.by_outcome(model.per_row, types[kind], model.quantity("response").levels)


def _partial_residuals(model: HasFamily) -> Matrix:
    of_rows, shares = model.row_residuals, contributions_of(model)
    partials = model.per_row(
        lambda block: shares.values(block) + of_rows.working(block)[:, None], shares.labels
    )
    return partials if model.rows.left_out.padding else shares.with_constant(partials)


resid = residuals
