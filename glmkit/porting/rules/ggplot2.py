"""ggplot2, as plotnine."""

from __future__ import annotations

import ast
import re
import sys
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Name, Node, Sum, Text, Verbatim
from glmkit.plots.colours import colours_of, hex_of
from glmkit.porting.code import Code, Left, finished
from glmkit.porting.names import as_in_formula, is_identifier, word_of
from glmkit.porting.registry import (
    RULES,
    Dots,
    Raw,
    call_of,
    matched,
    pairs_of,
    rule,
    statement_rule,
)
from glmkit.porting.rules.functions import callback
from glmkit.porting.rules.indexing import column_of
from glmkit.porting.rules.orientation import require_upright
from glmkit.porting.rules.text import shown
from glmkit.porting.translator import Ending, Translator, head_of, name_node, unbracketed

_LAYERS = (
    "geom_point geom_line geom_bar geom_col geom_histogram geom_boxplot geom_violin geom_jitter "
    "geom_ribbon geom_area geom_errorbar geom_errorbarh geom_pointrange geom_linerange "
    "geom_segment geom_hline geom_vline geom_abline geom_density geom_text geom_label "
    "geom_path geom_step geom_rug "
    "geom_tile geom_raster geom_rect geom_polygon geom_count geom_qq geom_qq_line geom_freqpoly "
    "geom_crossbar geom_blank geom_dotplot geom_smooth stat_smooth stat_qq stat_qq_line stat_sum "
    "stat_function geom_function stat_summary stat_ecdf stat_count"
)
_OTHERS = (
    "annotate labs xlab ylab ggtitle xlim ylim lims expand_limits coord_flip coord_cartesian "
    "coord_fixed coord_equal position_dodge position_jitter position_jitterdodge position_stack "
    "position_fill position_nudge element_text element_blank element_rect element_line guides "
    "guide_legend theme arrow"
)
_THEMES = "bw minimal classic light gray grey void dark linedraw"
_AXES = "continuous discrete log10 sqrt reverse"
_LOOKS = "color colour fill shape linetype size alpha"
_PALETTES = "manual discrete continuous brewer gradient gradient2 grey viridis_d viridis_c area"
_SCALES = [
    *(f"scale_{axis}_{kind}" for axis in "xy" for kind in _AXES.split()),
    *(f"scale_{look}_{kind}" for look in _LOOKS.split() for kind in _PALETTES.split()),
    "scale_size",
]
_PLAIN_NAME = re.compile(r"[\w ]+(?:\.[^\W_][\w ]*)*")  # plotnine may read any other as Python
_ONLY_LOOKS = re.compile(r"theme|guides|labs|[xy]lab|ggtitle|scale_(?![xy]_)|easy_|ggeasy")
_AESTHETICS = {
    "colour": "color",
    "col": "color",
    "lty": "linetype",
    "lwd": "size",
    "linewidth": "size",
    "pch": "shape",
    "cex": "size",
}
_LINETYPES = {"dotdash": "dashdot", "longdash": "dashed", "twodash": "dashdot", "blank": "none"}
_BY_NUMBER = {
    "linetype": ["none", "solid", "dashed", "dotted", "dashdot", "dashed", "dashdot"],
    "shape": "so^+xDvX*dh*P8pso^doo" + "osD^v",
}
_IDLE = (
    "lineend",
    "outlier_color",
    "fontface",
    "family",
    "hjust",
    "vjust",
    "parse",
    "check_overlap",
)
_RENAMED = {"position_jitter": {"w": "width", "h": "height"}, "stat_summary": {"fun": "fun_y"}}


def _is_plot(t: Translator, x: Raw) -> bool:
    """Without working out what may be slow or random, where the text already tells."""
    heads = {getattr(part, "id", "") for part in ast.walk(x.node)}
    if "ggplot" in heads and isinstance(x.node, ast.BinOp | ast.Call):
        return isinstance(x.node, ast.BinOp) or getattr(x.node.func, "id", "") == "ggplot"
    return (
        isinstance(x.node, ast.Name | ast.BinOp | ast.Subscript | ast.Call)
        and "ggplot2" in t.packages
        and type(x.sample).__name__ == "ggplot"
    )


RULES["(is a plot)"] = _is_plot


