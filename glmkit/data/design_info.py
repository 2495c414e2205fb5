"""How a table's rows become rows of the design. It holds what was learned, and none of the data."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.source import Source
from glmkit.engine.block import Block, typical_values
from glmkit.engine.layout import Layout
from glmkit.formulas.deparse import deparse, frame_name
from glmkit.formulas.design import Design, build_design
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.frame import Frame, Request, gaps_in, of_length, refuse_infinities
from glmkit.formulas.syntax import Name, Node, names_in
from glmkit.formulas.table import DataTable
from glmkit.formulas.terms import Terms
from glmkit.formulas.values import Value, numbers
from glmkit.formulas.variables import Census, Variable, conformed, describe, kind_of
from glmkit.printing.numbers import as_character


class Response(NamedTuple):
    """The response as a kind of model takes it."""

    y: Array
    weights: Array | None = None
    trials: Array | None = None
    start: Array | None = None
    warnings: Sequence[str] = ()


# From the frame, the response's name and description, and the weights that were given.
ResponseReader: TypeAlias = Callable[[Frame, str, Variable, Array | None], Response]


def refuse_values(
    frame: Frame, faulty: Array, name: str, values: Array, fault: str, cure: str
) -> None:
    if faulty.any():
        value = as_character(values[faulty][0])
        raise GlmkitError(f"{fault}: {name} is {value} in {frame.row(faulty)}. {cure}")


def numeric_extra(values: Mapping[str, Value], name: str) -> Array | None:
    """The weights, the offset or a start, if given."""
    if name not in values:
        return None
    try:
        return numbers(values[name])
    except GlmkitError as error:
        raise GlmkitError(f"'{name.strip('()')}' must be a numeric vector; {error}") from None


def _total_offset(terms: Terms, values: Mapping[str, Value], with_argument: bool) -> Array | None:
    names = [terms.frame_names[v] for v in terms.offsets] + ["(offset)"] * with_argument
    parts = [numeric_extra(values, name) for name in names]
    given = [part for part in parts if part is not None]
    return sum(given[1:], given[0]) if given else None


def designs_of(request: Request, variables: Mapping[str, Variable]) -> tuple[Design, ...]:
    return tuple(
        build_design(terms, tuple(variables[name] for name in terms.frame_names))
        for terms in request.parts
    )


@dataclass(frozen=True, eq=False)
class DesignInfo:
    request: Request
    outside: Mapping[str, Any]
    learned: dict[Hashable, Any]  # levels, knots, means and the like
    variables: dict[str, Variable]
    designs: tuple[Design, ...]  # one for each part of the formula
    layouts: tuple[Layout, ...]
    columns: frozenset[str]  # those of the data that the model reads
    available: int  # rows in the data
    read_response: ResponseReader | None
    response_levels: tuple[str, ...] = ()  # with those that no row has
    unseen_is_missing: bool = field(default=False, kw_only=True)  # for a level in new data

    @classmethod
    def of(
        cls,
        source: Source,
        learned: dict[Hashable, Any],
        census: Census,
        frame: Frame | None,
        read_response: ResponseReader | None,
    ) -> DesignInfo:
        """`frame` only lends row labels to messages."""
        request = source.request()
        variables = describe(request, census, source.contrasts, source.default_contrasts, frame)
        designs = designs_of(request, variables)
        return cls(
            request,
            source.outside,
            learned,
            variables,
            designs,
            layouts=tuple(design.layout(census.rows) for design in designs),
            columns=frozenset(request.names).intersection(source.columns or ()),
            available=census.available,
            read_response=read_response,
            response_levels=kind_of(next(iter(census.examples.values()), np.zeros(0))).levels,
        )

    @property
    def design(self) -> Design:
        return self.designs[0]

    @property
    def layout(self) -> Layout:
        return self.layouts[0]

    @property
    def has_offset(self) -> bool:
        return bool(self.request.terms.offsets) or "(offset)" in self.request.extras

    @property
    def has_weights(self) -> bool:
        return "(weights)" in self.request.extras

    def centre_on(self, block: Block) -> None:
        """Take each layout's centres from the first rows, before anything is fitted."""
        for part in (block, *block.parts):
            part.layout.centre = typical_values(part)

    def predictor_block(self, values: Mapping[str, Value], rows: int) -> Block:
        """Rows of every part's design, with no response."""
        zeros, blocks = np.zeros(rows), list[Block]()
        for design, layout in zip(self.designs, self.layouts, strict=True):
            offset = _total_offset(design.terms, values, with_argument=not blocks)
            blocks.append(Block(layout, *design.encode(values), zeros, offset=offset))
        blocks[0].parts = blocks[1:]
        return blocks[0]

    def block(self, frame: Frame) -> tuple[Block, Sequence[str]]:
        """Rows to fit, with R's warnings about their response."""
        weights = self._prior_weights(frame)
        block = self.predictor_block(frame.values, len(frame))
        if self.read_response is None:
            return replace(block, weights=weights), []
        name = self.request.terms.frame_names[0]
        y, weights, trials, start, warnings = self.read_response(
            frame, name, self.variables[name], weights
        )
        return replace(block, y=y, weights=weights, trials=trials, start=start), warnings

    def _prior_weights(self, frame: Frame) -> Array | None:
        weights = numeric_extra(frame.values, "(weights)")
        if weights is not None:
            label = deparse(self.request.extras["(weights)"]).strip("`")
            cure = "Weights must be zero or more."
            refuse_values(frame, weights < 0, label, weights, "negative weights not allowed", cure)
        return weights

    def _term_variables(self) -> dict[str, Node]:
        in_terms = {
            terms.frame_names[v]: terms.variables[v]
            for terms in self.request.parts
            for v in sorted({v for term in terms.terms for v in term})
        }
        return in_terms | {frame_name(node): node for node in self.request.bare}

    @property
    def predictors(self) -> dict[str, Node]:
        """The variables that a prediction needs: those in terms, and the offsets."""
        request = self.request
        offsets = {terms.frame_names[v] for terms in request.parts for v in terms.offsets}
        needed = {*self._term_variables(), *offsets, "(offset)"}
        return {name: node for name, node in request.variables.items() if name in needed}

    @property
    def observed_variables(self) -> dict[str, Node]:
        """The predictors, with the response and the weights."""
        needed = {*self.predictors, self.request.terms.frame_names[0], "(weights)"}
        return {name: node for name, node in self.request.variables.items() if name in needed}

    @property
    def covariates(self) -> list[str]:
        """The names that the terms mention, in formula order."""
        names = (name for node in self._term_variables().values() for name in names_in(node))
        return list(dict.fromkeys(names))

    def replayed(
        self, nodes: Mapping[str, Node], data: pd.DataFrame | DataTable
    ) -> tuple[Frame, list[str]]:
        """Some variables on new data, as the fit would have had them, and R's warnings."""
        table = DataTable.of(data)
        if getattr(self.read_response, "fixed_rows", 0) not in (0, len(table)):
            raise GlmkitError(
                "This model's link differs by row, so it has no value for other rows. Apply its "
                "inverse yourself to model_matrix(formula(m), new) @ coef(m)."
            )
        if nodes.get("(offset)") == Name("(offset)") and "(offset)" not in table.names:
            raise GlmkitError(
                "The offset was given as a vector, which has no values for newdata. Refit with "
                'the offset as text, such as offset="log(t)", and put t in newdata.'
            )
        scope = Scope(
            table,
            self.outside,
            dict(self.learned),
            fitted_columns=self.columns,
            fitted_rows=self.available,
        )
        values = {k: of_length(scope.variable(node), k, len(table)) for k, node in nodes.items()}
        frame = Frame(values, table.frame.index, None, None, {})
        values = {
            k: conformed(v, self.variables[k], k, frame, self.unseen_is_missing)
            for k, v in values.items()
        }
        return replace(frame, values=values), scope.warnings

    def observed_block(self, data: pd.DataFrame | DataTable) -> Block:
        """The complete rows of new data, with their own responses, weights and offsets."""
        nodes = self.observed_variables
        frame, _ = self.replayed(nodes, data)
        gaps = gaps_in(frame.values)
        complete = ~np.logical_or.reduce([np.zeros(len(frame), bool), *gaps.values()])
        if not complete.any():
            raise GlmkitError("newdata has no complete row.")
        values = {name: value[complete] for name, value in frame.values.items()}
        frame = Frame(values, frame.labels, None, complete, {})
        refuse_infinities(frame, list(gaps), nodes)
        return self.block(frame)[0]

    def new_block(self, data: pd.DataFrame | DataTable) -> tuple[Block, Array | None]:
        """The complete rows of new data, and which those are if any is not."""
        frame, warnings = self.replayed(self.predictors, data)
        gaps = gaps_in(frame.values)
        offsets = {"(offset)", *(t.frame_names[v] for t in self.request.parts for v in t.offsets)}
        # The log of no exposure is -Inf, and the expected count is then zero.
        suspects = [
            k for k in gaps if k not in offsets or np.isposinf(numbers(frame.values[k])).any()
        ]
        refuse_infinities(frame, suspects, self.predictors)
        for warning in warnings:
            warn(warning)
        if not gaps:
            return self.predictor_block(frame.values, len(data)), None
        complete = ~np.logical_or.reduce(list(gaps.values()))
        values = {name: value[complete] for name, value in frame.values.items()}
        return self.predictor_block(values, int(complete.sum())), complete
