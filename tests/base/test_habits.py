import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import glmkit as g


@pytest.fixture
def m(crabs):
    return g.glm("y ~ width", g.binomial, crabs)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda m: g.predict(m, t="link"), "could be type, terms"),
        (lambda m: g.predict(m, se=True, se_f=True), "twice"),
        (lambda m: g.step(m, keep=len), "does not take 'keep'"),
        (lambda m: g.logLik(m, REML=True), "full likelihood"),
        (lambda m: g.update(m, ". ~ . + I(2 * width)", singular_ok=False), "singular fit.*I.2"),
        (lambda m: g.Anova(m, vcov=g.vcovHC), "Wald"),
    ],
)
def test_an_argument_that_cannot_be_honoured_is_refused_by_name(m, call, words):
    with pytest.raises(g.GlmkitError, match=words):
        call(m)


def test_keywords_that_name_columns_are_never_completed():
    assert list(g.data_frame(check=1, row=2)) == ["check", "row"]
    assert list(g.table(d=[1], use=[2]).dimnames) == ["d", "use"]


def test_r_names_and_harmless_values_pass(m):
    assert g.logLik(object=m, REML=False) == g.logLik(m)
    assert "model = FALSE" in repr(g.update(m, model=False).call)
    assert g.update(object=m).deviance == m.deviance
    assert g.vcovHC(x=m).equals(g.vcovHC(m))


def test_a_missing_function_names_its_substitute():
    with pytest.raises(AttributeError, match=r"scipy\.optimize"):
        g.uniroot  # noqa: B018


def test_incomplete_rows_are_listed(crabs):
    d = crabs.assign(width=crabs["width"].mask(crabs.index == 7)).iloc[4:]
    assert g.lm("y ~ width", d).na_action.to_dict() == {7: 3}


def test_one_number_spreads_over_a_vector(m):
    slope = g.coef(m)[["width"]]
    assert (g.coef(m) / slope).to_dict()["width"] == 1
    assert list(slope * [1, 2]) == [slope.iloc[0], 2 * slope.iloc[0]]


@pytest.mark.parametrize(
    ("formula", "subset"),
    [("y[-1] ~ width[-1]", "-1"), ("y[spine == 3] ~ width[spine == 3]", "spine == 3")],
)
def test_picked_rows_are_those_of_a_subset_and_refuse_new_data(crabs, formula, subset):
    picked = g.glm(formula, g.binomial, crabs)
    np.testing.assert_allclose(
        g.coef(picked), g.coef(g.glm("y ~ width", g.binomial, crabs, subset=subset))
    )
    assert repr(g.summary(pickle.loads(pickle.dumps(picked)))) == repr(g.summary(picked))
    with pytest.raises(g.GlmkitError, match="picks rows"):
        g.predict(picked, crabs)
    with pytest.raises(g.GlmkitError):
        g.vcovCL(picked, cluster="~ color")


def test_a_first_value_stays_the_fits(crabs):
    m = g.lm("weight ~ I(width - width[1])", crabs)
    assert g.predict(m, crabs.iloc[5:]).iloc[0] == pytest.approx(g.fitted(m).iloc[5])


def test_dates_of_every_type_are_days_since_1970():
    days = pd.Series(pd.date_range("1970-01-03", periods=6, freq="2D"))
    for column in (days, days.dt.date, days.dt.tz_localize("Asia/Tokyo")):
        m = g.lm("y ~ day", {"day": column, "y": [3, 5, 7, 9, 11, 13]})
        np.testing.assert_allclose(g.coef(m), [1, 1])
        assert g.predict(m, {"day": [pd.Timestamp("1970-02-01")]}).iloc[0] == pytest.approx(32)


def test_lm_keeps_a_column_that_r_drops_and_says_so():
    x = np.linspace(-8, -3, 21)
    m = g.lm("y ~ poly(x, 10, raw = TRUE)", {"x": x, "y": np.sin(3 * x)})
    orthogonal = g.lm("y ~ poly(x, 10)", {"x": x, "y": np.sin(3 * x)})
    assert g.deviance(m) == pytest.approx(g.deviance(orthogonal), rel=1e-4)
    assert "R would drop" in " ".join(repr(m).split())


@given(
    st.lists(st.integers(0, 6), min_size=8, max_size=8).filter(lambda y: np.count_nonzero(y) > 4)
)
@settings(max_examples=15, deadline=None)
def test_no_quasi_deviance_is_negative(y):
    with warnings.catch_warnings(action="ignore"):
        m = g.glm("y ~ x", g.quasi("log", "mu^2"), {"x": range(8), "y": y})
    assert m.deviance == pytest.approx((g.residuals(m) ** 2).sum()) and m.deviance >= 0
