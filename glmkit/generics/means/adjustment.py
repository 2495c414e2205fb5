"""How a family of means or contrasts is adjusted for its size."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from scipy import special

from glmkit.base import checks
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.printing.numbers import format_number
from glmkit.rbase.multiplicity import critical_value, dunnett_area, p_adjust, tukey_area
from glmkit.rbase.tails import chi_squared_p, f_p, quantile, two_sided_p

_METHODS = (
    "tukey",
    "bonferroni",
    "holm",
    "sidak",
    "fdr",
    "BH",
    "BY",
    "hochberg",
    "hommel",
    "dunnett",
    "scheffe",
    "none",
)


def method_named(given: Any) -> str:
    name = (
        "dunnett" if given == "dunnettx" else given if given in ("BH", "BY") else str(given).lower()
    )
    if name == "mvt":
        raise GlmkitError(
            'The "mvt" adjustment is simulated, and is not offered. Give adjust="sidak" or '
            '"holm", or use glht().'
        )
    return checks.choice("adjust", name, _METHODS)


def _means_behind(pairs: int) -> float:
    return (1 + math.sqrt(1 + 8 * pairs)) / 2


def _scheffe_area(rank: int, df: float, t: Array) -> Array:
    """The largest t^2 over a space of combinations is its rank times F."""
    return chi_squared_p(t**2, rank) if np.isinf(df) else f_p(t**2 / rank, rank, df)


def _scheffe_multiple(rank: int, df: float, level: float) -> float:
    if np.isinf(df):
        return math.sqrt(special.chdtri(rank, 1 - level))
    return math.sqrt(rank * special.fdtri(rank, df, level))


@dataclass(frozen=True)
class Adjustment:
    """For one family, of which `size` members can be estimated."""

    method: str
    size: int
    df: Array  # of each member
    side: int = 0  # -1 or 1 for one tail
    rank: int = 0  # of the members, for Scheffe's method

    def _area(self, df: float, t: Any) -> Array:
        if self.method == "tukey":
            return tukey_area(t, _means_behind(self.size), df)
        return dunnett_area(t, self.size, df)

    def _for_each_df(self, function: Callable[[float, Array], Any]) -> Array:
        """From a number of degrees of freedom, and marks on the members that have it."""
        found = np.full(len(self.df), np.nan)
        for df in np.unique(self.df[self.df > 0]):
            found[self.df == df] = function(df, self.df == df)
        return found

    def p_values(self, t: Array) -> Array:
        plain = self._for_each_df(lambda df, own: two_sided_p(t[own], df))
        if self.side:
            plain = np.where(self.side * t > 0, plain / 2, 1 - plain / 2)
        if self.method == "scheffe" and self.rank > 1:
            return self._for_each_df(lambda df, own: _scheffe_area(self.rank, df, t[own]))
        if self.size < 2 or self.method == "scheffe":
            return plain
        if self.method in ("tukey", "dunnett"):  # far out, the bounds are finer than the integral
            areas = self._for_each_df(lambda df, own: self._area(df, t[own]))
            return np.clip(areas, plain, self.size * plain)
        return (
            -np.expm1(self.size * np.log1p(-plain))
            if self.method == "sidak"
            else p_adjust(plain, self.method)
        )

    def multiple(self, level: float) -> Array:
        """How many standard errors each interval reaches to each side."""
        return self._for_each_df(lambda df, _: self._multiple(level, df))

    def _multiple(self, level: float, df: float) -> float:
        if self.method == "scheffe" and self.rank > 1:
            return _scheffe_multiple(self.rank, df, level)
        size = 1 if self.method in ("none", "scheffe") else max(self.size, 1)
        if size > 1 and self.method in ("tukey", "dunnett"):
            return critical_value(partial(self._area, df), level, size, df)
        outside = 1 - level ** (1 / size) if self.method == "sidak" else (1 - level) / size
        return -float(quantile(outside if self.side else outside / 2, df))


def adjustment_note(families: Sequence[Adjustment], of_intervals: bool) -> list[str]:
    method, sizes = families[0].method, [family.size for family in families]
    if method == "none" or max(sizes, default=0) < 2:
        return []
    if method == "scheffe":
        ranks = {family.rank for family in families}
        rank = "varying rank" if len(ranks) > 1 else f"rank {ranks.pop()}"
        return [
            f"{'Conf-level' if of_intervals else 'P value'} adjustment: scheffe method with {rank}"
        ]
    members = "estimates" if of_intervals else "tests"
    varies = len(set(sizes)) > 1
    if method == "tukey":
        means = format_number(round(_means_behind(sizes[0]), 2))
        family = "varying family sizes" if varies else f"comparing a family of {means} estimates"
    else:
        family = f"varying numbers of {members}" if varies else f"{sizes[0]} {members}"
    if of_intervals:
        name = method if method in ("tukey", "sidak", "dunnett") else "bonferroni"
        return [f"Conf-level adjustment: {name} method for {family}"]
    return [f"P value adjustment: {method} method for {family}"]
