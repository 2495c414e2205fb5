"""Responses drawn from a fitted model."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.families.distributions import Distribution
from glmkit.model.capabilities import HasFamily
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Matrix


def distribution_of(model: HasFamily, purpose: str) -> Distribution:
    distribution = model.family.distribution
    if distribution is None:
        raise GlmkitError(
            f"{purpose} needs a distribution, and the {model.family.family} family has only a mean "
            "and a variance. Fit one that has, such as glm_nb() for overdispersed counts."
        )
    return distribution


def generator(seed: Any) -> np.random.Generator:
    if seed is not None and not isinstance(seed, np.random.Generator):
        seed = checks.whole("seed", seed)
    return np.random.default_rng(seed)


@public
def simulate(model: Model, nsim: int = 1, seed: int | np.random.Generator | None = None) -> Matrix:
    """Draw new responses from the fitted distribution.

    Parameters
    ----------
    model : Model
    nsim : int
        The number of sets of responses.
    seed : int or Generator, optional
        The draws are NumPy's, so they are not those of R's `set.seed`.

    Returns
    -------
    DataFrame
        Columns `sim_1`, `sim_2` and so on, on the scale of `model.y`: proportions for grouped
        binomial data.

    Examples
    --------
    >>> m = glm("satellites ~ width", family=poisson, data=datasets.load("crabs"))
    >>> simulate(m, nsim=3, seed=1).shape
    (173, 3)
    """
    model = require(model, HasFamily, "simulate()")
    distribution, rng = distribution_of(model, "simulate()"), generator(seed)
    rows, count = model.in_memory("simulate()"), checks.whole("nsim", nsim, 1)
    mu, weights = rows.gather(model.predictor.mean), rows.block.prior
    if distribution.discrete and not model.family.models_proportion and (weights != 1).any():
        warn("ignoring prior weights")
    dispersion = 1.0 if distribution.discrete else model.dispersion()
    if not dispersion > 0:
        raise GlmkitError("simulate() needs a dispersion, and this model fits its data exactly.")
    draws = np.column_stack([distribution.draw(rng, mu, weights, dispersion) for _ in range(count)])
    draws[weights == 0] = np.nan
    return rows.labelled(draws, [f"sim_{j + 1}" for j in range(count)])
