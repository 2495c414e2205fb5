"""car's type II and type III tests: each term after the others."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import generic
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Covariance
from glmkit.generics.wald.chosen import (
    in_force,
    kept_covariance_notes,
    supplied_covariance,
    white_adjusted,
)
from glmkit.generics.wald.statistic import wald_statistic
from glmkit.model.capabilities import Leverage, Submodels, Unpenalised
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, require, require_own_covariance
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import chi_squared_p, f_p


class Omitted(NamedTuple):
    """The columns left out of the smaller and of the larger of two models."""

    smaller: Array
    larger: Array


def comparisons(
    model: FromFormula, third: bool, intercept: bool, part: int | None = None
) -> dict[str, Omitted]:
    """Type II leaves the terms that contain the tested one out of both models.

    The terms are those of one `part` of the formula, or by default of all that are tested.
    """
    assign, pairs = model.term_of_column, {}
    first_terms = np.cumsum([1, *(len(terms.keys) for terms in model.parts)])
    if third and intercept and model.parts[part or 0].intercept:
        column = sum(len(design.names) for design in model.designs[: part or 0])
        pairs["(Intercept)"] = Omitted(np.arange(len(assign)) == column, assign < 0)
    for place in range(len(model.tested_parts)) if part is None else [part]:
        terms = model.parts[place]
        numbered = list(enumerate(terms.keys, start=first_terms[place]))
        for (number, key), own_label in zip(numbered, terms.labels, strict=True):
            containing = [] if third else [j for j, other in numbered if key < other]
            larger = np.isin(assign, containing)
            label = model.term_labels[number - 1] if part is None else own_label
            pairs[label] = Omitted(larger | (assign == number), larger)
    return pairs


def deviance_changes(model: Submodels, pairs: Collection[Omitted]) -> tuple[Array, Array]:
    refitter = model.refitter()
    distinct = {out.tobytes(): np.flatnonzero(~out) for pair in pairs for out in pair if out.any()}
    fits = dict(zip(distinct, refitter.on_columns(distinct.values()), strict=True))
    compared = [[fits.get(out.tobytes(), refitter.own) for out in pair] for pair in pairs]
    df = np.array([large.rank - small.rank for small, large in compared], dtype=float)
    change = np.array([small.deviance - large.deviance for small, large in compared])
    return np.where(df > 0, np.maximum(change, 0), np.nan), df


def wald_changes(
    model: FromFormula, pairs: Collection[Omitted], covariance: Array | None = None
) -> tuple[Array, Array]:
    parameters = model.parameters
    identity = np.eye(len(parameters))

    def test(omitted: Array) -> Array:
        tested = np.setdiff1d(
            np.flatnonzero(parameters.on_columns(omitted)), parameters.aliased
        ).astype(int)
        return np.array([wald_statistic(model, identity[tested], 0.0, covariance), len(tested)])

    change, df = np.reshape([test(pair.smaller) - test(pair.larger) for pair in pairs], (-1, 2)).T
    return np.where(df > 0, change, np.nan), df


def f_columns(model: Model, pairs: Collection[Omitted], name: str) -> dict[str, Array]:
    """F tests whose error is estimated from the Pearson residuals, with a last row for that."""
    squares, df = deviance_changes(require(model, Submodels, "The F test"), pairs)
    model = require(model, Leverage, "The F test")
    residuals, rest = model.row_residuals, model.df_residual
    model.dispersion()  # for its warning about weights of zero
    pearson = model.rows.total(lambda block: np.sum(residuals.pearson(block) ** 2))
    f = np.append(squares / df / (pearson / (rest or np.nan)), np.nan)
    df = np.append(df, rest)
    return {"Sum Sq": np.append(squares, pearson), "Df": df, name: f, "Pr(>F)": f_p(f, df, rest)}


def marginal_heading(title: str, model: FromFormula, third: bool) -> str:
    response = model.terms.variable_labels[0]
    return f"{title} (Type {'III' if third else 'II'} tests)\n\nResponse: {response}"


def _usual_table(model: FromFormula, third: bool, test: str | None) -> AnovaTable:
    test = test or model.conventions.marginal_test
    test = checks.choice("test_statistic", "Wald" if test == "Chisq" else test, ["LR", "Wald", "F"])
    pairs = comparisons(model, third, intercept=test == "Wald")
    objective = model.conventions.objective if test == "LR" else "Deviance"
    heading = marginal_heading(f"Analysis of {objective} Table", model, third)
    if test == "F":
        columns = f_columns(model, pairs.values(), "F values" if third else "F value")
        heading += "\nError estimate based on Pearson residuals \n"
        return AnovaTable(heading, [*pairs, "Residuals"], columns)
    if test == "Wald":
        statistic, df = wald_changes(model, pairs.values())
        columns = {"Df": df, "Chisq": statistic}
    else:
        model = require(model, Submodels, "The likelihood-ratio test")
        change, df = deviance_changes(model, pairs.values())
        statistic = change / model.dispersion()
        columns = {"LR Chisq": statistic, "Df": df}
    return AnovaTable(heading, list(pairs), columns | {"Pr(>Chisq)": chi_squared_p(statistic, df)})


def _under_covariance(
    model: FromFormula, third: bool, test: str | None, covariance: Array
) -> AnovaTable:
    usual = "Wald" if model.robust else model.conventions.marginal_test
    default = "F" if model.conventions.wald_test == "F" else usual
    test = checks.choice("test_statistic", test or default, ["LR", "Wald", "Chisq", "F"])
    if test == "LR":
        require_own_covariance("A likelihood-ratio test", model)
        raise GlmkitError('A likelihood-ratio test has no use for vcov. Add test_statistic="Wald".')
    pairs = comparisons(model, third, intercept=True)
    statistic, df = wald_changes(model, pairs.values(), covariance)
    heading = marginal_heading("Analysis of Deviance Table", model, third)
    if test != "F":
        columns = {"Df": df, "Chisq": statistic, "Pr(>Chisq)": chi_squared_p(statistic, df)}
        return AnovaTable(heading, list(pairs), columns)
    f = np.append(statistic / df, np.nan)
    df = np.append(df, model.df_residual)
    return AnovaTable(
        heading, [*pairs, "Residuals"], {"Df": df, "F": f, "Pr(>F)": f_p(f, df, df[-1])}
    )


def marginal_table(
    own_table: Callable[[Any, bool, str | None], AnovaTable],
    model: Model,
    type: str | int = "II",
    test_statistic: str | None = None,
    vcov: Any = None,
    white_adjust: bool | str = False,
) -> AnovaTable:
    """Anova(), given how a kind lays out its tests under its own covariance."""
    model = require(model, Unpenalised, "Anova()")
    third = checks.choice("type", str(type), ["II", "III", "2", "3"]) in ("III", "3")
    if third:
        model.parameters.require_full_rank()
    vcov = white_adjusted(in_force(model, vcov), white_adjust)
    if vcov is None:
        return own_table(model, third, test_statistic)
    table = _under_covariance(model, third, test_statistic, supplied_covariance(model, vcov))
    kept = kept_covariance_notes(model, vcov)
    return table.closing_with(kept and ["These are Wald tests.", *kept])


@generic
def Anova(
    model: Model,
    type: str | int = "II",
    test_statistic: str | None = None,
    vcov: Covariance | None = None,
    white_adjust: bool | str = False,
) -> AnovaTable:
    """car's tests of each term after the others.

    Parameters
    ----------
    model : Model
    type : {"II", "III", 2, 3}
        Type II leaves out the terms that contain the one tested. Type III keeps them, so it
        depends on the coding and is meant for sum-to-zero contrasts.
    test_statistic : {"LR", "Wald", "F"}, optional
        By default "LR"; `lm` has only "F".
    vcov : matrix or function, optional
        Another covariance for the Wald tests, such as `vcovHC`.
    white_adjust : bool or {"hc0", "hc1", "hc2", "hc3", "hc4"}
        Use that type of `vcovHC`. True means "hc3".

    Other Parameters
    ----------------
    component : {"cond", "zi", "disp"}
        For a `glmmTMB`: the part whose terms are tested.

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> round(Anova(m)["LR Chisq"], 2)
    width color
     24.6   7.0
    """
    return marginal_table(_usual_table, model, type, test_statistic, vcov, white_adjust)
