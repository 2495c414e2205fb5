"""The model frame: every variable evaluated, on the rows that the subset and the gaps leave."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.deparse import deparse, frame_name
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.subscripts import places_from_one
from glmkit.formulas.syntax import Node, is_subscript, names_in, walk
from glmkit.formulas.terms import Terms
from glmkit.formulas.values import Columns, Factor, Logical, Value, is_missing, numbers
from glmkit.printing.unnamed import is_unnamed


@dataclass(frozen=True, eq=False)
class Request:
    """What to read from the data."""

    terms: Terms
    extras: Mapping[str, Node]  # under R's names, such as "(weights)"
    subset: Node | None = None
    na_fail: bool = False
    keeps_empty_levels: bool = False  # as R's model.matrix() does
    further_parts: tuple[Terms, ...] = ()  # of a formula such as y ~ x | z
    bare: tuple[Node, ...] = ()  # predictors that the kind codes for itself, as in s(x) or (1 | g)

    @property
    def parts(self) -> tuple[Terms, ...]:
        return self.terms, *self.further_parts

    @cached_property
    def variables(self) -> dict[str, Node]:
        nodes: dict[str, Node] = {}
        for terms in self.parts:
            nodes.update(zip(terms.frame_names, terms.variables, strict=True))
        return nodes | {frame_name(node): node for node in self.bare} | dict(self.extras)

    @cached_property
    def picks_rows(self) -> bool:
        """Whether a variable has subscripts, as y[z == 0] has."""
        return any(is_subscript(part) for node in self.variables.values() for part in walk(node))

    @property
    def expressions(self) -> list[Node]:
        return [*self.variables.values(), *([self.subset] if self.subset else [])]

    @property
    def names(self) -> list[str]:
        others = (*self.bare, *self.extras.values(), *([self.subset] if self.subset else []))
        in_formula = [name for terms in self.parts for name in terms.formula.names]
        return in_formula + [name for node in others for name in names_in(node)]


@dataclass(frozen=True, eq=False)
class Frame:
    values: dict[str, Value]
    labels: pd.Index  # of all the data's rows
    chosen: Array | None  # the positions that the subset picks, or None for all
    complete: Array | None  # which of those are used, or None for all
    gaps: dict[str, int]  # how many chosen rows each variable is missing in

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def positions(self) -> Array:
        """Where the rows used stand in the data."""
        chosen = np.arange(len(self.labels)) if self.chosen is None else self.chosen
        return chosen if self.complete is None else chosen[self.complete]

    @cached_property
    def index(self) -> pd.Index:
        whole = self.chosen is None and self.complete is None
        return self.labels if whole else self.labels[self.positions]

    @property
    def omitted(self) -> int:
        return 0 if self.complete is None else int(len(self.complete) - self.complete.sum())

    def row(self, faulty: Array) -> str:
        """Words that place the first faulty row."""
        others = int(faulty.sum()) - 1
        label = self.index[faulty][:1].tolist()[0]
        return f"row {label!r}" + (f" (and {others:,} more)" if others else "")


def _labels(scope: Scope, request: Request, first: Value) -> pd.Index:
    if request.picks_rows and (scope.table is None or len(first) != len(scope.table)):
        return pd.RangeIndex(1, len(first) + 1)  # the rows are no longer the table's
    if scope.table is not None:
        return scope.table.frame.index
    given = (scope.outside.get(name) for name in request.names)
    indexed = [v.index for v in given if isinstance(v, pd.Series | pd.DataFrame)]
    indexed = [index for index in indexed if len(index) == len(first) and not is_unnamed(index)]
    if any(not index.equals(indexed[0]) for index in indexed):
        raise GlmkitError(
            "The Series in this model have different row labels, so their rows may not match. "
            "Put them in one data frame and pass data=, or use .to_numpy() on each."
        )
    return indexed[0] if indexed else pd.RangeIndex(len(first))


def of_length(value: Value, name: str, rows: int) -> Value:
    if len(value) == rows:
        return value
    if len(value) == 1 and name == "(offset)":
        return value[np.zeros(rows, dtype=int)]
    raise GlmkitError(
        f"variable lengths differ (found for '{name}'): it has {len(value):,} value(s), and the "
        f"data has {rows:,} rows. Give one value for each row."
    )


def _positions(wanted: Array, rows: int, text: str) -> Array:
    """R's indexing: positions count from 1, and negative ones exclude."""
    if len(wanted) == rows > 2 and np.isin(wanted, (0, 1)).all():
        raise GlmkitError(f"subset = {text} is numbers, which R reads as positions. Write == 1.")
    return places_from_one(wanted, rows, f"subset = {text}")


