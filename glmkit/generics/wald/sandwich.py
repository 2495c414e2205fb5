"""Sandwich covariances B M B (White 1980; Zeileis 2004, JSS 11).

The bread B is (X'WX)^-1, and the meat M is X' diag(u^2) X for the rows' scores u.
"""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.types import EPSILON, Array
from glmkit.engine.block import Block
from glmkit.formulas.libraries import is_lazy
from glmkit.generics.checks.influence import Influence, hatvalues
from glmkit.generics.wald.covariance import coefficient_matrix
from glmkit.model.capabilities import Leverage, Scores
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Matrix

TYPES = ("HC3", "const", "HC", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5")
_FULL_LEVERAGE = 1 - EPSILON**0.5


def with_bread(model: Leverage, meat: Array) -> Matrix:
    """F M F', from a meat M in the basis where the bread is the identity."""
    factor = model.predictor.raw_factor
    return coefficient_matrix(model.parameters, factor @ meat @ factor.T, complete=False)


def from_parameter_scores(model: Scores, meat: Array) -> Matrix:
    """V M V, from a meat M of the parameters' own scores."""
    bread = model.as_fitted().covariance()
    return coefficient_matrix(model.parameters, bread @ meat @ bread, complete=False)


def _score_squares(model: Scores, block: Block) -> Array:
    scores = map(model.parameter_scores, block.thin_parts(len(model.parameters)))
    return np.sum([part.T @ part for part in scores], axis=0)


def _inflation(kind: str, h: Array, n: int, k: int, largest: float) -> Any:
    """What each squared residual is multiplied by."""
    relative = n * h / k
    powers = {
        "HC2": 1,
        "HC3": 2,
        "HC4": np.minimum(4, relative),
        "HC4m": np.minimum(1, relative) + np.minimum(1.5, relative),
        "HC5": np.minimum(relative, max(4, 0.7 * n * largest / k)) / 2,
    }
    return np.where(h < 1, 1 - h, np.nan) ** -powers[kind]


def _warn_of_exact_fits(model: Model, kind: str) -> None:
    """A row that the model fits exactly has a residual of zero, which hides its noise."""
    hat = hatvalues(model)
    exact = hat[hat > _FULL_LEVERAGE]
    labels = list(map(str, (exact.compute() if is_lazy(exact) else exact).index[:11]))
    trouble = (
        "become (close to) singular if hat values are (close to) 1"
        if kind in ("HC0", "HC1")
        else "are numerically unstable for hat values close to 1 (and undefined if exactly 1)"
    )
    rows = ", ".join([*labels[:10], "..."] if len(labels) > 10 else labels)
    warn(f"{kind} covariances {trouble} as for observation(s) {rows}")


@public
def vcovHC(model: Model, type: str = "HC3") -> Matrix:
    """sandwich's covariance, which does not trust the variance function.

    Parameters
    ----------
    model : Model
        A row of grouped data is one unit, whatever its number of trials.
    type : {"HC3", "const", "HC", "HC0", "HC1", "HC2", "HC4", "HC4m", "HC5"}

    Examples
    --------
    >>> m = glm("satellites ~ width", family=poisson, data=datasets.load("crabs"))
    >>> vcovHC(m, type="HC1")
                (Intercept)         width
    (Intercept)  0.71445830 -0.0258081441
    width       -0.02580814  0.0009401006
    """
    if isinstance(model, Scores) and not isinstance(model, Leverage) and type in ("HC", "HC0"):
        return from_parameter_scores(model, model.rows.total(partial(_score_squares, model)))
    model = require(model, Leverage, "vcovHC()")
    influence = Influence.of(model, "vcovHC()")
    kind = checks.choice("type", type, TYPES)
    predictor, row_scores, n, k = model.predictor, model.row_scores, model.nobs, model.rank
    largest = 0.0  # "const" makes no use of leverage, so it is spared this pass
    if kind != "const":
        largest = max(model.rows.total(lambda block: [influence.hat(block).max()]))
    if largest > _FULL_LEVERAGE:
        _warn_of_exact_fits(model, "HC0" if kind == "HC" else kind)

    def products(block: Block) -> tuple[float, tuple[Any, ...]]:
        squares = row_scores(block) ** 2
        if kind == "const":
            weights = 1.0 * (block.prior > 0)
        elif kind in ("HC", "HC0", "HC1"):
            weights = squares
        else:
            weights = squares * _inflation(kind, influence.hat(block), n, k, largest)
        return squares.sum(), block.gram(weights, predictor.centred)

    total, parts = model.rows.total(products)
    gram = predictor.layout.gram(parts)
    if np.isnan(gram).any():
        warn(
            f"{kind} covariances are numerically unstable for hat values close to 1. Use "
            "HC0 or HC1."
        )
    scale = {"HC1": n, "const": total}.get(kind, n - k) / (n - k or np.nan)
    return with_bread(model, scale * predictor.factor.T @ gram @ predictor.factor)


@public
def sandwich(model: Model) -> Matrix:
    """The plain sandwich covariance: `vcovHC` of type HC0.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> m = glm("low ~ smoke", poisson, datasets.load("birthwt"))
    >>> sandwich(m).shape
    (2, 2)
    """
    return vcovHC(require(model, Scores, "sandwich()"), "HC0")
