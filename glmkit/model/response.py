"""The response, weights and offset as the engine takes them, checked against the family."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.families.distributions import not_whole
from glmkit.families.family import Family
from glmkit.formulas.frame import Frame
from glmkit.formulas.terms import Terms
from glmkit.formulas.values import Columns, Factor, Value, numbers
from glmkit.formulas.variables import Variable
from glmkit.printing.numbers import as_character

NON_INTEGER = "non-integer x = "


def _refuse(frame: Frame, faulty: Array, name: str, values: Array, fault: str, cure: str) -> None:
    if faulty.any():
        value = as_character(values[faulty][0])
        raise GlmkitError(f"{fault}: {name} is {value} in {frame.row(faulty)}. {cure}")


def numeric_extra(values: Mapping[str, Value], name: str) -> Array | None:
    """The weights, the offset or a start, if given."""
    if name not in values:
        return None
    try:
        return numbers(values[name])
    except GlmkitError as error:
        raise GlmkitError(f"'{name.strip('()')}' must be a numeric vector; {error}") from None


def total_offset(terms: Terms, values: Mapping[str, Value]) -> Array | None:
    names = [*(terms.frame_names[v] for v in terms.offsets), "(offset)"]
    parts = [part for name in names if (part := numeric_extra(values, name)) is not None]
    return sum(parts[1:], parts[0]) if parts else None


def prior_weights(frame: Frame, label: str) -> Array | None:
    weights = numeric_extra(frame.values, "(weights)")
    if weights is not None:
        cure = "Weights must be zero or more."
        _refuse(frame, weights < 0, label, weights, "negative weights not allowed", cure)
    return weights


def _from_factor(
    frame: Frame, name: str, value: Factor, variable: Variable, family: Family
) -> Array:
    levels = variable.levels
    if not family.models_proportion:
        raise GlmkitError(
            f"The response {name} holds labels, such as {quoted(levels, 3)}, and the "
            f"{family.family} family needs numbers. For two outcomes use family=binomial."
        )
    if variable.text and len(levels) != 2:
        counts = value.with_levels(levels).counts()
        rarest = levels[int(np.argmin(np.where(counts > 0, counts, np.inf)))]
        rows = value.codes == value.levels.index(rarest)
        where = f" {rarest!r} is in {frame.row(rows)}." if rows.any() else ""
        raise GlmkitError(
            f"y values must be 0 <= y <= 1, or text with two values: {name} has {len(levels)}, "
            f"{quoted(levels)}.{where} Mend the values, or name the event, as in "
            f'{name} == "{levels[-1]}".'
        )
    return (value.codes != value.levels.index(levels[0])).astype(float)


def _from_counts(
    frame: Frame, name: str, value: Columns, family: Family, warnings: list[str]
) -> tuple[Array, Array]:
    if not family.models_proportion or len(value.columns) != 2:
        raise GlmkitError(
            f"The response {name} has {len(value.columns)} columns. Only the binomial families "
            "take more than one: cbind(successes, failures)."
        )
    cure = "The second column counts failures, not trials, so neither can be below zero."
    for which, column in zip(("first", "second"), value.columns, strict=True):
        label = f"the {which} column of {name}"
        _refuse(frame, column < 0, label, column, "negative counts not allowed", cure)
    if family.fixed_dispersion and any(not_whole(c, 1e-3).any() for c in value.columns):
        warnings.append("non-integer counts in a binomial glm!")
    trials = value.columns[0] + value.columns[1]
    return np.where(trials > 0, value.columns[0] / trials, 0), trials


def _check_range(frame: Frame, name: str, y: Array, family: Family) -> None:
    if family.models_proportion:
        cure = (
            "Code the outcome as 0 and 1, or write factor(y) for two other codes; "
            "for counts write cbind(successes, failures)."
        )
        _refuse(frame, (y < 0) | (y > 1), name, y, "y values must be 0 <= y <= 1", cure)
    elif family.variance.means[0] == 0:
        title = "Poisson" if family.family == "poisson" else family.family
        sign, faulty = ("non-positive", y <= 0) if family.positive else ("negative", y < 0)
        cure = "Mend the value, leave the row out with subset=, or choose another family."
        _refuse(frame, faulty, name, y, f"{sign} values not allowed for the '{title}' family", cure)


def response(
    frame: Frame, name: str, variable: Variable, weights: Array | None, family: Family
) -> tuple[Array, Array | None, Array | None, list[str]]:
    """The response, the prior weights, the trials if they were counted, and R's warnings."""
    value, warnings = frame.values[name], list[str]()
    if isinstance(value, Columns) and len(value.columns) > 1:
        y, trials = _from_counts(frame, name, value, family, warnings)
        return y, trials if weights is None else weights * trials, trials, warnings
    y = (
        _from_factor(frame, name, value, variable, family)
        if isinstance(value, Factor)
        else numbers(value)
    )
    if family.models_proportion and weights is not None:
        y = np.where(weights > 0, y, 0)
    _check_range(frame, name, y, family)
    if family.fixed_dispersion and (
        weights is not None
        or getattr(value, "dtype", "") == np.float64
        or isinstance(value, Columns)
    ):
        if not family.models_proportion:
            warnings += [f"{NON_INTEGER}{x:f}" for x in np.unique(y[not_whole(y)])[:50]]
        elif not_whole(y if weights is None else y * weights, 1e-3).any():
            warnings.append("non-integer #successes in a binomial glm!")
    return y, weights, None, warnings


def starting_predictor(frame: Frame, family: Family) -> Array | None:
    eta, mu = (numeric_extra(frame.values, name) for name in ("(etastart)", "(mustart)"))
    return family.link_function.predictor(mu) if eta is None and mu is not None else eta
