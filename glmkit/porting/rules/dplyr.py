"""dplyr's verbs, as chains of pandas' methods. A frame's groups are known here, not at run time."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial, reduce
from itertools import product
from typing import Any

import numpy as np

from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Name, Node, Number, Operation, Text, Verbatim, walk
from glmkit.porting.code import Code, Left
from glmkit.porting.names import as_in_formula
from glmkit.porting.registry import (
    ELEMENTWISE,
    Dots,
    Raw,
    call_of,
    matched,
    pairs_of,
    rule,
    templates,
)
from glmkit.porting.rules.frames import mask_of
from glmkit.porting.rules.functions import applied, lambda_of
from glmkit.porting.rules.indexing import as_places, column_of, subscript, whole
from glmkit.porting.rules.operators import as_number, condition, substituted
from glmkit.porting.rules.selecting import selected
from glmkit.porting.rules.summaries import REDUCTIONS
from glmkit.porting.translator import Scope, Translator, head_of, unbracketed

verb = partial(rule, package="dplyr")
_THIS_FRAME = "(rows)"


def frame_of(t: Translator, node: Node) -> Code:
    code = t(node)
    if code.form == "other" and hasattr(code.value, "to_frame"):
        raise Left("a result is used as a data frame. Use as.data.frame() first")
    if code.form not in ("frame", "matrix"):
        raise Left(f"{t.calling}() is given no data frame")
    return code


def grouped_by(t: Translator, frame: Code, keys: tuple[str, ...], **choices: Any) -> Code:
    """dplyr keeps a group for NA, and none for a level that does not occur."""
    if any(frame.sample[key].dtype == "category" for key in keys):
        choices["observed"] = True
    if t.varies or frame.sample[list(keys)].isna().any(axis=None):
        choices["dropna"] = False
    return t.method(frame, "groupby", keys[0] if len(keys) == 1 else list(keys), **choices)


def _within_groups(
    t: Translator, rows: Code, keys: tuple[str, ...], name: str, given: Dots
) -> Code | None:
    """A function that looks across rows, as it acts inside each group."""
    if not any(t.column(x) for _, node in given for x in t.mentions(node)) and name not in (
        "n",
        "row_number",
    ):
        return None
    groups = partial(grouped_by, t, rows, keys)
    if name in ("n", "row_number") and not given:
        return t.py(
            "g[k].transform('size')" if name == "n" else "g.cumcount() + 1", g=groups(), k=keys[0]
        ).like(column_of(t, rows, keys[0]))
    if name == "c" or (name == "factor" and "levels" in dict(given)):
        return None
    found, rest = matched(given, ["x"], ["na_rm"])
    steps = {
        "cumsum": "cumsum()",
        "lag": "shift()",
        "lead": "shift(-1)",
        "length": "transform('size')",
    }
    steps |= {r: f"transform({own!r})" for r, own in REDUCTIONS.items()}
    if name not in steps or rest:
        raise Left(f"{name}() within groups is not ported")
    values = as_number(t, t.vector(found["x"]))
    if (
        name not in ("lag", "lead", "length")
        and values.has_gaps
        and not ("na_rm" in found and t.constant(found["na_rm"]))
    ):
        raise Left(f"{name}() within groups meets NA")
    if isinstance(found["x"], Name) and values.text == column_of(t, rows, found["x"].name).text:
        return t.py(f"g[k].{steps[name]}", g=groups(), k=found["x"].name).like(values)
    by = grouped_by(t, t.method(rows, "assign", value_=values), keys)
    return t.py(f"g['value_'].{steps[name]}", g=by).like(values)


def on_rows(
    t: Translator,
    frame: Code,
    translate: Callable[[Code], Code],
    as_function: bool = False,
    keys: tuple[str, ...] = (),
) -> Code:
    """An expression of a frame's columns: on its name if it has one, and else as a lambda."""
    has_name = isinstance(frame.node, ast.Name) and not as_function
    name = t.spellings.unused("d")
    while (
        name in t.scope.visible()
        and not has_name
        and any(name == x for s in t.scope.chain for x in s.names.values())
    ):
        name += "_"
    t.flush()
    scope = t.scope if has_name else Scope({name: frame.value}, t.scope)
    with t.setting(scope=scope, can_emit=t.can_emit and has_name, is_shown=False):
        rows = frame if has_name else t.local(name)
        masks = [*t.masks, mask_of(t, rows), lambda wanted: rows if wanted == _THIS_FRAME else None]
        with t.setting(
            masks=masks, grouped=partial(_within_groups, t, rows, keys) if keys else None
        ):
            code = translate(rows)
    is_used = any(getattr(x, "id", "") == name for x in ast.walk(code.node))
    return code if has_name or not (is_used or as_function) else lambda_of(t, [name], code)


