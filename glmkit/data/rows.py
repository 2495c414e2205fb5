"""The rows that a model uses, wherever they are kept."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, NoReturn

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.design_info import DesignInfo
from glmkit.data.results import RowResult
from glmkit.data.source import LeftOut, Source
from glmkit.engine.block import Block
from glmkit.engine.passes import Rows, Task
from glmkit.formulas.frame import Frame

_WHOLE_WITHIN = 1e-7


class Totals(NamedTuple):
    """Sums over the rows that have weight."""

    rows: float
    fractional_weights: float  # the rows that have one
    response: float  # weighted, so that a proportion gives its successes
    exposure: float  # of exp(offset), weighted
    weight: float  # with any trials


def _totals(block: Block) -> Array:
    weights = block.prior
    is_fractional = np.abs(weights - np.rint(weights)) > _WHOLE_WITHIN
    response = weights @ block.y if block.y.ndim == 1 else np.nan
    exposure = np.nan if block.offset is None else block.weighted(np.exp(block.offset)).sum()
    rows = np.count_nonzero(weights)
    return np.array([rows, is_fractional.sum(), response, exposure, weights.sum()])


class Digest(NamedTuple):
    """What summaries and predictions take from the rows, kept for when those are gone."""

    residual_quartiles: Array | None = None
    has_unequal_weights: bool | None = None
    column_means: Array | None = None
    totals: Totals | None = None


class ModelRows(Rows):
    source: Source
    info: DesignInfo
    left_out: LeftOut
    warnings: Sequence[str]  # about the response
    digest = Digest()

    def verify(self) -> None:
        """Refuse if the rows are no longer those that were fitted."""
        raise NotImplementedError

    def per_row(self, result: RowResult) -> Any:
        raise NotImplementedError

    def over_frames(self, task: Callable[[Frame, Block], Any]) -> Any:
        """A summary of the variables themselves, merged over the rows."""
        raise NotImplementedError

    def column_means(self) -> Array:
        sums = self.total(lambda block: block.score(np.ones(len(block)), False))
        return self.info.layout.score(sums) / self.count

    def totals(self) -> Totals | None:
        """None where the rows are gone, and these were not kept."""
        try:
            with np.errstate(all="ignore"):
                return self.digest.totals or Totals(*self.total(_totals).tolist())
        except (GlmkitError, OSError):
            return None

    def has_unequal_weights(self) -> bool | None:
        """None where that is not known."""
        return self.digest.has_unequal_weights

    def with_info(self, info: DesignInfo) -> ModelRows:
        """The same rows in another design, which a kind has made from their variables."""
        raise NotImplementedError

    def fitted_only(self) -> ModelRows:
        """These rows without anything else that the data or `env` held, for a pickle."""
        raise NotImplementedError

    def not_in_memory(self, purpose: str) -> GlmkitError:
        return GlmkitError(
            f"{purpose} needs all rows in memory, and this model's are in Dask partitions. "
            "Refit on data.compute(), or on a sample such as data.sample(frac=0.01).compute()."
        )


@dataclass(eq=False, repr=False)
class AbsentRows(ModelRows):
    """What is left where a model has been parted from its rows."""

    source: Source
    info: DesignInfo
    count: int
    left_out: LeftOut
    digest: Digest = field(default_factory=Digest)
    warnings = ()

    def not_in_memory(self, purpose: str) -> GlmkitError:
        return GlmkitError(
            f"{purpose} needs the model's rows, which were not stored with it. "
            "Fit it again with update(m, data=d)."
        )

    def verify(self) -> NoReturn:
        raise self.not_in_memory("This")

    @contextmanager
    def passes(self) -> Iterator[Callable[[Task], Any]]:
        yield self.verify()

    def per_row(self, result: RowResult) -> NoReturn:
        self.verify()

    def column_means(self) -> Array:
        means = self.digest.column_means
        return self.verify() if means is None else means

    def with_info(self, info: DesignInfo) -> AbsentRows:
        return replace(self, info=info)

    def fitted_only(self) -> ModelRows:
        return self
