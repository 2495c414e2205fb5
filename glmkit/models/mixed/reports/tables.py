"""Tests and intervals of a mixed model."""

from __future__ import annotations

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
    marginal_table,
)
from glmkit.generics.comparison.intervals import confint, wald_ends
from glmkit.generics.comparison.single_terms import drop1
from glmkit.model.model import Model
from glmkit.model.parameters import positions_among
from glmkit.models.grouped.bootstrap import bootstrap_ends, refuse_unless_boot
from glmkit.models.grouped.comparison import compared, dropped_terms, wald_tests
from glmkit.models.grouped.profile import Profiled
from glmkit.models.mixed.estimation import criterion_for, minimum_of
from glmkit.models.mixed.model import Mixed
from glmkit.models.mixed.printed import COMPARISON
from glmkit.models.mixed.problem import MixedProblem
from glmkit.models.mixed.profile import MixedProfiles
from glmkit.models.mixed.reports.small_samples import asks_for_satterthwaite, f_tests, type_named
from glmkit.printing.arrays import Matrix
from glmkit.printing.numbers import percent_labels
from glmkit.printing.reports import AnovaTable
from glmkit.rbase.tails import quantile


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
        return compared([model, *others], refit, COMPARISON)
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
    if not asks_for_satterthwaite(model, ddf):
        return dropped_terms(model, scope, test, k, COMPARISON)
    if test != "none" or k != 2:
        raise GlmkitError("Satterthwaite's tests are F tests, with no AIC. Leave out test and k.")
    heading = f"Single term deletions using Satterthwaite's method:\n\nModel:\n{model.full_formula}"
    return f_tests(model, "II", single_terms.terms_to_drop(model, scope), heading, drops=True)


shared_method(Anova, Mixed, marginal_table, wald_tests)


def _spreads(model: Mixed, signames: bool) -> dict[str, Profiled]:
    """Term by term, the standard deviations and then the correlations; and last sigma."""
    found = []
    for j, term in enumerate(model.random):
        for target in Profiled.of_term(j, term):
            columns = ".".join(term.columns[k] for k in reversed(target.own))
            found.append(
                (
                    f"{'sd' if len(target.own) == 1 else 'cor'}_{columns}|{term.grouping.name}",
                    target,
                )
            )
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
    return [fit.sigma if target == Profiled() else target.estimate(fit) for target in wanted]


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
