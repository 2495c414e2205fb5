"""A table's mosaic (Hartigan and Kleiner 1981), shaded by Pearson residuals (Friendly 1994)."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.plots.canvas import NO_TEX, ROOM_FOR_A_LETTER, legend, panels, plain
from glmkit.plots.restyling import styled
from glmkit.printing.labelled import LabelledArray, lettered
from glmkit.tables.accepted import as_counts, under_independence

_MOST_TILES = 2000
_GAP = 0.025  # between the tiles of the first two dimensions; it halves for each further pair
_CUTS = (-4, -2, 0, 2, 4)
_SHADES = {
    "below -4": "#b2182b",
    "-4 to -2": "#f4a582",
    "-2 to 0": "#fdf3ee",
    "0 to 2": "#eef4fa",
    "2 to 4": "#92c5de",
    "above 4": "#2166ac",
}

_Box = Array  # its corner and its size, each across and down


def _tiles(
    counts: Array, box: _Box, place: tuple[int, ...] = ()
) -> Iterator[tuple[tuple[int, ...], _Box]]:
    """Every block and tile. The dimensions split their blocks across and down in turn."""
    if place:
        yield place, box
    if not counts.ndim:
        return
    way = len(place) % 2
    sums = counts.reshape(len(counts), -1).sum(axis=1)
    gap = min(_GAP / 2 ** (len(place) // 2), box[1, way] / (4 * len(sums)))
    shares = sums / sums.sum() if sums.any() else np.full(len(sums), 1 / len(sums))
    sizes = shares * (box[1, way] - gap * (len(sums) - 1))
    for k, start in enumerate(box[0, way] + np.cumsum(sizes + gap) - sizes - gap):
        part = box.copy()
        part[:, way] = start, sizes[k]
        yield from _tiles(counts[k], part, (*place, k))


def _label_edges(ax: Any, table: LabelledArray, boxes: Mapping[tuple[int, ...], _Box]) -> None:
    """The first four dimensions are labelled on the top, the left, the bottom and the right."""
    for axis, labels in enumerate(lettered(table)[:4]):
        way, is_far = axis % 2, axis >= 2
        beside = [
            (place, box)
            for place, box in boxes.items()
            if len(place) == axis + 1
            and all(
                place[j] == (table.shape[j] - 1 if is_far else 0) for j in range(1 - way, axis, 2)
            )
        ]
        middles = np.array([box[0, way] + box[1, way] / 2 for _, box in beside])
        texts = [plain(labels[place[-1]]) for place, _ in beside]
        side = ("top", "left", "bottom", "right")[axis]
        edge = (ax.secondary_yaxis if way else ax.secondary_xaxis)(side)
        crowded = not way and np.diff(middles).min(initial=1) < ROOM_FOR_A_LETTER * max(
            map(len, texts)
        )
        edge.set_ticks(middles, texts, fontsize=9, rotation=90 if crowded else 0, **NO_TEX)
        edge.tick_params(length=0)
        edge.spines[side].set_visible(False)
        (edge.set_ylabel if way else edge.set_xlabel)(
            plain((table.names or [""] * 4)[axis]), **NO_TEX
        )


@styled
@public
def mosaicplot(x: Any, shade: bool = False, main: str | None = None, ax: Any = None) -> Any:
    """Draw a table as tiles whose areas are its counts. ``plot(t)`` is the same.

    Parameters
    ----------
    x : table
    shade : bool
        Whether to colour each tile by its Pearson residual under mutual independence.
    main : str, optional
        A title.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> eyes = xtabs("Freq ~ Hair + Eye", datasets.load("HairEyeColor"))
    >>> len(mosaicplot(eyes, shade=True).patches)
    16
    """
    table = as_counts(x)
    counts = table.values
    if counts.size > _MOST_TILES or not counts.any():
        raise GlmkitError(
            f"A mosaic needs some counts, in at most {_MOST_TILES:,} cells; this table has "
            f"{counts.size:,}. Use margin_table() for fewer."
        )
    expected = under_independence(counts)
    shades = np.searchsorted(_CUTS, np.nan_to_num((counts - expected) / np.sqrt(expected)))
    boxes = dict(_tiles(counts, np.array([[0.0, 0.0], [1.0, 1.0]])))
    with panels(1, ax, height=4.6) as (panel,):
        from matplotlib.patches import Patch, Rectangle

        colours = list(_SHADES.values())
        for place in np.ndindex(counts.shape):
            corner, size = boxes[place]
            colour = colours[shades[place]] if shade else "0.8"
            panel.add_patch(
                Rectangle(corner, *size, facecolor=colour, edgecolor="0.3", linewidth=0.7)
            )
        panel.set(xlim=(-0.01, 1.01), ylim=(1.01, -0.01), xticks=[], yticks=[], frame_on=False)
        _label_edges(panel, table, boxes)
        panel.set_title(plain(main or ""))
        if shade:
            keys = {k: Patch(facecolor=v, edgecolor="0.3") for k, v in reversed(_SHADES.items())}
            beyond = 1.02 if counts.ndim < 4 else 1.22  # clear of the labels on the right
            legend(
                panel,
                keys,
                title="Pearson\nresidual",
                loc="center left",
                bbox_to_anchor=(beyond, 0.5),
            )
    return panel
