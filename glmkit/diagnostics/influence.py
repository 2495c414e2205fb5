"""Leverage, and one-step estimates of what leaving each row out would change."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.types import Array
from glmkit.diagnostics.residuals import deviance_residuals, pearson_residuals
from glmkit.engine.block import Block, QuadraticForm
from glmkit.model.model import Model, as_model
from glmkit.printing.numbers import UNDEFINED

_FULL_LEVERAGE = 1 - 1e-12


class Influence:
    """Functions of a block of rows. They hold the model's small summaries and none of its data."""

    def __init__(self, model: Model, purpose: str) -> None:
        as_model(model).refuse_firth(purpose)
        self.fit = fit = model.solution
        self.form = QuadraticForm(fit.problem.layout, fit.factor, fit.problem.centred)
        self.df, self.is_linear = model.df_residual, model.is_linear
        self.fixed_dispersion = model.family.fixed_dispersion
        self.names = [model.names[j] for j in fit.problem.columns]
        self.finite = np.isfinite(model.reported()[fit.problem.columns])

    def hat(self, block: Block) -> Array:
        leverage = self.fit.working_weights(block) * self.form(block)
        return np.where(leverage > _FULL_LEVERAGE, 1.0, leverage)

    def _rest(self, block: Block) -> Array:
        """1 - h. A row of full leverage fits itself, so its deletion measures are undefined."""
        rest = 1 - self.hat(block)
        return np.where(rest > 0, rest, UNDEFINED)

    def sigma(self, block: Block) -> Array:
        """The residual scale without each row."""
        lost = np.nan_to_num(deviance_residuals(self.fit, block) ** 2 / self._rest(block))
        return np.sqrt((self.fit.deviance - lost) / (self.df - 1))

    def standardised(self, block: Block, dispersion: float, pearson: bool = False) -> Array:
        residuals = (pearson_residuals if pearson else deviance_residuals)(self.fit, block)
        return residuals / np.sqrt(dispersion * self._rest(block))

    def jackknife(self, block: Block) -> Array:
        """Williams's likelihood residuals, at a dispersion of one."""
        d, rest = deviance_residuals(self.fit, block), self._rest(block)
        return np.sign(d) * np.sqrt(
            d**2 + (1 - rest) * pearson_residuals(self.fit, block) ** 2 / rest
        )

    def studentised(self, block: Block) -> Array:
        return self.jackknife(block) / (1 if self.fixed_dispersion else self.sigma(block))

    def cook(self, block: Block, dispersion: float) -> Array:
        rest = self._rest(block)
        return (
            (pearson_residuals(self.fit, block) / rest) ** 2
            * (1 - rest)
            / (dispersion * self.fit.rank)
        )

    def dffits(self, block: Block) -> Array:
        rest = self._rest(block)
        return deviance_residuals(self.fit, block) * np.sqrt(1 - rest) / (self.sigma(block) * rest)

    def covariance_ratio(self, block: Block) -> Array:
        return (self.sigma(block) ** 2 * self.df / self.fit.deviance) ** self.fit.rank / self._rest(
            block
        )

    def dfbeta(self, block: Block) -> Array:
        fit = self.fit
        pull = deviance_residuals(fit, block) * np.sqrt(fit.working_weights(block))
        gain = fit.factor @ fit.raw_factor[fit.problem.columns].T
        moves = [part.matrix(fit.problem.centred).T @ gain for part in block.thin_parts()]
        changes = np.vstack(moves) * np.nan_to_num(pull / self._rest(block))[:, None]
        return np.where(self.finite, changes, np.nan)

    def dfbetas(self, block: Block) -> Array:
        errors = np.linalg.norm(self.fit.raw_factor[self.fit.problem.columns], axis=1)
        return self.dfbeta(block) / np.outer(self.sigma(block), errors)


def each_row(
    model: Model,
    per_row: Callable[[Block], Array],
    columns: Sequence[str] | None = None,
    fill: float = np.nan,
) -> Any:
    """As in R, a row of no weight has no diagnostics."""
    return model.per_row(per_row, columns, fill, weighted_only=True)


@public
def hatvalues(model: Model) -> Any:
    """Each row's leverage.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> round(float(hatvalues(m).sum()), 6)
    2.0
    """
    return each_row(model, Influence(model, "hatvalues()").hat, fill=0)


@public
def rstandard(model: Model, type: str = "deviance") -> Any:
    """Residuals divided by their standard errors.

    Parameters
    ----------
    model : Model
    type : {"deviance", "pearson"}
        For `lm`, also R's "sd.1", which is the same as these, and "predictive".

    Examples
    --------
    >>> m = glm("cbind(Yes, No) ~ AZT + Race", family=binomial, data=datasets.load("azt"))
    >>> round(rstandard(m, type="pearson"), 2)
        1     2     3     4
    -1.18  1.18  1.18 -1.18
    """
    influence, dispersion = Influence(model, "rstandard()"), model.dispersion()
    kinds = ["deviance", "pearson", *(["sd.1", "predictive"] if model.is_linear else [])]
    kind = checks.choice("type", type, kinds)
    if kind == "predictive":
        return each_row(
            model, lambda b: influence.standardised(b, 1) / np.sqrt(1 - influence.hat(b))
        )
    return each_row(
        model, lambda block: influence.standardised(block, dispersion, kind == "pearson")
    )


@public
def rstudent(model: Model) -> Any:
    """Studentised residuals: each row judged against a fit without it.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> round(rstudent(m).loc[[21]], 3)
      21
    2.39
    """
    return each_row(model, Influence(model, "rstudent()").studentised)


@public
def cooks_distance(model: Model) -> Any:
    """Cook's distance: how far the coefficients move without each row.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> int(cooks_distance(m).idxmax())
    21
    """
    influence, dispersion = Influence(model, "cooks_distance()"), model.dispersion()
    return each_row(model, lambda block: influence.cook(block, dispersion))


@public
def dffits(model: Model) -> Any:
    """The change in each row's own fit without it, in standard errors.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> round(float(dffits(m).max()), 4)
    0.7226
    """
    return each_row(model, Influence(model, "dffits()").dffits)


@public
def dfbeta(model: Model) -> Any:
    """The change in each coefficient that each row makes.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> round(dfbeta(m).loc[[21]], 3)
       (Intercept)  Temp
    21      -3.521 0.055
    """
    influence = Influence(model, "dfbeta()")
    return each_row(model, influence.dfbeta, influence.names, fill=0)


@public
def dfbetas(model: Model) -> Any:
    """The change in each coefficient that each row makes, in standard errors.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> round(dfbetas(m).loc[[21]], 3)
       (Intercept)  Temp
    21       -0.55 0.584
    """
    influence = Influence(model, "dfbetas()")
    return each_row(model, influence.dfbetas, influence.names, fill=0)
