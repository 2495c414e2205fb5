"""The variables of a plot of the data, and the labels that the user gives it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from glmkit.base.errors import GlmkitError, listing
from glmkit.formulas.values import Columns, Factor, Value, as_factor, is_missing
from glmkit.plots.canvas import plain
from glmkit.tables.variables import sides_of

_MOST_LEVELS = 200
LABELS = ("main", "xlab", "ylab", "xlim", "ylim")


class Named(NamedTuple):
    name: str
    value: Value


@dataclass(frozen=True)
class Labels:
    """R's graphical arguments that say what a plot shows. The rest is set on the axes."""

    main: str | None = None
    xlab: str | None = None
    ylab: str | None = None
    xlim: Sequence[float] | None = None
    ylim: Sequence[float] | None = None

    @classmethod
    def taken_from(cls, arguments: dict[str, Any]) -> Labels:
        return cls(**{name: arguments.pop(name) for name in LABELS if name in arguments})

    def put_on(self, ax: Any, x: str, y: str) -> None:
        ax.set_title(plain(self.main or ""))
        ax.set_xlabel(plain(x if self.xlab is None else self.xlab))
        ax.set_ylabel(plain(y if self.ylab is None else self.ylab))
        ax.set_xlim(self.xlim)
        ax.set_ylim(self.ylim)


def shown_levels(variable: Named) -> Factor:
    factor = as_factor(variable.value)
    if len(factor.levels) > _MOST_LEVELS:
        raise GlmkitError(
            f"{variable.name} has {len(factor.levels):,} levels, and a plot has room for "
            f"{_MOST_LEVELS}. If it is a measurement, make it numeric."
        )
    return factor


def complete(*variables: Named) -> list[Named]:
    if len({len(value) for _, value in variables}) > 1:
        lengths = listing(f"{name} has {len(value):,}" for name, value in variables)
        raise GlmkitError(f"'x' and 'y' lengths differ: {lengths} values.")
    for name, value in variables:
        if isinstance(value, Columns):
            raise GlmkitError(f"{name} is a matrix. Plot one column of it.")
    kept = ~np.logical_or.reduce([is_missing(value) for _, value in variables])
    if not kept.any():
        raise GlmkitError(f"No row has a value for {listing(name for name, _ in variables)}.")
    return [Named(name, value[kept]) for name, value in variables]


def variables_in(formula: Any, data: Any, subset: Any) -> tuple[list[Named], Named]:
    left, right = sides_of(formula, data, subset)
    if len(left) != 1 or not right:
        raise GlmkitError(f'A plot needs a formula such as "y ~ x", not {formula!r}.')
    return [Named(*x) for x in right], Named(*left[0])