def _plotnine(name: str) -> str:
    try:
        import plotnine
    except ImportError:
        raise Left('ggplot2 needs plotnine: pip install "glmkit[port]"') from None
    own = {"geom_function": "stat_function"}.get(
        name, name.replace("colour", "color").replace("grey", "gray")
    )
    if not hasattr(plotnine, own):
        raise Left(f"plotnine has no {name}()")
    return own


def _call(t: Translator, function: str, /, *unnamed: Any, **named: Any) -> Code:
    own = _plotnine(function)
    t.top.values.setdefault(own, getattr(sys.modules["plotnine"], own))
    t.from_plotnine.add(own)
    return t.call(own, *unnamed, **named)


def _added(t: Translator, left: Node, plot: Code, right: Node) -> Code | None:
    if type(plot.sample).__module__.split(".")[0] != "plotnine":
        return None
    head = head_of(unbracketed(right))
    t.has_looks |= bool(_ONLY_LOOKS.match(head))
    data = t.py("x.data", x=plot) if getattr(plot.sample, "data", None) is not None else None
    try:
        with t.setting(plot_data=data, is_shown=False):
            part = t(right)
            if type(part.sample).__name__ == "ggplot":
                raise Left("plots are put side by side")
    except Exception as error:
        if getattr(error, "waits_for", None) or not _ONLY_LOOKS.match(head):
            raise
        part = None
    if part is None or (t.plain_looks and _ONLY_LOOKS.match(head)):
        t.drop([f"{head}()"])
        return plot
    if hasattr(plot.sample, "layers"):
        require_upright(t, head, plot.sample, part.sample)
    return t.py("a + b", a=plot, b=part)


RULES["(added to a plot)"] = _added


def _keyword(name: str) -> str:
    return _AESTHETICS.get(name, name.replace(".", "_").replace("colour", "color"))


def _mapped(t: Translator, node: Any) -> Code:
    """plotnine reads a column's name, or Python in the columns. The rest is given as values."""
    data, node = t.plot_data, unbracketed(node)
    columns = list(data.sample.columns) if data else []
    if isinstance(node, Name) and (
        (node.name in columns and _PLAIN_NAME.fullmatch(node.name))
        or (not data and is_identifier(node.name) and not t.owner_of(node.name))
    ):
        return t.code_of(node.name)
    statistic = (
        getattr(node, "name", "").strip(".") if getattr(node, "name", "").startswith("..") else None
    )
    if statistic or (
        head_of(node) in ("after_stat", "stat") and isinstance(node.operands[0], Name)
    ):
        return _call(
            t, "after_stat", t.spellings.unused(statistic or node.operands[0].name).rstrip("_")
        )
    if isinstance(node, Text):
        return t.code_of(repr(node.value))
    used = [name for name in t.mentions(node) if name in columns]

    is_plain = all(map(is_identifier, used))

    def column(name: str) -> Code | None:
        if data is None or name not in columns:
            return None
        if not is_plain:
            return column_of(t, data, name)
        code = Code(name_node(name), lambda: data.sample[name])
        code.rows = "(plot)"
        return code

    with t.setting(masks=[*t.masks, column], can_emit=False):
        code = t.vector(node)
    if not (used and is_plain) and not code.is_scalar:
        return t.plain(code)
    code.sample  # noqa: B018  (it must run)
    return t.code_of(ast.unparse(finished(code.node)))


@rule("aes", "ggplot2")
def _aes(t: Translator, dots: Dots) -> Code:
    found, rest = matched([(k, x) for k, x in dots if k in ("", "x", "y")], ["x", "y"])
    pairs = [
        *sorted(found.items()),
        *((_keyword(k), x) for k, x in dots if k not in ("", "x", "y")),
    ]
    if rest:
        raise Left("aes() has more than two unnamed arguments")
    codes = {name: _mapped(t, node) for name, node in pairs}
    unnamed = [codes.pop(name) for name in ("x", "y")] if {"x", "y"} <= set(codes) else []
    return _call(t, "aes", *unnamed, **codes)


def _as_data(t: Translator, node: Node) -> Code:
    code = t(node)
    if code.form == "other" and not hasattr(code.value, "formula"):
        return t.call("as_data_frame", code)
    return t.py("pd.DataFrame(x)", x=code) if type(code.value).__name__ != "DataFrame" else code


