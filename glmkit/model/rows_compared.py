"""Whether two models were fitted to the same rows. Equal counts do not show it."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.model.model import Model
from glmkit.model.sample import MemorySample


def paired_rows(a: MemorySample, b: MemorySample) -> Array | None:
    """For each row of `a` its place in `b`, or None if they are not the same rows."""
    first, second = a.frame, b.frame
    in_order = np.arange(len(first))
    if first.labels.equals(second.labels) and np.array_equal(first.positions, second.positions):
        return in_order
    if first.index.is_unique and second.index.is_unique:
        places = second.index.get_indexer(first.index)
        if (places >= 0).all():
            return places
    if first.labels.equals(second.labels):
        return None
    # The labels differ, as after dropna().reset_index(): judge by the columns that both have.
    shared = list({*a.recipe.request.names, *b.recipe.request.names})
    mine, theirs = a.source_rows(shared), b.source_rows(shared)
    shared = list(mine.columns.intersection(theirs.columns))
    alike = (np.array_equal(_plain(mine[name]), _plain(theirs[name])) for name in shared)
    return in_order if shared and all(alike) else None


def _plain(column: pd.Series) -> Array:
    if pd.api.types.is_numeric_dtype(column):
        return np.nan_to_num(column.to_numpy(float, na_value=np.nan))
    return column.to_numpy(str)


def _moments(block: Block) -> Array:
    return np.array(
        [block.prior.sum(), block.weighted(block.y).sum(), block.weighted(block.y**2).sum()]
    )


def _sameness(a: Model, b: Model) -> tuple[bool, bool, bool]:
    """Whether two models share their rows, their response and their weights."""
    if a.sample.rows.count != b.sample.rows.count:
        return False, False, False
    if isinstance(a.sample, MemorySample) and isinstance(b.sample, MemorySample):
        if (places := paired_rows(a.sample, b.sample)) is None:
            return False, False, False
        one, two = a.sample.block, b.sample.block
        y, weights = (
            np.allclose(x, z[places], rtol=1e-9, atol=0)
            for x, z in ((one.y, two.y), (one.prior, two.prior))
        )
        return True, y, weights
    rows = getattr(a.sample, "fingerprint", 0) == getattr(b.sample, "fingerprint", 1)
    mine, theirs = (model.sample.rows.total(_moments) for model in (a, b))
    close = np.isclose(mine, theirs, rtol=1e-10, atol=0)
    return rows, bool(close.all() or not close[0]), bool(close[0])


def require_same_rows(models: Sequence[Model], same_response: bool = True) -> None:
    """Refuse to compare models of different rows or, if asked, of different responses."""
    first = models[0]
    for place, other in enumerate(models[1:], start=2):
        rows, y, weights = _sameness(first, other)
        responses = first.terms.frame_names[0], other.terms.frame_names[0]
        if not rows or (not y and responses[0] == responses[1] and (same_response or weights)):
            counts = first.sample.rows.count, other.sample.rows.count
            gaps = list({**first.sample.gaps, **other.sample.gaps})
            raise GlmkitError(
                "models were not all fitted to the same size of dataset, or to the same "
                "rows: model 1 "
                f"has {counts[0]:,} rows and model {place} has {counts[1]:,}"
                + (", but they differ" if counts[0] == counts[1] else "")
                + (f". Rows are missing in {listing(gaps)}" if gaps else "")
                + ". Fit all the models to the same complete rows, such as data.dropna()."
            )
        if same_response and not (y and weights):
            what = f"response: {responses[0]} and {responses[1]}" if not y else "weights"
            raise GlmkitError(
                f"Models 1 and {place} differ in their {what}, so no test compares them."
            )
