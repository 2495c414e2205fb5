"""A function in `env` is replayed only if it treats each row by itself."""

import dask.dataframe as dd
import numpy as np
import pytest
from samples import counts, message
from scipy import stats

import glmkit as g


def test_a_function_that_looks_across_rows_never_gives_a_wrong_answer():
    d, env = counts(), {"centred": lambda x: x - x.mean()}
    m = g.glm("y ~ centred(x)", g.poisson, d, env=env)
    for use in (lambda: g.predict(m, d.tail(3)), lambda: g.marginal_effects(m)):
        assert "cannot be applied to other rows" in message(use)


ACROSS_ROWS = {
    "zscore": stats.zscore,
    "range": lambda x: (x - x.min()) / np.ptp(x),
    "winsorised": lambda x: np.minimum(x, np.quantile(x, 0.99)),
    "rank": stats.rankdata,
    "lag": lambda x: np.roll(x, 1),
    "halves": lambda x: np.where(x > np.median(x), "high", "low"),
}


@pytest.mark.parametrize("name", ACROSS_ROWS)
def test_it_is_fitted_in_memory_and_refused_elsewhere(name):
    d, env = counts(200), {"f": ACROSS_ROWS[name]}
    m = g.glm("y ~ f(x) + z", g.poisson, d, env=env)
    assert (
        m.deviance
        == g.glm("y ~ v + z", g.poisson, d.assign(v=env["f"](d["x"].to_numpy()))).deviance
    )
    with pytest.raises(g.GlmkitError, match=r"f\(\) cannot be applied"):
        g.predict(m, d.tail(1))
    with pytest.raises(g.GlmkitError, match="partition"):
        g.glm("y ~ f(x)", g.poisson, dd.from_pandas(d, npartitions=2), env=env)


def test_a_users_summary_is_kept_like_a_mean():
    d = counts(50)
    m = g.glm("y ~ I(x - middle(x))", g.poisson, d, env={"middle": np.median})
    np.testing.assert_allclose(g.predict(m, d.tail(2)), g.predict(m).iloc[-2:])


def test_a_function_that_the_loop_has_since_changed_gives_no_wrong_answer():
    d, power = counts(50), 1
    m = g.glm("y ~ f(x)", g.poisson, d, env={"f": lambda x: x**power})
    power = 2
    assert g.update(m, ". ~ . + z").deviance == g.glm("y ~ x + z", g.poisson, d).deviance
    assert "has changed" in message(lambda: g.predict(m, d))
