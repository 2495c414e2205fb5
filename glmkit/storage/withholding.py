"""What a fit has seen of the data and new rows do not need, which a file must not hold."""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from glmkit.data.design_info import DesignInfo
from glmkit.data.trimming import owner_of
from glmkit.formulas.syntax import Call, Member, Name, Node, Number, Operation, Text, walk
from glmkit.formulas.variables import Variable
from glmkit.printing.numbers import label_of

_READ_LABELS = ("==", "!=", "%in%", "is.na", "as.character")
_KEEP_LABELS = ("(", "I", "as.factor", "relevel", "C")


def _head(node: Node) -> str:
    if isinstance(node, Operation):
        return node.operator
    return node.function.split("::")[-1] if isinstance(node, Call) else ""


def _keeps_labels(node: Node) -> bool:
    """Whether a factor comes out with the labels that went in."""
    if isinstance(node, Call) and _head(node) in ("factor", "ordered"):
        return set(node.names[1:]) <= {"levels", "ordered"}
    return _head(node) in _KEEP_LABELS


def _numbered_levels(node: Node, by_label: bool) -> Iterator[Any]:
    """The calls and columns whose levels are counted, as by as.numeric(), and so are all needed."""
    passes_labels = _head(node) in _READ_LABELS or (by_label and _keeps_labels(node))
    if isinstance(node, Name | Member):
        yield from () if by_label else [node.name]
    elif not passes_labels:
        yield node
    for operand in getattr(node, "operands", ()):
        yield from _numbered_levels(operand, passes_labels)


def _needing_every_level(variables: Iterable[Node]) -> set[Any]:
    """An interaction() that is a whole variable needs only the levels that the fit used."""
    parts = (x for node in variables for x in _crossed_factors(node))
    return {owner for node in parts for owner in _numbered_levels(node, by_label=True)}


def _crossed_factors(node: Node) -> tuple[Node, ...]:
    return node.operands if isinstance(node, Call) and _head(node) == "interaction" else (node,)


def _thinned(what: Hashable, value: Any, is_shown: Callable[[str], bool]) -> Any:
    """A fact that was learned, with only the levels that the file shows anyway."""
    if what == "order":
        return list(filter(is_shown, value))
    if what == "levels" and all(isinstance(key, tuple) for key in value):  # those of a column
        return {(text, ordered, tuple(filter(is_shown, own))): 1 for text, ordered, own in value}
    return value


def without_unneeded(info: DesignInfo, withheld: Collection[str]) -> DesignInfo:
    """A variable that no term uses, as in `. - name`, keeps no levels and nothing learned.

    Nor does one that is `withheld`, such as the labels of clusters.
    """
    needed = {k: node for k, node in info.observed_variables.items() if k not in withheld}
    variables = {k: v if k in needed else Variable("numeric") for k, v in info.variables.items()}
    parts = {part for node in needed.values() for part in walk(node)}
    owners = parts | {part.name for part in parts if isinstance(part, Name | Member)}
    whole = _needing_every_level(needed.values())

    levels = {level for variable in variables.values() for level in variable.levels}
    crossed = [variables[k].levels for k, node in needed.items() if _head(node) == "interaction"]
    constants = [value for value in info.outside.values() if isinstance(value, str)]
    literals = {label_of(part.value) for part in parts if isinstance(part, Text | Number)}
    shown = {*levels, *constants, *literals}
    cells = "".join(f".{cell}." for own in crossed for cell in own)

    def is_shown(level: str) -> bool:
        return level in shown or f".{level}." in cells

    learned: dict[Hashable, Any] = {}
    for key, value in info.learned.items():
        if (owner := owner_of(key)) in owners:
            what = key[1] if isinstance(key, tuple) else None
            learned[key] = value if owner in whole else _thinned(what, value, is_shown)
    return replace(info, variables=variables, learned=learned)
