"""On data from a true model of each kind, tests reject and intervals miss at their nominal rates.

The level is one half, at which a few dozen data sets show a standard error that is off by a factor
of two. Pooled over the kinds, the rates at the usual 5% are checked too.
"""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import glmkit as g

pytestmark = pytest.mark.usefixtures("quietly")

SETS, ROWS, GROUPS = 48, 240, 40
SLOPE = 0.5


def linear(x):
    return 0.2 + SLOPE * x


def ordered(rng, d):
    return pd.cut(SLOPE * d.x + rng.logistic(size=ROWS), [-np.inf, -1, 0, 1, np.inf])


def nominal(rng, d):
    logits = np.column_stack([0 * d.x, linear(d.x), -0.3 * d.x, 0.1 * d.x])
    return pd.Categorical((logits + rng.gumbel(size=logits.shape)).argmax(axis=1))


def positive_counts(rng, mean):
    return stats.poisson.ppf(rng.uniform(np.exp(-mean), 1), mean)


def beta(rng, d):
    mu, phi = special.expit(linear(d.x)), np.exp(2 + 0.3 * d.x)
    return rng.beta(mu * phi, (1 - mu) * phi)


def grouped(rng, d):
    return linear(d.x) + rng.normal(0, 0.5, GROUPS)[d.group]


def overdispersed(rng, d):
    return rng.poisson(np.exp(1 + linear(d.x)) * rng.gamma(2, 1 / 2, ROWS))


def binary(rng, d):
    return rng.binomial(1, special.expit(linear(d.x)))


# How a response is drawn, how it is fitted, and the coefficient whose true value is SLOPE.
# The predictor z has no effect.
F = "y ~ x + z"
KINDS = {
    "lm": (lambda rng, d: rng.normal(linear(d.x)), lambda d: g.lm(F, d), "x"),
    "binomial": (binary, lambda d: g.glm(F, g.binomial, d), "x"),
    "firth": (binary, lambda d: g.glm(F, g.binomial, d, method="firth"), "x"),
    "Gamma": (
        lambda rng, d: np.exp(linear(d.x)) * rng.gamma(5, 1 / 5, ROWS),
        lambda d: g.glm(F, g.Gamma("log"), d),
        "x",
    ),
    "glm_nb": (overdispersed, lambda d: g.glm_nb(F, d), "x"),
    "multinom": (nominal, lambda d: g.multinom(F, d), "1:x"),
    "polr": (ordered, lambda d: g.polr(F, d), "x"),
    "zeroinfl": (
        lambda rng, d: rng.poisson(np.exp(1 + linear(d.x))) * (rng.random(ROWS) > 0.3),
        lambda d: g.zeroinfl(F + " | 1", d),
        "count_x",
    ),
    "hurdle": (
        lambda rng, d: positive_counts(rng, np.exp(linear(d.x))) * binary(rng, d),
        lambda d: g.hurdle(F, d),
        "count_x",
    ),
    "betareg": (beta, lambda d: g.betareg(F + " | x", d), "x"),
    "gam": (
        lambda rng, d: rng.normal(linear(d.x) + np.sin(2 * d.w)),
        lambda d: g.gam(F + ' + s(w, bs = "cr")', data=d),
        "x",
    ),
    "lmer": (
        lambda rng, d: rng.normal(grouped(rng, d)),
        lambda d: g.lmer(F + " + (1 | group)", d, REML=False),
        "x",
    ),
    "glmer": (
        lambda rng, d: rng.poisson(np.exp(grouped(rng, d))),
        lambda d: g.glmer(F + " + (1 | group)", d, g.poisson),
        "x",
    ),
    "glmmTMB": (
        lambda rng, d: rng.poisson(np.exp(1 + grouped(rng, d))) * (rng.random(ROWS) > 0.3),
        lambda d: g.glmmTMB(F + " + (1 | group)", d, g.poisson, "~1"),
        "x",
    ),
    "geeglm": (
        lambda rng, d: rng.poisson(np.exp(grouped(rng, d))),
        lambda d: g.geeglm(F, g.poisson, d, id="group", corstr="exchangeable"),
        "x",
    ),
    "clogit": (
        lambda rng, d: rng.binomial(1, special.expit(grouped(rng, d))),
        lambda d: g.clogit(F + " + strata(group)", d),
        "x",
    ),
}


@cache
def p_values(kind):
    """For each data set: where the Wald interval first holds the truth, and the test of z."""
    draw, fit, name = KINDS[kind]
    rng, found = np.random.default_rng(list(KINDS).index(kind)), []
    for _ in range(SETS):
        d = pd.DataFrame(rng.normal(size=(ROWS, 3)), columns=["x", "z", "w"])
        d["group"] = np.arange(ROWS) % GROUPS
        m = fit(d.assign(y=draw(rng, d)))
        lower, upper = g.confint_default(m, name, level=0.5).iloc[0]
        z = stats.norm.ppf(0.75) * (lower + upper - 2 * SLOPE) / (upper - lower)
        tests = g.anova(m).pTerms_table if kind == "gam" else g.Anova(m).to_frame()
        of_z = tests.filter(regex="z$", axis=0).filter(regex="^[Pp]").iloc[0, 0]
        found.append([2 * stats.norm.sf(abs(z)), of_z])
    return np.array(found)


@pytest.mark.parametrize("kind", KINDS)
def test_p_values_of_true_hypotheses_are_uniform(kind):
    for column in p_values(kind).T:
        assert stats.kstest(column, "uniform").pvalue > 0.002


def test_one_in_twenty_is_rejected():
    rejected = np.mean([p_values(kind) < 0.05 for kind in KINDS], axis=(0, 1))
    assert ((rejected > 0.025) & (rejected < 0.08)).all()
