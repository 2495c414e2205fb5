"""Exact tests of a proportion and of rates."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.classical.proportions import successes_and_trials
from glmkit.classical.result import AS_LIKELY, HypothesisTest, Sides, data_name
from glmkit.rbase.arguments import numeric
from glmkit.rbase.count_laws import BinomialLaw, CountLaw, PoissonLaw
from glmkit.tables.accepted import as_counts, whole_counts


def _exact_p_value(law: CountLaw, x: float, mean: float, sides: Sides) -> float:
    less = law.area(np.array(x), lower=True)
    greater = law.area(np.array(x - 1), lower=False)
    return sides.p_value(less, greater, law.as_unlikely(x, mean, AS_LIKELY))


def _binomial_inference(
    x: float, n: float, p: float, sides: Sides
) -> tuple[float, tuple[float, float]]:
    """The p-value, and Clopper and Pearson's interval."""

    def limit(sign: int, area: float) -> float:
        if sign < 0:
            return special.betaincinv(x, n - x + 1, area) if x else 0.0
        return special.betainccinv(x + 1, n - x, area) if x < n else 1.0

    law = BinomialLaw(np.array(n), np.array(p))
    return _exact_p_value(law, x, n * p, sides), sides.interval(limit, (0, 1))


@public
def binom_test(
    x: Any, n: Any = None, p: float = 0.5, alternative: str = "two.sided", conf_level: float = 0.95
) -> HypothesisTest:
    """The exact test of a proportion, with Clopper and Pearson's interval.

    Parameters
    ----------
    x, n
        The successes and the trials; or `x` alone, as successes and failures.
    p : float
    alternative : {"two.sided", "less", "greater"}
    conf_level : float

    Examples
    --------
    >>> round(binom_test(7, 23, p=0.15).p_value, 4)
    0.0701
    """
    counts, totals, _ = successes_and_trials(x, n)
    if len(counts) != 1:
        raise GlmkitError(f"binom_test() is for one group, not {len(counts)}. Use prop_test().")
    successes = float(whole_counts(counts)[0])
    trials = float(whole_counts(totals, "n")[0])
    null = checks.number("p", p, 0, 1, closed=True)
    sides = Sides.of(alternative, conf_level)
    p_value, interval = _binomial_inference(successes, trials, null, sides)
    return HypothesisTest(
        method="Exact binomial test",
        data_name=data_name(x, "x") + ("" if n is None else f" and {data_name(n, 'n')}"),
        statistic=successes,
        parameter=trials,
        p_value=p_value,
        estimate=successes / trials,
        null_value=null,
        conf_int=interval,
        _sides=sides,
        _statistic_name="number of successes",
        _parameter_name="number of trials",
        _estimate_name="probability of success",
    )


def _one_rate(x: float, time: float, rate: float, sides: Sides) -> dict[str, Any]:
    """With Garwood's interval."""

    def limit(sign: int, area: float) -> float:
        if sign < 0:
            return special.gammaincinv(x, area) / time if x else 0.0
        return special.gammainccinv(x + 1, area) / time

    return {
        "method": "Exact Poisson test",
        "parameter": time,
        "p_value": _exact_p_value(PoissonLaw(np.array(rate * time)), x, rate * time, sides),
        "estimate": x / time,
        "conf_int": sides.interval(limit, (0, np.inf)),
        "_statistic_name": "number of events",
        "_parameter_name": "time base",
        "_estimate_name": "event rate",
    }


def _two_rates(x: Array, times: Array, ratio: float, sides: Sides) -> dict[str, Any]:
    """Given the total, the first count is binomial with odds of ratio * T1 / T2."""
    share = ratio * times[0] / (ratio * times[0] + times[1])
    p_value, ends = _binomial_inference(x[0], x.sum(), share, sides)
    return {
        "method": "Comparison of Poisson rates",
        "parameter": float(x.sum() * share),
        "p_value": p_value,
        "estimate": float(x[0] / times[0] / (x[1] / times[1])),
        "conf_int": tuple(float(np.divide(end, 1 - end) * times[1] / times[0]) for end in ends),
        "_statistic_name": "count1",
        "_parameter_name": "expected count1",
        "_estimate_name": "rate ratio",
    }


@public
def poisson_test(
    x: Any, T: Any = 1, r: float = 1, alternative: str = "two.sided", conf_level: float = 0.95
) -> HypothesisTest:
    """The exact test of a rate, or of the ratio of two.

    Parameters
    ----------
    x, T : number, or two numbers
        The events, and the time in which they were counted.
    r : float
        The rate, or the ratio, under the null.
    alternative : {"two.sided", "less", "greater"}
    conf_level : float

    Examples
    --------
    >>> round(poisson_test(10, 24.35).p_value, 4)
    0.0016
    """
    counts = whole_counts(as_counts(x).values.ravel()).astype(float)
    times = numeric(T, "T")
    if len(counts) not in (1, 2) or len(times) not in (1, len(counts)) or not (times > 0).all():
        raise GlmkitError(
            "Give one or two counts as 'x', each with a time above 0 as 'T'. For more use glm()."
        )
    null = checks.number("r", r, 0, closed=True)
    sides = Sides.of(alternative, conf_level)
    if len(counts) == 1:
        found = _one_rate(float(counts[0]), float(times[0]), null, sides)
    else:
        found = _two_rates(counts, np.broadcast_to(times, 2), null, sides)
    name = f"{data_name(x, 'x')} time base: {data_name(T, 'T')}"
    return HypothesisTest(
        data_name=name, statistic=float(counts[0]), null_value=null, _sides=sides, **found
    )
