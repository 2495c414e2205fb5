"""Pictures of results: the ROC curve and the forest of odds ratios."""

from __future__ import annotations

from typing import Any

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.logistic.classification import Roc
from glmkit.logistic.effects import OddsRatios
from glmkit.plots import canvas


def roc_curve(result: Roc, ax: Any = None) -> Any:
    x, y = 1 - result.curve["specificity"].to_numpy(), result.curve["sensitivity"].to_numpy()
    shown = np.arange(len(x))
    if len(x) > 2000:  # keep the corners at each thousandth of the way along
        corners = np.flatnonzero(np.diff(np.floor(500 * (x + y))))
        shown = np.unique([0, *corners, *(corners + 1), len(x) - 1])
    best, (lower, upper) = result.best, result.conf_int
    with canvas.panels(1, ax, height=4.4) as (axes,):
        (curve,) = axes.plot(x[shown], y[shown])
        (mark,) = axes.plot(1 - best.specificity, best.sensitivity, "o", color=curve.get_color())
        axes.plot([0, 1], [0, 1], **canvas.GUIDE)
        area = f"AUC {result.auc:.3f} ({100 * result.level:g}% CI {lower:.3f} to {upper:.3f})"
        # Earlier curves on these axes keep their entries, so that models can be overlaid.
        curve.set_label(area)
        mark.set_label(f"Best cutoff {best.cutoff:.3g}")
        axes.legend(loc="lower right", frameon=False, fontsize=9)
        axes.set(title="ROC curve", xlabel="1 - Specificity", ylabel="Sensitivity", aspect="equal")
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    return axes


def _log_axis(ax: Any, values: Any) -> tuple[float, float]:
    from matplotlib import ticker

    logs = np.log(np.append(values[(values > 0) & np.isfinite(values)], 1))
    margin = 0.12 * np.ptp(logs) + 0.05
    low, high = np.exp([logs.min() - margin, logs.max() + margin])
    ax.set(xscale="log", xlim=(low, high))
    steps = (1, 2, 5) if high / low < 1e3 else (1,)
    ax.xaxis.set_major_locator(
        ticker.LogLocator(subs=steps) if high / low > 6 else ticker.MaxNLocator(6)
    )
    ax.xaxis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    ax.xaxis.set_minor_locator(ticker.NullLocator())
    return low, high


def forest(result: OddsRatios, ax: Any = None) -> Any:
    table = result.drop(index="(Intercept)", errors="ignore")
    if table.empty or table.shape[1] != 3:
        raise GlmkitError(
            "A forest plot needs the three columns of odds_ratios(), and a row besides "
            "the intercept."
        )
    values, rows = table.to_numpy(), np.arange(len(table))
    with canvas.panels(1, ax, height=min(0.9 + 0.35 * len(table), 40)) as (axes,):
        low, high = _log_axis(axes, values)
        estimate, lower, upper = values.T
        axes.hlines(rows, np.clip(lower, low, high), np.clip(upper, low, high), color=canvas.POINTS)
        axes.plot(
            np.where((estimate > 0) & np.isfinite(estimate), estimate, np.nan),
            rows,
            "s",
            color="tab:blue",
        )
        for open_ended, edge, arrow in ((lower == 0, low, "<"), (np.isinf(upper), high, ">")):
            if open_ended.any():
                axes.plot(
                    [edge] * open_ended.sum(),
                    rows[open_ended],
                    arrow,
                    color=canvas.POINTS,
                    clip_on=False,
                )
        axes.axvline(1, **canvas.GUIDE)
        axes.set_yticks(rows, [canvas.plain(label) for label in table.index], **canvas.NO_TEX)
        axes.set(
            ylim=(len(table) - 0.5, -0.5),
            xlabel=canvas.plain(f"Odds ratio ({table.columns[1]} to {table.columns[2]})"),
        )
        axes.set_title(canvas.plain(result.event), fontsize=10)
    return axes
