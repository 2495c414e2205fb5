"""The two sides of a formula that only sorts rows, and so needs no design."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.data.arguments import with_per_row
from glmkit.data.source import Source
from glmkit.formulas.frame import of_length, subset_rows
from glmkit.formulas.syntax import Name, call
from glmkit.formulas.table import DataTable
from glmkit.formulas.terms import Formula, as_formula
from glmkit.formulas.values import Columns, Value, column_headings, is_missing
from glmkit.model.settings import na_action_name

Variables = list[tuple[str, Value]]


def _with_left_dot(formula: Formula, data: Any) -> Formula:
    if formula.response != Name(".") or data is None:
        return formula
    others = [Name(name) for name in DataTable.of(data).names if name not in formula.names]
    return Formula(call("cbind", *others) if len(others) != 1 else others[0], formula.right)


def _read(formula: Any, data: Any, subset: Any) -> tuple[Any, dict[str, Value], Array, int]:
    """The terms, their variables in full, the subset's rows, and how many there are in all."""
    source = Source.of(_with_left_dot(as_formula(formula), data), data)
    if subset is not None:
        source = with_per_row(source, "subset", subset)
        source = source.knowing(source.request().expressions)
    request, scope = source.request(), source.scope()
    values = {name: scope.variable(node) for name, node in request.variables.items()}
    rows = len(next(iter(values.values()), ()))
    values = {name: of_length(value, name, rows) for name, value in values.items()}
    kept = np.arange(rows)
    if request.subset:
        chosen, undecided = subset_rows(scope, request.subset, rows)
        kept = kept[chosen[~undecided]]
    return request.terms, values, kept, rows


def rows_of_subset(formula: Any, data: Any, subset: Any) -> tuple[Array, int]:
    """Their positions, and the number of rows that they are chosen from."""
    return _read(formula, data, subset)[2:]


def sides_of(formula: Any, data: Any, subset: Any) -> tuple[Variables, Variables]:
    """The columns on the left and the variables on the right, on the subset's rows, with gaps."""
    terms, values, kept, _ = _read(formula, data, subset)
    if subset is not None:
        values = {name: value[kept] for name, value in values.items()}
    used = sorted({v for term in terms.terms for v in term})
    right = [(terms.frame_names[v], values[terms.frame_names[v]]) for v in used]
    if terms.formula.response is None:
        return [], right
    name = terms.frame_names[0]
    left = values[name]
    if not isinstance(left, Columns):
        return [(name, left)], right
    return list(zip(column_headings(left.names), left.columns, strict=True)), right


def complete_rows(left: Variables, right: Variables) -> tuple[Variables, Variables]:
    """A row with a gap in any variable is left out of all."""
    kept = ~np.logical_or.reduce([is_missing(value) for _, value in left + right])
    return [(k, v[kept]) for k, v in left], [(k, v[kept]) for k, v in right]


def under_na_action(
    left: Variables, right: Variables, na_action: Any
) -> tuple[Variables, Variables]:
    """None, like R's NULL and "na.pass", keeps the rows that have gaps."""
    if na_action is None or na_action in ("na.pass", "na_pass"):
        return left, right
    action = na_action_name(na_action)
    gaps = [name for name, value in left + right if is_missing(value).any()]
    if gaps and action == "na.fail":
        raise GlmkitError(f"missing values in object: {listing(gaps)}. Mend them, or use na_omit.")
    return complete_rows(left, right)
