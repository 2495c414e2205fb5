"""Coordinates in which one standard deviation or correlation of a random term can be held."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.mixed.objective import OfTheta
from glmkit.engine.triangles import inverse_triangle


class Optimised(Protocol):
    """The end of a search."""

    @property
    def objective(self) -> OfTheta: ...

    @property
    def factors(self) -> list[Array]: ...


class HeldSpread:
    """A term's Lambda, with the columns in question put first.

    In a lower triangle L of that order, the first standard deviation is sigma L[0, 0], and the
    first correlation r has L[1, :2] = s (r, sqrt(1 - r^2)). So either is one coordinate, which is
    held while the others are searched over. With normal errors, log sigma is the last of those.
    """

    def __init__(
        self,
        minimum: Optimised,
        triangle: Array,
        term: int,
        own: tuple[int, ...],
        sigma: float | None,
    ) -> None:
        """`own` has one column of the term for a standard deviation, or two for a correlation."""
        self.minimum, self.term = minimum, term
        self.is_correlation = len(own) == 2
        self.has_sigma, self.sigma = sigma is not None, sigma or 1.0
        order = [*own, *(j for j in range(len(triangle)) if j not in own)]
        self.to_units = inverse_triangle(triangle)[order]
        # Steps are taken on the columns as they are made orthonormal in the new order.
        self.scales = np.abs(np.diagonal(np.linalg.qr(self.to_units.T, mode="r")))
        self.from_units = np.linalg.inv(self.to_units / self.scales[:, None])
        earlier = sum(int(mask.sum()) for mask in minimum.objective.criterion.masks[:term])
        self.place = earlier + self.is_correlation

    def estimate(self) -> float:
        rows = self.sigma * self.to_units @ self.minimum.factors[self.term]
        deviations = np.linalg.norm(rows, axis=1)
        if not self.is_correlation:
            return float(deviations[0])
        correlation = rows[0] @ rows[1] / deviations[0] / deviations[1]
        return float(np.clip(np.nan_to_num(correlation), -1, 1))

    def start(self, factors: Sequence[Array], others: Array) -> Array:
        """The free coordinates of these Lambdas."""
        lower = np.linalg.qr((self.to_units @ factors[self.term]).T, mode="r").T
        lower /= self.scales[:, None]
        lower *= np.where(np.diagonal(lower) < 0, -1, 1)
        if self.is_correlation:  # their roots are searched over, since neither may change its sign
            lower[0, 0] = np.sqrt(lower[0, 0])
            lower[1, 1] = np.sqrt(np.hypot(*lower[1, :2]))
        turned = [*factors[: self.term], lower, *factors[self.term + 1 :]]
        packed = self.minimum.objective.packed(turned, others)
        if self.has_sigma:  # as the log of its ratio to the estimate
            packed = np.append(packed, 0.0)
        return np.delete(packed, self.place)

    def whole(self, value: float, free: Array) -> tuple[list[Array], Array]:
        """The Lambdas and the other parameters, with this one at a value."""
        factors, others = self.minimum.objective.unpacked(np.insert(free, self.place, 0.0))
        if self.has_sigma:  # whose log is then the only other parameter
            others = others + np.log(self.sigma)
        lower = factors[self.term]
        if self.is_correlation:
            lower[0, 0] **= 2
            lower[1, :2] = lower[1, 1] ** 2 * np.array([value, np.sqrt(1 - value**2)])
        else:
            sigma = np.exp(others[0]) if self.has_sigma else 1.0
            lower[0, 0] = value / self.scales[0] / sigma
        factors[self.term] = self.from_units @ lower
        return factors, others
