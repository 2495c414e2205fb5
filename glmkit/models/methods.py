"""The functions of a model as its methods, and help for a field that it lacks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar

from glmkit.generics.comparison.anova import anova
from glmkit.generics.comparison.intervals import confint
from glmkit.generics.comparison.single_terms import add1, drop1
from glmkit.generics.comparison.stepwise import step
from glmkit.generics.design_matrix import model_matrix
from glmkit.generics.effects.prediction import predict
from glmkit.generics.summary import summary
from glmkit.model.formula_model import FromFormula
from glmkit.model.updating import update
from glmkit.plots.dispatch import plot
from glmkit.printing.arrays import Matrix
from glmkit.printing.reports import shortened_field

_METHODS = ("summary", "anova", "confint", "predict", "step", "drop1", "add1", "update", "plot")
_FUNCTIONS = "AIC BIC logLik vcov sigma hatvalues cooks_distance rstandard rstudent"
_HINTS = {
    **dict.fromkeys(("coefs", "params", "coef_"), "Use m.coefficients, or coef(m)."),
    **dict.fromkeys(("fittedvalues", "mu"), "Use m.fitted_values, or fitted(m)."),
    **dict.fromkeys(("bse", "se", "pvalues", "tvalues"), "Use summary(m).coefficients."),
    **dict.fromkeys(("theta", "SE_theta", "twologlik"), "Only a model from glm_nb() has it."),
    **{name: f"Use the function: {name}(m)." for name in _FUNCTIONS.split()},
    "steps": "Only the result of step() has it.",
    "conf_int": "Use confint(m).",
}


class WithMethods(FromFormula):
    FIELDS: ClassVar[tuple[str, ...]] = ()  # R's, which the manual lists and a notebook completes

    summary = summary
    anova = anova
    confint = confint
    predict = predict
    step = step
    drop1 = drop1
    add1 = add1
    update = update
    plot = plot

    @property
    def x(self) -> Matrix:
        """The design matrix."""
        return model_matrix(self)

    def __dir__(self) -> list[str]:
        return [*self.FIELDS, *_METHODS, *(["steps"] if self.path is not None else [])]

    if not TYPE_CHECKING:  # which would otherwise accept any field

        def __getattr__(self, name: str) -> Any:
            fields = (field for field in dir(self) if field not in _METHODS)
            return shortened_field(self, name, fields, _HINTS)
