"""Randomised quantile residuals (Dunn and Smyth 1996, JCGS 5, 236)."""

from __future__ import annotations

import numpy as np
from scipy import special

from glmkit.base.calls import public
from glmkit.generics.checks.simulation import distribution_of, generator
from glmkit.model.capabilities import HasFamily
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Vector


class QuantileResiduals(Vector):
    """Residuals that plot() draws against normal quantiles."""


@public
def qresid(model: Model, seed: int | np.random.Generator | None = None) -> Vector:
    """Dunn and Smyth's quantile residuals, which are standard normal if the model is right.

    `qres_binom` is the same function.

    Parameters
    ----------
    model : Model
        Any family but the quasi ones.
    seed : int or Generator, optional
        For counts the residual is random, within the step of the distribution function.

    Examples
    --------
    >>> m = glm("y ~ width", family=binomial, data=datasets.load("crabs"))
    >>> bool(0.8 < qresid(m, seed=1).std() < 1.2)
    True
    """
    model = require(model, HasFamily, "qresid()")
    distribution, rng = distribution_of(model, "qresid()"), generator(seed)
    rows = model.in_memory("qresid()")
    block, mu = rows.block, rows.gather(model.predictor.mean)
    dispersion = 1.0 if distribution.discrete else model.dispersion()
    if distribution.shuns_pearson:
        dispersion = model.deviance / (model.df_residual or np.nan)
    below, above = distribution.tails(block.y, mu, block.prior, dispersion)
    if distribution.discrete:
        mass, share = np.maximum(1 - below - above, 0), rng.uniform(size=len(mu))
        below, above = below + share * mass, above + (1 - share) * mass
    size = -special.ndtri(np.maximum(np.minimum(below, above), 1e-300))
    return QuantileResiduals(
        rows.labelled(np.where(block.prior > 0, np.sign(below - above) * size, np.nan))
    )


qres_binom = qresid
