"""car's type II and type III tests, and variance inflation."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.diagnostics.residuals import pearson_residuals
from glmkit.inference.tails import chi_squared_p, f_p
from glmkit.model.model import Model, as_model
from glmkit.model.refits import Refitter
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.reports import Table

Pair = tuple[Array, Array]  # the columns left out of the smaller and of the larger model


def require_finite(model: Model, what: str, columns: Any = None) -> None:
    lost = [model.names[j] for j in model.runaway if columns is None or j in columns]
    if lost:
        raise GlmkitError(
            f"{what} needs finite estimates, and separation leaves none for {listing(lost)}. "
            'Use a likelihood-ratio test such as drop1(m, test="LRT"), or method="firth".'
        )


def require_full_rank(model: Model) -> None:
    if aliased := np.delete(model.names, model.solution.problem.columns).tolist():
        raise GlmkitError(
            f"there are aliased coefficients in the model: {listing(aliased)}. Drop them first."
        )


def _pairs(model: Model, third: bool, with_intercept: bool) -> dict[str, Pair]:
    assign, keys = model.design.assign, model.terms.keys
    pairs = (
        {"(Intercept)": (assign == 0, assign < 0)}
        if with_intercept and model.terms.intercept
        else {}
    )
    for number, (label, key) in enumerate(zip(model.terms.labels, keys, strict=True), start=1):
        containing = np.isin(
            assign, [] if third else [j + 1 for j, other in enumerate(keys) if key < other]
        )
        pairs[label] = containing | (assign == number), containing
    return pairs


def _deviance_changes(model: Model, pairs: list[Pair]) -> tuple[Array, Array]:
    refitter = Refitter(model)
    distinct = {out.tobytes(): np.flatnonzero(~out) for pair in pairs for out in pair if out.any()}
    fits = dict(zip(distinct, refitter.on_columns(distinct.values()), strict=True))
    fitted = [[fits.get(out.tobytes(), refitter.own) for out in pair] for pair in pairs]
    df = np.array([large.rank - small.rank for small, large in fitted], dtype=float)
    change = np.array([small.deviance - large.deviance for small, large in fitted])
    return np.where(df > 0, np.maximum(change, 0), np.nan), df


def _wald_changes(model: Model, pairs: list[Pair]) -> tuple[Array, Array]:
    require_finite(model, "A Wald test")
    estimates, covariance = model.reported(), model.dispersion() * model.unscaled_covariance()

    def wald(out: Array) -> Array:
        chosen = np.flatnonzero(out & np.isfinite(estimates))
        z, correlation = standardised(estimates[chosen], covariance[np.ix_(chosen, chosen)])
        return np.array([z @ np.linalg.solve(correlation, z), len(chosen)])

    change, df = np.reshape([wald(small) - wald(large) for small, large in pairs], (-1, 2)).T
    return np.where(df > 0, change, np.nan), df


def standardised(estimates: Array, covariance: Array) -> tuple[Array, Array]:
    errors = np.sqrt(np.diagonal(covariance))
    return estimates / errors, covariance / np.outer(errors, errors)


def _f_table(model: Model, pairs: list[Pair], name: str) -> dict[str, Array]:
    squares, df = _deviance_changes(model, pairs)
    fit, rest = model.solution, model.df_residual
    model.dispersion()  # for its warning about weights of zero
    pearson = model.sample.rows.total(lambda block: np.sum(pearson_residuals(fit, block) ** 2))
    f = np.append(squares / df / (pearson / (rest or np.nan)), np.nan)
    df = np.append(df, rest)
    return {"Sum Sq": np.append(squares, pearson), "Df": df, name: f, "Pr(>F)": f_p(f, df, rest)}


@public
def Anova(model: Model, type: str | int = "II", test_statistic: str | None = None) -> Table:
    """car's tests of each term after the others.

    Parameters
    ----------
    model : Model
    type : {"II", "III", 2, 3}
        Type II leaves out the terms that contain the one tested. Type III keeps them, so it
        depends on the coding and is meant for sum-to-zero contrasts.
    test_statistic : {"LR", "Wald", "F"}, optional
        By default "LR"; `lm` has only "F".

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> round(Anova(m)["LR Chisq"], 2)
    width color
     24.6   7.0
    """
    third = checks.choice("type", str(type), ["II", "III", "2", "3"]) in ("III", "3")
    tests = ["F"] if as_model(model).is_linear else ["LR", "Wald", "F"]
    test = checks.choice("test_statistic", test_statistic or tests[0], tests)
    if third:
        require_full_rank(model)
    pairs = _pairs(model, third, third and (test == "Wald" or model.is_linear))
    kind = "Penalised Deviance" if model.spec.estimator == "firth" and test == "LR" else "Deviance"
    title = "Anova Table" if model.is_linear else f"Analysis of {kind} Table"
    heading = (
        f"{title} (Type {'III' if third else 'II'} tests)\n\nResponse: "
        f"{model.terms.variable_labels[0]}"
    )
    if test == "F":
        model.refuse_firth("The F test")
        heading += "" if model.is_linear else "\nError estimate based on Pearson residuals \n"
        name = "F values" if third and not model.is_linear else "F value"
        return Table(heading, [*pairs, "Residuals"], _f_table(model, list(pairs.values()), name))
    if test == "Wald":
        statistic, df = _wald_changes(model, list(pairs.values()))
        table = {"Df": df, "Chisq": statistic}
    else:
        change, df = _deviance_changes(model, list(pairs.values()))
        table = {"LR Chisq": (statistic := change / model.dispersion()), "Df": df}
    return Table(heading, list(pairs), table | {"Pr(>Chisq)": chi_squared_p(statistic, df)})


@public
def vif(model: Model) -> Vector | Matrix:
    """Variance inflation factors, generalised where a term has several columns.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> vif(glm("satellites ~ width + weight", family=poisson, data=datasets.load("crabs")))
       width   weight
    5.828842 5.828842
    """
    require_full_rank(as_model(model))
    require_finite(model, "vif()")
    labels, first = model.terms.labels, int(model.terms.intercept)
    if len(labels) < 2:
        raise GlmkitError(
            "model contains fewer than 2 terms, so none can inflate another's variance."
        )
    if not first:
        warn("No intercept: vifs may not be sensible.")
    assign = model.design.assign[first:]
    covariance = (model.dispersion() or 1) * model.unscaled_covariance()[first:, first:]
    _, correlation = standardised(np.ones(len(assign)), covariance)

    def log_volume(chosen: Array) -> float:
        return float(np.linalg.slogdet(correlation[np.ix_(chosen, chosen)])[1])

    masks, whole = [assign == j + 1 for j in range(len(labels))], log_volume(assign > 0)
    factors = np.exp([log_volume(mask) + log_volume(~mask) - whole for mask in masks])
    df = np.array([mask.sum() for mask in masks])
    if (df == 1).all():
        return Vector(factors, labels)
    return Matrix({"GVIF": factors, "Df": df, "GVIF^(1/(2*Df))": factors ** (0.5 / df)}, labels)
