"""update() sees the fit's table as it is now, and never other rows."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from samples import births, counts, crabs, message

import glmkit as g

AT_TOP_LEVEL = """
fits = []
for _, part in births.groupby("smoke"):
    fits.append(g.glm("low ~ lwt", g.binomial, part))
rows = g.nobs(g.update(fits[0], ". ~ . + age"))
"""


def test_update_after_a_loop_never_takes_another_groups_rows():
    def run():
        exec(AT_TOP_LEVEL, scope := {"g": g, "births": births})
        return scope["rows"]

    assert run() == 115


def test_update_never_takes_a_later_calls_local():
    def helper(d, earlier=None):
        return g.update(earlier) if earlier else g.lm("weight ~ width", d)

    def run():
        model = None
        for size in (100, 20):
            model = helper(crabs.iloc[:size], model)
        return g.nobs(model)

    assert "cannot tell which rows are meant" in message(run)


def test_update_sees_the_data_as_it_is_now():
    crabs = g.datasets.load("crabs")
    m = g.lm("weight ~ color", crabs)
    crabs["color"] = g.relevel(crabs["color"], "dark")
    assert g.update(m).xlevels["color"][0] == "dark" and m.xlevels["color"][0] == "medium light"
    crabs = crabs.assign(big=crabs["width"] > 26)
    assert "bigTRUE" in g.coef(g.update(m, ". ~ . + big"))


def test_update_never_reads_a_namesake_in_another_scope():
    def fitted_elsewhere(crabs):
        return g.lm("weight ~ width", crabs)

    def updated_elsewhere(model, crabs):
        return g.update(model, ". ~ . + y")

    assert g.nobs(g.update(fitted_elsewhere(crabs.iloc[:50]))) == 50
    assert g.nobs(updated_elsewhere(g.lm("weight ~ width", crabs), crabs.iloc[:20])) == 173
    models = [g.lm("weight ~ width", part) for part in (crabs.iloc[:30], crabs.iloc[:40])]
    assert g.nobs(g.update(models[0])) == 30
    parts = [bystander := crabs.iloc[:10]]
    model = g.lm("weight ~ width", parts[0])
    bystander = crabs
    assert g.nobs(g.update(model)) == 10 < len(bystander)


@pytest.mark.parametrize("library", [pd.DataFrame, pl.from_pandas, lambda d: d.to_dict("list")])
def test_samples_of_one_size_under_the_same_labels_are_other_rows(library):
    fits = []
    for seed in range(3):
        d = library(counts(50, seed))
        fits.append(g.glm("y ~ x", g.poisson, d))
    expected = g.coef(g.glm("y ~ x + z", g.poisson, counts(50, 0)))
    assert g.coef(g.update(fits[0], ". ~ . + z")).equals(expected)


@pytest.mark.parametrize(
    "edit",
    [
        lambda d: d[d["x"] > 4],
        lambda d: d.assign(y=d["y"][::-1].to_numpy()),
        lambda d: d.assign(x=d["x"] / 10),
        lambda d: pd.concat([d, d.set_axis(d.index + 100)]),
    ],
)
def test_a_table_in_doubt_is_refused_with_both_choices(edit):
    d = counts(50)
    m = g.glm("y ~ x", g.poisson, d)
    d = edit(d)
    with pytest.raises(g.GlmkitError, match=r"data=d .* data=m\.data"):
        g.update(m)
    assert g.coef(g.update(m, data=m.data)).equals(g.coef(m))
    assert g.nobs(g.update(m, data=d)) == len(d)


def test_rows_dropped_in_place_are_refused():
    d = counts(50)
    m = g.glm("y ~ x", g.poisson, d)
    d.drop(index=[3], inplace=True)
    assert "which rows" in message(lambda: g.update(m))


@pytest.mark.parametrize(
    "edit",
    [
        lambda d: d.sort_values("z"),
        lambda d: d.set_axis(d.index + 1000),
        lambda d: d.assign(k=g.factor(d["k"], labels=["u", "v"]), unused=0),
    ],
)
def test_the_same_rows_are_known_however_arranged(edit):
    d = counts(50).assign(k=["a", "b"] * 25)
    weights = np.arange(1.0, 51)
    m = g.glm("y ~ x + k", g.poisson, d, weights=weights)
    expected = g.coef(g.update(m, ". ~ . + I(z^2)")).to_numpy()
    d = edit(d.assign(square=d["z"] ** 2))
    np.testing.assert_allclose(g.coef(g.update(m, ". ~ . + square")), expected)


def test_a_value_taken_from_the_caller_stays_the_fits():
    d, fits = counts(200), []
    for low in (4, 6):
        w = np.full(200, low)
        fits.append(g.glm("y ~ x", g.poisson, d, subset="x > low", weights=w))
    again = g.update(fits[0], ". ~ . + z")
    assert g.nobs(again) == (d["x"] > 4).sum() and set(again.prior_weights) == {4}


def test_a_second_column_of_a_table_that_has_moved_on_is_refused():
    d = counts(30)
    m = g.lm("d$y ~ d$x")
    assert g.update(m, ". ~ . + d$z").rank == 3
    d = counts(30, seed=1)
    assert len(d) == 30 and "has changed" in message(lambda: g.update(m, ". ~ . + d$z"))


def test_a_dask_frame_may_gain_a_column_but_not_other_rows():
    d = dd.from_pandas(counts(100), npartitions=3)
    m = g.glm("y ~ x", g.poisson, d)
    d = d.assign(square=d["z"] ** 2)
    assert g.update(m, ". ~ . + square").rank == 3
    d = dd.from_pandas(counts(100, seed=1), npartitions=3)
    assert "which rows" in message(lambda: g.update(m))
