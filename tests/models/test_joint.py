"""multinom, polr, zeroinfl and hurdle: limits, invariance, Dask, threads and bad input."""

import re
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import glmkit as g
from glmkit.families.counts import Counts

pytestmark = pytest.mark.usefixtures("quietly")


def table(n=400, seed=0, levels=3):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.normal(size=n), "g": rng.integers(levels, size=n).astype(str)})
    d["g"] = "l" + d["g"]
    d["grade"] = pd.qcut(d["x"] + rng.logistic(size=n), 4, list("abcd"))
    mean = np.exp(1.2 + 0.3 * d["x"]) * rng.gamma(3, 1 / 3, n)
    return d.assign(y=rng.poisson(mean) * (rng.random(n) > 0.35), w=rng.integers(1, 4, n))


FITS = {
    "multinom": lambda terms, d, **k: g.multinom(f"grade ~ {terms}", d, **k),
    "polr": lambda terms, d, **k: g.polr(f"grade ~ {terms}", d, **k),
    "zeroinfl": lambda terms, d, **k: g.zeroinfl(f"y ~ {terms}", d, dist="negbin", **k),
    "hurdle": lambda terms, d, **k: g.hurdle(f"y ~ {terms}", d, dist="negbin", **k),
}
each_kind = pytest.mark.parametrize("fit", FITS.values(), ids=FITS)


def slopes(m, name="x"):
    frame = g.tidy(m)
    return frame.loc[frame["term"].str.endswith(name), ["estimate", "std.error"]].to_numpy()


@each_kind
@settings(max_examples=8)
@given(power=st.integers(-8, 8), origin=st.sampled_from([0, 2000, -1e6]))
def test_units_and_origin_change_nothing(fit, power, origin):
    d = table()
    plain, moved = fit("x + g", d), fit("x + g", d.assign(x=(d["x"] + origin) * 10.0**power))
    np.testing.assert_allclose(slopes(moved) * 10.0**power, slopes(plain), rtol=1e-5)
    assert g.logLik(moved) == pytest.approx(g.logLik(plain), abs=1e-6)


@each_kind
def test_a_raw_cubic_in_the_year_is_the_orthogonal_one(fit):
    d = table().assign(year=lambda d: 2000 + (5 * d["x"]).round())
    raw, orthogonal = fit("year + I(year^2) + I(year^3)", d), fit("poly(year, 3)", d)
    z = [np.divide(*slopes(m, name).T) for m, name in ((raw, "^3)"), (orthogonal, ")3"))]
    np.testing.assert_allclose(*z, rtol=1e-4)


@each_kind
def test_weights_are_repeated_rows(fit):
    d = table().assign(w=lambda d: d["w"] - 1)
    weighted, repeated = fit("x + g", d, weights="w"), fit("x + g", d.loc[d.index.repeat(d["w"])])
    np.testing.assert_allclose(g.vcov(weighted), g.vcov(repeated), rtol=1e-4, atol=1e-9)
    np.testing.assert_allclose(
        slopes(fit("x + g", d, weights="1e9 * w"))[:, 0], slopes(weighted)[:, 0], rtol=1e-6
    )


@each_kind
def test_coded_factors_give_what_their_columns_give(fit):
    d = table(6000, levels=20)
    columns = pd.get_dummies(d["g"], drop_first=True, dtype=float)
    coded, dense = fit("x + g", d), fit(" + ".join(["x", *columns]), d.join(columns))
    assert coded.rows.info.layout.groups
    np.testing.assert_allclose(g.vcov(coded), g.vcov(dense), rtol=1e-6, atol=1e-10)


@each_kind
def test_dask_prints_what_memory_prints(fit):
    def text(d):
        m = fit("x + g + I(2 * x)", d, weights="w")
        lines = f"{m}\n{g.drop1(m)}\n{g.sandwich(m).round(6)}\n{g.summary(m)}"
        return re.sub(r"Pearson residuals:.*?\n\n", "", lines, flags=re.DOTALL), m

    d = table().sort_values("grade")  # so that no partition has every category
    (expected, local), (found, lazy) = text(d), text(dd.from_pandas(d, 3, sort=False))
    assert found == expected
    assert list(g.predict(lazy).compute()) == pytest.approx(list(g.predict(local)))


def test_dask_takes_a_matrix_of_counts_and_finds_limits():
    d = table(60).assign(none=lambda d: d["w"] * (d["g"] != "l1"))
    fits = [g.multinom("cbind(w, y, none) ~ g", x) for x in (d, dd.from_pandas(d, 2))]
    assert fits[0].infinite == fits[1].infinite == {"none:gl1": -np.inf}
    assert g.anova(g.update(fits[1], ". ~ 1"), fits[1])["Df"].iloc[1] == 4


