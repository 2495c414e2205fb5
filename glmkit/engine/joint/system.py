"""The equations of a likelihood, in coordinates in which no predictor's units matter.

If X'PX = R'R for the prior weights P, a step z moves an equation's coefficients by R^-1 z. The
columns of X R^-1 are orthonormal, so the information about z is that of a typical row.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.linalg import block_diag

from glmkit.base.errors import GlmkitError
from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.engine.free_directions import FreeDirections
from glmkit.engine.joint.likelihood import (
    CONSTANT,
    Climbable,
    Pair,
    RowLikelihood,
    design_of,
    layout_of,
    places_of,
)
from glmkit.engine.layout import Layout, plain_layout
from glmkit.engine.least_squares import least_squares
from glmkit.engine.passes import Steps, one_pass, seen_through, together
from glmkit.engine.problem import RANK_TOLERANCE, Problem
from glmkit.engine.triangles import inverse_triangle
from glmkit.families.catalog import gaussian

# Where less than this share of a column is new, sums of products of the columns lose too many
# digits, and the rows themselves are turned.
_NEARLY_COLLINEAR = 3e-3


@dataclass(frozen=True, eq=False)
class Basis:
    """One design's free columns, with R^-1."""

    part: int
    problem: Problem
    whitening: Array  # all columns by free ones
    turns_rows: bool

    @classmethod
    def of(cls, part: int, problem: Problem, weights: Callable[[Block], Array]) -> Steps[Basis]:
        """With these weights as P."""

        def weighted(block: Block) -> Block:
            return replace(design_of(part, block), weights=weights(block))

        def weigh(block: Block) -> tuple[None, Array, Array]:
            return None, np.zeros(len(block)), block.prior

        if not len(problem.columns):
            return cls(part, problem, problem.widened(np.zeros((0, 0))), turns_rows=False)
        steps = least_squares(problem, weigh, RANK_TOLERANCE)
        _, regression = yield from seen_through(weighted, steps)
        if regression is None:
            raise GlmkitError("A predictor is too large to be squared. Change its units.")
        problem, triangle = regression.problem, regression.triangle
        new_shares = np.abs(np.diagonal(triangle)) / np.linalg.norm(triangle, axis=0)
        whitening = problem.widened(inverse_triangle(triangle))
        return cls(part, problem, whitening, new_shares.min(initial=1) < _NEARLY_COLLINEAR)

    def summed_rows(self, block: Block) -> tuple[Block, bool]:
        """The rows whose products are summed, and whether they are to be centred."""
        rows = design_of(self.part, block)
        centred = self.problem.centred
        if not self.turns_rows:
            return rows, centred

        def turned() -> Block:
            return Block.of_columns(rows.images(self.whitening, centred).T)

        return rows.remembered(self, turned), False

    def whitened(self, sums: Array) -> Array:
        """From sums over `summed_rows`, with a row for each of their columns."""
        return sums if self.turns_rows else self.whitening.T @ sums

    @property
    def summed_layout(self) -> Layout:
        return plain_layout(self.whitening.shape[1]) if self.turns_rows else self.problem.layout


class Iterate(NamedTuple):
    """The log likelihood at some centred coefficients, with its derivatives in z."""

    coefficients: Array
    log_likelihood: float
    score: Array
    information: Array


