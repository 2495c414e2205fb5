"""betareg's summary, and the functions that a beta regression answers in its own way."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.data.results import PerRow
from glmkit.generics.broom import closing_measures, coefficient_frame, glance, tidy
from glmkit.generics.checks.influence import cooks_distance, hatvalues
from glmkit.generics.checks.residuals import residuals
from glmkit.generics.summary import summary
from glmkit.models.betareg.model import PARTS, BetaReg
from glmkit.models.joint.in_parts import legend_lines, starred_table
from glmkit.models.wording import quartile_lines, with_note_lines
from glmkit.printing.arrays import Vector
from glmkit.printing.numbers import format_c
from glmkit.printing.options import fewer_digits, settings
from glmkit.printing.reports import Report

_RESIDUAL_NAMES = {
    "quantile": "Quantile residuals",
    "response": "Raw response residuals",
    "pearson": "Pearson residuals",
    "deviance": "Deviance residuals",
    "sweighted2": "Standardized weighted residuals 2",
}


@method_of(residuals, BetaReg)
def _residuals(model: BetaReg, type: str | None = None) -> Vector:
    kind = checks.choice("type", type or model.conventions.residuals, list(_RESIDUAL_NAMES))
    return model.per_row(_residuals_of(model, kind))


def _residuals_of(model: BetaReg, kind: str) -> PerRow:
    return model.leverages.standardised if kind == "sweighted2" else model.residual_types()[kind]


@method_of(hatvalues, BetaReg)
def _hatvalues(model: BetaReg) -> Vector:
    return model.per_row(model.leverages.hat, fill=0)


@method_of(cooks_distance, BetaReg)
def _cooks_distance(model: BetaReg) -> Vector:
    return model.per_row(model.leverages.cook)


class BetaRegSummary(Report):
    def __init__(self, model: BetaReg, kind: str) -> None:
        self.call = model.call
        self.coefficients = model.wald_tables()
        self.loglik = model.loglik
        self.pseudo_r_squared = model.pseudo_r_squared
        self.nobs = model.nobs
        self.df_residual = model.df_residual
        self.residuals_type = kind
        if kind == model.conventions.residuals:
            self.residuals, self._quartiles = model.residuals_with_quartiles()
        else:
            model.in_memory(f'summary(type="{kind}")')
            self.residuals = model.per_row(_residuals_of(model, kind), fill=None)
            self._quartiles = np.nanquantile(self.residuals.to_numpy(), np.linspace(0, 1, 5))
        self._headings = model.headings
        self._notes = model.summary_notes()

    def to_frame(self) -> pd.DataFrame:
        return pd.concat({part: table.to_frame() for part, table in self.coefficients.items()})

    def _text(self) -> str:
        digits = fewer_digits(3)
        quartiles = None if self._quartiles is None else self._quartiles.round(digits)
        lines = [f"\nCall:\n{self.call}\n", f"{_RESIDUAL_NAMES[self.residuals_type]}:"]
        lines.append(quartile_lines(quartiles, settings.digits))
        for heading, table in zip(self._headings, self.coefficients.values(), strict=True):
            lines += ["", heading, *([starred_table(table, digits)] if len(table) else [])]
        lines += legend_lines(self.to_frame())
        df = self.nobs - self.df_residual
        lines += ["", "Type of estimator: ML (maximum likelihood)"]
        lines.append(f"Log-likelihood: {format_c(self.loglik, digits)} on {df} Df")
        if not np.isnan(self.pseudo_r_squared):
            lines.append(f"Pseudo R-squared: {format_c(self.pseudo_r_squared, digits)}")
        return with_note_lines(lines, self._notes)


@method_of(summary, BetaReg)
def _summary(model: BetaReg, type: str = "quantile") -> BetaRegSummary:
    return BetaRegSummary(model, checks.choice("type", type, list(_RESIDUAL_NAMES)))


@method_of(tidy, BetaReg)
def _tidy(
    model: BetaReg,
    conf_int: bool = False,
    conf_level: float = 0.95,
    exponentiate: bool = False,
    vcov: Any = None,
) -> pd.DataFrame:
    frame = coefficient_frame(model, conf_int, conf_level, exponentiate, vcov)
    frame["term"] = [name for part in model.coefficients.values() for name in part.index]
    frame.insert(0, "component", np.array(PARTS.names)[model.parameters.equations])
    return frame


@method_of(glance, BetaReg)
def _glance(model: BetaReg) -> pd.DataFrame:
    opening = {"pseudo.r.squared": model.pseudo_r_squared, "df.null": model.df_null}
    return pd.DataFrame([opening | closing_measures(model, None)])
