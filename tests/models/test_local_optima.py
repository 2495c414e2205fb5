"""Data on which a search stops short of the best fit, unless it also looks elsewhere."""

import numpy as np
import pandas as pd
import pytest

import glmkit as g
from glmkit.engine.mixed.descent import minimise
from glmkit.engine.mixed.objective import OfTheta
from glmkit.models.grouped.effects import EffectsInfo
from glmkit.models.mixed.estimation import criterion_for
from glmkit.models.mixed.problem import MixedProblem

pytestmark = pytest.mark.usefixtures("quietly")


def slopes():
    rng = np.random.default_rng(96)
    group = rng.integers(6, size=24)
    x = rng.normal(size=24).round(1)
    y = rng.standard_t(2, 24) + rng.normal(size=6)[group] * x
    return pd.DataFrame({"y": y.round(1), "x": x, "group": group})


def waves():
    x = np.linspace(0, 1, 40)
    y = 0.4 * np.sin(12 * x) + np.random.default_rng(26).normal(size=40)
    return pd.DataFrame({"x": x, "y": y.round(1)})


def zeros():
    rng = np.random.default_rng(51)
    x, z = rng.normal(size=(2, 30)).round(1)
    return pd.DataFrame(
        {"y": rng.poisson(np.exp(0.5 * x)) * (rng.random(30) > 0.2), "x": x, "z": z}
    )


def test_a_singular_fit_is_tried_again_from_wider_spreads():
    """The highest of lme4's fits from 50 random starts."""
    m = g.lmer("y ~ x + (x | group)", slopes(), REML=False)
    assert g.logLik(m) == pytest.approx(-62.1003074, abs=1e-4)


def test_a_search_that_stands_at_a_spread_of_zero_leaves_it():
    """The gradient is zero there. lme4's REML criterion for this model is 1786.465."""
    m = g.lmer("Reaction ~ Days + (1 | Subject)", g.datasets.load("sleepstudy"))
    rows = m.rows.with_info(EffectsInfo.without_effects(m.rows.info))
    criterion = criterion_for(MixedProblem.of(rows, m.family), is_restricted=True, points=1)
    end, converged = minimise(OfTheta(criterion), np.zeros(1))
    assert converged and end.value == pytest.approx(1786.465, abs=1e-3)


def test_a_smooth_tries_both_a_line_and_a_curve():
    """The least of mgcv's scores over a fine grid of sp."""
    m = g.gam('y ~ s(x, bs = "cr")', data=waves(), method="REML")
    assert m.gcv_ubre == pytest.approx(68.0357078, abs=1e-3)


def test_a_mixture_is_no_lower_than_where_pscl_stops():
    assert g.logLik(g.zeroinfl("y ~ x | x + z", zeros())) >= -28.8014438


def test_gcv_starts_from_a_fit_that_its_gamma_allows():
    m = g.gam('y ~ s(x, bs = "cr")', data=waves(), gamma=15)
    assert m.converged and m.edf.sum() < 40 / 15