@rule("ggplot", "ggplot2")
def _ggplot(t: Translator, dots: Dots) -> Code:
    found, _ = matched(
        [("mapping" if head_of(x) == "aes" else k, x) for k, x in dots], ["data", "mapping"]
    )
    data = (
        _as_data(t, found["data"])
        if found.get("data", Verbatim("NULL")) != Verbatim("NULL")
        else None
    )
    with t.setting(plot_data=data):
        mapping = t(found["mapping"]) if "mapping" in found else None
    if data is None:
        return _call(t, "ggplot", **({"mapping": mapping} if mapping else {}))
    return _call(t, "ggplot", *filter(None, (data, mapping)))


def _colour(given: Any) -> str:
    """By its name, where matplotlib means the same by it."""
    from matplotlib.colors import CSS4_COLORS

    if pd.isna(given):
        return "none"
    if given in CSS4_COLORS and given not in ("green", "gray", "grey"):
        return given
    return hex_of(colours_of(given))[0]


def _as_look(t: Translator, look: str, code: Code) -> Code:
    """R's names and numbers for colours, lines and symbols."""
    is_colour = look in ("color", "fill", "low", "high", "mid")
    if not is_colour and look not in _BY_NUMBER:
        return code

    def translated(given: Any) -> list[Any]:
        values = np.ravel(given).tolist()
        if is_colour:
            return list(map(_colour, values))
        by_number = _BY_NUMBER[look]
        return [_LINETYPES.get(x, x) if isinstance(x, str) else by_number[int(x)] for x in values]

    if not code.has_names and code.always(lambda x: translated(x) == np.ravel(x).tolist()):
        return code
    found = translated(t.fixed(code))
    if not code.has_names:
        return t.code_of(found[0] if code.is_scalar else found)
    by_name = dict(zip(code.sample.index, found, strict=True))
    by_truth = {k == "TRUE": x for k, x in by_name.items() if k in ("TRUE", "FALSE")}
    return t.code_of(by_name | by_truth)


def _setting(t: Translator, function: str, name: str, node: Any) -> Code:
    if head_of(node) in ("expression", "bquote"):
        return t.py("x.tex", x=t(call_of("expression", pairs_of(node))))
    if name == "fun" and function in ("stat_function", "geom_function"):
        return callback(t, node, [np.linspace(0.1, 0.9, 9)])
    if name in ("fun", "fun_y") and word_of(node) in ("mean", "median"):
        return t.py(f"np.{word_of(node)}")
    code = t(node)
    if code.form == "null" and function in ("labs", "xlab", "ylab", "ggtitle"):
        return t.code_of("")
    if name == "legend_position" and code.type == "number":
        return t.py("tuple(x)", x=code)
    if name in ("breaks", "labels") and code.has_names:
        return t.py("x.to_dict()", x=code)
    if function == "labs":
        return code
    return _as_look(
        t, function.split("_")[1].replace("colour", "color") if name == "values" else name, code
    )


def _smoother(t: Translator, settings: dict[str, Any]) -> Code:
    method, formula = settings.pop("method", None), settings.pop("formula", None)
    name = getattr(method, "name", None) or getattr(method, "value", None)
    name = None if name in (None, "auto") else name.split("::")[-1]
    arguments = pairs_of(settings.pop("method_args")) if "method_args" in settings else []
    if "family" in settings:  # ggplot2 ignores it here
        t.drop(["family"])
        del settings["family"]
    named = {
        k: t.py(x.name)
        if isinstance(x, Name)
        and x.name in ("binomial", "poisson", "quasipoisson", "quasibinomial", "Gamma", "gaussian")
        else t(x)
        for k, x in arguments
    }
    return t.call(
        "smoother", *([name] if name else []), *([t(formula)] if formula and name else []), **named
    )


