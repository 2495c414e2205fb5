"""R's read.table and its variants, which give R's columns, levels, gaps and row labels."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from glmkit.base import checks
from glmkit.base.calls import public
from glmkit.base.errors import GlmkitError
from glmkit.base.keywords import passes_on
from glmkit.printing.numbers import label_of
from glmkit.rbase.frames import numbered
from glmkit.rbase.names import make_names
from glmkit.rbase.reading import shape, spreadsheets
from glmkit.rbase.reading.columns import TextColumn
from glmkit.rbase.reading.records import Dialect, Record, lines_of
from glmkit.rbase.reading.titles import LINES_LOOKED_AT, below_titles

_DELIMITED: dict[str, Any] = {"fill": True, "comment_char": ""}
_BOTH_QUOTES = ("\"'", "'\"")


@dataclass(frozen=True)
class _Reading:
    """The arguments of a reader. None for `sep`, `dec` or `skip` lets the file decide."""

    file: Any
    header: bool | None
    sep: str | None
    quote: str = '"'
    dec: str | None = None
    row_names: Any = None
    col_names: Any = None
    na_strings: Any = "NA"
    colClasses: Any = None
    nrows: int | None = None
    skip: int | None = None
    check_names: bool = True
    fill: bool = False
    strip_white: bool = False
    comment_char: str = "#"
    stringsAsFactors: bool = False
    fileEncoding: str = "UTF-8"
    text: str | None = None


def _split(how: _Reading, usual_sep: str, usual_dec: str) -> tuple[list[Record], str, bool]:
    """The file's records, the mark that separates their fields, and whether R wrote it."""
    skip = checks.whole("skip", how.skip or 0)
    lines = lines_of(how.file, how.text, how.fileEncoding)[skip:]
    sep = usual_sep if how.sep is None else how.sep
    quote, second_quote = ('"', "'") if how.quote in _BOTH_QUOTES else (how.quote, "")
    dialect = Dialect(sep, quote, how.comment_char, how.strip_white, second_quote)
    if declared := spreadsheets.declared_separator(lines):
        lines[0] = ""
    if how.sep is None:
        sep = declared or spreadsheets.separator(lines, dialect, how.dec or usual_dec)
        dialect = replace(dialect, sep=sep)
    wanted = None if how.nrows is None else how.nrows + LINES_LOOKED_AT
    records = list(itertools.islice(dialect.records(lines, skip), wanted))
    if not records:
        raise GlmkitError(
            "no lines available in input: the file is empty, or 'skip' passes its end."
        )
    is_from_r = spreadsheets.has_row_names_of_r(lines, records)
    if how.header and how.skip is None and dialect.sep and not is_from_r:
        records = below_titles(records)
    return records, dialect.sep, is_from_r


def _header_and_rows(
    how: _Reading, records: list[Record], sep: str, is_from_r: bool
) -> tuple[Record | None, list[Record]]:
    first, rest = records[0], records[1:]
    if not (shape.is_one_short(first, rest) if how.header is None else how.header):
        return None, records[: how.nrows]
    if how.sep is None and how.row_names is None and not is_from_r:
        if sep == ",":
            spreadsheets.refuse_split_decimals(first, rest)
        first, rest = spreadsheets.without_padding(first, rest)
    return first, rest[: how.nrows]


def _checked(how: _Reading) -> _Reading:
    if how.header not in (None, True, False) or type(how.header) is int:
        raise GlmkitError(
            f"'header' must be True or False, not {how.header!r}. For lines above it give skip=."
        )
    if how.dec is not None:
        checks.choice("dec", how.dec, (".", ","))
    missing = checks.one_or_more(how.na_strings)
    every_row = how.nrows is None or checks.number("nrows", how.nrows) <= 0
    nrows = None if every_row else checks.whole("nrows", how.nrows)
    return replace(how, nrows=nrows, na_strings=list(map(label_of, missing)))


def _labelled(
    how: _Reading, columns: dict[int, Any], names: list[str], lines: list[int], implied: bool
) -> pd.DataFrame:
    source = (1 if implied else False) if how.row_names is None else how.row_names
    if source is False:
        index = numbered(len(lines))
    elif pd.api.types.is_list_like(source):
        index = shape.row_labels(source, lines)
    else:
        index = shape.row_labels(columns.pop(shape.label_column(source, names), []), lines)
    table = pd.DataFrame(columns, numbered(len(lines)))
    return table.set_axis([names[j] for j in columns], axis=1).set_axis(index)


