from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import glmkit as g

LAWS = [
    (g.rexp, (2,), stats.expon(scale=0.5)),
    *((g.rgamma, (a,), stats.gamma(a)) for a in (0.3, 1, 5, 40)),
    *((g.rbeta, ab, stats.beta(*ab)) for ab in ((0.4, 2), (3, 0.8), (2, 7))),
    (g.rt, (3,), stats.t(3)),
    *((g.rpois, (mu,), stats.poisson(mu)) for mu in (3, 12, 400)),
    *((g.rbinom, both, stats.binom(*both)) for both in ((20, 0.8), (900, 0.4))),
    (g.rnbinom, (2, 0.2), stats.nbinom(2, 0.2)),
]


@pytest.mark.parametrize(("draw", "parameters", "law"), LAWS)
def test_draws_follow_their_law(draw, parameters, law):
    g.set_seed(1)
    x, cuts = draw(10_000, *parameters), law.ppf([0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99])
    np.testing.assert_allclose((x[:, None] <= cuts).mean(axis=0), law.cdf(cuts), atol=0.017)


@given(st.integers(-1000, 1000), st.lists(st.integers(0, 700), max_size=4))
@settings(max_examples=20)
def test_the_stream_does_not_depend_on_how_it_is_asked(seed, sizes):
    g.set_seed(seed)
    pieces = [g.rpois(1, 2), *(g.runif(size) for size in sizes)]
    g.set_seed(seed)
    assert list(np.concatenate(pieces)[1:]) == list(g.runif(1 + sum(sizes))[1:])


@given(st.lists(st.integers(1, 4), min_size=2, max_size=12))
@settings(max_examples=20)
def test_a_weighted_shuffle_is_a_permutation(weights):
    assert sorted(g.sample(len(weights), prob=weights)) == list(range(1, len(weights) + 1))


def test_threads_share_out_the_stream_and_seeds_stay_apart(crabs):
    m = g.glm("satellites ~ width", g.poisson, crabs)
    g.set_seed(3)
    alone = g.runif(4000)
    g.set_seed(3)
    with ThreadPoolExecutor(4) as pool:
        work = list(pool.map(lambda _: (g.runif(500), g.simulate(m, seed=1)), range(8)))
    assert sorted(np.concatenate([u for u, _ in work])) == sorted(alone)
    assert all(sim.equals(work[0][1]) for _, sim in work)


def test_simulated_rows_keep_their_places_under_na_exclude(crabs):
    d = crabs.assign(
        width=crabs["width"].mask(crabs.index == 2), has=crabs["y"].map({0: "no", 1: "yes"})
    )
    for response in ("has", "cbind(y, 1 - y)", "y"):
        sims = g.simulate(g.glm(f"{response} ~ width", g.binomial, d, na_action=g.na_exclude), 2)
        assert list(sims.index[sims.isna().any(axis=1)]) == [2]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: g.rnorm(-1), "'n' must be 0 or more"),
        (lambda: g.rgamma(1, 2, rate=1, scale=1), "not both"),
        (lambda: g.rnbinom(1, 2), "'prob' or 'mu'"),
        (lambda: g.sample(3, 4), "replace=True"),
        (lambda: g.sample(3, prob=[1, -1, 1]), "-1"),
        (lambda: g.sample(3, prob=[1, 1]), "2 for 3"),
        (lambda: g.sample(pd.DataFrame({"a": [1]})), "d.index"),
        (lambda: g.seq(1, 5, by=-1), "wrong sign"),
        (lambda: g.rep([1, 2], [1, 2, 3]), "times"),
        (lambda: g.set_seed(np.random.default_rng()), "whole number"),
    ],
)
def test_a_refusal_names_the_cause_and_takes_no_draw(call, words):
    g.set_seed(1)
    with pytest.raises(g.GlmkitError, match=words):
        call()
    assert g.runif(1)[0] == pytest.approx(0.2655086631)


def test_where_r_changes_method_a_warning_says_so():
    with pytest.warns(g.GlmkitWarning, match="may not be R's"):
        g.sample(300, 2, True, prob=np.ones(300))
