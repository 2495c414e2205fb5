"""The syntax tree of an R expression."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

_MARKS = "\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e"  # parts of letters that \w leaves out
NAME = rf"(?:[^\W\d_]|\.(?![0-9]))[\w.{_MARKS}]*"

# Binding strength of each infix operator; "%" stands for every %operator%.
PRECEDENCE = {
    "~": 1,
    **dict.fromkeys(("|", "||"), 2),
    **dict.fromkeys(("&", "&&"), 3),
    **dict.fromkeys(("==", "!=", "<", ">", "<=", ">="), 5),
    **dict.fromkeys(("+", "-"), 6),
    **dict.fromkeys(("*", "/"), 7),
    "%": 8,
    ":": 9,
    "^": 11,
}
PREFIX_PRECEDENCE = {"~": 1, "!": 4, "+": 10, "-": 10}
CONSTANTS = (
    "TRUE",
    "FALSE",
    "NA",
    "NaN",
    "Inf",
    "NULL",
    "NA_real_",
    "NA_integer_",
    "NA_character_",
)


def precedence(operator: str) -> int:
    return PRECEDENCE.get("%" if operator.startswith("%") else operator, 0)


@dataclass(frozen=True)
class Name:
    name: str


@dataclass(frozen=True)
class Number:
    value: float
    integer: bool = False


@dataclass(frozen=True)
class Text:
    value: str


@dataclass(frozen=True)
class Verbatim:
    """A constant such as TRUE, or a stand-in such as <vector>, written just as it stands."""

    text: str


@dataclass(frozen=True)
class Call:
    function: str  # with its pkg:: prefix, if it has one
    operands: tuple[Node, ...]
    names: tuple[str, ...]  # empty where an argument has no name


@dataclass(frozen=True)
class Operation:
    """A prefix or infix operator, or "(" around one operand."""

    operator: str
    operands: tuple[Node, ...]


@dataclass(frozen=True)
class Sum:
    """a + b - c ..., held flat so that thousands of terms do not make a deep tree."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True)
class Member:
    """table$column, or one column in another spelling, such as table[["column"]] or table[, 2]."""

    table: str
    column: str | int  # its name, or its number from 1
    spelling: str = ""

    @property
    def name(self) -> str:
        return self.spelling or f"{self.table}${self.column}"


Node: TypeAlias = Name | Number | Text | Verbatim | Call | Operation | Sum | Member


NO_SUBSCRIPT = Verbatim("")  # as before the comma in x[, 2]


def call(function: str, *positional: Node, **named: Node) -> Call:
    return Call(function, (*positional, *named.values()), ("",) * len(positional) + tuple(named))


def is_subscript(node: Node) -> bool:
    """Whether a node is x[...], which is held as a call of "[" or "[[" with x first."""
    return isinstance(node, Call) and node.function in ("[", "[[")


def total(operands: list[Node]) -> Node:
    """The operands joined by plus signs."""
    return operands[0] if len(operands) == 1 else Sum(tuple(operands), ("+",) * (len(operands) - 1))


def walk(node: Node) -> Iterator[Node]:
    yield node
    for operand in getattr(node, "operands", ()):
        yield from walk(operand)


def names_in(node: Node) -> list[str]:
    """The variables that an expression mentions, in order."""
    parts = (part for part in walk(node) if isinstance(part, Name | Member))
    return list(dict.fromkeys(part.name for part in parts))


def with_operands(node: Node, change: Callable[[Node], Node]) -> Node:
    """With each of its operands changed, if it has any."""
    if isinstance(node, Call | Operation | Sum):
        return replace(node, operands=tuple(map(change, node.operands)))
    return node


def rewritten(
    node: Node, rule: Callable[[Node, Node | None], Node], parent: Node | None = None
) -> Node:
    """The tree with `rule(leaf, parent)` in place of each leaf."""
    if isinstance(node, Call | Operation | Sum):
        return with_operands(node, lambda operand: rewritten(operand, rule, node))
    return rule(node, parent)
