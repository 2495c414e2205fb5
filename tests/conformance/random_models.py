"""Compare glmkit's printed output with live R's on seeded random models: random_models.py [-n 1000]

A model is set aside where glmkit states a departure from R, or where R stops with an error.
"""

import argparse
import json
import re
import sys
import tempfile
import warnings
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

import check
import numpy as np
import pandas as pd
import record
import transcript

import glmkit
from glmkit.engine import audit

BATCH = 50
PER_ROW = re.compile("dffits|dfbeta|rstandard|rstudent|hatvalues|cooks|influence")
FAMILIES = {
    "binomial": ["logit", "logit", "logit", "probit", "cloglog", "cauchit", "log", "identity"],
    "quasibinomial": ["logit", "probit"],
    "poisson": ["log", "log", "log", "sqrt", "identity"],
    "quasipoisson": ["log", "sqrt"],
    "gaussian": ["identity", "identity", "log", "inverse"],
    "Gamma": ["inverse", "log", "identity"],
    "inverse.gaussian": ["1/mu^2", "log", "inverse"],
    "negative.binomial": ["log", "sqrt"],
    "glm.nb": ["log"],
    "lm": ["identity"],
}
FAMILY_SHARES = np.array([6, 1, 4, 1, 2, 2, 1, 1, 1.5, 2])
NUMERIC = [
    *("x", "x", "z", "z", "u", "log(u)", "sqrt(u)", "I(x^2)", "poly(x, 2)", "scale(z)", "income"),
    *("ns(u, df = 2)", "bs(z, df = 3)", "I(x * z)", "pmax(z, 0)", "k", "as.numeric(o)", "`my var`"),
]
CATEGORICAL = [
    "a",
    "a",
    "b",
    "b",
    "s",
    "o",
    "l",
    "factor(k)",
    "I(z > 0)",
    "cut(u, c(0, 3, 6, Inf))",
]
CODINGS = ["contr.sum", "contr.helmert", "contr.SAS", "contr.poly"]
LEVELS = {"a": ["lo", "mid", "hi"], "b": ["u", "v"], "o": ["none", "mild", "bad", "dire"]}


@dataclass
class Case:
    name: str
    data: pd.DataFrame
    steps: list[tuple[str, str]]  # R's line and Python's


def predictors(rng, n):
    columns = {name: rng.choice(levels, n) for name, levels in LEVELS.items()}
    columns |= {"x": rng.normal(size=n), "z": rng.normal(size=n), "u": rng.uniform(0.5, 9, n)}
    columns |= {"s": rng.choice(["ash", "Elm", "oak"], n), "l": rng.random(n) < 0.5}
    columns |= {"k": rng.integers(1, 4, n), "my var": rng.uniform(10, 90, n)}
    columns |= {"income": rng.lognormal(0, 0.5, n) * 10.0 ** rng.integers(-4, 7)}
    columns |= {
        "t": rng.uniform(0.7, 1.6, n),
        "w": rng.integers(1, 5, n),
        "n": rng.integers(3, 30, n),
    }
    return pd.DataFrame(columns)


def add_response(rng, data, family, link):
    """Add the response's columns, and give its spelling."""
    signal = rng.normal(0, 0.5) * data.x + rng.normal(0, 0.4) * data.z + 0.4 * (data.a == "hi")
    mild = (
        link in ("identity", "inverse", "1/mu^2", "sqrt") or "binomial" in family and link == "log"
    )
    signal = (signal * (0.3 if mild else 1)).to_numpy()
    if family in ("binomial", "quasibinomial"):
        p = 1 / (1 + np.exp(0.4 - signal))
        form = rng.choice(["y", "answer", "cbind(y, n - y)", "y/n"])
        data["y"] = rng.binomial(1 if form in ("y", "answer") else data.n, p)
        data["answer"] = np.where(data.y > 0, "yes", "no")
        return "factor(answer)" if form == "answer" else form
    mu = np.exp(signal) * rng.choice([3, 8, 40])
    if "poisson" in family or family in ("negative.binomial", "glm.nb"):
        data["y"] = rng.poisson(mu * (1 if family == "poisson" else rng.gamma(3, 1 / 3, len(mu))))
    else:
        data["y"] = mu * rng.gamma(20, 1 / 20, len(mu)) * 10.0 ** rng.choice([0, 0, 0, -1, 3])
    return "y"


