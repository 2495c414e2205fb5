"""A linear model."""

from __future__ import annotations

import numpy as np

from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.model.capabilities import PredictsResponses
from glmkit.model.model import Conventions
from glmkit.model.submodels import Changes
from glmkit.models.irls.likelihood import MaximumLikelihood
from glmkit.models.irls.printed import coefficient_lines, with_notes
from glmkit.models.irls.single_terms import misfit, test_columns

_LISTED_UP_TO = 5  # residual degrees of freedom


class Lm(MaximumLikelihood, PredictsResponses):
    """The result of `lm`. It prints as in R, has R's fields, and never changes.

    Examples
    --------
    >>> lm("Volume ~ Girth", datasets.load("trees")).rank
    2
    """

    title = "a linear model"
    conventions = Conventions(
        residuals="working",
        plotted_residuals="response",
        further_standardised=("sd.1", "predictive"),
        wald_test="F",
        cluster_type="HC1",
        objective="Variance",
        fit_label="Fitted values",
        residual_label="Residuals",
        standardised_label="Standardized residuals",
        half_normal=False,
        r_rank_tolerance=1e-7,
    )
    single_term_tests = ("none", "Chisq", "LRT", "F")

    def __repr__(self) -> str:
        return with_notes(self, f"\nCall:\n{self.call}\n\n{coefficient_lines(self)}\n")

    @property
    def exact_df(self) -> float:
        return self.df_residual

    @property
    def headline_residuals(self) -> PerRow | None:
        """With few degrees of freedom, R lists them all."""
        return self.row_residuals.pearson if self.df_residual > _LISTED_UP_TO else None

    def selection_criterion(self, k: float, scale: float = 0) -> tuple[float, float]:
        """n log(RSS / n) + k p, or Mallows's Cp at a known variance."""
        n = self.rows.count
        edf = n - self.df_residual
        lack_of_fit = self.deviance / scale - n if scale else n * np.log(self.deviance / n)
        return edf, float(lack_of_fit + k * edf)

    def change_columns(
        self, changes: Changes, test: str, k: float, scale: float
    ) -> dict[str, Array]:
        columns = {
            "Df": changes.df,
            "Sum of Sq": changes.gain(changes.deviances),
            "RSS": changes.deviances,
            "Cp" if scale else "AIC": misfit(self, changes, scale) + k * changes.ranks,
        }
        tests = test_columns(self, changes, test, scale)
        return columns | ({"Pr(>Chi)": tests["Pr(>Chi)"]} if "Pr(>Chi)" in tests else tests)
