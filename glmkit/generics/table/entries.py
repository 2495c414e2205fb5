"""One model's part in a table: the rows that are shown, their numbers, and their tests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.errors import GlmkitError
from glmkit.generics.broom import coefficient_frame
from glmkit.generics.comparison.intervals import best_ends, wald_ends
from glmkit.generics.table.cells import Style
from glmkit.generics.terms_shown import THRESHOLDS, ShownRow
from glmkit.generics.wald.chosen import chosen_covariance, in_force, made_covariance
from glmkit.generics.wald.statistic import wald_statistic
from glmkit.model.capabilities import Profiles, can_profile
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model
from glmkit.rbase.tails import chi_squared_p, f_p

_SCALED = ["estimate", "conf.low", "conf.high"]
TEST_COLUMNS = ["model", "term", "df", "statistic", "p.value"]


@dataclass(frozen=True)
class Entry:
    name: str
    model: Model
    vcov: Any  # as it was given
    rows: Sequence[ShownRow]
    style: Style

    @cached_property
    def covariance(self) -> Any:
        return made_covariance(self.model, in_force(self.model, self.vcov))

    @property
    def is_profiled(self) -> bool:
        return self.vcov is None and can_profile(self.model)

    @cached_property
    def headings(self) -> dict[int, str]:
        """Of the equations that have rows. Each gets a column."""
        labels = self.model.equation_labels if isinstance(self.model, FromFormula) else []
        used = sorted({row.equation for row in self.rows} - {THRESHOLDS}) or [0]
        if used == [0] and (len(labels) < 2 or labels[-1].is_in_foot):
            return {0: ""}
        return {j: labels[j].heading or "mean" for j in used}

    def is_ratio(self, row: ShownRow) -> bool:
        """A threshold is no log of a ratio, and nor is a dispersion's coefficient."""
        if row.equation > 0 and isinstance(self.model, FromFormula):
            return self.style.exponentiate and bool(self.model.equation_labels[row.equation].link)
        return self.style.exponentiate and row.equation != THRESHOLDS

    def _ends(self, places: list[int]) -> np.ndarray:
        model, level = self.model, self.style.level
        checks.tail_areas(level, "conf_level")
        ends = wald_ends(model, places, level, model.exact_df, self.covariance)
        if self.is_profiled and isinstance(model, Profiles):
            own = [j for j, place in enumerate(places) if model.is_profiled(place)]
            ends[own] = best_ends(model, [places[j] for j in own], level)
        return ends

    @cached_property
    def numbers(self) -> pd.DataFrame:
        """A row for each of `rows`."""
        estimated = [j for j, row in enumerate(self.rows) if row.place >= 0]
        places = [self.rows[j].place for j in estimated]
        table = coefficient_frame(self.model, False, self.style.level, False, self.covariance)
        table = table.iloc[places].set_axis(estimated)
        table[["conf.low", "conf.high"]] = self._ends(places)
        table = table.reindex(range(len(self.rows)))
        table["term"] = [row.name for row in self.rows]
        table["reference"] = np.array([row.is_reference for row in self.rows], dtype=bool)
        table.loc[table["reference"], "estimate"] = 0.0
        is_ratio = np.array([self.is_ratio(row) for row in self.rows], dtype=bool)
        table.loc[is_ratio, _SCALED] = np.exp(table.loc[is_ratio, _SCALED])
        return table.assign(model=self.name)[["model", *table.columns]]

    def coefficients(self) -> pd.DataFrame:
        """A smooth has only its test."""
        return self.numbers.loc[[row.is_reference or row.place >= 0 for row in self.rows]]

    def _test(self, places: list[int]) -> tuple[int, float, float]:
        """As linearHypothesis() tests some coefficients, less any that are aliased."""
        model = self.model
        places = [place for place in places if place not in model.parameters.aliased]
        df, rows = len(places), np.eye(len(model.parameters))[places]
        try:
            wald = wald_statistic(model, rows, 0.0, chosen_covariance(model, self.covariance))
        except GlmkitError:  # an estimate is infinite, or there are too few clusters
            wald = np.nan
        if df and model.conventions.wald_test == "F":
            return df, wald / df, float(f_p(wald / df, df, model.df_residual))
        return df, wald, float(chi_squared_p(wald, df)) if df else np.nan

    @cached_property
    def tests(self) -> dict[tuple[int, str], tuple[float, float, float]]:
        """Of each spline, polynomial or smooth, by its equation and term."""
        places: dict[tuple[int, str], list[int]] = {}
        for row in self.rows:
            if row.is_basis:
                places.setdefault((row.equation, row.term), []).append(row.place)
        smooths = self.model.smooth_terms() if isinstance(self.model, FromFormula) else []
        given = {smooth.label: smooth.test for smooth in smooths}
        return {key: given.get(key[1]) or self._test(own) for key, own in places.items()}

    def test_rows(self) -> list[tuple[Any, ...]]:
        labels = self.model.equation_labels if isinstance(self.model, FromFormula) else []
        return [
            (self.name, labels[equation].prefix + term, *test)
            for (equation, term), test in self.tests.items()
        ]

    def cells(self) -> list[str]:
        """One for each of `rows`. A spline's all show its test."""
        pairs = zip(self.rows, self.numbers.to_dict("records"), strict=True)
        return [
            self.style.test_cell(self.tests[row.equation, row.term][-1])
            if row.is_basis
            else self.style.cell(numbers)
            for row, numbers in pairs
        ]
