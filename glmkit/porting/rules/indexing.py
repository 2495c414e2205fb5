"""x[i], x[i, j], x[[i]] and x$name."""

from __future__ import annotations

import ast
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit.formulas.syntax import NO_SUBSCRIPT, Name, Node, Text
from glmkit.porting.code import Code, Left
from glmkit.porting.names import is_identifier
from glmkit.porting.registry import Dots, rule
from glmkit.porting.translator import Translator, head_of, unbracketed

_FIELDS = {"anova": "steps", "lambda": "lambda_"}
_CRITERIA = (["df", "AIC"], ["df", "BIC"])  # data frames in R
_FUNCTIONS_OF_A_FAMILY = ("family", "linkinv", "linkfun", "mu_eta", "variance")


class Subscript(NamedTuple):
    kind: str  # "all", "one", "slice", "places", "except", "mask", "label" or "labels"
    code: Code

    @property
    def is_single(self) -> bool:
        return self.kind in ("one", "label")

    @property
    def is_by_label(self) -> bool:
        return self.kind in ("label", "labels")


def whole(t: Translator, x: Code) -> Code:
    """R cuts a count or a position down to a whole number."""
    if x.is_whole:
        return x
    return t.py("int(x)" if x.is_scalar else "np.asarray(x, int)", x=x)


def shifted(t: Translator, x: Code, by: int) -> Code:
    """x + by, with constants put together."""
    if x.literal is not None:
        return t.code_of((np.array(x.literal).astype(int) + by).tolist())
    node = x.node
    if (
        isinstance(node, ast.BinOp)
        and isinstance(node.op, ast.Add | ast.Sub)
        and type(getattr(node.right, "value", None)) is int
    ):
        rest = by + node.right.value * (1 if isinstance(node.op, ast.Add) else -1)  # type: ignore[attr-defined]
        shorter: Any = (
            node.left
            if not rest
            else ast.BinOp(node.left, ast.Add() if rest > 0 else ast.Sub(), ast.Constant(abs(rest)))
        )
        for holds in getattr(node, "assumed", ()):
            shorter.assumed = [
                *getattr(shorter, "assumed", ()),
                lambda value, holds=holds: holds(value - by),
            ]
        return Code(shorter, lambda: x.sample + by, x.varies)
    return t.py("x + k" if by > 0 else "x - k", x=t.as_array(x), k=abs(by))


def from_zero(t: Translator, x: Code) -> Code:
    if not x.always(lambda value: np.all(np.asarray(value) >= 1)):
        raise Left("a position is 0, NA or negative, where R and Python differ")
    return shifted(t, whole(t, t.plain(x)), -1)


def _slice(t: Translator, low: Code | None, high: Code | None) -> Subscript:
    def build(*ends: Any) -> ast.Slice:
        given = [None if getattr(end, "value", 1) in (None, 0) else end for end in ends]
        return ast.Slice(given[0], given[1])

    ends = [t.code_of(end) for end in (low, high)]
    code = Code(build(*(end.node for end in ends)), lambda: slice(*(end.sample for end in ends)))
    return Subscript("all" if low is None and high is None else "slice", code)


def _of_range(t: Translator, node: Any, size: int) -> Subscript | None:
    """a:b as a slice, where it runs upward and stays inside."""
    low, high = (t(end) for end in node.operands)
    if not (low.is_scalar and high.is_scalar and 1 <= low.sample <= high.sample <= size):
        return None
    is_fixed = not t.varies or (low.literal is not None and high.literal is not None)
    return _slice(t, from_zero(t, low), whole(t, high)) if is_fixed else None


def _of_mask(t: Translator, mask: Code, size: int, owner: Code) -> Subscript:
    if mask.has_gaps:
        raise Left("a condition is NA, for which R picks a row of NAs. Use which() or subset()")
    if np.size(mask.sample) != size:
        return Subscript("mask", t.py("np.resize(x, len(y))", x=mask, y=owner))
    return Subscript("mask", t.by_position([mask], owner)[0] if owner.is_pandas else mask)


