"""A model's rows, and the kind that is held in memory."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from typing import Any

import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.engine.block import typical_values
from glmkit.engine.passes import MemoryRows, Rows
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.frame import read_frame
from glmkit.formulas.syntax import Name, names_in
from glmkit.formulas.values import Columns, Factor, to_pandas
from glmkit.formulas.variables import Census
from glmkit.model.recipe import Recipe, RowResult
from glmkit.model.specification import Specification
from glmkit.printing.arrays import Matrix, Vector


class Sample:
    """The rows that a model uses, wherever they are kept."""

    recipe: Recipe
    rows: Rows
    omitted: int
    gaps: dict[str, int]
    warnings: list[str]  # about the response

    def per_row(self, result: RowResult) -> Any:
        raise NotImplementedError

    def in_memory(self, purpose: str) -> MemorySample:
        raise GlmkitError(
            f"{purpose} needs all rows in memory, and this model's are in Dask partitions. "
            "Refit on data.compute(), or on a sample such as data.sample(frac=0.01).compute()."
        )


def in_r_manner(result: Any) -> Any:
    """A plain Series or DataFrame as one that prints as in R."""
    return Vector(result, copy=False) if isinstance(result, pd.Series) else Matrix(result)


class MemorySample(Sample):
    rows: MemoryRows

    def __init__(self, spec: Specification, design_only: bool = False) -> None:
        request, state = spec.request(design_only), dict[Hashable, Any]()
        scope = Scope(spec.data, spec.outside, state)
        self.table = spec.data
        self.frame = read_frame(request, scope)
        census = Census.of(self.frame, scope.warnings)
        self.recipe = Recipe.of(spec, request, state, census, self.frame)
        self.block, self.warnings = self.recipe.block(self.frame)
        self.recipe.layout.centre = typical_values(self.block)
        self.rows = MemoryRows(self.block)
        self.omitted, self.gaps = census.omitted, census.gaps

    def per_row(self, result: RowResult) -> Any:
        return in_r_manner(result.of(self.frame, self.block))

    def in_memory(self, purpose: str) -> MemorySample:
        return self

    def model_frame(self) -> pd.DataFrame:
        """The evaluated variables. A matrix takes a column for each of its own."""
        columns: dict[str, Any] = {}
        for name, value in self.frame.values.items():
            if isinstance(value, Columns):
                several = len(value.columns) > 1
                for suffix, column in zip(value.names, value.columns, strict=True):
                    columns[f"{name}.{suffix or len(columns)}" if several else name] = column
            elif isinstance(value, Factor):
                columns[name] = to_pandas(value.with_levels(self.recipe.variables[name].levels))
            else:
                columns[name] = to_pandas(value)
        return pd.DataFrame(columns, index=self.frame.index.copy(), copy=True)

    def predictor_rows(self) -> pd.DataFrame:
        """The columns from which predictions for the rows used could be made again."""
        return self.source_rows(
            name for node in self.recipe.predictors.values() for name in names_in(node)
        )

    def source_rows(self, names: Iterable[str]) -> pd.DataFrame:
        """The named variables as they were given, where they have a value for each row."""
        columns, outside = {}, self.recipe.outside
        for name in names:
            if self.table is not None and name in self.table.names:
                value = self.table.column(name)
            elif name in outside and not isinstance(outside[name], dict | pd.DataFrame):
                value = Scope(self.table, outside, {}).variable(Name(name))
            else:
                continue
            if len(value) == len(self.frame.labels) and not isinstance(value, Columns):
                columns[name] = to_pandas(value[self.frame.positions])
        return pd.DataFrame(columns, index=self.frame.index)
