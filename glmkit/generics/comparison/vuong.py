"""Vuong's test of two models of counts that are not nested (Vuong 1989, Econometrica 57, 307)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.sameness import paired_rows
from glmkit.generics.checks.frequencies import count_chances
from glmkit.generics.comparison.likelihood import logLik
from glmkit.generics.comparison.same_rows import require_same_rows
from glmkit.model.capabilities import Unpenalised
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, require, require_own_covariance
from glmkit.printing.arrays import Vector, frame_text
from glmkit.printing.numbers import format_p_values
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report

_OPENING = """Vuong Non-Nested Hypothesis Test-Statistic:
(test-statistic is asymptotically distributed N(0,1) under the
 null that the models are indistinguishible)
-------------------------------------------------------------"""
_INDISTINGUISHABLE = 1e-6  # the spread of the rows' differences, where it is only the fits' error


@dataclass(frozen=True, repr=False, eq=False)
class VuongTest(Report):
    statistic: Vector
    p_value: Vector

    def to_frame(self) -> pd.DataFrame:
        sides = np.where(self.statistic > 0, "model1 > model2", "model2 > model1")
        return pd.DataFrame(
            {"Vuong z-statistic": self.statistic, "H_A": sides, "p-value": self.p_value}
        )

    def _text(self) -> str:
        shown = format_p_values(self.p_value.tolist(), fewer_digits(2))
        return f"{_OPENING}\n{frame_text(self.to_frame().assign(**{'p-value': shown}))}"


def _log_likelihoods(model: FromFormula) -> Array:
    log_chance = count_chances(model, "vuong()")
    rows = model.in_memory("vuong()")
    if (rows.block.prior != 1).any():
        raise GlmkitError(
            "vuong() needs fits without weights. Repeat each row as often as it occurs, or use "
            "AIC()."
        )
    return rows.gather(lambda block: log_chance(block, block.y))


def _coefficients_charged(model: Model) -> float:
    """Penalised ones count by their effective number."""
    return model.rank if isinstance(model, Unpenalised) else logLik(model).df


@public
def vuong(m1: Model, m2: Model) -> VuongTest:
    """pscl's test of which of two models of the same counts is nearer the truth.

    With d the rows' differences in log probability, z = (sum(d) - c) / (sd(d) sqrt(n)). The
    correction c is 0, k or k log(n) / 2, where k is the difference in numbers of coefficients.

    Parameters
    ----------
    m1, m2 : Model
        From `zeroinfl`, `hurdle`, `glm_nb` or a Poisson `glm`, without weights.

    Returns
    -------
    VuongTest
        With `statistic` and `p_value` for the raw, AIC-corrected and BIC-corrected tests.

    Examples
    --------
    >>> d = datasets.load("bioChemists")
    >>> plain = glm("art ~ fem + kid5 + ment", poisson, d)
    >>> test = vuong(plain, zeroinfl("art ~ fem + kid5 + ment | ment", d))
    >>> round(test.statistic, 2).tolist()
    [-4.17, -3.99, -3.56]
    """
    require_own_covariance("vuong()", m1, m2)
    first, second = (require(model, FromFormula, "vuong()") for model in (m1, m2))
    own, other = _log_likelihoods(first), _log_likelihoods(second)
    require_same_rows([first, second], "vuong()")
    differences = own - other[paired_rows(first.in_memory("vuong()"), second.in_memory("vuong()"))]
    n = len(differences)
    k = _coefficients_charged(first) - _coefficients_charged(second)
    spread = differences.std(ddof=1)
    if not spread > _INDISTINGUISHABLE:
        raise GlmkitError(
            "The two models give every row the same probability, so there is nothing to test. "
            "Keep the simpler one."
        )
    z = (differences.sum() - k * np.array([0, 1, np.log(n) / 2])) / (spread * np.sqrt(n))
    rows = ["Raw", "AIC-corrected", "BIC-corrected"]
    return VuongTest(Vector(z, rows), Vector(special.ndtr(-np.abs(z)), rows))
