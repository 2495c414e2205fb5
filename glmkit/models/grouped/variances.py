"""The random terms' covariances, as lme4's VarCorr gives and prints them."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.types import Array
from glmkit.models.grouped.effects import RandomTerm
from glmkit.printing import grid
from glmkit.printing.arrays import Matrix, RList, Vector
from glmkit.printing.numbers import UNDEFINED, format_number, format_numbers
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report
from glmkit.rbase.frames import numbered

COMPONENTS = ("Variance", "Std.Dev.")


def unique_names(names: Iterable[str]) -> list[str]:
    """g, g.1, g.2, as from R's make.unique."""
    seen, found = Counter[str](), []
    for name in names:
        found.append(f"{name}.{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return found


def _correlation(factor: Array) -> Array:
    rows = factor / np.linalg.norm(factor, axis=1, keepdims=True)
    correlation = np.where(np.isnan(rows @ rows.T), UNDEFINED, (rows @ rows.T).clip(-1, 1))
    np.fill_diagonal(correlation, 1)
    return correlation


class Variances(Report):
    """Indexed by a term's grouping, it gives a covariance matrix."""

    def __init__(
        self,
        terms: Sequence[RandomTerm],
        sigma: float | None,
        comp: Sequence[str] = COMPONENTS[1:],
        digits: int | None = None,
        is_relative: bool = True,
    ) -> None:
        """`sigma` is None where there is no residual variance. The terms may be relative to it."""
        self._diagonal = [term.is_diagonal for term in terms]
        self.sc = sigma or 1.0
        self._has_residual = sigma is not None
        self._comp = comp
        self._digits = digits
        self.stddev = RList()
        self.correlation = RList()
        self._covariances = RList()
        for name, term in zip(unique_names(x.grouping.name for x in terms), terms, strict=True):
            factor, columns = (self.sc if is_relative else 1) * term.factor, list(term.columns)
            self._covariances[name] = Matrix(factor @ factor.T, columns, columns)
            self.stddev[name] = Vector(np.linalg.norm(factor, axis=1), columns)
            with np.errstate(invalid="ignore"):
                self.correlation[name] = Matrix(_correlation(factor), columns, columns)

    def __getitem__(self, name: str) -> Matrix:
        return self._covariances[checks.choice("grouping", name, list(self._covariances))].copy()

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("_covariances", ()):
            return self[name]
        return super().__getattr__(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._covariances)

    def to_frame(self) -> pd.DataFrame:
        rows: list[tuple[Any, ...]] = []
        for (name, covariance), is_diagonal in zip(
            self._covariances.items(), self._diagonal, strict=True
        ):
            rows += [(name, x, None, sd**2, sd) for x, sd in self.stddev[name].items()]
            for a, b in () if is_diagonal else itertools.combinations(covariance.index, 2):
                rows.append((name, a, b, covariance.loc[a, b], self.correlation[name].loc[a, b]))
        if self._has_residual:
            rows.append(("Residual", None, None, self.sc**2, self.sc))
        return pd.DataFrame(rows, numbered(len(rows)), ["grp", "var1", "var2", "vcov", "sdcor"])

    def as_tidy_rows(self) -> pd.DataFrame:
        """As in broom.mixed."""
        table = self.to_frame()
        pairs = zip(table["var1"].fillna("Observation"), table["var2"].fillna(""), strict=True)
        terms = [f"cor__{a}.{b}" if b else f"sd__{a}" for a, b in pairs]
        return pd.DataFrame(
            {"effect": "ran_pars", "group": table["grp"], "term": terms, "estimate": table["sdcor"]}
        )

    def _correlation_columns(self, places: int) -> list[list[str]]:
        matrices = list(zip(self.correlation.values(), self._diagonal, strict=True))
        width = max(0 if is_diagonal else len(matrix) - 1 for matrix, is_diagonal in matrices)
        rows = []
        for matrix, is_diagonal in matrices:
            size = len(matrix)
            cells = format_numbers(
                [x if x != x else round(x, places) for x in np.ravel(matrix)], nsmall=places
            )
            rows += [
                [cells[i * size + j] if j < i and not is_diagonal else "" for j in range(width)]
                for i in range(size)
            ]
        residual = [""] if self._has_residual else []
        return [[*column, *residual] for column in zip(*rows, strict=True)]

    def _text(self) -> str:
        digits = self._digits or fewer_digits(2)
        rows = [
            ("" if j else name, x, sd)
            for name, own in self.stddev.items()
            for j, (x, sd) in enumerate(own.items())
        ]
        if self._has_residual:
            rows.append(("Residual", "", self.sc))
        groups, names, deviations = zip(*rows, strict=True)
        columns = [list(groups), list(names)]
        columns += [
            format_numbers(np.array(deviations) ** (2 if kind == "Variance" else 1), digits)
            for kind in self._comp
        ]
        correlations = self._correlation_columns(max(2, digits - 2))
        headings = [
            "Groups",
            "Name",
            *self._comp,
            *["Corr", *[""] * len(correlations)][: len(correlations)],
        ]
        return grid.matrix([""] * len(groups), headings, [*columns, *correlations], right=False)


def criteria_text(criteria: Vector, places: int) -> str:
    if len(criteria) == 1:
        return f"REML criterion at convergence: {format_number(round(criteria.iloc[0], places))}"
    cells = [*format_numbers(criteria.round(places))[:-1], f"{criteria.iloc[-1]:.0f}"]
    return grid.named_vector(list(criteria.index), cells)
