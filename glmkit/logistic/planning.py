"""Sample sizes for a planned study."""

from __future__ import annotations

import math

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.rbase.tails import quantile


def _normal_points(alpha: float, power: float, sides: int) -> tuple[float, float]:
    alpha = checks.number("alpha", alpha, 0, 1)
    return float(quantile(1 - alpha / sides)), float(
        quantile(checks.number("power", power, alpha, 1))
    )


@public
def sample_size_proportions(p1: float, p2: float, alpha: float = 0.05, power: float = 0.8) -> int:
    """The size of each group for a two-sided comparison of two proportions, with unpooled variance.

    Parameters
    ----------
    p1, p2 : float
        The proportions to be told apart.
    alpha, power : float

    Examples
    --------
    >>> sample_size_proportions(0.2, 0.3, alpha=0.05, power=0.9)
    389
    """
    p1 = checks.number("p1", p1, 0, 1)
    p2 = checks.number("p2", p2, 0, 1)
    if p1 == p2:
        raise GlmkitError(f"p1 and p2 are both {p1:g}. No sample can tell equal proportions apart.")
    return math.ceil(
        sum(_normal_points(alpha, power, 2)) ** 2 * (p1 * (1 - p1) + p2 * (1 - p2)) / (p1 - p2) ** 2
    )


@public
def sample_size_logistic(
    p: float,
    odds_ratio: float,
    alpha: float = 0.05,
    power: float = 0.8,
    r: float = 0,
    sides: int = 2,
) -> int:
    """Hsieh's (1989) total size for testing a normal predictor in a logistic regression.

    Parameters
    ----------
    p : float
        The probability of the event at the predictor's mean.
    odds_ratio : float
        For one standard deviation above the mean.
    alpha, power : float
    r : float
        The predictor's multiple correlation with the other predictors.
    sides : {2, 1}

    Examples
    --------
    >>> sample_size_logistic(0.3, 0.5, alpha=0.05, power=0.8)
    111
    """
    p, r = checks.number("p", p, 0, 1), checks.number("r", r, -1, 1)
    effect = math.log(checks.number("odds_ratio", odds_ratio, 1e-6, 1e6)) ** 2
    if not effect:
        raise GlmkitError("'odds_ratio' is 1, which is no effect. No sample can detect it.")
    if sides not in (1, 2):
        raise GlmkitError(f"'sides' must be 1 or 2, not {sides!r}.")
    z_alpha, z_power = _normal_points(alpha, power, sides)
    delta = (1 + (1 + effect) * math.exp(5 * effect / 4)) / (1 + math.exp(-effect / 4))
    distance = z_alpha + z_power * math.exp(-effect / 4)
    return math.ceil(distance**2 * (1 + 2 * p * delta) / (p * effect * (1 - r * r)))
