"""From the rows to the arrays that are fitted, on columns that have no units."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.engine.audit import fit_glm
from glmkit.engine.block import Block
from glmkit.engine.fit import Fit
from glmkit.engine.problem import Control, Problem
from glmkit.engine.response_summary import ResponseSummary, summarise_response
from glmkit.engine.triangles import solve
from glmkit.families.family import Family
from glmkit.models.mixed.effects import Grouping
from glmkit.models.mixed.modes import MixedRows
from glmkit.models.mixed.structure import Structure
from glmkit.models.mixed.terms import RandomSyntax, separated

MOST_OTHER_EFFECTS = 5000
_MOST_ENTRIES = 200_000_000  # of the fixed design
_ALIASED = 1e-9  # the share of a random column that must be new


class TermSetup(NamedTuple):
    part: int
    syntax: RandomSyntax
    grouping: Grouping
    columns: tuple[str, ...]
    groups: Array  # of every row

    @property
    def size(self) -> int:
        return len(self.grouping) * len(self.columns)


def ordered_terms(rows: RowsInMemory) -> list[TermSetup]:
    """In lme4's order: as written if their numbers of groups never rise, and else sorted."""
    terms = []
    for part, syntax in enumerate(separated(rows.source.formula)[1], 1):
        grouping = Grouping.of(syntax, rows)
        groups = grouping.groups_of(rows.frame.values)
        terms.append(TermSetup(part, syntax, grouping, rows.info.designs[part].names, groups))
    if any(len(a.grouping) < len(b.grouping) for a, b in itertools.pairwise(terms)):
        return sorted(terms, key=lambda term: len(term.grouping))[::-1]
    return terms


def check_term(term: TermSetup, rows: int, has_scale: bool) -> None:
    name = term.grouping.name
    if not term.columns:
        raise GlmkitError(f"The random term {term.syntax} has no effect in it. Write (1 | {name}).")
    if len(term.grouping) < 2:
        raise GlmkitError(
            f"grouping factors must have > 1 sampled level: in the rows used, {name} has only "
            f"{term.grouping.labels[0]!r}. Leave its term out."
        )
    if has_scale and len(term.grouping) >= rows:
        raise GlmkitError(
            "number of levels of each grouping factor must be < number of observations (problems: "
            f"{name}). An effect for each row is the residual itself: leave its term out."
        )
    if term.size + has_scale > rows:
        raise GlmkitError(
            f"number of observations (={rows}) {'<=' if has_scale else '<'} number of random "
            f"effects (={term.size}) for term {term.syntax}; the random-effects parameters are "
            f"probably unidentifiable. Try (1 | {name})."
        )


def leading_terms(terms: Sequence[TermSetup]) -> list[bool]:
    """Those of the grouping that has the most effects."""
    sizes: Counter[str] = Counter()
    for term in terms:
        sizes[term.grouping.name] += term.size
    (leader, most), *others = sizes.most_common()
    if sizes.total() - most > MOST_OTHER_EFFECTS:
        raise GlmkitError(
            f"Besides the {most:,} effects of {leader}, the model has {sizes.total() - most:,} "
            f"for {listing(name for name, _ in others)}, and the most is {MOST_OTHER_EFFECTS:,}. "
            "Drop random slopes, or fit a sample of the groups."
        )
    return [term.grouping.name == leader for term in terms]


def _orthonormal(columns: Array) -> tuple[Array, Array]:
    """Rows by columns Q, of mean square 1, and the R with a positive diagonal where X = Q R."""
    q, triangle = np.linalg.qr(columns)
    scale = np.where(np.diagonal(triangle) < 0, -1, 1) * np.sqrt(len(columns))
    return q * scale, triangle / scale[:, None]


