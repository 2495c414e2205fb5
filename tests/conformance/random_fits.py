"""Compare the maxima of seeded random models with those of live R.

python tests/conformance/random_fits.py multinom 300 [FIRST SEED]

Our criterion, on the scale of -2 log likelihood, must never be above R's. Where R reaches the same
finite maximum, the estimates must agree.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit

import glmkit as g

SAME_CRITERION = 1e-4
TERMS = ("x", "x + a", "x + z + b", "a * b", "a * x + z", "poly(x, 2) + b", "log(z) + a + b")


class Case(NamedTuple):
    data: pd.DataFrame
    python: str  # fits a model to d
    r: str  # does the same


def predictors(rng, sizes=(40, 80, 200, 600)):
    """A table, and a function that makes a linear predictor from it."""
    n = rng.choice(sizes)
    d = pd.DataFrame({"x": rng.normal(size=n).round(3), "z": rng.uniform(1, 9, n).round(2)})
    d["a"] = rng.choice(list("pqrs"), n, p=rng.dirichlet(np.full(4, 4.0)))
    d["b"], d["w"] = rng.choice(list("uv"), n), rng.integers(1, 4, n)
    columns = np.column_stack([d["x"], (d["z"] - 5) / 3, d["a"] == "q", d["b"] == "v"])
    return d, lambda spread: columns @ rng.normal(0, spread, 4)


def both(function, formula, options, r_only=""):
    python = "".join(f", {k.replace('.', '_')}={v!r}" for k, v in options.items())
    r = "".join(f", {k} = {v if k == 'weights' else json.dumps(v)}" for k, v in options.items())
    r = r.replace("true", "TRUE").replace("false", "FALSE")
    return f"{function}({formula!r}, data=d{python})", f"{function}({formula}, data = d{r}{r_only})"


def weights(rng):
    return {"weights": "w"} if rng.random() < 0.25 else {}


def multinom(rng):
    d, eta = predictors(rng)
    utilities = [eta(0.7) + rng.gumbel(size=len(d)) for _ in range(rng.integers(2, 6))]
    d["y"] = np.array(list("ABCDE"))[np.argmax(utilities, axis=0)]
    tight = ", trace = FALSE, maxit = 2000, reltol = 1e-14"
    python, r = both("multinom", f"y ~ {rng.choice(TERMS)}", weights(rng), tight)
    return Case(d, python, f"nnet::{r}")  # mgcv has a multinom too


def polr(rng):
    d, eta = predictors(rng)
    latent = eta(1.2) + rng.logistic(size=len(d))
    shares = np.cumsum(rng.dirichlet(np.full(rng.integers(3, 7), 6.0)))[:-1]
    d["y"] = np.searchsorted(np.quantile(latent, shares), latent)
    options = weights(rng) | {
        "method": str(rng.choice(["logistic", "probit", "cloglog", "loglog"]))
    }
    tight = ", control = list(reltol = 1e-14, maxit = 2000)"
    return Case(d, *both("polr", f"factor(y) ~ {rng.choice(TERMS)}", options, tight))


def two_part(function, rng):
    d, eta = predictors(rng)
    mean, theta = np.exp(rng.normal(0.8, 0.5) + eta(0.3)), rng.choice([0.7, 3, 1e6])
    kept = rng.random(len(d)) > expit(rng.normal(-0.7, 0.7) + eta(0.6))
    d["y"] = kept * rng.poisson(mean * rng.gamma(theta, 1 / theta, len(d)))
    options = weights(rng) | {
        "dist": str(rng.choice(["poisson", "negbin", "geometric"], p=[0.45, 0.45, 0.1])),
        "link": str(rng.choice(["logit", "probit", "cloglog", "cauchit"], p=[0.7, 0.1, 0.1, 0.1])),
    }
    formula = f"y ~ {rng.choice(TERMS)}{rng.choice(['', ' | 1', ' | x', ' | b + z'])}"
    return Case(d, *both(function, formula, options))


SMOOTHS = (
    "s(x)",
    "s(x) + s(z)",
    's(x, bs = "cr") + b',
    's(z, bs = "cc", k = 7) + x',
    's(x, k = 6) + s(a, bs = "re")',
    "b + s(x, by = b, k = 5)",
    "s(x, z, k = 15) + b",
    "s(x, k = 5) + s(z, by = w, k = 4)",
    's(log(z), k = 12, bs = "cr") + s(x, k = 4, fx = TRUE) + a',
)
RESPONSES = {
    "gaussian": lambda rng, eta: (100 * (eta + rng.normal(size=len(eta)))).round(1),
    "binomial": lambda rng, eta: rng.binomial(1, expit(eta)),
    'binomial("cloglog")': lambda rng, eta: rng.binomial(1, expit(eta)),
    "poisson": lambda rng, eta: rng.poisson(np.exp(1 + eta / 2)),
    "quasipoisson": lambda rng, eta: 3 * rng.poisson(np.exp(eta / 2)),
    'Gamma("log")': lambda rng, eta: rng.gamma(4, np.exp(eta / 2)).round(3) + 0.01,
    "Gamma": lambda rng, eta: rng.gamma(20, np.exp(eta / 8)).round(3),
}


def gam(rng):
    d, eta = predictors(rng, (80, 200, 600))
    curve = rng.normal() * np.sin(2 * d["x"]) + rng.choice([0, 1]) * np.cos(d["z"] * np.pi / 4)
    family = rng.choice(list(RESPONSES))
    d["y"] = RESPONSES[family](rng, eta(0.4) + curve.to_numpy())
    options = weights(rng) | {"method": str(rng.choice(["GCV.Cp", "REML", "ML"]))}
    calls = both("gam", f"y ~ {rng.choice(SMOOTHS)}", options)
    return Case(d, *(f"{call[:-1]}, family={family})" for call in calls))


def criterion_and_freedom(m):
    scaled = {"GCV": lambda x: m.nobs * np.log(x), "UBRE": lambda x: m.nobs * x}
    report = g.summary(m)
    tests = report.s_table[["edf", "Ref.df"]].to_numpy().ravel()
    criterion = scaled.get(m.method, lambda x: 2 * x)(m.gcv_ubre)
    return criterion, np.array([*tests, report.r_sq, m.sig2, g.logLik(m).df, g.fitted(m).iloc[0]])


GAM = """{
  s <- summary(m); n <- s$n; score <- m$gcv.ubre
  c(switch(m$method, GCV = n * log(score), UBRE = n * score, 2 * score),
    t(s$s.table[, 1:2]), s$r.sq, m$sig2, attr(logLik(m), 'df'), fitted(m)[1])
}"""


RANDOM = (
    "(1 | g)",
    "(x | g)",
    "(x || g)",
    "(1 | g) + (1 | h)",
    "(1 | g/b)",
    "(0 + b | g)",
    "(1 + z | g) + (1 | h)",
    "(x + b | g)",
    "(1 | g) + (x | h)",
)


def grouped(rng):
    """A table with two groupings, its linear predictor, and a formula."""
    d, eta = predictors(rng, (120, 200, 500))
    codes = {name: rng.integers(rng.choice([5, 12, 25]), size=len(d)) for name in "gh"}
    effects = rng.normal(size=(3, 25)) * rng.choice([0, 0.4, 1], (3, 1))
    shift = effects[0, codes["g"]] + effects[1, codes["h"]] + effects[2, codes["g"]] * d["x"] / 2
    formula = f"y ~ {rng.choice(TERMS)} + {rng.choice(RANDOM)}"
    return d.assign(**codes), eta(0.4) + shift.to_numpy(), formula


def lmer(rng):
    d, eta, formula = grouped(rng)
    d["y"] = RESPONSES["gaussian"](rng, eta)
    options = weights(rng) | {"REML": bool(rng.random() < 0.6)}
    tight = ", control = lmerControl('bobyqa', optCtrl = list(rhoend = 1e-9, maxfun = 1e5))"
    return Case(d, *both("lmer", formula, options, tight))


def glmer(rng):
    d, eta, formula = grouped(rng)
    family = rng.choice(["binomial", "poisson", 'binomial("cloglog")'], p=[0.45, 0.45, 0.1])
    d["y"] = RESPONSES[family](rng, eta)
    options = {"nAGQ": int(rng.choice([1, 0, 7] if formula.endswith("(1 | g)") else [1, 1, 1, 0]))}
    tight = "glmerControl('bobyqa', tolPwrss = 1e-13, optCtrl = list(rhoend = 1e-9, maxfun = 1e5))"
    calls = both("glmer", formula, options, f", control = {tight}")
    return Case(d, *(f"{call[:-1]}, family={family})" for call in calls))


def beta_draws(rng, mu, phi):
    return rng.beta(mu * phi, (1 - mu) * phi)


def glmm_tmb(rng):
    d, eta, formula = grouped(rng)
    family = rng.choice(list(TMB_RESPONSES))
    y = TMB_RESPONSES[family](rng, eta.clip(-4, 4), len(d))
    options = {}
    is_count = family.endswith(("poisson", "nbinom1", "nbinom2"))
    if is_count and (family.startswith("truncated") or rng.random() < 0.6):
        options["ziformula"] = rng.choice(["~1", "~x", "~b", "~(1 | g)"], p=[0.4, 0.25, 0.2, 0.15])
        y = y * (rng.random(len(d)) > rng.choice([0, 0.2, 0.4]) * (1 + (d["x"] > 0) / 2))
    if (
        family not in ("poisson", "truncated_poisson")
        and "binomial(" not in family
        and rng.random() < 0.25
    ):
        options["dispformula"] = rng.choice(["~x", "~b"])
    d["y"] = y
    if "binomial" in family:
        formula = formula.replace("y ~", "cbind(y, 8 - y) ~")
    formula = formula if rng.random() < 0.85 else formula.partition(" + (")[0]
    reml = rng.random() < 0.15
    python = "".join(f", {k}={str(v)!r}" for k, v in options.items()) + ", REML=True" * reml
    r = "".join(f", {k} = {v}" for k, v in options.items()) + ", REML = TRUE" * reml
    return Case(
        d, f"glmmTMB({formula!r}, d, {family}{python})", f"glmmTMB({formula}, d, {family}{r})"
    )


def negative_binomial(rng, mu, size):
    return rng.negative_binomial(size, size / (size + mu))


TMB_RESPONSES = {
    "gaussian": lambda rng, eta, n: (10 + 3 * (eta + rng.normal(size=n))).round(3),
    'Gamma("log")': lambda rng, eta, n: rng.gamma(4, np.exp(eta) / 4).round(4) + 1e-4,
    'binomial("probit")': lambda rng, eta, n: rng.binomial(8, expit(eta)),
    "betabinomial": lambda rng, eta, n: rng.binomial(8, beta_draws(rng, expit(eta), 6)),
    "beta_family": lambda rng, eta, n: beta_draws(rng, expit(eta), 15).round(4).clip(1e-4, 0.9999),
    **{
        truncated + name: draw
        for truncated in ("", "truncated_")
        for name, draw in {
            "poisson": lambda rng, eta, n: rng.poisson(np.exp(0.7 + eta)),
            "nbinom1": lambda rng, eta, n: negative_binomial(rng, np.exp(0.7 + eta), np.exp(eta)),
            "nbinom2": lambda rng, eta, n: negative_binomial(rng, np.exp(0.7 + eta), 2),
        }.items()
    },
}


def geeglm(rng):
    d, eta = predictors(rng, (80, 200, 600))
    size = rng.integers(2, 7)
    d["id"], d["visit"] = np.divmod(np.arange(len(d)), size)
    shared = rng.normal(0, rng.choice([0, 0.4, 0.8]), len(d))[d["id"]]
    family = rng.choice(["gaussian", "binomial", "poisson", 'Gamma("log")', 'binomial("probit")'])
    draws = {
        **TMB_RESPONSES,
        **{
            k: lambda rng, eta, n: rng.binomial(1, expit(eta))
            for k in ("binomial", 'binomial("probit")')
        },
    }
    d["y"] = draws[family](rng, eta(0.4) + shared, len(d))
    options = {"corstr": str(rng.choice(["independence", "exchangeable", "ar1", "unstructured"]))}
    if options["corstr"] != "unstructured":  # R can crash where its waves have gaps
        d = d[rng.random(len(d)) < rng.choice([1, 0.8])]
    tight = ", control = geese.control(epsilon = 1e-12, maxit = 200)"
    python, r = both("geeglm", f"y ~ {rng.choice(TERMS)}", options | weights(rng), tight)
    python = f"{python[:-1]}, family={family}, id='id', waves='visit')"
    return Case(d, python, f"{r[:-1]}, family = {family}, id = id, waves = visit)")


def clogit(rng):
    d, eta = predictors(rng)
    d["set"] = rng.integers(len(d) // rng.choice([2, 4, 8, 20]), size=len(d))
    d["y"] = rng.binomial(1, expit(eta(rng.choice([0.5, 1.5])) + rng.normal(size=len(d))[d["set"]]))
    return Case(d, *both("clogit", f"y ~ {rng.choice(TERMS)} + strata(set)", {}))


def estimates_and_errors(m):
    return np.concatenate([m.parameters.estimates, m.standard_errors()])


def criterion_and_spreads(m):
    spreads = np.concatenate(list(g.VarCorr(m).stddev.values())) / g.sigma(m)
    errors = np.sqrt(np.diag(g.vcov(m)))
    criterion = -2 * g.logLik(m) - m.saturated * (m.points > 1)  # which R leaves out
    return criterion, np.concatenate([g.fixef(m), errors, spreads])


MIXED = """c(-2 * logLik(m), fixef(m), sqrt(diag(as.matrix(vcov(m)))),
  unlist(lapply(VarCorr(m), attr, 'stddev')) / sigma(m))"""


class Kind(NamedTuple):
    make: object
    ours: object  # the criterion, and the numbers to compare
    theirs: str  # the same in R, of m
    tolerance: float = 2e-3  # relative to the larger of 1 and a number's size


def likelihood_and_estimates(m):
    return -2 * g.logLik(m), m.parameters.estimates[m.parameters.kept]


# pscl takes 1 - exp(-mu), whose rounding can raise its likelihood. This is that of its estimates.
HURDLE = """{
  mu <- predict(m, type = 'count')
  size <- c(m$theta, if (m$dist$count == 'poisson') Inf else 1)[1]
  w <- if (is.null(m$weights)) 1 else m$weights
  log_f <- function(y) if (size > 1e7) dpois(y, mu, TRUE) else dnbinom(y, size, mu = mu, log = TRUE)
  passes <- m$linkinv(drop(model.matrix(m, 'zero') %*% coef(m, 'zero')))
  each <- ifelse(m$y > 0, log(passes) + log_f(m$y) - log(-expm1(log_f(0))), log1p(-passes))
  c(-2 * sum(w * each), coef(m))
}"""
KINDS = {
    "glmmTMB": Kind(
        glmm_tmb,
        lambda m: (
            -2 * g.logLik(m),
            g.summary(m).coefficients.cond.iloc[:, :2].to_numpy().T.ravel(),
        ),
        """if (m$fit$convergence != 0 || !m$sdr$pdHess) c(2 * m$fit$objective, -Inf) else
          c(2 * m$fit$objective, coef(summary(m))$cond[, 1:2])""",
        0.01,
    ),
    "geeglm": Kind(  # which has no criterion
        geeglm,
        lambda m: (0, np.r_[estimates_and_errors(m), m.geese.gamma, m.geese.alpha]),
        "c(0, coef(m), sqrt(diag(vcov(m))), m$geese$gamma, m$geese$alpha)",
        1e-6,
    ),
    "clogit": Kind(
        clogit,
        lambda m: (
            m.deviance,
            np.r_[estimates_and_errors(m), m.score_test, g.summary(m).concordance],
        ),
        "c(-2 * logLik(m), coef(m), sqrt(diag(vcov(m))), m$score, summary(m)$concordance)",
        1e-5,
    ),
    "lmer": Kind(lmer, criterion_and_spreads, MIXED),
    "glmer": Kind(glmer, criterion_and_spreads, MIXED),
    "gam": Kind(gam, criterion_and_freedom, GAM, 0.02),
    "multinom": Kind(multinom, likelihood_and_estimates, "c(deviance(m), t(coef(m)))"),
    "polr": Kind(polr, likelihood_and_estimates, "c(deviance(m), coef(m), m$zeta)"),
    **{
        name: Kind(
            lambda rng, name=name: two_part(name, rng),
            likelihood_and_estimates,
            answer,
            0.02,
        )
        for name, answer in (("zeroinfl", "c(-2 * logLik(m), coef(m))"), ("hurdle", HURDLE))
    },
}


PACKAGES = ("nnet", "MASS", "pscl", "mgcv", "lme4", "glmmTMB", "geepack", "survival")

# geepack can loop for ever, or crash, so each fit has a process of its own.
APART = """apart <- function(fit) {
  job <- parallel::mcparallel(fit)
  found <- parallel::mccollect(job, wait = FALSE, timeout = %d)[[1]]
  tools::pskill(job$pid, 9)
  if (is.numeric(found)) found else NaN
}"""


def in_r(cases, answer):
    patience = 3 if "geese" in answer else 60
    with tempfile.TemporaryDirectory() as folder:
        lines = [*(f"library({package})" for package in PACKAGES), APART % patience]
        for j, case in enumerate(cases):
            case.data.to_csv(path := Path(folder, f"{j}.csv"), index=False)
            lines.append(f"d <- read.csv('{path.as_posix()}', stringsAsFactors = TRUE)")
            fit = f"apart({{m <- {case.r}; {answer}}})"
            lines.append(f"cat('=', sprintf('%.12g', {fit}), '\\n')")
        (script := Path(folder, "fits.R")).write_text("\n".join(lines))
        done = subprocess.run(["Rscript", script], capture_output=True, text=True, check=True)
    answers = (line.split()[1:] for line in done.stdout.splitlines() if line.startswith("="))
    return [np.array([x.replace("NA", "nan") for x in answer], dtype=float) for answer in answers]


def verdict(kind, case, theirs):
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            m = eval(case.python, {name: getattr(g, name) for name in g.__all__} | {"d": case.data})
        except g.GlmkitError as error:
            return "refused by both" if np.isnan(theirs[0]) else f"! refused: {error}"
    kinds = (g.SeparationWarning,)
    others = [
        str(w.message)
        for w in caught
        if w.category not in kinds and "rank-def" not in str(w.message)
    ]
    r_warns = np.isneginf(theirs[-1]) and len(theirs) == 2  # its criterion, and a mark
    if others:
        return "both warn" if r_warns else f"! warned: {others[0]}"
    criterion, numbers = kind.ours(m)
    if not np.isfinite(theirs[0]):
        return "fails only in R"
    if r_warns:
        is_lower = criterion > theirs[0] + SAME_CRITERION
        return "R warns, " + ("at a lower criterion" if is_lower else "and is no better")
    if criterion > theirs[0] + SAME_CRITERION:
        return f"! worse than R by {criterion - theirs[0]:.2g}"
    if caught or m.parameters.aliased:
        return "infinite or aliased, and no worse than R"
    gap = np.max(np.abs(numbers - theirs[1:]) / np.maximum(np.abs(numbers), 1), initial=0)
    if criterion < theirs[0] - SAME_CRITERION and not gap < kind.tolerance:
        return "better than R, at other estimates"
    return "same" if gap < kind.tolerance else f"! same criterion, but numbers differ by {gap:.2g}"


def main(name, count, first=0):
    kind, seeds = KINDS[name], range(int(first), int(first) + int(count))
    cases = [kind.make(np.random.default_rng(seed)) for seed in seeds]
    tally = Counter()
    for seed, case, theirs in zip(seeds, cases, in_r(cases, kind.theirs), strict=True):
        found = verdict(kind, case, theirs)
        tally[found.partition(" by ")[0] if found.startswith("!") else found] += 1
        if found.startswith("!"):
            print(seed, len(case.data), case.python, found)
    print(name, dict(tally))


if __name__ == "__main__":
    main(*sys.argv[1:])
