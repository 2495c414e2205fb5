"""One weighted least-squares step: by Cholesky where that is safe, and else by QR."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from operator import add
from typing import Any

import numpy as np
from scipy.linalg import lapack

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.conditioning import Weighing, factorise, normal_equations
from glmkit.engine.elimination import step_by_elimination
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem
from glmkit.engine.rank import drop_aliased
from glmkit.engine.triangles import Triangle, solve, triangle_of


@dataclass(frozen=True, eq=False)
class Regression:
    """The regression of working residuals r on a problem's free columns."""

    problem: Problem  # less its aliased columns, and with what was learned of its conditioning
    step: Array  # (X'WX)^-1 X'W r
    decrement: float  # the fall in deviance that the step should bring
    factorise: Callable[[], Array]

    @classmethod
    def of(cls, problem: Problem, triangle: Array, effects: Array) -> Regression:
        """From W^1/2 X = QR and the effects Q' W^1/2 r."""
        return cls(problem, solve(triangle, effects), float(effects @ effects), lambda: triangle)

    @cached_property
    def triangle(self) -> Array:
        """R, where R'R = X'WX. Most of an iteration's steps never need it."""
        return self.factorise()


def _stacked_triangle(problem: Problem, weigh: Weighing, block: Block) -> tuple[Any, Triangle]:
    """The summary, and the R of W^1/2 [X, r]."""
    summary, u, w = weigh(block)
    root = np.sqrt(w)
    residual = np.divide(u, root, out=np.zeros(len(u)), where=root != 0)
    triangles, slices = [], block.thin_slices()
    for rows in slices:
        part = block[rows] if len(slices) > 1 else block
        stacked = np.empty((len(problem.columns) + 1, len(part)))
        np.multiply(part.matrix(problem.centred)[problem.columns], root[rows], out=stacked[:-1])
        stacked[-1] = residual[rows]
        triangles.append(Triangle(triangle_of(stacked.T)))
    return summary, reduce(add, triangles)


def _by_qr(
    problem: Problem, weigh: Weighing, rank_tolerance: float | None
) -> Steps[tuple[Any, Regression | None]]:
    summary, triangle = yield partial(_stacked_triangle, problem, weigh)
    if problem.ridge is not None:
        triangle += Triangle(np.diag(np.append(np.sqrt(problem.ridge[problem.columns]), 0)))
    stacked = triangle.r
    if not np.isfinite(stacked).all():
        return summary, None
    if rank_tolerance:
        problem, stacked = drop_aliased(problem, stacked, rank_tolerance)
    return summary, Regression.of(problem, stacked[:-1, :-1], stacked[:-1, -1])


def _plain_cholesky(gram: Array) -> Array:
    return lapack.dpotrf(gram)[0]


def least_squares(
    problem: Problem, weigh: Weighing, rank_tolerance: float | None = None
) -> Steps[tuple[Any, Regression | None]]:
    """Regress the working residuals. Aliased columns are dropped if a tolerance is given.

    A ridge is added to X'WX, and not to the score. There is no regression where the
    weights or the residuals are not finite.
    """
    if rank_tolerance and problem.basis is not None:
        problem = replace(problem, basis=None)  # rank is judged on the columns as they are
    if problem.by_qr:
        return (yield from _by_qr(problem, weigh, rank_tolerance))
    equations = yield from normal_equations(problem, weigh)
    if not np.isfinite(equations.score.sum() + np.trace(equations.gram)):
        return equations.summary, None
    if problem.basis is None:
        is_level = problem.layout.exclusive_columns[problem.columns]
        step = step_by_elimination(equations.gram, equations.score, is_level)
        if step is not None:
            triangle = partial(_plain_cholesky, equations.gram)
            return equations.summary, Regression(problem, step, step @ equations.score, triangle)
    factorised = yield from factorise(problem, weigh, equations, rank_tolerance)
    if factorised is None:
        return (yield from _by_qr(replace(problem, by_qr=True, basis=None), weigh, rank_tolerance))
    return equations.summary, Regression.of(*factorised)
