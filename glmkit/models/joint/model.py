"""A fit of several equations by maximum likelihood."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import ClassVar

import numpy as np

from glmkit.base.types import Array
from glmkit.data.rows import ModelRows
from glmkit.engine.block import Block
from glmkit.engine.free_directions import FreeDirections
from glmkit.engine.joint.likelihood import RowLikelihood, design_of
from glmkit.engine.joint.limit import Limit
from glmkit.model.capabilities import (
    IndependentRows,
    Likelihood,
    LogLik,
    Scores,
    Submodels,
    Unpenalised,
)
from glmkit.model.caveats import infinite_estimates
from glmkit.model.model import Conventions
from glmkit.model.parameters import Parameters
from glmkit.model.quantity import Equations
from glmkit.model.submodels import Changes, Refit, Refitter
from glmkit.models.joint.refits import JointRefitter
from glmkit.models.methods import WithMethods

_AT_LIMIT = 1e-9  # where estimates are infinite, a smaller probability or mean is zero


@dataclass(eq=False, repr=False, kw_only=True)
class WithEquations(WithMethods):
    """Several linear predictors, some of whose coefficients may be aliased or infinite."""

    equations: Equations
    aliasing_by_part: Mapping[int, FreeDirections]
    limit: Limit | None

    def limits_of(self, combinations: Array) -> Array:
        if self.limit is None:  # which a model file does not keep
            raise self.rows.not_in_memory("The limit of a function of infinite estimates")
        to_raw = np.linalg.pinv(self.equations.per_parameter)
        return self.rows.run(self.limit.of_combinations(combinations @ to_raw))

    def at_limit(self, values: Array) -> Array:
        """Probabilities or means, with zero for those that the climb left just short of it."""
        return np.where(values < _AT_LIMIT, 0, values) if self.parameters.infinite else values

    @property
    def unfixed_rows(self) -> Callable[[Block], Array] | None:
        return partial(_unfixed, self.aliasing_by_part) if self.aliasing_by_part else None


@dataclass(eq=False, repr=False, kw_only=True)
class JointModel(WithEquations, Likelihood, Submodels, IndependentRows, Scores, Unpenalised):
    single_term_tests: ClassVar[tuple[str, ...]] = ("none", "Chisq", "LRT")
    conventions = Conventions(nested_test="Chisq")

    parameters: Parameters
    nobs: int
    deviance: float  # -2 log likelihood
    edf: int  # the rank, with any parameter that is not reported
    converged: bool
    likelihood: RowLikelihood
    root: Array

    def covariance_root(self) -> Array:
        return self.robust.root if self.robust else self.root

    def covariance(self) -> Array:
        return self.robust.matrix if self.robust else self.root @ self.root.T

    @property
    def weights_are_counts(self) -> bool:
        return True

    def log_likelihood(self) -> LogLik:
        return LogLik.of(-self.deviance / 2, self.edf, self.nobs)

    @property
    def df_residual(self) -> int:
        return self.nobs - self.edf

    def parameter_scores(self, block: Block) -> Array:
        scores = self.likelihood.derivatives(block, self.equations(block)).scores
        pairs = zip(self.equations.parts, scores, strict=True)
        raw = np.vstack([design_of(part, block).matrix() * block.weighted(u) for part, u in pairs])
        return raw.T @ self.equations.per_parameter

    def separation_words(self) -> list[str]:
        """What the warning and the note say where estimates are infinite."""
        if not self.parameters.infinite:
            return []
        return [
            f"{infinite_estimates(self.parameters.limits)}, because some outcomes never occur in "
            "some rows. The other estimates, the predictions and likelihood-ratio tests are those "
            "of the limit."
        ]

    def summary_notes(self) -> list[str]:
        found = [f"{words} R prints wherever it stops." for words in self.separation_words()]
        found += [] if self.converged else [NOT_CONVERGED]
        return found + self.covariance_notes()

    # Submodels.

    def refitter(self, wider: ModelRows | None = None, for_scores: bool = False) -> Refitter:
        own = Refit(self.deviance, self.rank, self.parameters.values)
        hidden = self.edf - self.rank
        return JointRefitter(wider or self.rows, self.likelihood, own, hidden)

    @property
    def deviance_scale(self) -> Hashable:
        return type(self)

    def change_columns(
        self, changes: Changes, test: str, k: float, scale: float
    ) -> dict[str, Array]:
        return changes.likelihood_columns(test, k, hidden=self.edf - self.rank)


NOT_CONVERGED = (
    "Newton's method did not reach the maximum of the likelihood, so the estimates cannot be "
    "trusted. Try a smaller model."
)


def _unfixed(aliasing: Mapping[int, FreeDirections], block: Block) -> Array:
    moved = [free.move_rows(design_of(part, block)) for part, free in aliasing.items()]
    return np.any(moved, axis=0)
