"""Syntax trees as text, spaced and broken into lines as R does it."""

from __future__ import annotations

import re
from functools import lru_cache

from glmkit.formulas.syntax import (
    CONSTANTS,
    NAME,
    PREFIX_PRECEDENCE,
    Call,
    Member,
    Name,
    Node,
    Number,
    Operation,
    Sum,
    Text,
    is_subscript,
    precedence,
)
from glmkit.printing.numbers import as_character

_NAME = re.compile(NAME)
_RESERVED = {
    *CONSTANTS,
    *["if", "else", "repeat", "while", "function", "for", "next", "break", "in"],
}
_TIGHT = ("/", "^", ":", "%%", "%/%")  # written without spaces, and never broken after
_ESCAPES = str.maketrans({"\\": "\\\\", "\n": "\\n", "\t": "\\t", "\r": "\\r"})


def _quoted(text: str, quote: str) -> str:
    return quote + text.translate(_ESCAPES).replace(quote, "\\" + quote) + quote


def backticked(name: str) -> str:
    return name if _NAME.fullmatch(name) and name not in _RESERVED else _quoted(name, "`")


def _strength(node: Node) -> int:
    """How tightly a node's outermost infix operator binds."""
    if isinstance(node, Sum):
        return precedence("+")
    if isinstance(node, Operation) and len(node.operands) == 2:
        return precedence(node.operator)
    return 99


class _Writer:
    def __init__(self, cutoff: float) -> None:
        self.cutoff = cutoff
        self.lines = [""]
        self.length = self.indent = 0

    def put(self, text: str) -> None:
        if not self.lines[-1]:
            text = " " * (4 * min(self.indent, 4) + 2 * max(self.indent - 4, 0)) + text
        self.lines[-1] += text
        self.length += len(text.encode(errors="replace"))  # R counts bytes

    def may_break(self, broken: bool) -> bool:
        """Start a new line if this one is long. The first break in a construct indents."""
        if self.length <= self.cutoff:
            return broken
        self.indent += not broken
        self.lines.append("")
        self.length = 0
        return True

    def write(self, node: Node, needed: int = 0) -> None:
        if _strength(node) < needed:
            node = Operation("(", (node,))
        if isinstance(node, Call) and is_subscript(node):
            self.write(node.operands[0])
            self.put(node.function + ", ".join(map(deparse, node.operands[1:])))
            self.put("]" * len(node.function))
        elif isinstance(node, Call):
            self.call(node)
        elif isinstance(node, Sum):
            self.infix(node.operands, node.operators)
        elif not isinstance(node, Operation):
            self.put(_leaf(node))
        elif len(node.operands) == 2:
            self.infix(node.operands, (node.operator,))
        else:
            self.put(node.operator)
            self.write(node.operands[0], PREFIX_PRECEDENCE.get(node.operator, 0))
            if node.operator == "(":
                self.put(")")

    def infix(self, operands: tuple[Node, ...], operators: tuple[str, ...]) -> None:
        strength, to_right = precedence(operators[0]), operators[0] == "^"
        self.write(operands[0], strength + to_right)
        for operator, operand in zip(operators, operands[1:], strict=True):
            self.put(operator if operator in _TIGHT else f" {operator} ")
            broken = operator not in _TIGHT and self.may_break(False)
            self.write(operand, strength + (not to_right))
            self.indent -= broken

    def call(self, node: Call) -> None:
        self.put("::".join(map(backticked, node.function.split("::"))) + "(")
        broken = False
        for place, (name, operand) in enumerate(zip(node.names, node.operands, strict=True)):
            if place:
                self.put(", ")
                broken = self.may_break(broken)
            if name:
                self.put(f"{backticked(name)} = ")
            self.write(operand)
        self.indent -= broken
        self.put(")")


def _leaf(node: Node) -> str:
    if isinstance(node, Name):
        return backticked(node.name)
    if isinstance(node, Number):
        return f"{int(node.value)}L" if node.integer else as_character(node.value)
    if isinstance(node, Text):
        return _quoted(node.value, '"')
    if isinstance(node, Member):
        return node.spelling or f"{backticked(node.table)}${backticked(str(node.column))}"
    return str(getattr(node, "text", ""))


def deparse(node: Node, cutoff: float = float("inf")) -> str:
    """An expression's text. R's printing starts a new line once one is past a `cutoff` of 60."""
    writer = _Writer(cutoff)
    writer.write(node)
    return "\n".join(writer.lines)


@lru_cache(maxsize=64)
def printed(node: Node, cutoff: int = 60) -> str:
    return deparse(node, cutoff)


def frame_name(node: Node) -> str:
    """A variable's name in a model frame, where a plain name has no backticks."""
    return node.name if isinstance(node, Name) else deparse(node)