@each_kind
def test_fits_in_threads_and_closures_keep_their_own_data(fit):
    def one(seed):
        d, shift = table(seed=seed), seed
        return slopes(fit("I(x + shift) + g", d, env={"shift": shift}), "shift)")

    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_array_equal(list(pool.map(one, range(4))), [one(k) for k in range(4)])


@each_kind
def test_gaps_are_padded_and_aliased_rows_are_doubted(fit):
    d = table().assign(twice=lambda d: 2 * d["x"], x=lambda d: d["x"].mask(d.index == 3))
    m = fit("x + twice", d, na_action=g.na_exclude)
    assert g.predict(m).isna().tolist() == (d.index == 3).tolist()
    with pytest.warns(g.GlmkitWarning, match="rank-deficient"):
        g.predict(m, {"x": 1, "twice": 5})


@settings(max_examples=25)
@given(st.lists(st.integers(0, 3), min_size=9, max_size=9))
def test_a_saturated_multinom_has_the_logs_of_ratios_even_with_empty_cells(cells):
    counts = np.reshape(cells, (3, 3)) + np.eye(3)
    d = pd.DataFrame(counts, columns=list("abc")).assign(g=list("pqr"))
    m = g.multinom("cbind(a, b, c) ~ 0 + g", d)
    with np.errstate(all="ignore"):
        np.testing.assert_allclose(g.coef(m), np.log(counts[:, 1:] / counts[:, :1]).T, atol=1e-8)
    np.testing.assert_allclose(g.fitted(m), counts / counts.sum(axis=1)[:, None], atol=1e-9)


@pytest.mark.parametrize("method", ["logistic", "probit", "cloglog", "loglog"])
def test_a_baseline_wholly_in_the_first_category_sends_everything_else_up(method):
    d = table(200)
    m = g.polr("grade ~ x + g", d.assign(grade=d["grade"].mask(d["g"] == "l0", "a")), method=method)
    rest = g.polr("grade ~ x + g", d[d["g"] != "l0"], method=method)
    assert m.infinite == dict.fromkeys(["gl1", "gl2", "a|b", "b|c", "c|d"], np.inf)
    np.testing.assert_allclose(slopes(m), slopes(rest), rtol=1e-6)
    np.testing.assert_allclose(g.confint(m, "x"), g.confint(rest, "x"), rtol=1e-5)


def test_a_steep_slope_with_one_overlap_is_finite():
    x = np.append(np.arange(-300, 300), [0.6, 150.6])
    grade = np.append(np.digitize(x[:-2], [0.5, 150.5]), [0, 1])
    d = pd.DataFrame({"x": np.append(x, [0.4]), "grade": np.append(grade, 1)})
    assert g.polr("factor(grade) ~ x", d).infinite == {}
    assert g.polr("factor(grade) ~ x", d.iloc[:-1]).infinite["x"] == np.inf


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog", "cauchit"])
def test_a_group_with_no_zeros_has_no_inflation(link):
    d = table()
    d = d[(d["g"] != "l2") | (d["y"] > 0)]
    assert g.zeroinfl("y ~ x | g", d, link=link).infinite == {"zero_gl2": -np.inf}
    assert g.hurdle("y ~ x | g", d, link=link).infinite == {"zero_gl2": np.inf}


def test_a_level_with_only_zeros_leaves_a_hurdles_count_part_open():
    d = table().assign(y=lambda d: d["y"] * (d["g"] != "l1"))
    m = g.hurdle("y ~ g", d)
    assert np.isnan(g.coef(m)["count_gl1"]) and m.infinite == {"zero_gl1": -np.inf}
    np.testing.assert_allclose(g.fitted(m), d.groupby("g")["y"].transform("mean"), atol=1e-9)
    assert np.isfinite(g.residuals(m)).all()


def test_a_hurdle_is_a_logistic_regression_beside_a_truncated_one():
    d = table()
    m, binary = g.hurdle("y ~ x | x + g", d), g.glm("y > 0 ~ x + g", g.binomial, d, epsilon=1e-14)
    np.testing.assert_allclose(g.vcov(m, model="zero"), g.vcov(binary), rtol=1e-5)
    np.testing.assert_allclose(1 - g.predict(m, type="prob", at=0)["0"], g.fitted(binary))
    np.testing.assert_allclose(g.predict(m, type="prob", at=range(200)).sum(axis=1), 1)


