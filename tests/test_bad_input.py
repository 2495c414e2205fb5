"""Bad input gets a GlmkitError that names the variable, the value and the cure."""

import numpy as np
import pandas as pd
import pytest

import glmkit as g


def fit(formula="y ~ x", family="binomial", change=None, **arguments):
    return lambda d: g.glm(formula, family, change(d) if change else d, **arguments)


def cell(column, value):
    return lambda d: d.assign(
        **{column: d[column].astype(object).where(d.index != 17, value).infer_objects()}
    )


def predicting(newdata, formula="y ~ x + g"):
    return lambda d: g.predict(g.glm(formula, "binomial", d), newdata)


def on_model(function):
    return lambda d: function(g.glm("y ~ x + g", "binomial", d))


def wide(d):
    return pd.DataFrame(np.ones((3, 31)), columns=["y", *(f"x{j}" for j in range(30))])


CASES = [
    (fit("y ~ Size"), ["object 'Size' not found", "Did you mean 'size'"]),
    (fit("y ~ x", change=lambda d: d.rename(columns={"x": " x"})), ["Did you mean ' x'"]),
    (fit("y ~ age", change=lambda d: d.rename(columns={"x": "age (years)"})), ["`age (years)`"]),
    (fit("y ~ lgo(z)"), ['could not find function "lgo"', "'log'"]),
    (fit("y ~ s(z)"), ["ns(x, df = 4)"]),
    (fit(family="binomal"), ["'binomal'", "Did you mean 'binomial'"]),
    (lambda d: g.binomial("probt"), ["'probt'", "Did you mean 'probit'"]),
    (lambda d: g.poisson("logit"), ["not available for poisson"]),
    (lambda d: g.glm("y ~ x", d), ["data="]),
    (fit(family=g.negative_binomial), ["theta", "glm_nb"]),
    (fit(change=lambda d: d.rename(columns={"z": "x"})), ["2 columns named 'x'"]),
    (fit("y ~ x + * z"), ["unexpected '*'", "y ~ x + * z\n          ^"]),
    (fit("y ~ log(x"), ["end of input", "parenthesis"]),
    (fit("y ~ my var"), ["backticks"]),
    (fit("y ∼ x"), ["keyboard's ~"]),
    (fit("y + x"), ["no ~"]),
    (fit("~ x"), ["no response"]),
    (fit(None), ["must be text"]),
    (fit("y ~ x + (1|g)"), ["random effects"]),
    (fit("y ~ x^z"), ["invalid power", "I(x^z)"]),
    (fit("y ~ 2*x"), ["I(2 * x)"]),
    (fit("y ~ x[1]"), ["lengths differ", "x[1]"]),
    (fit("y ~ eval('1')"), ['could not find function "eval"']),
    (fit("y ~ np.load('f')"), ['could not find function "np.load"']),
    (fit("y ~ np.add(x, x, z)"), ["takes 2"]),
    (fit("y ~ fit(x)"), ['could not find function "fit"', "env="]),
    (fit("y ~ `__import__`('os')"), ["could not find function"]),
    (fit("y ~ pd$read_csv"), ["not a table"]),
    (fit(change=cell("y", 2)), ["y values must be 0 <= y <= 1", "y is 2 in row 17", "cbind"]),
    (
        fit("count ~ x", "poisson", cell("count", -1)),
        ["negative values not allowed for the 'Poisson' family", "row 17"],
    ),
    (
        fit("size ~ x", "Gamma", cell("size", 0)),
        ["non-positive values not allowed for the 'Gamma' family", "row 17"],
    ),
    (fit("cbind(hit, n - hit) ~ x", change=cell("hit", 99)), ["second column", "row 17"]),
    (fit("cbind(hit, n) ~ x", "poisson"), ["2 columns"]),
    (fit("h ~ x", change=cell("h", "maybe")), ["h has 3", "'maybe' is in row 17"]),
    (fit("h ~ x", "gaussian"), ["holds labels", "family=binomial"]),
    (fit(weights="w", change=cell("w", -2)), ["negative weights not allowed", "w is -2 in row 17"]),
    (
        fit(weights=[1, 2, 3]),
        ["variable lengths differ (found for '(weights)')", "3 value", "60 rows"],
    ),
    (fit(weights="g"), ["'weights' must be a numeric vector"]),
    (fit(weights="0 * w"), ["no observations informative"]),
    (fit(change=cell("x", np.inf)), ["NA/NaN/Inf in 'x'", "row 17"]),
    (fit("y ~ log(z)", change=cell("z", 0)), ["'log(z)'", "-Inf in row 17", "log of 0"]),
    (fit(offset="log(t)", change=cell("t", 0)), ["log(t)", "row 17"]),
    (fit("y ~ log(g)"), ["In log(g)", "non-numeric", "'a'"]),
    (fit("y ~ g", subset="g == 'a'"), ["2 or more levels", "g has only 'a'"]),
    (fit(change=lambda d: d.assign(x=np.nan)), ["0 (non-NA) cases", "x is missing in 60"]),
    (fit(change=lambda d: d.iloc[:0]), ["no rows"]),
    (fit(subset="g == 'A'"), ['subset = g == "A" leaves no rows']),
    (fit(subset="y"), ["positions", "== 1"]),
    (fit(subset="1:100"), ["beyond the 60"]),
    (
        fit(change=cell("x", np.nan), na_action=g.na_fail),
        ["missing values in object", "x is missing in row 17"],
    ),
    (
        fit(change=lambda d: d.assign(x=pd.date_range("2020", periods=60, freq="h"))),
        ["x holds times", "pd.Timedelta"],
    ),
    (fit(change=lambda d: d.assign(x=1j)), ["invalid type", "1j"]),
    (fit(change=lambda d: d.assign(x=[[1, 2]] * 60)), ["invalid type", "[1, 2]"]),
    (fit(change=lambda d: {"y": [0, 1], "x": [1, 2, 3]}), ["y has 2, x has 3"]),
    (fit(change=lambda d: d.to_numpy()), ["must be a table"]),
    (fit("y ~ poly(w, 3)"), ["'degree' must be less than number of unique points"]),
    (fit("y ~ relevel(g, 'B')"), ["must be an existing level", "Did you mean 'b'"]),
    (fit("y ~ g", contrasts={"g": "contr.summ"}), ["Did you mean 'contr.sum'"]),
    (fit("y ~ g", contrasts={"g": np.eye(2)}), ["wrong number of contrast matrix rows"]),
    (fit(start=[0]), ["length of 'start' should equal 2"]),
    (fit(maxiter=5), ["Did you mean 'maxit'"]),
    (fit(maxit=0), ["'maxit'", "not 0"]),
    (fit("count ~ x", "poisson", method="firth"), ["family=binomial"]),
    (fit("y ~ " + "x + " * 60_000 + "x"), ["characters", "200,000"]),
    (fit("y ~ " + "(" * 500 + "x" + ")" * 500), ["nested more than 100"]),
    (fit("y ~ " + "x:" * 500 + "x"), ["nested more than 100"]),
    (fit("y ~ .^30", change=wide), ["too many terms", "10,000"]),
    (
        fit(
            "y ~ id",
            change=lambda d: {"y": [0, 1] * 30_000, "id": [f"p{j}" for j in range(60_000)]},
        ),
        ["id has 60,000 levels"],
    ),
    (fit("y ~ factor(x) * factor(z) * factor(t)"), ["columns", "factor(x):factor(z):factor(t)"]),
    (fit("y ~ I(1:1e12)"), ["sequence is longer"]),
    (
        predicting({"x": [1, 2], "g": ["a", "B"]}),
        ["factor g has new level B", "row 1", "Did you mean 'b'"],
    ),
    (predicting({"w": 9}, "y ~ factor(w)"), ["factor factor(w) has new level 9"]),
    (predicting({"X": 1, "g": "a"}), ["object 'x' not found", "Did you mean 'X'"]),
    (predicting({"x": "1", "g": "a"}), ["'x' was fitted with type \"numeric\"", "'1'"]),
    (predicting({"x": 1, "g": 2}), ["'g' was fitted with type \"factor\"", "'a', 'b', 'c'"]),
    (
        lambda d: g.predict(g.glm("y ~ x", "binomial", d, offset=d.t), d),
        ["offset was given as a vector"],
    ),
    (lambda d: g.predict(g.glm("d$y ~ d$x", "binomial"), d), ["d$x holds the fit's own rows"]),
    (on_model(lambda m: g.predict(m, se_fot=True)), ["Did you mean 'se_fit'"]),
    (on_model(lambda m: m.predict(type="probability")), ["'link', 'response', 'terms'"]),
    (on_model(lambda m: g.confint(m, level=95)), ["between 0 and 1", "95"]),
    (on_model(lambda m: g.confint(m, "g")), ["no coefficient 'g'", "'gb'"]),
    (on_model(lambda m: g.drop1(m, "z")), ["scope is not a subset of term labels", "'z'"]),
    (on_model(lambda m: g.step(m, "~ z")), ["upper scope", "~ . + x"]),
    (on_model(lambda m: g.anova(m, "Chisq")), ['test="Chisq"']),
    (on_model(lambda m: g.linearHypothesis(m, "gB = 0")), ["Did you mean 'gb'"]),
    (on_model(lambda m: g.anova(m, g.update(m, "I(1 - y) ~ x"))), ["differ in their response"]),
    (
        lambda d: g.anova(g.glm("count ~ x", "poisson", d), g.glm_nb("count ~ x", d)),
        ["different scales", "lrtest"],
    ),
    (lambda d: g.options(digitz=3), ["Did you mean 'digits'"]),
    (lambda d: g.datasets.load("lizard"), ["Did you mean 'lizards'"]),
    (lambda d: g.exact_logistic("y ~ x + z", d.round(3), of="x"), ["too large", "firth"]),
    (lambda d: g.exact_logistic("y ~ x", d), ["x have more than four decimals"]),
    (lambda d: g.roc(d["count"], d["x"]), ["0 and 1"]),
    (lambda d: g.mantelhaen_test(np.ones((3, 2, 2)), exact=True), ["2 x 2 x K", "(3, 2, 2)"]),
]


