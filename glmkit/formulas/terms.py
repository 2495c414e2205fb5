"""From a formula to its variables and terms, in R's order."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, reduce
from itertools import groupby
from typing import TypeAlias

from glmkit.base.errors import GlmkitError
from glmkit.formulas import algebra
from glmkit.formulas.algebra import TermSet
from glmkit.formulas.deparse import deparse, frame_name, printed
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import (
    Call,
    Name,
    Node,
    Number,
    Operation,
    Sum,
    Text,
    Verbatim,
    names_in,
    rewritten,
    total,
)

Term: TypeAlias = tuple[int, ...]  # positions among the variables

_DOT = Name(".")
_NOTHING = algebra.union([])


@dataclass(frozen=True, repr=False)
class Formula:
    """A model formula. It prints as in R, and goes wherever the text of a formula does."""

    response: Node | None
    right: Node

    @property
    def node(self) -> Node:
        return Operation("~", (self.response, self.right) if self.response else (self.right,))

    def __repr__(self) -> str:
        return printed(self.node)

    @cached_property
    def names(self) -> list[str]:
        return names_in(self.node)

    def split(self) -> list[Formula]:
        """A formula for each part of a right-hand side such as x | z."""
        if isinstance(self.right, Operation) and self.right.operator == "|":
            earlier, last = self.right.operands
            return [*Formula(self.response, earlier).split(), Formula(self.response, last)]
        return [self]

    def with_dot(self, response: Node | None, right: Node) -> Formula:
        """The formula with a dot on each side replaced."""

        def filled(side: Node, by: Node) -> Node:
            def fill(leaf: Node, parent: Node | None) -> Node:
                exposed = isinstance(by, Sum) and isinstance(parent, Sum | Operation)
                bare = not exposed or getattr(parent, "operator", "") == "("
                return leaf if leaf != _DOT else by if bare else Operation("(", (by,))

            leads = isinstance(side, Sum) and side.operands[0] == _DOT and side.operators[0] == "+"
            result = rewritten(side, fill)
            if (
                leads and isinstance(by, Sum) and isinstance(result, Sum)
            ):  # R needs no brackets here
                return Sum(by.operands + result.operands[1:], by.operators + result.operators)
            return result

        left = filled(self.response, response) if self.response and response else self.response
        return Formula(left, filled(self.right, right))


def as_formula(given: object, what: str = "formula") -> Formula:
    if isinstance(given, Formula):
        return given if type(given) is Formula else Formula(given.response, given.right)
    if not isinstance(given, str):
        raise GlmkitError(
            f"'{what}' must be text such as \"y ~ x + z\", not a {type(given).__name__}."
        )
    return _parsed(given)


@lru_cache(maxsize=256)
def _parsed(text: str) -> Formula:
    tree = parse(text)
    if not isinstance(tree, Operation) or tree.operator != "~":
        raise GlmkitError(f"{text[:80]!r} is not a formula: it has no ~. Write response ~ terms.")
    *response, right = tree.operands
    if any(getattr(side, "operator", "") == "~" for side in tree.operands):
        raise GlmkitError(f"{text[:80]!r} has more than one ~. Write response ~ terms.")
    return Formula(response[0] if response else None, right)


@dataclass(frozen=True, eq=False)
class Terms:
    """A formula with its dot filled in, and what it expands to."""

    formula: Formula
    variables: tuple[Node, ...]  # in order of first appearance, so the response is first
    terms: tuple[Term, ...]
    intercept: bool
    dropped_response: bool

    @cached_property
    def variable_labels(self) -> list[str]:
        return [deparse(variable) for variable in self.variables]

    @cached_property
    def frame_names(self) -> list[str]:
        return [frame_name(variable) for variable in self.variables]

    @cached_property
    def labels(self) -> list[str]:
        return [":".join(self.variable_labels[v] for v in term) for term in self.terms]

    @cached_property
    def keys(self) -> list[frozenset[str]]:
        """Each term as a set, which is the same in whatever formula the term stands."""
        return [frozenset(self.variable_labels[v] for v in term) for term in self.terms]

    @cached_property
    def offsets(self) -> list[int]:
        return [place for place, variable in enumerate(self.variables) if _is_offset(variable)]

    def node(self, term: int) -> Node:
        variables = [self.variables[v] for v in self.terms[term]]
        return reduce(lambda left, right: Operation(":", (left, right)), variables)

    def simplified(self) -> Formula:
        """The formula with each term spelled out, as update() leaves it."""
        parts = [
            *map(self.node, range(len(self.terms))),
            *(self.variables[v] for v in self.offsets),
        ]
        parts = parts or [Number(1)]
        if self.intercept:
            return Formula(self.formula.response, total(parts))
        operators = ("+",) * (len(parts) - 1) + ("-",)
        return Formula(self.formula.response, Sum((*parts, Number(1)), operators))


def _is_offset(variable: Node) -> bool:
    return isinstance(variable, Call) and variable.function.split("::")[-1] == "offset"


def is_random(node: Node) -> bool:
    """Whether a node is a random term, such as (1 | g)."""
    match node:
        case Operation("(", (Operation("|" | "||", _),)):
            return True
    return False


class _Expansion:
    def __init__(self, admits_random: bool) -> None:
        self.admits_random = admits_random
        self.variables: dict[Node, int] = {}
        self.intercept = True
        self.algebra = algebra.Algebra()

    def variable(self, node: Node) -> TermSet:
        return algebra.single(self.variables.setdefault(node, len(self.variables)))

    def terms(self, node: Node, adding: bool) -> TermSet:
        """A node's terms. Whether it is being added or removed decides what 0 and 1 mean."""
        if isinstance(node, Sum):
            return self.sum(node, adding)
        if isinstance(node, Number | Text | Verbatim):
            return self.constant(node, adding)
        if not isinstance(node, Operation):
            return self.variable(node)
        operator, first, last = node.operator, node.operands[0], node.operands[-1]
        if self.admits_random and is_random(node):
            return self.variable(node)
        if operator in ("(", "+", "-"):
            inner = self.terms(first, adding != (operator == "-"))
            return _NOTHING if operator == "-" else inner
        if operator == "^":
            if not isinstance(last, Number) or not 1 <= last.value < 1e9 or last.value % 1:
                raise GlmkitError(
                    f"invalid power in formula: {deparse(node)}. In a formula ^ crosses terms; "
                    f"for arithmetic write I({deparse(node)})."
                )
            return self.algebra.power(self.terms(first, adding), int(last.value))
        if operator in ("*", ":", "/", "%in%"):
            return self.algebra.apply(operator, self.terms(first, adding), self.terms(last, adding))
        if operator in ("|", "||"):
            raise GlmkitError(
                f"This fit has no use for the bar in {deparse(node)}. A mixed model takes random "
                "effects, each in its own brackets, and zeroinfl() or hurdle() a zero part. "
                f'For a logical "or", write I({deparse(node)}).'
            )
        return self.variable(node)

    def sum(self, node: Sum, adding: bool) -> TermSet:
        result = _NOTHING
        signed = zip(("+", *node.operators), node.operands, strict=True)
        for sign, run in groupby(signed, key=lambda pair: pair[0]):
            terms = algebra.union([self.terms(x, adding == (sign == "+")) for _, x in run])
            result = self.algebra.apply(sign, result, terms)
        return result

    def constant(self, node: Node, adding: bool) -> TermSet:
        text = deparse(node)
        if text not in ("0", "1", "0L", "1L", "TRUE", "FALSE", "NULL"):
            cure = "Write a variable's name without quotes, or in backticks."
            cure = cure if isinstance(node, Text) else "Put arithmetic inside I(), as in I(2 * x)."
            raise GlmkitError(f"invalid term in model formula: {text}. {cure}")
        if text != "NULL":
            self.intercept = adding == (text[0] in "1T")
        return _NOTHING


