import html.parser
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import glmkit as g
from glmkit.rbase import multiplicity


@pytest.fixture
def looms():
    return g.lm("breaks ~ wool * tension", g.datasets.load("warpbreaks"))


@pytest.fixture
def separated():
    d = {"y": [0, 0, 0, 3, 5, 2, 7, 4, 0, 0], "g": list("aaabbbccdd"), "x": [1, 2, 3] * 3 + [2]}
    with pytest.warns(g.SeparationWarning):
        return g.glm("y ~ g + x", g.poisson, d)


def test_a_mean_that_needs_an_infinite_estimate_is_at_its_limit(separated):
    means = g.emmeans(separated, "~ g", type="response")
    assert (means.to_frame()["rate"] == 0).tolist() == [True, False, False, True]
    ratios = g.pairs(means).to_frame().set_index("contrast")
    assert ratios.loc["a / b", "ratio"] == 0 and ratios.loc["b / d", "ratio"] == np.inf
    assert np.isnan(ratios.loc["a / d", "ratio"])
    assert ratios["SE"].dropna().index.tolist() == ["b / c"]
    assert g.pairs(g.regrid(means)).to_frame()["SE"].notna().sum() == 1
    with pytest.raises(g.GlmkitError, match="finite estimates"):
        g.avg_comparisons(separated, "g")


@pytest.mark.parametrize(("means", "df"), [(3, 4), (6, 40), (20, 1000)])
def test_tukeys_tail_is_scipys(means, df):
    expected = stats.studentized_range.sf(2.5 * np.sqrt(2), means, df)
    assert multiplicity.tukey_area(2.5, means, df) == pytest.approx(expected, rel=1e-7)


def test_the_single_step_method_is_tukeys_in_a_balanced_design(looms):
    m = g.update(looms, ". ~ wool + tension")
    tests, tukey = (
        g.glht(m, g.mcp(tension="Tukey")),
        g.pairs(g.emmeans(m, "tension"), reverse=True, infer=True),
    )
    np.testing.assert_allclose(g.summary(tests)["Pr(>|t|)"], tukey.to_frame()["p.value"], atol=1e-4)
    np.testing.assert_allclose(g.confint(tests)["upr"], tukey.to_frame()["upper.CL"], atol=1e-3)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8))
@settings(max_examples=30)
def test_adjusted_p_values_lie_in_the_known_order(p):
    methods = ("none", "BH", "hochberg", "holm", "bonferroni")
    assert (np.diff([g.p_adjust(p, method) for method in methods], axis=0) > -1e-12).all()
    assert (g.p_adjust(p, "hommel") <= g.p_adjust(p, "hochberg") + 1e-12).all()


@given(st.lists(st.integers(0, 30), min_size=8, max_size=20, unique=True), st.floats(-3, 3))
@settings(max_examples=20, deadline=None)
def test_lowess_leaves_a_line_as_it_is(x, slope):
    smooth = g.lowess(x, slope * np.array(x) + 1, f=0.9, iter=0)
    np.testing.assert_allclose(smooth.y, slope * smooth.x + 1, atol=1e-8)


def test_marginal_effects_are_slopes_weighted_by_trials():
    m = g.glm(
        "cbind(NoKilled, NoBeetles - NoKilled) ~ Dose", g.binomial, g.datasets.load("beetles")
    )
    np.testing.assert_allclose(
        g.marginal_effects(m).iloc[:, :2], g.avg_slopes(m, wts=True)[["estimate", "std.error"]]
    )


def test_dharmas_published_figures(crabs):
    r = g.simulateResiduals(g.glm_nb("satellites ~ width", crabs))
    assert "dispersion = 0.59949, p-value = 0.08" in repr(g.testDispersion(r))
    assert "ratioObsSim = 1.2263, p-value = 0.096" in repr(g.testZeroInflation(r))
    assert "D = 0.068839, p-value = 0.3853" in repr(g.testUniformity(r))
    assert "p-value < 0.008" in repr(
        g.testDispersion(g.glm("satellites ~ width", g.poisson, crabs))
    )


def test_a_link_by_row_gets_all_the_rows_and_refuses_others():
    rng = np.random.default_rng(0)
    x, t = rng.normal(size=150_000), rng.uniform(1, 3, 150_000)
    d = {"x": x, "t": t, "y": rng.poisson(t * np.exp(x / 2))}
    link = g.make_link(
        "rate", lambda mu: np.log(mu / t), lambda eta: t * np.exp(eta), lambda eta: t * np.exp(eta)
    )
    own, plain = g.glm("y ~ x", g.poisson(link), d), g.glm("y ~ x + offset(log(t))", g.poisson, d)
    np.testing.assert_allclose(
        [*g.coef(own), own.null_deviance], [*g.coef(plain), plain.null_deviance], 1e-6
    )
    with pytest.raises(g.GlmkitError, match="differs by row"):
        g.predict(own, {"x": [0]})


def test_folds_keep_the_weights_that_were_given_as_a_vector(crabs):
    by_name = g.glm("y ~ width", g.binomial, crabs, weights="1 + (weight > 2)")
    by_value = g.glm("y ~ width", g.binomial, crabs, weights=1 + (crabs["weight"] > 2).to_numpy())
    np.testing.assert_allclose(
        *(g.cv_glm(crabs, m, K=5, seed=1).delta for m in (by_name, by_value))
    )


