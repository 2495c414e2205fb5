"""R's statements, by the parser of formulas with the rest of R's grammar.

The new forms are held in the same nodes. Assignments, pipes and `$` are operations. The others are
calls of names that no function can have:

    { a; b }                 Call("{", statements), with each comment as a Verbatim
    if (test) yes else no    Call("if", (test, yes, no))
    for (name in over) body  Call("for", (name, over, body)), and likewise "while" and "repeat"
    function(a, b = 1) body  Call("function", (defaults..., body), (names..., ""))
    f(x)(y)                  Call("()", (f(x), y))
"""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

from glmkit.base.errors import GlmkitError
from glmkit.formulas.parse import TOKEN, Parser, deeper
from glmkit.formulas.syntax import (
    CONSTANTS,
    NO_SUBSCRIPT,
    Call,
    Name,
    Node,
    Operation,
    Text,
    Verbatim,
    call,
    precedence,
)

_MORE_TOKENS = r"""(?P<raw>[rR](?P<mark>["'])(?P<dashes>-*)[(\[{].*?[)\]}](?P=dashes)(?P=mark))
    |(?P<script><<-|->>|<-|->|\|>|:=|[{};@?\\])|"""
# They all bind more loosely than ~, whose strength is 1.
_ASSIGNMENTS = {"=": 0.2, "<-": 0.4, "<<-": 0.4, ":=": 0.4, "->": 0.6, "->>": 0.6}
_STATEMENT, _ARGUMENT = 0.1, 0.3
_ESCAPE = re.compile(
    r"\\(?:(x\h{1,2}|u\h{1,4}|U\h{1,8}|[uU]\{\h{1,8}\})|([0-7]{1,3})|(.))".replace(
        r"\h", "[0-9a-fA-F]"
    ),
    re.DOTALL,
)
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def _string(quoted: str) -> str:
    def character(found: re.Match[str]) -> str:
        hexadecimal, octal, letter = found.groups()
        if letter:
            return _CONTROLS.get(letter, letter)
        code = int(octal, 8) if octal else int(hexadecimal[1:].strip("{}"), 16)
        return chr(min(code, sys.maxunicode))

    return _ESCAPE.sub(character, quoted[1:-1]).encode(errors="replace").decode()


class Parsed(NamedTuple):
    """A statement, or the text from a syntax error on."""

    node: Node | None
    start: int
    end: int
    error: str = ""


