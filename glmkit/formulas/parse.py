"""R expressions from text. Nothing here, or after, hands text to Python's eval."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple, NoReturn

from glmkit.base.errors import GlmkitError
from glmkit.formulas import limits
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import (
    CONSTANTS,
    NAME,
    NO_SUBSCRIPT,
    PREFIX_PRECEDENCE,
    Call,
    Member,
    Name,
    Node,
    Number,
    Operation,
    Sum,
    Text,
    Verbatim,
    precedence,
)

TOKEN = re.compile(
    rf"""(?P<skip>\s+|\#[^\n]*)
    |(?P<number>(?:0[xX][0-9a-fA-F]{{1,16}}|(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)L?)
    |(?P<name>{NAME})
    |(?P<quoted>`(?:[^`\\]|\\.)+`)
    |(?P<text>"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')
    |(?P<symbol>%[^%\s]*%|:::?|\*\*|[<>=!]=|&&|\|\||[-+*/^:~!&|<>()=,$\[\]])
    |(?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\(?:u\{?([0-9a-fA-F]{4})\}?|(.))", re.DOTALL)
_CURES = {
    "=": "Write == to compare, and ~ between the response and the terms.",
    "_": "Put backticks around a name that starts with an underscore.",
    "%": "Write %% for a remainder, and put backticks around a name that holds a % sign.",
    **dict.fromkeys("\"'`", "The quote is never closed."),
    **dict.fromkeys("“”‘’", "Use straight quotes."),
    **dict.fromkeys("∼˜～", "Type the keyboard's ~ in its place."),
    **dict.fromkeys("−–∗×ˆ", "Type the keyboard's - or * or ^ in its place."),
}


class _Token(NamedTuple):
    kind: str
    text: str
    at: int


def unescaped(quoted: str) -> str:
    def character(found: re.Match[str]) -> str:
        plain = {"n": "\n", "t": "\t", "r": "\r"}
        return chr(int(found[1], 16)) if found[1] else plain.get(found[2], found[2])

    return _ESCAPE.sub(character, quoted[1:-1])


