"""Arithmetic, comparisons, logic and pipes."""

from __future__ import annotations

import ast
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.formulas.syntax import Call, Name, Node, Number, Operation, Sum, Text, walk
from glmkit.porting.code import Code, Left
from glmkit.porting.registry import Raw, call_of, pairs_of, rule
from glmkit.porting.translator import Translator, head_of, unbracketed

_IN_PYTHON = {"^": "**", "%%": "%", "%/%": "//"}
_COMPARISONS = ("==", "!=", "<", ">", "<=", ">=")
_MOST_WHOLE = 2.0**62
_VECTORS = ("array", "series", "extension")


def as_number(t: Translator, x: Code) -> Code:
    """TRUE counts as 1."""
    if x.type != "logical":
        return x
    if x.is_scalar:
        return t.py("int(x)", x=x)
    return t.py("x.astype(float)" if x.is_nullable else "x.astype(int)", x=x).like(x)


def _with_matrix(t: Translator, matrix: Code, other: Code) -> Code:
    """A vector runs down the columns, and another matrix meets it cell by cell."""
    if other.is_2d:
        is_alike = (
            other.is_pandas
            and matrix.is_pandas
            and all(map(np.array_equal, matrix.value.axes, other.value.axes))
        )
        return other if is_alike and not t.varies else t.plain(other)
    if matrix.form == "matrix" and len(other.value) != matrix.value.shape[1]:
        return t.plain(other)
    if other.always(lambda value: len(value) == len(matrix.sample)):
        return (
            t.plain(other) if matrix.form == "matrix" else t.py("np.asarray(x)[:, None]", x=other)
        )
    return t.py("np.resize(x, m.shape[::-1]).T", x=other, m=matrix)


def met(t: Translator, a: Code, b: Code) -> tuple[Code, Code]:
    """Two operands as R has them meet: by position, with the shorter recycled."""
    if a.is_scalar or b.is_scalar:
        return a, b
    sizes = np.size(a.value), np.size(b.value)
    if min(sizes) == 1 < max(sizes):
        a, b = (
            t.py("np.asarray(x).item()", x=x) if n == 1 else x
            for x, n in zip((a, b), sizes, strict=True)
        )
    elif a.is_2d:
        b = _with_matrix(t, a, b)
    elif b.is_2d:
        a = _with_matrix(t, b, a)
    elif a.form in _VECTORS and b.form in _VECTORS and sizes[0] != sizes[1]:
        short, long = (a, b) if sizes[0] < sizes[1] else (b, a)
        stretched = t.py("np.resize(x, len(y))", x=short, y=long)
        a, b = (stretched, b) if short is a else (a, stretched)
    elif a.rows and not b.rows:  # a column has no names in R, so those of the other are kept
        b, a = t.by_position([b, a])
    else:
        a, b = t.by_position([a, b])
    return a, b


def _joined(t: Translator, operator: str, a: Code, b: Code) -> Code:
    return t.py(f"a {operator} b", a=a, b=b).like(a if a.rows else b)


def _in_doubles(t: Translator, operator: str, a: Code, b: Code) -> Code:
    """Python's own numbers raise or turn complex where R's give Inf or NaN; NumPy's overflow."""
    if (
        operator == "**"
        and a.is_whole
        and b.is_whole
        and not b.always(lambda x: np.all(np.asarray(x) >= 0))
    ):
        return t.code_of(float(a.literal)) if a.literal is not None else t.py("x * 1.0", x=a)
    if a.is_scalar and b.is_scalar:
        is_undefined = (operator in "/%//" and b.sample == 0) or (
            operator == "**" and a.sample < 0 and b.sample % 1
        )
        if is_undefined:
            return t.py("np.float64(x)", x=a)
    if operator in ("%", "//") and a.is_whole and not b.always(np.all):
        return t.py("x * 1.0", x=a)
    if operator in ("*", "**") and a.is_whole and b.is_whole:
        largest = [float(np.abs(np.asarray(x.sample)).max(initial=0)) for x in (a, b)]
        reach = np.multiply(*largest) if operator == "*" else np.power(*largest)
        if reach > _MOST_WHOLE:
            return t.py("x * 1.0", x=a)
    return a


