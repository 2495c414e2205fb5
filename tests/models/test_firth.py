"""Firth's fit obeys its control."""

import pytest
from samples import crabs

import glmkit as g


def test_firth_obeys_maxit():
    with pytest.warns(g.GlmkitWarning, match="converge"):
        assert g.glm("y ~ width", g.binomial, crabs, method="firth", maxit=1).iter == 1


def firth(**arguments):
    return g.glm("y ~ width", g.binomial, crabs, method="firth", **arguments)


def test_a_start_at_the_answer_ends_at_once():
    assert firth(start=g.coef(firth())).iter == 1 < firth().iter


def test_a_loose_epsilon_stops_sooner():
    assert firth(epsilon=0.01).iter < firth().iter


def test_the_trace_has_a_line_for_each_step(capsys):
    assert firth(trace=True).iter == capsys.readouterr().out.count("Iterations - ")
