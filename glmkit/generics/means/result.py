"""A set of means or contrasts, with the choices of how it is to be shown."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import method_of
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.base.types import Array
from glmkit.families.links import Link
from glmkit.generics.broom import tidy
from glmkit.generics.comparison.intervals import confint
from glmkit.generics.means.adjustment import Adjustment, adjustment_note, method_named
from glmkit.generics.means.layout import grouped_text, groups_of
from glmkit.generics.summary import summary
from glmkit.generics.wald.delta import Estimates, delta_method, of_combinations
from glmkit.model.capabilities import AVERAGED, Predicts
from glmkit.model.freedom import Freedom
from glmkit.printing.arrays import RList
from glmkit.printing.numbers import format_number
from glmkit.printing.reports import Report, TableReport
from glmkit.rbase.frames import numbered

_BROOM_NAMES = {"emmean": "estimate", "SE": "std.error"}
_BROOM_NAMES |= dict.fromkeys(("t.ratio", "z.ratio"), "statistic")
_BROOM_NAMES |= dict.fromkeys(("lower.CL", "asymp.LCL"), "conf.low")
_BROOM_NAMES |= dict.fromkeys(("upper.CL", "asymp.UCL"), "conf.high")
_ROUNDING = 1e-13
SHOWING = ("type", "infer", "level", "adjust", "null", "by", "side")
_SIDES = {"<": -1, "-": -1, "left": -1, ">": 1, "+": 1, "right": 1}
_SIDES |= dict.fromkeys(("=", "!=", "two-sided", "both"), 0)
_TWO_SIDED_ONLY = ("tukey", "dunnett", "scheffe")


@dataclass(frozen=True)
class Scale:
    """The scale of some estimates, where it is not that of the response."""

    link: Link
    title: str  # as in "the log odds ratio scale"
    response: str  # the heading of the estimates once they are back-transformed
    refusal: str = ""  # why they cannot be, if they cannot


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Means(TableReport):
    """Functions of a model's coefficients, with a row of `_labels` for each.

    Contrasts keep the values and gradients of their means, with sparse `_multipliers`. So many
    pairs take little room, and a mean that a contrast does not use cannot spoil it.
    """

    _model: Predicts
    _labels: pd.DataFrame
    _values: Array
    _gradients: Array
    _covariance: Array | None
    _freedom: Freedom
    _name: str
    _scale: Scale | None
    _multipliers: Any = None  # contrasts by means
    _notes: tuple[str, ...] = ()
    _by: tuple[str, ...] = ()
    _pairs_by: tuple[str, ...] | None = None  # the groups within which these are all the pairs
    _differences: tuple[str, ...] = ()  # the columns of labels that name contrasts
    _type: str = "link"
    _infer: tuple[bool, bool] = (True, False)  # intervals, and tests
    _level: float = 0.95
    _adjust: str = "none"
    _null: float = 0.0
    _side: int = 0
    _caveats: tuple[str, ...] = ()  # which plots show, and R's print does not
    _covariance_notes: tuple[str, ...] = ()  # of a model from robcov()

    @property
    def notes(self) -> list[str]:
        return list(self._caveats)

    @property
    def _closing_notes(self) -> tuple[str, ...]:  # type: ignore[override]
        return self._covariance_notes

    def showing(self, **choices: Any) -> Means:
        """With some of `SHOWING` chosen anew."""
        changes: dict[str, Any] = {}
        if choices.get("type") is not None:
            changes["_type"] = checks.choice("type", choices["type"], ("link", "response", "lp"))
        if changes.get("_type") == "response" and self._scale and self._scale.refusal:
            raise GlmkitError(self._scale.refusal)
        if choices.get("infer") is not None:
            changes["_infer"] = tuple(map(bool, np.broadcast_to(choices["infer"], 2)))
        if choices.get("level") is not None:
            changes["_level"] = checks.number("level", choices["level"], 0, 1)
        if choices.get("adjust") is not None:
            changes["_adjust"] = method_named(choices["adjust"])
        if choices.get("null") is not None:
            changes["_null"] = checks.number("null", choices["null"])
        if (side := choices.get("side")) is not None:
            is_number = side in (-1, 0, 1)
            changes["_side"] = (
                side if is_number else _SIDES[checks.choice("side", side, list(_SIDES))]
            )
        if "by" in choices:
            changes["_by"] = self.variables(choices["by"], "by")
        return replace(self, **changes)

    def variables(self, given: Any, argument: str) -> tuple[str, ...]:
        names = checks.one_or_more(given)
        return tuple(checks.choice(argument, name, list(self._labels)) for name in names)

    def combined(self, multipliers: Any, labels: pd.DataFrame) -> Means:
        if self._multipliers is not None:
            multipliers = multipliers @ self._multipliers
        return replace(self, _multipliers=multipliers, _labels=labels)

    def written_out(self) -> Means:
        """With a value and a gradient of its own for each row."""
        if self._multipliers is None:
            return self
        values, gradients = self._multipliers @ self._values, self._multipliers @ self._gradients
        return replace(self, _values=values, _gradients=gradients, _multipliers=None)

    def with_heading(self, old: str, new: str) -> Means:
        labels = self._labels.rename(columns={old: new})
        return replace(self, _labels=labels, _differences=(*self._differences, new))

    @cached_property
    def _estimates(self) -> Estimates:
        if self._multipliers is None:
            return delta_method(
                self._model, self._values, self._gradients, None, False, self._covariance
            )
        return of_combinations(
            self._model, self._multipliers, self._values, self._gradients, self._covariance
        )

    @cached_property
    def _df(self) -> Array:
        if not self._freedom.varies:
            return np.full(len(self._labels), self._freedom.usual)
        return self._freedom.of_each(self.written_out()._gradients)

    def resolved(self) -> Estimates:
        """NaN where the data do not fix a value, and infinite where an estimate in it is."""
        return self._estimates

    @property
    def back(self) -> Scale | None:
        """The scale from which the estimates are to be back-transformed, if they are."""
        return self._scale if self._type == "response" else None

    @property
    def heading(self) -> str:
        return self.back.response if self.back else self._name

    def _families(self, errors: Array) -> list[tuple[Array, Adjustment]]:
        is_one_set = self._pairs_by is not None and set(self._pairs_by) == set(self._by)
        method = "sidak" if self._adjust == "tukey" and not is_one_set else self._adjust
        method = "sidak" if self._side and method in _TWO_SIDED_ONLY else method
        families = []
        for rows in groups_of(self._labels, self._by):
            known = rows[np.isfinite(errors[rows])]
            rank = self._rank_of(known) if method == "scheffe" else 0
            families.append(
                (rows, Adjustment(method, len(known), self._df[rows], self._side, rank))
            )
        return families

    def _rank_of(self, rows: Array) -> int:
        gradients = self.written_out()._gradients[rows]
        sizes = np.abs(gradients).max(axis=0, initial=0)
        used = sizes > _ROUNDING * np.abs(self._gradients).max(axis=0)
        scaled = gradients[:, used] / sizes[used]
        return int(np.linalg.matrix_rank(scaled, _ROUNDING**0.5)) if scaled.size else 0

    def _shown(self, eta: Array) -> Array:
        if not self.back:
            return eta
        link = self.back.link.exact()
        return np.where(np.isinf(eta), np.round(link.mean(eta), 9), link.mean(eta))

    def _inferences(self, values: Array, errors: Array) -> dict[str, Any]:
        t = (values - self._null) / errors
        margins = errors.copy()
        p = errors.copy()
        for rows, adjustment in self._families(errors):
            margins[rows] *= adjustment.multiple(self._level) if self._infer[0] else 0
            p[rows] = adjustment.p_values(t[rows]) if self._infer[1] else 0
        is_z, columns = np.isinf(self._freedom.usual), dict[str, Any]()
        if self._infer[0]:
            ends = np.array([values - margins, values + margins])
            if self._side:  # the end on the side of the alternative is open
                ends[int(self._side > 0)] = self._side * np.inf + 0 * margins
            if self.back:
                ends = self.back.link.on_branch(ends, values, self.back.link.domain)
            names = ("asymp.LCL", "asymp.UCL") if is_z else ("lower.CL", "upper.CL")
            columns |= dict(zip(names, np.sort(self._shown(ends), axis=0), strict=True))
        if self._infer[1]:
            null = float(self._shown(np.array([self._null]))[0])
            columns |= {"null": null} if null else {}
            columns |= {"z.ratio" if is_z else "t.ratio": t, "p.value": p}
        return columns

    def to_frame(self) -> pd.DataFrame:
        with np.errstate(all="ignore"):
            values, errors = self.resolved()
            slopes = np.abs(self.back.link.slope(values)) if self.back else 1
            columns = {self.heading: self._shown(values), "SE": slopes * errors}
            columns |= {"df": np.where(np.isnan(errors), np.nan, self._df)} | self._inferences(
                values, errors
            )
        labels = self._labels[[*(k for k in self._labels if k not in self._by), *self._by]]
        if self.back:
            own = [name for name in labels if name in self._differences]
            labels = labels.assign(**{name: labels[name].str.replace(" - ", " / ") for name in own})
        table = pd.concat([labels, pd.DataFrame(columns)], axis=1)
        return table.iloc[np.concatenate(groups_of(labels, self._by))].set_axis(
            numbered(len(table))
        )

    def footnotes(self) -> Iterator[str]:
        families = [adjustment for _, adjustment in self._families(self.resolved().errors)]
        yield from self._notes
        if self._model.conventions.means_note and not self._differences:
            yield self._model.conventions.means_note
        if self._freedom.method:
            yield f"Degrees-of-freedom method: {self._freedom.method}"
        if self._scale and not self.back:
            yield f"Results are given on the {self._scale.title} (not the response) scale."
        if self._infer[0]:
            yield f"Confidence level used: {format_number(self._level)}"
            yield from adjustment_note(families, of_intervals=True)
            if self.back:
                yield f"Intervals are back-transformed from the {self.back.title} scale"
        if self._infer[1]:
            yield from adjustment_note(families, of_intervals=False)
            if self._side:
                yield f"P values are {'left' if self._side < 0 else 'right'}-tailed"
            if self.back:
                yield f"Tests are performed on the {self.back.title} scale"
        if self._model.groups_meant == AVERAGED:
            yield self._model.groups_note

    def _text(self) -> str:
        table = grouped_text(self.to_frame(), self._by, self.heading, self._labels.shape[1])
        return "\n".join([table, "", *self.footnotes()]).rstrip("\n")


class MeansList(Report):
    """Means and their contrasts, as the fields `emmeans` (or `emtrends`) and `contrasts`."""

    def __init__(self, **parts: Means) -> None:
        vars(self).update(parts)

    def __getitem__(self, key: str | int) -> Means:
        """By name, or by position from 0."""
        names = list(vars(self))
        return vars(self)[checks.choice("name", key, names) if isinstance(key, str) else names[key]]

    @property
    def _first(self) -> Means:
        return next(iter(vars(self).values()))

    def to_frame(self) -> pd.DataFrame:
        return pd.concat([part.to_frame() for part in vars(self).values()], ignore_index=True)

    def _text(self) -> str:
        return repr(RList(vars(self)))


@method_of(summary, Means, MeansList)
@passes_on(SHOWING)
def _summary(model: Means | MeansList, **choices: Any) -> Means | MeansList:
    if isinstance(model, MeansList):
        return MeansList(**{name: part.showing(**choices) for name, part in vars(model).items()})
    return model.showing(**choices)


@method_of(confint, Means, MeansList)
@passes_on(SHOWING)
def _intervals(model: Means | MeansList, **choices: Any) -> Means | MeansList:
    return _summary(model, **choices | {"infer": (True, False)})


@method_of(tidy, Means)
def _tidy(model: Means, conf_int: bool = False, conf_level: float | None = None) -> pd.DataFrame:
    table = model.showing(infer=(conf_int, True), level=conf_level).to_frame()
    return table.rename(columns=_BROOM_NAMES)