@verb("n")
def _n(t: Translator) -> Code:
    return t.py("len(x)", x=t.variable(_THIS_FRAME))


@verb("row_number")
def _row_number(t: Translator) -> Code:
    return t.py("np.arange(1, len(x) + 1)", x=t.variable(_THIS_FRAME))


@verb("ntile")
def _ntile(t: Translator, x: Code, n: int) -> Code:
    """The larger groups come first."""
    if x.has_gaps or x.type != "number":
        raise Left("ntile() is ported only for numbers without gaps")
    groups = t.py("np.sort(np.arange(len(x)) % n) + 1", x=x, n=n)
    return t.py("g[stats.rankdata(x, 'ordinal').astype(int) - 1]", g=groups, x=x)


@verb("lag lead")
def _lag(t: Translator, x: Code, n: int = 1) -> Code:
    return t.py("pd.Series(x).shift(k)", x=x, k=n if t.calling == "lag" else -n).like(x)


@verb("between", elementwise=True)
def _between(t: Translator, x: Node, left: Node, right: Node) -> Code:
    return t(Operation("&", (Operation(">=", (x, left)), Operation("<=", (x, right)))))


templates(
    {
        "na_if(x, y)": "x.mask(x == y)",
        "coalesce(x, y)": "x.fillna(y)",
    },
    "dplyr",
    elementwise=True,
)
templates({"replace_na(data, replace)": "data.fillna(replace)"}, "tidyr", elementwise=True)
templates(
    {
        "fct_rev(f)": "factor(f, levels(factor(f))[::-1])",
        "fct_drop(f)": "droplevels(f)",
        "fct_inorder(f)": "factor(f, pd.Series(f).dropna().unique())",
        "fct_infreq(f)": "factor(f, table(f).sort_values(ascending=False, kind='stable').index)",
    },
    "forcats",
)


@rule("fct_relevel", "forcats")
def _fct_relevel(t: Translator, f_: Code, dots: Dots) -> Code:
    first = [level for _, node in dots for level in np.ravel(t.constant(node)).tolist()]
    known = t.py("levels(factor(x))" if f_.type != "factor" else "levels(x)", x=f_)
    levels = list(t.fixed(t.py("list(x)", x=known)))
    order = [*(x for x in first if x in levels), *(x for x in levels if x not in first)]
    return t.py("factor(x, k)", x=f_, k=order)


@verb("case_when", elementwise=True)
def _case_when(t: Translator, dots: Dots, default_: Raw | None = None) -> Code:
    cases = [node.operands for _, node in dots if head_of(node) == "~"]
    if len(cases) != len(dots):
        raise Left("case_when() is given something other than formulas")
    if cases[-1][0] in (Verbatim("TRUE"), Name("T")):
        default_ = t(cases.pop()[1])
    tests, values = [condition(t, test) for test, _ in cases], [t(value) for _, value in cases]
    is_text = any(x.type == "text" for x in values)
    values = [
        t.code_of(None) if is_text and x.is_scalar and x.has_gaps else x
        for x in (*values, default_ or t.code_of(np.nan))
    ]
    return t.call("np.select", t.listed(tests), t.listed(values[:-1]), values[-1])


