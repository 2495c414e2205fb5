"""geepack's summary, its Wald tests, and the QIC."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.linalg import null_space

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import method_of, public
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.formulas.deparse import deparse
from glmkit.formulas.terms import change_of
from glmkit.generics.broom import coefficient_frame, glance, tidy
from glmkit.generics.comparison.anova import anova
from glmkit.generics.comparison.same_rows import require_same_rows
from glmkit.generics.extractors import deviance
from glmkit.generics.summary import summary
from glmkit.generics.wald.covariance import coefficient_matrix
from glmkit.generics.wald.statistic import wald_statistic
from glmkit.model.model import Model, refusal
from glmkit.models.gee.model import NOT_CONVERGED, Gee
from glmkit.models.wording import with_note_lines
from glmkit.printing.arrays import Matrix, Vector, frame_text
from glmkit.printing.options import fewer_digits
from glmkit.printing.reports import AnovaTable, Report
from glmkit.printing.tables import coefficient_table
from glmkit.rbase.tails import chi_squared_p

_TITLE = "Analysis of 'Wald statistic' Table"
_SPANNED = 1e-8  # what is left of a column, relative to its size


def _estimates(values: Vector) -> Matrix:
    return Matrix({"Estimate": values})


class GeeSummary(Report):
    """R's errors for the scale and the correlations can be 50 times too large, and are left out."""

    def __init__(self, model: Gee) -> None:
        estimate, error = model.parameters.estimates, model.standard_errors()
        wald = (estimate / error) ** 2
        columns = {
            "Estimate": estimate,
            "Std.err": error,
            "Wald": wald,
            "Pr(>|W|)": chi_squared_p(wald, 1),
        }
        self.coefficients = Matrix(columns, list(model.parameters.names))
        self.dispersion, self.corr = _estimates(model.geese.gamma), _estimates(model.geese.alpha)
        self.call, self.corstr, self.family = model.call, model.corstr, model.family
        self.cov_scaled = coefficient_matrix(model.parameters, model.covariance(), True)
        self._fixes_scale = model.fixes_scale
        self._sizes = model.clusters, model.largest_cluster
        self._notes = [*model.covariance_notes(), *([] if model.converged else [NOT_CONVERGED])]

    def to_frame(self) -> pd.DataFrame:
        return self.coefficients.to_frame()

    def _text(self) -> str:
        digits, table = fewer_digits(3), self.coefficients
        lines = [f"\nCall:\n{self.call}", "\n Coefficients:"]
        lines.append(coefficient_table(list(table.index), table.to_dict("list"), digits))
        lines.append(f"\nCorrelation structure = {self.corstr} ")
        if self._fixes_scale:
            lines.append("Scale is fixed.\n")
        else:
            lines += ["Estimated Scale Parameters:\n", frame_text(self.dispersion, digits)]
        if len(self.corr):
            lines += ["  Link = identity \n", "Estimated Correlation Parameters:"]
            lines.append(frame_text(self.corr, digits))
        lines.append("Number of clusters:   {}  Maximum cluster size: {} ".format(*self._sizes))
        return with_note_lines(lines, self._notes)


@method_of(summary, Gee)
def _summary(model: Gee) -> GeeSummary:
    return GeeSummary(model)


@method_of(tidy, Gee)
def _tidy(
    model: Gee, conf_int: bool = False, conf_level: float = 0.95, exponentiate: bool = False
) -> pd.DataFrame:
    table = coefficient_frame(model, conf_int, conf_level, exponentiate, None)
    return table.assign(statistic=table["statistic"] ** 2)


@method_of(glance, Gee)
def _glance(model: Gee) -> pd.DataFrame:
    row = {
        "df.residual": model.df_residual,
        "n.clusters": model.clusters,
        "max.cluster.size": model.largest_cluster,
    }
    alpha = next(iter(model.alpha.values())) if len(model.alpha) == 1 else np.nan
    return pd.DataFrame([row | {"alpha": alpha, "gamma": model.gamma}])


@method_of(deviance, Gee)
def _deviance(model: Gee) -> float:
    raise refusal(model, "a likelihood", "deviance()")


