"""What each variable of a model is: its kind, its levels in use and their coding."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal

import numpy as np

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError, listing, quoted, suggestion
from glmkit.base.merging import merge
from glmkit.base.types import Array
from glmkit.formulas import contrasts, limits, messy
from glmkit.formulas.contrasts import Coding
from glmkit.formulas.deparse import backticked, deparse
from glmkit.formulas.frame import Frame, Request
from glmkit.formulas.syntax import Call, Name
from glmkit.formulas.values import (
    Columns,
    Factor,
    Logical,
    Value,
    as_factor,
    is_missing,
    numbers,
    parsed_number,
)


@dataclass(frozen=True)
class Variable:
    kind: Literal["numeric", "logical", "factor", "nmatrix"]
    levels: tuple[str, ...] = ()  # or the names of a matrix's columns
    ordered: bool = False
    text: bool = False
    coding: Coding | None = None
    admits_new: bool = False  # whether new data may bring new levels, as for a random effect

    @property
    def is_categorical(self) -> bool:
        return self.kind in ("factor", "logical")


def kind_of(value: Value) -> Variable:
    if isinstance(value, Factor):
        return Variable("factor", value.levels, value.ordered, value.text)
    if isinstance(value, Logical):
        return Variable("logical", ("FALSE", "TRUE"))
    if isinstance(value, Columns) and len(value.columns) > 1:
        return Variable("nmatrix", value.names)
    return Variable("numeric")


@dataclass(frozen=True)
class Census:
    """The counts that a frame, or all the partitions' frames together, must give."""

    available: int
    rows: int
    omitted: int
    gaps: dict[str, int]
    counts: dict[str, Array]  # of each factor's levels
    examples: dict[str, Value]  # each variable, with no rows
    warnings: dict[str, int]

    @classmethod
    def of(cls, frame: Frame, warnings: list[str]) -> Census:
        counts = {k: v.counts() for k, v in frame.values.items() if isinstance(v, Factor)}
        examples = {name: value[:0] for name, value in frame.values.items()}
        sizes = len(frame.labels), len(frame), frame.omitted
        return cls(*sizes, frame.gaps, counts, examples, dict.fromkeys(warnings, 1))

    def __add__(self, other: Census) -> Census:
        sums = {k: merge(v, vars(other)[k]) for k, v in vars(self).items() if k != "examples"}
        return Census(**sums, examples=self.examples if self.rows else other.examples)


def _refuse_no_rows(census: Census, request: Request) -> None:
    if not census.available:
        raise GlmkitError("0 (non-NA) cases: the data has no rows.")
    if not census.omitted and request.subset:
        raise GlmkitError(
            f"0 (non-NA) cases: subset = {deparse(request.subset)} leaves no rows. "
            "Check the spelling and case of its values."
        )
    worst = sorted(census.gaps.items(), key=lambda pair: -pair[1])
    blame = listing(f"{name} is missing in {count:,}" for name, count in worst)
    summaries = any("mean(" in name or "sd(" in name or "median(" in name for name, _ in worst[:1])
    raise GlmkitError(
        f"0 (non-NA) cases: of {census.omitted:,} rows, {blame}. "
        + ("Add na.rm = TRUE to the summary in it." if summaries else "Mend it or leave it out.")
    )


def _where(frame: Frame | None, name: str, level: str) -> str:
    value = frame.values[name] if frame is not None else None
    if frame is None or not isinstance(value, Factor):
        return ""
    held = value.codes == value.levels.index(level)
    return f" in {frame.row(held)}" if held.any() else " in a row left out"


def _coding(name: str, variable: Variable, value: Value, given: Any, defaults: Any) -> Coding:
    levels = variable.levels
    if len(levels) < 2:
        raise GlmkitError(
            "contrasts can be applied only to factors with 2 or more levels: in the rows used, "
            f"{name} has only {quoted(levels)}. Leave it out of the formula."
        )
    if len(levels) > limits.COLUMNS:
        raise GlmkitError(
            f"{name} has {len(levels):,} levels, and a model may have {limits.COLUMNS:,} columns. "
            "If it is an identifier, leave it out; if it is a measurement, make it numeric."
        )
    if given is None and isinstance(value, Factor) and value.contrasts:
        if levels == value.levels:
            return value.contrasts(levels)
        warn(f"contrasts dropped from factor {name} due to missing levels")
    return contrasts.coding_of(defaults[variable.ordered] if given is None else given, levels, name)