@verb("recode", elementwise=True)
def _recode(t: Translator, x_: Code, dots: Dots) -> Code:
    if not all(name and name[0] != "." for name, _ in dots):
        raise Left("recode() is ported only with named replacements")
    pairs = {float(name) if x_.type == "number" else name: t.constant(node) for name, node in dots}
    if x_.type == "factor":
        return t.py(
            "factor(x, levels(x), [k.get(level, level) for level in levels(x)])", x=x_, k=pairs
        )
    return t.py(
        "pd.Series(x).map(k)" if x_.type == "number" else "pd.Series(x).replace(k)", x=x_, k=pairs
    ).like(x_)


def _with_groups(code: Code, groups: tuple[str, ...]) -> Code:
    code.groups = groups
    return code


def _keys_of(t: Translator, frame: Code, by: Node | None) -> tuple[str, ...]:
    return tuple(selected(t, frame, [("", by)])) if by else frame.groups


def _expanded(t: Translator, frame: Code, given: Dots) -> Dots:
    """With across() written out, and a name for each expression."""
    found: Dots = []
    for name, node in given:
        if head_of(node) != "across":
            found.append((name or deparse(as_in_formula(node)), node))
            continue
        parts, extra = matched([(k.lstrip("."), x) for k, x in pairs_of(node)], ["cols", "fns"])
        if any(k == "names" for k, _ in extra):
            raise Left("across() is not ported with .names")
        is_several = head_of(parts["fns"]) in ("list", "c")
        functions = pairs_of(parts["fns"]) if is_several else [("", parts["fns"])]
        columns = (x for x in selected(t, frame, [("", parts["cols"])]) if x not in frame.groups)
        for column, (j, (suffix, function)) in product(columns, enumerate(functions, 1)):
            (own,), body = applied(t, function, 1, extra)
            heading = f"{column}_{suffix or j}" if is_several else column
            found.append((heading, substituted(body, {own: Name(column)})))
    return found


def _new_column(t: Translator, node: Node, rows: Code) -> Code:
    code = t(node)
    if code.is_2d:
        if np.shape(code.value)[1] != 1:
            raise Left("a matrix is made one column of a data frame")
        return t.py("np.ravel(x)", x=code)
    return t.by_position([code], rows)[0]


@verb("mutate")
def _mutate(t: Translator, data_: Node, dots: Dots, by_: Node | None = None) -> Code:
    """Each column sees those before it, as it does in assign()."""
    frame = start = frame_of(t, data_)
    keys, columns = _keys_of(t, frame, by_), dict[str, Code]()
    for name, node in _expanded(t, frame, dots):
        if (
            name.startswith(".")
            and name not in frame.value
            and name[1:] in ("keep", "before", "after")
        ):
            raise Left(f"mutate() is not ported with {name}")
        if node == Verbatim("NULL") or name in columns:
            start, columns = frame, {}
        if node == Verbatim("NULL"):
            start = frame = t.method(frame, "drop", columns=name)
            continue
        is_fresh = not t.mentions(node) & set(columns)
        source = start if is_fresh and not keys else frame
        columns[name] = on_rows(t, source, partial(_new_column, t, node), keys=keys)
        frame = t.method(start, "assign", **columns)
    return _with_groups(frame, () if by_ else keys)


@verb("mutate_if mutate_at")
def _mutate_some(t: Translator, tbl_: Node, which: Node, funs: Node, dots: Dots) -> Code:
    columns = call_of("where", [("", which)]) if t.calling == "mutate_if" else which
    return _mutate(t, tbl_, [("", call_of("across", [("", columns), ("", funs), *dots]))])


@verb("transmute")
def _transmute(t: Translator, data_: Node, dots: Dots) -> Code:
    frame = _mutate(
        t, data_, [(name, node) for name, node in dots if name or not isinstance(node, Name)]
    )
    names = [name or deparse(node) for name, node in dots]
    return t.py("x[k]", x=frame, k=list(dict.fromkeys([*frame.groups, *names]))).like(frame)


