"""lme4's likelihood-ratio tests of several models."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from glmkit.base.caller import Caller
from glmkit.base.calls import message
from glmkit.base.errors import GlmkitError
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Node
from glmkit.generics.comparison.anova import falls
from glmkit.generics.comparison.likelihood import AIC, BIC, logLik
from glmkit.generics.comparison.same_rows import require_same_likelihood, require_same_rows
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


def _names_of(fits: Sequence[Any]) -> list[str]:
    caller = Caller()
    names = [caller.name_of(fit, "") for fit in fits]
    if "" in names or len(set(names)) < len(names):
        return [f"MODEL{j + 1}" for j in range(len(fits))]
    return names


def _require_comparable(fits: Sequence[Any]) -> None:
    require_same_likelihood(fits, "Leave out refit=False.")
    if np.isnan([logLik(fit) for fit in fits]).any():
        raise GlmkitError(
            "A quasi family has no likelihood to compare. Fit it with the mixed model's family."
        )


def _columns(fits: Collection[Any]) -> dict[str, Any]:
    npar = np.array([logLik(fit).df for fit in fits], dtype=float)
    criteria = np.array([-2 * logLik(fit) for fit in fits])
    statistic = falls(criteria).clip(min=0)
    df = 0.0 - falls(npar)
    return {
        "npar": npar,
        "AIC": [*map(AIC, fits)],
        "BIC": [*map(BIC, fits)],
        "logLik": -criteria / 2,
        "-2*log(L)": criteria,
        "Chisq": statistic,
        "Df": df,
        "Pr(>Chisq)": chi_squared_p(statistic, df),
    }


def _heading(given: Mapping[str, Node], named: Mapping[str, Any]) -> str:
    lines = [f"Data: {deparse(given['data']) if 'data' in given else 'NULL'}"]
    lines += [f"Subset: {deparse(given['subset'])}"] if "subset" in given else []
    lines.append("Models:")
    lines += [f"{name}: {deparse(fit.full_formula.node)}" for name, fit in named.items()]
    return "\n".join(lines)


def compared(models: Sequence[Model], refit: bool) -> AnovaTable:
    """In order of size. Some may be fits of glm() or lm()."""
    fits: list[Any] = [
        require(require(x, Likelihood, "anova()"), HasFamily, "anova()") for x in models
    ]
    require_same_rows(fits, "anova()")
    names = _names_of(fits)
    fits = _by_maximum_likelihood(fits) if refit else fits
    _require_comparable(fits)
    named = dict(sorted(zip(names, fits, strict=True), key=lambda pair: logLik(pair[1]).df))
    heading = _heading(fits[0].call.arguments, named)
    return AnovaTable(heading, list(named), _columns(named.values()))
