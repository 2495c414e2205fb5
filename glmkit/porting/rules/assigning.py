"""Assignment: to a name, to a part, and to names() and its like. R copies where Python shares."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import Any

import numpy as np

from glmkit.formulas.syntax import NO_SUBSCRIPT, Call, Name, Node, Operation, Text, walk
from glmkit.porting.code import Code, Left
from glmkit.porting.names import ASSIGNMENTS, root_of, target_and_value
from glmkit.porting.registry import ELEMENTWISE, STATEMENTS, Raw, rule, statement_rule
from glmkit.porting.rules import indexing
from glmkit.porting.rules.functions import define
from glmkit.porting.rules.operators import condition, piped
from glmkit.porting.translator import Ending, Translator, head_of, unbracketed

_VIEWS = ("to_numpy", "asarray", "ravel", "head", "tail", "DataFrame", "Series")
_MUTABLE = ("array", "grid", "cube", "series", "extension", "frame", "matrix", "list", "dict")


def unshared(t: Translator, code: Code, node: Node, name: str = "") -> Code:
    """A copy, if the value may be part of another and either is later changed in place."""
    is_call = isinstance(code.node, ast.Call)
    is_view = isinstance(code.node, ast.Name | ast.Subscript | ast.Attribute) or (
        is_call
        and getattr(code.node.func, "attr", "") in _VIEWS
        and head_of(node) not in ("c", "data.frame")
    )
    is_at_risk = {name, root_of(node)} & t.changed_in_place
    if is_view and is_at_risk and code.form in _MUTABLE:
        return t.py("x.copy()", x=code).like(code)
    return code


def _parts_of_script(t: Translator) -> Iterator[Any]:
    return (part for statement in t.script for part in walk(statement))


def _grows(t: Translator, name: str) -> bool:
    """Whether the lesson adds elements to a variable, as in x <- c(x, new) or x[i] <- new."""
    for part in _parts_of_script(t):
        if head_of(part) in ASSIGNMENTS:
            target, value = target_and_value(part)
            is_joined = head_of(value) in ("c", "append") and name in t.mentions(value)
            if root_of(target) == name and (is_joined or head_of(target) == "["):
                return True
    return False


def _has_keys(t: Translator, name: str) -> bool:
    """Whether the lesson picks a list's items by anything but a number written out."""
    picks = (x.operands for x in _parts_of_script(t) if head_of(x) in ("$", "[["))
    return any(x[0] == Name(name) and isinstance(x[1], Name | Text | Call) for x in picks)


def _to_be_kept(t: Translator, code: Code, node: Node, name: str) -> Code:
    if isinstance(code.node, ast.Constant) and code.node.value is None and _grows(t, name):
        return t.py("np.array([])")
    if isinstance(code.node, ast.List) and not code.node.elts and head_of(node) == "list":
        return t.py("{}") if _has_keys(t, name) else code
    if isinstance(code.node, ast.List) and head_of(node) != "list" and code.type != "text":
        code = t.as_array(code)
    if name in t.changed_in_place and code.form in ("array", "grid") and code.is_whole:
        return t.py("x.astype(float)", x=code)  # or NumPy would cut what is put in it
    return unshared(t, code, node, name)


def store(t: Translator, name: str, code: Code, outer: bool = False) -> None:
    scope = t.scope
    if outer and scope is not t.top:
        scope = next((x for x in scope.chain[1:] if name in x.names), t.top)
        word = ast.Global if scope is t.top else ast.Nonlocal
        t.scope.prelude.insert(0, word([scope.names.get(name) or t.spellings[name]]))
    scope.names.setdefault(name, t.spellings[name])
    t.bind(scope.names[name], code, scope)
    scope.groups[name] = code.groups
    scope.functions.pop(name, None)
    if scope is t.top:
        t.waiting.renew(name)
        t.attached.pop(name, None)


def _for_column(t: Translator, frame: Code, value: Code) -> Code:
    if value.is_2d:
        if np.shape(value.value)[1] != 1:
            raise Left("a matrix is made one column of a data frame")
        return t.py("np.ravel(x)", x=value)
    if not value.is_scalar and len(value.value) != len(frame.value) and len(frame.value):
        return t.py("np.resize(x, len(d))", x=value, d=frame)
    if value.form == "list":
        return value
    return t.by_position([value], frame)[0]


