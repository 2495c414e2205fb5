"""Working correlations: how each is estimated, and how it is taken out of a cluster's rows.

The products z_jk = r_j r_k of a cluster's scaled Pearson residuals are fitted by least squares,
with the weights w_j w_k. Whitening multiplies a cluster's rows by an L^-1 where L L' is its
correlation. Each method costs in proportion to the rows, at a given size of cluster.
"""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.groups import crossed_codes

_MOST_WAVES = 200  # of an unstructured correlation
_MOST_PAIRS = 10**9  # within clusters, under ar1
_GRID = np.linspace(1, -1, 201)  # from the top, so that of two equal fits the positive one wins


@dataclass(frozen=True, eq=False)
class Clusters:
    """Rows in the order of their clusters, and within those of their waves."""

    sizes: Array
    waves: Array  # of each row, from 0
    weights: Array

    @cached_property
    def starts(self) -> Array:
        return np.cumsum(self.sizes) - self.sizes

    def totals(self, values: Array) -> Array:
        """For each cluster, along the last axis."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def spread(self, values: Array) -> Array:
        """For each row, its cluster's value."""
        return np.repeat(values, self.sizes, axis=-1)

    @cached_property
    def later(self) -> Array:
        """How many rows follow each in its cluster."""
        return self.spread(self.starts + self.sizes) - 1 - np.arange(len(self.waves))

    def pairs(self) -> Iterator[tuple[Array, Array]]:
        """The earlier and the later row of every pair in a cluster, the nearest first."""
        rows = np.arange(len(self.waves))
        for apart in range(1, self.sizes.max()):
            rows = rows[self.later[rows] >= apart]
            yield rows, rows + apart


class NotPositive(Exception):
    """The estimates are not a correlation matrix."""


@dataclass(frozen=True, eq=False)
class Correlation(ABC):
    clusters: Clusters

    @property
    @abstractmethod
    def names(self) -> list[str]: ...

    @abstractmethod
    def estimate(self, r: Array) -> Array:
        """alpha."""

    @abstractmethod
    def whitened(self, alpha: Array, columns: Array) -> Array:
        """Of columns by rows."""

    def _sums_by(self, cell: Callable[[Array, Array], Array], count: int, r: Array) -> Array:
        """The sums of w_j w_k z_jk and of w_j w_k, in cells that depend on a pair's two waves."""
        waves, w = self.clusters.waves, self.clusters.weights
        sums, wr = np.zeros((2, count)), w * r
        for j, k in self.clusters.pairs():
            cells = cell(waves[j], waves[k])
            np.add.at(sums[0], cells, wr[j] * wr[k])
            np.add.at(sums[1], cells, w[j] * w[k])
        return sums


class Independence(Correlation):
    @property
    def names(self) -> list[str]:
        return []

    def estimate(self, r: Array) -> Array:
        return np.zeros(0)

    def whitened(self, alpha: Array, columns: Array) -> Array:
        return columns


class Exchangeable(Correlation):
    """The eigenvalues are 1 + (n - 1) alpha for a cluster's mean, and 1 - alpha about it."""

    @property
    def names(self) -> list[str]:
        return ["alpha"]

    def estimate(self, r: Array) -> Array:
        def over_pairs(x: Array) -> float:
            return float(np.sum(self.clusters.totals(x) ** 2 - self.clusters.totals(x**2)))

        weight = over_pairs(self.clusters.weights)
        return np.array([over_pairs(self.clusters.weights * r) / weight if weight else 0.0])

    def whitened(self, alpha: Array, columns: Array) -> Array:
        sizes = self.clusters.sizes
        of_mean, of_rest = 1 + (sizes - 1) * alpha, 1 - alpha
        if min(of_mean.min(), of_rest[0]) <= 0:
            raise NotPositive
        share = (1 - np.sqrt(of_rest / of_mean)) / sizes
        found = columns - self.clusters.spread(share * self.clusters.totals(columns))
        found /= np.sqrt(of_rest)
        return found


class Autoregressive(Correlation):
    """alpha to the power of the lag. Given the row before it, a row is independent of the rest."""

    @property
    def names(self) -> list[str]:
        return ["alpha"]

    def estimate(self, r: Array) -> Array:
        from scipy.optimize import brentq

        if (self.clusters.sizes**2).sum() > 2 * _MOST_PAIRS:
            raise GlmkitError(
                f'The clusters have over {_MOST_PAIRS:,} pairs of rows, too many for "ar1". Use '
                '"exchangeable" or "independence".'
            )
        products, weights = self._sums_by(lambda a, b: b - a, self.clusters.waves.max() + 1, r)
        lags = np.flatnonzero(weights)
        if not len(lags):
            return np.zeros(1)
        products, weights = products[lags], weights[lags]

        def slope(alpha: float) -> float:
            return float((weights * alpha**lags - products) @ (lags * alpha ** (lags - 1)))

        misfits = [(weights * alpha**lags - 2 * products) @ alpha**lags for alpha in _GRID]
        best = int(np.argmin(misfits))
        high, low = _GRID[max(best - 1, 0)], _GRID[min(best + 1, len(_GRID) - 1)]
        is_between = slope(low) < 0 < slope(high)
        return np.array([brentq(slope, low, high, xtol=1e-15) if is_between else _GRID[best]])

    def whitened(self, alpha: Array, columns: Array) -> Array:
        if abs(alpha[0]) >= 1:
            raise NotPositive
        has_next = self.clusters.later[:-1] > 0
        rho = has_next * alpha ** np.diff(self.clusters.waves).clip(min=1)
        found = columns.copy()
        found[:, 1:] -= rho * columns[:, :-1]
        found[:, 1:] /= np.sqrt(1 - rho**2)
        return found


class Unstructured(Correlation):
    """A correlation for each pair of waves. One that no cluster has is NaN, and is never used."""

    @cached_property
    def _count(self) -> int:
        count = int(self.clusters.waves.max()) + 1
        if count > _MOST_WAVES:
            raise GlmkitError(
                f'There are {count:,} waves, and the most for "unstructured" is {_MOST_WAVES}. '
                'Number the visits, or use "ar1" or "exchangeable".'
            )
        return count

    @property
    def names(self) -> list[str]:
        return [f"alpha.{j}:{k}" for j, k in itertools.combinations(range(1, self._count + 1), 2)]

    def estimate(self, r: Array) -> Array:
        count = self._count
        products, weights = self._sums_by(lambda a, b: a * count + b, count**2, r)
        return (products / weights).reshape(count, count)[np.triu_indices(count, 1)]

    def whitened(self, alpha: Array, columns: Array) -> Array:
        clusters, whole = self.clusters, np.eye(self._count)
        first, second = np.triu_indices(self._count, 1)
        whole[first, second] = whole[second, first] = alpha
        found = np.empty(columns.shape)
        for size in np.unique(clusters.sizes):
            rows = clusters.starts[clusters.sizes == size, None] + np.arange(size)
            waves = clusters.waves[rows]
            patterns = crossed_codes(list(waves.T))
            examples = np.empty((patterns.max() + 1, size), dtype=np.intp)
            examples[patterns] = waves
            try:
                factors = np.linalg.cholesky(whole[examples[:, :, None], examples[:, None]])
            except np.linalg.LinAlgError:
                raise NotPositive from None
            by_cluster = np.linalg.inv(factors)[patterns] @ columns.T[rows]
            found[:, rows] = by_cluster.transpose(2, 0, 1)
        return found


STRUCTURES: dict[str, type[Correlation]] = {
    "independence": Independence,
    "exchangeable": Exchangeable,
    "ar1": Autoregressive,
    "unstructured": Unstructured,
}
