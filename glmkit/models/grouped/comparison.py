"""Likelihood-ratio tests of several models, and of one model's terms."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import message
from glmkit.base.errors import GlmkitError
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Node
from glmkit.generics.comparison import single_terms
from glmkit.generics.comparison.anova import falls
from glmkit.generics.comparison.car_anova import comparisons, marginal_heading, wald_changes
from glmkit.generics.comparison.likelihood import AIC, BIC, logLik
from glmkit.generics.comparison.same_rows import require_same_likelihood, require_same_rows
from glmkit.model.capabilities import Likelihood, Predicts
from glmkit.model.model import Model, require
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import chi_squared_p


class Headings(NamedTuple):
    """What a package calls some columns, and how it names a model."""

    size: str
    criterion: str
    df: str
    p_of_term: str
    described: Callable[[Any], str] = lambda fit: deparse(fit.full_formula.node)


def require_likelihood_ratio(test: Any, dispersion: float | None) -> None:
    if dispersion is not None:
        raise GlmkitError("Mixed models are compared by likelihood. Leave out dispersion=.")
    checks.choice("test", test or "Chisq", ("Chisq", "LRT"))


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


def _columns(fits: Collection[Any], headings: Headings) -> dict[str, Any]:
    npar = np.array([logLik(fit).df for fit in fits], dtype=float)
    criteria = np.array([-2 * logLik(fit) for fit in fits])
    statistic = falls(criteria).clip(min=0)
    df = 0.0 - falls(npar)
    return {
        headings.size: npar,
        "AIC": [*map(AIC, fits)],
        "BIC": [*map(BIC, fits)],
        "logLik": -criteria / 2,
        headings.criterion: criteria,
        "Chisq": statistic,
        headings.df: df,
        "Pr(>Chisq)": chi_squared_p(statistic, df),
    }


def _heading(given: Mapping[str, Node], named: Mapping[str, Any], headings: Headings) -> str:
    lines = [f"Data: {deparse(given['data']) if 'data' in given else 'NULL'}"]
    lines += [f"Subset: {deparse(given['subset'])}"] if "subset" in given else []
    lines.append("Models:")
    lines += [f"{name}: {headings.described(fit)}" for name, fit in named.items()]
    return "\n".join(lines)


def compared(models: Sequence[Model], refit: bool, headings: Headings) -> AnovaTable:
    """In order of size. Some may be fits without random terms."""
    fits: list[Any] = [
        require(require(x, Likelihood, "anova()"), Predicts, "anova()") for x in models
    ]
    require_same_rows(fits, "anova()")
    names = _names_of(fits)
    fits = _by_maximum_likelihood(fits) if refit else fits
    _require_comparable(fits)
    named = dict(sorted(zip(names, fits, strict=True), key=lambda pair: logLik(pair[1]).df))
    heading = _heading(fits[0].call.arguments, named, headings)
    return AnovaTable(heading, list(named), _columns(named.values(), headings))


def dropped_terms(model: Any, scope: Any, test: str, k: float, headings: Headings) -> AnovaTable:
    """drop1(), by maximum likelihood. It never drops a random term."""
    test = checks.choice("test", test, ["none", "Chisq", "LRT"])
    k = checks.number("k", k)
    terms = single_terms.terms_to_drop(model, scope)
    whole = model.by_maximum_likelihood().holding_shape()
    fits = [whole, *(whole.refit(model.without(term), same_rows=True) for term in terms)]
    npar, criteria = np.array([(fit.npar, fit.criterion) for fit in fits]).T
    df = np.append(np.nan, npar[0] - npar[1:])
    columns = {headings.size: df, "AIC": criteria + k * npar}
    if test != "none":
        columns["LRT"] = np.append(np.nan, criteria[1:] - criteria[0]).clip(min=0)
        columns[headings.p_of_term] = chi_squared_p(columns["LRT"], df)
    labels = ["<none>", *(model.terms.labels[term] for term in terms)]
    return AnovaTable(single_terms.heading(model, adds=False, scale=0), labels, columns)


def wald_tests(model: Any, third: bool, test: str | None, part: int = 0) -> AnovaTable:
    """Anova(), of one part's terms."""
    if checks.choice("test_statistic", test or "Chisq", ["Chisq", "Wald", "F"]) == "F":
        raise GlmkitError(
            "Anova's F tests are Kenward and Roger's, which are not offered. For an lmer use "
            'anova(m, ddf="Satterthwaite", type=2).'
        )
    pairs = comparisons(model, third, intercept=True, part=part)
    statistic, df = wald_changes(model, pairs.values())
    heading = marginal_heading("Analysis of Deviance Table", model, third)
    columns = {"Chisq": statistic, "Df": df, "Pr(>Chisq)": chi_squared_p(statistic, df)}
    return AnovaTable(heading.replace(" tests)", " Wald chisquare tests)", 1), list(pairs), columns)
