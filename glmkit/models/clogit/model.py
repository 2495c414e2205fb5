"""A conditional logistic regression."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from glmkit.base.types import Array
from glmkit.data.memory import RowsInMemory, in_memory
from glmkit.data.rows import ModelRows
from glmkit.engine.blas import single_threaded_blas
from glmkit.formulas.syntax import Number, Operation, Sum, call, total
from glmkit.formulas.terms import Formula
from glmkit.model.call import ModelCall
from glmkit.model.capabilities import Likelihood, LogLik, Submodels, Unpenalised
from glmkit.model.formula_model import EquationLabel
from glmkit.model.model import Conventions
from glmkit.model.parameters import Parameters
from glmkit.model.submodels import Changes, Refit, Refitter
from glmkit.models.clogit.estimation import Maximum, maximise
from glmkit.models.clogit.strata import set_codes, sets_of, strata_in
from glmkit.models.methods import WithMethods
from glmkit.models.wording import omitted_lines
from glmkit.printing.arrays import Vector
from glmkit.printing.numbers import format_number, format_p_values
from glmkit.printing.options import fewer_digits
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.tails import chi_squared_p, wald_columns


def maximum_of(rows: RowsInMemory, columns: Array | slice = slice(1, None)) -> Maximum:
    """On some columns of the design: by default, all but the intercept."""
    with single_threaded_blas():
        return maximise(sets_of(rows), rows.block.matrix()[columns], rows.block.offset)


@dataclass
class _SetsRefitter(Refitter):
    rows: RowsInMemory
    own: Refit

    def on_columns(self, column_sets: Iterable[Array]) -> list[Refit]:
        found = (maximum_of(self.rows, columns) for columns in column_sets)
        return [
            Refit(-2 * x.log_likelihood, len(x.coefficients) - len(x.aliased), x.coefficients)
            for x in found
        ]


@dataclass(eq=False, repr=False, kw_only=True)
class Clogit(WithMethods, Likelihood, Submodels, Unpenalised):
    """The result of `clogit`.

    Examples
    --------
    >>> m = clogit("case ~ spontaneous + strata(stratum)", datasets.load("infert"))
    >>> m.n, m.nevent
    (248, 83)
    """

    FIELDS = (
        "coefficients",
        "loglik",
        "n",
        "nevent",
        "infinite",
        "converged",
        "formula",
        "call",
        "data",
        "model",
    )
    title = "a conditional logistic regression"
    advice = "It estimates no probabilities. For its effects use odds_ratios(m)."
    is_conditional = True
    single_term_tests = ("none", "Chisq", "LRT")
    conventions = Conventions(nested_test="Chisq")

    parameters: Parameters
    nobs: int  # the cases, as in R
    root: Array
    deviance: float  # -2 log likelihood
    null_deviance: float
    score_test: float
    concordance: float
    concordance_error: float
    idle_sets: int  # without both a case and a control
    converged: bool

    def __repr__(self) -> str:
        digits, table = fewer_digits(3), self.coefficient_columns("p")
        lines = [f"Call:\n{self.call_as_typed}\n"]
        if self.rank:
            lines += [
                coefficient_table(list(self.parameters.names), table, digits, stars="none"),
                "",
            ]
            statistic = self.null_deviance - self.deviance
            p = format_p_values([float(chi_squared_p(statistic, self.rank))], digits)[0]
            shown = format_number(round(statistic, 2))
            lines.append(f"Likelihood ratio test={shown}  on {self.rank} df, p={p}")
        else:
            lines.append(f"Null model\n  log likelihood= {format_number(-self.deviance / 2)} ")
        return "\n".join([*lines, *self.count_lines()])

    def coefficient_columns(self, p_name: str) -> dict[str, list[float]]:
        estimate, error, z, p = wald_columns(
            self.parameters.estimates, self.standard_errors(), np.inf
        ).values()
        return {
            "coef": estimate,
            "exp(coef)": np.exp(estimate).tolist(),
            "se(coef)": error,
            "z": z,
            p_name: p,
        }

    def fit_notes(self) -> list[str]:
        sets = "1 set" if self.idle_sets == 1 else f"{self.idle_sets} sets"
        idle = [f"{sets} without both a case and a control added nothing."]
        return super().fit_notes() + (idle if self.idle_sets else [])

    def counts(self) -> dict[str, float]:
        return {"nobs": self.n, "events": self.nevent}

    def count_lines(self) -> list[str]:
        omitted = omitted_lines(self.rows.left_out.count)
        return [f"n= {self.n}, number of events= {self.nobs} ", *(f" {line}" for line in omitted)]

    @property
    def call_as_typed(self) -> ModelCall:
        arguments = {
            "" if name == "formula" else name: x for name, x in self.call.arguments.items()
        }
        return replace(self.call, arguments=arguments)

    @property
    def n(self) -> int:
        """The rows, with those of sets that add nothing."""
        return self.rows.count

    @property
    def nevent(self) -> int:
        return self.nobs

    @property
    def loglik(self) -> Vector:
        """At zero, and at the estimates."""
        return Vector([-self.null_deviance / 2, -self.deviance / 2])

    def covariance_root(self) -> Array:
        return self.root

    def covariance(self) -> Array:
        return self.root @ self.root.T

    def log_likelihood(self) -> LogLik:
        return LogLik.of(-self.deviance / 2, self.rank, self.nobs)

    @property
    def likelihood_of(self) -> Hashable:
        """It is conditional on the sets. With no rows, only their variables are known."""
        if not isinstance(self.rows, RowsInMemory):
            return frozenset(self.rows.info.request.bare)
        return set_codes(self.rows).tobytes()

    @property
    def deviance_scale(self) -> Hashable:
        return type(self), self.likelihood_of

    @property
    def equation_labels(self) -> list[EquationLabel]:
        return [EquationLabel(link="logit")]

    # The formula.

    @property
    def full_formula(self) -> Formula:
        if "." not in self.formula.names:
            return self.formula
        return Formula(
            self.formula.response, total([self.terms.simplified().right, *strata_in(self.formula)])
        )

    @property
    def stated_formula(self) -> Formula:
        """R fits it as a Cox model in which every row has the same time."""
        y = self.terms.variables[0]
        time = Sum((Number(1), Operation("*", (Number(0), y))), ("+",))
        return Formula(call("Surv", time, y), self.full_formula.right)

    # Submodels.

    def refitter(self, wider: ModelRows | None = None, for_scores: bool = False) -> Refitter:
        own = Refit(self.deviance, self.rank, self.parameters.values)
        return _SetsRefitter(in_memory(wider or self.rows, "This table"), own)

    def change_columns(
        self, changes: Changes, test: str, k: float, scale: float
    ) -> dict[str, Array]:
        return changes.likelihood_columns(test, k)