def _table(heading: str, labels: Sequence[str], tests: Sequence[tuple[Gee, Array]]) -> AnovaTable:
    df = np.array([len(rows) for _, rows in tests], dtype=float)
    statistic = np.array([wald_statistic(fit, rows) for fit, rows in tests])
    return AnovaTable(
        heading, labels, {"Df": df, "X2": statistic, "P(>|Chi|)": chi_squared_p(statistic, df)}
    )


def _sequential(model: Gee) -> AnovaTable:
    """Each term is tested in the fit that ends with it."""
    terms, tests = model.terms, []
    for last in range(1, len(terms.terms) + 1):
        later = [terms.node(j) for j in range(last, len(terms.terms))]
        fit = model.refit(model.edited(change_of("-", later)), same_rows=True) if later else model
        tests.append((fit, np.eye(len(fit.parameters))[fit.design.assign == last]))
    lines = [_TITLE, f"Model: {model.family.family}, link: {model.family.link}"]
    lines += [f"Response: {terms.variable_labels[0]}", "Terms added sequentially (first to last)\n"]
    return _table("\n".join(lines), terms.labels, tests)


def _restrictions(larger: Gee, smaller: Gee) -> Array:
    """L, where L beta = 0 puts the larger model's predictor among the smaller one's."""
    big, small = (fit.in_memory("anova()").block for fit in (larger, smaller))
    offsets = [np.zeros(len(x)) if x.offset is None else x.offset for x in (big, small)]
    q, triangle = np.linalg.qr(big.matrix().T)
    columns = small.matrix().T
    within = q.T @ columns
    is_spanned = np.linalg.norm(columns - q @ within, axis=0) <= _SPANNED * np.linalg.norm(
        columns, axis=0
    )
    if (
        not is_spanned.all()
        or not np.allclose(offsets[0], offsets[1])
        or larger.family != smaller.family
        or larger.rank == smaller.rank
    ):
        raise GlmkitError(
            "anova() tests one model within another, and these are not nested, or differ in their "
            "family or offset. Compare them by QIC(m1, m2)."
        )
    return null_space((within / np.linalg.norm(within, axis=0)).T).T @ triangle


@method_of(anova, Gee)
def _anova(model: Gee, *others: Model, test: str | None = None) -> AnovaTable:
    checks.choice("test", test or "Chisq", ["Chisq", "Wald"])
    if not others:
        return _sequential(model)
    if len(others) > 1 or not isinstance(others[0], Gee):
        raise GlmkitError("anova() compares a fit of geeglm() with one other such fit.")
    require_same_rows([model, others[0]], "anova()")
    smaller, larger = sorted([model, others[0]], key=lambda fit: fit.rank)
    formulas = (
        f"Model {j} {deparse(fit.full_formula.node)} " for j, fit in enumerate((larger, smaller), 1)
    )
    return _table(
        "\n".join([_TITLE, "", *formulas]), ["1"], [(larger, _restrictions(larger, smaller))]
    )


def _criteria(given: Model) -> Vector:
    if not isinstance(model := given, Gee):
        raise refusal(given, "the working correlation of geeglm()", "QIC()")
    misfit, size = -2 * model.quasi_likelihood, model.rank + int(model.geese.alpha.count())
    qic, spare = misfit + 2 * model.cic, model.clusters - size - 1
    corrected = qic + 2 * size * (size + 1) / spare if spare > 0 else np.nan
    values = [
        qic,
        misfit + 2 * model.rank,
        model.quasi_likelihood,
        model.cic,
        model.rank,
        corrected,
    ]
    return Vector(values, ["QIC", "QICu", "Quasi Lik", "CIC", "params", "QICC"])


@public
def QIC(model: Model, *others: Model) -> Vector | Matrix:
    """Pan's criterion for fits of `geeglm`: -2 times the quasi-likelihood, plus twice the CIC.

    The CIC chooses among working correlations, and the QICu among means.

    Parameters
    ----------
    model, *others : fits of `geeglm`
        Several give a row each.

    Examples
    --------
    >>> m = geeglm("resp ~ age + smoke", binomial, datasets.load("ohio"), id="id")
    >>> round(QIC(m)["QIC"].item(), 1)
    1829.5
    """
    models = [model, *others]
    rows = [_criteria(each) for each in models]
    if not others:
        return rows[0]
    require_same_rows(models, "A table of QIC")
    caller = Caller()
    return Matrix(rows, [caller.name_of(each, f"model{j}") for j, each in enumerate(models, 1)])