class Parser:
    """Of one expression, as in a formula. `script.py` extends it to R's statements."""

    pattern = TOKEN
    weakest: float = 1  # the strength of the loosest operator that an argument may hold
    to_the_right: tuple[str, ...] = ("^",)  # operators that group that way

    def __init__(self, text: str) -> None:
        self.text = text
        found = (m for m in self.pattern.finditer(text) if m.lastgroup != "skip")
        self.tokens = [_Token(str(m.lastgroup), m[0], m.start()) for m in found]
        self.tokens += [_Token("end", "", len(text))] * 2
        self.place = 0

    @property
    def next(self) -> _Token:
        return self.tokens[self.place]

    def take(self, symbol: str) -> bool:
        taken = self.next.kind == "symbol" and self.next.text == symbol
        self.place += taken
        return taken

    def fail(self, cure: str = "") -> NoReturn:
        token = self.next
        what = "end of input" if token.kind == "end" else repr(token.text[:40])
        if token.kind in ("name", "number") and not cure.startswith("A name"):
            cure = "Put an operator before it, or backticks around a name such as `my var`."
        start = max(self.text.rfind("\n", 0, token.at) + 1, token.at - 60)
        line = self.text[start : token.at + 20].split("\n")[0].replace("\t", " ")
        raise GlmkitError(
            f"Syntax error: unexpected {what}. {_CURES.get(token.text, cure)}".strip()
            + f"\n  {line}\n  {' ' * (token.at - start)}^"
        )

    @property
    def operator(self) -> str:
        return "^" if self.next.text == "**" else self.next.text

    def strength(self) -> float:
        """Of the next token as an infix operator, or 0."""
        return precedence(self.operator) if self.next.kind == "symbol" else 0

    def with_suffixes(self, left: Node, depth: int) -> Node:
        while self.take("["):
            depth = deeper(depth)
            left = self.subscripts(left, depth)
        return left

    def expression(self, weakest: float, depth: int) -> Node:
        left = self.with_suffixes(self.operand(deeper(depth)), depth)
        while True:
            operator, strength = self.operator, self.strength()
            if strength < weakest:
                return left
            depth = deeper(depth)
            if operator in ("+", "-"):
                left = self.sum(left, depth)
                continue
            self.place += 1
            right = self.expression(strength + (operator not in self.to_the_right), depth)
            left = Operation(operator, (left, right))
            if strength == precedence("<") == precedence(self.next.text):
                self.fail("Join two comparisons with &.")

    def sum(self, first: Node, depth: int) -> Sum:
        operands, operators = [first], []
        while (
            (operator := self.next.text) in ("+", "-") and self.strength() and self.take(operator)
        ):
            operators.append(operator)
            operands.append(self.expression(precedence("+") + 1, depth))
        return Sum(tuple(operands), tuple(operators))

    def operand(self, depth: int) -> Node:
        token = self.next
        if token.text in PREFIX_PRECEDENCE and self.take(token.text):
            operand = self.expression(PREFIX_PRECEDENCE[token.text] + 1, depth)
            return Operation(token.text, (operand,))
        if self.take("("):
            inner = self.expression(self.weakest, depth)
            if not self.take(")"):
                self.fail("A closing parenthesis is missing.")
            return Operation("(", (inner,))
        if token.kind in ("name", "quoted"):
            return self.named(depth)
        if token.kind not in ("number", "text"):
            self.fail("A variable or a number belongs here.")
        self.place += 1
        if token.kind == "text":
            return Text(unescaped(token.text))
        digits = token.text.rstrip("L")
        value = float(int(digits, 16)) if digits[:2].lower() == "0x" else float(digits)
        return Number(value, token.text.endswith("L") and value.is_integer())

    def subscripts(self, target: Node, depth: int) -> Node:
        bracket = "[[" if self.take("[") else "["
        given: list[Node] = []
        while not given or self.take(","):
            given.append(
                NO_SUBSCRIPT if self.next.text in (",", "]") else self.expression(1, depth)
            )
        if not all(self.take("]") for _ in bracket):
            self.fail("A closing bracket is missing.")
        node = Call(bracket, (target, *given), ("",) * (len(given) + 1))
        whole_column = len(given) == 1 if bracket == "[[" else given[:-1] == [NO_SUBSCRIPT]
        if whole_column and isinstance(target, Name) and isinstance(given[-1], Text | Number):
            column = given[-1].value
            return Member(
                target.name,
                column if isinstance(column, str) else int(min(column, 1e9)),
                deparse(node),
            )
        return node

    def name(self) -> str:
        token = self.next
        if token.kind not in ("name", "quoted", "text"):
            self.fail("A name belongs here.")
        self.place += 1
        return token.text if token.kind == "name" else unescaped(token.text)

    def named(self, depth: int) -> Node:
        bare, name = self.next.kind == "name", self.name()
        if bare and name in CONSTANTS:
            return Verbatim(name)
        if self.take("::") or self.take(":::"):
            name += "::" + self.name()
            if self.next.text != "(":
                self.fail("A name with a package prefix must be a function that is called.")
        if self.take("$"):
            return Member(name, self.name())
        return self.arguments(name, depth) if self.take("(") else Name(name)

    def arguments(self, function: str, depth: int) -> Call:
        operands: list[Node] = []
        names = []
        while not self.take(")"):
            if operands and not self.take(","):
                self.fail("A comma or a closing parenthesis is missing.")
            names.append(self.name() if self.tokens[self.place + 1].text == "=" else "")
            self.take("=")
            operands.append(self.expression(1, depth))
        return Call(function, tuple(operands), tuple(names))


def deeper(depth: int) -> int:
    if depth >= limits.NESTING_DEPTH:
        raise GlmkitError(
            f"The formula is nested more than {limits.NESTING_DEPTH} levels deep. "
            "Compute the inner part as a column first."
        )
    return depth + 1


@lru_cache(maxsize=256)
def parse(text: str) -> Node:
    """The syntax tree of one R expression."""
    if len(text) > limits.FORMULA_LENGTH:
        raise GlmkitError(
            f"The formula has {len(text):,} characters; the limit is {limits.FORMULA_LENGTH:,}. "
            "Write . for all other columns."
        )
    parser = Parser(text)
    tree = parser.expression(1, 0)
    if parser.next.kind != "end":
        parser.fail()
    return tree
