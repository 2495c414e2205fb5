"""Python arguments as the R code that the Call: line shows."""

from __future__ import annotations

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.caller import Caller
from glmkit.families.catalog import as_family
from glmkit.families.links import Link
from glmkit.fitting.settings import ControlList, NaAction
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import Call, Name, Node, Number, Operation, Text, Verbatim, call
from glmkit.formulas.terms import as_formula
from glmkit.helpers.codings import SPELLING
from glmkit.model.specification import Argument

EXPRESSIONS = ("weights", "subset", "offset", "etastart", "mustart")
_LONGEST_LIST = 12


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
    if isinstance(value, Mapping):
        function = "glm.control" if isinstance(value, ControlList) else "list"
        return Call(
            function, tuple(_literal(v, caller) for v in value.values()), tuple(map(str, value))
        )
    if callable(value):
        return Name(getattr(value, "__name__", "FUN").replace("contr_", "contr."))
    if home := caller.home_of(value):
        return Name(home.name)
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


def argument(name: str, value: Any, caller: Caller) -> Argument:
    """An argument with its spelling, and with the variable that holds it if it is data."""
    if name == "env":
        return Argument(value, None)
    if name == "formula":
        return Argument(formula := as_formula(value), formula.node)
    if name == "family":
        return Argument(family := as_family(value), parse(family.given or "family"))
    if name == "link":
        return Argument(value, parse(value.given) if isinstance(value, Link) else Name(str(value)))
    if name in EXPRESSIONS and isinstance(value, str):
        return Argument(value, parse(value))
    if name in ("data", "start", *EXPRESSIONS) and not np.isscalar(value):
        if home := caller.home_of(value):
            return Argument(value, Name(home.name), home)
        shown = _from_one(value) if name == "subset" else value
        return Argument(
            value, Verbatim("<data frame>") if name == "data" else _unnamed(shown, caller)
        )
    return Argument(value, _literal(value, caller))
