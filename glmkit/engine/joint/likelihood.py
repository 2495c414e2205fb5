"""What a kind of model says about one row.

Row i has K linear predictors eta_ik = x_ik'b_k + offset, one for each equation, and a log
likelihood l_i(eta_i). With its scores u_ik = dl/d eta_k and weights w_ikl = -d2l/d eta_k d eta_l,

    U_k = X_k'u_k,   H_kl = X_k'W_kl X_l.

A lone parameter, such as a threshold, is an equation whose design is a column of ones.
"""

from __future__ import annotations

import itertools
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.layout import Layout, Piece
from glmkit.engine.passes import Steps

Pair: TypeAlias = tuple[int, int]
CONSTANT = -1  # in place of a part of the formula, for a lone parameter
_ONES = Layout([Piece(np.array([0]))], [], intercept=True, compact=False)


class Derivatives(NamedTuple):
    """For each row, at a prior weight of one."""

    log_likelihood: Array
    scores: Sequence[Array]
    weights: Iterable[tuple[Pair, Array]]  # each pair once; those left out are zero


class Margin(NamedTuple):
    """A contrast of the predictors, and how each row stands to it.

    A row that is neither held nor out does not depend on the contrast.
    """

    contrast: Mapping[int, float]  # by equation
    held: Array  # rows whose likelihood still turns on its value
    sides: Array  # 1 or -1 for rows that have all but reached their limit that way, else 0

    @classmethod
    def of(cls, contrast: Mapping[int, float], matters: Array, sides: Array) -> Margin:
        """For a contrast that holds every row to which it matters, unless that row is out."""
        return cls(contrast, matters & (sides == 0), matters * sides)


class Climbable(ABC):
    """Enough for Newton's method."""

    # How far one step may carry a predictor. Without concavity a long step may end on a plateau.
    longest_move: ClassVar[float] = 30.0

    @abstractmethod
    def derivatives(self, block: Block, eta: Sequence[Array]) -> Derivatives: ...


class RowLikelihood(Climbable):
    least_deviance: ClassVar[float] = 0.0  # of probabilities; that of densities has no bound
    parts: tuple[int, ...]  # for each equation, the part of the formula that gives its design

    @abstractmethod
    def starts(self, system: Any) -> Steps[list[Array]]:
        """Raw coefficients to climb from, which are zero on the columns that are not free."""

    @abstractmethod
    def margins(self, block: Block, eta: Sequence[Array], negligible: Array) -> Iterator[Margin]:
        """A row is out once its log likelihood is within its `negligible` of the limit."""

    def expected(self) -> Climbable | None:
        """The same with the expected information, if that is to give the covariance."""
        return None

    def informative(self, part: int, block: Block) -> Array:
        """The weights of the rows on which the rank of a part's design is judged."""
        return block.prior


def design_of(part: int, block: Block) -> Block:
    """The rows in the design of one part of the formula."""
    if part == CONSTANT:
        return block.remembered("ones", lambda: Block(_ONES, [], [], np.zeros(len(block))))
    return block.parts[part - 1] if part else block


def layout_of(part: int, layouts: Sequence[Layout]) -> Layout:
    return _ONES if part == CONSTANT else layouts[part]


def places_of(parts: Sequence[int], layouts: Sequence[Layout]) -> list[slice]:
    """Where each equation's coefficients stand among them all."""
    ends = np.cumsum([0, *(layout_of(part, layouts).width for part in parts)])
    return [slice(start, stop) for start, stop in itertools.pairwise(ends.tolist())]


def offset_totals(block: Block) -> Array:
    """The total weight, then the weighted total of each part's offset."""
    parts = (block, *block.parts)
    totals = [0.0 if part.offset is None else block.weighted(part.offset).sum() for part in parts]
    return np.array([block.prior.sum(), *totals])
