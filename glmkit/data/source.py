"""Where a model's rows come from: the formula, the table as it was, and the variables beside it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit.base.caller import Caller
from glmkit.base.errors import GlmkitError, suggestion
from glmkit.base.types import Array
from glmkit.formulas.columns import is_data
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.frame import Request
from glmkit.formulas.libraries import frozen, in_pandas_terms
from glmkit.formulas.parts import Parts
from glmkit.formulas.syntax import Call, Member, Name, Node, walk
from glmkit.formulas.table import DataTable
from glmkit.formulas.terms import Formula, as_formula, expand
from glmkit.formulas.values import Value
from glmkit.printing.options import settings


@dataclass(frozen=True, eq=False)
class Padding:
    """The rows that results are spread over under na_exclude, and which of them were fitted."""

    labels: pd.Index
    complete: Array


@dataclass(frozen=True, eq=False)
class LeftOut:
    """The incomplete rows."""

    count: int
    gaps: Mapping[str, int]  # how many each variable is missing in
    padding: Padding | None = None


class Reading(NamedTuple):
    """What a formula asks to be read."""

    parts: Sequence[Formula]  # one for each design; the first has the response
    bare: Sequence[Node] = ()  # as in a Request

    @classmethod
    def in_parts(cls, parts: Parts, formula: Formula) -> Reading:
        return cls(parts.of(formula))


@dataclass(frozen=True, eq=False)
class Source:
    formula: Formula
    table: Any = None  # a DataTable, a Dask frame or None
    env: Mapping[str, Any] = field(default_factory=dict)
    outside: Mapping[str, Any] = field(default_factory=dict)  # copies of what is not a column
    extras: Mapping[str, Node] = field(default_factory=dict)  # under R's names: "(weights)"
    subset: Node | None = None
    na_action: str = "na.omit"
    contrasts: Mapping[str, Any] = field(default_factory=dict)
    default_contrasts: tuple[str, str] = field(default_factory=lambda: settings.contrasts)
    reading_of: Callable[[Formula], Reading] | None = None  # where a kind has a syntax of its own
    keeps_empty_levels: bool = False
    learned: Mapping[Hashable, Any] = field(default_factory=dict)  # by an earlier fit

    # A pickled model's table holds only the rows that were fitted, with these in place of the rest.
    left_out: LeftOut | None = None
    evaluated: Mapping[Node, Value] = field(default_factory=dict)

    @classmethod
    def of(cls, formula: object, data: Any = None, **details: Any) -> Source:
        """For a function that reads a formula on a table in memory, and keeps no model."""
        parsed = as_formula(formula)
        table = None if data is None else DataTable.of(data)
        source = cls(parsed, table, **details)
        return source.knowing(source.request().expressions)

    @property
    def columns(self) -> list[str] | None:
        if self.table is None:
            return None
        if isinstance(self.table, DataTable):
            return self.table.names
        return [str(name) for name in self.table.columns]

    def request(self) -> Request:
        formulas, bare = (
            self.reading_of(self.formula) if self.reading_of else Reading([self.formula])
        )
        first, *further = (expand(formula, self.columns) for formula in formulas)
        return Request(
            first,
            self.extras,
            subset=None if self.left_out else self.subset,
            na_fail=self.na_action == "na.fail",
            keeps_empty_levels=self.keeps_empty_levels,
            further_parts=tuple(further),
            bare=tuple(bare),
        )

    def scope(self) -> Scope:
        """For evaluating expressions on a table in memory."""
        return Scope(self.table, self.outside, dict(self.learned), evaluated=self.evaluated)

    def knowing(self, expressions: Iterable[Node]) -> Source:
        """With a copy of whatever else the expressions need, from `env` or from the caller.

        A name that has been met before keeps the value that it had then.
        """
        outside = dict(self.outside)
        columns = set(self.columns or ())
        caller = Caller()

        def value_of(name: str) -> Any:
            """R's x.1 is x_1 in Python, unless `env` has it with its dot."""
            spelled = name if name in self.env else name.replace(".", "_")
            return self.env[spelled] if spelled in self.env else caller.find(spelled)

        for part in (part for node in expressions for part in walk(node)):
            if isinstance(part, Call):
                own = self.env.get(part.function, self.env.get(part.function.replace(".", "_")))
                outside |= {part.function: own} if callable(own) else {}
            elif isinstance(part, Member) and part.name not in outside:
                outside |= _member(part, value_of(part.table), outside)
            elif isinstance(part, Name) and part.name not in outside and part.name not in columns:
                value = value_of(part.name)
                if is_data(value):
                    outside[part.name] = frozen(value)
        return replace(self, outside=outside) if outside else self


def _member(node: Member, table: Any, outside: Mapping[str, Any]) -> dict[str, Any]:
    """The one column that table$column takes, or nothing where there is no such table."""
    table = in_pandas_terms(table)
    if isinstance(table, np.ndarray) and table.ndim == 2:
        table = {f"V{j + 1}": column for j, column in enumerate(table.T)}
    if not isinstance(table, Mapping | pd.DataFrame):
        return {}
    columns = {str(name): column for name, column in table.items()}
    by_number = dict(enumerate(columns, 1))
    wanted = by_number.get(node.column) if isinstance(node.column, int) else node.column
    if wanted not in columns:
        hint = suggestion(str(node.column), columns)
        raise GlmkitError(f"{node.table} has no column {node.column!r}.{hint}")
    for number, name in by_number.items():
        spellings = (f"${name}", f'[["{name}"]]', f'[, "{name}"]', f"[[{number}]]", f"[, {number}]")
        for key in (node.table + spelling for spelling in spellings):
            if key in outside and not pd.Series(outside[key]).equals(pd.Series(columns[name])):
                raise GlmkitError(
                    f"{key} has changed since the fit, so {node.name} may belong to other rows. "
                    f"Fit again, best with data={node.table} and plain column names."
                )
    return {node.name: frozen(columns[wanted])}
