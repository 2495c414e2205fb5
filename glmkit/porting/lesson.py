"""A lesson, statement by statement: each is translated, tried, and kept or left."""

from __future__ import annotations

import ast
import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.formulas.script import Parsed, ScriptParser, statements
from glmkit.formulas.syntax import Node
from glmkit.model.model import Model
from glmkit.plots import current
from glmkit.porting import (
    rules,  # noqa: F401  (they enter themselves)
    trial,
)
from glmkit.porting.checking import assigned_name, fingerprint_of
from glmkit.porting.code import Code, Left
from glmkit.porting.documents import Chunk
from glmkit.porting.names import functions_in, root_of, targets_in
from glmkit.porting.registry import ELEMENTWISE
from glmkit.porting.rules.orientation import OnItsSide, upright
from glmkit.porting.rules.text import shown
from glmkit.porting.translator import Translator, filled, head_of
from glmkit.porting.waiting import CHANGES_ALL, DRAWS, NEVER
from glmkit.porting.writing import one_line, python_of

_NEW_PLOTS = {"plot", "hist", "boxplot", "barplot", "matplot", "qqnorm", "contour", "image"}
_NEW_PLOTS |= {"curve", "qqplot", "binnedplot", "mosaicplot", "interaction.plot"}
_FOR_THE_EYE = ("class", "names", "which", "which.max", "which.min")
_BY_HAND = re.compile(r"^\s*#\s*python: ?(.*)", re.MULTILINE)
_MOST_WORDS = 300  # letters of a reason


@dataclass(eq=False)
class Statement:
    """One top-level expression of R."""

    line: int  # where it begins, from 1
    r: str
    python: str | None = None  # empty if nothing is needed, and None if it is left
    reason: str = ""
    waits_for: int | None = None
    difference: str = ""  # from R's answer, if it was checked

    node: Node | None = field(default=None, repr=False)
    above: str = field(default="", repr=False)  # the comments before it
    beside: str = field(default="", repr=False)
    inside: list[str] = field(default_factory=list, repr=False)
    shares_figure: bool = field(default=False, repr=False)  # with the plot before it, under mfrow
    notes: list[str] = field(default_factory=list, repr=False)  # the looks that were dropped
    printed: str = field(default="", repr=False)
    shows: bool = field(default=False, repr=False)  # whether its last line is a value to be seen
    display: str = field(default="", repr=False)  # how a script shows that value
    moves_stream: bool = field(default=False, repr=False)
    draws: bool = field(default=False, repr=False)  # whether it starts a plot, or adds to one
    adds: bool = field(default=False, repr=False)
    is_run: bool = field(default=True, repr=False)
    is_random: bool = field(default=False, repr=False)  # with no seed
    holds: list[float] = field(default_factory=list, repr=False)  # what it assigned, in brief
    tree: list[ast.stmt] = field(default_factory=list, repr=False)

    @property
    def by_hand(self) -> list[str]:
        """The teacher's own lines of Python, from the comments above it."""
        return _BY_HAND.findall(self.above)

    @property
    def in_script(self) -> str | None:
        """With its value printed."""
        if not (self.python and self.display):
            return self.python
        *first, last = self.tree
        return python_of([*first, filled(self.display, {"x": vars(last)["value"]})])

    @property
    def in_prose(self) -> str | None:
        """What an inline value needs in a cell."""
        if self.python and self.display and not self.moves_stream:
            return python_of(self.tree[:-1])
        return self.python


def statements_of(chunk: Chunk) -> Iterator[Statement]:
    text, end, last = chunk.text, 0, None
    for parsed in [*statements(text), Parsed(None, len(text), len(text))]:
        gap = text[end : parsed.start]
        if last is not None:
            rest, _, gap = gap.partition("\n")
            last.beside = rest.strip(" ;\t\r")
        if parsed.start == parsed.end:
            chunk.closing = gap.strip()
            return
        line = chunk.line + text.count("\n", 0, parsed.start)
        last = Statement(
            line, text[parsed.start : parsed.end].rstrip(), node=parsed.node, above=gap.strip()
        )
        tokens = ScriptParser.pattern.finditer(last.r)
        last.inside = [one_line(x[0]) for x in tokens if x[0].startswith("#") and parsed.node]
        if parsed.error:
            offset, _, words = parsed.error.partition(":")
            last.reason = (
                f"{words.splitlines()[0].strip()} It is in line {chunk.line + int(offset)}."
            )
        end = parsed.end
        yield last