@dataclass(frozen=True, eq=False)
class System:
    likelihood: RowLikelihood
    bases: Sequence[Basis]  # one for each equation; those of one part share theirs
    places: Sequence[slice]
    rows: int
    weight: float  # of all the rows
    stand_in: Climbable | None = None  # a simpler objective, climbed to find a start

    @classmethod
    def of(
        cls,
        likelihood: RowLikelihood,
        layouts: Sequence[Layout],
        rows: int,
        columns: Sequence[Array] | None = None,
    ) -> Steps[System]:
        """`columns` has the free ones of each part. Those that are aliased are dropped."""
        problems = {}
        for part in dict.fromkeys(likelihood.parts):
            problems[part] = Problem.of(layout_of(part, layouts), gaussian(), rows)
            if columns is not None and part != CONSTANT:
                problems[part] = problems[part].on(columns[part])
        searches = (
            Basis.of(part, problem, partial(likelihood.informative, part))
            for part, problem in problems.items()
        )
        weight, *found = yield from together([one_pass(_total_weight), *searches])
        bases = {basis.part: basis for basis in found}
        places = places_of(likelihood.parts, layouts)
        return cls(likelihood, [bases[part] for part in likelihood.parts], places, rows, weight)

    @property
    def _objective(self) -> Climbable:
        return self.stand_in or self.likelihood

    @cached_property
    def whitening(self) -> Array:
        """T, by which a step z moves the centred coefficients."""
        return block_diag(*(basis.whitening for basis in self.bases))

    @cached_property
    def _coordinates(self) -> list[slice]:
        ends = np.cumsum([0, *(basis.whitening.shape[1] for basis in self.bases)])
        return [slice(start, stop) for start, stop in itertools.pairwise(ends.tolist())]

    @property
    def is_free(self) -> Array:
        return self.whitening.any(axis=1)

    def constants_at(self, values: Sequence[float]) -> Array:
        """Raw coefficients that give each equation's predictor a constant, but for its offset.

        An equation with no intercept starts from zero.
        """
        start = np.zeros(len(self.whitening))
        for basis, place, value in zip(self.bases, self.places, values, strict=True):
            if basis.problem.centred:
                start[place.start] = value
        return start

    def _by_equation(self, change: Callable[[Problem, Array], Array], values: Array) -> Array:
        pairs = zip(self.bases, self.places, strict=True)
        return np.concatenate([change(basis.problem, values[place]) for basis, place in pairs])

    def raw(self, centred: Array) -> Array:
        return self._by_equation(Problem.raw, centred)

    def centre(self, raw: Array) -> Array:
        return self._by_equation(Problem.centre, raw)

    def predictors(self, block: Block, coefficients: Array) -> list[Array]:
        return [
            design_of(basis.part, block).predictor(coefficients[place], basis.problem.centred)
            for basis, place in zip(self.bases, self.places, strict=True)
        ]

    def images(self, block: Block, equation: int, directions: Array) -> Array:
        """How each direction of the centred coefficients moves one predictor of each row."""
        basis, place = self.bases[equation], self.places[equation]
        return design_of(basis.part, block).images(directions[place], basis.problem.centred)

    def overreach(self, block: Block, eta: Sequence[Array], move: Array) -> Span:
        """How many times over the move that led to `eta` exceeds what one step may do."""
        shares = []
        for basis, place, reached in zip(self.bases, self.places, eta, strict=True):
            change = design_of(basis.part, block).times(move[place], basis.problem.centred)
            allowed = self._objective.longest_move + np.abs(reached - change)
            shares.append(block.counted(np.abs(change) / allowed).max(initial=0))
        return Span.of(np.array(shares))

    def products(self, block: Block, weights: Iterable[tuple[Pair, Array]]) -> dict[Pair, Any]:
        """X_k'W_kl X_l for each pair of equations, in parts that `information` puts together."""
        found: dict[Pair, Any] = {}
        for (first, second), w in weights:
            rows, centred = self.bases[first].summed_rows(block)
            if self.bases[first] is self.bases[second]:
                found[first, second] = rows.gram(block.weighted(w), centred)
            else:
                other, other_centred = self.bases[second].summed_rows(block)
                product = rows.gram_with(other, block.weighted(w), centred, other_centred)
                found[first, second] = product
        return found

    def information(self, products: Mapping[Pair, Any]) -> Array:
        size = self.whitening.shape[1]
        information = np.zeros((size, size))
        for (first, second), product in products.items():
            left, right = self.bases[first], self.bases[second]
            product = left.summed_layout.gram(product) if left is right else product
            product = left.whitened(right.whitened(product.T).T)
            information[self._coordinates[first], self._coordinates[second]] = product
            information[self._coordinates[second], self._coordinates[first]] = product.T
        return information

    def _sums(self, coefficients: Array, move: Array | None, block: Block) -> tuple[Any, ...]:
        eta = self.predictors(block, coefficients)
        values, scores, weights = self._objective.derivatives(block, eta)
        score_parts = []
        for basis, u in zip(self.bases, scores, strict=True):
            rows, centred = basis.summed_rows(block)
            score_parts.append(rows.score(block.weighted(u), centred))
        overreach = Span() if move is None else self.overreach(block, eta, move)
        total = float(block.weighted(values).sum())
        return total, tuple(score_parts), self.products(block, weights), overreach

    def visit(self, coefficients: Array, move: Array | None = None) -> Steps[tuple[Iterate, float]]:
        """The iterate at some coefficients, and the overreach of the move that led there."""
        total, score_parts, products, overreach = yield partial(self._sums, coefficients, move)
        pairs = zip(self.bases, score_parts, strict=True)
        score = np.concatenate([b.whitened(b.summed_layout.score(parts)) for b, parts in pairs])
        information = self.information(products)
        if not np.isfinite(total + score.sum() + information.sum()):
            total = -np.inf
        return Iterate(coefficients, total, score, information), overreach.high

    def free_directions(self, directions: Array) -> FreeDirections:
        """Some directions of z, as directions of the raw coefficients."""
        raw = self.raw(self.whitening)
        return FreeDirections(raw @ directions, np.linalg.norm(raw, axis=1), np.zeros(len(raw)))

    def aliasing(self) -> FreeDirections | None:
        """The directions of the raw coefficients that aliased columns leave free."""
        directions, scales = [], []
        for basis in self.bases:
            problem, free = basis.problem, basis.problem.aliasing
            own = np.zeros((problem.layout.width, 0)) if free is None else free.directions
            scale = np.zeros(len(own)) if free is None else free.scale.copy()
            scale[:1] += np.abs(problem.centres) @ scale
            directions.append(problem.raw(own))
            scales.append(scale)
        joined, scale = block_diag(*directions), np.concatenate(scales)
        return FreeDirections(joined, scale, np.zeros(len(scale))) if joined.size else None


def _total_weight(block: Block) -> float:
    return float(block.prior.sum())
