"""A random term's groups and effects, and how they reach the rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.data.design_info import DesignInfo
from glmkit.data.memory import RowsInMemory
from glmkit.engine.block import Block
from glmkit.engine.joint.likelihood import design_of
from glmkit.formulas.deparse import frame_name
from glmkit.formulas.frame import Frame
from glmkit.formulas.syntax import Node
from glmkit.formulas.table import DataTable
from glmkit.formulas.values import Factor, Value, as_factor
from glmkit.models.grouped.terms import RandomSyntax

_NO_LABEL = "<no label>"
_LARGEST_KEY = 2**62


def _keys(codes: Sequence[Array]) -> Array:
    """Numbers in the order of some factors' combinations, the first factor slowest."""
    keys = np.zeros(len(codes[0]), dtype=np.int64)
    for own in codes:
        count = int(own.max(initial=0)) + 2  # with room for -1, a level that is new
        if int(keys.max(initial=0)) * count > _LARGEST_KEY:
            keys = np.unique(keys, return_inverse=True)[1]
        keys *= count
        keys += own
        keys += 1
    return keys


@dataclass(frozen=True, eq=False)
class Grouping:
    """The combinations of some factors' levels that occur, the first factor slowest."""

    name: str
    variables: tuple[str, ...]
    levels: tuple[tuple[str, ...], ...]  # of each
    cells: Array  # groups by factors

    @classmethod
    def of(cls, syntax: RandomSyntax, rows: RowsInMemory) -> Grouping:
        variables = tuple(map(frame_name, syntax.variables))
        levels = tuple(rows.info.variables[name].levels for name in variables)
        blank = cls(syntax.name, variables, levels, np.zeros(0))
        codes = blank._codes(rows.frame.values)
        first_rows = np.unique(_keys(codes), return_index=True)[1]
        return replace(blank, cells=np.column_stack(codes)[first_rows].astype(np.intp))

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def labels(self) -> list[str]:
        return [
            ":".join(own[k] for own, k in zip(self.levels, cell, strict=True))
            for cell in self.cells.tolist()
        ]

    def _codes(self, values: Mapping[str, Value]) -> list[Array]:
        pairs = zip(self.variables, self.levels, strict=True)
        return [as_factor(values[name]).with_levels(own).codes for name, own in pairs]

    def groups_of(self, values: Mapping[str, Value]) -> Array:
        """Each row's group, or -1 for one that is new."""
        codes = self._codes(values)
        # Often one factor alone tells the groups apart, and a table then does for a search.
        finest = int(np.argmax([len(own) for own in self.levels]))
        table = np.full(len(self.levels[finest]) + 1, -1)
        table[self.cells[:, finest]] = np.arange(len(self))
        pairs = list(zip(self.cells.T, codes, strict=True))
        if np.count_nonzero(table >= 0) == len(self):
            groups = table[codes[finest]]
            return np.where(np.all([own[groups] == x for own, x in pairs], axis=0), groups, -1)
        known, wanted = np.split(_keys([np.concatenate(pair) for pair in pairs]), [len(self)])
        return pd.Index(known).get_indexer(wanted)

    def present_in(self, values: Mapping[str, Value]) -> Array:
        """Each row's place among the groups that these rows have, new ones too."""
        keys = _keys([as_factor(values[name]).codes for name in self.variables])
        return np.unique(keys, return_inverse=True)[1]

    def refusal_of_new(self, values: Mapping[str, Value], is_new: Array) -> GlmkitError:
        factors = [as_factor(values[name])[is_new] for name in self.variables]
        cells = zip(*([factor.levels[k] for k in factor.codes] for factor in factors), strict=True)
        return GlmkitError(
            f"new levels detected in newdata: {self.name} has "
            f"{quoted(dict.fromkeys(map(':'.join, cells)))}. For an effect of zero give "
            "allow_new_levels=True, or re_form=np.nan for none at all."
        )


@dataclass(frozen=True, eq=False)
class RandomTerm:
    part: int  # of the formula, whose design has its columns
    grouping: Grouping
    columns: tuple[str, ...]
    factor: Array  # Lambda: lower triangular, and relative to sigma
    least_spread: float  # its least singular value, on columns without units
    modes: Array  # groups by columns
    deviations: Array  # their conditional standard deviations
    equation: int = 0  # whose linear predictor it adds to
    is_diagonal: bool = False

    @property
    def free_parameters(self) -> int:
        width = len(self.columns)
        return width if self.is_diagonal else width * (width + 1) // 2

    def design(self, block: Block) -> Block:
        """Its columns. In an `EffectsInfo`'s rows, `y` has each row's group, or -1 if it is new."""
        return design_of(self.part, block)

    def added(self, block: Block, effects: Array) -> Array:
        """z'b for each row, from effects that are groups by columns. A new group's are zero."""
        own = self.design(block)
        padded = np.vstack([effects, np.zeros(len(self.columns))])
        return np.einsum("kn,nk->n", own.matrix(), padded[own.y])


