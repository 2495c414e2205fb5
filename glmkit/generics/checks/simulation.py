"""Responses drawn from a fitted model."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.draws.stream import Stream, drawing
from glmkit.families.distributions import Distribution
from glmkit.model.capabilities import HasFamily
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Matrix


def distribution_of(model: HasFamily, purpose: str) -> Distribution:
    distribution = model.family.distribution
    if distribution is None:
        raise GlmkitError(
            f"{purpose} needs a distribution, and the {model.family.family} family, like any quasi "
            "family, has only a mean and a variance. Fit one that has, such as glm_nb() for "
            "overdispersed counts."
        )
    return distribution


def simulated_sets(model: HasFamily, count: int, stream: Stream, purpose: str) -> Array:
    """`count` columns of new responses for the rows used, on the scale of `model.y`."""
    distribution = distribution_of(model, purpose)
    rows = model.in_memory(purpose)
    mu, weights = rows.gather(model.predictor.mean), rows.block.prior
    if distribution.discrete and not model.family.models_proportion and (weights != 1).any():
        warn("ignoring prior weights")
    dispersion = 1.0 if distribution.discrete else model.dispersion()
    if not dispersion > 0:
        raise GlmkitError(f"{purpose} needs a dispersion, and this model fits its data exactly.")
    dispersion = distribution.simulated_dispersion(dispersion, model.deviance, weights)
    return distribution.draw_sets(stream, mu, weights, dispersion, count)


def _as_counts(rows: RowsInMemory, shares: Array, names: list[str], pair: Sequence[str]) -> Matrix:
    trials = rows.block.prior[:, None]
    successes = np.rint(np.nan_to_num(shares) * trials)
    counts = np.stack([successes, trials - successes], axis=2).reshape(len(shares), -1)
    headings = [f"V{j}" if name in ("", str(j)) else name for j, name in enumerate(pair, 1)]
    table = _whole_where_known(rows.labelled(counts, list(map(str, range(counts.shape[1])))))
    return table.set_axis(pd.MultiIndex.from_product([names, headings]), axis=1)


def _whole_where_known(table: Matrix) -> Matrix:
    return table.astype(np.int64) if (table.to_numpy() % 1 == 0).all() else table


@public
def simulate(model: Model, nsim: int = 1, seed: int | None = None) -> Matrix:
    """Draw new responses from the fitted distribution. They are R's draws.

    Parameters
    ----------
    model : Model
    nsim : int
        The number of sets of responses.
    seed : int, optional
        Gives the draws that follow ``set_seed(seed)``, and leaves the stream where it was.

    Returns
    -------
    DataFrame
        Columns `sim_1`, `sim_2` and so on, in the response's own form: a factor stays a factor
        and a proportion a proportion. For ``cbind(s, f)`` each is two columns of counts.

    Examples
    --------
    >>> m = glm("satellites ~ width", family=poisson, data=datasets.load("crabs"))
    >>> simulate(m, nsim=3, seed=31).head(2)
      sim_1 sim_2 sim_3
    1     4     2     1
    2     4     3     0
    """
    model = require(model, HasFamily, "simulate()")
    distribution = distribution_of(model, "simulate()")
    rows = model.in_memory("simulate()")
    names = [f"sim_{j + 1}" for j in range(checks.whole("nsim", nsim, 1))]
    response = rows.info.variables[rows.info.request.terms.frame_names[0]]
    if response.kind == "factor" and len(response.levels) == 2:
        with drawing(seed) as stream:  # one outcome to a row, whatever the row's weight
            mu = rows.gather(model.predictor.mean)
            events = distribution.draw_sets(stream, mu, np.ones(len(mu)), 1.0, len(names))
        codes = rows.labelled(events, names).fillna(-1).astype(int)
        factors = {k: pd.Categorical.from_codes(v, response.levels) for k, v in codes.items()}
        return Matrix(factors, codes.index)
    with drawing(seed) as stream:
        draws = simulated_sets(model, len(names), stream, "simulate()")
    if response.kind == "nmatrix":
        return _as_counts(rows, draws, names, response.levels)
    table = rows.labelled(draws, names)
    return _whole_where_known(table) if distribution.discrete else table
