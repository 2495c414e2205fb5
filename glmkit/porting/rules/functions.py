"""The lesson's own functions. Each is ported when it is called, from its arguments' values."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from glmkit.formulas.syntax import NO_SUBSCRIPT, Call, Name, Node, walk
from glmkit.porting.code import Code, Left, finished
from glmkit.porting.names import ASSIGNMENTS, root_of, targets_in, word_of
from glmkit.porting.registry import STATEMENTS, Dots, call_of, matched, rule
from glmkit.porting.translator import Scope, Translator, filled, head_of, name_node, unbracketed


def _arguments(names: Sequence[str], defaults: Sequence[Any] = ()) -> ast.arguments:
    return ast.arguments([], [ast.arg(name) for name in names], None, [], [], None, list(defaults))


def _text(definition: Any) -> str:
    return ast.unparse(finished(ast.Module(definition.body, [])))


@dataclass(eq=False)
class Function:
    name: str  # in Python
    node: Any
    scope: Scope
    written: list[Any] = field(
        default_factory=list
    )  # one definition, unless types make them differ
    tried: list[Any] = field(default_factory=list)  # one for each call that was ported
    is_open: bool = False
    failure: Left | None = None

    @property
    def formals(self) -> dict[str, Node]:
        return dict(zip(self.node.names[:-1], self.node.operands, strict=False))

    def _defaults(self, t: Translator, given: dict[str, Code]) -> list[Any]:
        """Python's defaults. One that R works out inside the function is None until it does."""
        found: list[Any] = []
        changed = {root_of(x) for x in targets_in(self.node.operands[-1])}
        for name, default in self.formals.items():
            if default == NO_SUBSCRIPT:
                found += [ast.Constant(None)] if found else []
                continue
            if t.mentions(default) & changed:
                raise Left(f"the default of {name} depends on what the function changes")
            code, own = t.vector(default), t.scope.names[name]
            is_fixed = isinstance(code.node, ast.Constant | ast.UnaryOp) and not t.mentions(
                default
            ) - {"T", "F"}
            found.append(code.node if is_fixed else ast.Constant(None))
            if not is_fixed:
                t.block.append(
                    filled("if x is None:\n    x = y", {"x": name_node(own), "y": code.node})
                )
            if name not in given:
                t.scope.values[own] = code.sample
        return found

    def _definition(self, t: Translator, given: dict[str, Code]) -> Any:
        body, names = self.node.operands[-1], {name: t.spellings[name] for name in self.formals}
        values = {names[name]: code.sample for name, code in given.items()}
        scope = Scope(
            values, self.scope, dict(names), groups={k: x.groups for k, x in given.items()}
        )
        outer = {root_of(x) for x in targets_in(self.node)}
        scope.assigned = {root_of(x) for x in targets_in(body)} - outer
        changed = {root_of(x) for x in targets_in(body) if not isinstance(x, Name)}
        fresh = {"scope": scope, "block": [], "pending": [], "masks": [], "grouped": None}
        with t.setting(**fresh, varies=True, can_emit=True, plot_data=None):
            defaults = self._defaults(t, given)
            for name in sorted(changed):  # R changes a copy of its own
                has_value = name in names or t.owner_of(name)
                if has_value and not t.variable(name).is_scalar:
                    t.bind(scope.names[name], t.py("x.copy()", x=t.variable(name)))
            lines = t.body(body, lambda code: t.emit(ast.Return(_returned(t, code).node)))
            prelude = {ast.dump(x): x for x in scope.prelude}.values()
            lines = [*prelude, *t.block, *lines]
        definition = filled("def f(): pass", {})
        definition.args, definition.body = _arguments(list(names.values()), defaults), lines
        return definition

    def ported_for(self, t: Translator, given: dict[str, Code]) -> Code:
        """The function, as it is written for arguments like these."""
        if self.is_open or "..." in self.formals:
            raise Left(
                f"{self.name}() calls itself" if self.is_open else f"{self.name}() takes ..."
            )
        self.is_open = True
        try:
            definition = self._definition(t, given)
        except Exception as error:
            self.failure = (
                error if isinstance(error, Left) else Left(f"{type(error).__name__}: {error}")
            )
            raise
        finally:
            self.is_open = False
        same = next((x for x in self.written if _text(x) == _text(definition)), None)
        if same is None:
            definition.name = (
                t.spellings[f"{self.name}_{len(self.written) + 1}"] if self.written else self.name
            )
            self.written.append(same := definition)
        own = filled("def f(): pass", {})
        own.name, own.args, own.body = (
            f"_{self.name}_{id(definition)}",
            definition.args,
            definition.body,
        )
        self.tried.append(own)
        visible = self.scope.values if self.scope is t.top else self.scope.visible()
        exec(compile(finished(ast.Module([own], []), t.checks), "<lesson>", "exec"), visible)
        function = self.scope.values[own.name] = visible[own.name]
        node: Any = name_node(same.name)
        node.tried = name_node(own.name)
        return Code(node, lambda: function)

    def _in_their_places(self, given: Dots, found: dict[str, Node]) -> list[str]:
        """The first arguments, as far as R gives them unnamed and in the order of the formals."""
        names = []
        for formal, (name, node) in zip(self.formals, given, strict=False):
            if name or found.get(formal.replace(".", "_")) is not node:
                break
            names.append(formal)
        return names

    def called(self, t: Translator, given: Dots) -> Code:
        spelled = {name.replace(".", "_"): name for name in self.formals}
        found, rest = matched(given, list(spelled))
        if rest:
            raise Left(f"{self.name}() is given an argument that it does not have")
        if any(
            isinstance(x, Name) and not t.owner_of(x.name) and t.function_named(x.name)
            for x in found.values()
        ):
            raise Left("a function is passed to one of the lesson's own")
        codes = {spelled[name]: t.vector(node) for name, node in found.items()}
        unnamed = self._in_their_places(given, found)
        keywords = {t.spellings[name]: code for name, code in codes.items() if name not in unnamed}
        return t.call(self.ported_for(t, codes), *(codes[name] for name in unnamed), **keywords)


