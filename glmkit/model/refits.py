"""Submodels: the model's own estimator on some of a design's columns."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError, SeparationWarning
from glmkit.base.types import Array
from glmkit.engine.audit import fit_glm
from glmkit.engine.firth import penalised_minimum
from glmkit.engine.fit import Fit
from glmkit.engine.passes import Steps, seen_through, together
from glmkit.engine.problem import Problem
from glmkit.engine.rescue import maximise
from glmkit.engine.response_summary import summarise_response
from glmkit.engine.shortcut import Quadratic, quadratic
from glmkit.model.estimation import whole_problem
from glmkit.model.model import Model
from glmkit.model.sample import Sample

# With fewer rows, refits follow R's own path, and so have R's digits even where R has few.
# Under a canonical link R converges to the last printed digit, so any path gives R's answer.
SHORTCUT_FROM_ROWS = 5000
SHORTCUT_FROM_ROWS_IF_NOT_CANONICAL = 100_000


@dataclass(frozen=True)
class Refit:
    deviance: float  # penalised, for a Firth fit; infinite where no valid fit exists
    rank: int
    raw: Array
    fit: Fit | None = None


class Refitter:
    """Fits submodels of a model's design, or of a wider one that add1() has built."""

    def __init__(self, model: Model, wider: Sample | None = None, keep_fits: bool = False) -> None:
        self.model, self.sample, self.keep_fits = model, wider or model.sample, keep_fits
        family = model.family
        if family.is_exact and model.spec.estimator != "firth":
            family = replace(family, link_function=model.spec.family.link_function, is_exact=False)
        self.whole = replace(whole_problem(self.sample, family), is_refit=True)
        self.control = replace(model.spec.control, trace=False)
        same_rows = self.sample.rows.count == model.sample.rows.count
        self.survey = (
            model.estimate.survey if same_rows else self.sample.rows.run(summarise_response(family))
        )
        self.quadratic = self._quadratic() if same_rows and self._is_large_and_plain else None

    @property
    def _is_large_and_plain(self) -> bool:
        fit, control = self.model.solution, self.control
        unusual = (
            (fit.separation and self.sample is not self.model.sample)
            or fit.boundary
            or fit.departure
            or not fit.converged
        )
        tied = self.keep_fits or control.epsilon_given or self.model.spec.estimator == "firth"
        least = 0 if self.model.family.is_canonical else SHORTCUT_FROM_ROWS_IF_NOT_CANONICAL
        enough = self.sample.rows.count >= max(SHORTCUT_FROM_ROWS, least, 20 * self.model.rank)
        return enough and not (unusual or tied)

    def _quadratic(self) -> Quadratic:
        def parts(name: str) -> frozenset[str]:  # a wider formula may reorder an interaction
            return frozenset(name.split(":"))

        known = dict(zip(map(parts, self.model.names), self.model.solution.raw, strict=True))
        raw = np.array([known.get(parts(name), 0.0) for name in self.sample.recipe.design.names])
        raw = self.model.solution.raw if self.sample is self.model.sample else raw
        scale = self.survey.scale(self.model.deviance, self.model.rank)
        steps = quadratic(self.whole, raw, scale)
        separation = self.model.solution.separation
        return self.sample.rows.run(
            seen_through(separation.other_rows, steps) if separation else steps
        )

    @cached_property
    def own(self) -> Refit:
        """The model itself, on the scale of its submodels."""
        fit = self.model.solution
        return Refit(fit.deviance - fit.penalty, fit.rank, fit.raw, fit)

    def on_columns(self, column_sets: Iterable[Array]) -> list[Refit]:
        """Fit each set of columns. The fits share their passes over the data."""
        refits = self.run(self.steps(self.whole.on(columns)) for columns in column_sets)
        if any(np.isinf(refit.deviance) and refit.rank for refit in refits):
            raise GlmkitError(
                "no valid set of coefficients has been found for a submodel: without an intercept "
                f"or with this offset, the {self.model.family.link} link cannot give valid means."
            )
        return refits

    def run(self, algorithms: Iterable[Steps[object]]) -> list:
        return self.sample.rows.run(together(algorithms, self.whole.layout.width))

    def steps(self, problem: Problem, after: Array | None = None) -> Steps[Refit]:
        """One submodel. `after` is a neighbour's coefficients, as along a profile."""
        if self.model.spec.estimator == "firth":
            return (yield from self._penalised(problem, after))
        if found := (yield from self._shortcut(problem, after)):
            return found
        start = None if after is None else problem.centre(after)
        fit = yield from fit_glm(problem, self.survey, self.control, start, in_model=False)
        if fit is None:
            return Refit(np.inf, len(problem.columns), problem.held)
        for warning in fit.warnings:
            warn(warning)
        if fit.separation and not self.model.solution.separation:
            message = "Separation: some of the models compared have infinite estimates."
            warn(f"{message} Their deviances and tests still hold.", SeparationWarning)
        return Refit(fit.deviance, fit.rank, fit.raw, fit if self.keep_fits else None)

    def directly(self, problem: Problem, after: Array) -> Steps[Refit]:
        """One submodel by Newton's method alone, where no digit of R's depends on R's path."""
        if self.model.spec.estimator == "firth" or not len(problem.columns):
            return (yield from self.steps(problem, after))
        fit = yield from maximise(problem, self.survey, self.control, problem.starting_at(after))
        return Refit(fit.deviance, fit.rank, fit.raw) if fit else Refit(np.inf, 0, after)

    def _shortcut(self, problem: Problem, after: Array | None) -> Steps[Refit | None]:
        if self.quadratic is None:
            return None
        rank, separation = len(problem.columns), self.model.solution.separation
        if separation is None:
            found = yield from self.quadratic.refit(problem, after)
            return found and Refit(found.deviance, rank, problem.raw(found.coefficients))
        if not np.isin(self._unbounded, problem.columns).all():
            return None
        needless = np.setdiff1d(separation.problem.columns, separation.limiting_columns)
        problem = problem.on(np.setdiff1d(problem.columns, needless))
        found = yield from seen_through(separation.other_rows, self.quadratic.refit(problem, after))
        left = self.own.deviance - self.quadratic.deviance
        return found and Refit(found.deviance + left, rank, problem.raw(found.coefficients))

    @cached_property
    def _unbounded(self) -> list[int]:
        return list(self.model.runaway)

    def _penalised(self, problem: Problem, after: Array | None) -> Steps[Refit]:
        own = self.model.solution
        problem = problem.on(np.intersect1d(problem.columns, own.problem.columns))
        starts = [
            problem.starting_at(raw) for raw in (own.raw, 0 * own.raw, after) if raw is not None
        ]
        found = yield from penalised_minimum(own.problem, problem, starts, self.control)
        if found is None:
            return Refit(np.inf, len(problem.columns), problem.held)
        return Refit(found.deviance, len(problem.columns), problem.raw(found.coefficients))
