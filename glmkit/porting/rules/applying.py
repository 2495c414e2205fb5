"""sapply() and its family, as comprehensions."""

from __future__ import annotations

import ast
from typing import Any

import numpy as np
import pandas as pd

from glmkit.formulas.syntax import NO_SUBSCRIPT, Call, Name, Node, Verbatim
from glmkit.porting.code import Code, Left, NeedsStatement, form_of
from glmkit.porting.names import word_of
from glmkit.porting.registry import Dots, Raw, call_of, pairs_of, rule
from glmkit.porting.rules.control import elements, first_of
from glmkit.porting.rules.functions import applied, callback, within
from glmkit.porting.rules.indexing import flattened, whole
from glmkit.porting.rules.summaries import REDUCTIONS
from glmkit.porting.translator import Translator, head_of, name_node, unbracketed
from glmkit.printing.arrays import Vector


def _loop(names: list[str], over: Code) -> list[ast.comprehension]:
    targets: list[Any] = [name_node(name, ast.Store) for name in names]
    target = targets[0] if len(targets) == 1 else ast.Tuple(targets, ast.Store())
    return [ast.comprehension(target, over.node, [], 0)]


def _as_definition(function: Any) -> Node:
    """With a block for its body, so that it is written as a def."""
    *defaults, body = function.operands
    block = call_of("{", [("", call_of("{", [])), ("", body)])
    return Call("function", (*defaults, block), function.names)


def _each(
    t: Translator, given: Node, function: Node, extra: Dots, by_text: bool
) -> tuple[Code, Code]:
    """A list or, where R keeps names, a dict; and one of its items."""
    source = t(given)
    (name,), body = applied(t, function, 1, extra)
    own = t.spellings[name]
    is_of_columns = (
        source.form == "frame"
        or hasattr(source.value, "columns")
        and str(next(iter(source.value.columns), "")).startswith("sim_")
    )
    if source.form == "dict" or is_of_columns or source.has_names:
        over, key = t.py("x.items()", x=source), t.spellings.unused("name")
        names, sample = [key, own], first_of(over)[1]
        if source.form == "frame":  # the column with most to tell of gaps
            sample = source.sample.iloc[:, int(source.sample.isna().any().argmax())]
    else:
        over = elements(t, given)
        names, key, sample = [own], own if by_text and source.type == "text" else "", first_of(over)
    try:
        item = within(t, {name: sample}, lambda: t(body))
    except Left as error:
        if not (isinstance(error, NeedsStatement) and head_of(function) == "function"):
            raise
        return _each(t, given, _as_definition(function), extra, by_text)
    if (
        source.form == "frame"
        and hasattr(item.node, "args")
        and len({str(x) for x in source.sample.dtypes}) > 1
    ):
        _require_one_idiom(t, source, name, body, item)
    if key:
        return t.closed(ast.DictComp(name_node(key), item.node, _loop(names, over))), item
    return t.closed(ast.ListComp(item.node, _loop(names, over))), item


def _require_one_idiom(t: Translator, frame: Code, name: str, body: Node, item: Code) -> None:
    """Columns of other types may be let through, if the same Python serves them all."""
    texts = {within(t, {name: column}, lambda: t(body)).text for _, column in frame.sample.items()}
    if texts == {item.text}:
        for node in ast.walk(item.node):
            vars(node).pop("assumed", None)


def _simplified(t: Translator, found: Code, item: Code) -> Code:
    """A vector of single values, and else a matrix with a column for each."""
    is_named = isinstance(found.node, ast.DictComp)
    form = form_of(item.sample)
    if form in ("other", "dict", "frame", "null"):
        if form in ("dict", "frame"):
            raise Left("sapply() makes a matrix of lists")
        return found
    if item.always(lambda value: np.size(value) == 1):
        if form != "scalar":
            single = t.py("np.asarray(x).item()", x=item).node
            setattr(found.node, "value" if is_named else "elt", single)
        return t.py("pd.Series(x)" if is_named else "np.array(x)", x=found)
    if form in ("matrix", "grid", "table") or not item.always(
        lambda x: np.size(x) == np.size(item.sample)
    ):
        raise Left("sapply() joins matrices")
    return (
        t.py("cbind(x)" if is_named else "cbind(*x)", x=found)
        if is_named or item.has_names
        else t.py("np.column_stack(x)", x=found)
    )


@rule("lapply")
@rule("map", "purrr")
def _lapply(t: Translator, X: Node, FUN: Node, dots: Dots) -> Code:
    return _each(t, X, FUN, dots, by_text=False)[0]


@rule("sapply vapply")
@rule("map_dbl map_chr map_int map_lgl", "purrr")
def _sapply(
    t: Translator, X: Node, FUN: Node, dots: Dots, simplify: bool = True, USE_NAMES: bool = True
) -> Code:
    by_text = USE_NAMES and not t.calling.startswith("map")
    found, item = _each(t, X, FUN, dots[1:] if t.calling == "vapply" else dots, by_text)
    return _simplified(t, found, item) if simplify else found


