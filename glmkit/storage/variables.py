"""Each variable's type, its levels and their coding."""

from __future__ import annotations

from typing import Any

from scipy import sparse

from glmkit.formulas.contrasts import Coding
from glmkit.formulas.variables import Variable
from glmkit.storage.entries import Entry

_TYPES: dict[str, Any] = {
    "numeric": "numeric",
    "logical": "logical",
    "factor": "factor",
    "matrix": "nmatrix",
}


def written_coding(coding: Coding) -> dict[str, Any]:
    """The numbers themselves, so that the coefficients keep their meaning in any release."""
    known = {"name": coding.title, "column_names": coding.names}
    if not sparse.issparse(coding.matrix):
        return known | {"matrix": coding.dense}
    entries = coding.matrix.tocoo()
    places = {"rows": entries.row, "columns": entries.col}
    return known | {"width": entries.shape[1], **places, "values": entries.data}


def _read_matrix(entry: Entry, levels: int) -> Any:
    if "matrix" in entry:
        return entry["matrix"].matrix(levels)
    width = entry["width"].whole(1, levels)
    values = entry["values"].finite()
    rows = entry["rows"].positions(levels, len(values))
    columns = entry["columns"].positions(width, len(values))
    return sparse.csr_array((values, (rows, columns)), shape=(levels, width))


def _read_coding(entry: Entry, levels: int) -> Coding:
    matrix = _read_matrix(entry, levels)
    entry.require(matrix.shape[1], "a coding with columns")
    names = entry["column_names"].optional(lambda given: given.texts(matrix.shape[1]))
    return Coding(matrix, names, entry["name"].optional(Entry.text))


def written_variable(name: str, variable: Variable) -> dict[str, Any]:
    kind = "matrix" if variable.kind == "nmatrix" else variable.kind
    record: dict[str, Any] = {"name": name, "type": kind}
    if variable.kind == "nmatrix":
        record["columns"] = variable.levels
    if variable.is_categorical:
        record |= {"levels": variable.levels, "ordered": variable.ordered, "text": variable.text}
        record["coding"] = variable.coding and written_coding(variable.coding)
    return record


def read_variable(entry: Entry) -> Variable:
    kind = _TYPES[entry["type"].choice(_TYPES)]
    if kind == "numeric":
        return Variable(kind)
    if kind == "nmatrix":
        return Variable(kind, entry["columns"].texts())
    levels = entry["levels"].labels()
    entry["levels"].require(levels, "one or more levels")
    coding = entry["coding"].optional(lambda given: _read_coding(given, len(levels)))
    return Variable(kind, levels, entry["ordered"].flag(), entry["text"].flag(), coding)
