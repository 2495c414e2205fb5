"""Predictions, with standard errors and intervals."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import generic, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Covariance, Data, ForEachRow
from glmkit.data.partitions import on_new_partitions
from glmkit.data.results import PerRow, RowResult, gathered, in_r_manner, labelled, padded
from glmkit.data.source import Source
from glmkit.formulas.libraries import is_lazy
from glmkit.formulas.table import DataTable
from glmkit.generics.effects.bands import INTERVAL_COLUMNS, Bands, where_fixed
from glmkit.generics.effects.contributions import contributions_of
from glmkit.generics.wald.chosen import chosen_root
from glmkit.model.capabilities import OnePredictor, Predicts, PredictsResponses
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model, refusal, require
from glmkit.printing.arrays import MOST_ENTRIES, DoubtfulVector, Matrix, Vector
from glmkit.printing.grid import plain_vector
from glmkit.printing.numbers import format_number, format_numbers
from glmkit.printing.reports import Report
from glmkit.rbase.arguments import numeric
from glmkit.rbase.tails import quantile


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(Report):
    """Predictions with their standard errors."""

    fit: Any
    se_fit: Any
    residual_scale: float | None
    df: int | None = None
    _errors_named: bool = True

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

    def as_columns(self) -> pd.DataFrame:
        further = {"df": self.df, "residual.scale": self.residual_scale}
        return self.to_frame().assign(**{k: v for k, v in further.items() if v is not None})

    def _text(self) -> str:
        parts = {"fit": repr(self.fit), "se.fit": repr(self.se_fit)}
        if not self._errors_named and len(self.se_fit) <= MOST_ENTRIES:
            parts["se.fit"] = plain_vector(format_numbers(self.se_fit))
        parts |= {} if self.df is None else {"df": f"[1] {self.df}"}
        if self.residual_scale is not None:
            parts["residual.scale"] = f"[1] {format_number(self.residual_scale, na='NaN')}"
        return "\n".join(f"${name}\n{text}\n" for name, text in parts.items())


class Target:
    """The rows to predict for: the model's own, new ones in memory, or new ones in partitions."""

    def __init__(self, model: FromFormula, newdata: Any) -> None:
        self.model, self.data = model, newdata
        self.doubtful: list[int] = []  # positions, from 1, of the rows that the data do not fix
        if newdata is None or is_lazy(newdata):
            return
        self.data = DataTable.of(newdata, "newdata")
        self.block, self.complete = model.rows.info.new_block(self.data)
        if model.unfixed_rows:
            arbitrary = gathered(self.block, model.unfixed_rows, None)
            self.doubtful = (np.flatnonzero(padded(arbitrary, self.complete) == 1) + 1).tolist()
        if self.doubtful:
            warn(
                'prediction from rank-deficient fit; attr(*, "non-estim") has doubtful cases: the '
                "data did not fix the prediction for some rows of newdata"
            )

    def weigh(self, weights: Any, variances: Any, dispersion: float) -> None:
        """Give new rows their weights, which are the dispersion over their variances."""
        if not isinstance(self.data, DataTable):
            raise GlmkitError("'weights' and 'pred_var' are for newdata in memory.")
        name, given = ("weights", weights) if variances is None else ("pred_var", variances)
        if isinstance(given, str):
            source = Source.of(f"~ I({given.strip().removeprefix('~')})", self.data)
            given = source.scope().variable(source.formula.right)
        values = numeric(given, name)
        if len(values) not in (1, len(self.data)) or (values < 0).any():
            raise GlmkitError(
                f"'{name}' needs a value of 0 or more for each of the {len(self.data)} new rows."
            )
        values = np.broadcast_to(
            values if variances is None else dispersion / values, len(self.data)
        )
        self.block = replace(
            self.block, weights=values if self.complete is None else values[self.complete]
        )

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
        if is_lazy(self.data):  # no warning could reach the user, so an arbitrary value is NaN
            fixed_only = partial(where_fixed, self.model.unfixed_rows, per_row)
            result = RowResult(fixed_only, columns)
            return on_new_partitions(self.model.rows.info, result, self.data)
        values = padded(gathered(self.block, per_row, columns), self.complete)
        return in_r_manner(labelled(values, self.data.frame.index, columns))


