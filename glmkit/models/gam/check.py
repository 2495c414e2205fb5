"""gam_check(): residual plots, and whether each basis is large enough.

If a basis is too small, neighbours' residuals are alike. The k-index is half the mean square of
their differences, over the residuals' own mean square (Wood 2017, section 5.9).
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import special

from glmkit.base.calls import public
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.draws.places import equally_likely
from glmkit.draws.stream import Stream, drawing
from glmkit.formulas.values import numbers
from glmkit.model.model import refusal
from glmkit.models.gam.model import Gam
from glmkit.plots import canvas
from glmkit.plots.restyling import styled
from glmkit.printing.arrays import Matrix
from glmkit.printing.reports import Report
from glmkit.printing.tables import coefficient_table

_MOST_ROWS, _SHUFFLES, _NEIGHBOURS = 5000, 200, 3


@dataclass(frozen=True, repr=False, eq=False)
class GamCheck(Report):
    method: str
    converged: bool
    iterations: int
    k_table: Matrix
    ax: Any

    def to_frame(self) -> pd.DataFrame:
        return self.k_table.to_frame()

    def _text(self) -> str:
        outcome = "converged" if self.converged else "did not converge"
        lines = [
            f"\nMethod: {self.method}",
            f"The search for smoothness {outcome} after {self.iterations} step(s).",
        ]
        if len(self.k_table):
            columns = {name: values.tolist() for name, values in self.k_table.items()}
            lines += [
                "\nBasis dimension (k) checking results. Low p-value (k-index<1) may",
                "indicate that k is too low, especially if edf is close to k'.\n",
                coefficient_table(list(self.k_table.index), columns, 3, "NA"),
            ]
        return "\n".join(lines)


def _neighbours(points: Array) -> tuple[Array, Array]:
    """Pairs of rows: next in order along one variable, or nearest on the unit square of two."""
    if points.shape[1] == 1:
        order = np.argsort(points[:, 0], kind="stable")
        return order[:-1], order[1:]
    from scipy.spatial import KDTree

    scaled = points / np.ptp(points, axis=0)
    nearest = KDTree(scaled).query(scaled, _NEIGHBOURS + 1)[1]
    return np.repeat(nearest[:, 0], _NEIGHBOURS), nearest[:, 1:].ravel()


def _k_index(points: Array, residuals: Array, stream: Stream) -> list[float]:
    """The index, and the share of shuffles of the residuals that give a lower one."""
    first, second = _neighbours(points)
    observed = np.mean((residuals[first] - residuals[second]) ** 2) / 2
    if points.shape[1] == 1:  # R takes a shuffle as the order itself
        first, second = np.arange(len(first)), np.arange(len(first)) + 1
    lower = 0
    for _ in range(_SHUFFLES):
        shuffled = residuals[equally_likely(stream, len(points), len(points), replace=False)]
        lower += np.mean((shuffled[first] - shuffled[second]) ** 2) / 2 < observed
    return [observed / np.mean(residuals**2), lower / _SHUFFLES]


def _k_table(model: Gam, rows: RowsInMemory, stream: Stream) -> Matrix:
    used = np.flatnonzero(rows.block.prior > 0)
    if len(used) > _MOST_ROWS:
        used = used[equally_likely(stream, len(used), _MOST_ROWS, replace=False)]
    residuals = rows.gather(model.row_residuals.deviance)[used]
    table = {}
    for smooth, test in zip(model.design.smooths, model.tests, strict=True):
        found = [np.nan, np.nan]
        if smooth.basis is not None:
            points = np.column_stack(
                [numbers(rows.frame.values[name]) for name in smooth.variables]
            )
            found = _k_index(points[used], residuals, stream)
        table[smooth.label] = [len(smooth), test.edf, *found]
    return Matrix(
        list(table.values()), list(table), ["k'", "edf", "k-index", "p-value"], dtype=float
    )


def _draw(model: Gam, rows: RowsInMemory, axes: Sequence[Any]) -> None:
    parts = model.row_residuals.deviance, model.predictor.eta, model.predictor.mean
    residuals, eta, mu = (rows.block.counted(rows.gather(part)) for part in parts)
    quantiles = special.ndtri((np.arange(len(mu)) + 0.5) / len(mu))
    canvas.points(axes[0], quantiles, np.sort(residuals))
    axes[0].axline((0, 0), slope=residuals.std(), color=canvas.CURVE, linewidth=1)
    axes[0].set(xlabel="theoretical quantiles", ylabel="deviance residuals")
    canvas.points(axes[1], eta, residuals)
    axes[1].set(title="Resids vs. linear pred.", xlabel="linear predictor", ylabel="residuals")
    axes[2].hist(residuals, bins="sturges", color="0.8", edgecolor="white")
    axes[2].set(title="Histogram of residuals", xlabel="Residuals", ylabel="Frequency")
    canvas.points(axes[3], mu, rows.block.counted(rows.block.y))
    axes[3].set(title="Response vs. Fitted Values", xlabel="Fitted Values", ylabel="Response")


@styled
@public
def gam_check(model: Gam, seed: int | None = None, plot: bool = True, ax: Any = None) -> GamCheck:
    """Four plots of a gam's residuals, and a test that each smooth's `k` is large enough.

    Parameters
    ----------
    model : Gam
    seed : int, optional
        For the shuffles behind the p-values. By default they follow `set_seed`.
    plot : bool
    ax : four matplotlib Axes, optional

    Returns
    -------
    GamCheck
        With `converged` and the table `k_table`.

    Examples
    --------
    >>> m = gam("Volume ~ s(Girth, k = 5)", data=datasets.load("trees"))
    >>> gam_check(m, seed=1, plot=False).k_table["k'"].tolist()
    [4.0]
    """
    if not isinstance(model, Gam):
        raise refusal(model, "smooth terms", "gam_check()")
    rows = model.in_memory("gam_check()")
    with drawing(seed) as stream:
        table = _k_table(model, rows, stream)
    if plot:
        with canvas.panels(4, ax) as axes:
            _draw(model, rows, axes)
        ax = canvas.returned(axes)
    return GamCheck(model.method, model.converged, model.iter, table, ax)