def right_side(rng):
    pool = [*rng.choice(NUMERIC, 2), *rng.choice(CATEGORICAL, 2)]
    a, b, c, d = rng.permutation(pool)
    forms = [
        "{a}",
        "{a} + {b}",
        "{a} + {b} + {c}",
        "{a} + {b} + {c} + {d}",
        "{a} * {b}",
        "{a} * {b} + {c}",
    ]
    forms += [
        "{a}/{b}",
        "{a} + {a}:{b} + {c}",
        "({a} + {b} + {c})^2",
        "{c} + {a}:{b}",
        "{a} + {b} + {c} + {d}",
    ]
    text = rng.choice(forms).format(a=a, b=b, c=c, d=d)
    return text + rng.choice(["", " - 1"], p=[0.92, 0.08])


def arguments(rng, family, link, response, right):
    """The arguments after the formula and the data, in R and in Python."""
    pairs = []
    if family not in ("lm", "glm.nb"):
        theta = "3, " if family == "negative.binomial" else ""
        pairs.append(
            (
                f'family = {family}({theta}link = "{link}")',
                f'family={family.replace(".", "_")}({theta}link="{link}")',
            )
        )
    if response == "y/n" or rng.random() < 0.2:
        weights = "n" if response == "y/n" else rng.choice(["w", "w", "w - 1"])
        pairs.append((f"weights = {weights}", f'weights="{weights}"'))
    if rng.random() < 0.15:
        pairs.append(("subset = u > 1.5", 'subset="u > 1.5"'))
    if rng.random() < 0.1:
        pairs.append(("na.action = na.exclude", "na_action=na_exclude"))
    if re.search(r"\ba\b", right) and rng.random() < 0.3:
        coding = rng.choice(CODINGS)
        pairs.append((f'contrasts = list(a = "{coding}")', f'contrasts={{"a": "{coding}"}}'))
    return ["".join(f", {pair[side]}" for pair in pairs) for side in (0, 1)]


def reports(rng, family, name):
    tests = ["F", "Chisq"] if family == "lm" else ["Chisq", "LRT", "F", "Rao"]
    first, second = rng.choice([*tests, "Cp"]), rng.choice(tests)
    scale, level = (
        rng.choice(["response"] if family == "lm" else ["link", "response"]),
        rng.choice([0.95, 0.9, 0.99]),
    )
    single = family in ("lm", "glm.nb")
    return [
        ("m", "m"),
        ("summary(m)", "summary(m)"),
        ("anova(m)", "anova(m)")
        if single
        else (f'anova(m, test = "{first}")', f'anova(m, test="{first}")'),
        (f'drop1(m, test = "{second}")', f'drop1(m, test="{second}")'),
        (f"confint(m, level = {level})", f"confint(m, level={level})"),
        (
            f'predict(m, {name}[rownames(model.frame(m))[1:5], ], type = "{scale}", se.fit = TRUE)',
            f'predict(m, {name}.loc[model_frame(m).index[:5]], type="{scale}", se_fit=True)',
        ),
        (f'add1(m, ~ . + t + b, test = "{second}")', f'add1(m, "~ . + t + b", test="{second}")'),
        ("step(m)", "step(m)")
        if rng.random() < 0.5
        else ("step(m, ~ . + (t + b + k)^2)", 'step(m, "~ . + (t + b + k)^2")'),
    ]


