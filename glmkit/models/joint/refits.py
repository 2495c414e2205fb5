"""Submodels: the same likelihood on some of the columns."""

from __future__ import annotations

import itertools
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.rows import ModelRows
from glmkit.engine.joint.likelihood import RowLikelihood
from glmkit.engine.joint.limit import find_limit
from glmkit.engine.joint.maximum import highest
from glmkit.engine.joint.system import System
from glmkit.engine.passes import Steps, together
from glmkit.model.submodels import Refit, Refitter


@dataclass
class JointRefitter(Refitter):
    rows: ModelRows
    likelihood: RowLikelihood
    own: Refit
    hidden: int  # parameters that do not count in a rank

    def _of_each_part(self, columns: Array) -> list[Array]:
        """Columns are numbered through the parts, and here within each."""
        ends = np.cumsum([0, *(layout.width for layout in self.rows.info.layouts)])
        return [
            columns[(start <= columns) & (columns < end)] - start
            for start, end in itertools.pairwise(ends)
        ]

    def _steps(self, columns: Array) -> Steps[Refit]:
        free = self._of_each_part(columns)
        system = yield from System.of(
            self.likelihood, self.rows.info.layouts, self.rows.count, free
        )
        iterate, converged = yield from highest(system)
        if not converged:
            warn("One of the models compared did not converge.")
        is_unbounded = np.isinf(self.likelihood.least_deviance)
        if is_unbounded and (yield from find_limit(system, iterate)):
            raise GlmkitError(
                "One of the models compared fits some rows perfectly, so its likelihood is "
                "infinite. Leave out the terms that single those rows out."
            )
        rank = len(iterate.score) - self.hidden
        return Refit(-2 * iterate.log_likelihood, rank, system.raw(iterate.coefficients))

    def on_columns(self, column_sets: Iterable[Array]) -> list[Refit]:
        return self.rows.run(together(map(self._steps, column_sets), len(self.own.coefficients)))
