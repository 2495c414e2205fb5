"""A model of every kind, with every kind of term, and what a read model must answer."""

import io
import json
import warnings
from functools import cache

import numpy as np
import pandas as pd
from samples import mixed_table

import glmkit as g
from glmkit.storage.files import _checksum


def halved(x, by=2):
    return x / by


LINK = g.make_link("own log", np.log, np.exp, np.exp)
ENV = {"halved": halved, "own log": LINK}
CONSTANTS = {
    "breaks": [-9, 0, 9],
    "k": 3,
    "wanted": ["a", "b"],
    "on": True,
    "since": pd.Timestamp("2024-02-01"),
}


def table():
    d = mixed_table()
    d["day"] = pd.date_range("2024-01-01", periods=len(d))
    d["odd `name`"] = d["z"] % 1
    d["many"] = [f"level {j}" for j in range(len(d))]
    d["empty"] = d["grade"].where(d["g"] != "c", "mid")
    return d


FITS = {
    "glm": lambda d: g.glm("cbind(hit, n - hit) ~ x * g + log(z)", g.binomial("probit"), d),
    "transforms": lambda d: g.glm(
        "count ~ poly(x, z, degree = 2) + ns(t, 3) + bs(size, df = 4) + scale(n) + cut(hit, 3)"
        " + relevel(factor(w), '2') + I(`odd \\`name\\`` - mean(t) + 0.12345678901234567)",
        g.quasipoisson,
        d,
        offset="log(t)",
    ),
    "constants": lambda d: g.glm(
        "size ~ cut(x, breaks) + I(z^k * on) + I(g %in% wanted) + I(day > since) + halved(t, k)"
        " + as.numeric(grade)",
        g.Gamma(LINK),
        d,
        env=ENV | CONSTANTS,
    ),
    "codings": lambda d: g.glm(
        "size ~ g + grade + C(factor(w), helmert) + h",
        g.quasi(g.power(1 / 3), "mu^2"),
        d,
        weights="n",
        subset="z > 1.2",
        contrasts={"g": "contr.sum", "h": np.array([[-0.5], [0.5]])},
        control=g.glm_control(maxit=50),
    ),
    "tweedie": lambda d: g.glm("visits ~ .", g.tweedie(1.5, 0), d[["visits", "x", "g"]]),
    "aliased": lambda d: g.glm("count ~ x + I(2 * x) + g", g.negative_binomial(3), d),
    "separated": lambda d: g.glm("I(y | g == 'c') ~ x + g", g.binomial, d),
    "stepped": lambda d: g.stepAIC(g.glm("y ~ x + z + h", g.binomial, d), trace=0),
    "firth": lambda d: g.glm("y ~ x + g", g.binomial, d, method="firth"),
    "lm": lambda d: g.lm("size ~ x + g + I(ifelse(z > 4.5, NA, z))", d, weights="w"),
    "glm_nb": lambda d: g.glm_nb("count ~ x + g", d, link="sqrt"),
    "multinom": lambda d: g.multinom("empty ~ x + g", d, weights="w / 2"),
    "polr": lambda d: g.polr("grade ~ x + g + I(2 * x)", d, method="probit"),
    "zeroinfl": lambda d: g.zeroinfl("visits ~ x + offset(log(t)) | h", d, dist="negbin"),
    "hurdle": lambda d: g.hurdle("visits ~ x + g", d, zero_dist="poisson"),
    "betareg": lambda d: g.betareg("share ~ x + g | z", d, link="loglog"),
    "betareg_constant": lambda d: g.betareg("share ~ x", d, weights="w"),
    "gam": lambda d: g.gam(
        'count ~ h + s(x, k = 4, by = h) + s(z, t, k = 5) + s(n, bs = "cc", k = 4)'
        ' + s(size, bs = "cr", k = 3, sp = 2) + s(g, bs = "re")',
        g.poisson,
        d,
        method="REML",
    ),
    "lmer": lambda d: g.lmer("size ~ x + (1 | g) + (x | batch)", d),
    "glmer": lambda d: g.glmer("count ~ x + (1 | batch / h)", d, g.poisson),
    "glmer_nb": lambda d: g.glmer_nb("visits ~ x + (1 | g)", d),
    "glmmTMB": lambda d: g.glmmTMB(
        "visits ~ x + diag(x | batch)", d, g.nbinom1, "~ (1 | g)", dispformula="~ h"
    ),
    "glmmTMB_plain": lambda d: g.glmmTMB("share ~ x + I(2 * x)", d, g.beta_family, REML=True),
    "geeglm": lambda d: g.geeglm("y ~ x + g", g.binomial, d, id="many", corstr="independence"),
    "geeglm_ar1": lambda d: g.geeglm("size ~ x", g.gaussian, d, id="g", corstr="ar1"),
    "robcov": lambda d: g.robcov(g.glm("y ~ x + I(2 * x)", g.binomial, d), "~ batch + g", "HC1"),
    "robcov_polr": lambda d: g.robcov(g.polr("grade ~ x", d, weights="w / 2")),
    "clogit": lambda d: g.clogit("y ~ x + g + strata(batch)", d),
}


@cache
def fitted(name):
    with warnings.catch_warnings(action="ignore", category=g.GlmkitWarning):
        return FITS[name](table())


def text_of(model):
    model.save(file := io.StringIO())
    return file.getvalue()


def read(text):
    return g.read_model(io.StringIO(text), ENV)


def sealed(content):
    """The text of a file whose record was changed, with the checksum that it should then have."""
    return json.dumps(content | {"sha256": _checksum(content["model"])})


def predictions(m, new):
    if isinstance(m, g.Multinom | g.Polr):
        return [g.predict(m, new, type="probs"), g.predict(m, new).cat.codes]
    if isinstance(m, g.TwoPart | g.BetaReg):
        return [g.predict(m, new, type=kind) for kind in m.types]
    if isinstance(m, g.Clogit):
        return []
    if isinstance(m, g.Mixed | g.GlmmTMB):
        return [g.predict(m, new, type="response"), g.predict(m, new, re_form=np.nan)]
    return [g.predict(m, new, type=kind, se_fit=True).to_frame() for kind in ("response", "terms")]


def answers(m, new):
    """All that the manual promises of a model that was read."""
    finite = m.parameters.names[int(np.flatnonzero(np.isfinite(m.parameters.estimates))[-1])]
    row = np.array([[name == finite for name in m.parameters.names]], dtype=float)
    functions = [repr, g.summary, g.coef, g.vcov, g.confint_default, g.nobs, g.tidy, g.glance]
    functions += [g.logLik, g.AIC, g.BIC, lambda m: g.linearHypothesis(m, row, singular_ok=True)]
    functions += [lambda m: m.notes, lambda m: m.counts()]
    functions += [g.ranef, g.VarCorr, g.coeftest, lambda m: getattr(m, "steps", None)]
    found = predictions(m, new)
    for function in functions:
        try:
            found.append(function(m))
        except g.GlmkitError as error:
            found.append(f"refused: {error}")
    return found


def bits(answer):
    """The print of an answer, and every digit of its numbers."""
    table = answer.to_frame() if hasattr(answer, "to_frame") else answer
    if isinstance(table, pd.DataFrame):
        return repr(answer), repr(table.to_numpy().tolist())
    return repr(answer), float(answer).hex() if isinstance(answer, float) else None
