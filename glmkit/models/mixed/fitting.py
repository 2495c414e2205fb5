"""glmer(), lmer() and glmer_nb()."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import message, public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Data, ForEachRow
from glmkit.data.memory import RowsInMemory, refuse_partitions
from glmkit.engine.blas import single_threaded_blas
from glmkit.families.catalog import as_family, gaussian, poisson, with_shape
from glmkit.families.family import Family
from glmkit.formulas.parse import parse
from glmkit.formulas.terms import Formula
from glmkit.model.response import FamilyResponse
from glmkit.model.settings import NA_OMIT, ControlList, Default, NaAction
from glmkit.model.specification import Fitter, Specification
from glmkit.models.grouped.effects import EffectsInfo
from glmkit.models.grouped.model import NOT_CONVERGED
from glmkit.models.grouped.setup import warn_of_messy_groups
from glmkit.models.grouped.terms import reading_of, separated
from glmkit.models.irls.estimation import parameters_of
from glmkit.models.mixed.estimation import Minimum, criterion_for, minimum_of, with_best_shape
from glmkit.models.mixed.model import ESTIMATED_FAMILY, Mixed
from glmkit.models.mixed.printed import SINGULAR, dropped_columns
from glmkit.models.mixed.problem import MixedProblem

_MOST_POINTS = 100
_UNBOUNDED = 1e3  # a standard deviation on the scale of a link


def _checked_family(given: Any) -> Family:
    family = as_family(given)
    if family.distribution is None:
        raise GlmkitError(
            '"quasi" families cannot be used in glmer. For overdispersed counts use glmer_nb(), '
            "and for counts out of several trials add an effect for each row, as in (1 | row)."
        )
    if (
        not (family.distribution.discrete or (family.is_normal and family.is_linear))
        or family.link_function.is_own
    ):
        raise GlmkitError(
            f"glmer() does not fit the {family.family} family with the {family.link} link. It "
            "takes binomial, poisson and negative_binomial with R's links. For other families "
            "use glmmTMB()."
        )
    return family


def _points(settings: Mapping[str, Any], problem: MixedProblem) -> int:
    given = checks.number("nAGQ", settings.get("nAGQ", 1), 0, _MOST_POINTS, closed=True)
    points = checks.whole("nAGQ", given)
    if points > 1 and len(problem.rows.z) > 1:
        raise GlmkitError(
            "nAGQ > 1 is only available for models with a single, scalar random-effects term. "
            "Use nAGQ=1."
        )
    return points


def _remarks(minimum: Minimum, shape: float | None) -> list[str]:
    problem, found = minimum.problem, []
    rows = problem.rows
    for term, slots, factor in zip(
        problem.random.terms, rows.structure.slots, minimum.factors, strict=True
    ):
        groups = rows.structure.effects[slots.start]
        means = np.bincount(groups, rows.weights * rows.y) / np.bincount(groups, rows.weights)
        is_all_or_none = rows.family.models_proportion and not (means * (1 - means) > 0).any()
        has_replicates = np.bincount(groups, rows.weights).max() > 1
        if (is_all_or_none and has_replicates) or (
            not rows.family.is_normal and np.abs(factor).max() > _UNBOUNDED
        ):
            found.append(
                f"The variance of {term.syntax} has no finite maximum: the groups alone fit their "
                "rows perfectly. The value shown is only where the approximation is best. Model "
                "one outcome for each group."
            )
    if shape == np.inf:
        found.append(
            "The shape has no finite maximum: no overdispersion is left, so the counts are Poisson."
        )
    if not minimum.converged and not found:
        found.append(NOT_CONVERGED)
    return found


def _model(
    spec: Specification, rows: RowsInMemory, minimum: Minimum, family: Family, shape: float | None
) -> Mixed:
    criterion, mode = minimum.objective.criterion, minimum.evaluation.mode
    is_whole = np.isfinite([minimum.problem.constant, shape or np.inf]).any() or family.is_normal
    return Mixed(
        spec=spec,
        rows=rows.with_info(EffectsInfo.including(rows.info, minimum.random_terms())),
        parameters=replace(
            parameters_of(rows, minimum.problem.pooled), values=minimum.coefficients(rows)
        ),
        nobs=int(np.count_nonzero(rows.block.prior)),
        family=family,
        deviance=float(mode.misfit - mode.u @ mode.u),
        criterion=float(minimum.evaluation.value) if is_whole else np.inf,
        is_restricted=getattr(criterion, "is_restricted", False),
        points=getattr(criterion, "points", 1),
        saturated=float(getattr(criterion, "constant", 0)),
        shape=shape,
        sigma=minimum.sigma,
        root=minimum.covariance_root(),
        root_given_theta=minimum.root_given_theta(),
        coordinates=minimum.x,
        effects=minimum.effects,
        converged=minimum.converged,
        remarks=_remarks(minimum, shape),
    )


def _fit(spec: Specification, family: Family, finds_shape: bool = False) -> Mixed:
    refuse_partitions(spec.source)
    rows = RowsInMemory(spec.source, FamilyResponse(family))
    warn_of_messy_groups(rows, separated(rows.source.formula)[1])
    shape = getattr(family.variance, "theta", None)
    with single_threaded_blas():
        problem = MixedProblem.of(rows, family)
        is_restricted = bool(spec.settings.get("REML", True) and problem.triangle.size)
        criterion = criterion_for(problem, is_restricted, _points(spec.settings, problem))
        minimum = minimum_of(problem, criterion)
        if finds_shape:
            minimum, shape = with_best_shape(minimum)
            family = with_shape(shape, family.link_function) if np.isfinite(shape) else family
            shown = f"negative.binomial(theta = {shape:.7g})" if np.isfinite(shape) else "poisson"
            settings = {**spec.settings, "family": family, ESTIMATED_FAMILY: family.family}
            spec = replace(spec, fitter=GLMER, settings=settings).showing(family=parse(shown))
        model = _model(spec, rows, minimum, family, shape)
    if model.parameters.aliased:
        message(dropped_columns(len(model.parameters.aliased)))
    if model.is_singular():
        message(SINGULAR)
    model.announce()
    return model


def _fit_generalised(spec: Specification) -> Mixed:
    family = _checked_family(spec.settings.get("family", gaussian))
    if spec.settings.get(ESTIMATED_FAMILY) == family.family:  # an update of a glmer_nb
        return _fit_with_shape(spec)
    if not family.is_normal:
        return _fit(spec, family)
    warn(
        "calling glmer() with family=gaussian (identity link) as a shortcut to lmer() is "
        "deprecated; please call lmer() directly"
    )
    spellings = {name: node for name, node in spec.spellings.items() if name in LMER.arguments}
    return _fit_linear(replace(spec, fitter=LMER, spellings=spellings))


def _fit_linear(spec: Specification) -> Mixed:
    return _fit(spec, gaussian())


def _fit_with_shape(spec: Specification) -> Mixed:
    return _fit(spec, poisson(), finds_shape=True)


_SEARCH = ("control", "start", "verbose")
_ROWS = ("subset", "weights", "na_action", "offset", "contrasts", "env")
GLMER = Fitter(
    "glmer",
    ("formula", "data", "family", *_SEARCH, "nAGQ", *_ROWS),
    _fit_generalised,
    reading_of,
    for_groups=None,
)
LMER = Fitter(
    "lmer", ("formula", "data", "REML", *_SEARCH, *_ROWS), _fit_linear, reading_of, for_groups=None
)
_GLMER_NB = replace(GLMER, fit=_fit_with_shape)
_GAUSSIAN: Any = Default("gaussian")
_TRUE: Any = Default("True")
_ZERO: Any = Default("0")
_ONE: Any = Default("1")


@public
def glmer(
    formula: str | Formula,
    data: Data | None = None,
    family: Any = _GAUSSIAN,
    control: Any = None,
    start: Any = None,
    verbose: int = _ZERO,
    nAGQ: int = _ONE,
    subset: ForEachRow | None = None,
    weights: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    offset: ForEachRow | None = None,
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
) -> Mixed:
    """Fit a generalised linear mixed model, as lme4's glmer() does.

    Parameters
    ----------
    formula : str
        As in `glm`, with random terms: ``(1 | g)``, ``(x | g)``, ``(x || g)`` or ``(1 | a/b)``.
    data, subset, weights, na_action, offset, contrasts, env
        As in `glm`. Here the data comes before the family.
    family : binomial, poisson or negative_binomial(theta)
    nAGQ : int
        1 for Laplace's approximation, 0 for a quicker and rougher one, or up to 100 points of
        adaptive quadrature for a single scalar term.
    control, start, verbose
        They change nothing: the fit is the minimum of its criterion.

    Returns
    -------
    Mixed

    Examples
    --------
    >>> cbpp = datasets.load("cbpp")
    >>> m = glmer("cbind(incidence, size - incidence) ~ period + (1 | herd)", cbpp, binomial)
    >>> fixef(m).round(2).tolist()
    [-1.4, -0.99, -1.13, -1.58]
    """
    return GLMER(locals())


@public
def lmer(
    formula: str | Formula,
    data: Data | None = None,
    REML: bool = _TRUE,
    control: Any = None,
    start: Any = None,
    verbose: int = _ZERO,
    subset: ForEachRow | None = None,
    weights: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    offset: ForEachRow | None = None,
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
) -> Mixed:
    """Fit a linear mixed model, as lme4's lmer() does.

    Parameters
    ----------
    formula, data, control, start, verbose, subset, weights, na_action, offset, contrasts, env
        As in `glmer`.
    REML : bool
        Whether to maximise the restricted likelihood, or else the full one.

    Returns
    -------
    Mixed

    Examples
    --------
    >>> round(REMLcrit(lmer("Reaction ~ Days + (Days | Subject)", datasets.load("sleepstudy"))), 1)
    1743.6
    """
    return LMER(locals())


@public
def glmer_nb(
    formula: str | Formula,
    data: Data | None = None,
    control: Any = None,
    start: Any = None,
    verbose: int = _ZERO,
    nAGQ: int = _ONE,
    subset: ForEachRow | None = None,
    weights: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    offset: ForEachRow | None = None,
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
) -> Mixed:
    """Fit a negative binomial mixed model and estimate its shape, as lme4's glmer.nb() does.

    Parameters
    ----------
    formula, data, control, start, verbose, nAGQ, subset, weights, na_action, offset, contrasts, env
        As in `glmer`.

    Returns
    -------
    Mixed
        Its `vcov` and `drop1` hold the shape fixed, and `update` estimates it again.

    Examples
    --------
    >>> m = glmer_nb("TICKS ~ YEAR + scale(HEIGHT) + (1 | BROOD)", datasets.load("grouseticks"))
    >>> round(getME(m, "glmer.nb.theta"), 1)
    3.3
    """
    return _GLMER_NB(locals())


@public
def glmerControl(**choices: Any) -> ControlList:
    """Settings for lme4's optimisers. They change nothing here, and the summary echoes them.

    Parameters
    ----------
    **choices
        Any, with underscores for R's dots.

    Examples
    --------
    >>> glmerControl(optimizer="bobyqa", calc_derivs=False)
    {'optimizer': 'bobyqa', 'calc.derivs': False}
    """
    return ControlList.of("glmerControl", choices)


@public
def lmerControl(**choices: Any) -> ControlList:
    """The same as `glmerControl`, for `lmer`.

    Parameters
    ----------
    **choices
        Any, with underscores for R's dots.

    Examples
    --------
    >>> lmerControl(optimizer="Nelder_Mead")
    {'optimizer': 'Nelder_Mead'}
    """
    return ControlList.of("lmerControl", choices)
