"""pscl's summary, and the functions that a two-part model answers in its own way."""

from __future__ import annotations

import numpy as np
import pandas as pd

from glmkit.base.calls import method_of, shared_method
from glmkit.generics.summary import summary
from glmkit.logistic.goodness import pseudo_r2
from glmkit.models.joint.in_parts import legend_lines, starred_table
from glmkit.models.joint.r_squared import against_constants
from glmkit.models.wording import quartile_lines, with_note_lines
from glmkit.models.zeros.model import LOG_THETA, TwoPart
from glmkit.printing.arrays import Matrix
from glmkit.printing.numbers import format_c
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report
from glmkit.rbase.tails import wald_columns


class TwoPartSummary(Report):
    def __init__(self, model: TwoPart) -> None:
        self.call, self.loglik, self.theta = model.call, model.loglik, model.theta
        self.n, self.df_residual = model.n, model.df_residual
        self.coefficients = model.wald_tables()
        if model.log_theta is not None:
            row = wald_columns(np.array([model.log_theta]), np.array([model.SE_logtheta]), np.inf)
            self.coefficients["count"] = pd.concat(
                [self.coefficients["count"], Matrix(row, [LOG_THETA])]
            )
        self.residuals, self._quartiles = model.residuals_with_quartiles()
        self._headings = model.headings
        self._is_hurdle = model.is_hurdle
        self._notes = model.summary_notes()
        self._theta = None if model.log_theta is None else model.theta_text

    def to_frame(self) -> pd.DataFrame:
        return pd.concat({part: table.to_frame() for part, table in self.coefficients.items()})

    def _table_lines(self, digits: int) -> list[str]:
        lines: list[str] = []
        for heading, table in zip(self._headings, self.coefficients.values(), strict=True):
            gap = [] if lines and self._is_hurdle else [""]
            lines += [*gap, heading, starred_table(table, digits)]
        return lines + legend_lines(self.to_frame())

    def _text(self) -> str:
        digits = fewer_digits(3)
        lines = [
            f"\nCall:\n{self.call}\n",
            "Pearson residuals:",
            quartile_lines(self._quartiles, digits),
        ]
        lines += [*self._table_lines(digits), ""]
        if self._theta:
            lines.append(f"Theta{': count' if self._is_hurdle else ''} = {self._theta} ")
        lines.append(
            f"Log-likelihood: {format_c(self.loglik, digits)} on {self.n - self.df_residual} Df"
        )
        return with_note_lines(lines, self._notes)


@method_of(summary, TwoPart)
def _summary(model: TwoPart) -> TwoPartSummary:
    return TwoPartSummary(model)


shared_method(pseudo_r2, TwoPart, against_constants)
