"""ggplot2 lays boxes and bars on their side when the variables suggest it, and plotnine does not.

Such a plot is written upright, with x and y exchanged, and is then turned by coord_flip().
"""

from __future__ import annotations

import ast
import re
from typing import Any

from glmkit.formulas.syntax import Call, Node, Sum, with_operands
from glmkit.porting.code import Left, type_of
from glmkit.porting.names import functions_in
from glmkit.porting.translator import Translator, head_of

_OF_ONE_VARIABLE = ("geom_bar", "geom_histogram", "geom_density", "geom_freqpoly", "stat_count")
_OF_RANGES = ("geom_pointrange", "geom_errorbar", "geom_linerange", "geom_crossbar", "geom_ribbon")
_BY_GROUP = ("geom_boxplot", "geom_violin", "geom_col", "geom_bar", "stat_summary", "geom_line")
_CANNOT_TURN = {"coord_flip", "coord_cartesian", "geom_abline", "geom_smooth", "stat_smooth"}
_AXIS = re.compile(r"^[xy](?=$|min$|max$|end$|intercept$|lab$|lim$)|(?<=^scale_)[xy](?=_)")
_OPPOSITES = {"geom_vline": "geom_hline", "geom_hline": "geom_vline"}
_OPPOSITES |= {"width": "height", "height": "width", "geom_errorbarh": "geom_errorbar"}


class OnItsSide(Left):
    def __init__(self) -> None:
        super().__init__("plotnine draws this upright only. Exchange x and y, and add coord_flip()")


def _is_discrete(t: Translator, mapped: Any, data: Any) -> bool:
    """Any text that is no column's name is Python that the translator wrote itself."""
    if isinstance(mapped, str) and data is not None:
        columns = {str(name): column for name, column in data.items()}
        is_column = mapped in columns
        tree = None if is_column else ast.parse(mapped, mode="eval").body
        mapped = columns[mapped] if is_column else t.evaluate(tree, t.scope, **columns)
    return type_of(mapped) in ("factor", "text", "logical")


def require_upright(t: Translator, function: str, plot: Any, layer: Any) -> None:
    if function not in (*_OF_ONE_VARIABLE, *_OF_RANGES, *_BY_GROUP):
        return
    given = getattr(layer, "_kwargs", {})
    mapping = {**plot.mapping, **(getattr(layer, "mapping", given.get("mapping")) or {})}
    data = next((x for x in (getattr(layer, "data", None), plot.data) if x is not None), None)
    axes = {"x", "y"} & set(mapping)
    if function in _OF_RANGES:
        is_turned = "xmin" in mapping and "ymin" not in mapping
    elif len(axes) == 1:
        is_turned = axes == ({"y"} if function in _OF_ONE_VARIABLE else {"x"})
    else:
        is_turned = [_is_discrete(t, mapping.get(axis), data) for axis in "xy"] == [False, True]
    if is_turned:
        raise OnItsSide


def _exchanged(name: str) -> str:
    return _AXIS.sub(lambda found: "y" if found[0] == "x" else "x", name)


def _turned_call(node: Call) -> Call:
    names = list(node.names)
    if head_of(node) == "aes":
        free = (axis for axis in "xy" if axis not in node.names)
        names = [name or next(free, "") for name in names]
    if "jitter" in head_of(node):
        names = [_OPPOSITES.get(name, name) for name in names]
    is_placed = re.match("aes$|labs$|lims$|annotate$|expand_limits$|geom_", head_of(node))
    names = list(map(_exchanged, names)) if is_placed else names
    function = _OPPOSITES.get(head_of(node)) or _exchanged(head_of(node))
    function = node.function if function == head_of(node) else function
    return Call(function, tuple(map(_turned, node.operands)), tuple(names))


def _turned(node: Node) -> Node:
    return _turned_call(node) if isinstance(node, Call) else with_operands(node, _turned)


def upright(node: Node | None) -> Node:
    """Only a plot that is made and shown in one statement, to which nothing is added later."""
    if not isinstance(node, Sum):
        raise OnItsSide
    called = functions_in(node)
    if "ggplot" not in called or called & _CANNOT_TURN:
        raise OnItsSide
    return Sum((_turned(node), Call("coord_flip", (), ())), ("+",))
