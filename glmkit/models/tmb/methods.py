"""The general functions that a glmmTMB model answers in its own way."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import method_of, warn
from glmkit.base.errors import GlmkitError, listing
from glmkit.families.family import Family
from glmkit.formulas.libraries import is_lazy
from glmkit.formulas.table import DataTable
from glmkit.generics.comparison.anova import anova
from glmkit.generics.comparison.car_anova import Anova, marginal_table
from glmkit.generics.comparison.single_terms import drop1
from glmkit.generics.effects.prediction import admitting, predict, predict_quantity
from glmkit.generics.extractors import deviance, family, sigma
from glmkit.model.model import Model
from glmkit.models.grouped.comparison import dropped_terms, wald_tests
from glmkit.models.tmb.formulas import PARTS
from glmkit.models.tmb.model import GlmmTMB
from glmkit.models.tmb.printed import COMPARISON
from glmkit.printing.reports import AnovaTable


def _warn_of_new_groups(view: GlmmTMB, newdata: Any) -> None:
    block, _ = view.rows.info.new_block(DataTable.of(newdata, "newdata"))
    if new := [term.grouping.name for term in view.random if (term.design(block).y < 0).any()]:
        warn(
            f"Predicting new random effect levels for terms: {listing(dict.fromkeys(new))}. Their "
            "effects are zero. If that is meant, give allow_new_levels=True."
        )


@method_of(predict, GlmmTMB)
def _predict(
    model: GlmmTMB,
    newdata: Any = None,
    type: str = "link",
    se_fit: bool = False,
    re_form: Any = None,
    allow_new_levels: bool = False,
    marginal: bool = False,
    new_levels: str = "error",
) -> Any:
    kind = checks.choice("type", type, [*model.types[:-1], "disp"])
    view = admitting(model, new_levels).for_groups(
        re_form, marginal, admits_new=newdata is not None
    )
    if (
        isinstance(view, GlmmTMB)
        and newdata is not None
        and not (allow_new_levels or is_lazy(newdata))
    ):
        _warn_of_new_groups(view, newdata)
    kind = "sigma" if kind == "disp" else kind
    return predict_quantity(view, newdata, kind, se_fit)


@method_of(sigma, GlmmTMB)
def _sigma(model: GlmmTMB) -> float:
    return model.sigma


@method_of(family, GlmmTMB)
def _family(model: GlmmTMB) -> Family:
    return model.family


@method_of(deviance, GlmmTMB)
def _deviance(model: GlmmTMB) -> float:
    residuals = model.residual_types()["deviance"]
    return model.rows.total(lambda block: float(np.sum(residuals(block) ** 2)))


@method_of(anova, GlmmTMB)
def _anova(model: GlmmTMB, *others: Model, test: Any = None) -> AnovaTable:
    if not others:
        raise GlmkitError(
            "anova() of a glmmTMB compares several fits. For one, use drop1(m, "
            'test="Chisq") or Anova(m).'
        )
    return model.comparison([model, *others], test, None)


@method_of(drop1, GlmmTMB)
def _drop1(model: GlmmTMB, scope: Any = None, test: str = "none", k: float = 2) -> AnovaTable:
    return dropped_terms(model, scope, test, k, COMPARISON)


@method_of(Anova, GlmmTMB)
def _wald_tests(
    model: GlmmTMB,
    type: str | int = "II",
    test_statistic: str | None = None,
    component: str = "cond",
) -> AnovaTable:
    part = PARTS.names.index(checks.choice("component", component, PARTS.names))
    if not model.designs[part].names:
        raise GlmkitError(f"The model has no {PARTS.names[part]!r} coefficients to test.")
    return marginal_table(partial(wald_tests, part=part), model, type, test_statistic)
