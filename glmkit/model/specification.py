"""All that defines a fit, with the data as it was at the time."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeAlias

import pandas as pd

from glmkit.base.caller import Caller, Home
from glmkit.base.types import Array
from glmkit.engine.problem import Control
from glmkit.families.family import Family
from glmkit.formulas.deparse import printed
from glmkit.formulas.frame import Request
from glmkit.formulas.syntax import Call, Node, walk
from glmkit.formulas.table import Table, in_pandas_terms, is_data, snapshot
from glmkit.formulas.terms import Formula, expand

Estimator: TypeAlias = Literal["ml", "firth", "negbin", "lm"]


@dataclass(frozen=True, repr=False)
class ModelCall:
    """The call that R would show for a fit."""

    function: str
    arguments: Mapping[str, Node]

    def __repr__(self) -> str:
        return printed(Call(self.function, tuple(self.arguments.values()), tuple(self.arguments)))

    def with_argument(self, name: str, node: Node) -> ModelCall:
        return ModelCall(self.function, {**self.arguments, name: node})


@dataclass(frozen=True, eq=False)
class Argument:
    """An argument as the user gave it, kept for update()."""

    value: Any
    code: Node | None
    home: Home | None = None


@dataclass(frozen=True, eq=False)
class Specification:
    estimator: Estimator
    call: ModelCall
    formula: Formula
    family: Family
    data: Any  # a Table, a Dask frame or None
    outside: Mapping[str, Any]  # copies of the variables that are not columns
    extras: Mapping[str, Node] = field(default_factory=dict)
    subset: Node | None = None
    na_action: str = "na.omit"
    contrasts: Mapping[str, Any] = field(default_factory=dict)
    default_contrasts: tuple[str, str] = ("contr.treatment", "contr.poly")
    start: Array | None = None
    control: Control = Control()
    arguments: Mapping[str, Argument] = field(default_factory=dict)
    homes: Mapping[str, Home] = field(default_factory=dict)

    @property
    def columns(self) -> list[str] | None:
        if self.data is None:
            return None
        return (
            self.data.names if isinstance(self.data, Table) else list(map(str, self.data.columns))
        )

    def request(self, design_only: bool = False) -> Request:
        terms = expand(self.formula, self.columns)
        return Request(terms, self.extras, self.subset, self.na_action == "na.fail", design_only)

    def with_formula(self, formula: Formula) -> Specification:
        """The same fit on other terms. Only names that it has not met are looked up afresh."""
        call = self.call.with_argument("formula", formula.node)
        return replace(self, formula=formula, call=call, start=None).knowing([formula.node])

    def knowing(self, expressions: Iterable[Node], caller: Caller | None = None) -> Specification:
        """With a copy of each variable that the expressions need from `env` or from the caller."""
        env = self.arguments["env"].value if "env" in self.arguments else {}
        outside, homes, columns = dict(self.outside), dict(self.homes), set(self.columns or ())
        for part in (part for node in expressions for part in walk(node)):
            if isinstance(part, Call) and callable(env.get(part.function)):
                outside[part.function] = env[part.function]
            name = getattr(part, "table", None) or getattr(part, "name", None)
            if name is None or name in outside or (name in columns and hasattr(part, "name")):
                continue
            if name in env:
                if is_data(env[name]):
                    outside[name] = frozen(env[name])
            elif (found := (caller := caller or Caller()).find(name)) and is_data(found[0]):
                outside[name], homes[name] = frozen(found[0]), found[1]
        return replace(self, outside=outside, homes=homes)


def frozen(value: Any) -> Any:
    """A copy that the user's later edits cannot reach."""
    value = in_pandas_terms(value)
    if isinstance(value, Mapping):
        return {key: frozen(item) for key, item in value.items() if is_data(item)}
    return snapshot(value) if isinstance(value, pd.DataFrame) else copy.deepcopy(value)
