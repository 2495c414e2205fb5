"""geeglm and clogit against their definitions, worked out the slow way."""

import io
import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import glmkit as g

pytestmark = pytest.mark.usefixtures("quietly")
seeded = settings(max_examples=5, derandomize=True, deadline=None)


def visits(seed):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(itertools.product(range(60), range(4)), columns=["id", "visit"])
    d["x"] = rng.normal(size=len(d))
    eta = 0.5 * d.x + rng.normal(0, 0.4, 60)[d.id]
    d = d.assign(count=rng.poisson(np.exp(eta)), y=rng.binomial(1, special.expit(eta)))
    return d.sample(frac=0.85, random_state=seed)


def working_correlation(m, waves):
    lags, alpha = np.abs(waves[:, None] - waves), m.geese.alpha
    if m.corstr == "unstructured":
        pairs = [[f"alpha.{min(j, k) + 1}:{max(j, k) + 1}" for j in waves] for k in waves]
        return np.array([[alpha.get(name, 1) for name in row] for row in pairs])
    return alpha.iloc[0] ** (lags if m.corstr == "ar1" else lags > 0)


@pytest.mark.parametrize("corstr", ["exchangeable", "ar1", "unstructured"])
@seeded
@given(st.integers(0, 1000))
def test_the_equations_are_solved_and_the_covariance_is_their_sandwich(corstr, seed):
    d = visits(seed)
    m = g.geeglm("count ~ x", g.poisson, d, id="id", waves="visit", corstr=corstr)
    scores, bread = [], 0
    for _, rows in d.assign(mu=g.fitted(m)).groupby("id"):
        mu = rows.mu.to_numpy()
        slopes = np.column_stack([mu, mu * rows.x])
        variance = np.sqrt(np.outer(mu, mu)) * working_correlation(m, rows.visit.to_numpy())
        weighted = np.linalg.solve(variance, slopes).T
        scores.append(weighted @ (rows["count"] - mu))
        bread += weighted @ slopes
    root = np.linalg.solve(bread, np.transpose(scores))
    np.testing.assert_allclose(root.sum(axis=1), 0, atol=1e-8)
    np.testing.assert_allclose(g.vcov(m), root @ root.T, rtol=1e-6)


@seeded
@given(st.integers(0, 1000))
def test_the_conditional_likelihood_sums_over_every_choice_of_cases(seed):
    d = visits(seed)
    m = g.clogit("y ~ x + strata(id)", d)

    def log_likelihood(beta):
        total = 0
        for _, rows in d.groupby("id"):
            sums = [sum(x) for x in itertools.combinations(rows.x, rows.y.sum())]
            total += beta * rows.x @ rows.y - special.logsumexp(beta * np.array(sums))
        return total

    beta, step = g.coef(m)["x"], 1e-3
    below, at, above = (log_likelihood(beta + h) for h in (-step, 0, step))
    assert at == pytest.approx(g.logLik(m)) and above == pytest.approx(below, abs=1e-7)
    assert step**2 / (2 * at - above - below) == pytest.approx(g.vcov(m).iloc[0, 0], rel=1e-4)


def test_sets_of_hundreds_do_not_overflow():
    rng = np.random.default_rng(1)
    d = pd.DataFrame({"x": rng.normal(size=3000), "set": np.arange(3000) % 2})
    d["y"] = rng.binomial(1, special.expit(3 * d.x))
    unconditional = g.coef(g.glm("y ~ x + factor(set)", g.binomial, d))["x"]
    assert g.coef(g.clogit("y ~ x + strata(set)", d))["x"] == pytest.approx(unconditional, rel=0.01)


def test_the_file_holds_no_identifier():
    d = visits(1).assign(id=lambda d: "patient " + d.id.astype(str))
    for m in (g.geeglm("y ~ x", g.binomial, d, id="id"), g.clogit("y ~ x + strata(id)", d)):
        m.save(file := io.StringIO())
        assert "patient" not in file.getvalue()


@pytest.mark.parametrize(
    ("fit", "words"),
    [
        (lambda d: g.geeglm("y ~ x", g.binomial, d), "id"),
        (lambda d: g.geeglm("y ~ x", g.binomial, d.assign(id=1), id="id"), "cluster"),
        (lambda d: g.geeglm("y ~ x + I(2 * x)", g.binomial, d, id="id"), r"I\(2 \* x\)"),
        (lambda d: g.geeglm("y ~ x", g.binomial, d, id="id", std_err="jack"), "sandwich"),
        (lambda d: g.geeglm("y ~ x", g.binomial, d, id="id", waves="y", corstr="ar1"), "wave"),
        (lambda d: g.clogit("y ~ x", d), "strata"),
        (lambda d: g.clogit("y ~ x + strata(id)", d, weights="visit"), "weights"),
        (lambda d: g.clogit("y ~ x + strata(id)", d, method="efron"), "exact"),
        (lambda d: g.glm("y ~ x + strata(id)", g.binomial, d), "clogit"),
    ],
)
def test_bad_input_names_its_cause(fit, words):
    with pytest.raises(g.GlmkitError, match=words):
        fit(visits(1))


def test_a_level_in_one_cluster_is_reported():
    with pytest.warns(g.GlmkitWarning, match="singular"):
        m = g.geeglm("x ~ I(id == 3)", data=visits(1), id="id")
    assert "one cluster" in m.notes[-1]


def test_matched_fits_compare_by_their_sets_and_not_by_the_names():
    d = visits(1).assign(same=lambda d: -d.id)
    small = g.clogit("y ~ x + strata(id)", d)
    assert g.lrtest(small, g.clogit("y ~ x + visit + strata(same)", d))["Df"].iloc[1] == 1
    merged = g.clogit("y ~ x + visit + strata(id)", d.assign(id=d.id // 2))
    for test in (g.anova, g.lrtest):
        with pytest.raises(g.GlmkitError, match="same matched sets"):
            test(small, merged)


def test_idle_sets_are_counted_and_no_profile_is_pretended():
    d = visits(1)
    m = g.clogit("y ~ x + strata(id)", d)
    assert m.notes[0].startswith(f"{(d.groupby('id').y.nunique() == 1).sum()} sets without")
    with pytest.raises(g.GlmkitError, match="profile"):
        g.confint(m, method="profile")
