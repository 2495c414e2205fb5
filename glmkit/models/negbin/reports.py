"""MASS's summary and likelihood-ratio tests of negative binomial models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glmkit.base.calls import shared_method, warn
from glmkit.base.errors import GlmkitError
from glmkit.generics.comparison.anova import analysis, anova, falls
from glmkit.generics.summary import summary
from glmkit.models.irls.deviance_table import chosen_test, sequential_table
from glmkit.models.irls.summary import GlmSummary, summarised
from glmkit.models.negbin.model import INFINITE_THETA, NegBin
from glmkit.models.wording import ModelsTable
from glmkit.printing.numbers import format_number
from glmkit.printing.reports import AnovaTable


def _compared(models: Sequence[NegBin], test: str | None) -> AnovaTable:
    if test not in (None, "Chisq", "LRT"):
        warn("only Chi-squared LR tests are implemented")
    models = sorted(models, key=lambda model: -model.df_residual)
    residual_df = np.array([model.df_residual for model in models])
    twice = np.array([model.twologlik for model in models])
    columns = {
        "theta": [model.theta for model in models],
        "Resid. df": residual_df,
        "   2 x log-lik.": twice,
        "   df": falls(residual_df),
        "LR stat.": -falls(twice),
    }
    return ModelsTable("Likelihood ratio tests of Negative Binomial Models", models, columns)


def _anova(
    model: NegBin, others: Sequence[NegBin], test: Any, dispersion: float | None
) -> AnovaTable:
    test = chosen_test(model, test, dispersion)
    if others and dispersion is not None:
        raise GlmkitError("Likelihood-ratio tests have no use for 'dispersion'. Leave it out.")
    if others:
        return _compared([model, *others], test)
    warn("tests made without re-estimating 'theta'")
    return sequential_table(model, test, dispersion)


class NegBinSummary(GlmSummary):
    def __init__(self, model: NegBin, dispersion: float | None, correlation: bool) -> None:
        super().__init__(model, dispersion, correlation)
        self.theta, self.SE_theta, self.twologlik = model.theta, model.SE_theta, model.twologlik
        self._warning = model.theta_warning
        self._notes += [INFINITE_THETA] if model.theta_is_infinite else []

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


shared_method(summary, NegBin, summarised, NegBinSummary)
shared_method(anova, NegBin, analysis, _anova)
