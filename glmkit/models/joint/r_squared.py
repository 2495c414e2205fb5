"""pseudo_r2() of a model of categories or counts that has several equations."""

from __future__ import annotations

from glmkit.base.calls import unwarned
from glmkit.formulas.parts import joined
from glmkit.formulas.syntax import Number, total
from glmkit.formulas.terms import Formula
from glmkit.logistic.goodness import likelihood_r2
from glmkit.models.joint.model import JointModel
from glmkit.printing.arrays import Vector


def against_constants(model: JointModel) -> Vector:
    """Each part keeps its offsets, and n is the total weight."""
    constants = [
        Formula(
            terms.formula.response, total([Number(1), *(terms.variables[v] for v in terms.offsets)])
        )
        for terms in model.parts
    ]
    with unwarned():
        null = model.as_fitted().refit(joined(constants), same_rows=True)
    n = model.rows.total(lambda block: block.prior.sum())
    return Vector(likelihood_r2(-model.deviance / 2, -null.deviance / 2, n))
