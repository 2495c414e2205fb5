"""lmtest's likelihood-ratio tests of whole models."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.formulas.terms import as_formula, change_of
from glmkit.generics.comparison import scopes
from glmkit.generics.comparison.anova import model_list
from glmkit.generics.comparison.likelihood import logLik
from glmkit.generics.comparison.same_rows import require_same_likelihood, require_same_rows
from glmkit.model.capabilities import Likelihood
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, require, require_own_covariance
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import chi_squared_p


def _next_model(last: FromFormula, given: Any) -> FromFormula:
    if isinstance(given, Model):
        return require(given, FromFormula, "lrtest()")
    if scopes.is_formula(given):
        formula = last.edited(as_formula(given))
    else:
        wanted = scopes.in_given_order(last, given)
        scopes.positions(last.terms, wanted, "terms specified that are not in the model")
        formula = last.edited(change_of("-", [node for _, node, _ in wanted]))
    return last.refit(formula, same_rows=True)


@public
def lrtest(model: Model, *others: Any) -> AnovaTable:
    """lmtest's likelihood-ratio tests of each model against the one before.

    Parameters
    ----------
    model : Model
        On its own, it is tested against ``. ~ 1``, which as in R has no `offset()` term.
    *others : Model, str or list of str
        A model, a formula that updates the one before, or the terms to drop from it.

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> round(float(lrtest(m, "color")["Chisq"].iloc[1]), 4)
    6.9956
    """
    require(model, Likelihood, "lrtest()")
    models = [require(model, FromFormula, "lrtest()")]
    for given in others or [". ~ 1"]:
        models.append(_next_model(models[-1], given))
    require_own_covariance("lrtest()", *models)
    require_same_rows(models, "lrtest()")
    fits = [require(item, Likelihood, "lrtest()") for item in models]
    require_same_likelihood(fits, "Use anova(), which refits by maximum likelihood.")
    likelihoods = [logLik(item) for item in models]
    if np.isnan(likelihoods).any():
        raise GlmkitError('A quasi family has no likelihood to test. Use anova(..., test="F").')
    sizes = [value.df for value in likelihoods]
    df = np.append(np.nan, np.diff(sizes))
    statistic = np.append(np.nan, 2 * abs(np.diff(likelihoods)))
    p_values = np.where(df == 0, statistic == 0, chi_squared_p(statistic, abs(df)))
    table: dict[str, Any] = {
        "#Df": sizes,
        "LogLik": likelihoods,
        "Df": df,
        "Chisq": statistic,
        "Pr(>Chisq)": p_values,
    }
    rows = [str(j + 1) for j in range(len(models))]
    return AnovaTable(f"Likelihood ratio test\n\n{model_list(models)}", rows, table)
