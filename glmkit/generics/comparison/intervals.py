"""Confidence intervals for coefficients."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import generic, message, public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Covariance
from glmkit.generics.comparison.profile import Profiler
from glmkit.generics.wald.chosen import chosen_errors, in_force, kept_covariance_notes
from glmkit.generics.wald.coefficient_tests import CoefficientTest
from glmkit.model.capabilities import Profiles
from glmkit.model.model import Model, require, require_own_covariance
from glmkit.model.parameters import positions_among
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.numbers import percent_labels
from glmkit.rbase.tails import quantile


def wald_ends(
    model: Model, columns: list[int], level: float, df: float = np.inf, vcov: Any = None
) -> Array:
    margins = np.outer(chosen_errors(model, vcov), quantile(checks.tail_areas(level), df))
    return (model.parameters.estimates[:, None] + margins)[columns]


def best_ends(model: Model, columns: list[int], level: float, vcov: Any = None) -> Array:
    """The intervals that R's confint() gives."""
    if vcov is not None or model.robust or not isinstance(model, Profiles):
        return wald_ends(model, columns, level, model.exact_df, vcov)
    tail, _ = checks.tail_areas(level)
    is_profiled = np.array([model.is_profiled(column) for column in columns], dtype=bool)
    profiled = np.array(columns, dtype=int)[is_profiled].tolist()
    ends = np.full((len(columns), 2), np.nan)
    ends[is_profiled] = Profiler(model.profile(), model.parameters, tail).intervals(profiled)
    return ends


def require_profile(model: Model, vcov: Any) -> None:
    """For a user who asks for one by name. Least squares' t intervals are their own profile."""
    require_own_covariance("A profile interval", model)
    if vcov is not None:
        raise GlmkitError('A profile interval has no use for vcov. Leave out method="profile".')
    if np.isinf(model.exact_df):
        require(model, Profiles, 'method="profile"')


def _labelled(model: Model, columns: list[int], level: float, ends: Array) -> Matrix:
    return Matrix(
        ends, model.parameters.names_of(columns), percent_labels(checks.tail_areas(level))
    )


@generic
def confint(
    model: Model | CoefficientTest,
    parm: Any = None,
    level: float = 0.95,
    vcov: Covariance | None = None,
    method: str | None = None,
) -> Matrix | Vector:
    """Profile-likelihood intervals; for `lm`, t intervals.

    An infinite estimate has one finite end and one infinite. A Firth fit gets penalised profile
    intervals.

    Parameters
    ----------
    model : Model
    parm : str, int or list, optional
        Coefficients by name, or by position from 0.
    level : float
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`. The intervals are then those of `coefci`.
    method : {"profile", "Wald"}, optional
        A mixed model also takes "boot".

    Other Parameters
    ----------------
    full : bool
        For a `glmmTMB`: whether to add a row for a constant dispersion.
    nsim, boot_type, seed : optional
        For "boot": by default 500 sets, and "perc" intervals. The others are "basic" and "norm".
    signames, oldNames : bool
        For a mixed model: whether spreads are named as ".sig01", or for their terms.
    quiet : bool
        For a mixed model. Nothing is printed either way.

    Returns
    -------
    DataFrame or Series
        As in R, one profiled coefficient gives just its pair of ends.

    Examples
    --------
    >>> confint(glm("TD ~ Temp", family=binomial, data=datasets.load("challenger")))
                     2.5 %      97.5 %
    (Intercept)  3.3305848 34.34215133
    Temp        -0.5154718 -0.06082076
    """
    if isinstance(model, CoefficientTest):
        ends = model.ends(level)
        return ends if parm is None else ends.iloc[positions_among(list(ends.index), parm)]
    columns = require(model, Model, "confint()").interval_columns(parm)
    if method and checks.choice("method", str(method).lower(), ["profile", "wald"]) == "wald":
        return confint_default(model, parm, level, vcov)
    if method:
        require_profile(model, vcov)
    table = _labelled(model, columns, level, best_ends(model, columns, level, vcov))
    say_kept_covariance(model, vcov)
    is_profiled = isinstance(model, Profiles) and in_force(model, vcov) is None
    return table.iloc[0] if len(columns) == 1 and is_profiled else table


def say_kept_covariance(model: Model, vcov: Any) -> None:
    """A matrix has no place for a note."""
    if notes := kept_covariance_notes(model, vcov):
        message(" ".join(["These are Wald intervals.", *notes]))


@public
def confint_default(
    model: Model, parm: Any = None, level: float = 0.95, vcov: Covariance | None = None
) -> Matrix:
    """Wald intervals: each estimate plus and minus a normal quantile times its standard error.

    Parameters
    ----------
    model, parm, level
        As in `confint`.
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> confint_default(m, "Temp")
              2.5 %      97.5 %
    Temp -0.4443022 -0.02002324
    """
    columns = require(model, Model, "confint_default()").interval_columns(parm)
    say_kept_covariance(model, vcov)
    return _labelled(model, columns, level, wald_ends(model, columns, level, vcov=vcov))
