"""The degrees of freedom of a t or F test on some combinations of the coefficients."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from glmkit.base.types import Array


@dataclass(frozen=True, eq=False)
class Freedom:
    """The same number for every test. An infinite one makes it z or chi-squared."""

    usual: float
    method: str = ""  # where emmeans names one

    @property
    def varies(self) -> bool:
        return False

    def of_each(self, combinations: Array) -> Array:
        return np.full(len(combinations), self.usual)

    def of_all(self, combinations: Array) -> float:
        """The denominator's, for a joint test."""
        return self.usual
