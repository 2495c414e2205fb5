"""betareg()."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array, Data, ForEachRow
from glmkit.data.design_info import Response, refuse_values
from glmkit.data.reading import read_rows
from glmkit.data.rows import ModelRows
from glmkit.data.source import Reading
from glmkit.engine.block import Block
from glmkit.engine.joint.maximum import Maximum
from glmkit.families.links import LINKS, Link, Loglog
from glmkit.formulas.frame import Frame
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import numbers
from glmkit.formulas.variables import Variable
from glmkit.model.parameters import LONE
from glmkit.model.quantity import Equations
from glmkit.model.settings import NA_OMIT, Default, NaAction
from glmkit.model.specification import Fitter, Specification
from glmkit.models.betareg.likelihood import MEAN, BetaLikelihood
from glmkit.models.betareg.model import PARTS, BetaReg, climbed, has_one_precision
from glmkit.models.joint.estimation import Reported, announce_fit, joint_fields, maximum_of
from glmkit.models.joint.in_parts import names_by_part

_CALL_WIDTH = 68
_MEAN_LINKS = ("logit", "probit", "cloglog", "cauchit", "log", "loglog")
_PRECISION_LINKS = ("identity", "log", "sqrt")
_CONSTANT = 1e-12  # a linear predictor whose spread is this share of its size does not vary

# Each argument's one value that is offered, and what to do for any other.
_ONLY = {
    "type": ("ML", "The fit is by maximum likelihood. To gauge its bias, refit to simulate(m)."),
    "dist": ("beta", "For responses of 0 or 1, use glm() with family=quasibinomial."),
    "nu": (None, "For responses of 0 or 1, use glm() with family=quasibinomial."),
    "hessian": (False, "The covariance is from the expected information; see also sandwich(m)."),
    "phi": (True, 'For the mean\'s coefficients alone, use coef(m, model="mean").'),
}


def _read_shares(frame: Frame, name: str, variable: Variable, weights: Array | None) -> Response:
    if variable.kind in ("factor", "nmatrix"):
        what = "labels" if variable.kind == "factor" else "columns"
        raise GlmkitError(
            f"invalid dependent variable: {name} has {what} {quoted(variable.levels, 3)}. The "
            "response must be one column of proportions. For counts of successes use glm()."
        )
    y = numbers(frame.values[name])
    fault = "invalid dependent variable, all observations must be in (0, 1)"
    refuse_values(frame, (y < 0) | (y > 1), name, y, fault, "Divide a percentage by 100.")
    cure = (
        f"A beta has no 0 or 1. For n rows, fit I(({name} * (n - 1) + 0.5) / n); or use glm() "
        "with family=quasibinomial."
    )
    refuse_values(frame, (y == 0) | (y == 1), name, y, fault, cure)
    return Response(y, weights)


def _refuse_settings(settings: Mapping[str, Any]) -> None:
    given = {**checks.mapping("control", settings.get("control"), '{"maxit": 100}'), **settings}
    for name, (offered, cure) in _ONLY.items():
        if given.get(name, offered) != offered:
            raise GlmkitError(f"betareg() does not offer {name}={given[name]!r}. {cure}")


def chosen_likelihood(formula: Formula, settings: Mapping[str, Any]) -> BetaLikelihood:
    link = checks.choice("link", settings.get("link", "logit"), _MEAN_LINKS)
    usual = "log" if len(formula.split()) > 1 else "identity"
    link_phi = checks.choice("link_phi", settings.get("link_phi", usual), _PRECISION_LINKS)
    of_mean = Loglog() if link == "loglog" else LINKS[link]
    return BetaLikelihood(of_mean.exact(), LINKS[link_phi].exact())


def reported(rows: ModelRows, likelihood: BetaLikelihood) -> Reported:
    found = Reported.as_fitted(names_by_part(PARTS, rows), rows, likelihood.parts)
    if not (has_one_precision(rows) and likelihood.link_phi.name == "identity"):
        return found
    equations, columns = found.places
    places = equations, np.append(columns[:-1], LONE)
    return replace(found, names=[*found.names[:-1], "(phi)"], places=places)


def _maximum(rows: ModelRows, likelihood: BetaLikelihood) -> Maximum:
    found = maximum_of(rows, climbed(likelihood, rows))
    if not has_one_precision(rows):
        return found
    # The last coefficient goes from log(phi) to link(phi), and its error by the delta method.
    phi = np.exp(found.coefficients[-1:])
    eta = likelihood.link_phi.predictor(phi)
    slope = phi / likelihood.link_phi.slope(eta)
    return replace(
        found,
        system=replace(found.system, likelihood=likelihood),
        coefficients=np.append(found.coefficients[:-1], eta),
        root=np.vstack([found.root[:-1], slope * found.root[-1]]),
    )


def _pseudo_r_squared(rows: ModelRows, equations: Equations, link: Link) -> float:
    """The squared weighted correlation of the mean's linear predictor with link(y)."""

    def pair(block: Block) -> Array:
        return np.array([equations(block)[MEAN], link.predictor(block.y)])

    def products(block: Block) -> Array:
        centred = pair(block) - means[:, None]
        return centred * block.prior @ centred.T

    totals, weight = rows.total(lambda block: (pair(block) @ block.prior, block.prior.sum()))
    means = totals / weight
    (of_eta, across), (_, of_y) = rows.total(products) / weight
    is_constant = np.sqrt(of_eta) <= _CONSTANT * abs(means[0])
    return np.nan if is_constant else float(across**2 / (of_eta * of_y))


