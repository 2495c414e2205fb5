"""strata() in a formula, and the sets that it makes."""

from __future__ import annotations

from typing import cast

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.groups import crossed_codes
from glmkit.data.memory import RowsInMemory
from glmkit.data.source import Reading
from glmkit.formulas.deparse import deparse, frame_name
from glmkit.formulas.syntax import Call, Node, Number, Operation, Sum, walk
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import Factor, to_pandas
from glmkit.models.clogit.likelihood import Sets


def _is_strata(node: Node) -> bool:
    return isinstance(node, Call) and node.function.split("::")[-1] == "strata"


def strata_in(formula: Formula) -> list[Node]:
    return list(dict.fromkeys(filter(_is_strata, walk(formula.right))))


def _without_strata(node: Node) -> Node:
    match node:
        case Sum(operands, signs):
            return Sum(tuple(map(_without_strata, operands)), signs)
        case Operation("(", (inner,)):
            return Operation("(", (_without_strata(inner),))
    if _is_strata(node):
        return Number(1)
    if any(map(_is_strata, walk(node))):
        raise GlmkitError(
            f"strata() must be a term of its own, and is inside {deparse(node)}. For an "
            "effect that "
            "varies between sets, interact it with a column that describes them."
        )
    return node


def reading_of(formula: Formula) -> Reading:
    """Factors are coded as if there were an intercept, which each set then absorbs."""
    strata = strata_in(formula)
    variables = [x for node in strata for x in cast(Call, node).operands]
    if not variables or any(any(cast(Call, node).names) for node in strata):
        raise GlmkitError("clogit() needs the matched sets, as in case ~ x + strata(set).")
    dropped = variables if "." in formula.names else []
    right = Sum((_without_strata(formula.right), *dropped, Number(1)), (*"-" * len(dropped), "+"))
    return Reading([Formula(formula.response, right)], variables)


def set_codes(rows: RowsInMemory) -> Array:
    """Numbered in the order in which the sets first occur."""
    values = (rows.frame.values[frame_name(node)] for node in rows.info.request.bare)
    return crossed_codes(
        [x.codes if isinstance(x, Factor) else np.asarray(to_pandas(x)) for x in values]
    )


def sets_of(rows: RowsInMemory) -> Sets:
    return Sets.of(set_codes(rows), rows.block.y)
