"""Tests and estimates that a handout borrows from aod, statmod and MASS."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.families.distributions import Gamma
from glmkit.formulas.columns import as_value
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.parse import parse
from glmkit.formulas.subscripts import places_from_one
from glmkit.formulas.syntax import names_in
from glmkit.formulas.values import Columns, is_missing, numbers
from glmkit.generics.extractors import chosen_dispersion
from glmkit.generics.wald.statistic import correlation_of
from glmkit.model.capabilities import HasFamily, IndependentRows, Leverage
from glmkit.model.model import Model, require, require_own_covariance
from glmkit.model.parameters import positions_among
from glmkit.printing import grid
from glmkit.printing.arrays import Vector
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.reports import Report
from glmkit.rbase.arguments import numeric, one_of
from glmkit.rbase.tails import chi_squared_p


@dataclass(frozen=True, repr=False, eq=False)
class WaldTest(Report):
    statistic: float
    parameter: int
    p_value: float

    @property
    def result(self) -> dict[str, Vector]:
        return {"chi2": Vector([self.statistic, self.parameter, self.p_value], ["chi2", "df", "P"])}

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([self.result["chi2"].to_dict()])

    def _text(self) -> str:
        statistic, p_value = (format_number(x, 2, nsmall=1) for x in (self.statistic, self.p_value))
        test = f"X2 = {statistic}, df = {self.parameter}, P(> X2) = {p_value}"
        return f"Wald test:\n----------\n\nChi-squared test:\n{test}"


def _tested_places(terms: Any, names: list[str]) -> Array:
    items = (
        [terms] if isinstance(terms, str) or not pd.api.types.is_list_like(terms) else list(terms)
    )
    if not all(isinstance(item, str) for item in items):
        raise GlmkitError(
            f"'Terms' could count from 1, as in R, or from 0, in {terms!r}. Give the names, or R's "
            'positions in a string, as in Terms="4:6".'
        )
    if isinstance(terms, str) and terms not in names and not names_in(parse(terms)):
        return places_from_one(
            numbers(Scope(None, {}, {}).variable(parse(terms))), len(names), "Terms"
        )
    return np.array(positions_among(names, items))


@public
def wald_test(Sigma: Any, b: Any, Terms: Any = None, L: Any = None, H0: Any = None) -> WaldTest:
    """aod's Wald test: (Lb - H0)' (L Sigma L')^-1 (Lb - H0).

    Parameters
    ----------
    Sigma, b
        The covariance and the coefficients.
    Terms : str or list of str, optional
        Names, or R's positions in a string: "4:6".
    L : matrix, optional
        In place of `Terms`, a row of multipliers for each restriction.
    H0 : list, optional

    Examples
    --------
    >>> m = glm("low ~ factor(race)", binomial, datasets.load("birthwt"))
    >>> wald_test(vcov(m), coef(m), Terms="2:3").parameter
    2
    """
    values = numeric(b, "b")
    covariance = np.asarray(Sigma, dtype=float)
    names = list(map(str, b.index if isinstance(b, pd.Series) else range(1, len(values) + 1)))
    one_of(Terms=Terms, L=L)
    rows = (
        np.array(L, dtype=float, ndmin=2)
        if Terms is None
        else np.eye(len(values))[_tested_places(Terms, names)]
    )
    null = np.zeros(len(rows)) if H0 is None else numeric(H0, "H0")
    if (
        covariance.shape != (len(values),) * 2
        or rows.shape[1] != len(values)
        or len(null) != len(rows)
    ):
        raise GlmkitError(
            f"'Sigma' and 'L' need {len(values)} columns, and 'H0' a value for each restriction."
        )
    used = rows.any(axis=0)
    if not np.isfinite(values[used]).all():
        raise GlmkitError("A tested coefficient is aliased or infinite. Use drop1(m, test='LRT').")
    rows = rows[:, used]
    errors, triangle = correlation_of(rows @ covariance[np.ix_(used, used)] @ rows.T)
    whitened = np.linalg.solve(triangle.T, (rows @ values[used] - null) / errors)
    return WaldTest(
        float(whitened @ whitened), len(rows), float(chi_squared_p(whitened @ whitened, len(rows)))
    )


@public
def glm_scoretest(model: Model, x2: Any, dispersion: float | None = None) -> float | Vector:
    """statmod's score test for adding a column (Dunn and Smyth 2018, 7.2.6).

    z = e'Wr / sqrt(phi e'We), for working residuals r and the part e of the column that the
    design does not explain.

    Parameters
    ----------
    model : Model
    x2 : Series, array or DataFrame
        Each column is tested on its own.
    dispersion : float, optional

    Examples
    --------
    >>> crabs = datasets.load("crabs")
    >>> round(glm_scoretest(glm("y ~ 1", binomial, crabs), crabs["width"]), 2)
    5.28
    """
    require_own_covariance("glm_scoretest()", model)
    model = require(model, Leverage, "glm_scoretest()")
    rows = model.in_memory("glm_scoretest()")
    predictor = model.predictor
    is_labelled = isinstance(x2, pd.Series | pd.DataFrame) and x2.index.is_unique
    if is_labelled and rows.frame.index.isin(x2.index).all():
        x2 = x2.loc[rows.frame.index]
    value = as_value(x2, "x2")
    columns = value.columns if isinstance(value, Columns) else (numbers(value),)
    if len(value) != rows.count or is_missing(value).any():
        raise GlmkitError(
            f"'x2' needs a number for each of the model's {rows.count:,} rows, with no gaps."
        )
    w = rows.gather(model.working_weights)
    r = rows.gather(model.row_residuals.working)
    phi, found = chosen_dispersion(model, dispersion)[0], []
    for column in columns:
        pull = predictor.layout.score(rows.block.score(w * column, predictor.centred))
        rest = column - rows.block.times(
            predictor.factor @ (pull @ predictor.factor), predictor.centred
        )
        adds = w @ rest**2 > 1e-14 * (w @ column**2)
        found.append(float(w @ (rest * r) / np.sqrt(phi * w @ rest**2)) if adds else np.nan)
    return Vector(found, list(value.names)) if isinstance(value, Columns) else found[0]


@dataclass(frozen=True, repr=False, eq=False)
class GammaShape(Report):
    alpha: float
    SE: float

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([vars(self)])

    def _text(self) -> str:
        return grid.matrix(["Alpha:", "SE:"], [""], [format_numbers([self.alpha, self.SE])])


@public
def gamma_shape(model: Model) -> GammaShape:
    """MASS's maximum likelihood estimate of a gamma model's shape, at the fitted means.

    Its information is sum w (w trigamma(w alpha) - 1 / alpha), for prior weights w.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> m = glm("Volume ~ log(Girth)", Gamma("log"), datasets.load("trees"))
    >>> round(gamma_shape(m).alpha)
    81
    """
    model = require(model, HasFamily, "gamma_shape()")
    require(model, IndependentRows, "gamma_shape()")
    law = model.family.distribution
    if not isinstance(law, Gamma):
        raise GlmkitError(f"gamma_shape() is for the Gamma family, not {model.family.family}.")
    block = model.in_memory("gamma_shape()").block
    w = block.counted(block.prior)
    alpha = 1 / law.simulated_dispersion(model.dispersion(), model.deviance, w)
    return GammaShape(
        float(alpha), float((w @ (w * special.polygamma(1, w * alpha) - 1 / alpha)) ** -0.5)
    )


@public
def gamma_dispersion(model: Model) -> float:
    """The reciprocal of `gamma_shape`'s estimate.

    Parameters
    ----------
    model : Model

    Examples
    --------
    >>> m = glm("Volume ~ log(Girth)", Gamma("log"), datasets.load("trees"))
    >>> round(gamma_dispersion(m), 3)
    0.012
    """
    return 1 / gamma_shape(model).alpha
