"""A grid of settings of the predictors, and its rows of the design."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.formulas.columns import as_value
from glmkit.formulas.frame import gaps_in
from glmkit.formulas.syntax import names_in
from glmkit.formulas.values import as_factor, numbers
from glmkit.model.capabilities import Predicts
from glmkit.printing.numbers import label_of
from glmkit.rbase.arguments import numeric
from glmkit.rbase.frames import expand_grid

MOST_CELLS = 5_000_000  # of a grid
_FACTOR_MAKERS = ("factor", "as.factor", "ordered", "as.character", "relevel", "C", "interaction")


def is_coded(model: Predicts, name: str) -> bool:
    """Whether the model takes a numeric column's values as levels, as in factor(k)."""
    nodes = model.rows.info.predictors.values()
    return any(getattr(x, "function", "") in _FACTOR_MAKERS and name in names_in(x) for x in nodes)


class Predictors:
    """The columns behind a model's terms and offsets, on the rows of its fit."""

    def __init__(self, model: Predicts, purpose: str) -> None:
        self.model, self.rows = model, model.in_memory(purpose)
        self.seen = self.rows.predictor_rows()
        self.covariates = [name for name in self.rows.info.covariates if name in self.seen]
        formulas = model.full_formula, *(terms.formula for terms in model.parts)
        in_formula = [name for formula in formulas for name in formula.names if name in self.seen]
        self.names = list(dict.fromkeys([*self.covariates, *in_formula]))
        self._coded: dict[str, tuple[Array, pd.Series]] = {}

    @cached_property
    def terms(self) -> list[set[str]]:
        """The columns in each term."""
        nodes = (terms.node(j) for terms in self.model.parts for j in range(len(terms.terms)))
        return [set(names_in(node)) & set(self.names) for node in nodes]

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds only the model, which keeps no more than it was fitted to."""
        return Predictors, (self.model, "This result")

    def known(self, given: Any, argument: str) -> list[str]:
        names = checks.one_or_more(given)
        for name in names:
            if name not in self.names:
                raise GlmkitError(
                    f"'{argument}' has {name!r}, which is no predictor of the model."
                    f"{suggestion(str(name), self.names)} It has {quoted(self.names, 12)}."
                )
        return names

    def is_number(self, name: str) -> bool:
        return self.seen[name].dtype.kind in "iufM" and not is_coded(self.model, name)

    def _codes_and_values(self, name: str) -> tuple[Array, pd.Series]:
        if name not in self._coded:
            column = self.seen[name]
            is_number = column.dtype.kind in "iufM"
            ranks = pd.factorize(column, sort=True)[0] if is_number else None
            ranks = as_factor(as_value(column, name)).codes if ranks is None else ranks
            present, first, codes = np.unique(ranks, return_index=True, return_inverse=True)
            values = column.iloc[first[present >= 0]].reset_index(drop=True)
            self._coded[name] = codes - int(present[0] < 0), values
        return self._coded[name]

    def codes(self, name: str) -> Array:
        """Each row's place among the distinct values, or -1 for a gap."""
        return self._codes_and_values(name)[0]

    def distinct(self, name: str) -> pd.Series:
        """The values that occur, in the order of the levels."""
        return self._codes_and_values(name)[1]

    def mean(self, name: str) -> pd.Series:
        mean = self.seen[name].mean()
        return pd.Series([mean.normalize() if isinstance(mean, pd.Timestamp) else mean])

    def chosen(self, name: str, given: Any) -> pd.Series:
        """Values that a user gave. A level may be given as its label."""
        values = list(given) if pd.api.types.is_list_like(given) else [given]
        if self.is_number(name) and values:
            is_date = self.seen[name].dtype.kind == "M"
            return pd.Series(pd.to_datetime(values) if is_date else numeric(values, name))
        levels = self.distinct(name)
        labels = list(map(label_of, levels))
        if strays := [x for x in map(label_of, values or [""]) if x not in labels]:
            raise GlmkitError(f"{name} has no level {quoted(strays)}, only {quoted(labels, 12)}.")
        return levels.iloc[[labels.index(label_of(x)) for x in values]].reset_index(drop=True)

    def places(self, name: str, values: pd.Series) -> Array:
        """Where each row's value stands among these, or -1."""
        known = {value: place for place, value in enumerate(values)}
        own = [known.get(value, -1) for value in self.distinct(name)]
        return np.array([*own, -1])[self.codes(name)]

    def block(self, settings: pd.DataFrame) -> Block:
        """An `offset=` of the fit is held at its mean."""
        info = self.rows.info
        nodes = {name: node for name, node in info.predictors.items() if name != "(offset)"}
        values = dict(info.replayed(nodes, settings)[0].values)
        if gaps := gaps_in(values):
            raise GlmkitError(f"{quoted(gaps)} is missing or infinite at some of these settings.")
        if "(offset)" in info.predictors:
            values["(offset)"] = np.full(
                len(settings), numbers(self.rows.frame.values["(offset)"]).mean()
            )
        return info.predictor_block(values, len(settings))


def crossed(levels: Mapping[str, pd.Series]) -> pd.DataFrame:
    """Every combination, the first varying fastest."""
    if (count := math.prod(map(len, levels.values()))) > MOST_CELLS:
        raise GlmkitError(f"The grid has {count:,} rows. Fix some factors at a level or two.")
    return expand_grid({name: values.array for name, values in levels.items()}).reset_index(
        drop=True
    )


def refuse_columns_of_groups(model: Predicts, names: Iterable[str], argument: str) -> None:
    if lone := sorted(model.columns_of_groups.intersection(names)):
        raise GlmkitError(
            f"'{argument}' has {quoted(lone)}, which is only in the random terms, so no standard "
            "error covers it. Leave it out for a typical group, see ranef(m) for each group's "
            "effect, or make it a fixed effect."
        )
