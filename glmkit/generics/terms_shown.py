"""A model's coefficients as a reader of a paper wants them: by variable, with reference levels."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from glmkit.formulas.deparse import frame_name
from glmkit.formulas.design import Design
from glmkit.formulas.syntax import Call, Node, names_in
from glmkit.formulas.terms import Terms
from glmkit.model.formula_model import FromFormula, TestedSmooth
from glmkit.model.model import Model
from glmkit.model.parameters import LONE

_SHAPES = {"ns": "spline", "bs": "spline", "poly": "polynomial", "polym": "polynomial"}
TIMES = " \N{MULTIPLICATION SIGN} "
INTERCEPT = "(Intercept)"
THRESHOLDS = -1  # in place of an equation, for the parameters that belong to none


class Piece(NamedTuple):
    """One variable's part in a column of the design."""

    variable: str
    level: str = ""
    column: str = ""  # of the data, where the variable is made of one
    shape: str = ""  # of a basis

    def label(self, labels: Mapping[Any, str]) -> str:
        if self.variable in labels or self.column not in labels:
            return str(labels.get(self.variable, self.variable))
        name = str(labels[self.column])
        if self.shape:
            return f"{name} ({self.shape})"
        return re.sub(
            rf"(?<![\w.]){re.escape(self.column)}(?![\w.(])", lambda _: name, self.variable
        )

    def level_label(self, labels: Mapping[Any, str]) -> str:
        return str(labels.get((self.variable, self.level), self.level))


class ShownRow(NamedTuple):
    name: str  # the coefficient's, or the one that a reference level would have
    variable: str  # the heading of a factor's levels, or the row's own label
    level: str = ""
    is_reference: bool = False
    is_basis: bool = False  # one column of a spline or a polynomial, which means nothing alone
    pieces: tuple[Piece, ...] = ()
    term: str = ""
    uses: frozenset[str] = frozenset()  # the data's columns, and the variables made of them
    equation: int = 0
    place: int = -1  # among the parameters; a reference level and a smooth have none

    def label(self, labels: Mapping[Any, str]) -> str:
        """Of the row or, for a factor's level, of its heading."""
        if not self.pieces or (self.variable in labels and not self.is_basis):
            return str(labels.get(self.variable, self.variable))
        if self.level or self.is_basis:
            return TIMES.join(piece.label(labels) for piece in self.pieces)
        return TIMES.join(
            piece.label(labels) + (f" ({piece.level_label(labels)})" if piece.level else "")
            for piece in self.pieces
        )


def _bare(node: Node) -> str:
    """A variable's label, without backticks or a factor() around it."""
    if (
        isinstance(node, Call)
        and node.function in ("factor", "as.factor", "relevel")
        and node.operands
    ):
        return _bare(node.operands[0])
    return frame_name(node)


def _level_rows(design: Design, place: int, names: list[str]) -> list[ShownRow] | None:
    """For a main effect whose columns each indicate one level."""
    variable, prefix = design.variables[place], design.terms.variable_labels[place]
    if not variable.is_categorical or variable.coding is None:
        return None
    coding = variable.coding.dense if len(names) < len(variable.levels) else np.eye(len(names))
    if not (
        np.isin(coding, (0, 1)).all()
        and (coding.sum(axis=0) == 1).all()
        and (coding.sum(axis=1) <= 1).all()
    ):
        return None
    label = _bare(design.terms.variables[place])
    rows = []
    for level, row in zip(variable.levels, coding, strict=True):
        name = names[row.argmax()] if row.any() else prefix + level
        rows.append(ShownRow(name, label, level, not row.any(), pieces=(Piece(label, level),)))
    return rows


def _smooth_row(smooth: TestedSmooth) -> ShownRow:
    label, (column, *others), _ = smooth
    piece = Piece(label) if others else Piece(label, column=column, shape="smooth")
    uses = frozenset([label, column, *others])
    return ShownRow(label, label, is_basis=True, pieces=(piece,), term=label, uses=uses)


def shown_rows(model: Model) -> list[ShownRow]:
    """Equation by equation, and then the parameters that belong to none."""
    parameters = model.parameters
    if not isinstance(model, FromFormula):
        return [
            ShownRow(name, name, uses=frozenset([name]), place=place)
            for place, name in enumerate(parameters.names)
        ]
    # Two coefficients can have one name, as level 2 of dose and a column dose2 have.
    places: dict[str, list[int]] = {}
    for place, name in enumerate(parameters.names):
        places.setdefault(name, []).append(place)
    rows = []
    for equation, label in enumerate(model.equation_labels):
        design = model.designs[label.part].readable()
        for row in [] if label.is_in_foot else rows_of_design(design):
            name = label.prefix + row.name
            if row.is_reference or places.get(name):
                place = -1 if row.is_reference else places[name].pop(0)
                rows.append(row._replace(name=name, equation=equation, place=place))
    rows += map(_smooth_row, model.smooth_terms())
    for place in np.flatnonzero(parameters.columns == LONE).tolist():
        name, uses = parameters.names[place], frozenset([INTERCEPT])
        rows.append(ShownRow(name, name, uses=uses, equation=THRESHOLDS, place=place))
    return rows


def _shape(node: Node) -> str:
    return _SHAPES.get(getattr(node, "function", "").split("::")[-1], "")


def _pieces(terms: Terms, term: Sequence[int], name: str) -> tuple[Piece, ...]:
    """A column's name is each variable's label with its level, joined by colons."""
    pattern = ":".join(f"{re.escape(terms.variable_labels[v])}(.*?)" for v in term)
    found = re.fullmatch(pattern, name, re.DOTALL)
    if found is None:
        return ()
    nodes = [terms.variables[v] for v in term]
    return tuple(
        Piece(_bare(node), level, next(iter(names_in(node)), ""), _shape(node))
        for node, level in zip(nodes, found.groups(), strict=True)
    )


def rows_of_design(design: Design) -> list[ShownRow]:
    terms, all_names = design.terms, np.array(design.names)
    constants = all_names[design.assign == 0].tolist()
    rows = [ShownRow(name, name, uses=frozenset([INTERCEPT])) for name in constants]
    for number, term in enumerate(terms.terms, 1):
        names = all_names[design.assign == number].tolist()
        nodes = [terms.variables[v] for v in term]
        uses = frozenset(name for node in nodes for name in (_bare(node), *names_in(node)))
        levels = _level_rows(design, term[0], names) if len(term) == 1 else None
        own = levels or [
            ShownRow(name, name.replace("`", ""), pieces=_pieces(terms, term, name))
            for name in names
        ]
        shared: Any = {"is_basis": any(map(_shape, nodes)), "term": terms.labels[number - 1]}
        rows += [row._replace(uses=uses, **shared) for row in own]
    return rows
