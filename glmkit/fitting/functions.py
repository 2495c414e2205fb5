"""The three functions that fit a model."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from glmkit.base.caller import Caller
from glmkit.base.calls import public, reject_keywords
from glmkit.fitting.arguments import ARGUMENTS, specification
from glmkit.fitting.fitted import FittedModel
from glmkit.fitting.spelling import argument
from glmkit.formulas.terms import Formula, as_formula


class _Default:
    """A default that can be told from the same value given by the user, which the call shows."""

    def __init__(self, shown: str) -> None:
        self.shown = shown

    def __repr__(self) -> str:
        return self.shown


_GAUSSIAN: Any = _Default("gaussian")
_NA_OMIT: Any = _Default("na_omit")
_GLM_FIT: Any = _Default("'glm.fit'")


def _fit(function: str, given: dict[str, Any]) -> FittedModel:
    given |= given.pop("control_arguments", {})
    reject_keywords(function.replace(".", "_"), given, ARGUMENTS[function])
    as_formula(given["formula"])
    caller = Caller()
    arguments = {
        name: argument(name, value, caller)
        for name, value in given.items()
        if value is not None and not isinstance(value, _Default)
    }
    return FittedModel(specification(function, arguments, caller))


@public
def glm(
    formula: str | Formula,
    family: Any = _GAUSSIAN,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: Any = _NA_OMIT,
    start: Any = None,
    etastart: Any = None,
    mustart: Any = None,
    offset: Any = None,
    control: Mapping[str, Any] | None = None,
    method: str = _GLM_FIT,
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
    **control_arguments: Any,
) -> FittedModel:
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
    **control_arguments
        `epsilon`, `maxit` and `trace`, as in `glm_control`.

    Returns
    -------
    FittedModel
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
    return _fit("glm", dict(locals()))


@public
def glm_nb(
    formula: str | Formula,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: Any = _NA_OMIT,
    start: Any = None,
    etastart: Any = None,
    mustart: Any = None,
    offset: Any = None,
    control: Mapping[str, Any] | None = None,
    method: str = _GLM_FIT,
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
    init_theta: float | None = None,
    link: Any = "log",
    **control_arguments: Any,
) -> FittedModel:
    """Fit a negative binomial model and estimate its shape, as MASS's glm.nb() does.

    Parameters
    ----------
    formula, data, weights, subset, na_action, start, etastart, mustart, offset
        As in `glm`.
    control, method, contrasts, env, **control_arguments
        As in `glm`.
    init_theta : float, optional
        A starting shape.
    link : {"log", "sqrt", "identity"}

    Returns
    -------
    FittedModel
        With `theta`, `SE_theta` and `twologlik` besides the usual fields.

    Examples
    --------
    >>> round(glm_nb("Days ~ Eth + Sex + Age + Lrn", data=datasets.load("quine")).theta, 4)
    1.2749
    """
    return _fit("glm.nb", dict(locals()))


@public
def lm(
    formula: str | Formula,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    na_action: Any = _NA_OMIT,
    contrasts: Mapping[str, Any] | None = None,
    offset: Any = None,
    env: Mapping[str, Any] | None = None,
) -> FittedModel:
    """Fit a linear model by least squares, with the reports that R's lm() gives.

    Parameters
    ----------
    formula, data, subset, weights, na_action, contrasts, offset, env
        As in `glm`.

    Examples
    --------
    >>> round(summary(lm("Volume ~ Girth + Height", data=datasets.load("trees"))).r_squared, 3)
    0.948
    """
    return _fit("lm", dict(locals()))
