"""Choosing columns, as in subset(select=) and the tidyverse. The choice is written out by name."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from glmkit.formulas.syntax import Name, Node
from glmkit.porting.code import Code, Left, type_of
from glmkit.porting.registry import Dots, pairs_of
from glmkit.porting.translator import Translator, head_of, unbracketed

_BY_NAME = {"starts_with": "^{}", "ends_with": "{}$", "contains": "{}"}
_BY_TYPE = {
    "is.numeric": "number",
    "is.factor": "factor",
    "is.character": "text",
    "is.logical": "logical",
}


def of_type(frame: Code, test: Node) -> list[str]:
    kind = _BY_TYPE.get(getattr(test, "name", ""))
    if kind is None:
        raise Left("columns are chosen by a function of the lesson's own")
    return [name for name, column in frame.value.items() if type_of(column) == kind]


def _columns(t: Translator, frame: Code, node: Any) -> list[str]:
    node, names = unbracketed(node), list(frame.value.columns)
    head = head_of(node)
    if isinstance(node, Name) and node.name in names:
        return [node.name]
    if head in ("c", "vars"):
        return list(selected(t, frame, pairs_of(node)))
    if head == ":":
        first, last = (names.index(_columns(t, frame, end)[0]) for end in node.operands)
        return names[first : last + 1] if first <= last else names[last : first + 1][::-1]
    if head in (*_BY_NAME, "matches"):
        words = t.constant(node.operands[0])
        pattern = _BY_NAME[head].format(re.escape(words)) if head in _BY_NAME else words
        return [name for name in names if re.search(pattern, name, re.IGNORECASE)]
    if head in ("everything", "last_col"):
        return names if head == "everything" else names[-1:]
    if head == "where":
        return of_type(frame, node.operands[0])
    given = np.ravel(
        t.constant(node.operands[0] if head in ("all_of", "any_of", "one_of") else node)
    ).tolist()
    if any(not isinstance(x, str) and x < 1 for x in given):
        raise Left("columns are chosen by numbers below 1")
    chosen = [x if isinstance(x, str) else names[int(x) - 1] for x in given]
    return [x for x in chosen if x in names] if head == "any_of" else chosen


def selected(t: Translator, frame: Code, given: Dots) -> dict[str, str]:
    """Each column that is chosen, with the name that it is to have."""
    first = list(frame.sample.columns)
    frame.always(lambda value: list(value.columns) == first)
    found: dict[str, str] = {}
    for j, (name, node) in enumerate(given):
        node = unbracketed(node)
        if head_of(node) in ("-", "!") and len(node.operands) == 1:
            left_out = _columns(t, frame, node.operands[0])
            start = found if j else {x: x for x in first}
            found = {old: new for old, new in start.items() if old not in left_out}
        else:
            found |= {x: name or found.get(x, x) for x in _columns(t, frame, node)}
    return found
