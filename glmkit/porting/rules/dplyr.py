"""dplyr's verbs, as chains of pandas' methods."""

from __future__ import annotations

from functools import partial, reduce
from itertools import product
from typing import Any

import numpy as np

from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Name, Node, Number, Operation, Text, Verbatim, walk
from glmkit.porting.code import Code, Left
from glmkit.porting.names import as_in_formula
from glmkit.porting.registry import (
    Dots,
    call_of,
    matched,
    pairs_of,
    rule,
)
from glmkit.porting.rules.functions import applied
from glmkit.porting.rules.grouping import frame_of, grouped_by, keys_of, on_rows, verb, with_groups
from glmkit.porting.rules.indexing import as_places, column_of, subscript, whole
from glmkit.porting.rules.operators import condition, substituted
from glmkit.porting.rules.selecting import selected
from glmkit.porting.translator import Translator, head_of, unbracketed


def written_out(t: Translator, frame: Code, given: Dots) -> Dots:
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
def mutate(t: Translator, data_: Node, dots: Dots, by_: Node | None = None) -> Code:
    """Each column sees those before it, as it does in assign()."""
    frame = start = frame_of(t, data_)
    keys, columns = keys_of(t, frame, by_), dict[str, Code]()
    for name, node in written_out(t, frame, dots):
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
    return with_groups(frame, () if by_ else keys)


@verb("mutate_if mutate_at")
def _mutate_some(t: Translator, tbl_: Node, which: Node, funs: Node, dots: Dots) -> Code:
    columns = call_of("where", [("", which)]) if t.calling == "mutate_if" else which
    return mutate(t, tbl_, [("", call_of("across", [("", columns), ("", funs), *dots]))])


@verb("transmute")
def _transmute(t: Translator, data_: Node, dots: Dots) -> Code:
    frame = mutate(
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
        keys=keys_of(t, frame, by_),
    )
    return with_groups(t.py("x.loc[k]", x=frame, k=rows), frame.groups)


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
    return _renamed(t, with_groups(found, frame.groups), chosen)


def _renamed(t: Translator, frame: Code, names: dict[str, str]) -> Code:
    changes = {old: new for old, new in names.items() if old != new}
    found = t.method(frame, "rename", columns=changes) if changes else frame
    return with_groups(found, tuple(changes.get(key, key) for key in frame.groups))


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
        mutate(t, call_of("dplyr::ungroup", [("", data_)]), made) if made else frame_of(t, data_)
    )
    keys = tuple(name or deparse(as_in_formula(node)) for name, node in dots)
    if not set(keys) <= set(frame.value):
        raise Left("group_by() is given something other than columns")
    return with_groups(t.py("x", x=frame), (*frame.groups, *keys) if add_ else keys)


@verb("ungroup")
def _ungroup(t: Translator, x: Node) -> Code:
    return t.py("x", x=frame_of(t, x))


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
    keyed = mutate(t, call_of("dplyr::ungroup", [("", data_)]), extra) if extra else frame
    order = {} if all(rising) else {"ascending": rising if len(keys) > 1 else False}
    found = t.method(
        keyed, "sort_values", keys if len(keys) > 1 else keys[0], **order, kind="stable"
    )
    found = t.method(found, "drop", columns=[name for name, _ in extra]) if extra else found
    return with_groups(found, frame.groups)


def _in_group_order(t: Translator, frame: Code, rows: Code) -> Code:
    return with_groups(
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
    template = "x.drop_duplicates(k)" if keep_all_ else "x[k].drop_duplicates()"
    template = template if dots else "x.drop_duplicates()"
    return with_groups(t.py(template, x=frame, k=columns), frame.groups)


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
    return with_groups(
        t.method(x, "merge", y, how=t.calling.removesuffix("_join"), **keys, **suffixes), x.groups
    )


@verb("bind_rows")
def _bind_rows(t: Translator, dots: Dots, id_: str | None = None) -> Code:
    codes = [t(node) for _, node in dots]
    is_listed = len(codes) == 1 and codes[0].form in ("list", "dict")
    if is_listed:
        items = codes[0]
    elif id_ and all(name for name, _ in dots):
        items = t.mapping(dict(zip(dict(dots), codes, strict=True)))
    else:
        items = t.listed(codes)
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
    return mutate(t, first, given[cut:]) if given[cut:] else t(first)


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
    return mutate(t, data_, dots)
