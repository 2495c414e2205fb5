"""tidyr's changes of shape."""

from __future__ import annotations

from functools import partial

from glmkit.formulas.syntax import Name, Node, Text
from glmkit.porting.code import Code, Left
from glmkit.porting.registry import Dots, call_of, rule
from glmkit.porting.rules.grouping import frame_of
from glmkit.porting.rules.selecting import selected
from glmkit.porting.rules.summaries import REDUCTIONS
from glmkit.porting.translator import Translator
from glmkit.porting.waiting import draws_in

verb = partial(rule, package="tidyr")


@verb("drop_na")
def _drop_na(t: Translator, data: Node, dots: Dots) -> Code:
    frame = frame_of(t, data)
    return t.method(
        frame, "dropna", **({"subset": list(selected(t, frame, dots))} if dots else {})
    ).like(frame)


def _melted(
    t: Translator, frame: Code, columns: list[str], names: str, values: str, **choices: bool
) -> Code:
    kept = [name for name in frame.value if name not in columns]
    return t.method(frame, "melt", kept, columns, var_name=names, value_name=values, **choices)


@verb("pivot_longer")
def _pivot_longer(
    t: Translator, data: Node, cols: Node, *, names_to: str = "name", values_to: str = "value"
) -> Code:
    """Each row's values stay together, where melt() goes column by column."""
    frame = frame_of(t, data)
    if not isinstance(names_to, str) or frame.groups:
        raise Left("pivot_longer() is ported only with one name, and without groups")
    rows = t.py("x.reset_index(drop=True)", x=frame)
    long = _melted(
        t, rows, list(selected(t, frame, [("", cols)])), names_to, values_to, ignore_index=False
    )
    return t.py("x.sort_index(kind='stable').reset_index(drop=True)", x=long)


@verb("gather")
def _gather(
    t: Translator,
    data: Node,
    key: Node = Text("key"),
    value: Node = Text("value"),
    dots: Dots = (),  # type: ignore[assignment]
) -> Code:
    frame = frame_of(t, data)
    if any(name for name, _ in dots):
        raise Left("gather() is ported only with its key, value and columns")
    names = [x.name if isinstance(x, Name) else t.constant(x) for x in (key, value)]
    return _melted(t, frame, list(selected(t, frame, dots) if dots else frame.value), *names)


@verb("pivot_wider")
def _pivot_wider(
    t: Translator,
    data: Node,
    *,
    id_cols: Node | None = None,
    names_from: Node = Name("name"),
    values_from: Node = Name("value"),
    values_fn: Node | None = None,
    values_fill: float | None = None,
) -> Code:
    """Rows and columns come in the order in which they first occur."""
    frame = frame_of(t, data)
    frame = t.named(frame, "long") if draws_in(frame) else frame
    names, values = (list(selected(t, frame, [("", node)])) for node in (names_from, values_from))
    keys = (
        list(selected(t, frame, [("", id_cols)]))
        if id_cols
        else [x for x in frame.value if x not in names + values]
    )
    function = REDUCTIONS.get(getattr(values_fn, "name", "")) if values_fn else "first"
    is_single = values_fn or not frame.value.duplicated(keys + names).any()
    if (
        len(names + values) != 2
        or not (keys and function and is_single)
        or frame.value[keys + names + values].isna().any(axis=None)
    ):
        raise Left(
            "pivot_wider() is ported only for one column of names and one of values, with no gaps"
        )
    filling = {} if values_fill is None else {"fill_value": values_fill}
    wide = t.method(
        frame,
        "pivot_table",
        index=keys,
        columns=names[0],
        values=values[0],
        aggfunc=function,
        sort=False,
        observed=True,
        **filling,
    )
    if len(keys) > 1:
        order = t.py("pd.MultiIndex.from_frame(x[k].drop_duplicates())", x=frame, k=keys)
        wide = t.method(wide, "reindex", order)
    return t.py("x.rename(columns=str).rename_axis(columns=None).reset_index()", x=wide)


@verb("spread")
def _spread(t: Translator, data: Node, key: Node, value: Node) -> Code:
    frame = frame_of(t, data)
    (names,), (values,) = (selected(t, frame, [("", node)]) for node in (key, value))
    wide = t.method(
        frame,
        "pivot",
        index=[x for x in frame.value if x not in (names, values)],
        columns=names,
        values=values,
    )
    return t.py("x.rename(columns=str).rename_axis(columns=None).reset_index()", x=wide)


@verb("expand_grid")
def _expand_grid(t: Translator, dots: Dots) -> Code:
    """The last varies fastest, and text stays text."""
    grid = t(call_of("expand.grid", [*dots[::-1], ("stringsAsFactors", Name("F"))]))
    return t.py("x[k]", x=grid, k=[name for name, _ in dots])


@verb("crossing")
def _crossing(t: Translator, dots: Dots) -> Code:
    if not all(name and t(node).type in ("number", "factor") for name, node in dots):
        raise Left("crossing() is ported only for named numbers and factors. Use expand_grid()")
    grid = t.py("x.drop_duplicates()", x=_expand_grid(t, dots))
    return t.method(grid, "sort_values", [name for name, _ in dots], ignore_index=True)


@verb("uncount")
def _uncount(t: Translator, data: Node, weights: Node) -> Code:
    frame = t.named(frame_of(t, data), "counted")
    (column,) = selected(t, frame, [("", weights)])
    return t.py(
        "x.iloc[np.repeat(np.arange(len(x)), x[k].astype(int))]"
        ".drop(columns=k).reset_index(drop=True)",
        x=frame,
        k=column,
    )
