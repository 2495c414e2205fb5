"""clogit()."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.base.calls import public, warn
from glmkit.base.errors import GlmkitError, SeparationWarning, quoted
from glmkit.base.types import Array, Data, ForEachRow
from glmkit.data.design_info import Response, refuse_values
from glmkit.data.memory import RowsInMemory, refuse_partitions
from glmkit.families.catalog import binomial
from glmkit.formulas.frame import Frame
from glmkit.formulas.terms import Formula
from glmkit.formulas.values import numbers
from glmkit.formulas.variables import Variable
from glmkit.model.parameters import Parameters
from glmkit.model.response import FamilyResponse
from glmkit.model.settings import NA_OMIT, Default, NaAction
from glmkit.model.specification import Fitter, Specification
from glmkit.models.clogit.estimation import concordance
from glmkit.models.clogit.model import Clogit, maximum_of
from glmkit.models.clogit.strata import reading_of, sets_of
from glmkit.models.joint.model import NOT_CONVERGED
from glmkit.models.wording import limit_words


def _read_cases(frame: Frame, name: str, variable: Variable, weights: Array | None) -> Response:
    if variable.kind == "nmatrix" or len(variable.levels) > 2:
        raise GlmkitError(
            f"clogit() needs one row for each case or control, and {name} has "
            f"{quoted(variable.levels, 4)}. Give 0 and 1, True and False, or two labels."
        )
    if variable.kind == "factor":
        return FamilyResponse(binomial())(frame, name, variable, None)
    y = numbers(frame.values[name])
    cure = f'Code a case as 1 and a control as 0, or name the case, as in "{name} == 2 ~ ...".'
    refuse_values(frame, (y != 0) & (y != 1), name, y, "the response must be 0 or 1", cure)
    return Response(y)


def placed(parameters: Parameters) -> Parameters:
    """Each stands in the design one column on, after the intercept."""
    count = len(parameters)
    return replace(parameters, places=(np.zeros(count, dtype=int), np.arange(1, count + 1)))


def _fit(spec: Specification) -> Clogit:
    refuse_partitions(spec.source)
    if spec.settings.get("method", "exact") != "exact":
        raise GlmkitError(
            f"method={spec.settings['method']!r} only approximates the likelihood, and the exact "
            "one is as quick here. Leave it out."
        )
    rows = RowsInMemory(spec.source, _read_cases)
    design, sets = rows.info.design, sets_of(rows)
    if not len(sets.sizes):
        raise GlmkitError(
            "No set has both a case and a control. Check the response, and the column in strata()."
        )
    found = maximum_of(rows)
    parameters = Parameters(
        design.names[1:],
        found.coefficients,
        found.aliased,
        found.infinite,
        tuple(design.assign[1:].tolist()),
        found.aliasing,
        found.separation,
    )
    eta = rows.block.predictor(np.append(0, found.coefficients), centred=False, tied=True)
    share, error = concordance(sets, eta[sets.rows])
    model = Clogit(
        spec=spec,
        rows=rows,
        parameters=placed(parameters),
        nobs=int(rows.block.y.sum()),
        root=found.root,
        deviance=-2 * found.log_likelihood,
        null_deviance=-2 * found.null,
        score_test=found.score_test,
        concordance=share,
        concordance_error=error,
        idle_sets=sets.idle,
        converged=found.converged,
    )
    for words in limit_words(parameters.limits):
        warn(words, SeparationWarning)
    if not found.converged:
        warn(NOT_CONVERGED)
    return model


CLOGIT = Fitter(
    "clogit",
    ("formula", "data", "subset", "na_action", "contrasts", "method", "env"),
    _fit,
    reading_of,
    for_groups="Give the sets as strata(set), or use glmer().",
)
_EXACT: Any = Default("'exact'")


@public
def clogit(
    formula: str | Formula,
    data: Data | None = None,
    subset: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    method: str = _EXACT,
    contrasts: Mapping[str, Any] | None = None,
    env: Mapping[str, Any] | None = None,
) -> Clogit:
    """Fit a logistic regression to matched sets, given each set's number of cases.

    Parameters
    ----------
    formula : str
        As in ``"case ~ x + strata(set)"``. ``strata(a, b)`` crosses its columns.
    data, subset, na_action, contrasts, env
        As in `glm`.
    method : {"exact"}
        For any numbers of cases and controls.

    Returns
    -------
    Clogit

    Examples
    --------
    >>> m = clogit("case ~ spontaneous + induced + strata(stratum)", datasets.load("infert"))
    >>> coef(m).round(2).tolist()
    [1.99, 1.41]
    """
    return CLOGIT(locals())
