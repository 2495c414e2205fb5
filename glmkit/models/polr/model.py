"""polr()."""

from __future__ import annotations

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array
from glmkit.data.reading import read_rows
from glmkit.data.rows import ModelRows
from glmkit.data.source import Reading
from glmkit.formulas.design import Design
from glmkit.formulas.libraries import MERELY_SORTED
from glmkit.formulas.syntax import Number, total
from glmkit.formulas.table import DataTable
from glmkit.formulas.terms import Formula, expand
from glmkit.model.capabilities import Profiles
from glmkit.model.formula_model import EquationLabel
from glmkit.model.parameters import LONE, positions_among
from glmkit.model.quantity import OfEquations
from glmkit.model.settings import FALSE, NA_OMIT, Default
from glmkit.model.specification import Fitter, Specification
from glmkit.model.submodels import Profile
from glmkit.models.categorical.model import CategoryModel
from glmkit.models.categorical.response import Categories, read_categories
from glmkit.models.joint.estimation import Reported, announce_fit, joint_fields, maximum_of
from glmkit.models.polr.likelihood import METHODS, Cumulative, cut_predictors
from glmkit.models.polr.profile import SlopeProfile
from glmkit.models.wording import omitted_lines
from glmkit.printing.arrays import Vector


@dataclass(eq=False, repr=False, kw_only=True)
class Polr(CategoryModel, Profiles):
    """The result of `polr`.

    Examples
    --------
    >>> round(polr("Sat ~ Infl", datasets.load("housing"), weights="Freq").zeta, 2).tolist()
    [-0.2, 0.95]
    """

    FIELDS = (
        *("coefficients", "deviance", "edf", "lev", "fitted_values", "call", "formula", "infinite"),
        *("zeta", "lp", "method", "n", "df_residual", "xlevels", "contrasts", "data", "model"),
        "converged",
    )
    title = "a cumulative link model"
    comparison_title = "ordinal regression models"
    conventions = replace(CategoryModel.conventions, lists_aliased=False)
    least_decimals = 2
    modes = ("latent", "linear.predictor", "cum.prob", "exc.prob", "prob", "mean.class")

    likelihood: Cumulative
    method: str

    def __repr__(self) -> str:
        slopes = f"Coefficients:\n{self.coefficients!r}" if len(self.slopes) else "No coefficients"
        opening = f"Call:\n{self.call}\n\n{slopes}\n\nIntercepts:\n{self.zeta!r}"
        return "\n".join([opening, *self.closing_lines()])

    def closing_lines(self) -> list[str]:
        return [*super().closing_lines(), *map(str.strip, omitted_lines(self.rows.left_out.count))]

    def profile(self) -> Profile:
        return SlopeProfile(self)

    def interval_columns(self, chosen: Any) -> list[int]:
        return self.slopes[positions_among(self.parameters.names_of(self.slopes), chosen)].tolist()

    def is_profiled(self, column: int) -> bool:
        return self.parameters.columns[column] >= 0

    def probabilities(self, eta: Sequence[Array]) -> Array:
        return self.at_limit(self.likelihood.probabilities(eta))

    def _at_most(self, eta: Sequence[Array]) -> Array:
        return np.cumsum(self.probabilities(eta), axis=0)[:-1]

    def _more_than(self, eta: Sequence[Array]) -> Array:
        return np.cumsum(self.probabilities(eta)[::-1], axis=0)[-2::-1]

    def _mean_class(self, eta: Sequence[Array]) -> Array:
        return 1 + self._more_than(eta).sum(axis=0, keepdims=True)

    def quantity(self, name: str) -> OfEquations:
        single = partial(OfEquations, self.equations)
        by_cut = partial(single, factor="cut", levels=tuple(self.zeta.index))
        others = {
            "latent": single(_latent, is_linear=True),
            "linear.predictor": by_cut(cut_predictors, link=self.likelihood.link, is_linear=True),
            "cum.prob": by_cut(self._at_most, heading="cumprob"),
            "exc.prob": by_cut(self._more_than, heading="exc.prob"),
            "mean.class": single(self._mean_class, heading="mean.class"),
        }
        return others.get(name) or super().quantity(name)

    @property
    def equation_labels(self) -> list[EquationLabel]:
        return [EquationLabel(link=self.likelihood.link.name)]

    @property
    def slopes(self) -> Array:
        """The positions of the slopes that are not aliased."""
        kept = self.parameters.kept
        return kept[self.parameters.columns[kept] >= 0]

    def _named(self, places: Array) -> Vector:
        return Vector(
            self.parameters.estimates[places], self.parameters.names_of(places), dtype=float
        )

    # R's fields.

    @property
    def coefficients(self) -> Vector:
        """The slopes."""
        return self._named(self.slopes)

    @property
    def zeta(self) -> Vector:
        """The thresholds."""
        return self._named(np.flatnonzero(self.parameters.columns < 0))

    @property
    def lp(self) -> Vector:
        """The linear predictor, with the offset."""
        equations = self.equations
        return self.per_row(
            lambda block: equations(block)[0] - equations.coefficients[0], fill=None
        )

    @property
    def n(self) -> int:
        """The number of people."""
        return self.nobs


