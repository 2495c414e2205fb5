"""The caterpillar plot of random effects."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.models.grouped.extractors import RandomEffects
from glmkit.plots import canvas
from glmkit.plots.restyling import styled
from glmkit.printing.arrays import RList

_MULTIPLE = 1.96
_MOST_LABELS = 40


def _caterpillar(ax: Any, effects: pd.Series, deviations: Array | None) -> None:
    places = np.arange(len(effects))
    if deviations is not None:
        ax.hlines(
            places,
            effects - _MULTIPLE * deviations,
            effects + _MULTIPLE * deviations,
            color="0.5",
            linewidth=0.8,
        )
    ax.plot(
        effects, places, "o", color="tab:blue", markersize=4 if len(places) <= _MOST_LABELS else 1.5
    )
    ax.axvline(0, **canvas.GUIDE)
    every = -(-len(places) // _MOST_LABELS)
    ax.set_yticks(
        places[::every],
        list(map(canvas.plain, effects.index[::every])),
        fontsize=8,
        **canvas.NO_TEX,
    )
    ax.set_xlabel(canvas.plain(effects.name))


@styled
@public
def dotplot(x: RandomEffects, ax: Any = None) -> Any:
    """Each group's random effects with bars of 1.96 conditional standard deviations.

    There is a panel for each term. A factor's levels are in the order of their first effect.

    Parameters
    ----------
    x : the result of `ranef`
        Of a `glmmTMB`, the mean's effects are drawn. For the zero part's, give ``ranef(m).zi``.
    ax : matplotlib Axes, optional
        One for each panel.

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (Days | Subject)", datasets.load("sleepstudy"))
    >>> [ax.get_xlabel() for ax in dotplot(ranef(m))]
    ['(Intercept)', 'Days']
    """
    if isinstance(x, RList) and isinstance(x.get("cond"), RandomEffects):  # a glmmTMB's parts
        x = x["cond"]
    if not isinstance(x, RandomEffects) or not x:
        raise GlmkitError(f"dotplot() draws the result of ranef(m), not a {type(x).__name__}.")
    wanted = [(name, j) for name, frame in x.items() for j in range(frame.shape[1])]
    height = np.clip(0.16 * max(map(len, x.values())), 3.8, 6.5)
    with canvas.panels(len(wanted), ax, height) as axes:
        for (name, j), panel in zip(wanted, axes, strict=True):
            order = np.argsort(x[name].iloc[:, 0].to_numpy(), kind="stable")
            deviations = x.deviations[name].to_numpy()[order, j] if x.deviations else None
            _caterpillar(panel, x[name].iloc[order, j], deviations)
            panel.set_title(canvas.plain(name))
    return canvas.returned(axes)
