"""Analysis of deviance and of variance: terms in sequence, or several models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.inference.extractors import chosen_dispersion
from glmkit.inference.score_test import score_between, score_statistic
from glmkit.inference.tails import chi_squared_p, f_p
from glmkit.inference.theta_table import compare_negative_binomials
from glmkit.model.model import Model, as_model
from glmkit.model.refits import Refit, Refitter
from glmkit.model.rows_compared import require_same_rows
from glmkit.printing.reports import Table

TESTS = ("Rao", "LRT", "Chisq", "F", "Cp")


def _falls(values: Any) -> Array:
    return np.concatenate([[np.nan], -np.diff(np.asarray(values, dtype=float))])


def model_list(models: Sequence[Model]) -> str:
    width = len(str(len(models)))
    return "\n".join(f"Model {j + 1:{width}}: {m.terms.formula}" for j, m in enumerate(models))


def _chosen_test(model: Model, test: Any, dispersion: float | None) -> str | None:
    if test is False:
        return None
    if test is not None and test is not True:
        return checks.choice("test", test, TESTS)
    if model.has_known_dispersion or dispersion is not None:
        return "Chisq"
    return None if hasattr(model.family.variance, "theta") else "F"  # MASS's family has no default


def _test_columns(
    table: dict[str, Any], test: str | None, largest: Model, dispersion: float | None
) -> dict[str, Any]:
    """The columns that a test adds to a table of deviances."""
    scale, _ = chosen_dispersion(largest, dispersion)
    df, change = table["Df"], table["Rao" if test == "Rao" else "Deviance"]
    if test == "Cp":
        return {
            "Cp": table["Resid. Dev"] + 2 * scale * (largest.sample.rows.count - table["Resid. Df"])
        }
    per_df = np.where(df != 0, change / df / scale, np.nan)
    per_df[per_df < 0] = np.nan
    if test != "F":
        return {"Pr(>Chi)": chi_squared_p(per_df * abs(df), abs(df))} if test else {}
    if known := largest.has_known_dispersion:
        culprit = (
            f"a '{largest.family.family}' family"
            if largest.family.fixed_dispersion
            else "a fixed dispersion"
        )
        warn(f"using F test with {culprit} is inappropriate")
    return {"F": per_df, "Pr(>F)": f_p(per_df, abs(df), np.inf if known else largest.df_residual)}


def _sequence(model: Model, refitter: Refitter) -> tuple[list[Array], list[Refit]]:
    """The null model, and then the fit as each term joins."""
    sets = [np.flatnonzero(model.design.assign <= k) for k in range(len(model.terms.terms) + 1)]
    if refitter.keep_fits or model.spec.estimator == "firth":
        return sets, [*refitter.on_columns(sets[:-1]), refitter.own]
    null = Refit(model.null_deviance, int(model.terms.intercept), np.zeros(0))
    return sets, [null, *refitter.on_columns(sets[1:-1]), refitter.own][: len(sets)]


def _sequential(model: Model, test: str | None, dispersion: float | None) -> Table:
    refitter = Refitter(model, keep_fits=test == "Rao")
    sets, fits = _sequence(model, refitter)
    residual_df = model.estimate.survey.counted - np.array([fit.rank for fit in fits])
    deviances = np.array([fit.deviance for fit in fits])
    table = {"Df": _falls(residual_df), "Deviance": np.maximum(_falls(deviances), 0)}
    table |= {"Resid. Df": residual_df, "Resid. Dev": deviances}
    if test == "Rao":
        pairs = zip(fits, sets[1:], strict=False)
        scores = refitter.run(score_statistic(f.fit, refitter.whole.on(c)) for f, c in pairs)
        table["Rao"] = np.array([np.nan, *scores])
    heading = (
        f"{_title(model)}\n\nModel: {model.family.family}, link: {model.family.link}\n\n"
        f"Response: {model.terms.frame_names[0]}\n\nTerms added sequentially (first to last)\n\n"
    )
    table |= _test_columns(table, test, model, dispersion)
    return Table(heading, ["NULL", *model.terms.labels], table)


def _title(model: Model) -> str:
    kinds = {"lm": "Variance", "firth": "Penalised Deviance"}
    return f"Analysis of {kinds.get(model.spec.estimator, 'Deviance')} Table"


def _penalised_deviances(models: Sequence[Model], largest: Model) -> list[float]:
    """Penalised likelihoods compare only under one penalty: that of the largest model."""
    for model in models:
        if strays := [name for name in model.names if name not in largest.names]:
            raise GlmkitError(
                "Firth fits can be compared only when nested, and the largest lacks "
                f"{listing(strays)}."
            )
    sets = [np.flatnonzero(np.isin(largest.names, model.names)) for model in models]
    return [fit.deviance for fit in Refitter(largest).on_columns(sets)]


def _several(
    models: Sequence[Model], largest: Model, test: str | None, dispersion: float | None
) -> Table:
    residual_df = np.array([model.df_residual for model in models])
    deviances = np.array([model.deviance for model in models])
    if largest.spec.estimator == "firth":
        deviances = np.array(_penalised_deviances(models, largest))
    table = {"Resid. Df": residual_df, "Resid. Dev": deviances}
    table |= {"Df": _falls(residual_df), "Deviance": _falls(deviances)}
    if test == "Rao":
        pairs = zip(models, models[1:], table["Df"][1:], strict=False)
        scores = [
            score_between(a, b) if df > 0 else np.sign(df + 0.5) * score_between(b, a)
            for a, b, df in pairs
        ]
        table["Rao"] = np.array([np.nan, *scores])
    table |= _test_columns(table, test, largest, dispersion)
    if largest.is_linear:
        names = {"Resid. Df": "Res.Df", "Resid. Dev": "RSS", "Deviance": "Sum of Sq"}
        table = {names.get(heading, heading): values for heading, values in table.items()}
    rows = [str(j + 1) for j in range(len(models))]
    return Table(f"{_title(largest)}\n\n{model_list(models)}", rows, table)


def _variance_table(model: Model) -> Table:
    _, fits = _sequence(model, Refitter(model))
    df = np.array([*np.diff([fit.rank for fit in fits]), model.df_residual])
    squares = np.array([*np.maximum(-np.diff([fit.deviance for fit in fits]), 0), model.deviance])
    if model.deviance < 1e-10 * model.estimate.survey.size**2 * model.estimate.survey.totals.weight:
        warn("ANOVA F-tests on an essentially perfect fit are unreliable")
    shown = np.append(df[:-1] > 0, True)
    df, squares = df[shown], squares[shown]
    mean = squares / df
    f = np.append(mean[:-1] / mean[-1], np.nan)
    table = {
        "Df": df,
        "Sum Sq": squares,
        "Mean Sq": mean,
        "F value": f,
        "Pr(>F)": f_p(f, df, df[-1]),
    }
    rows = np.array([*model.terms.labels, "Residuals"])[shown].tolist()
    return Table(f"{_title(model)}\n\nResponse: {model.terms.variable_labels[0]}", rows, table)


def _require_one_kind(models: Sequence[Model]) -> None:
    """Deviances compare only within one estimator and one variance function."""
    kinds = {(m.spec.estimator, None if m.estimate.shape else m.family.variance) for m in models}
    if len(kinds) > 1:
        described = dict.fromkeys(
            "a Firth fit"
            if m.spec.estimator == "firth"
            else f"{m.call.function} ({m.family.family})"
            for m in models
        )
        raise GlmkitError(
            f"anova() cannot compare {listing(described)}: their deviances are on different "
            "scales. Fit them alike, or use lrtest() or AIC()."
        )


@public
def anova(
    model: Model, *others: Model, test: str | bool | None = None, dispersion: float | None = None
) -> Table:
    """Test a model's terms in sequence, or compare nested models.

    Parameters
    ----------
    model, *others : Model
        Several must have been fitted to the same rows.
    test : {"Chisq", "LRT", "F", "Rao", "Cp", False}, optional
        By default chi-squared where the dispersion is known, and F where it is estimated.
    dispersion : float, optional
        By default, that of the largest model.

    Returns
    -------
    Table
        Indexed by column, as in ``a["Pr(>Chi)"]``.

    Examples
    --------
    >>> m = glm("y ~ width + color", family=binomial, data=datasets.load("crabs"))
    >>> round(anova(m, test="Chisq")["Deviance"], 2)
     NULL width color
       NA 31.31  7.00
    """
    if any(isinstance(other, str) for other in others):
        raise GlmkitError('anova() takes models. Name the test, as in anova(m, test="Chisq").')
    models = [as_model(item) for item in (model, *others)]
    _require_one_kind(models)
    require_same_rows(models)
    largest = min(models, key=lambda item: item.df_residual)
    chosen = _chosen_test(largest, test, dispersion)
    if chosen not in (None, "Chisq", "LRT") or dispersion is not None:
        largest.refuse_firth("Any test but the likelihood ratio")
    if model.spec.estimator == "negbin" and others:
        return compare_negative_binomials(models, chosen)
    if others:
        return _several(models, largest, chosen, dispersion)
    if model.spec.estimator == "negbin":
        warn("tests made without re-estimating 'theta'")
    return _variance_table(model) if model.is_linear else _sequential(model, chosen, dispersion)
