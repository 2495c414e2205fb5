"""Variance inflation (Fox and Monette 1992, JASA 87, 178)."""

from __future__ import annotations

import numpy as np

from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.model.capabilities import OnePredictor, Unpenalised
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Matrix, Vector


@public
def vif(model: Model) -> Vector | Matrix:
    """Variance inflation factors, generalised where a term has several columns.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> vif(glm("satellites ~ width + weight", family=poisson, data=datasets.load("crabs")))
       width   weight
    5.828842 5.828842
    """
    model = require(model, Unpenalised, "vif()")
    model.parameters.require_full_rank()
    model.parameters.require_finite("vif()")
    labels = model.term_labels
    if len(labels) < 2:
        raise GlmkitError(
            "model contains fewer than 2 terms, so none can inflate another's variance."
        )
    if not model.terms.intercept:
        warn("No intercept: vifs may not be sensible.")
    terms = np.asarray(model.parameters.terms)
    root = model.covariance_root()
    if isinstance(model, OnePredictor) and not root.any():  # a perfect fit has correlations too
        root = model.predictor.raw_factor
    root = root / np.linalg.norm(root, axis=1, keepdims=True)
    correlation = root @ root.T

    def log_volume(chosen: Array) -> float:
        return float(np.linalg.slogdet(correlation[np.ix_(chosen, chosen)])[1])

    # GVIF = det(R_own) det(R_others) / det(R), leaving out the intercept.
    slopes = terms > 0
    owns = [terms == j + 1 for j in range(len(labels))]
    apart = np.array([log_volume(own) + log_volume(slopes & ~own) for own in owns])
    factors = np.exp(apart - log_volume(slopes))
    df = np.array([own.sum() for own in owns])
    if (df == 1).all():
        return Vector(factors, labels)
    return Matrix({"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": factors ** (0.5 / df)}, labels)
