"""A model whose formula has a part for each equation, as in y ~ x | z."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.base.types import Array
from glmkit.data.rows import ModelRows
from glmkit.engine.block import Block
from glmkit.formulas.parts import Parts
from glmkit.formulas.terms import Formula
from glmkit.generics.comparison.intervals import confint, confint_default
from glmkit.generics.extractors import coef, vcov
from glmkit.generics.wald.covariance import coefficient_matrix
from glmkit.models.joint.model import JointModel
from glmkit.printing.arrays import Matrix, RList, Vector
from glmkit.printing.options import settings
from glmkit.printing.tables import coefficient_table, legend
from glmkit.rbase.tails import wald_columns


@dataclass(eq=False, repr=False, kw_only=True)
class InParts(JointModel):
    """Its coefficients are listed part by part, and its intervals are Wald's."""

    def part_of(self, table: Any, part: str) -> Any:
        """The rows of one part, under their own names, from a table with one for each parameter."""
        number = self.formula_parts.names.index(part)
        place, prefix = self.equations.places[number], self.formula_parts.prefixes[number]
        names = [name.removeprefix(prefix) for name in self.parameters.names[place]]
        return table.iloc[place].set_axis(names)

    def by_part(self, table: Any) -> RList:
        return RList({part: self.part_of(table, part) for part in self.formula_parts.names})

    def wald_tables(self) -> RList:
        columns = wald_columns(self.parameters.estimates, self.standard_errors(), np.inf)
        return self.by_part(Matrix(columns))

    @property
    def stated_formula(self) -> Formula:
        """R leaves a dot as it is."""
        return self.formula

    def mean(self, block: Block) -> Array:
        return self.quantity("response").single(block)

    # R's fields.

    @property
    def coefficients(self) -> Any:
        """The estimates of each part."""
        return self.by_part(super().coefficients)

    @property
    def loglik(self) -> float:
        """The log likelihood."""
        return -self.deviance / 2

    @property
    def y(self) -> Vector:
        """The response."""
        return self.per_row(lambda block: block.y, fill=None)

    @property
    def fitted_values(self) -> Vector:
        """The fitted means."""
        return self.per_row(self.mean, fill=None)

    @property
    def residuals(self) -> Vector:
        """The response residuals."""
        return self.per_row(self.residual_types()["response"], fill=None)


def names_by_part(parts: Parts, rows: ModelRows) -> list[str]:
    """Of all the coefficients."""
    pairs = zip(parts.prefixes, rows.info.designs, strict=True)
    return [prefix + name for prefix, design in pairs for name in design.names]


def starred_table(table: pd.DataFrame, digits: int) -> str:
    """One part's tests, with no legend."""
    columns = {name: values.tolist() for name, values in table.items()}
    return coefficient_table(list(table.index), columns, digits, stars="alone")


def legend_lines(tables: pd.DataFrame) -> list[str]:
    has_stars = settings.show_signif_stars and (tables["Pr(>|z|)"] < 0.1).any()
    return [legend()] if has_stars else []


def _chosen_part(fit: InParts, model: str) -> str:
    return checks.choice("model", model, ["full", *fit.formula_parts.names])


@method_of(coef, InParts)
def _coef(object: InParts, model: str = "full", complete: bool = True) -> Vector:
    estimates = Vector(object.parameters.estimates, list(object.parameters.names))
    part = _chosen_part(object, model)
    estimates = estimates if part == "full" else object.part_of(estimates, part)
    return estimates if complete else estimates.dropna()


@method_of(vcov, InParts)
def _vcov(object: InParts, model: str = "full") -> Matrix:
    whole = coefficient_matrix(object.parameters, object.covariance(), True)
    part = _chosen_part(object, model)
    return whole if part == "full" else object.part_of(object.part_of(whole, part).T, part)


@method_of(confint, InParts)
def _confint(model: InParts, parm: Any = None, level: float = 0.95, vcov: Any = None) -> Matrix:
    return confint_default(model, parm, level, vcov)
