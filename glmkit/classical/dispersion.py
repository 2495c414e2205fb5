"""Cameron and Trivedi's test of dispersion (1990, Journal of Econometrics 46, 347)."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.classical.result import HypothesisTest, Sides, data_name
from glmkit.families.distributions import Poisson
from glmkit.model.capabilities import HasFamily, IndependentRows
from glmkit.model.model import Model, require

_TITLES = {"greater": "Overdispersion", "less": "Underdispersion", "two.sided": "Dispersion"}


@public
def dispersiontest(model: Model, trafo: Any = None, alternative: str = "greater") -> HypothesisTest:
    """AER's test that a Poisson model's variance is mu, against mu + alpha trafo(mu).

    It regresses ((y - mu)^2 - y) / mu on trafo(mu) / mu alone, and refers the t to the normal.

    Parameters
    ----------
    model : Model
    trafo : float or function, optional
        A power of the mean, or a function of it. With none, the estimate is the dispersion.
    alternative : {"greater", "less", "two.sided"}

    Examples
    --------
    >>> m = glm("satellites ~ width", poisson, datasets.load("crabs"))
    >>> round(dispersiontest(m).estimate, 2)
    3.16
    """
    model = require(model, HasFamily, "dispersiontest()")
    require(model, IndependentRows, "dispersiontest()")
    if not isinstance(model.family.distribution, Poisson):
        raise GlmkitError(
            f"only Poisson GLMs can be tested, and this one's family is {model.family.family}."
        )
    rows = model.in_memory("dispersiontest()")
    if (rows.block.counted(rows.block.prior) != 1).any():
        raise GlmkitError(
            "dispersiontest() needs one count to a row, and this model has weights. Fit without "
            "them: repeat each row as often as it occurs or, for a rate, model the count with "
            "offset(log(exposure))."
        )
    sides = Sides.of(alternative, 0.95)
    y, mu = map(rows.block.counted, (rows.block.y, rows.gather(model.predictor.mean)))
    excess = ((y - mu) ** 2 - y) / mu
    power = 1 if trafo is None else trafo
    x = (trafo(mu) if callable(trafo) else mu ** checks.number("trafo", power)) / mu
    alpha = x @ excess / (x @ x)
    variance = np.sum((excess - alpha * x) ** 2) / (len(y) - 1) / (x @ x)
    z, null = float(alpha / np.sqrt(variance)), float(trafo is None)
    return HypothesisTest(
        method=f"{_TITLES[sides.alternative]} test",
        data_name=data_name(model, "model"),
        statistic=z,
        p_value=sides.p_value(special.ndtr(z), special.ndtr(-z)),
        estimate=float(alpha + null),
        null_value=null,
        _sides=sides,
        _statistic_name="z",
        _estimate_name="dispersion" if trafo is None else "alpha",
    )
