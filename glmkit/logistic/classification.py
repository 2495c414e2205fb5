"""Fitted probabilities as a classifier: the table at one cutoff, and the ROC curve over all."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Data
from glmkit.formulas.libraries import as_frame
from glmkit.formulas.syntax import Call, Name, Number
from glmkit.formulas.terms import Formula, as_formula
from glmkit.formulas.values import to_pandas
from glmkit.logistic.trials import Tally, tally
from glmkit.model.capabilities import OnePredictor
from glmkit.model.model import Model, require
from glmkit.printing.arrays import Matrix, frame_text
from glmkit.printing.grid import named_vector
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report, estimate_lines
from glmkit.rbase.tails import quantile, two_sided_p
from glmkit.tables.variables import sides_of

_RATES = ("accuracy", "sensitivity", "specificity", "false_positive_rate", "false_negative_rate")


@dataclass(frozen=True, repr=False, eq=False)
class Classification(Report):
    table: Matrix
    cutoff: float
    accuracy: float
    sensitivity: float
    specificity: float
    false_positive_rate: float
    false_negative_rate: float
    event: str
    _note: str

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([{name: getattr(self, name) for name in ("cutoff", *_RATES)}])

    def _text(self) -> str:
        names = ["accuracy", "sensitivity", "specificity", "false pos.", "false neg."]
        rates = format_numbers([getattr(self, name) for name in _RATES], fewer_digits(3))
        heading = (
            f"Classification table: positive when p > {format_number(self.cutoff, fewer_digits(3))}"
        )
        lines = [heading, *([self.event] if self.event else []), "", frame_text(self.table), ""]
        return "\n".join([*lines, named_vector(names, rates), self._note]).rstrip("\n")


def _cheapest(trials: Tally, costs: Any) -> int:
    if np.shape(costs) != (2,):
        raise GlmkitError(f"'costs' must be [false positive, false negative], not {costs!r}.")
    false_positive, false_negative = (
        checks.number("costs", cost, 0, closed=True) for cost in costs
    )
    missed, rejected = trials.below()
    return int(np.argmin(false_positive * (rejected[-1] - rejected) + false_negative * missed))


@public
def classification_table(
    model: Any, cutoff: Any = 0.5, costs: Any = None, newdata: Data | None = None, p: Any = None
) -> Classification:
    """Cross predicted with observed outcomes. A probability above the cutoff is positive.

    Parameters
    ----------
    model : Model
    cutoff : float or "best"
        "best" makes the fewest errors; of equally good cutoffs it takes the lowest.
    costs : pair of float, optional
        For "best": the costs of a false positive and of a false negative.
    newdata : table, optional
        Other rows on which to judge a model.
    p : array, optional
        Probabilities, with outcomes in place of the model. They may also come second.

    Returns
    -------
    Classification
        With `table`, `cutoff`, `accuracy`, `sensitivity`, `specificity`, `false_positive_rate`
        and `false_negative_rate`.

    Examples
    --------
    >>> m = glm("y ~ color + width", family=binomial, data=datasets.load("crabs"))
    >>> classification_table(m).table
                       observed positive observed negative
    predicted positive                96                31
    predicted negative                15                31
    """
    if p is None and not isinstance(model, Model) and np.ndim(cutoff):  # (y, p) or (y, p, cutoff)
        is_cutoff = costs is not None and not np.ndim(costs)
        p, cutoff, costs = (cutoff, costs, newdata) if is_cutoff else (cutoff, 0.5, costs)
        newdata = None if is_cutoff else newdata
    elif p is None and not isinstance(model, Model):  # (y, p, cutoff=): p took the next free place
        p, costs, newdata = (costs, None, None) if newdata is None else (newdata, costs, None)
    trials = tally(model, p, "classification_table()", newdata)
    if isinstance(cutoff, str):
        checks.choice("cutoff", cutoff, ["best"])
        place = _cheapest(trials, (1, 1) if costs is None else costs)
        cutoff = float(trials.cutoffs()[place])
    elif costs is not None:
        raise GlmkitError('costs only matter when the cutoff is chosen. Add cutoff="best".')
    else:
        cutoff = checks.number("cutoff", cutoff, 0, 1, closed=True)
        place = int(np.searchsorted(trials.scores, cutoff, "right"))
    missed, rejected = trials.below()
    negatives = np.array([missed[place], rejected[place]])
    totals = np.array([missed[-1], rejected[-1]])
    counts = np.array([totals - negatives, negatives])
    (sensitivity, false_positives), (false_negatives, specificity) = (counts / totals).tolist()
    sides = ("positive", "negative")
    table = Matrix(
        counts.astype(np.int64), *([f"{w} {s}" for s in sides] for w in ("predicted", "observed"))
    )
    rates = (
        float(np.trace(counts) / totals.sum()),
        sensitivity,
        specificity,
        false_positives,
        false_negatives,
    )
    return Classification(table, cutoff, *rates, trials.event, trials.groups_note)


class BestCutoff(NamedTuple):
    cutoff: float
    sensitivity: float
    specificity: float


@dataclass(frozen=True, repr=False, eq=False)
class Roc(Report):
    auc: float
    se: float
    conf_int: tuple[float, float]
    p_value: float
    curve: Matrix
    best: BestCutoff
    level: float
    cases: int
    controls: int
    event: str
    _trials: Tally

    @property
    def thresholds(self) -> Array:
        return self.curve["cutoff"].to_numpy(copy=True)

    @property
    def sensitivities(self) -> Array:
        return self.curve["sensitivity"].to_numpy(copy=True)

    @property
    def specificities(self) -> Array:
        return self.curve["specificity"].to_numpy(copy=True)

    def to_frame(self) -> pd.DataFrame:
        return self.curve.to_frame()

    def _text(self) -> str:
        se, cutoff, sensitivity, specificity = (
            format_number(x, fewer_digits(3)) for x in (self.se, *self.best)
        )
        lines = [
            "\n\tROC curve\n",
            self.event,
            f"data:  {self.cases} positives, {self.controls} negatives",
        ]
        lines += estimate_lines(
            "area under the curve", self.auc, self.conf_int, self.level, self.p_value
        )
        lines.append(f"standard error (DeLong) = {se}; the p-value tests an area of 0.5")
        lines.append(
            f"best cutoff (Youden) = {cutoff}: sensitivity {sensitivity}, specificity {specificity}"
        )
        return "\n".join(line for line in [*lines, *self._trials.interval_notes] if line) + "\n"


def _delong(trials: Tally) -> tuple[float, float]:
    """The area and its standard error, from the share of opposites that each trial beats."""
    missed, rejected = trials.below()

    def variance(counts: Array, shares: Array, mean: float) -> float:
        return counts @ (shares - mean) ** 2 / (counts.sum() * (counts.sum() - 1))

    beaten = (rejected[:-1] + trials.failures / 2) / rejected[-1]
    beating = 1 - (missed[:-1] + trials.successes / 2) / missed[-1]
    area = float(trials.successes @ beaten / missed[-1])
    return area, float(
        np.sqrt(variance(trials.successes, beaten, area) + variance(trials.failures, beating, area))
    )


def _columns_of(text: str, data: Any) -> tuple[Any, Any]:
    """The two sides of "y ~ p", where p may be fitted(m) or predict(m) of the caller's model."""
    formula = as_formula(text)
    match formula.right:
        case Call("fitted" | "predict" as function, (Name(name),)) if formula.response:
            model = require(Caller().find(name), OnePredictor, f"{function}({name})")
            (_, y), *_ = sides_of(Formula(formula.response, Number(1)), data, None)[0]
            labels = None if data is None else as_frame(data).index
            scores = model.per_row(
                model.predictor.mean if function == "fitted" else model.predictor.eta
            )
            return to_pandas(y) if labels is None else pd.Series(to_pandas(y), labels), scores
    left, right = sides_of(formula, data, None)
    if len(left) != 1 or len(right) != 1:
        raise GlmkitError('The formula must be "outcome ~ score". For several scores fit a glm().')
    return to_pandas(left[0][1]), to_pandas(right[0][1])


