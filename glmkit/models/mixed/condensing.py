"""Fewer rows that give a normal response the same criterion.

The criterion depends on the rows only through the cross products of [Z X y], which no rotation of
the rows changes. Rows that share all their groups can be rotated so that only a few have any Z, and
all the others together are then worth one triangle of [X y].
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from glmkit.data.groups import crossed_codes
from glmkit.engine.triangles import triangle_of
from glmkit.models.mixed.criteria import FamilyRows

_ROWS_TO_A_CELL = 2  # on average, from which it is worth doing
_LEAST_ROWS = 2000
_NOTHING_LEFT = 1e-24  # of a column's squares within a cell, once the earlier ones are taken out


def condensed(rows: FamilyRows) -> FamilyRows:
    """By Gram and Schmidt's method, in all the cells at once."""
    if len(rows.y) < _LEAST_ROWS:
        return rows
    cells = crossed_codes([rows.structure.effects[0], *rows.structure.others])
    count = int(cells.max()) + 1
    if len(cells) < _ROWS_TO_A_CELL * count:
        return rows
    examples = np.empty(count, dtype=np.intp)
    examples[cells] = np.arange(len(cells))

    weight, slots = rows.weights.mean(), len(rows.z)
    roots = np.sqrt(rows.weights / weight)
    left = [column * roots for column in (*rows.z, *rows.x.T, rows.y - rows.offset)]
    sizes = [np.bincount(cells, column**2) for column in left[:slots]]
    kept, standing_for = [], []
    for slot, size in enumerate(sizes):
        squares = np.bincount(cells, left[slot] ** 2)
        is_new = squares > _NOTHING_LEFT * size
        if is_new.any():
            q = left[slot] / np.where(is_new, np.sqrt(squares), np.inf)[cells]
            products = np.array([np.bincount(cells, column * q) for column in left])
            for column, product in zip(left, products, strict=True):
                column -= product[cells] * q
            kept.append(products.compress(is_new, axis=1))
            standing_for.append(examples[is_new])

    triangle = triangle_of(np.array(left[slots:]).T)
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
