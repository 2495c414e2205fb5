"""R's names: which package a function comes from, and what a variable is called in Python."""

from __future__ import annotations

import builtins
import keyword
import re
import unicodedata
from collections.abc import Iterator

from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import (
    Call,
    Member,
    Name,
    Node,
    Operation,
    Text,
    walk,
    with_operands,
)

ASSIGNMENTS = ("<-", "=", "<<-", "->", "->>", "%<>%")

# What the rules themselves write, which no variable may hide.
_WRITTEN = (
    "np pd special stats plt seq rep ifelse matrix array cbind rbind data_frame factor levels cut "
    "diag len range int float str list dict zip print round abs max min sum enumerate reversed "
    "readRDS datasets smoother margin_table as_data_frame isinstance set_seed aes sorted"
)

# Names that a package gives another meaning than ours.
MASKED = {
    "MASS": "select",
    "gam": "gam s",
    "mgcv": "multinom",
    "plyr": "summarise summarize mutate rename count arrange",
    "Hmisc": "summarize",
    "arm": "standardize rescale",
    "VGAM": "logit lrtest s",
    "rms": "vif lrtest",
    "memisc": "rename recode",
    "reshape": "rename",
    "car": "recode",
    "psych": "rescale",
    "data.table": "first last between melt",
    "vcd": "rootogram",
    "Epi": "contrast",
    "epiDisplay": "lrtest",
}
BRINGS = {
    "tidyverse": "ggplot2 tibble tidyr readr purrr dplyr stringr forcats",
    "tidymodels": "broom dplyr ggplot2 purrr tibble tidyr",
    "AER": "car lmtest sandwich",
    "arm": "MASS lme4",
    "lmerTest": "lme4",
    "mosaic": "dplyr ggplot2",
    "GGally": "ggplot2",
    "ggpubr": "ggplot2",
    "ggfortify": "ggplot2",
    "caret": "ggplot2",
    "multcomp": "MASS",
    "effects": "carData",
    "car": "carData",
}


def word_of(node: Node | None) -> str:
    """A name, with quotes or without, as R takes that of a function. Empty for anything else."""
    if isinstance(node, Text):
        return node.value
    return node.name if isinstance(node, Name) else ""


def target_and_value(node: Operation) -> tuple[Node, Node]:
    first, second = node.operands
    return (second, first) if node.operator in ("->", "->>") else (first, second)


def root_of(target: Node) -> str:
    """x, in x, x$a[2] or names(x)."""
    while isinstance(target, Call | Operation) and target.operands:
        target = target.operands[0]
    return word_of(target)


def targets_in(node: Node, in_functions: bool = False) -> Iterator[Node]:
    """What a statement assigns to. Inside a function that it defines, only `<<-` counts."""
    if isinstance(node, Call) and node.function == "function" and not in_functions:
        inner = (x for x in walk(node) if isinstance(x, Operation) and x.operator == "<<-")
        yield from (x.operands[0] for x in inner)
        return
    if isinstance(node, Operation) and node.operator in ASSIGNMENTS:
        yield target_and_value(node)[0]
    if isinstance(node, Call) and node.function == "for":
        yield node.operands[0]
    for operand in getattr(node, "operands", ()):
        yield from targets_in(operand, in_functions)


def functions_in(node: Node) -> set[str]:
    return {part.function.split("::")[-1] for part in walk(node) if isinstance(part, Call)}


def as_in_formula(node: Node) -> Node:
    """With d$x in the form that the writer of formulas knows."""
    if isinstance(node, Operation) and node.operator == "$":
        owner, column = map(as_in_formula, node.operands)
        return Member(deparse(owner), getattr(column, "name", ""))
    return with_operands(node, as_in_formula)


def is_identifier(name: str) -> bool:
    is_normal = unicodedata.normalize("NFKC", name) == name
    return name.isidentifier() and is_normal and not keyword.iskeyword(name) and name[:2] != "__"


class Spellings(dict[str, str]):
    """Each R variable's name in Python. No two get the same, and none hides a function in use."""

    def __init__(self, called: set[str]) -> None:
        self.taken = {*_WRITTEN.split(), *called, "_checks", "_as_assumed", "ValueError"}
        self.taken |= {name for name in dir(builtins) if name[0].isupper()}

    def unused(self, name: str) -> str:
        plain = re.sub(r"\W", "_", unicodedata.normalize("NFKC", name)).lstrip("_") or "x"
        plain = plain if is_identifier(f"{plain}_") else "x" + re.sub(r"[^a-zA-Z0-9]", "_", plain)
        while plain in self.taken or not is_identifier(plain):
            plain += "_"
        return plain

    def __missing__(self, name: str) -> str:
        self[name] = self.unused(name)
        self.taken.add(self[name])
        return self[name]
