"""Odds ratios and effective doses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.generics.comparison.intervals import best_ends, wald_ends
from glmkit.generics.effects.display import Effects, event_of
from glmkit.generics.wald.delta import delta_method
from glmkit.logistic.trials import require_binomial
from glmkit.model.model import Model
from glmkit.printing.arrays import Vector, frame_text
from glmkit.printing.numbers import format_numbers, percent_labels
from glmkit.printing.reports import Report


class OddsRatios(Effects):
    """Odds ratios with their intervals, which plot() draws as a forest."""


@public
def odds_ratios(
    model: Model,
    level: float = 0.95,
    per: Mapping[str, float] | None = None,
    method: str = "profile",
) -> OddsRatios:
    """Each coefficient as an odds ratio, with its interval.

    Parameters
    ----------
    model : Model
        A binomial model with the logit link. The intercept's row is the baseline odds.
    level : float
    per : dict, optional
        A step other than one unit for some coefficients, as in ``{"dose": 100}``.
    method : {"profile", "wald"}

    Examples
    --------
    >>> m = glm("Kyphosis ~ Start", family=binomial, data=datasets.load("kyphosis"))
    >>> round(odds_ratios(m), 2)
    Event modelled: Kyphosis is "present", not "absent"
                  OR 2.5 % 97.5 %
    (Intercept) 2.44  0.72   8.88
    Start       0.80  0.71   0.90
    """
    model = require_binomial(model, "odds_ratios()")
    if model.family.link != "logit":
        raise GlmkitError(
            f"Coefficients under the {model.family.link} link are not log odds ratios. "
            "Use the logit link, or compare(m, a, b) for the odds ratio of two settings."
        )
    profile = checks.choice("method", str(method).lower(), ["profile", "wald"]) == "profile"
    if not isinstance(per := per or {}, Mapping):
        raise GlmkitError(f"'per' must be a dict such as {{\"dose\": 100}}, not {per!r}.")
    steps = np.ones(len(model.parameters))
    steps[model.parameters.positions(list(per))] = [checks.number("per", v) for v in per.values()]
    if not steps.all():
        raise GlmkitError("A step in 'per' cannot be zero.")
    ends = (best_ends if profile else wald_ends)(model, list(range(len(steps))), level)
    values = np.column_stack(
        [model.parameters.estimates * steps, np.sort(ends * steps[:, None], axis=1)]
    )
    table = OddsRatios(
        np.exp(values),
        list(model.parameters.names),
        ["OR", *percent_labels(checks.tail_areas(level))],
    )
    scaled = [f"{name} is per {step:g} units" for name, step in per.items()]
    table.event = "\n".join(line for line in (event_of(model.design), *scaled) if line)
    return table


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
    parameters = model.parameters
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
    return Doses(Vector(dose, labels), Vector(errors, labels), event_of(model.design))
