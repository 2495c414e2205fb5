"""A smooth: a learned basis with its penalty, which gives columns for any rows."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glmkit.base.calls import warn
from glmkit.base.errors import listing
from glmkit.base.types import Array
from glmkit.formulas.values import Value, as_factor, numbers
from glmkit.models.gam.bases import Curves, Surfaces


@dataclass(frozen=True, eq=False, kw_only=True)
class Smooth:
    """Its penalty is lambda sum_j s_j (a_j'beta)^2, for `strengths` s and `axes` a."""

    label: str
    term: int  # among the formula's smooth terms
    variables: tuple[str, ...]
    basis: Curves | Surfaces | None  # None for a random effect
    levels: tuple[tuple[str, ...], ...] = ()  # a random effect's, by variable; none for a number
    ranges: tuple[tuple[float, float], ...] = ()  # a spline's, by variable
    knots_are_data: bool = False  # as a thin plate spline's are, unless they were given
    by: str | None = None
    by_level: str | None = None
    strengths: Array
    axes: Array | None = None  # None for the coefficients themselves
    sp: float | None = None  # None where it is to be estimated
    is_at_zero: bool = False  # as a random effect is for a typical group

    def __len__(self) -> int:
        return len(self.strengths)

    @property
    def is_penalised(self) -> bool:
        return bool(self.strengths.any())

    @property
    def rotation(self) -> Array:
        return np.eye(len(self)) if self.axes is None else self.axes

    def diagonalised(self) -> Smooth:
        """On columns that are penalised one by one. They are far better conditioned, too."""
        if self.basis is None or self.axes is None:
            return self
        return replace(self, basis=self.basis.combined(self.axes), axes=None)

    def multiplier(self, values: Mapping[str, Value]) -> Array | None:
        if self.by is None:
            return None
        if self.by_level is None:
            return numbers(values[self.by])
        return (as_factor(values[self.by]).with_levels([self.by_level]).codes == 0).astype(float)

    def columns(self, values: Mapping[str, Value]) -> Array:
        """Of a spline, a row for each. The basis is worked out once for each distinct point."""
        assert self.basis is not None
        codes, distinct = pd.factorize(as_keys([numbers(values[name]) for name in self.variables]))
        columns = self.basis(as_points(distinct)).T.take(codes, axis=1)
        multiplier = self.multiplier(values)
        return columns if multiplier is None else columns * multiplier

    def cells(self, values: Mapping[str, Value]) -> tuple[Array, Array]:
        """Of a random effect: each row's column, and its value there. A new level has none."""
        multiplier = self.multiplier(values)
        cell = np.zeros(len(values[self.variables[0]]), dtype=np.intp)
        value = np.ones(len(cell)) if multiplier is None else multiplier
        for name, levels in zip(self.variables[::-1], self.levels[::-1], strict=True):
            if not levels:
                value = value * numbers(values[name])
                continue
            factor = as_factor(values[name]).extending(levels)
            if factor.unseen:
                warn(f"factor levels {listing(factor.levels[len(levels) :])} not in original fit")
            is_known = factor.codes < len(levels)
            cell = cell * len(levels) + factor.codes * is_known
            value = value * is_known
        return cell, value


def as_keys(columns: Sequence[Array]) -> Array:
    """One number for each point, which sorts as the point does: a pair is a complex number."""
    return (
        np.asarray(columns[0], dtype=float) if len(columns) == 1 else columns[0] + 1j * columns[1]
    )


def as_points(keys: Array) -> Array:
    return np.column_stack([keys.real, keys.imag]) if np.iscomplexobj(keys) else keys[:, None]
