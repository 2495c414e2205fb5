"""Blocks, branches and loops. A loop is ported from its first pass, and checked in all."""

from __future__ import annotations

import ast
import copy
from contextlib import suppress
from typing import Any

from glmkit.formulas.syntax import Node, Verbatim
from glmkit.porting.code import Code, Left
from glmkit.porting.names import root_of, targets_in
from glmkit.porting.registry import Dots, Raw, call_of, pairs_of, rule, statement_rule
from glmkit.porting.rules.indexing import flattened, shifted, whole
from glmkit.porting.translator import Ending, Translator, head_of, name_node, unbracketed


@statement_rule("{")
def _block(t: Translator, node: Any, ending: Ending | None) -> None:
    code = [x for x in node.operands if not (isinstance(x, Verbatim) and x.text.startswith("#"))]
    for each in node.operands:
        t.statement(each, ending if code and each is code[-1] else None)


@rule("{")
def _block_as_value(t: Translator, dots: Dots) -> Code:
    *first, last = (x for _, x in dots if not (isinstance(x, Verbatim) and x.text.startswith("#")))
    if any(t.owner_of(root_of(target)) for each in first for target in targets_in(each)):
        raise Left("a block inside an expression changes a variable")
    for each in first:
        t.statement(each, None)
    return t(last)


def _test(t: Translator, node: Node) -> Code:
    code = t(node)
    if not t.varies and code.has_gaps:
        raise Left("the condition is NA, at which R stops")
    return code if code.is_scalar else t.py("np.asarray(x).item()", x=code)


def _not_taken(t: Translator, node: Node, ending: Ending | None) -> list[ast.stmt]:
    """It is ported on the present values, and changes none of them."""
    t.flush()
    before = dict(t.scope.values)
    with t.setting(pending=[], varies=True, waiting=copy.deepcopy(t.waiting)):
        lines = t.body(node, ending)
        with suppress(Exception):  # it may fail on these values, for which it was not meant
            t.flush()
    t.scope.values.update(before)
    return lines


@statement_rule("if")
def _if(t: Translator, node: Any, ending: Ending | None) -> None:
    test, *branches = node.operands
    code = _test(t, test)
    taken = 0 if code.sample else 1
    lines: list[list[ast.stmt]] = [[], []]
    for j in sorted(range(len(branches)), key=lambda j: j == taken):
        lines[j] = t.body(branches[j], ending) if j == taken else _not_taken(t, branches[j], ending)
    t.emit(ast.If(code.node, lines[0], lines[1]))


@rule("if")
def _if_as_value(t: Translator, test: Node, yes: Node, no: Node) -> Code:
    code = _test(t, test)
    with t.setting(can_emit=False):
        first, second = t(unbracketed(yes)), t(unbracketed(no))
    chosen = first if code.sample else second
    return Code(ast.IfExp(code.node, first.node, second.node), lambda: chosen.sample, t.varies)


def elements(t: Translator, node: Node) -> Code:
    """What a loop runs over."""
    node = unbracketed(node)
    if head_of(node) == ":":
        low, high = (t(end) for end in node.operands)
        # 1:0 runs backward in R.
        if low.always(lambda x: x % 1 == 0) and t.require("a <= b", a=low, b=high):
            return t.py("range(a, b)", a=whole(t, low), b=shifted(t, whole(t, high), 1))
    code = t(node)
    if code.type == "factor":
        t.takes_elements_of(code)
    if code.form == "dict":
        return t.py("x.values()", x=code)
    if code.form == "frame":
        return t.py("[x[name] for name in x]", x=code)
    return t.listed([code]) if code.is_scalar else flattened(t, code)


def first_of(over: Code) -> Any:
    for item in over.sample:
        return item
    raise Left("a loop has no pass from which to learn its types")


def _loop_body(t: Translator, node: Node) -> list[ast.stmt]:
    with t.setting(varies=True):
        return t.body(node, None)


@statement_rule("for")
def _for(t: Translator, node: Any, ending: Ending | None) -> None:
    variable, given, body = node.operands
    over = elements(t, given)
    if root_of(given) in map(root_of, targets_in(body)) and hasattr(over.sample, "copy"):
        over = t.py("x.copy()", x=over)  # R runs over the values as they were
    name = t.scope.names.setdefault(variable.name, t.spellings[variable.name])
    t.flush()
    t.scope.values[name] = first_of(over)
    t.waiting.renew(variable.name) if t.scope is t.top else None
    t.emit(ast.For(name_node(name, ast.Store), over.node, _loop_body(t, body), []))


@statement_rule("while repeat")
def _while(t: Translator, node: Any, ending: Ending | None) -> None:
    with t.setting(varies=True, can_emit=False):
        test = _test(t, node.operands[0]) if node.function == "while" else t.code_of(True)
    t.emit(ast.While(test.node, _loop_body(t, node.operands[-1]), []))


@statement_rule("break next")
def _jump(t: Translator, node: Any, ending: Ending | None) -> None:
    t.emit(ast.Break() if node.function == "break" else ast.Continue())


@statement_rule("return")
def _return(t: Translator, node: Any, ending: Ending | None) -> None:
    code = t(node.operands[0]) if node.operands else t.code_of(None)
    is_vector = isinstance(code.node, ast.List) and code.type in ("number", "logical")
    t.emit(ast.Return((t.as_array(code) if is_vector else code).node))


@statement_rule("stop")
def _stop(t: Translator, node: Any, ending: Ending | None) -> None:
    words = t(call_of("paste0", [pair for pair in pairs_of(node) if pair[0] != "call."]))
    t.emit(ast.Raise(t.call("ValueError", words).node, None))


@statement_rule("stopifnot")
def _assert(t: Translator, node: Any, ending: Ending | None) -> None:
    for each in node.operands:
        t.emit(ast.Assert(t.py("np.all(x)", x=t(each)).node, None))


@statement_rule("suppressWarnings suppressMessages suppressPackageStartupMessages invisible")
def _quietly(t: Translator, node: Any, ending: Ending | None) -> None:
    is_hidden = t.calling == "invisible" and t.scope is t.top
    if node.operands:
        t.statement(node.operands[0], None if is_hidden else ending)


@rule("suppressWarnings suppressMessages invisible identity I", elementwise=True)
def _same(t: Translator, x: Raw) -> Code:
    return x


@rule("switch")
def _switch(t: Translator, EXPR: Raw, dots: Dots) -> Code:
    if EXPR.type != "text" or not all(name for name, _ in dots):
        raise Left("switch() is ported only among named choices")
    with t.setting(can_emit=False):
        choices = {name: t(node) for name, node in dots}
    *others, (_, last) = choices.items()
    node = last.node
    for name, code in reversed(others):
        node = ast.IfExp(t.py("x == k", x=EXPR, k=name).node, code.node, node)
    if not EXPR.always(choices.__contains__):
        raise Left("switch() has no choice for its value")
    return Code(node, lambda: choices[EXPR.sample].sample, t.varies)
