"""A pickle holds only the rows and columns that were fitted."""

import pickle

import dask.dataframe as dd
import numpy as np
import pytest
from samples import births, counts, message, trees

import glmkit as g
from glmkit.base import version


def test_a_pickle_holds_no_column_or_variable_that_the_model_does_not_use():
    d = births.assign(name=[f"PATIENT{i}" for i in births.index])
    model = g.glm("low ~ lwt", g.binomial, d, subset="age > 30", env={"other": d})
    for result in model, g.summary(model):
        assert b"PATIENT" not in pickle.dumps(result)
    assert g.confint(pickle.loads(pickle.dumps(model))).equals(g.confint(model))


SECRET = 123456.789


def cohort():
    d = counts(60).assign(site=["north", "south", "WITHHELD"] * 20, t=1.5)
    d.loc[d["site"] == "WITHHELD", ["x", "z"]] = SECRET
    d.loc[0, "x"] = np.nan
    return d.set_axis([f"{site}{j}" for j, site in enumerate(d["site"])])


@pytest.mark.parametrize(
    "terms", ["x + site", "factor(site) + log(z + 9)", "d$x + outside + f(z)", "x + I(z - mean(z))"]
)
@pytest.mark.parametrize("na_action", [g.na_omit, g.na_exclude])
def test_no_trace_of_a_row_that_the_subset_left_out(terms, na_action, quietly):
    d = cohort()
    env = {"outside": d["z"].to_numpy() ** 2, "f": np.cbrt}
    m = g.glm(f"y ~ {terms}", g.poisson, d, subset=d["z"] < 99, na_action=na_action, env=env)
    stored = pickle.dumps(m)
    assert b"WITHHELD" not in stored and np.float64(SECRET).tobytes() not in stored
    copy = pickle.loads(stored)
    for report in (g.summary, g.drop1, g.fitted, g.update, g.confint):
        assert repr(report(copy)) == repr(report(m))


def test_a_summarys_pickle_has_its_fields_and_no_predictor():
    d = counts(30)
    report = g.summary(g.glm("y ~ x", g.poisson, d))
    stored = pickle.dumps(report)
    assert d["x"].to_numpy()[7].tobytes() not in stored
    assert pickle.loads(stored).deviance_resid.equals(report.deviance_resid)


def test_another_subset_needs_the_data_again():
    copy = pickle.loads(pickle.dumps(g.glm("y ~ x", g.poisson, counts(), subset="x > 5")))
    assert "data=" in message(lambda: g.update(copy, subset=None))
    assert g.nobs(g.update(copy, subset=None, data=counts())) == 1000


def test_a_dask_model_keeps_the_way_to_its_files_but_no_rows(tmp_path):
    held = dd.from_pandas(counts().assign(name="PATIENT"), npartitions=2)
    held.to_parquet(tmp_path)
    models = [g.glm("y ~ x", g.poisson, data) for data in (held, dd.read_parquet(tmp_path))]
    stored = [pickle.dumps(model) for model in models]
    assert not any(b"PATIENT" in each for each in stored)
    without_rows, from_files = map(pickle.loads, stored)
    assert g.confint(from_files).equals(g.confint(models[1]))
    assert repr(g.summary(without_rows)) == repr(g.summary(models[0]))
    assert "update(m, data=d)" in message(lambda: g.confint(without_rows))
    assert g.update(without_rows, data=held).deviance == models[0].deviance


def test_another_version_refuses_a_pickle(monkeypatch):
    m = g.lm("Volume ~ Girth", trees)
    stored = [pickle.dumps(each) for each in (m, g.summary(m))]
    monkeypatch.setattr(version, "VERSION", "9.0")
    for each in stored:
        with pytest.raises(g.GlmkitError, match="this is 9.0"):
            pickle.loads(each)
