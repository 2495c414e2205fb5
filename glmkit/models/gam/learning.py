"""From the s() terms and the rows that have weight to the smooths."""

from __future__ import annotations

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from glmkit.base import checks
from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.data.rows import ModelRows
from glmkit.engine.block import Block
from glmkit.formulas import messy
from glmkit.formulas.deparse import deparse, frame_name
from glmkit.formulas.evaluate import Scope
from glmkit.formulas.frame import Frame
from glmkit.formulas.syntax import Node
from glmkit.formulas.values import numbers
from glmkit.models.gam.bases import MOST_KNOTS, Curves, Surfaces, cubic, thin_plate
from glmkit.models.gam.smooths import Smooth, as_keys, as_points
from glmkit.models.gam.terms import SmoothTerm
from glmkit.rbase.arguments import numeric

_DEFAULT_K = {1: 10, 2: 30}  # by the number of variables
_MOST_K = 500
MOST_COEFFICIENTS = 3000
_MOST_DISTINCT_IN_PARTITIONS = 1_000_000


@dataclass(frozen=True, eq=False)
class _Distinct:
    """The distinct points, in order, with the number of rows at each."""

    keys: Array
    counts: Array

    def __add__(self, other: _Distinct) -> _Distinct:
        keys, places = np.unique(np.append(self.keys, other.keys), return_inverse=True)
        if len(keys) > _MOST_DISTINCT_IN_PARTITIONS:
            raise GlmkitError(
                "A smooth's basis cannot be learned exactly from partitions with over "
                f"{_MOST_DISTINCT_IN_PARTITIONS:,} distinct values. Round its variable, as in "
                "s(round(x, 3))."
            )
        return _Distinct(keys, np.bincount(places, np.append(self.counts, other.counts)))

    def mean(self, values: Array) -> Array:
        return self.counts @ values / self.counts.sum()


def _distinct(
    groups: Sequence[tuple[str, ...]], frame: Frame, block: Block
) -> dict[Any, _Distinct]:
    found = {}
    for names in groups:
        keys = as_keys([block.counted(numbers(frame.values[name])) for name in names])
        found[names] = _Distinct(*np.unique(keys, return_counts=True))
    return found


