"""The print of emmeans' tables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from glmkit.base.types import Array
from glmkit.printing import grid
from glmkit.printing.arrays import cells_of
from glmkit.printing.numbers import format_numbers, label_of, signif, zapsmall
from glmkit.printing.options import settings

_P_DECIMALS, _STATISTIC_DECIMALS = 4, 3
_STATISTICS = ("t.ratio", "z.ratio", "F.ratio", "Chisq")


def _digits(estimates: Array, errors: Array) -> int:
    """The fewest, from 3 to 7, that show the estimates to well within their errors."""
    ratios = np.abs(estimates) / errors
    reach = ratios[np.isfinite(ratios)].max(initial=0) + 2
    return next((d for d in range(3, 7) if reach <= 3.909 * 10 ** (d - 1)), 7)


def _numbers(name: str, values: Array, digits: int) -> list[str]:
    if name == "p.value":
        tiny = f"<{10.0**-_P_DECIMALS:.{_P_DECIMALS}f}"
        return [
            "NA" if p != p else tiny if p < 10.0**-_P_DECIMALS else f"{p:.{_P_DECIMALS}f}"
            for p in values
        ]
    if name in _STATISTICS:
        return format_numbers(values.round(_STATISTIC_DECIMALS), nsmall=_STATISTIC_DECIMALS)
    shown = np.array([signif(x, 3) for x in values] if name == "SE" else values)
    finite = np.isfinite(shown)
    shown[finite] = zapsmall(shown[finite].tolist(), settings.digits)
    return format_numbers(shown, digits)


def groups_of(table: pd.DataFrame, by: Sequence[str]) -> list[Array]:
    """The rows of each group, in the order in which the groups first occur."""
    if not by:
        return [np.arange(len(table))]
    codes = table.groupby(list(by), sort=False, observed=True).ngroup().to_numpy()
    return [np.flatnonzero(codes == code) for code in range(codes.max(initial=-1) + 1)]


def grouped_text(
    table: pd.DataFrame, by: Sequence[str], estimate: str = "", labels: int = 0
) -> str:
    """Factors are set left and numbers right. The first `labels` columns are no results."""
    digits = _digits(table[estimate].to_numpy(), table["SE"].to_numpy()) if estimate else 7
    texts: dict[str, list[str]] = {}
    for j, (name, column) in enumerate(table.items()):
        if column.dtype.kind in "iuf":
            cells = _numbers(name if j >= labels else "", column.to_numpy(float), digits)
            gaps = column.isna() & (name == estimate)
            texts[name] = [
                name,
                *("nonEst" if gap else x for x, gap in zip(cells, gaps, strict=True)),
            ]
        else:
            texts[name] = [
                name,
                *(cells_of(column) if column.dtype.kind == "M" else map(label_of, column)),
            ]
        width = max(map(grid.text_width, texts[name][name in by :]))
        is_number = column.dtype.kind in "iuf"
        texts[name] = [
            grid.pad(text, width, is_number) if is_number or name not in by else text
            for text in texts[name]
        ]
    shown = [texts[name] for name in table.columns if name not in by]
    blocks = []
    for rows in groups_of(table, by):
        title = ", ".join(f"{name} = {texts[name][rows[0] + 1]}" for name in by)
        columns = [[column[row + 1] for row in rows] for column in shown]
        blocks.append(
            (f"{title}:\n" if by else "")
            + grid.matrix([""] * len(rows), [x[0] for x in shown], columns)
        )
    return "\n\n".join(blocks)
