"""Leverage, and one-step estimates of what leaving each row out would change."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import generic, public
from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.engine.block import Block
from glmkit.model.capabilities import Leverage
from glmkit.model.model import Model, require
from glmkit.model.parameters import Parameters
from glmkit.model.predictor import Residuals
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.numbers import UNDEFINED

_FULL_LEVERAGE = 1 - 1e-12


@dataclass(frozen=True, eq=False)
class Influence:
    """Functions of a block of rows. They hold the model's small summaries and none of its data.

    Below, h is a row's leverage, d its deviance residual and r its Pearson residual (Pregibon 1981;
    Williams 1987).
    """

    residuals: Residuals
    weights: PerRow
    parameters: Parameters
    deviance: float
    df: int

    @classmethod
    def of(cls, model: Model, purpose: str) -> Influence:
        m = require(model, Leverage, purpose)
        return cls(m.row_residuals, m.working_weights, m.parameters, m.deviance, m.df_residual)

    @property
    def rank(self) -> int:
        return len(self.parameters.kept)

    @property
    def names(self) -> list[str]:
        return self.parameters.names_of(self.parameters.kept)

    def hat(self, block: Block) -> Array:
        """h = w x'(X'WX)^-1 x."""
        leverage = self.weights(block) * self.residuals.predictor.unscaled_variance(block)
        return np.where(leverage > _FULL_LEVERAGE, 1.0, leverage)

    def _rest(self, block: Block) -> Array:
        """1 - h. A row of full leverage fits itself, so its deletion measures are undefined."""
        rest = 1 - self.hat(block)
        return np.where(rest > 0, rest, UNDEFINED)

    def sigma(self, block: Block) -> Array:
        """The residual scale without each row: s^2 = (deviance - d^2 / (1 - h)) / (df - 1)."""
        lost = np.nan_to_num(self.residuals.deviance(block) ** 2 / self._rest(block))
        return np.sqrt((self.deviance - lost) / (self.df - 1))

    def standardised(self, block: Block, dispersion: float, pearson: bool = False) -> Array:
        residuals = self.residuals.pearson(block) if pearson else self.residuals.deviance(block)
        return residuals / np.sqrt(dispersion * self._rest(block))

    def jackknife(self, block: Block) -> Array:
        """Likelihood residuals at a dispersion of one: the signed root of d^2 + h r^2 / (1 - h)."""
        d = self.residuals.deviance(block)
        r = self.residuals.pearson(block)
        rest = self._rest(block)
        return np.sign(d) * np.sqrt(d**2 + (1 - rest) * r**2 / rest)

    def studentised(self, block: Block) -> Array:
        scale = 1 if self.residuals.family.fixed_dispersion else self.sigma(block)
        return self.jackknife(block) / scale

    def cook(self, block: Block, dispersion: float) -> Array:
        """r^2 h / ((1 - h)^2 p dispersion)."""
        r, rest = self.residuals.pearson(block), self._rest(block)
        return (r / rest) ** 2 * (1 - rest) / (dispersion * self.rank)

    def dffits(self, block: Block) -> Array:
        """d sqrt(h) / (s (1 - h))."""
        rest = self._rest(block)
        return self.residuals.deviance(block) * np.sqrt(1 - rest) / (self.sigma(block) * rest)

    def covariance_ratio(self, block: Block) -> Array:
        variance_ratio = self.sigma(block) ** 2 * self.df / self.deviance
        return variance_ratio**self.rank / self._rest(block)

    def dfbeta(self, block: Block) -> Array:
        """(X'WX)^-1 x sqrt(w) d / (1 - h)."""
        predictor, kept = self.residuals.predictor, self.parameters.kept
        pull = self.residuals.deviance(block) * np.sqrt(self.weights(block)) / self._rest(block)
        moves = block.images(predictor.factor @ predictor.raw_factor[kept].T, predictor.centred)
        finite = np.isfinite(self.parameters.estimates[kept])
        return np.where(finite, moves * np.nan_to_num(pull)[:, None], np.nan)

    def dfbetas(self, block: Block) -> Array:
        factor = self.residuals.predictor.raw_factor[self.parameters.kept]
        return self.dfbeta(block) / np.outer(self.sigma(block), np.linalg.norm(factor, axis=1))


def each_row(
    model: Model,
    per_row: PerRow,
    columns: Sequence[str] | None = None,
    fill: float = np.nan,
) -> Any:
    """As in R, a row of no weight has no diagnostics."""
    return require(model, Leverage, "This").per_row(per_row, columns, fill, weighted_only=True)


@generic
def hatvalues(model: Model) -> Vector:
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
    return each_row(model, Influence.of(model, "hatvalues()").hat, fill=0)


@public
def rstandard(model: Model, type: str = "deviance") -> Vector:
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
    model = require(model, Leverage, "rstandard()")
    influence = Influence.of(model, "rstandard()")
    dispersion = model.dispersion()
    kinds = ["deviance", "pearson", *model.conventions.further_standardised]
    kind = checks.choice("type", type, kinds)
    if kind == "predictive":
        return each_row(
            model, lambda b: influence.standardised(b, 1) / np.sqrt(1 - influence.hat(b))
        )
    return each_row(
        model, lambda block: influence.standardised(block, dispersion, kind == "pearson")
    )


@generic
def rstudent(model: Model) -> Vector:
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
    return each_row(model, Influence.of(model, "rstudent()").studentised)


@generic
def cooks_distance(model: Model) -> Vector:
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
    model = require(model, Leverage, "cooks_distance()")
    influence = Influence.of(model, "cooks_distance()")
    dispersion = model.dispersion()
    return each_row(model, lambda block: influence.cook(block, dispersion))


@public
def dffits(model: Model) -> Vector:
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
    return each_row(model, Influence.of(model, "dffits()").dffits)


@public
def dfbeta(model: Model) -> Matrix:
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
    influence = Influence.of(model, "dfbeta()")
    return each_row(model, influence.dfbeta, influence.names, fill=0)


@public
def dfbetas(model: Model) -> Matrix:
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
    influence = Influence.of(model, "dfbetas()")
    return each_row(model, influence.dfbetas, influence.names, fill=0)
