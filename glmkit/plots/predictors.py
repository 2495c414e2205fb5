"""A model's variables, as the horizontal axis of a plot."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array
from glmkit.formulas.columns import as_value
from glmkit.formulas.values import as_factor, numbers
from glmkit.generics.effects.grid import is_coded
from glmkit.model.capabilities import HasFamily, Predicts
from glmkit.plots.canvas import label_levels

_ROUNDING = 1e-7  # a mean, beside the spread: what is left where centred data were rounded


@dataclass(frozen=True)
class Axis:
    """A variable on the rows that have weight: numbers, or the positions of its levels."""

    name: str
    column: pd.Series
    places: Array
    levels: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Predicts, name: Any, as_levels: bool = False) -> Axis:
        data = model.in_memory("A plot")
        rows = data.source_rows([str(name)])[data.block.prior > 0]
        if name not in rows:
            known = model.spec.source.columns or data.info.covariates
            raise GlmkitError(
                f"object {name!r} not found.{suggestion(str(name), known)} There are "
                f"{quoted(known, 12)}."
            )
        value = as_value(rows[name], name)
        if isinstance(value, np.ndarray) and not as_levels and not is_coded(model, name):
            return cls(name, rows[name], numbers(value))
        factor = as_factor(value)
        factor = factor.with_levels(factor.used_levels())
        return cls(name, rows[name], factor.ranks() - 1, factor.levels)

    def example(self, level: int) -> Any:
        return self.column.iloc[int(np.argmax(self.places == level))]

    def typical(self) -> Any:
        """The mean, or the commonest level."""
        known = self.places[~np.isnan(self.places)]
        if self.levels:
            return self.example(int(np.bincount(known.astype(int)).argmax()))
        is_centred = abs(known.mean()) < _ROUNDING * known.std()
        return 0.0 if is_centred else known.mean()

    def label(self, ax: Any) -> None:
        label_levels(ax, self.name, self.levels)
        if self.column.dtype.kind == "M" and not self.levels:
            ax.xaxis_date()  # matplotlib counts days from 1970 too
            ax.tick_params(axis="x", labelrotation=30)


def jitter(count: int, width: float) -> Array:
    return np.random.default_rng(0).uniform(-width, width, count)


def is_binary(model: HasFamily) -> bool:
    block = model.in_memory("A plot").block
    return model.family.models_proportion and not block.counted(block.y * (1 - block.y)).any()
