"""Pearson's and McNemar's chi-squared tests (Agresti 2013, Categorical Data Analysis)."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError, listing, quoted
from glmkit.base.types import EPSILON, Array
from glmkit.classical.result import HypothesisTest, data_name
from glmkit.classical.simulated import simulated_p_value, simulated_title
from glmkit.printing.labelled import LabelledArray
from glmkit.rbase.arguments import numeric
from glmkit.rbase.tails import chi_squared_p
from glmkit.tables.accepted import as_counts, margin_sums, under_independence
from glmkit.tables.cells import Cells, named_columns
from glmkit.tables.variables import complete_rows

_SMALL_EXPECTED = 5
DOUBTFUL = "Chi-squared approximation may be incorrect"


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class PearsonTest(HypothesisTest):
    observed: Any
    expected: Any
    residuals: Any
    stdres: Any


def counts_and_name(x: Any, drop_unused: bool = True, **others: Any) -> tuple[LabelledArray, str]:
    """A table, or columns of observations that are tabulated first; and its data: line."""
    columns = {"x": x} | {name: column for name, column in others.items() if column is not None}
    names = [data_name(column, name) for name, column in columns.items()]
    if len(columns) == 1:
        return as_counts(x), names[0]
    if np.ndim(x) > 1 or any(np.ndim(column) != 1 for column in columns.values()):
        raise GlmkitError(
            "Give a table alone, or a column of observations for each dimension. Other arguments "
            "go by name, as in correct=False."
        )
    _, variables = complete_rows([], named_columns([], columns))
    cells = replace(Cells.of(variables, drop_unused=drop_unused), names=names)
    if min(cells.shape[:2]) < 2:
        raise GlmkitError(f"'x' and 'y' must have at least 2 levels, not {listing(cells.shape)}.")
    return cells.arranged(cells.totals()), " and ".join(names)


def warn_of_small(expected: Array) -> None:
    if (expected < _SMALL_EXPECTED).any():
        warn(DOUBTFUL)


def _warn_of_empty(table: LabelledArray) -> None:
    for axis, (what, labels) in enumerate(zip(("row", "column"), table.labels, strict=True)):
        empty = np.flatnonzero(table.values.sum(axis=1 - axis) == 0)
        if len(empty):
            named = quoted(labels[k] for k in empty.tolist()) if labels else listing(empty + 1)
            warn(
                f"The statistic is NaN since {what} {named} is empty. Drop it, as by droplevels()."
            )


def _null_shares(p: Any, size: int, rescale: bool) -> Array:
    shares = np.full(size, 1 / size) if p is None else numeric(p, "p")
    if len(shares) != size or not (shares >= 0).all():
        raise GlmkitError(f"'p' must have {size} probabilities, none negative or missing.")
    if not rescale and abs(shares.sum() - 1) > EPSILON**0.5:
        raise GlmkitError(f"probabilities must sum to 1, not {shares.sum():g}. Add rescale_p=True.")
    return shares / shares.sum()


def _one_or_two_ways(table: LabelledArray) -> LabelledArray:
    if table.ndim > 2:
        raise GlmkitError(
            f"'x' has {table.ndim} ways. Use margin_table() for two, or summary() for all."
        )
    if table.values.size < 2 or not table.values.sum():
        raise GlmkitError("'x' must have at least 2 cells, and a count above zero.")
    return LabelledArray(table.values.ravel(), [None]) if 1 in table.shape else table


@public
def chisq_test(
    x: Any,
    y: Any = None,
    correct: bool = True,
    p: Any = None,
    rescale_p: bool = False,
    simulate_p_value: bool = False,
    B: int = 2000,
    seed: int | None = None,
) -> PearsonTest:
    """Pearson's test of independence in two ways, or of given probabilities in one.

    X^2 = sum (|O - E| - c)^2 / E, where Yates' c is at most 1/2, and 0 beyond 2 x 2 tables.

    Parameters
    ----------
    x, y
        A table or a vector of counts; or two columns of observations.
    correct : bool
    p, rescale_p
        The probabilities, by default equal, and whether to scale them to a sum of 1.
    simulate_p_value, B, seed
        Whether to take the p-value from `B` random tables, and their seed.

    Returns
    -------
    Report
        With `observed`, `expected`, `residuals` and `stdres`.

    Examples
    --------
    >>> round(chisq_test([[189, 10845], [104, 10933]]).statistic, 3)
    24.429
    """
    table, name = counts_and_name(x, y=y)
    table = _one_or_two_ways(table)
    counts, total = table.values, table.values.sum()
    if table.ndim == 1:
        title = "Chi-squared test for given probabilities"
        shares = _null_shares(p, len(counts), rescale_p)
        expected, variance = total * shares, total * shares * (1 - shares)
    elif p is not None:
        raise GlmkitError("'p' is for counts of one way. For two ways the test is of independence.")
    else:
        title = "Pearson's Chi-squared test"
        shares = None
        expected = under_independence(counts)
        variance = expected * math.prod(1 - margin_sums(counts, [j]) / total for j in (0, 1))
        _warn_of_empty(table)
    excess = counts - expected
    corrects = correct and counts.shape == (2, 2) and not simulate_p_value
    yates = min(0.5, np.abs(excess).min()) if corrects else 0
    statistic = float(np.sum((np.abs(excess) - yates) ** 2 / expected))
    df: float = math.prod(size - 1 for size in counts.shape)
    if simulate_p_value and np.isfinite(statistic):
        p_value = simulated_p_value(
            counts, lambda t: (t - expected) ** 2 / expected, B, seed, shares
        )
        title, df = simulated_title(title, B), np.nan
    else:
        p_value = float(chi_squared_p(statistic, df))
        warn_of_small(expected)
    names = table.names if table.ndim == 2 else None
    return PearsonTest(
        method=title + (" with Yates' continuity correction" if yates else ""),
        data_name=name,
        statistic=statistic,
        parameter=df,
        p_value=p_value,
        observed=table.handed_over(),
        expected=LabelledArray(expected, table.labels, names).handed_over(),
        residuals=table.like(excess / np.sqrt(expected)).handed_over(),
        stdres=table.like(excess / np.sqrt(variance)).handed_over(),
    )


@public
def mcnemar_test(x: Any, y: Any = None, correct: bool = True) -> HypothesisTest:
    """McNemar's test for paired answers, and beyond 2 x 2 Bowker's test of symmetry.

    X^2 = sum over i < j of (|n_ij - n_ji| - c)^2 / (n_ij + n_ji), where c is 1 or 0.

    Parameters
    ----------
    x, y
        A square table, or two columns of observations with the same levels.
    correct : bool

    Examples
    --------
    >>> round(mcnemar_test([[794, 150], [86, 570]]).statistic, 3)
    16.818
    """
    table, name = counts_and_name(x, drop_unused=False, y=y)
    counts = table.values
    if table.ndim != 2 or not 2 <= counts.shape[0] == counts.shape[1]:
        raise GlmkitError(
            f"'x' must be square with at least two rows, not of shape {counts.shape}. Give both "
            "answers the same levels, with factor()."
        )
    above = np.triu_indices(len(counts), 1)
    differences = np.abs(counts - counts.T)[above]
    corrects = bool(correct and len(counts) == 2 and differences.any())
    statistic = float(np.sum((differences - corrects) ** 2 / (counts + counts.T)[above]))
    return HypothesisTest(
        method="McNemar's Chi-squared test" + (" with continuity correction" if corrects else ""),
        data_name=name,
        statistic=statistic,
        parameter=len(differences),
        p_value=float(chi_squared_p(statistic, len(differences))),
        _statistic_name="McNemar's chi-squared",
    )
