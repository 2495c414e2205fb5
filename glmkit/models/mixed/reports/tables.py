"""Tests and intervals of a mixed model."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import method_of, shared_method
from glmkit.base.errors import GlmkitError
from glmkit.engine.blas import single_threaded_blas
from glmkit.generics.comparison import single_terms
from glmkit.generics.comparison.anova import anova
from glmkit.generics.comparison.car_anova import (
    Anova,
    comparisons,
    marginal_heading,
    marginal_table,
    wald_changes,
)
from glmkit.generics.comparison.intervals import confint, wald_ends
from glmkit.generics.comparison.single_terms import drop1
from glmkit.model.model import Model
from glmkit.model.parameters import positions_among
from glmkit.models.grouped.bootstrap import bootstrap_ends, refuse_unless_boot
from glmkit.models.mixed.comparison import compared
from glmkit.models.mixed.estimation import criterion_for, minimum_of
from glmkit.models.mixed.model import Mixed
from glmkit.models.mixed.problem import MixedProblem
from glmkit.models.mixed.profile import MixedProfiles, Profiled
from glmkit.models.mixed.reports.small_samples import asks_for_satterthwaite, f_tests, type_named
from glmkit.models.mixed.satterthwaite import no_kenward_roger
from glmkit.printing.arrays import Matrix
from glmkit.printing.numbers import percent_labels
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import chi_squared_p, quantile


def _sequential(model: Mixed) -> AnovaTable:
    terms = np.array(model.parameters.terms)[model.parameters.kept]
    squares = np.bincount(
        terms, model.effects[model.parameters.kept] ** 2, len(model.terms.terms) + 1
    )[1:]
    npar = np.bincount(terms, minlength=len(squares) + 1)[1:]
    shown = npar > 0
    squares, npar = squares[shown], npar[shown]
    columns = {
        "npar": npar,
        "Sum Sq": squares,
        "Mean Sq": squares / npar,
        "F value": squares / npar / model.sigma**2,
    }
    return AnovaTable(
        "Analysis of Variance Table", np.array(model.terms.labels)[shown].tolist(), columns
    )


@method_of(anova, Mixed)
def _anova(
    model: Mixed,
    *others: Model,
    refit: bool = True,
    test: Any = None,
    ddf: str | None = None,
    type: int | str | None = None,
) -> AnovaTable:
    has_tests = asks_for_satterthwaite(model, ddf or (None if type is None else "Satterthwaite"))
    is_f = test is not None and checks.choice("test", test, ["Chisq", "LRT", "F"]) == "F"
    if others and (is_f or has_tests):
        raise GlmkitError(
            "Several mixed models are compared by likelihood. For F tests of one model's terms "
            'use anova(m, ddf="Satterthwaite").'
        )
    if others:
        return compared([model, *others], refit)
    if has_tests:
        kind = type_named(3 if type is None else type)
        heading = f"Type {kind} Analysis of Variance Table with Satterthwaite's method"
        return f_tests(model, kind, range(len(model.terms.terms)), heading)
    if type is not None:
        raise GlmkitError('lme4\'s table is sequential. Leave out type, or ddf="lme4".')
    model.parameters.require_finite("anova() of one mixed model")
    return _sequential(model)


@method_of(drop1, Mixed)
def _drop1(
    model: Mixed, scope: Any = None, test: str = "none", k: float = 2, ddf: str | None = None
) -> AnovaTable:
    test = checks.choice("test", test, ["none", "Chisq", "LRT"])
    k = checks.number("k", k)
    terms = single_terms.terms_to_drop(model, scope)
    if asks_for_satterthwaite(model, ddf):
        if test != "none":
            raise GlmkitError("Satterthwaite's tests are F tests. Give either test or ddf.")
        title = "Single term deletions using Satterthwaite's method:"
        return f_tests(model, "II", terms, f"{title}\n\nModel:\n{model.full_formula}")
    whole = model.by_maximum_likelihood().holding_shape()
    fits = [whole, *(whole.refit(model.without(term), same_rows=True) for term in terms)]
    npar, criteria = np.array([(fit.npar, fit.criterion) for fit in fits]).T
    columns = {"npar": np.append(np.nan, npar[0] - npar[1:]), "AIC": criteria + k * npar}
    if test != "none":
        columns["LRT"] = np.append(np.nan, criteria[1:] - criteria[0]).clip(min=0)
        columns["Pr(Chi)"] = chi_squared_p(columns["LRT"], columns["npar"])
    labels = ["<none>", *(model.terms.labels[term] for term in terms)]
    return AnovaTable(single_terms.heading(model, adds=False, scale=0), labels, columns)


def _wald_tests(model: Mixed, third: bool, test: str | None) -> AnovaTable:
    if checks.choice("test_statistic", test or "Chisq", ["Chisq", "Wald", "F"]) == "F":
        raise no_kenward_roger('anova(m, ddf="Satterthwaite", type=2) for the F tests of an lmer')
    pairs = comparisons(model, third, intercept=True)
    statistic, df = wald_changes(model, pairs.values())
    heading = marginal_heading("Analysis of Deviance Table", model, third).replace(
        " tests)", " Wald chisquare tests)", 1
    )
    return AnovaTable(
        heading,
        list(pairs),
        {"Chisq": statistic, "Df": df, "Pr(>Chisq)": chi_squared_p(statistic, df)},
    )


shared_method(Anova, Mixed, marginal_table, _wald_tests)


def _spreads(model: Mixed, signames: bool) -> dict[str, Profiled]:
    """Term by term, the standard deviations and then the correlations; and last sigma."""
    found = []
    for j, term in enumerate(model.random):
        names, group = term.columns, term.grouping.name
        found += [
            (f"sd_{name}|{group}", Profiled(term=j, own=(k,))) for k, name in enumerate(names)
        ]
        pairs = itertools.combinations(range(len(names)), 2)
        found += [
            (f"cor_{names[b]}.{names[a]}|{group}", Profiled(term=j, own=(a, b))) for a, b in pairs
        ]
    spreads = {f".sig{j:02}" if signames else name: x for j, (name, x) in enumerate(found, 1)}
    return spreads | ({".sigma" if signames else "sigma": Profiled()} if model.is_linear else {})


def _profile_ends(model: Mixed, wanted: Sequence[Profiled], level: float) -> list[list[float]]:
    rows = model.rows_as_read("A profile")
    problem = MixedProblem.of(rows, model.family)
    cutoff = float(quantile(checks.tail_areas(level)[1]))
    with single_threaded_blas():
        profiles = MixedProfiles(minimum_of(problem, criterion_for(problem, False, model.points)))
        unbounded = partial(profiles.of_infinite, rows, model.parameters)
        return [
            (unbounded if x.column in model.parameters.infinite else profiles.interval)(x, cutoff)
            for x in wanted
        ]


def _estimates(wanted: Sequence[Profiled], fit: Mixed) -> list[float]:
    def estimate(column: int | None, term: int | None, own: tuple[int, ...]) -> float:
        if term is None:
            return fit.sigma if column is None else fit.parameters.estimates[column]
        covariance = fit.covariance_of(fit.random[term])
        deviations = np.sqrt(np.diagonal(covariance))[list(own)]
        return deviations[0] if len(own) == 1 else covariance[own] / deviations.prod()

    return [estimate(*target) for target in wanted]


@method_of(confint, Mixed)
def _confint(
    model: Mixed,
    parm: Any = None,
    level: float = 0.95,
    method: str = "profile",
    signames: bool = True,
    oldNames: bool | None = None,
    quiet: bool = False,
    nsim: int | None = None,
    boot_type: str | None = None,
    seed: int | None = None,
) -> Matrix:
    method = checks.choice("method", method, ["profile", "Wald", "boot"])
    refuse_unless_boot(method, nsim=nsim, boot_type=boot_type, seed=seed)
    spreads = _spreads(model, signames if oldNames is None else oldNames)
    fixed = {model.parameters.names[j]: Profiled(column=j) for j in model.parameters.kept.tolist()}
    every = spreads | fixed
    if isinstance(parm, str) and parm in ("theta_", "beta_"):
        parm = list(spreads if parm == "theta_" else fixed)
    names = [list(every)[j] for j in positions_among(list(every), parm)]
    wanted = [every[name] for name in names]
    if method == "profile":
        ends = _profile_ends(model, wanted, level)
    elif method == "boot":
        ends = bootstrap_ends(model, partial(_estimates, wanted), level, nsim, boot_type, seed)
    else:
        ends = [
            [np.nan] * 2 if x.column is None else wald_ends(model, [x.column], level)[0].tolist()
            for x in wanted
        ]
    return Matrix(ends, names, percent_labels(checks.tail_areas(level)), dtype=float)