def _set_item(t: Translator, owner: Code, root: Code, key: Code, value: Code) -> None:
    """x$name, and x[[i]]."""

    def is_next() -> bool:
        return t.require("k == len(x) + 1", x=owner, k=key)

    if value.literal is None and isinstance(value.node, ast.Constant):
        t.do("del x[k]", root, x=owner, k=key)
    elif owner.form == "frame":
        name = (
            key
            if key.type == "text"
            else t.py("x.columns[k]", x=owner, k=indexing.from_zero(t, key))
        )
        t.do("x[k] = v", root, x=owner, k=name, v=_for_column(t, owner, value))
    elif owner.form == "dict" and (key.type == "text" or is_next()):
        t.do("x[k] = v", root, x=owner, k=key, v=value)
    elif owner.form == "list" and is_next():
        t.do("x.append(v)", root, x=owner, v=value)
    elif owner.form in ("list", "array") and key.type == "number":
        t.do("x[k] = v", root, x=owner, k=indexing.from_zero(t, key), v=value)
    else:
        raise Left("an item is set in something that is no list or data frame")


def _widened(t: Translator, x: Code, value: Code) -> Code | None:
    """x in a type that can hold the value, if its own cannot."""
    if x.type == "factor" or value.type in ("", "factor"):
        return None
    if value.type == "text" and (x.type != "text" or x.form in ("array", "grid")):
        if (
            x.type != "text"
            and not x.always(lambda old: np.isnan(np.asarray(old, float)).all())
            and not t.varies
        ):
            raise Left("text is put among numbers, which R then turns into text")
        return t.py("x.astype(object)", x=x)
    if x.type == "text" and value.type == "number" and not value.has_gaps:
        raise Left("a number is put among text")
    is_narrow = x.type == "logical" or (x.type == "number" and x.is_whole)
    needs_more = value.type == "number" and (x.type == "logical" or not value.is_whole)
    return t.py("x.astype(float)", x=x) if is_narrow and needs_more and x.form != "matrix" else None


def _subscripts(t: Translator, nodes: list[Node], value: Code) -> list[Node]:
    """When one value is assigned, R passes over the places where a condition is NA."""
    first = nodes[0]
    if (
        first != NO_SUBSCRIPT
        and value.is_scalar
        and t(first).type == "logical"
        and t(first).is_nullable
    ):
        return [Call("(condition)", (first,), ("",)), *nodes[1:]]
    return nodes


@rule("(condition)")
def _condition(t: Translator, x: Node) -> Code:
    return condition(t, x)


def _set_in_vector(t: Translator, target: Any, root: Code, value: Code) -> None:
    inner, node = target.operands[0], _subscripts(t, [target.operands[1]], value)[0]
    owner = t(inner)
    if owner.form == "list" and not owner.type:
        raise Left("part of a list is replaced")
    is_kept = isinstance(inner, Name) or head_of(inner) in ("$", "[[")  # not names() or levels()
    if is_kept and (owner.form == "list" or owner.is_scalar):
        _assign(
            t,
            inner,
            t.py(
                "np.array(x, object)" if owner.type == "text" else "np.array(x, float, ndmin=1)",
                x=owner,
            ),
            inner,
        )
    elif is_kept and (wider := _widened(t, owner, value)):
        _assign(t, inner, wider, inner)
    owner, index = t(inner), None if node == NO_SUBSCRIPT else t(node)
    if (
        owner.form == "array"
        and index
        and index.is_scalar
        and index.type == "number"
        and index.sample > len(owner.sample)
    ):
        if not t.require("i == len(x) + 1", i=index, x=owner):
            value = t.py("[*np.full(i - len(x) - 1, np.nan), v]", i=index, x=owner, v=value)
        return _assign(t, inner, t.py("np.append(x, v)", x=owner, v=value), inner)
    if owner.is_2d:
        if not (index and index.is_2d and value.is_scalar):
            raise Left("a matrix is assigned to by one subscript")
        return t.do("x[i] = v", root, x=owner, i=index, v=value)
    if isinstance(inner, Name):
        template, parts = indexing.place_in_vector(t, owner, node)
        return t.do(f"{template} = v", root, **parts, v=t.plain(value))
    # A column, or names(): pandas may hand out a copy, so the whole is put back.
    if head_of(inner) == "$" and t(inner.operands[0]).form == "frame":
        return _set_in_matrix(
            t,
            Call("[", (inner.operands[0], node, Text(inner.operands[1].name)), ("",) * 3),
            root,
            value,
        )
    own = t.named(
        t.py("np.array(x, object)" if owner.type == "text" else "x.copy()", x=owner), "changed"
    )
    template, parts = indexing.place_in_vector(t, own, node)
    t.do(f"{template} = v", own, **parts, v=t.plain(value))
    return _assign(t, inner, t.local(own.node.id), inner)


