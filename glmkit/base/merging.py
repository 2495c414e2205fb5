"""Summaries of some rows that add up to the summary of all rows."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from glmkit.base.types import Array


def merge(left: Any, right: Any) -> Any:
    """Add two summaries, item by item through tuples and dicts. None is the empty summary."""
    if left is None or right is None:
        return right if left is None else left
    if isinstance(left, tuple):
        return tuple(map(merge, left, right))
    if isinstance(left, dict):
        return {key: merge(left.get(key), right.get(key)) for key in left | right}
    return left + right


@dataclass(frozen=True, slots=True)
class Span:
    """The least and greatest of some numbers. A NaN among them spoils both, as in R."""

    low: float = np.inf
    high: float = -np.inf

    @classmethod
    def of(cls, values: Array) -> Span:
        return cls(float(values.min()), float(values.max())) if len(values) else cls()

    def __add__(self, other: Span) -> Span:
        return Span(np.minimum(self.low, other.low), np.maximum(self.high, other.high))

    @property
    def ends(self) -> Array:
        return np.array([self.low, self.high])
