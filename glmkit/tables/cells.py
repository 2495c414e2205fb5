"""Rows sorted into the cells of some factors."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.formulas.columns import as_value
from glmkit.formulas.values import Columns, Factor, Logical, Value, as_factor
from glmkit.printing.labelled import LabelledArray
from glmkit.rbase.arguments import lined_up, with_names
from glmkit.rbase.vectors import without_levels

MOST_CELLS = 10_000_000
_ROWS_PREVIEWED = 100_000


def refuse_too_many(shape: Sequence[int], names: Sequence[str]) -> None:
    if math.prod(shape) > MOST_CELLS:
        sizes = listing(f"{name or 'one'} has {n:,}" for name, n in zip(names, shape, strict=True))
        raise GlmkitError(
            f"The table would have over {MOST_CELLS:,} cells: {sizes} or more values. Leave "
            "out any identifier, group numbers with cut(), or use pandas' .value_counts()."
        )


def _way(value: Value, gaps: str, drop_unused: bool) -> Factor:
    """A variable as a dimension. Only a factor keeps levels that do not occur."""
    factor = as_factor(value)
    if drop_unused or factor.text or isinstance(value, Logical):
        factor = factor.with_levels(factor.used_levels())
    if gaps == "always" or (gaps == "ifany" and (factor.codes < 0).any()):
        codes = np.where(factor.codes < 0, len(factor.levels), factor.codes.astype(np.intp))
        return Factor(codes, (*factor.levels, "<NA>"))
    return factor


@dataclass(frozen=True)
class Cells:
    """Each row's cell, numbered with the first factor varying fastest, or -1 for a gap."""

    places: Array
    labels: list[tuple[str, ...]]
    names: list[str]

    @classmethod
    def of(
        cls,
        columns: Sequence[tuple[str, Value]],
        gaps: str = "no",
        drop_unused: bool = False,
        exclude: Any = None,
    ) -> Cells:
        names = [name for name, _ in columns]
        values = [value for _, value in columns]
        if not columns:
            raise GlmkitError("nothing to tabulate: give some columns.")
        # Labelling a million identifiers is slow, and the first rows show that it would be in vain.
        heads = (
            getattr(value, "codes", value)
            for value in values
            if not isinstance(value, Logical | Columns)
        )
        previewed = [len(pd.unique(np.asarray(head)[:_ROWS_PREVIEWED])) for head in heads]
        refuse_too_many(previewed, [k for k, v in columns if not isinstance(v, Logical | Columns)])
        ways = [without_levels(_way(value, gaps, drop_unused), exclude) for value in values]
        refuse_too_many([len(way.levels) for way in ways], names)
        places = np.zeros(len(values[0]), dtype=np.int32)
        for way in reversed(ways):
            places *= len(way.levels)
            places += way.codes
        for way in ways:
            places[way.codes < 0] = -1
        return cls(places, [way.levels for way in ways], names)

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(len, self.labels))

    def arranged(self, per_cell: Array, is_table: bool = True) -> LabelledArray:
        values = per_cell.reshape(self.shape, order="F")
        return LabelledArray(values, list(map(list, self.labels)), self.names, is_table)

    def totals(self, weights: Array | None = None) -> Array:
        """Each cell's count of rows, or sum of weights. Whole numbers come as integers."""
        sums = np.bincount(self.places + 1, weights, math.prod(self.shape) + 1)[1:]
        return (
            sums.astype(np.int64) if (np.abs(sums) < 2**53).all() and not (sums % 1).any() else sums
        )

    def groups(self) -> Iterator[tuple[int, Array]]:
        """Each cell that has rows, with their positions."""
        order = np.argsort(self.places, kind="stable")
        cells, starts = np.unique(self.places[order], return_index=True)
        pairs = zip(cells.tolist(), np.split(order, starts[1:]), strict=False)
        return ((cell, rows) for cell, rows in pairs if cell >= 0)


def named_columns(items: Sequence[Any], named: Mapping[str, Any]) -> list[tuple[str, Value]]:
    """Vectors, dicts and frames as named variables. Series are lined up by their row labels."""
    pairs: list[tuple[str, Any]] = []
    for name, item in with_names(items, named):
        is_frame = isinstance(item, pd.DataFrame)
        pairs += [(str(k), v) for k, v in item.items()] if is_frame else [(name, item)]
    columns = lined_up([item for _, item in pairs])
    variables = [
        (name, as_value(np.ravel(x, "F") if getattr(x, "ndim", 1) > 1 else x, name or "a column"))
        for (name, _), x in zip(pairs, columns, strict=True)
    ]
    if len({len(value) for _, value in variables}) > 1:
        sizes = listing(f"{name or 'one'} has {len(value):,}" for name, value in variables)
        raise GlmkitError(f"all arguments must have the same length: {sizes}.")
    return variables
