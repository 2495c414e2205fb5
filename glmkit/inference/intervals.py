"""Confidence intervals for coefficients."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array
from glmkit.inference.profile import Profiler
from glmkit.inference.tails import quantile
from glmkit.model.model import Model, as_model
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.numbers import percent_labels


def coefficient_positions(model: Model, parm: Any) -> list[int]:
    """Coefficients chosen by name, or by position from 0."""
    names = as_model(model).names
    if parm is None:
        return list(range(len(names)))
    places = []
    for item in parm if pd.api.types.is_list_like(parm) else [parm]:
        if isinstance(item, str) and item in names:
            places.append(names.index(item))
        elif pd.api.types.is_integer(item) and -len(names) <= item < len(names):
            places.append(int(item) % len(names))
        else:
            raise GlmkitError(
                f"The model has no coefficient {item!r}.{suggestion(str(item), names)} Give one of "
                f"{quoted(names, 12)}, or a position from 0 to {len(names) - 1}."
            )
    return places


def wald_ends(model: Model, columns: list[int], level: float, df: float = np.inf) -> Array:
    errors = np.sqrt(model.dispersion() * np.diagonal(model.unscaled_covariance()))
    margins = np.outer(errors, quantile(checks.tail_areas(level), df))
    return (model.reported()[:, None] + margins)[columns]


def best_ends(model: Model, columns: list[int], level: float) -> Array:
    """The intervals that R's confint() gives."""
    if model.is_linear:
        return wald_ends(model, columns, level, model.df_residual)
    return Profiler(model, checks.tail_areas(level)[0]).intervals(columns)


def _labelled(model: Model, columns: list[int], level: float, ends: Array) -> Matrix:
    return Matrix(ends, [model.names[j] for j in columns], percent_labels(checks.tail_areas(level)))


@public
def confint(model: Model, parm: Any = None, level: float = 0.95) -> Matrix | Vector:
    """Profile-likelihood intervals; for `lm`, t intervals.

    An infinite estimate has one finite end and one infinite. A Firth fit gets penalised profile
    intervals.

    Parameters
    ----------
    model : Model
    parm : str, int or list, optional
        Coefficients by name, or by position from 0.
    level : float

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
    columns = coefficient_positions(model, parm)
    table = _labelled(model, columns, level, best_ends(model, columns, level))
    return table.iloc[0] if len(columns) == 1 and not model.is_linear else table


@public
def confint_default(model: Model, parm: Any = None, level: float = 0.95) -> Matrix:
    """Wald intervals: each estimate plus and minus a normal quantile times its standard error.

    Parameters
    ----------
    model, parm, level
        As in `confint`.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> confint_default(m, "Temp")
              2.5 %      97.5 %
    Temp -0.4443022 -0.02002324
    """
    columns = coefficient_positions(model, parm)
    return _labelled(model, columns, level, wald_ends(model, columns, level))
