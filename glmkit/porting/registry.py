"""The table of rules, and R's matching of a call's arguments to one.

A rule is a function of the translator and of R's arguments, with underscores for their dots. Each
annotation says how the argument arrives:

    Code    translated, with a list of numbers made an array
    Raw     translated, as it is
    Node    as R's syntax
    Dots    all the others, as pairs of a name and R's syntax
    bool, str, int, float    as a value, which must be written out or known

An argument that a rule does not name leaves the statement.
"""

from __future__ import annotations

import inspect
import keyword
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias, TypeVar

from glmkit.formulas.syntax import NO_SUBSCRIPT, Call, Node
from glmkit.porting.code import Code, Left

Dots: TypeAlias = list[tuple[str, Any]]
Raw: TypeAlias = Code
F = TypeVar("F", bound=Callable[..., Any])

RULES: dict[str, Callable[..., Any]] = {}  # by R's name, with its package where that matters
STATEMENTS: dict[str, Callable[..., Any]] = {}  # forms that are statements in Python
ELEMENTWISE: set[str] = set()  # functions that give the same within groups as across them


def rule(names: str, package: str = "", elementwise: bool = False) -> Callable[[F], F]:
    def entered(function: F) -> F:
        for name in names.split():
            RULES[f"{package}::{name}" if package else name] = function
        ELEMENTWISE.update(names.split() if elementwise else ())
        return function

    return entered


def statement_rule(names: str) -> Callable[[F], F]:
    """Its function takes the translator, the node, and what is to be done with the last value."""

    def entered(function: F) -> F:
        STATEMENTS.update(dict.fromkeys(names.split(), function))
        return function

    return entered


def templates(table: dict[str, str], package: str = "", elementwise: bool = False) -> None:
    """Rules that are one line of Python each, as in {"choose(n, k)": "special.comb(n, k)"}."""
    for head, template in table.items():
        names, _, formals = head.rstrip(")").partition("(")
        rule(names, package, elementwise)(_from_template(formals.split(", "), template))


def _from_template(formals: list[str], template: str) -> Callable[..., Code]:
    def translate(t: Any, dots: Dots) -> Code:
        given, rest = matched(dots, formals)
        if rest or len(given) < len(formals):
            raise Left(f"{t.calling}() is ported only with the arguments {', '.join(formals)}")
        codes = t.by_position([t.vector(node) for node in given.values()])
        return t.py(template, **dict(zip(given, codes, strict=True))).like(codes[0])

    return translate


def pairs_of(node: Call) -> Dots:
    return list(zip(node.names, node.operands, strict=True))


def call_of(function: str, pairs: Iterable[tuple[str, Node]]) -> Call:
    given = list(pairs)
    return Call(function, tuple(node for _, node in given), tuple(name for name, _ in given))


def matched(
    given: Dots, places: Sequence[str], exact: Sequence[str] = (), keeps_empty: bool = False
) -> tuple[dict[str, Any], Dots]:
    """By whole names, by their beginnings, and then by position. Returns the others too."""
    found: dict[str, Any] = {}
    whole = {name.replace(".", "_") for name, _ in given}
    others: Dots = []
    for name, node in given:
        key = name.replace(".", "_")
        key += "_" if keyword.iskeyword(key) else ""
        begun = [x for x in places if key and x.startswith(key) and x not in whole]
        begun = [x for x in begun if x[-1] != "_" or keyword.iskeyword(x[:-1])]  # d is not .data
        named = [x for x in (*places, *exact) if x == key] or begun
        if len(named) == 1:
            found[named[0]] = node
        else:
            others.append((name, node))
    free, rest = [x for x in places if x not in found], []
    for name, node in others:
        if not name and free:
            found[free.pop(0)] = node
        else:
            rest.append((name, node))
    kept = {name: node for name, node in found.items() if node != NO_SUBSCRIPT}
    return kept, [(name, node) for name, node in rest if keeps_empty or node != NO_SUBSCRIPT]


def apply_rule(t: Any, function: Callable[..., Any], given: Dots) -> Code:
    parameters = list(inspect.signature(function).parameters.values())[1:]
    kinds = {p.name: str(p.annotation).removesuffix(" | None") for p in parameters}
    names = list(kinds)
    cut = names.index("dots") if "dots" in names else len(names)
    # R's own dotted names, such as .groups, are written here with a closing underscore.
    given = [
        (f"{name[1:]}_" if name[:1] == "." and f"{name[1:]}_" in kinds else name, x)
        for name, x in given
    ]
    places = [p.name for p in parameters[:cut] if p.kind is p.POSITIONAL_OR_KEYWORD]
    found, rest = matched(given, places, [x for x in names if x not in places], t.calling == "[")
    if rest and "dots" not in names:
        raise Left(f"{t.calling}() is not ported with the argument {rest[0][0] or len(names) + 1}")
    if needed := [
        p.name for p in parameters if p.default is p.empty and p.name not in (*found, "dots")
    ]:
        raise Left(f"{t.calling}() is not ported without its argument {needed[0]}")
    readers = {"Code": t.vector, "Raw": t, "Node": lambda node: node}
    arguments = {name: readers.get(kinds[name], t.constant)(node) for name, node in found.items()}
    return function(t, **arguments, **({"dots": rest} if "dots" in names else {}))