@verb("filter")
def _filter(t: Translator, data_: Node, dots: Dots, by_: Node | None = None) -> Code:
    frame = frame_of(t, data_)
    test = reduce(lambda a, b: Operation("&", (a, b)), (node for _, node in dots))
    rows = on_rows(
        t,
        frame,
        lambda own: t.by_position([condition(t, test)], own)[0],
        keys=_keys_of(t, frame, by_),
    )
    return _with_groups(t.py("x.loc[k]", x=frame, k=rows), frame.groups)


@verb("select")
def _select(t: Translator, data_: Node, dots: Dots) -> Code:
    frame = frame_of(t, data_)
    chosen = selected(t, frame, dots)
    chosen = {key: key for key in frame.groups if key not in chosen} | chosen
    dropped = [x for x in frame.value if x not in chosen]
    is_dropping = all(head_of(unbracketed(x)) in ("-", "!") for _, x in dots)
    found = (
        t.method(frame, "drop", columns=dropped)
        if is_dropping
        else t.py("x[k]", x=frame, k=list(chosen))
    )
    return _renamed(t, _with_groups(found, frame.groups), chosen)


def _renamed(t: Translator, frame: Code, names: dict[str, str]) -> Code:
    changes = {old: new for old, new in names.items() if old != new}
    found = t.method(frame, "rename", columns=changes) if changes else frame
    return _with_groups(found, tuple(changes.get(key, key) for key in frame.groups))


@verb("rename")
def _rename(t: Translator, data_: Node, dots: Dots) -> Code:
    frame = frame_of(t, data_)
    return _renamed(t, frame, selected(t, frame, dots))


@verb("relocate")
def _relocate(t: Translator, data_: Node, dots: Dots) -> Code:
    if any(name for name, _ in dots):
        raise Left("relocate() is ported only to the front")
    return _select(t, data_, [*dots, ("", call_of("everything", []))])


@verb("pull")
def _pull(t: Translator, data_: Node, var: Node | None = None) -> Code:
    frame = frame_of(t, data_)
    column = column_of(
        t, frame, next(iter(selected(t, frame, [("", var)]))) if var else frame.value.columns[-1]
    )
    return (
        t.py("x.item()", x=column)
        if len(column.sample) == 1 and not t.varies and column.type != "factor"
        else column
    )


@verb("group_by")
def _group_by(t: Translator, data_: Node, dots: Dots, add_: bool = False) -> Code:
    made = [(name, node) for name, node in dots if name or not isinstance(node, Name)]
    frame = (
        _mutate(t, call_of("dplyr::ungroup", [("", data_)]), made) if made else frame_of(t, data_)
    )
    keys = tuple(name or deparse(as_in_formula(node)) for name, node in dots)
    if not set(keys) <= set(frame.value):
        raise Left("group_by() is given something other than columns")
    return _with_groups(t.py("x", x=frame), (*frame.groups, *keys) if add_ else keys)


@verb("ungroup")
def _ungroup(t: Translator, x: Node) -> Code:
    return t.py("x", x=frame_of(t, x))


def _plain_summary(
    t: Translator, frame: Code, node: Any, keys: tuple[str, ...]
) -> tuple[str, str] | None:
    """As pandas' agg() takes it, where that passes over no gap that R would show."""
    head = head_of(node)
    if head == "n" or (head == "length" and isinstance(node.operands[0], Name)):
        return keys[0], "size"
    if head not in REDUCTIONS or t.function_named(head):
        return None
    found, rest = matched(pairs_of(node), ["x"], ["na_rm"])
    column = getattr(found.get("x"), "name", "")
    if (
        rest
        or column not in frame.value
        or column_of(t, frame, column).type not in ("number", "logical")
    ):
        return None
    skips = "na_rm" in found and t.constant(found["na_rm"])
    return (column, REDUCTIONS[head]) if skips or not frame.sample[column].isna().any() else None


