"""lmtest's Wald test of nested models."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Covariance
from glmkit.formulas.terms import Formula, as_formula
from glmkit.generics.comparison.anova import model_list
from glmkit.generics.comparison.same_rows import require_same_rows
from glmkit.generics.wald.chosen import chosen_covariance, in_force, naming_covariance
from glmkit.generics.wald.statistic import wald_statistic
from glmkit.model.capabilities import Unpenalised
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, require
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import chi_squared_p, f_p


def _next_model(previous: FromFormula, change: Any) -> FromFormula:
    """A model, an update formula, or the names of terms to drop."""
    if isinstance(change, Model):
        return require(change, Unpenalised, "waldtest()")
    if not (isinstance(change, Formula) or (isinstance(change, str) and "~" in change)):
        names = [change] if isinstance(change, str) else change
        if not pd.api.types.is_list_like(names):
            raise GlmkitError(
                f"waldtest() takes models, formulas or the names of terms, not {change!r}."
            )
        change = ". ~ . - " + " - ".join(
            checks.choice("term", x, previous.terms.labels) for x in names
        )
    formula = previous.edited(as_formula(change))
    return previous.refit(formula, same_rows=True)


def _estimated(model: Model) -> set[str]:
    return set(model.parameters.names_of(model.parameters.kept))


def _statistic(smaller: Model, larger: Model, vcov: Any) -> float:
    if not _estimated(smaller) < _estimated(larger):
        raise GlmkitError(
            "nesting of models cannot be determined: one must lack some of the other's "
            "coefficients."
        )
    tested = larger.parameters.positions(sorted(_estimated(larger) - _estimated(smaller)))
    rows = np.eye(len(larger.parameters))[tested]
    return wald_statistic(larger, rows, 0.0, chosen_covariance(larger, vcov))


@public
def waldtest(
    model: Model, *others: Any, vcov: Covariance | None = None, test: str | None = None
) -> AnovaTable:
    """lmtest's Wald tests between neighbouring models.

    Parameters
    ----------
    model : Model
    *others
        Nested models, update formulas or names of terms to drop. By default, all terms.
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`. It is that of the larger of each pair.
    test : {"F", "Chisq"}, optional
        As in R, "F" for a `glm` or an `lm` and their kin, and "Chisq" for the rest.

    Examples
    --------
    >>> m = glm("low ~ smoke + lwt", poisson, datasets.load("birthwt"))
    >>> waldtest(m, "lwt", vcov="HC0")["Df"].tolist()
    [nan, -1.0]
    """
    models: list[FromFormula] = [require(model, Unpenalised, "waldtest()")]
    test = checks.choice("test", test or model.conventions.nested_test, ("F", "Chisq"))
    for change in others or [". ~ 1"]:
        models.append(_next_model(models[-1], change))
    require_same_rows(models, "waldtest()")
    pairs = [sorted(pair, key=lambda each: each.rank) for pair in itertools.pairwise(models)]
    keeper = next((each for each in models if each.robust), models[0])
    vcov = in_force(keeper, vcov)
    wald = np.array([np.nan, *(_statistic(smaller, larger, vcov) for smaller, larger in pairs)])
    rest = np.array([each.df_residual for each in models], dtype=float)
    df = -np.diff(rest, prepend=np.nan)
    if test == "F":
        f = wald / abs(df)
        error_df = [np.nan, *(larger.df_residual for _, larger in pairs)]
        tests = {"F": f, "Pr(>F)": f_p(f, abs(df), error_df)}
    else:
        tests = {"Chisq": wald, "Pr(>Chisq)": chi_squared_p(wald, abs(df))}
    rows = [str(j + 1) for j in range(len(models))]
    columns = {"Res.Df": rest, "Df": df} | tests
    table = AnovaTable(f"Wald test\n\n{model_list(models)}", rows, columns)
    return naming_covariance(table, keeper, vcov)
