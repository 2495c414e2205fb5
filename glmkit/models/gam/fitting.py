"""gam()."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError, SeparationWarning, listing, suggestion
from glmkit.base.keywords import passes_on
from glmkit.base.types import Data, ForEachRow
from glmkit.engine.blas import single_threaded_blas
from glmkit.engine.problem import Control, Problem
from glmkit.families.catalog import as_family, gaussian
from glmkit.families.family import Family
from glmkit.formulas.terms import Formula
from glmkit.model.response import warn_of_response
from glmkit.model.settings import NA_OMIT, Default, NaAction
from glmkit.model.specification import Fitter, Specification
from glmkit.models.gam.design import SmoothDesign, with_smooths
from glmkit.models.gam.estimation import Smoothness, estimate
from glmkit.models.gam.learning import MOST_COEFFICIENTS, Learning
from glmkit.models.gam.model import NOT_SETTLED, Gam
from glmkit.models.gam.results import results_of, shared_columns
from glmkit.models.gam.saturated import has_unit_scale
from glmkit.models.gam.smooths import Smooth
from glmkit.models.gam.terms import reading_of, separated
from glmkit.models.irls.estimation import Setup


def _family(given: Any) -> Family:
    family = as_family(given)
    if family.link_function.is_own:
        raise GlmkitError(
            "gam() takes only the built-in links. For a link of your own, use glm() with ns()."
        )
    return family


def _scale_estimator(settings: Mapping[str, Any]) -> str:
    """The one setting in `control` that is more than a setting of mgcv's optimiser."""
    control = checks.mapping("control", settings.get("control"), '{"scale_est": "pearson"}')
    given = control.get("scale_est", control.get("scale.est", "fletcher"))
    return checks.choice("scale_est", given, ("fletcher", "pearson", "deviance"))


def _smoothness(settings: Mapping[str, Any], family: Family) -> Smoothness:
    method = checks.choice("method", settings.get("method", "GCV.Cp"), ["GCV.Cp", "REML", "ML"])
    scale = checks.number("scale", settings.get("scale", 0))
    gamma = checks.number("gamma", settings.get("gamma", 1), 0)
    if settings.get("select"):
        raise GlmkitError(
            "gam() does not take 'select'. Judge each smooth by summary(m), or compare models "
            "by AIC()."
        )
    if method != "GCV.Cp" and (scale or gamma != 1):
        raise GlmkitError(
            "'scale' and 'gamma' go with method=\"GCV.Cp\" only. "
            f"Under {method}, a quasi family estimates the scale."
        )
    known = scale if scale > 0 else 1.0 if has_unit_scale(family) and not scale else None
    criterion = ("UBRE" if known else "GCV") if method == "GCV.Cp" else method
    return Smoothness(
        criterion, known, gamma, _scale_estimator(settings), settings.get("dispersion")
    )


def _with_given_sp(smooths: Sequence[Smooth], given: Any) -> list[Smooth]:
    """There is one for each penalised smooth. A value inside s() has the last word."""
    if given is None:
        return list(smooths)
    values = [checks.number("sp", x) for x in np.ravel(given).tolist()]
    labels = [smooth.label for smooth in smooths if smooth.is_penalised]
    if len(values) != len(labels):
        raise GlmkitError(
            f"'sp' has {len(values)} value(s), and needs {len(labels)}, for "
            f"{listing(labels) or 'no smooth'}. Give -1 for one that is to be estimated."
        )
    wanted = iter(values)
    chosen = (next(wanted) if smooth.is_penalised else -1 for smooth in smooths)
    return [
        x if sp < 0 or x.sp is not None else replace(x, sp=sp)
        for x, sp in zip(smooths, chosen, strict=True)
    ]


def _knots(spec: Specification, variables: Iterable[str]) -> Mapping[str, Any]:
    knots = spec.settings.get("knots", {})
    if not isinstance(knots, Mapping):
        raise GlmkitError(
            f"'knots' must be a dict such as {{\"month\": [0.5, 12.5]}}, not {knots!r}."
        )
    for name in set(knots) - set(variables):
        raise GlmkitError(
            f"'knots' has {name!r}, which is no variable of the "
            f"model.{suggestion(str(name), variables)}"
        )
    return knots