def test_names_stay_text_in_every_form_of_a_table():
    d = {"a_%<b>|": [1, 2, 3, 4, 5, 7], "g": ["<i>", "$x$"] * 3, "y": [2, 1, 4, 3, 7, 5]}
    table, cells = g.regression_table({"A&B": g.lm("y ~ `a_%<b>|` + g", d)}), []
    reader = html.parser.HTMLParser()
    reader.handle_data = cells.append
    reader.feed(table.to_html())
    assert {"a_%<b>|", "<i>", "$x$", "A&B", "Ref."} <= set(cells)
    assert r"a\_\%\textless{}b\textgreater{}\textbar{} &" in table.to_latex()
    assert r"| a\_%&lt;b&gt;\| |" in table.to_markdown()


def test_a_table_says_when_its_models_have_different_rows(looms):
    assert "different rows" in repr(g.regression_table([looms, g.update(looms, subset="-1")]))
    assert "different rows" not in repr(g.regression_table([looms, looms]))


def test_an_exported_ratio_keeps_its_step(crabs):
    ratios = g.odds_ratios(g.glm("y ~ width", g.binomial, crabs), per={"width": 2})
    assert "width (per 2 units)" in ratios.to_csv() and "e-0" not in repr(ratios)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m: g.emmeans(m, "~ tensoin"), "Did you mean 'tension'"),
        (lambda m: g.emmeans(m, "wool", at={"tension": "X"}), "no level 'X'"),
        (lambda m: g.contrast(g.emmeans(m, "wool"), "consec"), "adjust="),
        (lambda m: g.contrast(g.emmeans(m, "wool"), "trt.vs.ctrl", ref=2), "'A', 'B'"),
        (lambda m: g.emmeans(g.update(m, "exp(.) ~ ."), "wool", type="response"), "exp"),
        (lambda m: g.joint_tests(g.update(m, subset="-(1:9)")), "empty"),
        (lambda m: g.deltaMethod(m, "__import__('os')"), "Syntax error"),
        (lambda m: g.wald_test(g.vcov(m), g.coef(m), Terms=[2, 3]), 'Terms="4:6"'),
        (lambda m: g.termplot(m), "interactions"),
        (lambda m: g.rate_ratios(m), "log link"),
        (
            lambda m: g.cv_glm(m.data, g.update(m, ". ~ tension", subset="1:19")),
            "Merge rare",
        ),
        (lambda m: g.simulateResiduals(m, refit=True), "refit"),
    ],
)
def test_a_refusal_names_the_cause(looms, call, words):
    with pytest.raises(g.GlmkitError, match=words):
        call(looms)


@pytest.mark.parametrize(
    "draw",
    [
        lambda m: g.plot(g.allEffects(m)),
        lambda m: g.plot(g.Effect(["x", "$g$"], m), multiline=True),
        lambda m: g.plot(g.emmeans(m, "$g$")),
        lambda m: g.emmip(m, "~ `$g$`", CIs=True),
        lambda m: g.plot(g.rate_ratios(m)),
        lambda m: g.visreg(m, "x", by="$g$"),
        lambda m: g.termplot(m, se=True),
        g.crPlots,
        g.residualPlots,
    ],
)
def test_every_display_draws_a_users_dollars_as_text(draw):
    d = {"x": range(8), "$g$": [r"$\bad$", "b"] * 4, "y": [1, 3, 2, 5, 4, 9, 6, 8]}
    draw(g.glm("y ~ x + `$g$`", g.poisson, d))
    figure = plt.gcf()
    figure.canvas.draw()
    assert any(r"\$\bad\$" in text.get_text() for text in figure.findobj(plt.Text))
    plt.close("all")


def test_contrasts_can_be_contrasted(looms):
    twice = g.pairs(g.pairs(g.emmeans(looms, "~ tension | wool")), by="contrast")
    crossed = g.contrast(g.emmeans(looms, "~ tension * wool"), interaction="pairwise")
    np.testing.assert_allclose(g.tidy(twice)["estimate"], g.tidy(crossed)["estimate"])


def test_a_pickled_result_holds_no_column_that_was_not_fitted(crabs):
    m = g.glm("y ~ color", g.binomial, crabs.assign(secret="confidential"))
    for result in (g.Effect("color", m), g.emmeans(m, "color"), g.terms(m), g.avg_comparisons(m)):
        stored = pickle.dumps(result)
        assert b"confidential" not in stored and repr(pickle.loads(stored)) == repr(result)


def test_a_dates_effect_is_per_day():
    m = g.lm("y ~ day", {"day": pd.date_range("2021", periods=4, freq="2D"), "y": [1, 4, 4, 7]})
    assert g.marginal_effects(m).loc["day", "Estimate"] == pytest.approx(g.coef(m)["day"])


@pytest.mark.parametrize(
    ("formula", "family"),
    [("log(2 * breaks) ~ wool", g.gaussian), ("log(breaks) ~ wool", g.Gamma("log"))],
)
def test_a_transformation_that_cannot_be_undone_is_refused_however_it_is_asked_for(formula, family):
    m = g.glm(formula, family, g.datasets.load("warpbreaks"))
    means = g.emmeans(m, "~ wool")
    for ask in (
        lambda: g.emmeans(m, "~ wool", type="response"),
        lambda: g.emmeans(m, "~ wool", regrid="response"),
        lambda: g.summary(means, type="response"),
        lambda: g.regrid(means),
    ):
        with pytest.raises(g.GlmkitError, match="cannot be back-transformed"):
            ask()
