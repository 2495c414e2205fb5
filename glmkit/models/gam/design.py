"""The parametric design, followed by the columns of the smooths."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np
from scipy import sparse

from glmkit.base.types import Array
from glmkit.data.design_info import DesignInfo
from glmkit.engine.layout import Layout, Piece
from glmkit.formulas.deparse import frame_name
from glmkit.formulas.design import Design
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import Value
from glmkit.formulas.variables import Variable
from glmkit.models.gam.smooths import Smooth
from glmkit.models.gam.terms import separated

_CODED_FROM = 30  # columns of factors; fewer are quicker written out beside the smooths


@dataclass(frozen=True, eq=False)
class SmoothDesign(Design):
    parametric: Design
    smooths: Sequence[Smooth]

    @classmethod
    def of(cls, formula: Formula, parametric: Design, smooths: Sequence[Smooth]) -> SmoothDesign:
        own = parametric.terms
        nodes = tuple(term.node for term in separated(formula)[1])
        further = tuple((len(own.variables) + j,) for j in range(len(nodes)))
        terms = replace(
            own, formula=formula, variables=own.variables + nodes, terms=own.terms + further
        )
        names = [f"{smooth.label}.{j + 1}" for smooth in smooths for j in range(len(smooth))]
        assign = [
            len(own.terms) + smooth.term + 1 for smooth in smooths for _ in range(len(smooth))
        ]
        return cls(
            terms,
            parametric.variables + (Variable("nmatrix"),) * len(nodes),
            (*parametric.names, *names),
            np.append(parametric.assign, assign).astype(int),
            parametric.pieces + _pieces(parametric, smooths),
            parametric.factors,
            parametric.numerics,
            parametric,
            smooths,
        )

    @cached_property
    def places(self) -> list[slice]:
        """The columns of each smooth."""
        ends = np.cumsum([len(self.parametric.names), *map(len, self.smooths)])
        return [slice(start, stop) for start, stop in itertools.pairwise(ends.tolist())]

    def readable(self) -> Design:
        return self.parametric

    def layout(self, rows: int) -> Layout:
        sizes = [len(self.variables[v].levels) for v in self.factors]
        sizes += [len(smooth) for smooth in self.smooths if smooth.basis is None]
        coded = sum(len(piece.columns) for piece in self.pieces if piece.factors)
        return Layout(self.pieces, sizes, self.terms.intercept, compact=coded >= _CODED_FROM)

    def encode(self, values: Mapping[str, Value]) -> tuple[list[Array], list[Array]]:
        codes, columns = self.parametric.encode(values)
        for smooth in self.smooths:
            if smooth.is_at_zero:
                rows = max(map(len, values.values()), default=1)
                codes.append(np.zeros(rows, dtype=np.intp))
                columns.append(np.zeros(rows))
            elif smooth.basis is None:
                cell, value = smooth.cells(values)
                codes.append(cell)
                columns.append(value)
            else:
                columns += list(smooth.columns(values))
        return codes, columns


def _pieces(parametric: Design, smooths: Sequence[Smooth]) -> list[Piece]:
    """A random effect is one coded piece, and a spline a piece for each column."""
    columns = itertools.count(len(parametric.names))
    codes = itertools.count(len(parametric.factors))
    slots = itertools.count(
        sum(len(parametric.variables[v].levels) or 1 for v in parametric.numerics)
    )
    pieces = []
    for smooth in smooths:
        own = np.array([next(columns) for _ in range(len(smooth))])
        if smooth.basis is None:
            pieces.append(
                Piece(own, (next(codes),), sparse.eye_array(len(own), format="csr"), (next(slots),))
            )
        else:
            pieces += [Piece(np.array([column]), numbers=(next(slots),)) for column in own]
    return pieces


def with_smooths(info: DesignInfo, formula: Formula, smooths: Sequence[Smooth]) -> DesignInfo:
    """From the information of the parametric design. A random effect may meet new levels."""
    design = SmoothDesign.of(formula, info.design, smooths)
    layout = design.layout(info.available)
    layout.centre[: info.layout.width] = info.layout.centre
    random = {name for smooth in smooths if smooth.basis is None for name in smooth.variables}
    random -= {*info.design.terms.frame_names, *(smooth.by for smooth in smooths)}
    variables = {
        k: replace(v, admits_new=True) if k in random else v for k, v in info.variables.items()
    }
    return replace(info, designs=(design,), layouts=(layout,), variables=variables)


def for_typical_group(info: DesignInfo) -> DesignInfo:
    """With every random effect at zero, so that new rows need none of their variables."""
    design = cast(SmoothDesign, info.design)
    smooths = [replace(smooth, is_at_zero=smooth.basis is None) for smooth in design.smooths]
    needed = {name for x in smooths if not x.is_at_zero for name in (*x.variables, x.by)}
    bare = tuple(node for node in info.request.bare if frame_name(node) in needed)
    request = replace(info.request, bare=bare)
    return replace(info, request=request, designs=(replace(design, smooths=smooths),))
