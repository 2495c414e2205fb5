"""A model's parameters."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, listing, quoted, suggestion
from glmkit.base.types import Array
from glmkit.engine.free_directions import FreeDirections

LONE = -1  # in place of an equation or a column, for a parameter such as a threshold


@dataclass(frozen=True, eq=False)
class Parameters:
    names: tuple[str, ...]
    values: Array  # all finite: zero where aliased, and where the fit stopped if infinite
    aliased: Sequence[int] = ()
    infinite: Mapping[int, float] = field(default_factory=dict)  # inf, -inf, or NaN for either
    terms: Sequence[int] = ()  # each one's term, from 1; an intercept's is 0
    aliasing: FreeDirections | None = None
    separation: FreeDirections | None = None
    # For each, its equation and its column, counted through all the designs. By default there is
    # one equation, with a parameter for each column.
    places: tuple[Array, Array] | None = None

    @property
    def equations(self) -> Array:
        return self.places[0] if self.places else np.zeros(len(self), dtype=int)

    @property
    def columns(self) -> Array:
        return self.places[1] if self.places else np.arange(len(self))

    def on_columns(self, marked: Array) -> Array:
        """Marks the parameters that belong to some marked columns."""
        return np.append(marked, False)[self.columns]  # LONE is -1, and so picks the False

    def __len__(self) -> int:
        return len(self.names)

    @property
    def kept(self) -> Array:
        """The positions of those that are not aliased."""
        return (
            np.delete(np.arange(len(self)), self.aliased) if self.aliased else np.arange(len(self))
        )

    @property
    def estimates(self) -> Array:
        """As they are reported: NaN if aliased, and infinite if separated."""
        estimates = np.array(self.values, dtype=float)
        for position, value in (dict.fromkeys(self.aliased, np.nan) | dict(self.infinite)).items():
            estimates[position] = value
        return estimates

    @property
    def limits(self) -> dict[str, float]:
        """Each infinite estimate by name, with NaN where either sign will do."""
        return {self.names[j]: limit for j, limit in self.infinite.items()}

    def names_of(self, positions: Sequence[int] | Array) -> list[str]:
        return [self.names[j] for j in positions]

    def masked(self, covariance: Array, fill: float = np.nan) -> Array:
        """A covariance with NaN for every estimate that is not finite."""
        finite = np.isfinite(self.estimates)
        return np.where(np.outer(finite, finite), covariance, fill)

    def positions(self, chosen: Any) -> list[int]:
        return positions_among(self.names, chosen)

    def require_finite(self, purpose: str, among: Sequence[int] | Array | None = None) -> None:
        lost = self.names_of([j for j in self.infinite if among is None or j in among])
        if lost:
            raise GlmkitError(
                f"{purpose} needs finite estimates, and separation leaves none for "
                f'{listing(lost)}. Likelihood-ratio tests still hold, as in drop1(m, test="LRT") '
                'or lrtest(m, smaller), and so does confint(m, method="profile").'
            )

    def require_full_rank(self) -> None:
        if len(self.aliased):
            raise GlmkitError(
                "there are aliased coefficients in the model: "
                f"{listing(self.names_of(self.aliased))}. Drop their terms first."
            )


def _position(names: Sequence[str], item: Any) -> int:
    if isinstance(item, str) and item in names:
        return names.index(item)
    if pd.api.types.is_integer(item) and -len(names) <= item < len(names):
        return int(item) % len(names)
    raise GlmkitError(
        f"The model has no coefficient {item!r}.{suggestion(str(item), names)} Give one "
        f"of {quoted(names, 12)}, or a position from 0 to {len(names) - 1}."
    )


def positions_among(names: Sequence[str], chosen: Any) -> list[int]:
    """Parameters chosen by name, or by position from 0. None is all of them."""
    if chosen is None:
        return list(range(len(names)))
    return [
        _position(names, x) for x in (chosen if pd.api.types.is_list_like(chosen) else [chosen])
    ]
