"""From a specification and a family to the results that a model holds."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from glmkit.base.errors import GlmkitError, listing
from glmkit.base.types import Array
from glmkit.data.memory import in_memory
from glmkit.data.reading import read_rows
from glmkit.data.rows import ModelRows
from glmkit.engine.audit import audited, fit_glm, nothing_free
from glmkit.engine.block import Block
from glmkit.engine.fit import Fit
from glmkit.engine.irls import irls
from glmkit.engine.passes import Steps, together
from glmkit.engine.problem import Control, Problem
from glmkit.engine.response_summary import ResponseSummary, summarise_response
from glmkit.families.family import Family
from glmkit.formulas.libraries import is_lazy
from glmkit.model.parameters import Parameters
from glmkit.model.response import FamilyResponse
from glmkit.model.specification import Specification

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Setup:
    """A fit that is ready to run."""

    spec: Specification
    rows: ModelRows
    problem: Problem
    control: Control
    start: Array | None  # centred

    @classmethod
    def of(cls, spec: Specification, family: Family, control: Control) -> Setup:
        start = _given_start(spec.settings.get("start"))
        if family.link_function.is_own and is_lazy(spec.source.table):
            raise GlmkitError("A link of your own needs all rows in memory. Fit on data.compute().")
        rows = read_rows(spec.source, FamilyResponse(family))
        if family.link_function.rows:  # its functions take every row at once
            in_memory(rows, "This link").join_blocks()
        problem = Problem.of(rows.info.layout, family, rows.count)
        names = rows.info.design.names
        if start is None or "(etastart)" in spec.source.extras:
            return cls(spec, rows, problem, control, None)
        if len(start) != len(names):
            raise GlmkitError(
                f"length of 'start' should equal {len(names)} and correspond to initial "
                f"coefs for {listing(names, 12)}; it is {len(start)}."
            )
        return cls(spec, rows, problem, control, problem.centre(start))

    def weighted_response(self, family: Family) -> Steps[ResponseSummary]:
        response = yield from summarise_response(family)
        if not response.counted:
            raise GlmkitError(
                "no observations informative: every row has a weight, or trials, of zero."
            )
        return response

    def null_deviance(self, family: Family) -> Steps[tuple[ResponseSummary, float]]:
        """With only the intercept, if there is one, and the offset."""
        response = yield from self.weighted_response(family)
        intercept = self.problem.layout.intercept
        if intercept and not (self.rows.info.has_offset or family.link_function.rows):
            return response, response.deviance
        null = replace(self.problem, family=family).on(np.arange(int(intercept)))
        fit = yield from fit_glm(
            null, response, Control(rank_tolerance=self.control.rank_tolerance)
        )
        return response, fit.deviance if fit else np.nan

    def valid(self, fit: T | None) -> T:
        if fit is None:
            family = self.problem.family
            raise GlmkitError(
                "no valid set of coefficients has been found: none gives every row a finite mean "
                f"that the {family.family} family allows under the {family.link} link. "
                "Add an intercept, check the offset and the variables' scales, or use another link."
            )
        return fit

    def maximum_likelihood(self) -> dict[str, Any]:
        """R's iteration shares its passes with the null model's, and is then audited."""
        problem = self.problem
        main = (
            irls(problem, self.control, self.start)
            if len(problem.columns)
            else nothing_free(problem)
        )
        found, (response, null) = self.rows.run(
            together([main, self.null_deviance(problem.family)])
        )
        if not isinstance(found, Fit):
            found = self.rows.run(audited(problem, response, self.control, found))
        return self.results(self.valid(found), response, null)

    def results(self, fit: Fit, response: ResponseSummary, null_deviance: float) -> dict[str, Any]:
        """The fields of an IrlsModel."""
        return {
            "spec": self.spec,
            "rows": self.rows,
            "parameters": parameters_of(self.rows, fit),
            "nobs": response.counted,
            "family": fit.problem.family,
            "deviance": float(fit.deviance),
            "null_deviance": float(null_deviance),
            "df_null": response.counted - self.problem.layout.intercept,
            "optimum": fit,
            "response": response,
            "control": self.control,
        }

    def pearson_dispersion(self, fit: Fit, response: ResponseSummary) -> float:
        """X^2 / df. As in R, X^2 takes the working weights of the last iteration."""

        def pearson(block: Block) -> float:
            squares = fit.working_weights(block) * fit.working_residuals(block) ** 2
            return float(block.counted(squares).sum())

        df = response.counted - fit.rank
        if df <= 0:
            return np.nan
        return (
            float(fit.deviance if fit.problem.family.is_linear else self.rows.total(pearson)) / df
        )


def parameters_of(rows: ModelRows, fit: Fit) -> Parameters:
    design, separation = rows.info.design, fit.separation
    return Parameters(
        design.names,
        fit.raw,
        aliased=tuple(sorted(set(range(len(design.names))) - set(fit.problem.columns.tolist()))),
        infinite=rows.run(separation.signs()) if separation else {},
        terms=tuple(design.assign.tolist()),
        aliasing=fit.problem.aliasing,
        separation=separation.free if separation else None,
    )


def _given_start(given: Any) -> Array | None:
    try:
        start = None if given is None else np.array(given, dtype=float).ravel()
    except (TypeError, ValueError):
        start = np.array([np.nan])
    if start is not None and not np.isfinite(start).all():
        raise GlmkitError(
            f"'start' must be finite numbers, one for each coefficient, not {given!r}."
        )
    return start
