"""A covariance of the coefficients: as a user gives it, and as a user gets it."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.model.model import Model
from glmkit.model.parameters import Parameters
from glmkit.printing.arrays import Matrix

# A variance this far below the model's own is the rounding error of a zero.
_VANISHING = 1e-14


def coefficient_matrix(parameters: Parameters, values: Array, complete: bool) -> Matrix:
    """A labelled square over all the coefficients, or over those that are not aliased."""
    names = list(parameters.names)
    matrix = Matrix(parameters.masked(values), names, names)
    return matrix if complete else matrix.iloc[parameters.kept, parameters.kept]


def vanishes(variances: Array, own: Array) -> Array:
    return variances <= _VANISHING * own


def supplied_covariance(model: Model, given: Any) -> Array:
    """A covariance over all the coefficients, from a matrix or from a function of the model."""
    given = given(model) if callable(given) else given
    parameters, size = model.parameters, len(model.parameters)
    names, kept = list(parameters.names), parameters.kept
    is_labelled = isinstance(given, pd.DataFrame) and given.index.is_unique
    if is_labelled and set(parameters.names_of(kept)) <= set(given.index):
        return parameters.masked(given.reindex(index=names, columns=names).to_numpy(float))
    is_foreign = is_labelled and not isinstance(given.index, pd.RangeIndex)
    if is_foreign or np.shape(given) not in ((size, size), (len(kept), len(kept))):
        raise GlmkitError(
            f"'vcov' must be this model's {len(kept)} by {len(kept)} covariance matrix, "
            "or a function such as vcovHC."
        )
    places = np.arange(size) if len(given) == size else kept
    full = np.full((size, size), np.nan)
    full[np.ix_(places, places)] = given
    return parameters.masked(full)
