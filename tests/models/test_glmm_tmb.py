"""glmmTMB against SciPy's distributions, other kinds of model, and its own invariances."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import mixed_table
from scipy import special, stats

import glmkit as g
from glmkit.models.tmb.likelihood import TmbLikelihood

pytestmark = pytest.mark.usefixtures("quietly")


def negative_binomial(mu, size):
    return stats.nbinom(size, size / (size + mu))


def positive(law, y):
    return law.logpmf(y) - law.logsf(0)


DENSITIES = {
    "gaussian": (2.5, lambda y, eta, phi: stats.norm.logpdf(y, eta, phi)),
    "poisson": (3, lambda y, eta, phi: stats.poisson.logpmf(y, np.exp(eta))),
    "nbinom2": (3, lambda y, eta, phi: negative_binomial(np.exp(eta), phi).logpmf(y)),
    "nbinom1": (0, lambda y, eta, phi: negative_binomial(np.exp(eta), np.exp(eta) / phi).logpmf(y)),
    "truncated_poisson": (2, lambda y, eta, phi: positive(stats.poisson(np.exp(eta)), y)),
    "truncated_nbinom2": (1, lambda y, eta, phi: positive(negative_binomial(np.exp(eta), phi), y)),
    "beta_family": (
        0.3,
        lambda y, eta, phi: stats.beta.logpdf(y, *phi * special.expit([eta, -eta])),
    ),
    "betabinomial": (
        0.4,
        lambda y, eta, phi: stats.betabinom.logpmf(2, 5, *phi * special.expit([eta, -eta])),
    ),
}
predictors = st.floats(-2, 2)


def chance(family, y, eta, has_zero_part):
    likelihood = TmbLikelihood(getattr(g, family)(), has_zero_part)
    with np.errstate(all="ignore"):
        return likelihood.of_rows(np.array([y], float), np.array([5.0]), np.array(eta)[:, None])


@pytest.mark.parametrize("family", DENSITIES)
@settings(max_examples=10, derandomize=True, deadline=None)
@given(predictors, predictors, predictors)
def test_a_rows_likelihood_is_scipys_with_its_derivatives(family, cond, zi, disp):
    y, density = DENSITIES[family]
    eta, is_inflated = np.array([cond, zi, disp]), family != "gaussian"
    expected = np.exp(density(y, cond, np.exp(disp)))
    if is_inflated:
        expected = special.expit(zi) * (y == 0) + special.expit(-zi) * expected
    found = chance(family, y, eta, is_inflated)
    assert found.value == pytest.approx(np.log(expected))
    for j, k in found.weights:
        above, below = (
            chance(family, y, eta + h * np.eye(3)[k], is_inflated) for h in (1e-5, -1e-5)
        )
        assert found.scores[k] == pytest.approx((above.value - below.value) / 2e-5, abs=1e-6)
        slope = (above.scores[j] - below.scores[j]) / 2e-5
        assert found.weights[j, k] == pytest.approx(-slope, abs=1e-5)


@pytest.mark.parametrize(
    ("ours", "other"),
    [
        (
            lambda d: g.glmmTMB("visits ~ x", d, g.poisson, "~ x"),
            lambda d: g.zeroinfl("visits ~ x", d),
        ),
        (
            lambda d: g.glmmTMB("visits ~ x", d, g.truncated_poisson, "~ ."),
            lambda d: g.hurdle("visits ~ x", d),
        ),
        (
            lambda d: g.glmmTMB("share ~ x", d, g.beta_family, dispformula="~ z"),
            lambda d: g.betareg("share ~ x | z", d),
        ),
        (
            lambda d: g.glmmTMB("size ~ x + (1 | batch)", d, REML=True),
            lambda d: g.lmer("size ~ x + (1 | batch)", d),
        ),
    ],
)
def test_a_special_case_has_the_other_kinds_likelihood(ours, other):
    assert g.logLik(ours(mixed_table())) == pytest.approx(g.logLik(other(mixed_table())), abs=1e-6)


def test_units_and_the_order_of_rows_change_nothing():
    def fit(d):
        return g.glmmTMB("visits ~ x + (1 | batch)", d, g.nbinom2, "~ x")

    d = mixed_table()
    plain, moved = fit(d), fit(d.assign(x=2000 + 1e4 * d.x).iloc[::-1])
    assert g.logLik(moved) == pytest.approx(g.logLik(plain))
    assert 1e4 * g.fixef(moved).cond["x"] == pytest.approx(g.fixef(plain).cond["x"], rel=1e-4)


def test_with_no_zeros_the_zero_part_is_infinite_and_the_rest_is_the_limit():
    d = mixed_table().assign(count=lambda d: d["count"] + 1)
    inflated, plain = (g.glmmTMB("count ~ x + (1 | batch)", d, g.poisson, z) for z in ("~1", "~0"))
    assert inflated.infinite == {"zi~(Intercept)": -np.inf}
    np.testing.assert_allclose(g.vcov(inflated).cond, g.vcov(plain).cond, rtol=1e-4)


def test_the_coefficients_of_groups_make_a_frame():
    m = g.glmmTMB("count ~ x + (1 | batch)", mixed_table(), g.poisson)
    assert list(g.coef(m).to_frame()) == ["component", "grpvar", "grp", "(Intercept)", "x"]


@pytest.mark.parametrize(
    ("formula", "arguments", "words"),
    [
        ("count ~ ar1(g + 0 | batch)", {}, "ar1"),
        ("count ~ s(x)", {}, r"s\("),
        ("count ~ x", {"map": {}}, "held fixed"),
        ("count ~ x", {"priors": pd.DataFrame()}, "likelihood alone"),
        ("count ~ x", {"dispformula": "~ x"}, "no dispersion"),
        ("size ~ x", {}, "size"),
    ],
)
def test_what_is_not_offered_is_refused_by_name(formula, arguments, words):
    with pytest.raises(g.GlmkitError, match=words):
        g.glmmTMB(formula, mixed_table(), g.poisson, **arguments)


def test_an_offset_in_the_zero_part_is_held_at_its_mean_on_a_grid():
    d = mixed_table()
    m = g.glmmTMB("visits ~ h", d, g.poisson, "~ offset(log(t))")
    expected = g.predict(m, {"h": g.levels(d.h), "t": d.t.mean()}, type="response")
    np.testing.assert_allclose(
        g.emmeans(m, "h", component="response").to_frame().iloc[:, 1], expected
    )


def test_the_profile_of_an_infinite_estimate_ends_where_a_refit_says():
    d = mixed_table().assign(visits=lambda d: d.visits + (d.g == "c"), c=lambda d: 1 * (d.g == "c"))
    m = g.glmmTMB("visits ~ x", d, g.poisson, "~ c + x")
    lower, upper = g.confint(m, "zi~c", method="profile").iloc[0]
    held = g.update(m, ziformula="~ x + offset(k)", data=d.assign(k=upper * d.c))
    assert lower == -np.inf
    assert 2 * (g.logLik(m) - g.logLik(held)) == pytest.approx(stats.chi2.ppf(0.95, 1), abs=1e-3)


def test_the_populations_counts_add_up_with_effects_in_both_parts():
    m = g.glmmTMB("visits ~ x + (1 | batch)", mixed_table(), g.poisson, "~ (1 | g)")
    draws = g.simulate(m, 4000, seed=1).to_numpy()
    expected = g.rootogram(m, max=3, plot=False).expected
    np.testing.assert_allclose(expected, [(draws == k).sum() / 4000 for k in range(4)], rtol=0.03)


def test_the_bootstrap_refuses_weights_that_repeat_rows():
    d = mixed_table()
    for formula, family in (("count", g.poisson), ("cbind(hit, n - hit)", g.binomial)):
        m = g.glmmTMB(f"{formula} ~ x + (1 | batch)", d, family, weights="w")
        with pytest.raises(g.GlmkitError, match="stand for several"):
            g.bootMer(m, g.logLik, 2)
