"""What a transform learns from the data once, and replays on new rows.

A transform asks for a summary, such as a sum or a range. In memory it is computed on the spot.
Over partitions the request interrupts the evaluation, the partitions' summaries are merged, and
the evaluation is run again.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from glmkit.base.errors import GlmkitError

T = TypeVar("T")


class Unlearned(Exception):
    """A summary is needed that must be merged over all partitions."""

    def __init__(self, key: Hashable, summary: Any) -> None:
        self.key, self.summary = key, summary


@dataclass(frozen=True)
class Learner:
    """One call's view of a model's learned state."""

    state: dict[Hashable, Any]
    key: Hashable
    warnings: list[str]
    partial: bool = False  # whether the rows at hand are only some of the data
    replaying: bool = False

    def __call__(self, what: Hashable, summarise: Callable[[], T]) -> T:
        """A summary that `merge` can add up over partitions."""
        key = (self.key, what)
        if key not in self.state:
            if self.partial:
                raise Unlearned(key, summarise())
            self.state[key] = summarise()
        return self.state[key]

    def part(self, place: int) -> Learner:
        """The learner for one of several arguments or columns."""
        return replace(self, key=(self.key, place))

    def whole(self, what: Hashable, summarise: Callable[[], T]) -> T:
        """A summary that needs all the rows at once, such as a quantile."""
        if self.partial and (self.key, what) not in self.state:
            raise GlmkitError(
                "quantiles cannot be learned exactly from partitions. Compute the value, the "
                "breaks or the knots first, and give them as numbers."
            )
        return self(what, summarise)


def on_the_spot() -> Learner:
    return Learner({}, None, [])