@dataclass(frozen=True, eq=False)
class EffectsInfo(DesignInfo):
    """Gives rows whose offset includes their groups' effects."""

    random: Sequence[RandomTerm] = ()
    admits_new: bool = False
    fixed_parts: int = 1  # the designs that come before those of the terms

    @classmethod
    def including(
        cls,
        info: DesignInfo,
        random: Sequence[RandomTerm],
        admits_new: bool = False,
        fixed_parts: int = 1,
    ) -> Self:
        """With only these terms, so that new data need not have the others' variables."""
        request = info.request
        parts = [*range(fixed_parts), *sorted(term.part for term in random)]
        groups = {name for term in random for name in term.grouping.variables}
        fixed = {name for terms in request.parts for name in terms.frame_names}
        changes: dict[str, Any] = {
            "request": replace(
                request,
                further_parts=tuple(request.parts[part] for part in parts[1:]),
                bare=tuple(node for node in request.bare if frame_name(node) in groups),
            ),
            "designs": tuple(info.designs[part] for part in parts),
            "layouts": tuple(info.layouts[part] for part in parts),
            "variables": {
                k: replace(v, admits_new=k in groups - fixed) for k, v in info.variables.items()
            },
            "random": [replace(term, part=parts.index(term.part)) for term in random],
            "admits_new": admits_new,
            "fixed_parts": fixed_parts,
        }
        return cls(**_own_fields(info) | changes)

    @staticmethod
    def without_effects(info: DesignInfo) -> DesignInfo:
        """As it was read, with every term's design."""
        return DesignInfo(**_own_fields(info))

    @property
    def covariates(self) -> list[str]:
        """Those of the fixed part, since the groups' effects are not estimated one by one."""
        further = self.request.further_parts[: self.fixed_parts - 1]
        ungrouped = replace(self.request, bare=(), further_parts=further)
        return replace(self.without_effects(self), request=ungrouped).covariates

    def replayed(
        self, nodes: Mapping[str, Node], data: pd.DataFrame | DataTable
    ) -> tuple[Frame, list[str]]:
        """Where new groups are allowed, a row with no label is in one."""
        frame, warnings = super().replayed(nodes, data)
        values = dict(frame.values)
        for name, value in frame.values.items():
            if self.admits_new and self.variables[name].admits_new and isinstance(value, Factor):
                codes = np.where(value.codes < 0, len(value.levels), value.codes.astype(np.intp))
                values[name] = Factor(codes, (*value.levels, _NO_LABEL), unseen=value.unseen + 1)
        return replace(frame, values=values), warnings

    def predictor_block(self, values: Mapping[str, Value], rows: int) -> Block:
        block = super().predictor_block(values, rows)
        for term in self.random:
            groups = term.grouping.groups_of(values)
            if not self.admits_new and (groups < 0).any():
                raise term.grouping.refusal_of_new(values, groups < 0)
            term.design(block).y = groups
            rows_of, shift = design_of(term.equation, block), term.added(block, term.modes)
            rows_of.offset = shift if rows_of.offset is None else rows_of.offset + shift
        return block


@dataclass(frozen=True, eq=False)
class SpreadsInfo(EffectsInfo):
    """Gives the rows of an `OverPopulation`. They need no groups."""

    @classmethod
    def of_all(cls, info: EffectsInfo) -> SpreadsInfo:
        whole = cls.including(info, info.random, fixed_parts=info.fixed_parts)
        return replace(whole, request=replace(whole.request, bare=()))

    def predictor_block(self, values: Mapping[str, Value], rows: int) -> Block:
        block = DesignInfo.predictor_block(self, values, rows)
        products: dict[int, list[Array]] = {}
        for term in self.random:
            z = term.design(block).matrix()
            products.setdefault(term.equation, []).extend(a * b for a in z for b in z)
        spreads = [Block.of_columns(np.array(columns)) for columns in products.values()]
        block.parts = [*block.parts[: self.fixed_parts - 1], *spreads]
        return block


def _own_fields(info: DesignInfo) -> dict[str, Any]:
    return {field.name: getattr(info, field.name) for field in fields(DesignInfo)}
