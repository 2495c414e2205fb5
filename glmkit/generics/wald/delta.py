"""The delta method, and with it the question of whether the data fix a quantity at all."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.model.model import Model


class Estimates(NamedTuple):
    values: Array
    errors: Array


def combined_covariance(model: Model, gradients: Array, covariance: Array | None) -> Array:
    """G V G', with the model's own V unless one is given."""
    if covariance is None:
        spread = gradients @ model.covariance_root()
        return spread @ spread.T
    return gradients @ model.parameters.masked(covariance, 0) @ gradients.T


def delta_method(
    model: Model,
    values: Array,
    gradients: Array,
    purpose: str | None,
    as_reported: bool = False,
    covariance: Array | None = None,
) -> Estimates:
    """Standard errors sqrt(g'Vg) for functions of the coefficients, with a row g for each.

    A function that would change with the arbitrary value of an aliased coefficient, as a mean over
    an empty cell does, is NaN. One that needs an infinite estimate is refused, unless there is no
    `purpose`: it is then taken to be linear, and is infinite too. A function of the coefficients
    `as_reported` is one of the model without its aliased columns.
    """
    parameters = model.parameters
    if covariance is None:
        errors = np.linalg.norm(gradients @ model.covariance_root(), axis=1)
    else:
        errors = np.sqrt(
            np.einsum("ij,ij->i", gradients @ model.parameters.masked(covariance, 0), gradients)
        )
    if parameters.separation and (runs_off := parameters.separation.move(gradients)).any():
        if purpose is not None:
            parameters.require_finite(purpose)
        values = np.array(values)
        errors = np.where(runs_off, np.nan, errors)
        values[runs_off] = model.limits_of(gradients[runs_off])
    if parameters.aliasing and not as_reported:
        arbitrary = parameters.aliasing.move(gradients)
        values, errors = np.where(arbitrary, np.nan, [values, errors])
    return Estimates(values, errors)
