"""A Firth fit. Its objective is penalised, so it has no AIC, leverages or sandwich."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from glmkit.base.calls import warn
from glmkit.base.types import Array
from glmkit.data.rows import ModelRows
from glmkit.engine.fit import NOT_CONVERGED
from glmkit.engine.passes import Steps
from glmkit.engine.problem import Problem
from glmkit.model.capabilities import Profiles
from glmkit.model.model import Conventions
from glmkit.model.submodels import Changes, Profile, Refit
from glmkit.models.firth.penalty import penalised_minimum
from glmkit.models.irls.model import IrlsModel
from glmkit.models.irls.printed import glm_text
from glmkit.models.irls.profile import IrlsProfile
from glmkit.models.irls.refits import IrlsRefitter
from glmkit.models.irls.single_terms import test_columns


class _PenalisedRefitter(IrlsRefitter):
    """Penalised likelihoods compare only under one penalty, so submodels keep the whole model's."""

    def _may_shortcut(self) -> bool:
        return False

    def steps(self, problem: Problem, after: Array | None = None) -> Steps[Refit]:
        own = self.model.optimum
        problem = problem.on(np.intersect1d(problem.columns, own.problem.columns))
        problem = replace(problem, family=own.problem.family)
        starts = [
            problem.starting_at(x)
            for x in (own.raw, np.zeros(len(own.raw)), after)
            if x is not None
        ]
        found = yield from penalised_minimum(own.problem, problem, starts, self.control)
        if found is None:
            return Refit(np.inf, len(problem.columns), problem.held)
        if not found.converged:
            warn(NOT_CONVERGED)
        return Refit(found.deviance, len(problem.columns), problem.raw(found.coefficients))

    def directly(self, problem: Problem, starts: list[Array]) -> Steps[Refit]:
        return self.steps(problem, starts[0])


class Firth(IrlsModel, Profiles):
    """The result of ``glm(..., method="firth")``.

    Examples
    --------
    >>> glm("TD ~ Temp", binomial, datasets.load("challenger"), method="firth").converged
    True
    """

    title = "a Firth fit"
    advice = (
        "Use confint(), drop1() or anova(), which are penalised, or "
        'update(m, method="glm.fit") for maximum likelihood.'
    )
    conventions = Conventions(objective="Penalised Deviance")
    single_term_tests = ("LRT", "Chisq", "none")

    def __repr__(self) -> str:
        return glm_text(self)

    def refitter(self, wider: ModelRows | None = None, for_scores: bool = False) -> IrlsRefitter:
        return _PenalisedRefitter(self, wider, for_scores)

    def profile(self) -> Profile:
        return IrlsProfile(self.refitter(), on_grid=False)

    def change_columns(
        self, changes: Changes, test: str, k: float, scale: float
    ) -> dict[str, Array]:
        columns = {"Df": changes.df, "Pen. deviance": changes.deviances}
        return columns | test_columns(self, changes, test, scale)
