"""Tables of coefficients and of tests, with p-values and stars."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Mapping, Sequence

from glmkit.printing import grid
from glmkit.printing.numbers import format_numbers, format_p_values, zapsmall
from glmkit.printing.options import fewer_digits, settings

Columns = Mapping[str, Sequence[float]]

_STARS = ((0.001, "***"), (0.01, "**"), (0.05, "*"), (0.1, "."))
_LEGEND = "0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"


def _test_digits(digits: int) -> int:
    return max(1, min(5, digits - 1))


def _statistics(values: Sequence[float], digits: int) -> list[str]:
    return format_numbers([round(value, _test_digits(digits)) for value in values], digits)


def _estimates(values: Sequence[float], digits: int) -> list[str]:
    """Estimates and standard errors share the decimals that the smallest of them needs."""
    smallest = min((abs(x) for x in values if x and math.isfinite(x)), default=1.0)
    places = max(1, digits - 1 - math.floor(math.log10(smallest)))
    return format_numbers([round(value, places) for value in values], digits)


def legend() -> str:
    if len(line := f"Signif. codes:  {_LEGEND}") <= settings.width:
        return f"---\n{line}"
    if len(_LEGEND) <= settings.width:
        return f"---\nSignif. codes:  \n{_LEGEND}"
    lines = textwrap.wrap(_LEGEND, settings.width - 5)
    return "---\nSignif. codes:  \n" + "\n".join(f"  {line}" for line in lines)


def _holds_p_values(heading: str) -> bool:
    return heading == "p" or heading.startswith(("Pr(", "P(", "p-value"))


def _assemble(
    rows: Sequence[str],
    columns: Columns,
    cells: list[list[str]],
    digits: int,
    gaps: list[list[str]],
    stars: str = "with legend",
) -> str:
    """Finish a table. A column beyond those in `cells` holds p-values; `gaps` is each cell's NA."""
    headings, values = list(columns), list(columns.values())
    if tested := len(cells) < len(values):
        cells = [*cells, format_p_values(values[-1], _test_digits(digits))]
    cells = [
        [gap if x != x else text for x, text, gap in zip(*column, strict=True)]
        for column in zip(values, cells, gaps, strict=True)
    ]
    is_marked = tested and settings.show_signif_stars and stars != "none"
    if not (is_marked and any(p < 0.1 for p in values[-1])):
        return grid.matrix(rows, headings, cells)
    marks = [next((mark for cut, mark in _STARS if p <= cut), "") for p in values[-1]]
    width = max(map(len, marks))
    cells.append([mark.ljust(width) for mark in marks])
    return grid.matrix(rows, [*headings, ""], cells) + (
        f"\n{legend()}" if stars == "with legend" else ""
    )


def coefficient_table(
    rows: Sequence[str],
    columns: Columns,
    digits: int,
    gap: str | None = None,
    stars: str = "with legend",
    plain: Sequence[str] = (),
) -> str:
    """As R's printCoefmat: estimates and errors, then one statistic, then any p-values.

    `plain` names columns that are none of these. `stars` may also be "alone" or "none".
    """
    numbers = {name: x for name, x in columns.items() if not _holds_p_values(name)}
    *estimates, statistic = (name for name in numbers if name not in plain)
    shared = _estimates([x for name in estimates for x in numbers[name]], digits)
    n = len(rows)
    cells = {name: shared[j * n : (j + 1) * n] for j, name in enumerate(estimates)}
    cells[statistic] = _statistics(numbers[statistic], digits)
    cells |= {name: format_numbers(numbers[name], digits) for name in plain}
    first = next(iter(columns.values()))
    gaps = [("NaN" if math.isfinite(x) else "NA") if gap is None else gap for x in first]
    return _assemble(
        rows, columns, [cells[k] for k in numbers], digits, [gaps] * len(columns), stars
    )


def _anova_gaps(heading: str, columns: Columns, count: int) -> list[str]:
    """A cell that does not apply is blank, and one whose arithmetic failed shows NaN."""
    if heading in ("Resid. Dev", "Cp"):
        return ["NaN" if x != x else "" for x in columns.get("Resid. Dev", [0] * count)]
    changes = columns.get("Deviance", columns.get("Chisq", [0] * count))
    dfs = columns.get("Chi Df", columns.get("Df", [0] * count))
    return ["NaN" if x != x and abs(df) > 0 else "" for x, df in zip(changes, dfs, strict=True)]


def anova_table(rows: Sequence[str], columns: Columns) -> str:
    """A table of sums of squares or deviances. Each column's heading decides its format."""
    digits = fewer_digits(2)
    cells = []
    for heading, values in columns.items():
        if _holds_p_values(heading):
            continue
        if heading in ("F", "Cp", "Chisq") or heading[1:7] == " value":
            cells.append(_statistics(values, digits))
        elif heading.endswith("Df"):
            cells.append(format_numbers(values, digits))
        else:
            cells.append(format_numbers(zapsmall(values, digits), digits))
    gaps = [_anova_gaps(heading, columns, len(rows)) for heading in columns]
    return _assemble(rows, columns, cells, digits, gaps)
