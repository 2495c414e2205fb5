"""The general functions that a mixed model answers in its own way."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of, warn
from glmkit.base.errors import GlmkitError, listing
from glmkit.draws.stream import drawing
from glmkit.formulas.terms import Formula, as_formula, expand
from glmkit.generics.checks.residuals import residuals
from glmkit.generics.checks.simulation import in_own_form, set_names, simulate
from glmkit.generics.comparison.likelihood import logLik
from glmkit.generics.effects.prediction import predict, predict_quantity
from glmkit.generics.extractors import coef, deviance
from glmkit.model.capabilities import LogLik
from glmkit.model.predictor import RESIDUAL_TYPES
from glmkit.models.mixed.effects import RandomTerm
from glmkit.models.mixed.extractors import ByGroup, ranef
from glmkit.models.mixed.model import Mixed
from glmkit.models.mixed.terms import RandomSyntax, separated
from glmkit.plots import canvas
from glmkit.plots.dispatch import plot
from glmkit.printing.arrays import Matrix, RFrame, Vector


def _terms_in(model: Mixed, re_form: Any) -> Sequence[RandomTerm]:
    if re_form is None:
        return model.random
    if re_form is pd.NA or re_form != re_form or re_form == "NA":
        return []
    own = {term.part: term for term in model.random}
    known = dict(enumerate(separated(model.formula)[1], 1))
    by_text = {_as_compared(syntax): own[part] for part, syntax in known.items()}
    wanted = separated(as_formula(re_form, "re_form"))[1]
    for syntax in wanted:
        if _as_compared(syntax) not in by_text:
            raise GlmkitError(
                f"re_form has {syntax}, and the model's random terms are {listing(known.values())}."
            )
    return [by_text[_as_compared(syntax)] for syntax in wanted]


def _as_compared(syntax: RandomSyntax) -> Hashable:
    """(x | a:b) is (1 + x | b:a)."""
    effects = expand(Formula(None, syntax.effects))
    return frozenset(syntax.factors), effects.intercept, frozenset(effects.keys)


@method_of(predict, Mixed)
def _predict(
    model: Mixed,
    newdata: Any = None,
    re_form: Any = None,
    type: str = "link",
    allow_new_levels: bool = False,
    se_fit: bool = False,
) -> Vector:
    kind = checks.choice("type", type, ["link", "response"])
    if se_fit:
        raise GlmkitError(
            "se_fit is not offered for a mixed model, where it would leave out the uncertainty of "
            "the variances. For a typical group use emmeans() or Effect(), and for new groups "
            "simulate()."
        )
    if re_form is not None or allow_new_levels:
        model = model.with_terms(_terms_in(model, re_form), allow_new_levels)
    return predict_quantity(model, newdata, kind)


@method_of(residuals, Mixed)
def _residuals(model: Mixed, type: str | None = None, scaled: bool = False) -> Vector:
    kind = checks.choice(
        "type", type or ("response" if model.is_linear else "deviance"), RESIDUAL_TYPES
    )
    return model.per_row(getattr(model.row_residuals, kind)) / (model.sigma if scaled else 1)


@method_of(deviance, Mixed)
def _deviance(model: Mixed, REML: bool | None = None) -> float:
    if not model.is_linear and not REML:
        return model.deviance
    if model.is_restricted and REML is None:
        warn(
            "deviance() is deprecated for REML fits; use REMLcrit for the REML criterion or "
            "deviance(.,REML=FALSE) for deviance calculated at the REML fit"
        )
    return model.criterion if REML is None else model.criterion_by(bool(REML))


@method_of(logLik, Mixed)
def _log_likelihood(model: Mixed, REML: bool | None = None) -> LogLik:
    criterion = model.criterion if REML is None else model.criterion_by(bool(REML))
    return LogLik.of(-criterion / 2, model.npar, model.nobs)


@method_of(simulate, Mixed)
def _simulate(
    model: Mixed, nsim: int = 1, seed: int | None = None, use_u: bool = False, re_form: Any = np.nan
) -> Matrix:
    """The terms in `re_form` keep their fitted effects, and the others get new ones."""
    kept = _terms_in(model, re_form)
    if use_u and 0 < len(kept) < len(model.random):
        raise GlmkitError("use_u=True keeps every term, and re_form only some. Give one of them.")
    names = set_names(nsim)
    with drawing(seed) as stream:
        draws = model.draw_sets(len(names), stream, "simulate()", model.random if use_u else kept)
    return in_own_form(model, draws, names)


class GroupCoefficients(ByGroup):
    def _closing(self) -> str:
        return 'attr(,"class")\n[1] "coef.mer"'


@method_of(coef, Mixed)
def _coef(model: Mixed) -> GroupCoefficients:
    """Each group's own coefficients. A random slope with no fixed part comes first."""
    random, fixed = ranef(model, condVar=False), model.coefficients
    unmatched = dict.fromkeys(
        name for frame in random.values() for name in frame if name not in fixed.index
    )
    common = pd.Series(dict.fromkeys(unmatched, 0.0) | dict(fixed))
    found = GroupCoefficients()
    for name, frame in random.items():
        own = frame.T.groupby(level=0).sum().T  # two terms may have a column alike
        found[name] = RFrame(own.reindex(columns=common.index, fill_value=0.0) + common)
    return found


@method_of(plot, Mixed)
def _of_residuals(x: Mixed, *, ax: Any = None) -> Any:
    rows = x.in_memory("plot()")
    fit, left = (
        rows.block.counted(rows.gather(part))
        for part in (x.predictor.mean, x.row_residuals.pearson)
    )
    with canvas.panels(1, ax) as (axes,):
        canvas.points(axes, fit, left)
        axes.axhline(0, **canvas.GUIDE)
        axes.set(xlabel="Fitted values", ylabel="Pearson residuals")
    return axes
