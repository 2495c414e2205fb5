"""The profile of a fit's deviance along each coefficient."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.least_squares import least_squares
from glmkit.engine.passes import Steps
from glmkit.model.submodels import STEPS_FROM_STOP, Profile
from glmkit.models.irls.refits import IrlsRefitter

_BETTER_FIT = -1e-3  # a rise below this shows that the fit was not at the maximum


class IrlsProfile(Profile):
    def __init__(self, refitter: IrlsRefitter, on_grid: bool = True) -> None:
        self.refitter, self.model = refitter, refitter.model
        model = self.model
        self.dispersion = model.dispersion()
        self.errors = np.linalg.norm(model.covariance_root(), axis=1)
        self.free = refitter.whole.on(model.parameters.kept)
        self.grid_df = None
        if on_grid and not model.boundary:
            df = model.rows.count - len(model.parameters)
            df = df if df > 0 else model.df_residual
            self.grid_df = np.inf if model.family.fixed_dispersion or not df else df

    def run(self, algorithms: Iterable[Steps[Array]]) -> list[Array]:
        return self.refitter.run(algorithms)

    def _carried_along(self, column: int, value: float, after: Array) -> Array:
        """The other coefficients moved by their regression on this one."""
        factor = self.model.optimum.raw_factor
        covariances = factor @ factor[column]
        return after + (value - after[column]) * covariances / covariances[column]

    def rise(
        self, column: int, value: float, after: Array, as_r: bool
    ) -> Steps[tuple[float, Array]]:
        problem = self.free.holding(column, value)
        if as_r:
            refit = yield from self.refitter.steps(problem, after)
        else:
            starts = [after]
            if not np.isclose(after[column], value, rtol=1e-12, atol=0):
                starts.append(self._carried_along(column, value, after))
            refit = yield from self.refitter.directly(problem, starts)
        rise = (refit.deviance - self.refitter.own.deviance) / self.dispersion
        if rise < _BETTER_FIT and not self.model.converged and not self.model.parameters.infinite:
            raise GlmkitError(
                "profiling has found a better solution, so original fit had not converged. "
                "Refit without maxit, or with a larger one."
            )
        return rise, refit.coefficients

    def natural_step(self, column: int) -> float:
        parameters = self.model.parameters
        if column in parameters.infinite:
            way_back = abs(parameters.values[column]) / STEPS_FROM_STOP
            return max(way_back, self._typical_errors[column])
        return self._typical_errors[column] if self.model.boundary else self.errors[column]

    @cached_property
    def _typical_errors(self) -> Array:
        """The standard errors that the design would give if every mean were the overall one."""
        response, family = self.refitter.response, self.model.family
        slope = family.link_function.slope(np.array(response.level))
        weight = float(slope**2 / family.variance(np.array(response.inner_mean)))
        steps = least_squares(
            self.free, lambda block: (None, np.zeros(len(block)), weight * block.prior)
        )
        _, regression = self.model.rows.run(steps)
        if regression is None:
            return self.errors
        level = replace(self.model.optimum, triangle=regression.triangle)
        return np.sqrt(self.dispersion) * np.linalg.norm(level.raw_factor, axis=1)
