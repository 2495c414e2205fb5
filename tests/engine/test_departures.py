"""Separation, rescued fits and boundaries, against independent mathematics."""

import itertools
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

import glmkit as g
from glmkit.engine import programme

INF = np.inf
ZEROS = pd.DataFrame(
    {"y": [3, 5, 2, 6, 0, 0, 0, 4], "f": list("aabbcccb"), "t": [1, 2, 1, 3, 2, 1, 1, 2]}
)


def lp_signs(x, y):
    """Each coefficient's sign over the cone of recession, from two plain programmes."""
    rows, signs = x * (2 * y - 1)[:, None], []
    for unit in np.eye(x.shape[1]):
        up, down = (
            -optimize.linprog(-s * unit, -rows, np.zeros(len(y)), bounds=(-1, 1)).fun > 1e-7
            for s in (1, -1)
        )
        signs.append(
            {(True, True): np.nan, (True, False): INF, (False, True): -INF}.get((up, down), 0)
        )
    return signs


@settings(max_examples=120)
@given(
    st.integers(0, 10_000),
    st.sampled_from(["logit", "probit", "cloglog", "cauchit"]),
    st.sampled_from(["x + z", "f + x", "f * x", "0 + x + z"]),
)
def test_infinite_estimates_are_those_of_the_definition(seed, link, terms):
    rng, n = np.random.default_rng(seed), 14
    data = pd.DataFrame(
        {"x": rng.integers(-3, 4, n), "z": rng.normal(size=n), "f": np.resize(list("abc"), n)}
    )
    data["y"] = (data["x"] + rng.logistic(size=n) > 0).astype(int)
    with warnings.catch_warnings(action="ignore"):
        m = g.glm(f"y ~ {terms}", g.binomial(link), data)
    x = g.model_matrix(m).to_numpy()
    if m.rank == x.shape[1]:
        found = g.coef(m).to_numpy()
        np.testing.assert_array_equal(
            np.where(np.isfinite(found), 0, found), lp_signs(x, data["y"].to_numpy())
        )


@pytest.mark.parametrize(
    "fit",
    [
        lambda: g.glm("y ~ f + offset(log(t))", g.poisson, ZEROS),
        lambda: g.glm("y ~ 0 + f", g.poisson, ZEROS),
        lambda: g.glm("y ~ f", g.quasipoisson, ZEROS),
        lambda: g.glm("y ~ f", g.negative_binomial(2), ZEROS),
        lambda: g.glm("y ~ f", g.gaussian("log"), ZEROS),
        lambda: g.glm_nb("I(y^2) ~ f", ZEROS),
        lambda: g.glm("I(y + (t == 2)) ~ f", g.poisson, ZEROS, weights="1 * (f != 'c' | t == 1)"),
        lambda: g.glm("y ~ f", g.poisson, ZEROS, maxit=100),
        lambda: g.glm("y ~ f", g.poisson, ZEROS, weights="1e-9 * t"),
        lambda: g.glm("y ~ f", g.poisson, ZEROS, weights="1e7 * t"),
    ],
)
def test_a_level_of_zeros_is_infinite_in_every_setting(fit, quietly):
    with pytest.warns(g.SeparationWarning, match="fc"):
        m = fit()
    assert m.infinite == {"fc": -INF}
    lower, upper = g.confint(m, "fc")
    assert lower == -INF and np.isfinite(upper)


def test_everything_downstream_of_separation(quietly):
    m = g.glm("y ~ 0 + f", g.poisson, ZEROS)
    # Three zeros have deviance 2 * 3 * mu.
    assert g.confint(m, "fc").iloc[1] == pytest.approx(np.log(3.841459 / 6))
    assert g.vcov(m)["fc"].isna().all() and g.vcov(m).loc["fa", "fa"] == pytest.approx(
        1 / 8, rel=1e-4
    )
    assert g.predict(m, {"f": ["a", "c"]}, "response").tolist() == pytest.approx([4, 0], abs=1e-6)
    text = " ".join(repr(g.summary(m)).split())
    assert "fc -Inf NA NA NA" in text and "stops: fc = -" in text and 'method="firth"' in text
    assert g.compare(m, {"f": "a"}, {"f": "b"}, "ratio").estimate == pytest.approx(1)
    with pytest.raises(g.GlmkitError, match="separation"):
        g.compare(m, {"f": "a"}, {"f": "c"}, "ratio")


def test_a_sign_that_the_data_leave_open_is_na(quietly):
    m = g.glm("y ~ x", g.binomial, {"y": [0, 0, 1, 1], "x": [-2, -1, 1, 2]})
    assert m.infinite == {"x": INF} and np.isnan(g.coef(m)["(Intercept)"])
    assert g.confint(m).iloc[0].tolist() == [-INF, INF]


def test_refits_warn_once(mixed):
    mixed.loc[mixed["g"] == "c", "y"] = 1
    m = g.glm("y ~ z", g.binomial, mixed)
    with pytest.warns(g.SeparationWarning) as caught:
        g.step(m, "~ g * x + z + h", trace=0)
    assert sum(w.category is g.SeparationWarning for w in caught) == 1
    assert {w.filename for w in caught} == {__file__}


def test_separation_is_found_among_many_rows():
    rng, n = np.random.default_rng(0), 100_000
    data = pd.DataFrame(
        {"x": rng.normal(size=n), "f": rng.choice(list("ab"), n), "y": rng.integers(0, 2, n)}
    )
    data.loc[[7, 70_000], ["f", "y"]] = "rare", 1
    with pytest.warns(g.SeparationWarning):
        assert g.glm("y ~ x + f", g.binomial, data).infinite == {"frare": INF}


