"""From R's syntax to Python's, one statement at a time, with the values seen so far."""

from __future__ import annotations

import ast
import copy
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from glmkit.base.substitutes import substitute_for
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
)
from glmkit.porting.code import Code, Left, NeedsStatement, finished, literal_node
from glmkit.porting.names import MASKED, Spellings, functions_in, is_identifier, root_of, targets_in
from glmkit.porting.registry import ELEMENTWISE, RULES, STATEMENTS, Dots, apply_rule, pairs_of
from glmkit.porting.waiting import DRAWS, Waiting, draws_in

Ending = Callable[[Code], None]  # what is done with a statement's value
Mask = Callable[[str], Code | None]  # the columns that a name may stand for

_CONSTANTS = {"TRUE": True, "FALSE": False, "NULL": None, "Inf": np.inf}
_BUILT_IN = {"T": "True", "F": "False", "pi": "np.pi"}
_BUILT_IN |= {"letters": "list('abcdefghijklmnopqrstuvwxyz')"}
_BUILT_IN |= {"LETTERS": "list('ABCDEFGHIJKLMNOPQRSTUVWXYZ')"}
_MOST_EXACT = 1e15
_LONG = 60  # letters of an expression
_GIVE_TEXT = ("as.character", "levels", "names", "rownames", "colnames", "paste", "gsub", "substr")


@dataclass
class Scope:
    """R's variables at the top level, or in one function."""

    values: dict[str, Any]  # by their names in Python
    parent: Scope | None = None
    names: dict[str, str] = field(default_factory=dict)  # R's name, and Python's
    functions: dict[str, Any] = field(default_factory=dict)
    groups: dict[str, tuple[str, ...]] = field(default_factory=dict)
    assigned: set[str] = field(default_factory=set)  # anywhere in the function
    prelude: list[ast.stmt] = field(default_factory=list)

    @property
    def chain(self) -> list[Scope]:
        return [self, *self.parent.chain] if self.parent else [self]

    def visible(self) -> dict[str, Any]:
        return {k: v for scope in self.chain[::-1] for k, v in scope.values.items()}


@cache
def _parsed(template: str) -> ast.Module:
    return ast.parse(template)


class _Filled(ast.NodeTransformer):
    def __init__(self, nodes: Mapping[str, Any]) -> None:
        self.nodes = nodes

    def visit_Name(self, node: ast.Name) -> Any:
        found = self.nodes.get(node.id, node)
        if isinstance(node.ctx, ast.Store) and found is not node:
            found = copy.copy(found)
            found.ctx = node.ctx
        return found


def filled(template: str, nodes: Mapping[str, Any]) -> Any:
    """A template is our own text. What it is filled with stays a tree, so no bracket is missed."""
    return _Filled(nodes).visit(copy.deepcopy(_parsed(template).body[0]))


def name_node(name: str, context: Any = ast.Load) -> ast.Name:
    return ast.Name(name, context())


def head_of(node: Node) -> str:
    if isinstance(node, Call):
        return node.function.split("::")[-1]
    return node.operator if isinstance(node, Operation) else ""


def unbracketed(node: Node) -> Any:
    while head_of(node) == "(" or (head_of(node) == "{" and len(node.operands) == 1):  # type: ignore[union-attr]
        node = node.operands[0]  # type: ignore[union-attr]
    return node


