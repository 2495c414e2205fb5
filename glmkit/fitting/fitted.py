"""The class that users get: a model, with the functions of a model bound as its methods."""

from __future__ import annotations

from typing import Any

from glmkit.engine.theta import Shape
from glmkit.fitting.updating import update
from glmkit.inference.anova import anova
from glmkit.inference.intervals import confint
from glmkit.inference.prediction import predict
from glmkit.inference.single_terms import add1, drop1
from glmkit.inference.stepwise import step
from glmkit.inference.summary import summary
from glmkit.inference.wording import model_text
from glmkit.model.model import Model
from glmkit.plots.dispatch import plot
from glmkit.printing.arrays import Matrix
from glmkit.printing.reports import no_attribute

_FIELDS = """coefficients residuals fitted_values linear_predictors deviance null_deviance aic iter
weights prior_weights df_residual df_null y rank converged boundary family formula call offset
xlevels contrasts model infinite summary anova confint predict step drop1 add1 update plot"""
_OF_NEGATIVE_BINOMIAL = ("theta", "SE_theta", "twologlik")
_FUNCTIONS = "AIC BIC logLik vcov nobs sigma hatvalues cooks_distance rstandard rstudent"
_HINTS = {
    **dict.fromkeys(("coef", "coefs", "params", "coef_"), "Use m.coefficients, or coef(m)."),
    **dict.fromkeys(("fitted", "fittedvalues", "mu"), "Use m.fitted_values, or fitted(m)."),
    **dict.fromkeys(("bse", "se", "pvalues", "tvalues"), "Use summary(m).coefficients."),
    **dict.fromkeys(_OF_NEGATIVE_BINOMIAL, "Only a model from glm_nb() has it."),
    **{name: f"Use the function: {name}(m)." for name in _FUNCTIONS.split()},
    "resid": "Use resid(m) for deviance residuals; m.residuals are the working residuals.",
    "fit": "The model is already fitted. For the fitted means use fitted(m).",
    "df": "R's dots become underscores: m.df_residual, m.df_null.",
    "null": "R's dots become underscores: m.null_deviance.",
    "linear": "R's dots become underscores: m.linear_predictors.",
    "prior": "R's dots become underscores: m.prior_weights.",
    "steps": "Only the result of step() has it.",
    "conf_int": "Use confint(m).",
    "data": "Use m.model for the model frame.",
}


class FittedModel(Model):
    """A fitted model. It prints as in R, and never changes."""

    summary = summary
    anova = anova
    confint = confint
    predict = predict
    step = step
    drop1 = drop1
    add1 = add1
    update = update
    plot = plot

    def __repr__(self) -> str:
        return model_text(self)

    def __dir__(self) -> list[str]:
        extra = _OF_NEGATIVE_BINOMIAL if self.estimate.shape else ()
        return [*_FIELDS.split(), *extra, *(["steps"] if "history" in vars(self) else [])]

    def __getattr__(self, name: str) -> Any:
        raise no_attribute(self, name, _HINTS)

    def _shape(self) -> Shape:
        if self.estimate.shape is None:
            raise AttributeError
        return self.estimate.shape

    @property
    def theta(self) -> float:
        """The estimated shape of a model from `glm_nb`."""
        return self._shape().theta

    @property
    def SE_theta(self) -> float:
        """The standard error of `theta`."""
        return self._shape().standard_error

    @property
    def twologlik(self) -> float:
        """Twice the log likelihood of a model from `glm_nb`."""
        return self._shape().twice_log_likelihood

    @property
    def steps(self) -> Matrix:
        """The moves that `step` made: R's `$anova`."""
        if "history" not in vars(self):
            raise AttributeError
        return vars(self)["history"].copy()