M = TypeVar("M", bound=FromFormula)


def admitting(model: M, new_levels: str) -> M:
    """The model as it meets a level that the fit did not see: with an error, or as a gap."""
    if checks.choice("new_levels", new_levels, ["error", "NA"]) == "error":
        return model
    return replace(
        model, rows=model.rows.with_info(replace(model.rows.info, unseen_is_missing=True))
    )


def _interval_kind(
    model: Predicts, interval: str | None, kind: str, newdata: Any, weighted: bool
) -> str:
    chosen = checks.choice("interval", interval or "none", ["none", "confidence", "prediction"])
    if chosen != "none" and kind == "terms":
        raise GlmkitError('Intervals are for type="link" or "response". For terms use se_fit=True.')
    if chosen != "prediction":
        return chosen
    if not isinstance(model, PredictsResponses):
        error = refusal(model, PredictsResponses.supplies, 'interval="prediction"')
        raise GlmkitError(f'{error} For the mean use "confidence"; for new responses, simulate().')
    if newdata is None:
        warn("predictions on current data refer to _future_ responses at the same settings")
    if model.rows.info.has_weights and not weighted:
        warn(
            "assuming prediction variance inversely proportional to weights used for fitting"
            if newdata is None
            else "Assuming constant prediction variance even though model fit is weighted. Give "
            "the new rows' weights as weights="
        )
    return chosen


def _as_r_prints(model: Predicts, found: Prediction, own_rows: bool, has_link: bool) -> Prediction:
    """R's standard errors keep their labels only where its arithmetic happens to carry them."""
    errors = found.se_fit
    if not (isinstance(model, OnePredictor) and model.conventions.prints_scale):
        return replace(found, residual_scale=None)
    named = has_link or not isinstance(errors, pd.Series) or min(len(errors), model.rank) > 1
    if not isinstance(model, PredictsResponses):
        return replace(found, _errors_named=named)
    is_plain = own_rows and not model.rows.info.has_weights and isinstance(errors, pd.Series)
    return replace(found, df=model.df_residual, _errors_named=named and not is_plain)


def _spread(
    model: Predicts, dispersion: float | None, vcov: Any
) -> tuple[Array | None, float, float]:
    """The root of any covariance that was chosen, the dispersion, and the degrees of freedom."""
    if dispersion is not None and vcov is not None:
        raise GlmkitError("Give either dispersion or vcov, not both.")
    root = None if vcov is None else chosen_root(model, vcov)
    if dispersion is None:
        scale = model.dispersion() if isinstance(model, OnePredictor) else 1.0
        return root, scale, model.wald_df
    factor = require(model, OnePredictor, "A given dispersion").predictor.raw_factor
    scale = checks.number("dispersion", dispersion, 0)
    return np.sqrt(scale) * factor, scale, np.inf


def _fit_or_interval(model: Predicts, target: Target, bands: Bands, multiple: float | None) -> Any:
    quantity = bands.quantity
    if multiple is None:
        return target.marked(model.by_outcome(target, quantity.values, quantity.levels))
    if len(quantity.levels) > 1:
        raise GlmkitError(
            "An interval has columns of its own, so it is for one outcome. For several give "
            "se_fit=True, or use Effect()."
        )
    return target(partial(bands.interval, multiple), INTERVAL_COLUMNS)


def _of_terms(
    model: Predicts, target: Target, scale: float, se_fit: bool, wanted: Any, vcov: Any
) -> tuple[Any, Any]:
    if vcov is not None:
        raise GlmkitError('vcov is for type="link" or "response".')
    shares = contributions_of(require(model, OnePredictor, 'type="terms"'))
    shown = list(shares.labels)
    if wanted is not None:
        shown = [checks.choice("terms", x, shown) for x in checks.one_or_more(wanted)]
    values = shares.with_constant(target(shares.values, shares.labels)[shown])
    return values, target(partial(shares.errors, scale), shares.labels)[shown] if se_fit else None