def _reason(error: BaseException) -> str:
    words = (
        str(error)
        if isinstance(error, Left | GlmkitError | AssertionError) and str(error)
        else f"its Python raised {type(error).__name__}: {error}"
    )
    return " ".join(words.split())[:_MOST_WORDS]


class Snapshot:
    """The lesson as it was before a statement."""

    def __init__(self, t: Translator) -> None:
        self.t, self.outside, self.values = t, trial.Saved(), dict(t.top.values)
        self.tables = [dict(x) for x in (t.top.names, t.top.functions, t.top.groups, t.attached)]
        self.waiting, self.packages = copy.deepcopy(t.waiting), list(t.packages)

    def restore_values(self) -> None:
        """But for the translator's own: its trial functions, and what it took from plotnine."""
        values = self.t.top.values
        own = {k: x for k, x in values.items() if k.startswith("_") or k in self.t.from_plotnine}
        values.clear()
        values.update(self.values | own)
        self.outside.restore()

    def restore_all(self) -> None:
        """With what the translator knows of names."""
        t = self.t
        self.restore_values()
        t.top.names, t.top.functions, t.top.groups, t.attached = map(dict[str, Any], self.tables)
        t.waiting, t.packages = copy.deepcopy(self.waiting), list(self.packages)


class Porter:
    def __init__(
        self, script: Sequence[Statement], variables: dict[str, Any] | None = None
    ) -> None:
        self.namespace = trial.fresh_namespace()
        self.t = Translator([x.node for x in script if x.node], self.namespace)
        self.figures = current.open_figures()
        for name, value in (variables or {}).items():
            self.namespace[name] = (
                copy.deepcopy(value) if name in self.t.changed_in_place else value
            )
            self.t.top.names |= dict.fromkeys((name, name.replace("_", ".")), name)
            self.t.spellings |= dict.fromkeys((name, name.replace("_", ".")), name)

    def _show(self, statement: Statement, code: Code) -> None:
        t = self.t
        statement.shows = not t.depth
        t.emit(ast.Expr((shown(t, code) if t.depth else code).node))

    def _translated(self, statement: Statement, plain_looks: bool) -> list[ast.stmt]:
        t = self.t
        t.start(plain_looks)
        if by_hand := statement.by_hand:
            return self._by_hand(statement, "\n".join(by_hand))
        if statement.node is None:
            raise Left(statement.reason)
        t.waiting.check_all()
        if never := sorted(functions_in(statement.node).intersection(NEVER)):
            raise Left(f"{never[0]}() is never ported")
        node: Any = statement.node
        node = node.operands[0] if head_of(node) == "print" and len(node.operands) == 1 else node
        t.is_shown = head_of(node) in _FOR_THE_EYE
        t.statement(node, lambda code: self._show(statement, code))
        if t.writes and (len(t.block) > 1 or any(targets_in(node))):
            raise Left("a file is written in a statement that does something else too")
        return [*t.preamble, *t.block]

    def _by_hand(self, statement: Statement, python: str) -> list[ast.stmt]:
        """The names that R's statement assigns to are taken to be set by it."""
        tree = ast.parse(python).body
        statement.shows = True
        for name in map(root_of, targets_in(statement.node) if statement.node else ()):
            self.t.top.names[name] = self.t.spellings[name]
            self.t.waiting.variables.pop(name, None)
        return tree

    def _attempt(self, statement: Statement, plain_looks: bool) -> None:
        """Translating evaluates parts of a statement, so all is put back before it is run whole."""
        before = Snapshot(self.t)
        try:
            with trial.time_limit():
                with trial.printed():
                    tree = self._translated(statement, plain_looks)
                before.restore_values()
                statement.is_run &= not self.t.writes
                if not statement.is_run:
                    before.restore_all()
                panels = current.device.panels
                with trial.printed() as output:
                    if tree and statement.is_run:
                        trial.run(tree, self.namespace, self.t.checks, statement.shows)
        except BaseException:
            before.restore_all()
            raise
        finally:
            trial.close_figures(self.figures)
        statement.tree, statement.printed = tree, output.getvalue()
        statement.draws = current.device.panels is not panels
        self._record(statement)

    def _record(self, statement: Statement) -> None:
        """How it is to be laid out."""
        statement.notes, statement.adds = self.t.notes, self.t.adds
        statement.shares_figure = statement.draws and current.grid_shape() != (1, 1)
        value = self.namespace.get("_") if statement.shows and statement.is_run else None
        if statement.tree and value is not None:
            statement.display = "x.show()" if type(value).__name__ == "ggplot" else "print(x)"

    def _attempts(self, statement: Statement) -> None:
        """A plot gets a second try: upright, or without its looks."""
        try:
            self._attempt(statement, plain_looks=False)
        except OnItsSide:
            statement.node = upright(statement.node)
            self._attempts(statement)
        except Exception:
            if not self.t.has_looks:
                raise
            self._attempt(statement, plain_looks=True)

    def port(self, statement: Statement) -> None:
        if statement.node and statement.is_run:
            self.t.waiting.hold_files(statement.node, statement.line)
            for _, changed in self.t.since_fits.values():
                changed.update(map(root_of, targets_in(statement.node)))
        try:
            self._attempts(statement)
        except Exception as error:
            statement.reason, statement.waits_for = (
                _reason(error),
                getattr(error, "waits_for", None),
            )
            if statement.by_hand:
                statement.reason = f"the '# python:' line above it failed: {statement.reason}"
            if statement.is_run:
                self._hold(statement)
            return
        statement.python, statement.reason = "", ""
        if statement.node and statement.is_run:
            statement.holds = fingerprint_of(self.t, statement.node)
            self._note_randomness(statement)
            self._note_fits()

    def _note_fits(self) -> None:
        for value in self.namespace.values():
            if isinstance(value, Model):
                self.t.since_fits.setdefault(id(value), (value, set()))

    def _note_randomness(self, statement: Statement) -> None:
        t, node = self.t, statement.node
        assert node is not None
        draws = t.may_draw(node) and not t.waiting.is_seeded
        statement.is_random = draws or bool(t.mentions(node) & t.unrepeatable)
        names = set(map(root_of, targets_in(node)))
        t.unrepeatable = t.unrepeatable | names if statement.is_random else t.unrepeatable - names

    def _hold(self, statement: Statement) -> None:
        """Whatever R's statement would have changed now waits for it."""
        t, line, node = self.t, statement.waits_for or statement.line, statement.node
        waiting = t.waiting
        if node is None:
            names = re.findall(r"([\w.]+)(?:[$\[(][^\n=<]*)?\s*(?:<<?-|=(?!=))", statement.r)
            waiting.variables |= dict.fromkeys(names, line)
            waiting.stream = line
            return
        called = t.called_by(node)
        own = [t.top.functions[name].node for name in called & set(t.top.functions)]
        waiting.hold((target for each in (node, *own) for target in targets_in(each)), line)
        if (name := assigned_name(node)) and not t.knows(name):  # it may have been a function
            waiting.functions[name] = line
        if head_of(node) == "data":
            waiting.variables |= dict.fromkeys(t.mentions(node), line)
        if called & DRAWS or not all(map(t.knows, called - set(t.top.functions) - NEVER)):
            waiting.stream = line
        if "set.seed" in called:
            waiting.stream, waiting.is_seeded = line, True
        if called & CHANGES_ALL:
            waiting.everything = line
        if "options" in called:
            waiting.fits = line
        if called & _NEW_PLOTS and not re.search(r"\badd *= *T", statement.r):
            waiting.plot = line

    def write(self, statement: Statement) -> None:
        """After the whole lesson, since a function is ported only when it is called."""
        if statement.python is None:
            return
        for function in (x.function for x in statement.tree if hasattr(x, "function")):
            if not function.written and not self._without_values(function):
                failure = function.failure or Left("it is never called, so its types are not known")
                statement.python, statement.reason = None, _reason(failure)
                return
        by_hand = statement.by_hand
        statement.python = "\n".join(by_hand) if by_hand else python_of(statement.tree)
        statement.moves_stream = bool(statement.node and self.t.may_draw(statement.node))

    def _without_values(self, function: Any) -> bool:
        """Plain arithmetic is the same for a number and for a vector, and so needs no call."""
        failure = function.failure
        try:
            for sample in (0.5, np.array([0.25, 0.5])):
                self.t.start()
                function.ported_for(
                    self.t, {name: self.t.code_of(sample) for name in function.formals}
                )
        except Exception:
            function.written.clear()
        called = functions_in(function.node) - {"function", "{", "return"}
        if failure or len(function.written) != 1 or not called <= ELEMENTWISE:
            function.written.clear()
        function.failure = failure
        return bool(function.written)
