"""The edges of a link's domain, and the logarithmic barrier that keeps predictors inside them.

Under an identity link, say, a Poisson mean must stay above zero. With B the sum over rows of the
log distances to the edges, the minimum of deviance - 2 t B lies inside for any weight t > 0, and
tends to the constrained maximum of the likelihood as t falls to zero.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.families.family import Family


class Edge(NamedTuple):
    eta: float
    inward: int  # 1 or -1


class Barrier(NamedTuple):
    total: float  # B
    slopes: Array  # dB / d eta, for each row
    curvatures: Array  # minus its second derivative


def edges(family: Family) -> list[Edge]:
    low, high = family.domain
    return [edge for edge in (Edge(low, 1), Edge(high, -1)) if np.isfinite(edge.eta)]


def edge_gap(family: Family, eta: Span) -> float:
    """How near the predictors come to an edge."""
    gaps = (np.min(edge.inward * (eta.ends - edge.eta)) for edge in edges(family))
    return min(gaps, default=np.inf)


def barrier(family: Family, block: Block, eta: Array) -> Barrier:
    total = 0.0
    slopes = np.zeros(len(eta))
    curvatures = np.zeros(len(eta))
    # Where the lower side is open, as for the log binomial, log(distance) would push separated
    # rows away for ever. log(distance / (distance + 1)) levels off.
    levelled = family.domain[0] == -np.inf
    for edge in edges(family):
        distance = np.where(block.prior > 0, edge.inward * (eta - edge.eta), np.inf)
        for sign, shifted in [(1, distance), (-1, distance + 1)][: 1 + levelled]:
            total += sign * np.log(block.counted(shifted)).sum()
            slopes += sign * edge.inward / shifted
            curvatures += sign / shifted**2
    return Barrier(total, slopes, curvatures)
