"""The delta method, and with it the question of whether the data fix a quantity at all."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from glmkit.base.types import Array
from glmkit.generics.wald.covariance import vanishes
from glmkit.model.model import Model

_ENTRIES_AT_ONCE = 2**18
_CANCELLED = 1e-12  # a combination this much smaller than its terms is their rounding error


class Estimates(NamedTuple):
    values: Array
    errors: Array


def combined_covariance(model: Model, gradients: Array, covariance: Array | None) -> Array:
    """G V G', with the model's own V unless one is given."""
    left, right = _halves(model, gradients, covariance)
    return left @ right.T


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
    left, right = _halves(model, gradients, covariance)
    errors = np.sqrt(np.einsum("ij,ij->i", left, right))
    errors = _unless_vanishing(model, gradients, covariance, errors)
    return _where_fixed(model, Estimates(values, errors), gradients, purpose, as_reported)


def of_combinations(
    model: Model, multipliers: Any, values: Array, gradients: Array, covariance: Array | None
) -> Estimates:
    """As `delta_method`, for many sparse combinations of a few functions, some at a time."""
    left, right = _halves(model, gradients, covariance)
    step = max(1, _ENTRIES_AT_ONCE // max(1, gradients.shape[1]))
    separate = np.sqrt(np.abs(np.einsum("ij,ij->i", left, right)))
    found = []
    for start in range(0, multipliers.shape[0], step):
        own = multipliers[start : start + step]
        errors = np.sqrt(np.abs(np.einsum("ij,ij->i", own @ left, own @ right)))
        sums = own @ values
        is_fixed = errors <= _CANCELLED * (abs(own) @ separate)
        is_zero = is_fixed & (np.abs(sums) <= _CANCELLED * (abs(own) @ np.abs(values)))
        combined = own @ gradients
        errors = _unless_vanishing(model, combined, covariance, errors)
        is_fixed &= ~np.isnan(errors) | is_zero
        estimates = Estimates(np.where(is_zero, 0, sums), np.where(is_fixed, 0, errors))
        found.append(_where_fixed(model, estimates, combined, None, False))
    return Estimates(*np.hstack(found))


def _unless_vanishing(
    model: Model, gradients: Array, covariance: Array | None, errors: Array
) -> Array:
    """A sandwich gives no error to a mean of one cluster. That is no certainty, and so is NaN."""
    if covariance is None and not model.robust:
        return errors
    own = np.linalg.norm(gradients @ model.as_fitted().covariance_root(), axis=1)
    return np.where((own > 0) & vanishes(errors**2, own**2), np.nan, errors)


def _halves(model: Model, gradients: Array, covariance: Array | None) -> tuple[Array, Array]:
    """A and B, where A B' is G V G'."""
    if covariance is None:
        spread = gradients @ model.covariance_root()
        return spread, spread
    return gradients @ model.parameters.masked(covariance, 0), gradients


def _where_fixed(
    model: Model, found: Estimates, gradients: Array, purpose: str | None, as_reported: bool
) -> Estimates:
    (values, errors), parameters = found, model.parameters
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
