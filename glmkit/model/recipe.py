"""How a table's rows become a model's rows. It holds what was learned, and none of the data."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.layout import Layout
from glmkit.engine.passes import MemoryRows
from glmkit.families.family import Family
from glmkit.formulas.deparse import deparse
from glmkit.formulas.design import Design, build_design
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.frame import Frame, Request, gaps_in, of_length, refuse_infinities
from glmkit.formulas.syntax import Name, Node, names_in
from glmkit.formulas.table import Table
from glmkit.formulas.values import Value
from glmkit.formulas.variables import Census, Variable, conformed, describe
from glmkit.model import response
from glmkit.model.specification import Specification

PerRow = Callable[[Block], Array]


@dataclass(frozen=True, eq=False)
class Recipe:
    request: Request
    family: Family
    outside: Mapping[str, Any]
    state: dict[Hashable, Any]
    variables: dict[str, Variable]
    design: Design
    layout: Layout
    columns: frozenset[str]  # those of the data that the model reads
    available: int  # rows in the data

    @classmethod
    def of(
        cls,
        spec: Specification,
        request: Request,
        state: dict[Hashable, Any],
        census: Census,
        frame: Frame | None,
    ) -> Recipe:
        variables = describe(request, census, spec.contrasts, spec.default_contrasts, frame)
        terms = request.terms
        design = build_design(terms, tuple(variables[name] for name in terms.frame_names))
        columns = frozenset(request.names).intersection(spec.columns or ())
        layout = design.layout(census.rows)
        known = spec.family, spec.outside, state, variables, design, layout
        return cls(request, *known, columns, census.available)

    def block(self, frame: Frame) -> tuple[Block, list[str]]:
        """Rows to fit, with R's warnings about their response."""
        terms, label = self.request.terms, self.request.extras.get("(weights)")
        weights = response.prior_weights(frame, deparse(label).strip("`") if label else "")
        codes, numbers = self.design.encode(frame.values)
        if self.request.design_only:
            return Block(self.layout, codes, numbers, np.zeros(len(frame))), []
        name = terms.frame_names[0]
        y, weights, trials, warnings = response.response(
            frame, name, self.variables[name], weights, self.family
        )
        offset = response.total_offset(terms, frame.values)
        start = response.starting_predictor(frame, self.family)
        return Block(self.layout, codes, numbers, y, weights, offset, trials, start), warnings

    @property
    def predictors(self) -> dict[str, Node]:
        """The variables that a prediction needs: those in terms, and the offsets."""
        terms, extras = self.request.terms, self.request.extras
        needed = sorted({v for term in terms.terms for v in term} | set(terms.offsets))
        nodes = {terms.frame_names[v]: terms.variables[v] for v in needed}
        return nodes | {name: node for name, node in extras.items() if name == "(offset)"}

    @property
    def covariates(self) -> list[str]:
        """The names that the terms mention, in formula order."""
        terms = self.request.terms
        nodes = (terms.variables[v] for v in sorted({v for term in terms.terms for v in term}))
        return list(dict.fromkeys(name for node in nodes for name in names_in(node)))

    def replayed(self, nodes: Mapping[str, Node], data: pd.DataFrame) -> tuple[Frame, list[str]]:
        """Some variables on new data, as the fit would have had them, and R's warnings."""
        if nodes.get("(offset)") == Name("(offset)") and "(offset)" not in data.columns:
            raise GlmkitError(
                "The offset was given as a vector, which has no values for newdata. Refit with "
                'the offset as text, such as offset="log(t)", and put t in newdata.'
            )
        state = dict(self.state)
        scope = Scope(Table(data), self.outside, state, False, self.columns, self.available)
        values = {k: of_length(scope.variable(node), k, len(data)) for k, node in nodes.items()}
        frame = Frame(values, data.index, None, None, {})
        values = {k: conformed(v, self.variables[k], k, frame) for k, v in values.items()}
        return replace(frame, values=values), scope.warnings

    def predictor_block(self, values: Mapping[str, Value], rows: int) -> Block:
        offset = response.total_offset(self.request.terms, values)
        return Block(self.layout, *self.design.encode(values), np.zeros(rows), None, offset)

    def new_block(self, data: pd.DataFrame) -> tuple[Block, Array | None]:
        """The complete rows of new data, and which those are if any is not."""
        frame, warnings = self.replayed(self.predictors, data)
        gaps = gaps_in(frame.values)
        refuse_infinities(frame, list(gaps), self.predictors)
        for warning in warnings:
            warn(warning)
        if not gaps:
            return self.predictor_block(frame.values, len(data)), None
        complete = ~np.logical_or.reduce(list(gaps.values()))
        values = {name: value[complete] for name, value in frame.values.items()}
        return self.predictor_block(values, int(complete.sum())), complete

    def on_new_rows(
        self, per_row: PerRow, columns: Sequence[str] | None, data: pd.DataFrame
    ) -> Any:
        """A result for each row of new data, missing where the row is incomplete."""
        block, complete = self.new_block(data)
        return labelled(padded(gathered(block, per_row, columns), complete), data.index, columns)


def gathered(block: Block, per_row: PerRow, columns: Sequence[str] | None) -> Array:
    if not len(block):
        return np.zeros(0 if columns is None else (0, len(columns)))
    return MemoryRows(block).gather(per_row)


def padded(values: Array, complete: Array | None, fill: float = np.nan) -> Array:
    if complete is None:
        return values
    full = np.full((len(complete), *values.shape[1:]), fill, dtype=float)
    full[complete] = values
    return full


def labelled(values: Array, index: pd.Index, columns: Sequence[str] | None) -> Any:
    """A plain Series or DataFrame, with an index of its own."""
    if columns is None:
        return pd.Series(values, index=index.copy(), copy=False)
    return pd.DataFrame(values, index=index.copy(), columns=list(columns), copy=False)


@dataclass(frozen=True)
class RowResult:
    """A value, or a row of `columns`, for each row of a model."""

    per_row: PerRow
    columns: Sequence[str] | None = None
    fill: float | None = None  # for the rows that na_exclude left out; None leaves them out
    weighted_only: bool = False  # whether rows of no weight are left out, as in R's diagnostics

    def of(self, frame: Frame, block: Block) -> Any:
        return self.arranged(gathered(block, self.per_row, self.columns), frame, block)

    def arranged(self, values: Array, frame: Frame, block: Block) -> Any:
        index = frame.index
        shown = block.prior > 0 if self.weighted_only and block.weights is not None else None
        if self.fill is not None and frame.complete is not None:
            values = padded(values, frame.complete, self.fill)
            index = frame.labels if frame.chosen is None else frame.labels[frame.chosen]
            shown = None if shown is None else padded(shown, frame.complete, 1) > 0
        if shown is not None:
            values, index = values[shown], index[shown]
        return labelled(values, index, self.columns)
