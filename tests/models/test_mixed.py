"""Mixed models: the blocked factor, the gradients, invariances, limits and bad input."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse, stats
from scipy.special import expit

import glmkit as g
from glmkit.engine.mixed import factor as factoring
from glmkit.engine.mixed import structure
from glmkit.engine.mixed.objective import OfTheta
from glmkit.engine.mixed.structure import Structure, TermShape, largest_chain
from glmkit.models.mixed.estimation import criterion_for
from glmkit.models.mixed.problem import MixedProblem


def table(n=240, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame(
        {"x": rng.normal(size=n), "a": rng.integers(20, size=n), "b": rng.integers(6, size=n)}
    )
    d["f"], d["w"] = rng.choice(list("pqr"), n), rng.integers(1, 4, n)
    own = rng.normal(size=(3, 20))
    eta = own[0, d["a"]] + (0.5 + 0.6 * own[1, d["a"]]) * d["x"] + 0.7 * own[2, d["b"]]
    return d.assign(
        y=eta + rng.normal(size=n),
        hit=rng.binomial(1, expit(eta)),
        count=rng.poisson(np.exp(eta / 2)),
    )


D = table()
CROSSED = " ~ x + (x | a) + (1 | b)"


@given(
    seed=st.integers(0, 99),
    widths=st.lists(st.integers(1, 3), min_size=1, max_size=6),
    dense=st.booleans(),
)
def test_the_blocked_factor_is_the_dense_one(seed, widths, dense):
    rng, n = np.random.default_rng(seed), 30
    pupil = rng.integers(12, size=n)
    nested = [(pupil, 13), (pupil // 3, 4), (pupil, 13), (pupil // 6, 2)]  # one pupil has no rows
    groupings = [*nested, (rng.integers(4, size=n), 4), (rng.integers(3, size=n), 3)]
    chosen = rng.permutation(len(groupings))
    terms = [TermShape(*groupings[j], width) for j, width in zip(chosen, widths, strict=False)]
    with pytest.MonkeyPatch.context() as patch:
        for module in (structure, factoring):
            patch.setattr(module, "DENSE_ENTRIES", 10**6 if dense else 9)
        layout = Structure(terms, largest_chain(terms), n)
        entries, w = rng.normal(size=layout.effects.shape), rng.random(n)
        factor = factoring.BlockedFactor(layout, entries, w)
        solutions = factor.row_solutions()
        new = rng.normal(size=(5, layout.size)) * (rng.random((5, layout.size)) < 0.3)
        forms = factor.quadratic_forms(sparse.csr_array(new))
    u = layout.times(entries, np.eye(layout.size))
    whole = u.T * w @ u + np.eye(layout.size)
    inverse = np.linalg.inv(whole)
    assert factor.log_determinant == pytest.approx(np.linalg.slogdet(whole)[1])
    np.testing.assert_allclose(factor.solve(u.T), inverse @ u.T, atol=1e-10)
    np.testing.assert_allclose(solutions, (inverse @ u.T)[layout.effects, np.arange(n)], atol=1e-10)
    np.testing.assert_allclose(forms, np.diagonal(new @ inverse @ new.T), atol=1e-10)
    for term, span in enumerate(layout.spans):
        variances = np.einsum("kkg->kg", factor.within_groups(term)).ravel()
        np.testing.assert_allclose(variances, np.diagonal(inverse)[span])


@pytest.mark.parametrize(
    ("formula", "family", "restricted", "points"),
    [
        ("y" + CROSSED, g.gaussian(), True, 1),
        ("y" + CROSSED, g.gaussian(), False, 1),
        ("hit" + CROSSED, g.binomial("cauchit"), False, 1),
        ("count" + CROSSED, g.negative_binomial(2), False, 0),
        ("hit ~ x + (0 + x | a)", g.binomial("probit"), False, 3),
    ],
)
def test_the_gradient_is_that_of_the_criterion(formula, family, restricted, points):
    m = (g.lmer if family.is_normal else partial(g.glmer, family=family))(formula, D, weights="w")
    problem = MixedProblem.of(m.rows, family)
    objective = OfTheta(criterion_for(problem, restricted, points))
    size = (4 if "(1 | b)" in formula else 1) + 2 * (points > 0 and not family.is_normal)
    x = np.random.default_rng(1).uniform(0.2, 0.6, size)
    slopes = [(objective(x + h).value - objective(x - h).value) / 2e-4 for h in 1e-4 * np.eye(size)]
    np.testing.assert_allclose(objective(x).gradient, slopes, rtol=1e-4, atol=1e-4)


def test_the_likelihood_is_that_of_a_multivariate_normal():
    m = g.lmer("y" + CROSSED, D, REML=False, weights="w")
    x, v = g.getME(m, "X").to_numpy(), g.VarCorr(m)
    same = {k: np.equal.outer(*[D[k].to_numpy()] * 2) for k in "ab"}
    covariance = (
        same["a"] * (x @ v["a"].to_numpy() @ x.T)
        + same["b"] * v["b"].iloc[0, 0]
        + np.diag(v.sc**2 / D["w"])
    )
    assert g.logLik(m) == pytest.approx(
        stats.multivariate_normal(x @ g.fixef(m).to_numpy(), covariance).logpdf(D["y"])
    )
    np.testing.assert_allclose(g.vcov(m), np.linalg.inv(x.T @ np.linalg.solve(covariance, x)))


@settings(max_examples=6)
@given(power=st.integers(-7, 7), origin=st.sampled_from([0, 2000]), linear=st.booleans())
def test_units_and_origin_change_nothing_and_bring_no_warning(power, origin, linear):
    def fit(d):
        return (
            g.lmer("y" + CROSSED, d, REML=False)
            if linear
            else g.glmer("hit" + CROSSED, d, g.binomial)
        )

    with warnings.catch_warnings(action="error"):
        plain, moved = fit(D), fit(D.assign(x=(D["x"] + origin) * 10.0**power))
    assert g.logLik(moved) == pytest.approx(g.logLik(plain), abs=1e-6) and not g.isSingular(moved)
    np.testing.assert_allclose(
        *(g.summary(m).coefficients.iloc[1, 2] for m in (plain, moved)), rtol=1e-4
    )


def test_a_singular_fit_is_exactly_so(capsys):
    d = D.assign(y=(D["a"] % 5) * (1 + D["x"]) + D["y"] - g.fitted(g.lm("y ~ x * factor(a)", D)))
    m = g.lmer("y ~ x + (x | a)", d)
    assert g.getME(m, "theta").iloc[2] == 0 and "singular" in capsys.readouterr().err
    assert g.VarCorr(m).correlation["a"].iloc[0, 1] == pytest.approx(1, abs=1e-15)
    assert g.confint(m, ".sig03").iloc[0, 1] == 1


def test_profiles_of_three_correlated_effects_reach_the_cutoff():
    m = g.lmer("y ~ x + (x + w | a)", table(600), REML=False)
    ends = g.confint(m, signames=False)
    estimates = [*g.VarCorr(m).to_frame()["sdcor"], *g.fixef(m)]
    assert ((ends.iloc[:, 0] <= estimates) & (estimates <= ends.iloc[:, 1])).all()
    held = g.update(m, f". ~ . - x + offset({ends.loc['x'].iloc[1]} * x)")
    assert 2 * (g.logLik(m) - g.logLik(held)) == pytest.approx(stats.chi2.ppf(0.95, 1), rel=1e-4)


@pytest.mark.parametrize("level", ["p", "r"])
def test_a_level_with_no_events_leaves_the_fit_of_the_rest(level):
    with pytest.warns(g.SeparationWarning):
        m = g.glmer(
            "count ~ x + f + (1 | a)", D.assign(count=D["count"] * (D["f"] != level)), g.poisson
        )
    rest = g.glmer("count ~ x + f + (1 | a)", D[D["f"] != level], g.poisson)
    assert g.logLik(m) == pytest.approx(g.logLik(rest)) and "Separation" in repr(g.summary(m))
    np.testing.assert_allclose(g.confint(m, "x"), g.confint(rest, "x"), rtol=1e-4)
    np.testing.assert_allclose(
        g.fitted(m), g.fitted(rest).reindex(D.index, fill_value=0), atol=1e-5
    )
    name, limit = next(iter(m.infinite.items()))
    ends = g.confint(m, name).iloc[0]
    assert limit == ends.iloc[0] == -np.inf and -10 < ends.iloc[1] < 0


def test_a_variance_or_a_shape_with_no_maximum_is_named():
    with pytest.warns(g.GlmkitWarning, match=r"variance of \(1 \| a\) has no finite"):
        g.glmer("a %% 2 ~ x + (1 | a)", D, g.binomial)
    with pytest.warns(g.GlmkitWarning, match="shape has no finite"):
        m = g.glmer_nb("w ~ x + (1 | a)", D)
    assert g.getME(m, "glmer.nb.theta") == np.inf


def test_rows_of_no_weight_are_left_out():
    m, rest = (
        g.lmer("y" + CROSSED, D, weights="w - 1"),
        g.lmer("y" + CROSSED, D[D["w"] > 1], weights="w - 1"),
    )
    assert (g.REMLcrit(m), g.nobs(m)) == pytest.approx((g.REMLcrit(rest), g.nobs(rest)))


def test_fits_in_threads_are_the_same():
    def fit(seed):
        return g.fixef(g.glmer("count ~ x + (1 | a)", table(seed=seed), g.poisson)).tolist()

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(fit, range(3))) == [fit(seed) for seed in range(3)]


def test_predictions_use_the_terms_that_are_named():
    m, new = g.lmer("y" + CROSSED, D), {"x": [2], "a": ["7"], "b": [3.0]}
    effects = g.ranef(m)
    parts = [g.fixef(m) @ [1, 2], effects.a.loc["7"] @ [1, 2], effects.b.loc["3"].iloc[0]]
    assert g.predict(m, new).iloc[0] == pytest.approx(sum(parts))
    assert g.predict(m, {"x": 2, "a": 7}, re_form="~ (1 + x | a)").iloc[0] == pytest.approx(
        sum(parts[:2])
    )
    for none in (np.nan, pd.NA, "NA", "~0"):
        assert g.predict(m, {"x": 2}, re_form=none).iloc[0] == pytest.approx(parts[0])


def test_the_caterpillars_are_sorted_with_their_bars():
    effects = g.ranef(g.lmer("y" + CROSSED, D))
    first, _, last = g.dotplot(effects)
    np.testing.assert_allclose(first.lines[0].get_xdata(), np.sort(effects.a.iloc[:, 0]))
    widths = [np.ptp(bar[:, 0]) for bar in last.collections[0].get_segments()]
    np.testing.assert_allclose(sorted(widths), np.sort(3.92 * effects.to_frame()["condsd"].tail(6)))


def test_tidy_has_the_fixed_effects_and_then_the_spreads():
    frame = g.tidy(g.lmer("y ~ x + (x | a)", D), conf_int=True)
    assert list(frame["term"])[2:] == [
        "sd__(Intercept)",
        "sd__x",
        "cor__(Intercept).x",
        "sd__Observation",
    ]
    assert list(frame)[:4] == ["effect", "group", "term", "estimate"] and "p.value" not in frame


M = g.lmer("y ~ x + (1 | a)", D)
WIDE = pd.DataFrame(
    {"y": np.arange(24_000) % 7, "a": np.arange(24_000) // 4, "b": np.arange(24_000) % 5999}
)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: g.glm("y ~ x + (1 | a)", data=D), "glmer"),
        (lambda: g.lmer("y ~ x", D), "No random effects"),
        (lambda: g.lmer("y ~ x + 1 | a", D), "brackets"),
        (lambda: g.lmer("y ~ x * (1 | a)", D), "brackets"),
        (lambda: g.lmer("y ~ (1 | a + b)", D), "cannot be a grouping"),
        (lambda: g.lmer("y ~ ar1(x | a)", D), "not offered"),
        (lambda: g.lmer("y ~ (1 | a)", D, subset="a == 1"), "> 1 sampled level"),
        (lambda: g.lmer("y ~ (1 | x)", D), "must be <"),
        (lambda: g.lmer("y ~ (factor(a) | a)", D), "unidentifiable"),
        (lambda: g.lmer("y ~ (x + I(2 * x) | a)", D), r"I\(2 \* x\)"),
        (lambda: g.lmer("y ~ (1 | a) + (1 | b)", WIDE), "most is 5,000"),
        (lambda: g.lmer("y ~ (1 | a)", dd.from_pandas(D, 2)), "Dask"),
        (lambda: g.lmer("0 * y ~ x + (1 | a)", D), "exactly"),
        (lambda: g.glmer("hit ~ (1 | a)", D, g.quasibinomial), "quasi"),
        (lambda: g.glmer("w ~ (1 | a)", D, g.Gamma), "lmer"),
        (lambda: g.glmer("hit ~ (1 | a)", g.binomial, D), "data"),
        (lambda: g.glmer("hit ~ (x | a)", D, g.binomial, nAGQ=5), "scalar"),
        (lambda: g.predict(M, {"x": 1, "a": 99}), "new levels.*'99'"),
        (lambda: g.predict(M, re_form="~ (1 | b)"), r"\(1 \| a\)"),
        (lambda: g.predict(M, marginal=True, re_form=np.nan), "Give one"),
        (lambda: g.avg_slopes(M, marginal=True, vcov=g.vcov(M)), "Give one"),
        (lambda: g.confint(M, nsim=9), 'method="boot"'),
        (lambda: g.refit(M, [1, 0]), "has 2 rows"),
        (lambda: g.summary(M, ddf="Kenward-Roger"), "Satterthwaite|drop1"),
        (lambda: g.step(M), "drop1"),
        (lambda: g.Anova(M, test_statistic="F"), "Kenward"),
        (lambda: g.lrtest(M, ". ~ . - x"), "REML"),
        (lambda: g.anova(M, g.lm("y ~ x", D), refit=False), "REML"),
        (lambda: g.pseudo_r2(g.glmer("hit ~ (1 | a)", D, g.binomial)), "mixed"),
        (lambda: g.gof_test(g.glmer("hit ~ (1 | a)", D, g.binomial)), "mixed"),
    ],
)
def test_bad_input_names_its_cure(call, words):
    with pytest.raises(g.GlmkitError, match=words):
        call()
