"""Predictions and effects that the data do not fix are never shown as numbers."""

import warnings

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from samples import births, counts, crabs, empty_cell, message
from scipy import special

import glmkit as g


def test_an_effect_that_needs_an_empty_cell_is_not_a_number():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        assert np.isnan(g.marginal_effects(empty_cell()).loc["hq", "Estimate"])


def test_an_empty_cell_is_noticed_in_dask_rows_too():
    new = dd.from_pandas(pd.DataFrame({"g": ["c"], "h": ["q"]}), npartitions=1)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        found = g.predict(empty_cell(), new).compute()
    assert said or found.isna().all()


def test_rounding_a_table_invents_no_tiny_p_value():
    effects = g.marginal_effects(g.glm("low ~ lwt + smoke + ht", g.binomial, births))
    assert "<2e-16" not in repr(effects.round(2))


def test_a_design_for_new_rows_keeps_the_fits_knots():
    model, new = g.glm("y ~ ns(width, 3)", g.binomial, crabs), crabs[crabs["width"] > 27]
    assert np.allclose(
        np.asarray(g.model_matrix(model, new)) @ np.asarray(g.coef(model)), g.predict(model, new)
    )


def test_a_users_own_table_stays_a_table_after_a_join():
    fit = g.predict(g.glm("y ~ width", g.binomial, crabs), crabs, interval="confidence")
    assert fit.join(crabs)._repr_html_()


def test_effects_that_avoid_the_empty_cell_do_not_depend_on_the_coding():
    m = empty_cell()
    recoded = g.update(m, contrasts={"g": "contr.sum", "h": "contr.SAS"})
    first, second = (g.marginal_effects(each) for each in (m, recoded))
    assert first["Estimate"].isna().tolist() == [False, True, True]
    np.testing.assert_allclose(first, second, rtol=1e-6)
    assert "empty cell" in message(
        lambda: g.compare(m, {"g": "c", "h": "q"}, {"g": "a", "h": "p"}, "ratio")
    )


def test_an_aliased_column_spoils_no_effect():
    d = counts(100).assign(k=list("ab") * 50)
    plain, aliased = (g.lm(f"y ~ x + k{more}", d) for more in ("", " + I(x / 3)"))
    np.testing.assert_allclose(g.marginal_effects(aliased), g.marginal_effects(plain), rtol=1e-6)


@pytest.mark.parametrize("family", [g.binomial, g.binomial("cloglog"), g.gaussian])
def test_effects_of_many_levels_are_those_of_predicting_at_each(family):
    rng = np.random.default_rng(0)
    d = counts(6000).assign(f=pd.Categorical(rng.integers(60, size=6000)))
    d["y"] = rng.binomial(1, special.expit(d["z"] + np.sin(d["f"].astype(int))))
    m = g.glm("y ~ z + f", family, d)
    found = g.marginal_effects(m).loc["f7"]
    settings = [d.assign(f=pd.Categorical([level] * len(d))) for level in (7, 0)]
    means = [g.predict(m, rows, "response").mean() for rows in settings]
    a, b = (m.family.mu_eta(g.predict(m, x)) @ g.model_matrix(m, x) / len(d) for x in settings)
    assert found["Estimate"] == pytest.approx(means[0] - means[1], rel=1e-9)
    assert found["Std. Error"] ** 2 == pytest.approx((a - b) @ g.vcov(m) @ (a - b), rel=1e-8)
