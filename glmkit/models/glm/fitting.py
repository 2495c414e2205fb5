"""glm()."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit.base.calls import public
from glmkit.base.keywords import passes_on
from glmkit.base.types import Data, ForEachRow
from glmkit.engine.fit import Fit
from glmkit.engine.response_summary import ResponseSummary
from glmkit.families.catalog import as_family, gaussian
from glmkit.families.family import Family
from glmkit.formulas.terms import Formula
from glmkit.model.capabilities import LogLik
from glmkit.model.settings import (
    CONTROL_ARGUMENTS,
    GLM_FIT,
    NA_OMIT,
    Default,
    NaAction,
    control_of,
    fitting_method,
)
from glmkit.model.specification import Fitter, Specification
from glmkit.models.firth.fitting import fit_by_penalty
from glmkit.models.firth.model import Firth
from glmkit.models.glm.model import Glm
from glmkit.models.irls.estimation import Setup
from glmkit.models.irls.notes import announce

_GAUSSIAN: Any = Default("gaussian")


def _fit(spec: Specification) -> Glm | Firth:
    family = as_family(spec.settings.get("family", gaussian))
    if fitting_method(spec.settings, "firth") == "firth":
        return fit_by_penalty(spec, family)
    return fit_by_likelihood(spec, family)


GLM = Fitter(
    "glm",
    (
        *("formula", "family", "data", "weights", "subset", "na_action", "start", "etastart"),
        *("mustart", "offset", "control", "model", "method", "x", "y", "singular_ok"),
        *("contrasts", *CONTROL_ARGUMENTS, "env"),
    ),
    _fit,
    for_groups="Use glmer() for binomial or count data, and lmer() for measurements or their logs.",
)


@public
@passes_on(CONTROL_ARGUMENTS)
def glm(
    formula: str | Formula,
    family: Any = _GAUSSIAN,
    data: Data | None = None,
    weights: ForEachRow | None = None,
    subset: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    start: Any = None,
    etastart: ForEachRow | None = None,
    mustart: ForEachRow | None = None,
    offset: ForEachRow | None = None,
    control: Mapping[str, Any] | None = None,
    method: str = GLM_FIT,
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
    *,
    model: bool | None = None,
    x: bool | None = None,
    y: bool | None = None,
    singular_ok: bool | None = None,
    **control_arguments: Any,
) -> Glm | Firth:
    """Fit a generalised linear model, as R's glm() does.

    Parameters
    ----------
    formula : str
        R's formula, pasted unchanged: ``"cbind(dead, alive) ~ log(dose) * sex"``.
    family : family or str
        `gaussian`, `binomial`, `poisson`, `Gamma`, `inverse_gaussian`, `quasibinomial`,
        `quasipoisson`, `quasi` or `negative_binomial`: bare, called, or by name.
    data : table, optional
        A pandas, Polars, Arrow or Dask table, or a dict of columns. A name that is not a column
        is looked up in `env`, and then among your own variables.
    weights, offset : str, array or Series, optional
        An R expression such as ``"log(t)"``, or a value for each row. A Series aligns by label.
    subset : str, array or Series, optional
        An R expression such as ``"age > 20"``, a mask, or positions from 0.
    na_action : {na_omit, na_exclude, na_fail}
        What to do with incomplete rows.
    start, etastart, mustart : optional
        Starting coefficients, linear predictors or means. They are never required.
    control : dict, optional
        From `glm_control`.
    method : {"glm.fit", "firth"}
        Maximum likelihood, or Firth's penalised likelihood for logistic regression.
    contrasts : dict, optional
        A coding for some factors, by name, function or matrix: ``{"group": "contr.sum"}``.
    env : dict, optional
        Further variables, and any functions of your own that the formula calls.
    model, x, y : bool, optional
        Shown in the call. The fields of these names are always there.
    singular_ok : bool, optional
        False refuses an aliased column.
    **control_arguments
        `epsilon`, `maxit` and `trace`, as in `glm_control`.

    Returns
    -------
    Glm | Firth
        It prints as in R, and has R's fields with underscores for dots, such as `df_residual`.

    See Also
    --------
    summary, anova, confint, predict, step

    Examples
    --------
    >>> challenger = datasets.load("challenger")
    >>> glm("TD ~ Temp", family=binomial, data=challenger)
    <BLANKLINE>
    Call:  glm(formula = TD ~ Temp, family = binomial, data = challenger)
    <BLANKLINE>
    Coefficients:
    (Intercept)         Temp
        15.0429      -0.2322
    <BLANKLINE>
    Degrees of Freedom: 22 Total (i.e. Null);  21 Residual
    Null Deviance:     28.27
    Residual Deviance: 20.32  AIC: 24.32
    """
    return GLM(locals())


def _log_likelihood(setup: Setup, fit: Fit, response: ResponseSummary) -> LogLik:
    distribution, rows = fit.problem.family.distribution, setup.rows
    if distribution is None:
        return LogLik.of(np.nan, fit.rank + 1, rows.count)
    value = distribution.log_likelihood(fit.deviance, response.totals)
    rounded = getattr(distribution, "rounded_log_likelihood", None)
    if rounded and rows.warnings:  # of fractional counts
        value = rows.total(
            lambda block: rounded(block.y, block.prior, block.trials, fit.mean(block))
        )
    return LogLik.of(value, fit.rank + distribution.parameters, rows.count)


def fit_by_likelihood(spec: Specification, family: Family) -> Glm:
    setup = Setup.of(spec, family, control_of(spec.settings))
    results = setup.maximum_likelihood()
    fit, response = results["optimum"], results["response"]
    dispersion = None if family.fixed_dispersion else setup.pearson_dispersion(fit, response)
    maximum = _log_likelihood(setup, fit, response)
    model = Glm(**results, estimated_dispersion=dispersion, maximum=maximum)
    announce(model, setup.rows.warnings)
    return model
