"""Submodels: maximum likelihood on some of a design's columns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from typing import TypeVar

import numpy as np

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError, SeparationWarning
from glmkit.base.types import Array
from glmkit.data.rows import ModelRows
from glmkit.engine.audit import fit_glm
from glmkit.engine.passes import Steps, seen_through, together
from glmkit.engine.problem import Problem
from glmkit.engine.rescue import maximise, resume
from glmkit.engine.response_summary import summarise_response
from glmkit.engine.shortcut import Quadratic, quadratic
from glmkit.model.submodels import Refit, Refitter
from glmkit.models.irls.model import IrlsModel
from glmkit.models.irls.score_test import score_statistic

T = TypeVar("T")

# With fewer rows, refits follow R's own path, and so have R's digits even where R has few.
# Under a canonical link R converges to the last printed digit, so any path gives R's answer.
SHORTCUT_FROM_ROWS = 5000
SHORTCUT_FROM_ROWS_IF_NOT_CANONICAL = 100_000
_ROWS_PER_COEFFICIENT = 20  # with fewer, the likelihood is too far from quadratic


class IrlsRefitter(Refitter):
    """Fits submodels of a model's design, or of a wider one that add1() has built."""

    def __init__(self, model: IrlsModel, wider: ModelRows | None, for_scores: bool) -> None:
        self.model, self.rows, self.for_scores = model, wider or model.rows, for_scores
        family = model.family.clamped()
        whole = Problem.of(self.rows.info.layout, family, self.rows.count)
        self.whole = replace(whole, is_refit=True)
        self.control = replace(model.control, trace=False)
        same_rows = self.rows.count == model.rows.count
        self.response = model.response if same_rows else self.rows.run(summarise_response(family))
        fit = model.optimum
        self.own = Refit(fit.deviance - fit.penalty, fit.rank, fit.raw, fit)
        self._quadratic = self._expansion() if same_rows and self._may_shortcut() else None

    def _may_shortcut(self) -> bool:
        fit = self.model.optimum
        if fit.boundary or fit.departure or not fit.converged:
            return False
        if self.for_scores or self.control.epsilon_given:
            return False
        if fit.separation and self.rows is not self.model.rows:
            return False
        least = max(SHORTCUT_FROM_ROWS, _ROWS_PER_COEFFICIENT * fit.rank)
        if not self.model.family.is_canonical:
            least = max(least, SHORTCUT_FROM_ROWS_IF_NOT_CANONICAL)
        return self.rows.count >= least

    def _on_other_rows(self, steps: Steps[T]) -> Steps[T]:
        """An algorithm on the rows that are not separated."""
        separation = self.model.optimum.separation
        return seen_through(separation.other_rows, steps) if separation else steps

    def _expansion(self) -> Quadratic:
        def parts(name: str) -> frozenset[str]:  # a wider formula may reorder an interaction
            return frozenset(name.split(":"))

        model, raw = self.model, self.model.parameters.values
        if self.rows is not model.rows:
            known = dict(zip(map(parts, model.parameters.names), raw, strict=True))
            raw = np.array([known.get(parts(name), 0.0) for name in self.rows.info.design.names])
        scale = self.response.scale(model.deviance, model.rank)
        return self.rows.run(self._on_other_rows(quadratic(self.whole, raw, scale)))

    def run(self, algorithms: Iterable[Steps[T]]) -> list[T]:
        return self.rows.run(together(algorithms, self.whole.layout.width))

    def on_columns(self, column_sets: Iterable[Array]) -> list[Refit]:
        refits = self.run(self.steps(self.whole.on(columns)) for columns in column_sets)
        if any(np.isinf(refit.deviance) and refit.rank for refit in refits):
            raise GlmkitError(
                "no valid set of coefficients has been found for a submodel: without an intercept "
                f"or with this offset, the {self.model.family.link} link cannot give valid means."
            )
        return refits

    def score_statistics(self, pairs: Iterable[tuple[Refit, Array]]) -> list[float]:
        return self.run(
            score_statistic(fit.details, self.whole.on(larger)) for fit, larger in pairs
        )

    def steps(self, problem: Problem, after: Array | None = None) -> Steps[Refit]:
        """One submodel. `after` is a neighbour's coefficients, as along a profile."""
        quick = yield from self._shortcut(problem, after)
        if quick:
            return quick
        start = None if after is None else problem.centre(after)
        fit = yield from fit_glm(problem, self.response, self.control, start, in_model=False)
        if fit is None:
            return Refit(np.inf, len(problem.columns), problem.held)
        for warning in fit.warnings:
            warn(warning)
        if fit.separation and not self.model.optimum.separation:
            message = "Separation: some of the models compared have infinite estimates."
            warn(f"{message} Their deviances and tests still hold.", SeparationWarning)
        return Refit(fit.deviance, fit.rank, fit.raw, fit if self.for_scores else None)

    def directly(self, problem: Problem, starts: list[Array]) -> Steps[Refit]:
        """One submodel by Newton's method alone, where no digit of R's depends on R's path."""
        if not len(problem.columns):
            return (yield from self.steps(problem, starts[0]))
        centred = [problem.starting_at(start) for start in starts]
        place = yield from resume(problem, self.response, centred)
        if place:
            return Refit(place.deviance, len(problem.columns), problem.raw(place.coefficients))
        fit = yield from maximise(problem, self.response, self.control, centred[0])
        return Refit(fit.deviance, fit.rank, fit.raw) if fit else Refit(np.inf, 0, starts[0])

    def _shortcut(self, problem: Problem, after: Array | None) -> Steps[Refit | None]:
        """While all the infinite coefficients are free, the same rows stay separated."""
        if self._quadratic is None:
            return None
        rank = len(problem.columns)
        separation = self.model.optimum.separation
        of_separated = 0.0
        if separation:
            if not np.isin(list(self.model.parameters.infinite), problem.columns).all():
                return None
            needless = np.setdiff1d(separation.problem.columns, separation.limiting_columns)
            problem = problem.on(np.setdiff1d(problem.columns, needless))
            of_separated = self.own.deviance - self._quadratic.deviance
        found = yield from self._on_other_rows(self._quadratic.refit(problem, after))
        if found is None:
            return None
        return Refit(found.deviance + of_separated, rank, problem.raw(found.coefficients))
