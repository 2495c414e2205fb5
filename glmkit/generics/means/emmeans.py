"""emmeans() and emtrends(): from a model to means over its grid."""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from glmkit.base import checks
from glmkit.base.calls import message, public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.base.types import Covariance, Names
from glmkit.formulas.deparse import deparse
from glmkit.formulas.syntax import names_in
from glmkit.formulas.terms import Formula, as_formula
from glmkit.generics.means.contrasts import contrast
from glmkit.generics.means.grid_report import reference_of
from glmkit.generics.means.methods import METHODS, method_of_contrast
from glmkit.generics.means.reference import Reference, one_mode
from glmkit.generics.means.result import SHOWING, Means, MeansList
from glmkit.model.model import Model

_RELATIVE_STEP = 1e-5  # of a variable's spread, for a derivative


class _Specs(NamedTuple):
    """What one formula, or some names, ask for."""

    own: list[str]
    by: list[str]
    method: str | None

    @classmethod
    def of(cls, given: Any, by: Any, reference: Reference) -> _Specs:
        method, groups = None, reference.known(by, "by")
        if _is_formula(given):
            first, *rest = as_formula(given).split()
            method = deparse(first.response) if first.response else None
            given = names_in(first.right)
            groups = groups or [name for part in rest for name in names_in(part.right)]
        names = reference.known([] if given == "1" else given, "specs")
        own = [name for name in names if name not in groups]
        return cls(own, reference.known(groups, "specs"), method)

    def __str__(self) -> str:
        return " | ".join(", ".join(names) for names in (self.own, self.by) if names)


def _is_formula(given: Any) -> bool:
    return isinstance(given, Formula) or (isinstance(given, str) and "~" in given)


def _results(
    reference: Reference,
    means_over: Callable[[Sequence[str]], Means],
    specs: _Specs,
    choices: dict[str, Any],
) -> list[Means]:
    """The means, and then their contrasts if there is a method."""
    kept = reference.grid.with_parents([*specs.own, *specs.by])
    if reference.hides_interaction(kept):
        print("NOTE: Results may be misleading due to involvement in interactions", file=sys.stderr)
    means = replace(means_over(kept), _by=tuple(specs.by))
    for note in means.notes:
        if note not in means._closing_notes:
            message(f"Note: {note}")
    if specs.method is None:
        return [means.showing(**choices)]
    shared = {name: value for name, value in choices.items() if name not in ("adjust", "ref")}
    return [means.showing(**shared), contrast(means, specs.method, **choices)]


def _listed(field: str, asked: _Specs, results: list[Means], has_offset: bool) -> dict[str, Means]:
    """Under emmeans' names. It heads the column of contrasts with a count of some arguments."""
    parts = {f"{field} of {asked}": results[0]}
    if asked.method:
        title = METHODS[method_of_contrast(asked.method)].title
        heading = str(1 + bool(asked.by) + has_offset)
        parts[f"{title} of {asked}"] = results[1].with_heading("contrast", heading)
    return parts


def _answer(
    reference: Reference,
    means_over: Callable[[Sequence[str]], Means],
    specs: Any,
    field: str,
    choices: dict[str, Any],
    has_offset: bool = False,
) -> Means | MeansList:
    if nests := reference.grid.nesting_words():
        message(f"NOTE: A nesting structure was detected in the fitted model:\n    {nests}")
    by = choices.pop("by", None)
    is_list = isinstance(specs, list | tuple) and any(map(_is_formula, specs))
    wanted = [_Specs.of(each, by, reference) for each in (specs if is_list else [specs])]
    if choices.get("ref") is not None and not any(asked.method for asked in wanted):
        raise GlmkitError("'ref' is for contrasts, as in \"trt.vs.ctrl ~ group\".")
    found = [_results(reference, means_over, asked, choices) for asked in wanted]
    if is_list:
        named = (_listed(field, *pair, has_offset) for pair in zip(wanted, found, strict=True))
        return MeansList(**{name: part for parts in named for name, part in parts.items()})
    means, *contrasts = found[0]
    return MeansList(**{field: means, "contrasts": contrasts[0]}) if contrasts else means


