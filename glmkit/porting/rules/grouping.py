"""A verb's frame, and expressions in its columns. Its groups are known here, not at run time."""

from __future__ import annotations

import ast
from collections.abc import Callable
from functools import partial
from typing import Any

from glmkit.formulas.syntax import Name, Node
from glmkit.porting.code import Code, Left
from glmkit.porting.registry import (
    Dots,
    matched,
    rule,
)
from glmkit.porting.rules.frames import mask_of
from glmkit.porting.rules.functions import lambda_of
from glmkit.porting.rules.indexing import column_of
from glmkit.porting.rules.operators import as_number
from glmkit.porting.rules.selecting import selected
from glmkit.porting.rules.summaries import REDUCTIONS
from glmkit.porting.translator import Scope, Translator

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


def with_groups(code: Code, groups: tuple[str, ...]) -> Code:
    code.groups = groups
    return code


def keys_of(t: Translator, frame: Code, by: Node | None) -> tuple[str, ...]:
    return tuple(selected(t, frame, [("", by)])) if by else frame.groups