def _fit(spec: Specification) -> BetaReg:
    _refuse_settings(spec.settings)
    likelihood = chosen_likelihood(spec.source.formula, spec.settings)
    rows = read_rows(spec.source, _read_shares)
    counted = rows.total(lambda block: len(block.counted(block.y)))
    if not counted:
        raise GlmkitError("no observations are informative: every weight is 0.")
    fields = joint_fields(spec, rows, _maximum(rows, likelihood), reported(rows, likelihood))
    if fields["parameters"].infinite:
        fields["deviance"] = -np.inf
    model = BetaReg(
        **fields,
        nobs=counted,
        pseudo_r_squared=_pseudo_r_squared(rows, fields["equations"], likelihood.link),
    )
    announce_fit(model)
    return model


_PASSED_ON = (
    *("phi", "method", "maxit", "gradient", "hessian", "trace", "start", "fsmaxit", "fstol"),
    *("quad", "reltol"),
)
_SHOWN = ("dist", "nu", "control", "model", "y", "x", *_PASSED_ON)
_OWN = ("formula", "data", "subset", "na_action", "weights", "offset", "link", "link_phi", "type")
BETAREG = Fitter(
    "betareg",
    (*_OWN, *_SHOWN, "env"),
    _fit,
    partial(Reading.in_parts, PARTS),
    _PASSED_ON,
    _CALL_WIDTH,
    quotes_link=True,
)
_LOGIT: Any = Default("'logit'")
_ML: Any = Default("'ML'")


@public
@passes_on(_SHOWN)
def betareg(
    formula: str | Formula,
    data: Data | None = None,
    subset: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    weights: ForEachRow | None = None,
    offset: ForEachRow | None = None,
    link: str = _LOGIT,
    link_phi: str | None = None,
    type: str = _ML,
    env: Mapping[str, Any] | None = None,
    **control_arguments: Any,
) -> BetaReg:
    """Fit proportions that lie strictly between 0 and 1, as betareg() does.

    Parameters
    ----------
    formula : str
        In ``"y ~ x | z"``, `x` is for the mean and `z` for the precision. With no bar, the
        precision is constant.
    data, subset, na_action, env
        As in `glm`.
    weights : str or array, optional
        They multiply each row's log likelihood.
    offset : str or array, optional
        For the mean.
    link : {"logit", "probit", "cloglog", "cauchit", "log", "loglog"}
        Of the mean.
    link_phi : {"identity", "log", "sqrt"}, optional
        Of the precision. By default the log with a bar, and the identity without.
    type : {"ML"}
    **control_arguments
        The optimiser's settings, such as `maxit` and `start`, only show in the call.

    Returns
    -------
    BetaReg

    Examples
    --------
    >>> m = betareg("I(Petal.Width / Petal.Length) ~ Species", datasets.load("iris"))
    >>> coef(m, model="mean").round(2).tolist()
    [-1.63, 0.85, 1.09]
    """
    return BETAREG(locals())