def _returned(t: Translator, code: Code) -> Code:
    is_vector = isinstance(code.node, ast.List) and code.type in ("number", "logical")
    return t.as_array(code) if is_vector else code


def define(t: Translator, name: str, node: Node) -> Function:
    function = t.scope.functions[name] = Function(t.spellings[name], node, t.scope)
    t.scope.names.pop(name, None)
    if t.scope is t.top:
        t.waiting.renew(name)
    place: Any = ast.Pass()
    place.function = function
    place.definitions = lambda is_tried: function.tried if is_tried else function.written
    t.emit(place)
    return function


def within(t: Translator, samples: dict[str, Any], translate: Callable[[], Code]) -> Code:
    """The body of a lambda or a comprehension, with a sample for each of its R variables."""
    names = {name: t.spellings[name] for name in samples}
    scope = Scope({names[name]: value for name, value in samples.items()}, t.scope, names)
    masks = [lambda name, mask=mask: None if name in names else mask(name) for mask in t.masks]
    t.flush()
    with t.setting(scope=scope, masks=masks, varies=True, can_emit=False):
        return _returned(t, translate())


def lambda_of(t: Translator, names: Sequence[str], body: Code) -> Code:
    return t.closed(ast.Lambda(_arguments(names), body.node))


def _is_one_expression(node: Node) -> bool:
    statements = (set(STATEMENTS) | set(ASSIGNMENTS)) - {"(", "if"}
    return not any(head_of(part) in statements for part in walk(unbracketed(node)))


def applied(
    t: Translator, function: Any, count: int, extra: Dots, stem: str = "x"
) -> tuple[list[str], Node]:
    """Names for some arguments, and R's syntax for a function of them and of the `extra` ones."""
    function = unbracketed(function)
    if head_of(function) == "~" and len(function.operands) == 1:  # purrr's short form
        body = function.operands[0]
        function = Call(
            "function", (NO_SUBSCRIPT, body), (".x" if ".x" in t.mentions(body) else ".", "")
        )
    if head_of(function) == "function":
        body = unbracketed(function.operands[-1])
        body = body.operands[0] if head_of(body) == "return" else body
        if len(function.names) == count + 1 and not extra and _is_one_expression(body):
            return list(function.names[:-1]), body
        name = t.spellings.unused(f"of_{function.names[0]}")
        define(t, name, function)
        function = Name(name)
    name = word_of(function)
    if not name:
        raise Left("the function to apply is worked out")
    taken = {part for _, node in extra for part in t.mentions(node)}
    names = [
        x for x in (stem, "y", "z", "u", "v", "w") if x not in taken and not t.function_named(x)
    ][:count]
    return names, call_of(name, [*(("", Name(x)) for x in names), *extra])


def callback(t: Translator, function: Node, samples: Sequence[Any], extra: Dots = ()) -> Code:  # type: ignore[assignment]
    """A Python function of arguments like the samples."""
    names, body = applied(t, function, len(samples), list(extra))
    code = within(t, dict(zip(names, samples, strict=True)), lambda: t(body))
    spelled = [t.spellings[name] for name in names]
    call = code.node
    if (
        isinstance(call, ast.Call)
        and not call.keywords
        and [getattr(x, "id", "") for x in call.args] == spelled
    ):
        return t.closed(call.func)
    return lambda_of(t, spelled, code)


@rule("()")
def _of_a_family(t: Translator, function: Node, dots: Dots) -> Code:
    """As in family(m)$linkinv(eta)."""
    code = t(function)
    if not inspect.isroutine(code.sample) or any(name for name, _ in dots):
        raise Left("the function to call is worked out")
    return t.call(code, *(t.vector(node) for _, node in dots))


@rule("function")
def _anonymous(t: Translator, dots: Dots) -> Code:
    raise Left("a function is used as a value where its arguments are not known")
