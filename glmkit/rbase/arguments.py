"""Arguments that several of R's functions of numbers share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.caller import Caller
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.columns import as_value
from glmkit.formulas.libraries import in_pandas_terms
from glmkit.formulas.values import numbers


def numeric(given: Any, name: str) -> Array:
    """Numbers by position, a matrix's column after column."""
    if isinstance(given, int | float):
        return np.array([given], dtype=float)
    if np.ndim(given) > 1:
        given = np.ravel(given, order="F")
    try:
        return numbers(as_value(given, name))
    except GlmkitError as error:
        raise GlmkitError(f"In '{name}': {error}") from None


def one_of(**alternatives: Any) -> dict[str, Any]:
    """The one that was given, of two ways to state a parameter."""
    given = {name: value for name, value in alternatives.items() if value is not None}
    if len(given) != 1:
        first, second = alternatives
        raise GlmkitError(f"Give '{first}' or '{second}'{', not both' if given else ''}.")
    return given


def scale_of(rate: Any, scale: Any) -> Any:
    """A gamma distribution's scale, from itself or from its rate."""
    if rate is None:
        return 1 if scale is None else scale
    one_of(rate=rate, scale=scale)
    return np.divide(1, rate)


def lined_up(items: list[Any]) -> list[Any]:
    """Put pandas objects that have the same labels into the order of the first."""
    labelled = [item.index for item in items if isinstance(item, pd.Series | pd.DataFrame)]

    def shuffled(item: Any) -> bool:
        if not isinstance(item, pd.Series | pd.DataFrame) or item.index.equals(labelled[0]):
            return False
        alike = len(item) == len(labelled[0]) and item.index.isin(labelled[0]).all()
        return bool(alike and item.index.is_unique)

    return [item.loc[labelled[0]] if shuffled(item) else item for item in items]


def with_names(items: Sequence[Any], named: Mapping[str, Any]) -> list[tuple[str, Any]]:
    """Each argument with its dict key or keyword, else the variable named in the call, else ""."""
    pairs: list[tuple[str, Any]] = []
    for item in (*items, named):
        if isinstance(item, Mapping):
            pairs += [(str(name), value) for name, value in item.items()]
        else:
            is_vector = pd.api.types.is_list_like(item) and getattr(item, "ndim", 1) == 1
            pairs.append((Caller().name_in_call(item) if is_vector else "", item))
    return [(name, in_pandas_terms(item)) for name, item in pairs if item is not None]
