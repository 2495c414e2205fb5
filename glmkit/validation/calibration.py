"""Predicted against observed proportions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import method_of, public
from glmkit.base.types import EPSILON, Data
from glmkit.classical.proportions import wilson_limit
from glmkit.families.catalog import binomial
from glmkit.logistic.trials import Tally, tally
from glmkit.models.glm.fitting import glm
from glmkit.plots import canvas
from glmkit.plots.dispatch import plot
from glmkit.printing.arrays import RFrame, frame_text
from glmkit.printing.numbers import format_number
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report
from glmkit.rbase.frames import numbered


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Report):
    table: RFrame
    intercept: float
    slope: float
    _notes: Sequence[str]

    def to_frame(self) -> pd.DataFrame:
        return self.table.to_frame()

    def _text(self) -> str:
        intercept, slope = (format_number(x, fewer_digits(3)) for x in (self.intercept, self.slope))
        table = frame_text(self.table, fewer_digits(4))
        heading = f"Calibration: intercept {intercept} (ideally 0), slope {slope} (ideally 1)"
        return "\n".join([heading, "", table, *self._notes])


def _line(trials: Tally) -> tuple[float, float]:
    """The constant with logit(p) as an offset, and the coefficient of logit(p)."""
    logits = special.logit(np.clip(trials.scores, EPSILON, 1 - EPSILON))
    data = {"yes": trials.successes, "no": trials.failures, "logit": logits}
    level, tilt = (
        glm(f"cbind(yes, no) ~ {right}", binomial, data) for right in ("offset(logit)", "logit")
    )
    return float(level.coefficients.iloc[0]), float(tilt.coefficients.iloc[1])


@public
def calibration(
    y: Any, p: Any = None, g: int = 10, newdata: Data | None = None, level: float = 0.95
) -> Calibration:
    """Compare predicted with observed proportions, in the groups of `hoslem_test`.

    Parameters
    ----------
    y, p, newdata
        A binomial model, perhaps with other rows; or outcomes and probabilities.
    g : int
    level : float
        For Wilson's interval in each group.

    Returns
    -------
    Report
        With `table`, `intercept` and `slope`. `plot` draws it.

    Examples
    --------
    >>> round(calibration(glm("y ~ width", binomial, datasets.load("crabs"))).slope, 3)
    1.0
    """
    trials = tally(y, p, "calibration()", newdata)
    area, _ = checks.tail_areas(level)
    trials.require_probabilities()
    trials.require_both("calibration()")
    bins = np.unique(trials.bins(checks.whole("g", g, 1))[0], return_inverse=True)[1]
    n, expected, seen = (
        np.bincount(bins, x)
        for x in (trials.trials, trials.trials * trials.scores, trials.successes)
    )
    columns = {"n": n.astype(int), "predicted": expected / n, "observed": seen / n}
    for name, sign in (("lower", -1), ("upper", 1)):
        columns[name] = np.array(
            [wilson_limit(k / m, m, 0, sign, area) for k, m in zip(seen, n, strict=True)]
        )
    return Calibration(RFrame(columns, numbered(len(n))), *_line(trials), trials.interval_notes)


@method_of(plot, Calibration)
def _draw(x: Calibration, *, ax: Any = None) -> Any:
    with canvas.panels(1, ax, height=4.4) as (axes,):
        axes.plot([0, 1], [0, 1], **canvas.GUIDE)
        (marks,) = axes.plot(x.table["predicted"], x.table["observed"], "o")
        axes.vlines(
            x.table["predicted"], x.table["lower"], x.table["upper"], color=marks.get_color()
        )
        axes.set(xlabel="Mean predicted probability", ylabel="Observed proportion", aspect="equal")
        axes.set_title(f"Calibration: intercept {x.intercept:z.2f}, slope {x.slope:.2f}")
        canvas.footnote([axes], x._notes)
    return axes
