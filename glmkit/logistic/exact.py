"""Exact conditional logistic regression for one coefficient."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from math import lcm
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Array, Data
from glmkit.classical.conditional import Conditional
from glmkit.data.groups import crossed_codes
from glmkit.data.memory import RowsInMemory
from glmkit.data.source import Source
from glmkit.families.catalog import binomial
from glmkit.formulas.terms import as_formula
from glmkit.generics.effects.outcome_tables import event_of
from glmkit.logistic.counting import conditional_distribution
from glmkit.model.response import FamilyResponse
from glmkit.printing.options import settings
from glmkit.printing.reports import Report, estimate_lines

_FINEST_GRID = 10_000
_MOST_ENTRIES = 20_000_000


@dataclass(frozen=True, repr=False, eq=False)
class ExactLogistic(Report):
    of: str
    estimate: float
    conf_int: tuple[float, float]
    p_value: float
    median_unbiased: bool
    level: float
    formula: str
    event: str

    def to_frame(self) -> pd.DataFrame:
        values = [[self.estimate, *self.conf_int, self.p_value]]
        return pd.DataFrame(values, [self.of], ["estimate", "conf.low", "conf.high", "p.value"])

    def _text(self) -> str:
        lines = [
            "\n\tExact conditional logistic regression\n",
            f"model:  {self.formula}",
            self.event,
        ]
        lines += estimate_lines(
            f"log odds ratio for {self.of}", self.estimate, self.conf_int, self.level, self.p_value
        )
        kind = "median unbiased, since the data are as extreme as possible"
        lines.append(
            "The estimate is "
            f"{kind if self.median_unbiased else 'by conditional maximum likelihood'}."
        )
        return "\n".join(line for line in lines if line) + "\n"


def _on_grid(column: Array, name: str) -> tuple[Array, float]:
    """A column as the smallest whole numbers in proportion to it, and the size of their unit."""
    distinct, denominator = np.unique(column), 1
    for value in distinct[distinct % 1 != 0]:
        denominator = lcm(denominator, Fraction(value).limit_denominator(_FINEST_GRID).denominator)
        if denominator > _FINEST_GRID:
            break
    scaled = column * denominator
    if (
        denominator > _FINEST_GRID
        or not np.allclose(scaled, np.rint(scaled), 0, 1e-7)
        or abs(scaled).max() > 1e15
    ):
        raise GlmkitError(
            f"Exact inference needs values on a grid, and those of {name} have more than four "
            'decimals. Round it, or use glm(..., method="firth").'
        )
    whole = np.rint(scaled).astype(np.int64)
    divisor = int(np.gcd.reduce(whole)) or 1
    return whole // divisor, divisor / denominator


def _distribution(rows: RowsInMemory, of: int) -> Conditional:
    block, names = rows.block[rows.block.prior > 0], rows.info.design.names
    if rows.warnings or (block.prior % 1).any():
        raise GlmkitError(
            "Exact inference needs whole counts: use 0 and 1, or cbind(successes, failures)."
        )
    offset = np.zeros(len(block)) if block.offset is None else block.offset
    patterns = crossed_codes([*block.codes, *block.numbers, offset])
    first = np.unique(patterns, return_index=True)[1]
    if len(first) * len(names) > _MOST_ENTRIES or not len(first):
        raise GlmkitError(
            'This problem is too large for exact inference. Use glm(..., method="firth").'
        )
    successes, trials = (
        np.rint(np.bincount(patterns, v)).astype(np.int64)
        for v in (block.prior * block.y, block.prior)
    )
    columns = block[first].matrix()
    conditioned = block.layout.intercept and of > 0
    if conditioned:  # given the total of successes, a shift in a column changes nothing
        columns = np.vstack([columns[:1], columns[1:] - columns[1:].min(axis=1, keepdims=True)])
    grids = [
        _on_grid(columns[j], names[j]) for j in [*(j for j in range(len(names)) if j != of), of]
    ]
    x = np.column_stack([whole for whole, _ in grids])
    found = conditional_distribution(x, successes, trials, offset[first], conditioned)
    return replace(found, excess=found.excess * grids[-1][1])


def _position(of: Any, names: Sequence[str]) -> int:
    if of is None and len(candidates := [name for name in names if name != "(Intercept)"]) == 1:
        of = candidates[0]
    if of not in names:
        raise GlmkitError(
            f"'of' must name one coefficient, not {of!r}.{suggestion(str(of), names)} "
            f"The model has {quoted(names, 12)}."
        )
    return names.index(of)


@public
def exact_logistic(
    formula: str, data: Data | None = None, of: str | None = None, level: float = 0.95
) -> ExactLogistic:
    """Exact inference on one coefficient, conditional on the others' sufficient statistics.

    Parameters
    ----------
    formula : str
        As in `glm`, with a binary or `cbind` response. Predictors must lie on a grid, with at
        most four decimals. Ordered factors get treatment contrasts.
    data : table, optional
    of : str
        The coefficient's name. It may be left out where there is only one predictor.
    level : float

    Returns
    -------
    ExactLogistic
        In log odds: the `estimate` (conditional maximum likelihood, or median unbiased where that
        is infinite), `conf_int`, and `p_value` (twice the smaller tail).

    Examples
    --------
    >>> formula = "cbind(Cases, N - Cases) ~ Cephalexin + Age + Stay"
    >>> result = exact_logistic(formula, datasets.load("diarrhea"), of="Cephalexin")
    >>> [round(end, 2) for end in result.conf_int]
    [2.95, inf]
    """
    parsed, (tail, _) = as_formula(formula), checks.tail_areas(level)
    if parsed.response is None:
        raise GlmkitError(f"The formula {parsed} has no response. Write it before the ~.")
    source = Source.of(parsed, data, default_contrasts=(settings.contrasts[0], "contr.treatment"))
    rows = RowsInMemory(source, FamilyResponse(binomial()))
    design = rows.info.design
    column = _position(of, design.names)
    found = _distribution(rows, column)
    if len(found.excess) == 1:
        raise GlmkitError(
            "Given the other terms, the data could not have been otherwise for "
            f"{design.names[column]}, "
            'so they say nothing of it. Use glm(..., method="firth"), or band a continuous term.'
        )
    estimate = found.maximum_likelihood()
    if extreme := bool(np.isinf(estimate)):
        estimate = found.limit(-int(np.sign(estimate)), 0.5)
    ends = found.limit(-1, tail), found.limit(1, tail)
    p_value = min(1.0, 2 * found.tail(0, 1), 2 * found.tail(0, -1))
    return ExactLogistic(
        design.names[column],
        estimate,
        ends,
        p_value,
        extreme,
        level,
        repr(parsed),
        event_of(design),
    )
