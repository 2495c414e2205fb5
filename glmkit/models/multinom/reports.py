"""nnet's summary, and the tables that go by category."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.generics.broom import coefficient_frame, glance, tidy
from glmkit.generics.comparison.intervals import confint, wald_ends
from glmkit.generics.extractors import coef
from glmkit.generics.summary import summary
from glmkit.generics.wald.covariance import coefficient_matrix
from glmkit.model.parameters import positions_among
from glmkit.models.multinom.model import Multinom
from glmkit.models.wording import lower_triangle, with_note_lines
from glmkit.printing.arrays import Matrix, frame_text
from glmkit.printing.numbers import format_numbers, percent_labels
from glmkit.printing.options import settings
from glmkit.printing.reports import Report


class MultinomSummary(Report):
    def __init__(
        self, model: Multinom, digits: int | None, correlation: bool, Wald_ratios: bool
    ) -> None:
        self.call = model.call
        self.deviance = model.deviance
        self.AIC = model.AIC
        self.edf = model.edf
        self.coefficients = model.coefficients
        self.standard_errors = model.arranged(model.standard_errors())
        self.Wald_ratios = self.coefficients / self.standard_errors
        scaled = model.covariance_root() / model.standard_errors()[:, None]
        self.correlation = coefficient_matrix(model.parameters, scaled @ scaled.T, complete=True)
        self._digits, self._shows_ratios, self._shows_correlation = digits, Wald_ratios, correlation
        self._closing = model.closing_lines()
        self._notes = model.summary_notes()

    def to_frame(self) -> pd.DataFrame:
        columns = {"Values": self.coefficients, "Std. Err.": self.standard_errors}
        columns |= {"Value/SE": self.Wald_ratios} if self._shows_ratios else {}
        return pd.DataFrame({k: np.ravel(v) for k, v in columns.items()}, self.correlation.index)

    def _tables(self) -> dict[str, pd.DataFrame]:
        if self.coefficients.ndim == 1:
            return {"Coefficients": self.to_frame()}
        tables = {"Coefficients": self.coefficients, "Std. Errors": self.standard_errors}
        return tables | (
            {"Value/SE (Wald statistics)": self.Wald_ratios} if self._shows_ratios else {}
        )

    def _text(self) -> str:
        lines = [f"Call:\n{self.call}"]
        lines += [f"\n{k}:\n{frame_text(v, self._digits)}" for k, v in self._tables().items()]
        lines += self._closing
        if self._shows_correlation and len(self.correlation) > 1:
            cells = format_numbers(
                np.ravel(self.correlation).round(self._digits or settings.digits)
            )
            lines += [
                "\nCorrelation of Coefficients:",
                lower_triangle(list(self.correlation), cells),
            ]
        return with_note_lines(lines, self._notes)


@method_of(summary, Multinom)
def _summary(
    model: Multinom, correlation: bool = False, digits: int | None = None, Wald_ratios: bool = False
) -> MultinomSummary:
    digits = None if digits is None else checks.whole("digits", digits, 1)
    return MultinomSummary(model, digits, correlation, Wald_ratios)


@method_of(coef, Multinom)
def _coef(model: Multinom, complete: bool = True) -> Any:
    values = model.coefficients
    return values if complete else values.T.dropna(how="all").T


class ByCategory(Matrix):
    """A frame indexed by category and term, which prints as R's array."""

    @property
    def _constructor(self) -> type[ByCategory]:
        return ByCategory

    def __repr__(self) -> str:
        if self.index.nlevels != 2:
            return frame_text(self)
        labels = self.index.unique(0)
        return "\n".join(f", , {label}\n\n{frame_text(self.xs(label))}\n" for label in labels)


@method_of(confint, Multinom)
def _confint(model: Multinom, parm: Any = None, level: float = 0.95, vcov: Any = None) -> Matrix:
    names, labels = model.design.names, model.categories.labels[1:]
    chosen = positions_among(names, parm)
    places = [k * len(names) + j for k in range(len(labels)) for j in chosen]
    ends = wald_ends(model, places, level, vcov=vcov)
    shown = [names[j] for j in chosen]
    headings = percent_labels(checks.tail_areas(level))
    if len(labels) == 1:
        return Matrix(ends, shown, headings)
    return ByCategory(ends, pd.MultiIndex.from_product([labels, shown]), headings)


@method_of(tidy, Multinom)
def _tidy(
    model: Multinom,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    vcov: Any = None,
) -> pd.DataFrame:
    frame = coefficient_frame(model, conf_int, conf_level, exponentiate, vcov)
    names, labels = model.design.names, model.categories.labels[1:]
    frame["term"] = names * len(labels)
    frame.insert(0, "y.level", np.repeat(labels, len(names)))
    return frame


@method_of(glance, Multinom)
def _glance(model: Multinom) -> pd.DataFrame:
    return pd.DataFrame(
        [{"edf": model.edf, "deviance": model.deviance, "AIC": model.AIC, "nobs": model.nobs}]
    )