def _by_agg(
    t: Translator, frame: Code, given: Dots, keys: tuple[str, ...], **order: bool
) -> Code | None:
    """Plain summaries, followed by any expressions of those alone."""
    summaries: dict[str, Any] = {}
    later: Dots = []
    for name, node in given:
        used, made = t.mentions(node), {*summaries, *(k for k, _ in later)}
        if not later and not used & made and (plain := _plain_summary(t, frame, node, keys)):
            summaries[name] = plain
        elif (
            used & made
            and not (used - made) & set(frame.value)
            and all(head_of(x) in ELEMENTWISE or not head_of(x) for x in walk(node))
        ):
            later.append((name, node))
        else:
            return None
    table = t.method(grouped_by(t, frame, keys, as_index=False, **order), "agg", **summaries)
    if not later:
        return table
    with t.setting(masks=[*t.masks, lambda wanted: table if wanted == "(summaries)" else None]):
        return _mutate(t, Name("(summaries)"), later)


def _row_of_summaries(t: Translator, given: Dots) -> Code:
    """Each sees those before it, which are therefore written into it."""
    earlier: dict[str, Node] = {}
    for name, node in given:
        earlier[name] = Operation("(", (substituted(node, earlier),))
    codes = {name: t(node) for name, node in earlier.items()}
    return t.mapping(
        {name: x if x.is_scalar else t.py("np.asarray(x).item()", x=x) for name, x in codes.items()}
    )


@verb("summarise summarize")
def _summarise(
    t: Translator, data_: Node, dots: Dots, by_: Node | None = None, groups_: str = "drop_last"
) -> Code:
    frame = frame_of(t, data_)
    keys, given = _keys_of(t, frame, by_), _expanded(t, frame, dots)
    order = {"sort": False} if by_ else {}  # with .by, groups come as their rows do
    if not keys:
        row = on_rows(t, frame, lambda _: t.py("pd.DataFrame([x])", x=_row_of_summaries(t, given)))
        return t.method(frame, "pipe", row) if isinstance(row.node, ast.Lambda) else row
    found = _by_agg(t, frame, given, keys, **order)
    if found is None:
        with t.setting(varies=True):
            row = on_rows(
                t,
                frame,
                lambda _: t.py("pd.Series(x, dtype=object)", x=_row_of_summaries(t, given)),
                as_function=True,
            )
        found = t.py(
            "g.apply(f, include_groups=False).reset_index()",
            g=grouped_by(t, frame, keys, **order),
            f=row,
        )
        found = (
            t.py("x.infer_objects()", x=found)
            if "object" in map(str, found.sample.dtypes.iloc[len(keys) :])
            else found
        )
    return _with_groups(
        found, {"drop_last": keys[:-1], "keep": keys}.get("" if by_ else groups_, ())
    )


@verb("count tally")
def _count(
    t: Translator, x: Node, dots: Dots, wt: Node | None = None, sort: bool = False, name: str = "n"
) -> Code:
    before = frame_of(t, x).groups
    grouped = call_of("dplyr::group_by", [("", x), *dots, (".add", Verbatim("TRUE"))])
    total = (
        call_of("sum", [("", wt), ("na.rm", Verbatim("TRUE"))]) if wt else call_of("dplyr::n", [])
    )
    found = _summarise(t, grouped, [(name, total)])
    found = t.method(found, "sort_values", name, ascending=False, kind="stable") if sort else found
    return _with_groups(found, before if t.calling == "count" else before[:-1])


