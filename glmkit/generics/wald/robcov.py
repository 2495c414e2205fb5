"""A model that keeps a sandwich covariance."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, TypeVar, cast

import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.data.groups import group_codes, group_names
from glmkit.formulas.terms import Formula
from glmkit.generics.wald.chosen import Robust
from glmkit.generics.wald.sandwich import TYPES
from glmkit.model.capabilities import Scores
from glmkit.model.model import Model, require

M = TypeVar("M", bound=Model)


def _as_kept(model: Scores, cluster: Any) -> Any:
    """Vectors become codes, so that later edits do not reach them and a pickle has no labels."""
    if cluster is None or isinstance(cluster, str | Formula):
        return cluster and str(cluster)
    rows = model.in_memory("robcov()")
    codes = group_codes(rows, cluster, "cluster")
    return pd.DataFrame(dict(zip(group_names(cluster), codes, strict=True)), rows.frame.index)


@public
def robcov(model: M, cluster: Any = None, type: str | None = None) -> M:
    """A copy of a model that keeps a sandwich covariance, as rms's robcov() gives.

    Every test, interval, mean, plot and table then answers as if given that `vcov`. `update` works
    it out again, and the model file keeps it. Tests that rest on the likelihood, such as `anova`
    and `step`, are refused.

    Parameters
    ----------
    model : Model
    cluster : str, vector or DataFrame, optional
        As in `vcovCL`. Without it, rows are independent and the covariance is `vcovHC`'s.
    type : str, optional
        By default "HC0", but "HC1" for an `lm` with clusters.

    Examples
    --------
    >>> m = glm("resp ~ smoke", binomial, datasets.load("ohio"))
    >>> robcov(m, "~ id").notes
    ['Standard errors are from the HC0 sandwich covariance clustered by id (537 clusters).']
    """
    plain = require(model, Scores, "robcov()").as_fitted()
    usual = "HC0" if cluster is None else plain.conventions.cluster_type
    kind = checks.choice("type", type or usual, TYPES)
    return cast(M, replace(plain, robust=Robust.of(plain, _as_kept(plain, cluster), kind)))
