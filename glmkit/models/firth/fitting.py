"""The fit behind glm(method="firth")."""

from __future__ import annotations

from glmkit.base.errors import GlmkitError
from glmkit.families.family import Family
from glmkit.model.settings import control_of
from glmkit.model.specification import Specification
from glmkit.models.firth.model import Firth
from glmkit.models.firth.penalty import fit_firth
from glmkit.models.irls.estimation import Setup
from glmkit.models.irls.notes import announce


def fit_by_penalty(spec: Specification, family: Family) -> Firth:
    if not (family.models_proportion and family.is_canonical and family.fixed_dispersion):
        raise GlmkitError(
            'method="firth" is for family=binomial with the logit link, not '
            f"{family.family} with {family.link}. Without it, infinite estimates are named."
        )
    setup = Setup.of(spec, family, control_of(spec.settings))
    response, null_deviance = setup.rows.run(setup.null_deviance(family))
    fit = setup.valid(setup.rows.run(fit_firth(setup.problem, setup.control, setup.start)))
    model = Firth(**setup.results(fit, response, null_deviance))
    announce(model, setup.rows.warnings)
    return model
