"""Wald tests and sandwiches."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from samples import counts, message

import glmkit as g


def test_a_wald_test_on_a_singular_covariance_is_refused():
    model = g.lm("y ~ x + z", counts(20).assign(site=["a", "b"] * 10))
    with pytest.raises(g.GlmkitError, match="singular"):
        g.linearHypothesis(model, ["x", "z"], vcov=g.vcovCL(model, cluster="~site"))


def test_a_covariance_that_is_not_positive_definite_is_refused():
    m = g.lm("y ~ x + z", counts(20))
    indefinite = np.array([[1, 0, 0], [0, 1, 2], [0, 2, 1.0]])
    assert "positive definite" in message(
        lambda: g.linearHypothesis(m, ["x", "z"], vcov=indefinite)
    )


def test_a_variance_that_is_rounding_error_gives_no_test():
    m = g.lm("y ~ site", counts(20).assign(site=["a", "b"] * 10))
    assert g.coeftest(m, g.vcovCL(m, "~site"))["t value"].isna().all()


def test_a_wald_test_keeps_its_digits_on_a_raw_cubic():
    d = counts(200).assign(year=np.resize(np.arange(1990, 2020), 200))
    m = g.lm("y ~ year + I(year^2) + I(year^3)", d)
    f = g.linearHypothesis(m, np.eye(4)[1:])["F"].iloc[1]
    assert f == pytest.approx(g.summary(m).fstatistic["value"], rel=1e-6)


def test_clustered_errors_form_no_matrix_of_rows_by_columns():
    rng, n, levels = np.random.default_rng(0), 40_000, 300
    d = counts(n).assign(f=pd.Categorical(rng.integers(levels, size=n)), id=np.arange(n) // 3)
    m = g.glm("y ~ f + z", g.poisson, d)
    tracemalloc.start()
    found = g.vcovCL(m, "~id", cadjust=False)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    x = g.model_matrix(m)
    sums = x.mul(m.weights * m.residuals, axis=0).groupby(d["id"]).sum().to_numpy()
    bread = g.vcov(m).to_numpy()
    np.testing.assert_allclose(found, bread @ sums.T @ sums @ bread, rtol=1e-6, atol=1e-12)
    assert peak < n * levels * 8 / 2
