"""The functions that make factors, in a formula and between model calls."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from glmkit.base.errors import GlmkitError, listing, quoted, suggestion
from glmkit.base.merging import Span
from glmkit.base.types import Array
from glmkit.formulas import limits, values
from glmkit.formulas.collation import collated
from glmkit.formulas.learning import Learner
from glmkit.formulas.values import Factor, Logical, Value, flag, labelled, numbers, scalar


def _learned_levels(learn: Learner, x: Value, keep_unused: bool = False) -> Factor:
    """A factor whose levels are those that occur anywhere in the fit's data."""
    local = values.as_factor(x)
    if isinstance(x, Factor) and not x.text and keep_unused:
        return x
    present = learn("levels", lambda: dict.fromkeys(local.used_levels(), 1))
    if isinstance(x, Factor) and not x.text:
        order = [level for level in x.levels if level in present]
        order += [level for level in present if level not in set(x.levels)]
    elif isinstance(x, Factor | Logical):
        order = collated(present)
    elif tuple(present) == local.levels:  # as on one table, and these are in order already
        order = list(local.levels)
    else:
        order = values.in_numerical_order(present)
    known = learn.state.setdefault((learn.key, "order"), order)
    return replace(local.extending(known), text=False, contrasts=None)


def _relabelled(factor: Factor, labels: Value) -> Factor:
    names = values.labels(labels)
    count = len(factor.levels) - factor.unseen
    if len(names) == 1 and count > 1:
        names = [f"{names[0]}{place + 1}" for place in range(count)]
    if len(names) != count:
        raise GlmkitError(
            f"invalid 'labels'; length {len(names)} should be 1 or {count}, "
            f"one for each of {quoted(factor.levels)}."
        )
    factor.ranks()  # an unseen value has no label
    return labelled(factor.codes, names, ordered=factor.ordered)


def factor(
    learn: Learner,
    x: Value,
    levels: Value | None = None,
    labels: Value | None = None,
    *,
    ordered: Value | None = None,
) -> Factor:
    if levels is None:
        made = _learned_levels(learn, x)
    else:
        wanted = values.labels(levels[~values.is_missing(levels)])
        if len(set(wanted)) < len(wanted):
            raise GlmkitError(f"a factor level is duplicated among {quoted(wanted)}.")
        made = Factor(values.as_factor(x).with_levels(wanted).codes, tuple(wanted))
    made = replace(made, ordered=flag(ordered, "ordered", isinstance(x, Factor) and x.ordered))
    return made if labels is None else _relabelled(made, labels)


def ordered(
    learn: Learner, x: Value, levels: Value | None = None, labels: Value | None = None
) -> Factor:
    return replace(factor(learn, x, levels, labels), ordered=True)


def _as_factor(learn: Learner, x: Value) -> Factor:
    return _learned_levels(learn, x, keep_unused=True)


def relevel(learn: Learner, x: Value, ref: Value) -> Factor:
    if not isinstance(x, Factor) or x.ordered:
        raise GlmkitError(
            "'relevel' only for unordered factors. Wrap the variable in factor(x, ordered = FALSE)."
        )
    x = _as_factor(learn, x)
    if len(ref) != 1:
        raise GlmkitError("'ref' must be of length one.")
    if isinstance(ref, Factor):
        (first,) = values.labels(ref)
    elif 1 <= (place := int(scalar(ref, "ref"))) <= len(x.levels):
        first = x.levels[place - 1]
    else:
        raise GlmkitError(f"ref = {place} must be in 1:{len(x.levels)}. Quote a level's name.")
    if first not in x.levels:
        raise GlmkitError(
            f"{first!r} must be an existing level: one of {quoted(x.levels)}."
            + suggestion(first, x.levels)
        )
    others = [level for level in x.levels if level != first]
    return replace(x.with_levels([first, *others]), unseen=x.unseen, contrasts=None)


