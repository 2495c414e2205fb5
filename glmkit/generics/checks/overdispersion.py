"""The test of overdispersion by Pearson's chi-squared, as in the package performance."""

from __future__ import annotations

from dataclasses import dataclass

import pandas as pd

from glmkit.base.calls import message, public
from glmkit.base.errors import GlmkitError
from glmkit.generics.checks.frequencies import is_of_counts
from glmkit.model.capabilities import HasFamily, Predicts
from glmkit.model.model import Model, require
from glmkit.printing.reports import Report
from glmkit.rbase.tails import chi_squared_p

_LEVEL, _LEAST_SHOWN = 0.05, 0.001


@dataclass(frozen=True, repr=False, eq=False)
class Overdispersion(Report):
    chisq_statistic: float
    dispersion_ratio: float
    residual_df: int
    p_value: float

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([vars(self)])

    def _text(self) -> str:
        cells = {
            "dispersion ratio": f"{self.dispersion_ratio:.3f}",
            "Pearson's Chi-Squared": f"{self.chisq_statistic:.3f}",
            "p-value": f"< {_LEAST_SHOWN}"
            if self.p_value < _LEAST_SHOWN
            else f"{self.p_value:.3f}",
        }
        width = max(map(len, cells.values()))
        lines = (f"{name:>23} = {cell:>{width}}" for name, cell in cells.items())
        return "\n".join(["# Overdispersion test\n", *lines, ""])


@public
def check_overdispersion(x: Model) -> Overdispersion:
    """Pearson's test that counts vary more than their model allows.

    A mixed model's effects absorb some of that variation, so there the test is cautious, and
    `testDispersion` has more power.

    Parameters
    ----------
    x : Model
        Of counts, or of successes in several trials.

    Returns
    -------
    Report
        With `dispersion_ratio`, `chisq_statistic`, `residual_df` and `p_value`.

    Examples
    --------
    >>> m = glm("satellites ~ width", poisson, datasets.load("crabs"))
    >>> round(check_overdispersion(m).dispersion_ratio, 2)
    3.18
    """
    purpose = "check_overdispersion()"
    model = require(x, Predicts, purpose)
    is_quasi = isinstance(model, HasFamily) and model.family.distribution is None
    if is_quasi or not (model.counts_trials or is_of_counts(model, purpose)):
        raise GlmkitError(
            f"{purpose} is for counts whose variance follows from their mean, and this model "
            "estimates its own scale. Test the fit with family=poisson or binomial."
        )
    if model.counts_trials and not model.rows.total(lambda block: int((block.y % 1).any())):
        raise GlmkitError(
            "Responses of 0 and 1 cannot show overdispersion. Count the successes in groups of "
            "like rows, or check the fit by simulateResiduals(m)."
        )
    pearson, df = model.residual_types()["pearson"], model.df_residual
    if df <= 0:
        raise GlmkitError(f"{purpose} needs residual degrees of freedom, and this model has none.")
    statistic = model.rows.total(lambda block: float((block.counted(pearson(block)) ** 2).sum()))
    p_value = float(chi_squared_p(statistic, df))
    message("Overdispersion detected." if p_value < _LEVEL else "No overdispersion detected.")
    return Overdispersion(statistic, statistic / df, df, p_value)
