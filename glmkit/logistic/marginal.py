"""Average marginal effects, with delta-method standard errors."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.passes import MemoryRows
from glmkit.formulas.deparse import backticked
from glmkit.formulas.frame import gaps_in
from glmkit.formulas.syntax import Node, names_in
from glmkit.formulas.table import as_value, snapshot
from glmkit.formulas.values import Factor, Value, as_factor
from glmkit.inference.extractors import chosen_dispersion
from glmkit.inference.marginal_tests import require_finite
from glmkit.inference.tails import wald_columns
from glmkit.logistic.effects import Effects
from glmkit.logistic.trials import event_of
from glmkit.model.model import Model, as_model
from glmkit.printing.options import fewer_digits
from glmkit.printing.tables import coefficient_table


class MarginalEffects(Effects):
    def _body(self) -> str:
        if self.shape[1] != 4 or not str(self.columns[-1]).startswith("Pr("):
            return super()._body()
        return coefficient_table(
            [str(row) for row in self.index], self.to_dict("list"), fewer_digits(3)
        )


@dataclass
class _Rows:
    """The rows to average over. Each effect is an array: its value, then its gradient."""

    model: Model
    data: pd.DataFrame
    shares: Array

    def __post_init__(self) -> None:
        self.recipe, self.link = self.model.sample.recipe, self.model.family.link_function
        self.values = self.recipe.replayed(self.recipe.predictors, self.data)[0].values
        if gaps := gaps_in(self.values):
            raise GlmkitError(
                f"'at' has missing or infinite values for {quoted(gaps)}. Give every value."
            )

    def _block(self, changes: Mapping[str, Value]) -> Block:
        return self.recipe.predictor_block({**self.values, **changes}, len(self.data))

    def _changed(self, nodes: Mapping[str, Node], name: str, column: Any) -> Block:
        return self._block(
            self.recipe.replayed(nodes, self.data.assign(**{name: column}))[0].values
        )

    def _eta(self, block: Block) -> Array:
        return MemoryRows(block).gather(self.model.solution.predictor)

    def _sum(self, block: Block, u: Array) -> Array:
        """X'u."""
        return block.layout.score(
            MemoryRows(replace(block, y=u)).total(lambda b: b.score(b.y, False))
        )

    def _mean(self, block: Block) -> Array:
        eta = self._eta(block)
        return np.append(
            self.shares @ self.link.mean(eta), self._sum(block, self.shares * self.link.slope(eta))
        )

    def of_levels(self, variable: str, label: str) -> Iterator[tuple[str, Array]]:
        """Each later level of a factor against its first."""
        levels = self.recipe.variables[variable].levels
        blocks = (
            self._block({variable: Factor(np.full(len(self.data), j), levels)})
            for j in range(len(levels))
        )
        first, *later = map(self._mean, blocks)
        return (
            (label + level, mean - first) for level, mean in zip(levels[1:], later, strict=True)
        )

    def of_labels(
        self, nodes: Mapping[str, Node], name: str, seen: pd.Series
    ) -> Iterator[tuple[str, Array]]:
        """The same for a column of labels that enters the model in some other form."""
        factor = as_factor(as_value(seen, name))
        codes, places = np.unique(factor.codes, return_index=True)
        codes, places = codes[codes >= 0], places[codes >= 0]
        first, *later = (
            self._mean(self._changed(nodes, name, seen.iloc[place])) for place in places
        )
        labels = (backticked(name) + factor.levels[code] for code in codes[1:])
        return zip(labels, (mean - first for mean in later), strict=True)

    def of_number(self, nodes: Mapping[str, Node], name: str, spread: float) -> Array:
        """The derivative through every numeric variable that holds this column."""
        x = self.data[name].to_numpy(float)
        step = 1e-5 * np.where(x == 0, spread, np.clip(np.abs(x), 1e-4 * spread, spread))
        width = (x + step) - (x - step)
        here, above, below = (
            self._block({}),
            *(self._changed(nodes, name, x + s) for s in (step, -step)),
        )
        eta, rate = self._eta(here), (self._eta(above) - self._eta(below)) / width
        if not np.isfinite(rate).all():
            raise GlmkitError(
                f"The model has no derivative in {name} at {x[~np.isfinite(rate)][0]:g}. Use at=."
            )
        u = self.shares * self.link.slope(eta)
        through_terms = self._sum(above, u / width) - self._sum(below, u / width)
        return np.append(u @ rate, self._sum(here, u * self.link.bend(eta) * rate) + through_terms)


def _effects(rows: _Rows, seen: pd.DataFrame) -> Iterator[tuple[str, Array]]:
    recipe, terms = rows.recipe, rows.model.terms
    for name in (name for name in recipe.covariates if name in seen):
        holding = {k: node for k, node in recipe.predictors.items() if name in names_in(node)}
        numeric = {k: node for k, node in holding.items() if not recipe.variables[k].is_categorical}
        is_number = pd.api.types.is_numeric_dtype(seen[name]) and not pd.api.types.is_bool_dtype(
            seen[name]
        )
        if is_number and numeric:
            yield (
                backticked(name),
                rows.of_number(numeric, name, float(seen[name].std(ddof=0)) or 1.0),
            )
        if not is_number and (numeric or len(holding) > 1):
            yield from rows.of_labels(holding, name, seen[name])
        elif not numeric:
            for variable in holding:
                yield from rows.of_levels(
                    variable, terms.variable_labels[terms.frame_names.index(variable)]
                )


def _chosen_rows(model: Model, seen: pd.DataFrame, weights: Array, at: Any) -> _Rows:
    if at is None:
        return _Rows(model, seen, weights / weights.sum())
    data = snapshot(at, "at")
    if not len(data):
        raise GlmkitError("'at' has no rows.")
    if len(data) > 1 or seen.columns.isin(data.columns).all():
        return _Rows(model, data, np.full(len(data), 1 / len(data)))
    for name in data.columns.difference(seen.columns):
        raise GlmkitError(
            f"'at' has {name!r}, which the model lacks.{suggestion(str(name), seen.columns)}"
        )
    return _Rows(
        model, seen.assign(**{k: v.iloc[0] for k, v in data.items()}), weights / weights.sum()
    )


@public
def marginal_effects(model: Model, at: Any = None) -> MarginalEffects:
    """The change in the mean per unit of each number, and per level against the first.

    A derivative runs through every term that holds the variable. Each trial counts once.

    Parameters
    ----------
    model : Model
    at : dict or table, optional
        Rows to average over in place of the data's. One row may give only some of the
        predictors; the others then keep their observed values.

    Examples
    --------
    >>> m = glm("y ~ width", family=binomial, data=datasets.load("crabs"))
    >>> round(marginal_effects(m, at={"width": 26.3})[["Estimate", "Std. Error"]], 4)
          Estimate Std. Error
    width   0.1093     0.0214
    """
    sample = as_model(model).sample.in_memory("marginal_effects()")
    require_finite(model, "marginal_effects()")
    counted = sample.block.prior > 0
    seen = sample.predictor_rows()[counted]
    found = dict(_effects(_chosen_rows(model, seen, sample.block.prior[counted], at), seen))
    if not found:
        raise GlmkitError(
            "The model has no predictor that is a column of its data, so no effect to give."
        )
    effects, (dispersion, df) = np.array(list(found.values())), chosen_dispersion(model, None)
    errors = np.sqrt(dispersion) * np.linalg.norm(
        effects[:, 1:] @ model.solution.raw_factor, axis=1
    )
    table = MarginalEffects(wald_columns(effects[:, 0], errors, df), list(found))
    table.event = event_of(model.design)
    return table
