"""The Poisson fit of a hierarchical model to the cells of a table (Haberman 1972, AS 51)."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import unwarned
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.families.catalog import poisson
from glmkit.formulas.syntax import Name, Node, Number, Operation, rewritten
from glmkit.formulas.table import DataTable
from glmkit.formulas.terms import Formula, expand
from glmkit.formulas.values import to_pandas
from glmkit.generics.effects.prediction import predict
from glmkit.models.glm.fitting import glm
from glmkit.printing.arrays import RList, is_data_frame
from glmkit.printing.labelled import LabelledArray, lettered
from glmkit.tables.accepted import as_counts, axes_of, is_table, margin_sums
from glmkit.tables.cells import Cells
from glmkit.tables.variables import complete_rows, sides_of

_TO_THE_MAXIMUM = {"epsilon": 1e-12, "maxit": 100}
_WITHIN = ".Within."  # MASS's name for the dimension that tells apart rows with the same levels

Margin = tuple[int, ...]


def _with_names(formula: Formula, names: Sequence[str]) -> Formula:
    """A table's dimensions may be given by number."""

    def named(leaf: Node, parent: Node | None) -> Node:
        is_power = (
            isinstance(parent, Operation) and parent.operator == "^" and parent.operands[1] is leaf
        )
        if isinstance(leaf, Number) and not is_power and leaf.value in range(1, len(names) + 1):
            return Name(names[int(leaf.value) - 1])
        return leaf

    return Formula(formula.response, rewritten(formula.right, named))


def _cells_of_frame(formula: Formula, data: Any) -> LabelledArray:
    """Each row is a cell. A cell with no row cannot occur, and is NaN."""
    left, right = complete_rows(*sides_of(formula, data, None))
    if len(left) != 1:
        raise GlmkitError('For a data frame put its counts on the left, as in "Freq ~ A + B".')
    places = pd.Series(Cells.of(right).places)
    repeats = places.groupby(places).cumcount().to_numpy()
    cells = Cells.of([*right, (_WITHIN, repeats + 1)] if repeats.any() else right, drop_unused=True)
    counts = np.full(math.prod(cells.shape), np.nan)
    counts[cells.places] = as_counts(to_pandas(left[0][1]), left[0][0]).values
    return cells.arranged(counts)


@dataclass(frozen=True)
class Hierarchy:
    """A table, and all the margins that a model fits, from the simplest."""

    observed: LabelledArray
    formula: Formula  # with no dot and no numbers
    margins: list[Margin]

    @classmethod
    def of(cls, formula: Formula, data: Any) -> Hierarchy:
        if (
            data is None
            or isinstance(data, Mapping)
            or (is_data_frame(data) and not is_table(data))
        ):
            observed = _cells_of_frame(formula, data)
            terms = expand(formula, None if data is None else DataTable.of(data).names)
            names = observed.names or []
        else:
            observed = as_counts(data, "data")
            names = [k or str(j + 1) for j, k in enumerate(observed.names or [""] * observed.ndim)]
            observed = LabelledArray(observed.values, lettered(observed), names)
            terms = expand(_with_names(formula, names), names)
        generators = [
            sorted(axes_of(observed, [terms.frame_names[v] for v in term], "formula"))
            for term in terms.terms
        ]
        implied = {
            m
            for g in generators
            for size in range(len(g))
            for m in itertools.combinations(g, size + 1)
        }
        return cls(observed, terms.formula, sorted(implied, key=lambda m: (len(m), m[::-1])))

    def fit(self) -> tuple[Array, int]:
        """The log mean of every cell, and the residual degrees of freedom."""
        counts = self.observed.values
        places = np.indices(counts.shape).reshape(counts.ndim, -1)
        cells = pd.DataFrame({f"d{j}": pd.Categorical(codes) for j, codes in enumerate(places)})
        varying = (margin for margin in self.margins if all(counts.shape[j] > 1 for j in margin))
        terms = ["1", *(":".join(f"d{j}" for j in margin) for margin in varying)]
        parameters = 1 + sum(
            math.prod(counts.shape[j] - 1 for j in margin) for margin in self.margins
        )
        if parameters == counts.size:
            return np.log(counts), 0
        with unwarned():  # an empty margin is no fault here
            model = glm(
                f"n ~ {' + '.join(terms)}",
                poisson,
                cells.assign(n=counts.ravel()),
                control=_TO_THE_MAXIMUM,
            )
            logs = predict(model, cells).to_numpy().reshape(counts.shape)
        for margin in self.margins:
            logs = np.where(margin_sums(np.nan_to_num(counts), margin) > 0, logs, -np.inf)
        return logs, model.df_residual

    def parameters(self, log_means: Array) -> RList:
        """Each margin's mean of what the simpler ones leave, so that each index sums to zero."""
        found = RList({"(Intercept)": float(log_means.mean())})
        rest = log_means - log_means.mean()
        for margin in self.margins:
            sums = margin_sums(rest, margin)
            effect = sums * (sums.size / rest.size)
            rest = rest - effect
            array = self.observed.on_axes(effect.reshape([rest.shape[j] for j in margin]), margin)
            shown = LabelledArray(
                array.values, array.labels, array.names if len(margin) > 1 else None
            )
            found[".".join(array.names or ())] = shown.handed_over()
        return found
