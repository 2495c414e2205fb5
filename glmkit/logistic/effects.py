"""Effective doses."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.generics.effects.outcome_tables import event_of
from glmkit.generics.wald.chosen import naming_covariance
from glmkit.generics.wald.delta import delta_method
from glmkit.logistic.trials import require_binomial
from glmkit.model.capabilities import Unpenalised
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Vector, frame_text
from glmkit.printing.numbers import format_numbers
from glmkit.printing.reports import Report


@dataclass(frozen=True, repr=False, eq=False)
class Doses(Report):
    dose: Vector
    se: Vector
    event: str

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(
            {"Dose": self.dose.to_numpy(), "SE": self.se.to_numpy()}, self.dose.index
        )

    def _text(self) -> str:
        return "\n".join(line for line in (self.event, frame_text(self.to_frame())) if line)


@public
def dose_p(model: Model, cf: Any = (0, 1), p: Any = 0.5) -> Doses:
    """MASS's dose.p: the dose that gives each probability, with its standard error.

    Parameters
    ----------
    model : Model
    cf : pair of int or str
        The intercept and the slope, by position from 0 or by name.
    p : float or list

    Returns
    -------
    Doses
        With `dose` and `se`.

    Examples
    --------
    >>> dose_p(glm("y ~ width", family=binomial, data=datasets.load("crabs")))
                 Dose        SE
    p = 0.5: 24.83922 0.3995677
    """
    model = require_binomial(model, "dose_p()")
    parameters = require(model, Unpenalised, "dose_p()").parameters
    columns = parameters.positions(cf)
    parameters.require_finite("dose_p()", columns)
    if len(set(columns)) != 2 or len(columns) != 2 or np.isnan(parameters.estimates[columns]).any():
        raise GlmkitError(
            f"'cf' must pick an intercept and a slope that are not aliased, not {cf!r}."
        )
    targets = np.array([checks.number("p", value, 0, 1) for value in np.atleast_1d(p).tolist()])
    intercept, slope = parameters.values[columns]
    dose = (model.predictor.link.predictor(targets) - intercept) / slope
    gradients = np.zeros((len(dose), len(parameters)))
    gradients[:, columns] = -np.column_stack([np.ones(len(dose)), dose]) / slope
    dose, errors = delta_method(model, dose, gradients, "dose_p()", as_reported=True)
    labels = [f"p = {text}:" for text in format_numbers(targets)]
    doses = Doses(Vector(dose, labels), Vector(errors, labels), event_of(model.design))
    return naming_covariance(doses, model, None)
