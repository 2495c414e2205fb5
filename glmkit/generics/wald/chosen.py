"""The one `vcov=` argument: a matrix, a function, a type of vcovHC, or clusters for vcovCL."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.terms import Formula
from glmkit.generics.wald.clusters import vcovCL
from glmkit.generics.wald.covariance import vanishes
from glmkit.generics.wald.sandwich import sandwich, vcovHC
from glmkit.model.capabilities import AVERAGED, Predicts
from glmkit.model.model import Model


def made_covariance(model: Model, given: Any, **arguments: Any) -> Any:
    if isinstance(given, Formula) or (isinstance(given, str) and "~" in given):
        return vcovCL(model, cluster=str(given), **arguments)
    if isinstance(given, str):
        return vcovHC(model, type=given, **arguments)
    if arguments and not callable(given):
        raise GlmkitError(
            f"There is no argument {next(iter(arguments))!r}, and vcov is not a function."
        )
    return given(model, **arguments) if callable(given) else given


def covariance_name(given: Any) -> str:
    """Words for a note, as in "Standard errors are from the ..."."""
    if isinstance(given, str | Formula):
        clusters = str(given).partition("~")[2].strip()
        return (
            f"sandwich covariance clustered by {clusters}"
            if clusters
            else f"{given} sandwich covariance"
        )
    known = {sandwich: "HC0", vcovHC: "HC3"}.get(given) if callable(given) else None
    return f"{known} sandwich covariance" if known else "covariance supplied"


def white_adjusted(vcov: Any, white_adjust: bool | str) -> Any:
    """The type of vcovHC that car's `white_adjust` names, or else the covariance given."""
    if not white_adjust:
        return vcov
    if vcov is not None:
        raise GlmkitError("Give either vcov or white_adjust, not both.")
    return "HC3" if white_adjust is True else str(white_adjust).upper()


def supplied_covariance(model: Model, given: Any) -> Array:
    """A covariance over all the coefficients."""
    if isinstance(model, Predicts) and model.groups_meant == AVERAGED:
        raise GlmkitError(
            "A mean over the population depends on the variances too, which 'vcov' does not "
            "cover. Give one of vcov and marginal=True."
        )
    given = made_covariance(model, given)
    parameters, size = model.parameters, len(model.parameters)
    names, kept = list(parameters.names), parameters.kept
    is_labelled = isinstance(given, pd.DataFrame) and given.index.is_unique
    if is_labelled and set(parameters.names_of(kept)) <= set(given.index):
        return parameters.masked(given.reindex(index=names, columns=names).to_numpy(float))
    is_foreign = is_labelled and not isinstance(given.index, pd.RangeIndex)
    if is_foreign or np.shape(given) not in ((size, size), (len(kept), len(kept))):
        raise GlmkitError(
            f"'vcov' must be this model's {len(kept)} by {len(kept)} covariance matrix, "
            'a function such as vcovHC, a type such as "HC3", or clusters such as "~ id".'
        )
    places = np.arange(size) if len(given) == size else kept
    full = np.full((size, size), np.nan)
    full[np.ix_(places, places)] = given
    return parameters.masked(full)


def chosen_covariance(model: Model, vcov: Any) -> Array | None:
    """None stands for the model's own."""
    return None if vcov is None else supplied_covariance(model, vcov)


def chosen_errors(model: Model, vcov: Any) -> Array:
    """The coefficients' standard errors. One that is zero but for rounding is NaN."""
    own = model.standard_errors()
    if vcov is None:
        return own
    variances = np.diagonal(supplied_covariance(model, vcov))
    return np.where(vanishes(variances, own**2), np.nan, np.sqrt(variances))


def chosen_root(model: Model, vcov: Any) -> Array:
    """F, where F F' is the covariance. It is found from the correlations, to keep its digits."""
    covariance = supplied_covariance(model, vcov)
    if np.isnan(np.diagonal(covariance)[np.isfinite(model.parameters.estimates)]).any():
        raise GlmkitError("'vcov' has undefined variances. Use a type such as HC0 or HC1.")
    covariance = np.nan_to_num(covariance)
    sizes = np.sqrt(np.abs(np.diagonal(covariance)))
    safe = np.where(sizes > 0, sizes, 1)
    variances, axes = np.linalg.eigh(covariance / np.outer(safe, safe))
    return sizes[:, None] * axes * np.sqrt(np.maximum(variances, 0))
