"""The call as it is printed, and the values of its arguments, with which update() fits again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.data.design_info import DesignInfo
from glmkit.data.source import Source
from glmkit.families.family import Family
from glmkit.families.links import Link
from glmkit.formulas.syntax import Call, Name, Node, Verbatim
from glmkit.model.specification import Fitter, Specification
from glmkit.printing.arrays import HeadedFrame, Matrix
from glmkit.storage.entries import Entry
from glmkit.storage.expressions import read_argument, written_expression


def _written_value(value: Any) -> Any:
    """An object of any other kind is one that the fit does not read, and only the call shows."""
    if isinstance(value, Mapping):
        return {str(name): _written_value(item) for name, item in value.items()}
    if isinstance(value, pd.Series | pd.DataFrame):
        value = value.to_numpy()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if pd.api.types.is_list_like(value):
        return [_written_value(item) for item in value]
    return value if isinstance(value, str | int | float) else None


def _without_rows(name: str, node: Node, source: Source) -> Node:
    """The call spells out a short list of weights or offsets, which are the rows' own values."""
    is_vector = source.extras.get(f"({name})") == Name(f"({name})")
    return Verbatim("<vector>") if is_vector and isinstance(node, Call) else node


def written_call(spec: Specification, info: DesignInfo) -> dict[str, Any]:
    """The family and its link are stored apart."""
    settings = {k: v for k, v in spec.settings.items() if not isinstance(v, Link)}
    settings.pop("family", None)
    codings = spec.source.contrasts
    return {
        "function": spec.fitter.function,
        "arguments": [
            [name, written_expression(_without_rows(name, node, spec.source))]
            for name, node in spec.spellings.items()
        ],
        "settings": _written_value(settings),
        "contrasts": {
            name: given if isinstance(given, str) else None
            for name, given in codings.items()
            if name in info.variables and info.variables[name].coding
        },
    }


def _read_contrasts(entry: Entry, info: DesignInfo) -> dict[str, Any]:
    """Where a function or a matrix was given, the coding that it made stands for it."""
    return {
        name: entry[name].optional(Entry.text) or variable.coding
        for name, variable in info.variables.items()
        if name in entry
    }


def read_call(
    entry: Entry, fitter: Fitter, source: Source, info: DesignInfo, family: Family | None
) -> Specification:
    pairs = (item.items(2) for item in entry["arguments"].items())
    spellings = {name.choice(fitter.arguments): read_argument(given) for name, given in pairs}
    entry["settings"].require(isinstance(entry["settings"].value, dict), "an object")
    settings = dict(entry["settings"].value)
    if family:
        given = {"family": family.clamped(), "link": family.clamped().link_function}
        settings = {name: value for name, value in given.items() if name in spellings} | settings
    source = replace(source, contrasts=_read_contrasts(entry["contrasts"], info))
    return Specification(fitter, spellings, source, settings)


def written_path(path: Matrix) -> dict[str, Any]:
    """The moves of step()."""
    return {
        "heading": path.attrs.get("heading"),
        "moves": path["Step"].tolist(),
        "columns": list(path.columns[1:]),
        "values": path.iloc[:, 1:].to_numpy(float),
    }


def read_path(entry: Entry) -> Matrix:
    moves, names = entry["moves"].texts(), entry["columns"].labels()
    columns: dict[str, Any] = {"Step": list(moves)}
    for name, values in zip(names, entry["values"].matrix(len(moves), len(names)).T, strict=True):
        is_count = name == "Resid. Df" and np.array_equal(values, values.astype(int))
        columns[name] = values.astype(int) if is_count else values
    path = Matrix(columns, pd.RangeIndex(1, len(moves) + 1))
    if entry["heading"].value is not None:
        path = HeadedFrame(path)
        path.attrs["heading"] = entry["heading"].text()
    return path
