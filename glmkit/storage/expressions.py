"""An expression as R code that reads back as the same expression."""

from __future__ import annotations

import math

from glmkit.formulas.deparse import deparse
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import Name, Node, Number, Verbatim, rewritten
from glmkit.formulas.terms import Formula, as_formula
from glmkit.printing.numbers import as_character
from glmkit.storage.entries import Entry

# What a Call: line shows for a value with no name. It is not R, so it goes between backticks.
_STAND_INS = ("<data frame>", "<matrix>", "<vector>")


def _exactly(leaf: Node, parent: Node | None) -> Node:
    if isinstance(leaf, Verbatim) and leaf.text in _STAND_INS:
        return Name(leaf.text)
    if isinstance(leaf, Number) and math.isfinite(leaf.value):
        is_rounded = float(as_character(leaf.value)) != leaf.value  # R writes 15 digits
        return Verbatim(repr(leaf.value)) if is_rounded else leaf
    return leaf


def _with_stand_ins(leaf: Node, parent: Node | None) -> Node:
    return Verbatim(leaf.name) if isinstance(leaf, Name) and leaf.name in _STAND_INS else leaf


def written_expression(node: Node) -> str:
    return deparse(rewritten(node, _exactly))


def read_expression(entry: Entry) -> Node:
    return parse(entry.text())


def read_argument(entry: Entry) -> Node:
    """An expression of the Call: line."""
    return rewritten(read_expression(entry), _with_stand_ins)


def read_formula(entry: Entry) -> Formula:
    return as_formula(entry.text())
