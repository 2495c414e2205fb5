"""multinom()."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.keywords import passes_on
from glmkit.base.types import Data, ForEachRow
from glmkit.data.reading import read_rows
from glmkit.data.rows import ModelRows
from glmkit.formulas.terms import Formula
from glmkit.model.settings import FALSE, NA_OMIT, NaAction
from glmkit.model.specification import Fitter, Specification
from glmkit.models.categorical.multinomial import Multinomial
from glmkit.models.categorical.response import Categories, read_categories
from glmkit.models.joint.estimation import Reported, announce_fit, joint_fields, maximum_of
from glmkit.models.multinom.model import Multinom, labels_of_equations

_NOT_OFFERED = {
    "decay": "the fit is by maximum likelihood. For a penalty use scikit-learn",
    "summ": "rows are not merged, which changes no estimate. For a table give weights= or cbind()",
    "censored": "every row must be in one known category. Leave the others out",
}


def _warn_of_empty(rows: ModelRows, categories: Categories) -> None:
    variable = rows.info.design.variables[0]
    known = () if variable.text or variable.kind == "logical" else rows.info.response_levels
    empty = [f"'{label}'" for label in known if label and label not in categories.labels]
    if empty:
        warn(f"groups {' '.join(empty)} are empty" if empty[1:] else f"group {empty[0]} is empty")


def reported(rows: ModelRows, categories: Categories) -> Reported:
    labels = labels_of_equations(categories)
    names = [label.prefix + name for label in labels for name in rows.info.design.names]
    return Reported.as_fitted(names, rows, [label.part for label in labels])


def _fit(spec: Specification) -> Multinom:
    for name, reason in _NOT_OFFERED.items():
        if spec.settings.get(name):
            raise GlmkitError(f"multinom() does not take '{name}': {reason}.")
    rows = read_rows(spec.source, read_categories)
    if rows.info.has_offset:
        raise GlmkitError(
            "multinom() does not take an offset, since each category would need its own. Enter the "
            "variable as a term."
        )
    categories = Categories.of(rows)
    if len(categories) < 2:
        raise GlmkitError(
            "need two or more classes to fit a multinom model: in the rows used, "
            f"{rows.info.design.terms.frame_names[0]} has {quoted(categories.labels) or 'none'}."
        )
    _warn_of_empty(rows, categories)
    maximum = maximum_of(rows, Multinomial(categories.shares, categories.totals))
    fields = joint_fields(spec, rows, maximum, reported(rows, categories))
    model = Multinom(**fields, nobs=categories.people, categories=categories)
    announce_fit(model)
    return model


_PASSED_ON = (
    *("trace", "maxit", "reltol", "abstol", "start", "control", "MaxNWts", "decay", "offset"),
)
MULTINOM = Fitter(
    "multinom",
    (
        *("formula", "data", "weights", "subset", "na_action", "contrasts", "Hess", "summ"),
        *("censored", "model", *_PASSED_ON, "env"),
    ),
    _fit,
    passed_on=_PASSED_ON,
)


@public
@passes_on(("summ", "censored", "model", *_PASSED_ON))
def multinom(
    formula: str | Formula,
    data: Data | None = None,
    weights: ForEachRow | None = None,
    subset: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    contrasts: Mapping[str, Any] | None = None,
    Hess: bool = FALSE,
    env: Mapping[str, Any] | None = None,
    **control_arguments: Any,
) -> Multinom:
    """Fit baseline-category logits, as nnet's multinom() does: log(p_k / p_1) = x b_k.

    Parameters
    ----------
    formula : str
        The response is a factor, text or numbers, or ``cbind(a, b, c)`` of counts. Its first
        category is the baseline.
    data, subset, na_action, contrasts, env
        As in `glm`.
    weights : str or array, optional
        The number of people that each row stands for.
    Hess, **control_arguments
        Such as `trace` and `maxit`. They only show in the call: the fit is the exact maximum.

    Returns
    -------
    Multinom

    Examples
    --------
    >>> m = multinom("Sat ~ Cont", datasets.load("housing"), weights="Freq")
    >>> round(coef(m), 3)
           (Intercept) ContHigh
    Medium      -0.387    0.257
    High         0.041    0.217
    """
    return MULTINOM(locals())
