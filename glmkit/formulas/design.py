"""The design: R's columns, in R's order and under R's names, as pieces for the engine."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.layout import Layout, Piece
from glmkit.formulas import contrasts, limits
from glmkit.formulas.contrasts import Coding
from glmkit.formulas.terms import Term, Terms
from glmkit.formulas.values import Columns, Value, as_factor, numbers
from glmkit.formulas.variables import Variable

_COMPACT_FROM = 100_000  # entries of the full matrix


@dataclass(frozen=True, eq=False)
class Design:
    terms: Terms
    variables: tuple[Variable, ...]  # one for each of the terms' variables
    names: tuple[str, ...]
    assign: Array  # each column's term, from 1; the intercept's is 0
    pieces: list[Piece]
    factors: list[int]  # the variable behind each array of codes
    numerics: list[int]  # the variables behind the arrays of numbers

    def readable(self) -> Design:
        """The columns whose coefficients are shown one by one."""
        return self

    def layout(self, rows: int) -> Layout:
        sizes = [len(self.variables[v].levels) for v in self.factors]
        compact = rows * len(self.names) >= _COMPACT_FROM
        return Layout(self.pieces, sizes, self.terms.intercept, compact)

    def encode(self, values: Mapping[str, Value]) -> tuple[list[Array], list[Array]]:
        """The codes and numbers of some rows."""
        names = self.terms.frame_names
        codes = [
            as_factor(values[names[v]]).with_levels(self.variables[v].levels).codes
            for v in self.factors
        ]
        columns: list[Array] = []
        for value in (values[names[v]] for v in self.numerics):
            columns += value.columns if isinstance(value, Columns) else [numbers(value)]
        return codes, columns


def term_codings(terms: Terms, variables: tuple[Variable, ...]) -> list[dict[int, Coding]]:
    """A factor gets contrasts where the rest of its term is already in, else every level.

    Without an intercept, the first factor of all gets every level too.
    """
    earlier: dict[int, list[set[int]]] = {}
    lacks_constant = not terms.intercept
    result = []
    for term in terms.terms:
        codings = {}
        for v in term:
            if (coding := variables[v].coding) is not None:
                rest = set(term) - {v}
                covered = not rest or any(rest <= other for other in earlier.get(min(rest), []))
                full, lacks_constant = lacks_constant or not covered, False
                codings[v] = contrasts.indicators(variables[v].levels) if full else coding
        for v in term:
            earlier.setdefault(v, []).append(set(term))
        result.append(codings)
    return result


def _suffixes(variable: Variable, coding: Coding | None) -> tuple[str, ...]:
    return coding.suffixes if coding else variable.levels if variable.kind == "nmatrix" else ("",)


def _crossed(matrices: list[Any]) -> Any:
    """The coding of crossed factors. The first varies fastest, in cells and in columns."""
    if len(matrices) > 1 and math.prod(matrix.shape[0] for matrix in matrices) > 256:
        return reduce(lambda a, b: sparse.csr_array(sparse.kron(b, a, format="csr")), matrices)
    dense = [m.toarray() if sparse.issparse(m) and len(matrices) > 1 else m for m in matrices]
    return reduce(lambda a, b: np.kron(b, a), dense) if matrices else None


def _refuse_size(terms: Terms, shapes: list[list[int]], codings: list[dict[int, Coding]]) -> None:
    widths = [math.prod(shape) for shape in shapes]
    if sum(widths) + terms.intercept > limits.COLUMNS:
        widest = int(np.argmax(np.array(widths, dtype=float)))
        raise GlmkitError(
            f"The model would have {sum(widths) + terms.intercept:,} columns, {widths[widest]:,} "
            f"of them from {terms.labels[widest]}; the limit is {limits.COLUMNS:,}. "
            "Drop that term, or merge levels."
        )
    for label, coded in zip(terms.labels, codings, strict=True):
        if math.prod(coding.matrix.shape[0] for coding in coded.values()) > limits.CELLS:
            raise GlmkitError(f"{label} has over {limits.CELLS:,} combinations of levels. Drop it.")


def _pieces(
    term: Term, columns: Array, coded: dict[int, Coding], slots: Mapping[int, int]
) -> list[Piece]:
    """One piece for each choice of a column from every numeric variable of a term."""
    coding = _crossed([coding.matrix for coding in coded.values()])
    factors = tuple(slots[v] for v in coded)
    choices: list[Any] = [
        [slice(None)] if v in coded else range(size)
        for v, size in zip(term, columns.shape, strict=True)
    ]
    pieces = []
    for choice in product(*choices):
        picked = (slots[v] + j for v, j in zip(term, choice, strict=True) if isinstance(j, int))
        pieces.append(Piece(np.ravel(columns[choice], order="F"), factors, coding, tuple(picked)))
    return pieces


@lru_cache(maxsize=32)
def build_design(terms: Terms, variables: tuple[Variable, ...]) -> Design:
    codings = term_codings(terms, variables)
    suffixes = [
        [_suffixes(variables[v], coded.get(v)) for v in term]
        for term, coded in zip(terms.terms, codings, strict=True)
    ]
    _refuse_size(terms, [[len(part) for part in parts] for parts in suffixes], codings)
    used = sorted({v for term in terms.terms for v in term})
    factors = [v for v in used if variables[v].is_categorical]
    numerics = [v for v in used if not variables[v].is_categorical]
    starts = np.cumsum([0, *(len(_suffixes(variables[v], None)) for v in numerics)]).tolist()
    slots = {v: j for j, v in enumerate(factors)} | dict(zip(numerics, starts, strict=False))
    names, assign, pieces = list[str](), list[int](), list[Piece]()
    if terms.intercept:
        names, assign, pieces = ["(Intercept)"], [0], [Piece(np.array([0]))]
    for number, (term, parts) in enumerate(zip(terms.terms, suffixes, strict=True)):
        shape = [len(part) for part in parts]
        columns = len(names) + np.arange(math.prod(shape)).reshape(shape, order="F")
        pieces += _pieces(term, columns, codings[number], slots)
        labelled = [
            [terms.variable_labels[v] + suffix for suffix in part]
            for v, part in zip(term, parts, strict=True)
        ]
        names += [":".join(combination[::-1]) for combination in product(*labelled[::-1])]
        assign += [number + 1] * columns.size
    terms_of_columns = np.array(assign, dtype=int)
    terms_of_columns.flags.writeable = False  # designs are cached, and so shared between models
    return Design(terms, variables, tuple(names), terms_of_columns, pieces, factors, numerics)
