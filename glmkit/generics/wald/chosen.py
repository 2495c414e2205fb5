"""The one `vcov=` argument: a matrix, a function, a type of vcovHC, or clusters for vcovCL."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.terms import Formula
from glmkit.generics.wald.clusters import vcovCL
from glmkit.generics.wald.covariance import CLUSTERS, clusters_of, coefficient_matrix, vanishes
from glmkit.generics.wald.sandwich import sandwich, vcovHC
from glmkit.model.capabilities import AVERAGED, Predicts
from glmkit.model.caveats import KeptCovariance, few_clusters
from glmkit.model.model import Model
from glmkit.printing.arrays import Matrix
from glmkit.printing.reports import Report

R = TypeVar("R", bound=Report)


@dataclass(frozen=True, eq=False)
class Robust(KeptCovariance):
    """A sandwich covariance, with what is needed to make it again for another fit."""

    type: str
    cluster: Any  # a formula's text, codes for the rows, or None
    clusters: Mapping[str, int]
    matrix: Array
    root: Array

    @classmethod
    def of(cls, model: Model, cluster: Any, type: str) -> Robust:
        made = vcovHC(model, type) if cluster is None else vcovCL(model, cluster, type)
        matrix, root = supplied_covariance(model, made), chosen_root(model, made)
        return cls(type, cluster, clusters_of(made), matrix, root)

    @property
    def name(self) -> str:
        return _sandwich_name(self.type, self.clusters)

    @property
    def notes(self) -> list[str]:
        return _notes(self.name, self.clusters)

    def for_refit(self, model: Any, has_new_rows: bool = False) -> Any:
        was_vector = self.clusters and not isinstance(self.cluster, str)
        is_lost = self.cluster is None  # a model file keeps no vector
        if was_vector and (has_new_rows or is_lost):
            raise GlmkitError(
                "The clusters were given as a vector, which says nothing of other rows. Fit the "
                'model again, and name their column, as in robcov(m, "~ id").'
            )
        return replace(model, robust=Robust.of(model, self.cluster, self.type))

    def matrix_of(self, model: Model) -> Matrix:
        own = self if model.robust is self else self.for_refit(model).robust
        labelled = coefficient_matrix(model.parameters, own.matrix, complete=False)
        labelled.attrs[CLUSTERS] = dict(own.clusters)
        return labelled


def in_force(model: object, vcov: Any) -> Any:
    """The covariance that was given, or else any that the model keeps."""
    return model.robust if vcov is None and isinstance(model, Model) else vcov


def _sandwich_name(type: str, clusters: Mapping[str, int]) -> str:
    ways = " and ".join(f"{name} ({count} clusters)" for name, count in clusters.items())
    name = (
        "covariance for a constant variance" if type == "const" else f"{type} sandwich covariance"
    )
    return name.strip() + (f" clustered by {ways}" if ways else "")


def _notes(name: str, clusters: Mapping[str, int]) -> list[str]:
    return [f"Standard errors are from the {name}.", *few_clusters(clusters)]


def covariance_notes(model: Model, vcov: Any = None, made: Any = None) -> list[str]:
    """For a result under `vcov`. `made` is its matrix, if that is at hand."""
    if vcov is None:
        return model.covariance_notes()
    made = made_covariance(model, vcov) if made is None else made
    return _notes(covariance_name(vcov, made), clusters_of(made))


def notes_under(model: Model, vcov: Any = None, made: Any = None) -> list[str]:
    return [*model.fit_notes(), *covariance_notes(model, vcov, made)]


def kept_covariance_notes(model: Model, vcov: Any) -> list[str]:
    """What closes a print that is otherwise R's: nothing, but for a model from robcov()."""
    is_kept = vcov is None or vcov is model.robust
    return model.robust.notes if model.robust and is_kept else []


def naming_covariance(report: R, model: Model, vcov: Any) -> R:
    return report.closing_with(kept_covariance_notes(model, vcov))


def made_covariance(model: Model, given: Any, **arguments: Any) -> Any:
    if isinstance(given, Robust) and not arguments:
        return given.matrix_of(model)
    if isinstance(given, Formula) or (isinstance(given, str) and "~" in given):
        return vcovCL(model, cluster=str(given), **arguments)
    if isinstance(given, str):
        return vcovHC(model, type=given, **arguments)
    if arguments and not callable(given):
        raise GlmkitError(
            f"There is no argument {next(iter(arguments))!r}, and vcov is not a function."
        )
    return given(model, **arguments) if callable(given) else given


def covariance_name(given: Any, made: Any) -> str:
    """Words for a note, as in "Standard errors are from the ...". `made` is its matrix."""
    if isinstance(given, Robust):
        return given.name
    if clusters := clusters_of(made):
        return _sandwich_name("", clusters)
    if isinstance(given, str):
        return _sandwich_name(given, {})
    known = {sandwich: "HC0", vcovHC: "HC3"}.get(given) if callable(given) else None
    return f"{known} sandwich covariance" if known else "covariance supplied"


def white_adjusted(vcov: Any, white_adjust: bool | str) -> Any:
    """The type of vcovHC that car's `white_adjust` names, or else the covariance given."""
    if not white_adjust:
        return vcov
    if vcov is not None and not isinstance(vcov, Robust):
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
    if (vcov := in_force(model, vcov)) is None:
        return model.standard_errors()
    own = model.as_fitted().standard_errors()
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
