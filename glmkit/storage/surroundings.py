"""The names in a formula that are not the data's columns: constants, and the user's functions."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.data.design_info import DesignInfo
from glmkit.data.source import Source
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.libraries import frozen
from glmkit.formulas.syntax import Call, Member, Name, Node, is_subscript, names_in
from glmkit.formulas.table import DataTable
from glmkit.storage.entries import Entry
from glmkit.storage.learned import still_evaluated
from glmkit.storage.vectors import read_constant, written_constant


def given_again(name: str, env: Mapping[str, Any], what: str) -> Any:
    if name not in env:
        raise GlmkitError(
            f"The model uses {name!r}, {what} of your own, which a file cannot hold. Give it "
            f"again, as in read_model(path, env={{{name!r}: ...}})."
        )
    return env[name]


def _holds_rows(node: Node, scope: Scope, rows: int) -> bool:
    """Whether an expression of outside names alone gives the rows, or picks from as many."""
    names = names_in(node)
    if isinstance(node, Call) and is_subscript(node):
        target = node.operands[0]
        if isinstance(target, Name) and np.size(scope.outside.get(target.name, ())) > rows:
            return True
    if not names or not all(name in scope.outside for name in names):
        return False
    try:
        return len(scope.variable(node)) == rows
    except GlmkitError:  # such as the name of a coding
        return False


def _constant_names(source: Source, info: DesignInfo) -> set[str]:
    """The outside names that new rows need, and that are not the data in another form."""
    table = source.table if isinstance(source.table, DataTable) else None
    scope = Scope(table, info.outside, dict(info.learned))
    parts = [x for node in info.predictors.values() for x in still_evaluated(node, info.learned)]
    needed = {node.name for node in parts if isinstance(node, Name | Member)}
    for node in parts:
        if _holds_rows(node, scope, info.available):
            needed -= set(names_in(node))
    return needed


def written_surroundings(source: Source, info: DesignInfo) -> dict[str, Any]:
    needed = _constant_names(source, info)
    functions, constants, vectors = [], [], []
    for name, value in info.outside.items():
        if callable(value):
            functions.append(name)
        elif name in needed or np.isscalar(value):
            constants.append(written_constant(name, value))
        else:
            vectors.append(name)
    return {"constants": constants, "functions": functions, "vectors": vectors}


def read_surroundings(entry: Entry, env: Mapping[str, Any]) -> dict[str, Any]:
    outside = {x["name"].text(): read_constant(x) for x in entry["constants"].items()}
    for name in entry["functions"].texts():
        outside[name] = given_again(name, env, "a function")
        if not callable(outside[name]):
            raise GlmkitError(f"env[{name!r}] must be a function, not {outside[name]!r}.")
    return outside | {name: frozen(env[name]) for name in entry["vectors"].texts() if name in env}
