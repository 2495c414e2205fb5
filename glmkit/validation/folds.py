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
from glmkit.data.groups import crossed_codes, group_codes
from glmkit.data.memory import RowsInMemory
from glmkit.data.results import padded
from glmkit.draws.places import equally_likely
from glmkit.draws.stream import drawing
from glmkit.engine.passes import MemoryRows
from glmkit.formulas.libraries import as_frame
from glmkit.formulas.syntax import names_in
from glmkit.formulas.variables import FOR_NEW_LEVELS
from glmkit.generics.effects.prediction import admitting
from glmkit.model.capabilities import HasFamily
from glmkit.model.model import Model, require
from glmkit.models.gam.model import Gam
from glmkit.printing import grid
from glmkit.printing.numbers import format_numbers
from glmkit.printing.reports import Report


@dataclass(frozen=True, repr=False, eq=False)
class CrossValidation(Report):
    K: int
    delta: Array  # the raw estimate of the cost, and the one adjusted for bias
    unscored: int = 0  # rows left out of the cost, since only their own fold has their level

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame([{"K": self.K, "raw": self.delta[0], "adjusted": self.delta[1]}])

    def _text(self) -> str:
        text = f"$K\n[1] {self.K}\n\n$delta\n{grid.plain_vector(format_numbers(self.delta))}\n"
        return f"{text}\n$unscored\n[1] {self.unscored}\n" if self.unscored else text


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


def _folds_of_rows(rows: RowsInMemory, groups: Any, K: Any, seed: int | None) -> Array:
    if groups is None:
        return _folds(rows.count, K, seed)
    codes = crossed_codes(group_codes(rows, groups, "groups"))
    if not codes.any():
        raise GlmkitError("'groups' has only one value, so no rows would be left to fit.")
    return _folds(int(codes.max()) + 1, K, seed)[codes]


def _predicted_without(
    model: HasFamily, table: pd.DataFrame, left_out: Array, new_levels: str
) -> Array:
    spec = model.spec.with_formula(model.full_formula)
    source = replace(with_table(spec.source, table[~left_out]), subset=None)
    try:
        fit = spec.fitter.fit(
            replace(spec, source=source, settings={**spec.settings, "trace": False})
        )
        fit = admitting(fit, new_levels)
        if fit.has_group_effects and not isinstance(fit, Gam):  # whose new groups get zero anyway
            fit = fit.for_groups(None, False, True)
        block, complete = fit.rows.info.new_block(table)
        return padded(MemoryRows(block).gather(fit.predictor.mean), complete)
    except GlmkitError as error:
        reason = str(error).removesuffix(f" {FOR_NEW_LEVELS}")
        raise GlmkitError(
            f"A fold cannot be predicted from the other rows: {reason} Merge rare levels, use "
            'more folds, or give new_levels="NA".'
        ) from None


@public
def cv_glm(
    data: Data,
    glmfit: Model,
    cost: Callable[[Array, Array], float] | None = None,
    K: int | None = None,
    seed: int | None = None,
    groups: Any = None,
    new_levels: str = "error",
) -> CrossValidation:
    """boot's cross-validated cost of prediction. Each fold is refitted from the formula.

    Parameters
    ----------
    data : table
        The one that was fitted. It is only checked for its length: the model's own rows are used.
    glmfit : Model
    cost : function of (y, fitted), optional
        By default, the mean squared error.
    K : int, optional
        By default, one row or group is left out at a time.
    seed : int, optional
    groups : str or vector, optional
        Each group stays in one fold.
    new_levels : {"error", "NA"}
        "NA" leaves out of the cost the rows whose level no other fold has, and counts them as
        `unscored`. The adjusted estimate is then NaN.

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
    checks.choice("new_levels", new_levels, ["error", "NA"])
    folds = _folds_of_rows(rows, groups, K, seed)
    loss = cost or (lambda observed, fitted: float(np.mean((observed - fitted) ** 2)))
    total, scored = 0.0, 0
    optimism = float(loss(y.copy(), rows.gather(model.predictor.mean)))
    for fold in np.unique(folds):
        left_out = folds == fold
        predicted = _predicted_without(model, table, left_out, new_levels)
        is_known = ~np.isnan(predicted)
        if (own := left_out & is_known).any():
            total += own.sum() * loss(y[own], predicted[own])
            scored += int(own.sum())
        optimism -= left_out.mean() * loss(y.copy(), predicted) if is_known.all() else np.nan
    if not scored:
        raise GlmkitError("No row can be scored: each fold has levels that no other has.")
    raw = total / scored
    return CrossValidation(len(np.unique(folds)), np.array([raw, raw + optimism]), len(y) - scored)
