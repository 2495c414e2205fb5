"""A response of several categories: labels, or a column of counts for each."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.design_info import Response, refuse_values
from glmkit.data.rows import ModelRows
from glmkit.engine.block import Block
from glmkit.formulas.frame import Frame
from glmkit.formulas.values import Columns, Factor, numbers
from glmkit.formulas.variables import Variable
from glmkit.printing.numbers import as_character

_MOST_CATEGORIES = 500


def read_categories(frame: Frame, name: str, variable: Variable, weights: Array | None) -> Response:
    """A factor's codes, numbers as they are, or each row's shares of its counts."""
    value = frame.values[name]
    if isinstance(value, Factor):
        return Response(value.with_levels(variable.levels).codes.astype(float), weights)
    if variable.kind != "nmatrix" or not isinstance(value, Columns):
        return Response(numbers(value), weights)
    for label, column in zip(_column_labels(variable), value.columns, strict=True):
        cure = "Each column counts the people in one category."
        refuse_values(
            frame,
            column < 0,
            f"column {label} of {name}",
            column,
            "negative counts not allowed",
            cure,
        )
    counts = np.column_stack(value.columns).astype(float)
    trials = counts.sum(axis=1)
    shares = counts / np.where(trials > 0, trials, 1)[:, None]
    return Response(shares, trials if weights is None else weights * trials, trials)


def _column_labels(variable: Variable) -> list[str]:
    labels = [label or str(j) for j, label in enumerate(variable.levels, 1)]
    return labels if len(set(labels)) == len(labels) else [str(j + 1) for j in range(len(labels))]


def _totals(block: Block) -> dict[float, float]:
    if block.y.ndim == 2:
        return dict(enumerate((block.prior @ block.y).tolist()))
    codes, values = pd.factorize(block.y)
    return dict(zip(values.tolist(), np.bincount(codes, block.prior).tolist(), strict=True))


@dataclass(frozen=True, eq=False)
class Categories:
    """Those that somebody is in."""

    labels: tuple[str, ...]
    values: Array  # of y, or its columns
    totals: Array

    @classmethod
    def of(cls, rows: ModelRows) -> Categories:
        variable, name = rows.info.design.variables[0], rows.info.design.terms.frame_names[0]
        totals = {value: total for value, total in sorted(rows.total(_totals).items()) if total > 0}
        if len(totals) > _MOST_CATEGORIES:
            raise GlmkitError(
                f"The response {name} has {len(totals):,} categories, and the most is "
                f"{_MOST_CATEGORIES}. If it is a measurement, band it with cut() or use lm()."
            )
        known = _column_labels(variable) if variable.kind == "nmatrix" else variable.levels
        labels = tuple(known[int(value)] if known else as_character(value) for value in totals)
        return cls(labels, np.array(list(totals), dtype=float), np.array(list(totals.values())))

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def people(self) -> Any:
        total = float(self.totals.sum())
        return round(total) if math.isclose(total, round(total), rel_tol=1e-12) else total

    def codes(self, block: Block) -> Array:
        """Each row's category. A row of a category that was left out has no weight."""
        return self.values.searchsorted(block.y).clip(max=len(self) - 1)

    def shares(self, block: Block) -> Array:
        """Categories by rows."""
        if block.y.ndim == 2:
            return block.y.T[self.values.astype(int)]
        return (self.values[:, None] == block.y).astype(float)