def subscript(t: Translator, node: Node, owner: Code, axis: int = 0) -> Subscript:
    node = unbracketed(node)
    size = len(owner.value) if owner.form in ("list", "dict") else np.shape(owner.value)[axis]
    if node == NO_SUBSCRIPT:
        return _slice(t, None, None)
    if head_of(node) == ":" and (found := _of_range(t, node, size)):
        return found
    is_negated = head_of(node) == "-" and len(node.operands) == 1
    code = t(node.operands[0] if is_negated else node)
    if code.type == "text":
        return Subscript("label" if code.is_scalar else "labels", t.plain(code))
    if code.type == "logical" and not is_negated:
        return (
            _of_mask(t, t.as_array(code), size, owner)
            if not axis
            else Subscript("mask", t.plain(code))
        )
    if code.type == "factor":
        if code.has_gaps:
            raise Left("a factor with NA picks elements")
        return Subscript(
            "places", t.py("x.cat.codes.to_numpy()" if code.form == "series" else "x.codes", x=code)
        )
    if code.is_2d or code.type not in ("number", ""):
        raise Left("a matrix picks elements")
    if not is_negated and np.size(code.sample) and code.always(lambda x: np.all(np.asarray(x) < 0)):
        is_negated, code = (
            True,
            t.code_of(np.negative(code.literal).tolist())
            if code.literal
            else t.py("-x", x=t.as_array(code)),
        )
    if not is_negated:
        return Subscript("one" if code.is_scalar else "places", from_zero(t, code))
    if not code.always(np.size):
        raise Left("nothing is left out, for which R keeps nothing")
    if code.literal == 1:
        return _slice(t, t.code_of(1), None)
    return Subscript("except", from_zero(t, code))


def as_places(t: Translator, index: Subscript, owner: Code, axis: int = 0) -> Subscript:
    """In a form that NumPy and .iloc take."""
    if index.kind == "except":
        size = "len(x)" if not axis else f"x.shape[{axis}]"
        return Subscript("places", t.py(f"np.delete(np.arange({size}), i)", x=owner, i=index.code))
    if index.kind == "mask":
        return Subscript(
            "mask",
            t.py("np.asarray(x, bool)", x=index.code)
            if index.code.is_nullable
            else t.plain(index.code),
        )
    return index


def as_labels(t: Translator, index: Subscript, owner: Code, axis: int) -> Subscript:
    """In a form that .loc takes."""
    labels: pd.Index = owner.value.axes[axis]
    if index.is_by_label and labels.dtype.kind in "iu":  # the numbers of rows
        whole_numbers = t.py("int(x)" if index.is_single else "np.asarray(x, int)", x=index.code)
        return Subscript(
            index.kind,
            t.code_of(
                whole_numbers.sample.tolist() if not index.is_single else whole_numbers.sample
            )
            if index.code.literal
            else whole_numbers,
        )
    if index.is_by_label or index.kind in ("all", "mask"):
        return index
    if not labels.is_unique:
        raise Left("rows are picked both by position and by name, and their names repeat")
    places, kind = as_places(t, index, owner, axis), "label" if index.is_single else "labels"
    chosen = t.py("x.columns[i]" if axis else "x.index[i]", x=owner, i=places.code)
    if axis and owner.form == "frame" and not t.varies:  # a student reads names more easily
        chosen = t.code_of(chosen.sample if index.is_single else list(chosen.sample))
    return Subscript(kind, chosen)


def _kept_as_axis(t: Translator, index: Subscript) -> Subscript:
    if not index.is_single:
        return index
    return Subscript("labels" if index.is_by_label else "places", t.listed([index.code]))


def place_in_vector(t: Translator, x: Code, node: Node) -> tuple[str, dict[str, Code]]:
    """The template of x[i], for reading or assigning."""
    index = subscript(t, node, x)
    if x.form != "series":
        if index.is_by_label:
            raise Left("elements are picked by name from a vector whose names were not kept")
        return "x[i]", {"x": x, "i": as_places(t, index, x).code}
    if index.is_by_label:
        return "x[i]" if x.has_names else "x.loc[i]", {"x": x, "i": as_labels(t, index, x, 0).code}
    if index.kind == "mask":
        return "x[i]", {"x": x, "i": index.code}
    return "x.iloc[i]", {"x": x, "i": as_places(t, index, x).code}


