"""MASS's summary and likelihood-ratio tests of negative binomial models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import warn
from glmkit.formulas.deparse import deparse
from glmkit.generics.comparison.anova import analyse
from glmkit.generics.summary import summarise
from glmkit.models.irls.deviance_table import chosen_test, falls, sequential_table
from glmkit.models.irls.summary import GlmSummary
from glmkit.models.negbin.model import NegBin
from glmkit.printing import grid
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import chi_squared_p

# MASS pads these two headings to set their columns apart.
_PADDED = {"2 x log-lik.": "   2 x log-lik.", "df": "   df"}


class _ThetaTable(AnovaTable):
    def __init__(self, heading: str, formulas: list[str], columns: dict[str, Any]) -> None:
        super().__init__(heading, [str(j + 1) for j in range(len(formulas))], columns)
        self._formulas = formulas

    def __getitem__(self, column: Any) -> Any:
        return super().__getitem__(column.strip() if isinstance(column, str) else column)

    def to_frame(self) -> pd.DataFrame:
        frame = super().to_frame()
        frame.insert(0, "Model", self._formulas)
        return frame

    def _body(self) -> str:
        cells = {"Model": self._formulas}
        for heading, values in self._columns.items():
            if heading == "df":
                cells["Test"] = ["", *(f"{j} vs {j + 1}" for j in range(1, len(values)))]
            cells[_PADDED.get(heading, heading)] = format_numbers(values, na="")
        return grid.matrix(self._rows, list(cells), list(cells.values()))


def _compared(models: Sequence[NegBin], test: str | None) -> AnovaTable:
    if test not in (None, "Chisq", "LRT"):
        warn("only Chi-squared LR tests are implemented")
    models = sorted(models, key=lambda model: -model.df_residual)
    residual_df = np.array([model.df_residual for model in models])
    twice = np.array([model.twologlik for model in models])
    df = falls(residual_df)
    statistic = np.append(np.nan, np.diff(twice))
    columns = {
        "theta": [model.theta for model in models],
        "Resid. df": residual_df,
        "2 x log-lik.": twice,
        "df": df,
        "LR stat.": statistic,
        # MASS takes one minus the lower tail, so it shows 0 for what is below 1e-16.
        "Pr(Chi)": 1 - (1 - chi_squared_p(np.maximum(statistic, 0), df)),
    }
    heading = (
        "Likelihood ratio tests of Negative Binomial Models\n\nResponse: "
        f"{models[0].terms.frame_names[0]}"
    )
    return _ThetaTable(heading, [deparse(model.terms.formula.right) for model in models], columns)


@analyse.register
def _anova(
    model: NegBin, others: Sequence[NegBin], test: Any, dispersion: float | None
) -> AnovaTable:
    test = chosen_test(model, test, dispersion)
    if others:
        return _compared([model, *others], test)
    warn("tests made without re-estimating 'theta'")
    return sequential_table(model, test, dispersion)


class NegBinSummary(GlmSummary):
    def __init__(self, model: NegBin, dispersion: float | None, correlation: bool) -> None:
        super().__init__(model, dispersion, correlation)
        self.theta, self.SE_theta, self.twologlik = model.theta, model.SE_theta, model.twologlik
        self._warning = model.theta_warning

    def _closing_lines(self) -> list[str]:
        error = self.SE_theta
        places = int(max(2 - np.floor(np.log10(error)), 0)) if 0 < error < np.inf else 0

        def shown(value: float, decimals: int = places) -> str:
            return format_number(round(value, decimals), nsmall=min(places, 20), na="NaN")

        lines = [f"\n              Theta:  {shown(self.theta)} "]
        lines.append(f"          Std. Err.:  {shown(error)} ")
        if self._warning:
            lines.append(f"Warning while fitting theta: {self._warning} ")
        return [*lines, f"\n 2 x log-likelihood:  {shown(self.twologlik, 3)} "]


summarise.register(NegBin, NegBinSummary)
