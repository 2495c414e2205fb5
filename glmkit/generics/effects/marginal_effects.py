"""Average marginal effects, with delta-method standard errors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, suggestion
from glmkit.base.types import Array, Covariance
from glmkit.formulas.columns import as_value
from glmkit.formulas.deparse import backticked, deparse
from glmkit.formulas.libraries import as_frame
from glmkit.formulas.syntax import Node, names_in
from glmkit.formulas.values import as_factor
from glmkit.generics.effects.averages import Averages
from glmkit.generics.effects.outcome_tables import Effects, event_of
from glmkit.generics.wald.chosen import chosen_covariance, kept_covariance_notes
from glmkit.generics.wald.delta import delta_method
from glmkit.model.capabilities import Predicts
from glmkit.model.model import Model, require
from glmkit.printing.options import fewer_digits
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.tails import wald_columns

Effect: TypeAlias = tuple[str, Array]  # a label, with each outcome's value and gradient


class MarginalEffects(Effects):
    """It prints as a table of tests for as long as its p-values are those that it was made with."""

    _metadata = [*Effects._metadata, "p_values"]
    p_values: Mapping[str, float] = {}

    def _body(self) -> str:
        made = [self.p_values.get(label, np.inf) for label in self.index]
        if self.shape[1] != 4 or not np.array_equal(self.iloc[:, 3], made, equal_nan=True):
            return super()._body()
        return coefficient_table(list(self.index), self.to_dict("list"), fewer_digits(3))


def _against_first(labels: Sequence[str], means: Array) -> Iterator[Effect]:
    return zip(labels[1:], means[1:] - means[0], strict=True)


def _of_labels(
    averages: Averages, nodes: Mapping[str, Node], name: str, seen: pd.Series
) -> Iterator[Effect]:
    """For a column of labels that enters the model in some other form than its own."""
    factor = as_factor(as_value(seen, name))
    codes, places = np.unique(factor.codes, return_index=True)
    examples = [seen.iloc[place] for place in places[codes >= 0]]
    means = [averages.mean_with(nodes, {name: each}) for each in examples]
    labels = [backticked(name) + factor.levels[code] for code in codes[codes >= 0]]
    return _against_first(labels, np.array(means))


def _effects_of(averages: Averages, name: str, seen: pd.Series) -> Iterator[Effect]:
    info = averages.info
    in_terms = {name for terms in info.request.parts for name in terms.frame_names}
    holding = {k: node for k, node in info.predictors.items() if name in names_in(node)}
    numeric = {k: node for k, node in holding.items() if not info.variables[k].is_categorical}
    is_number = pd.api.types.is_numeric_dtype(seen) and not pd.api.types.is_bool_dtype(seen)
    if seen.dtype.kind == "M" and numeric:  # a date has no fractions, so take a whole day
        later = {name: averages.data[name] + pd.Timedelta(days=1)}
        yield backticked(name), averages.mean_with(numeric, later) - averages.mean()
    elif is_number and numeric:
        yield backticked(name), averages.slope(numeric, name, float(seen.std(ddof=0)) or 1.0)
    elif (not is_number and (numeric or len(holding) > 1)) or set(holding) - in_terms:
        yield from _of_labels(averages, holding, name, seen)
    else:
        for variable, node in holding.items():
            labels = [deparse(node) + level for level in info.variables[variable].levels]
            yield from _against_first(labels, averages.at_each_level(variable))


def _chosen_rows(seen: pd.DataFrame, weights: Array, at: Any) -> tuple[pd.DataFrame, Array]:
    """The rows to average over, and their shares."""
    if at is None:
        return seen, weights / weights.sum()
    data = as_frame(at, "at")
    if not len(data):
        raise GlmkitError("'at' has no rows.")
    if len(data) > 1 or seen.columns.isin(data.columns).all():
        return data, np.full(len(data), 1 / len(data))
    for name in data.columns.difference(seen.columns):
        hint = suggestion(str(name), seen.columns)
        raise GlmkitError(f"'at' has {name!r}, which the model lacks.{hint}")
    held = {name: column.iloc[0] for name, column in data.items()}
    return seen.assign(**held), weights / weights.sum()


@public
def marginal_effects(
    model: Model, at: Any = None, vcov: Covariance | None = None
) -> MarginalEffects:
    """The change in the mean per unit of each number, and per level against the first.

    A derivative runs through every term that holds the variable. Each trial counts once. Where
    the outcomes are categories, each has its rows. An effect that the data do not fix, such as
    one that needs an empty cell, is NA.

    Parameters
    ----------
    model : Model
    at : dict or table, optional
        Rows to average over in place of the data's. One row may give only some of the
        predictors; the others then keep their observed values.
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.

    Examples
    --------
    >>> m = glm("y ~ width", family=binomial, data=datasets.load("crabs"))
    >>> round(marginal_effects(m, at={"width": 26.3})[["Estimate", "Std. Error"]], 4)
          Estimate Std. Error
    width   0.1093     0.0214
    """
    model = require(model, Predicts, "marginal_effects()")
    rows = model.in_memory("marginal_effects()")
    model.parameters.require_finite("marginal_effects()")
    counted = rows.block.prior > 0
    seen = rows.predictor_rows()[counted]
    quantity = model.quantity("response")
    averages = Averages(model, quantity, *_chosen_rows(seen, rows.block.prior[counted], at))
    names = [name for name in rows.info.covariates if name in seen]
    found = dict(effect for name in names for effect in _effects_of(averages, name, seen[name]))
    if not found:
        raise GlmkitError(
            "The model has no predictor that is a column of its data, so no effect to give."
        )
    effects = np.concatenate(np.stack(list(found.values()), axis=1))
    outcomes = [f"{level}: " for level in quantity.levels] or [""]
    labels = [outcome + label for outcome in outcomes for label in found]
    values, errors = delta_method(
        model,
        effects[:, 0],
        effects[:, 1:],
        "marginal_effects()",
        covariance=chosen_covariance(model, vcov),
    )
    table = MarginalEffects(wald_columns(values, errors, model.wald_df), labels)
    table.event = "" if quantity.levels else event_of(model.design)
    table.notes = [model.groups_note, *kept_covariance_notes(model, vcov)]
    table.p_values = dict(table.iloc[:, 3].items())
    return table