def further_reports(rng, family, name):
    """The diagnostics, and the calls from car, lmtest, sandwich and MASS."""
    kind, third = rng.choice(["HC0", "HC1", "HC2", "HC3"]), rng.choice(["II", "III"])
    other = rng.choice(["const", "HC4", "HC4m", "HC5", kind, kind])
    statistic = "F" if family == "lm" else rng.choice(["LR", "Wald", "F"])
    test = rng.choice(["F", "Chisq"] if family in ("lm", "glm.nb") else ["Rao", "F", "Cp", "LRT"])
    alike = [
        "vif(m)",
        "logLik(m)",
        "lrtest(m)",
        "coeftest(m)",
        "rstandard(m)",
        "rstudent(m)",
        "dffits(m)",
    ]
    alike += ["hatvalues(m)", "round(dfbetas(m), 4)", "stepAIC(m)", "formula(m)"]
    return [
        *((line, line) for line in alike),
        ("cooks.distance(m)", "cooks_distance(m)"),
        ("influence.measures(m)", "influence_measures(m)"),
        ("summary(m, correlation = TRUE)", "summary(m, correlation=True)"),
        ('residuals(m, type = "partial")', 'residuals(m, type="partial")'),
        (
            f'Anova(m, type = "{third}", test.statistic = "{statistic}")',
            f'Anova(m, type="{third}", test_statistic="{statistic}")',
        ),
        (f'coeftest(m, vcovHC(m, type = "{other}"))', f'coeftest(m, vcovHC(m, type="{other}"))'),
        (f'vcovCL(m, cluster = ~ o, type = "{kind}")', f'vcovCL(m, cluster="~ o", type="{kind}")'),
        ("vcovCL(m, cluster = ~ o + k)", 'vcovCL(m, cluster="~ o + k")'),
        (
            f'anova(m, update(m, . ~ . + t + b), test = "{test}")',
            f'anova(m, update(m, ". ~ . + t + b"), test="{test}")',
        ),
        (
            "linearHypothesis(m, c(-1, 2.5, 1, numeric(99))[seq_along(coef(m))], -1)",
            "linearHypothesis(m, [-1, 2.5, 1, *[0] * 99][: len(coef(m))], -1)",
        ),
    ]


def make_case(seed, further=False):
    rng, name = np.random.default_rng(seed), f"d{seed}"
    family = rng.choice(list(FAMILIES), p=FAMILY_SHARES / FAMILY_SHARES.sum())
    link = rng.choice(FAMILIES[family])
    data = predictors(
        rng, int(rng.choice([40, 60, 100, 200, 400, 6000], p=[0.2, 0.3, 0.25, 0.15, 0.07, 0.03]))
    )
    response, right = add_response(rng, data, family, link), right_side(rng)
    right += (
        " + offset(log(t))"
        if link == "log" and "binomial" not in family and rng.random() < 0.3
        else ""
    )
    data = data.iloc[:60].copy() if further else data  # these prints have a line for each row
    if rng.random() < 0.2:
        data["y"] = data["y"].mask(rng.random(len(data)) < 0.05)
    function = family if family in ("lm", "glm.nb") else "glm"
    r, python = arguments(rng, family, link, response, right)
    formula = f"{response} ~ {right}"
    fit = (
        f"m <- {function}({formula}, data = {name}{r})",
        f'm = {function.replace(".", "_")}("{formula}", data={name}{python})',
    )
    return Case(name, data, [fit, *(further_reports if further else reports)(rng, family, name)])


def write_data(case, folder):
    data = case.data.assign(l=np.where(case.data.l, "TRUE", "FALSE"))
    data.to_csv(folder / f"{case.name}.csv", index=False, float_format="%.5g")
    factors = {name: {"levels": levels, "ordered": name == "o"} for name, levels in LEVELS.items()}
    (folder / f"{case.name}.json").write_text(
        json.dumps({"source": "simulated", "factors": factors})
    )


def ask_r(cases, folder):
    """R's answers, as the steps of one transcript."""
    path = folder / "cases" / "random" / "batch.txt"
    path.parent.mkdir(parents=True, exist_ok=True)
    (folder / "data").mkdir(exist_ok=True)
    lines = [
        "data: " + " ".join(case.name for case in cases),
        "R> library(MASS); library(splines); library(car); library(lmtest); library(sandwich)",
    ]
    for case in cases:
        write_data(case, folder / "data")
        for place, (r, python) in enumerate(case.steps):
            guarded = (
                f"tryCatch({r if place else f'{{m <- NULL; {r}}}'}, error = function(e) "
                'cat("R ERROR\\n"))'
            )
            lines += [f"R> {guarded}", f">>> {python}"]
    path.write_text("\n".join(lines) + "\n")
    record.record(path)
    return iter(transcript.read(path).steps[1:])


def departure(model):
    if model.parameters.infinite:
        return "separation"
    if model.boundary:
        return "maximum on the boundary"
    return "R's path left" if "Note:" in repr(glmkit.summary(model)) else ""


