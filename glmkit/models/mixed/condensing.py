"""Fewer rows that give a normal response the same criterion.

The criterion depends on the rows only through the cross products of [Z X y], which no rotation of
the rows changes. Rows that share all their groups can be rotated so that only a few have any Z, and
all the others together are then worth one triangle of [X y].
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from glmkit.data.groups import crossed_codes
from glmkit.engine.mixed.structure import sums_by
from glmkit.engine.triangles import triangle_of
from glmkit.models.mixed.criteria import FamilyRows

_ROWS_TO_A_CELL = 2  # on average, from which it is worth doing
_LEAST_ROWS = 2000
_NOTHING_LEFT = 1e-12  # of a column within a cell, once the earlier ones are taken out


def condensed(rows: FamilyRows) -> FamilyRows:
    """By Gram and Schmidt's method, in all the cells at once."""
    if len(rows.y) < _LEAST_ROWS:
        return rows
    cells = crossed_codes(list(rows.structure.effects))
    count = int(cells.max()) + 1
    if len(cells) < _ROWS_TO_A_CELL * count:
        return rows
    examples = np.empty(count, dtype=np.intp)
    examples[cells] = np.arange(len(cells))

    weight, slots = rows.weights.mean(), len(rows.z)
    left = np.vstack([rows.z, rows.x.T, rows.y - rows.offset])  # columns by rows
    left *= np.sqrt(rows.weights / weight)
    sizes = np.sqrt(sums_by(cells, left[:slots] ** 2, count))
    kept, standing_for = [], []
    for slot, size in enumerate(sizes):
        length = np.sqrt(sums_by(cells, left[slot] ** 2, count))
        is_new = length > _NOTHING_LEFT * size
        if is_new.any():
            q = left[slot] / np.where(is_new, length, np.inf)[cells]
            products = sums_by(cells, left * q, count)
            left -= products.take(cells, axis=1) * q
            kept.append(products[:, is_new])
            standing_for.append(examples[is_new])

    triangle = triangle_of(left[slots:].T)
    columns = np.hstack([*kept, np.pad(triangle.T, ((slots, 0), (0, 0)))])
    places = np.concatenate([*standing_for, np.zeros(len(triangle), dtype=np.intp)])
    return replace(
        rows,
        z=columns[:slots],
        x=columns[slots:-1].T,
        y=columns[-1],
        weights=np.full(len(places), weight),
        offset=np.zeros(len(places)),
        structure=rows.structure.on_rows(places),
    )