def _layer(function: str, t: Translator, dots: Dots) -> Code:
    given = [("mapping" if head_of(x) == "aes" else k, x) for k, x in dots]
    is_layer = function in _LAYERS.split()
    found, rest = matched(given, ["mapping", "data"]) if is_layer else ({}, given)
    if is_layer and any(k in ("d", "m") for k, _ in given):
        raise Left("an argument is shortened")
    settings = {_keyword(k): x for k, x in rest if k}
    settings = {_RENAMED.get(function, {}).get(k, k): x for k, x in settings.items()}
    if function.startswith("scale_") and rest and not rest[0][0]:
        settings["name"] = rest.pop(0)[1]
    data = _as_data(t, found["data"]) if "data" in found else None
    with t.setting(plot_data=data or t.plot_data, as_data=True):
        unnamed = [t(found["mapping"])] if "mapping" in found else []
        named = {"data": data} if data else {}
        if function.endswith("_smooth"):
            named["method"] = _smoother(t, settings)
        idle = [k for k in settings if k in _IDLE]
        if re.search(r"percent|comma|dollar|label_", deparse(settings.get("labels", Text("")))):
            idle += [] if head_of(settings["labels"]) == "c" else ["labels"]  # a format of numbers
        t.drop(idle)
        unnamed += [_setting(t, function, "", x) for k, x in rest if not k]
        named |= {k: _setting(t, function, k, x) for k, x in settings.items() if k not in idle}
    if function in ("xlim", "ylim") and len(unnamed) == 1:
        return t.py(f"{_call(t, function, 0, 1).node.func.id}(*x)", x=unnamed[0])
    if function == "geom_histogram" and not {"bins", "binwidth", "breaks"} & set(named):
        named["bins"] = t.code_of(30)  # ggplot2's default
    if function == "geom_abline" and unnamed == [] and named.keys() & {"slope", "intercept"}:
        named = {"intercept": t.code_of(0), "slope": t.code_of(1)} | named
    return _call(t, function, *unnamed, **named)


for _name in (
    *_LAYERS.split(),
    *_OTHERS.split(),
    *_SCALES,
    *(f"theme_{x}" for x in _THEMES.split()),
):
    rule(_name, "ggplot2")(partial(_layer, _name))


@rule("facet_wrap facet_grid", "ggplot2")
def _facets(t: Translator, dots: Dots) -> Code:
    sides: dict[str, list[str]] = {}
    named = {}
    for name, node in dots:
        if head_of(node) == "~":
            *rows, columns = ([x for x in _variables(side) if x != "."] for side in node.operands)
            sides = {"rows": rows[0] if rows else [], "cols": columns}
        elif name in ("", "facets", "rows", "cols"):
            sides[name if name in ("rows", "cols") else "cols" if sides else "rows"] = _variables(
                node
            )
        elif name in ("scales", "nrow", "ncol"):
            named[name] = t(node)
        else:
            t.drop([name])
    columns = [x for side in sides.values() for x in side]
    if t.plot_data and not set(columns) <= set(t.plot_data.sample):
        raise Left("facets are ported only by columns")
    if t.calling == "facet_wrap":
        return _call(t, "facet_wrap", columns[0] if len(columns) == 1 else columns, **named)
    return _call(t, "facet_grid", **{k: x for k, x in sides.items() if x}, **named)


def _variables(node: Any) -> list[str]:
    if isinstance(node, Name | Text):
        name = node.name if isinstance(node, Name) else node.value
        if not name.replace(".", "_").replace(" ", "_").isidentifier():
            raise Left("a facet's name would be read as Python")
        return [name]
    if not isinstance(node, Sum) and head_of(node) not in ("vars", "c", "*", "("):
        raise Left(f"facets are ported only by columns, not {deparse(as_in_formula(node))}")
    return [name for operand in node.operands for name in _variables(operand)]


@statement_rule("theme_set theme_update")
def _theme_set(t: Translator, node: Any, ending: Ending | None) -> None:
    try:
        code = _call(t, "theme_set", t(node.operands[0]))
    except Left:
        t.drop([f"{t.calling}()"])
    else:
        t.emit(ast.Expr(code.node))


@rule("grid.arrange plot_grid ggarrange")
def _side_by_side(t: Translator, dots: Dots) -> Code:
    """They are shown one after another."""
    t.drop([name for name, _ in dots if name] or ["their arrangement"])
    *first, last = (t(node) for name, node in dots if not name)
    for each in first:
        t.finish(shown(t, each), None)
    return last


@rule("ggsave", "ggplot2")
def _save(t: Translator, filename: Raw, plot: Raw, dots: Dots) -> Code:
    return t.writing(t.method(plot, "save", filename, **{k: t(x) for k, x in dots}))
