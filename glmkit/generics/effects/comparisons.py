"""Two settings of the predictors, compared on the scale of the mean."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Covariance
from glmkit.engine.block import Block
from glmkit.formulas.table import DataTable
from glmkit.generics.effects.averages import change_on_scale
from glmkit.generics.effects.bands import where_fixed
from glmkit.generics.effects.grid import refuse_columns_of_groups
from glmkit.generics.effects.outcome_tables import event_of
from glmkit.generics.wald.chosen import chosen_covariance, kept_covariance_notes
from glmkit.generics.wald.delta import delta_method
from glmkit.model.capabilities import Predicts, RandomEffects
from glmkit.model.model import Model, require
from glmkit.model.quantity import Quantity
from glmkit.printing.numbers import format_numbers
from glmkit.printing.reports import Report, estimate_lines
from glmkit.rbase.tails import quantile, two_sided_p

_SCALES = {"odds ratio": "logit", "ratio": "log", "difference": "identity"}


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Report):
    measure: str
    estimate: float
    lower: float
    upper: float
    p_value: float
    level: float
    means: tuple[float, float]
    event: str
    _note: str

    def to_frame(self) -> pd.DataFrame:
        fields = ("estimate", "lower", "upper", "p_value")
        return pd.DataFrame({name: getattr(self, name) for name in fields}, index=[self.measure])

    def _text(self) -> str:
        a, b = (text.strip() for text in format_numbers(self.means, 4))
        lines = ["\n\tComparison of setting a with setting b (delta method)\n", self.event]
        lines += [f"fitted means: a = {a}, b = {b}"]
        lines += estimate_lines(
            self.measure, self.estimate, (self.lower, self.upper), self.level, self.p_value
        )
        return "\n".join(line for line in [*lines, self._note] if line) + "\n"


def _setting(model: Predicts, given: Any, name: str) -> Block:
    data = DataTable.of(dict(given) if isinstance(given, pd.Series) else given, name)
    if len(data) != 1:
        raise GlmkitError(f"'{name}' must be one setting: one row, not {len(data)}.")
    refuse_columns_of_groups(model, data.names, name)
    block, _ = model.rows.info.new_block(data)
    if not len(block):
        raise GlmkitError(f"'{name}' has a missing value. Give a value for every predictor.")
    return block


def _change(quantity: Quantity, blocks: Sequence[Block], measure: str) -> Array:
    """a against b on the measure's scale, followed by its gradient."""
    scale = _SCALES[measure]
    if quantity.band_link.name == scale:  # on that scale itself it is exact in the tails
        quantity, scale = quantity.on_band_scale(), "identity"
    a, b = (quantity.mean(block, np.ones(1)) for block in blocks)
    return change_on_scale(b, a, scale, measure)


@public
def compare(
    model: Model,
    a: Any,
    b: Any,
    measure: str = "odds ratio",
    level: float = 0.95,
    vcov: Covariance | None = None,
    marginal: bool = False,
) -> Comparison:
    """Compare the fitted means of two settings, whatever the link and the interactions.

    Parameters
    ----------
    model : Model
    a, b : dict or one-row table
        A value for every predictor. The result is `a` against `b`.
    measure : {"odds ratio", "ratio", "difference"}
        For probabilities, the last two are the relative risk and the risk difference.
    level : float
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.
    marginal : bool
        For a mixed model: whether to compare the population's means, and not a typical group's.

    Returns
    -------
    Comparison
        With `estimate`, `lower`, `upper` and `p_value`, by the delta method: on the log scale
        for ratios, and with t quantiles where the dispersion is estimated.

    Examples
    --------
    >>> m = glm("cbind(Yes, No) ~ AZT + Race", family=binomial, data=datasets.load("azt"))
    >>> treated, untreated = ({"AZT": azt, "Race": "White"} for azt in ("Yes", "No"))
    >>> round(compare(m, treated, untreated, measure="ratio").estimate, 3)
    0.564
    """
    model = require(model, Predicts, "compare()").for_groups(marginal=marginal)
    model = model.typical() if isinstance(model, RandomEffects) else model
    measure = checks.choice("measure", measure, list(_SCALES))
    quantity = model.quantity("response")
    if quantity.levels:
        raise GlmkitError(
            f"compare() is for one mean, and {model.title} has a probability for each category. "
            'Use avg_comparisons(), or pairs(emmeans(m, ..., mode="prob")).'
        )
    if measure == "odds ratio" and not model.models_proportion:
        family = getattr(model.fitted_model, "family", None)
        kind = f"a {family.family} model" if family else model.title
        raise GlmkitError(f'{kind.capitalize()} has no odds. Use measure="ratio" or "difference".')
    blocks = _setting(model, a, "a"), _setting(model, b, "b")
    found = _change(quantity, blocks, measure)
    (change,), (error,) = delta_method(
        model,
        found[:, 0],
        found[:, 1:],
        "This comparison",
        covariance=chosen_covariance(model, vcov),
    )
    if np.isnan(change):
        raise GlmkitError(
            "The data do not fix this comparison: a setting lies in an empty cell, or breaks a "
            "relation that holds in every row. Choose settings like those observed."
        )
    mu = np.concatenate([where_fixed(model.unfixed_rows, quantity.single, x) for x in blocks])
    ends = change + error * np.append(0, quantile(checks.tail_areas(level), model.wald_df))
    estimate, lower, upper = (ends if measure == "difference" else np.exp(ends)).tolist()
    p_value = float(two_sided_p(change / error, model.wald_df))
    return Comparison(
        *(measure, estimate, lower, upper, p_value, level, (mu[0], mu[1])),
        event=event_of(model.design),
        _note=model.groups_note,
    ).closing_with(kept_covariance_notes(model, vcov))