def stated_cause(step, model, left_path, mismatch):
    """The stated departure that accounts for a difference in one output, if any does."""
    text = "\n".join(step.output)
    if left_path:
        return "R gets a refit wrong or gives it up"
    if step.python.startswith("confint") and " NA" in text:
        return "R's profile stops short of an end"
    if step.python.startswith("step") and "AIC=Inf" in text:
        return "R steps on an infinite AIC"
    if (
        step.python.startswith(("drop1", "add1"))
        and "Rao" in step.python
        and (model.offset is not None or not model.terms.intercept)
    ):
        return "R's single-term Rao test is wrong with an offset or no intercept"
    if "vcov" in step.python and not model.prior_weights.all():
        return "R's sandwich counts rows of no weight"
    if re.match("vcovCL.*HC[23]", step.python) and re.search(r"^\+.* NA", mismatch, re.MULTILINE):
        return "HC2 and HC3 are undefined where a cluster has its own coefficient"
    if "omitted" in mismatch:
        return "a print past 1,000 entries is cut short"
    if step.python.startswith("lrtest") and "quasi" in mismatch:
        return "R tests a quasi-likelihood, and prints NA"
    if step.python.startswith("linearHyp") and re.search(
        r"[`*]", "".join(model.parameters.names[:3])
    ):
        return "R garbles the heading of a hypothesis on names with * or backticks"
    padded = "na_exclude" in repr(model.call).replace(".", "_")
    if padded and ("<NA>" in text or not model.prior_weights.all()) and PER_ROW.search(step.python):
        return "R mislabels or misplaces the diagnostics of excluded rows"
    keys = model.terms.keys
    if ("add1" in step.python or "^2" in step.python) and any(
        len(key) > 1 and key - {name} not in keys for key in keys for name in key
    ):
        return "R's add1 recodes a model that lacks a margin"
    return ""


def outcome(step, namespace):
    if step.output[-1:] == ["R ERROR"]:
        try:
            check.step_mismatch(step, namespace)
        except glmkit.GlmkitError:
            return "both refuse", ""
        return "R fails, glmkit answers", ""
    try:
        with mock.patch.object(audit, "_why_left", wraps=audit._why_left) as left_path:
            mismatch = check.step_mismatch(step, namespace)
    except Exception as error:
        mismatch = f"{type(error).__name__}: {error}"
    if not mismatch:
        return "same", ""
    if cause := stated_cause(step, namespace["m"], left_path.called, mismatch):
        return f"stated departure: {cause}", ""
    if re.search(r"e-(1[4-9]|[23]\d)\b", mismatch) and "Pr(" not in "".join(step.output):
        return "differs where the true value is zero", ""
    if mismatch.startswith(("R also warns", "R does not warn")):
        return "same text, other warnings", mismatch
    return "differs", mismatch


def compare(case, steps, folder, tally, verbose):
    namespace = {name: getattr(glmkit, name) for name in glmkit.__all__}
    namespace[case.name] = check.load(folder / "data", case.name)
    with warnings.catch_warnings(action="ignore"):
        try:
            check.run_cell(steps[0].python, namespace)
            reason = "R fails" if steps[0].output else departure(namespace["m"])
        except glmkit.GlmkitError as error:
            reason = "both refuse" if steps[0].output else f"glmkit refuses {case.name}: {error}"
    tally[f"models set aside: {reason}" if reason else "models compared"] += 1
    for step in [] if reason else steps:
        kind, mismatch = outcome(step, namespace)
        tally[f"outputs: {kind}"] += 1
        if kind == "differs" or (mismatch and verbose):
            print(f"[{kind}] {steps[0].python}\n{step.python}\n{mismatch}\n")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-n", type=int, default=1000, help="how many models")
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--further", action="store_true", help="compare the other reports")
    parser.add_argument("-v", "--verbose", action="store_true", help="show every mismatch")
    options, tally = parser.parse_args(), Counter()
    seeds = range(options.first, options.first + options.n)
    for start in range(0, len(seeds), BATCH):
        cases = [make_case(seed, options.further) for seed in seeds[start : start + BATCH]]
        with tempfile.TemporaryDirectory() as scratch:
            answers = ask_r(cases, Path(scratch))
            for case in cases:
                compare(
                    case, [next(answers) for _ in case.steps], Path(scratch), tally, options.verbose
                )
    for name, count in sorted(tally.items()):
        print(f"{count:6} {name}")
    return int(tally["outputs: differs"] > 0)


if __name__ == "__main__":
    sys.exit(main())
