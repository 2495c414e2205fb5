"""What a spreadsheet adds to its export, which R would misread in silence."""

from __future__ import annotations

import itertools
import re
from contextlib import suppress
from dataclasses import replace

from glmkit.base.errors import GlmkitError
from glmkit.rbase.reading.columns import is_number
from glmkit.rbase.reading.records import Dialect, Record
from glmkit.rbase.reading.titles import LINES_LOOKED_AT, heads_figures

_SEPARATORS = ",;\t"


def declared_separator(lines: list[str]) -> str | None:
    """The mark that a first line such as `sep=;` names."""
    found = re.fullmatch(r'"?sep=(.)"?\1*', lines[0]) if lines else None
    return found[1] if found else None


def _first_records(lines: list[str], dialect: Dialect) -> list[Record]:
    records: list[Record] = []
    with suppress(GlmkitError):  # the lines looked at may end inside a quoted field
        records.extend(dialect.records(lines[:LINES_LOOKED_AT], 0))
    return records


def _even_run(records: list[Record]) -> list[Record]:
    """The last records, as far back as they have one number of fields, above one."""
    width = len(records[-1].fields) if records else 0
    run = itertools.takewhile(lambda record: len(record.fields) == width > 1, reversed(records))
    return list(run)[::-1]


def _are_decimals(records: list[Record]) -> bool:
    return all(is_number(",".join(record.fields), ",") for record in records)


def _splits_text(records: list[Record], quote: str) -> bool:
    """Whether a mark has cut through quoted text, or is the comma of names such as Smith, J."""
    cuts_quotes = all(any(x.count(quote) % 2 for x in fields) for _, fields in records[1:])
    later = [x for _, fields in records for x in fields[1:]]
    is_prose = all(x.startswith(" ") and not is_number(x.strip()) for x in later)
    return bool(quote and cuts_quotes) or is_prose


def has_row_names_of_r(lines: list[str], records: list[Record]) -> bool:
    """Whether R wrote the file: each line opens with a quote, and the header is one field short."""
    widths = {len(fields) - len(records[0].fields) for _, fields in records[1:]}
    return widths == {1} and all(x.startswith('"') for x in lines[:LINES_LOOKED_AT] if x)


def separator(lines: list[str], dialect: Dialect, dec: str) -> str:
    """The reader's own mark, unless another splits the header and the lines below it evenly."""
    own = _first_records(lines, dialect)
    others = _SEPARATORS.replace(dialect.sep, "")
    split = {mark: _first_records(lines, replace(dialect, sep=mark)) for mark in others}
    rival = max(others, key=lambda mark: len(_even_run(split[mark])))
    run = _even_run(split[rival])
    if len(run) < 2 or (len(split[rival][0].fields) == 1 and not heads_figures(run)):
        return dialect.sep
    if len(own) > len(run) and all(len(x.fields) > 1 for x in own[-len(run) - 1 :]):
        return dialect.sep  # its own mark reaches further up
    if (rival == dec and _are_decimals(run)) or _splits_text(run, dialect.quote):
        return dialect.sep
    if len(_even_run(own)) >= len(run) or (rival == dec and _are_decimals(run[1:])):
        raise GlmkitError(
            f"Both {dialect.sep!r} and {rival!r} give an even table. Say which parts the "
            f"fields: sep={dialect.sep!r} or sep={rival!r}."
        )
    return rival


def decimal_mark(records: list[Record], sep: str) -> str:
    """The mark that the numbers use, in a file that is not split by its reader's own separator."""
    if sep == ",":
        return "."
    cells = {cell.strip(): record.line for record in records for cell in record.fields}
    marked = {m: [x for x in cells if m in x and is_number(x, m)] for m in ",."}
    for mark, numbers in marked.items():
        if not all(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", number) for number in numbers):
            return mark
    if doubtful := marked[","] + marked["."]:
        example = doubtful[0]
        raise GlmkitError(
            f"In line {cells[example]}, {example} could have decimals or thousands. Say which "
            'mark is the decimal one: dec="," or dec=".".'
        )
    return "."


def without_padding(header: Record, rows: list[Record]) -> tuple[Record, list[Record]]:
    """Without the empty rows and the nameless, empty columns that close a spreadsheet's range.

    A separator after each data line alone would make R take the first column for row names.
    """
    while rows and len(rows[-1].fields) > 1 and not any(rows[-1].fields):
        rows.pop()
    named = max((j + 1 for j, name in enumerate(header.fields) if name.strip()), default=0)
    spare = [fields[named:] for _, fields in rows]
    if not (named and any(spare)) or any("".join(cells).strip() for cells in spare):
        return header, rows
    header, *rows = (Record(line, fields[:named]) for line, fields in (header, *rows))
    return header, rows


def refuse_split_decimals(header: Record, rows: list[Record]) -> None:
    """One name over lines such as 1,5 is a column of decimals, or has row names."""
    split = [record for record in rows[:LINES_LOOKED_AT] if len(record.fields) > 1]
    if len(header.fields) == 1 and split and _are_decimals(split):
        raise GlmkitError(
            f"{','.join(split[0].fields)} could be one number, or a row's name and a number. For "
            'decimal commas use read_csv2(); for row names give sep=",".'
        )
