"""Contrast matrices: formulaic's numbers under R's names."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from formulaic.transforms.contrasts import ContrastsRegistry
from scipy import sparse

from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array
from glmkit.printing.options import CODINGS

_SPARSE_FROM = 64
_MOST_POLYNOMIAL_LEVELS = 95


@dataclass(frozen=True, eq=False)
class Coding:
    """A factor's columns: a row of `matrix` for each level."""

    matrix: Any  # dense, or sparse for many levels
    names: tuple[str, ...] | None  # columns without names are numbered
    title: str | None = None  # such as "contr.sum"

    @property
    def suffixes(self) -> tuple[str, ...]:
        return self.names or tuple(str(j + 1) for j in range(self.matrix.shape[1]))

    @property
    def dense(self) -> Array:
        return self.matrix.toarray() if sparse.issparse(self.matrix) else np.array(self.matrix)

    def first(self, count: int) -> Coding:
        return Coding(self.dense[:, :count], self.names and self.names[:count])


class LevelCount(int):
    """What a function of contrasts is given: the number of levels, which knows their names."""

    names: tuple[str, ...]

    def __new__(cls, names: tuple[str, ...]) -> LevelCount:
        count = super().__new__(cls, len(names))
        count.names = names
        return count


def _matrix(contrasts: Any, size: int, reduced: bool = True) -> Any:
    many = size >= _SPARSE_FROM
    matrix = contrasts.get_coding_matrix(list(range(size)), reduced_rank=reduced, sparse=many)
    return sparse.csr_array(matrix) if many else matrix.to_numpy(float)


def _polynomials(size: int) -> Array:
    if size > _MOST_POLYNOMIAL_LEVELS:
        raise GlmkitError(
            f"orthogonal polynomials cannot be represented accurately enough for {size - 1} "
            'degrees of freedom. Make the factor unordered, or use "contr.treatment".'
        )
    if size <= 20:
        return _matrix(ContrastsRegistry.poly(), size)
    # formulaic's recurrence drifts at high degrees; orthogonalising each new column does not.
    basis = np.full((size, 1), size**-0.5)
    scores = np.arange(size) - (size - 1) / 2
    for _ in range(size - 1):
        q, r = np.linalg.qr(np.column_stack([basis, scores * basis[:, -1]]))
        basis = q * np.sign(np.diagonal(r))
    return basis[:, 1:]


@lru_cache(maxsize=128)
def indicators(levels: tuple[str, ...]) -> Coding:
    return Coding(_matrix(ContrastsRegistry.treatment(), len(levels), reduced=False), levels)


def _base_level(levels: tuple[str, ...], base: float | str) -> int:
    if isinstance(base, str) and base in levels:
        return levels.index(base)
    if not isinstance(base, str) and base in range(1, len(levels) + 1):
        return int(base) - 1
    raise GlmkitError(
        f"baseline group number out of range: {base!r}. Give 1 to {len(levels)}, "
        f"or one of {quoted(levels)}."
    )


@lru_cache(maxsize=128)
def named_coding(title: str, levels: tuple[str, ...], base: float | str = 1) -> Coding:
    size = len(levels)
    if size < 2:
        raise GlmkitError(f"contrasts not defined for {size - 1} degrees of freedom.")
    if title == "contr.poly":
        degrees = (".L", ".Q", ".C", *(f"^{k}" for k in range(4, size)))
        return Coding(_polynomials(size), degrees[: size - 1], title)
    if title == "contr.sum":
        return Coding(_matrix(ContrastsRegistry.sum(), size), None, title)
    if title == "contr.helmert":
        return Coding(_matrix(ContrastsRegistry.helmert(), size), None, title)
    zero = size - 1 if title == "contr.SAS" else _base_level(levels, base)
    names = levels[:zero] + levels[zero + 1 :]
    return Coding(_matrix(ContrastsRegistry.treatment(base=zero), size), names, title)


def coding_title(name: str) -> str:
    """R's name for a coding given as "sum", "contr.sum" or "contr_sum"."""
    title = "contr." + name.replace("_", ".").removeprefix("contr.")
    if title not in CODINGS:
        raise GlmkitError(
            f"Unknown contrasts {name!r}.{suggestion(title, CODINGS)} Use one of {quoted(CODINGS)}."
        )
    return title


def coding_of(given: Any, levels: tuple[str, ...], factor: str) -> Coding:
    """The coding that a user gave for a factor: by name, as a function or as a matrix."""
    if isinstance(given, str):
        return named_coding(coding_title(given), levels)
    if callable(given):
        given = given(LevelCount(levels))
    coding = given if isinstance(given, Coding) else _matrix_coding(given, factor)
    if coding.matrix.shape[0] != len(levels):
        raise GlmkitError(
            f"wrong number of contrast matrix rows for {factor}: {coding.matrix.shape[0]}, "
            f"where it has the {len(levels)} levels {quoted(levels)}."
        )
    return coding.first(len(levels) - 1) if coding.matrix.shape[1] >= len(levels) else coding


def _matrix_coding(given: Any, factor: str) -> Coding:
    try:
        matrix = np.array(given, dtype=float)
    except (TypeError, ValueError):
        matrix = np.array(np.nan)
    if matrix.ndim not in (1, 2) or not matrix.size or not np.isfinite(matrix).all():
        raise GlmkitError(
            f'The contrasts for {factor} must be a name such as "contr.sum", a function, or a '
            "matrix of numbers with a row for each level."
        )
    headings: Sequence[Any] = given.columns if isinstance(given, pd.DataFrame) else [0]
    named = all(isinstance(name, str) and not name.startswith("[,") for name in headings)
    return Coding(matrix.reshape(len(matrix), -1), tuple(headings) if named else None)


def completed(coding: Coding) -> Coding:
    """Add orthogonal columns to a short contrast matrix, as R's C() does."""
    size, count = coding.matrix.shape
    if count >= size - 1:
        return coding
    q = np.linalg.qr(np.column_stack([np.ones(size), coding.dense]), mode="complete")[0]
    names = coding.names and coding.names + ("",) * (size - 1 - count)
    return Coding(np.column_stack([coding.dense, q[:, count + 1 :]]), names)


@dataclass(frozen=True)
class KeptContrasts:
    """The contrasts that a factor was saved with in R.

    They travel as the name of its categories. So, as in R, they outlast a choice of rows, and are
    dropped when the levels are set anew.
    """

    levels: tuple[str, ...] = field(repr=False)
    title: str | None = None
    rows: tuple[tuple[float, ...], ...] = field(default=(), repr=False)
    names: tuple[str, ...] | None = field(default=None, repr=False)

    def __call__(self, levels: tuple[str, ...]) -> Coding:
        if self.title:
            return named_coding(coding_title(self.title), levels)
        return Coding(np.array(self.rows, dtype=float), self.names)
