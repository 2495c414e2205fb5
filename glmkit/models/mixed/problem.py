"""From the rows to the arrays that are fitted, on columns that have no units."""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory
from glmkit.engine.audit import fit_glm
from glmkit.engine.fit import Fit
from glmkit.engine.problem import Control, Problem
from glmkit.engine.response_summary import ResponseSummary, summarise_response
from glmkit.engine.triangles import solve
from glmkit.families.family import Family
from glmkit.models.grouped.setup import RandomDesign, TermSetup, orthonormal, refuse_large_design
from glmkit.models.grouped.terms import separated
from glmkit.models.mixed.criteria import FamilyRows


def ordered_terms(rows: RowsInMemory) -> list[TermSetup]:
    """In lme4's order: as written if their numbers of groups never rise, and else sorted."""
    written = enumerate(separated(rows.source.formula)[1], 1)
    terms = [TermSetup.of(rows, part, syntax) for part, syntax in written]
    if any(len(a.grouping) < len(b.grouping) for a, b in itertools.pairwise(terms)):
        return sorted(terms, key=lambda term: len(term.grouping))[::-1]
    return terms


@dataclass(frozen=True, eq=False)
class MixedProblem:
    rows: FamilyRows
    used: Array  # marks those of the model that these are
    random: RandomDesign
    triangle: Array  # X = Q R, for the fixed columns that are fitted, centred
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
            term.check(int(np.count_nonzero(block.prior)), has_scale=family.is_normal)
        refuse_large_design(rows.count, block.layout.width)
        response = rows.run(summarise_response(family))
        pooled = _pooled_fit(rows, response, held)
        separation = pooled.separation
        fixed = pooled.problem.on(separation.limiting_columns) if separation else pooled.problem
        used = (separation.other_rows(block) if separation else block).prior > 0
        block = block if used.all() else block[used]

        x, triangle = orthonormal(block.matrix(fixed.centred)[fixed.columns].T)
        random = RandomDesign.of(terms, block, used)
        offset = block.predictor(fixed.held, fixed.centred)
        arrays = FamilyRows(
            offset, x, random.z, random.structure, family.exact(), block.y, block.prior
        )
        return cls(arrays, used, random, triangle, pooled, fixed, response.totals.constant)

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
