"""Linear programmes with a constraint for each row of the data.

Only the constraints that bind are ever gathered: each pass brings those that the current
solution breaks most, until it breaks none.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial, reduce
from operator import add

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.passes import Steps

# HiGHS's default of 1e-7 mistakes an overlap of one in a million for separation.
_FEASIBILITY = 1e-10
_PER_PASS = 500


@dataclass(frozen=True)
class _Tightest:
    """The distinct constraints with least slack: the slack, the bound, then the coefficients."""

    rows: Array

    def __add__(self, other: _Tightest) -> _Tightest:
        return _Tightest(np.unique(np.vstack([self.rows, other.rows]), axis=0)[:_PER_PASS])


class Programme:
    """Maximise c'z within a box, subject to A z >= b, where a block gives its rows of A and b."""

    def __init__(self, constraints: Callable[[Block], tuple[Array, Array]], size: int) -> None:
        self._constraints = constraints
        self._known = np.zeros((0, size + 1))

    def maximise(self, objective: Array, box: list[tuple[float, float]]) -> Steps[Array | None]:
        from scipy.optimize import linprog

        options = {
            "primal_feasibility_tolerance": _FEASIBILITY,
            "dual_feasibility_tolerance": _FEASIBILITY,
        }
        while True:
            bound, matrix = self._known[:, 0], self._known[:, 1:]
            found = linprog(-objective, -matrix, -bound, bounds=box, options=options).x
            if found is None:
                return None
            tightest = (yield partial(_tightest, self._constraints, found)).rows
            known = np.unique(np.vstack([self._known, tightest[:, 1:]]), axis=0)
            if len(known) == len(self._known) or tightest[0, 0] >= -_FEASIBILITY:
                return found
            self._known = known


def _tightest(
    constraints: Callable[[Block], tuple[Array, Array]], z: Array, block: Block
) -> _Tightest:
    def of(part: Block) -> _Tightest:
        matrix, bound = constraints(part)
        slack = matrix @ z - bound
        order = np.argsort(slack)
        if len(order) > _PER_PASS:  # equal slacks mark rows that are alike
            order = order[np.diff(slack[order], prepend=-np.inf) > 0][:_PER_PASS]
        return _Tightest(np.column_stack([slack[order], bound[order], matrix[order]]))

    return reduce(add, map(of, block.thin_parts()))
