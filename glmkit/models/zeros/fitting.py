"""zeroinfl() and hurdle()."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, listing, quoted
from glmkit.base.keywords import passes_on
from glmkit.base.merging import Span
from glmkit.base.types import Array, Data, ForEachRow
from glmkit.data.design_info import Response, refuse_values
from glmkit.data.reading import read_rows
from glmkit.data.rows import ModelRows
from glmkit.data.source import Reading
from glmkit.engine.block import Block
from glmkit.engine.joint.maximum import Maximum
from glmkit.families.distributions import not_whole
from glmkit.families.links import LINKS
from glmkit.formulas.frame import Frame
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import numbers
from glmkit.formulas.variables import Variable
from glmkit.model.settings import NA_OMIT, Default, NaAction
from glmkit.model.specification import Fitter, Specification
from glmkit.models.joint.estimation import (
    Reported,
    announce_fit,
    joint_fields,
    limits_among,
    maximum_of,
)
from glmkit.models.joint.in_parts import names_by_part
from glmkit.models.zeros.likelihoods import Hurdled, Inflated, TwoParts
from glmkit.models.zeros.model import PARTS, TwoPart
from glmkit.rbase.arguments import numeric

_WHOLE = 1e-3  # R's tolerance
_CALL_WIDTH = 68
# A count model censored at 1 is a binary model with one of these links.
_CENSORED = {"poisson": "cloglog", "geometric": "logit"}


def _read_counts(frame: Frame, name: str, variable: Variable, weights: Array | None) -> Response:
    if variable.kind in ("factor", "nmatrix"):
        what = "labels" if variable.kind == "factor" else "columns"
        raise GlmkitError(
            f"invalid dependent variable: {name} has {what} {quoted(variable.levels, 3)}. The "
            "response must be one column of counts."
        )
    y = numbers(frame.values[name])
    refuse_values(
        frame, y < 0, name, y, "invalid dependent variable, negative counts", "Mend the value."
    )
    cure = "For a rate, model the count with offset(log(exposure)); for amounts use tweedie()."
    refuse_values(
        frame, not_whole(y, _WHOLE), name, y, "invalid dependent variable, non-integer values", cure
    )
    return Response(np.rint(y), weights)


def _span_and_count(block: Block) -> tuple[Span, int]:
    y = block.counted(block.y)
    return Span.of(y), len(y)


def _require_both_kinds(span: Span, name: str) -> None:
    if span.low > 0:
        raise GlmkitError(
            f"invalid dependent variable, minimum count is not zero: {name} has no zeros in the "
            "rows used. Fit glm() with family=poisson, or glm_nb()."
        )
    if span.high == 0:
        raise GlmkitError(
            f"invalid dependent variable: every value of {name} is 0. Check its coding, and any "
            "subset."
        )


def _zero_part(settings: Mapping[str, Any]) -> tuple[str, str]:
    """Its distribution and its link."""
    dists = ["binomial", *_CENSORED, "negbin"]
    dist = checks.choice("zero_dist", settings.get("zero_dist", "binomial"), dists)
    links = ["logit", "probit", "cloglog", "cauchit", "log"]
    link = checks.choice("link", settings.get("link", "logit"), links)
    if dist == "negbin":
        raise GlmkitError(
            'zero_dist="negbin" is not offered, since zeros alone barely fix its theta. Use '
            '"geometric", which has theta = 1, or "binomial".'
        )
    if link == "log":
        raise GlmkitError(
            'link="log" is not offered, since it can give probabilities above 1. Use "logit" '
            'or "cloglog".'
        )
    return dist, link


def chosen_likelihood(
    kind: type[TwoParts], settings: Mapping[str, Any]
) -> tuple[TwoParts, str, str]:
    """With the zero part's distribution and link, as the print names them."""
    dists = ["poisson", "negbin", "geometric"]
    dist = checks.choice("dist", settings.get("dist", "poisson"), dists)
    zero_dist, link = _zero_part(settings)
    return kind(dist, LINKS[_CENSORED.get(zero_dist, link)]), zero_dist, link


def reported(rows: ModelRows, likelihood: TwoParts) -> Reported:
    return Reported.as_fitted(names_by_part(PARTS, rows), rows, likelihood.parts)


def _log_theta(rows: ModelRows, maximum: Maximum) -> tuple[float, float]:
    """The estimate and its standard error."""
    limits = limits_among(rows, maximum, np.eye(len(maximum.coefficients))[-1:])
    if limits:
        return limits[0], np.nan
    return float(maximum.coefficients[-1]), float(np.linalg.norm(maximum.root[-1]))


