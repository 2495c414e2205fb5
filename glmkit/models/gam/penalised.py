"""The fit at given smoothing parameters, and how it moves with their logs rho.

With S = sum_j lambda_j S_j, beta minimises D + beta'S beta. With observed weights in
H = X'WX + S,

    beta_j  = -H^-1 lambda_j S_j beta,
    beta_jk = [j = k] beta_j - H^-1 (A_j beta_k + lambda_j S_j beta_k + lambda_k S_k beta_j),

where A_j = X' diag(w' X beta_j) X, and w' is dw / d eta (Wood 2011, JRSS B 73, 3, section 3.4).
Every S_j is diagonal here, and vectors span the free columns alone.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import lapack

from glmkit.base.types import EPSILON, Array
from glmkit.engine.barrier import edges
from glmkit.engine.block import Block, QuadraticForm
from glmkit.engine.irls import weigh
from glmkit.engine.newton import newton, place_at
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem
from glmkit.engine.rescue import with_barrier
from glmkit.engine.response_summary import ResponseSummary
from glmkit.engine.triangles import inverse_triangle

_STEP = 1e-4  # of a linear predictor, for the derivatives of its weights


class Expansion(NamedTuple):
    """The deviance about some coefficients."""

    coefficients: Array
    deviance: float
    score: Array
    observed: Array  # X'WX
    expected: Array


class WeightChanges(NamedTuple):
    """For weights w, and q = x'F F'x with some matrix F."""

    grams: Array  # X' diag(w' X beta_j) X, for each j
    pull: Array  # X'(q w')
    bends: Array  # sum of q w'' (X beta_j) (X beta_k)


class Deviance(ABC):
    """As a function of the coefficients."""

    @abstractmethod
    def minimum(self, ridge: Array, start: Array) -> Steps[Expansion | None]:
        """At the least penalised deviance. None if that is not to be found."""

    @abstractmethod
    def changes(
        self, at: Expansion, moves: Array, root: Array, expected: bool
    ) -> Steps[WeightChanges | None]:
        """Of the observed or the expected weights. None if they do not change."""


@dataclass(frozen=True, eq=False)
class QuadraticDeviance(Deviance):
    """It needs no rows, and is exact for a normal response under the identity link."""

    about: Expansion

    def minimum(self, ridge: Array, start: Array) -> Steps[Expansion | None]:
        yield from ()
        centre, deviance, score, _, gram = self.about
        step = inverse_of(gram + np.diag(ridge)) @ (score - ridge * centre)
        left = score - gram @ step
        least = max(deviance - step @ (score + left), EPSILON * deviance)
        return Expansion(centre + step, least, left, gram, gram) if np.isfinite(least) else None

    def changes(self, at: Expansion, moves: Array, root: Array, expected: bool) -> Steps[None]:
        yield from ()
        return None


@dataclass(frozen=True, eq=False)
class ExactDeviance(Deviance):
    problem: Problem
    response: ResponseSummary

    def _gram(self, parts: Any) -> Array:
        columns = self.problem.columns
        return self.problem.layout.gram(parts)[np.ix_(columns, columns)]

    def _weights(self, block: Block, eta: Array, expected: bool) -> Array:
        family = self.problem.family
        if family.is_canonical:
            return block.weighted(family.variance(family.link_function.mean(eta)))
        return block.weighted(
            family.working(block.y, eta)[2] if expected else family.observed_weights(block.y, eta)
        )

    def expansion(self, coefficients: Array) -> Steps[Expansion | None]:
        problem, centred = self.problem, self.problem.centred
        at = problem.widened(coefficients)

        def sums(block: Block) -> tuple[Any, ...]:
            summary, u, w = weigh(problem, at, block)
            observed = None
            if not problem.family.is_canonical:
                observed = block.gram(
                    self._weights(block, problem.predictor(block, at), False), centred
                )
            return summary, block.score(u, centred), block.gram(w, centred), observed

        (deviance, eta), score, expected, observed = yield sums
        if not (np.isfinite(deviance) and problem.family.allows(eta)):
            return None
        expected = self._gram(expected)
        score = problem.layout.score(score)[problem.columns]
        return Expansion(
            coefficients, deviance, score, self._gram(observed) if observed else expected, expected
        )

    def minimum(self, ridge: Array, start: Array) -> Steps[Expansion | None]:
        problem = replace(self.problem, ridge=self.problem.widened(ridge))
        place = yield from place_at(problem, problem.widened(start))
        if np.isinf(place.deviance):
            return None
        start_place = place
        place = yield from newton(problem, self.response, place)
        if edges(problem.family) and not place.settled:
            place, on_edge = yield from with_barrier(problem, self.response, start_place)
            place = replace(place, settled=place.settled and not on_edge)
        return (
            (yield from self.expansion(place.coefficients[problem.columns]))
            if place.settled
            else None
        )

    def changes(
        self, at: Expansion, moves: Array, root: Array, expected: bool
    ) -> Steps[WeightChanges]:
        problem, centred = self.problem, self.problem.centred
        coefficients = problem.widened(at.coefficients)
        directions = problem.widened(moves.T)
        form = QuadraticForm(problem.layout, problem.widened(root), centred)

        def sums(block: Block) -> tuple[Any, ...]:
            eta = problem.predictor(block, coefficients)
            step = _STEP * (np.abs(eta) if problem.family.link_function.is_power else 1.0)
            below, here, above = (
                self._weights(block, eta + k * step, expected) for k in (-1, 0, 1)
            )
            slope = (above - below) / (2 * step)
            bend = (above - 2 * here + below) / step**2
            images = block.images(directions, centred)
            leverages = form(block)
            grams = tuple(block.gram(slope * image, centred) for image in images.T)
            return (
                grams,
                block.score(leverages * slope, centred),
                images.T * (leverages * bend) @ images,
            )

        grams, pull, bends = yield sums
        return WeightChanges(
            np.array([*map(self._gram, grams)]), problem.layout.score(pull)[problem.columns], bends
        )


def root_of_inverse(matrix: Array) -> Array:
    """F, where F F' is the inverse. It is NaN unless the matrix is positive definite."""
    triangle, failed = lapack.dpotrf(matrix) if len(matrix) else (matrix, 0)
    return matrix * np.nan if failed else inverse_triangle(triangle)


def inverse_of(matrix: Array) -> Array:
    root = root_of_inverse(matrix)
    return root @ root.T


@dataclass(frozen=True, eq=False)
class PenalisedFit:
    at: Expansion
    ridge: Array  # the diagonal of S
    ridges: Array  # that of lambda_j S_j, for each j that is estimated

    @cached_property
    def inverse(self) -> Array:
        return inverse_of(self.at.observed + np.diag(self.ridge))

    @cached_property
    def moves(self) -> Array:
        """beta_j, a row for each."""
        return -(self.ridges * self.at.coefficients) @ self.inverse

    def second_moves(self, observed: WeightChanges | None) -> Array:
        """beta_jk, in an array of j by k by coefficient."""
        pulls = self.ridges[:, None] * self.moves
        pulls = pulls + pulls.transpose(1, 0, 2)
        if observed:
            pulls += self.moves @ observed.grams
        return np.eye(len(self.moves))[:, :, None] * self.moves - pulls @ self.inverse
