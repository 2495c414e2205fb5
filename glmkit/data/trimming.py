"""Cut a model's data down to the rows and columns that were fitted."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.data.design_info import DesignInfo
from glmkit.data.source import LeftOut, Source
from glmkit.formulas.frame import Frame
from glmkit.formulas.syntax import Call, Name, Node, is_subscript, names_in, walk
from glmkit.formulas.table import DataTable
from glmkit.formulas.values import Columns, Factor, Value, to_pandas


def _plain_factors(info: DesignInfo) -> dict[str, Node]:
    """The columns that enter only as their own labels, so that no other level matters."""
    nodes = info.request.variables.values()
    mentions = Counter(name for node in nodes for name in names_in(node))
    plain: dict[str, Node] = {}
    for node in nodes:
        match node:
            case Name(name) | Call("factor" | "as.factor", (Name(name),)) if mentions[name] == 1:
                plain[name] = node
    return plain


def owner_of(key: Any) -> Any:
    """The expression, or the column's name, that something was learned for."""
    while isinstance(key, tuple):
        key = key[1] if key[0] in ("column", "text") else key[0]
    return key


def needed_only(source: Source, info: DesignInfo) -> tuple[Source, DesignInfo]:
    """Without `env`, or any variable or level that the model's own variables do not need."""
    parts = {part for node in info.request.variables.values() for part in walk(node)}
    names = {getattr(part, "name", None) or getattr(part, "function", None) for part in parts}
    plain = _plain_factors(info)
    owners = (parts | names) - {*plain, *plain.values()}
    learned: dict[Hashable, Any] = {k: v for k, v in info.learned.items() if owner_of(k) in owners}
    mentioned = source.formula.names + (names_in(source.subset) if source.subset else [])
    outside = {
        name: value
        for name, value in source.outside.items()
        if name in names or (name in mentioned and np.isscalar(value))
    }
    return (
        replace(source, env={}, outside=outside, learned=learned),
        replace(info, outside=outside, learned=learned, response_levels=()),
    )


def _levels_in_use(value: Value) -> Value:
    if isinstance(value, Factor) and value.contrasts is None:
        return value.with_levels(value.used_levels())
    return value


def _plain(value: Value, index: pd.Index) -> Any:
    if isinstance(value, Columns):
        return pd.DataFrame(to_pandas(value), index, list(value.names))
    return to_pandas(value)


def to_fitted_rows(
    source: Source, info: DesignInfo, frame: Frame, left_out: LeftOut
) -> tuple[Source, DesignInfo, Frame]:
    """The variables are kept as evaluated, since a transform may have seen other rows too."""
    scope = replace(source, evaluated={}).scope()
    plain = _plain_factors(info)
    # A slice of a MultiIndex, or of categories, remembers the labels of every row.
    index = pd.Index(frame.index.tolist()) if _remembers(frame.index) else frame.index
    if left_out.padding and _remembers(left_out.padding.labels):
        labels = pd.Index(left_out.padding.labels.tolist())
        left_out = replace(left_out, padding=replace(left_out.padding, labels=labels))
    source, info = needed_only(source, info)
    names = {name for node in info.request.variables.values() for name in names_in(node)}
    parts = (part for node in info.request.variables.values() for part in walk(node))
    picked_from = {name for part in parts if is_subscript(part) for name in names_in(part)}
    # Their rows are not the fit's. What was picked from them is kept, as evaluated.
    unaligned = {name for name in picked_from if np.size(source.outside.get(name, ())) != 1}
    names -= unaligned

    def on_fitted_rows(name: str) -> Any:
        value = scope.variable(Name(name))
        if len(value) != len(frame.labels):
            return source.outside[name]
        value = value[frame.positions]
        return _plain(_levels_in_use(value) if name in plain else value, index)

    given = {name: on_fitted_rows(name) for name in source.columns or () if name in names}
    matrices = {name: value for name, value in given.items() if isinstance(value, pd.DataFrame)}
    columns = {name: value for name, value in given.items() if name not in matrices}
    outside = {
        name: on_fitted_rows(name) if name in names and not callable(value) else value
        for name, value in source.outside.items()
        if name not in unaligned
    }
    values = {name: _levels_in_use(value) for name, value in frame.values.items()}
    source = replace(
        source,
        table=DataTable(pd.DataFrame(columns, index), matrices),
        outside=outside,
        left_out=left_out,
        evaluated={node: values[name] for name, node in info.request.variables.items()},
    )
    info = replace(info, outside=outside, available=len(frame))
    return source, info, Frame(values, index, None, None, {})


def _remembers(index: pd.Index) -> bool:
    return isinstance(index, pd.MultiIndex | pd.CategoricalIndex)
