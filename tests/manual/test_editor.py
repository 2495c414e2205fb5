"""What an editor makes of the library: types, completion and help."""

import ast
import inspect
import re
from pathlib import Path

import pytest

import glmkit as g

ROOT = Path(g.__file__).parent.parent
PROGRAM = """
from typing import assert_type

import numpy as np

import glmkit as g

d = g.datasets.load("sleepstudy")
logistic = g.glm("y ~ x", g.binomial, {"x": [1, 2], "y": [0, 1]}, weights="w", na_action=g.na_omit)
line, counts = g.lm("y ~ x", d, subset="x > 1"), g.glm_nb("y ~ x", d)
nominal, ordinal = g.multinom("y ~ x", d), g.polr("y ~ x", d, method="probit")
zeros, shares = g.zeroinfl("y ~ x | z", d), g.betareg("y ~ x | z", d, link_phi="log")
smooth, mixed = g.gam("y ~ s(x)", data=d, method="REML"), g.lmer("y ~ (1 | g)", d)

assert_type(g.AIC(logistic), float)
assert_type(g.summary(counts).theta, float)
assert_type(g.predict(line, d, se_fit=True), g.Prediction)
assert_type(g.update(mixed, REML=False), g.Mixed)
g.summary(logistic, vcov="HC3").coefficients
g.summary(nominal, Wald_ratios=True).standard_errors
g.summary(ordinal, digits=3).zeta
g.summary(shares, type="pearson").pseudo_r_squared
g.summary(smooth).s_table
g.summary(d)
g.predict(mixed, re_form=np.nan, allow_new_levels=True)
mixed.predict(d, re_form="~ 0")
g.predict(smooth, d, exclude="s(x)")
g.predict(zeros, type="prob", at=range(3))
g.predict(shares, {"x": 1}, "quantile", at=[0.1, 0.9])
g.predict(ordinal, type="probs").round(2)
g.coef(zeros, model="count"), g.vcov(shares, model="mean"), g.confint(mixed, method="Wald")
g.anova(mixed, mixed, refit=False).to_frame(), g.anova(smooth).s_table, g.Anova(nominal, type=3)
g.residuals(mixed, scaled=True), g.simulate(mixed, use_u=True), g.logLik(mixed, REML=False)
g.tidy(smooth, parametric=True), g.tidy(mixed, effects="fixed"), g.plot(smooth, shade=True)
g.emmeans(logistic, "~ x", type="response").to_frame(), g.pairs(g.emmeans(line, "x")).to_frame()
g.avg_slopes(ordinal, by="x").to_frame(), g.pnorm([1, 2]), g.rnorm(3, sd=2)

# Each of these must be an error, or mypy reports that the comment is not needed.
g.predict(line, re_form=None)  # type: ignore
g.glm("y ~ x", g.binomial, 3)  # type: ignore
logistic.coeficients  # type: ignore
"""


def test_mypy_accepts_ordinary_calls_and_no_others(monkeypatch, tmp_path):
    mypy = pytest.importorskip("mypy.api")
    program = tmp_path / "lesson.py"
    program.write_text(PROGRAM)
    monkeypatch.chdir(ROOT)  # for the settings, and the cache
    report, _, status = mypy.run([str(program)])
    assert status == 0, report


def methods_for_models():
    for name in g.__all__:
        for kind, method in getattr(getattr(g, name), "registry", {}).items():
            parameters = list(inspect.signature(method).parameters.values())[1:]
            if issubclass(kind, g.Model) and name != "resid":
                own = [
                    p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
                ]
                yield name, kind.__name__, own


def test_help_names_the_arguments_of_every_kind():
    unnamed = [
        (name, kind, argument)
        for name, kind, arguments in methods_for_models()
        for argument in arguments
        if not re.search(rf"\b{argument}\b", getattr(g, name).__doc__)
    ]
    assert not unnamed


def test_the_overloads_have_the_arguments_of_every_kind():
    typed = {}
    for node in ast.parse((ROOT / "glmkit" / "by_kind.pyi").read_text()).body:
        if isinstance(node, ast.FunctionDef):
            given = node.args.args + node.args.kwonlyargs
            typed.setdefault(node.name, set()).update(argument.arg for argument in given)
    untyped = [
        (name, kind, argument)
        for name, kind, arguments in methods_for_models()
        for argument in arguments
        if argument not in typed.get(name, inspect.signature(getattr(g, name)).parameters)
        and name not in ("plot", "update")  # which take any
    ]
    assert not untyped


def test_completion_in_a_notebook_offers_public_names_alone():
    jedi = pytest.importorskip("jedi")
    m = g.lm("mpg ~ wt", g.datasets.load("mtcars"))

    def offered(value):
        found = jedi.Interpreter("x.", [{"x": value}]).complete()
        return {item.name for item in found if not item.name.startswith("_")}

    assert {"coefficients", "predict"} <= offered(m) <= set(dir(m))
    assert "parameters" not in dir(m) and {"r_squared", "sigma"} <= offered(g.summary(m))
