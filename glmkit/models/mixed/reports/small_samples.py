"""lmerTest's tables: F tests of the fixed terms, and likelihood ratios of the random ones."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import public, unwarned
from glmkit.base.errors import GlmkitError
from glmkit.engine.free_directions import FreeDirections
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import Number, total
from glmkit.formulas.terms import Formula, expand
from glmkit.generics.design_matrix import model_matrix
from glmkit.generics.wald.statistic import wald_statistic
from glmkit.model.model import Model, refusal
from glmkit.models.grouped.model import Grouped
from glmkit.models.grouped.terms import RandomSyntax, separated
from glmkit.models.mixed.hypotheses import TYPES
from glmkit.models.mixed.model import Mixed
from glmkit.models.mixed.satterthwaite import no_kenward_roger
from glmkit.printing.numbers import label_of
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import chi_squared_p, f_p


def asks_for_satterthwaite(model: Mixed, ddf: str | None) -> bool:
    method = checks.choice("ddf", ddf or "lme4", ["lme4", "Satterthwaite", "Kenward-Roger"])
    if method != "lme4" and not model.is_linear:
        raise GlmkitError(
            f"{method}'s degrees of freedom are for lmer(). Test a glmer() by "
            'drop1(m, test="Chisq"), or see confint(m).'
        )
    if method == "Kenward-Roger":
        raise no_kenward_roger('ddf="Satterthwaite"')
    return method != "lme4"


def type_named(given: Any) -> str:
    numeral = dict(zip("123", TYPES, strict=True)).get(label_of(given), given)
    if numeral not in TYPES:
        raise GlmkitError(f'\'type\' must be 1, 2 or 3, or "I", "II" or "III", not {given!r}.')
    return str(numeral)


def _is_stood_in_for(model: Mixed, label: str, aliasing: FreeDirections) -> bool:
    """Whether some aliased column of another term depends on this term's."""
    is_own = model.design.assign == model.terms.labels.index(label) + 1
    aliased = list(model.parameters.aliased)
    return bool(aliasing.move(np.eye(len(is_own))[is_own]).any() and not is_own[aliased].all())


def f_tests(
    model: Mixed, kind: str, terms: Sequence[int], heading: str, drops: bool = False
) -> AnovaTable:
    """If the terms are to be dropped, one that aliased columns would stand in for has no test."""
    x, kept = model_matrix(model).to_numpy(), model.parameters.kept
    tests = {model.terms.labels[j]: TYPES[kind](model.design, x, kept, j) for j in terms}
    aliasing = model.parameters.aliasing if drops else None
    tests = {
        label: rows
        for label, rows in tests.items()
        if len(rows) and not (aliasing and _is_stood_in_for(model, label, aliasing))
    }
    numerator = np.array([len(rows) for rows in tests.values()], dtype=float)
    denominator = np.array([model.satterthwaite.of_all(rows) for rows in tests.values()])
    f = np.array([wald_statistic(model, rows) for rows in tests.values()]) / numerator
    columns = {
        "Sum Sq": f * numerator * model.dispersion(),
        "Mean Sq": f * model.dispersion(),
        "NumDF": numerator,
        "DenDF": denominator,
        "F value": f,
        "Pr(>F)": f_p(f, numerator, denominator),
    }
    return AnovaTable(heading, list(tests), columns)


def _reductions(term: RandomSyntax, by_slope: bool) -> Iterator[tuple[str, list[RandomSyntax]]]:
    """Each label, with what stands in the term's place."""
    effects = expand(Formula(None, term.effects))
    if not by_slope or not effects.terms:
        yield str(term), []
        return
    for j, key in enumerate(effects.keys):
        if not any(key < other for other in effects.keys):
            rest = [effects.node(k) for k in range(len(effects.terms)) if k != j]
            constant = [Number(0)] if rest and not effects.intercept else []
            left = total([*constant, *rest] or [Number(1)])
            yield f"{effects.labels[j]} in {term}", [replace(term, effects=left)]


def _with_terms(model: Mixed, random: Sequence[RandomSyntax]) -> Formula:
    fixed = model.terms.formula
    return Formula(fixed.response, total([fixed.right, *(term.node for term in random)]))


def _size_and_criterion(model: Mixed, random: Sequence[RandomSyntax]) -> tuple[int, float]:
    if random:
        fit = model.refit(_with_terms(model, random), same_rows=True)
        return fit.npar, fit.criterion
    minimum = model.minimum("ranova()")  # with no random term, the criterion is that at theta = 0
    return model.rank + 1, minimum.objective(np.zeros(len(minimum.x))).value


@public
def ranova(model: Model, reduce_terms: bool = True) -> AnovaTable:
    """Likelihood-ratio tests of the random terms of an `lmer`, under its own criterion.

    A variance of zero is on the boundary, so these p-values are up to twice too large.

    Parameters
    ----------
    model : a fit of `lmer`
    reduce_terms : bool
        Whether to drop a term's slopes one at a time, or else the whole term.

    Examples
    --------
    >>> m = lmer("Reaction ~ Days + (Days | Subject)", datasets.load("sleepstudy"))
    >>> round(ranova(m)["LRT"]["Days in (Days | Subject)"].item(), 1)
    42.8
    """
    if not (isinstance(model, Mixed) and model.is_linear):
        if isinstance(model, Grouped):
            raise GlmkitError(
                "ranova() is only for lmer(). Fit without the term, and use anova(m1, m2)."
            )
        raise refusal(model, "the random terms of lmer()", "ranova()")
    random = list(separated(model.formula)[1])
    found = {"<none>": (model.npar, model.criterion)}
    with unwarned():  # that a smaller model is singular is no news of this one
        for j, term in enumerate(random):
            for label, left in _reductions(term, reduce_terms):
                found[label] = _size_and_criterion(model, [*random[:j], *left, *random[j + 1 :]])
    npar, criteria = np.array(list(found.values())).T
    statistic = np.append(np.nan, criteria[1:] - criteria[0]).clip(min=0)
    df = np.append(np.nan, npar[0] - npar[1:])
    columns = {"npar": npar, "logLik": -criteria / 2, "AIC": criteria + 2 * npar}
    columns |= {"LRT": statistic, "Df": df, "Pr(>Chisq)": chi_squared_p(statistic, df)}
    title = "ANOVA-like table for random-effects: Single term deletions"
    formula = deparse(_with_terms(model, random).node)
    return AnovaTable(f"{title}\n\nModel:\n{formula}", list(found), columns)
