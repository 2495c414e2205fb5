"""Folds of groups, the calibration of counts, letters, and scikit-learn's estimators."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import mixed_table
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import glmkit as g
from glmkit.generics.means.letters import largest_sets
from glmkit.sklearn import GlmClassifier, GlmRegressor

pytestmark = pytest.mark.usefixtures("quietly")


@settings(max_examples=50, derandomize=True)
@given(st.sets(st.sampled_from(list(itertools.combinations(range(6), 2)))))
def test_letters_mark_exactly_the_largest_sets_with_no_difference(differing):
    every = (set(x) for size in range(7) for x in itertools.combinations(range(6), size))
    alike = [own for own in every if not any(set(pair) <= own for pair in differing)]
    largest = [own for own in alike if not any(own < other for other in alike)]
    assert largest_sets(6, sorted(differing), 26) == sorted(largest, key=sorted)


def test_rows_whose_level_no_other_fold_has_are_counted():
    d = mixed_table()
    d["g"] = d.g.astype(str).mask((d.batch == 0) & (d.x > 0), "rare")
    m = g.glm("count ~ g", g.poisson, d)
    with pytest.raises(g.GlmkitError, match='new_levels="NA"'):
        g.cv_glm(d, m, groups="batch")
    found = g.cv_glm(d, m, groups=d.batch, new_levels="NA")
    others = [
        d[d.batch != k].groupby("g")["count"].mean().get(x)
        for k, x in zip(d.batch, d.g, strict=True)
    ]
    assert found.unscored == (d.g == "rare").sum() and np.isnan(found.delta[1])
    assert found.delta[0] == pytest.approx(np.nanmean((d["count"] - np.array(others, float)) ** 2))


def test_the_limits_for_counts_hold_a_true_model_at_their_rate():
    rng = np.random.default_rng(1)
    x = rng.normal(size=40_000)
    d = pd.DataFrame({"x": x, "y": rng.poisson(np.exp(x / 2) * rng.gamma(2, 1 / 2, len(x)))})
    table = g.calibration(g.glm_nb("y ~ x", d[::2]), newdata=d[1::2], g=200, level=0.5).to_frame()
    assert 0.4 < table["predicted"].between(table["lower"], table["upper"]).mean() < 0.6


def test_a_nuisance_factor_is_averaged_before_the_link_is_undone():
    m = g.glm("count ~ g + h", g.poisson, mixed_table())
    found = g.emmeans(m, "g", nuisance="h", regrid="response").to_frame()["rate"]
    np.testing.assert_allclose(found, np.exp(g.emmeans(m, "g").to_frame()["emmean"]))


def test_the_regressor_is_the_glm_wherever_its_rows_stand():
    d = mixed_table().sample(frac=1, random_state=1)
    fitted = GlmRegressor("~ x + g", g.poisson).fit(d, d["count"].to_numpy(), d["w"])
    expected = g.fitted(g.glm("count ~ x + g", g.poisson, d, weights="w"))
    np.testing.assert_allclose(fitted.predict(d), expected)


def test_the_classifier_works_in_a_search_on_arrays():
    d = mixed_table()
    x, labels = d[["x", "z"]].to_numpy(), np.where(d.y, "ill", "well")
    formulas = {"glmclassifier__formula": ["~ x1", "~ ."]}
    search = GridSearchCV(
        make_pipeline(StandardScaler(), GlmClassifier()), formulas, scoring="neg_log_loss"
    )
    chances = search.fit(x, labels).predict_proba(x)[:, 0]
    np.testing.assert_allclose(chances, g.fitted(g.glm("y ~ x + z", g.binomial, d)), rtol=1e-6)
    with pytest.raises(g.GlmkitError, match="two labels"):
        GlmClassifier().fit(x, d.g)


def test_a_nuisance_factor_follows_its_own_totals_under_other_weights():
    m = g.lm("size ~ g + h", mixed_table())
    found, plain = (g.emmeans(m, "g", weights="proportional", nuisance=x) for x in ("h", None))
    np.testing.assert_allclose(found["emmean"], plain["emmean"])


def test_each_group_has_a_typical_row():
    d = mixed_table()
    m = g.glm("y ~ x + g", g.binomial, d)
    expected = g.predict(m, {"x": d.x.mean(), "g": list("abc")}, type="response")
    np.testing.assert_allclose(g.avg_predictions(m, by="g", newdata="mean")["estimate"], expected)


def test_a_name_on_the_left_hides_no_predictor():
    d = mixed_table()
    assert GlmRegressor("z ~ .").fit(d[["x", "z"]], d["size"]).model_.rank == 3
    assert GlmRegressor("size ~ .").fit(d[["x", "size"]], d["size"]).model_.rank == 2
    with pytest.raises(g.GlmkitError, match="3 columns"):
        GlmRegressor().fit(d[["x", "z"]].to_numpy(), d["size"]).predict(np.ones((2, 3)))