@generic
def predict(
    model: Model,
    newdata: Data | None = None,
    type: str | None = None,
    se_fit: bool = False,
    dispersion: float | None = None,
    interval: str | None = None,
    level: float = 0.95,
    terms: str | Sequence[str] | None = None,
    weights: ForEachRow | None = None,
    pred_var: Any = None,
    vcov: Covariance | None = None,
    at: Any = None,
    new_levels: str = "error",
) -> Vector | Matrix | Prediction:
    """Predict for new rows, or for the model's own.

    Parameters
    ----------
    model : Model
    newdata : table, optional
        It needs every column that the model's terms and offsets use. An incomplete row gives NA.
    type : str, optional
        The first in each list is the default.

        - One linear predictor: "link", "response" or "terms"; for a `gam` also "lpmatrix".
        - `multinom` and `polr`: "class" or "probs".
        - `zeroinfl` and `hurdle`: "response", "prob", "count" or "zero".
        - `betareg`: "response", "link", "precision", "variance" or "quantile".
        - `glmmTMB`: "link", "response", "conditional", "zprob", "zlink" or "disp".
    se_fit : bool
        Whether to give standard errors too.
    dispersion : float, optional
        In place of the model's own.
    interval : {"confidence", "prediction"}, optional
        A confidence interval is built on the link scale. "prediction" is for `lm`.
    level : float
    terms : str or list of str, optional
        Those to show, with ``type="terms"``.
    weights, pred_var : str, number, list or array, optional
        For a prediction interval: each new response's weight, or its variance.
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.
    new_levels : {"error", "NA"}
        What a row gets whose level the fit did not see. For groups see `allow_new_levels`.

    Other Parameters
    ----------------
    at : number or list, optional
        The counts of a two-part model's "prob", or the probabilities of a beta's "quantile".
    exclude : str or list of str, optional
        For a `gam`: terms that count as zero, as do those that are not among `terms`.
    re_form : str or NaN, optional
        For a mixed model: the random terms to use. NaN is none, and the default is all.
    allow_new_levels : bool
        For a mixed model: whether a group that the fit did not see gets an effect of zero.
    marginal : bool
        For a mixed model: whether to average over the random effects of the whole population.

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
    model = admitting(require(model, Predicts, "predict()"), new_levels)
    types = [*model.types, "terms"] if isinstance(model, OnePredictor) else model.types
    kind = checks.choice("type", type or types[0], types)
    weighted = weights is not None or pred_var is not None
    band = _interval_kind(model, interval, kind, newdata, weighted)
    if weighted and band != "prediction":
        raise GlmkitError("'weights' and 'pred_var' are for interval=\"prediction\".")
    if terms is not None and kind != "terms":
        raise GlmkitError("'terms' chooses among the columns of type=\"terms\".")
    target = Target(model, newdata)
    quantity = model.quantity(kind) if at is None else model.quantity_at(kind, at)
    if kind != "terms" and band == "none" and not se_fit:
        return target.marked(model.by_outcome(target, quantity.values, quantity.levels))

    root, scale, df = _spread(model, dispersion, vcov)
    if kind == "terms":
        values, errors = _of_terms(model, target, scale, se_fit, terms, vcov)
    else:
        bands = replace(Bands.of(model, quantity, root), future=scale * (band == "prediction"))
        if weighted:
            target.weigh(weights, pred_var, scale)
        multiple = None if band == "none" else float(quantile(checks.tail_areas(level)[1], df))
        values = _fit_or_interval(model, target, bands, multiple)
        errors = model.by_outcome(target, bands.errors, quantity.levels) if se_fit else None
    if not se_fit:
        return values
    has_link = quantity.band_link.name != "identity"
    found = Prediction(values, target.marked(errors) if has_link else errors, scale**0.5)
    return _as_r_prints(model, found, newdata is None, has_link)


predict_quantity = inspect.unwrap(predict)  # for a kind's own method to fall back on