class Learning:
    """The smooths of a formula, and `notes` on any that had to be made smaller."""

    def __init__(
        self, rows: ModelRows, terms: Sequence[SmoothTerm], knots: Mapping[str, Any]
    ) -> None:
        self.variables, self.knots = rows.info.variables, knots
        self.scope = Scope(None, rows.source.outside, {})
        self.notes: list[str] = []
        for term in terms:
            self._check(term)
        self._refuse_overlap(terms)
        groups: list[tuple[str, ...]] = [
            (name,) for term in terms for name in self._numbers(term, with_by=True)
        ]
        groups += [self._names(term) for term in terms if not self._is_random(term)]
        self.distinct = rows.over_frames(partial(_distinct, list(dict.fromkeys(groups))))
        self.smooths = [
            x for j, term in enumerate(terms) for x in self._by_group(term, self._plain(term, j))
        ]

    def _names(self, term: SmoothTerm) -> tuple[str, ...]:
        return tuple(map(frame_name, term.variables))

    def _numbers(self, term: SmoothTerm, with_by: bool = False) -> list[str]:
        names = [*self._names(term), *([frame_name(term.by)] if term.by and with_by else [])]
        return [name for name in names if self.variables[name].kind in ("numeric", "logical")]

    def _is_random(self, term: SmoothTerm) -> bool:
        return term.basis_name(self.scope) == "re"

    def _check(self, term: SmoothTerm) -> None:
        basis = term.basis_name(self.scope)
        for name in [*self._names(term), *([frame_name(term.by)] if term.by else [])]:
            if self.variables[name].kind == "nmatrix":
                raise term.error(f"{name} is a matrix. Give one column.")
        for name in self._names(term) if basis != "re" else ():
            if self.variables[name].text:
                levels = self.variables[name].levels
                messy.refuse_numbers_as_text(name, levels, np.ones(len(levels)))
            if self.variables[name].is_categorical:
                raise term.error(
                    f"{name} has labels, such as {quoted(self.variables[name].levels, 3)}, and a "
                    f"curve needs numbers. Enter it as a factor, or as a random effect: s({name}, "
                    'bs = "re").'
                )
        if len(term.variables) > {"tp": 2, "re": np.inf}.get(basis, 1):
            raise term.error(
                'a curve has one variable, and a surface, with bs = "tp", has two. Give each '
                "its own s()."
            )

    def _refuse_overlap(self, terms: Sequence[SmoothTerm]) -> None:
        def parts(term: SmoothTerm) -> set[tuple[Node, Node | None]]:
            """Curves for all the levels of a factor add up to a common one."""
            by = self.variables[frame_name(term.by)] if term.by else None
            covers_all = by is None or (by.kind == "factor" and not by.ordered)
            return {(x, None if covers_all else term.by) for x in term.variables}

        splines = [term for term in terms if not self._is_random(term)]
        for first, second in itertools.combinations(splines, 2):
            if parts(first) & parts(second):
                raise GlmkitError(
                    f"{deparse(first.node)} and {deparse(second.node)} overlap, so the data "
                    "cannot tell them apart. Keep the larger one or, for differences from a "
                    "common curve, use by = ordered(g)."
                )

    def _dimension(self, term: SmoothTerm, basis: str, available: int) -> int:
        least = 4 if basis == "cc" else len(term.variables) + 2
        given = [k for k in term.setting("k", self.scope) if k != -1]
        k = checks.whole("k", given[0]) if given else _DEFAULT_K[len(term.variables)]
        if k < least:
            warn("basis dimension, k, increased to minimum possible")
        if available < least or (given and k > min(available, _MOST_K)):
            cure = (
                f"Give k = {min(available, _MOST_K)} or less."
                if available >= least
                else "Enter it without s()."
            )
            raise term.error(
                "A term has fewer unique covariate combinations than specified maximum degrees of "
                f"freedom: there are {available:,}, and k is {max(k, least)}. {cure}"
            )
        if k > available:
            self.notes.append(
                f"{term.label} has only {available} distinct values, so its k is {available}, "
                f"not {k}."
            )
        return min(max(k, least), available)

    def _given_knots(self, term: SmoothTerm) -> Array | None:
        given = [
            numeric(self.knots[name], "knots") for name in self._names(term) if name in self.knots
        ]
        if given and (
            len(given) != len(term.variables)
            or len({*map(len, given)}) > 1
            or not np.isfinite(np.array(given)).all()
        ):
            raise term.error("'knots' needs finite numbers, equally many for each variable.")
        return np.unique(as_keys(given)) if given else None

    def _spline(self, term: SmoothTerm, name: str) -> tuple[Curves | Surfaces, Array]:
        seen = self.distinct[self._names(term)]
        given = self._given_knots(term)
        if name == "tp":
            keys = seen.keys if given is None else given
            evenly = np.linspace(0, len(keys) - 1, min(len(keys), MOST_KNOTS))
            keys = keys[evenly.round().astype(int)]
            k = self._dimension(term, name, len(keys))
            return thin_plate(as_points(keys), seen.mean(as_points(seen.keys)), k)
        keys = seen.keys
        if name == "cc" and given is not None and len(given) == 2:
            keys, given = np.union1d(keys, given), None
        k = self._dimension(term, name, len(keys) if given is None else _MOST_K)
        if given is not None and len(given) != k:
            raise term.error(
                f"number of supplied knots != k: give {k} distinct knots, or k = {len(given)}."
            )
        knots = np.quantile(keys, np.linspace(0, 1, k)) if given is None else given
        return cubic(knots, is_cyclic=name == "cc")

    def _is_centred(self, term: SmoothTerm) -> bool:
        """A curve that is multiplied by a number keeps its level, unless that is a constant."""
        by = self.distinct.get((frame_name(term.by),)) if term.by else None
        return by is None or len(by.keys) == 1

    def _scaled_and_centred(self, term: SmoothTerm, name: str) -> dict[str, Any]:
        """As in mgcv, whose smoothing parameters depend on each of these steps."""
        basis, penalty = self._spline(term, name)
        seen = self.distinct[self._names(term)]
        points = as_points(seen.keys)
        x = basis(points)
        rank = len(penalty) - (1 if name == "cc" else points.shape[1] + 1)
        change = np.diag(seen.mean(x**2) ** -0.5) if name == "tp" else np.eye(len(penalty))
        x, penalty = x @ change, change @ penalty @ change
        penalty *= np.linalg.norm(x, np.inf) ** 2 / np.linalg.norm(penalty, 1)
        if self._is_centred(term):
            summing_to_zero = np.linalg.qr(seen.mean(x)[:, None], mode="complete")[0][:, 1:]
            change = change @ summing_to_zero
            penalty = summing_to_zero.T @ penalty @ summing_to_zero
        strengths, axes = np.linalg.eigh(penalty)
        strengths = np.where(np.arange(len(strengths))[::-1] < rank, np.abs(strengths), 0)
        ranges = tuple(zip(points.min(axis=0).tolist(), points.max(axis=0).tolist(), strict=True))
        return {
            "basis": basis.combined(change),
            "strengths": strengths,
            "axes": axes,
            "ranges": ranges,
            "knots_are_data": name == "tp" and self._given_knots(term) is None,
        }

    def _random_effect(self, term: SmoothTerm) -> dict[str, Any]:
        levels = tuple(self.variables[name].levels for name in self._names(term))
        sizes = (np.abs(self.distinct[name,].keys).max() for name in self._numbers(term))
        count = math.prod(len(own) or 1 for own in levels)
        if count > MOST_COEFFICIENTS:
            raise term.error(
                f"it has {count:,} effects, and the most is {MOST_COEFFICIENTS:,}. Use glmer()."
            )
        return {
            "basis": None,
            "levels": levels,
            "strengths": np.full(count, math.prod(sizes) ** 2 or 1, dtype=float),
        }

    def _plain(self, term: SmoothTerm, number: int) -> Smooth:
        name = term.basis_name(self.scope)
        learned = (
            self._random_effect(term) if name == "re" else self._scaled_and_centred(term, name)
        )
        if any(term.setting("fx", self.scope)):
            learned["strengths"] = np.zeros_like(learned["strengths"])
        sp = next(
            (checks.number("sp", x) for x in term.setting("sp", self.scope) if not x < 0), None
        )
        return Smooth(label=term.label, term=number, variables=self._names(term), sp=sp, **learned)

    def _by_group(self, term: SmoothTerm, smooth: Smooth) -> list[Smooth]:
        if term.by is None:
            return [smooth]
        name = frame_name(term.by)
        by = self.variables[name]
        smooth = replace(smooth, label=f"{smooth.label}:{deparse(term.by)}", by=name)
        if by.kind != "factor":
            return [smooth]
        return [
            replace(smooth, label=smooth.label + level, by_level=level)
            for level in by.levels[by.ordered :]
        ]
