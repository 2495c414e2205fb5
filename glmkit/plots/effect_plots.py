"""Pictures of effect displays and of marginal means."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of, public, unwarned
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array
from glmkit.formulas.syntax import names_in
from glmkit.formulas.terms import as_formula
from glmkit.generics.effects.avg_functions import Standardised
from glmkit.generics.effects.effect import Effect, EffectDisplay, EffectList
from glmkit.generics.effects.grid import Predictors
from glmkit.generics.means.contrasts import means_of
from glmkit.generics.means.emmeans import emmeans
from glmkit.generics.means.layout import groups_of
from glmkit.generics.means.result import Means, MeansList
from glmkit.model.capabilities import Predicts
from glmkit.model.model import Model, require
from glmkit.plots import canvas
from glmkit.plots.dispatch import plot
from glmkit.plots.restyling import styled
from glmkit.printing.numbers import label_of, signif

_MOST_PANELS = 30
_CURVE_POINTS = 60
_TICK_GAP = 0.08  # of the axis


def _title(table: pd.DataFrame, names: Sequence[str], row: int) -> str:
    return ", ".join(f"{name} = {label_of(table[name].iloc[row])}" for name in names)


def _panel_rows(table: pd.DataFrame, names: Sequence[str]) -> list[Array]:
    groups = groups_of(table, names)
    if len(groups) > _MOST_PANELS:
        raise GlmkitError(
            f"That is {len(groups)} panels, and the most is {_MOST_PANELS}. Give fewer levels."
        )
    return groups


def _draw_lines(
    ax: Any,
    table: pd.DataFrame,
    x: str,
    trace: Sequence[str],
    columns: Sequence[str],
    as_levels: bool,
) -> dict[str, Any]:
    """A line for each value of `trace`. `columns` are the estimate and, if wanted, its two ends."""
    codes, levels = pd.factorize(table[x])
    groups, entries = groups_of(table, trace), {}
    for k, rows in enumerate(groups):
        shift = 0.3 * ((k + 0.5) / len(groups) - 0.5) * (len(columns) > 1)
        places = codes[rows] + shift if as_levels else table[x].to_numpy()[rows]
        fit, *ends = table[list(columns)].to_numpy()[rows].T
        lower, upper = ends or (fit * np.nan, fit * np.nan)
        entries[_title(table, trace, rows[0])] = canvas.band(
            ax, places, fit, lower, upper, f"C{k}", as_levels
        )
        if as_levels:
            ax.plot(places, fit, color=f"C{k}", linewidth=1)
    canvas.label_levels(ax, x, list(map(label_of, levels)) if as_levels else [])
    return entries if trace else {}


def _effect_label(effect: EffectDisplay, as_means: bool) -> str:
    response = effect._predictors.model.terms.frame_names[0]
    return f"{response} (probability)" if effect._outcomes and as_means else response


def _one_digit(x: float) -> float:
    """A response at one significant digit, counted from 1 where a probability is near it."""
    return 1 - signif(1 - x, 1) if 0.9 < x < 1 else signif(x, 1)


def _in_response_units(ax: Any, effect: EffectDisplay) -> None:
    """Ticks at round responses, on an axis that stays that of the link."""
    from matplotlib.ticker import MaxNLocator

    (low, high), link = ax.get_ylim(), effect._link
    means = link.mean(np.linspace(low, high, 7))
    means = means[np.isfinite(means)]
    candidates = {*MaxNLocator(6).tick_values(means.min(), means.max()), *map(_one_digit, means)}
    ticks: dict[float, str] = {}
    for tick in sorted(sorted(candidates), key=lambda x: len(f"{x:g}")):
        place = float(link.predictor(np.array(tick)))
        if low <= place <= high and all(abs(place - x) > _TICK_GAP * (high - low) for x in ticks):
            ticks[place] = f"{tick:g}"
    ax.set_yticks(list(ticks), list(ticks.values()))


def _smoothed(effect: EffectDisplay) -> tuple[EffectDisplay, str]:
    """The effect on a fine grid of the variable that goes across: its first number, if any."""
    predictors = effect._predictors
    levels = {k: list(v) for k, v in effect._levels.items()}
    x = next((name for name in levels if predictors.is_number(name)), next(iter(levels)))
    if predictors.is_number(x) and predictors.seen[x].dtype.kind != "M":
        levels[x] = np.linspace(min(levels[x]), max(levels[x]), _CURVE_POINTS).tolist()
    given = effect.confidence_level, effect.offset, effect._covariance
    with unwarned():  # it has said once which groups it is for
        return Effect(list(levels), predictors.model, levels, *given), x


@method_of(plot, EffectDisplay, EffectList)
def _of_effects(
    x: EffectDisplay | EffectList,
    *,
    type: str = "rescale",
    multiline: bool = False,
    ax: Any = None,
    notes: bool = True,
) -> Any:
    scale = checks.choice("type", type, ("rescale", "response", "link"))
    wanted = []
    effects = [x] if isinstance(x, EffectDisplay) else list(x._effects.values())
    for effect, across in map(_smoothed, effects):
        # As in R, the probabilities of several categories are drawn as they are.
        as_means = scale == "response" or (scale == "rescale" and effect._outcomes)
        table = effect.frame("response" if as_means else "link")
        others = [name for name in effect._levels if name != across]
        trace, apart = (others[:1], others[1:]) if multiline else ([], others)
        if effect._outcomes:  # a line for each, and so a panel for each other setting
            trace, apart = list(effect._response_levels), others
        wanted += [
            (effect, table.iloc[rows], across, trace, apart) for rows in _panel_rows(table, apart)
        ]
    with canvas.panels(len(wanted), ax) as axes:
        first: dict[int, Any] = {}
        keys: dict[tuple[str, ...], tuple[Any, dict[str, Any]]] = {}  # the last panel of each
        for (effect, table, across, trace, apart), panel in zip(wanted, axes, strict=True):
            if first.setdefault(id(effect), panel) is not panel:
                panel.sharey(first[id(effect)])
            predictors = effect._predictors
            columns, as_levels = ("fit", "lower", "upper"), not predictors.is_number(across)
            entries = _draw_lines(panel, table, across, trace, columns, as_levels)
            keys[tuple(entries)] = panel, entries
            if predictors.is_number(across):
                canvas.rug(panel, predictors.seen[across].to_numpy())
            panel.set_title(canvas.plain(_title(table, apart, 0)), fontsize=10)
            panel.set_ylabel(canvas.plain(_effect_label(effect, scale != "link")))
        for panel, entries in keys.values():
            canvas.key_beside(panel, entries, is_last=panel is axes[-1])
        for (effect, *_), panel in zip(wanted, axes, strict=True):
            if scale == "rescale" and effect._link.name != "identity" and not effect._outcomes:
                _in_response_units(panel, effect)
        caveats = [effects[0]._predictors.model.groups_note, *effects[0].notes]
        canvas.footnote(axes, caveats if notes else [])
    return canvas.returned(axes)


def _with_intervals(means: Means) -> tuple[pd.DataFrame, list[str]]:
    table = means.showing(infer=(True, False)).to_frame()
    return table, [means.heading, *table.columns[-2:]]


def _draw_intervals(ax: Any, labels: pd.DataFrame, numbers: Array) -> None:
    """A line for each row, from the top. `numbers` has its estimate and its two ends."""
    places, (fit, lower, upper) = range(len(labels)), numbers.T
    ax.hlines(places, lower, upper, color="tab:blue", linewidth=6, alpha=0.35)
    ax.plot(fit, places, "o", color="black", markersize=4)
    texts = [" ".join(map(label_of, row)) for row in labels.to_numpy()]
    ax.set_yticks(places, list(map(canvas.plain, texts)), **canvas.NO_TEX)
    ax.set_ylim(len(labels) - 0.5, -0.5)


def _height(lines: int) -> float:
    return min(1.2 + 0.3 * lines, 20)


@method_of(plot, Means, MeansList)
@passes_on(("type", "level", "adjust", "by"))
def _of_means(x: Means | MeansList, *, ax: Any = None, notes: bool = True, **choices: Any) -> Any:
    means = means_of(x, "plot").showing(**choices)
    table, columns = _with_intervals(means)
    own = [k for k in means._labels if k not in means._by]
    groups = _panel_rows(table, means._by)
    with canvas.panels(len(groups), ax, _height(len(groups[0])), is_stack=True) as axes:
        for rows, panel in zip(groups, axes, strict=True):
            if panel is not axes[0]:
                panel.sharex(axes[0])
            _draw_intervals(panel, table[own].iloc[rows], table[columns].to_numpy()[rows])
            panel.set_ylabel(canvas.plain(":".join(own)))
            panel.set_title(canvas.plain(_title(table, means._by, rows[0])), fontsize=10)
        axes[-1].set_xlabel(canvas.plain(means.heading))
        canvas.footnote(axes, [means._model.groups_note, *means.notes] if notes else [])
    return canvas.returned(axes)


@method_of(plot, Standardised)
def _of_averages(x: Standardised, *, ax: Any = None, notes: bool = True) -> Any:
    table = x.to_frame()
    labels = table.iloc[:, : table.columns.get_loc("estimate")]
    with canvas.panels(1, ax, _height(len(table))) as (axes,):
        _draw_intervals(axes, labels, table[["estimate", "conf.low", "conf.high"]].to_numpy())
        if x._no_effect is not None:
            axes.axvline(x._no_effect, **canvas.GUIDE)
        else:
            axes.set_ylabel(canvas.plain(", ".join(labels)))
        axes.set_xlabel(f"Estimate ({x._headings['conf.low']} to {x._headings['conf.high']})")
        canvas.footnote([axes], x.notes if notes else [])
    return axes


@styled
@public
@passes_on(
    ("at", "weights", "offset", "regrid", "vcov", "type", "level", "mode", "marginal", "component")
)
def emmip(
    model: Model,
    formula: str,
    CIs: bool = False,
    ax: Any = None,
    notes: bool = True,
    **arguments: Any,
) -> Any:
    """An interaction plot of marginal means.

    Parameters
    ----------
    model : Model
    formula : str
        ``"a ~ b | c"``: a line for each level of a, against b, in a panel for each level of c.
    CIs : bool
    ax : Axes, optional
    notes : bool
        Whether to write the model's notes below.
    **arguments
        As in `emmeans`.

    Examples
    --------
    >>> m = lm("breaks ~ wool * tension", datasets.load("warpbreaks"))
    >>> emmip(m, "wool ~ tension").get_xlabel()
    'tension'
    """
    model = require(model, Predicts, "emmip()")
    first, *rest = as_formula(formula).split()
    trace = names_in(first.response) if first.response else []
    across = names_in(first.right)
    apart = [name for part in rest for name in names_in(part.right)]
    if len(across) != 1:
        raise GlmkitError('The formula needs one variable to go across, as in "a ~ b".')
    means = emmeans(model, [*across, *trace, *apart], **arguments)
    table, columns = _with_intervals(means)
    groups = _panel_rows(table, apart)
    predictors = Predictors(model, "emmip()")
    as_levels = across[0] not in predictors.names or not predictors.is_number(across[0])
    with canvas.panels(len(groups), ax) as axes:
        for rows, panel in zip(groups, axes, strict=True):
            if panel is not axes[0]:
                panel.sharey(axes[0])
            entries = _draw_lines(
                panel,
                table.iloc[rows],
                across[0],
                trace,
                columns if CIs else columns[:1],
                as_levels,
            )
            panel.set_ylabel(canvas.plain(columns[0]))
            panel.set_title(canvas.plain(_title(table, apart, rows[0])), fontsize=10)
        canvas.key_beside(axes[-1], entries)
        canvas.footnote(axes, [means._model.groups_note, *means.notes] if notes else [])
    return canvas.returned(axes)
