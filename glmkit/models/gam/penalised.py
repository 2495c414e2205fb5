"""The fit at given smoothing parameters, and how it moves with their logs rho.

With S = sum_j lambda_j S_j, beta minimises D + beta'S beta, where its score equals S beta. A
subscript on beta is a derivative in rho. Differentiating that equation, with observed weights in
H = X'WX + S,

    beta_j  = -H^-1 lambda_j S_j beta,
    beta_jk = [j = k] beta_j - H^-1 (A_j beta_k + lambda_j S_j beta_k + lambda_k S_k beta_j),

where A_j = X' diag(w' X beta_j) X, and w' is dw / d eta (Wood 2011, JRSS B 73, 3, section 3.4).
Every S_j is diagonal here. Below, p counts the columns that are fitted, and m the penalties whose
lambda is estimated.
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
from glmkit.engine.newton import iterate_at, newton
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem
from glmkit.engine.rescue import with_barrier
from glmkit.engine.response_summary import ResponseSummary
from glmkit.engine.triangles import inverse_triangle

_STEP = 1e-4  # of a linear predictor, for the derivatives of its weights


class Iterate(NamedTuple):
    """The deviance at some coefficients, with its derivatives and without the penalty."""

    coefficients: Array
    deviance: float
    score: Array
    observed: Array  # X'WX, p by p, with the observed weights
    expected: Array  # the same with the expected weights


class WeightChanges(NamedTuple):
    """How X'WX moves with rho, through the weights w.

    Its second derivatives are only ever needed in a trace with some F F'. With q_i = x_i'F F'x_i,
    that is sum_i q_i (w_i'' (X beta_j)_i (X beta_k)_i + w_i' (X beta_jk)_i).
    """

    grams: Array  # m by p by p: A_j
    of_first: Array  # m by m: the first half of the trace
    per_second: Array  # p: X'(q w'), whose product with beta_jk is the second half


class Deviance(ABC):
    """As a function of the coefficients."""

    @abstractmethod
    def minimum(self, ridge: Array, start: Array) -> Steps[Iterate | None]:
        """At the least penalised deviance. None if that is not to be found."""

    @abstractmethod
    def changes(
        self, at: Iterate, d_beta: Array, root: Array, expected: bool
    ) -> Steps[WeightChanges | None]:
        """Of the observed or the expected weights. None if they do not change."""


@dataclass(frozen=True, eq=False)
class QuadraticDeviance(Deviance):
    """It needs no rows, and is exact for a normal response under the identity link."""

    about: Iterate

    def minimum(self, ridge: Array, start: Array) -> Steps[Iterate | None]:
        yield from ()
        centre, deviance, score, _, gram = self.about
        step = inverse_of(gram + np.diag(ridge)) @ (score - ridge * centre)
        new_score = score - gram @ step
        # A quadratic falls by the step times the sum of the scores at its two ends.
        least = max(deviance - step @ (score + new_score), EPSILON * deviance)
        return Iterate(centre + step, least, new_score, gram, gram) if np.isfinite(least) else None

    def changes(self, at: Iterate, d_beta: Array, root: Array, expected: bool) -> Steps[None]:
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
        if family.is_canonical:  # which here means d mu / d eta = V(mu) exactly, so that w = V
            return block.weighted(family.variance(family.link_function.mean(eta)))
        return block.weighted(
            family.working(block.y, eta)[2] if expected else family.observed_weights(block.y, eta)
        )

    def iterate_at(self, coefficients: Array) -> Steps[Iterate | None]:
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
        return Iterate(
            coefficients, deviance, score, self._gram(observed) if observed else expected, expected
        )

    def minimum(self, ridge: Array, start: Array) -> Steps[Iterate | None]:
        problem = replace(self.problem, ridge=self.problem.widened(ridge))
        first = yield from iterate_at(problem, problem.widened(start))
        if np.isinf(first.deviance):
            return None
        last = yield from newton(problem, self.response, first)
        on_edge = False
        if edges(problem.family) and not last.settled:
            last, on_edge = yield from with_barrier(problem, self.response, first)
        if on_edge or not last.settled:
            return None
        return (yield from self.iterate_at(last.coefficients[problem.columns]))

    def changes(
        self, at: Iterate, d_beta: Array, root: Array, expected: bool
    ) -> Steps[WeightChanges]:
        problem, centred = self.problem, self.problem.centred
        coefficients = problem.widened(at.coefficients)
        directions = problem.widened(d_beta.T)
        form = QuadraticForm(problem.layout, problem.widened(root), centred)

        def sums(block: Block) -> tuple[Any, ...]:
            eta = problem.predictor(block, coefficients)
            step = _STEP * (np.abs(eta) if problem.family.link_function.is_power else 1.0)
            below, here, above = (
                self._weights(block, eta + k * step, expected) for k in (-1, 0, 1)
            )
            w1 = (above - below) / (2 * step)
            w2 = (above - 2 * here + below) / step**2
            d_eta = block.images(directions, centred)  # rows by m
            q = form(block)
            grams = tuple(block.gram(w1 * column, centred) for column in d_eta.T)
            return grams, d_eta.T * (q * w2) @ d_eta, block.score(q * w1, centred)

        grams, of_first, per_second = yield sums
        per_second = problem.layout.score(per_second)[problem.columns]
        return WeightChanges(np.array([*map(self._gram, grams)]), of_first, per_second)


def root_of_inverse(matrix: Array) -> Array:
    """F, where F F' is the inverse. It is NaN unless the matrix is positive definite."""
    triangle, failed = lapack.dpotrf(matrix) if len(matrix) else (matrix, 0)
    return matrix * np.nan if failed else inverse_triangle(triangle)


def inverse_of(matrix: Array) -> Array:
    root = root_of_inverse(matrix)
    return root @ root.T


@dataclass(frozen=True, eq=False)
class PenalisedFit:
    at: Iterate
    ridge: Array  # p: the diagonal of S
    ridges: Array  # m by p: that of each lambda_j S_j

    @cached_property
    def inverse(self) -> Array:
        """H^-1."""
        return inverse_of(self.at.observed + np.diag(self.ridge))

    @cached_property
    def expected_root(self) -> Array:
        """F, where F F' is the inverse of X'WX + S with the expected weights."""
        return root_of_inverse(self.at.expected + np.diag(self.ridge))

    @cached_property
    def d_beta(self) -> Array:
        """beta_j: m by p."""
        return -(self.ridges * self.at.coefficients) @ self.inverse

    def d2_beta(self, observed: WeightChanges | None) -> Array:
        """beta_jk: m by m by p."""
        sj_beta_k = self.ridges[:, None] * self.d_beta
        bracket = sj_beta_k + sj_beta_k.transpose(1, 0, 2)
        if observed:
            bracket += self.d_beta @ observed.grams
        is_same = np.eye(len(self.d_beta))[:, :, None]
        return is_same * self.d_beta - bracket @ self.inverse
