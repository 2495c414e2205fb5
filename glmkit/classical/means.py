"""Student's and Welch's t tests."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, listing, quoted
from glmkit.base.types import EPSILON, Array, Data, ForEachRow
from glmkit.classical.result import HypothesisTest, Sides, data_name
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import to_pandas
from glmkit.printing.arrays import Vector
from glmkit.rbase.arguments import lined_up, numeric
from glmkit.rbase.tails import quantile
from glmkit.tables.cells import Cells
from glmkit.tables.variables import complete_rows, sides_of


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class MeansTest(HypothesisTest):
    stderr: float


def _samples_of_formula(formula: Any, data: Any, subset: Any) -> tuple[dict[str, Array], str]:
    left, right = complete_rows(*sides_of(formula, data, subset))
    if len(left) != 1 or len(right) > 1:
        raise GlmkitError('The formula must be "y ~ group", or "y ~ 1" for one sample.')
    name, y = left[0][0], numeric(to_pandas(left[0][1]), left[0][0])
    if not right:
        return {"of x": y}, name
    cells = Cells.of(right, drop_unused=True)
    (group,), (levels,) = cells.names, cells.labels
    if len(levels) != 2:
        raise GlmkitError(
            f"grouping factor must have exactly 2 levels: {group} has {quoted(levels)}. Choose two "
            "with subset=, or use lm()."
        )
    return {
        f"in group {levels[cell]}": y[rows] for cell, rows in cells.groups()
    }, f"{name} by {group}"


def _samples(x: Any, y: Any, paired: bool) -> tuple[dict[str, Array], str]:
    if y is None and paired:
        raise GlmkitError("'y' is missing for paired test.")
    if y is None:
        return {"of x": numeric(x, "x")}, data_name(x, "x")
    name = f"{data_name(x, 'x')} and {data_name(y, 'y')}"
    first, second = map(numeric, lined_up([x, y]), ("x", "y"))
    if paired and len(first) != len(second):
        raise GlmkitError(
            f"Paired samples must have one length, not {len(first)} and {len(second)}."
        )
    return {"difference": first - second} if paired else {"of x": first, "of y": second}, name


def _error_and_df(samples: list[Array], pooled: bool) -> tuple[float, float]:
    """Unless the variance is pooled, df = (sum v)^2 / sum (v^2 / (n - 1)), with v = s^2 / n."""
    n = np.array([len(sample) for sample in samples])
    if n.min() < (1 if pooled else 2) or n.sum() <= len(n):
        raise GlmkitError(f"not enough observations: the samples have {listing(n)}.")
    squares = np.array([np.sum((sample - sample.mean()) ** 2) for sample in samples])
    if pooled:
        df = n.sum() - len(n)
        return float(np.sqrt(squares.sum() / df * np.sum(1 / n))), float(df)
    v = squares / (n - 1) / n
    return float(np.sqrt(v.sum())), float(v.sum() ** 2 / np.sum(v**2 / (n - 1)))


def _wording(labels: list[str], paired: bool, pooled: bool, by_formula: bool) -> tuple[str, str]:
    """The title of the test, and the name of the quantity that it tests."""
    if paired:
        return "Paired t-test", "mean difference"
    if len(labels) == 1:
        return "One Sample t-test", "mean"
    title = "Two Sample t-test" if pooled else "Welch Two Sample t-test"
    if not by_formula:
        return title, "difference in means"
    groups = " and ".join(label.removeprefix("in ") for label in labels)
    return title, f"difference in means between {groups}"


@public
def t_test(
    x: Any,
    y: Any = None,
    alternative: str = "two.sided",
    mu: float = 0,
    paired: bool = False,
    var_equal: bool = False,
    conf_level: float = 0.95,
    data: Data | None = None,
    subset: ForEachRow | None = None,
) -> MeansTest:
    """The t test of one mean, of paired differences, or of two means. Gaps are dropped.

    Parameters
    ----------
    x, y : list, array or Series
        Or `x` is a formula, ``"y ~ group"``.
    alternative : {"two.sided", "less", "greater"}
    conf_level : float
    mu : float
        The mean, or the difference, under the null.
    paired, var_equal : bool
        Without `var_equal`, two samples get Welch's test.
    data, subset
        For a formula, as in `glm`.

    Examples
    --------
    >>> round(t_test("bwt ~ smoke", data=datasets.load("birthwt")).p_value, 4)
    0.007
    """
    sides = Sides.of(alternative, conf_level)
    null = checks.number("mu", mu)
    by_formula = isinstance(x, str | Formula)
    if by_formula and paired:
        raise GlmkitError("cannot use 'paired' in formula method. Give the two samples as x and y.")
    named, name = (
        _samples_of_formula(x, y if data is None else data, subset)
        if by_formula
        else _samples(x, y, paired)
    )
    samples = [sample[~np.isnan(sample)] for sample in named.values()]
    error, df = _error_and_df(samples, pooled=var_equal or len(samples) == 1)
    means = Vector([sample.mean() for sample in samples], [f"mean {label}" for label in named])
    if not error > 10 * EPSILON * means.abs().max():
        raise GlmkitError(
            f"data are essentially constant, or infinite: {name} has no spread to test by."
        )
    title, what = _wording(list(named), paired, var_equal, by_formula)
    estimate = float(means.iloc[0]) if len(samples) == 1 else means
    tested = means.iloc[0] - means.iloc[1:].sum()
    t = float((tested - null) / error)
    return MeansTest(
        method=title,
        data_name=name,
        statistic=t,
        parameter=df,
        p_value=sides.p_value(special.stdtr(df, t), special.stdtr(df, -t)),
        estimate=estimate,
        null_value=null,
        conf_int=sides.interval(lambda sign, area: tested - sign * quantile(area, df) * error),
        stderr=error,
        _sides=sides,
        _statistic_name="t",
        _estimate_name=means.index[0],
        _null_name=what,
    )
