"""Likelihood-ratio tests of negative binomial models, each with its own theta."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import warn
from glmkit.formulas.deparse import deparse
from glmkit.inference.likelihood import logLik
from glmkit.inference.tails import chi_squared_p
from glmkit.model.model import Model
from glmkit.printing import layout
from glmkit.printing.numbers import format_numbers
from glmkit.printing.reports import Table

# MASS pads these two headings to set their columns apart.
_PADDED = {"2 x log-lik.": "   2 x log-lik.", "df": "   df"}


class _ThetaTable(Table):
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
        return layout.matrix(self._rows, list(cells), list(cells.values()))


def compare_negative_binomials(models: Sequence[Model], test: str | None) -> Table:
    if test not in (None, "Chisq", "LRT"):
        warn("only Chi-squared LR tests are implemented")
    models = sorted(models, key=lambda model: -model.df_residual)
    residual_df = np.array([model.df_residual for model in models])
    twice = np.array([2 * logLik(model) for model in models])
    df, statistic = np.append(np.nan, -np.diff(residual_df)), np.append(np.nan, np.diff(twice))
    columns = {
        "theta": [shape.theta for model in models if (shape := model.estimate.shape)],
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
