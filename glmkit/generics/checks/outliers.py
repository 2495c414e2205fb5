"""car's tests of curvature and of outliers (Fox and Weisberg 2019, chapter 8)."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public, unwarned
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.syntax import Name, total
from glmkit.formulas.terms import Formula
from glmkit.generics.checks.influence import rstudent
from glmkit.model.capabilities import Leverage, Likelihood, PredictsResponses, Submodels
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Vector, frame_text
from glmkit.printing.numbers import format_number, signif
from glmkit.printing.reports import Report
from glmkit.rbase.tails import chi_squared_p, two_sided_p

_SQUARE = "(square)"


def curvature_test(model: Submodels, values: Array, is_fit: bool = False) -> tuple[float, float]:
    """Add the square of these values: its t in a linear model, else the likelihood ratio."""
    rows = model.in_memory("residualPlots()")
    column = np.full(len(rows.frame.labels), np.nan)
    column[rows.frame.positions] = (values - values.mean() * model.terms.intercept) ** 2
    source = replace(model.spec.source, outside={**model.spec.source.outside, _SQUARE: column})
    formula = model.terms.formula
    with unwarned():
        larger = replace(model, spec=replace(model.spec, source=source)).refit(
            Formula(formula.response, total([formula.right, Name(_SQUARE)]))
        )
    if larger.rank == model.rank:
        return 0.0, 1.0
    if isinstance(model, PredictsResponses):
        (j,) = larger.parameters.positions(f"`{_SQUARE}`")
        t = larger.parameters.estimates[j] / larger.standard_errors()[j]
        return t, float(two_sided_p(t, np.inf if is_fit else larger.df_residual))
    if model.robust:  # Wald's chi-squared
        (j,) = larger.parameters.positions(f"`{_SQUARE}`")
        wald = (larger.parameters.estimates[j] / larger.standard_errors()[j]) ** 2
        return wald, float(chi_squared_p(wald, 1))
    if isinstance(model, Likelihood) and model.holds_nuisance:
        fall = 2 * (
            require(larger, Likelihood, "This test").log_likelihood() - model.log_likelihood()
        )
    else:
        fall = (model.deviance - larger.deviance) / larger.dispersion()
    return max(fall, 0), float(chi_squared_p(max(fall, 0), 1))


@dataclass(frozen=True, repr=False, eq=False)
class Outliers(Report):
    rstudent: Vector
    p: Vector
    bonf_p: Vector
    signif: bool
    cutoff: float

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"rstudent": self.rstudent, "unadjusted p-value": self.p, "Bonferroni p": self.bonf_p}
        )

    def _text(self) -> str:
        table = self.to_frame()
        table.iloc[:, 1:] = table.iloc[:, 1:].map(lambda p: signif(p, 5))
        none = f"No Studentized residuals with Bonferroni p < {format_number(self.cutoff)}\n"
        none += "Largest |rstudent|:\n"
        return none * (not self.signif) + frame_text(table)


@public
def outlierTest(model: Model, cutoff: float = 0.05, n_max: int = 10) -> Outliers:
    """Bonferroni's test of the largest studentized residuals.

    Parameters
    ----------
    model : Model
    cutoff : float
    n_max : int
        The most rows to list.

    Examples
    --------
    >>> list(outlierTest(lm("Volume ~ Girth + Height", datasets.load("trees"))).rstudent.index)
    [31]
    """
    model = require(model, Leverage, "outlierTest()")
    model.in_memory("outlierTest()")
    sizes = rstudent(model).dropna()
    if sizes.empty:
        raise GlmkitError("The model fits every row exactly, so it has no studentized residuals.")
    ranked = sizes.iloc[np.argsort(-np.abs(sizes.to_numpy()), kind="stable")]
    df = model.df_residual if model.conventions.outliers_by_t else model.exact_df
    p = Vector(two_sided_p(ranked.to_numpy(), df - 1), ranked.index)
    corrected = p.mul(len(p))
    found = int((corrected <= checks.number("cutoff", cutoff, 0)).sum())
    shown = slice(max(1, min(found, checks.whole("n_max", n_max, 1))))
    corrected = corrected.where(corrected <= 1)
    return Outliers(ranked.iloc[shown], p.iloc[shown], corrected.iloc[shown], found > 0, cutoff)
