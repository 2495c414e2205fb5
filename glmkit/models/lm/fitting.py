"""lm()."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.base.calls import public
from glmkit.base.types import Data, ForEachRow
from glmkit.data.rows import ModelRows
from glmkit.engine.fit import Fit
from glmkit.engine.problem import Control
from glmkit.engine.response_summary import ResponseSummary
from glmkit.families.catalog import gaussian
from glmkit.families.distributions import Normal
from glmkit.formulas.terms import Formula
from glmkit.model.capabilities import LogLik
from glmkit.model.settings import NA_OMIT, NaAction
from glmkit.model.specification import Fitter, Specification
from glmkit.models.irls.estimation import Setup
from glmkit.models.irls.notes import announce
from glmkit.models.lm.model import Lm


def _log_likelihood(rows: ModelRows, fit: Fit, response: ResponseSummary) -> LogLik:
    """Unlike glm, lm leaves rows of no weight out of its likelihood."""
    totals = response.totals
    if response.counted < rows.count:
        logs = rows.total(lambda block: np.log(block.counted(block.prior)).sum())
        totals = replace(totals, rows=response.counted, constant=-logs)
    return LogLik.of(Normal().log_likelihood(fit.deviance, totals), fit.rank + 1, response.counted)


def _fit(spec: Specification) -> Lm:
    setup = Setup.of(spec, gaussian(), Control())
    results = setup.maximum_likelihood()
    fit, response = results["optimum"], results["response"]
    model = Lm(
        **results,
        estimated_dispersion=setup.pearson_dispersion(fit, response),
        maximum=_log_likelihood(setup.rows, fit, response),
    )
    announce(model, setup.rows.warnings)
    return model


LM = Fitter(
    "lm",
    (
        *("formula", "data", "subset", "weights", "na_action", "model", "x", "y", "singular_ok"),
        *("contrasts", "offset", "env"),
    ),
    _fit,
    for_groups="Use lmer(), with the same formula.",
)


@public
def lm(
    formula: str | Formula,
    data: Data | None = None,
    subset: ForEachRow | None = None,
    weights: ForEachRow | None = None,
    na_action: NaAction | str = NA_OMIT,
    contrasts: Mapping[str, Any] | None = None,
    offset: ForEachRow | None = None,
    env: Mapping[str, Any] | None = None,
    *,
    model: bool | None = None,
    x: bool | None = None,
    y: bool | None = None,
    singular_ok: bool | None = None,
) -> Lm:
    """Fit a linear model by least squares, with the reports that R's lm() gives.

    Parameters
    ----------
    formula, data, subset, weights, na_action, contrasts, offset, env
        As in `glm`.

    Examples
    --------
    >>> round(summary(lm("Volume ~ Girth + Height", data=datasets.load("trees"))).r_squared, 3)
    0.948
    """
    return LM(locals())
