"""Levels with no events, and nearly collinear columns, keep a large fit on the fast path."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import glmkit as g
from glmkit.engine import audit, least_squares, programme

pytestmark = pytest.mark.usefixtures("quietly")


def claims(empty, n=6000, levels=40):
    rng = np.random.default_rng(3)
    d = pd.DataFrame({"f": rng.integers(levels, size=n), "h": rng.choice(list("abc"), n)})
    d = d.assign(x=rng.normal(size=n), year=rng.integers(1990, 2021, n))
    return d.assign(y=rng.poisson(np.exp(0.2 * d["x"] - 0.5)) * ~d["f"].isin(empty))


@pytest.fixture
def fast_path_only(monkeypatch):
    monkeypatch.setattr(least_squares, "_by_qr", None)
    monkeypatch.setattr(programme.Programme, "maximise", None)
    monkeypatch.setattr(audit, "maximise", None)


@pytest.mark.parametrize(
    "terms",
    ["factor(f) + x", "C(factor(f), sum) + x", "factor(f) + x + I(2 * x) + h", "0 + factor(f) * x"],
)
@pytest.mark.parametrize("empty", [[5, 17], [0, 9]])
def test_empty_levels_leave_the_fit_of_the_other_rows(terms, empty, fast_path_only):
    d = claims(empty)
    m = g.glm(f"y ~ {terms}", g.poisson, d)
    rest = g.glm(f"y ~ {terms}", g.poisson, d[~d["f"].isin(empty)])
    assert m.parameters.infinite and not rest.parameters.infinite
    np.testing.assert_allclose(m.fitted_values.loc[rest.y.index], rest.fitted_values, rtol=1e-6)


def test_an_empty_baseline_sends_the_other_levels_up(fast_path_only):
    estimates = g.coef(g.glm("y ~ factor(f) + x", g.poisson, claims([0, 9])))
    assert estimates.iloc[0] == -np.inf and np.isnan(estimates["factor(f)9"])
    assert (estimates.iloc[1:-1].dropna() == np.inf).all() and np.isfinite(estimates["x"])


def test_a_raw_cubic_in_the_year_is_the_orthogonal_one(fast_path_only):
    raw, orthogonal = (
        g.glm(f"y ~ factor(f) + {terms} + x", g.poisson, claims([]))
        for terms in ("year + I(year^2) + I(year^3)", "poly(year, 3)")
    )
    np.testing.assert_allclose(raw.fitted_values, orthogonal.fitted_values, rtol=1e-7)
    tests = [g.summary(m).coefficients.iloc[-2:, 2] for m in (raw, orthogonal)]
    np.testing.assert_allclose(*tests, rtol=1e-6)


def test_profiles_under_separation_are_those_of_the_other_rows():
    d = claims([5, 17], levels=20)
    found = g.confint(g.glm("y ~ factor(f) + x", g.poisson, d), ["x", "factor(f)3", "factor(f)5"])
    rest = g.glm("y ~ factor(f) + x", g.poisson, d[~d["f"].isin([5, 17])])
    np.testing.assert_allclose(found.iloc[:2], g.confint(rest, ["x", "factor(f)3"]), rtol=1e-6)
    others = d[d["f"] != 17]
    held = others.assign(f=others["f"].replace(5, 0), by=found.iloc[2, 1] * (others["f"] == 5))
    rise = g.glm("y ~ factor(f) + x + offset(by)", g.poisson, held).deviance - rest.deviance
    assert rise == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-3)


def test_one_prediction_from_an_aliased_model_makes_no_pass(monkeypatch):
    d = claims([])
    m = g.glm("y ~ factor(f) + x + I(2 * x)", g.poisson, d)
    expected = g.fitted(m).iloc[0]
    monkeypatch.setattr(type(m.rows), "passes", None)
    assert g.predict(m, d.head(1), "response").iloc[0] == expected


def test_eliminating_the_largest_factor_changes_no_result(monkeypatch):
    d = claims([], n=20_000, levels=120)
    quick = g.glm("y ~ x + factor(f) + h", g.poisson, d)
    monkeypatch.setattr(least_squares, "step_by_elimination", lambda *arguments: None)
    plain = g.update(quick)
    assert quick.iter == plain.iter
    np.testing.assert_allclose(g.summary(quick).coefficients, g.summary(plain).coefficients, 1e-7)
