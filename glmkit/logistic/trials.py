"""Binomial data as single trials, tallied by score. Grouped and ungrouped data come out alike."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.engine.passes import MemoryRows
from glmkit.families.distributions import not_whole
from glmkit.formulas.alignment import by_label
from glmkit.formulas.columns import as_value
from glmkit.formulas.table import DataTable
from glmkit.formulas.values import Columns, Factor, is_missing, numbers
from glmkit.generics.effects.outcome_tables import event_line, event_of
from glmkit.model.capabilities import HasFamily, IndependentRows, Predicts, RandomEffects
from glmkit.model.caveats import TAKES_INDEPENDENCE
from glmkit.model.model import Model, require

# Scores this close, relative to their size, differ only by rounding.
_TIE = 5e-14


def require_binomial(model: Model, purpose: str, quasi: bool = True) -> HasFamily:
    model = require(model, HasFamily, purpose)
    family = model.family
    if family.models_proportion and (quasi or family.fixed_dispersion):
        return model
    if family.models_proportion:
        cure = "It has no likelihood; use update(m, family=binomial) for this measure alone."
    elif family.link_function.name == "log":
        cure = "Under its log link, np.exp(coef(m)) are ratios of means; plot(m) checks the fit."
    else:
        cure = "For its effects use compare() or marginal_effects(); plot(m) checks the fit."
    raise GlmkitError(
        f"{purpose} is for binomial models, and this one's family is {family.family}. {cure}"
    )


def _as_judged(model: Model, purpose: str) -> Predicts:
    """A mixed model's own effects were fitted to the outcomes, so it is judged as a population."""
    if isinstance(model, RandomEffects) and model.counts_trials:
        return model.population()
    return require_binomial(model, purpose)


def counts_of(model: Model, purpose: str, newdata: Any = None) -> tuple[Array, Array, Array]:
    """Each row's fitted probability, successes and failures."""
    model = _as_judged(model, purpose)
    if newdata is None and model.has_group_effects:
        raise GlmkitError(
            f"{purpose} needs independent rows, and this model's group effects were fitted to the "
            "very outcomes that it would judge. Judge it on other rows, by their outcomes and "
            'predict(m, new, type="response"), or check it by simulateResiduals(m).'
        )
    rows = model.in_memory(purpose)
    block = (
        rows.block
        if newdata is None
        else rows.info.observed_block(DataTable.of(newdata, "newdata"))
    )
    trials = block.prior
    successes = trials * block.y
    if (faulty := not_whole(successes, 1e-3) | not_whole(trials, 1e-3)).any():
        where = rows.frame.row(faulty) if newdata is None else "a row of newdata"
        raise GlmkitError(
            f"{purpose} counts trials, but {where} has "
            f"{successes[faulty][0]:g} successes in {trials[faulty][0]:g}. "
            "Give whole counts, or proportions with their totals as weights."
        )
    successes, trials = np.rint(successes), np.rint(trials)
    chances = MemoryRows(block).gather(model.quantity("response").single)
    return chances, successes, trials - successes


