"""Effect displays: the fit over some predictors, with the rest at their averages (Fox 2003)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import message, method_of, public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array, Covariance, Names
from glmkit.engine.block import Block
from glmkit.families.distributions import NegativeBinomial
from glmkit.families.links import Link
from glmkit.formulas.parse import parse
from glmkit.formulas.syntax import names_in
from glmkit.generics.effects.averaging import Grid, with_offset
from glmkit.generics.effects.grid import MOST_CELLS, Predictors, crossed
from glmkit.generics.summary import summary
from glmkit.generics.wald.chosen import (
    chosen_covariance,
    kept_covariance_notes,
    made_covariance,
    notes_under,
)
from glmkit.generics.wald.delta import delta_method
from glmkit.model.capabilities import HasFamily, Predicts
from glmkit.model.model import Model, require
from glmkit.printing.arrays import RFrame
from glmkit.printing.labelled import LabelledArray
from glmkit.printing.numbers import format_number, label_of, signif
from glmkit.printing.reports import Report
from glmkit.rbase.frames import numbered
from glmkit.rbase.tails import quantile

_STEPS = 5


_SAME_OFFSET = 1e-10


def _round_steps(column: pd.Series, count: int) -> pd.Series:
    """Equal steps over the range, at the fewest significant digits that keep them distinct."""
    if column.dtype.kind == "M":
        return pd.Series(
            pd.date_range(column.min(), column.max(), periods=count).normalize().unique()
        )
    steps = np.linspace(column.min(), column.max(), count)
    sizes = np.where(steps == 0, 1, np.abs(steps))
    exponents = np.floor(np.log10(sizes))
    for digits in range(1, 16):
        unit = 10.0 ** (exponents - digits + 1)
        rounded = np.array([signif(x, digits) for x in np.rint(steps / unit) * unit])
        if len(set(rounded)) == count:
            break
    return pd.Series(pd.unique(rounded))


@dataclass(frozen=True, repr=False, eq=False)
class EffectDisplay(Report):
    """`fit`, `se`, `lower` and `upper` are on the scale of the link, as in R."""

    fit: Array
    se: Array
    lower: Array
    upper: Array
    confidence_level: float
    offset: float
    _levels: Mapping[str, pd.Series]
    _link: Link
    _predictors: Predictors
    _covariance: Array | None
    _outcomes: tuple[str, ...] = ()  # the categories of a response that has several
    _with_limits: bool = False
    notes: Sequence[str] = ()
    _closing_notes: Sequence[str] = ()

    @property
    def _response_levels(self) -> dict[str, pd.Series]:
        if not self._outcomes:
            return {}
        name = self._predictors.model.terms.frame_names[0]
        return {name: pd.Series(pd.Categorical(self._outcomes, self._outcomes))}

    def frame(self, type: str = "response") -> pd.DataFrame:
        fit = self.fit
        errors = self.se
        ends = np.array([self.lower, self.upper])
        if checks.choice("type", type, ("response", "link")) == "response":
            with np.errstate(all="ignore"):
                ends = self._link.on_branch(ends, fit, self._link.domain)
                errors = np.abs(self._link.slope(fit)) * errors
                ends = np.sort(self._link.mean(ends), axis=0)
                fit = self._link.mean(fit)
        table = crossed({**self._levels, **self._response_levels}).assign(
            fit=fit, se=errors, lower=ends[0], upper=ends[1]
        )
        return RFrame(table.set_axis(numbered(len(table))))

    def to_frame(self) -> pd.DataFrame:
        return pd.DataFrame(self.frame())

    def _table(self, column: str, outcome: int = 0) -> str:
        shape = [len(values) for values in self._levels.values()]
        labels = [list(map(label_of, values)) for values in self._levels.values()]
        return repr(
            LabelledArray(
                self.frame()[column].to_numpy().reshape([*shape, -1], order="F")[..., outcome],
                labels,
                list(self._levels),
            )
        )

    def _text_by_outcome(self) -> str:
        percent = f"{format_number(100 * self.confidence_level)} Percent Confidence Limits"
        titles = {"fit": f"{'*'.join(self._levels)} effect (probability)"}
        if self._with_limits:
            titles |= {"lower": f" Lower {percent}", "upper": f" Upper {percent}"}
        return "\n".join(
            f"\n{title} for {outcome}\n{self._table(column, j)}"
            for column, title in titles.items()
            for j, outcome in enumerate(self._outcomes)
        )

    def _text(self) -> str:
        if self._outcomes:
            return self._text_by_outcome()
        offset = f"\noffset =  {format_number(self.offset)} \n\n" if self.offset else ""
        text = f"\n {'*'.join(self._levels)} effect\n{offset}{self._table('fit')}"
        for end in ("lower", "upper") if self._with_limits else ():
            percent = format_number(100 * self.confidence_level)
            text += (
                f"\n\n {end.capitalize()} {percent} Percent Confidence Limits\n{self._table(end)}"
            )
        return text


class EffectList(Report):
    """The result of `allEffects`, indexed by a term's label or by position."""

    def __init__(self, formula: object, effects: Mapping[str, EffectDisplay]) -> None:
        self._formula, self._effects = formula, effects

    def __getitem__(self, key: str | int) -> EffectDisplay:
        names = list(self._effects)
        return self._effects[
            checks.choice("term", key.replace("*", ":"), names)
            if isinstance(key, str)
            else names[key]
        ]

    def __len__(self) -> int:
        return len(self._effects)

    def to_frame(self) -> pd.DataFrame:
        return pd.concat(
            {name: each.to_frame() for name, each in self._effects.items()}, names=["term", None]
        )

    def _text(self) -> str:
        return "\n".join([f" model: {self._formula}", *map(repr, self._effects.values())])


