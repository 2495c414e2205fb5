"""Base R's data frames."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Name, Node, Operation
from glmkit.porting.code import Code, Left
from glmkit.porting.names import (
    ASSIGNMENTS,
    as_in_formula,
    is_identifier,
    root_of,
    target_and_value,
    targets_in,
)
from glmkit.porting.registry import Dots, Raw, call_of, matched, rule, statement_rule, templates
from glmkit.porting.rules.applying import summary_function
from glmkit.porting.rules.indexing import column_of, field_of
from glmkit.porting.rules.matrices import named_call
from glmkit.porting.rules.operators import condition, substituted
from glmkit.porting.rules.selecting import selected
from glmkit.porting.translator import Ending, Mask, Translator, head_of

templates(
    {
        "complete.cases(x)": "pd.DataFrame(x).notna().all(axis=1)",
        "str glimpse(object)": "str_(object)",
    }
)


def mask_of(t: Translator, data: Code, name: str = "") -> Mask:
    """The columns of a frame, or the fields of a list or a model. `name` is its variable's."""

    def column(wanted: str) -> Code | None:
        if data.form == "other":
            return (
                field_of(t, data, wanted) if wanted.replace(".", "_") in dir(data.value) else None
            )
        t.waiting.check_columns(name, [wanted])
        return column_of(t, data, wanted) if wanted in data.value else None

    return column


def data_and_mask(t: Translator, node: Node) -> tuple[Code, Mask]:
    if isinstance(node, Name) and not t.column(node.name):
        data = t.variable(node.name, in_part=True)
        return data, mask_of(t, data, node.name)
    data = t(node)
    data = t.named(data, "rows") if t.can_emit else data
    return data, mask_of(t, data)


@rule("with")
def _with(t: Translator, data: Node, expr: Node) -> Code:
    _, mask = data_and_mask(t, data)
    with t.setting(masks=[*t.masks, mask], formula_data=data):
        return t(expr)


@statement_rule("with")
def _with_statements(t: Translator, node: Any, ending: Ending | None) -> None:
    if head_of(node.operands[-1]) != "{" or len(node.operands) != 2:
        return t.finish(t(node), ending)
    if any(True for _ in targets_in(node.operands[1])):
        raise Left("with() assigns to variables of its own")
    _, mask = data_and_mask(t, node.operands[0])
    with t.setting(masks=[*t.masks, mask], formula_data=node.operands[0]):
        return t.statement(node.operands[1], ending)


@statement_rule("within")
def _within(t: Translator, node: Any, ending: Ending | None) -> None:
    """Each assignment is made to a copy. R puts the new columns last, in reverse order."""
    data, block = node.operands
    source = t(data)
    own = "changed.rows"
    t.statement(Operation("<-", (Name(own), call_of("(copy)", [("", data)]))), None)
    columns, new = list(source.value.columns), list[str]()
    for each in block.operands if head_of(block) == "{" else [block]:
        if head_of(each) in ASSIGNMENTS and (name := root_of(target_and_value(each)[0])) not in (
            *columns,
            *new,
        ):
            new.append(name)
        t.statement(
            substituted(each, {x: Operation("$", (Name(own), Name(x))) for x in (*columns, *new)}),
            None,
        )
    result = t.variable(own)
    t.finish(t.py("x[k]", x=result, k=[*columns, *new[::-1]]) if len(new) > 1 else result, ending)


@rule("(copy)")
def _copy(t: Translator, x: Code) -> Code:
    return t.py("x.copy()", x=x)


@rule("subset")
def _subset(t: Translator, x: Node, subset: Node | None = None, select: Node | None = None) -> Code:
    t(x)  # all of it must be ready
    data, mask = data_and_mask(t, x)
    if data.form != "frame":
        return t.py("x[k]", x=data, k=t.plain(condition(t, subset or Name("T"))))
    with t.setting(masks=[*t.masks, mask]):
        rows = t.by_position([condition(t, subset)], data)[0] if subset else None
    columns = list(selected(t, data, [("", select)])) if select else None
    template = "x.loc[i, j]" if rows and columns else "x[i]" if rows else "x[j]"
    return t.py(template, x=data, i=rows, j=columns)


@rule("transform")
def _transform(t: Translator, data_: Node, dots: Dots) -> Code:
    t(data_)
    data, mask = data_and_mask(t, data_)
    with t.setting(masks=[*t.masks, mask]):
        columns = {name: t.by_position([t(node)], data)[0] for name, node in dots if name}
    return t.method(data, "assign", **columns)


def _heading(node: Node, code: Code) -> str:
    """The name that R makes of an unnamed argument."""
    if (
        code.is_2d
        or code.form in ("table", "dict", "other")
        or type(code.value).__name__ == "OneWayTable"
    ):
        return ""
    return node.name if isinstance(node, Name) else deparse(as_in_formula(node))


@rule("data.frame")
def _data_frame(
    t: Translator,
    dots: Dots,
    stringsAsFactors: Raw | None = None,
    check_names: Raw | None = None,
    row_names: Raw | None = None,
) -> Code:
    codes = [t(node) for _, node in dots]
    names = [name or _heading(node, code) for (name, node), code in zip(dots, codes, strict=True)]
    given = {
        "stringsAsFactors": stringsAsFactors,
        "check_names": check_names,
        "row_names": row_names,
    }
    choices = {
        k: x
        for k, x in given.items()
        if x and x.sample is not None and (k != "stringsAsFactors" or x.sample)
    }
    if not all(map(is_identifier, names)) and all(names) and len(set(names)) == len(names) > 1:
        return t.call("data_frame", t.mapping(dict(zip(names, codes, strict=True))), **choices)
    return named_call(t, "data_frame", names, codes, **choices)