@public
@passes_on((*SHOWING, "ref"))
def emmeans(
    model: Model,
    specs: Any,
    at: Mapping[str, Any] | None = None,
    weights: str = "equal",
    offset: float | None = None,
    regrid: str | None = None,
    vcov: Covariance | None = None,
    mode: str | None = None,
    lmer_df: str | None = None,
    marginal: bool = False,
    component: str | None = None,
    nuisance: Names | None = None,
    **choices: Any,
) -> Any:
    """Estimated marginal means: predictions over a grid, averaged on the scale of the link.

    Parameters
    ----------
    model : Model, or the result of `ref_grid`
    specs : str or list of str
        ``"~ a * b | c"``, ``"~ 1"`` or names. With a method of `contrast` on the left, as in
        ``"pairwise ~ a"``, the result has `emmeans` and `contrasts`. A list of formulas gives a
        list of results.
    at : dict, optional
        Values for some predictors. A number is otherwise at its mean.
    weights : {"equal", "proportional", "outer", "cells", "flat"}
        "flat" weighs the cells that have data equally.
    offset : float, optional
        In place of the model's.
    regrid : {"response", "log"}, optional
        Transform before averaging.
    vcov : matrix, function or str, optional
        Another covariance, as in `coeftest`.
    mode : str, optional
        What to average of a `multinom` ("prob", "latent"), a `polr` ("latent", "prob",
        "linear.predictor", "cum.prob", "exc.prob", "mean.class") or a two-part model ("response",
        "count", "zero", "prob0"). The first is the default.
    lmer_df : {"satterthwaite", "asymptotic"}, optional
        For an `lmer`: the degrees of freedom. The first is the default.
    marginal : bool
        For a mixed model: whether the means are the population's, and not a typical group's.
    component : {"cond", "zi", "disp", "cmean", "response"}, optional
        A `glmmTMB`'s name for `mode`. The last two average its predicted means.
    nuisance : str or list of str, optional
        Factors in no interaction, to average over before all else: equally or, under other
        `weights`, each by its own totals.
    **choices
        `type`, `infer`, `level`, `adjust`, `null`, `side` and `by`, as in `summary` of the result.

    Examples
    --------
    >>> emmeans(lm("breaks ~ wool", datasets.load("warpbreaks")), "~ wool")
     wool emmean  SE df lower.CL upper.CL
     A      31.0 2.5 52     26.0     36.1
     B      25.3 2.5 52     20.2     30.3
    <BLANKLINE>
    Confidence level used: 0.95
    """
    shift = None if offset is None else checks.number("offset", offset)
    given = {"at": at, "weights": weights, "vcov": vcov, "lmer_df": lmer_df, "marginal": marginal}
    given |= {"mode": one_mode(mode, component), "nuisance": nuisance}
    reference = reference_of(model, "emmeans()", **given)
    means_over = partial(reference.means, offset=shift, regrid=regrid)
    return _answer(reference, means_over, specs, "emmeans", choices, shift is not None)


@public
@passes_on((*SHOWING, "ref"))
def emtrends(
    model: Model,
    specs: Any,
    var: str,
    at: Mapping[str, Any] | None = None,
    weights: str = "equal",
    vcov: Covariance | None = None,
    mode: str | None = None,
    lmer_df: str | None = None,
    marginal: bool = False,
    component: str | None = None,
    **choices: Any,
) -> Any:
    """Marginal means of the slope in one variable, on the scale of the link.

    Parameters
    ----------
    model, specs, at, weights, vcov, mode, lmer_df, marginal, component, **choices
        As in `emmeans`.
    var : str
        A numeric predictor.

    Examples
    --------
    >>> m = lm("Volume ~ Girth", datasets.load("trees"))
    >>> emtrends(m, "~ 1", var="Girth").to_frame()["Girth.trend"].round(2).tolist()
    [5.07]
    """
    reference = Reference(
        model, "emtrends()", at, weights, vcov, one_mode(mode, component), lmer_df, marginal
    )
    predictors = reference.predictors
    if not predictors.is_number(predictors.known(var, "var")[0]):
        raise GlmkitError(f"'var' must be a number, and {var} is a factor. Use emmeans() for it.")
    step = _RELATIVE_STEP * predictors.seen[var].std()
    offset = 0.0 if reference.quantity.is_linear else None  # which then has no part in a slope

    def slopes_over(kept: Sequence[str]) -> Means:
        above, below = (reference.means(kept, offset, moves={var: h}) for h in (step, -step))
        values = (above._values - below._values) / (2 * step)
        gradients = (above._gradients - below._gradients) / (2 * step)
        return replace(
            above,
            _values=values,
            _gradients=gradients,
            _name=f"{var}.trend",
            _scale=None,
            _caveats=tuple(reference.notes) if offset == 0 else above._caveats,
        )

    return _answer(reference, slopes_over, specs, "emtrends", choices)
