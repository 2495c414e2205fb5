"""The delta method, and with it the question of whether the data fix a quantity at all."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.model.model import Model


class Estimates(NamedTuple):
    values: Array
    errors: Array


def delta_method(
    model: Model, values: Array, gradients: Array, purpose: str, as_reported: bool = False
) -> Estimates:
    """Standard errors sqrt(g'Vg) for functions of the coefficients, with a row g for each.

    A function that would change with the arbitrary value of an aliased coefficient, as a mean over
    an empty cell does, is NaN. One that needs an infinite estimate is refused. A function of the
    coefficients `as_reported` is one of the model without its aliased columns.
    """
    parameters = model.parameters
    if parameters.separation and parameters.separation.move(gradients).any():
        parameters.require_finite(purpose)
    errors = np.linalg.norm(gradients @ model.covariance_root(), axis=1)
    if parameters.aliasing and not as_reported:
        arbitrary = parameters.aliasing.move(gradients)
        values, errors = np.where(arbitrary, np.nan, [values, errors])
    return Estimates(values, errors)
