"""Fisher's exact test."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from scipy import special

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.classical.association import counts_and_name
from glmkit.classical.network import exact_p_value
from glmkit.classical.odds_ratio import conditional_inference
from glmkit.classical.result import HypothesisTest, Sides
from glmkit.classical.simulated import simulated_p_value, simulated_title
from glmkit.tables.accepted import whole_counts

_TITLE = "Fisher's Exact Test for Count Data"


@public
def fisher_test(
    x: Any,
    y: Any = None,
    or_: float = 1,
    alternative: str = "two.sided",
    conf_int: bool = True,
    conf_level: float = 0.95,
    simulate_p_value: bool = False,
    B: int = 2000,
    seed: int | None = None,
) -> HypothesisTest:
    """Fisher's exact test of independence, given both margins.

    Parameters
    ----------
    x, y
        A table of two ways, or two columns of observations.
    or_, alternative, conf_int, conf_level
        For a 2 x 2 table: the odds ratio under the null; "two.sided", "less" or "greater"; and
        whether to give an interval, and at what level.
    simulate_p_value, B, seed
        For a larger table, as in `chisq_test`.

    Examples
    --------
    >>> round(fisher_test([[3, 1], [1, 3]], alternative="greater").p_value, 4)
    0.2429
    """
    table, name = counts_and_name(x, y=y)
    counts = whole_counts(table.values)
    sides = Sides.of(alternative, conf_level)
    if counts.ndim != 2 or min(counts.shape) < 2:
        raise GlmkitError(f"'x' must have two ways, each of 2 or more levels, not {counts.shape}.")
    if counts.shape == (2, 2):
        ratio = checks.number("or_", or_, 0)
        found = conditional_inference(counts.reshape(4, 1).astype(float), sides, ratio)
        found |= {"null_value": ratio, "_estimate_name": "odds ratio"} | (
            {} if conf_int else {"conf_int": None}
        )
        return HypothesisTest(method=_TITLE, data_name=name, _sides=sides, **found)
    if simulate_p_value:
        title = simulated_title(_TITLE, B)
        p_value = simulated_p_value(counts, lambda cells: special.gammaln(cells + 1), B, seed)
    else:
        title, p_value = _TITLE, exact_p_value(counts)
    both = replace(sides, alternative="two.sided")
    return HypothesisTest(method=title, data_name=name, p_value=p_value, _sides=both)
