"""A model that was fitted to a formula, and so has rows, terms and a call."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory, in_memory
from glmkit.data.reading import read_rows
from glmkit.data.results import PerRow, RowResult
from glmkit.data.rows import ModelRows, Totals
from glmkit.engine.block import Block
from glmkit.formulas.design import Design
from glmkit.formulas.parts import UNCHANGED, Parts, joined
from glmkit.formulas.table import DataTable
from glmkit.formulas.terms import Formula, Terms, change_of, updated
from glmkit.model.call import ModelCall
from glmkit.model.caveats import FRACTIONAL_WEIGHTS, KeptCovariance, rows_left_out
from glmkit.model.model import Model
from glmkit.model.specification import Specification
from glmkit.printing.arrays import ClassedVector, Matrix, Vector


class EquationLabel(NamedTuple):
    """How the coefficients of one equation are shown."""

    heading: str = ""
    prefix: str = ""  # of their names
    part: int = 0  # of the formula
    link: str = ""  # which says whether they are logs of odds ratios, or of ratios
    odds: str = ""  # which odds, where the response does not say
    is_in_foot: bool = False  # whether a table gives it as one of the model's `counts`


class TestedSmooth(NamedTuple):
    label: str
    variables: Sequence[str]  # the data's columns
    test: tuple[float, float, float]  # its degrees of freedom, statistic and p-value


@dataclass(eq=False, repr=False, kw_only=True)
class FromFormula(Model):
    supplies = "a formula and its rows"
    formula_parts: ClassVar[Parts] = Parts()

    spec: Specification
    rows: ModelRows
    path: Matrix | None = None  # the moves by which step() chose this model
    robust: KeptCovariance | None = None  # from robcov()

    def fit_notes(self) -> list[str]:
        return [*super().fit_notes(), *rows_left_out(self.rows.left_out.count)]

    @property
    def weights_are_counts(self) -> bool:
        """Whether a weight says how often its row occurs, and robcov() could free it of that."""
        return False

    @cached_property
    def totals(self) -> Totals | None:
        return self.rows.totals()

    @property
    def has_fractional_counts(self) -> bool:
        return bool(self.weights_are_counts and self.totals and self.totals.fractional_weights)

    def covariance_notes(self) -> list[str]:
        is_misled = not self.robust and self.has_fractional_counts
        return [FRACTIONAL_WEIGHTS] if is_misled else super().covariance_notes()

    def counts(self) -> dict[str, float]:
        return (
            {"nobs": self.totals.rows}
            if self.totals and self.has_fractional_counts
            else super().counts()
        )

    @property
    def design(self) -> Design:
        return self.rows.info.design

    @property
    def terms(self) -> Terms:
        return self.design.terms

    @property
    def designs(self) -> tuple[Design, ...]:
        """One for each part of the formula, whether or not it was written."""
        return self.rows.info.designs[: len(self.formula_parts)]

    @property
    def parts(self) -> tuple[Terms, ...]:
        """The terms of each part that was written."""
        return tuple(design.terms for design in self.designs[: len(self.formula.split())])

    @property
    def tested_parts(self) -> tuple[Terms, ...]:
        return self.parts if self.formula_parts.are_alike else self.parts[:1]

    @property
    def equation_labels(self) -> list[EquationLabel]:
        return [EquationLabel()]

    def smooth_terms(self) -> list[TestedSmooth]:
        """Those that are penalised, and so have a test in place of coefficients."""
        return []

    @property
    def term_labels(self) -> list[str]:
        """Terms are numbered through the parts, as these are."""
        if len(self.parts) == 1:
            return self.terms.labels
        pairs = zip(self.formula_parts.prefixes, self.parts, strict=False)
        return [prefix + label for prefix, terms in pairs for label in terms.labels]

    @property
    def term_of_column(self) -> Array:
        """Each column's term, from 1, through all the designs."""
        return terms_of_columns(self.designs, len(self.parts))

    @property
    def full_formula(self) -> Formula:
        """The formula with any dot filled in."""
        return joined([terms.formula for terms in self.parts])

    @property
    def stated_formula(self) -> Formula:
        """What R's formula() gives, and so what the headings of its tests show."""
        return self.full_formula

    def edited(self, change: Formula) -> Formula:
        """The formula that update() makes."""
        self.spec.fitter.refuse_random_terms(change)
        if len(self.formula_parts) > 1:
            return self.formula_parts.edited(self.parts, change)
        return updated(self.full_formula, change).simplified()

    def without(self, term: int) -> Formula:
        """The formula less one term."""
        changes = []
        for terms in self.parts:
            is_here = 0 <= term < len(terms.terms)
            changes.append(change_of("-", [terms.node(term)]) if is_here else UNCHANGED)
            term -= len(terms.terms)
        return self.edited(joined(changes))

    @property
    def unfixed_rows(self) -> Callable[[Block], Array] | None:
        """Marks the new rows whose predictions aliasing leaves arbitrary, if it can leave any."""
        aliasing = self.parameters.aliasing
        return aliasing.move_rows if aliasing else None

    def in_memory(self, purpose: str) -> RowsInMemory:
        return in_memory(self.rows, purpose)

    def per_row(
        self,
        per_row: PerRow,
        columns: Sequence[str] | None = None,
        fill: float | None = np.nan,
        weighted_only: bool = False,
    ) -> Any:
        """A result for each row, padded with `fill` under na_exclude."""
        return self.rows.per_row(RowResult(per_row, columns, fill, weighted_only))

    @property
    def headline_residuals(self) -> PerRow | None:
        """Those whose quartiles head the summary, if any do."""
        return None

    def residuals_with_quartiles(self) -> tuple[Vector | None, Array | None]:
        """Where the rows are not in memory there are no residuals, and only stored quartiles."""
        if self.headline_residuals is None or not isinstance(self.rows, RowsInMemory):
            return None, self.rows.digest.residual_quartiles
        residuals = self.per_row(self.headline_residuals, fill=None)
        return residuals, np.quantile(residuals.to_numpy(), np.linspace(0, 1, 5))

    def resumed(self) -> dict[str, Any]:
        """Arguments by which a later fit starts from what this one found."""
        return {}

    def _respecified(self, formula: Formula) -> Specification:
        self.rows.verify()
        spec = self.spec.with_formula(formula)
        return replace(spec, source=replace(spec.source, learned=self.rows.info.learned))

    def rows_for(self, formula: Formula) -> ModelRows:
        """The rows and design that other terms would have."""
        return read_rows(self._respecified(formula).source, self.rows.info.read_response)

    def refit(self, formula: Formula, same_rows: bool = False) -> Self:
        """The same kind of fit on other terms, from this model's snapshot of the data."""
        spec = self._respecified(formula)
        quiet = {"trace": False, "start": None}
        spec = replace(spec, settings={**spec.settings, **quiet, **self.resumed()})
        if same_rows:  # a variable that is merely read still costs its incomplete rows
            read = {f"({name})": node for name, node in self.rows.info.request.variables.items()}
            spec = replace(spec, source=replace(spec.source, extras=read | {**spec.source.extras}))
        fit = spec.fitter.fit(spec)
        return self.robust.for_refit(fit) if self.robust else fit

    def pickled_fields(self) -> dict[str, Any]:
        rows = self.rows.fitted_only()
        spec = replace(self.spec, source=rows.source, origin=None)
        return super().pickled_fields() | {"rows": rows, "spec": spec}

    # R's fields.

    @property
    def formula(self) -> Formula:
        """The formula as it was given."""
        return self.spec.source.formula

    @property
    def call(self) -> ModelCall:
        """The call, in R's spelling."""
        return self.spec.call

    @property
    def data(self) -> Any:
        """The table as it was at the fit, or None."""
        table = self.spec.source.table
        if not isinstance(table, DataTable):
            self.rows.verify()
            return None if table is None else table.copy()
        table.verify(everything=True)
        if table.matrices:
            return copy.deepcopy({**table.frame, **table.matrices})
        return table.frame.copy()

    @property
    def xlevels(self) -> dict[str, list[str]]:
        """The levels of each factor among the predictors."""
        pairs = list(zip(self.terms.frame_names, self.design.variables, strict=True))[1:]
        return {name: list(v.levels) for name, v in pairs if v.kind == "factor"}

    @property
    def contrasts(self) -> dict[str, Any]:
        """The coding of each factor: its name, or its matrix."""
        return codings_of(self.design)

    @property
    def model(self) -> pd.DataFrame:
        """The model frame."""
        return self.in_memory("The model frame").model_frame()

    @property
    def na_action(self) -> Vector | None:
        """The positions, from 1, of the incomplete rows under their labels, or None."""
        if not self.rows.left_out.count:
            return None
        frame = self.in_memory("The list of incomplete rows").frame
        if frame.complete is None:
            raise GlmkitError("A stored model keeps no trace of the rows that it left out.")
        places = np.flatnonzero(~frame.complete)
        labels = frame.labels[places if frame.chosen is None else frame.chosen[places]]
        omitted = ClassedVector(places + 1, labels)
        omitted.attrs["class"] = self.spec.source.na_action.removeprefix("na.")
        return omitted

    @property
    def steps(self) -> Matrix:
        """The moves that `step` made: R's `$anova`."""
        if self.path is None:
            raise AttributeError("steps")
        return self.path.copy()


def terms_of_columns(designs: Sequence[Design], written: int) -> Array:
    """A part that was not `written` has the first one's terms, or none."""
    found, before = [], 0
    for part, design in enumerate(designs):
        found.append(design.assign + before * (part < written) * (design.assign > 0))
        before += len(design.terms.terms)
    return np.concatenate(found)


def codings_of(design: Design) -> dict[str, Any]:
    return {
        name: v.coding.title or Matrix(v.coding.dense, list(v.levels), list(v.coding.suffixes))
        for name, v in zip(design.terms.frame_names, design.variables, strict=True)
        if v.coding
    }
