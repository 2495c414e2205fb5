"""The sentences that go with a model's results, and the covariance that a model may keep."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit.base.errors import listing
from glmkit.base.types import Array

MOST_NAMED = 12

# In simulated logistic trials with unequal clusters, a 5% test rejected 16% of the time with 10
# clusters, and 7% with 50. A t distribution did not cure it (see Cameron and Miller 2015).
ENOUGH_CLUSTERS = 50

NOT_CONVERGED = "The fit did not converge, so its estimates cannot be trusted."
ON_BOUNDARY = "The fit is on a boundary, where Wald tests and intervals do not hold."
SINGULAR = "The fit is singular: a variance is zero, or a correlation is 1 or -1."
TAKES_INDEPENDENCE = "The intervals assume independent rows, so they may be too narrow."
FRACTIONAL_WEIGHTS = (
    "The weights are not whole numbers, yet the errors take them for counts of people. For "
    "sampling weights use robcov(m)."
)


class KeptCovariance(ABC):
    """One that stands in for the fit's own, wherever no other is given."""

    matrix: Array
    root: Array  # F, where F F' is the matrix

    @property
    @abstractmethod
    def notes(self) -> list[str]: ...

    @abstractmethod
    def for_refit(self, model: Any, has_new_rows: bool = False) -> Any:
        """Another fit, with a covariance of the same sort."""


def infinite_estimates(limits: Mapping[str, float]) -> str:
    """The opening of a warning of separation. A limit of NaN may be of either sign."""
    words = {np.inf: "+Inf", -np.inf: "-Inf"}
    named = (f"{name} ({words.get(limit, 'either sign')})" for name, limit in limits.items())
    return f"Separation: no finite estimate exists for {listing(named, MOST_NAMED)}"


def rows_left_out(count: int) -> list[str]:
    words = (
        "1 row with missing values was" if count == 1 else f"{count} rows with missing values were"
    )
    return [f"{words} left out."] if count else []


def few_clusters(counts: Mapping[str, int]) -> list[str]:
    few = [f"{count} of {name}" for name, count in counts.items() if count < ENOUGH_CLUSTERS]
    return [f"With so few clusters ({listing(few)}), intervals may be too narrow."] if few else []
