"""A family's response, as the engine takes it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from glmkit.base.calls import warn
from glmkit.base.errors import GlmkitError, quoted
from glmkit.base.types import Array
from glmkit.data.design_info import Response, numeric_extra, refuse_values
from glmkit.families.distributions import not_whole
from glmkit.families.family import Family
from glmkit.formulas.frame import Frame
from glmkit.formulas.values import Columns, Factor, Logical, Value, numbers
from glmkit.formulas.variables import Variable

NON_INTEGER = "non-integer x = "
MOST_WARNINGS = 50
_WHOLE_SUCCESSES = 1e-3  # R's tolerance


def _from_factor(
    frame: Frame, name: str, value: Factor, variable: Variable, family: Family, warnings: list[str]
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
    if len(levels) > 2:
        warnings.append(
            f"{name} has {len(levels)} levels, so this models {levels[0]!r} against all the rest. "
            f'If that is meant, write {name} != "{levels[0]}". To keep the levels apart, use '
            "multinom() or polr()."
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
        refuse_values(frame, column < 0, label, column, "negative counts not allowed", cure)
    if family.fixed_dispersion and any(not_whole(c, _WHOLE_SUCCESSES).any() for c in value.columns):
        warnings.append("non-integer counts in a binomial glm!")
    trials = value.columns[0] + value.columns[1]
    return np.where(trials > 0, value.columns[0] / trials, 0), trials


def _check_range(frame: Frame, name: str, y: Array, family: Family) -> None:
    if family.models_proportion:
        cure = (
            "Code the outcome as 0 and 1, or write factor(y) for two other codes; "
            "for counts write cbind(successes, failures)."
        )
        refuse_values(frame, (y < 0) | (y > 1), name, y, "y values must be 0 <= y <= 1", cure)
    elif family.variance.means[0] == 0:
        title = family.title or family.family
        sign, faulty = ("non-positive", y <= 0) if family.positive else ("negative", y < 0)
        cure = "Mend the value if it is a slip. If it is real, choose a family that admits it."
        refuse_values(
            frame, faulty, name, y, f"{sign} values not allowed for the '{title}' family", cure
        )


def _fraction_warnings(value: Value, y: Array, weights: Array | None, family: Family) -> list[str]:
    is_whole = isinstance(value, Factor | Logical) or getattr(value, "dtype", None) == np.int64
    if not family.fixed_dispersion or (is_whole and weights is None):
        return []
    if not family.models_proportion:
        return [f"{NON_INTEGER}{x:f}" for x in np.unique(y[not_whole(y)])[:MOST_WARNINGS]]
    if not_whole(y if weights is None else y * weights, _WHOLE_SUCCESSES).any():
        return ["non-integer #successes in a binomial glm!"]
    return []


@dataclass(frozen=True)
class FamilyResponse:
    """Reads a response, and checks it against a family."""

    family: Family

    @property
    def fixed_rows(self) -> int:
        return self.family.link_function.rows

    def __call__(
        self, frame: Frame, name: str, variable: Variable, weights: Array | None
    ) -> Response:
        family, value = self.family, frame.values[name]
        warnings: list[str] = []
        if isinstance(value, Columns) and len(value.columns) > 1:
            y, trials = _from_counts(frame, name, value, family, warnings)
            weights = trials if weights is None else weights * trials
            return Response(y, weights, trials, self._start(frame), warnings)
        if isinstance(value, Factor):
            y = _from_factor(frame, name, value, variable, family, warnings)
        else:
            y = numbers(value)
        if family.models_proportion and weights is not None:
            y = np.where(weights > 0, y, 0)
        _check_range(frame, name, y, family)
        warnings += _fraction_warnings(value, y, weights, family)
        return Response(y, weights, None, self._start(frame), warnings)

    def _start(self, frame: Frame) -> Array | None:
        eta = numeric_extra(frame.values, "(etastart)")
        mu = numeric_extra(frame.values, "(mustart)")
        return self.family.link_function.predictor(mu) if eta is None and mu is not None else eta


def warn_of_response(warnings: Sequence[str]) -> None:
    """Give R's warnings, with those of fractional counts as one."""
    fractions = [warning for warning in warnings if warning.startswith(NON_INTEGER)]
    for warning in warnings:
        if warning not in fractions:
            warn(warning)
    if fractions:
        cure = "Model the counts with an offset for the exposure, or use family=quasipoisson."
        warn(f"{'; '.join(fractions[:MOST_WARNINGS])}. {cure}")