@lru_cache(maxsize=256)
def _expanded(formula: Formula, admits_random: bool = False) -> Terms:
    expansion = _Expansion(admits_random)
    if formula.response:
        expansion.variable(formula.response)
    found = algebra.variables_of(expansion.terms(formula.right, True))
    variables = tuple(expansion.variables)
    found = [term for term in found if not any(_is_offset(variables[v]) for v in term)]
    terms = [term for term in found if not (formula.response and term == (0,))]
    ordered = tuple(sorted(terms, key=len))
    return Terms(formula, variables, ordered, expansion.intercept, len(terms) < len(found))


def expand(formula: Formula, columns: Sequence[str] | None = None) -> Terms:
    """A formula's terms. A dot stands for the `columns` that the response does not use."""
    if "." in formula.names:
        if columns is None:
            raise GlmkitError(
                "'.' in formula and no 'data' argument. Pass data=, or list the terms."
            )
        used = names_in(formula.response) if formula.response else []
        others: list[Node] = [Name(column) for column in columns if column not in used]
        formula = formula.with_dot(None, total(others or [Number(1)]))
    return _expanded(formula)


def updated(old: Formula, change: Formula, admits_random: bool = False) -> Terms:
    """The terms of `change`, in which each dot is that side of `old`."""
    filled = Formula(change.response or old.response, change.right)
    return _expanded(filled.with_dot(old.response, old.right), admits_random)


def change_of(sign: str, nodes: Sequence[Node]) -> Formula:
    """~ . + a + b, or ~ . - a - b."""
    return Formula(None, Sum((_DOT, *nodes), (sign,) * len(nodes)))
