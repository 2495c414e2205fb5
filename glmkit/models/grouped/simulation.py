"""simulate() of a model with random terms, for its own rows or for new ones."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd

from glmkit.base.calls import method_of, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.design_info import numeric_extra
from glmkit.data.results import in_r_manner, labelled, padded
from glmkit.draws.stream import drawing
from glmkit.engine.block import Block
from glmkit.formulas.frame import gaps_in
from glmkit.formulas.table import DataTable
from glmkit.formulas.values import Columns, Value
from glmkit.generics.checks.simulation import in_own_form, set_names, simulate, weights_repeat_rows
from glmkit.models.grouped.draws import drawn_sets
from glmkit.models.grouped.model import Grouped
from glmkit.printing.arrays import Matrix


@dataclass(frozen=True, eq=False)
class _NewRows:
    """The complete rows of new data, with their trials or weights."""

    values: Mapping[str, Value]
    block: Block
    index: pd.Index
    complete: Array

    @classmethod
    def of(cls, model: Grouped, newdata: Any) -> _NewRows:
        info, table = model.rows.info, DataTable.of(newdata, "newdata")
        response = info.request.terms.frame_names[0]
        has_trials = info.variables[response].kind == "nmatrix"
        nodes = {k: v for k, v in info.observed_variables.items() if k != response or has_trials}
        frame, _ = info.replayed(nodes, table)
        complete = ~np.logical_or.reduce(
            [np.zeros(len(table), bool), *gaps_in(frame.values).values()]
        )
        if not complete.any():
            raise GlmkitError("newdata has no complete row.")
        values = {name: value[complete] for name, value in frame.values.items()}
        weights = numeric_extra(values, "(weights)")
        if has_trials:
            weights = np.sum(cast(Columns, values[response]).columns, axis=0)
        if weights is not None and (weights < 0).any():
            raise GlmkitError(f"newdata has a weight or a number of trials of {weights.min():g}.")
        block = replace(info.predictor_block(values, int(complete.sum())), weights=weights)
        return cls(values, block, table.frame.index, complete)

    def labelled(self, values: Array, columns: Sequence[str] | None = None) -> Any:
        return in_r_manner(labelled(padded(values, self.complete), self.index, columns))


@method_of(simulate, Grouped)
def _simulate(
    model: Grouped,
    nsim: int = 1,
    seed: int | None = None,
    use_u: bool = False,
    re_form: Any = np.nan,
    newdata: Any = None,
    allow_new_levels: bool = False,
) -> Matrix:
    """The terms in `re_form` keep their fitted effects, and the others get new ones."""
    kept = model.terms_in(re_form)
    if use_u and 0 < len(kept) < len(model.random):
        raise GlmkitError("use_u=True keeps every term, and re_form only some. Give one of them.")
    names = set_names(nsim)
    if newdata is None:
        if weights_repeat_rows(model, "simulate()"):
            warn("ignoring prior weights")
        with drawing(seed) as stream:
            draws = model.sets_for_groups(
                len(names), stream, "simulate()", None if use_u else re_form
            )
        return in_own_form(model, draws, names)

    places = [j for j, term in enumerate(model.random) if not use_u and term not in kept]
    model = model.with_terms(model.random, allow_new_levels)
    rows, drawn = _NewRows.of(model, newdata), [model.random[j] for j in places]
    if model.unfixed_rows and model.unfixed_rows(rows.block).any():
        warn(
            "simulation from a rank-deficient fit: the data did not fix the mean for "
            "some rows of newdata"
        )
    eta = model.linear_equations(rows.block)
    with drawing(seed) as stream:
        draws = drawn_sets(model, rows.values, rows.block, eta, drawn, len(names), stream)
    return in_own_form(model, draws, names, rows)