def _arithmetic(sign: str, t: Translator, e1: Node, e2: Node | None = None) -> Code:
    a = t(e1)
    if e2 is None:
        a = as_number(t, t.as_array(a))
        return t.py(f"{sign}x", x=a).like(a)
    if sign == "+" and (plot := t.rule_for("(added to a plot)")(t, e1, a, e2)):
        return plot
    a, b = met(t, t.as_array(a), t.vector(e2))
    if {a.type, b.type} & {"text", "factor"} or {a.form, b.form} & {"null", "list", "dict"}:
        raise Left(f"{sign} is given something other than numbers")
    if (a.type == b.type == "logical") or a.is_nullable:
        a = as_number(t, a)
    b = as_number(t, b) if b.is_nullable else b
    operator = _IN_PYTHON.get(sign, sign)
    return _joined(t, operator, _in_doubles(t, operator, a, b), b)


for _sign in ("+", "-", "*", "/", "^", "%%", "%/%"):
    rule(_sign, elementwise=True)(partial(_arithmetic, _sign))


def _comparable(t: Translator, x: Code, other: Code) -> Code:
    """R compares a factor by its labels, and a number with text as text."""
    if x.type == "number" and other.type in ("text", "factor"):
        if x.literal is None:
            raise Left("a number is compared with text")
        return t.code_of(f"{x.literal:.15g}")
    if x.type == "text" and other.type == "number" and x.is_scalar and x.literal is not None:
        return t.code_of(float(x.literal))
    if x.type == "factor" and other.type in ("factor", "text") and not other.is_scalar:
        return t.py("x.astype(object)", x=x).like(x)
    return x


def _compare(sign: str, t: Translator, e1: Code, e2: Code, gaps_are_false: bool = False) -> Code:
    a = _comparable(t, e1, e2)
    a, b = met(t, a, _comparable(t, e2, e1 if a.type == e1.type or e1.type == "factor" else a))
    if sign not in ("==", "!=") and "text" in (a.type, b.type) and "factor" not in (a.type, b.type):
        raise Left("text is put in order, which depends on R's language")
    result = _joined(t, sign, a, b)
    sides = [] if gaps_are_false else [a, b]
    for single in (x for x in sides if x.is_scalar and t.varies):
        single.assume_no_gaps()
    gappy = [x for x in sides if not (x.is_scalar and t.varies) and x.has_gaps]
    if not gappy:
        return result
    if result.form not in _VECTORS:
        raise Left("a comparison gives NA")
    missing = (
        "x.isna()" if len(gappy) == 1 and gappy[0].form == "series" else "pd.isna(x) | pd.isna(y)"
    )
    series = "r" if result.form == "series" else "pd.Series(r)"
    return t.py(
        f"{series}.astype('boolean').mask({missing})", r=result, x=gappy[0], y=gappy[-1]
    ).like(result)


for _sign in _COMPARISONS:
    rule(_sign, elementwise=True)(partial(_compare, _sign))


def as_logical(t: Translator, x: Code) -> Code:
    if x.type == "number" and x.has_gaps:
        raise Left("a missing number is taken as TRUE or FALSE")
    return t.py("x != 0", x=x).like(x) if x.type == "number" else x


def _logic(sign: str, t: Translator, e1: Code, e2: Code) -> Code:
    a, b = met(t, as_logical(t, e1), as_logical(t, e2))
    return _joined(t, sign, a, b)


rule("&", elementwise=True)(partial(_logic, "&"))
rule("|", elementwise=True)(partial(_logic, "|"))


@rule("&& ||")
def _short_circuit(t: Translator, e1: Raw, e2: Raw) -> Code:
    return t.py("a and b" if t.calling == "&&" else "a or b", a=e1, b=e2)


@rule("!", elementwise=True)
def _not(t: Translator, x: Code) -> Code:
    if x.is_scalar:
        return t.py("not x", x=x)
    call: Any = x.node
    if isinstance(call, ast.Call) and getattr(call.func, "attr", "") == "isna" and not call.args:
        return t.closed(
            ast.Call(ast.Attribute(vars(call.func)["value"], "notna", ast.Load()), [], [])
        ).like(x)
    return t.py("~x", x=as_logical(t, x)).like(x)


