"""ref_grid(): the settings over which marginal means are taken."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of, public
from glmkit.base.keywords import passes_on
from glmkit.base.types import Covariance, Names
from glmkit.generics.means.reference import Reference, one_mode
from glmkit.generics.means.result import SHOWING, Means
from glmkit.generics.means.scales import scale_of
from glmkit.generics.summary import summary
from glmkit.model.model import Model
from glmkit.printing.numbers import format_numbers, label_of
from glmkit.printing.reports import Report

_DIGITS = 5


def _values_text(values: pd.Series) -> str:
    is_number = values.dtype.kind in "iuf"
    return ", ".join(format_numbers(values, _DIGITS) if is_number else map(label_of, values))


@dataclass(frozen=True, repr=False, eq=False)
class ReferenceGrid(Report):
    """`emmeans` takes it in place of its model."""

    model: Model
    arguments: Mapping[str, Any]  # of `Reference`
    _reference: Reference

    @property
    def _levels(self) -> dict[str, pd.Series]:
        grid = self._reference.grid
        return {name: own for name, own in grid.levels.items() if name not in grid.nuisance}

    def predictions(self) -> Means:
        reference = self._reference
        means = reference.means([*self._levels, *reference.outcomes])
        name = "prediction" if means._name == "emmean" else means._name
        return replace(means, _name=name, _infer=(False, False))

    def to_frame(self) -> pd.DataFrame:
        return self.predictions().to_frame()

    def _text(self) -> str:
        reference = self._reference
        lines = ["'emmGrid' object with variables:"]
        lines += [f"    {name} = {_values_text(x)}" for name, x in self._levels.items()]
        for name, levels in reference.outcomes.items():
            lines.append(f"    {name} = multivariate response levels: {_values_text(levels)}")
        if nuisance := reference.grid.nuisance:
            lines += ["Nuisance factors that have been collapsed by averaging:"]
            lines.append(
                "    " + ", ".join(f"{x}({len(reference.grid.levels[x])})" for x in nuisance)
            )
        if nests := reference.grid.nesting_words():
            lines.append(f"Nesting structure:  {nests}")
        if scale := scale_of(reference.model, reference.quantity):
            lines.append(f'Transformation: "{scale.title}" ')
        return "\n".join(lines)


@public
def ref_grid(
    model: Model,
    at: Mapping[str, Any] | None = None,
    vcov: Covariance | None = None,
    mode: str | None = None,
    lmer_df: str | None = None,
    marginal: bool = False,
    component: str | None = None,
    nuisance: Names | None = None,
) -> ReferenceGrid:
    """The grid of a model's marginal means. `summary` gives its predictions.

    Parameters
    ----------
    model, at, vcov, mode, lmer_df, marginal, component, nuisance
        As in `emmeans`, which takes the result in place of a model.

    Examples
    --------
    >>> ref_grid(lm("bwt ~ smoke + lwt", datasets.load("birthwt")))
    'emmGrid' object with variables:
        smoke = 0, 1
        lwt = 129.81
    """
    mode = one_mode(mode, component)
    arguments: dict[str, Any] = {"at": at, "vcov": vcov, "mode": mode}
    arguments |= {"lmer_df": lmer_df, "marginal": marginal, "nuisance": nuisance}
    return ReferenceGrid(model, arguments, Reference(model, "ref_grid()", **arguments))


def reference_of(model: Any, purpose: str, **given: Any) -> Reference:
    """What is given anew goes before what a grid holds."""
    if not isinstance(model, ReferenceGrid):
        return Reference(model, purpose, **given)
    chosen = {name: x for name, x in given.items() if x is not None and x is not False}
    at = {**(model.arguments["at"] or {}), **checks.mapping("at", given["at"], '{"dose": [1, 2]}')}
    return Reference(model.model, purpose, **{**model.arguments, **chosen, "at": at})


@method_of(summary, ReferenceGrid)
@passes_on(SHOWING)
def _summary(model: ReferenceGrid, **choices: Any) -> Means:
    return model.predictions().showing(**choices)