@rule("as.data.frame as_tibble as.tibble tbl_df as_data_frame")
def _as_data_frame(t: Translator, x: Raw, dots: Dots) -> Code:
    if t.calling == "as_tibble" and [name for name, _ in dots] == ["rownames"]:
        return t.py("pd.DataFrame(x).rename(str).reset_index(names=k)", x=x, k=t(dots[0][1]))
    if x.form == "frame" and not dots:
        return t.py("x", x=x) if t.calling == "as.data.frame" else x
    if x.form == "dict":
        return t.call("data_frame", x)
    if t.calling != "as.data.frame" and type(x.value).__name__.endswith(("Table", "Array")):
        return t.call("as_data_frame", x, "n")
    return t.call("as_data_frame", x, **{name or "responseName": t(node) for name, node in dots})


@rule("expand.grid")
def _expand_grid(
    t: Translator, dots: Dots, stringsAsFactors: bool = True, KEEP_OUT_ATTRS: bool = True
) -> Code:
    codes = [t(node) for _, node in dots]
    if len(codes) == 1 and codes[0].form == "dict":
        return t.call("expand_grid", codes[0])
    columns = {
        name or f"Var{j}": code
        for j, ((name, _), code) in enumerate(zip(dots, codes, strict=True), 1)
    }
    grid = (
        t.call("expand_grid", **columns)
        if all(map(is_identifier, columns))
        else t.call("expand_grid", t.mapping(columns))
    )
    texts = {name: "object" for name, code in columns.items() if code.type == "text"}
    return grid if stringsAsFactors or not texts else t.py("x.astype(k)", x=grid, k=texts)


@rule("merge")
def _merge(
    t: Translator,
    x: Code,
    y: Code,
    by: Any = None,
    all: bool = False,
    all_x: bool = False,
    all_y: bool = False,
) -> Code:
    """R puts the keys first, and sorts by them: as text, unless they are numbers."""
    keys = [by] if isinstance(by, str) else by or [name for name in x.value if name in y.value]
    if all or all_x or all_y or len(keys) != 1:
        raise Left("merge() is ported only for an inner join on one key. Use dplyr's joins")
    if x.value[keys[0]].duplicated().any() and y.value[keys[0]].duplicated().any():
        raise Left("merge() of keys that repeat on both sides orders its rows in R's own way")
    first, second = (column_of(t, frame, keys[0]) for frame in (x, y))
    if first.has_gaps:
        raise Left(f"merge() has gaps in {keys[0]}")
    if first.type == "factor":  # R matches a factor by its labels
        relabelled = t.py("factor(y, levels(x))", x=first, y=second)
        y = t.method(y, "assign", **{keys[0]: relabelled})
    elif first.type != second.type and "number" in (first.type, second.type):
        raise Left(f"merge() has {keys[0]} as numbers on one side only")
    joined = t.method(x, "merge", y, on=keys[0], suffixes=(".x", ".y"))
    key = "lambda v: factor(v.astype(str))" if first.type == "factor" else "factor"
    ordered = t.py(f"x.sort_values(k, key={key}, kind='stable')", x=joined, k=keys[0])
    return t.py("x.set_index(k).reset_index().rename(lambda row: row + 1)", x=ordered, k=keys[0])


@rule("split")
def _split(t: Translator, x: Code, f: Code) -> Code:
    if f.form in ("list", "dict", "frame"):
        raise Left("split() is ported only by one factor")
    groups = t.named(
        t.py("pd.Categorical(f)" if f.type == "factor" else "pd.Categorical(factor(f))", f=f),
        "groups",
    )
    return t.py("{level: x[g == level] for level in g.categories}", x=t.named(x, "whole"), g=groups)


@rule("aggregate")
def _aggregate(t: Translator, dots: Dots) -> Code:
    given = [("x" if name == "formula" else name, node) for name, node in dots]
    is_formula = any(head_of(node) == "~" for _, node in given)
    found, extra = matched(given, ["x", "data" if is_formula else "by", "FUN"], ["na_action"])
    if is_formula and head_of(found["x"]) != "~":
        found["x"], found["data"] = found["data"], found["x"]
    keywords = summary_function(t, found["FUN"], np.arange(1.0, 4), extra)
    if not is_formula:
        x = t(found["x"])
        x = x if x.is_2d else t.call("data_frame", x=x)
        return t.call("aggregate", x, by=t(found["by"]), **keywords)
    data = found.get("data", t.formula_data)
    return t.call("aggregate", t(found["x"]), *([t(data)] if data else []), **keywords)


@rule("attr")
def _attr(t: Translator, x: Raw, which: str) -> Code:
    if which not in ("df", "nobs") or type(x.value).__name__ != "LogLik":
        raise Left(f"the attribute {which!r} is not kept here")
    return t.py(f"x.{which}", x=x)


@rule("scan")
def _scan(t: Translator, text: str) -> Code:
    return t.py("np.array(x.split(), float)", x=text)
