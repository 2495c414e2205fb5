"""A random term's groups and effects, and how they reach the rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.data.design_info import DesignInfo
from glmkit.data.memory import RowsInMemory
from glmkit.engine.block import Block
from glmkit.formulas.deparse import frame_name
from glmkit.formulas.frame import Frame
from glmkit.formulas.syntax import Node
from glmkit.formulas.table import DataTable
from glmkit.formulas.values import Factor, Value, as_factor
from glmkit.models.mixed.terms import RandomSyntax

_NO_LABEL = "<no label>"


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
        keys = np.unique(blank._keys(blank._codes(rows.frame.values)))
        return replace(blank, cells=np.column_stack(np.unravel_index(keys, blank._shape)))

    def __len__(self) -> int:
        return len(self.cells)

    @property
    def _shape(self) -> list[int]:
        return [len(own) + 1 for own in self.levels]  # with room for a level that is new

    @property
    def labels(self) -> list[str]:
        return [
            ":".join(own[k] for own, k in zip(self.levels, cell, strict=True))
            for cell in self.cells.tolist()
        ]

    def _codes(self, values: Mapping[str, Value]) -> list[Array]:
        pairs = zip(self.variables, self.levels, strict=True)
        return [as_factor(values[name]).with_levels(own).codes for name, own in pairs]

    def _keys(self, codes: Sequence[Array]) -> Array:
        return np.asarray(np.ravel_multi_index(tuple(codes), self._shape, mode="wrap"))

    def groups_of(self, values: Mapping[str, Value]) -> Array:
        """Each row's group, or -1 for one that is new."""
        return pd.Index(self._keys(list(self.cells.T))).get_indexer(self._keys(self._codes(values)))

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


@dataclass(frozen=True, eq=False)
class EffectsInfo(DesignInfo):
    """Gives rows whose offset includes their groups' effects."""

    random: Sequence[RandomTerm] = ()
    admits_new: bool = False

    @classmethod
    def including(
        cls, info: DesignInfo, random: Sequence[RandomTerm], admits_new: bool = False
    ) -> EffectsInfo:
        """With only these terms, so that new data need not have the others' variables."""
        request = info.request
        parts = sorted(term.part for term in random)
        groups = {name for term in random for name in term.grouping.variables}
        fixed = {name for terms in request.parts for name in terms.frame_names}
        changes: dict[str, Any] = {
            "request": replace(
                request,
                further_parts=tuple(request.parts[part] for part in parts),
                bare=tuple(node for node in request.bare if frame_name(node) in groups),
            ),
            "designs": tuple(info.designs[part] for part in (0, *parts)),
            "layouts": tuple(info.layouts[part] for part in (0, *parts)),
            "variables": {
                k: replace(v, admits_new=k in groups - fixed) for k, v in info.variables.items()
            },
            "random": [replace(term, part=parts.index(term.part) + 1) for term in random],
            "admits_new": admits_new,
        }
        return cls(**_own_fields(info) | changes)

    @staticmethod
    def without_effects(info: DesignInfo) -> DesignInfo:
        """As it was read, with every term's design."""
        return DesignInfo(**_own_fields(info))

    @property
    def covariates(self) -> list[str]:
        """Those of the fixed part, since the groups' effects are not estimated one by one."""
        ungrouped = replace(self.request, bare=(), further_parts=())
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
            effects = np.vstack([term.modes, np.zeros(len(term.columns))])[groups]
            shift = np.einsum("kn,nk->n", block.parts[term.part - 1].matrix(), effects)
            block.offset = shift if block.offset is None else block.offset + shift
        return block


def _own_fields(info: DesignInfo) -> dict[str, Any]:
    return {field.name: getattr(info, field.name) for field in fields(DesignInfo)}
