import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import glmkit as g


def by_enumeration(counts):
    """Fisher's p-value for three rows, from every table with the same margins."""
    law = stats.random_table(counts.sum(axis=1), counts.sum(axis=0))
    rows = list(itertools.product(*(range(c + 1) for c in counts.sum(axis=0))))
    first, second = ([r for r in rows if sum(r) == total] for total in counts.sum(axis=1)[:2])
    tables = [np.array([a, b, counts.sum(axis=0) - a - b]) for a in first for b in second]
    chances = law.pmf(np.array([t for t in tables if t.min() >= 0]))
    return chances[chances <= law.pmf(counts) * (1 + 1e-7)].sum()


@given(st.lists(st.integers(0, 3), min_size=12, max_size=12))
@settings(max_examples=20, deadline=None)
def test_the_network_agrees_with_enumeration(cells):
    counts = np.reshape(cells, (3, 4)) + np.eye(3, 4, dtype=int)
    assert g.fisher_test(counts).p_value == pytest.approx(by_enumeration(counts))


@given(st.integers(1, 60), st.floats(0, 1), st.floats(0.01, 0.99))
@settings(max_examples=30, deadline=None)
def test_the_binomial_test_agrees_with_scipys(n, share, p):
    x = round(n * share)
    ours, theirs = g.binom_test(x, n, p), stats.binomtest(x, n, p)
    assert ours.p_value == pytest.approx(theirs.pvalue)
    assert ours.conf_int == pytest.approx(tuple(theirs.proportion_ci()), abs=1e-9)


@given(st.integers(0, 40), st.floats(0.5, 30), st.floats(0.2, 20), st.booleans())
@settings(max_examples=30, deadline=None)
def test_a_quantile_undoes_its_tail(k, mu, size, lower):
    log_p = g.pnbinom(k, size, mu=mu, lower_tail=lower, log_p=True)
    assert g.qnbinom(log_p, size, mu=mu, lower_tail=lower, log_p=True) == k
    assert g.dnbinom(k, size, mu=mu) == pytest.approx(stats.nbinom.pmf(k, size, size / (size + mu)))


def test_simulated_p_values_are_near_the_exact_one_and_repeat():
    counts = [[3, 1, 2], [1, 3, 5]]
    found = [g.fisher_test(counts, simulate_p_value=True, B=20_000, seed=1).p_value for _ in "12"]
    assert found[0] == found[1] == pytest.approx(g.fisher_test(counts).p_value, abs=0.012)


def test_two_rates_expect_the_binomial_mean():
    assert g.poisson_test([3, 9], [10, 14], r=2).parameter == pytest.approx(12 * 20 / 34)


def test_an_empty_row_is_named():
    t = g.table(g.factor(["a", "b"] * 20, ["a", "b", "gone"]), [0, 0, 1, 1] * 10)
    with pytest.warns(g.GlmkitWarning) as caught:
        g.chisq_test(t)
    assert any("row 'gone' is empty" in str(warning.message) for warning in caught)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: g.chisq_test([[1, -2], [3, 4]]), "-2"),
        (lambda: g.chisq_test(g.addmargins([[1, 2], [3, 4]])), "totals"),
        (lambda: g.fisher_test(pd.crosstab([1, 2], [1, 2], margins=True)), "'All'"),
        (lambda: g.fisher_test(np.arange(36).reshape(6, 6) * 7 % 40 + 20), "simulate_p_value"),
        (lambda: g.prop_test(11, 10), "11 of 10"),
        (lambda: g.binom_test(1.5, 10), "whole"),
        (lambda: g.t_test([1, 1, 1]), "constant"),
        (lambda: g.t_test("y ~ g", data={"y": [1, 2, 3], "g": list("abc")}), "exactly 2"),
    ],
)
def test_a_refusal_names_the_cause(call, words):
    with pytest.raises(g.GlmkitError, match=words):
        call()
