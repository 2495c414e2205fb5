"""From the models' entries to the headings, body, foot and notes of one sheet."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from glmkit.base.errors import GlmkitError, listing
from glmkit.generics.comparison.likelihood import AIC
from glmkit.generics.comparison.same_rows import require_same_rows
from glmkit.generics.table.entries import Entry
from glmkit.generics.terms_shown import THRESHOLDS, ShownRow
from glmkit.generics.wald.chosen import in_force, notes_under
from glmkit.generics.wald.covariance import clusters_of
from glmkit.model.capabilities import Likelihood, Profiles
from glmkit.printing.export import Line

_FOOT_LABELS = {"nobs": "N"}
_MOST_LISTED = 40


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


def _key(row: ShownRow) -> str:
    return row.term if row.is_basis else row.variable


def body(entries: Sequence[Entry], labels: Mapping[Any, str], of_thresholds: bool) -> list[Line]:
    """A factor's levels go under its name, though a later model brings some of them."""
    *firsts, width = _first_columns(entries)
    blocks: dict[str, dict[str, tuple[ShownRow, list[str]]]] = {}
    for entry, first in zip(entries, firsts, strict=True):
        for row, cell in zip(entry.rows, entry.cells(), strict=True):
            if (row.equation == THRESHOLDS) == of_thresholds:
                _, cells = blocks.setdefault(_key(row), {}).setdefault(
                    row.level, (row, [""] * width)
                )
                cells[
                    first + (0 if of_thresholds else list(entry.headings).index(row.equation))
                ] = cell
    lines = [Line(["Thresholds", *[""] * width])] if of_thresholds and blocks else []
    for block in blocks.values():
        row, cells = block.pop("", None) or (next(iter(block.values()))[0], [""] * width)
        lines.append(Line([row.label(labels), *cells], indented=of_thresholds))
        for row, cells in block.values():
            lines.append(Line([row.pieces[0].level_label(labels), *cells], indented=True))
    return lines


def _mixes_criteria(entries: Sequence[Entry]) -> bool:
    models = (entry.model for entry in entries)
    return len({model.likelihood_of for model in models if isinstance(model, Likelihood)}) > 1


def measures(entries: Sequence[Entry]) -> pd.DataFrame:
    """A row for each model, which starts with nobs and AIC."""
    is_mixed = _mixes_criteria(entries)
    rows = []
    for entry in entries:
        has_aic = isinstance(entry.model, Likelihood) and not is_mixed
        counts = entry.model.counts()
        counts["nobs"] = int(counts["nobs"]) if counts["nobs"] % 1 == 0 else counts["nobs"]
        clusters = clusters_of(entry.covariance)
        for name, count in clusters.items():
            counts["clusters" if len(clusters) == 1 else f"clusters: {name}"] = count
        rows.append({"nobs": 0, "AIC": AIC(entry.model) if has_aic else np.nan} | counts)
    return pd.DataFrame(rows, [entry.name for entry in entries])


def foot(entries: Sequence[Entry], fit: pd.DataFrame) -> Iterator[Line]:
    *firsts, width = _first_columns(entries)
    for name in [*fit.columns.drop("AIC"), *(["AIC"] if fit["AIC"].notna().any() else [])]:
        cells = [""] * width
        for entry, first, value in zip(entries, firsts, fit[name], strict=True):
            cells[first] = entry.style.foot_cell(name, value)
        label = "SD" + name[2:] if name.startswith("sd:") else name[0].upper() + name[1:]
        yield Line([_FOOT_LABELS.get(name, label), *cells])


def _method(entry: Entry) -> str:
    if entry.style.statistic != "conf.int":
        return "From the model's covariance" if in_force(entry.model, entry.vcov) is None else ""
    if entry.is_profiled:
        return "From the profile likelihood"
    is_stored = isinstance(entry.model, Profiles) and in_force(entry.model, entry.vcov) is None
    return "Wald intervals" + ", since a stored model has no rows to profile" * is_stored


def _said_by(entries: Sequence[Entry], sentences: Sequence[Sequence[str]]) -> Iterator[str]:
    """Each sentence once, after the names of its models unless it holds for all."""
    names: dict[str, list[str]] = {}
    for entry, own in zip(entries, sentences, strict=True):
        for words in filter(None, own):
            names.setdefault(words, []).append(entry.name)
    for words, own in names.items():
        yield words if len(own) == len(entries) else f"{', '.join(own)}: {words}"


def notes(entries: Sequence[Entry], left_out: Sequence[str]) -> Iterator[str]:
    style = entries[0].style
    yield style.opening_note()
    yield from _said_by(entries, [[(x := _method(entry)) and f"{x}."] for entry in entries])
    rows = [(entry, row) for entry in entries for row in entry.rows]
    if any(row.is_basis for _, row in rows):
        yield "A spline or polynomial shows the Wald test of all its coefficients."
    if any(row.equation == THRESHOLDS for _, row in rows):
        yield (
            "Thresholds have Wald intervals"
            + ", and are not exponentiated" * style.exponentiate
            + "."
        )
    if style.exponentiate and any(row.equation > 0 and not x.is_ratio(row) for x, row in rows):
        yield "The coefficients of a dispersion or precision are not exponentiated."
    yield from style.stars_notes()
    if left_out:
        yield f"Also adjusted for, and not shown: {listing(left_out, _MOST_LISTED)}."
    yield from _said_by(entries, [notes_under(x.model, x.vcov, x.covariance) for x in entries])
    if _mixes_criteria(entries):
        yield "AIC is left out, as REML's or conditional likelihoods cannot be compared here."
    try:
        require_same_rows([entry.model for entry in entries], "", same_response=False)
    except GlmkitError:
        yield "The models were fitted to different rows, so their AICs cannot be compared."
