"""Randomised quantile residuals (Dunn and Smyth 1996, JCGS 5, 236)."""

from __future__ import annotations

import numpy as np
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.draws.stream import drawing
from glmkit.generics.checks.simulation import distribution_of
from glmkit.model.capabilities import HasFamily, IndependentRows
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Vector


class QuantileResiduals(Vector):
    """Residuals that plot() draws against normal quantiles."""


def _shares_of_steps(below: Array, mass: Array, above: Array, seed: int | None) -> Array:
    """A uniform for each step of the distribution function.

    R draws none where the step's two ends round to one number, so neither may we.
    """
    drawn = np.where(below < above, mass > 0, 1 - (above + mass) < 1 - above)
    share = np.full(len(mass), 0.5)
    with drawing(seed) as stream:
        share[drawn] = stream.uniforms(int(drawn.sum()))
    return share


@public
def qresid(model: Model, seed: int | None = None, dispersion: float | None = None) -> Vector:
    """Dunn and Smyth's quantile residuals, which are standard normal if the model is right.

    `qres_binom` is the same function.

    Parameters
    ----------
    model : Model
        Any family but the quasi ones.
    seed : int, optional
        For counts the residual is random, within the step of the distribution function.
        The draws are those of statmod after R's `set.seed`.
    dispersion : float, optional
        For a continuous response, in place of the model's.

    Examples
    --------
    >>> m = glm("y ~ width", family=binomial, data=datasets.load("crabs"))
    >>> bool(0.8 < qresid(m, seed=1).std() < 1.2)
    True
    """
    model = require(model, HasFamily, "qresid()")
    if not model.family.is_linear:
        require(model, IndependentRows, "qresid()")
    distribution = distribution_of(model, "qresid()")
    rows = model.in_memory("qresid()")
    block, mu = rows.block, rows.gather(model.predictor.mean)
    if dispersion is not None:
        dispersion = checks.number("dispersion", dispersion, 0)
        if distribution.discrete and dispersion != 1:
            raise GlmkitError(f"The {model.family.family} family has no 'dispersion' to set.")
    elif distribution.shuns_pearson:
        dispersion = model.deviance / (model.df_residual or np.nan)
    else:
        dispersion = 1.0 if distribution.discrete else model.dispersion()
    below, above = distribution.tails(block.y, mu, block.prior, dispersion)
    if distribution.discrete:
        mass = distribution.mass(block.y, mu, block.prior)
        share = _shares_of_steps(below, mass, above, seed)
        below, above = below + share * mass, above + (1 - share) * mass
    nearer_tail = np.minimum(below, above)
    size = -special.ndtri(np.maximum(nearer_tail, 1e-300))
    return QuantileResiduals(
        rows.labelled(np.where(block.prior > 0, np.sign(below - above) * size, np.nan))
    )


qres_binom = qresid