def condition(t: Translator, node: Node) -> Code:
    """Where NA counts as FALSE, as in subset(), filter() and which()."""
    node = unbracketed(node)
    sign = head_of(node)
    if sign in ("&", "|"):
        return _logic(sign, t, *(condition(t, operand) for operand in node.operands))
    if sign in _COMPARISONS and sign != "!=":
        first, second = map(t.vector, node.operands)
        return _compare(sign, t, first, second, gaps_are_false=True)
    if sign == "!=" and isinstance(node.operands[1], Number | Text):
        first, second = map(t.vector, node.operands)
        if first.form == "series" and first.has_gaps:
            differs = _compare(sign, t, first, second, gaps_are_false=True)
            return t.py("a & x.notna()", a=differs, x=first).like(first)
    found = as_logical(t, t.vector(node))
    return t.py("x.fillna(False).astype(bool)", x=found).like(found) if found.is_nullable else found


@rule("%in% is.element", elementwise=True)
def _among(t: Translator, x: Code, table: Raw) -> Code:
    table = t.listed([table]) if table.is_scalar else table
    if x.type in ("factor", "text") and table.type == "number":
        table = t.py("[f'{v:.15g}' for v in x]", x=table)
    elif x.type == "number" and table.type in ("factor", "text"):
        raise Left("numbers are looked for among text")
    if table.has_gaps and x.has_gaps:  # NA is among them, but NumPy's equals nothing
        found = t.py("pd.Series(x).isin(y) | pd.isna(x)", x=x, y=table)
        return t.py("x.item()", x=found) if x.is_scalar else found.like(x)
    if x.is_scalar:
        return t.py("x in y" if table.form == "list" else "x in list(y)", x=x, y=table)
    return t.py("np.isin(x, y)" if x.form == "array" else "x.isin(y)", x=x, y=table).like(x)


@rule("(", elementwise=True)
def _brackets(t: Translator, x: Raw) -> Code:
    return x


@rule(":")
def _colon(t: Translator, from_: Code, to: Code) -> Code:
    if from_.type == "factor":
        raise Left("a:b of factors is ported only inside a formula")
    return t.call("seq", from_, to)


def piped(node: Any) -> Node:
    """The call that a pipe stands for."""
    left, right = node.operands
    mark = Name("_" if node.operator == "|>" else ".")
    if isinstance(right, Name):
        return Call(right.name, (left,), ("",))
    if head_of(right) == "$" and right.operands[0] == mark:
        return Operation("$", (left, right.operands[1]))
    if not isinstance(right, Call) or head_of(right) in ("{", "function"):
        raise Left("this pipe's right side is no call")
    pairs = [(name, left if x == mark else x) for name, x in pairs_of(right)]
    inner = (x for x in right.operands if x != mark and head_of(x) != "~")
    if any(part == mark for x in inner for part in walk(x)):
        if not isinstance(left, Name):
            raise Left("a pipe's dot stands inside an argument: give the left side a name")
        pairs = [
            (name, x if head_of(x) == "~" else substituted(x, {mark.name: left}))
            for name, x in pairs
        ]
    return call_of(right.function, pairs if mark in right.operands else [("", left), *pairs])


def substituted(node: Node, values: Mapping[str, Node]) -> Node:
    """With some variables replaced. The name after a $ is no variable."""
    if isinstance(node, Name):
        return values.get(node.name, node)
    if not isinstance(node, Call | Operation | Sum):
        return node
    changed = [substituted(x, values) for x in node.operands]
    return replace(
        node, operands=(changed[0], node.operands[1]) if head_of(node) == "$" else tuple(changed)
    )


@rule("%>% |>")
def _pipe(t: Translator, lhs: Node, rhs: Node) -> Code:
    inner = (x for x in getattr(rhs, "operands", ()) if x != Name(".") and head_of(x) != "~")
    if not isinstance(lhs, Name) and any("." in t.mentions(x) for x in inner):
        left = t(lhs)
        lhs = Name(t.named(left, "piped").text)
        t.scope.names[lhs.name], t.scope.groups[lhs.name] = lhs.name, left.groups
    return t(piped(Operation(t.calling, (lhs, rhs))))


@rule("%$%")
def _exposed(t: Translator, lhs: Node, rhs: Node) -> Code:
    return t(call_of("with", [("", lhs), ("", rhs)]))
