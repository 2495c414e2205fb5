import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from samples import counts, message
from scipy import optimize, special, stats

import glmkit as g
from glmkit.logistic import counting


@given(st.integers(0, 10_000), st.sampled_from(["x + z", "0 + x + z", "x + f", "x + offset(z)"]))
def test_exact_p_values_equal_those_from_listing_every_outcome(seed, terms):
    rng, n = np.random.default_rng(seed), 11
    data = pd.DataFrame(
        {
            "x": rng.integers(-2, 3, n) / 2,
            "z": rng.integers(-1, 2, n),
            "f": np.resize(list("abc"), n),
        }
    )
    data["y"] = rng.permutation(np.arange(n) < 5).astype(int)
    others = g.model_matrix(f"~ {terms}", data).drop(columns="x").to_numpy()
    outcomes = np.array(list(itertools.product([0, 1], repeat=n)))
    outcomes = outcomes[(outcomes @ others == data["y"].to_numpy() @ others).all(axis=1)]
    excess = (outcomes - data["y"].to_numpy()) @ data["x"].to_numpy()
    chances = special.softmax(outcomes @ data["z"].to_numpy() * ("offset" in terms))
    if not excess.any():
        with pytest.raises(g.GlmkitError, match="say nothing"):
            g.exact_logistic(f"y ~ {terms}", data, "x")
    else:
        expected = min(1, 2 * chances[excess >= 0].sum(), 2 * chances[excess <= 0].sum())
        assert g.exact_logistic(f"y ~ {terms}", data, "x").p_value == pytest.approx(expected)


@pytest.mark.parametrize("table", [[[7, 2], [3, 9]], [[30_000, 20_000], [19_000, 31_000]]])
def test_exact_inference_on_one_table_is_fishers_and_does_not_overflow(table):
    reference = stats.contingency.odds_ratio(table)
    expected = [reference.statistic, *reference.confidence_interval()]
    data = {"yes": [row[0] for row in table], "no": [row[1] for row in table], "x": [1, 0]}
    result, pooled = (
        g.exact_logistic("cbind(yes, no) ~ x", data),
        g.mantelhaen_test(np.array(table)[..., None], exact=True),
    )
    np.testing.assert_allclose(np.exp([result.estimate, *result.conf_int]), expected, rtol=1e-6)
    np.testing.assert_allclose([pooled.estimate, *pooled.conf_int], expected, rtol=1e-6)


@given(st.lists(st.tuples(st.booleans(), st.integers(-4, 4)), min_size=2, max_size=40))
def test_the_area_is_mann_and_whitneys(pairs):
    y, score = np.array([(True, 0), (False, 0), *pairs]).T
    result = g.roc(y, score)
    assert result.auc == pytest.approx(
        stats.mannwhitneyu(score[y == 1], score[y == 0]).statistic / (y.sum() * (1 - y).sum())
    )
    assert (
        result.curve["sensitivity"].is_monotonic_decreasing
        and result.curve["specificity"].is_monotonic_increasing
    )


def test_rounding_error_does_not_break_a_tie():
    assert g.roc([0, 1, 0, 1], [0.3, 0.1 + 0.2, 0.1, 0.9]).auc == 0.875


def test_firth_adds_a_half_to_each_cell_of_one_table():
    m = g.glm(
        "cbind(yes, no) ~ x", g.binomial, {"yes": [2, 6], "no": [7, 0], "x": [0, 1]}, method="firth"
    )
    assert g.coef(m)["x"] == pytest.approx(np.log(6.5 / 0.5 * 7.5 / 2.5))


