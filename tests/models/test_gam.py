"""gam: its derivatives, its invariances, Dask, plots and bad input."""

import pickle
import warnings
from concurrent.futures import ThreadPoolExecutor

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, stats
from scipy.special import expit

import glmkit as g
from glmkit.models.gam import search
from glmkit.rbase.quadratic_forms import weighted_chi_squared_p

pytestmark = pytest.mark.usefixtures("quietly")


def table(n=300, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": rng.uniform(0, 6, n).round(2), "z": rng.normal(size=n)})
    d["g"] = rng.choice(list("abcd"), n)
    eta = np.sin(d["x"]) + 0.3 * d["z"] ** 2 + 0.5 * (d["g"] == "b") - 0.5
    d["hit"], d["size"] = rng.binomial(1, expit(eta)), rng.gamma(10, np.exp(eta / 4))
    return d.assign(y=eta + rng.normal(0, 0.5, n), count=rng.poisson(np.exp(eta.clip(upper=3))))


D = table()
MODELS = {
    "y": "gaussian",
    "hit": g.binomial("probit"),
    "count": "quasipoisson",
    "size": g.Gamma("log"),
}


@pytest.mark.parametrize("method", ["GCV.Cp", "REML", "ML"])
@pytest.mark.parametrize("response", MODELS)
def test_the_search_ends_at_a_minimum_with_the_true_curvature(response, method, monkeypatch):
    ends, minimise = [], search.Search.minimise

    def spy(self, *arguments):
        found = yield from minimise(self, *arguments)
        ends.append((self.criterion, found))
        return found

    monkeypatch.setattr(search.Search, "minimise", spy)
    m = g.gam(f"{response} ~ s(x) + s(z, k = 5) + g", MODELS[response], D, method=method)
    hessian, h = ends[-1][1].derivatives.hessian, np.array([0.02, -0.01])
    values = []
    for sign in (-1, 0, 1):
        g.update(m, sp=(m.sp * np.exp(sign * h)).tolist())
        values.append(ends[-1][0].value(ends[-1][1].fit))
    profiled = np.linalg.inv(np.linalg.inv(hessian)[:2, :2])
    assert values[0] + values[2] - 2 * values[1] == pytest.approx(h @ profiled @ h, rel=1e-3)
    assert abs(values[2] - values[0]) < 1e-5


@settings(max_examples=10)
@given(
    power=st.integers(-9, 9),
    origin=st.sampled_from([0, 2000]),
    bs=st.sampled_from(["tp", "cr", "cc"]),
)
def test_units_change_nothing(power, origin, bs):
    formula, unit = f'y ~ s(x, bs = "{bs}")', 10.0**power
    plain, moved = (
        g.gam(formula, data=D),
        g.gam(formula, data=D.assign(x=(D["x"] + origin) * unit, y=D["y"] / unit)),
    )
    np.testing.assert_allclose(g.fitted(moved) * unit, g.fitted(plain), atol=1e-4)


def test_no_penalty_is_a_glm_and_an_endless_one_a_line():
    knots = ", ".join(map(str, np.quantile(np.unique(D["x"]), [0.25, 0.5, 0.75])))
    free = g.gam('count ~ s(x, bs = "cr", k = 5, fx = TRUE)', g.poisson, D)
    assert g.AIC(free) == pytest.approx(
        g.AIC(g.glm(f"count ~ ns(x, knots = c({knots}))", g.poisson, D))
    )
    straight = g.gam("count ~ s(x)", g.poisson, D, sp=1e14)
    np.testing.assert_allclose(
        g.fitted(straight), g.fitted(g.glm("count ~ x", g.poisson, D)), rtol=1e-6
    )


def test_x_beside_its_own_smooth_is_aliased():
    both, alone = g.gam("y ~ x + s(x)", data=D), g.gam("y ~ s(x)", data=D)
    assert np.isnan(g.coef(both)["x"]) and both.edf["x"] == 0
    with warnings.catch_warnings(action="error"):
        np.testing.assert_allclose(g.predict(both, {"x": [9]}), g.predict(alone, {"x": [9]}))
    assert "straight part" in repr(g.summary(g.gam("y ~ s(x) + s(z, by = x)", data=D)))


@pytest.mark.parametrize("level", ["a", "c"])
def test_a_level_with_no_events_leaves_the_rest_as_it_was(level):
    d = D.assign(count=D["count"] * (D["g"] != level))
    m = g.gam("count ~ g + s(z, k = 4) + s(x, fx = TRUE)", g.poisson, d)
    assert m.infinite["(Intercept)" if level == "a" else "gc"] == -np.inf
    np.testing.assert_allclose(
        g.fitted(m).groupby(d["g"]).sum(), d.groupby("g")["count"].sum(), atol=1e-6
    )
    assert "Separation" in repr(g.summary(m)) and g.summary(m).s_table.notna().all(axis=None)
    assert np.isnan(g.anova(m).pTerms_table.loc["g", "p-value"])


def test_many_rows_reach_the_same_minimum_by_working_models(monkeypatch):
    d = table(12_000)
    quick = g.gam("hit ~ s(x) + s(z) + g", g.binomial, d, method="REML")
    monkeypatch.setattr("glmkit.models.gam.estimation._WORKING_MODELS_FROM", np.inf)
    np.testing.assert_allclose(g.update(quick).edf, quick.edf, atol=1e-4)


def test_dask_prints_what_memory_prints():
    def text(d):
        formula = 'size ~ s(x, z, k = 12) + s(g, bs = "re")'
        return repr(g.summary(g.gam(formula, g.Gamma("log"), d, method="REML", sp=[0.1, 5])))

    assert text(dd.from_pandas(D, 3)) == text(D)
    lazy = g.gam("y ~ s(x)", data=dd.from_pandas(D, 2))
    np.testing.assert_allclose(g.fitted(lazy).compute(), g.fitted(g.gam("y ~ s(x)", data=D)))
    assert g.plot(lazy).has_data()


def test_k_can_be_a_loops_variable_in_threads_and_pickles():
    def fit(k):
        return g.gam("y ~ s(x, k = k)", data=D)

    with ThreadPoolExecutor(3) as pool:
        models = list(pool.map(fit, [4, 6, 8]))
    assert [len(g.coef(g.update(pickle.loads(pickle.dumps(m))))) for m in models] == [4, 6, 8]


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(search, "_MOST_STEPS", 1)
    with pytest.warns(g.GlmkitWarning, match="did not converge"):
        m = g.gam("count ~ s(x) + s(z)", g.poisson, D)
    assert not m.converged and "did not converge" in repr(g.summary(m))


@pytest.mark.parametrize("y", [0 * D["x"], 1 + 2 * D["x"], D["x"] > 3])
@pytest.mark.parametrize("method", ["GCV.Cp", "REML"])
def test_a_perfect_fit_gives_an_answer_or_a_reason(y, method):
    try:
        m = g.gam(
            "y ~ s(x)", g.binomial if y.dtype == bool else g.gaussian, D.assign(y=y), method=method
        )
    except g.GlmkitError as error:
        assert "Separation" in str(error)
    else:
        np.testing.assert_allclose(g.fitted(m), y, atol=1e-8)
        assert repr(g.summary(m))


@given(x=st.floats(0.01, 400), count=st.integers(1, 30), df=st.sampled_from([1, 7, 1e5, np.inf]))
def test_equal_weights_give_the_chi_squared_and_f_tails(x, count, df):
    expected = stats.chi2.sf(x, count) if np.isinf(df) else stats.f.sf(x / count, count, df)
    assert weighted_chi_squared_p(3 * x, np.full(count, 3.0), df) == pytest.approx(
        expected, rel=1e-7, abs=0
    )


@given(x=st.floats(0.1, 60), weight=st.floats(1e-3, 0.99))
def test_two_weights_give_the_integral_over_the_angle(x, weight):
    def tail(angle):
        return np.exp(-x / 2 / (np.cos(angle) ** 2 + weight * np.sin(angle) ** 2))

    expected = integrate.quad(tail, 0, np.pi / 2, epsabs=0)[0] * 2 / np.pi
    assert weighted_chi_squared_p(x, np.array([1, weight])) == pytest.approx(
        expected, rel=1e-6, abs=0
    )


def test_each_kind_of_smooth_has_its_panel():
    m = g.gam('y ~ s(x, z, k = 12) + s(size, k = 4) + s(g, bs = "re")', data=D)
    surface, curve, effects = g.plot(m, residuals=True, shade=True)
    assert curve.get_ylabel().startswith("s(size,") and surface.get_title().startswith("s(x,z,")
    x, y = curve.lines[-1].get_data()
    shares = g.predict(m, {"x": 1, "z": 0, "g": "a", "size": x}, type="terms")["s(size)"]
    np.testing.assert_allclose(y, shares, atol=1e-10)
    assert len(effects.collections[0].get_offsets()) == 4
    assert g.plot(m, select=2, trans=expit, shift=1).lines[-1].get_ydata() == pytest.approx(
        expit(y + 1)
    )


def test_too_small_a_basis_is_noticed():
    d = D.assign(y=np.sin(3 * D["x"]) + 0.2 * D["z"])
    small, large = (g.gam_check(g.gam(f"y ~ s(x, k = {k})", data=d), seed=1) for k in (4, 25))
    assert small.k_table["p-value"].iloc[0] == 0 < large.k_table["p-value"].iloc[0]
    assert "converged" in repr(small) and all(ax.has_data() for ax in small.ax)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ te(x, z)", {}, r"s\(x, z\)"),
        ('y ~ s(x, bs = "ps")', {}, "cr"),
        ("y ~ s(x, m = 1)", {}, "not 'm'"),
        ("y ~ s(x)", {"select": True}, "select"),
        ("y ~ s(x)", {"family": "nb"}, "negative_binomial"),
        ("y ~ .", {}, "List the terms"),
        ("y ~ s(g)", {}, "factor"),
        ("y ~ s(x) + s(x, z)", {}, "overlap"),
        ("y ~ s(x) + s(x, by = g)", {}, "ordered"),
        ("y ~ s(x) * g", {}, "by = g"),
        ("y ~ s(x, z, size)", {}, "two"),
        ("y ~ s(hit)", {}, "without s"),
        ("y ~ s(round(x), k = 9)", {}, "k = 7"),
        ("y ~ s(x, k = 200) + s(z, k = 200)", {}, "more coefficients than data"),
        ("y ~ s(x)", {"sp": [1, 2]}, "needs 1"),
        ("y ~ s(x)", {"method": "REML", "gamma": 1.4}, "GCV.Cp"),
        ('y ~ s(x, bs = "cr")', {"knots": {"x": [1, 2, 3]}}, "knots"),
        ("y ~ s(x)", {"knots": {"X": [1, 2]}}, "Did you mean"),
        ("count * (x < 3) ~ s(x)", {"family": g.poisson("identity")}, "edge"),
        ("x < 3 ~ s(x, sp = 0.01)", {"family": g.binomial("log")}, "edge"),
    ],
)
def test_bad_input_names_its_cure(formula, options, words):
    with pytest.raises(g.GlmkitError, match=words):
        g.gam(formula, data=D, **options)


def test_a_smooth_in_glm_names_gam():
    with pytest.raises(g.GlmkitError, match=r"gam\(\)"):
        g.glm("y ~ s(x)", data=D)