@public
def roc(
    y: Any,
    p: Any = None,
    level: float = 0.95,
    newdata: Data | None = None,
    data: Data | None = None,
) -> Roc:
    """The ROC curve and the area under it. A higher score always points to a positive.

    Parameters
    ----------
    y : Model or vector
        A binomial model, or the outcomes.
    p : vector, optional
        Any score, if `y` is not a model.
    level : float
    newdata : table, optional
        Other rows on which to judge a model.
    data : table, optional
        For a formula, ``"y ~ p"``, in place of `y`.

    Returns
    -------
    Roc
        With `auc`, DeLong's `se`, `conf_int` and `p_value`, the `curve`, and Youden's `best`
        point. Cutoffs lie midway between scores, as in pROC.

    Examples
    --------
    >>> m = glm("y ~ color + width", family=binomial, data=datasets.load("crabs"))
    >>> round(roc(m).auc, 4)
    0.7714
    """
    if isinstance(y, str):
        y, p = _columns_of(y, p if data is None else data)
    trials = tally(y, p, "roc()", newdata)
    trials.require_both("roc()")
    area, error = _delong(trials)
    missed, rejected = trials.below()
    lower, upper = np.clip(area + error * quantile(checks.tail_areas(level)), 0, 1).tolist()
    columns = {"cutoff": trials.cutoffs(), "sensitivity": 1 - missed / missed[-1]}
    curve = Matrix(
        columns | {"specificity": rejected / rejected[-1]}, pd.RangeIndex(1, len(missed) + 1)
    )
    best = BestCutoff(
        *curve.iloc[np.argmax(rejected * missed[-1] - missed * rejected[-1])].tolist()
    )
    p_value = float(two_sided_p(np.divide(area - 0.5, error)))
    sizes = (int(missed[-1]), int(rejected[-1]))
    return Roc(
        area, error, (lower, upper), p_value, curve, best, level, *sizes, trials.event, trials
    )
