"""A model's variables, as the horizontal axis of a plot."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array
from glmkit.formulas.columns import as_value
from glmkit.formulas.syntax import names_in
from glmkit.formulas.values import as_factor, numbers
from glmkit.model.capabilities import HasFamily
from glmkit.plots.canvas import NO_TEX, plain


@dataclass(frozen=True)
class Axis:
    """A variable on the rows that have weight: numbers, or the positions of its levels."""

    name: str
    column: pd.Series
    places: Array
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: HasFamily, name: Any, as_levels: bool = False) -> Axis:
        data = model.in_memory("A plot")
        rows = data.source_rows([str(name)])[data.block.prior > 0]
        if name not in rows:
            known = model.spec.source.columns or data.info.covariates
            raise GlmkitError(
                f"object {name!r} not found.{suggestion(str(name), known)} There are "
                f"{quoted(known, 12)}."
            )
        value = as_value(rows[name], name)
        if isinstance(value, np.ndarray) and not as_levels and not _is_coded(model, name):
            return cls(name, rows[name], numbers(value))
        factor = as_factor(value)
        factor = factor.with_levels(factor.used_levels())
        return cls(name, rows[name], factor.ranks() - 1, factor.levels)

    def example(self, level: int) -> Any:
        return self.column.iloc[int(np.argmax(self.places == level))]

    def typical(self) -> Any:
        """The mean, or the commonest level."""
        known = self.places[~np.isnan(self.places)]
        return (
            self.example(int(np.bincount(known.astype(int)).argmax()))
            if self.levels
            else known.mean()
        )

    def label(self, ax: Any) -> None:
        ax.set_xlabel(plain(self.name))
        if self.levels:
            every = -(-len(self.levels) // 30)
            crowded = sum(map(len, self.levels)) > 40
            slant = {"rotation": 45, "ha": "right"} if crowded else {}
            ax.set_xticks(
                range(0, len(self.levels), every),
                [plain(level) for level in self.levels[::every]],
                **slant,
                **NO_TEX,
            )
            ax.set_xlim(-0.5, len(self.levels) - 0.5)


def _is_coded(model: HasFamily, name: str) -> bool:
    """Whether the model takes a numeric column's values as levels, as in factor(k)."""
    makers = ("factor", "as.factor", "ordered", "as.character", "relevel", "C", "interaction")
    nodes = model.rows.info.predictors.values()
    return any(getattr(node, "function", "") in makers and name in names_in(node) for node in nodes)


def jitter(count: int, width: float) -> Array:
    return np.random.default_rng(0).uniform(-width, width, count)


def is_binary(model: HasFamily) -> bool:
    block = model.in_memory("A plot").block
    return model.family.models_proportion and not block.counted(block.y * (1 - block.y)).any()
