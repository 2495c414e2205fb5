"""P-values from random tables with the observed margins."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.types import Array
from glmkit.draws.stream import drawing
from glmkit.printing.numbers import as_character
from glmkit.tables.accepted import whole_counts

_CELLS_AT_ONCE = 1_000_000
_TIE = 1e-9  # statistics this close, relative to their size, are equal


def _with_margins(rng: np.random.Generator, counts: Array, size: int) -> Array:
    """Each cell is hypergeometric, given those before it (Patefield 1981, AS 159)."""
    tables = np.zeros((size, *counts.shape), dtype=np.int64)
    columns_left = np.tile(counts.sum(axis=0), (size, 1))
    for i, total in enumerate(counts.sum(axis=1)):
        row_left = np.full(size, total)
        for j in range(counts.shape[1]):
            further = columns_left[:, j + 1 :].sum(axis=1)
            tables[:, i, j] = rng.hypergeometric(columns_left[:, j], further, row_left)
            row_left -= tables[:, i, j]
        columns_left -= tables[:, i]
    return tables


def simulated_p_value(
    counts: Array, statistic: Callable[[Array], Array], B: Any, seed: Any, p: Array | None = None
) -> float:
    """(1 + the number of B random tables that are as extreme) / (B + 1).

    `statistic` gives each cell's share. With `p`, the counts are multinomial.
    """
    count, counts = checks.whole("B", B, 1), whole_counts(counts)
    with drawing(seed) as stream:
        rng = np.random.default_rng((stream.uniforms(2) * 2**32).astype(np.uint32))
    seen = statistic(counts).sum()
    batch = max(1, _CELLS_AT_ONCE // counts.size)
    extreme = 0
    for done in range(0, count, batch):
        size = min(batch, count - done)
        tables = (
            _with_margins(rng, counts, size)
            if p is None
            else rng.multinomial(counts.sum(), p, size)
        )
        totals = statistic(tables).reshape(size, -1).sum(axis=1)
        extreme += int(np.sum(totals >= seen - _TIE * abs(seen)))
    return (1 + extreme) / (count + 1)


def simulated_title(title: str, B: int) -> str:
    return f"{title} with simulated p-value (based on {as_character(B)} replicates)"