def _given_start(spec: Specification, rows: ModelRows, likelihood: TwoParts) -> Array | None:
    """The coefficients of both parts, and then any log(theta)."""
    control = checks.mapping("control", spec.settings.get("control"), '{"maxit": 100}')
    given = spec.settings["start"] if "start" in spec.settings else control.get("start")
    if given is None:
        return None
    given = checks.mapping("start", given, '{"count": [0, 1], "zero": [0]}')
    start = []
    for part, design in zip(PARTS.names, rows.info.designs, strict=True):
        values = numeric(given.get(part, []), "start")
        if len(values) != len(design.names) or not np.isfinite(values).all():
            raise GlmkitError(
                f"start[{part!r}] needs a number for each of {listing(design.names)}."
            )
        start += list(values)
    if likelihood.dist == "negbin":
        start.append(np.log(checks.number("theta", given.get("theta", 1), 0)))
    return np.array(start)


def _fit(kind: type[TwoParts], spec: Specification) -> TwoPart:
    likelihood, zero_dist, link = chosen_likelihood(kind, spec.settings)
    rows = read_rows(spec.source, _read_counts)
    span, counted = rows.total(_span_and_count)
    _require_both_kinds(span, rows.info.design.terms.frame_names[0])
    maximum = maximum_of(rows, replace(likelihood, start=_given_start(spec, rows, likelihood)))
    log_theta, error = _log_theta(rows, maximum) if likelihood.dist == "negbin" else (None, None)
    model = TwoPart(
        **joint_fields(spec, rows, maximum, reported(rows, likelihood)),
        nobs=counted,
        link=link,
        zero_dist=zero_dist,
        log_theta=log_theta,
        SE_logtheta=error,
        largest_count=int(span.high),
    )
    announce_fit(model)
    return model


_PASSED_ON = ("maxit", "reltol", "method", "EM", "trace", "start", "separate", "ndeps")
_SHOWN = ("control", "model", "y", "x", *_PASSED_ON)
_POISSON: Any = Default("'poisson'")
_BINOMIAL: Any = Default("'binomial'")
_LOGIT: Any = Default("'logit'")


def _fitter(function: str, kind: type[TwoParts], *own: str) -> Fitter:
    arguments = (
        "formula",
        "data",
        "subset",
        "na_action",
        "weights",
        "offset",
        "dist",
        *own,
        "link",
    )
    return Fitter(
        function,
        (*arguments, *_SHOWN, "env"),
        partial(_fit, kind),
        partial(Reading.in_parts, PARTS),
        _PASSED_ON,
        _CALL_WIDTH,
        quotes_link=True,
    )


ZEROINFL = _fitter("zeroinfl", Inflated)
HURDLE = _fitter("hurdle", Hurdled, "zero_dist")


@public
@passes_on(_SHOWN)
def zeroinfl(
    formula: str | Formula,
    data: Data | None = None,
    subset: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    weights: ForEachRow | None = None,
    offset: ForEachRow | None = None,
    dist: str = _POISSON,
    link: str = _LOGIT,
    env: Mapping[str, Any] | None = None,
    **control_arguments: Any,
) -> TwoPart:
    """Fit counts mixed with extra zeros, as pscl's zeroinfl() does.

    Parameters
    ----------
    formula : str
        In ``"y ~ x | z"``, `x` is for the counts and `z` for the chance of an extra zero. With no
        bar, both get the same terms.
    data, subset, na_action, env
        As in `glm`.
    weights : str or array, optional
        They multiply each row's log likelihood.
    offset : str or array, optional
        For the count part.
    dist : {"poisson", "negbin", "geometric"}
    link : {"logit", "probit", "cloglog", "cauchit"}
        Of the zero part.
    **control_arguments
        `start`, a dict of "count", "zero" and "theta", decides which peak is climbed where there
        are several. The others, such as `maxit` and `EM`, only show in the call.

    Returns
    -------
    TwoPart

    Examples
    --------
    >>> m = zeroinfl("art ~ fem + kid5 + ment | ment", datasets.load("bioChemists"))
    >>> round(coef(m, model="zero"), 3).tolist()
    [-0.685, -0.127]
    """
    return ZEROINFL(locals())


@public
@passes_on(_SHOWN)
def hurdle(
    formula: str | Formula,
    data: Data | None = None,
    subset: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    weights: ForEachRow | None = None,
    offset: ForEachRow | None = None,
    dist: str = _POISSON,
    zero_dist: str = _BINOMIAL,
    link: str = _LOGIT,
    env: Mapping[str, Any] | None = None,
    **control_arguments: Any,
) -> TwoPart:
    """Fit whether a count is positive, and then how large it is, as pscl's hurdle() does.

    Parameters
    ----------
    formula : str
        In ``"y ~ x | z"``, `x` is for the positive counts and `z` for the chance of one. With no
        bar, both get the same terms.
    data, subset, na_action, weights, offset, dist, link, env, **control_arguments
        As in `zeroinfl`.
    zero_dist : {"binomial", "poisson", "geometric"}
        The last two are count models censored at 1, with the log link.

    Returns
    -------
    TwoPart

    Examples
    --------
    >>> m = hurdle("satellites ~ weight + color", datasets.load("crabs"))
    >>> round(m.loglik, 1)
    -353.7
    """
    return HURDLE(locals())