@dataclass(frozen=True, eq=False)
class MixedProblem:
    rows: MixedRows
    terms: Sequence[TermSetup]
    term_triangles: Sequence[Array]  # Z = Q R for each term
    triangle: Array  # the same for the fixed columns that are fitted, centred
    pooled: Fit  # without random effects, where aliasing and separation are found
    fixed: Problem  # on the fixed columns that are fitted
    constant: float  # -2 log likelihood of the saturated model

    @classmethod
    def of(
        cls, rows: RowsInMemory, family: Family, held: tuple[int, float] | None = None
    ) -> MixedProblem:
        """`held` is a column of the design with the value of its coefficient."""
        block, terms = rows.block, ordered_terms(rows)
        for term in terms:
            check_term(term, int(np.count_nonzero(block.prior)), has_scale=family.is_normal)
        leading = leading_terms(terms)
        if rows.count * block.layout.width > _MOST_ENTRIES:
            raise GlmkitError(
                f"The fixed effects have {block.layout.width:,} columns of {rows.count:,} rows, "
                f"and the most is {_MOST_ENTRIES:,} entries. Make a factor of many levels a "
                "random term."
            )
        response = rows.run(summarise_response(family))
        pooled = _pooled_fit(rows, response, held)
        separation = pooled.separation
        fixed = pooled.problem.on(separation.limiting_columns) if separation else pooled.problem
        used = (separation.other_rows(block) if separation else block).prior > 0
        block = block if used.all() else block[used]

        x, triangle = _orthonormal(block.matrix(fixed.centred)[fixed.columns].T)
        sizes = [len(term.grouping) for term in terms]
        widths = [len(term.columns) for term in terms]
        structure = Structure([term.groups[used] for term in terms], sizes, widths, leading)
        z, triangles = np.empty(structure.effects.shape), []
        for term, slots in zip(terms, structure.slots, strict=True):
            columns, own = _random_columns(term, block)
            z[slots] = columns.T
            triangles.append(own)
        offset = block.predictor(fixed.held, fixed.centred)
        arrays = MixedRows(family.exact(), block.y, block.prior, offset, x, z, structure)
        return cls(arrays, terms, triangles, triangle, pooled, fixed, response.totals.constant)

    @property
    def start(self) -> Array:
        """The pooled fit, as coefficients of the orthonormal columns."""
        pooled, columns = self.pooled, self.fixed.columns
        if pooled.separation or pooled.boundary:
            level = self.rows.family.link_function.predictor(
                np.average(self.rows.y, weights=self.rows.weights)
            )
            constant = np.full(len(self.rows.y), level - self.rows.offset.mean())
            return self.rows.x.T @ constant / len(constant)
        return self.triangle @ pooled.coefficients[columns]

    def in_units(self, beta: Array) -> Array:
        """Centred coefficients of all the design's columns, from those of the orthonormal ones."""
        return self.fixed.widened(solve(self.triangle, beta))


def _pooled_fit(
    rows: RowsInMemory, response: ResponseSummary, held: tuple[int, float] | None
) -> Fit:
    family = response.family
    problem = Problem.of(rows.info.layout, family, rows.count)
    fit = rows.run(fit_glm(problem.holding(*held) if held else problem, response, Control()))
    if fit is None:
        raise GlmkitError(
            f"No fixed effects give every row a valid mean under the {family.link} link. Use "
            "the family's default link."
        )
    if fit.separation and not len(fit.separation.limiting_columns):
        raise GlmkitError(
            "Separation: the fixed effects alone fit every row perfectly, as they do if the "
            "response is constant, so nothing is left for the groups. Fit glm() to see which "
            "estimates are infinite."
        )
    return fit


def _random_columns(term: TermSetup, block: Block) -> tuple[Array, Array]:
    columns = block.parts[term.part - 1].matrix().T
    q, triangle = _orthonormal(columns)
    is_aliased = ~(np.diagonal(triangle) > _ALIASED * np.linalg.norm(triangle, axis=0))
    if is_aliased.any():
        raise GlmkitError(
            f"In {term.syntax}, {listing(np.array(term.columns)[is_aliased])} is zero or depends "
            "on the other columns, in the rows that bear on the fit. Leave it out of the random "
            "term."
        )
    return q, triangle
