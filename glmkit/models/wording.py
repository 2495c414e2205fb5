"""Lines that the prints of several kinds share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from glmkit.base.types import Array
from glmkit.formulas.deparse import deparse
from glmkit.model.caveats import infinite_estimates
from glmkit.model.formula_model import FromFormula
from glmkit.printing import grid
from glmkit.printing.numbers import format_numbers, zapsmall
from glmkit.printing.reports import AnovaTable, paragraph
from glmkit.rbase.tails import chi_squared_p


def omitted_lines(count: int) -> list[str]:
    plural = "s" if count > 1 else ""
    return [f"  ({count} observation{plural} deleted due to missingness)"] if count else []


def note_lines(notes: Sequence[str]) -> list[str]:
    return [paragraph(f"Note: {note}") + "\n" for note in notes]


def quartile_lines(quartiles: Array | None, digits: int, zapped: int | None = None) -> str:
    """The five numbers that head a summary, or why they cannot be had."""
    if quartiles is None:
        return "(their quartiles need all rows in memory)"
    cells = format_numbers(zapsmall(quartiles.tolist(), zapped) if zapped else quartiles, digits)
    return grid.named_vector(["Min", "1Q", "Median", "3Q", "Max"], cells)


def lower_triangle(names: Sequence[str], cells: Sequence[str], headings: Sequence[str] = ()) -> str:
    """The entries of a square of formatted cells that lie below its diagonal."""
    size = len(names)
    lower = [
        [cells[i * size + j] if i > j else "" for i in range(1, size)] for j in range(size - 1)
    ]
    return grid.matrix(names[1:], (headings or names)[:-1], lower, right=False)


class ModelsTable(AnovaTable):
    """Likelihood-ratio tests in the manner of MASS and nnet, beside each model's terms."""

    def __init__(
        self, heading: str, models: Sequence[FromFormula], columns: dict[str, Any]
    ) -> None:
        """`columns` ends with the df and the statistic. A heading may be padded with spaces."""
        *_, df, statistic = columns.values()
        # R takes one minus the lower tail, so it shows 0 for what is below 1e-16.
        columns = columns | {"Pr(Chi)": 1 - (1 - chi_squared_p(statistic.clip(min=0), df))}
        heading += f"\n\nResponse: {models[0].terms.frame_names[0]}"
        rows = [str(j + 1) for j in range(len(models))]
        super().__init__(heading, rows, {name.strip(): x for name, x in columns.items()})
        self._headings = list(columns)
        self._formulas = [deparse(model.full_formula.right) for model in models]

    def __getitem__(self, column: Any) -> Any:
        return super().__getitem__(column.strip() if isinstance(column, str) else column)

    def to_frame(self) -> pd.DataFrame:
        frame = super().to_frame()
        frame.insert(0, "Model", self._formulas)
        return frame

    def _body(self) -> str:
        cells = [self._formulas, *(format_numbers(x, na="") for x in self._columns.values())]
        headings = ["Model", *self._headings]
        cells.insert(-3, ["", *(f"{j} vs {j + 1}" for j in range(1, len(self)))])
        headings.insert(-3, "Test")
        return grid.matrix(self._rows, headings, cells)


def with_note_lines(lines: Sequence[str], notes: Sequence[str]) -> str:
    return "\n".join([*lines, "", *note_lines(notes)] if notes else lines)


def limit_words(limits: Mapping[str, float]) -> list[str]:
    """The warning, if there is one, for a model whose other estimates are found in the limit."""
    rest = "because some rows are fitted perfectly. The other estimates are those of the limit."
    return [f"{infinite_estimates(limits)}, {rest}"] if limits else []
