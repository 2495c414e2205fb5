"""Pictures of results: the ROC curve and the forest of ratios."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.generics.terms_shown import INTERCEPT, ShownRow
from glmkit.logistic.classification import Roc
from glmkit.logistic.ratio_curve import RatioCurve
from glmkit.logistic.ratios import Ratios, ratio_text
from glmkit.plots import canvas


def roc_curve(result: Roc, ax: Any = None) -> Any:
    x = 1 - result.curve["specificity"].to_numpy()
    y = result.curve["sensitivity"].to_numpy()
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
        canvas.footnote([axes], result._trials.interval_notes)
    return axes


def _log_axis(ax: Any, values: Any, side: str = "x") -> tuple[float, float]:
    from matplotlib import ticker

    logs = np.log(np.append(values[(values > 0) & np.isfinite(values)], 1))
    margin = 0.12 * np.ptp(logs) + 0.05
    low, high = np.exp([logs.min() - margin, logs.max() + margin])
    ax.set(**{f"{side}scale": "log", f"{side}lim": (low, high)})
    axis = getattr(ax, f"{side}axis")
    steps = (1, 2, 5) if high / low < 1e3 else (1,)
    locator = ticker.LogLocator(subs=steps) if high / low > 6 else ticker.MaxNLocator(6)
    ticks = locator.tick_values(low, high)
    clear_of_one = np.abs(np.log(ticks)) > 0.07 * np.log(high / low)
    axis.set_ticks([1, *ticks[(ticks >= low) & (ticks <= high) & clear_of_one]])
    axis.set_major_formatter(ticker.FormatStrFormatter("%g"))
    axis.set_minor_locator(ticker.NullLocator())
    return low, high


def _forest_lines(result: Ratios) -> list[tuple[str, Any]]:
    """Each line's label, with its three numbers, "Ref.", or None under a factor's name."""
    known = result.rows or [ShownRow(str(name), str(name)) for name in result.index]
    rows = [row for row in known if not row.is_basis and not row.name.endswith(INTERCEPT)]
    present = {row.variable for row in rows if row.name in result.index}
    lines: list[tuple[str, Any]] = []
    for variable, group in itertools.groupby(rows, lambda row: row.variable):
        own = [
            row
            for row in group
            if row.name in result.index or (row.is_reference and variable in present)
        ]
        lines += [(variable, None)] if own and own[0].level else []
        for row in own:
            label = (f"    {row.level}" if row.level else variable) + result.per(row.name)
            lines.append(
                (label, "Ref." if row.is_reference else result.loc[row.name].to_numpy(float))
            )
    return lines


def _draw_ratio(ax: Any, place: int, numbers: Array, limits: tuple[float, float]) -> None:
    estimate, lower, upper = numbers
    ax.hlines(place, *np.clip([lower, upper], *limits), color=canvas.POINTS)
    if 0 < estimate < np.inf:
        ax.plot(estimate, place, "s", color="tab:blue")
    for is_open, edge, arrow in ((lower == 0, limits[0], "<"), (np.isinf(upper), limits[1], ">")):
        if is_open:
            ax.plot(edge, place, arrow, color=canvas.POINTS, clip_on=False)


def ratio_band(curve: RatioCurve, notes: bool, ax: Any = None) -> Any:
    table = curve.to_frame()
    x, fit, lower, upper = table.sort_values(table.columns[0]).to_numpy().T
    with canvas.panels(1, ax) as (axes,):
        canvas.band(axes, x, fit, lower, upper, color="tab:blue", as_bars=False)
        axes.axhline(1, **canvas.GUIDE)
        _log_axis(axes, np.array([fit, lower, upper]), "y")
        axes.set(xlabel=canvas.plain(table.columns[0]), ylabel=curve.measure)
        axes.set_title(canvas.plain(curve.heading), fontsize=9)
        canvas.footnote([axes], curve.notes if notes else [])
    return axes


def forest(result: Ratios, notes: bool, ax: Any = None) -> Any:
    """The columns of a spline or a polynomial are left out: no one of them has a ratio to show."""
    lines = _forest_lines(result) if result.shape[1] == 3 else []
    if not lines:
        raise GlmkitError(
            "A forest plot needs the three columns of odds_ratios() or rate_ratios(), and a row "
            "besides the intercept and any spline."
        )
    with canvas.panels(1, ax, height=min(0.5 + 0.3 * len(lines), 40)) as (axes,):
        limits = _log_axis(axes, np.array([x for _, x in lines if isinstance(x, np.ndarray)]))
        texts = []
        for place, (_, numbers) in enumerate(lines):
            if isinstance(numbers, np.ndarray):
                _draw_ratio(axes, place, numbers, limits)
                texts.append("{} ({}, {})".format(*(ratio_text(x, 3) for x in numbers)))
            else:
                texts.append(numbers or "")
                axes.plot(
                    [1] if numbers else [],
                    [place] if numbers else [],
                    "s",
                    color="tab:blue",
                    fillstyle="none",
                )
        axes.axvline(1, **canvas.GUIDE)
        places = range(len(lines))
        axes.set_yticks(
            places, [canvas.plain(label) for label, _ in lines], ha="left", **canvas.NO_TEX
        )
        widest = max(label.get_window_extent().width for label in axes.get_yticklabels())
        axes.tick_params(axis="y", length=0, pad=6 + widest * 72 / axes.figure.dpi)
        beside = axes.secondary_yaxis("right")
        beside.set_ticks(places, texts)
        beside.tick_params(length=0)
        beside.spines["right"].set_visible(False)
        axes.spines[["top", "left", "right"]].set_visible(False)
        xlabel = canvas.plain(f"{result.measure} ({result.columns[1]} to {result.columns[2]})")
        axes.set(ylim=(len(lines) - 0.5, -0.5), xlabel=xlabel)
        title = (line for line in result.event.splitlines() if " is per " not in line)
        axes.set_title(canvas.plain("\n".join(title)), fontsize=9)
        canvas.footnote([axes], result.notes if notes else [])
    return axes