def test_ordinary_fits_never_solve_a_programme(mixed, monkeypatch, quietly):
    monkeypatch.setattr(programme.Programme, "maximise", None)
    mixed.loc[0, ["x", "y"]] = 80, 1  # fitted as exactly 1, yet nothing is separated
    for link in ("logit", "probit", "cloglog", "cauchit"):
        m = g.glm("y ~ x + g", g.binomial(link), mixed)
        assert not m.infinite and np.isfinite(g.confint(m, "gb")).all()


@pytest.mark.parametrize(
    ("family", "offset"), list(itertools.product([g.binomial, g.quasibinomial], [None, "z / 4"]))
)
def test_the_scale_of_the_weights_changes_no_estimate(mixed, family, offset, quietly):
    fits = [
        g.glm("y ~ x + g", family, mixed, weights=f"w * {k}", offset=offset)
        for k in (1, 3e4, 1e-12)
    ]
    for other in fits[1:]:
        np.testing.assert_allclose(g.coef(other), g.coef(fits[0]), atol=1e-5)
    heavy, plain = (g.drop1(m)["Deviance"] for m in (fits[1], fits[0]))
    np.testing.assert_allclose(heavy, 3e4 * plain, rtol=1e-7)
    assert fits[1].null_deviance == pytest.approx(3e4 * fits[0].null_deviance)
    assert "R's path was left" in repr(g.summary(fits[2]))


def test_an_explicit_limit_is_obeyed():
    data = {"t": [0, 1, 2, 3, 4], "y": np.array([9.0, 7.5, 2.0, 2.5, 0.2]) * 1e-7}
    assert g.glm("y ~ t", g.gaussian("log"), data, epsilon=1e-8).iter == 1
    best = optimize.least_squares(
        lambda b: np.exp(b[0] + b[1] * np.arange(5)) - data["y"] * 1e7,
        [2, -1],
        xtol=1e-14,
        ftol=1e-14,
    )
    assert g.coef(g.glm("y ~ t", g.gaussian("log"), data))["t"] == pytest.approx(
        best.x[1], rel=1e-6
    )


def test_a_boundary_under_the_identity_link():
    x, y = np.arange(6), np.array([0, 0, 1, 4, 7, 12])
    with pytest.warns(g.GlmkitWarning, match="boundary"):
        m = g.glm("y ~ x", g.poisson("identity"), {"x": x, "y": y})
    assert m.boundary and "boundary" in repr(g.summary(m))
    np.testing.assert_allclose(g.coef(m), [0, y.sum() / x.sum()], atol=1e-6)
    assert g.confint(m).iloc[0, 0] == pytest.approx(0, abs=1e-6)


@given(
    st.integers(0, 10_000),
    st.sampled_from(["log", "identity"]),
    st.sampled_from(["x + z", "x + offset(z / 3)", "0 + x + z"]),
)
def test_constrained_maxima_are_no_worse_than_a_general_optimiser_finds(seed, link, terms):
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x": rng.uniform(0.1, 1, 25), "z": rng.uniform(0.1, 1, 25)})
    y = data["y"] = rng.binomial(1, np.minimum(1.3 * data["x"], 1))
    with warnings.catch_warnings(action="ignore"):
        m = g.glm(f"y ~ {terms}", g.binomial(link), data)
    x, offset = g.model_matrix(m).to_numpy(), 0 if m.offset is None else m.offset.to_numpy()

    def means(b):
        return np.exp(x @ b + offset) if link == "log" else x @ b + offset

    def deviance(b):
        return -2 * np.log(np.clip(np.where(y, means(b), 1 - means(b)), 1e-300, None)).sum()

    inside = {"type": "ineq", "fun": lambda b: np.append(means(b), 1 - means(b))}
    best = optimize.minimize(
        deviance, g.coef(m).to_numpy(), constraints=inside, method="SLSQP", tol=1e-12
    )
    assert inside["fun"](g.coef(m).to_numpy()).min() > -1e-9
    assert m.deviance == pytest.approx(deviance(g.coef(m).to_numpy()), abs=1e-6)
    assert m.deviance < best.fun + 1e-4 or inside["fun"](best.x).min() < -1e-7
    assert m.boundary == bool(
        np.minimum(1 - m.fitted_values, m.fitted_values + (link == "log")).min() < 1e-5
    )


def test_lm_keeps_a_polynomial_in_the_year_that_r_would_drop():
    year = np.arange(2001, 2021)
    m = g.lm(
        "y ~ year + I(year^2) + I(year^3)", {"year": year, "y": (year - 2010.0) ** 3 + year % 2}
    )
    assert g.coef(m).iloc[-1] == pytest.approx(np.polyfit(year - 2010, m.y, 3)[0])
    assert "R would drop I(year^3)" in repr(g.summary(m))


def test_single_term_rao_tests_agree_with_those_of_two_models(mixed):
    small = g.glm("count ~ 0 + x + offset(log(t))", g.poisson, mixed)
    large = g.update(small, ". ~ . + z")
    expected = g.anova(small, large, test="Rao")["Rao"].iloc[1]
    assert g.add1(small, "z", test="Rao")["Rao score"]["z"] == pytest.approx(expected)
    assert g.drop1(large, test="Rao")["Rao score"]["z"] == pytest.approx(expected)


def test_add1_of_a_missing_margin_starts_from_the_model_itself(mixed):
    m = g.glm("count ~ z + x:g", g.poisson, mixed)
    expected = [m.deviance, g.update(m, ". ~ . + x").deviance, g.update(m, ". ~ . + h").deviance]
    np.testing.assert_allclose(g.add1(m, "~ . + x + h")["Deviance"], expected)
