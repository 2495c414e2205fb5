"""What is said where the answer is not R's."""

import warnings

import pytest
from samples import counts

import glmkit as g


def test_a_constant_response_is_named():
    with pytest.warns(g.SeparationWarning, match="(?i)every|all .* (are|is) 1"):
        g.glm("y ~ x + z", g.binomial, counts(30).assign(y=1))


def test_the_models_own_print_says_that_rs_path_was_left():
    with warnings.catch_warnings(action="error"):
        m = g.glm(
            "y ~ x", g.quasibinomial, counts(80).assign(y=lambda d: d["y"] > 1), weights="1e-12 * x"
        )
    assert "R's path was left" in repr(m)


def test_rs_standard_error_stands_beside_its_stopping_value(quietly):
    diarrhea = g.datasets.load("diarrhea")
    m = g.glm("cbind(Cases, N - Cases) ~ Cephalexin + Age + Stay", g.binomial, diarrhea)
    assert "Cephalexin = 24.62 (standard error 12881)" in " ".join(repr(g.summary(m)).split())


def test_a_constant_response_of_a_linear_model_is_named():
    with pytest.warns(g.GlmkitWarning, match="every value of y is 3"):
        g.summary(g.lm("y ~ x", counts(20).assign(y=3)))
