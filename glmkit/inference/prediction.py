"""Predictions, with standard errors and intervals."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.diagnostics.contributions import Contributions
from glmkit.engine.block import Block, QuadraticForm
from glmkit.engine.fit import Fit
from glmkit.engine.passes import MemoryRows
from glmkit.formulas.table import is_lazy, snapshot
from glmkit.inference.extractors import chosen_dispersion
from glmkit.inference.tails import quantile
from glmkit.model.model import Model, as_model
from glmkit.model.partitions import on_new_partitions
from glmkit.model.recipe import PerRow, gathered, labelled, padded
from glmkit.model.sample import in_r_manner
from glmkit.printing.arrays import MOST_ENTRIES, DoubtfulVector
from glmkit.printing.layout import plain_vector
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.reports import Report


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Report):
    """Predictions with their standard errors."""

    fit: Any
    se_fit: Any
    residual_scale: float
    df: int | None = None
    errors_named: bool = True

    def __getitem__(self, name: str) -> Any:
        return getattr(self, str(name).replace(".", "_"))

    def __iter__(self) -> Any:
        raise TypeError("A prediction with standard errors has parts: use .fit and .se_fit.")

    def to_frame(self) -> pd.DataFrame:
        fit = self.fit.to_frame("fit") if self.fit.ndim == 1 else self.fit.copy()
        if self.se_fit.ndim == 1:
            fit = fit.assign(**{"se.fit": self.se_fit})
        else:
            fit = fit.assign(
                **{f"se.fit.{name}": self.se_fit[name] for name in self.se_fit.columns}
            )
        return fit if is_lazy(fit) else pd.DataFrame(fit)

    def _text(self) -> str:
        parts = {"fit": repr(self.fit), "se.fit": repr(self.se_fit)}
        if not self.errors_named and len(self.se_fit) <= MOST_ENTRIES:
            parts["se.fit"] = plain_vector(format_numbers(self.se_fit))
        parts |= {} if self.df is None else {"df": f"[1] {self.df}"}
        parts["residual.scale"] = f"[1] {format_number(self.residual_scale, na='NaN')}"
        return "\n".join(f"${name}\n{text}\n" for name, text in parts.items())


class Predictor:
    """Functions of a block of rows, on the link or the response scale."""

    def __init__(self, fit: Fit, on_response: bool, dispersion: float) -> None:
        self.fit, self.on_response, self.dispersion = fit, on_response, dispersion
        self.form = QuadraticForm(fit.problem.layout, fit.factor, fit.problem.centred)

    def errors(self, block: Block) -> Array:
        errors = np.sqrt(self.dispersion * self.form(block))
        link = self.fit.problem.family.link_function
        return (
            errors * np.abs(link.slope(self.fit.predictor(block))) if self.on_response else errors
        )

    def interval(self, multiple: float, future: bool, block: Block) -> Array:
        eta, family = self.fit.predictor(block), self.fit.problem.family
        variance = self.form(block) + (1 / block.prior if future else 0)
        margin = multiple * np.sqrt(self.dispersion * variance)
        ends = np.array([eta - margin, eta + margin])
        if not self.on_response:
            return np.column_stack([eta, *ends])
        if family.link not in ("identity", "log"):  # past an edge the inverse link turns back
            low, high = family.domain
            if family.link == "inverse" and np.isinf(low):
                low, high = np.where(eta > 0, 0.0, -np.inf), np.where(eta > 0, np.inf, -0.0)  # type: ignore[assignment]
            ends = np.where((low < eta) & (eta < high), np.clip(ends, low, high), np.nan)
        means = family.link_function.mean(ends)
        return np.column_stack(
            [family.link_function.mean(eta), means.min(axis=0), means.max(axis=0)]
        )


def warn_if_not_estimable(model: Model, block: Block) -> Array:
    """With aliased columns, a prediction is arbitrary unless its row obeys the same aliasing."""
    aliasing = model.solution.problem.aliasing
    if aliasing is None or not len(block):
        return np.zeros(len(block), dtype=bool)
    if (doubtful := MemoryRows(block).gather(aliasing.move_rows)).any():
        warn(
            'prediction from rank-deficient fit; attr(*, "non-estim") has doubtful cases: the '
            "data did not fix the prediction for some rows of newdata"
        )
    return doubtful


class _Target:
    """The rows to predict for: the model's own, new ones in memory, or new ones in partitions."""

    def __init__(self, model: Model, newdata: Any) -> None:
        self.model, self.data, self.doubtful = model, newdata, []
        if newdata is not None and not is_lazy(newdata):
            self.data = snapshot(newdata, "newdata")
            self.block, self.complete = model.sample.recipe.new_block(self.data)
            doubtful = warn_if_not_estimable(model, self.block)
            if doubtful.any():
                places = np.flatnonzero(padded(1.0 * doubtful, self.complete) == 1)
                self.doubtful = (places + 1).tolist()

    def marked(self, values: Any) -> Any:
        """The values, with the rows that the data did not fix listed below them."""
        if not self.doubtful or values.ndim > 1:
            return values
        marked = DoubtfulVector(values)
        marked.attrs["non-estim"] = self.doubtful
        return marked

    def __call__(self, per_row: PerRow, columns: Sequence[str] | None = None) -> Any:
        if self.data is None:
            return self.model.per_row(per_row, columns)
        if is_lazy(self.data):
            return on_new_partitions(self.model.sample.recipe, per_row, columns, self.data)
        values = padded(gathered(self.block, per_row, columns), self.complete)
        return in_r_manner(labelled(values, self.data.index, columns))


