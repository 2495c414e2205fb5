"""Responses drawn from a fitted model."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import generic, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.draws.stream import Stream, drawing
from glmkit.engine.block import Block
from glmkit.families.distributions import Distribution, NegativeBinomial
from glmkit.formulas.values import column_headings
from glmkit.model.capabilities import Draws, HasFamily, Predicts
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, refusal, require
from glmkit.printing.arrays import Matrix


class DrawnRows(Protocol):
    """Those for which responses were drawn."""

    @property
    def block(self) -> Block: ...

    def labelled(self, values: Array, columns: Sequence[str] | None = None) -> Any: ...


def distribution_of(model: HasFamily, purpose: str) -> Distribution:
    if not model.has_distribution:
        raise refusal(model, "a distribution", purpose)
    distribution = model.family.distribution
    if distribution is None:
        raise GlmkitError(
            f"{purpose} needs a distribution, and the {model.family.family} family, like any quasi "
            "family, has only a mean and a variance. Fit one that has, such as glm_nb() for "
            "overdispersed counts."
        )
    return distribution


def simulable(model: Model, purpose: str) -> Draws | HasFamily:
    return model if isinstance(model, Draws) else require(model, HasFamily, purpose)


def simulated_sets(model: Draws | HasFamily, count: int, stream: Stream, purpose: str) -> Array:
    """`count` columns of new responses for the rows used, on the scale of `model.y`."""
    if isinstance(model, Draws):
        return model.draw_sets(count, stream, purpose)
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


def as_counts(rows: DrawnRows, counts: Array, names: list[str], headings: Sequence[str]) -> Matrix:
    """From an array of rows by sets by outcomes."""
    counts = counts.reshape(len(counts), -1)
    table = _whole_where_known(rows.labelled(counts, list(map(str, range(counts.shape[1])))))
    return table.set_axis(pd.MultiIndex.from_product([names, headings]), axis=1)


def _whole_where_known(table: Matrix) -> Matrix:
    return table.astype(np.int64) if (table.to_numpy() % 1 == 0).all() else table


def set_names(nsim: int) -> list[str]:
    return [f"sim_{j + 1}" for j in range(checks.whole("nsim", nsim, 1))]


def as_factors(
    rows: DrawnRows, codes: Array, names: list[str], dtype: pd.CategoricalDtype
) -> Matrix:
    table = rows.labelled(codes, names).fillna(-1).astype(int)
    return Matrix(
        {k: pd.Categorical.from_codes(v, dtype=dtype) for k, v in table.items()}, table.index
    )


@generic
def simulate(model: Model, nsim: int = 1, seed: int | None = None) -> Matrix:
    """Draw new responses from the fitted distribution. They are R's draws.

    Parameters
    ----------
    model : Model
    nsim : int
        The number of sets of responses.
    seed : int, optional
        Gives the draws that follow ``set_seed(seed)``, and leaves the stream where it was.

    Other Parameters
    ----------------
    use_u : bool
        For a mixed model: whether the groups keep their fitted effects.
    re_form : str, optional
        For a mixed model: the terms that keep theirs. The others get new ones.
    newdata : table, optional
        For a mixed model: other rows to draw for, with their own trials or weights.
    allow_new_levels : bool
        Whether those may have groups that the fit did not see.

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
    model = simulable(model, "simulate()")
    rows = model.in_memory("simulate()")
    names = set_names(nsim)
    with drawing(seed) as stream:
        if _is_binary(model) and not isinstance(model, Draws):  # one to a row, whatever its weight
            mu = rows.gather(model.predictor.mean)
            law = distribution_of(model, "simulate()")
            draws = law.draw_sets(stream, mu, np.ones(len(mu)), 1.0, len(names))
        else:
            draws = simulated_sets(model, len(names), stream, "simulate()")
    return in_own_form(model, draws, names)


def _is_binary(model: FromFormula) -> bool:
    response = model.design.variables[0]
    return response.kind == "factor" and len(response.levels) == 2


def in_own_form(
    model: FromFormula, draws: Array, names: list[str], rows: DrawnRows | None = None
) -> Matrix:
    """Sets of draws as the response was given: labels, two columns of counts, or numbers."""
    rows, response = rows or model.in_memory("simulate()"), model.design.variables[0]
    if _is_binary(model) and np.isin(draws, (0, 1)).all():
        return as_factors(rows, draws, names, pd.CategoricalDtype(response.levels))
    if response.kind == "nmatrix":
        trials = rows.block.prior[:, None]
        successes = np.rint(np.nan_to_num(draws) * trials)
        headings = column_headings(response.levels)
        return as_counts(rows, np.stack([successes, trials - successes], axis=2), names, headings)
    return _whole_where_known(rows.labelled(draws, names))


def weights_repeat_rows(model: Predicts, purpose: str) -> bool:
    """Else there are none, or they are trials or precisions, which the draws allow for."""
    block = model.in_memory(purpose).block
    if model.counts_trials or (block.counted(block.prior) == 1).all():
        return False
    if not isinstance(model, HasFamily):
        return True
    return model.family.fixed_dispersion or isinstance(model.family.distribution, NegativeBinomial)


def refuse_weighted_trials(model: Predicts, purpose: str) -> None:
    """Weights beside cbind() repeat a row, where a draw takes them for more trials."""
    block = model.in_memory(purpose).block
    if (
        block.trials is not None
        and (block.counted(block.prior) != block.counted(block.trials)).any()
    ):
        raise GlmkitError(
            f"{purpose} cannot draw for weights beside cbind(), which make a row stand "
            "for several. "
            "Repeat each row as often as it occurs, and fit without them."
        )


def refuse_repeated_rows(model: Predicts, purpose: str) -> None:
    if weights_repeat_rows(model, purpose):
        raise GlmkitError(
            f"{purpose} draws one count for each row, and this model's weights make a row "
            "stand for several. Fit without them: repeat each row as often as it occurs or, for a "
            "rate, model the count with offset(log(exposure))."
        )
