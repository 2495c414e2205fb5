"""The profile of the deviance along each slope."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.joint.ascent import climb
from glmkit.engine.joint.system import System
from glmkit.engine.passes import Steps, together
from glmkit.model.submodels import STEPS_FROM_STOP, Profile
from glmkit.models.joint.model import JointModel


class SlopeProfile(Profile):
    grid_df = None

    def __init__(self, model: JointModel) -> None:
        self.model = model
        self.errors = np.linalg.norm(model.root, axis=1)
        self._to_parameters = np.linalg.inv(model.equations.per_parameter)
        kept = model.parameters.columns[model.parameters.kept]
        self._free = np.append(0, kept[kept > 0])
        self._systems: dict[int, System] = {}

    def run(self, algorithms: Iterable[Steps[Array]]) -> list[Array]:
        return self.model.rows.run(together(algorithms, len(self.errors)))

    def rise(
        self, column: int, value: float, after: Array, as_r: bool
    ) -> Steps[tuple[float, Array]]:
        model, held = self.model, self.model.parameters.columns[column]
        if column not in self._systems:
            free = [self._free[self._free != held]]
            rows = model.rows
            self._systems[column] = yield from System.of(
                model.likelihood, rows.info.layouts, rows.count, free
            )
        system = self._systems[column]
        start = system.centre(model.equations.per_parameter @ after)
        start[held] = value
        iterate, _ = yield from climb(system, start)
        rise = -2 * iterate.log_likelihood - model.deviance
        return rise, self._to_parameters @ system.raw(iterate.coefficients)

    def natural_step(self, column: int) -> float:
        parameters = self.model.parameters
        if parameters.separation is None or column not in parameters.infinite:
            return float(self.errors[column])
        way_back = abs(parameters.values[column]) / STEPS_FROM_STOP
        return max(way_back, parameters.separation.scale[column])
