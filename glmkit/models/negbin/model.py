"""glm_nb()."""

from __future__ import annotations

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import SeparationWarning
from glmkit.base.keywords import passes_on
from glmkit.families.catalog import poisson, with_shape
from glmkit.formulas.syntax import Name, Number
from glmkit.formulas.terms import Formula
from glmkit.model.capabilities import LogLik, Profiles
from glmkit.model.model import Conventions
from glmkit.model.settings import CONTROL_ARGUMENTS, GLM_FIT, NA_OMIT, control_of, fitting_method
from glmkit.model.specification import Fitter, Specification
from glmkit.model.submodels import Profile
from glmkit.models.irls.estimation import Setup
from glmkit.models.irls.likelihood import MaximumLikelihood
from glmkit.models.irls.notes import announce
from glmkit.models.irls.printed import glm_text
from glmkit.models.irls.profile import IrlsProfile
from glmkit.models.negbin.theta import negative_binomial_fit

INFINITE_THETA = (
    "No finite estimate exists for theta (+Inf): no overdispersion is left, so the counts are "
    "Poisson. The theta shown is where R's search stops. Fit glm() with family=poisson."
)


def _as_mass_shows(theta: float) -> float:
    return float(f"{theta:.10g}")


@dataclass(eq=False, repr=False, kw_only=True)
class NegBin(MaximumLikelihood, Profiles):
    """The result of `glm_nb`: a glm's fields, with `theta`, `SE_theta` and `twologlik`.

    Examples
    --------
    >>> round(glm_nb("Days ~ Eth", datasets.load("quine")).theta, 2)
    1.16
    """

    FIELDS = (*MaximumLikelihood.FIELDS, "theta", "SE_theta", "twologlik")
    title = "a negative binomial fit"
    conventions = Conventions(lists_aliased=False, outliers_by_t=True)
    holds_nuisance = True

    theta: float
    SE_theta: float
    twologlik: float
    theta_warning: str
    theta_is_infinite: bool

    @property
    def infinite(self) -> dict[str, float]:
        """The estimates that are infinite, each with `inf` or `-inf`."""
        return super().infinite | ({"Log(theta)": np.inf} if self.theta_is_infinite else {})

    def __repr__(self) -> str:
        return glm_text(self)

    def profile(self) -> Profile:
        return IrlsProfile(self.refitter())

    def resumed(self) -> dict[str, Any]:
        return {"init_theta": _as_mass_shows(self.theta)}

    def selection_criterion(self, k: float, scale: float = 0) -> tuple[float, float]:
        """As in MASS, theta is not counted."""
        edf = self.rows.count - self.df_residual
        return edf, k * edf - self.twologlik

    @property
    def deviance_scale(self) -> Hashable:
        return NegBin  # whatever theta is, since anova() compares the likelihoods


def _fit(spec: Specification) -> NegBin:
    fitting_method(spec.settings)
    family = poisson(spec.settings.get("link", "log"))
    first_theta = spec.settings.get("init_theta")
    link = family.link_function
    if first_theta is not None:
        family = with_shape(checks.number("init_theta", first_theta, 0), link)
    setup = Setup.of(spec, family, control_of(spec.settings))
    rows = setup.rows
    rows.run(setup.weighted_response(family))
    alternation = negative_binomial_fit(setup.problem, setup.control, rows.count, setup.start)
    fit, shape = setup.valid(rows.run(alternation))
    response, null_deviance = rows.run(setup.null_deviance(with_shape(shape.theta, link)))

    # MASS writes the estimate and the link into the call.
    spec = spec.showing(
        init_theta=Number(_as_mass_shows(shape.theta)), link=spec.spellings.get("link", Name("log"))
    )
    model = NegBin(
        **replace(setup, spec=spec).results(fit, response, null_deviance),
        maximum=LogLik.of(shape.twice_log_likelihood / 2, fit.rank + 1, rows.count),
        theta=shape.theta,
        SE_theta=shape.standard_error,
        twologlik=shape.twice_log_likelihood,
        theta_warning=shape.warning,
        theta_is_infinite=shape.is_infinite,
    )
    announce(model, about_response=[])
    if shape.is_infinite:
        warn(INFINITE_THETA, SeparationWarning)
    return model


GLM_NB = Fitter(
    "glm.nb",
    (
        *("formula", "data", "weights", "subset", "na_action", "start", "etastart", "mustart"),
        *("control", "method", "model", "x", "y", "contrasts", "offset", *CONTROL_ARGUMENTS),
        *("init_theta", "link", "env"),
    ),
    _fit,
    for_groups="Use glmer_nb(), with the same formula.",
)


@public
@passes_on(CONTROL_ARGUMENTS)
def glm_nb(
    formula: str | Formula,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: Any = NA_OMIT,
    start: Any = None,
    etastart: Any = None,
    mustart: Any = None,
    offset: Any = None,
    control: Mapping[str, Any] | None = None,
    method: str = GLM_FIT,
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
    init_theta: float | None = None,
    link: Any = "log",
    *,
    model: bool | None = None,
    x: bool | None = None,
    y: bool | None = None,
    **control_arguments: Any,
) -> NegBin:
    """Fit a negative binomial model and estimate its shape, as MASS's glm.nb() does.

    Parameters
    ----------
    formula, data, weights, subset, na_action, start, etastart, mustart, offset
        As in `glm`.
    control, method, contrasts, env, **control_arguments
        As in `glm`.
    init_theta : float, optional
        A starting shape.
    link : {"log", "sqrt", "identity"}

    Returns
    -------
    NegBin
        With `theta`, `SE_theta` and `twologlik` besides the usual fields.

    Examples
    --------
    >>> round(glm_nb("Days ~ Eth + Sex + Age + Lrn", data=datasets.load("quine")).theta, 4)
    1.2749
    """
    return GLM_NB(locals())
