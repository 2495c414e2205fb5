"""Odds ratios, comparisons of two settings, and effective doses."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.families.links import LINKS
from glmkit.formulas.table import snapshot
from glmkit.inference.extractors import chosen_dispersion
from glmkit.inference.intervals import best_ends, coefficient_positions, wald_ends
from glmkit.inference.marginal_tests import require_finite
from glmkit.inference.prediction import warn_if_not_estimable
from glmkit.inference.tails import quantile, two_sided_p
from glmkit.logistic.trials import event_of, require_binomial
from glmkit.model.model import Model, as_model
from glmkit.printing.arrays import Matrix, Vector, frame_text
from glmkit.printing.numbers import format_numbers, percent_labels
from glmkit.printing.reports import Report, estimate_lines


class Effects(Matrix):
    """A matrix of effects that says, above its rows, which outcome they are on."""

    _metadata = ["event"]
    event = ""

    @property
    def _constructor(self) -> type[Effects]:
        return type(self)

    def _body(self) -> str:
        return frame_text(self)

    def __repr__(self) -> str:
        return f"{self.event}\n{self._body()}" if self.event else self._body()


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
    require_binomial(model, "odds_ratios()")
    if model.family.link != "logit":
        raise GlmkitError(
            f"Coefficients under the {model.family.link} link are not log odds ratios. "
            "Use the logit link, or compare(m, a, b) for the odds ratio of two settings."
        )
    profile = checks.choice("method", str(method).lower(), ["profile", "wald"]) == "profile"
    if not isinstance(per := per or {}, Mapping):
        raise GlmkitError(f"'per' must be a dict such as {{\"dose\": 100}}, not {per!r}.")
    steps = np.ones(len(model.names))
    steps[coefficient_positions(model, list(per))] = [checks.number("per", v) for v in per.values()]
    if not steps.all():
        raise GlmkitError("A step in 'per' cannot be zero.")
    ends = (best_ends if profile else wald_ends)(model, list(range(len(steps))), level)
    values = np.column_stack([model.reported() * steps, np.sort(ends * steps[:, None], axis=1)])
    table = OddsRatios(
        np.exp(values), model.names, ["OR", *percent_labels(checks.tail_areas(level))]
    )
    scaled = [f"{name} is per {step:g} units" for name, step in per.items()]
    table.event = "\n".join(line for line in (event_of(model.design), *scaled) if line)
    return table


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Report):
    measure: str
    estimate: float
    lower: float
    upper: float
    p_value: float
    level: float
    means: tuple[float, float]
    event: str

    def to_frame(self) -> pd.DataFrame:
        fields = ("estimate", "lower", "upper", "p_value")
        return pd.DataFrame({name: getattr(self, name) for name in fields}, index=[self.measure])

    def _text(self) -> str:
        a, b = (text.strip() for text in format_numbers(self.means, 4))
        lines = ["\n\tComparison of setting a with setting b (delta method)\n", self.event]
        lines += [f"fitted means: a = {a}, b = {b}"]
        lines += estimate_lines(
            self.measure, self.estimate, (self.lower, self.upper), self.level, self.p_value
        )
        return "\n".join(line for line in lines if line) + "\n"


def _setting(model: Model, given: Any, name: str) -> Block:
    data = snapshot(dict(given) if isinstance(given, pd.Series) else given, name)
    if len(data) != 1:
        raise GlmkitError(f"'{name}' must be one setting: one row, not {len(data)}.")
    block, _ = model.sample.recipe.new_block(data)
    if not len(block):
        raise GlmkitError(f"'{name}' has a missing value. Give a value for every predictor.")
    warn_if_not_estimable(model, block)
    return block


def _require_estimable(model: Model, gradient: Array) -> None:
    if separation := model.solution.separation:
        if separation.free.move(
            gradient[None] @ separation.problem.raw(np.eye(len(gradient)))
        ).any():
            require_finite(model, "This comparison")


@public
def compare(
    model: Model, a: Any, b: Any, measure: str = "odds ratio", level: float = 0.95
) -> Comparison:
    """Compare the fitted means of two settings, whatever the link and the interactions.

    Parameters
    ----------
    model : Model
    a, b : dict or one-row table
        A value for every predictor. The result is `a` against `b`.
    measure : {"odds ratio", "ratio", "difference"}
        For probabilities, the last two are the relative risk and the risk difference.
    level : float

    Returns
    -------
    Comparison
        With `estimate`, `lower`, `upper` and `p_value`, by the delta method: on the log scale
        for ratios, and with t quantiles where the dispersion is estimated.

    Examples
    --------
    >>> m = glm("cbind(Yes, No) ~ AZT + Race", family=binomial, data=datasets.load("azt"))
    >>> treated, untreated = ({"AZT": azt, "Race": "White"} for azt in ("Yes", "No"))
    >>> round(compare(m, treated, untreated, measure="ratio").estimate, 3)
    0.564
    """
    scales = {"odds ratio": "logit", "ratio": "log", "difference": "identity"}
    measure = checks.choice("measure", measure, list(scales))
    if measure == "odds ratio" and not as_model(model).family.models_proportion:
        raise GlmkitError(
            f'A {model.family.family} model has no odds. Use measure="ratio" or "difference".'
        )
    fit, link, scale = as_model(model).solution, model.family.link_function, LINKS[scales[measure]]
    blocks = _setting(model, a, "a"), _setting(model, b, "b")
    eta = np.concatenate([fit.predictor(block) for block in blocks])
    mu = link.mean(eta)
    own = link.name == scale.name  # then the contrast is linear, and exact in the tails
    values = eta if own else scale.predictor(mu)
    if not np.isfinite(values).all():
        raise GlmkitError(f"The fitted means, {mu[0]:g} and {mu[1]:g}, have no {measure}.")
    slopes = np.ones(2) if own else link.slope(eta) / scale.slope(values)
    gradient = np.hstack([block.matrix() for block in blocks]) @ (slopes * [1, -1])
    _require_estimable(model, gradient)
    dispersion, df = chosen_dispersion(model, None)
    change, error = (
        values[0] - values[1],
        np.sqrt(dispersion) * np.linalg.norm(gradient @ fit.raw_factor),
    )
    ends = change + error * np.append(0, quantile(checks.tail_areas(level), df))
    estimate, lower, upper = (ends if measure == "difference" else np.exp(ends)).tolist()
    p_value = float(two_sided_p(change / error, df))
    return Comparison(
        measure, estimate, lower, upper, p_value, level, (mu[0], mu[1]), event_of(model.design)
    )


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
    require_binomial(model, "dose_p()")
    columns = coefficient_positions(model, cf)
    require_finite(model, "dose_p()", columns)
    if len(set(columns)) != 2 or len(columns) != 2 or np.isnan(model.reported()[columns]).any():
        raise GlmkitError(
            f"'cf' must pick an intercept and a slope that are not aliased, not {cf!r}."
        )
    targets = np.array([checks.number("p", value, 0, 1) for value in np.atleast_1d(p).tolist()])
    intercept, slope = model.reported()[columns]
    dose = (model.family.link_function.predictor(targets) - intercept) / slope
    gradients = np.column_stack([np.ones(len(dose)), dose]) / slope
    errors = np.linalg.norm(gradients @ model.solution.raw_factor[columns], axis=1)
    labels = [f"p = {text}:" for text in format_numbers(targets)]
    return Doses(
        Vector(dose, labels),
        Vector(np.sqrt(model.dispersion()) * errors, labels),
        event_of(model.design),
    )
