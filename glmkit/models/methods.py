"""The functions of a model as its methods, and help for a field that it lacks."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from glmkit.base.types import Array
from glmkit.data.results import PerRow
from glmkit.engine.block import Block
from glmkit.generics.comparison.anova import anova
from glmkit.generics.comparison.intervals import confint
from glmkit.generics.comparison.single_terms import add1, drop1
from glmkit.generics.comparison.stepwise import step
from glmkit.generics.design_matrix import model_matrix
from glmkit.generics.effects.prediction import predict
from glmkit.generics.summary import summary
from glmkit.model.capabilities import HasFamily
from glmkit.model.formula_model import FromFormula
from glmkit.model.updating import update
from glmkit.plots.dispatch import plot
from glmkit.printing.arrays import Matrix, Vector
from glmkit.printing.reports import shortened_field
from glmkit.storage.files import write_model

_METHODS = (
    "summary",
    "anova",
    "confint",
    "predict",
    "step",
    "drop1",
    "add1",
    "update",
    "plot",
    "save",
)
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

    # These take each kind's own arguments.
    summary: ClassVar[Callable[..., Any]] = summary
    anova: ClassVar[Callable[..., Any]] = anova
    confint: ClassVar[Callable[..., Any]] = confint
    predict: ClassVar[Callable[..., Any]] = predict
    plot: ClassVar[Callable[..., Any]] = plot

    step = step
    drop1 = drop1
    add1 = add1
    update = update
    save = write_model

    @property
    def x(self) -> Matrix:
        """The design matrix."""
        return model_matrix(self)

    def __dir__(self) -> list[str]:
        return [*self.FIELDS, "notes", *_METHODS, *(["steps"] if self.path is not None else [])]

    if not TYPE_CHECKING:  # which would otherwise accept any field

        def __getattr__(self, name: str) -> Any:
            fields = (field for field in dir(self) if field not in _METHODS)
            return shortened_field(self, name, fields, _HINTS)


class FamilyFields(WithMethods, HasFamily):
    """R's fields with a value for each row. Each gives a fresh copy."""

    def _expected_weights(self, block: Block) -> Array:
        return block.weighted(self.family.working(block.y, self.predictor.eta(block))[2])

    @property
    def working_weights(self) -> PerRow:
        return self._expected_weights

    @property
    def residuals(self) -> Vector:
        """The working residuals."""
        return self.per_row(self.row_residuals.working, fill=None)

    @property
    def fitted_values(self) -> Vector:
        """The fitted means."""
        return self.per_row(self.predictor.mean, fill=None)

    @property
    def linear_predictors(self) -> Vector:
        """The fit on the scale of the link, with the offset."""
        return self.per_row(self.predictor.eta, fill=None)

    @property
    def weights(self) -> Vector:
        """The working weights of the last iteration."""
        return self.per_row(self.working_weights, fill=None)

    @property
    def prior_weights(self) -> Vector:
        """The weights given, times any numbers of trials."""
        return self.per_row(lambda block: block.prior, fill=None)

    @property
    def y(self) -> Vector:
        """The response as it was fitted: a proportion for binomial data."""
        return self.per_row(lambda block: block.y, fill=None)

    @property
    def offset(self) -> Vector | None:
        """The sum of the offsets, or None."""
        if not self.rows.info.has_offset:
            return None
        return self.per_row(lambda block: np.asarray(block.offset), fill=None)