class Translator:
    def __init__(self, script: Sequence[Node], namespace: dict[str, Any]) -> None:
        self.script, self.top = script, Scope(namespace)
        self.scope = self.top
        targets = [x for node in script for x in targets_in(node, in_functions=True)]
        self.changed_in_place = {root_of(x) for x in targets if not isinstance(x, Name | Text)}
        called = {name.replace(".", "_") for node in script for name in functions_in(node)}
        self.spellings = Spellings(called & namespace.keys())
        self.checks: list[Any] = namespace.setdefault("_checks", [])
        self.packages: list[str] = []  # the latest first
        self.has_lmer_tests: dict[str, bool] = {}  # by formula: whether lmerTest made the fit
        self.attached: dict[str, str] = {}  # columns, and the frames that they came from
        self.files: set[str] = set()  # that are read
        self.from_plotnine: set[str] = set()
        self.unrepeatable: set[str] = set()  # variables that owe something to draws with no seed
        self.labels: set[Any] = set()  # of factors whose single elements have become plain text
        self.since_fits: dict[int, tuple[Any, set[str]]] = {}  # each fit, and what was set after it
        self.waiting = Waiting()
        self.start()

    def start(self, plain_looks: bool = False) -> None:
        """Of a top-level statement."""
        self.plain_looks = plain_looks
        self.scope, self.block = self.top, list[ast.stmt]()
        self.pending: list[Callable[[], None]] = []
        self.masks: list[Mask] = []
        self.grouped: Any = None  # the rule for a summary inside a grouped verb
        self.plot_data: Code | None = None
        self.varies, self.can_emit, self.depth = False, True, 0
        self.calling = ""
        self.preamble: list[ast.stmt] = []  # the reading of data sets
        self.formula_data: Node | None = None  # inside with()
        self.as_data = False  # whether a list is an argument, and so need not hold arrays
        self.is_shown = False  # whether the value is only to be looked at
        self.notes: list[str] = []
        self.writes = self.adds = self.has_looks = False

    def drop(self, looks: Sequence[str]) -> None:
        """Arguments that change only how something looks."""
        self.notes += looks

    def writing(self, code: Code) -> Code:
        """A call that writes a file, and so must never be evaluated here."""

        def refuse() -> None:
            raise Left("a file is written inside a loop, a function or another call")

        if self.varies or self.depth:
            refuse()
        self.writes = True
        unrun = Code(code.node, refuse)
        unrun.is_effect = True
        return unrun

    def reads(self, path: str) -> None:
        self.waiting.check_file(path)
        if "://" in path:
            raise Left(f"{path} is on the web. Save it beside the lesson, and read it from there")
        if not Path(path).expanduser().is_file():
            raise Left(f"there is no file {path} beside the lesson")
        self.files.add(path)

    def takes_elements_of(self, code: Code) -> None:
        """One element of a factor is a factor in R, and only its label in Python."""
        columns = [x for _, x in code.sample.items()] if code.form == "frame" else [code.sample]
        for column in (x for x in columns if str(getattr(x, "dtype", "")) == "category"):
            self.labels.update(column.dtype.categories)

    def refuse_labels(self, node: Node) -> None:
        """For a function that would tell such a label from the factor that it was."""
        code = self(node)
        is_surely_text = head_of(node) in _GIVE_TEXT or code.literal is not None
        is_text = self.labels and not is_surely_text and code.type == "text"
        if is_text and self.labels.issuperset(np.ravel(code.sample).tolist()):
            raise Left(f"{self.calling}() may be given single elements of a factor")

    def called_by(self, node: Node) -> set[str]:
        """Its functions, with those that the lesson's own call."""
        own = self.top.functions
        found = functions_in(node) | (self.mentions(node) & own.keys())
        while True:
            inner = {x for name in found & own.keys() for x in functions_in(own[name].node)}
            if inner <= found:
                return found
            found |= inner

    def may_draw(self, node: Node) -> bool:
        return bool(self.called_by(node) & DRAWS)

    def knows(self, function: str) -> bool:
        with suppress(Left):
            return function in STATEMENTS or bool(self.rule_for(function))
        return False

    @contextmanager
    def setting(self, **changes: Any) -> Iterator[None]:
        before = {name: getattr(self, name) for name in changes}
        vars(self).update(changes)
        try:
            yield
        finally:
            vars(self).update(before)

    # Python's expressions.

    def code_of(self, given: Any) -> Code:
        return given if isinstance(given, Code) else Code(literal_node(given), lambda: given)

    def evaluate(self, node: Any, scope: Scope, **extra: Any) -> Any:
        tree = finished(ast.Expression(node), self.checks)
        return eval(compile(tree, "<lesson>", "eval"), scope.visible() | extra)

    def built(self, build: Callable[..., Any], parts: Sequence[Any]) -> Code:
        """From a function of the parts' nodes. Its value comes from theirs, each found once."""
        codes, scope = [self.code_of(part) for part in parts], self.scope
        self.flush()

        def compute() -> Any:
            values = {f"_{j}": code.sample for j, code in enumerate(codes)}
            return self.evaluate(build(*map(name_node, values)), scope, **values)

        return Code(build(*(code.node for code in codes)), compute, self.varies)

    def closed(self, node: Any) -> Code:
        """An expression that binds names of its own, and so is evaluated whole."""
        self.flush()
        scope = self.scope
        return Code(node, lambda: self.evaluate(node, scope), self.varies)

    def _once_each(self, template: str, parts: dict[str, Any]) -> dict[str, Any]:
        """What draws random numbers must not be written twice, and what is long had better not."""
        used = [x.id for x in ast.walk(_parsed(template)) if isinstance(x, ast.Name)]
        for name, part in parts.items():
            is_repeated = used.count(name) > 1 and isinstance(part, Code)
            if is_repeated and (draws_in(part) or (self.can_emit and len(part.text) > _LONG)):
                parts[name] = self.named(part, "values")
        return {name: part for name, part in parts.items() if name in used}

    def py(self, template: str, /, **parts: Any) -> Code:
        parts = self._once_each(template, parts)

        def build(*nodes: Any) -> Any:
            return filled(template, dict(zip(parts, nodes, strict=True))).value

        return self.built(build, list(parts.values()))

    def call(self, function: str | Code, /, *unnamed: Any, **named: Any) -> Code:
        """A keyword that is no identifier goes in a dict."""

        def build(head: Any, *nodes: Any) -> ast.Call:
            keywords = [
                ast.keyword(k, x)
                if is_identifier(k)
                else ast.keyword(None, ast.Dict([literal_node(k)], [x]))
                for k, x in zip(named, nodes[len(unnamed) :], strict=True)
            ]
            return ast.Call(head, list(nodes[: len(unnamed)]), keywords)

        head = self.py(function) if isinstance(function, str) else function
        return self.built(build, [head, *unnamed, *named.values()])

    def method(self, owner: Code, name: str, /, *unnamed: Any, **named: Any) -> Code:
        return self.call(self.py(f"x.{name}", x=owner), *unnamed, **named)

    def listed(self, items: Sequence[Any]) -> Code:
        return self.built(lambda *nodes: ast.List(list(nodes), ast.Load()), items)

    def mapping(self, items: Mapping[Any, Any]) -> Code:
        keys: list[Any] = list(map(literal_node, items))
        return self.built(lambda *nodes: ast.Dict(keys, list(nodes)), list(items.values()))

    # Python's statements. They are run only when something later needs their values.

    def flush(self) -> None:
        while self.pending:
            self.pending.pop(0)()

    def emit(self, statement: ast.stmt) -> None:
        if not self.can_emit:
            raise NeedsStatement(
                "this needs a statement of its own: give the inner part a name first"
            )
        self.block.append(statement)

    def bind(self, name: str, code: Code, scope: Scope | None = None) -> None:
        """To a name in Python."""
        values = (scope or self.scope).values
        self.emit(ast.Assign([name_node(name, ast.Store)], code.node))
        self.pending.append(lambda: values.update({name: code.sample}))

    def named(self, code: Code, stem: str) -> Code:
        """The same under a name, if it has none."""
        if isinstance(code.node, ast.Name | ast.Constant):
            return code
        name = self.spellings.unused(stem)
        while name in self.scope.visible():
            name += "_"
        self.spellings.taken.add(name)
        self.bind(name, code)
        return self.local(name).like(code)

    def do(self, template: str, /, changes: Code | None = None, **parts: Any) -> None:
        """A statement. It `changes` some variable in place, which the trial first copies."""
        nodes = {k: self.code_of(x).node for k, x in self._once_each(template, parts).items()}
        statement, scope = filled(template, nodes), self.scope
        self.emit(statement)
        if changes is not None:
            self.pending.append(lambda: self._change(statement, changes.node.id, scope))

    def _change(self, statement: ast.stmt, name: str, scope: Scope) -> None:
        owner = next(each for each in scope.chain if name in each.values)
        visible = scope.visible() | {name: copy.deepcopy(owner.values[name])}
        exec(
            compile(finished(ast.Module([statement], []), self.checks), "<lesson>", "exec"), visible
        )
        owner.values[name] = visible[name]

    def require(self, template: str, /, **parts: Any) -> bool:
        """Whether a condition holds. If so it is checked in every later pass too."""
        condition = self.py(template, **parts)
        if not condition.sample:
            return False
        if self.varies and self.can_emit:
            check = filled(
                "assert x, 'a length, position or setting is not as in the first pass'",
                {"x": condition.node},
            )
            check.is_hidden = True
            self.block.append(check)
        return self.can_emit or not self.varies

    # R's names.

    def local(self, name: str) -> Code:
        self.flush()
        value = next(x.values[name] for x in self.scope.chain if name in x.values)
        return Code(name_node(name), lambda: value, self.varies)

    def owner_of(self, name: str) -> Scope | None:
        self.flush()
        return next((x for x in self.scope.chain if x.names.get(name) in x.values), None)

    def function_named(self, name: str) -> Any:
        """The user's own, if there is one."""
        found = next((x.functions[name] for x in self.scope.chain if name in x.functions), None)
        if found is None or found.scope is self.top:
            self.waiting.check_function(name)
        return found

    def column(self, name: str) -> Code | None:
        return next(filter(None, (mask(name) for mask in self.masks[::-1])), None)

    def variable(self, name: str, in_part: bool = False) -> Code:
        """`in_part` is for one who takes only some columns, and checks them."""
        if column := self.column(name):
            return column
        owner = self.owner_of(name)
        if owner in (None, self.top):
            self.waiting.check_variable(name, in_part)
        if owner is None:
            if name in _BUILT_IN:
                return self.py(_BUILT_IN[name])
            return RULES["(unknown name)"](self, name)
        if name in self.scope.assigned and owner is not self.scope:
            # Python cannot read an outer variable in a function that later assigns to its name.
            own = self.scope.names[name] = self.spellings[f"{name}_here"]
            self.scope.values[own] = owner.values[owner.names[name]]
            self.scope.prelude.append(
                filled("x = y", {"x": name_node(own), "y": name_node(owner.names[name])})
            )
            owner = self.scope
        code = self.local(owner.names[name])
        code.groups = owner.groups.get(name, ())
        return code

    def rule_for(self, function: str) -> Any:
        """By the order of the packages. None if the function is not known."""
        given, _, name = function.rpartition("::")
        for package in [given] if given else self.packages:
            if found := RULES.get(f"{package}::{name}"):
                return found
            if name in MASKED.get(package, "").split():
                raise Left(f"{name}() here is that of {package}, which is not ported")
        brought = (RULES[key] for key in RULES if given and key.endswith(f"::{name}"))
        return RULES.get(name) or RULES["(by signature)"](name) or next(brought, None)

    # R's expressions.

    def __call__(self, node: Node) -> Code:
        match node:
            case Name(name):
                return self.variable(name)
            case Number(number):
                return self.code_of(
                    int(number) if number % 1 == 0 and number < _MOST_EXACT else number
                )
            case Text(words):
                return self.code_of(words)
            case Verbatim(word) if word:
                return self.code_of(_CONSTANTS.get(word, np.nan))
            case Sum((*first, last), (*signs, sign)):
                left = Sum(tuple(first), tuple(signs)) if signs else first[0]
                return self(Operation(sign, (left, last)))
            case Operation(operator, operands):
                return self._called(operator, [("", x) for x in operands])
            case Call():
                return self._called(node.function, pairs_of(node))
        raise Left("an argument is empty")

    def _called(self, function: str, given: Dots) -> Code:
        name = function.split("::")[-1]
        looks_across = name not in ELEMENTWISE or name == "as.factor"
        if self.grouped and self.may_draw(Call(function, (), ())):
            raise Left("R draws group by group. Draw in a step of its own, without groups")
        if self.grouped and name == "%in%" and any(map(self.column, self.mentions(given[1][1]))):
            raise Left("%in% looks in a column within groups")
        if self.grouped and looks_across and (found := self.grouped(name, given)):
            return found
        if own := self.function_named(function):
            return own.called(self, given)
        if self.owner_of(function) and inspect.isroutine(self.variable(function).sample):
            return RULES["()"](self, Name(function), given)
        if name in ("levels", "nlevels", "table") and given:
            self.refuse_labels(given[0][1])
        if name in DRAWS:
            self.waiting.check_stream()
        found = self.rule_for(function)
        if found is None:
            raise Left(f"{name}() is not known. {substitute_for(name.replace('.', '_'))}".strip())
        with self.setting(calling=name):
            return apply_rule(self, found, given)

    def as_array(self, code: Code) -> Code:
        """A list of single values, as the array that R's vector is."""
        if isinstance(code.node, ast.List | ast.ListComp) and code.type in (
            "number",
            "logical",
            "text",
        ):
            return self.py("np.array(x)", x=code)
        is_written_as_data = isinstance(code.node, ast.Constant | ast.BinOp | ast.Compare)
        if not is_written_as_data and code.form == "list" and code.type:
            return self.py("np.array(x)", x=code)
        return code

    def vector(self, node: Node) -> Code:
        return self.as_array(self(node))

    def constant(self, node: Node) -> Any:
        """A value that decides how a statement is written."""
        return self.fixed(self(node))

    def fixed(self, code: Code) -> Any:
        """Its value, which the Python will have written out, and so must be the same each time."""
        value = code.sample.tolist() if hasattr(code.sample, "tolist") else code.sample
        is_written = isinstance(code.node, ast.Constant) or code.literal is not None
        may_vary = self.varies and not is_written
        if may_vary and not self.require("np.array_equal(x, y)", x=code, y=value):
            raise Left("a setting that must be written out may change from pass to pass")
        return value

    def plain(self, code: Code) -> Code:
        """Without the labels by which pandas would line it up."""
        if not code.is_pandas:
            return code
        keeps_type = code.type == "factor" or code.is_nullable
        return self.py("x.array" if keeps_type else "x.to_numpy()", x=code)

    def by_position(self, codes: Sequence[Code], rows: Code | None = None) -> list[Code]:
        """Vectors that will meet the first of them, or a frame's `rows`, by position."""
        if len(codes) < 2 and rows is None:
            return list(codes)
        found = []
        for code in codes:
            if code.form == "series" and rows is not None:
                is_own = code.rows is not None and code.rows in (rows.rows, rows.text)
                is_same = not self.varies and code.value.index.equals(rows.value.index)
                code = code if is_own or is_same else self.plain(code)
            rows = code if rows is None and code.form == "series" else rows
            found.append(code)
        return found

    # R's statements.

    def statement(self, node: Node, ending: Ending | None) -> None:
        """With no `ending`, its value is not wanted."""
        if isinstance(node, Verbatim) and node.text.startswith("#"):
            self.block.append(comment(node.text))
        elif head_of(node) in STATEMENTS and not self.function_named(head_of(node)):
            with self.setting(calling=head_of(node)):
                STATEMENTS[head_of(node)](self, node, ending)
        else:
            self.finish(self(node), ending)

    def finish(self, code: Code, ending: Ending | None) -> None:
        if ending and not code.is_effect:
            ending(code)
        elif any(isinstance(x, ast.Call) for x in ast.walk(code.node)):
            self.emit(ast.Expr(code.node))

    def body(self, node: Node, ending: Ending | None) -> list[ast.stmt]:
        """An indented block."""
        with self.setting(block=[], depth=self.depth + 1, can_emit=True):
            self.statement(node, ending)
            is_empty = all(hasattr(x, "comment") or hasattr(x, "is_hidden") for x in self.block)
            return [*self.block, ast.Pass()] if is_empty else self.block

    def mentions(self, node: Node) -> set[str]:
        return set(names_in(node))


def comment(text: str) -> ast.stmt:
    """Python's trees have no comments, so one is a `pass` until the text is made."""
    statement: Any = ast.Pass()
    statement.comment = text
    return statement