def _latent(eta: Sequence[Array]) -> Array:
    """The linear predictor, from the mean of the thresholds."""
    return -cut_predictors(eta).mean(axis=0, keepdims=True)


def _with_intercept(formula: Formula) -> Reading:
    """The thresholds always stand for one."""
    if expand(formula, columns=["(any)"]).intercept:
        return Reading([formula])
    warn("an intercept is needed and assumed")
    return Reading([Formula(formula.response, total([formula.right, Number(1)]))])


def reported(design: Design, categories: Categories) -> Reported:
    """The slopes, and then each threshold less the intercept."""
    slopes = len(design.names) - 1
    cuts = [f"{low}|{high}" for low, high in itertools.pairwise(categories.labels)]
    size = slopes + len(cuts)
    combinations = np.eye(size)[[*range(1, slopes + 1), 0, *range(slopes + 1, size)]]
    combinations[slopes:, 0] = -1
    columns = np.append(np.arange(1, slopes + 1), np.full(len(cuts), LONE))
    equations = np.where(columns == LONE, LONE, 0)
    return Reported([*design.names[1:], *cuts], combinations, (equations, columns))


def _ordered_categories(rows: ModelRows) -> Categories:
    variable, name = rows.info.design.variables[0], rows.info.design.terms.frame_names[0]
    if variable.kind != "factor" or variable.text:
        raise GlmkitError(
            f"response must be a factor, so that the order of its categories is known: {name} is "
            f"{'text' if variable.text else 'numbers'}. Write ordered({name}, levels = c(...))."
        )
    table = rows.source.table
    is_column = isinstance(table, DataTable) and name in table.names
    levels = getattr(table.series(name).dtype, "categories", None) if is_column else None
    if levels is not None and levels.name == MERELY_SORTED:
        raise GlmkitError(
            f"The categories of {name} have no order, as in any Polars Categorical. Make it a "
            f"pl.Enum, or write ordered({name}, levels = c(...))."
        )
    categories = Categories.of(rows)
    if len(categories) < 3:
        raise GlmkitError(
            f"response must have 3 or more levels: in the rows used, {name} has "
            f"{quoted(categories.labels) or 'none'}. For two, use glm() with family=binomial."
        )
    return categories


def _fit(spec: Specification) -> Polr:
    method = checks.choice("method", spec.settings.get("method", "logistic"), [*METHODS, "cauchit"])
    if method == "cauchit":
        raise GlmkitError(
            'method="cauchit" is not offered, since its likelihood can have several maxima. Of '
            f'{quoted(METHODS)}, "logistic" has the heaviest tails.'
        )
    rows = read_rows(spec.source, read_categories)
    categories = _ordered_categories(rows)
    maximum = maximum_of(rows, Cumulative(categories, METHODS[method]))
    fields = joint_fields(spec, rows, maximum, reported(rows.info.design, categories))
    model = Polr(**fields, nobs=categories.people, categories=categories, method=method)
    if model.parameters.aliased:
        warn("design appears to be rank-deficient, so dropping some coefs")
    announce_fit(model)
    return model


_PASSED_ON = ("control", "trace", "maxit", "reltol")
POLR = Fitter(
    "polr",
    (
        *("formula", "data", "weights", "start", *_PASSED_ON, "subset", "na_action", "contrasts"),
        *("Hess", "model", "method", "env"),
    ),
    _fit,
    reading_of=_with_intercept,
    passed_on=_PASSED_ON,
)
_LOGISTIC: Any = Default("'logistic'")


@public
@passes_on(("start", "model", *_PASSED_ON))
def polr(
    formula: str | Formula,
    data: Any = None,
    weights: Any = None,
    subset: Any = None,
    na_action: Any = NA_OMIT,
    contrasts: Mapping[str, Any] | None = None,
    Hess: bool = FALSE,
    method: str = _LOGISTIC,
    env: Mapping[str, Any] | None = None,
    **control_arguments: Any,
) -> Polr:
    """Fit a cumulative link model, as MASS's polr() does: P(Y <= k) = F(zeta_k - x b).

    Parameters
    ----------
    formula : str
        The response is a factor of three or more levels, taken in their order.
    data, subset, na_action, contrasts, env
        As in `glm`.
    weights : str or array, optional
        The number of people that each row stands for.
    method : {"logistic", "probit", "cloglog", "loglog"}
        The distribution F. The first gives proportional odds.
    Hess, **control_arguments
        Such as `start` and `control`. They only show in the call: the fit is the exact maximum.

    Returns
    -------
    Polr

    Examples
    --------
    >>> round(coef(polr("Sat ~ Infl", datasets.load("housing"), weights="Freq")), 3).tolist()
    [0.564, 1.249]
    """
    return POLR(locals())
