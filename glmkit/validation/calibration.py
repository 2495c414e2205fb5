"""Predicted against observed proportions."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base import checks
from glmkit.base.calls import method_of, public
from glmkit.base.types import EPSILON, Array, Data
from glmkit.classical.proportions import wilson_limit
from glmkit.engine.block import Block
from glmkit.families.catalog import binomial, quasipoisson
from glmkit.formulas.table import DataTable
from glmkit.logistic.trials import Tally, tally
from glmkit.model.capabilities import HasFamily, IndependentRows, Predicts
from glmkit.model.caveats import TAKES_INDEPENDENCE
from glmkit.model.model import require
from glmkit.models.glm.fitting import glm
from glmkit.plots import canvas
from glmkit.plots.dispatch import plot
from glmkit.printing.arrays import RFrame, frame_text
from glmkit.printing.numbers import format_number
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import Report
from glmkit.rbase.frames import numbered
from glmkit.rbase.tails import quantile

_DECIMALS = 8  # beyond which an intercept is only the fit's rounding


@dataclass(frozen=True, repr=False, eq=False)
class Calibration(Report):
    table: RFrame
    intercept: float
    slope: float
    _notes: Sequence[str]
    _of_counts: bool = False

    def to_frame(self) -> pd.DataFrame:
        return self.table.to_frame()

    def _text(self) -> str:
        line = np.round([self.intercept, self.slope], _DECIMALS) + 0.0
        intercept, slope = (format_number(x, fewer_digits(3)) for x in line)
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


def _variances(model: Predicts, block: Block, mu: Array) -> Array:
    """Of one count: a residual of 1 has a Pearson residual of one over its standard deviation."""
    unit = model.residual_types()["pearson"](replace(block, y=mu + 1, weights=None))
    return (model.dispersion() if isinstance(model, HasFamily) else 1.0) / unit**2


def _line_of_counts(y: Array, mu: Array, weights: Array) -> tuple[float, float]:
    """The constant with log(mu) as an offset, and the coefficient of log(mu)."""
    data = {"y": y, "log_mu": np.log(mu), "w": weights}
    tilt = glm("y ~ log_mu", quasipoisson, data, weights="w")
    return float(np.log(weights @ y / (weights @ mu))), float(tilt.coefficients.iloc[1])


def _of_counts(model: Predicts, count: int, newdata: Any, area: float) -> Calibration:
    require(model, IndependentRows, "calibration() of counts")
    if newdata is None:
        block = model.in_memory("calibration()").block
    else:
        block = model.rows.info.observed_block(DataTable.of(newdata, "newdata"))
    mu = model.quantity("response").single(block)
    is_used = (block.prior > 0) & ((mu > 0) | (block.y > 0))  # no exposure and no count say nothing
    block, mu = block[is_used], mu[is_used].clip(min=EPSILON)
    breaks = np.unique(np.quantile(mu, np.linspace(0, 1, count + 1)))
    bins = np.unique(np.searchsorted(breaks[1:-1], mu), return_inverse=True)[1]
    n, expected, seen, variance = (
        np.bincount(bins, block.prior * x) for x in (1, mu, block.y, _variances(model, block, mu))
    )
    margin = -quantile(area) * np.sqrt(variance) / n
    columns = {"n": n if (n % 1).any() else n.astype(int), "predicted": expected / n}
    observed = seen / n
    columns |= {
        "observed": observed,
        "lower": (observed - margin).clip(min=0),
        "upper": observed + margin,
    }
    notes = [TAKES_INDEPENDENCE] if model.robust else []
    table = RFrame(columns, numbered(len(n)))
    return Calibration(table, *_line_of_counts(block.y, mu, block.prior), notes, _of_counts=True)


@public
def calibration(
    y: Any, p: Any = None, g: int = 10, newdata: Data | None = None, level: float = 0.95
) -> Calibration:
    """Compare predicted with observed proportions or counts, in groups by the prediction.

    Parameters
    ----------
    y, p, newdata
        A binomial model or one of counts, perhaps with other rows; or outcomes and probabilities.
    g : int
    level : float
        For Wilson's interval in each group or, for counts, a normal one from the model's variance.

    Returns
    -------
    Report
        With `table`, `intercept` and `slope`. `plot` draws it.

    Examples
    --------
    >>> round(calibration(glm("y ~ width", binomial, datasets.load("crabs"))).slope, 3)
    1.0
    """
    area, _ = checks.tail_areas(level)
    if isinstance(y, Predicts) and y.models_counts and p is None:
        return _of_counts(y, checks.whole("g", g, 1), newdata, area)
    trials = tally(y, p, "calibration()", newdata)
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
        top = x.table[["predicted", "upper"]].to_numpy().max() if x._of_counts else 1
        axes.plot([0, top], [0, top], **canvas.GUIDE)
        (marks,) = axes.plot(x.table["predicted"], x.table["observed"], "o")
        axes.vlines(
            x.table["predicted"], x.table["lower"], x.table["upper"], color=marks.get_color()
        )
        predicted, seen = ("count", "mean") if x._of_counts else ("probability", "proportion")
        axes.set(xlabel=f"Mean predicted {predicted}", ylabel=f"Observed {seen}", aspect="equal")
        axes.set_title(f"Calibration: intercept {x.intercept:z.2f}, slope {x.slope:.2f}")
        canvas.footnote([axes], x._notes)
    return axes