def _count_of_levels(given: Any) -> int:
    count = checks.whole("xlevels", _STEPS if given is None else given, 2)
    if count > MOST_CELLS:
        raise GlmkitError(f"'xlevels' is {count:,}, and the most is {MOST_CELLS:,}.")
    return count


def _focal_levels(predictors: Predictors, name: str, xlevels: Any) -> pd.Series:
    given = xlevels.get(name) if isinstance(xlevels, Mapping) else xlevels
    if not predictors.is_number(name):
        return (
            predictors.chosen(name, given)
            if pd.api.types.is_list_like(given)
            else predictors.distinct(name)
        )
    if pd.api.types.is_list_like(given):
        return predictors.chosen(name, given)
    return _round_steps(predictors.seen[name], _count_of_levels(given))


def _averaged_block(predictors: Predictors, focal: Mapping[str, pd.Series], offset: Any) -> Block:
    """Other numbers are at their means, and other factors' levels are weighed by their shares."""
    levels = {
        name: predictors.mean(name) if predictors.is_number(name) else predictors.distinct(name)
        for name in predictors.names
    }
    grid = Grid(predictors, levels | dict(focal), "outer", np.ones(predictors.rows.count))
    block, own = grid.averaged_block(list(focal), {}), predictors.rows.block
    if offset is not None:
        return with_offset(predictors.model, block, checks.number("offset", offset))
    first, *further = (
        with_offset(predictors.model, replace(part, parts=()), _mean_offset(fitted))
        for part, fitted in zip((block, *block.parts), (own, *own.parts), strict=True)
    )
    return replace(first, parts=further)


def _mean_offset(block: Block) -> float:
    return 0.0 if block.offset is None else float(np.mean(block.offset))


def _interval_df(model: Predicts) -> float:
    law = model.family.distribution if isinstance(model, HasFamily) else None
    return model.df_residual if isinstance(law, NegativeBinomial) else model.wald_df


