"""A kind of model defined outside the package gets what it declares, and no more."""

import inspect
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import glmkit as g
from glmkit.model.capabilities import Likelihood
from glmkit.model.parameters import Parameters


@dataclass(eq=False, repr=False, kw_only=True)
class Rate(Likelihood):
    """The rate of an exponential distribution."""

    title = "a rate"

    parameters: Parameters
    nobs: int

    def covariance(self):
        return np.array([[self.parameters.values[0] ** 2 / self.nobs]])

    def log_likelihood(self):
        return g.LogLik.of(self.nobs * (np.log(self.parameters.values[0]) - 1), 1, self.nobs)


WAITS = np.array([0.5, 1.0, 0.25, 0.25])
TOY = Rate(parameters=Parameters(("rate",), np.array([1 / WAITS.mean()])), nobs=len(WAITS))
DECLARED = {
    *("coef", "vcov", "tidy", "coeftest", "confint", "confint_default", "linearHypothesis"),
    *("nobs", "df_residual", "logLik", "AIC", "BIC", "extractAIC"),
}
DECLARED |= {"coefci", "AICc", "deltaMethod", "glht", "ci_exp", "ci_lin"}


def test_the_wald_functions_need_only_estimates_and_a_covariance():
    assert g.coef(TOY).to_dict() == {"rate": 2} and g.vcov(TOY).iloc[0, 0] == 1
    assert g.tidy(TOY).iloc[0, 1:].tolist() == pytest.approx([2, 1, 2, 2 * stats.norm.sf(2)])
    assert g.coeftest(TOY)["z value"]["rate"] == 2
    assert g.linearHypothesis(TOY, "rate = 5")["Chisq"].iloc[1] == pytest.approx(9)
    assert g.confint(TOY).iloc[0].tolist() == pytest.approx(stats.norm.interval(0.95, 2))


def test_aic_needs_only_a_likelihood():
    assert g.AIC(TOY) == pytest.approx(2 - 2 * stats.expon.logpdf(WAITS, scale=0.5).sum())


def of_a_model(name):
    function = getattr(g, name)
    return inspect.isfunction(function) and "model" in [*inspect.signature(function).parameters][:1]


@pytest.mark.parametrize("name", sorted({*filter(of_a_model, g.__all__), "plot", "roc"} - DECLARED))
def test_everything_else_is_refused_in_one_way(name):
    function = getattr(g, name)
    parameters = list(inspect.signature(function).parameters.values())[1:]
    needed = [p for p in parameters if p.default is p.empty and p.kind is p.POSITIONAL_OR_KEYWORD]
    with pytest.raises(g.GlmkitError, match="needs .*, which a rate does not have"):
        function(TOY, *["x"] * len(needed))


def test_a_kind_never_changes():
    with pytest.raises(AttributeError, match="never changes"):
        TOY.nobs = 5


def test_no_line_outside_the_kinds_names_one():
    package = Path(g.__file__).parent
    kinds = re.compile(
        r"\b(Glm|Lm|NegBin|IrlsModel|MaximumLikelihood)\b|\.optimum\b|type\(model\) "
    )
    files = [
        path
        for path in package.glob("*/**/*.py")
        if "models" not in path.relative_to(package).parts
    ]
    assert files and [path.name for path in files if kinds.search(path.read_text("utf-8"))] == []