def _set_in_matrix(t: Translator, target: Any, root: Code, value: Code) -> None:
    inner, *nodes = target.operands
    owner, nodes = t(inner), _subscripts(t, nodes, value)
    if len(nodes) != 2 or not owner.is_2d:
        raise Left("part of an array is replaced")
    if owner.form == "frame":
        i, j = (indexing.subscript(t, node, owner, axis) for axis, node in enumerate(nodes))
        j = indexing.as_labels(t, j, owner, 1)
        if i.kind == "all" and j.is_single:
            return _set_item(t, owner, root, j.code, value)
        if i.kind == "all" and (value.is_2d or value.form == "dict"):
            whole = t.py("pd.DataFrame(v)", v=value) if value.form == "dict" else value
            return t.do(
                "x[j] = v",
                root,
                x=owner,
                j=j.code,
                v=whole if whole.form == "frame" else t.plain(whole),
            )
        if (
            j.is_single
            and j.code.sample in owner.value
            and (wider := _widened(t, indexing.column_of(t, owner, j.code), value))
        ):
            t.do("x[j] = v", root, x=owner, j=j.code, v=wider)
        parts = {"x": owner, "i": indexing.as_labels(t, i, owner, 0).code, "j": j.code}
        template = "x.loc[i, j]"
    else:
        template, parts = indexing.place_in_matrix(t, owner, nodes)
        if template == "x[j].iloc[i]":
            template, parts["i"] = "x.loc[i, j]", t.py("x.index[i]", x=owner, i=parts["i"])
    if not value.is_scalar and not value.is_2d and np.ndim(t.py(template, **parts).sample) == 2:
        block = t.py(template, **parts)
        value = t.py("np.resize(v, b.shape[::-1]).T", v=value, b=block)
    return t.do(f"{template} = v", root, **parts, v=t.plain(value))


def _labels(t: Translator, value: Code) -> Code:
    if value.type in ("text", "factor"):
        if value.is_scalar:
            return t.listed([value])
        return value if value.form == "list" else t.py("list(x)", x=value)
    if value.form == "null":
        raise Left("names are taken away")
    return t.py("[f'{v:.15g}' for v in np.atleast_1d(x)]", x=value)


def _renamed(t: Translator, function: str, x: Code, value: Code) -> Code:
    """The value of x after names(x), levels(x) or the like is assigned."""
    if function == "levels" and x.type == "factor" and value.form != "dict":
        return t.call("factor", x, t.call("levels", x), _labels(t, value)).like(x)
    if function == "diag" and x.is_2d and (value.is_scalar or x.form == "grid"):
        changed = "x.mask(np.eye(*x.shape, dtype=bool), v)"
        return t.py(changed if x.is_pandas else "np.where(np.eye(*x.shape), v, x)", x=x, v=value)
    if function == "dim":
        return t.call("array", indexing.flattened(t, x), value)
    if function == "dimnames" and x.form in ("matrix", "grid", "table", "cube"):
        return t.py("array(np.ravel(x, order='F'), x.shape, v)", x=x, v=value)
    if function == "names" and x.form in ("list", "dict") and not x.type:
        return t.py(
            "dict(zip(v, x))" if x.form == "list" else "dict(zip(v, x.values()))",
            x=x,
            v=_labels(t, value),
        )
    if function == "names" and not x.is_2d:
        return t.py("pd.Series(x, v)", x=t.plain(x), v=_labels(t, value))
    if function in ("names", "colnames", "rownames", "row.names") and x.is_2d:
        x = x if x.is_pandas else t.py("cbind(x)", x=x)
        if value.form == "null":
            return t.py("x.set_axis(range(1, len(x) + 1))", x=x)
        return t.py(
            "x.set_axis(v)" if function.startswith("row") else "x.set_axis(v, axis=1)",
            x=x,
            v=_labels(t, value),
        ).like(x)
    cure = ' Give contrasts={"g": ...} to the fit' if function == "contrasts" else ""
    raise Left(f"assigning to {function}() is not ported.{cure}")