@public
def Effect(
    focal: Names,
    model: Model,
    xlevels: Any = None,
    confidence_level: float = 0.95,
    offset: float | None = None,
    vcov: Covariance | None = None,
) -> EffectDisplay:
    """The fitted values over a grid of some predictors, with the others at their averages.

    Parameters
    ----------
    focal : str or list of str
    model : Model
    xlevels : int or dict, optional
        The number of steps for a number; or for each variable a number of steps or its values.
    confidence_level : float
    offset : float, optional
        By default, the mean of the model's.
    vcov : optional
        As in `coeftest`.

    Examples
    --------
    >>> m = glm("breaks ~ wool + tension", poisson, datasets.load("warpbreaks"))
    >>> as_data_frame(Effect("wool", m))["fit"].round(1).tolist()
    [30.3, 24.7]
    """
    model = require(model, Predicts, "Effect()").typical()
    predictors = Predictors(model, "Effect()")
    predictors.known(xlevels if isinstance(xlevels, Mapping) else None, "xlevels")
    levels = {
        name: _focal_levels(predictors, name, xlevels) for name in predictors.known(focal, "focal")
    }
    if not levels:
        raise GlmkitError("Effect() needs the name of a predictor.")
    block = _averaged_block(predictors, levels, offset)
    if model.groups_note:  # the print is R's
        message(model.groups_note)
    quantity = model.quantity("response")
    eta, gradients = quantity.on_band_scale().with_gradients(block)
    made = made_covariance(model, vcov)
    covariance = chosen_covariance(model, made)
    notes = notes_under(model, vcov, made)
    if block.offset is not None and np.ptp(block.offset) < _SAME_OFFSET:
        notes += model.exposure_notes(float(block.offset[0]))
    fit, errors = delta_method(model, eta, gradients, None, False, covariance)
    tails = checks.tail_areas(confidence_level, "confidence_level")
    lower, upper = fit + np.outer(quantile(tails, _interval_df(model)), errors)
    return EffectDisplay(
        fit,
        errors,
        lower,
        upper,
        confidence_level,
        _mean_offset(predictors.rows.block) if offset is None else float(offset),
        levels,
        quantity.band_link,
        predictors,
        covariance,
        quantity.levels,
        notes=notes,
        _closing_notes=kept_covariance_notes(model, vcov),
    )


@public
@passes_on(("xlevels", "confidence_level", "offset", "vcov"))
def effect(term: str, model: Model, **arguments: Any) -> EffectDisplay:
    """The `Effect` of the variables in a term.

    Parameters
    ----------
    term : str
        Such as "a:b" or "a*b".
    model, **arguments
        As in `Effect`.

    Examples
    --------
    >>> m = glm("breaks ~ wool * tension", poisson, datasets.load("warpbreaks"))
    >>> effect("wool:tension", m).to_frame().shape
    (6, 6)
    """
    known = Predictors(require(model, Predicts, "effect()"), "effect()").names
    names = names_in(parse(term))
    return Effect([name for name in names if name in known] or names, model, **arguments)


@public
@passes_on(("xlevels", "confidence_level", "offset", "vcov"))
def allEffects(model: Model, **arguments: Any) -> EffectList:
    """An `Effect` for each term that no other contains.

    Parameters
    ----------
    model, **arguments
        As in `Effect`.

    Examples
    --------
    >>> len(allEffects(lm("breaks ~ wool + tension", datasets.load("warpbreaks"))))
    2
    """
    model = require(model, Predicts, "allEffects()").typical()
    known = Predictors(model, "allEffects()").names
    nodes = (terms.node(j) for terms in model.parts for j in range(len(terms.terms)))
    sets = [[name for name in names_in(node) if name in known] for node in nodes]
    highest = {
        ":".join(own): own
        for own in sets
        if own and not any(set(own) < set(other) for other in sets)
    }
    return EffectList(
        model.full_formula,
        {label: Effect(names, model, **arguments) for label, names in highest.items()},
    )


@method_of(summary, EffectDisplay, EffectList)
def _with_limits(model: EffectDisplay | EffectList) -> Report:
    if isinstance(model, EffectDisplay):
        return replace(model, _with_limits=True)
    return EffectList(
        model._formula, {k: replace(v, _with_limits=True) for k, v in model._effects.items()}
    )