def _refuse_size(coefficients: int, rows: int) -> None:
    if not 0 < coefficients <= min(rows, MOST_COEFFICIENTS):
        limit = (
            f"data: {coefficients:,} for {rows:,} rows"
            if coefficients > rows
            else f"can be fitted: {coefficients:,}, where from 1 to {MOST_COEFFICIENTS:,} can"
        )
        raise GlmkitError(
            f"Model has more coefficients than {limit}. Give smaller k, as in s(x, k = 4), or "
            "fewer terms."
        )


def _announce(model: Gam) -> None:
    warn_of_response(model.rows.warnings)
    if not model.converged:
        warn(NOT_SETTLED)
    for words in model.separation_words():
        warn(words, SeparationWarning)


def _fit(spec: Specification) -> Gam:
    family = _family(spec.settings.get("family", gaussian))
    how = _smoothness(spec.settings, family)
    formula = spec.source.formula
    setup = Setup.of(spec, family, Control())
    response, null_deviance = setup.rows.run(setup.null_deviance(family))
    info = setup.rows.info
    with single_threaded_blas():
        learning = Learning(setup.rows, separated(formula)[1], _knots(spec, info.variables))
        smooths = _with_given_sp(learning.smooths, spec.settings.get("sp"))
        _refuse_size(info.layout.width + sum(map(len, smooths)), response.counted)
        reported = with_smooths(info, formula, smooths)
        diagonal = with_smooths(info, formula, [x.diagonalised() for x in smooths])
        rows = setup.rows.with_info(diagonal)
        design = cast(SmoothDesign, reported.design)
        problem = Problem.of(diagonal.layout, family, rows.count)
        found = rows.run(estimate(problem, response, design, how))
        results = results_of(rows, design, found, response, how)
        del rows  # so that the two sets of columns are never held at once
    model = Gam(
        spec=spec,
        rows=setup.rows.with_info(reported),
        null_deviance=float(null_deviance),
        df_null=response.counted - design.terms.intercept,
        remarks=[*learning.notes, *shared_columns(design, found)],
        **results,
    )
    _announce(model)
    return model


GAM = Fitter(
    "gam",
    (
        *("formula", "family", "data", "weights", "subset", "na_action", "offset", "method"),
        *("optimizer", "control", "scale", "select", "knots", "sp", "gamma", "env"),
    ),
    _fit,
    reading_of,
    for_groups='Write s(group, bs = "re") for an intercept, or s(x, group, bs = "re") for a slope.',
)
_GAUSSIAN: Any = Default("gaussian")
_GCV: Any = Default("'GCV.Cp'")
_ZERO: Any = Default("0")
_ONE: Any = Default("1")


@public
@passes_on(("optimizer", "control", "select"))
def gam(
    formula: str | Formula,
    family: Any = _GAUSSIAN,
    data: Data | None = None,
    weights: ForEachRow | None = None,
    subset: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    offset: ForEachRow | None = None,
    method: str = _GCV,
    scale: float = _ZERO,
    knots: Mapping[str, Any] | None = None,
    sp: Any = None,
    gamma: float = _ONE,
    env: Mapping[str, Any] | None = None,
    **control_arguments: Any,
) -> Gam:
    """Fit a model with smooth terms whose wiggliness the data choose, as mgcv's gam() does.

    Parameters
    ----------
    formula : str
        As in `glm`, with any number of ``s(x, k=, bs=, fx=, by=, sp=)``. `bs` is "tp" (one or two
        variables), "cr", "cc" (cyclic) or "re" (a random effect).
    family, data, weights, subset, na_action, offset, env
        As in `glm`.
    method : {"GCV.Cp", "REML", "ML"}
    scale : float
        A known scale if positive, and -1 to estimate it whatever the family. For "GCV.Cp" only.
    knots : dict, optional
        By variable. For a cyclic smooth, its two ends will do.
    sp : float or list, optional
        Smoothing parameters; a negative one is estimated.
    gamma : float
        Multiplies the cost of a degree of freedom under "GCV.Cp".
    **control_arguments
        ``control={"scale_est": ...}`` estimates the scale by "fletcher" (the default), "pearson" or
        "deviance". The rest of `control`, and `optimizer`, only show in the call.

    Returns
    -------
    Gam

    Examples
    --------
    >>> m = gam("Kyphosis ~ s(Age) + s(Start, k=5) + Number", binomial, datasets.load("kyphosis"))
    >>> summary(m).edf.round(2).tolist()
    [2.21, 1.95]
    """
    return GAM(locals())
