"""The table of functions that a formula may call, and R's matching of their arguments."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial
from typing import Any

from glmkit.base.errors import GlmkitError, listing
from glmkit.formulas import bases, contrasts, factors, functions, limits, sequences, values
from glmkit.formulas.learning import Learner
from glmkit.formulas.values import Columns, Factor, Value
from glmkit.printing.options import CODINGS


def _contrast_matrix(title: str, n: Value, base: Value | None = None) -> contrasts.Coding:
    levels = values.labels(n)
    if len(n) == 1 and not isinstance(n, Factor):
        levels = [str(j + 1) for j in range(int(min(values.scalar(n, "n"), limits.COLUMNS)))]
    return contrasts.named_coding(title, tuple(levels), _base(base))


def _base(base: Value | None) -> float | str:
    if isinstance(base, Factor):
        return values.labels(base)[0]
    return 1 if base is None else values.scalar(base, "base")


def _with_contrasts(
    learn: Learner,
    object: Value,
    contr: Any = None,
    how_many: Value | None = None,
    *,
    base: Value | None = None,
) -> Factor:
    """R's C(). The coding is made once the levels in use are known."""
    factor = factors.FUNCTIONS["as.factor"](learn, object)
    if contr is None and base is None and how_many is None:
        return factor
    if isinstance(contr, Factor):
        contr = values.labels(contr)[0]
    elif isinstance(contr, Columns):
        named = contr.names != Columns.numbered(contr.columns).names
        contr = contrasts.Coding(values.to_pandas(contr), contr.names if named else None)
    contr = ("poly" if factor.ordered else "treatment") if contr is None else contr
    count = None if how_many is None else max(1, int(values.scalar(how_many, "how.many")))
    return replace(factor, contrasts=partial(_chosen_coding, contr, count, base))


def _chosen_coding(
    contr: Any, count: int | None, base: Value | None, levels: tuple[str, ...]
) -> contrasts.Coding:
    if base is not None and isinstance(contr, str):
        made = contrasts.named_coding(contrasts.coding_title(contr), levels, _base(base))
    else:
        made = contrasts.completed(contrasts.coding_of(contr, levels, "C()"))
    return made.first(count) if count else made


TABLE: dict[str, Callable[..., Any]] = {
    **functions.FUNCTIONS,
    **factors.FUNCTIONS,
    **bases.FUNCTIONS,
    **{title: partial(_contrast_matrix, title) for title in CODINGS},
    "seq": sequences.seq,
    "rep": sequences.rep,
    "C": _with_contrasts,
}


@cache
def parameters_of(name: str) -> tuple[bool, list[inspect.Parameter]]:
    """Whether a function learns, and the parameters that R code can reach."""
    parameters = list(inspect.signature(TABLE[name]).parameters.values())
    learns = parameters[0].name == "learn"
    return learns, parameters[learns:]


def matched(
    name: str, names: tuple[str, ...], given: list[Any]
) -> tuple[list[Any], dict[str, Any]]:
    """R's matching of arguments: by name, whole or begun, and then by position."""
    parameters = parameters_of(name)[1]
    known = [p.name for p in parameters if p.kind is not p.VAR_POSITIONAL]
    loose, named = [], {}
    for label, value in zip(names, given, strict=True):
        key = label.replace(".", "_")
        begun = [key] if key in known else [option for option in known if option.startswith(key)]
        if not label or name == "c":
            loose.append(value)
        elif len(begun) == 1 and begun[0] not in named:
            named[begun[0]] = value
        else:
            spelled = [option.replace("_", ".") for option in known]
            raise GlmkitError(f"unused argument {label!r}. {name}() takes {listing(spelled, 9)}.")
    positional: list[Any] = []
    for p in parameters:
        if p.kind is p.VAR_POSITIONAL:
            positional = positional + [value for value in loose if value is not None]
            loose = []
        elif p.kind is p.POSITIONAL_OR_KEYWORD:
            value = named.pop(p.name) if p.name in named else loose.pop(0) if loose else None
            if value is None and p.default is p.empty:
                raise GlmkitError(f'argument "{p.name}" is missing, with no default.')
            positional.append(p.default if value is None else value)
    if loose:
        raise GlmkitError(f"too many arguments. {name}() takes {listing(known, 9)}.")
    return positional, named
