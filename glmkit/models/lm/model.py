"""lm(): least squares, where t and F are exact."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base.calls import public
from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.data.rows import ModelRows
from glmkit.engine.fit import Fit
from glmkit.engine.problem import Control
from glmkit.engine.response_summary import ResponseSummary
from glmkit.families.catalog import gaussian
from glmkit.families.distributions import Normal
from glmkit.formulas.terms import Formula
from glmkit.model.capabilities import LogLik, PredictsResponses
from glmkit.model.model import Conventions
from glmkit.model.settings import NA_OMIT
from glmkit.model.specification import Fitter, Specification
from glmkit.model.submodels import Changes
from glmkit.models.irls.estimation import Setup
from glmkit.models.irls.likelihood import MaximumLikelihood
from glmkit.models.irls.notes import announce
from glmkit.models.irls.printed import coefficient_lines, with_notes
from glmkit.models.irls.single_terms import misfit, test_columns
from glmkit.models.irls.stored import read_fit, written_fit
from glmkit.storage.kinds import Kind, register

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


def _log_likelihood(rows: ModelRows, fit: Fit, response: ResponseSummary) -> LogLik:
    """Unlike glm, lm leaves rows of no weight out of its likelihood."""
    totals = response.totals
    if response.counted < rows.count:
        logs = rows.total(lambda block: np.log(block.counted(block.prior)).sum())
        totals = replace(totals, rows=response.counted, constant=-logs)
    return LogLik.of(Normal().log_likelihood(fit.deviance, totals), fit.rank + 1, response.counted)


def _fit(spec: Specification) -> Lm:
    setup = Setup.of(spec, gaussian(), Control())
    results = setup.maximum_likelihood()
    fit, response = results["optimum"], results["response"]
    model = Lm(
        **results,
        estimated_dispersion=setup.pearson_dispersion(fit, response),
        maximum=_log_likelihood(setup.rows, fit, response),
    )
    announce(model, setup.rows.warnings)
    return model


_LM = Fitter(
    "lm",
    (
        *("formula", "data", "subset", "weights", "na_action", "model", "x", "y", "singular_ok"),
        *("contrasts", "offset", "env"),
    ),
    _fit,
    for_groups="Use lmer(), with the same formula.",
)
register(Kind("lm", Lm, [_LM], written_fit, partial(read_fit, Lm)))


@public
def lm(
    formula: str | Formula,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    na_action: Any = NA_OMIT,
    contrasts: Mapping[str, Any] | None = None,
    offset: Any = None,
    env: Mapping[str, Any] | None = None,
    *,
    model: bool | None = None,
    x: bool | None = None,
    y: bool | None = None,
    singular_ok: bool | None = None,
) -> Lm:
    """Fit a linear model by least squares, with the reports that R's lm() gives.

    Parameters
    ----------
    formula, data, subset, weights, na_action, contrasts, offset, env
        As in `glm`.

    Examples
    --------
    >>> round(summary(lm("Volume ~ Girth + Height", data=datasets.load("trees"))).r_squared, 3)
    0.948
    """
    return _LM(locals())
