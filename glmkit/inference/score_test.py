"""Rao's score statistic: what a larger design explains of a smaller fit's working residuals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.fit import Fit
from glmkit.engine.least_squares import least_squares
from glmkit.engine.passes import MemoryRows, Steps
from glmkit.engine.problem import Problem
from glmkit.model.estimation import whole_problem
from glmkit.model.model import Model
from glmkit.model.rows_compared import paired_rows


def _explained(problem: Problem, rows: Callable[[Block], tuple[Array, Array]]) -> Steps[float]:
    def weigh(block: Block) -> tuple[Any, Array, Array]:
        residuals, w = rows(block)
        u = np.where(w > 0, w * residuals, 0)
        return np.array([u.sum(), w.sum()]), u, w

    (total, weight), solution = yield from least_squares(problem, weigh, 1e-11)
    if solution is None:
        return np.nan
    return max(0.0, solution.decrement - (total**2 / weight if problem.centred else 0))


def _working(fit: Fit, block: Block) -> tuple[Array, Array]:
    return fit.working_residuals(block), fit.working_weights(block)


def score_statistic(smaller: Fit | None, larger: Problem) -> Steps[float]:
    """For two sets of columns of one design."""
    return (yield from _explained(larger, partial(_working, smaller))) if smaller else np.nan


def score_between(smaller: Model, larger: Model) -> float:
    """For two models, each with its own design."""
    small, large = (m.sample.in_memory("A Rao test of separate models") for m in (smaller, larger))
    order = paired_rows(large, small)
    parts = (smaller.solution.working_residuals, smaller.solution.working_weights)
    residuals, weights = (small.rows.gather(part)[order] for part in parts)
    rows = MemoryRows(replace(large.block, y=residuals, weights=weights))
    return rows.run(_explained(whole_problem(large), lambda block: (block.y, block.prior)))
