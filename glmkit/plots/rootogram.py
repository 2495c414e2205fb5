"""Observed against expected frequencies of counts (Kleiber and Zeileis 2016)."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.generics.checks.frequencies import count_chances
from glmkit.model.capabilities import Predicts, RandomEffects
from glmkit.model.model import Model, require
from glmkit.plots import canvas
from glmkit.plots.restyling import styled
from glmkit.printing.arrays import Vector, frame_text
from glmkit.printing.reports import Report

_MOST_COUNTS = 2000


@dataclass(frozen=True, repr=False, eq=False)
class Rootogram(Report):
    observed: Vector
    expected: Vector
    ax: Any
    _note: str

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame({"observed": self.observed, "expected": self.expected})

    def _text(self) -> str:
        return f"{frame_text(self.to_frame().round(2))}\n{self._note}".rstrip()


def _draw(ax: Any, observed: Array, expected: Array, style: str, is_root: bool) -> None:
    seen, due = (np.sqrt(x) if is_root else x for x in (observed, expected))
    bottoms, heights = {
        "hanging": (due - seen, seen),
        "standing": (0, seen),
        "suspended": (0, due - seen),
    }[style]
    ax.use_sticky_edges = False
    ax.bar(range(len(seen)), heights, bottom=bottoms, color="0.82", edgecolor="0.4", linewidth=0.6)
    ax.plot(due, "o-", color=canvas.CURVE, markersize=4)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.set_ylabel("Square root of the frequency" if is_root else "Frequency")


@styled
@public
def rootogram(
    model: Model,
    max: int | None = None,
    style: str = "hanging",
    scale: str = "sqrt",
    plot: bool = True,
    ax: Any = None,
) -> Rootogram:
    """Hang the observed frequency of each count from the expected one.

    Parameters
    ----------
    model : Model
        A Poisson or negative binomial fit. Prior weights multiply the frequencies. A mixed
        model's are those of the population.
    max : int, optional
        By default, the largest count seen.
    style : {"hanging", "standing", "suspended"}
    scale : {"sqrt", "raw"}
    plot : bool
    ax : Axes, optional

    Returns
    -------
    Report
        With `observed`, `expected` and `ax`.

    Examples
    --------
    >>> m = glm("satellites ~ width", poisson, datasets.load("crabs"))
    >>> rootogram(m, max=1, plot=False)
      observed expected
    0       62    13.98
    1       16    31.21
    """
    model = require(model, Predicts, "rootogram()")
    model = model.population() if isinstance(model, RandomEffects) else model
    log_chance = count_chances(model, "rootogram()")
    block = model.in_memory("rootogram()").block
    y, weights = block.y, block.prior
    top = int(y.max()) if max is None else checks.whole("max", max)
    if top > _MOST_COUNTS:
        raise GlmkitError(f"The counts run to {top:,}. Give max= of at most {_MOST_COUNTS:,}.")
    style = checks.choice("style", style, ("hanging", "standing", "suspended"))
    observed = np.bincount(y[y <= top].astype(int), weights[y <= top], top + 1)
    expected = np.array(
        [weights @ np.exp(log_chance(block, np.full(len(y), float(k)))) for k in range(top + 1)]
    )
    if plot:
        with canvas.panels(1, ax) as (ax,):
            _draw(
                ax,
                observed,
                expected,
                style,
                checks.choice("scale", scale, ("sqrt", "raw")) == "sqrt",
            )
            ax.set_xlabel(canvas.plain(model.terms.frame_names[0]))
            canvas.footnote([ax], [model.groups_note])
    return Rootogram(Vector(observed), Vector(expected), ax, model.groups_note)
