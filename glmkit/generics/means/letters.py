"""Compact letter displays (Piepho 2004, Journal of Computational and Graphical Statistics 13)."""

from __future__ import annotations

import itertools
import string
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.generics.means.contrasts import contrast, means_of
from glmkit.generics.means.layout import grouped_text, groups_of
from glmkit.generics.means.result import Means
from glmkit.printing.numbers import format_number
from glmkit.printing.reports import TableReport

_SYMBOLS = "1234567890" + string.ascii_uppercase + string.ascii_lowercase
_CAUTION = (
    "NOTE: If two or more means share the same grouping symbol,\n"
    "      then we cannot show them to be different.\n"
    "      But we also did not show them to be the same. "
)


def largest_sets(count: int, differing: Iterable[tuple[int, int]], most: int) -> list[set[int]]:
    """Those with no pair that differs. Each pair splits the sets that hold it."""
    sets = [set(range(count))]
    for i, j in differing:
        whole = [own for own in sets if not {i, j} <= own]
        halves = [own - {k} for own in sets if {i, j} <= own for k in (i, j)]
        sets = whole + [half for half in halves if not any(half <= own for own in whole)]
        if len(sets) > most**2:  # their number can grow exponentially, and seldom falls far
            break
    if len(sets) > most:
        raise GlmkitError(f"The display needs more than {most} symbols. Give more Letters.")
    return sorted(sets, key=sorted)


@dataclass(frozen=True, repr=False, eq=False)
class LetterDisplay(TableReport):
    _table: pd.DataFrame
    _means: Means
    _lines: Sequence[str]

    def to_frame(self) -> pd.DataFrame:
        return self._table.copy()

    def _text(self) -> str:
        means = self._means
        table = grouped_text(self._table, means._by, means.heading, means._labels.shape[1])
        return "\n".join([table, "", *self._lines])


def _lettered(rows: pd.DataFrame, estimate: str, differs: Any, symbols: str) -> pd.DataFrame:
    """One group's means in order. `differs` is a square, in the order in which they came."""
    order = np.argsort(rows[estimate].to_numpy(), kind="stable")
    known = order[rows["SE"].notna().to_numpy()[order]]
    pairs = itertools.combinations(range(len(known)), 2)
    differing = ((i, j) for i, j in pairs if differs[known[i], known[j]])
    sets = largest_sets(len(known), differing, len(symbols))
    marks = {
        row: "".join(
            symbol if place in own else " " for symbol, own in zip(symbols, sets, strict=False)
        )
        for place, row in enumerate(known)
    }
    return rows.iloc[order].assign(**{".group": [" " + marks.get(row, "") for row in order]})


@public
@passes_on(("type", "level", "by"))
def cld(
    x: Any, alpha: float = 0.05, Letters: Any = _SYMBOLS, adjust: str | None = None, **choices: Any
) -> LetterDisplay:
    """Sort marginal means, and mark each largest set of them in which no pair differs.

    Parameters
    ----------
    x : the result of `emmeans`
    alpha : float
    Letters : str
        The symbols. By default the digits from 1, and then letters.
    adjust : str, optional
        For the pairs, by default Tukey's. If it is given, the intervals are adjusted too.
    **choices
        `type`, `level` and `by`, as `summary` of the result takes them.

    Examples
    --------
    >>> e = emmeans(lm("breaks ~ tension", datasets.load("warpbreaks")), "~ tension")
    >>> cld(e, Letters="abc")[".group"].tolist()
    [' a ', ' a ', '  b']
    """
    alpha = checks.number("alpha", alpha, 0, 1)
    symbols = "".join(map(str, Letters))
    means = means_of(x, "cld").showing(adjust=adjust, **choices)
    tests = contrast(replace(means, _side=0), "pairwise", adjust=adjust)
    table, pairs = means.to_frame(), tests.to_frame()
    is_significant = iter(pairs["p.value"] < alpha)
    parts = []
    for rows in groups_of(table, means._by):
        differs = np.zeros((len(rows), len(rows)), dtype=bool)
        for i, j in itertools.combinations(range(len(rows)), 2):
            differs[i, j] = differs[j, i] = next(is_significant)
        parts.append(_lettered(table.iloc[rows], means.heading, differs, symbols))
    level = f"significance level used: alpha = {format_number(alpha)}"
    lines = dict.fromkeys([*means.footnotes(), *tests.footnotes(), level, _CAUTION])
    return LetterDisplay(pd.concat(parts), means, list(lines)).closing_with(means._closing_notes)