class ScriptParser(Parser):
    pattern = re.compile(_MORE_TOKENS + TOKEN.pattern, TOKEN.flags)
    to_the_right = ("^", "=", "<-", "<<-")

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self.tokens = [x._replace(kind="symbol") if x.kind == "script" else x for x in self.tokens]
        self.brackets: list[str] = []

    @property
    def last_end(self) -> int:
        last = self.tokens[self.place - 1]
        return last.at + len(last.text) if self.place else 0

    @property
    def gap(self) -> str:
        """The space and comments before the next token."""
        return self.text[self.last_end : self.next.at]

    @property
    def line_has_ended(self) -> bool:
        """Inside round or square brackets, the end of a line means nothing."""
        return self.brackets[-1:] != ["("] and "\n" in self.gap

    @contextmanager
    def inside(self, opening: str, closing: str) -> Iterator[None]:
        if not self.take(opening):
            self.fail(f"A {opening} belongs here.")
        self.brackets.append("{" if opening == "{" else "(")
        yield
        if not all(map(self.take, closing)):
            self.fail(f"A closing {closing} is missing.")
        self.brackets.pop()

    def strength(self) -> float:
        if self.line_has_ended or self.next.kind != "symbol":
            return 0
        return (
            precedence("%")
            if self.operator == "|>"
            else _ASSIGNMENTS.get(self.operator) or super().strength()
        )

    def keyword(self, word: str) -> bool:
        taken = self.next.kind == "name" and self.next.text == word
        self.place += taken
        return taken

    def listed(
        self, opening: str, closing: str, depth: int
    ) -> tuple[tuple[Node, ...], tuple[str, ...]]:
        """Arguments or subscripts, with their names. Any may be empty."""
        operands, names = list[Node](), list[str]()
        with self.inside(opening, closing):
            if closing == "]]":
                self.take("[")
            while self.next.text != closing[0] or operands or closing != ")":
                is_named = self.tokens[self.place + 1].text == "=" and self.next.kind != "symbol"
                names.append(self.name() if is_named else "")
                self.place += is_named
                is_empty = self.next.kind == "symbol" and self.next.text in (",", closing[0])
                operands.append(NO_SUBSCRIPT if is_empty else self.expression(_ARGUMENT, depth))
                if not self.take(","):
                    break
        return tuple(operands), tuple(names)

    def with_suffixes(self, left: Node, depth: int) -> Node:
        while self.next.kind == "symbol" and not self.line_has_ended:
            mark, depth = self.next.text, deeper(depth)
            if mark in ("$", "@") and self.take(mark):
                left = Operation(mark, (left, Name(self.name())))
            elif mark == "[":
                bracket = "[[" if self.tokens[self.place + 1].text == "[" else "["
                operands, names = self.listed("[", "]" * len(bracket), depth)
                left = Call(bracket, (left, *operands), ("", *names))
            elif mark == "(":
                operands, names = self.listed("(", ")", depth)
                if isinstance(left, Name | Text):
                    left = Call(
                        left.name if isinstance(left, Name) else left.value, operands, names
                    )
                else:
                    left = Call("()", (left, *operands), ("", *names))
            else:
                break
        return left

    def bracketed(self, depth: int) -> Node:
        with self.inside("(", ")"):
            return self.expression(_STATEMENT, depth)

    def block(self, depth: int) -> Node:
        items: list[Node] = []
        with self.inside("{", "}"):
            while True:
                items += map(Verbatim, re.findall("#.*", self.gap))
                if self.take(";"):
                    continue
                if self.next.text == "}" or self.next.kind == "end":
                    break
                items.append(self.statement(depth))
        return call("{", *items)

    def statement(self, depth: int) -> Node:
        node = self.expression(_STATEMENT, depth)
        if not (self.line_has_ended or self.next.kind == "end" or self.next.text in (";", "}")):
            self.fail()
        return node

    def control(self, depth: int) -> Node | None:
        """if, for, while, repeat and function."""
        body = partial(
            self.expression, _STATEMENT if self.brackets[-1:] != ["("] else _ARGUMENT, depth
        )
        if self.keyword("if"):
            parts = [self.bracketed(depth), body()]
            if (self.brackets or not self.line_has_ended) and self.keyword("else"):
                parts.append(body())
            return call("if", *parts)
        if self.keyword("for"):
            with self.inside("(", ")"):
                name = Name(self.name())
                over = self.expression(_ARGUMENT, depth) if self.keyword("in") else self.fail()
            return call("for", name, over, body())
        if self.keyword("while"):
            return call("while", self.bracketed(depth), body())
        for word in filter(self.keyword, ("break", "next")):
            return call(word)
        if self.keyword("repeat"):
            return call("repeat", body())
        if self.keyword("function") or self.take("\\"):
            given = zip(*self.listed("(", ")", depth), strict=True)
            pairs = {
                name or getattr(x, "name", ""): x if name else NO_SUBSCRIPT for x, name in given
            }
            if "" in pairs:
                self.fail("A function's arguments must be names.")
            return Call("function", (*pairs.values(), body()), (*pairs, ""))
        return None

    def operand(self, depth: int) -> Node:
        token = self.next
        if token.text == "{":
            return self.block(depth)
        if token.text == "(":
            return Operation("(", (self.bracketed(depth),))
        if self.take("?"):
            return call("?", self.expression(_ARGUMENT, depth))
        if token.kind in ("text", "raw") or token.text == "_":
            self.place += 1
            if token.kind == "raw":
                inner = token.text[2:-1].strip("-")
                return Text(inner[1:-1])
            return Name("_") if token.text == "_" else Text(_string(token.text))
        return self.control(depth) or super().operand(depth)

    def named(self, depth: int) -> Node:
        if self.next.kind == "name" and self.next.text in ("else", "in"):
            self.fail("A name cannot be this word.")
        bare, name = self.next.kind == "name", self.name()
        if bare and name in CONSTANTS:
            return Verbatim(name)
        return Name(f"{name}::{self.name()}" if self.take("::") or self.take(":::") else name)


def statements(text: str) -> Iterator[Parsed]:
    """Each top-level statement. After a syntax error the rest is one, which has no node."""
    parser = ScriptParser(text)
    while parser.next.kind != "end":
        if parser.take(";"):
            continue
        start = parser.next.at
        try:
            yield Parsed(parser.statement(0), start, parser.last_end)
            if parser.next.text == "}":
                start = parser.next.at
                parser.fail()
        except GlmkitError as error:
            line = text.count("\n", 0, parser.next.at)
            yield Parsed(None, start, len(text), f"{line}:{error}")
            return


def parse_statement(text: str) -> Node:
    found = list(statements(text))
    if len(found) != 1 or found[0].node is None:
        errors = (parsed.error.partition(":")[2] for parsed in found if parsed.error)
        raise GlmkitError(next(errors, f"{text!r} must be one expression of R."))
    return found[0].node
