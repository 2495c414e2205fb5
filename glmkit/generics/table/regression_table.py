"""regression_table()."""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Any

import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError, quoted, suggestion
from glmkit.base.types import Covariance, Names
from glmkit.generics.table import layout
from glmkit.generics.table.cells import Style
from glmkit.generics.table.entries import TEST_COLUMNS, Entry
from glmkit.generics.table.footnotes import footnotes
from glmkit.generics.terms_shown import INTERCEPT, ShownRow, shown_rows
from glmkit.model.model import Model, require
from glmkit.printing.export import Sheet
from glmkit.printing.numbers import label_of
from glmkit.printing.reports import Report
from glmkit.printing.word import write_docx


@dataclass(frozen=True, repr=False, eq=False)
class RegressionTable(Report):
    """It prints as text, and as HTML in a notebook.

    `fit` has the foot's numbers for each model, and `tests` those of splines and polynomials.
    """

    fit: pd.DataFrame
    tests: pd.DataFrame
    _numbers: pd.DataFrame
    _sheet: Sheet

    @property
    def notes(self) -> list[str]:
        return list(self._sheet.notes)

    def to_frame(self) -> pd.DataFrame:
        return self._numbers.copy()

    def to_html(self) -> str:
        return self._sheet.html()

    def to_latex(self) -> str:
        """A tabular for the package booktabs, inside a table if there is a caption."""
        return self._sheet.latex()

    def to_markdown(self) -> str:
        return self._sheet.markdown()

    def to_docx(self, path: str | os.PathLike[str] | IO[bytes]) -> None:
        """Write the caption, a Word table and the notes. It needs the extra `docx`."""
        write_docx(self._sheet, path)

    _repr_html_ = to_html

    def _text(self) -> str:
        return self._sheet.text()


def _named_models(models: Any) -> dict[str, Model]:
    if not isinstance(models, Mapping):
        several = models if isinstance(models, list | tuple) else [models]
        models = {f"({j})": model for j, model in enumerate(several, 1)}
    if not models:
        raise GlmkitError("regression_table() needs at least one model.")
    return {
        str(name): require(model, Model, "regression_table()") for name, model in models.items()
    }


def _known(argument: str, given: Any, known: Collection[Any]) -> set[Any]:
    names = checks.one_or_more(given)
    for name in names:
        if name not in known:
            variables = sorted(x for x in known if isinstance(x, str))
            raise GlmkitError(
                f"'{argument}' has {name!r}, which no model has.{suggestion(str(name), variables)} "
                f"They have {quoted(variables, 12)}."
            )
    return set(names)


def _checked_labels(given: Any, rows: Sequence[ShownRow]) -> dict[Any, str]:
    """A level may be given as the number that it was in the data."""
    labels = {
        (key[0], *map(label_of, key[1:])) if isinstance(key, tuple) else key: label
        for key, label in checks.mapping("labels", given, '{"lwt": "Weight"}').items()
    }
    pieces = [piece for row in rows for piece in row.pieces]
    known: set[Any] = {row.variable for row in rows}
    known |= {name for x in pieces for name in (x.variable, x.column, (x.variable, x.level))}
    _known("labels", list(labels), known - {""})
    return labels


@public
def regression_table(
    models: Any,
    exponentiate: bool = False,
    statistic: str = "conf.int",
    conf_level: float = 0.95,
    vcov: Covariance | None = None,
    digits: int = 2,
    stars: bool = False,
    labels: Mapping[Any, str] | None = None,
    keep: Names | None = None,
    drop: Names | None = None,
    caption: str | None = None,
) -> RegressionTable:
    """A table of models side by side, with each factor's levels under its name.

    Parameters
    ----------
    models : Model, list or dict
        A model with several equations has a column for each.
    exponentiate : bool
    statistic : {"conf.int", "std.error", "p.value"}
        What stands in brackets.
    conf_level : float
    vcov : optional
        As in `coeftest`, or a list with one for each model.
    digits : int
    stars : bool
    labels : dict, optional
        Other names for some variables, and for levels under keys such as ``("race", "black")``.
    keep, drop : str or list of str, optional
        Variables, or "(Intercept)". Each selects every term that uses it.
    caption : str, optional

    Returns
    -------
    Report
        With `to_docx`, `to_html`, `to_latex`, `to_markdown` and `to_frame`; `fit` and `tests`.

    Examples
    --------
    >>> m = glm("low ~ smoke", binomial, datasets.load("birthwt"))
    >>> print(regression_table(m, exponentiate=True).to_markdown().splitlines()[3])
    | smoke | 2.02 (1.08, 3.80) |
    """
    named = _named_models(models)
    covariances = vcov if isinstance(vcov, list | tuple) else [vcov] * len(named)
    if len(covariances) != len(named):
        raise GlmkitError(f"'vcov' lists {len(covariances)} covariances for {len(named)} models.")
    statistic = checks.choice("statistic", statistic, ("conf.int", "std.error", "p.value"))
    style = Style(statistic, checks.whole("digits", digits), stars, bool(exponentiate), conf_level)

    rows = {name: shown_rows(model) for name, model in named.items()}
    every = [row for own in rows.values() for row in own]
    variables = {INTERCEPT, *(name for row in every for name in row.uses)}
    kept = variables if keep is None else _known("keep", keep, variables)
    dropped = _known("drop", drop, variables)
    labels = _checked_labels(labels, every)
    entries = []
    for (name, model), covariance in zip(named.items(), covariances, strict=True):
        own = [row for row in rows[name] if row.uses & kept and not row.uses & dropped]
        entries.append(Entry(name, model, covariance, own, style))
    if every and not any(entry.rows for entry in entries):
        raise GlmkitError("'keep' and 'drop' leave no row to show.")

    fit = layout.measures(entries)
    sections = [layout.body(entries, labels, of_thresholds) for of_thresholds in (False, True)]
    sheet = Sheet(
        ["", *layout.headings(entries, isinstance(models, Mapping))],
        [*filter(None, sections), list(layout.foot(entries, fit))],
        footnotes(entries, labels, fit),
        "" if caption is None else str(caption),
    )
    tests = pd.DataFrame([row for x in entries for row in x.test_rows()], columns=TEST_COLUMNS)
    numbers = pd.concat([entry.coefficients() for entry in entries], ignore_index=True)
    return RegressionTable(fit, tests, numbers, sheet)
