"""What a model file must not reveal. The tests search the whole file, whatever its layout."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glmkit as gk


def patients(n=120):
    rng = np.random.default_rng(0)
    age, dose = rng.uniform(20, 80, n), rng.uniform(0, 50, n)
    signal = np.sin(age / 10) + (dose / 30) ** 2
    return pd.DataFrame(
        {
            "name": [f"Patient-{i}" for i in range(n)],
            "age": age,
            "dose": dose,
            "score": signal + rng.normal(0, 0.3, n),
            "ill": rng.binomial(1, 0.4, n),
            "ward": pd.Categorical(rng.choice(["a", "b", "c"], n)),
        }
    )


def written(m):
    gk.write_model(m, file := io.StringIO())
    return file.getvalue()


def numbers(node, under="", wanted=True):
    """Every number in a JSON value; or those beneath a key that contains `under`."""
    if isinstance(node, dict):
        return [x for k, v in node.items() for x in numbers(v, under, wanted or under in k)]
    if isinstance(node, list):
        return [x for v in node for x in numbers(v, under, wanted)]
    return [node] if wanted and isinstance(node, float) else []


def count_among(column, stored):
    """How many of a column's values are stored, as they are or less their mean."""
    stored = np.array(stored)
    return sum(
        np.isclose(stored, x, rtol=0, atol=1e-10).any()
        or np.isclose(stored, x - column.mean(), rtol=0, atol=1e-10).any()
        for x in column
    )


@pytest.mark.parametrize(
    ("fit", "response"), [("lm", "score"), ("glm", "ill"), ("multinom", "ward")]
)
def test_file_holds_nothing_of_a_subtracted_column(fit, response):
    """After y ~ . - name, no name is in the file, and the model that is read still predicts."""
    d = patients()[[response, "age", "name"]]
    m = getattr(gk, fit)(f"{response} ~ . - name", data=d)
    text = written(m)
    assert text.count("Patient-") == 0
    assert list(gk.predict(gk.read_model(io.StringIO(text)), d)) == list(gk.predict(m, d))


@pytest.mark.parametrize("columns", [["age"], ["age", "dose"]], ids=["curve", "surface"])
def test_file_of_a_gam_holds_no_data_value_as_a_knot(columns):
    """A thin plate spline keeps no data; the model read predicts within 0.01 standard errors."""
    d = patients()
    m = gk.gam(f"score ~ s({', '.join(columns)})", data=d)
    text = written(m)
    record = json.loads(text)
    for name in columns:
        assert count_among(d[name], numbers(record, under="knot", wanted=False)) == 0
        assert count_among(d[name], numbers(record)) <= 2  # the ends of its range

    rows = d[columns]
    inside = pd.concat([rows, rows.rolling(2).mean().dropna()], ignore_index=True)
    before = gk.predict(m, inside, se_fit=True)
    after = gk.predict(gk.read_model(io.StringIO(text)), inside, se_fit=True)
    assert (np.abs(after.fit - before.fit) <= 0.01 * before.se_fit).all()
    assert np.allclose(after.se_fit, before.se_fit, rtol=0.01)


@pytest.mark.parametrize(
    "formula",
    [
        'score ~ age + I(name == "x")',
        'score ~ age + ifelse(name %in% c("x", "y"), 1, age^2)',
        "score ~ age + is.na(name)",
        "score ~ age + factor(name) - factor(name)",
        "score ~ age + as.numeric(name) - as.numeric(name)",
        'score ~ age + I(as.factor(name) != "x")',
    ],
)
@pytest.mark.parametrize("dtype", [object, "category"])
def test_file_holds_no_label_that_is_only_compared(formula, dtype, quietly):
    d = patients().astype({"name": dtype})
    m = gk.lm(formula, d) if dtype == "category" or "as.numeric" not in formula else None
    m = m or gk.lm("score ~ age + name - name", d)
    text = written(m)
    assert "Patient-" not in text
    assert list(gk.predict(gk.read_model(io.StringIO(text)), d)) == list(gk.predict(m, d))


@pytest.mark.parametrize("term", ['relevel(site, "s1")', "C(site, sum)", "interaction(site, ward)"])
def test_file_holds_no_level_of_the_rows_left_out(term, quietly):
    d = patients()
    d["site"] = pd.Categorical([f"s{i % 3}" if i < 90 else f"Hidden-{i}" for i in range(120)])
    m = gk.lm(f"score ~ {term}", d, subset="1:90")
    text = written(m)
    assert "Hidden-" not in text
    assert list(gk.predict(gk.read_model(io.StringIO(text)), d[:90])) == list(gk.predict(m, d[:90]))


def test_file_holds_no_weights_that_the_call_spells_out():
    m = gk.lm("score ~ age", patients(4), weights=[1.125, 2.25, 3.375, 4.625])
    assert "3.375" in str(m.call) and "3.375" not in written(m)


@given(st.integers(0, 99), st.sampled_from([0.01, 1.0]), st.sampled_from([np.exp, np.rint, np.sin]))
@settings(max_examples=10)
def test_a_stored_curve_holds_far_beyond_the_data(seed, noise, shape):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"x": shape(rng.normal(0, 3, 80)), "g": gk.gl(2, 40)})
    d["y"] = np.sin(d["x"].rank() / 15) + rng.normal(0, noise, 80)
    m = gk.gam("y ~ g + s(x, k = 6, by = g)", data=d)
    new = pd.concat([d, d.assign(x=d["x"] + np.ptp(d["x"]) * rng.normal(0, 3, 80))])
    before = gk.predict(m, new, se_fit=True)
    after = gk.predict(gk.read_model(io.StringIO(written(m))), new, se_fit=True)
    assert (abs(after.fit - before.fit) <= 0.01 * before.se_fit).all()
    assert np.allclose(after.se_fit, before.se_fit, rtol=0.01)


@pytest.mark.parametrize("term", ["I(tension == 'L')", "ifelse(tension != 'H', 1, 0)"])
def test_labels_that_were_withheld_can_still_be_compared(term):
    d = gk.datasets.load("warpbreaks")
    m = gk.glm(f"breaks ~ {term}", gk.poisson, d)
    m.save(file := io.StringIO())
    assert gk.predict(gk.read_model(io.StringIO(file.getvalue())), d).equals(gk.predict(m, d))


def test_a_label_is_not_shown_for_being_part_of_one_in_the_formula():
    d = patients().assign(who=np.resize(["Annabel", "Anna", "Bo"], 120))
    gk.lm("age ~ I(who == 'Annabel')", d).save(file := io.StringIO())
    assert '"Anna"' not in file.getvalue()
