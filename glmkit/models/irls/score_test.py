"""Rao's score statistic U' I^-1 U: what a larger design explains of a fit's working residuals."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base.types import Array
from glmkit.data.sameness import paired_rows
from glmkit.engine.block import Block
from glmkit.engine.fit import Fit
from glmkit.engine.least_squares import least_squares
from glmkit.engine.passes import MemoryRows, Steps
from glmkit.engine.problem import RANK_TOLERANCE, Problem
from glmkit.models.irls.model import IrlsModel


def _explained(problem: Problem, rows: Callable[[Block], tuple[Array, Array]]) -> Steps[float]:
    def weigh(block: Block) -> tuple[Any, Array, Array]:
        residuals, w = rows(block)
        u = np.where(w > 0, w * residuals, 0)
        return np.array([u.sum(), w.sum()]), u, w

    (total, weight), regression = yield from least_squares(problem, weigh, RANK_TOLERANCE)
    if regression is None:
        return np.nan
    return max(0.0, regression.decrement - (total**2 / weight if problem.centred else 0))


def _working(fit: Fit, block: Block) -> tuple[Array, Array]:
    return fit.working_residuals(block), fit.working_weights(block)


def score_statistic(smaller: Fit | None, larger: Problem) -> Steps[float]:
    """For two sets of columns of one design."""
    return (yield from _explained(larger, partial(_working, smaller))) if smaller else np.nan


def score_between(smaller: IrlsModel, larger: IrlsModel) -> float:
    """For two models, each with its own design."""
    purpose = "A Rao test of separate models"
    small = smaller.in_memory(purpose)
    large = larger.in_memory(purpose)
    order = paired_rows(large, small)
    residuals = small.gather(smaller.row_residuals.working)[order]
    weights = small.gather(smaller.working_weights)[order]
    rows = MemoryRows(replace(large.block, y=residuals, weights=weights))
    problem = Problem.of(large.info.layout, larger.family, large.count)
    return rows.run(_explained(problem, lambda block: (block.y, block.prior)))
