"""R's analysis of deviance."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import warn
from glmkit.base.types import Array
from glmkit.generics.comparison.anova import falls, model_list
from glmkit.generics.extractors import chosen_dispersion
from glmkit.model.submodels import Refit, Refitter
from glmkit.models.irls.model import IrlsModel
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import chi_squared_p, f_p

M = TypeVar("M", bound=IrlsModel)

TESTS = ("Rao", "LRT", "Chisq", "F", "Cp")
_OF_SQUARES = {"Resid. Df": "Res.Df", "Resid. Dev": "RSS", "Deviance": "Sum of Sq"}


def largest_of(models: Sequence[M]) -> M:
    return min(models, key=lambda model: model.df_residual)


def chosen_test(largest: IrlsModel, test: Any, dispersion: float | None) -> str | None:
    if test is False:
        return None
    if test is not None and test is not True:
        return checks.choice("test", test, TESTS)
    if largest.estimated_dispersion is None or dispersion is not None:
        return "Chisq"
    return "F" if largest.family.variance.has_default_test else None


def _test_columns(
    table: dict[str, Any], test: str | None, largest: IrlsModel, dispersion: float | None
) -> dict[str, Any]:
    """The columns that a test adds to a table of deviances."""
    scale, _ = chosen_dispersion(largest, dispersion)
    if test is None:
        return {}
    if test == "Cp":
        fitted_df = largest.rows.count - table["Resid. Df"]
        return {"Cp": table["Resid. Dev"] + 2 * scale * fitted_df}
    df = table["Df"]
    change = table["Rao" if test == "Rao" else "Deviance"]
    per_df = np.where(df != 0, change / df / scale, np.nan)
    per_df[per_df < 0] = np.nan
    if test != "F":
        return {"Pr(>Chi)": chi_squared_p(per_df * abs(df), abs(df))}
    if largest.estimated_dispersion is None:
        family = largest.family
        culprit = f"a '{family.family}' family" if family.fixed_dispersion else "a fixed dispersion"
        warn(f"using F test with {culprit} is inappropriate")
    error_df = np.inf if np.isinf(largest.wald_df) else table["Resid. Df"].min()
    return {"F": per_df, "Pr(>F)": f_p(per_df, abs(df), error_df)}


def nested_sets(model: IrlsModel) -> list[Array]:
    """The columns of the null model, and then as each term joins."""
    return [np.flatnonzero(model.design.assign <= k) for k in range(len(model.terms.terms) + 1)]


def nested_fits(model: IrlsModel, refitter: Refitter, refit_null: bool = False) -> list[Refit]:
    sets = nested_sets(model)
    if refit_null or len(sets) == 1:
        fits = refitter.on_columns(sets[:-1])
    else:
        null = Refit(model.null_deviance, int(model.terms.intercept), np.zeros(0))
        fits = [null, *refitter.on_columns(sets[1:-1])]
    return [*fits, refitter.own]


def title(model: IrlsModel) -> str:
    return f"Analysis of {model.conventions.objective} Table"


def sequential_table(
    model: IrlsModel, test: str | None, dispersion: float | None, refit_null: bool = False
) -> AnovaTable:
    refitter = model.refitter(for_scores=test == "Rao")
    fits = nested_fits(model, refitter, refit_null or test == "Rao")
    residual_df = model.nobs - np.array([fit.rank for fit in fits])
    deviances = np.array([fit.deviance for fit in fits])
    table = {"Df": falls(residual_df), "Deviance": np.maximum(falls(deviances), 0)}
    table |= {"Resid. Df": residual_df, "Resid. Dev": deviances}
    if test == "Rao":
        scores = refitter.score_statistics(zip(fits, nested_sets(model)[1:], strict=False))
        table["Rao"] = np.array([np.nan, *scores])
    heading = (
        f"{title(model)}\n\nModel: {model.family.family}, link: {model.family.link}\n\n"
        f"Response: {model.terms.frame_names[0]}\n\nTerms added sequentially (first to last)\n\n"
    )
    table |= _test_columns(table, test, model, dispersion)
    return AnovaTable(heading, ["NULL", *model.terms.labels], table)


def table_of_models(
    models: Sequence[IrlsModel],
    deviances: Sequence[float],
    test: str | None,
    dispersion: float | None,
    residual_df: Array | None = None,
) -> AnovaTable:
    """It is headed as the first model would head it. The df are the models' own unless given."""
    if residual_df is None:
        residual_df = np.array([model.df_residual for model in models])
    table = {"Resid. Df": residual_df, "Resid. Dev": np.array(deviances)}
    table |= {"Df": falls(residual_df), "Deviance": falls(deviances)}
    if test == "Rao":
        scores = [np.nan]
        for a, b, df in zip(models, models[1:], table["Df"][1:], strict=False):
            scores.append(a.score_against(b) if df > 0 else (-1 if df else 1) * b.score_against(a))
        table["Rao"] = np.array(scores)
    largest = models[int(residual_df.argmin())]
    is_linear = models[0].conventions.objective == "Variance"
    if is_linear and dispersion is None and residual_df.min():
        dispersion = largest.deviance / residual_df.min() or None
    table |= _test_columns(table, test, largest, dispersion)
    if is_linear:
        table = {_OF_SQUARES.get(name, name): values for name, values in table.items()}
    rows = [str(j + 1) for j in range(len(models))]
    return AnovaTable(f"{title(models[0])}\n\n{model_list(models)}", rows, table)