@verb("arrange")
def _arrange(t: Translator, data_: Node, dots: Dots) -> Code:
    frame = frame_of(t, data_)
    keys, rising, extra = list[str](), [], []
    for _, node in dots:
        is_falling = head_of(node) == "desc" or (head_of(node) == "-" and len(node.operands) == 1)
        node = node.operands[0] if is_falling else node
        if not (isinstance(node, Name) and node.name in frame.value):
            extra.append((f"key_{len(keys) + 1}", node))
        keys.append(
            node.name if isinstance(node, Name) and node.name in frame.value else extra[-1][0]
        )
        rising.append(not is_falling)
    keyed = _mutate(t, call_of("dplyr::ungroup", [("", data_)]), extra) if extra else frame
    order = {} if all(rising) else {"ascending": rising if len(keys) > 1 else False}
    found = t.method(
        keyed, "sort_values", keys if len(keys) > 1 else keys[0], **order, kind="stable"
    )
    found = t.method(found, "drop", columns=[name for name, _ in extra]) if extra else found
    return _with_groups(found, frame.groups)


def _in_group_order(t: Translator, frame: Code, rows: Code) -> Code:
    return _with_groups(
        t.method(rows, "sort_values", list(frame.groups), kind="stable"), frame.groups
    )


@verb("slice")
def _slice(t: Translator, data_: Node, dots: Dots) -> Code:
    frame = frame_of(t, data_)
    node = dots[0][1] if len(dots) == 1 else call_of("c", dots)
    if frame.groups:
        if "n" in map(head_of, walk(node)):
            raise Left("slice() with n() within groups is not ported")
        places = np.ravel(t.constant(node))
        if (places < 1).any() or (np.diff(places) <= 0).any():
            raise Left("slice() within groups is ported only for rising positions")
        return _in_group_order(
            t,
            frame,
            t.py(
                "g.nth(k)",
                g=grouped_by(t, frame, frame.groups),
                k=(places - 1).astype(int).tolist(),
            ),
        )

    def places_in(rows: Code) -> Code:
        index = as_places(t, subscript(t, node, rows), rows)
        return t.listed([index.code]) if index.is_single else index.code

    return t.py("x.iloc[k]", x=frame, k=on_rows(t, frame, places_in))


@verb("slice_head slice_tail")
def _slice_end(t: Translator, data_: Node, *, n: int = 1) -> Code:
    frame, method = frame_of(t, data_), t.calling.removeprefix("slice_")
    if not frame.groups:
        return t.method(frame, method, n)
    return _in_group_order(t, frame, t.method(grouped_by(t, frame, frame.groups), method, n))


@verb("slice_max slice_min")
def _slice_extreme(t: Translator, data_: Node, order_by: Node, n: int = 1) -> Code:
    frame = frame_of(t, data_)
    if not isinstance(order_by, Name) or column_of(t, frame, order_by.name).has_gaps:
        raise Left(f"{t.calling}() is ported only by a column without gaps")
    if frame.groups:
        column, is_rising = order_by.name, t.calling == "slice_min"
        rows = t.named(
            t.method(frame, "sort_values", column, ascending=is_rising, kind="stable"), "ranked"
        )
        groups = grouped_by(t, rows, frame.groups)
        ranks = t.py("g[k].rank(method='min', ascending=r)", g=groups, k=column, r=is_rising)
        return _in_group_order(t, frame, t.py("x[r <= n]", x=rows, r=ranks, n=n))
    return t.method(
        frame, "nlargest" if t.calling == "slice_max" else "nsmallest", n, order_by.name, keep="all"
    )


@verb("top_n")
def _top_n(t: Translator, x: Node, n: int, wt: Node) -> Code:
    """The rows stay in their order."""
    ranked = Operation("-", (wt,)) if n > 0 else wt
    rank = call_of("rank", [("", ranked), ("ties.method", Text("min"))])
    return _filter(t, x, [("", Operation("<=", (rank, Number(abs(n)))))])


@verb("distinct")
def _distinct(t: Translator, data_: Node, dots: Dots, keep_all_: bool = False) -> Code:
    frame = frame_of(t, data_)
    columns = (
        list(dict.fromkeys([*frame.groups, *selected(t, frame, dots)]))
        if dots
        else list(frame.value)
    )
    template = (
        "x.drop_duplicates(k)"
        if keep_all_
        else "x[k].drop_duplicates()"
        if dots
        else "x.drop_duplicates()"
    )
    return _with_groups(t.py(template, x=frame, k=columns), frame.groups)


