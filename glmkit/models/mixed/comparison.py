"""lme4's likelihood-ratio tests of several models."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from glmkit.base.caller import Caller
from glmkit.base.calls import message
from glmkit.base.errors import GlmkitError
from glmkit.formulas.deparse import deparse
from glmkit.generics.comparison.anova import falls
from glmkit.generics.comparison.likelihood import AIC, BIC, logLik
from glmkit.generics.comparison.same_rows import require_same_rows
from glmkit.model.capabilities import HasFamily, Likelihood
from glmkit.model.model import Model, require
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import chi_squared_p


def _by_maximum_likelihood(models: Sequence[Any]) -> list[Any]:
    if any(getattr(model, "is_restricted", False) for model in models):
        message("refitting model(s) with ML (instead of REML)")
    return [
        model.by_maximum_likelihood() if getattr(model, "is_restricted", False) else model
        for model in models
    ]


def compared(models: Sequence[Model], refit: bool) -> AnovaTable:
    """In order of size. Some may be fits of glm() or lm()."""
    fits: list[Any] = [
        require(require(x, Likelihood, "anova()"), HasFamily, "anova()") for x in models
    ]
    require_same_rows(fits, "anova()")
    caller = Caller()
    names = [caller.name_of(fit, "") for fit in fits]
    if "" in names or len(set(names)) < len(names):
        names = [f"MODEL{j + 1}" for j in range(len(fits))]
    fits = _by_maximum_likelihood(fits) if refit else fits
    if len({fit.likelihood_of for fit in fits}) > 1:
        raise GlmkitError(
            "A REML criterion can be compared only with another for the same fixed effects. "
            "Leave out refit=False."
        )
    if np.isnan([logLik(fit) for fit in fits]).any():
        raise GlmkitError(
            "A quasi family has no likelihood to compare. Fit it with the mixed model's family."
        )

    named = dict(sorted(zip(names, fits, strict=True), key=lambda pair: logLik(pair[1]).df))
    npar, twice = np.array([(logLik(fit).df, -2 * logLik(fit)) for fit in named.values()]).T
    statistic, df = falls(twice).clip(min=0), 0.0 - falls(npar)
    columns: dict[str, Any] = {
        "npar": npar,
        "AIC": [*map(AIC, named.values())],
        "BIC": [*map(BIC, named.values())],
    }
    columns |= {
        "logLik": -twice / 2,
        "-2*log(L)": twice,
        "Chisq": statistic,
        "Df": df,
        "Pr(>Chisq)": chi_squared_p(statistic, df),
    }
    given = fits[0].call.arguments
    lines = [f"Data: {deparse(given['data']) if 'data' in given else 'NULL'}"]
    lines += [f"Subset: {deparse(given['subset'])}"] if "subset" in given else []
    lines += [
        "Models:",
        *(f"{name}: {deparse(fit.full_formula.node)}" for name, fit in named.items()),
    ]
    return AnovaTable("\n".join(lines), list(named), columns)