def place_in_matrix(
    t: Translator, x: Code, nodes: list[Node], drop: bool = True
) -> tuple[str, dict[str, Code]]:
    """The template of x[i, j]."""
    i, j = (subscript(t, node, x, axis) for axis, node in enumerate(nodes))
    if not drop or (x.form == "frame" and not j.is_single):
        i, j = _kept_as_axis(t, i), j if drop else _kept_as_axis(t, j)
    if x.form == "grid":
        i, j = as_places(t, i, x), as_places(t, j, x, 1)
        is_block = {i.kind, j.kind} <= {"places", "mask"}
        return "x[np.ix_(i, j)]" if is_block else "x[i, j]", {"x": x, "i": i.code, "j": j.code}
    by_label = (
        i.is_by_label
        or j.is_by_label
        or (i.kind in ("all", "mask") and x.form == "frame" and not t.varies)
    )
    if by_label and not (j.is_by_label and i.kind not in ("all", "mask") and not i.is_by_label):
        i, j = as_labels(t, i, x, 0), as_labels(t, j, x, 1)
        template = "x.loc[i]" if j.kind == "all" else "x.loc[i, j]"
        if i.kind == "all" and j.is_by_label:
            template = "x[j]"
    elif by_label:
        i, template = as_places(t, i, x), "x[j].iloc[i]"
    else:
        i, j = as_places(t, i, x), as_places(t, j, x, 1)
        template = "x.iloc[i]" if j.kind == "all" else "x.iloc[i, j]"
    return template, {"x": x, "i": i.code, "j": j.code}


def _in_array(t: Translator, x: Code, nodes: list[Node]) -> Code:
    given = [subscript(t, node, x, axis) for axis, node in enumerate(nodes)]
    if sum(index.kind not in ("all", "one", "slice", "label") for index in given) > 1:
        raise Left("an array is cut in several ways at once")
    by_label = any(index.is_by_label for index in given)
    parts = []
    for axis, index in enumerate(given):
        index = as_places(t, index, x, axis)
        if by_label and not index.is_by_label and index.kind != "all":
            labels = t.py("np.array(x.labels[k])[i].tolist()", x=x, k=axis, i=index.code)
            index = Subscript("label", labels if t.varies else t.code_of(labels.sample))
        parts.append(index.code)
    key = t.built(lambda *items: ast.Tuple(list(items), ast.Load()), parts)
    return t.py("x[k]" if by_label or x.form == "cube" else "x.iloc[k]", x=x, k=key)


def flattened(t: Translator, x: Code) -> Code:
    """Column after column."""
    if x.form in ("matrix", "grid", "cube", "table", "frame"):
        return t.py("np.ravel(x, order='F')", x=x)
    return x


def _of_vector(t: Translator, x: Code, node: Node) -> Code:
    if x.form == "dict":
        names = t.py("np.array(list(x))", x=x)
        chosen = t(node) if t(node).type == "text" else _of_vector(t, names, node)
        return t.py("{k: x[k] for k in np.atleast_1d(names).tolist()}", x=x, names=chosen)
    if x.is_scalar:
        if t(node).literal != 1:
            raise Left("a single value is indexed")
        return x
    is_table_of_fits = x.form == "matrix" and list(x.value.columns) in _CRITERIA
    if x.form == "frame" or is_table_of_fits:
        if t(node).is_2d:
            raise Left("a matrix picks cells of a data frame")
        return t.py(
            "x[j]", x=x, j=as_labels(t, _kept_as_axis(t, subscript(t, node, x, 1)), x, 1).code
        )
    if (
        x.is_2d
        and unbracketed(node) != NO_SUBSCRIPT
        and t(node).is_2d
        and t(node).type == "logical"
    ):
        return t.py("x[i]", x=flattened(t, x), i=flattened(t, t(node)))
    x = flattened(t, x)
    index = subscript(t, node, x)
    if x.form == "list" and index.kind not in ("one", "slice"):
        if not x.type:
            raise Left("several items are picked from a list")
        x = t.as_array(x)
    if index.kind == "except" and x.form == "array":
        return t.py("np.delete(x, i)", x=x, i=index.code)
    if index.kind == "except" and x.form == "series" and x.value.index.is_unique:
        return t.py("x.drop(x.index[i])", x=x, i=index.code)
    template, parts = place_in_vector(t, x, node)
    return t.py(template, **parts)


def owner_of(t: Translator, node: Node, columns: list[str] | None) -> Code:
    """A frame may be used for some columns while another waits for a line that was left."""
    if isinstance(node, Name) and columns is not None and not t.column(node.name):
        t.waiting.check_columns(node.name, columns)
        return t.variable(node.name, in_part=True)
    return t(node)


