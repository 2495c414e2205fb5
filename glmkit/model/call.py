"""The Call: line, and Python arguments as the R code that it shows."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.caller import Caller
from glmkit.families.catalog import any_family
from glmkit.families.links import Link
from glmkit.formulas.deparse import printed
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import Call, Name, Node, Number, Operation, Text, Verbatim, call
from glmkit.formulas.terms import as_formula
from glmkit.model.settings import ControlList, NaAction
from glmkit.rbase.codings import SPELLING

PER_ROW_ARGUMENTS = ("weights", "subset", "offset", "etastart", "mustart", "id", "waves")
CALL_WIDTH = 60  # past which R starts a new line
_LONGEST_LIST = 12


@dataclass(frozen=True, repr=False)
class ModelCall:
    """The call that R would show for a fit."""

    function: str
    arguments: Mapping[str, Node]
    width: int = CALL_WIDTH

    def __repr__(self) -> str:
        node = Call(self.function, tuple(self.arguments.values()), tuple(self.arguments))
        return printed(node, self.width)

    def with_argument(self, name: str, node: Node) -> ModelCall:
        return replace(self, arguments={**self.arguments, name: node})


def _literal(value: Any, caller: Caller) -> Node:
    if isinstance(value, bool | np.bool_):
        return Verbatim(str(value).upper())
    if isinstance(value, Real):
        number = float(value)
        return Number(number) if number >= 0 else Operation("-", (Number(-number),))
    if isinstance(value, str):
        return Text(value)
    if isinstance(value, NaAction):
        return Name(value.name)
    if isinstance(value, Mapping) and not caller.name_of(value):
        function = value.function if isinstance(value, ControlList) else "list"
        operands = tuple(_literal(item, caller) for item in value.values())
        return Call(function, operands, tuple(map(str, value)))
    if callable(value):
        return Name(getattr(value, "__name__", "FUN").replace("contr_", "contr."))
    if name := caller.name_of(value):
        return Name(name)
    if isinstance(value, pd.DataFrame) and SPELLING in value.attrs:
        return parse(value.attrs[SPELLING])
    return _unnamed(value, caller)


def _unnamed(value: Any, caller: Caller) -> Node:
    if (
        isinstance(value, list | tuple)
        and len(value) <= _LONGEST_LIST
        and all(isinstance(x, Real) for x in value)
    ):
        return call("c", *(_literal(item, caller) for item in value))
    return Verbatim("<matrix>" if getattr(value, "ndim", 1) == 2 else "<vector>")


def _from_one(positions: Any) -> Any:
    """Python's positions as R would write them."""
    if isinstance(positions, list | tuple) and all(
        isinstance(x, Integral) and not isinstance(x, bool) for x in positions
    ):
        return [x + 1 for x in positions] if all(x >= 0 for x in positions) else None
    return positions


def spelled(name: str, value: Any, caller: Caller, quotes_link: bool = False) -> Node:
    """An argument as R would show it."""
    if name.endswith("formula"):
        return as_formula(value).node
    if name == "family":
        return parse(any_family(value).given or "family")
    if name == "link" and not quotes_link:
        return parse(value.given) if isinstance(value, Link) else Name(str(value))
    if name in PER_ROW_ARGUMENTS and isinstance(value, str):
        return parse(value)
    if name not in ("data", "start", *PER_ROW_ARGUMENTS) or np.isscalar(value):
        return _literal(value, caller)
    if variable := caller.name_of(value):
        return Name(variable)
    if name == "data":
        return Verbatim("<data frame>")
    return _unnamed(_from_one(value) if name == "subset" else value, caller)
