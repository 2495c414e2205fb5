"""From the models' entries to the headings, body and foot of one sheet."""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from glmkit.generics.comparison.likelihood import AIC
from glmkit.generics.table.entries import Entry
from glmkit.generics.terms_shown import THRESHOLDS, ShownRow
from glmkit.generics.wald.covariance import clusters_of
from glmkit.model.capabilities import Likelihood
from glmkit.model.formula_model import FromFormula
from glmkit.model.model import Model
from glmkit.printing.export import Line


def headings(entries: Sequence[Entry], are_named: bool) -> list[str]:
    """A model alone needs no number above its equations."""
    is_alone = len(entries) == 1 and not are_named
    return [
        entry.name if not heading else heading if is_alone else f"{entry.name}: {heading}"
        for entry in entries
        for heading in entry.headings.values()
    ]


def _first_columns(entries: Sequence[Entry]) -> list[int]:
    """Each model's, and then the number of columns."""
    return np.cumsum([0, *(len(entry.headings) for entry in entries)]).tolist()


def _block_of(row: ShownRow) -> Hashable:
    """What shares a label. An interaction is the same whichever way round it was written."""
    if row.is_basis:
        return frozenset(piece.variable for piece in row.pieces) or row.term
    return frozenset(row.pieces) if len(row.pieces) > 1 else row.variable


class _Cells(NamedTuple):
    row: ShownRow
    texts: list[str]


def body(entries: Sequence[Entry], labels: Mapping[Any, str], of_thresholds: bool) -> list[Line]:
    """A factor's levels go under its name, though a later model brings some of them."""
    *firsts, width = _first_columns(entries)
    blocks: dict[Hashable, dict[str, _Cells]] = {}
    for entry, first in zip(entries, firsts, strict=True):
        columns = {equation: first + j for j, equation in enumerate(entry.headings)}
        for row, cell in zip(entry.rows, entry.cells(), strict=True):
            if (row.equation == THRESHOLDS) == of_thresholds:
                block = blocks.setdefault(_block_of(row), {})
                own = block.setdefault(row.level, _Cells(row, [""] * width))
                own.texts[columns.get(row.equation, first)] = cell
    lines = [Line(["Thresholds", *[""] * width])] if of_thresholds and blocks else []
    for block in blocks.values():
        heading = block.pop("", _Cells(next(iter(block.values())).row, [""] * width))
        lines.append(Line([heading.row.label(labels), *heading.texts], indented=of_thresholds))
        for row, texts in block.values():
            lines.append(Line([row.pieces[0].level_label(labels), *texts], indented=True))
    return lines


def mixes_criteria(entries: Sequence[Entry]) -> bool:
    models = (entry.model for entry in entries)
    return len({model.likelihood_of for model in models if isinstance(model, Likelihood)}) > 1


def _criterion(model: Model) -> float:
    """Under sampling weights it would grow with their scale, and mean nothing."""
    is_sampled = isinstance(model, FromFormula) and model.robust and model.rows.info.has_weights
    return AIC(model) if isinstance(model, Likelihood) and not is_sampled else np.nan


def measures(entries: Sequence[Entry]) -> pd.DataFrame:
    """A row for each model, which starts with nobs and AIC."""
    is_mixed, rows = mixes_criteria(entries), []
    for entry in entries:
        counts, clusters = entry.model.counts(), clusters_of(entry.covariance)
        for name, count in clusters.items():
            counts["clusters" if len(clusters) == 1 else f"clusters: {name}"] = count
        nobs = counts.pop("nobs")
        criterion = np.nan if is_mixed else _criterion(entry.model)
        rows.append({"nobs": nobs if nobs % 1 else int(nobs), "AIC": criterion} | counts)
    return pd.DataFrame(rows, [entry.name for entry in entries])


def _foot_label(name: str) -> str:
    if name == "nobs":
        return "N"
    return f"SD{name[2:]}" if name.startswith("sd:") else name[0].upper() + name[1:]


def foot(entries: Sequence[Entry], fit: pd.DataFrame) -> Iterator[Line]:
    *firsts, width = _first_columns(entries)
    for name in [*fit.columns.drop("AIC"), *(["AIC"] if fit["AIC"].notna().any() else [])]:
        cells = [""] * width
        for entry, first, value in zip(entries, firsts, fit[name], strict=True):
            cells[first] = entry.style.foot_cell(name, value)
        yield Line([_foot_label(name), *cells])