@rule("[")
def _brackets(t: Translator, x: Node, dots: Dots, drop: bool = True) -> Code:
    owner = t(x)
    found = _picked(t, owner, [node for _, node in dots], drop)
    if owner.form in ("series", "extension", "frame") and isinstance(found.sample, str):
        t.takes_elements_of(owner)
    return found


def _picked(t: Translator, owner: Code, nodes: list[Node], drop: bool) -> Code:
    if owner.form in ("other", "null") and hasattr(owner.value, "to_frame"):
        owner = t.py("x.to_frame()", x=owner)
    if len(nodes) == 2 and owner.form in ("array", "series") and t(nodes[1]).literal == 1:
        nodes = nodes[:1]  # a product that R holds as a matrix of one column
    if len(nodes) == 1:
        return owner if nodes == [NO_SUBSCRIPT] else _of_vector(t, owner, nodes[0])
    if len(nodes) != np.ndim(owner.value):
        raise Left("the number of subscripts is not that of the dimensions")
    if len(nodes) > 2:
        return _in_array(t, owner, nodes)
    template, parts = place_in_matrix(t, owner, nodes, drop)
    found = t.py(template, **parts)
    found.rows = owner.text if template == "x[j]" else None
    found.groups = owner.groups
    return found


def column_of(t: Translator, frame: Code, name: Any) -> Code:
    found = t.py("x[k]", x=frame, k=name)
    found.rows = frame.text
    return found


def _completed(begun: str, names: Any) -> str:
    """R's $ takes the start of a name, where only one has it."""
    found = [begun] if begun in names else [x for x in names if str(x).startswith(begun)]
    if len(found) != 1:
        raise Left(f"there is no ${begun}, for which R gives NULL")
    return found[0]


def field_of(t: Translator, owner: Code, name: str) -> Code:
    value = owner.value
    if owner.form in ("frame", "matrix"):
        return column_of(t, owner, _completed(name, value.columns))
    if owner.form == "dict":
        return t.py(
            "x[k]",
            x=owner,
            k=_completed(
                name if name in value or type(value) is dict else name.replace(".", "_"), value
            ),
        )
    if owner.form != "other":
        raise Left(f"${name} is taken from a vector")
    if name in getattr(value, "columns", ()):
        return t.py("x[k]", x=owner, k=name)
    field = _FIELDS.get(name, name.replace(".", "_"))
    begun = [x for x in dir(value) if x.startswith(field)]
    field = begun[0] if len(begun) == 1 else field
    if (
        not is_identifier(field)
        or field.startswith("_")
        or not hasattr(value, field)
        or (callable(getattr(value, field)) and field not in _FUNCTIONS_OF_A_FAMILY)
    ):
        raise Left(f"the field ${name} is not kept here")
    return t.py(f"x.{field}", x=owner)


@rule("$", elementwise=True)
def _dollar(t: Translator, x: Node, name: Node) -> Code:
    wanted = getattr(name, "name", "")
    return field_of(t, owner_of(t, x, [wanted]), wanted)


@rule("[[")
def _item(t: Translator, x: Node, i: Node, j: Node | None = None) -> Code:
    if j is not None:
        return _brackets(t, x, [("", i), ("", j)])
    owner, key = owner_of(t, x, [i.value] if isinstance(i, Text) else None), t(i)
    if owner.form == "other" and hasattr(owner.value, "columns"):
        owner = t.py("x.to_frame()", x=owner)
    if owner.form == "other" and key.literal and key.type == "text":
        return field_of(t, owner, key.literal)
    if owner.form == "frame":
        return (
            column_of(t, owner, key)
            if key.type == "text"
            else t.py("x.iloc[:, j]", x=owner, j=from_zero(t, key))
        )
    if owner.form == "dict":
        return (
            t.py("x[k]", x=owner, k=key)
            if key.type == "text"
            else t.py("list(x.values())[k]", x=owner, k=from_zero(t, key))
        )
    if owner.form == "list" or isinstance(owner.value, tuple):
        return t.py("x[k]", x=owner, k=from_zero(t, key))
    t.takes_elements_of(owner)
    return _of_vector(t, owner, i)
