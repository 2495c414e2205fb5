"""From a formula's random terms to their structure, on columns that have no units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.linalg import qr

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.engine.block import Block
from glmkit.engine.mixed.factor import BlockedFactor
from glmkit.engine.mixed.objective import OfTheta
from glmkit.engine.mixed.structure import Structure, TermShape, largest_chain
from glmkit.engine.triangles import solve
from glmkit.formulas import messy
from glmkit.formulas.deparse import deparse, frame_name
from glmkit.formulas.syntax import Name
from glmkit.models.grouped.effects import Grouping, RandomTerm
from glmkit.models.grouped.terms import RandomSyntax

MOST_CROSSED_EFFECTS = 5000
_MOST_ENTRIES = 200_000_000  # of the fixed designs
_ALIASED = 1e-9  # the share of a random column that must be new


class TermSetup(NamedTuple):
    part: int  # of the formula, whose design has its columns
    syntax: RandomSyntax
    grouping: Grouping
    columns: tuple[str, ...]
    groups: Array  # of every row
    equation: int = 0  # whose linear predictor it adds to

    @classmethod
    def of(
        cls, rows: RowsInMemory, part: int, syntax: RandomSyntax, equation: int = 0
    ) -> TermSetup:
        grouping = Grouping.of(syntax, rows)
        groups = grouping.groups_of(rows.frame.values)
        return cls(part, syntax, grouping, rows.info.designs[part].names, groups, equation)

    @property
    def size(self) -> int:
        return len(self.grouping) * len(self.columns)

    @property
    def mask(self) -> Array:
        """The entries of its Lambda that are free."""
        return (np.eye if self.syntax.is_diagonal else np.tri)(len(self.columns), dtype=bool)

    def check(self, rows: int, has_scale: bool) -> None:
        """`has_scale` is for a normal response, whose residual is itself an effect for each row."""
        name = self.grouping.name
        if not self.columns:
            raise GlmkitError(
                f"The random term {self.syntax} has no effect in it. Write (1 | {name})."
            )
        if len(self.grouping) < 2:
            raise GlmkitError(
                f"grouping factors must have > 1 sampled level: in the rows used, {name} has only "
                f"{self.grouping.labels[0]!r}. Leave its term out."
            )
        if has_scale and len(self.grouping) >= rows:
            raise GlmkitError(
                "number of levels of each grouping factor must be < number of observations "
                f"(problems: {name}). An effect for each row is the residual itself: leave its "
                "term out."
            )
        if self.size + has_scale > rows:
            raise GlmkitError(
                f"number of observations (={rows}) {'<=' if has_scale else '<'} number of random "
                f"effects (={self.size}) for term {self.syntax}; the random-effects parameters are "
                f"probably unidentifiable. Try (1 | {name})."
            )


def refuse_large_design(rows: int, columns: int) -> None:
    if rows * columns > _MOST_ENTRIES:
        raise GlmkitError(
            f"The fixed effects have {columns:,} columns of {rows:,} rows, and the most is "
            f"{_MOST_ENTRIES:,} entries. Make a factor of many levels a random term."
        )


def warn_of_messy_groups(rows: RowsInMemory, terms: Sequence[RandomSyntax]) -> None:
    """Labels of text get the warnings that they would as a fixed factor."""
    scope = rows.source.scope()
    for term in terms:
        for node, variable in zip(term.factors, term.variables, strict=True):
            if isinstance(node, Name) and getattr(scope.variable(node), "text", False):
                levels = rows.info.variables[frame_name(variable)].levels
                for warning in messy.level_warnings(deparse(node), levels):
                    warn(warning)


def orthonormal(columns: Array) -> tuple[Array, Array]:
    """Rows by columns Q, of mean square 1, and the R with a positive diagonal where X = Q R."""
    q, triangle = qr(columns, mode="economic", check_finite=False)
    scale = np.where(np.diagonal(triangle) < 0, -1, 1) * np.sqrt(len(columns))
    return np.asfortranarray(q * scale), triangle / scale[:, None]


def _random_columns(term: TermSetup, block: Block) -> tuple[Array, Array]:
    """Q and R. Effects that are to be independent are only scaled."""
    columns = block.parts[term.part - 1].matrix().T
    q, triangle = orthonormal(columns)
    sizes = np.linalg.norm(triangle, axis=0)
    is_aliased = ~(np.diagonal(triangle) > _ALIASED * sizes)
    if is_aliased.any():
        raise GlmkitError(
            f"In {term.syntax}, {listing(np.array(term.columns)[is_aliased])} is zero or depends "
            "on the other columns, in the rows that bear on the fit. Leave it out of the random "
            "term."
        )
    return (columns / sizes, np.diag(sizes)) if term.syntax.is_diagonal else (q, triangle)


def _refuse_crossing(terms: Sequence[TermSetup], chain: Sequence[int]) -> None:
    crossed = [term for j, term in enumerate(terms) if j not in chain]
    count = sum(term.size for term in crossed)
    if count > MOST_CROSSED_EFFECTS:
        nested = dict.fromkeys(terms[j].grouping.name for j in chain)
        raise GlmkitError(
            f"The model has {count:,} effects for "
            f"{listing(dict.fromkeys(term.grouping.name for term in crossed))}, which cross the "
            f"groups of {listing(nested)}, and the most is {MOST_CROSSED_EFFECTS:,}. If the groups "
            "are meant to be nested, write (1 | a/b). Else drop random slopes, or fit a sample."
        )


@dataclass(frozen=True, eq=False)
class RandomDesign:
    terms: Sequence[TermSetup]
    triangles: Sequence[Array]  # Z = Q R for each term
    z: Array  # Q, slots by rows
    structure: Structure

    @classmethod
    def of(cls, terms: Sequence[TermSetup], block: Block, used: Array) -> RandomDesign:
        """`used` picks the block's rows from all those of the terms."""
        shapes = [TermShape(x.groups[used], len(x.grouping), len(x.columns)) for x in terms]
        chain = largest_chain(shapes)
        _refuse_crossing(terms, chain)
        structure = Structure(shapes, chain, len(block))
        z, triangles = np.empty(structure.effects.shape), []
        for term, slots in zip(terms, structure.slots, strict=True):
            columns, triangle = _random_columns(term, block)
            z[slots] = columns.T
            triangles.append(triangle)
        return cls(terms, triangles, z, structure)

    def scaled(self, scales: Sequence[float]) -> RandomDesign:
        """With each term's columns of some other size than 1."""
        z = self.z.copy()
        for slots, scale in zip(self.structure.slots, scales, strict=True):
            z[slots] *= scale
        triangles = [r / scale for r, scale in zip(self.triangles, scales, strict=True)]
        return replace(self, z=z, triangles=triangles)

    def in_units(self, factors: Sequence[Array]) -> list[Array]:
        """Z = Q R makes each Lambda into R^-1 Lambda."""
        return [solve(r, factor) for r, factor in zip(self.triangles, factors, strict=True)]

    def by_term(self, factors: Sequence[Array], u: Array) -> list[Array]:
        """b = Lambda u for each term, from effects by anything: columns by groups by that."""
        pairs = zip(self.in_units(factors), self.structure.spans, self.terms, strict=True)
        return [
            np.tensordot(x, u[span].reshape(len(x), len(term.grouping), *u.shape[1:]), axes=1)
            for x, span, term in pairs
        ]

    def covariance_moves(self, objective: OfTheta, x: Array, directions: Array) -> Array:
        """Each Sigma's entries by some directions of x: d Lambda Lambda' + Lambda d Lambda'."""
        factors = self.in_units(objective.unpacked(x)[0])
        moves = np.empty((sum(factor.size for factor in factors), directions.shape[1]))
        for j, direction in enumerate(directions.T):
            changes = self.in_units(objective.unpacked(direction)[0])
            halves = (change @ factor.T for change, factor in zip(changes, factors, strict=True))
            moves[:, j] = [entry for half in halves for entry in np.ravel(half + half.T)]
        return moves

    def random_terms(
        self, factors: Sequence[Array], u: Array, of_m: BlockedFactor, sigma: float
    ) -> list[RandomTerm]:
        """A group's effects are b = Lambda u, with variance sigma^2 Lambda M^-1 Lambda'."""
        found, modes = [], self.by_term(factors, u)
        for j, (term, factor) in enumerate(zip(self.terms, self.in_units(factors), strict=True)):
            variances = np.einsum("aj,jkg,ak->ga", factor, of_m.within_groups(j), factor)
            is_whole = factors[j].any(axis=0).all()
            least_spread = np.linalg.svd(factors[j], compute_uv=False)[-1] if is_whole else 0.0
            found.append(
                RandomTerm(
                    term.part,
                    term.grouping,
                    term.columns,
                    lower_factor(factor, term.syntax.is_diagonal),
                    float(least_spread),
                    modes=modes[j].T + 0.0,  # adding zero turns -0 into 0
                    deviations=sigma * np.sqrt(variances.clip(min=0)),
                    equation=term.equation,
                    is_diagonal=term.syntax.is_diagonal,
                )
            )
        return found


def lower_factor(factor: Array, is_diagonal: bool = False) -> Array:
    """The lower triangle L with L L' = Lambda Lambda', which lme4 reports."""
    if is_diagonal:
        return np.diag(np.linalg.norm(factor, axis=1))
    lower = np.linalg.qr(factor.T, mode="r").T
    return lower * np.where(np.diagonal(lower) < 0, -1, 1) + 0.0
