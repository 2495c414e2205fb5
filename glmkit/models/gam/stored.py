"""An additive model and its smooths, in the model file."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from glmkit.data.design_info import DesignInfo
from glmkit.formulas.terms import Formula
from glmkit.models.gam.bases import Curves, Surfaces
from glmkit.models.gam.design import with_smooths
from glmkit.models.gam.fitting import GAM
from glmkit.models.gam.model import Gam
from glmkit.models.gam.regridding import without_data_knots
from glmkit.models.gam.significance import SmoothTest
from glmkit.models.gam.smooths import Smooth
from glmkit.models.gam.terms import separated
from glmkit.storage.entries import Entry, Field, read_fields, written_fields
from glmkit.storage.kinds import Kind, Shared, register

_SPARE_CUBIC_KNOTS = 3  # beyond its columns: two straight ends, and one lost to centring
_FIELDS = (
    Field("deviance", "deviance", Entry.number),
    Field("null_deviance", "null_deviance", Entry.number),
    Field("null_df", "df_null", Entry.whole),
    Field("method", "method", lambda entry: entry.choice(("GCV", "UBRE", "REML", "ML"))),
    Field("criterion", "gcv_ubre", Entry.number),
    Field("scale", "sig2", Entry.number),
    Field("scale_is_known", "is_scale_known", Entry.flag),
    Field("adjusted_r_squared", "r_squared", Entry.number),
    Field("log_likelihood", "maximum", Entry.number),
    Field("aic_df", "aic_df", Entry.number),
    Field("iterations", "iter", Entry.whole),
    Field("converged", "converged", Entry.flag),
    Field("notes", "remarks", Entry.texts),
)
_OF_SMOOTH = (
    Field("label", "label", Entry.text),
    Field("by", "by", Entry.text, is_optional=True),
    Field("by_level", "by_level", Entry.text, is_optional=True),
    Field("given_sp", "sp", Entry.number, is_optional=True),
    Field("penalty_eigenvalues", "strengths", Entry.finite),
)


def _written_basis(smooth: Smooth) -> dict[str, Any]:
    basis = smooth.basis
    if basis is None:
        return {"type": "random", "levels": smooth.levels}
    known = {"ranges": smooth.ranges, "knots_are_data": smooth.knots_are_data, "knots": basis.knots}
    if isinstance(basis, Surfaces):
        weights = {"radial_weights": basis.deltas, "planes": basis.planes}
        return {"type": "surface", "centre": basis.centre, **known, **weights}
    kind = "cyclic" if basis.is_cyclic else "cubic"
    return {"type": kind, **known, "values": basis.values, "second_derivatives": basis.bends}


def _read_spline(entry: Entry, kind: str, width: int) -> Curves | Surfaces:
    if kind == "surface":
        knots = entry["knots"].matrix(columns=2)
        deltas = entry["radial_weights"].matrix(len(knots), width)
        return Surfaces(entry["centre"].finite(2), knots, deltas, entry["planes"].matrix(3, width))
    knots = entry["knots"].finite()
    entry["knots"].require(len(knots) > 1 and (np.diff(knots) > 0).all(), "rising")
    values, bends = (entry[k].matrix(len(knots), width) for k in ("values", "second_derivatives"))
    return Curves(knots, values, bends, is_cyclic=kind == "cyclic")


def _has_data_knots(entry: Entry, spline: Curves | Surfaces, width: int) -> bool:
    """Where a file does not say, a thin plate spline shows by more knots than a cubic one has."""
    if "knots_are_data" in entry:
        return entry["knots_are_data"].flag()
    return isinstance(spline, Surfaces) or len(spline.knots) > width + _SPARE_CUBIC_KNOTS


def _read_basis(entry: Entry, variables: int, width: int) -> dict[str, Any]:
    kind = entry["type"].choice(("random", "cubic", "cyclic", "surface"))
    if kind == "random":
        levels = tuple(own.labels() for own in entry["levels"].items(variables))
        cells = math.prod(len(own) or 1 for own in levels)
        entry["levels"].require(variables and cells == width, f"those of {width} effects")
        return {"basis": None, "levels": levels}
    entry.require(variables == (2 if kind == "surface" else 1), f"for {variables} variable(s)")
    ranges = tuple(map(tuple, entry["ranges"].matrix(variables, 2).tolist()))
    spline = _read_spline(entry, kind, width)
    knots_are_data = _has_data_knots(entry, spline, width)
    return {"basis": spline, "ranges": ranges, "knots_are_data": knots_are_data}


def _written_smooth(smooth: Smooth) -> dict[str, Any]:
    known = {"term": smooth.term, "variables": smooth.variables}
    bulk = {"penalty_eigenvectors": smooth.axes, "basis": _written_basis(smooth)}
    return known | written_fields(_OF_SMOOTH, smooth) | bulk


def _read_smooth(entry: Entry, terms: int, predictors: Collection[str]) -> Smooth:
    fields = read_fields(_OF_SMOOTH, entry)
    width = len(fields["strengths"])
    entry["penalty_eigenvalues"].require(width, "one or more numbers")
    entry["by"].optional(lambda given: given.choice(predictors))
    variables = tuple(name.choice(predictors) for name in entry["variables"].items())
    return Smooth(
        **fields,
        **_read_basis(entry["basis"], len(variables), width),
        term=entry["term"].whole(0, terms - 1),
        variables=variables,
        axes=entry["penalty_eigenvectors"].optional(lambda given: given.matrix(width, width)),
    )


def _with_smooths(entry: Entry, info: DesignInfo, formula: Formula) -> DesignInfo:
    terms = len(separated(formula)[1])
    smooths = [_read_smooth(x, terms, info.predictors) for x in entry["smooths"].items()]
    return with_smooths(info, formula, smooths)


def _written(model: Gam) -> dict[str, Any]:
    smooths = without_data_knots(model.design, model.parameters.values, model.covariance_root())
    return written_fields(_FIELDS, model) | {
        "smoothing_parameters": model.lambdas,
        "smooth_tests": model.tests,
        "edf": model.own_edf,
        "reference_df": model.own_edf1,
        "covariance_root": model.root,
        "smooths": [_written_smooth(smooth) for smooth in smooths],
    }


def _read(entry: Entry, shared: Shared) -> Gam:
    shared.require_parts(1)
    shared.require_names(shared.rows.info.design.names)
    size = len(shared.parameters)
    smooths = len(entry["smooths"].items())
    tests = entry["smooth_tests"].matrix(smooths, len(SmoothTest._fields))
    return Gam(
        **shared.fields(),
        **read_fields(_FIELDS, entry),
        lambdas=entry["smoothing_parameters"].numbers(smooths),
        tests=[SmoothTest(*row) for row in tests.tolist()],
        own_edf=entry["edf"].numbers(size),
        own_edf1=entry["reference_df"].numbers(size),
        root=entry["covariance_root"].matrix(size),
    )


register(Kind("additive", Gam, [GAM], _written, _read, _with_smooths))
