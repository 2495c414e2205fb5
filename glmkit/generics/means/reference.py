"""A model's means over its reference grid, with their gradients."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import message
from glmkit.base.errors import GlmkitError
from glmkit.base.types import Array
from glmkit.engine.block import Block
from glmkit.formulas.syntax import names_in
from glmkit.generics.effects.averaging import WEIGHTS, Grid, with_offset
from glmkit.generics.effects.grid import Predictors, crossed
from glmkit.generics.effects.nesting import nesting_of
from glmkit.generics.means.contrasts import regrid as regridded
from glmkit.generics.means.result import Means
from glmkit.generics.means.scales import scale_of
from glmkit.generics.wald.chosen import (
    chosen_covariance,
    kept_covariance_notes,
    made_covariance,
    notes_under,
)
from glmkit.model.capabilities import TYPICAL, Predicts
from glmkit.model.model import Model, require


class Reference:
    """Every level of a factor, or of a number with two values. Other numbers are at their mean.

    Where a model has several outcomes, they are the levels of a last factor.
    """

    def __init__(
        self,
        model: Model,
        purpose: str,
        at: Mapping[str, Any] | None = None,
        weights: str = "equal",
        vcov: Any = None,
        mode: str | None = None,
        lmer_df: str | None = None,
        marginal: bool = False,
        nuisance: Any = None,
    ) -> None:
        self.model = require(model, Predicts, purpose).for_groups(marginal=marginal).typical()
        self.freedom = self.model.freedom(lmer_df)
        if vcov is not None and self.freedom.varies:
            if lmer_df is not None:
                raise GlmkitError(
                    f"lmer_df={lmer_df!r} is for the fit's own covariance, not 'vcov'."
                )
            self.freedom = self.model.freedom("asymptotic")
        if self.model.groups_meant == TYPICAL:  # the print is R's
            message(self.model.groups_note)
        self.predictors = Predictors(self.model, purpose)
        made = made_covariance(self.model, vcov)
        self.covariance = chosen_covariance(self.model, made)
        self.notes = notes_under(self.model.fitted_model, vcov, made)
        self._kept_notes = kept_covariance_notes(self.model, vcov)
        at = checks.mapping("at", at, '{"dose": [1, 2]}')
        self.predictors.known(at, "at")
        levels = {name: self._levels_of(name, at) for name in self.predictors.names}
        kind = checks.choice("weights", weights, WEIGHTS)
        prior = self.predictors.rows.block.prior
        nesting = nesting_of(self.predictors)
        self.grid = Grid(self.predictors, levels, kind, prior, nesting, self._nuisance(nuisance))
        modes = self.model.modes
        mode = checks.choice("mode", mode or modes[0], modes)
        self.quantity = self.model.quantity(mode)
        self._relevant = self.model.fitted_model.variables_of(mode)

    def _nuisance(self, given: Any) -> list[str]:
        names = self.predictors.known(given, "nuisance")
        for name in names:
            if any(name in term and len(term) > 1 for term in self.predictors.terms):
                raise GlmkitError(
                    f"{name} is in an interaction, and so cannot be a nuisance factor."
                )
        return list(dict.fromkeys(names))

    def _levels_of(self, name: str, at: Mapping[str, Any]) -> pd.Series:
        if name in at:
            return self.predictors.chosen(name, at[name])
        distinct = self.predictors.distinct(name)
        is_measured = self.predictors.is_number(name) and len(distinct) > 2
        return self.predictors.mean(name) if is_measured and not self._is_cut(name) else distinct

    def _is_cut(self, name: str) -> bool:
        """Whether a factor is made of a number, so that its mean would stand for one level."""
        info = self.model.rows.info
        factors = (k for k in info.predictors if info.variables[k].kind == "factor")
        return any(name in names_in(info.predictors[k]) for k in factors)

    @property
    def outcomes(self) -> dict[str, pd.Series]:
        levels = self.quantity.levels
        return {self.quantity.factor: pd.Series(pd.Categorical(levels, levels))} if levels else {}

    def known(self, given: Any, argument: str) -> list[str]:
        names = checks.one_or_more(given)
        self.predictors.known([name for name in names if name not in self.outcomes], argument)
        return names

    def averaged_over(self, kept: Sequence[str]) -> list[str]:
        others = [
            x for x in self.grid.others(kept) if self._relevant is None or x in self._relevant
        ]
        return others + [name for name in self.outcomes if name not in kept]

    def _averaging_notes(self, kept: Sequence[str]) -> tuple[str, ...]:
        others = [name for name in self.averaged_over(kept) if name not in self.grid.nuisance]
        if self.grid.nuisance:
            others.insert(0, f"{len(self.grid.nuisance)} nuisance factors")
        return (f"Results are averaged over the levels of: {', '.join(others)}",) if others else ()

    def _exposure_notes(self, kept: Sequence[str], offset: float | None) -> list[str]:
        """Nothing is said where the rows' labels show the exposure."""
        if not self.model.rows.info.has_offset or (offsets := self.grid.offsets(kept)) is None:
            return []
        if offset is None and np.ptp(offsets) == 0:
            offset = float(offsets[0])
        return self.model.exposure_notes(offset)

    def hides_interaction(self, kept: Sequence[str]) -> bool:
        others = set(self.averaged_over(kept))
        return any(term & set(kept) and term & others for term in self.grid.terms)

    def _at_rows(self, block: Block, offset: float | None, regrid: str | None) -> Means:
        """A mean for each outcome of each row, with no labels yet."""
        values, gradients = self.quantity.with_gradients(with_offset(self.model, block, offset))
        means = Means(
            _model=self.model,
            _labels=pd.DataFrame(),
            _values=values,
            _gradients=gradients,
            _covariance=self.covariance,
            _freedom=self.freedom,
            _name=self.quantity.heading,
            _scale=scale_of(self.model, self.quantity),
            _covariance_notes=tuple(self._kept_notes),
        )
        return means if regrid is None else regridded(means, regrid)

    def _cell_by_cell(
        self,
        kept: Sequence[str],
        offset: float | None,
        regrid: str | None,
        moves: Mapping[str, float],
    ) -> Means:
        """What is not linear in the coefficients must be worked out in every cell of the grid."""
        total: Any = 0.0
        for block, shares in self.grid.cells(kept, moves):
            means = self._at_rows(block, offset, regrid)
            by_outcome = np.column_stack([means._values, means._gradients]).reshape(
                -1, len(block), 1 + means._gradients.shape[1]
            )
            total = total + np.vstack([shares @ rows for rows in by_outcome])
        return replace(means, _values=total[:, 0], _gradients=total[:, 1:])

    def _arranged(self, found: Array, own: list[str], kept: Sequence[str]) -> Array:
        """From the outcomes varying slowest to the order asked for, or to their average."""
        sizes = [len(self.grid.levels[name]) for name in own]
        found = found.reshape([*sizes, -1, *found.shape[1:]], order="F")
        if len(own) == len(kept):
            found = found.mean(axis=len(own))
        else:
            found = np.moveaxis(found, len(own), list(kept).index(next(iter(self.outcomes))))
        return found.reshape([-1, *found.shape[len(kept) :]], order="F")

    def means(
        self,
        kept: Sequence[str],
        offset: float | None = None,
        regrid: str | None = None,
        moves: Mapping[str, float] | None = None,
    ) -> Means:
        """For each combination of some variables that can occur, averaged over the others."""
        own = [name for name in kept if name not in self.outcomes]
        if both := [name for name in own if name in self.grid.nuisance]:
            raise GlmkitError(f"{both[0]} is a nuisance factor, and so has no means of its own.")
        if self.quantity.is_linear and regrid is None:
            means = self._at_rows(self.grid.averaged_block(own, moves or {}), offset, None)
        else:
            means = self._cell_by_cell(own, offset, regrid, moves or {})
        count = len(means._values) // len(is_empty := self.grid.empty_cells(own))
        gaps = np.where(np.tile(is_empty, count), np.nan, 0)
        levels = self.grid.levels | self.outcomes
        labels = crossed({name: levels[name] for name in kept})
        occurs = self._arranged(np.tile(self.grid.can_occur(own), count), own, kept) > 0
        return replace(
            means,
            _labels=labels[occurs].reset_index(drop=True)
            if kept
            else pd.DataFrame({"1": ["overall"]}),
            _values=self._arranged(means._values + gaps, own, kept)[occurs],
            _gradients=self._arranged(means._gradients + gaps[:, None], own, kept)[occurs],
            _notes=self._averaging_notes(kept),
            _caveats=(*self.notes, *self._exposure_notes(own, offset)),
        )


def one_mode(mode: str | None, component: str | None) -> str | None:
    if mode and component:
        raise GlmkitError("'mode' and 'component' are two names for one choice. Give one of them.")
    return mode or component
