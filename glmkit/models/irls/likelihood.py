"""What the kinds fitted by maximum likelihood have besides."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.data.rows import ModelRows
from glmkit.engine.block import Block
from glmkit.engine.fit import Fit
from glmkit.generics.comparison.likelihood import AIC
from glmkit.model.capabilities import Leverage, Likelihood, LogLik
from glmkit.model.submodels import Changes
from glmkit.models.irls.model import IrlsModel
from glmkit.models.irls.refits import IrlsRefitter
from glmkit.models.irls.score_test import score_between
from glmkit.models.irls.single_terms import misfit, test_columns


def _scores(fit: Fit, block: Block) -> Array:
    w = fit.working_weights(block)
    return np.where(w > 0, w * fit.working_residuals(block), 0)


@dataclass(eq=False, repr=False, kw_only=True)
class MaximumLikelihood(IrlsModel, Likelihood, Leverage):
    maximum: LogLik

    def log_likelihood(self) -> LogLik:
        return LogLik.of(self.maximum, self.maximum.df, self.maximum.nobs)

    @property
    def aic(self) -> float:
        """Akaike's criterion; NaN for a quasi-likelihood."""
        return AIC(self)

    def selection_criterion(self, k: float, scale: float = 0) -> tuple[float, float]:
        """As in R, rows of no weight count among the degrees of freedom."""
        edf = self.rows.count - self.df_residual
        return edf, self.aic + (k - 2) * edf

    @property
    def row_scores(self) -> PerRow:
        return partial(_scores, self.optimum)

    def refitter(self, wider: ModelRows | None = None, for_scores: bool = False) -> IrlsRefitter:
        return IrlsRefitter(self, wider, for_scores)

    def score_against(self, larger: Self) -> float:
        return score_between(self, larger)

    def change_columns(
        self, changes: Changes, test: str, k: float, scale: float
    ) -> dict[str, Array]:
        criterion = misfit(self, changes, scale) + k * changes.ranks
        criterion += self.selection_criterion(k)[1] - criterion[0]
        columns = {"Df": changes.df, "Deviance": changes.deviances}
        if not np.isnan(criterion).all():
            columns["AIC"] = criterion
        return columns | test_columns(self, changes, test, scale)
