"""Beta regression, where the transcripts do not look."""

import dask.dataframe as dd
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import mixed_table
from scipy import optimize, special, stats

import glmkit as g
from glmkit.families.beta import BetaRows, reduced_gamma

D = mixed_table()
SHARES = st.floats(1e-6, 1 - 1e-6)


@given(st.floats(-12, 4))
def test_the_reduced_gamma_function_is_scipys(power):
    x = 10.0**power
    expected = [
        special.gammaln(x) - x * np.log(x) + x,
        special.digamma(x) - np.log(x),
        special.polygamma(1, x) - 1 / x,
    ]
    np.testing.assert_allclose(reduced_gamma(np.array([x]))[:, 0], expected, 1e-9)


@given(SHARES, SHARES, st.floats(0.01, 1e4))
def test_the_density_is_scipys(y, mu, phi):
    rows = BetaRows(*np.array([[y], [mu], [phi]]))
    expected = stats.beta.logpdf(y, mu * phi, (1 - mu) * phi)
    np.testing.assert_allclose(rows.log_density, expected, 1e-8, 1e-8)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit", "log", "loglog"])
@pytest.mark.parametrize("link_phi", ["identity", "log", "sqrt"])
def test_no_nearby_point_is_higher(link, link_phi):
    m = g.betareg("share ~ x | z", D, link=link, link_phi=link_phi, weights="w")
    inverse = {"identity": lambda eta: eta, "log": np.exp, "sqrt": np.square}[link_phi]

    def deviance(b):
        eta = b[0] + b[1] * D.x
        mu = np.exp(-np.exp(-eta)) if link == "loglog" else g.make_link(link).linkinv(eta)
        phi = inverse(b[2] + b[3] * D.z)
        return -2 * D.w @ stats.beta.logpdf(D.share, mu * phi, (1 - mu) * phi)

    best = optimize.minimize(deviance, g.coef(m), method="Nelder-Mead")
    assert m.converged and best.fun == pytest.approx(-2 * g.logLik(m), abs=1e-8)


@pytest.mark.parametrize("phi", [1, 1e3, 1e9])
def test_a_precision_of_any_size_is_found(phi):
    rng = np.random.default_rng(1)
    x = rng.normal(size=400)
    mu = special.expit(0.3 * x)
    y = rng.beta(mu * phi, (1 - mu) * phi)
    m = g.betareg("y ~ x", {"x": x, "y": y})
    lower, upper = g.confint(m, "(phi)", level=0.999).iloc[0]
    assert lower < phi < upper < 2 * phi


def test_tiny_shares_are_fitted_as_a_gamma_is():
    """As the mean nears 0, the beta nears a gamma of shape mu phi."""
    d = D.assign(tiny=D["size"] * 1e-12)
    m = g.betareg("tiny ~ g | g", d, link="log")
    np.testing.assert_allclose(g.fitted(m), d.groupby("g")["tiny"].transform("mean"), 1e-6)


def test_rows_that_are_fitted_exactly_have_an_infinite_precision():
    d = D.assign(share=D.share.where(D.g != "c", 0.25))
    with pytest.warns(g.SeparationWarning, match=r"\(phi\)_gc \(\+Inf\)"):
        m = g.betareg("share ~ g | g", d)
    rest = g.betareg("share ~ g | g", d[d.g != "c"])
    shared = list(g.coef(rest).index)
    np.testing.assert_allclose(g.coef(m)[shared], g.coef(rest), 1e-5)
    np.testing.assert_allclose(g.vcov(m).loc[shared, shared], g.vcov(rest), 1e-4, 1e-7)
    assert m.infinite == {"(phi)_gc": np.inf} and g.logLik(m) == np.inf
    new = {"g": ["c"]}
    assert g.predict(m, new, "precision").iloc[0] == np.inf
    assert g.predict(m, new, "quantile", at=0.9).iloc[0] == pytest.approx(0.25)
    with pytest.raises(g.GlmkitError, match="likelihood is infinite"):
        g.drop1(m)


def test_a_constant_response_has_an_infinite_precision():
    with pytest.warns(g.SeparationWarning):
        m = g.betareg("y ~ 1", {"y": [0.3] * 5})
    assert list(g.coef(m)) == [pytest.approx(special.logit(0.3)), np.inf]


def test_an_aliased_column_is_missing_and_changes_nothing():
    m, plain = (g.betareg(f"share ~ x{more} | z{more}", D) for more in (" + I(0 * x)", ""))
    assert g.coef(m).isna().sum() == 2
    np.testing.assert_allclose(g.coef(m).dropna(), g.coef(plain))
    np.testing.assert_allclose(g.cooks_distance(m), g.cooks_distance(plain))


def test_only_the_means_terms_are_tested():
    m = g.betareg("share ~ x + g | x", D)
    assert list(g.drop1(m).to_frame().index) == ["<none>", "x", "g"]
    assert g.Anova(m)["Chisq"]["x"] == pytest.approx(g.coeftest(m)["z value"]["x"] ** 2)
    assert g.drop1(m)["AIC"]["x"] == pytest.approx(g.AIC(g.betareg("share ~ g | x", D)))


def test_partitions_give_the_fit_in_memory():
    lazy, m = (g.betareg("share ~ x + g | z", d) for d in (dd.from_pandas(D, npartitions=3), D))
    np.testing.assert_allclose(g.vcov(lazy), g.vcov(m))
    np.testing.assert_allclose(lazy.pseudo_r_squared, m.pseudo_r_squared)
    for per_row in (g.hatvalues, g.residuals, lambda each: g.residuals(each, "sweighted2")):
        np.testing.assert_allclose(per_row(lazy).compute(), per_row(m))


@pytest.mark.parametrize(
    ("call", "cure"),
    [
        (lambda: g.betareg("y ~ x", D), "quasibinomial"),
        (lambda: g.betareg("size ~ x", D), "Divide a percentage"),
        (lambda: g.betareg("g ~ x", D), "one column of proportions"),
        (lambda: g.betareg("share ~ x", D, type="BR"), "maximum likelihood"),
        (lambda: g.betareg("share ~ x", D, dist="xbetax"), "quasibinomial"),
        (lambda: g.betareg("share ~ x", D, control={"hessian": True}), "expected information"),
        (lambda: g.betareg("share ~ x + (1 | g)", D), "random effects"),
        (lambda: g.betareg("share ~ x | z | g", D), "the mean part and then"),
        (lambda: g.anova(g.betareg("share ~ x", D)), "lrtest"),
        (lambda: g.predict(g.betareg("share ~ x", D), at=0.1), "quantile"),
        (lambda: g.predict(g.betareg("share ~ x", D), type="quantile", at=90), "from 0 to 1"),
    ],
)
def test_bad_input_names_its_cure(call, cure):
    with pytest.raises(g.GlmkitError, match=cure):
        call()


def test_an_infinite_likelihood_is_compared_with_none():
    d = D.assign(lone=D.index == 0)
    with pytest.raises(g.GlmkitError, match="likelihood is infinite"):
        g.add1(g.betareg("share ~ 1 | lone", d), "~ . + lone")
    with pytest.warns(g.SeparationWarning), pytest.raises(g.GlmkitError, match="is infinite"):
        g.lrtest(g.betareg("share ~ lone | lone", d), g.betareg("share ~ 1", d))


def test_the_log_link_finds_a_start_under_an_offset():
    d = D.assign(high=0.5 + D.share / 2)
    assert g.betareg("high ~ 1 + offset(x / 2)", d, link="log").converged