def _read(how: _Reading, usual_sep: str, usual_dec: str) -> pd.DataFrame:
    how = _checked(how)
    records, sep, is_from_r = _split(how, usual_sep, usual_dec)
    as_expected = sep == usual_sep or how.sep is not None
    dec = how.dec or (usual_dec if as_expected else spreadsheets.decimal_mark(records, sep))
    header, rows = _header_and_rows(how, records, sep, is_from_r)
    implied = header is not None and shape.is_one_short(header, rows)
    names = shape.names_of(header, rows, how.col_names)
    names = make_names(names) if how.check_names else names
    names = [shape.ROW_NAMES, *names] if implied else names
    kinds = shape.classes_of(how.colClasses, names)
    if implied:
        kinds[0] = "character"
    cells = shape.cell_matrix(rows, len(names), how.fill)
    lines = [line for line, _ in rows]
    columns = {
        j: TextColumn.of(name, cells[:, j], lines, how.na_strings, dec).typed(
            kind, how.stringsAsFactors
        )
        for j, (name, kind) in enumerate(zip(names, kinds, strict=True))
        if kind != "NULL"
    }
    return _labelled(how, columns, names, lines, implied)


@public
def read_table(
    file: Any = None,
    header: bool | None = None,
    sep: str = "",
    quote: str = "\"'",
    dec: str = ".",
    row_names: Any = None,
    col_names: Any = None,
    na_strings: Any = "NA",
    colClasses: Any = None,
    nrows: int | None = None,
    skip: int = 0,
    check_names: bool = True,
    fill: bool = False,
    strip_white: bool = False,
    comment_char: str = "#",
    stringsAsFactors: bool = False,
    fileEncoding: str = "UTF-8",
    text: str | None = None,
) -> pd.DataFrame:
    """Read a table of text into the data frame that R would make of it.

    Parameters
    ----------
    file : path, URL or open file
    header : bool, optional
        By default the first line is a header if it is one field short.
    sep, dec, comment_char : str
        One character each. ``sep=""`` is any run of white space.
    quote : str
        One character, none, or both quotes. A single quote then counts only around a whole field.
    row_names : str, int or list, optional
        A column by name or by its number from 1, or the labels. False numbers the rows.
    col_names : list of str, optional
    na_strings : str or list of str
        The cells that are missing. So is a blank among numbers or logical values.
    colClasses : str, list or dict, optional
        "character", "factor", "numeric", "integer", "logical", "Date", or "NULL" to drop.
    nrows, skip : int
        The most rows to read, and the lines to pass over first.
    check_names : bool
        Whether to mend the names as R does, so that "body mass" becomes "body.mass".
    fill, strip_white, stringsAsFactors : bool
        Whether to fill short lines, to trim text that is not quoted, and to make text factors.
    fileEncoding : str
    text : str, optional
        The table itself, in place of a file.

    Returns
    -------
    DataFrame
        Its rows are labelled from 1, or by their names.

    Examples
    --------
    >>> read_table(header=True, text="diet sick \\n None 12 \\n Oats 9")
       diet  sick
    1  None    12
    2  Oats     9
    """
    return _read(_Reading(**locals()), sep, dec)


@public
@passes_on(read_table)
def read_csv(
    file: Any = None, header: bool = True, sep: str | None = None, **arguments: Any
) -> pd.DataFrame:
    """Read a table whose fields are separated by commas.

    Parameters
    ----------
    file, header, sep, **arguments
        As in `read_table`, but that short lines are filled and there are no comments.
        A spreadsheet's export is read as it was meant: see the manual.

    Examples
    --------
    >>> read_csv(text="body mass,grazing\\n2.5,None")
       body.mass grazing
    1        2.5    None
    """
    return _read(_Reading(file, header, sep, **_DELIMITED | arguments), ",", ".")


@public
@passes_on(read_table)
def read_csv2(
    file: Any = None, header: bool = True, sep: str | None = None, **arguments: Any
) -> pd.DataFrame:
    """Read a table with semicolons between its fields and with decimal commas.

    Parameters
    ----------
    file, header, sep, **arguments
        As in `read_table`, but that short lines are filled and there are no comments.
        A spreadsheet's export is read as it was meant: see the manual.

    Examples
    --------
    >>> read_csv2(text="dose;dead\\n2,5;4")
       dose  dead
    1   2.5     4
    """
    return _read(_Reading(file, header, sep, **_DELIMITED | arguments), ";", ",")


@public
@passes_on(read_table)
def read_delim(
    file: Any = None, header: bool = True, sep: str | None = None, **arguments: Any
) -> pd.DataFrame:
    """Read a table whose fields are separated by tabs.

    Parameters
    ----------
    file, header, sep, **arguments
        As in `read_table`, but that short lines are filled and there are no comments.
        A spreadsheet's export is read as it was meant: see the manual.

    Examples
    --------
    >>> read_delim(text="soil\\tn\\nwet clay\\t4")
           soil  n
    1  wet clay  4
    """
    return _read(_Reading(file, header, sep, **_DELIMITED | arguments), "\t", ".")
