"""Cross-validation (Davison and Hinkley 1997, Bootstrap Methods and their Application, 6.4)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array, Data
from glmkit.data.arguments import with_table
from glmkit.data.memory import RowsInMemory
from glmkit.draws.places import equally_likely
from glmkit.draws.stream import drawing
from glmkit.engine.passes import MemoryRows
from glmkit.formulas.libraries import as_frame
from glmkit.formulas.syntax import names_in
from glmkit.model.capabilities import HasFamily
from glmkit.model.model import Model, require
from glmkit.printing import grid
from glmkit.printing.numbers import format_numbers
from glmkit.printing.reports import Report


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Report):
    K: int
    delta: Array  # the raw estimate of the cost, and the one adjusted for bias

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([{"K": self.K, "raw": self.delta[0], "adjusted": self.delta[1]}])

    def _text(self) -> str:
        return f"$K\n[1] {self.K}\n\n$delta\n{grid.plain_vector(format_numbers(self.delta))}\n"


def _rows_used(data: Any, rows: RowsInMemory) -> pd.DataFrame:
    """The fit's own rows, with whatever it took from outside the table as further columns."""
    given = len(as_frame(data))
    if given not in (len(rows.frame.labels), rows.count):
        raise GlmkitError(
            f"'data' has {given:,} rows, and the model's table had {len(rows.frame.labels):,}. "
            "Give that table."
        )
    return rows.source_rows(
        name for node in rows.info.request.variables.values() for name in names_in(node)
    )


def _folds(n: int, K: Any, seed: int | None) -> Array:
    """As in boot, K moves to the nearest number that divides the rows almost evenly."""
    if K is None or n == K:
        return np.arange(n)
    wanted = checks.whole("K", checks.number("K", K, 2, n, closed=True))
    even = np.unique(np.rint(n / np.arange(1, n // 2 + 1)))[::-1]
    count = int(even[np.argmin(np.abs(even - wanted))])
    if count != wanted:
        warn(f"'K' has been set to {count}")
    with drawing(seed) as stream:
        return np.array(equally_likely(stream, count * -(-n // count), n, replace=False)) % count


def _predicted_without(model: HasFamily, table: pd.DataFrame, left_out: Array) -> Array:
    spec = model.spec.with_formula(model.full_formula)
    source = replace(with_table(spec.source, table[~left_out]), subset=None)
    try:
        fit = spec.fitter.fit(
            replace(spec, source=source, settings={**spec.settings, "trace": False})
        )
        return MemoryRows(fit.rows.info.new_block(table)[0]).gather(fit.predictor.mean)
    except GlmkitError as error:
        raise GlmkitError(
            f"A fold cannot be predicted from the other rows: {error} Merge rare levels, or use "
            "more folds."
        ) from None


@public
def cv_glm(
    data: Data,
    glmfit: Model,
    cost: Callable[[Array, Array], float] | None = None,
    K: int | None = None,
    seed: int | None = None,
) -> CrossValidation:
    """boot's cross-validated cost of prediction. Each fold is refitted from the formula.

    Parameters
    ----------
    data : table
        The one that was fitted. Rows that the fit dropped are left out.
    glmfit : Model
    cost : function of (y, fitted), optional
        By default, the mean squared error.
    K : int, optional
        By default, one row is left out at a time.
    seed : int, optional

    Examples
    --------
    >>> trees = datasets.load("trees")
    >>> cv_glm(trees, glm("Volume ~ Girth", data=trees)).delta.round(2).tolist()
    [20.57, 20.5]
    """
    model = require(glmfit, HasFamily, "cv_glm()")
    rows = model.in_memory("cv_glm()")
    table = _rows_used(data, rows)
    y = rows.block.y
    folds = _folds(rows.count, K, seed)
    loss = cost or (lambda observed, fitted: float(np.mean((observed - fitted) ** 2)))
    raw = 0.0
    optimism = float(loss(y.copy(), rows.gather(model.predictor.mean)))
    for fold in np.unique(folds):
        left_out = folds == fold
        predicted = _predicted_without(model, table, left_out)
        raw += left_out.mean() * loss(y[left_out], predicted[left_out])
        optimism -= left_out.mean() * loss(y.copy(), predicted)
    return CrossValidation(len(np.unique(folds)), np.array([raw, raw + optimism]))