def _interaction(
    learn: Learner, x: Value, *others: Value, sep: Value | None = None, drop: Value | None = None
) -> Factor:
    """Unused combinations leave the model frame anyway, so `drop` changes no fit."""
    parts = [_as_factor(learn.part(j), v) for j, v in enumerate((x, *others))]
    if math.prod(len(part.levels) for part in parts) > limits.CELLS:
        raise GlmkitError(f"the interaction has more than {limits.CELLS:,} combinations.")
    cell, stride = np.zeros(1), 1
    for part in parts:
        cell = cell + stride * (part.ranks() - 1)
        stride = stride * len(part.levels)
    glue = "." if sep is None else values.labels(sep)[0]
    names = [glue.join(combo[::-1]) for combo in product(*(p.levels for p in parts[::-1]))]
    made = labelled(np.nan_to_num(cell, nan=-1).astype(np.intp), names)
    return _learned_levels(learn, made) if flag(drop, "drop", False) else made


def _even_breaks(learn: Learner, x: Array, count: float) -> Array:
    if not 2 <= count <= limits.COLUMNS:
        raise GlmkitError(f"invalid number of intervals: {count:g}. Give 2 or more, or the breaks.")
    low, high = learn("range", lambda: Span.of(x[~np.isnan(x)])).ends
    if not np.isfinite(high - low):
        raise GlmkitError("the values to cut have no finite range. Give the breaks.")
    margin = ((high - low) or abs(low) or 1) / 1000
    if low == high:
        return np.linspace(low - margin, high + margin, int(count) + 1)
    breaks = np.linspace(low, high, int(count) + 1)
    breaks[[0, -1]] += (-margin, margin)
    return breaks


def _interval_labels(breaks: Array, right: bool, closed: bool, digits: int) -> list[str]:
    infinity = " Inf" if np.isneginf(breaks[0]) else "Inf"  # R pads it to the width of -Inf
    for precision in range(digits, max(12, digits) + 1):
        ends = [f"{end + 0.0:.{precision}g}".replace("-inf", "-Inf") for end in breaks]
        ends = [infinity if end == "inf" else end for end in ends]
        if len(set(ends)) == len(ends):
            break
    else:
        return [f"Range_{place}" for place in range(1, len(breaks))]
    pairs = zip(ends, ends[1:], strict=False)
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairs]
    if closed and right:
        names[0] = "[" + names[0][1:]
    elif closed:
        names[-1] = names[-1][:-1] + "]"
    return names


def cut(
    learn: Learner,
    x: Value,
    breaks: Value,
    labels: Value | None = None,
    include_lowest: Value | None = None,
    right: Value | None = None,
    dig_lab: Value | None = None,
    ordered_result: Value | None = None,
) -> Value:
    data, edges = numbers(x), np.sort(numbers(breaks))
    edges = _even_breaks(learn, data, edges[0]) if len(edges) == 1 else edges
    if len(edges) < 2 or not (np.diff(edges) > 0).all():
        raise GlmkitError(f"'breaks' are not unique: {listing(edges, 12)}. Remove the repeats.")
    on_right = flag(right, "right", True)
    closed = flag(include_lowest, "include.lowest", False)
    codes = np.searchsorted(edges, data, "left" if on_right else "right") - 1
    if closed:
        codes[data == edges[0 if on_right else -1]] = 0 if on_right else len(edges) - 2
    codes[codes == len(edges) - 1] = -1
    if isinstance(labels, Logical) and len(labels) == 1 and not labels.values[0]:
        return np.where(codes < 0, np.nan, codes + 1)
    digits = 3 if dig_lab is None else int(np.clip(scalar(dig_lab, "dig.lab"), 1, 22))
    names = values.labels(labels) if labels is not None else None
    if names is not None and len(names) != len(edges) - 1:
        raise GlmkitError(
            f"number of intervals and length of 'labels' differ: {len(edges) - 1} and {len(names)}."
        )
    names = names or _interval_labels(edges, on_right, closed, digits)
    return labelled(codes, names, ordered=flag(ordered_result, "ordered_result", False))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "factor": factor,
    "ordered": ordered,
    "as.factor": _as_factor,
    "relevel": relevel,
    "interaction": _interaction,
    "cut": cut,
}
