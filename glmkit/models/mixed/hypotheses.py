"""The combinations of the coefficients that test each term, of types I, II and III."""

from __future__ import annotations

from collections.abc import Mapping
from functools import reduce

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.contrasts import Coding
from glmkit.formulas.design import Design, term_codings
from glmkit.formulas.variables import Variable

_MATRICES = ("scale", "poly", "ns", "bs")


def _sequential(x: Array, columns: Array, tested: Array) -> Array:
    """The rows for the tested columns in U, where X'X = U'DU and U has a unit diagonal.

    They test those columns after the earlier ones, as a sequential sum of squares does.
    """
    triangle = np.linalg.qr(x[:, columns], mode="r")
    unit = triangle / np.diagonal(triangle)[:, None]
    rows = np.zeros((len(columns), x.shape[1]))
    rows[:, columns] = unit
    return rows[tested[columns]]


def _numbers_in(design: Design, term: int) -> set[int]:
    return {v for v in design.terms.terms[term] if not design.variables[v].is_categorical}


def _plain_numbers_in(design: Design, term: int) -> set[int]:
    """To lmerTest a matrix, even of one column, is not a number."""
    variables = design.terms.variables
    numbers = (v for v in _numbers_in(design, term) if design.variables[v].kind == "numeric")
    return {v for v in numbers if getattr(variables[v], "function", "") not in _MATRICES}


def _containing(design: Design, term: int) -> list[int]:
    """The terms that have the same numeric variables, and further factors."""
    own, numbers = set(design.terms.terms[term]), _plain_numbers_in(design, term)
    return [
        j
        for j, other in enumerate(design.terms.terms)
        if own < set(other) and _plain_numbers_in(design, j) == numbers
    ]


def first_type(design: Design, x: Array, kept: Array, term: int) -> Array:
    return _sequential(x, kept, design.assign == term + 1)


def second_type(design: Design, x: Array, kept: Array, term: int) -> Array:
    """After all the terms that do not contain it."""
    tested = design.assign == term + 1
    is_later = np.isin(design.assign - 1, _containing(design, term))
    if not is_later.any():
        return np.eye(len(tested))[kept[tested[kept]]]
    order = np.argsort(tested[kept] + 2 * is_later[kept], kind="stable")
    return _sequential(x, kept[order], tested)


def _along(variable: Variable, tested: Coding | None, coded: Coding | None) -> Array:
    """One variable's share of a test, by its share of some term's columns."""
    levels = len(variable.levels) or 1
    if not variable.is_categorical:
        return np.eye(levels)
    columns = np.ones((levels, 1)) if coded is None else coded.dense
    if tested is None:
        return columns.mean(axis=0, keepdims=True)
    is_contrasted = tested.dense.shape[1] < levels
    return columns[1:] - columns[0] if is_contrasted else columns


def third_type(design: Design, x: Array, kept: Array, term: int) -> Array:
    """Each level against the first, averaged equally over other factors, with numbers at 0."""
    codings: list[Mapping[int, Coding]] = [{}, *term_codings(design.terms, design.variables)]
    variables, numbers = [(), *design.terms.terms], _numbers_in(design, term)
    parts = {}
    for other in np.unique(design.assign):
        if numbers == (_numbers_in(design, other - 1) if other else set()):
            shares = [
                _along(design.variables[v], codings[term + 1].get(v), codings[other].get(v))
                for v in sorted({*variables[term + 1], *variables[other]})
            ]
            parts[other] = reduce(lambda faster, slower: np.kron(slower, faster), shares)
    rows = np.zeros((len(parts[term + 1]), len(design.assign)))
    for other, part in parts.items():
        rows[:, design.assign == other] = part
    if np.delete(rows, kept, axis=1).any():
        raise GlmkitError(
            f"{design.terms.labels[term]} has no type III test, since empty cells or aliased "
            "columns leave it open. Give type=2."
        )
    # A coding with fewer columns than levels less one makes some comparisons repeat others.
    rank = np.linalg.matrix_rank(rows)
    return rows if rank == len(rows) else np.linalg.svd(rows, full_matrices=False)[2][:rank]


TYPES = {"I": first_type, "II": second_type, "III": third_type}
