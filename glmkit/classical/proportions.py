"""Large-sample tests of proportions."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.classical.association import warn_of_small
from glmkit.classical.result import HypothesisTest, Sides, data_name
from glmkit.printing.arrays import Vector
from glmkit.printing.numbers import as_character
from glmkit.rbase.arguments import lined_up, numeric
from glmkit.rbase.tails import chi_squared_p, quantile
from glmkit.tables.accepted import as_counts


def successes_and_trials(x: Any, n: Any) -> tuple[Array, Array, str]:
    """From counts and totals, or from a table of successes and failures."""
    if n is None:
        table = as_counts(x).values
        if table.shape[-1] != 2 or table.ndim > 2:
            raise GlmkitError(
                f"Without 'n', 'x' must be two columns, successes and failures, not {table.shape}."
            )
        table = table.reshape(-1, 2).astype(float)
        successes = table[:, 0]
        trials = table.sum(axis=1)
        name = data_name(x, "x")
    else:
        name = f"{data_name(x, 'x')} out of {data_name(n, 'n')}"
        successes, trials = map(numeric, lined_up([x, n]), ("x", "n"))
    if len(successes) != len(trials):
        raise GlmkitError(
            f"'x' and 'n' must have the same length, not {len(successes)} and {len(trials)}."
        )
    faulty = ~((successes >= 0) & (successes <= trials) & (trials > 0) & np.isfinite(trials))
    if faulty.any() or not len(trials):
        found = listing(
            f"{s:g} of {t:g}" for s, t in zip(successes[faulty], trials[faulty], strict=True)
        )
        raise GlmkitError(f"'x' must be from 0 to 'n', and 'n' above 0, not {found or 'empty'}.")
    return successes, trials, name


def wilson_limit(share: float, n: float, correction: float, sign: int, area: float) -> float:
    """A root p of (share + sign correction / n - p)^2 = z^2 p (1 - p) / n (Newcombe 1998)."""
    z, shifted = -quantile(area), share + sign * correction / n
    if not (1 - shifted if sign > 0 else shifted) > 0:
        return float(sign > 0)
    pull = z * z / (2 * n)
    spread = z * np.sqrt(shifted * (1 - shifted) / n + pull / (2 * n))
    return float((shifted + pull + sign * spread) / (1 + 2 * pull))


def _one_proportion(x: Array, n: Array, p: Array, most: float, sides: Sides) -> tuple[float, Any]:
    """The continuity correction, and Wilson's interval."""
    correction = min(most, abs(x[0] - n[0] * p[0]))
    return correction, sides.interval(partial(wilson_limit, x[0] / n[0], n[0], correction), (0, 1))


def _two_proportions(x: Array, n: Array, most: float, sides: Sides) -> tuple[float, Any]:
    """The continuity correction, and Wald's interval widened by it."""
    shares = x / n
    difference = shares[0] - shares[1]
    error = np.sqrt(np.sum(shares * (1 - shares) / n))
    correction = min(most, abs(difference) / np.sum(1 / n))

    def limit(sign: int, area: float) -> float:
        return difference + sign * (correction * np.sum(1 / n) - quantile(area) * error)

    return correction, sides.interval(limit, (-1, 1))


def _null_proportions(p: Any, count: int) -> Array:
    given = numeric(p, "p")
    if len(given) != count or not ((given > 0) & (given < 1)).all():
        raise GlmkitError(f"'p' must have {count} value(s) between 0 and 1, not {p!r}.")
    return given


def _by_group(values: Array) -> float | Vector:
    labels = [f"prop {j + 1}" for j in range(len(values))]
    return Vector(values, labels) if len(values) > 1 else float(values[0])


@public
def prop_test(
    x: Any,
    n: Any = None,
    p: Any = None,
    alternative: str = "two.sided",
    conf_level: float = 0.95,
    correct: bool = True,
) -> HypothesisTest:
    """Pearson's test that proportions are equal, or have given values.

    Parameters
    ----------
    x, n
        Successes and trials; or `x` alone, with columns of successes and of failures.
    p : number or list, optional
        The proportions under the null. For one group it is 0.5 by default.
    alternative : {"two.sided", "less", "greater"}
    conf_level : float
    correct : bool
        Whether to correct for continuity, with one or two groups.

    Examples
    --------
    >>> round(prop_test([189, 104], [11034, 11037]).statistic, 3)
    24.429
    """
    successes, trials, name = successes_and_trials(x, n)
    k, sides = len(trials), Sides.of(alternative, conf_level)
    p = 0.5 if p is None and k == 1 else p
    null = np.full(k, successes.sum() / trials.sum()) if p is None else _null_proportions(p, k)
    df = k - (p is None)
    correction = 0.5 if correct and k <= 2 else 0.0
    interval = None
    if k == 1:
        correction, interval = _one_proportion(successes, trials, null, correction, sides)
    elif df == 1:
        correction, interval = _two_proportions(successes, trials, correction, sides)
    else:
        sides = replace(sides, alternative="two.sided")
    excess = successes - trials * null
    statistic = float(np.sum((np.abs(excess) - correction) ** 2 / (trials * null * (1 - null))))
    z = np.sign(excess[0]) * np.sqrt(statistic)
    warn_of_small(trials[:, None] * np.column_stack([null, 1 - null]))
    what = (
        f"test for {'equality of' if p is None else 'given'} proportions"
        if k > 1
        else "proportions test"
    )
    if p is not None:
        name += f", null {'probability' if k == 1 else 'probabilities'} {data_name(p, 'p')}"
    return HypothesisTest(
        method=f"{k}-sample {what} {'with' if correction else 'without'} continuity correction",
        data_name=name,
        statistic=statistic,
        parameter=df,
        p_value=sides.p_value(special.ndtr(z), special.ndtr(-z), chi_squared_p(statistic, df)),
        estimate=_by_group(successes / trials),
        null_value=None if p is None else _by_group(null),
        conf_int=interval,
        _sides=sides,
        _estimate_name="p",
    )


@public
def prop_trend_test(x: Any, n: Any, score: Any = None) -> HypothesisTest:
    """The Cochran-Armitage test for a trend in proportions.

    X^2 = (sum x s)^2 / (p (1 - p) sum n s^2), for centred scores s and the overall proportion p.

    Parameters
    ----------
    x, n : list, array or Series
        Successes and trials.
    score : list, optional
        By default 1, 2, 3 ...

    Examples
    --------
    >>> round(prop_trend_test([15, 10, 5], [30, 30, 30]).statistic, 3)
    7.5
    """
    successes, trials, name = successes_and_trials(x, n)
    scores = np.arange(1.0, len(trials) + 1) if score is None else numeric(score, "score")
    if len(scores) != len(trials) or not 0 < np.ptp(scores) < np.inf:
        raise GlmkitError(f"'score' must have {len(trials)} numbers that are not all equal.")
    centred = scores - np.average(scores, weights=trials)
    p = successes.sum() / trials.sum()
    statistic = float((successes @ centred) ** 2 / (p * (1 - p) * (trials @ centred**2)))
    return HypothesisTest(
        method="Chi-squared Test for Trend in Proportions",
        data_name=f"{name} ,\n using scores: {' '.join(map(as_character, scores))}",
        statistic=statistic,
        parameter=1,
        p_value=float(chi_squared_p(statistic, 1)),
    )
