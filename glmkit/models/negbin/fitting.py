"""glm_nb()."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import SeparationWarning
from glmkit.base.keywords import passes_on
from glmkit.base.types import Data, ForEachRow
from glmkit.families.catalog import poisson, with_shape
from glmkit.formulas.syntax import Name, Number
from glmkit.formulas.terms import Formula
from glmkit.model.capabilities import LogLik
from glmkit.model.settings import (
    CONTROL_ARGUMENTS,
    GLM_FIT,
    NA_OMIT,
    NaAction,
    control_of,
    fitting_method,
)
from glmkit.model.specification import Fitter, Specification
from glmkit.models.irls.estimation import Setup
from glmkit.models.irls.notes import announce
from glmkit.models.negbin.model import INFINITE_THETA, NegBin, as_mass_shows
from glmkit.models.negbin.theta import negative_binomial_fit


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
        init_theta=Number(as_mass_shows(shape.theta)), link=spec.spellings.get("link", Name("log"))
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
    data: Data | None = None,
    weights: ForEachRow | None = None,
    subset: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    start: Any = None,
    etastart: ForEachRow | None = None,
    mustart: ForEachRow | None = None,
    offset: ForEachRow | None = None,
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
