"""MASS's summary of a cumulative link model, and broom's tables."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.generics.broom import closing_measures, coefficient_frame, glance, tidy
from glmkit.generics.extractors import coef
from glmkit.generics.summary import summary
from glmkit.generics.wald.covariance import coefficient_matrix
from glmkit.models.polr.model import Polr
from glmkit.models.wording import lower_triangle, with_note_lines
from glmkit.printing import grid
from glmkit.printing.arrays import Matrix, Vector, frame_text
from glmkit.printing.numbers import format_numbers
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report


class PolrSummary(Report):
    def __init__(self, model: Polr, digits: int | None, correlation: bool) -> None:
        self.call = model.call
        self.deviance = model.deviance
        self.edf = model.edf
        self.zeta = model.zeta
        parameters, errors = model.parameters, model.standard_errors()
        columns = {
            "Value": parameters.estimates,
            "Std. Error": errors,
            "t value": parameters.estimates / errors,
        }
        self.coefficients = Matrix(columns, list(parameters.names)).iloc[parameters.kept]
        scaled = model.covariance_root() / errors[:, None]
        self.correlation = coefficient_matrix(parameters, scaled @ scaled.T, complete=False)
        self._digits, self._shows_correlation = digits, correlation
        self._closing = model.closing_lines()
        self._notes = model.summary_notes()

    def to_frame(self) -> pd.DataFrame:
        return self.coefficients.to_frame()

    def _text(self) -> str:
        digits = self._digits or fewer_digits(3)
        table, count = self.coefficients, len(self.zeta)
        slopes = f"Coefficients:\n{frame_text(table.iloc[:-count], digits)}"
        # R formats the whole table as one, and then prints the thresholds' rows of it.
        cells = np.reshape(format_numbers(np.ravel(table).round(digits)), table.shape)[-count:]
        thresholds = grid.matrix(list(self.zeta.index), list(table), cells.T.tolist(), right=False)
        lines = [f"Call:\n{self.call}\n", slopes if len(table) > count else "No coefficients"]
        lines += ["\nIntercepts:", thresholds, *self._closing]
        if self._shows_correlation:
            shown = format_numbers(np.ravel(self.correlation).round(digits))
            lines += [
                "\nCorrelation of Coefficients:",
                lower_triangle(list(self.correlation), shown),
            ]
        return with_note_lines(lines, self._notes)


@method_of(summary, Polr)
def _summary(model: Polr, digits: int | None = None, correlation: bool = False) -> PolrSummary:
    return PolrSummary(
        model, None if digits is None else checks.whole("digits", digits, 1), correlation
    )


@method_of(coef, Polr)
def _coef(model: Polr, complete: bool = True) -> Vector:
    return model.coefficients


@method_of(tidy, Polr)
def _tidy(
    model: Polr,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    vcov: Any = None,
) -> pd.DataFrame:
    frame = coefficient_frame(model, conf_int, conf_level, exponentiate, vcov).drop(
        columns="p.value"
    )
    frame["coef.type"] = np.where(model.parameters.columns < 0, "scale", "coefficient")
    return frame.iloc[model.parameters.kept].reset_index(drop=True)


@method_of(glance, Polr)
def _glance(model: Polr) -> pd.DataFrame:
    return pd.DataFrame([{"edf": model.edf} | closing_measures(model, model.deviance)])