@pytest.mark.parametrize(("action", "words"), CASES, ids=[words[0][:30] for _, words in CASES])
def test_the_error_names_the_cause(mixed, action, words):
    with pytest.raises(g.GlmkitError) as caught:
        action(mixed)
    assert [word for word in words if word not in str(caught.value)] == [], str(caught.value)


@pytest.mark.parametrize("compare", [g.anova, g.lrtest, g.AIC, g.BIC])
def test_models_of_different_rows_are_never_compared(mixed, compare):
    mixed.loc[3, "x"] = mixed.loc[9, "z"] = np.nan
    first, second = g.glm("y ~ x", "binomial", mixed), g.glm("y ~ z + g", "binomial", mixed)
    with pytest.raises(g.GlmkitError, match="59, but they differ. Rows are missing in x, z"):
        compare(first, second)
    with pytest.raises(g.GlmkitError, match="same rows"):
        compare(
            *(g.glm("y ~ g", "binomial", mixed.iloc[j : j + 30].reset_index()) for j in (0, 30))
        )
    same_rows_relabelled = g.glm("y ~ 1", "binomial", mixed.dropna(subset="x").reset_index())
    assert len(compare(same_rows_relabelled, first)) == 2


def test_step_names_the_variable_that_changes_the_rows(mixed):
    mixed.loc[3, "t"] = np.nan
    with pytest.raises(g.GlmkitError, match="number of rows in use has changed.*gaps in t"):
        g.step(g.glm("y ~ x + t", "binomial", mixed), trace=0)


def test_a_refused_option_changes_nothing():
    with pytest.raises(g.GlmkitError):
        g.options(digits=3, width=1)
    assert g.options()["digits"] == 7
