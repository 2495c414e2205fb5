"""Fisher's p-value for an r x c table, by the network of Mehta and Patel (1983, JASA 78, 427).

Given the margins, a table's chance is proportional to its weight, 1 / prod n_ij!. The columns are
filled in turn. A path is the row totals that are left, with the log weight of the cells so far.
Equal paths merge, and a path ends once a bound shows that every way to finish it counts.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.classical.result import AS_LIKELY

_MOST_PATHS = 6_000_000  # held at once
_MOST_ENDINGS = 150_000_000  # looked at in all
_MERGING_DECIMALS = 9


@dataclass(frozen=True)
class _Paths:
    left: Array  # a row of sorted totals for each path
    log_weight: Array
    ways: Array  # how many paths have merged into each

    def __getitem__(self, chosen: Array) -> _Paths:
        return _Paths(self.left[chosen], self.log_weight[chosen], self.ways[chosen])


def _too_large() -> GlmkitError:
    return GlmkitError(
        "There are too many tables to count. Add simulate_p_value=True, or use chisq_test()."
    )


def _log_factorial(n: Array) -> Array:
    return special.gammaln(n + 1.0)


def _count_fillings(left: Array, total: int) -> Array:
    """In how many ways a column with this total can be filled, for each row of totals."""
    if len(left) * total > _MOST_ENDINGS // 10:
        raise _too_large()
    ways = np.zeros((len(left), total + 1))
    ways[:, 0] = 1
    for most in left.T:
        running = np.cumsum(np.pad(ways, ((0, 0), (1, 0))), axis=1)
        start = np.arange(total + 1) - most[:, None]
        start[start < 0] = 0
        ways = running[:, 1:] - np.take_along_axis(running, start, axis=1)
    return ways[:, total]


def _fillings(left: Array, total: int) -> tuple[Array, Array]:
    """Every column with this total that fits a row of `left`, and which row that is."""
    origin = np.arange(len(left))
    cells = np.zeros((len(left), 0), dtype=left.dtype)
    needed = np.full(len(left), total)
    for i in range(left.shape[1]):
        room_below = left[:, i + 1 :].sum(axis=1)
        shortfall = needed - room_below[origin]
        least = np.maximum(shortfall, 0)
        most = np.minimum(needed, left[origin, i])
        choices = most - least + 1
        parent = np.repeat(np.arange(len(origin)), choices)
        cell = np.arange(len(parent)) - (np.cumsum(choices) - choices - least)[parent]
        origin, needed = origin[parent], needed[parent] - cell
        cells = np.column_stack([cells[parent], cell.astype(left.dtype)])
    return cells, origin


def _group_numbers(*columns: Array) -> tuple[Array, Array]:
    """A number for each distinct combination, and the place of one example of each."""
    codes = np.zeros(len(columns[0]), dtype=np.int64)
    for column in columns:
        own, distinct = pd.factorize(column)
        codes = pd.factorize(codes * len(distinct) + own)[0]
    examples = np.zeros(codes.max(initial=-1) + 1, dtype=np.intp)
    examples[codes] = np.arange(len(codes))
    return codes, examples


def _log_total_weight(left: Array, columns: Array) -> Array:
    """Over all ways to finish: N! / (prod r_i! prod c_j!)."""
    margins = _log_factorial(left).sum(axis=1) + _log_factorial(columns).sum()
    return _log_factorial(columns.sum()) - margins


def _log_weight_bound(left: Array, columns: Array) -> Array:
    """No way to finish weighs more.

    With e = r c / N, the margins fix the sum of n log e, and e^n / n! is largest at floor(e).
    """
    bound = np.zeros(len(left))
    for column in columns:
        expected = left * (column / columns.sum())
        mode = np.floor(expected)
        bound += (special.xlogy(mode - expected, expected) - _log_factorial(mode)).sum(axis=1)
    return bound


class _Network:
    def __init__(self, counts: Array) -> None:
        rows = np.sort(counts.sum(axis=1))
        self.columns = np.sort(counts.sum(axis=0))
        self.log_factorials = _log_factorial(np.arange(rows.max() + 1))
        self.threshold = np.log(AS_LIKELY) - _log_factorial(counts).sum()
        self.paths = _Paths(rows[None].astype(np.int32), np.zeros(1), np.ones(1))
        self.log_total = _log_total_weight(self.paths.left, self.columns)[0]

    def end_settled(self) -> float:
        """The chance of the paths that count however they finish."""
        paths = self.paths
        nodes, examples = _group_numbers(*paths.left.T)
        left = paths.left[examples]
        settled = paths.log_weight + _log_weight_bound(left, self.columns)[nodes] <= self.threshold
        log_chance = (
            paths.log_weight + _log_total_weight(left, self.columns)[nodes] - self.log_total
        )
        self.paths = paths[~settled]
        return float(np.exp(log_chance[settled]) @ paths.ways[settled])

    def fill_column(self) -> None:
        paths = self.paths
        total = int(self.columns[0])
        self.columns = self.columns[1:]
        nodes, examples = _group_numbers(*paths.left.T)
        if _count_fillings(paths.left[examples], total)[nodes].sum() > _MOST_PATHS:
            raise _too_large()
        cells, origin = _fillings(paths.left, total)
        left = np.sort(paths.left[origin] - cells, axis=1)
        log_weight = paths.log_weight[origin] - self.log_factorials[cells].sum(axis=1)
        merged, examples = _group_numbers(*left.T[1:], log_weight.round(_MERGING_DECIMALS))
        self.paths = _Paths(
            left[examples], log_weight[examples], np.bincount(merged, paths.ways[origin])
        )

    def _endings(self, left: Array, total: int) -> Array:
        """The log weights of all ways to split some rows between the last two columns."""
        cells, _ = _fillings(left[None], total)
        return -(self.log_factorials[cells] + self.log_factorials[left - cells]).sum(axis=1)

    def end_all(self) -> float:
        """The last two columns, which are worked out once for all paths with the same totals."""
        paths, total = self.paths, int(self.columns[0])
        nodes, examples = _group_numbers(*paths.left.T)
        endings = _count_fillings(paths.left[examples], total)
        if endings.sum() > _MOST_ENDINGS or endings.max(initial=0) > _MOST_PATHS:
            raise _too_large()
        order, chance = np.argsort(nodes), 0.0
        for rows in np.split(order, np.cumsum(np.bincount(nodes)))[:-1]:
            weights = np.sort(self._endings(paths.left[rows[0]], total))
            running = np.append(0, np.cumsum(np.exp(weights - weights[-1])))
            counted = np.searchsorted(weights, self.threshold - paths.log_weight[rows], "right")
            scale = np.exp(paths.log_weight[rows] + weights[-1] - self.log_total)
            chance += float(running[counted] @ (scale * paths.ways[rows]))
        return chance


def exact_p_value(counts: Array) -> float:
    """The chance of a table with these margins that is no likelier than this one."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return 1.0
    if counts.sum() > _MOST_PATHS:
        raise _too_large()
    network = _Network(counts if len(counts) <= counts.shape[1] else counts.T)
    chance = 0.0
    while len(network.columns) > 2:
        network.fill_column()
        chance += network.end_settled()
        if not len(network.paths.ways):
            return min(chance, 1.0)
    return min(chance + network.end_all(), 1.0)
