"""survival's summary, and its analysis of deviance."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of, shared_method
from glmkit.base.errors import GlmkitError
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Node, Text
from glmkit.generics.broom import closing_measures, glance
from glmkit.generics.comparison.anova import analysis, anova, falls
from glmkit.generics.comparison.intervals import wald_ends
from glmkit.generics.summary import summary
from glmkit.generics.wald.statistic import wald_statistic
from glmkit.model.call import ModelCall
from glmkit.model.caveats import NOT_CONVERGED
from glmkit.models.clogit.model import Clogit
from glmkit.models.wording import limit_words, with_note_lines
from glmkit.printing.arrays import Matrix, Vector, frame_text
from glmkit.printing.numbers import format_number, format_p_values
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import AnovaTable, Report
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.tails import chi_squared_p

_TESTS = {
    "logtest": "Likelihood ratio test",
    "waldtest": "Wald test",
    "sctest": "Score (logrank) test",
}


class ClogitSummary(Report):
    def __init__(self, model: Clogit, level: float) -> None:
        parameters, names = model.parameters, list(model.parameters.names)
        self.coefficients = Matrix(model.coefficient_columns("Pr(>|z|)"), names)
        lower, upper = wald_ends(model, list(range(len(names))), level).T
        percent, estimates = format_number(round(100 * level, 2)), parameters.estimates
        logs = {
            "exp(coef)": estimates,
            "exp(-coef)": -estimates,
            f"lower .{percent}": lower,
            f"upper .{percent}": upper,
        }
        self.conf_int = Matrix({name: np.exp(x) for name, x in logs.items()}, names)
        self.concordance = Vector([model.concordance, model.concordance_error], ["C", "se(C)"])
        wald = (
            np.nan
            if parameters.infinite
            else wald_statistic(model, np.eye(len(names))[parameters.kept])
        )
        self.logtest, self.waldtest, self.sctest = (
            Vector([x, model.rank, float(chi_squared_p(x, model.rank))], ["test", "df", "pvalue"])
            for x in (model.null_deviance - model.deviance, wald, model.score_test)
        )
        self.n, self.nevent, self.loglik = model.n, model.nevent, model.loglik
        arguments = {
            **model.call.arguments,
            "formula": model.stated_formula.node,
            "method": Text("exact"),
        }
        self.call = ModelCall("coxph", arguments)
        self._counts = model.count_lines()
        self._notes = limit_words(parameters.limits) + ([] if model.converged else [NOT_CONVERGED])

    def to_frame(self) -> pd.DataFrame:
        return self.coefficients.to_frame()

    def _test_line(self, field: str) -> str:
        statistic, df, p = getattr(self, field)
        shown = format_number(round(statistic, 2), fewer_digits(3))
        return f"{_TESTS[field]:21}= {shown}  on {df:.0f} df,   p={format_p_values([p], 1)[0]}"

    def _text(self) -> str:
        digits, table = fewer_digits(3), self.coefficients
        lines = [f"Call:\n{self.call}\n", f"  {self._counts[0]}", *self._counts[1:], ""]
        if not len(table):
            return "\n".join([*lines, "   Null model"])
        lines += [coefficient_table(list(table.index), table.to_dict("list"), digits), ""]
        lines += [frame_text(self.conf_int, digits), ""]
        share, error = (format_number(round(x, 3)) for x in self.concordance)
        lines += [f"Concordance= {share}  (se = {error} )", *map(self._test_line, _TESTS), ""]
        return with_note_lines(lines, self._notes)


@method_of(summary, Clogit)
def _summary(model: Clogit, conf_int: float = 0.95) -> ClogitSummary:
    return ClogitSummary(model, checks.number("conf_int", conf_int, 0, 1))


@method_of(glance, Clogit)
def _glance(model: Clogit) -> pd.DataFrame:
    row = {"n": model.n, "nevent": model.nevent, "concordance": model.concordance}
    measures = closing_measures(model, None)
    del measures["df.residual"]
    return pd.DataFrame([row | {"std.error.concordance": model.concordance_error} | measures])


def _table(
    model: Clogit, others: Sequence[Clogit], test: Any, dispersion: float | None
) -> AnovaTable:
    if dispersion is not None:
        raise GlmkitError("A conditional likelihood has no dispersion. Leave out dispersion=.")
    checks.choice("test", test or "Chisq", ["Chisq", "LRT"])
    response = deparse(cast(Node, model.stated_formula.response))
    fits: list[Any]
    if others:
        fits = [model, *others]
        lines = [f" Cox model: response is  {response}"]
        lines += [f" Model {j}: ~ {deparse(x.full_formula.right)}" for j, x in enumerate(fits, 1)]
        labels = [str(j + 1) for j in range(len(fits))]
    else:
        earlier = (np.flatnonzero(model.design.assign <= j) for j in range(len(model.terms.terms)))
        fits = [*model.refitter().on_columns(earlier), model]
        lines = [
            f" Cox model: response is {response}",
            "Terms added sequentially (first to last)\n",
        ]
        labels = ["NULL", *model.terms.labels]
    deviances, ranks = np.array([(fit.deviance, fit.rank) for fit in fits]).T
    df = np.abs(falls(ranks))
    gains = falls(deviances) * np.where(falls(ranks) > 0, -1, 1)  # of the larger of each pair
    statistic = np.where(df == 0, np.abs(gains), gains.clip(min=0))
    columns = {
        "loglik": -deviances / 2,
        "Chisq": statistic,
        "Df": df,
        "Pr(>|Chi|)": chi_squared_p(statistic, df),
    }
    return AnovaTable("\n".join(["Analysis of Deviance Table", *lines]), labels, columns)


shared_method(anova, Clogit, analysis, _table)