def test_firth_tests_hold_the_whole_models_penalty(mixed):
    m = g.glm("y ~ x + z", g.binomial, mixed, method="firth")
    x, y = g.model_matrix(m).to_numpy(), mixed["y"].to_numpy()

    def penalised(b):
        p = special.expit(x[:, : len(b)] @ b)
        return (
            -2 * np.log(np.where(y, p, 1 - p)).sum()
            - np.linalg.slogdet(x.T @ (x * (p * (1 - p))[:, None]))[1]
        )

    expected = (
        optimize.minimize(penalised, [0, 0], tol=1e-10).fun
        - optimize.minimize(penalised, [0, 0, 0], tol=1e-10).fun
    )
    smaller = g.update(m, ". ~ x")
    for found in (
        g.drop1(m)["LRT"]["z"],
        g.anova(m)["Deviance"]["z"],
        g.anova(smaller, m)["Deviance"].iloc[1],
    ):
        assert found == pytest.approx(expected, abs=1e-7)


def test_every_report_of_an_effect_names_the_event(mixed):
    mixed["fate"] = np.where(mixed["y"], "died", "lived")
    m = g.glm("fate ~ x + h", g.binomial, mixed)
    reports = (
        g.odds_ratios(m).round(2),
        g.marginal_effects(m),
        g.dose_p(m),
        g.roc(m),
        g.classification_table(m),
    )
    reports += g.compare(m, mixed.iloc[0], mixed.iloc[1]), g.exact_logistic("fate ~ h", mixed)
    assert all('fate is "lived", not "died"' in repr(report) for report in reports)


def test_marginal_effects_follow_a_variable_through_its_transforms(mixed):
    m = g.glm("y ~ log(z) * factor(w) + poly(x, 2) + I(g == 'a')", g.binomial, mixed)

    def mean(**changes):
        return g.predict(m, mixed.assign(**changes), "response").mean()

    expected = {
        "z": (mean(z=mixed["z"] + 1e-5) - mean(z=mixed["z"] - 1e-5)) / 2e-5,
        "factor(w)2": mean(w=2) - mean(w=1),
        "factor(w)3": mean(w=3) - mean(w=1),
        "x": (mean(x=mixed["x"] + 1e-5) - mean(x=mixed["x"] - 1e-5)) / 2e-5,
        'I(g == "a")TRUE': mean(g="a") - mean(g="b"),
    }
    assert g.marginal_effects(m)["Estimate"].to_dict() == pytest.approx(expected)


def test_gof_test_says_when_its_counts_are_too_small(crabs):
    m = g.glm("y ~ width", g.binomial, crabs)
    assert "too small" in repr(g.gof_test(m)) and "too small" not in repr(
        g.gof_test(m, "~ cut(width, c(0, 25, 27, 40))")
    )


@pytest.mark.parametrize(
    "family",
    [
        g.binomial,
        g.poisson,
        g.gaussian,
        g.Gamma("log"),
        g.inverse_gaussian("log"),
        g.negative_binomial(2),
    ],
)
def test_quantile_residuals_of_a_true_model_are_normal(mixed, family):
    data = pd.concat([mixed] * 40, ignore_index=True)
    response = {g.binomial: "y", g.poisson: "count"}.get(
        family, "count" if "Neg" in repr(family) else "size"
    )
    first = g.glm(f"{response} ~ x", family, data)
    again = g.update(first, data=data.assign(**{response: g.simulate(first, seed=3)["sim_1"]}))
    assert stats.kstest(g.qresid(again, seed=4), "norm").pvalue > 0.01


def test_a_count_model_is_not_told_to_be_binomial():
    assert "family=binomial" not in message(
        lambda: g.odds_ratios(g.glm("y ~ x", g.poisson, counts()))
    )


def test_a_problem_past_the_limit_is_refused_before_the_work(monkeypatch):
    merged, sizes = counting._merged, []
    monkeypatch.setattr(counting, "_merged", lambda a, b: sizes.append(len(a)) or merged(a, b))
    with pytest.raises(g.GlmkitError, match="too large"):
        g.exact_logistic("Kyphosis ~ Start + Number + Age", g.datasets.load("kyphosis"), of="Start")
    assert sum(sizes) < counting.MOST_TRANSITIONS / 10