@rule("map_df map_dfr", "purrr")
def _map_rows(t: Translator, x_: Node, f_: Node, dots: Dots) -> Code:
    return t(call_of("dplyr::bind_rows", [("", call_of("lapply", [("", x_), ("", f_), *dots]))]))


@rule("replicate")
@rule("rerun", "purrr")
def _replicate(t: Translator, n: Code, expr: Node, simplify: bool = True) -> Code:
    _, body = applied(t, Call("function", (expr,), ("",)), 0, [])
    item = within(t, {}, lambda: t(body))
    found = t.closed(ast.ListComp(item.node, _loop(["_"], t.py("range(n)", n=whole(t, n)))))
    return _simplified(t, found, item) if simplify and t.calling != "rerun" else found


@rule("mapply Map")
def _mapply(t: Translator, FUN: Node, dots: Dots) -> Code:
    sources = [elements(t, node) for _, node in dots]
    if any(name for name, _ in dots):
        raise Left(f"{t.calling}() is ported only with unnamed vectors")
    names, body = applied(t, FUN, len(sources), [])
    item = within(t, dict(zip(names, map(first_of, sources), strict=True)), lambda: t(body))
    loop = _loop([t.spellings[name] for name in names], t.call("zip", *sources, strict=True))
    found = t.closed(ast.ListComp(item.node, loop))
    return found if t.calling == "Map" else _simplified(t, found, item)


def _along_matrix(t: Translator, x: Code, by_row: bool, function: Node, extra: Dots) -> Code:
    name = getattr(function, "name", "")
    if name in REDUCTIONS and not t.function_named(name) and all(k == "na.rm" for k, _ in extra):
        skips = any(t.constant(node) for _, node in extra)
        frame = x if x.is_pandas else t.py("pd.DataFrame(x)", x=x)
        gaps = {"skipna": False} if not skips and x.has_gaps else {}
        return t.method(frame, REDUCTIONS[name], **({"axis": 1} if by_row else {}), **gaps)
    if not x.is_pandas:
        lines = x if by_row else t.py("x.T", x=x)
        return _sapply_over(t, lines, function, extra)
    pairs = t.py("dict(x.iterrows())" if by_row else "dict(x.items())", x=x)
    return _sapply_over(t, pairs, function, extra)


def _sapply_over(t: Translator, source: Code, function: Node, extra: Dots) -> Code:
    source = t.py("list(x)", x=source) if source.form == "grid" else source
    with t.setting(masks=[*t.masks, lambda name: source if name == "(each)" else None]):
        return _simplified(t, *_each(t, Name("(each)"), function, extra, by_text=False))


def _over_margins(t: Translator, x: Code, axes: list[int], function: Node, extra: Dots) -> Code:
    """One value for each cell of some margins, the first varying fastest."""
    table, ways = x.sample, range(x.sample.ndim)
    first = table.iloc[tuple(0 if j in axes else slice(None) for j in ways)]
    each = t.named(callback(t, function, [first], extra), "of_cell")
    cut = ", ".join(f"i{j}" if j in axes else ":" for j in ways)
    loops = " ".join(f"for i{j} in range({table.shape[j]})" for j in axes[::-1])
    values = t.py(f"[f(x.iloc[{cut}]) {loops}]", f=each, x=x)
    if np.ndim(values.sample) != 1:
        raise Left("apply() over several margins is ported only for one value in each cell")
    names = {table.names[j]: list(table.labels[j]) for j in axes}
    return t.call("array", values, [table.shape[j] for j in axes], names)


@rule("apply")
def _apply(t: Translator, X: Code, MARGIN: Raw, FUN: Node, dots: Dots) -> Code:
    ways = getattr(X.value, "names", None) or []
    margins = [
        list(ways).index(x) + 1 if isinstance(x, str) else int(x)
        for x in np.ravel(t.fixed(MARGIN)).tolist()
    ]
    if X.is_2d and len(margins) == 1:
        return _along_matrix(t, X, margins == [1], FUN, dots)
    if Name("sum") == FUN and not dots and not X.has_gaps:
        return t.call("margin_table", X, MARGIN)
    if X.form != "table":
        raise Left("apply() to an array without names is ported only for sum")
    labels_of_all = X.value.labels
    X.always(lambda value: value.labels == labels_of_all)
    if len(margins) > 1:
        return _over_margins(t, t.named(X, "counts"), [j - 1 for j in margins], FUN, dots)
    axis = margins[0] - 1
    cut = ", ".join("k" if j == axis else ":" for j in range(X.value.ndim))
    labels = t.code_of(list(X.value.labels[axis] or range(1, X.value.shape[axis] + 1)))
    return _sapply_over(
        t, t.py(f"{{name: x.iloc[{cut}] for k, name in enumerate(v)}}", x=X, v=labels), FUN, dots
    )


