"""glmmTMB()."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Data, ForEachRow
from glmkit.data.memory import RowsInMemory, refuse_partitions
from glmkit.data.rows import ModelRows
from glmkit.engine.blas import single_threaded_blas
from glmkit.engine.joint.maximum import Maximum
from glmkit.families import dispersed  # noqa: F401  (it names its families)
from glmkit.families.catalog import any_family, gaussian
from glmkit.families.family import Family
from glmkit.formulas.syntax import Number
from glmkit.formulas.terms import Formula, expand
from glmkit.model.settings import FALSE, NA_OMIT, ControlList, Default, NaAction
from glmkit.model.specification import Fitter, Specification
from glmkit.models.grouped.effects import EffectsInfo
from glmkit.models.grouped.model import NOT_CONVERGED
from glmkit.models.grouped.setup import TermSetup, warn_of_messy_groups
from glmkit.models.grouped.terms import separated
from glmkit.models.joint.estimation import Reported, aliasing_by_part, parameters_at
from glmkit.models.tmb.estimation import (
    Errors,
    Optimum,
    errors_at,
    maximum_likelihood,
    restricted_likelihood,
)
from glmkit.models.tmb.formulas import PARTS, USUAL, Formulas, one_sided
from glmkit.models.tmb.laws import LAWS, BetaBinomial, Gamma, Normal
from glmkit.models.tmb.likelihood import COND, DISP, TmbLikelihood
from glmkit.models.tmb.model import GlmmTMB
from glmkit.models.tmb.problem import TmbProblem
from glmkit.models.tmb.response import TmbResponse

_UNBOUNDED = 1e3  # a standard deviation on the scale of a link


def checked_family(given: Any) -> Family:
    family = any_family(given)
    if family.family not in LAWS or family.link_function.is_own:
        raise GlmkitError(
            f"glmmTMB() does not fit the {family.family} family with the {family.link} link. It "
            f"takes {listing(LAWS, len(LAWS))}, with R's links. For overdispersion use nbinom1, "
            "nbinom2 or betabinomial."
        )
    return family


def _is_empty(formula: Formula) -> bool:
    fixed, random = separated(formula, splits_double_bars=False)
    if random or "." in fixed.names:
        return False
    terms = expand(fixed)
    return not (terms.terms or terms.intercept or terms.offsets)


def likelihood_and_formulas(settings: Mapping[str, Any]) -> tuple[TmbLikelihood, Formulas]:
    family = checked_family(settings.get("family", gaussian))
    zi, disp = one_sided(settings, "ziformula"), one_sided(settings, "dispformula")
    likelihood = TmbLikelihood(family, has_zero_part=not _is_empty(zi))
    if likelihood.has_zero_part and isinstance(likelihood.law, Normal | Gamma):
        raise GlmkitError(
            f"The {family.family} family takes no ziformula. Fit y == 0 with family=binomial, and "
            "the other rows apart."
        )
    if not likelihood.law.has_phi and disp.right != Number(1):
        raise GlmkitError(
            f"The {family.family} family has no dispersion for {disp} to model. Use nbinom2 or "
            "betabinomial, or leave dispformula out."
        )
    if _is_empty(disp):
        raise GlmkitError(f'dispformula="{disp}" is not offered. For one dispersion write "~1".')
    return likelihood, Formulas(zi.right, disp.right if likelihood.law.has_phi else Number(0))


def _check_rows(rows: RowsInMemory, likelihood: TmbLikelihood, terms: list[TermSetup]) -> None:
    block, law = rows.block, likelihood.law
    if not likelihood.informative(COND, block).any() or not (
        block.counted(block.y).any() or isinstance(law, Normal)
    ):
        raise GlmkitError(
            "No row with any weight has a response above zero, so there is nothing to fit."
        )
    if isinstance(law, BetaBinomial) and likelihood.trials(block).max() < 2:
        raise GlmkitError(
            "Every row is one trial, which cannot show overdispersion. Use family=binomial."
        )
    for term in terms:
        if term.equation == DISP:
            raise GlmkitError(
                f"dispformula has {term.syntax}, and takes no random term. Leave it out."
            )
        term.check(int(np.count_nonzero(block.prior)), has_scale=isinstance(law, Normal))
    warn_of_messy_groups(rows, [term.syntax for term in terms])


def reported(rows: ModelRows) -> Reported:
    designs = zip(PARTS.prefixes, rows.info.designs, strict=False)
    names = [prefix + name for prefix, design in designs for name in design.names]
    return Reported.as_fitted(names, rows, TmbLikelihood.parts)


def _remarks(optimum: Optimum, errors: Errors) -> list[str]:
    pairs = zip(optimum.problem.random.terms, optimum.factors, strict=True)
    if unbounded := [term.syntax for term, factor in pairs if np.abs(factor).max() > _UNBOUNDED]:
        return [
            f"The variance of {listing(unbounded)} has no finite maximum: its groups fit "
            "their rows perfectly."
        ]
    if not optimum.converged:
        return [NOT_CONVERGED]
    if not errors.is_peak:
        return [
            "The fit did not converge to one peak: the data cannot tell some parameters apart, so "
            "their estimates and errors cannot be trusted. Simplify the zero part or the "
            "dispersion."
        ]
    return []


def _model(spec: Specification, rows: RowsInMemory, optimum: Optimum) -> GlmmTMB:
    system, errors = optimum.problem.system, errors_at(optimum)
    random = [
        replace(term, deviations=np.sqrt(term.deviations**2 + (moves**2).sum(axis=2).T))
        for term, moves in zip(optimum.random_terms(), errors.effects.moves, strict=True)
    ]
    rows = rows.with_info(EffectsInfo.including(rows.info, random, fixed_parts=len(PARTS)))
    coefficients, value = optimum.problem.coefficients(optimum.others), optimum.found.value
    maximum = Maximum(system, coefficients, -value / 2, errors.coefficients, True, optimum.limit)
    remarks, named = _remarks(optimum, errors), reported(rows)
    return GlmmTMB(
        spec=spec,
        rows=rows,
        parameters=parameters_at(rows, maximum, named, len(PARTS)),
        nobs=int(np.count_nonzero(rows.block.prior)),
        criterion=float(value),
        is_restricted=optimum.in_mode is not None,
        root=errors.coefficients,
        root_of_sigmas=errors.covariances,
        errors=errors.effects,
        converged=not remarks,
        remarks=remarks,
        coordinates=optimum.x,
        likelihood=optimum.problem.rows.likelihood,
        equations=named.equations(TmbLikelihood.parts, system.places, coefficients),
        aliasing_by_part=aliasing_by_part(system),
        limit=optimum.limit,
    )


def _fit(spec: Specification) -> GlmmTMB:
    refuse_partitions(spec.source)
    likelihood, formulas = likelihood_and_formulas(spec.settings)
    texts = {name: str(one_sided(spec.settings, name)) for name in USUAL if name in spec.settings}
    source = replace(spec.source, reading_of=formulas).knowing([formulas.zi, formulas.disp])
    spec = replace(spec, source=source, settings={**spec.settings, **texts})
    rows = RowsInMemory(source, TmbResponse(likelihood))
    terms = formulas.terms(rows)
    _check_rows(rows, likelihood, terms)
    with single_threaded_blas():
        optimum = maximum_likelihood(TmbProblem.of(rows, likelihood, terms), rows)
        if spec.settings.get("REML"):
            optimum = restricted_likelihood(optimum, rows)
        model = _model(spec, rows, optimum)
    model.announce()
    return model


_OWN = ("formula", "data", "family", "ziformula", "dispformula", "weights", "offset", "contrasts")
GLMM_TMB = Fitter(
    "glmmTMB",
    (*_OWN, "na_action", "control", "REML", "start", "subset", "env"),
    _fit,
    Formulas(),
    for_groups=None,
)
_GAUSSIAN: Any = Default("gaussian")
_NO_ZERO_PART: Any = Default("'~0'")
_CONSTANT: Any = Default("'~1'")


@public
def glmmTMB(
    formula: str | Formula,
    data: Data | None = None,
    family: Any = _GAUSSIAN,
    ziformula: str | Formula = _NO_ZERO_PART,
    dispformula: str | Formula = _CONSTANT,
    weights: ForEachRow | None = None,
    offset: ForEachRow | None = None,
    contrasts: Mapping[str, Any] | None = None,
    na_action: NaAction | str = NA_OMIT,
    control: Any = None,
    REML: bool = FALSE,
    start: Any = None,
    subset: ForEachRow | None = None,
    env: Mapping[str, Any] | None = None,
) -> GlmmTMB:
    """Fit a model with random effects, extra zeros and its own dispersion, as glmmTMB() does.

    Parameters
    ----------
    formula : str
        As in `glmer`, for the mean. Random terms are optional.
    data, offset, contrasts, na_action, subset, env
        As in `glm`.
    family : family or str
        `gaussian`, `Gamma`, `binomial`, `poisson`, `nbinom1`, `nbinom2`, `truncated_poisson` and
        its like, `beta_family` or `betabinomial`.
    ziformula : str
        For the logit of the chance of an extra zero. It may have random terms, and "~." copies the
        mean's terms.
    dispformula : str
        For the log of the dispersion.
    weights : str or array, optional
        They multiply each row's log likelihood. Beside a binomial proportion they are the trials.
    REML : bool
        Whether to integrate over the mean's coefficients too.
    control, start
        They change nothing: the fit is the maximum.

    Returns
    -------
    GlmmTMB

    Examples
    --------
    >>> owls = datasets.load("Owls")
    >>> calls = "SiblingNegotiation ~ FoodTreatment + (1 | Nest)"
    >>> m = glmmTMB(calls, owls, nbinom2, ziformula="~1")
    >>> fixef(m).cond.round(2).tolist()
    [2.21, -0.27]
    """
    return GLMM_TMB(locals())


@public
def glmmTMBControl(**choices: Any) -> ControlList:
    """Settings for glmmTMB's optimiser. They change nothing here.

    Parameters
    ----------
    **choices
        Any, with underscores for R's dots.

    Examples
    --------
    >>> glmmTMBControl(parallel=2)
    {'parallel': 2}
    """
    return ControlList.of("glmmTMBControl", choices)
