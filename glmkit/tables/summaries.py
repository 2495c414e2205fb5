"""R's summary() of a column, a data frame and a table; and its quantile()."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of, public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.columns import as_value
from glmkit.formulas.values import Dates, Factor, Logical, as_factor, is_missing, numbers
from glmkit.generics.summary import summary
from glmkit.model.call import ModelCall
from glmkit.printing import grid
from glmkit.printing.arrays import Vector, is_data_frame
from glmkit.printing.labelled import LabelledArray, OneWayTable, TwoWay
from glmkit.printing.numbers import UNDEFINED, format_number, format_numbers, zapsmall
from glmkit.printing.options import fewer_digits, settings
from glmkit.printing.reports import Report
from glmkit.rbase.arguments import numeric
from glmkit.rbase.tails import chi_squared_p
from glmkit.tables.accepted import as_counts, is_table, under_independence
from glmkit.tables.margins import as_data_frame

_SIX = ("Min.", "1st Qu.", "Median", "Mean", "3rd Qu.", "Max.")
_GAPS = "NA's"
_SETTLING_DIGITS = 8  # rounding to these first settles ties in the digits shown
_LEVELS_ALONE, _LEVELS_IN_A_FRAME = 100, 7
# Hyndman and Fan's (1996) nine types, under NumPy's names.
_QUANTILE_TYPES = (
    *("inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf"),
    *("hazen", "weibull", "linear", "median_unbiased", "normal_unbiased"),
)


def _quantiles(x: Array, probs: Array, kind: int = 7) -> Array:
    if not len(x):
        return probs * np.nan
    method: Any = _QUANTILE_TYPES[kind - 1]
    # Interpolating towards an infinite value would give NaN.
    largest = np.finfo(float).max / 4
    found = np.quantile(np.clip(x, -largest, largest), probs, method=method)
    reach = np.abs(x[np.isfinite(x)]).max(initial=0)
    return np.where(np.abs(found) > reach * (1 + 1e-9), np.copysign(np.inf, found), found)


@public
def quantile(
    x: Any, probs: Any = (0, 0.25, 0.5, 0.75, 1), na_rm: bool = False, type: int = 7
) -> Vector:
    """Sample quantiles.

    Parameters
    ----------
    x : list, array or Series
    probs : number or list
    na_rm : bool
        Whether to drop gaps, which are otherwise refused.
    type : int
        One of Hyndman and Fan's (1996) nine definitions.

    Examples
    --------
    >>> quantile([1, 2, 4, 8], [0.5, 0.9])
    50% 90%
    3.0 6.8
    """
    values, wanted = numeric(x, "x"), numeric(probs, "probs")
    if not ((wanted >= 0) & (wanted <= 1)).all():
        raise GlmkitError(f"'probs' outside [0,1]: {probs!r}.")
    if np.isnan(values).any() and not na_rm:
        raise GlmkitError(
            "missing values and NaN's not allowed if 'na.rm' is FALSE. Add na_rm=True."
        )
    kind = checks.whole("type", checks.number("type", type, 1, len(_QUANTILE_TYPES), closed=True))
    labels = [
        np.format_float_positional(100 * p, 7, fractional=False, trim="-") + "%" for p in wanted
    ]
    return Vector(_quantiles(values[~np.isnan(values)], wanted, kind), labels)


class ColumnSummary(Vector):
    """A column's summary, which is rounded only in print."""

    def texts(self) -> list[str]:
        if self.dtype.kind != "f":
            return [str(item) for item in self]
        six = self.to_numpy()[: len(_SIX)]
        finite = np.isfinite(six)
        settled = six.copy()
        settled[finite] = zapsmall(six[finite].tolist(), _SETTLING_DIGITS)
        texts = format_numbers(settled, self.attrs.get("digits") or fewer_digits(3))
        return texts + [f"{count:.0f}" for count in self.iloc[len(_SIX) :]]

    def __repr__(self) -> str:
        are_dates = self.dtype.kind != "f" and "Median" in self.index and "Min." in self.index
        texts = [f'"{text}"' if are_dates else text for text in self.texts()]
        return grid.named_vector(list(self.index), texts) if len(self) else "integer(0)"


def _level_counts(factor: Factor, most: int) -> dict[str, Any]:
    """The commonest levels, if there are too many to list."""
    counts = factor.counts()
    if len(counts) <= most:
        return dict(zip(factor.levels, counts.tolist(), strict=True))
    order = np.argsort(-counts, kind="stable")
    listed = {factor.levels[j]: int(counts[j]) for j in order[: most - 1]}
    return listed | {"(Other)": int(counts[order[most - 1 :]].sum())}


def _six_numbers(value: Array) -> dict[str, Any]:
    known = numbers(value)[~is_missing(value)]
    quartiles = _quantiles(known, np.linspace(0, 1, 5))
    six = np.insert(quartiles, _SIX.index("Mean"), known.mean() if len(known) else UNDEFINED)
    shown = map(str, np.floor(six).view(Dates).as_datetimes()) if isinstance(value, Dates) else six
    return dict(zip(_SIX, shown, strict=True))


