"""summarise() and count()."""

from __future__ import annotations

import ast
from typing import Any

from glmkit.formulas.syntax import Name, Node, Operation, Verbatim, walk
from glmkit.porting.code import Code, Left
from glmkit.porting.registry import (
    ELEMENTWISE,
    Dots,
    call_of,
    matched,
    pairs_of,
)
from glmkit.porting.rules.dplyr import mutate, written_out
from glmkit.porting.rules.grouping import frame_of, grouped_by, keys_of, on_rows, verb, with_groups
from glmkit.porting.rules.indexing import column_of
from glmkit.porting.rules.operators import substituted
from glmkit.porting.rules.summaries import REDUCTIONS
from glmkit.porting.translator import Translator, head_of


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
        return mutate(t, Name("(summaries)"), later)


def _row_of_summaries(t: Translator, given: Dots) -> Code:
    """Each sees those before it, which are therefore written into it."""
    earlier: dict[str, Node] = {}
    for name, node in given:
        if any(t.may_draw(earlier[x]) for x in t.mentions(node) & earlier.keys()):
            raise Left(f"{name} uses a summary that is drawn at random. Add it by mutate()")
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
    keys, given = keys_of(t, frame, by_), written_out(t, frame, dots)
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
    return with_groups(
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
    return with_groups(found, before if t.calling == "count" else before[:-1])