def _check_interval(model: Model, interval: str | None, kind: str, newdata: Any) -> str:
    chosen = checks.choice("interval", interval or "none", ["none", "confidence", "prediction"])
    if chosen != "none" and kind == "terms":
        raise GlmkitError('Intervals are for type="link" or "response". For terms use se_fit=True.')
    if chosen == "prediction" and not model.is_linear:
        raise GlmkitError(
            'interval="prediction" is for lm(). For the mean use "confidence"; for new '
            "responses, simulate()."
        )
    if chosen == "prediction" and newdata is None:
        warn("predictions on current data refer to _future_ responses at the same settings")
    if chosen == "prediction" and "(weights)" in model.spec.extras:
        warn(
            "assuming prediction variance inversely proportional to weights used for fitting"
            if newdata is None
            else "Assuming constant prediction variance even though model fit is weighted"
        )
    return chosen


def _through_link(model: Model, kind: str) -> bool:
    """Whether R's standard errors take on the fit's labels, by way of the link's slope."""
    return kind == "response" and model.family.link != "identity"


def _r_names_errors(model: Model, errors: Any, kind: str, own_rows: bool) -> bool:
    """R prints standard errors without row labels in a few cases. Ours always have them."""
    if not isinstance(errors, pd.Series) or _through_link(model, kind):
        return True
    if model.is_linear and own_rows and "(weights)" not in model.spec.extras:
        return False
    return len(errors) > 1 and model.rank > 1


@public
def predict(
    model: Model,
    newdata: Any = None,
    type: str | None = None,
    se_fit: bool = False,
    dispersion: float | None = None,
    interval: str | None = None,
    level: float = 0.95,
) -> Any:
    """Predict for new rows, or for the model's own.

    Parameters
    ----------
    model : Model
    newdata : table, optional
        It needs every column that the model's terms and offsets use. An incomplete row gives NA.
    type : {"link", "response", "terms"}
        The linear predictor (the default), the mean, or each term's centred share.
    se_fit : bool
        Whether to give standard errors too.
    dispersion : float, optional
        In place of the model's own.
    interval : {"confidence", "prediction"}, optional
        A confidence interval is built on the link scale. "prediction" is for `lm`.
    level : float

    Returns
    -------
    Series, DataFrame or Prediction
        Labelled as the rows are. An interval has columns `fit`, `lwr` and `upr`. With `se_fit`,
        the result has `fit`, `se_fit` and `residual_scale`.

    Examples
    --------
    >>> m = glm("TD ~ Temp", family=binomial, data=datasets.load("challenger"))
    >>> round(predict(m, {"Temp": [31, 70]}, type="response", interval="confidence"), 3)
       fit   lwr  upr
    0 1.00 0.482 1.00
    1 0.23 0.085 0.49
    """
    kind = checks.choice("type", type or "link", ["link", "response", "terms"])
    band, fit = _check_interval(as_model(model), interval, kind, newdata), model.solution
    rows = _Target(model, newdata)
    plain = fit.mean if kind == "response" else fit.predictor
    if kind != "terms" and band == "none" and not se_fit:
        return rows.marked(rows(plain))
    scale, df = chosen_dispersion(model, dispersion)
    if kind == "terms":
        shares = Contributions(model)
        values = shares.with_constant(rows(shares.values, shares.labels))
        errors = (
            rows(lambda block: np.sqrt(scale) * shares.errors(block), shares.labels)
            if se_fit
            else None
        )
    else:
        predictor = Predictor(fit, kind == "response", scale)
        ends = partial(
            predictor.interval,
            float(quantile(checks.tail_areas(level)[1], df)),
            band == "prediction",
        )
        values = rows.marked(rows(plain)) if band == "none" else rows(ends, ["fit", "lwr", "upr"])
        errors = rows(predictor.errors) if se_fit else None
        errors = rows.marked(errors) if se_fit and _through_link(model, kind) else errors
    if not se_fit:
        return values
    named = _r_names_errors(model, errors, kind, newdata is None)
    return Prediction(
        values, errors, scale**0.5, model.df_residual if model.is_linear else None, named
    )