def _assign(t: Translator, target: Any, value: Code, source: Node, outer: bool = False) -> None:
    if isinstance(target, Name | Text):
        return store(t, root_of(target), value, outer)
    head, name = head_of(target), root_of(target)
    if head not in ("$", "[[", "["):
        if len(getattr(target, "operands", ())) != 1:
            raise Left(f"assigning to {head}() is not ported")
        return _assign(
            t, target.operands[0], _renamed(t, head, t(target.operands[0]), value), source
        )
    inner = target.operands[0]
    if head == "$" and isinstance(inner, Name):  # which renews a column that was waiting
        t.waiting.columns.get(name, {}).pop(target.operands[1].name, None)
    root = t.variable(name, in_part=True)
    if outer or not isinstance(root.node, ast.Name):
        raise Left("part of an outer variable is replaced")
    with t.setting(
        waiting=t.waiting.without_columns_of(name)
        if head != "[" or isinstance(inner, Operation)
        else t.waiting
    ):
        if head == "[":
            setter = _set_in_vector if len(target.operands) == 2 else _set_in_matrix
            if (
                len(target.operands) == 2
                and t(inner).form == "frame"
                and not t(target.operands[1]).is_2d
            ):
                target, setter = (
                    Call("[", (inner, NO_SUBSCRIPT, target.operands[1]), ("",) * 3),
                    _set_in_matrix,
                )
            return setter(t, target, root, value)
        key = t.code_of(target.operands[1].name) if head == "$" else t(target.operands[1])
        return _set_item(
            t,
            t(inner),
            root,
            key,
            unshared(t, value, source) if t(inner).form != "frame" else value,
        )


@statement_rule("<- = <<- -> ->> %<>%")
def assignment(t: Translator, node: Any, ending: Ending | None) -> None:
    target, source = target_and_value(node)
    name, outer = root_of(target), node.operator in ("<<-", "->>")
    source = piped(Operation("%>%", node.operands)) if node.operator == "%<>%" else source
    if isinstance(source, Name) and source.name in ELEMENTWISE and not t.owner_of(source.name):
        t.waiting.check_variable(source.name)
        body = Call(source.name, (Name("x"),), ("",))  # another name for one of R's functions
        source = Call("function", (NO_SUBSCRIPT, body), ("x", ""))
    if head_of(unbracketed(source)) == "function" and isinstance(target, Name | Text):
        define(t, name, unbracketed(source))
        return

    def kept(code: Code) -> None:
        is_whole = isinstance(target, Name | Text)
        _assign(t, target, _to_be_kept(t, code, source, name) if is_whole else code, source, outer)

    inner = unbracketed(source)
    if head_of(inner) in ASSIGNMENTS:
        t.statement(inner, None)
        source = target_and_value(inner)[0]
        kept(t(source))
    elif head_of(inner) in ("{", "if", "within") and head_of(inner) in STATEMENTS:
        t.statement(inner, kept)
    else:
        kept(t(source))
    if ending and t.scope is not t.top:  # the value of a function whose last line assigns
        ending(t(target))


@statement_rule("(")
def _shown_assignment(t: Translator, node: Any, ending: Ending | None) -> None:
    inner = unbracketed(node)
    if head_of(inner) not in ASSIGNMENTS:
        return t.statement(inner, ending)
    t.statement(inner, None)
    return t.finish(t(target_and_value(inner)[0]), ending)


@rule("<- = <<-")
def _inside_a_call(t: Translator, target: Node, value: Node) -> Code:
    """As in summary(m <- glm(...))."""
    t.statement(Operation(t.calling, (target, value)), None)
    return t(target)


@rule("setNames")
def _set_names(t: Translator, object: Raw, nm: Raw) -> Code:
    return _renamed(t, "names", object, nm)