def summary_function(t: Translator, function: Node, sample: Any, extra: Dots) -> dict[str, Code]:
    """The FUN of tapply() and aggregate(), with any na_rm."""
    name = word_of(function)
    if (
        name in ("mean", "sum", "median", "sd", "var", "min", "max", "length")
        and not t.function_named(name)
        and all(k == "na.rm" for k, _ in extra)
    ):
        return {"FUN": t.code_of(name)} | ({"na_rm": t(extra[0][1])} if extra else {})
    return {"FUN": callback(t, function, [sample], extra)}


@rule("tapply")
def _tapply(t: Translator, X: Code, INDEX: Raw, FUN: Node, dots: Dots) -> Code:
    x, index = t.by_position([X, INDEX])
    keywords = summary_function(t, FUN, pd.Series(X.sample), dots)
    return t.call("tapply", x, index, keywords.pop("FUN"), **keywords)


@rule("outer")
def _outer(t: Translator, X: Code, Y: Code, FUN: Node | None = None) -> Code:
    if FUN is None:
        return t.py("np.outer(x, y)", x=X, y=Y)
    columns = t.py("np.repeat(np.asarray(y), len(x))", x=X, y=Y)
    rows = t.py("np.tile(x, len(y))", x=X, y=Y)
    function = callback(t, FUN, [rows.sample, columns.sample])
    return t.call("matrix", t.call(function, rows, columns), t.py("len(x)", x=X))


@rule("do.call")
def _do_call(t: Translator, what: Node, args: Node) -> Code:
    name = word_of(what)
    if head_of(unbracketed(args)) == "list":
        return t(call_of(name, pairs_of(unbracketed(args))))
    items = t(args)
    if name not in ("rbind", "cbind") or items.form not in ("list", "dict"):
        raise Left("do.call() is ported only for rbind and cbind")
    is_named = items.form == "dict" and all(isinstance(key, str) for key in items.value)
    are_tables = any(
        np.ndim(x) == 2 for x in (items.value.values() if items.form == "dict" else items.value)
    )
    given = "x" if is_named and not are_tables else "*x.values()" if items.form == "dict" else "*x"
    return t.py(f"{name}({given})", x=items)


@rule("unlist")
def _unlist(t: Translator, x: Raw, use_names: bool = True) -> Code:
    if x.form == "dict" and all(np.ndim(item) == 0 for item in x.value.values()):
        return t.py("pd.Series(x)" if use_names else "np.array(list(x.values()))", x=x)
    if x.form in ("dict", "list"):
        return t.py("np.hstack(list(x.values()))" if x.form == "dict" else "np.hstack(x)", x=x)
    if x.form == "frame" and any(str(kind) == "category" for kind in x.value.dtypes):
        raise Left("unlist() joins factors")
    return t.py("x.iloc[0]", x=x) if x.form == "frame" and len(x.value) == 1 else flattened(t, x)


@rule("optim")
def _optim(
    t: Translator,
    par: Raw,
    fn: Node,
    gr: Node | None = None,
    dots: Dots = (),  # type: ignore[assignment]
    method: Raw | None = None,
    lower: Raw | None = None,
    upper: Raw | None = None,
    control: Raw | None = None,
    hessian: Raw | None = None,
) -> Code:
    start = t.py("x.to_dict()", x=par) if par.has_names else par
    if (
        par.has_names
        and isinstance(par.node, ast.Call)
        and par.node.args
        and isinstance(par.node.args[0], ast.Dict)
    ):
        start = t.closed(par.node.args[0])
    sample = (
        Vector(par.sample, dtype=float)
        if par.has_names
        else np.array(par.sample, dtype=float, ndmin=1)
    )
    functions = [
        callback(t, x, [sample], dots)
        for x in (fn, gr)
        if x not in (None, NO_SUBSCRIPT, Verbatim("NULL"))
    ]
    given = {
        "method": method,
        "lower": lower,
        "upper": upper,
        "control": control,
        "hessian": hessian,
    }
    return t.call("optim", start, *functions, **{k: x for k, x in given.items() if x})


@rule("curve")
def _curve(t: Translator, expr: Node, dots: Dots) -> Code:
    function = (
        expr
        if isinstance(expr, Name) and expr.name != "x"
        else Call("function", (NO_SUBSCRIPT, expr), ("x", ""))
    )
    drawn = callback(t, function, [np.linspace(0.1, 0.9, 101)])
    with t.setting(masks=[*t.masks, lambda name: drawn if name == "(curve)" else None]):
        return t.rule_for("(graphics)")(t, "curve", [("", Name("(curve)")), *dots])
