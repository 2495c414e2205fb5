"""A model's coefficients as a reader of a paper wants them: by variable, with reference levels."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from glmkit.formulas.deparse import frame_name
from glmkit.formulas.design import Design
from glmkit.formulas.syntax import Call, Node
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model
from glmkit.model.parameters import LONE

_BASES = ("ns", "bs", "poly", "polym")


class ShownRow(NamedTuple):
    name: str  # the coefficient's, or the one that a reference level would have
    variable: str  # the heading of a factor's levels, or the row's own label
    level: str = ""
    is_reference: bool = False
    is_basis: bool = False  # one column of a spline or a polynomial, which means nothing alone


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
    return [
        ShownRow(names[row.argmax()] if row.any() else prefix + level, label, level, not row.any())
        for level, row in zip(variable.levels, coding, strict=True)
    ]


def shown_rows(model: Model) -> list[ShownRow]:
    """Equation by equation, and then the parameters that belong to none."""
    parameters = model.parameters
    if not isinstance(model, FromFormula):
        return [ShownRow(name, name) for name in parameters.names]
    rows = []
    for heading, prefix, part, _ in model.equation_labels:
        for row in rows_of_design(model.designs[part].readable()):
            if row.is_reference or prefix + row.name in parameters.names:
                label = f"{heading}: {row.variable}" if heading else row.variable
                rows.append(row._replace(name=prefix + row.name, variable=label))
    lone = parameters.names_of(np.flatnonzero(parameters.columns == LONE))
    return rows + [ShownRow(name, name) for name in lone]


def rows_of_design(design: Design) -> list[ShownRow]:
    terms, all_names = design.terms, np.array(design.names)
    rows = [ShownRow(name, name) for name in all_names[design.assign == 0].tolist()]
    for number, term in enumerate(terms.terms, 1):
        names = all_names[design.assign == number].tolist()
        functions = (getattr(terms.variables[v], "function", "").split("::")[-1] for v in term)
        is_basis = any(function in _BASES for function in functions)
        levels = _level_rows(design, term[0], names) if len(term) == 1 else None
        rows += levels or [
            ShownRow(name, name.replace("`", ""), is_basis=is_basis) for name in names
        ]
    return rows