@dataclass(frozen=True)
class Tally:
    """The distinct scores in rising order, with the outcomes at each."""

    scores: Array
    successes: Array
    failures: Array
    event: str
    is_robust: bool = field(default=False, kw_only=True)  # whether its model doubts its own errors
    groups_note: str = ""

    @classmethod
    def of(cls, scores: Array, successes: Array, failures: Array, event: str) -> Tally:
        order = np.argsort(scores)
        order = order[(successes + failures)[order] > 0]
        ranked = scores[order]
        starts = np.flatnonzero(np.diff(ranked, prepend=-np.inf) > _TIE * np.abs(ranked))
        sums = (np.add.reduceat(counts[order], starts) for counts in (successes, failures))
        return cls(ranked[starts], next(sums), next(sums), event)

    @property
    def interval_notes(self) -> list[str]:
        """For a result with intervals, from a model with groups."""
        if self.groups_note:
            return [TAKES_INDEPENDENCE, self.groups_note]
        return [TAKES_INDEPENDENCE] if self.is_robust else []

    @property
    def trials(self) -> Array:
        return self.successes + self.failures

    def require_both(self, purpose: str) -> None:
        if not (self.successes.any() and self.failures.any()):
            raise GlmkitError(f"{purpose} needs both outcomes, and the data has only one.")

    def require_probabilities(self) -> None:
        if self.scores[0] < 0 or self.scores[-1] > 1:
            raise GlmkitError(
                "'p' must be probabilities, between 0 and 1. Use fitted(m), not predict(m)."
            )

    def bins(self, groups: int) -> tuple[Array, Array]:
        """Each score's bin, and the breaks: distinct type-7 quantiles over the single trials."""
        groups = min(groups, int(self.trials.sum()) + 1)
        through = np.cumsum(self.trials)
        places = (through[-1] - 1) * np.arange(1, groups) / groups
        low, high = (
            self.scores[np.searchsorted(through, f(places), "right")] for f in (np.floor, np.ceil)
        )
        inner = np.setdiff1d(low + places % 1 * (high - low), self.scores[[0, -1]])
        return np.searchsorted(inner, self.scores), inner

    def cutoffs(self) -> Array:
        """From minus to plus infinity, midway between the scores."""
        return np.concatenate([[-np.inf], self.scores[:-1] + np.diff(self.scores) / 2, [np.inf]])

    def below(self) -> tuple[Array, Array]:
        """The successes and the failures under each cutoff."""
        return np.append(0, np.cumsum(self.successes)), np.append(0, np.cumsum(self.failures))


def _outcomes(y: Any) -> tuple[Array, Array, str]:
    value = as_value(y, "y")
    if isinstance(value, Columns) and len(value.columns) == 2:
        successes, failures, event = *value.columns, ""
    elif isinstance(value, Factor):
        levels = tuple(value.used_levels())
        if len(levels) != 2:
            raise GlmkitError(f"'y' must have two values, not {len(levels)}: {quoted(levels)}.")
        successes = value.with_levels(levels).ranks() - 1
        failures, event = 1 - successes, event_line("y", levels)
    else:
        successes = numbers(value)
        failures = 1 - numbers(value)
        event = ""
    faulty = (np.minimum(successes, failures) < 0) | not_whole(successes) | not_whole(failures)
    if faulty.any():
        raise GlmkitError(
            f"'y' must be 0 and 1, two labels, or cbind(successes, failures); it holds "
            f"{successes[faulty][0]:g}. For grouped data, pass the model itself."
        )
    return successes, failures, event


def tally(y: Any, p: Any, purpose: str, newdata: Any = None) -> Tally:
    """From a model, or from outcomes and scores. Incomplete pairs are left out."""
    if isinstance(y, Model) and p is None:
        model = _as_judged(y, purpose)
        trials = Tally.of(*counts_of(y, purpose, newdata), event_of(model.design))
        return replace(
            trials,
            groups_note=model.groups_note,
            is_robust=bool(y.robust) or not isinstance(y, IndependentRows),
        )
    if p is None or isinstance(y, Model) or newdata is not None:
        raise GlmkitError(f"{purpose} takes a model alone, or outcomes y and scores p.")
    labelled = isinstance(y, pd.Series | pd.DataFrame) and isinstance(p, pd.Series)
    if labelled and y.index.is_unique and len(p) < len(y) and p.index.isin(y.index).all():
        y = y.loc[p.index]  # the fit left some rows out
    scores = numbers(as_value(by_label(p, y.index, "p") if labelled else p, "p"))
    successes, failures, event = _outcomes(y)
    if len(scores) != len(successes):
        raise GlmkitError(
            f"y has {len(successes):,} values and p has {len(scores):,}. They must pair up."
        )
    known = ~is_missing(scores + successes + failures)
    if np.isinf(scores).any() or not known.any():
        raise GlmkitError("'p' must hold finite scores, with at least one complete pair.")
    return Tally.of(scores[known], successes[known], failures[known], event)
