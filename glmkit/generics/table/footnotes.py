"""What is said under a table. A sentence that holds for only some models names them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pandas as pd

from glmkit.base.errors import GlmkitError, listing
from glmkit.data.rows import AbsentRows
from glmkit.generics.comparison.same_rows import require_same_rows
from glmkit.generics.table.entries import Entry
from glmkit.generics.table.layout import mixes_criteria
from glmkit.generics.terms_shown import THRESHOLDS, TIMES, shown_rows
from glmkit.generics.wald.chosen import in_force, notes_under
from glmkit.model.capabilities import Profiles
from glmkit.model.formula_model import FromFormula

_MOST_LISTED = 40


def _said_by(entries: Sequence[Entry], of: Callable[[Entry], Iterable[str]]) -> Iterator[str]:
    names: dict[str, list[str]] = {}
    for entry in entries:
        for words in of(entry):
            names.setdefault(words, []).append(entry.name)
    for words, own in names.items():
        yield words if len(own) == len(entries) else f"{', '.join(own)}: {words}"


def _method(entry: Entry) -> Iterator[str]:
    is_own = in_force(entry.model, entry.vcov) is None
    if entry.style.statistic != "conf.int":
        return
    if entry.is_profiled:
        yield "From the profile likelihood."
    elif is_own and isinstance(entry.model, Profiles):
        yield "Wald intervals, since a stored model has no rows to profile."
    else:
        yield "Wald intervals."


def _scales(entry: Entry) -> Iterator[str]:
    """Which exponentiated numbers are no ratios."""
    if not (entry.style.exponentiate and isinstance(entry.model, FromFormula)):
        return
    labels = entry.model.equation_labels
    for link in dict.fromkeys(labels[equation].link for equation in entry.headings):
        if not link:
            yield "The coefficients of a dispersion or precision are not exponentiated."
        elif link not in ("log", "logit"):
            yield f"Under the {link} link these are not odds ratios or rate ratios."


def _special_rows(entries: Sequence[Entry]) -> Iterator[str]:
    style, rows = entries[0].style, [row for entry in entries for row in entry.rows]
    if any(row.is_basis for row in rows):
        yield "A spline or polynomial shows the Wald test of the whole term."
    if any(row.equation == THRESHOLDS for row in rows):
        if style.statistic == "conf.int":
            yield "Thresholds have Wald intervals."
        if style.exponentiate:
            yield "Thresholds are not exponentiated."


def _left_out(labels: Mapping[Any, str], entry: Entry) -> Iterator[str]:
    """The variables that have no row. An interaction with one that has is named whole."""
    terms = {row.term for row in entry.rows}
    seen = {piece.variable for row in entry.rows for piece in row.pieces}
    hidden: list[str] = []
    for row in shown_rows(entry.model):
        if row.term not in terms:
            names = [piece.label(labels) for piece in row.pieces]
            meets_shown = any(piece.variable in seen for piece in row.pieces)
            hidden += [TIMES.join(names)] if meets_shown else names
    if hidden:
        yield f"Also adjusted for, and not shown: {listing(dict.fromkeys(hidden), _MOST_LISTED)}."


def _criteria(entries: Sequence[Entry], fit: pd.DataFrame) -> Iterator[str]:
    if mixes_criteria(entries):
        yield "AIC is left out, as REML's or conditional likelihoods cannot be compared here."
    models = [x.model for x, aic in zip(entries, fit["AIC"], strict=True) if pd.notna(aic)]
    if len(models) < 2:
        return
    if any(isinstance(getattr(model, "rows", None), AbsentRows) for model in models):
        yield "AICs compare only on the same rows, which a stored model cannot show."
        return
    for same_response, what in ((False, "rows"), (True, "responses or weights")):
        try:
            require_same_rows(models, "", same_response)
        except GlmkitError:
            yield f"The models were fitted to different {what}, so their AICs cannot be compared."
            return


def footnotes(entries: Sequence[Entry], labels: Mapping[Any, str], fit: pd.DataFrame) -> list[str]:
    style = entries[0].style
    return [
        style.opening_note(),
        *_said_by(entries, _scales),
        *_said_by(entries, _method),
        *_special_rows(entries),
        *style.stars_notes(),
        *_said_by(entries, partial(_left_out, labels)),
        *_said_by(entries, lambda entry: notes_under(entry.model, entry.vcov, entry.covariance)),
        *_criteria(entries, fit),
    ]
