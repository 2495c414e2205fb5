"""Where R's search would end, on a likelihood that may have several peaks.

Newton's method and R's optimiser can climb different peaks of a mixture. So that our maximum is
never the lower one, Newton's method also starts from the end of a search of R's kind: a variable
metric method on the raw coefficients (Nash 1990, Compact Numerical Methods, algorithm 21).
"""

from __future__ import annotations

from functools import partial

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.bfgs import corrected
from glmkit.engine.block import Block
from glmkit.engine.joint.likelihood import design_of
from glmkit.engine.joint.system import System
from glmkit.engine.passes import Steps

_MOST_STEPS, _MOST_SHORTENINGS = 500, 30
_SHORTER = 0.2
_SUFFICIENT = 1e-4  # the share of the promised gain that a step must bring
_SETTLED = 1e-10  # a gain, relative to the log likelihood


def _value_and_score(system: System, raw: Array, block: Block) -> tuple[float, Array]:
    designs = [design_of(basis.part, block) for basis in system.bases]
    eta = [
        rows.predictor(raw[place], False)
        for rows, place in zip(designs, system.places, strict=True)
    ]
    values, scores, _ = system.likelihood.derivatives(block, eta)
    sums = [
        x.layout.score(x.score(block.weighted(u), False))
        for x, u in zip(designs, scores, strict=True)
    ]
    return block.weighted(values).sum(), np.concatenate(sums) * system.is_free


def _along(
    system: System, raw: Array, value: float, slope: float, step: Array
) -> Steps[tuple[Array, float, Array] | None]:
    for _ in range(_MOST_SHORTENINGS):
        reached, score = yield partial(_value_and_score, system, raw + step)
        if reached >= value + _SUFFICIENT * slope:
            return step, reached, score
        step, slope = _SHORTER * step, _SHORTER * slope
    return None


def variable_metric_end(system: System, raw: Array) -> Steps[Array]:
    value, score = yield partial(_value_and_score, system, raw)
    metric, age = np.eye(len(raw)), 0
    for _ in range(_MOST_STEPS):
        step = metric @ score
        found = yield from _along(system, raw, value, step @ score, step)
        if found is None or found[1] - value < _SETTLED * abs(value):
            break
        step, value, new_score = found
        age += 1
        if step @ (score - new_score) > 0 and age <= 2 * len(raw):
            metric = corrected(metric, step, score - new_score)
        else:
            metric, age = np.eye(len(raw)), 0
        raw, score = raw + step, new_score
    return raw
