"""polr()."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.keywords import passes_on
from glmkit.base.types import Data, ForEachRow
from glmkit.data.reading import read_rows
from glmkit.data.rows import ModelRows
from glmkit.data.source import Reading
from glmkit.formulas.design import Design
from glmkit.formulas.libraries import MERELY_SORTED
from glmkit.formulas.syntax import Number, total
from glmkit.formulas.table import DataTable
from glmkit.formulas.terms import Formula, expand
from glmkit.model.parameters import LONE
from glmkit.model.settings import FALSE, NA_OMIT, Default, NaAction
from glmkit.model.specification import Fitter, Specification
from glmkit.models.categorical.response import Categories, read_categories
from glmkit.models.joint.estimation import Reported, announce_fit, joint_fields, maximum_of
from glmkit.models.polr.likelihood import METHODS, Cumulative
from glmkit.models.polr.model import Polr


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
    data: Data | None = None,
    weights: ForEachRow | None = None,
    subset: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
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
