"""What a spreadsheet adds to its export, which R would misread in silence."""

from __future__ import annotations

import itertools
import re
from collections import Counter
from dataclasses import replace

from glmkit.base.errors import GlmkitError
from glmkit.rbase.reading.columns import is_number
from glmkit.rbase.reading.records import Dialect, Record

_LINES_LOOKED_AT = 100
_SEPARATORS = ",;\t"


def declared_separator(lines: list[str]) -> str | None:
    """The mark that a first line such as `sep=;` names."""
    found = re.fullmatch(r'"?sep=(.)"?\1*', lines[0]) if lines else None
    return found[1] if found else None


def _widths(lines: list[str], dialect: Dialect) -> list[int]:
    """The numbers of fields in the first lines, last line first."""
    widths = []
    try:
        for record in dialect.records(lines[:_LINES_LOOKED_AT], 0):
            widths.append(len(record.fields))
    except GlmkitError:  # the lines looked at may end inside a quoted field
        pass
    return widths[::-1]


def _even_run(widths: list[int]) -> int:
    return len(list(itertools.takewhile(lambda width: width == widths[0] > 1, widths)))


def separator(lines: list[str], dialect: Dialect) -> str:
    """The reader's own mark, unless another splits evenly more lines than its own occurs in."""
    own = _widths(lines, dialect)
    reach = len(own) - next((k for k, width in enumerate(own[::-1]) if width > 1), len(own))
    others = {
        mark: _even_run(_widths(lines, replace(dialect, sep=mark)))
        for mark in _SEPARATORS.replace(dialect.sep, "")
    }
    rival = max(others, key=others.__getitem__)
    run = others[rival]
    if run < 2 or (run < reach and min(own[: run + 1]) > 1):
        return dialect.sep
    if _even_run(own) >= run:
        raise GlmkitError(
            f"Both {dialect.sep!r} and {rival!r} split every line evenly. Say which parts the "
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


def usual_width(records: list[Record]) -> int:
    """The commonest number of fields, and of a tie the largest."""
    counts = Counter(len(record.fields) for record in records[:_LINES_LOOKED_AT])
    return max(counts, key=lambda width: (counts[width], width), default=0)


def _is_numeric(cell: str) -> bool:
    return is_number(cell) or is_number(cell, ",")


def _heads_numbers(records: list[Record]) -> bool:
    """Whether the first record is all words, with numbers below one of them."""
    first, *rest = (record.fields for record in records[:_LINES_LOOKED_AT])
    if any(_is_numeric(cell) or cell == "NA" for cell in first):
        return False
    below = itertools.zip_longest(*rest, fillvalue="")
    return any(
        word
        and any(map(_is_numeric, cells))
        and all(x in ("", "NA") or _is_numeric(x) for x in cells)
        for word, cells in zip(first, below, strict=False)
    )


def below_titles(records: list[Record]) -> list[Record]:
    """The records from the header on. A title fills one cell, or too few to be a header."""
    width = usual_width(records)
    for count, record in enumerate(records[:-1][:_LINES_LOOKED_AT]):
        fields, below = record.fields, records[count + 1 : count + _LINES_LOOKED_AT]
        one_cell = width > 1 and not any(cell.strip() for cell in fields[1:])
        if len(fields) == width - 1 or (one_cell and width == 2):  # as over a column of row names
            is_title = (
                _heads_numbers(below)
                or not any(fields)
                or usual_width(below[:1]) < width
                and one_cell
            )
            is_title = is_title or (one_cell and not any(below[0].fields))
        else:
            is_title = one_cell or len(fields) < width - 1
        if not is_title:
            return records if all(map(_is_numeric, fields)) else records[count:]
    return records


def without_padding(header: Record, rows: list[Record]) -> tuple[Record, list[Record]]:
    """Without the empty rows and the nameless, empty columns that close a spreadsheet's range.

    A separator after each data line alone would make R take the first column for row names.
    """
    while rows and len(rows[-1].fields) > 1 and not any(rows[-1].fields):
        rows.pop()
    named = max((j + 1 for j, name in enumerate(header.fields) if name.strip()), default=0)
    is_padded = all(
        len(fields) > named and not "".join(fields[named:]).strip() for _, fields in rows
    )
    if not (rows and named and is_padded):
        return header, rows
    header, *rows = (Record(line, fields[:named]) for line, fields in (header, *rows))
    return header, rows


def refuse_split_decimals(header: Record, rows: list[Record]) -> None:
    """One name over lines such as 1,5 is a column of decimals, or has row names."""
    joined = [",".join(fields) for _, fields in rows[:_LINES_LOOKED_AT]]
    split = [text for text in joined if "," in text]
    if len(header.fields) == 1 and split and all(is_number(text, ",") for text in split):
        raise GlmkitError(
            f"{split[0]} could be one number, or a row's name and a number. For decimal commas "
            'use read_csv2(); for row names give sep=",".'
        )
