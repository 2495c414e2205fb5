"""What a model supplies so that its terms can be tested, and its coefficients profiled."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.passes import Steps
from glmkit.rbase.tails import chi_squared_p

STEPS_FROM_STOP = 6  # the way back to zero from where an infinite estimate stopped


@dataclass(frozen=True, eq=False)
class Refit:
    """A model with some of its coefficients fixed."""

    deviance: float  # the objective, on the scale of -2 log likelihood; infinite if none is valid
    rank: int
    coefficients: Array
    details: Any = None  # whatever the kind needs for a score test


class Refitter(ABC):
    """Fits a model's own estimator on some of a design's columns."""

    own: Refit

    @abstractmethod
    def on_columns(self, column_sets: Iterable[Array]) -> list[Refit]:
        """Fit each set of columns. The fits share their passes over the data."""

    def score_statistics(self, pairs: Iterable[tuple[Refit, Array]]) -> list[float]:
        """Rao's statistic for each fit against a larger set of columns, where a kind offers it."""
        raise NotImplementedError


class Profile(ABC):
    """The deviance, in units of the dispersion, as one coefficient is held at other values."""

    errors: Array  # each coefficient's standard error, even where the fit only stopped
    grid_df: float | None  # of R's grid, or None where every end is to be solved for

    @abstractmethod
    def rise(
        self, column: int, value: float, after: Array, as_r: bool
    ) -> Steps[tuple[float, Array]]:
        """The rise in deviance and the coefficients, starting from a neighbour's.

        `as_r` asks for R's own path, where R's digits depend on it.
        """

    @abstractmethod
    def natural_step(self, column: int) -> float:
        """The standard error, unless separation or a boundary has spoiled it."""

    @abstractmethod
    def run(self, algorithms: Iterable[Steps[Array]]) -> list[Array]:
        """Carry out some algorithms together."""


@dataclass(frozen=True, eq=False)
class Changes:
    """The model, then the model with each term dropped (direction -1) or added (1)."""

    direction: int
    deviances: Array
    ranks: Array
    rows: int
    scores: Array | None

    @classmethod
    def of(
        cls, direction: int, fits: Sequence[Any], rows: int, scores: list[float] | None
    ) -> Changes:
        deviances, ranks = np.array([(fit.deviance, fit.rank) for fit in fits]).T
        padded = None if scores is None else np.array([np.nan, *scores])
        return cls(direction, deviances, ranks, rows, padded)

    def gain(self, values: Array) -> Array:
        """How much lower a measure of misfit is in the larger model of each pair."""
        return np.append(np.nan, self.direction * (values[0] - values[1:]))

    @property
    def df(self) -> Array:
        return self.gain(-self.ranks) + 0.0

    def likelihood_columns(self, test: str, k: float, hidden: int = 0) -> dict[str, Array]:
        """Where the deviances are -2 log likelihood. `hidden` parameters are in no rank."""
        columns = {"Df": self.df, "AIC": self.deviances + k * (self.ranks + hidden)}
        if test == "none":
            return columns
        statistic = self.gain(self.deviances).clip(min=0)
        return columns | {"LRT": statistic, "Pr(>Chi)": chi_squared_p(statistic, self.df)}
