"""A test's result, which prints as R's htest does, and the conventions that the tests share."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base import checks
from glmkit.base.caller import Caller
from glmkit.base.calls import method_of
from glmkit.generics.broom import tidy
from glmkit.printing import grid
from glmkit.printing.arrays import Vector
from glmkit.printing.numbers import as_character, format_number, format_numbers
from glmkit.printing.options import settings
from glmkit.printing.reports import Report, p_value_text

AS_LIKELY = 1 + 1e-7  # outcomes within this factor of the one seen tie with it
_CLAIMS = {"two.sided": "not equal to", "less": "less than", "greater": "greater than"}
_LONGEST_LIST = 40


def data_name(value: Any, parameter: str) -> str:
    """What the data: line calls an argument."""
    if isinstance(value, Real):
        return as_character(float(value))
    if variable := Caller().name_in_call(value):
        return variable
    if isinstance(value, pd.Series) and value.name is not None:
        return str(value.name)
    if isinstance(value, range) and value.step == 1 and value:
        return f"{value[0]}:{value[-1]}"
    is_short_list = isinstance(value, list | tuple) and len(value) <= _LONGEST_LIST
    if is_short_list and all(isinstance(item, Real) for item in value):
        return f"c({', '.join(map(as_character, value))})"
    return parameter


@dataclass(frozen=True)
class Sides:
    """The alternative hypothesis and the confidence level."""

    alternative: str
    level: float

    @classmethod
    def of(cls, alternative: Any, level: Any) -> Sides:
        chosen = checks.choice("alternative", str(alternative).replace("_", "."), list(_CLAIMS))
        return cls(chosen, checks.number("conf_level", level, 0, 1))

    def p_value(self, less: Any, greater: Any, both: Any = None) -> float:
        """By default, the two-sided p-value is twice the smaller tail."""
        both = 2 * np.minimum(less, greater) if both is None else both
        chosen = {"less": less, "greater": greater}.get(self.alternative, both)
        return float(np.minimum(chosen, 1))

    def interval(
        self, limit: Callable[[int, float], Any], ends: tuple[float, float] = (-math.inf, math.inf)
    ) -> tuple[float, float]:
        """`limit(sign, area)` is the lower (-1) or upper (1) limit that leaves this area beyond."""
        area = (1 - self.level) / (2 if self.alternative == "two.sided" else 1)
        lower = ends[0] if self.alternative == "less" else max(limit(-1, area), ends[0])
        upper = ends[1] if self.alternative == "greater" else min(limit(1, area), ends[1])
        return float(lower), float(upper)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class HypothesisTest(Report):
    """A classical test. A field that does not apply is None."""

    method: str
    data_name: str
    p_value: float
    statistic: float | None = None
    parameter: float | None = None
    estimate: float | Vector | None = None
    null_value: float | Vector | None = None
    conf_int: tuple[float, float] | None = None
    _sides: Sides | None = None
    _statistic_name: str = "X-squared"
    _parameter_name: str = "df"
    _estimate_name: str = ""
    _null_name: str = ""  # if it is not the estimate's

    @property
    def alternative(self) -> str | None:
        return self._sides.alternative if self._sides else None

    def _facts(self) -> str:
        digits, facts = max(1, settings.digits - 2), []
        if self.statistic is not None:
            facts.append(
                f"{self._statistic_name} = {format_number(self.statistic, digits, na='NaN')}"
            )
        if self.parameter is not None:
            facts.append(f"{self._parameter_name} = {format_number(self.parameter, digits)}")
        return ", ".join([*facts, p_value_text(self.p_value)])

    def _hypothesis_lines(self, alternative: str) -> list[str]:
        if self.null_value is None:
            return [f"alternative hypothesis: {alternative}"]
        if isinstance(self.null_value, Vector):
            return [f"alternative hypothesis: {alternative}", "null values:", repr(self.null_value)]
        claim = f"{_CLAIMS[alternative]} {format_number(self.null_value)}"
        return [f"alternative hypothesis: true {self._null_name or self._estimate_name} is {claim}"]

    def _text(self) -> str:
        width = math.ceil(0.9 * settings.width) - 1
        title = textwrap.wrap(self.method, width, break_on_hyphens=False)
        lines = ["", *(f"\t{line}" for line in title), "", f"data:  {self.data_name}"]
        lines += textwrap.wrap(self._facts(), width, break_on_hyphens=False)
        if self._sides:
            lines += self._hypothesis_lines(self._sides.alternative)
        if self._sides and self.conf_int is not None:
            lines.append(f"{format_number(100 * self._sides.level)} percent confidence interval:")
            lines.append(" " + " ".join(format_numbers(self.conf_int, na="NaN")))
        if isinstance(self.estimate, Vector):
            lines += ["sample estimates:", repr(self.estimate)]
        elif self.estimate is not None:
            shown = format_number(self.estimate, na="NaN")
            lines += ["sample estimates:", grid.named_vector([self._estimate_name], [shown])]
        return "\n".join(lines) + "\n"

    def to_frame(self) -> pd.DataFrame:
        row: dict[str, Any] = {"estimate": self.estimate}
        if isinstance(self.estimate, Vector):
            row = {f"estimate{j}": value for j, value in enumerate(self.estimate, 1)}
        lower, upper = self.conf_int or (None, None)
        row |= {"statistic": self.statistic, "p.value": self.p_value, "parameter": self.parameter}
        row |= {"conf.low": lower, "conf.high": upper}
        return pd.DataFrame([{name: value for name, value in row.items() if value is not None}])


@method_of(tidy, HypothesisTest)
def _tidy(model: HypothesisTest) -> pd.DataFrame:
    sided = {"alternative": model.alternative} if model.alternative else {}
    return model.to_frame().assign(method=model.method, **sided)