def describe(
    request: Request,
    census: Census,
    codings: Mapping[str, Any],
    defaults: tuple[str, str],
    frame: Frame | None,
) -> dict[str, Variable]:
    """Settle each variable, dropping unused levels. `frame` only lends row labels to messages."""
    for warning in census.warnings:
        warn(warning)
    if not census.rows:
        _refuse_no_rows(census, request)
    terms = request.terms
    in_terms = {part.frame_names[v] for part in request.parts for term in part.terms for v in term}
    response = terms.frame_names[:1] if terms.formula.response else []
    variables = {}
    for name, value in census.examples.items():
        variable, node = kind_of(value), request.variables[name]
        if name in census.counts:
            counts, levels = census.counts[name], variable.levels
            used = tuple(level for level, count in zip(levels, counts, strict=True) if count)
            if used != levels and (variable.text or not request.keeps_empty_levels):
                variable = replace(variable, levels=used)
            unasked = isinstance(node, Name) or not isinstance(node, Call) or node.function == "I"
            if (
                variable.text
                and unasked
                and (name in in_terms or name in (*response, *request.extras))
            ):
                label = backticked(name) if isinstance(node, Name) and name == node.name else name
                messy.refuse_numbers_as_text(label, levels, counts, partial(_where, frame, name))
                for warning in messy.level_warnings(label, used):
                    warn(warning)
            elif variable.text and isinstance(node, Name) and node in request.bare:
                for warning in messy.level_warnings(backticked(name), used):
                    warn(warning)
        if variable.is_categorical and name in in_terms:
            coding = _coding(name, variable, value, codings.get(name), defaults)
            variable = replace(variable, coding=coding)
        variables[name] = variable
    _check_codings(codings, variables)
    return variables


def _check_codings(codings: Any, variables: Mapping[str, Variable]) -> None:
    """R ignores contrasts for an absent variable, with a warning, and refuses them for a number."""
    for name in codings:
        if name not in variables:
            hint = suggestion(str(name), variables)
            warn(f"variable '{name}' is absent, its contrast will be ignored.{hint}".rstrip("."))
        elif not variables[name].is_categorical:
            raise GlmkitError(f"contrasts apply only to factors: {name} is numeric. Use factor().")


def _are_levels(found: Variable, variable: Variable) -> bool:
    """Whether numbers in new data stand for a factor's levels, as those are all numbers too."""
    is_factor = variable.kind == "factor" and found.kind == "numeric"
    return is_factor and not np.isnan(list(map(parsed_number, variable.levels))).any()


FOR_NEW_LEVELS = 'Leave out those rows or, in predict(), give new_levels="NA".'


def conformed(
    value: Value, variable: Variable, name: str, frame: Frame, unseen_is_missing: bool = False
) -> Value:
    """A variable of new data, in the type and under the levels that it had in the fit."""
    value = as_factor(value) if _are_levels(kind_of(value), variable) else value
    found = kind_of(value)
    if found.kind != variable.kind and is_missing(value).all():
        blank = np.full(len(value), np.nan)
        value = (
            Columns.numbered([blank] * len(variable.levels))
            if variable.kind == "nmatrix"
            else blank
        )
        value = as_factor(blank) if variable.is_categorical else value
    elif found.kind != variable.kind or (
        found.kind == "nmatrix" and len(found.levels) != len(variable.levels)
    ):
        example = as_factor(value).used_levels()[0] if found.kind != "nmatrix" else "a matrix"
        cure = f"one of {quoted(variable.levels)}" if variable.kind == "factor" else ""
        cure = cure or ("True or False" if variable.kind == "logical" else "numbers")
        raise GlmkitError(
            f"variable '{name}' was fitted with type \"{variable.kind}\" but type "
            f'"{"character" if found.text else found.kind}" was supplied, such as {example!r} in '
            f"{frame.row(~is_missing(value))}. Give {cure}."
        )
    if not variable.is_categorical:
        return value if variable.kind == "nmatrix" else numbers(value)
    factor = as_factor(value).extending(variable.levels)
    if factor.unseen and not variable.admits_new:
        is_new = factor.codes >= len(variable.levels)
        if unseen_is_missing:
            return Factor(np.where(is_new, -1, factor.codes), variable.levels)
        new = factor.levels[-factor.unseen :]
        raise GlmkitError(
            f"factor {name} has new level{'s' if len(new) > 1 else ''} {listing(new)}: "
            f"{frame.row(is_new)} of newdata."
            f"{suggestion(new[0], variable.levels)} The fit knows {quoted(variable.levels, 12)}. "
            + FOR_NEW_LEVELS
        )
    return factor