@given(
    y=st.sampled_from([0, 1, 7, 300, 70_000, 5_000_000]), tau=st.floats(-6, 9), gap=st.floats(-1, 1)
)
def test_the_negative_binomial_and_its_derivatives_are_scipys(y, tau, gap):
    eta, h = np.log(y + 1) + gap, 1e-4

    def terms(eta, tau):
        return Counts("negbin", [np.array([eta]), None, np.array([tau])]).at(np.array([float(y)]))

    theta, here, above, below = (
        np.exp(tau),
        terms(eta, tau),
        terms(eta, tau + h),
        terms(eta, tau - h),
    )
    expected = stats.nbinom.logpmf(y, theta, theta / (theta + np.exp(eta)))
    assert here.value[0] == pytest.approx(expected, abs=1e-6)
    slack = {"rel": 1e-4, "abs": 1e-6 + 1e-9 * y}
    assert here.scores[2] == pytest.approx((above.value - below.value) / (2 * h), **slack)
    for k in (0, 2):
        assert here.weights[k, 2] == pytest.approx(
            (below.scores[k] - above.scores[k]) / (2 * h), **slack
        )


@pytest.mark.parametrize("dist", ["poisson", "negbin"])
@pytest.mark.parametrize("fit", [g.zeroinfl, g.hurdle])
def test_draws_have_the_fitted_frequencies(fit, dist):
    m = fit("y ~ x", table(), dist=dist)
    draws = g.simulate(m, 50, seed=1).to_numpy().ravel()
    expected = g.predict(m, type="prob", at=range(8)).mean()
    np.testing.assert_allclose(np.bincount(draws)[:8] / len(draws), expected, atol=0.01)


def test_edits_act_on_each_part():
    m = g.hurdle("y ~ x + g | x", table())
    for change, expected in {
        ". ~ . - x": "y ~ g | 1",
        ". ~ . | . + w": "y ~ x + g | x + w",
        ". ~ w": "y ~ w",
        "~ 1 | .": "y ~ 1 | x",
    }.items():
        assert repr(g.formula(g.update(m, change))) == expected
    assert repr(g.formula(g.update(g.update(m, ". ~ x"), ". ~ . | 1"))) == "y ~ x | 1"


def test_glm_nb_says_that_theta_is_infinite():
    with pytest.warns(g.SeparationWarning, match="theta"):
        m = g.glm_nb("y ~ 1", {"y": [1, 2, 1, 2, 1, 3, 2]})
    assert m.infinite == {"Log(theta)": np.inf} and "counts are Poisson" in repr(g.summary(m))
    assert g.glm_nb("y ~ x", table()).infinite == {}


D = table(100)
TWO_PART = g.hurdle("y ~ x | g", D)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: g.multinom("grade ~ x", D, decay=0.1), "decay"),
        (lambda: g.multinom("grade ~ x + offset(x)", D), "offset"),
        (lambda: g.multinom("grade ~ x", D, subset='grade == "a"'), "two or more"),
        (lambda: g.multinom("x ~ w", table(600)), "600 categories"),
        (lambda: g.multinom("cbind(w, -y) ~ x", D), "negative counts"),
        (lambda: g.multinom("grade ~ 0", D), "0 coefficients"),
        (lambda: g.multinom("grade ~ x", D, wieghts="w"), "weights"),
        (lambda: g.polr("w ~ x", D), r"ordered\(w"),
        (lambda: g.polr("g ~ x", D), "is text"),
        (lambda: g.polr("factor(w > 1) ~ x", D), "binomial"),
        (lambda: g.polr("grade ~ x", D, method="cauchit"), "logistic"),
        (lambda: g.anova(g.polr("grade ~ x", D)), "Anova"),
        (lambda: g.anova(g.polr("grade ~ x", D), g.multinom("grade ~ x", D)), "lrtest"),
        (lambda: g.zeroinfl("x ~ g", D), "negative counts"),
        (lambda: g.zeroinfl("y / 2 ~ g", D), "non-integer"),
        (lambda: g.zeroinfl("grade ~ g", D), "labels"),
        (lambda: g.zeroinfl("w ~ g", D), "no zeros"),
        (lambda: g.zeroinfl("0 * w ~ g", D), "every value"),
        (lambda: g.zeroinfl("y ~ x | g | w", D), "3 parts"),
        (lambda: g.zeroinfl("y ~ x", D, link="log"), "cloglog"),
        (lambda: g.hurdle("y ~ x", D, zero_dist="negbin"), "geometric"),
        (lambda: g.anova(TWO_PART), "lrtest"),
        (lambda: g.drop1(TWO_PART, "~ x"), "which part"),
        (lambda: g.step(TWO_PART, "~ x"), "which part"),
        (lambda: g.vuong(TWO_PART, TWO_PART), "same probability"),
        (lambda: g.vuong(TWO_PART, g.update(TWO_PART, weights="w")), "without weights"),
        (lambda: g.vuong(TWO_PART, g.lm("y ~ x", D)), "whole counts"),
    ],
)
def test_bad_input_names_its_cure(call, words):
    with pytest.raises(g.GlmkitError, match=words):
        call()
