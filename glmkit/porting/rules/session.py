"""Packages, data sets and the workspace."""

from __future__ import annotations

import ast
from pathlib import Path
from typing import Any

from glmkit.formulas.syntax import Name, Node, Text, Verbatim
from glmkit.porting import r_process
from glmkit.porting.code import Code, Left
from glmkit.porting.names import BRINGS, word_of
from glmkit.porting.registry import RULES, Dots, pairs_of, rule, statement_rule
from glmkit.porting.rules.assigning import store
from glmkit.porting.rules.indexing import column_of
from glmkit.porting.translator import Ending, Translator, head_of
from glmkit.porting.waiting import NEVER

# Our own copies, where they are known to be R's.
_SAME_AS_RS = "airquality esoph infert InsectSprays iris trees warpbreaks"
_OPTIONS = ("digits", "scipen", "width", "contrasts", "show.signif.stars")
_OPTIONS_OF_FITS = ("na.action", "OutDec", "stringsAsFactors")


def _word(node: Node) -> str:
    if not isinstance(node, Name | Text):
        raise Left("a name is worked out")
    return word_of(node)


@statement_rule("library require p_load")
def _library(t: Translator, node: Any, ending: Ending | None) -> None:
    given = [x for name, x in pairs_of(node) if name in ("", "package")]
    if "character.only" in node.names:
        raise Left("the package's name is worked out")
    for package in map(_word, given if t.calling == "p_load" else given[:1]):
        for each in (*BRINGS.get(package, "").split(), package):
            if each not in t.packages:
                t.packages.insert(0, each)


def _data_set(t: Translator, name: str, packages: list[str]) -> Code | None:
    path = Path("data", f"{name}.rds")
    if not name.replace(".", "_").isidentifier():
        return None
    if not path.exists() and r_process.is_at_hand():
        r_process.write_data_set(name, packages, path)
    if path.exists():
        t.reads(path.as_posix())
        return t.call("readRDS", path.as_posix())
    return (
        t.py("datasets.load(x)", x=name)
        if name in _SAME_AS_RS.split() and not r_process.is_at_hand()
        else None
    )


def _loaded(t: Translator, name: str, packages: list[str]) -> None:
    code = _data_set(t, name, packages)
    if code is None:
        cure = (
            ""
            if r_process.is_at_hand()
            else f' If it is a data set, run in R: saveRDS({name}, "data/{name}.rds")'
        )
        raise Left(f"{name} is not defined.{cure}")
    # It is read at the top level, whatever first names it.
    with t.setting(scope=t.top, block=t.preamble, can_emit=True, varies=False, pending=[]):
        store(t, name, t.closed(code.node))
        t.flush()


def _unknown_name(t: Translator, name: str) -> Code:
    package, _, own = name.rpartition("::")
    if t.function_named(own):
        raise Left(f"the function {own} is used as a value")
    if package and t.owner_of(own):
        return _data_set(t, own, [package]) or t.variable(own)
    _loaded(t, own, [package] if package else t.packages)
    return t.variable(own)


RULES["(unknown name)"] = _unknown_name


@statement_rule("data")
def _data(t: Translator, node: Any, ending: Ending | None) -> None:
    packages = [_word(x) for name, x in pairs_of(node) if name and "package".startswith(name)]
    for name in (_word(x) for key, x in pairs_of(node) if not key):
        _loaded(t, name, packages or t.packages)


@statement_rule("load")
def _load(t: Translator, node: Any, ending: Ending | None) -> None:
    file = t(node.operands[0])
    t.reads(file.sample)
    workspace = t.named(t.call("load", file), "saved")
    for name in workspace.sample:
        store(t, name, t.py("x[k]", x=workspace, k=name))


@statement_rule("attach")
def _attach(t: Translator, node: Any, ending: Ending | None) -> None:
    """Each column that the lesson names becomes a variable, unless one of that name hides it."""
    frame, label = t(node.operands[0]), getattr(node.operands[0], "name", "")
    if t.scope is not t.top or t.depth:
        raise Left("attach() is ported only at the top level")
    wanted = {name for each in t.script for name in t.mentions(each)}
    for name in frame.value:
        if name in wanted and (
            name in t.attached or not (t.owner_of(name) or name in t.waiting.variables)
        ):
            column = column_of(t, frame, name)
            store(
                t,
                name,
                t.py("x.copy()", x=column) if {label, name} & t.changed_in_place else column,
            )
            t.attached[name] = label


@statement_rule("detach")
def _detach(t: Translator, node: Any, ending: Ending | None) -> None:
    given = node.operands[0] if node.operands else None
    if head_of(given) == ":" or getattr(given, "value", "").startswith("package:"):  # type: ignore[arg-type]
        package = _word(given.operands[1]) if head_of(given) else _word(given).partition(":")[2]  # type: ignore[union-attr, arg-type]
        t.packages[:] = [x for x in t.packages if x != package]
        return
    label = _word(given) if given else next(reversed(t.attached.values()), "")
    for name in [name for name, frame in t.attached.items() if frame == label]:
        del t.attached[name], t.top.names[name]


@statement_rule("rm remove")
def _remove(t: Translator, node: Any, ending: Ending | None) -> None:
    """Python needs no line for it, but the names are forgotten."""
    is_all = any(head_of(x) == "ls" for x in node.operands)
    for name in [*t.top.names, *t.top.functions] if is_all else map(_word, node.operands):
        if name not in t.attached:
            t.top.names.pop(name, None)
            t.top.functions.pop(name, None)


@statement_rule(
    "? help View sessionInfo citation getwd ls search graphics.off x11 quartz windows dev.new gc"
)
@statement_rule("conflict_prefer include_graphics knit_exit vignette")
def _nothing(t: Translator, node: Any, ending: Ending | None) -> None:
    t.drop([f"{t.calling}()"])


@statement_rule("()")
def _knitr_settings(t: Translator, node: Any, ending: Ending | None) -> None:
    owner = getattr(getattr(node.operands[0], "operands", [None])[0], "name", "")
    if "root.dir" in node.names:
        raise Left("root.dir changes the folder in which files are read")
    if owner.split("::")[-1] not in ("opts_chunk", "opts_knit", "knit_hooks"):
        t.finish(t(node), ending)


@statement_rule("options")
def _options(t: Translator, node: Any, ending: Ending | None) -> None:
    given = pairs_of(node)
    if any(
        not name
        or (name in _OPTIONS_OF_FITS and x not in (Text("na.omit"), Name("F"), Verbatim("FALSE")))
        for name, x in given
    ):
        raise Left("this option changes how R reads or fits")
    t.drop([name for name, _ in given if name not in _OPTIONS])
    if own := {name.replace(".", "_"): t(x) for name, x in given if name in _OPTIONS}:
        t.emit(ast.Expr(t.call("options", **own).node))


@rule(" ".join([*NEVER, "source", "sink"]))
def _never(t: Translator, dots: Dots) -> Code:
    raise Left(f"{t.calling}() is never ported")