def _of_column(column: Any, name: str, most: int, digits: int | None) -> ColumnSummary:
    if getattr(getattr(column, "dtype", None), "kind", "") in ("M", "m") and _has_times(
        pd.Series(column)
    ):
        return _of_times(pd.Series(column))
    value = as_value(column, name)
    gaps = int(is_missing(value).sum())
    if isinstance(value, Factor) and value.text:
        return ColumnSummary({"Length": len(value), "Class": "character", "Mode": "character"})
    if isinstance(value, Factor):
        entries = _level_counts(value, most - bool(gaps))
    elif isinstance(value, Logical):
        counts = _level_counts(as_factor(value), most)
        entries = {"Mode": "logical"} | {level: count for level, count in counts.items() if count}
    else:
        entries = _six_numbers(value if isinstance(value, np.ndarray) else numbers(value))
    result = ColumnSummary(entries | ({_GAPS: gaps} if gaps else {}))
    result.attrs["digits"] = digits
    return result


def _has_times(column: pd.Series) -> bool:
    return column.dtype.kind == "m" or bool(
        (column.dropna() != column.dropna().dt.normalize()).any()
    )


def _of_times(column: pd.Series) -> ColumnSummary:
    described = column.describe()[["min", "25%", "50%", "mean", "75%", "max"]]
    entries: dict[str, Any] = {k: str(v.floor("s")) for k, v in zip(_SIX, described, strict=True)}
    return ColumnSummary(entries | ({_GAPS: int(column.isna().sum())} if column.hasnans else {}))


class FrameSummary(Report):
    """The summaries of a data frame's columns, side by side. ``s["x"]`` is one of them."""

    def __init__(self, columns: list[tuple[str, ColumnSummary]]) -> None:
        self._columns = columns

    def __getitem__(self, name: str) -> ColumnSummary:
        return dict(self._columns)[name]

    def to_frame(self) -> pd.DataFrame:
        rows = [(name, *entry) for name, column in self._columns for entry in column.items()]
        return pd.DataFrame(rows, columns=["variable", "statistic", "value"])

    def _text(self) -> str:
        height = max((len(column) for _, column in self._columns), default=0)
        headings, cells = [], []
        for name, column in self._columns:
            texts, are_counts = column.texts(), column.dtype.kind == "i"
            stub = max(map(grid.text_width, column.index), default=0)
            width = max(map(len, texts), default=0)
            entries = [
                f"{grid.pad(label, stub, False)}:{grid.pad(text, width, are_counts)}  "
                for label, text in zip(column.index, texts, strict=True)
            ]
            headings.append(" " * math.floor(stub - grid.text_width(name) / 2) + name)
            cells.append(entries + [""] * (height - len(entries)))
        return grid.matrix([""] * height, headings, cells, right=False)


@dataclass(frozen=True, repr=False, eq=False)
class TableSummary(Report):
    """A table's size, and Pearson's test that all its factors are independent."""

    n_cases: float
    n_vars: int
    call: ModelCall | None
    statistic: float | None = None
    parameter: int | None = None
    p_value: float | None = None
    approx_ok: bool = True

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([{k: v for k, v in vars(self).items() if k != "call"}])

    def _text(self) -> str:
        lines = [f"Call: {self.call}"] if self.call else []
        lines.append(f"Number of cases in table: {format_number(self.n_cases)} ")
        lines.append(f"Number of factors: {self.n_vars} ")
        if self.statistic is None or self.p_value is None:
            return "\n".join(lines)
        statistic = format_number(
            zapsmall([self.statistic], max(1, settings.digits - 3))[0], na="NaN"
        )
        p_value = format_number(self.p_value, max(1, settings.digits - 3))
        lines.append("Test for independence of all factors:")
        lines.append(f"\tChisq = {statistic}, df = {self.parameter}, p-value = {p_value}")
        doubt = [] if self.approx_ok else ["\tChi-squared approximation may be incorrect"]
        return "\n".join(lines + doubt)


def _of_table(x: Any) -> TableSummary:
    counts, call = as_counts(x).values, vars(x).get("_call")
    if counts.ndim == 1:
        return TableSummary(counts.sum().item(), 1, call=None)  # R names no call for one factor
    expected = under_independence(counts)
    statistic = float(np.sum((counts - expected) ** 2 / expected))
    df = counts.size - 1 - sum(size - 1 for size in counts.shape)
    p_value = float(chi_squared_p(statistic, df))
    is_large = bool((expected >= 5).all())
    return TableSummary(counts.sum().item(), counts.ndim, call, statistic, df, p_value, is_large)


@method_of(
    summary,
    pd.DataFrame,
    pd.Series,
    pd.Index,
    pd.Categorical,
    LabelledArray,
    np.ndarray,
    list,
    tuple,
    range,
)
def _of_data(model: Any, maxsum: int | None = None, digits: int | None = None) -> Any:
    digits = None if digits is None else checks.whole("digits", digits, 1)
    most = None if maxsum is None else checks.whole("maxsum", maxsum, 2)
    is_array = isinstance(model, TwoWay | LabelledArray) and not model.is_table
    if is_table(model) and not is_array and (model.ndim > 1 or isinstance(model, OneWayTable)):
        return _of_table(model)
    if np.ndim(model) != 2:
        column = model if np.ndim(model) == 1 else np.asarray(model).ravel()
        return _of_column(column, "the column", most or _LEVELS_ALONE, digits)
    frame = model if is_data_frame(model) else as_data_frame(model)
    named = ((str(name), column) for name, column in frame.items())
    return FrameSummary(
        [(k, _of_column(v, k, most or _LEVELS_IN_A_FRAME, digits)) for k, v in named]
    )