def subset_rows(scope: Scope, node: Node, rows: int) -> tuple[Array, Array]:
    """The positions chosen, and which of them the condition could not decide."""
    value = scope.variable(node)
    if isinstance(value, Logical):
        truth = np.full(rows, value.values[0]) if len(value) == 1 else value.values
        chosen = np.flatnonzero(numbers(of_length(truth, "subset", rows)) != 0)
        return chosen, np.isnan(truth[chosen])
    if not isinstance(value, np.ndarray) or scope.partial:
        allowed = "a condition" if scope.partial else "a condition, or the positions of rows"
        raise GlmkitError(f"subset = {deparse(node)} must be {allowed}, such as age > 20.")
    chosen = _positions(numbers(value), rows, deparse(node))
    return chosen, np.zeros(len(chosen), dtype=bool)


def _all_finite(value: Value) -> bool:
    """A quick look that spares most variables the search for gaps."""
    if isinstance(value, Factor):
        return not np.count_nonzero(value.codes < 0)
    if isinstance(value, Columns):
        return all(map(_all_finite, value.columns))
    plain = value.values if isinstance(value, Logical) else value
    return plain.dtype.kind != "f" or bool(np.isfinite(plain.sum()))


def gaps_in(values: Mapping[str, Value]) -> dict[str, Array]:
    """The missing rows of each variable that is not finite throughout."""
    return {name: is_missing(value) for name, value in values.items() if not _all_finite(value)}


def refuse_infinities(frame: Frame, names: list[str], nodes: Mapping[str, Node]) -> None:
    for name in names:
        value: Any = frame.values.get(name)
        for column in value.columns if isinstance(value, Columns) else [value]:
            if isinstance(column, np.ndarray) and (infinite := np.isinf(column)).any():
                cure = "Mend the value, or make it NaN so that the row is left out."
                if "log" in (label := frame_name(nodes[name])):
                    cure = (
                        "The log of 0 is -Inf. Mend the value, or leave the row out with subset=; "
                        "if zeros are real values, use a form that admits them, such as sqrt()."
                    )
                    if name == "(offset)" or label.startswith("offset("):
                        cure = "The log of 0 is -Inf: leave rows of no exposure out with subset=."
                raise GlmkitError(
                    f"NA/NaN/Inf in '{label}': it is {'-' if column[infinite][0] < 0 else ''}Inf "
                    f"in {frame.row(infinite)}. {cure}"
                )


def read_frame(request: Request, scope: Scope) -> Frame:
    """Transforms see all the data; the subset and then the incomplete rows go afterwards."""
    values = {name: scope.variable(node) for name, node in request.variables.items()}
    labels = _labels(scope, request, next(iter(values.values()), np.zeros(0)))
    values = {name: of_length(value, name, len(labels)) for name, value in values.items()}
    chosen, gaps = None, {}
    if request.subset:
        chosen, gaps["subset"] = subset_rows(scope, request.subset, len(labels))
        values = {name: value[chosen] for name, value in values.items()}
    gaps |= gaps_in(values)
    suspects = list(gaps)
    gaps = {name: rows for name, rows in gaps.items() if rows.any()}
    if gaps and request.na_fail:
        name, rows = next(iter(gaps.items()))
        raise GlmkitError(
            f"missing values in object: {name} is missing in "
            f"{Frame(values, labels, chosen, None, {}).row(rows)}. Mend it, or use na_omit."
        )
    complete = ~np.logical_or.reduce(list(gaps.values())) if gaps else None
    if complete is not None:
        values = {name: value[complete] for name, value in values.items()}
    counts = {name: int(rows.sum()) for name, rows in gaps.items()}
    frame = Frame(values, labels, chosen, complete, counts)
    refuse_infinities(frame, suspects, request.variables)
    return frame
