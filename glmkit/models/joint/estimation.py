"""From a likelihood to the results that a model holds."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError, SeparationWarning
from glmkit.base.types import Array
from glmkit.data.rows import ModelRows
from glmkit.engine.free_directions import FreeDirections
from glmkit.engine.joint.likelihood import CONSTANT, RowLikelihood, layout_of
from glmkit.engine.joint.maximum import Maximum, maximise
from glmkit.engine.joint.system import System
from glmkit.model.formula_model import terms_of_columns
from glmkit.model.parameters import Parameters
from glmkit.model.quantity import Equations
from glmkit.model.specification import Specification
from glmkit.models.joint.model import NOT_CONVERGED, JointModel

_MOST_COEFFICIENTS = 4000


@dataclass(frozen=True, eq=False)
class Reported:
    """The parameters that R reports, as combinations of the equations' coefficients."""

    names: Sequence[str]
    combinations: Array
    places: tuple[Array, Array]  # as in Parameters

    @classmethod
    def as_fitted(cls, names: Sequence[str], rows: ModelRows, parts: Sequence[int]) -> Reported:
        """The coefficients of each equation in turn, short of any that have no design."""
        ends = np.cumsum([0, *(layout.width for layout in rows.info.layouts)])
        columns = [np.arange(ends[part], ends[part + 1]) for part in parts if part != CONSTANT]
        equations = np.repeat(np.arange(len(columns)), [len(own) for own in columns])
        combinations = np.eye(len(names), len(names) + list(parts).count(CONSTANT))
        return cls(names, combinations, (equations, np.concatenate(columns)))

    def equations(
        self, parts: Sequence[int], places: Sequence[slice], coefficients: Array
    ) -> Equations:
        """The combinations are sums and differences, and so is their inverse."""
        per_parameter = np.linalg.solve(self.combinations @ self.combinations.T, self.combinations)
        return Equations(parts, places, coefficients, per_parameter.T.round())


def refuse_size(widths: Sequence[int]) -> None:
    """Given the number of coefficients in each equation."""
    if not 0 < sum(widths) <= _MOST_COEFFICIENTS:
        raise GlmkitError(
            f"The model would have {sum(widths):,} coefficients in {len(widths):,} equation(s), "
            f"and it needs from 1 to {_MOST_COEFFICIENTS:,}. Change its terms, or merge levels."
        )


def maximum_of(rows: ModelRows, likelihood: RowLikelihood) -> Maximum:
    layouts = rows.info.layouts
    refuse_size([layout_of(part, layouts).width for part in likelihood.parts])
    return rows.run(maximise(rows.run(System.of(likelihood, layouts, rows.count))))


def _as_reported(free: FreeDirections | None, combinations: Array) -> FreeDirections | None:
    if free is None:
        return None
    scale = np.abs(combinations) @ free.scale
    return FreeDirections(combinations @ free.directions, scale, np.zeros(len(scale)))


def limits_among(rows: ModelRows, maximum: Maximum, combinations: Array) -> dict[int, float]:
    """The limit of each combination of the coefficients that is not finite."""
    if maximum.limit is None:
        return {}
    unbounded = np.flatnonzero(maximum.limit.free.move(combinations))
    limits = rows.run(maximum.limit.of_combinations(combinations[unbounded]))
    return dict(zip(unbounded.tolist(), limits.tolist(), strict=True))


def parameters_at(
    rows: ModelRows, maximum: Maximum, reported: Reported, written: int
) -> Parameters:
    """`written` is the number of the formula's parts that have terms of their own."""
    system, combinations = maximum.system, reported.combinations
    is_aliased = ~combinations[:, system.is_free].any(axis=1)
    terms = terms_of_columns(rows.info.designs, written)
    return Parameters(
        tuple(reported.names),
        combinations @ maximum.coefficients,
        aliased=tuple(np.flatnonzero(is_aliased).tolist()),
        infinite=limits_among(rows, maximum, combinations),
        terms=tuple(np.append(terms, 0)[reported.places[1]].tolist()),
        places=reported.places,
        aliasing=_as_reported(system.aliasing(), combinations),
        separation=_as_reported(maximum.limit.free if maximum.limit else None, combinations),
    )


def aliasing_by_part(system: System) -> dict[int, FreeDirections]:
    return {basis.part: basis.problem.aliasing for basis in system.bases if basis.problem.aliasing}


def joint_fields(
    spec: Specification, rows: ModelRows, maximum: Maximum, reported: Reported
) -> dict[str, Any]:
    """The fields of a JointModel, but for `nobs`."""
    system, combinations = maximum.system, reported.combinations
    return {
        "spec": spec,
        "rows": rows,
        "parameters": parameters_at(rows, maximum, reported, len(spec.source.formula.split())),
        "deviance": max(-2 * maximum.log_likelihood, system.likelihood.least_deviance),
        "edf": int(system.is_free.sum()),
        "converged": maximum.converged,
        "likelihood": system.likelihood,
        "equations": reported.equations(
            system.likelihood.parts, system.places, maximum.coefficients
        ),
        "root": combinations @ maximum.root,
        "aliasing_by_part": aliasing_by_part(system),
        "limit": maximum.limit,
    }


def announce_fit(model: JointModel) -> None:
    if model.terms.dropped_response:
        warn("the response appeared on the right-hand side and was dropped")
    if not model.converged:
        warn(NOT_CONVERGED)
    if words := model.separation_words():
        warn(" ".join(words), SeparationWarning)
