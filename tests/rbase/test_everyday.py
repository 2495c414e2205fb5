"""optim(), densities, expressions and value labels, where their lessons do not look."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import glmkit as g


@pytest.mark.parametrize("method", ["Nelder-Mead", "BFGS", "CG", "L-BFGS-B"])
@pytest.mark.parametrize("unit", [1, 1000])
def test_a_likelihood_by_hand_gives_the_fit_and_its_errors(method, unit, crabs):
    x, y = unit * crabs["weight"].to_numpy(), crabs["satellites"].to_numpy()
    o = g.optim(
        [0, 0],
        lambda b: -g.dpois(y, np.exp(b[0] + b[1] * x), log=True).sum(),
        method=method,
        hessian=True,
    )
    m = g.glm("y ~ x", g.poisson, {"x": x, "y": y}, epsilon=1e-12)
    assert o.convergence == 0
    np.testing.assert_allclose(o.par, g.coef(m), 1e-4)
    np.testing.assert_allclose(np.linalg.inv(o.hessian), g.vcov(m), 1e-3)


def test_an_objective_with_no_minimum_does_not_converge():
    assert g.optim([1.0], lambda p: -p[0], method="BFGS").convergence == 1


def test_the_objective_is_never_asked_outside_its_bounds():
    def fn(p):
        assert 0 <= p[0] <= 1
        return (p[0] + 1) ** 2

    o = g.optim([0.5], fn, lower=0, upper=1, hessian=True)
    assert o.par[0] == pytest.approx(0, abs=1e-8) and float(o.hessian) == pytest.approx(2)


@given(
    st.lists(st.floats(-1e9, 1e9).map(lambda x: round(x, 4)), min_size=2, max_size=9, unique=True),
    st.integers(1, 30),
)
def test_pretty_steps_are_equal_and_cover_the_values(x, n):
    edges = g.pretty(x, n)
    slack = 1e-6 * (edges[1] - edges[0])
    assert edges[0] <= min(x) + slack and max(x) - slack <= edges[-1] and len(edges) <= 1.5 * n + 3


@given(st.lists(st.integers(-50, 50), min_size=2, max_size=20))
def test_a_density_is_the_mean_of_its_kernels(x):
    k = g.density(x, bw=5)
    np.testing.assert_allclose(
        k.y, g.dnorm(k.x[:, None] - np.array(x), sd=5).mean(axis=1), atol=1e-4
    )


def clinic():
    d = pd.DataFrame({"arm": np.resize([0, 1, 1, 2], 12), "y": np.arange(12) % 5})
    d.to_stata(file := io.BytesIO(), value_labels={"arm": {0: "none", 1: "low", 2: "high"}})
    return g.read_dta(io.BytesIO(file.getvalue()))


def test_labels_in_a_formula_reach_new_rows_and_the_model_file():
    m = g.lm("y ~ as_factor(arm)", clinic())
    m.save(file := io.StringIO())
    assert list(g.coef(m).index)[1:] == ["as_factor(arm)low", "as_factor(arm)high"]
    for each in (m, g.read_model(io.StringIO(file.getvalue()))):
        assert g.predict(each, {"arm": [2]}).iloc[0] == pytest.approx((3 + 2 + 1) / 3)


def test_labels_are_not_put_on_recoded_values():
    with pytest.warns(g.GlmkitWarning, match="have changed"):
        assert g.levels(g.as_factor(clinic()["arm"] + 1)) == ["1", "2", "3"]


def test_an_expression_calls_the_users_function_and_no_python():
    def double(x):
        return 2 * x

    assert g.with_({"a": 2}, "double(a) + dpois(0, lambda = 0)") == 5
    with pytest.raises(g.GlmkitError, match="could not find function"):
        g.with_({"a": 2}, "eval('1')")