@verb("sample_n")
def _sample_n(t: Translator, tbl: Node, size: Code, replace: bool = False) -> Code:
    frame = frame_of(t, tbl)
    if frame.groups:
        raise Left("sample_n() within groups is not ported")
    return t.py("x.iloc[sample(len(x), n, r) - 1]", x=frame, n=whole(t, size), r=replace)


@verb("left_join inner_join")
def _join(t: Translator, x: Code, y: Code, by: Node | None = None) -> Code:
    if by is None:
        keys: dict[str, Any] = {"on": [name for name in x.value if name in y.value]}
    elif head_of(by) == "join_by" and all(isinstance(each, Name) for each in by.operands):  # type: ignore[union-attr]
        keys = {"on": [each.name for each in by.operands]}  # type: ignore[union-attr]
    elif (given := t(by)).has_names:
        y, keys = (
            t.method(y, "rename", columns={v: k for k, v in given.sample.items()}),
            {"on": list(given.sample.index)},
        )
    else:
        keys = {"on": given}
    shared = set(x.value) & set(y.value) - set(np.ravel(getattr(keys["on"], "sample", keys["on"])))
    suffixes = {"suffixes": (".x", ".y")} if shared else {}
    return _with_groups(
        t.method(x, "merge", y, how=t.calling.removesuffix("_join"), **keys, **suffixes), x.groups
    )


@verb("bind_rows")
def _bind_rows(t: Translator, dots: Dots, id_: str | None = None) -> Code:
    codes = [t(node) for _, node in dots]
    is_listed = len(codes) == 1 and codes[0].form in ("list", "dict")
    items = (
        codes[0]
        if is_listed
        else t.mapping({k: x for (k, _), x in zip(dots, codes, strict=True)})
        if id_ and all(k for k, _ in dots)
        else t.listed(codes)
    )
    frames = list(items.sample.values() if items.form == "dict" else items.sample)
    if any(np.ndim(x) != 2 for x in frames) or (id_ and items.form != "dict"):
        raise Left("bind_rows() is ported only for data frames")
    if id_:
        return t.py(
            "pd.concat(x, names=[k]).reset_index(level=0).reset_index(drop=True)", x=items, k=id_
        )
    return t.py("pd.concat(x, ignore_index=True)", x=items)


@rule("tibble data_frame")
def _tibble(t: Translator, dots: Dots) -> Code:
    """A column may use those before it."""
    given = [
        (name or (deparse(as_in_formula(node)) if not t(node).is_2d else ""), node)
        for name, node in dots
    ]
    cut = next(
        (j for j, (_, node) in enumerate(given) if t.mentions(node) & {k for k, _ in given[:j]}),
        len(given),
    )
    is_plain = all(name.replace(".", "_").isidentifier() or not name for name, _ in given)
    first = call_of(
        "data.frame", [*given[:cut], *([] if is_plain else [("check.names", Verbatim("FALSE"))])]
    )
    return _mutate(t, first, given[cut:]) if given[cut:] else t(first)


@rule("tribble")
def _tribble(t: Translator, dots: Dots) -> Code:
    names = [node.operands[0].name for _, node in dots if head_of(node) == "~"]
    cells = [t(node) for _, node in dots[len(names) :]]
    rows = [t.listed(cells[j : j + len(names)]) for j in range(0, len(cells), len(names))]
    return t.call("pd.DataFrame", t.listed(rows), columns=names)


@rule("rownames_to_column")
def _rownames_to_column(t: Translator, data_: Code, var: str = "rowname") -> Code:
    return t.py("pd.DataFrame(x).rename(str).reset_index(names=k)", x=data_, k=var)


@rule("add_column")
def _add_column(t: Translator, data_: Node, dots: Dots) -> Code:
    return _mutate(t, data_, dots)
