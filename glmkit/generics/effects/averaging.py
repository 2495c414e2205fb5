"""Weighted means over a grid of the predictors.

A column of the design depends only on its own term's variables. So a mean row needs one small grid
for each term, and never the crossing of all the factors.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.data.groups import crossed_codes
from glmkit.engine.block import Block
from glmkit.formulas.syntax import names_in
from glmkit.generics.effects.grid import MOST_CELLS, Predictors
from glmkit.model.capabilities import Predicts

WEIGHTS = ("equal", "proportional", "outer", "cells", "flat")
_MOST_ENTRIES = 50_000_000  # of the means' rows of the design
_ENTRIES_AT_ONCE = 2**18


@dataclass(frozen=True, eq=False)
class Grid:
    predictors: Predictors
    levels: dict[str, pd.Series]
    weights: str  # one of the WEIGHTS
    row_weights: Array  # what each row of the data counts for in those
    nesting: Mapping[str, Sequence[str]] = field(default_factory=dict)
    nuisance: Sequence[str] = ()  # averaged apart, on the scale of the linear predictors

    @property
    def terms(self) -> list[set[str]]:
        return self.predictors.terms

    def others(self, kept: Collection[str]) -> list[str]:
        """The variables that a mean is averaged over."""
        names = [name for name, own in self.levels.items() if name not in kept and len(own) > 1]
        parents = {parent for own in self.nesting.values() for parent in own}
        return sorted(names, key=lambda name: (name in parents, name in self.nesting))

    def with_parents(self, names: Iterable[str]) -> list[str]:
        """Followed by the factors that they are nested in."""
        found = list(names)
        for name in found:
            found += [parent for parent in self.nesting.get(name, ()) if parent not in found]
        return found

    def nesting_words(self) -> str:
        pairs = ((name, "*".join(own)) for name, own in self.nesting.items())
        return ", ".join(f"{k} %in% {f'({own})' if '*' in own else own}" for k, own in pairs)

    # Weights. Each array has an axis for every name, of length one where it does not vary.

    def _shape(self, names: Sequence[str]) -> list[int]:
        shape = [len(self.levels[name]) for name in names]
        if math.prod(shape) > MOST_CELLS:
            raise GlmkitError(
                f"The grid of {listing(names)} has {math.prod(shape):,} cells, and the most is "
                f"{MOST_CELLS:,}. Fix some factors at a level or two or, for a mean over the data, "
                "use avg_predictions()."
            )
        return shape

    def _totals(self, names: Sequence[str], counted: Iterable[str], weights: Array) -> Array:
        """The weight of the rows at each combination, among those with any level of `counted`."""
        places = {name: self.predictors.places(name, self.levels[name]) for name in counted}
        inside = np.all([np.full(len(weights), True), *(x >= 0 for x in places.values())], axis=0)
        shape = [len(self.levels[name]) if name in places else 1 for name in names]
        cells = np.zeros(len(weights), dtype=np.intp)
        for name, size in zip(names, shape, strict=True):
            cells = cells * size + places.get(name, 0)
        return np.bincount(cells[inside], weights[inside], math.prod(shape)).reshape(shape)

    def _observed(self, names: Iterable[str]) -> list[str]:
        """Those whose values on the grid are ones that rows have, and not merely chosen ones."""
        found = ((name, self.predictors.distinct(name)) for name in names)
        return [name for name, seen in found if self.levels[name].isin(seen).all()]

    def _within_parents(self, names: Sequence[str]) -> Any:
        """A nested factor's levels share their parent's weight. Those of other parents get none."""
        shares: Any = 1.0
        for name in (name for name in names if name in self.nesting):
            rows = np.ones(len(self.row_weights))
            occurs = self._totals(names, [name, *self.nesting[name]], rows) > 0
            shares = shares * occurs / occurs.sum(names.index(name), keepdims=True).clip(min=1)
        return shares

    def _flat(self, names: Sequence[str]) -> Array:
        """Weights for the rows, under which every cell that has any comes to one."""
        cells = crossed_codes([self.predictors.codes(name) for name in names])
        is_counted = self.row_weights > 0
        return is_counted / np.bincount(cells, is_counted).clip(min=1)[cells]

    def _weights(self, names: Sequence[str], kept: Sequence[str]) -> Array:
        """Flat, with the first name varying fastest."""
        shape, weights = self._shape(names), self._within_parents(names)
        weighted = (name for name in self.others(kept) if name not in self.nuisance)
        others = self._observed(weighted) if self.weights != "equal" else []
        if self.weights == "outer":
            weights = 1.0 * (weights > 0) if others else weights
            for name in (name for name in others if name in names):
                totals = self._totals(names, [name, *self.nesting.get(name, ())], self.row_weights)
                weights = (
                    weights * totals / totals.sum(names.index(name), keepdims=True).clip(1e-300)
                )
        elif others:
            counted = self.with_parents(others)
            counted += self._observed(kept) if self.weights in ("cells", "flat") else []
            of_rows = self._flat(counted) if self.weights == "flat" else self.row_weights
            weights = (weights > 0) * self._totals(names, counted, of_rows)
        for name in self._observed(self.nuisance) if self.weights != "equal" else ():
            if name in names:
                weights = weights * self._totals(names, [name], self.row_weights)
        return np.broadcast_to(weights, shape).ravel("F")

    def _varying(self, kept: Sequence[str], needed: Collection[str]) -> list[str]:
        """The kept names, then the others that matter. Factors that are nested vary together."""
        nested = {name for inner, own in self.nesting.items() for name in (inner, *own)}
        names = {*kept, *needed}
        names |= nested if names & nested else set()
        return [*kept, *(k for k in self.levels if k in names and k not in kept)]

    def can_occur(self, kept: Sequence[str]) -> Array:
        """Marks the combinations of some variables that their nesting allows."""
        return np.broadcast_to(self._within_parents(kept), self._shape(kept)).ravel("F") > 0

    def empty_cells(self, kept: Sequence[str]) -> Array:
        """Marks those that have no weight to average by."""
        weights = self._weights(self._varying(kept, ()), kept)
        return np.asarray(weights.reshape(-1, math.prod(self._shape(kept))).sum(axis=0) == 0)

    # Rows of the design.

    def _settings(self, names: Sequence[str], cells: Array, moves: Mapping[str, float]) -> Any:
        """The variables that are not named stay at their first level."""
        places = dict.fromkeys(self.levels, np.zeros(len(cells), dtype=np.intp))
        for name in names:
            cells, places[name] = np.divmod(cells, len(self.levels[name]))
        columns = {name: self.levels[name].array.take(own) for name, own in places.items()}
        columns |= {name: columns[name] + move for name, move in moves.items()}
        return pd.DataFrame(columns, index=range(len(cells)))

    def in_pieces(
        self, kept: Sequence[str], moves: Mapping[str, float], needed: Collection[str] | None = None
    ) -> Iterator[tuple[Block, Any]]:
        """The cells that have weight, some at a time, each with its share in the kept means."""
        width, count = len(self.predictors.model.parameters), math.prod(self._shape(kept))
        if count * width > _MOST_ENTRIES:
            raise GlmkitError(
                f"{count:,} means of a model with {width:,} coefficients are too many. Ask for "
                "fewer variables, or fix some at a level or two."
            )
        names = self._varying(kept, self.others(kept) if needed is None else needed)
        weights = self._weights(names, kept)
        cells = np.flatnonzero(weights)
        if not len(cells):
            raise GlmkitError("No row of the data has these levels together. Choose others.")
        shares = weights[cells] / np.bincount(cells % count, weights[cells])[cells % count]
        for start in range(0, len(cells), step := max(1, _ENTRIES_AT_ONCE // max(1, width))):
            own = cells[start : start + step]
            entries = shares[start : start + step], (own % count, np.arange(len(own)))
            block = self.predictors.block(self._settings(names, own, moves))
            yield block, sparse.csr_array(entries, shape=(count, len(own)))

    def cells(self, kept: Sequence[str], moves: Mapping[str, float]) -> Iterator[tuple[Block, Any]]:
        """As `in_pieces`, but that each cell's row is a mean over any nuisance factors."""
        if not self.nuisance:
            yield from self.in_pieces(kept, moves)
            return
        names = [*kept, *(name for name in self.others(kept) if name not in self.nuisance)]
        weights, count = self._weights(names, kept), math.prod(self._shape(kept))
        cells = np.flatnonzero(weights)
        shares = weights[cells] / np.bincount(cells % count, weights[cells])[cells % count]
        entries = shares, (cells % count, np.arange(len(cells)))
        block = self.averaged_block(names, moves)[cells]
        yield block, sparse.csr_array(entries, shape=(count, len(cells)))

    def offsets(self, kept: Sequence[str]) -> Array | None:
        """The first part's mean offset, at each combination of the kept variables in it."""
        in_offset = self._column_variables()[0][-1]
        return self.averaged_block([name for name in kept if name in in_offset], {}).offset

    def _mean_rows(
        self, kept: Sequence[str], moves: Mapping[str, float], needed: Collection[str]
    ) -> list[Array]:
        """For each design, X with the offset as a last column, averaged over what is needed."""
        totals: list[Any] = [0.0] * len(self.predictors.rows.info.designs)
        for block, shares in self.in_pieces(kept, moves, needed):
            for k, part in enumerate((block, *block.parts)):
                offset = np.zeros(len(part)) if part.offset is None else part.offset
                totals[k] = totals[k] + shares @ np.column_stack([part.matrix().T, offset])
        return totals

    def _column_variables(self) -> list[list[set[str]]]:
        """For each design, the variables behind each column and, last, behind the offset."""
        found = []
        for design in self.predictors.rows.info.designs:
            terms = design.terms
            own = [set(), *(set(names_in(terms.node(j))) for j in range(len(terms.terms)))]
            offset = {name for v in terms.offsets for name in names_in(terms.variables[v])}
            found.append([*(own[term] for term in design.assign), offset])
        return found

    def averaged_block(self, kept: Sequence[str], moves: Mapping[str, float]) -> Block:
        """A mean row for each combination of the kept variables, the first varying fastest."""
        others = frozenset(self.others(kept))
        needs = [[others & own for own in design] for design in self._column_variables()]
        distinct = {own for design in needs for own in design}
        widest = [own for own in distinct if not any(own < other for other in distinct)]
        means: list[Array] = []
        for needed in sorted(widest, key=sorted):
            found = self._mean_rows(kept, moves, needed)
            means = means or found
            for mean, rows, design in zip(means, found, needs, strict=True):
                columns = [own <= needed for own in design]
                mean[:, columns] = rows[:, columns]
        sample = self.predictors.rows.block
        first, *further = (
            Block.of_columns(mean[:, :-1].T, None if part.offset is None else mean[:, -1])
            for mean, part in zip(means, (sample, *sample.parts), strict=True)
        )
        return replace(first, parts=further)


def with_offset(model: Predicts, block: Block, offset: float | None) -> Block:
    """With one value for the offset of the first part, and of any other that has one."""
    if offset is None:
        return block
    if offset and sum(label.part == 0 for label in model.equation_labels) > 1:
        raise GlmkitError(f"offset={offset:g} has no meaning for {model.title}. Leave it out.")
    values = np.full(len(block), offset)
    parts = [x if x.offset is None else replace(x, offset=values) for x in block.parts]
    return replace(block, offset=values, parts=parts)
